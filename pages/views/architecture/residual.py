"""The same deep network with and without residual connections and layer norm."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from nngp_core import Network
from nngp_core.arrays import Array, correlation, reciprocal
from nngp_core.finite import Ensemble
from nngp_core.grids import on_circle
from nngp_core.kernels import layer_kernels
from pages.model import colors
from pages.model.figure import Axis, Figure
from pages.model.formatting import format_count, format_fixed, format_number
from pages.model.jobs import ResultPending
from pages.model.marks import Heatmap, Labels, Line, Mark, Points
from pages.model.readout import Readout
from pages.model.setting_types import ChoiceSetting, NumberSetting
from pages.model.state import State
from pages.model.view import View
from pages.views.architecture.diagram import ROW_HEIGHT, SUM, WIDTH, Row, build_row_marks
from pages.views.common.axes import build_hidden_axis, build_layer_axis
from pages.views.common.snippet import build_snippet

ADDITIONS = {"residual": "Residual", "norm": "Layer norm", "both": "Both"}
ADDITION = ChoiceSetting("addition", "Add to the network", "both", ADDITIONS)
RESIDUAL_SCALE = NumberSetting(
    "residual_scale", "Branch scale α", 0.3, 0.05, 1.0, help="How much a layer adds to its input."
)
NAMES, COLORS = ("plain", "modern"), (colors.ACCENT, colors.GP)  # in the order of arrays' axis 0
FINITE_WIDTH, FINITE_COUNT = 500, 10
ANGLE_COUNT = 17  # from 0 to π, so the middle input is at a right angle to the first
MAP_SIZE = 0.86  # in units of the maps' spacing


def get_modified_network(state: State) -> Network:
    scale = None if state[ADDITION] == "norm" else state[RESIDUAL_SCALE]
    return replace(state.network, residual_scale=scale, layer_norm=state[ADDITION] != "residual")


def build_residual_view(state: State) -> View:
    networks = plain, modified = state.network, get_modified_network(state)
    rows = np.array([state.jobs.compute(_compute_kernel_rows, network) for network in networks])
    variances, correlations = rows[..., 0], np.clip(rows * reciprocal(rows[..., :1]), -1, 1)
    orthogonal_correlations = correlations[..., ANGLE_COUNT // 2]
    finite_correlations = []
    if not state.context.dragging:
        with suppress(ResultPending):
            finite_correlations = state.jobs.compute(_sample_correlations, networks)
    before, after = map(_describe_correlation, orthogonal_correlations[:, -1])
    answer = (
        f"Yes, it is still a Gaussian process. After {format_count(plain.depth, 'layer')}, the "
        f"plain network finds unrelated inputs {before}; the modern one finds them {after}."
    )
    unused_controls = [] if modified.residual_scale else [RESIDUAL_SCALE]
    options = f"residual_scale={modified.residual_scale}, layer_norm={modified.layer_norm}"
    return View(
        [
            _build_kernels_figure(correlations, modified),
            _build_correlation_figure(orthogonal_correlations, finite_correlations),
            _build_variance_figure(variances),
        ],
        answer=answer if plain.depth else "With no hidden layer the two are the same: add depth.",
        caption=(
            "A residual connection adds α times a layer’s result to its input, and layer norm "
            "rescales the units. Each map is the kernel of inputs along a half circle: if it is "
            "dark blue everywhere, it no longer tells them apart. Unrelated inputs are at a right "
            f"angle. Orange dots average {FINITE_COUNT} random networks of width {FINITE_WIDTH}."
        ),
        readouts=[Readout(f"Output variance, {NAMES[i]}", variances[i, -1]) for i in range(2)],
        hidden_controls=unused_controls if plain.depth else [ADDITION, RESIDUAL_SCALE],
        code=build_snippet(
            plain,
            f"""
            from dataclasses import replace
            from nngp_core.grids import on_circle
            from nngp_core.kernels import layer_kernels
            modern = replace(net, {options})
            x = on_circle(np.linspace(0, np.pi, {ANGLE_COUNT}))
            layers = np.array(list(layer_kernels(modern, x)))  # use net for the plain network
            variance = layers[:, 0, 0]
            correlation = layers[:, 0, {ANGLE_COUNT // 2}] / variance
            kernels = layers[-1] / variance[-1]""",
        ),
    )


def _describe_correlation(value: float) -> str:
    word = "almost the same" if value > 0.9 else "similar" if value > 0.5 else "distinct"
    return f"**{word}** (correlation {format_fixed(value)})"


def _compute_kernel_rows(network: Network) -> Array:
    """Compute each layer's kernel between angle 0 and every angle: (layers, ANGLE_COUNT)."""
    x = on_circle(np.linspace(0, np.pi, ANGLE_COUNT))
    return np.array([matrix[0] for matrix in layer_kernels(network, x)])


def _sample_correlations(networks: tuple[Network, ...]) -> list[Array]:
    x = on_circle([0, np.pi / 2])
    ensembles = (Ensemble(network, x, FINITE_WIDTH, FINITE_COUNT) for network in networks)
    kernels = (np.concatenate(list(ensemble.kernels(every_layer=True))) for ensemble in ensembles)
    return [correlation(matrices)[..., 0, 1].mean(axis=0) for matrices in kernels]


def _list_diagram_rows(modified: Network) -> tuple[Row, Row]:
    plain, scale = [modified.phi.label, "linear"], modified.residual_scale
    blocks, title = ["layer norm"] * modified.layer_norm + plain, "Modern"
    if scale:
        blocks += ["× α", SUM]
        title += f": a residual connection, α = {format_number(scale, 2)}"
    return Row("Plain", COLORS[0], plain), Row(title, COLORS[1], blocks)


def _build_kernels_figure(correlations: Array, modified: Network) -> Figure:
    """Build each network's block diagram above its row of heatmaps."""
    depth, angles, rows = modified.depth, np.arange(ANGLE_COUNT), _list_diagram_rows(modified)
    layers = sorted({0, *(math.ceil(depth / divisor) for divisor in (8, 3, 1))})
    separations = np.abs(angles[:, None] - angles)  # the kernel depends only on the angle
    cells = MAP_SIZE * (angles - angles.mean()) / ANGLE_COUNT
    centers, pitch = np.arange(len(layers)) + 0.5, ROW_HEIGHT + MAP_SIZE + 0.12
    marks: list[Mark] = []
    for index, row in enumerate(rows):
        marks += build_row_marks(row, -index * pitch)
        marks += [
            Heatmap(
                f"{NAMES[index]}, layer {layer}",
                x + cells,
                cells - index * pitch - ROW_HEIGHT - MAP_SIZE / 2,
                z=correlations[index, layer, separations],
                limits=(-1, 1),
                scale=colors.DIVERGING,
                colorbar=index == layer == 0,
                smooth=True,
            )
            for x, layer in zip(centers, layers, strict=True)
        ]
    height = 2 * pitch + 0.12
    marks.append(Labels("layers", centers, -2 * pitch, text=[f"layer {i}" for i in layers]))
    lowest = [format_fixed(value) for value in correlations[:, -1].min(axis=1)]
    return Figure(
        "kernels",
        "One layer, and the kernel as that layer repeats",
        marks,
        build_hidden_axis(0.0, WIDTH),
        build_hidden_axis(-height, 0.0),
        description=(
            f"{rows[0].description} {rows[1].description} At layer {depth}, the lowest correlation "
            f"is {lowest[0]} in the plain network and {lowest[1]} in the modern one."
        ),
        aspect=WIDTH / height,
        width=1.45,
        phone_aspect=1.15,
    )


def _build_correlation_figure(curves: Array, finite_curves: list[Array]) -> Figure:
    layers = np.arange(len(curves[0]))
    shown = layers[:: math.ceil(len(layers) / 20)]
    dots = [
        Points(f"{name}, finite", shown, values[shown], colors.FINITE, size=6, legend=False)
        for name, values in zip(NAMES, finite_curves, strict=False)
    ]
    return Figure(
        "correlation",
        "Correlation of two unrelated inputs",
        [*_build_curves(curves), *dots],
        replace(build_layer_axis(len(layers) - 1), title=""),
        Axis("", (-0.2, 1.08), ticks={0: "0", 0.5: "0.5", 1: "1"}),
        description=_describe_curves("correlation", curves),
        phone_aspect=1.8,
    )


def _build_variance_figure(curves: Array) -> Figure:
    # The limits are powers of 1,000, so that the axis seldom moves during a drag.
    powers = np.log10(curves.clip(1e-297, 1e297)) / 3
    limits = min(1e3 ** math.floor(powers.min()), 0.1), max(1e3 ** math.ceil(powers.max()), 10)
    return Figure(
        "variance",
        "Variance of a unit",
        _build_curves(curves, legend=False),
        build_layer_axis(len(curves[0]) - 1),
        Axis("", limits, scale="log"),
        description=_describe_curves("variance", curves),
        below=True,
        phone_aspect=1.8,
    )


def _build_curves(curves: Array, legend: bool = True) -> list[Mark]:
    mark = Line if len(curves[0]) > 1 else Points
    return [
        mark(name, np.arange(len(curve)), curve, color, legend=legend)
        for name, curve, color in zip(NAMES, curves, COLORS, strict=True)
    ]


def _describe_curves(quantity: str, curves: Array) -> str:
    start, plain, modified = map(format_number, (curves[0, 0], *curves[:, -1]))
    return (
        f"The {quantity} by layer. It starts at {start}, and ends at {plain} in the plain network "
        f"and at {modified} in the modern one."
    )
