"""Going flat: the kernel and the draws at the selected σ_w, beside those of three fixed ones."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nngp_core import Network
from nngp_core.arrays import Array, reciprocal
from nngp_core.criticality import MEMORY_THRESHOLD, classify_regime, clip_variance
from nngp_core.inference.prior import sample_gaussian
from nngp_core.runtime import progress
from pages.model import colors
from pages.model.figure import Axis, Figure, Handle
from pages.model.formatting import format_fixed
from pages.model.marks import Heatmap, Labels, Line, Mark, Points
from pages.model.setting_types import IntegerSetting
from pages.model.settings import SIGMA_W
from pages.model.state import State
from pages.model.view import PlayButton, View
from pages.views.common.axes import build_hidden_axis
from pages.views.common.marks import build_rule
from pages.views.common.snippet import build_snippet
from pages.views.depth.regimes import describe_regime, find_critical_sigma_w

LAYER = IntegerSetting("layer", "Layer", 20, 0, 40, help="0 is the input layer.")
INPUT_COUNT, DRAW_COUNT = 60, 3
NEAR_INDEX, FAR_INDEX = 4, 15  # the inputs at 24° (cosine 0.91) and at 90° from the first
WEIGHT_RATIOS = (0.6, 1.0, 3.0)  # to the critical σ_w
FALLBACK_SIGMA_W = 1.4  # replaces the critical σ_w where there is none
CURVE_COLORS = (colors.GUIDE, colors.GP, colors.ACCENT)
PITCH = 1.08  # of a diagram's panels, in units of their side
_CENTERS = (np.arange(INPUT_COUNT) + 0.5) / INPUT_COUNT
_OFFSETS = np.abs(np.subtract.outer(np.arange(INPUT_COUNT), np.arange(INPUT_COUNT)))
_SEPARATIONS = np.minimum(_OFFSETS, INPUT_COUNT - _OFFSETS)


class Trace(NamedTuple):
    """One network's correlations through the layers."""

    sigma_w: float
    regime: str  # a RegimeName, or "edge"
    correlations: Array  # (layers, separations)

    @property
    def contrasts(self) -> Array:
        return self.correlations[:, NEAR_INDEX] - self.correlations[:, FAR_INDEX]


def build_flattening_view(state: State) -> View:
    network, layer = replace(state.network, depth=LAYER.maximum), state[LAYER]
    # The references do not depend on σ_w, so they stay cached during its drag.
    references = state.jobs.compute(_compute_references, replace(network, sigma_w=1.0))
    selected = state.jobs.compute(_compute_trace, network)
    answer = f"{describe_regime(selected.regime, network)} {_describe_layer(selected, layer)}"
    return View(
        [
            _build_regime_figure(selected, references, layer, answer),
            _build_kernels_figure(references, layer),
            _build_contrast_figure(selected, references, layer),
        ],
        answer=answer,
        caption=(
            "Move σ_w. A kernel’s map compares all pairs of inputs on a circle: blue is alike, "
            f"white unrelated, brown opposite. {_describe_references(references, network)}"
        ),
        buttons=[PlayButton(LAYER, seconds=10.0)],
        code=build_snippet(
            network,
            f"""
            from dataclasses import replace
            from nngp_core.arrays import correlation
            from nngp_core.grids import on_circle
            from nngp_core.kernels import layer_kernels
            x = on_circle(np.linspace(0, 2 * np.pi, {INPUT_COUNT}, endpoint=False))
            layers = correlation(np.array(list(layer_kernels(net, x))))
            regime = layers[{layer}]
            contrast = layers[:, 0, {NEAR_INDEX}] - layers[:, 0, {FAR_INDEX}]
            for sigma_w in {[trace.sigma_w for trace in references]}:
                kernels = correlation(kernel(replace(net, depth={layer}, sigma_w=sigma_w), x))""",
        ),
    )


