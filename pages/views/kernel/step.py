"""Diagrams of one step of the recursion, for one pair of inputs.

Each has a square plot in data units, and below it bars that follow the covariance through the step.
"""

from dataclasses import dataclass, replace

import numpy as np

from nngp_core import Network
from nngp_core.arrays import Array
from nngp_core.inference.prior import sample_gaussian
from pages.model import colors
from pages.model.figure import Figure
from pages.model.formatting import format_number
from pages.model.marks import Bars, Labels, Line, Mark, Points
from pages.views.common.axes import build_hidden_axis, compute_axis_limit
from pages.views.common.marks import build_ellipses
from pages.views.kernel.matrix import Selection

UNIT_COUNT = 400
NEGATIVE_COLOR = colors.DIVERGING[1]  # as in the heatmap
DEFAULT_LIMIT = 4.0
BOTTOM = -2.0  # of a diagram, in units of the plot's limit


@dataclass(frozen=True)
class LayerStep:
    """The step to layer `network.depth`. Its arrays are ordered (B, A): horizontal, vertical."""

    network: Network
    names: tuple[str, str]  # of the inputs A and B
    previous: Array | None  # the (2, 2) kernel of the layer below; None for the input layer
    current: Array
    preactivations: Array  # (units, 2); for the input layer, the coordinates of the inputs
    activations: Array
    mean_product: float  # over infinitely many units


def compute_step(network: Network, names: tuple[str, str], x: Array, kernels: Array) -> LayerStep:
    """Compute the last step from two inputs `x` and their (depth + 1, 2, 2) `kernels`."""
    if not network.depth:
        return LayerStep(network, names, None, kernels[0], x.T, x.T, float(np.mean(x[0] * x[1])))
    k = kernels[-2]
    z = sample_gaussian(k, UNIT_COUNT, seed=0)
    mean_product = network.phi.expect(k[0, 1:], k[0, :1], k[1, 1:], False)[0].item()
    return LayerStep(network, names, k, kernels[-1], z, network.phi.function(z), mean_product)


def build_step_figures(step: LayerStep, selection: Selection) -> list[Figure]:
    variance = max(float(k.max()) for k in (step.previous, step.current) if k is not None)
    limit = compute_axis_limit(2.4 * variance**0.5, DEFAULT_LIMIT)
    bar_limit = max(variance, abs(step.mean_product)) or 1.0
    return [
        _build_input_figure(selection)
        if step.previous is None
        else _build_preactivation_figure(step, step.previous, limit, bar_limit),
        _build_activation_figure(step, limit, bar_limit),
        _build_result_figure(step, limit, bar_limit),
    ]


def _build_input_figure(selection: Selection) -> Figure:
    domain, pair, _, names = selection
    x = np.array([-0.52, 0.52])
    marks = [
        *domain.build_icons(pair, x, np.zeros(2), 0.9),
        Labels("pair", x, -0.65, color=colors.ACCENT, texts=names, size=1.15, bold=True),
    ]
    description = f"The inputs: {' and '.join(map(domain.describe_input, pair))}."
    return _build_diagram("cloud", "1. The two inputs", marks, 1.0, description)


def _build_preactivation_figure(
    step: LayerStep, kernel: Array, limit: float, bar_limit: float
) -> Figure:
    marks = [
        *_build_axes(step.names, limit),
        _build_points("units", step.preactivations, colors.GP, limit),
        replace(build_ellipses("ellipse", kernel), width=1.6, legend=False),
        *_build_bars({"covariance": kernel[0, 1]}, limit, bar_limit),
    ]
    layer = step.network.depth - 1
    description = f"Layer {layer}'s units, of covariance {format_number(kernel[0, 1])}."
    return _build_diagram("cloud", "1. A Gaussian cloud", marks, limit, description)


