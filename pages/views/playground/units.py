"""A diagram of the finite network, in which each unit shows its value over the plane."""

from itertools import pairwise

import numpy as np

from nngp_core.arrays import Array
from nngp_core.data.two_class import EXTENT
from nngp_core.experiments import playground as experiment
from nngp_core.experiments.playground import NetworkSnapshot
from pages.model.colors import CLASS_SCALE
from pages.model.figure import Figure
from pages.model.formatting import format_count
from pages.model.marks import Heatmap, Labels, Line, Mark
from pages.views.common.axes import build_hidden_axis

# Lengths are in units of the distance between two units of a layer.
UNIT_SIZE, DIAGRAM_WIDTH, LABEL_HEIGHT = 0.875, 7.4, 0.7
INPUT_IMAGES = experiment.build_grid(14).T.reshape(2, 14, 14) / EXTENT


def build_units_figure(snapshot: NetworkSnapshot, width: int) -> Figure:
    depth, unit_count = max(snapshot.weights), experiment.MAX_RECORDED_UNITS
    images = {0: INPUT_IMAGES, **snapshot.units, depth + 1: snapshot.output[None, 1::3, 1::3]}
    columns = np.linspace(0.7, DIAGRAM_WIDTH - 0.7, len(images))
    x = dict(zip(images, columns, strict=True))
    y = {layer: (len(units) - 1) / 2 - np.arange(len(units)) for layer, units in images.items()}
    marks: list[Mark] = []
    for layer, following in pairwise(images):
        ends = x[layer] + UNIT_SIZE / 2, x[following] - UNIT_SIZE / 2
        if following == layer + 1:
            marks += _build_edges(snapshot.weights[layer], ends, y[layer], y[following])
        else:
            marks.append(Labels("omitted layers", np.mean(ends), 0, text=["⋯"], bold=True))
    marks += [_build_column(layer, units, x[layer]) for layer, units in images.items()]
    centers = np.concatenate([x[layer] + 1j * y[layer] for layer in images])
    frames = centers[:, None] + UNIT_SIZE / 2 * np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j, 1 + 1j])
    marks.append(Line("unit frames", frames.real, frames.imag, width=0.8, legend=False))
    top = unit_count / 2
    names = ["inputs", *(f"layer {layer}" for layer in snapshot.units), "output"]
    marks.append(Labels("layers", columns, top + LABEL_HEIGHT / 2, text=names, size=0.9))
    is_partial = depth and width > unit_count
    return Figure(
        "units",
        "What its units compute" + (f" ({unit_count} of {width})" if is_partial else ""),
        marks,
        build_hidden_axis(0, DIAGRAM_WIDTH),
        build_hidden_axis(-top, top + LABEL_HEIGHT),
        description=(
            f"The finite network at step {snapshot.step}, with "
            f"{format_count(depth, 'hidden layer')}. Each unit is a small map of its value over "
            "the plane, and thicker lines are larger weights."
        ),
        aspect=DIAGRAM_WIDTH / (2 * top + LABEL_HEIGHT),
        width=0.8,
    )


def _build_column(layer: int, units: Array, x: float) -> Heatmap:
    """Stack the `units` of a layer, first on top, into one heatmap with transparent gaps."""
    count, size, _ = units.shape
    gap = max(round(size * (1 - UNIT_SIZE) / UNIT_SIZE), 1)
    z = np.full((count, size + gap, size), np.nan)
    z[:, :size] = units[::-1]
    z = z.reshape(-1, size)[:-gap]
    column_centers, row_centers = ((np.arange(n) - (n - 1) / 2) / (size + gap) for n in z.T.shape)
    return Heatmap(
        f"layer {layer}",
        x + column_centers,
        row_centers,
        z=z,
        limits=(-1, 1),
        scale=CLASS_SCALE,
        colorbar=False,
        smooth=True,
    )


def _build_edges(weights: Array, x: tuple[float, float], y1: Array, y2: Array) -> list[Mark]:
    y = np.column_stack([np.repeat(y1, len(y2)), np.tile(y2, len(y1))])
    strengths, is_positive = np.abs(weights).ravel(), weights.ravel() > 0
    widths = 0.2 + 2.2 * (strengths / (strengths.max() or 1.0)) ** 2
    return [
        Line(f"{sign} weights", x, y[mask], CLASS_SCALE[index], width=widths[mask], legend=False)
        for sign, index, mask in (("negative", 0, ~is_positive), ("positive", -1, is_positive))
    ]
