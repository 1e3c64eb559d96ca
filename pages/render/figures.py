"""A figure as the browser draws it: its axes, legend and pointer input, and its marks."""

from string.templatelib import Template

from pages.model.figure import Figure, Handle
from pages.model.marks import Line, Mark, Points
from pages.model.setting_types import IntegerSetting
from pages.model.view import Link
from pages.render.axes import AxisScale, Json, resolve_axis
from pages.render.elements import render_link
from pages.render.marks import build_mark_spec, split_subscripts
from pages.render.markup import render_html, render_inline

CHARACTER_WIDTH = 0.53  # of a tick label's character, in units of the font size


def build_figure_parts(figure: Figure) -> dict[str, Json]:
    """Return the parts of a frame that describe `figure`. Each is sent only when it changes."""
    x_scale = resolve_axis(figure.x, [mark.x for mark in figure.marks])
    y_scale = resolve_axis(figure.y, [mark.y for mark in figure.marks])
    marks = [build_mark_spec(mark, x_scale, y_scale) for mark in figure.marks]
    title: Template = t"{render_inline(figure.title)}"
    if figure.link:
        title = render_link(Link(figure.title, figure.link, exact=True))
    listed = {mark.name: mark for mark in figure.marks if mark.legend}
    spec: Json = {
        "title": render_html(title),
        "description": figure.description,
        "legend": [_build_legend_entry(mark) for mark in listed.values()],
        "markCount": len(marks),
        "handles": [_build_handle_spec(handle) for handle in figure.handles],
        "editor": figure.editor
        and {
            "name": figure.editor.setting.name,
            "mode": figure.editor.mode,
            "ranges": [figure.editor.setting.x_range, figure.editor.setting.y_range],
            "maxPoints": figure.editor.setting.max_points,
        },
    }
    axes: Json = {
        "x": _build_axis_spec(x_scale),
        "y": _build_axis_spec(y_scale),
        "margin": _compute_margin(x_scale, y_scale, marks),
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


def _build_axis_spec(scale: AxisScale) -> Json:
    return {"domain": [scale.low, scale.high], "unit": scale.unit, "layout": scale.build_layout()}


def _compute_margin(x_scale: AxisScale, y_scale: AxisScale, marks: list[Json]) -> Json:
    """Return the space around the plot area, in units of the font size."""
    x, y = x_scale.axis, y_scale.axis
    # At least four characters, so that the plot area stays still when a label grows.
    label_length = y_scale.label_length if y.ticks is not None else max(y_scale.label_length, 4)
    left = 0.9 + CHARACTER_WIDTH * label_length + 1.7 * bool(y.title) if y.visible else 0.3
    bottom = 0.4 + 1.5 * (x.ticks != {}) + 1.6 * bool(x.title) if x.visible else 0.3
    right, top = (1.2 if x.visible else 0.3), (0.6 if y.visible else 0.3)
    for colorbar in (mark["colorbar"] for mark in marks if "colorbar" in mark):
        right = 2.2 + CHARACTER_WIDTH * max(4, *(len(label) for _, label in colorbar["ticks"]))
        top += 1.3 * bool(colorbar["unit"])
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
        "range": [setting.minimum, setting.maximum],
        "step": setting.step,
        "decimals": 0 if isinstance(setting, IntegerSetting) else 4,
    }