def _build_activation_figure(step: LayerStep, limit: float, bar_limit: float) -> Figure:
    limit = compute_axis_limit(1.1 * float(np.quantile(np.abs(step.activations), 0.95)), limit)
    is_negative = np.sign(step.activations).prod(axis=1) < 0
    marks = [
        *_build_axes(step.names, limit),
        _build_points("product ≥ 0", step.activations[~is_negative], colors.GP, limit),
        _build_points("product < 0", step.activations[is_negative], NEGATIVE_COLOR, limit),
        *_build_bars({"mean product": step.mean_product}, limit, bar_limit),
    ]
    title = "2. Through φ" if step.network.depth else "2. Their coordinates"
    description = f"The next layer's inputs, of mean product {format_number(step.mean_product)}."
    return _build_diagram("activated", title, marks, limit, description)


def _build_result_figure(step: LayerStep, limit: float, bar_limit: float) -> Figure:
    weight, bias = step.network.sigma_w**2, step.network.sigma_b**2
    values = {
        f"× σ_w² ({format_number(weight)})": weight * step.mean_product,
        f"+ σ_b² ({format_number(bias)})": step.current[0, 1],
    }
    marks = _build_axes(step.names, limit)
    if step.previous is not None:
        before = build_ellipses("before", step.previous, colors.GUIDE)
        marks += [
            replace(before, width=1.0, opacity=0.6, dash="dash", legend=False),
            Labels(
                "before",
                limit,
                -0.9 * limit,
                texts=["dashed: before"],
                color=colors.GUIDE,
                align="right",
            ),
        ]
    marks += [
        replace(build_ellipses("ellipse", step.current), legend=False),
        *_build_bars(values, limit, bar_limit),
    ]
    title = "3. The next ellipse" if step.network.depth else "3. The first ellipse"
    description = f"An ellipse of covariance {format_number(step.current[0, 1])}."
    return _build_diagram("ellipse", title, marks, limit, description)


def _build_points(name: str, values: Array, color: str, limit: float) -> Points:
    """Build (count, 2) `values`, and hide those that would overlap the bars."""
    (b, a), is_sparse = values.T, len(values) <= 2
    opacity = np.where(a < -1.1 * limit, 0.0, 1.0 if is_sparse else 0.5)
    return Points(name, b, a, color, size=9 if is_sparse else 4, opacity=opacity, legend=False)


def _build_axes(names: tuple[str, str], limit: float) -> list[Mark]:
    a, b = (f"at {name}" for name in names)
    ends, zeros, text = (-limit, limit), (0, 0), format_number(limit)
    return [
        Line("axes", [ends, zeros], [zeros, ends], width=1, opacity=0.6, legend=False),
        Labels("A", 0, limit, color=colors.ACCENT, texts=[a], offset=(-1.2, -0.5), bold=True),
        Labels("B", limit, 0, color=colors.ACCENT, texts=[b], offset=(-0.9, 0.8), bold=True),
        Labels(
            "limit", limit, 0, color=colors.GUIDE, texts=[text], align="right", offset=(0, -0.8)
        ),
    ]


def _build_bars(values: dict[str, float], limit: float, bar_limit: float) -> list[Mark]:
    """Build labelled bars from 0, on a scale where `bar_limit` reaches the plot's `limit`."""
    marks: list[Mark] = []
    for index, (label, value) in enumerate(values.items()):
        y, color = -limit * (1.42 + 0.46 * index), colors.GP if value >= 0 else NEGATIVE_COLOR
        text, length = f"{label} = {format_number(value)}", limit * (value / bar_limit)
        track = Bars("track", limit, y, opacity=0.15, base=-limit, horizontal=True, legend=False)
        track = replace(track, thickness=0.1 * limit)
        marks += [
            track,
            replace(track, name=label, x=length, base=0.0, color=color, opacity=1.0),
            Labels("value", 0, y + 0.05 * limit, texts=[text], offset=(0, 0.9), size=1.1),
        ]
    return marks


def _build_diagram(
    name: str, title: str, marks: list[Mark], limit: float, description: str
) -> Figure:
    x_axis, y_axis = build_hidden_axis(-limit, limit), build_hidden_axis(BOTTOM * limit, limit)
    return Figure(
        name, title, marks, x_axis, y_axis, description=description, aspect=2 / (1 - BOTTOM)
    )
