"""Going flat: three networks' kernels and draws, layer by layer."""

from dataclasses import replace
from itertools import compress

import numpy as np

from nngp_core.criticality.correlations import MEMORY_THRESHOLD
from nngp_core.inference.prior import sample_gaussian
from pages.model import colors
from pages.model.figure import Axis, Figure, Handle
from pages.model.formatting import format_fixed
from pages.model.marks import Heatmap, Labels, Line, Mark, Points
from pages.model.setting_types import IntegerSetting
from pages.model.state import State
from pages.model.view import PlayButton, View
from pages.views.common.axes import build_hidden_axis
from pages.views.common.kernel_cost import estimate_kernel_seconds
from pages.views.common.marks import build_rule
from pages.views.common.snippet import build_snippet
from pages.views.depth.comparison import (
    FAR_INDEX,
    INPUT_COUNT,
    MAX_LAYER,
    NEAR_INDEX,
    Comparison,
    compute_comparison,
)

LAYER = IntegerSetting("layer", "Layer", 20, 0, MAX_LAYER, help="0 is the input layer.")
CURVE_COLORS = (colors.GUIDE, colors.GP, colors.ACCENT)
DRAW_COUNT, DRAW_SCALE = 3, 0.09

# The diagram's units are the side of one heatmap.
PANEL_PITCH, DRAWS_Y = 1.08, -0.35
X_RANGE, Y_RANGE = (0.0, 2 * PANEL_PITCH + 1), (-0.66, 1.32)  # draws, heatmaps and headings
CELL_CENTERS = (np.arange(INPUT_COUNT) + 0.5) / INPUT_COUNT


def build_flattening_view(state: State) -> View:
    network, layer = replace(state.network, depth=MAX_LAYER), state[LAYER]
    cost = estimate_kernel_seconds(network, 2 * INPUT_COUNT)
    comparison = state.jobs.compute(compute_comparison, network, cost=cost)
    answer = _describe_layer(comparison, layer)
    return View(
        [
            _build_kernels_figure(comparison, layer, answer),
            _build_contrast_figure(comparison, layer),
        ],
        answer=answer,
        caption=_describe_regimes(comparison, network.phi.label, network.sigma_b),
        buttons=[PlayButton(LAYER, seconds=10.0)],
        code=build_snippet(
            None,
            f"""
            from nngp_core.arrays import correlation
            from nngp_core.grids import on_circle
            from nngp_core.kernels import layer_kernels
            x = on_circle(np.linspace(0, 2 * np.pi, {INPUT_COUNT}, endpoint=False))
            fig, axes = plt.subplots(1, 3)
            for axis, sigma_w in zip(axes, {list(comparison.sigma_w[:3])}):
                net = Network({MAX_LAYER}, sigma_w, {network.sigma_b}, {network.activation!r})
                layers = correlation(np.array(list(layer_kernels(net, x))))
                kernels = layers[{layer}]
                contrast = layers[:, 0, {NEAR_INDEX}] - layers[:, 0, {FAR_INDEX}]
                axis.imshow(kernels, vmin=-1, vmax=1, cmap="RdBu", origin="lower")""",
        ),
    )


def _describe_layer(comparison: Comparison, layer: int) -> str:
    names = ("small", "critical" if comparison.has_critical_point else "medium", "large")
    is_flat = np.abs(comparison.contrasts[:3, layer]) < MEMORY_THRESHOLD
    flat, kept = (" and ".join(compress(names, mask)) for mask in (is_flat, ~is_flat))
    opening = f"Each layer repeats one rule, and at layer {layer}"
    if not flat:
        return f"{opening} all three kernels still tell similar inputs from unrelated ones."
    if not kept:
        return (
            f"{opening} all three kernels are flat: similar inputs correlate like unrelated ones."
        )
    return (
        f"{opening} the kernel is flat with **{flat}** weights; with **{kept}** weights it still "
        "tells inputs apart."
    )