def trace_correlations(network: Network, sigma_w: list[float]) -> Array:
    """Compute the correlations at 0° to 180°, for each of `sigma_w`: (networks, layers, angles).

    All networks share each call of `phi.expect`, whose overhead dominates for so few entries.
    """
    weight, bias, phi = np.square(sigma_w)[:, None], network.sigma_b**2, network.phi
    cosines = np.cos(np.linspace(0, np.pi, INPUT_COUNT // 2 + 1))  # column 0 carries the variance
    # Rounding error grows exponentially when χ > 1, so each layer resets these correlations to ±1.
    is_exact = (cosines == 1) | ((cosines == -1) & network.is_odd)
    covariance, layers = bias + weight * cosines, list[Array]()
    for layer in range(network.depth + 1):
        if layer:
            progress.report((layer - 1) / network.depth)
            q = clip_variance(covariance[:, :1])
            covariance = bias + weight * phi.expect(layers[-1] * q, q, q, False)[0]
        correlations = np.clip(covariance * reciprocal(covariance[:, :1]), -1.0, 1.0)
        layers.append(np.where(is_exact, cosines, correlations))
    return np.stack(layers, axis=1)


def _compute_trace(network: Network) -> Trace:
    (correlations,) = trace_correlations(network, [network.sigma_w])
    return Trace(network.sigma_w, classify_regime(network).name, correlations)


def _compute_references(network: Network) -> list[Trace]:
    critical = find_critical_sigma_w(network)
    sigma_w = [round(ratio * (critical or FALLBACK_SIGMA_W), 4) for ratio in WEIGHT_RATIOS]
    regimes = ["ordered", "edge", "chaotic"]  # as for each bounded built-in activation
    if callable(network.activation) or network.phi.growth != "bounded":
        regimes = [classify_regime(replace(network, sigma_w=value)).name for value in sigma_w]
    if critical:
        regimes[1] = "edge"
    return list(map(Trace, sigma_w, regimes, trace_correlations(network, sigma_w), strict=True))


def _describe_layer(trace: Trace, layer: int) -> str:
    is_flat = np.abs(trace.contrasts[layer:]) < MEMORY_THRESHOLD
    far_correlation = trace.correlations[layer + is_flat.argmax(), FAR_INDEX]
    outcome = f"all inputs look {'the same' if far_correlation > 0.9 else 'equally unlike'}"
    if is_flat[0]:
        return f"At layer {layer} its kernel is **flat**: {outcome}."
    if is_flat.any():
        return (
            f"Layer by layer its kernel goes flat: by layer {layer + is_flat.argmax()}, {outcome}."
        )
    return f"At layer {layer} its kernel still tells similar inputs from unrelated ones."


def _describe_references(references: list[Trace], network: Network) -> str:
    regimes = [trace.regime for trace in references]
    if "edge" not in regimes:
        return "At this bias scale there is no edge between small and large weights."
    if "chaotic" not in regimes:
        return f"With {network.phi.label}, none of the three fixed networks is chaotic."
    order = "make each function constant" if network.sigma_b else "only shrink the outputs"
    return (
        f"With enough layers, small weights {order}, and large ones leave noise. Between them, at "
        "the *edge of chaos*, a small difference lasts longest."
    )


def _build_frame(left: float) -> Line:
    return Line("frame", left + np.array([0, 1, 1, 0, 0]), [0, 0, 1, 1, 0], width=1, legend=False)


def _build_heatmap(name: str, matrix: Array, left: float) -> Heatmap:
    return Heatmap(
        name, left + _CENTERS, _CENTERS, z=matrix, limits=(-1, 1), scale=colors.DIVERGING
    )


def _build_regime_figure(trace: Trace, references: list[Trace], layer: int, answer: str) -> Figure:
    """Build the draws and the kernel side by side, above a scale of σ_w."""
    correlations, (small, middle, large) = trace.correlations[layer], references
    draws = sample_gaussian(correlations[_SEPARATIONS], DRAW_COUNT, seed=0)
    width, bottom, top, scale_y = PITCH + 1, -0.36, 1.15, -0.14
    scale = width / max(SIGMA_W.maximum, 1.4 * middle.sigma_w)
    position = trace.sigma_w * scale
    marks: list[Mark] = [
        Labels(
            "headings",
            [0.5, PITCH + 0.5],
            1.07,
            text=["functions of the angle", "kernel of two angles"],
        ),
        Line("draws", _CENTERS, 0.5 + draws / 7, colors.GP, width=1.8, legend=False),
        _build_heatmap("correlation", correlations[_SEPARATIONS], PITCH),
        _build_frame(0.0),
        _build_frame(PITCH),
        Line("weight scale", [0, width], scale_y, legend=False),
        Labels("regimes", 0, scale_y, text=[small.regime], align="left", offset=(0, -1.2)),
        Labels("regimes", width, scale_y, text=[large.regime], align="right", offset=(0, -1.2)),
    ]
    if middle.regime == "edge":
        edge_x = middle.sigma_w * scale
        marks += [
            Line("edge", edge_x, [scale_y - 0.04, scale_y + 0.04], colors.GP, legend=False),
            Labels("regimes", edge_x, scale_y, color=colors.GP, text=["edge"], offset=(0, -1.2)),
        ]
    marks.append(Points("σ_w", position, scale_y, colors.DATA, size=12, legend=False, clip=False))
    near, far = (format_fixed(correlations[index]) for index in (NEAR_INDEX, FAR_INDEX))
    return Figure(
        "regime",
        f"Layer {layer}, with σ_w = {format_fixed(trace.sigma_w)}",
        marks,
        build_hidden_axis(0.0, width),
        build_hidden_axis(bottom, top),
        description=(
            f"{answer.replace('*', '')} Similar inputs correlate {near}, and unrelated ones {far}."
        ),
        width=1.75,
        phone_aspect=1.55,
        aspect=width / (top - bottom),
        handles=[Handle(SIGMA_W, "x", scale=scale)],
    )


def _build_kernels_figure(references: list[Trace], layer: int) -> Figure:
    marks: list[Mark] = []
    for index, (trace, color) in enumerate(zip(references, CURVE_COLORS, strict=True)):
        left, label = index * PITCH, f"σ_w = {format_fixed(trace.sigma_w)}"
        matrix = trace.correlations[layer, _SEPARATIONS]
        marks += [
            replace(_build_heatmap(f"correlation at {label}", matrix, left), colorbar=False),
            _build_frame(left),
            Labels("regime", left + 0.5, 1.12, color=color, text=[trace.regime], bold=True),
            Labels("weight scale", left + 0.5, -0.12, text=[label]),
        ]
    width, bottom, top = 2 * PITCH + 1, -0.22, 1.22
    summary = "; ".join(
        f"{trace.regime}, {format_fixed(trace.correlations[layer, NEAR_INDEX])} and "
        f"{format_fixed(trace.correlations[layer, FAR_INDEX])}"
        for trace in references
    )
    return Figure(
        "kernels",
        f"Three other kernels at layer {layer}",
        marks,
        build_hidden_axis(0.0, width),
        build_hidden_axis(bottom, top),
        description=f"The correlations of similar and of unrelated inputs: {summary}.",
        height=0.75,
        phone_aspect=2.2,
        aspect=width / (top - bottom),
    )


def _build_contrast_figure(selected: Trace, references: list[Trace], layer: int) -> Figure:
    layers, name = np.arange(LAYER.maximum + 1), f"your σ_w = {format_fixed(selected.sigma_w)}"
    marks: list[Mark] = [build_rule("layer", layer, [-0.03, 1.0])]
    for trace, color in zip(references, CURVE_COLORS, strict=True):
        marks.append(Line(trace.regime, layers, trace.contrasts, color, width=1.5, legend=False))
    marks.append(Line(name, layers, selected.contrasts, colors.DATA))
    summary = ", ".join(f"{t.regime} {format_fixed(t.contrasts[layer])}" for t in references)
    return Figure(
        "contrast",
        "Correlation of similar minus unrelated inputs",
        marks,
        Axis("layer", (0, LAYER.maximum)),
        Axis("", (-0.03, 1.0), ticks={0: "0", 0.5: "0.5", 1: "1"}),
        description=(
            f"The difference by layer. At layer {layer} it is "
            f"{format_fixed(selected.contrasts[layer])} for {name}, against {summary}."
        ),
        below=True,
        handles=[Handle(LAYER, "x")],
    )
