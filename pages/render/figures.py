"""A figure as the browser draws it: axes, legend, pointer input, and marks in the unit square."""

from collections.abc import Mapping
from string.templatelib import Template

import numpy as np
from numpy.typing import ArrayLike

from pages.model.figure import Figure, Handle
from pages.model.formatting import format_number
from pages.model.marks import Band, Bars, Heatmap, Labels, Line, Mark, Pictures, Points
from pages.model.setting_types import IntegerSetting
from pages.model.view import Link
from pages.render.axes import AxisScale, Json, choose_unit, format_unit, resolve_axis
from pages.render.elements import render_link
from pages.render.markup import SUBSCRIPT_PATTERN, render_html, render_inline

CHARACTER_WIDTH = 0.53  # of a tick label's character, in units of the font size
MAX_LEVEL = 65534  # a heatmap's values are quantised to 0 … MAX_LEVEL; one more is transparent


def build_figure_parts(figure: Figure) -> dict[str, Json]:
    """Return the parts of a frame that describe `figure`. Each is sent only when it changes."""
    x_scale, y_scale = resolve_axes(figure)
    marks = [build_mark_spec(mark, x_scale, y_scale) for mark in figure.marks]
    title: Template = t"{render_inline(figure.title)}"
    if figure.link:
        title = render_link(Link(figure.title, figure.link, exact=True))
    spec: Json = {
        "title": render_html(title),
        "description": figure.description,
        "legend": [_build_legend_entry(mark) for mark in select_legend_marks(figure)],
        "markCount": len(marks),
        "handles": [_build_handle_spec(handle) for handle in figure.handles],
        "editor": figure.editor
        and {
            "names": [s.name for s in (figure.editor.setting, *figure.editor.other_settings)],
            "mode": figure.editor.mode,
            "ranges": [figure.editor.setting.x_range, figure.editor.setting.y_range],
            "maxPoints": figure.editor.setting.max_points,
        },
    }
    axes: Json = {
        "x": _build_axis_spec(x_scale),
        "y": _build_axis_spec(y_scale),
        "margin": compute_margin(figure, x_scale, y_scale),
        "aspect": figure.aspect,
        "phoneAspect": figure.phone_aspect,
    }
    parts = {f"figure/{figure.name}": spec, f"axes/{figure.name}": axes}
    return parts | {f"mark/{figure.name}/{index}": mark for index, mark in enumerate(marks)}


def arrange_columns(figures: list[Figure]) -> list[Json]:
    columns: list[Json] = []
    for figure in figures:
        if not (figure.below and columns):
            columns.append({"width": figure.width, "figures": []})
        columns[-1]["figures"].append({"name": figure.name, "height": figure.height})
    return columns


def resolve_axes(figure: Figure) -> tuple[AxisScale, AxisScale]:
    x_scale = resolve_axis(figure.x, [mark.x for mark in figure.marks])
    return x_scale, resolve_axis(figure.y, [mark.y for mark in figure.marks])


def select_legend_marks(figure: Figure) -> list[Mark]:
    """Return the last listed mark of each name."""
    return list({mark.name: mark for mark in figure.marks if mark.legend}.values())


def _build_axis_spec(scale: AxisScale) -> Json:
    return {"domain": [scale.low, scale.high], "layout": scale.build_layout()}


def compute_margin(figure: Figure, x_scale: AxisScale, y_scale: AxisScale) -> Json:
    """Return the space around the plot area, in units of the font size."""
    x, y = x_scale.axis, y_scale.axis
    # At least four characters, so that the plot area stays still when a label grows.
    label_length = y_scale.label_length if y.ticks is not None else max(y_scale.label_length, 4)
    left = 0.9 + CHARACTER_WIDTH * label_length + 1.7 * bool(y.title) if y.visible else 0.3
    bottom = 0.4 + 1.5 * (x.ticks != {}) + 1.6 * bool(x.title) if x.visible else 0.3
    right, top = (1.2 if x.visible else 0.3), (0.6 if y.visible else 0.3)
    for heatmap in (mark for mark in figure.marks if isinstance(mark, Heatmap) and mark.colorbar):
        unit_label, ticks = choose_colorbar_ticks(heatmap)
        right = 2.2 + CHARACTER_WIDTH * max(4, *map(len, ticks.values()))
        # The labels of the bar's ends are centred on them.
        top, bottom = 0.6 + 1.3 * bool(unit_label), max(bottom, 0.6)
    return {"left": left + y.padding, "right": right, "top": top, "bottom": bottom + x.padding}


def _build_legend_entry(mark: Mark) -> Json:
    entry: Json = {"runs": split_subscripts(mark.name), "color": mark.color, "opacity": 1.0}
    match mark:
        case Line():
            return entry | {"kind": "line", "dash": mark.dash}
        case Points():
            return entry | {"kind": "points", "symbol": mark.symbol}
    opacity = mark.opacity if isinstance(mark.opacity, float) else 1.0
    return entry | {"kind": "area", "opacity": opacity}