def _describe_regimes(comparison: Comparison, activation: str, sigma_b: float) -> str:
    text = "Each square compares all pairs of inputs on a circle: blue is alike, white unrelated. "
    if comparison.regimes == ("ordered", "critical", "chaotic"):
        text += (
            "Small weights pull inputs together, until each function is constant. "
            if sigma_b
            else "Small weights with no bias only shrink the outputs, here drawn rescaled. "
        )
        return text + (
            "Large weights push even close inputs apart, which leaves noise. At the critical scale "
            "between them, a small difference lasts longest."
        )
    if "chaotic" not in comparison.regimes:
        text += f"With {activation}, none of these networks is chaotic. "
    if "exploding" in comparison.regimes:
        text += "Large weights make the variance explode, so the functions are drawn rescaled. "
    if not comparison.has_critical_point:
        text += "At this bias scale there is no critical weight scale."
    return text.strip()


def _build_kernels_figure(comparison: Comparison, layer: int, answer: str) -> Figure:
    marks: list[Mark] = []
    for index, regime in enumerate(comparison.regimes):
        left, matrix = index * PANEL_PITCH, comparison.build_matrix(index, layer)
        x, sigma_w = left + CELL_CENTERS, format_fixed(comparison.sigma_w[index])
        draws = DRAWS_Y + DRAW_SCALE * sample_gaussian(matrix, DRAW_COUNT, seed=0)
        name, color = f"correlation at σ_w = {sigma_w}", CURVE_COLORS[index]
        heatmap = Heatmap(name, x, CELL_CENTERS, z=matrix, limits=(-1, 1), scale=colors.DIVERGING)
        heading = Labels(regime, left + 0.5, 1.0, texts=[regime.capitalize()], color=color)
        marks += [
            replace(heatmap, colorbar=index == 2),
            Line("frame", left + np.array([0, 1, 1, 0, 0]), [0, 0, 1, 1, 0], width=1, legend=False),
            replace(heading, offset=(0, 1.9), size=1.2, bold=True),
            replace(heading, texts=[f"σ_w = {sigma_w}"], color=colors.DATA, offset=(0, 0.7)),
            Line(f"draws at σ_w = {sigma_w}", x, draws, colors.GP, width=1.5, legend=False),
        ]
    return Figure(
        "kernels",
        f"Kernels at layer {layer}, and random functions",
        marks,
        build_hidden_axis(*X_RANGE),
        build_hidden_axis(*Y_RANGE),
        description=f"Three kernels for inputs on a circle. {answer.replace('*', '')}",
        width=2.15,
        aspect=(X_RANGE[1] - X_RANGE[0]) / (Y_RANGE[1] - Y_RANGE[0]),
    )


def _build_contrast_figure(comparison: Comparison, layer: int) -> Figure:
    layers, (*contrasts, selected_contrast) = np.arange(MAX_LAYER + 1), comparison.contrasts
    y_axis = Axis("correlation at 24° minus at 90°", (-0.03, 1.0))
    marks: list[Mark] = [build_rule("layer", layer, [-0.03, 1.0])]
    for regime, values, color in zip(comparison.regimes, contrasts, CURVE_COLORS, strict=True):
        marks += [
            Line(regime, layers, values, color, legend=False),
            Points(regime, layer, values[layer], color, outline=True, legend=False, clip=False),
        ]
    name = f"your σ_w = {format_fixed(comparison.sigma_w[3])}"
    marks.append(Line(name, layers, selected_contrast, colors.DATA, width=1.5, dash="dot"))
    values_text = ", ".join(format_fixed(values[layer]) for values in contrasts)
    return Figure(
        "contrast",
        "How well each tells inputs apart",
        marks,
        Axis("layer", (0, MAX_LAYER)),
        y_axis,
        description=(
            "The correlation of two similar inputs minus that of two unrelated ones, by layer. At "
            f"layer {layer} it is {values_text} for the three networks."
        ),
        handles=[Handle(LAYER, "x")],
    )