def _build_handle_spec(handle: Handle) -> Json:
    setting = handle.setting
    return {
        "name": setting.name,
        "axis": handle.axis,
        "origin": float(handle.origin),
        "scale": float(handle.scale),
        "isRelative": handle.is_relative,
        "range": [setting.minimum, setting.maximum],
        "step": setting.step,
        "decimals": 0 if isinstance(setting, IntegerSetting) else 4,
    }


def build_mark_spec(mark: Mark, x_scale: AxisScale, y_scale: AxisScale) -> Json:
    x, y = np.atleast_1d(np.asarray(mark.x, float), np.asarray(mark.y, float))
    spec: Json = {
        "kind": type(mark).__name__.lower(),
        "name": mark.name,
        "color": mark.color,
        "opacity": _pack(mark.opacity),
        "clip": mark.clip,
    }
    match mark:
        case Line():
            spec |= {"width": _pack(mark.width), "dash": mark.dash}
        case Band():
            x, y = np.broadcast_arrays(x, y)
            x, y = np.append(x[0], x[1, ::-1]), np.append(y[0], y[1, ::-1])
            spec["kind"] = "polygon"
        case Points():
            spec |= {"size": mark.size, "symbol": mark.symbol, "outline": mark.outline}
            if mark.error is not None:
                error = np.asarray(mark.error, float)
                spec["errorEnds"] = [y_scale.normalize(y - error), y_scale.normalize(y + error)]
        case Bars():
            x, y = _compute_bar_corners(mark, x, y)
        case Labels():
            spec |= {"align": mark.align, "offset": mark.offset, "size": mark.size}
            spec |= {"bold": mark.bold, "text": [split_subscripts(t) for t in mark.text]}
        case Heatmap():
            spec |= _build_heatmap_spec(mark)
            x, y = _compute_outer_edges(x), _compute_outer_edges(y)
        case Pictures():
            spec |= {"pixels": mark.pixels, "shape": mark.pixels.shape}
            x, y = np.broadcast_arrays(x, y)
            x, y = (v[:, None] + [-s / 2, s / 2] for v, s in zip((x, y), mark.size, strict=True))
    # A single row of x or y is sent once; the browser repeats it for each row of the other.
    *row_counts, column_count = np.broadcast_shapes(x.shape, y.shape)
    x, y = (np.broadcast_to(v, (*v.shape[:-1], column_count)) for v in (x, y))
    spec |= {"rowCount": row_counts[0] if row_counts else 1, "columnCount": column_count}
    return spec | {"x": x_scale.normalize(x), "y": y_scale.normalize(y)}


def split_subscripts(text: str) -> list[str]:
    """Split `text` into runs that are alternately normal and subscript."""
    return SUBSCRIPT_PATTERN.split(text)


def _pack(values: ArrayLike) -> np.ndarray:
    return np.atleast_1d(np.asarray(values, dtype=np.float32))


def _compute_bar_corners(bars: Bars, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the two x and the two y of each bar, each (count, 2)."""
    position, length = np.broadcast_arrays(*((y, x) if bars.horizontal else (x, y)))
    thickness = compute_bar_thickness(bars, position)
    across = position[:, None] + [-thickness / 2, thickness / 2]
    along = np.column_stack([np.full(len(length), bars.base), length])
    return (along, across) if bars.horizontal else (across, along)


def compute_bar_thickness(bars: Bars, positions: np.ndarray) -> float:
    spacing = np.abs(np.diff(positions)).min() if len(positions) > 1 else 1.0
    return float(bars.thickness or 0.92 * spacing)


def choose_colorbar_ticks(heatmap: Heatmap) -> tuple[str, Mapping[float, str]]:
    """Return the label of the unit, such as "× 10⁵", and the label of each tick's value."""
    if heatmap.ticks:
        return "", heatmap.ticks
    low, high = heatmap.limits
    unit, middle = choose_unit(low, high), low + ((high - low) or 1.0) / 2
    return format_unit(unit), {value: format_number(value / unit) for value in (low, middle, high)}


def _compute_outer_edges(centers: np.ndarray) -> np.ndarray:
    half_cell = (centers[-1] - centers[0]) / (2 * len(centers) - 2) if len(centers) > 1 else 0.5
    return np.array([centers[0] - half_cell, centers[-1] + half_cell])


def _build_heatmap_spec(heatmap: Heatmap) -> Json:
    z, (low, high) = np.asarray(heatmap.z, float), heatmap.limits
    span = (high - low) or 1.0
    levels = (np.clip(z, low, high) - low) * (MAX_LEVEL / span) + 0.5
    spec: Json = {
        "levels": np.nan_to_num(levels, copy=False, nan=MAX_LEVEL + 1).astype(np.uint16),
        "shape": z.shape,
        "limits": [float(low), float(high)],
        "scale": heatmap.scale,
        "smooth": heatmap.smooth,
    }
    if heatmap.colorbar:
        unit_label, ticks = choose_colorbar_ticks(heatmap)
        spec["colorbar"] = {
            "unit": unit_label,
            "ticks": [[float((value - low) / span), label] for value, label in ticks.items()],
        }
    return spec
