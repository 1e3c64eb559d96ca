"""Layer by layer: diagrams of one step of the recursion for a pair, and a table of all steps.

Each diagram has a square plot in data units, and below it bars that follow the covariance.
"""

from dataclasses import dataclass, replace

import numpy as np

from nngp_core import Network
from nngp_core.arrays import Array, correlation
from nngp_core.inference.prior import sample_gaussian
from nngp_core.kernels import layer_kernels
from pages.model import colors
from pages.model.figure import Figure
from pages.model.formatting import format_fixed, format_number, format_superscript
from pages.model.marks import Bars, Labels, Line, Mark, Points
from pages.model.readout import Readout
from pages.model.setting_types import Coordinates, IntegerSetting
from pages.model.settings import DEPTH
from pages.model.state import State
from pages.model.view import (
    Element,
    Equation,
    Heading,
    Paragraph,
    PlayButton,
    Term,
    TextTable,
    View,
)
from pages.views.common.axes import build_hidden_axis, compute_axis_limit
from pages.views.common.marks import build_ellipses
from pages.views.common.snippet import build_snippet
from pages.views.kernel import matrix
from pages.views.kernel.matrix import DOMAIN, SHOW, Selection, build_input_label

LAYER = IntegerSetting("layer", "Layer", 1, 0, DEPTH.maximum, help="0 is the input layer.")
UNIT_COUNT = 400
NEGATIVE_COLOR = colors.DIVERGING[1]  # as in the heatmap
# The bars below the diagrams, each in the colour of its term of the equation.
COVARIANCE, PRODUCT, WEIGHT, BIAS = "covariance", "mean product", "× σ_w²", "+ σ_b²"
BAR_COLORS = {
    COVARIANCE: colors.GP,
    PRODUCT: colors.ACCENT,
    WEIGHT: colors.DATA,
    BIAS: colors.GUIDE,
}


@dataclass(frozen=True)
class LayerStep:
    """The step to layer `network.depth`. Its arrays are ordered (x₁, x₂)."""

    network: Network
    selection: Selection
    kernels: Array  # (2, 2, 2): before and after the step; (1, 2, 2) for the input layer
    preactivations: Array  # (units, 2); for the input layer, the coordinates of the inputs
    activations: Array
    mean_product: float  # over infinitely many units


def build_layers_view(state: State) -> View:
    selection = matrix.get_selection(state)
    network, layer = state.network, min(state[LAYER], state.network.depth)
    x, truncated = (
        selection.domain.compute_inputs(selection.positions),
        replace(network, depth=layer),
    )
    covariance = state.jobs.compute(matrix.compute_kernel, truncated, state[DOMAIN])
    kernels = state.jobs.compute(_compute_kernels, network, tuple(map(tuple, x.tolist())))
    step = _compute_step(truncated, selection, x, kernels[: layer + 1][-2:])
    limits = (-1.0, 1.0)  # fixed, so that the layers can be compared
    if state[SHOW] == "covariance":
        limits = matrix.choose_color_limits(state, covariance)
    title = f"The {state[SHOW]} at layer {layer} of {network.depth}"
    heatmap = matrix.build_matrix_figure("heatmap", title, state, covariance, limits)
    if state[DOMAIN] != "line":  # the icons suffice
        heatmap = replace(
            heatmap, x=replace(heatmap.x, visible=False), y=replace(heatmap.y, visible=False)
        )
    value = matrix.convert_covariance(state, kernels[layer])[0, 1]
    answer, caption = _describe_step(step)
    # In released lessons, the first label means the numbers x1 and x2 in every domain.
    label = "Last layer’s K(x₁, x₂)" if state[DOMAIN] == "line" else "Last layer’s covariance"
    slider = replace(LAYER, maximum=network.depth)
    return View(
        [matrix.add_selection(heatmap, selection, value), *_build_diagrams(step)],
        answer=answer,
        equations=[_build_equation(step)],
        caption=caption,
        readouts=[Readout(label, kernels[-1, 0, 1], ".4g")],
        controls=[slider] if network.depth else [],
        hidden_controls=selection.unused_settings,
        buttons=[PlayButton(slider, min(1.0 + network.depth, 10.0))] if network.depth else [],
        footer=[SHOW, *_build_table(step.network, x, kernels)],
        code=_build_code(state, layer, selection),
    )


def _compute_kernels(network: Network, x: Coordinates) -> Array:
    return np.array(list(layer_kernels(network, x)))


def _compute_step(network: Network, selection: Selection, x: Array, kernels: Array) -> LayerStep:
    if not network.depth:
        return LayerStep(network, selection, kernels, x.T, x.T, float(np.mean(x[0] * x[1])))
    k = kernels[0]
    z = sample_gaussian(k, UNIT_COUNT, seed=0)
    mean_product = network.phi.expect(k[0, 1:], k[0, :1], k[1, 1:], False)[0].item()
    return LayerStep(network, selection, kernels, z, network.phi.function(z), mean_product)


def _describe_step(step: LayerStep) -> tuple[str, str]:
    """Return the answer and the caption."""
    before, after = map(format_number, step.kernels[[0, -1], 0, 1])
    if not step.network.depth:
        return (
            "The coordinates of x₁ and x₂ have mean product "
            f"{format_number(step.mean_product)}; times σ_w², plus σ_b², that is their first "
            f"covariance, **{after}**.",
            "Pick a cell. Each dot is one coordinate, placed by its values in the two inputs. The "
            "first layer sums the coordinates with random weights, which makes a Gaussian. Its "
            "covariance depends only on the mean product of the two values.",
        )
    return (
        f"Layer {step.network.depth} turns the covariance {before} into **{after}**: apply φ, "
        "take the mean product, multiply by σ_w² and add σ_b².",
        "Pick a cell. Each dot is one hidden unit, placed by its values at the two inputs. φ bends "
        "the cloud. The next layer sums these units with random weights, which makes a Gaussian "
        "again, and its covariance depends only on the mean product of the two bent values. "
        "Orange is a negative product, and the dashed ellipse is the previous layer’s.",
    )


def _build_equation(step: LayerStep) -> Equation:
    network, layer = step.network, step.network.depth
    before, after = map(format_number, step.kernels[[0, -1], 0, 1])

    def build_term(latex: str, meaning: str, value: float, bar: str, *marks: str) -> Term:
        return Term(latex, meaning, format_number(value), BAR_COLORS[bar], [bar, *marks])

    is_scalar = len(step.activations) == 1
    inputs = "x_1 x_2" if is_scalar else r"x_1 \cdot x_2 / d"
    meaning, point_marks = "product" if is_scalar else PRODUCT, ("product ≥ 0", "product < 0")
    latex = r"\mathbb{E}[\phi(u) \phi(v)]" if layer else inputs
    terms: list[Term | str] = [
        Term(f"K^{{({layer})}}", "kernel", after, colors.GP, ["ellipse"]),
        "=",
        build_term(r"\sigma_b^2", "biases", network.sigma_b**2, BIAS),
        "+",
        build_term(r"\sigma_w^2", "weights", network.sigma_w**2, WEIGHT),
        build_term(latex, meaning, step.mean_product, PRODUCT, WEIGHT, *point_marks),
    ]
    if layer:
        latex, marks = rf"u, v \sim K^{{({layer - 1})}}", ["units", "before", COVARIANCE]
        terms += [",", Term(latex, "layer below", f"covariance {before}", colors.GP, marks)]
    return Equation("recursion_equation", terms)


def _build_diagrams(step: LayerStep) -> list[Figure]:
    limit = compute_axis_limit(2.2 * float(step.kernels.max()) ** 0.5, 5.0)
    builders = _build_source_diagram, _build_activation_diagram, _build_result_diagram
    return [build(step, limit) for build in builders]


def _build_source_diagram(step: LayerStep, limit: float) -> Figure:
    if not step.network.depth:
        selection, y = step.selection, np.array([0.5, -1.0])
        marks = selection.domain.build_icons(selection.positions, np.zeros(2), y - 0.3, 1.0)
        marks += map(build_input_label, selection.labels, (0, 0), y + 0.35, strict=True)
        description = f"The inputs: {' and '.join(selection.labels)}."
        return _build_diagram("cloud", "The two inputs →", marks, 1.0, description)
    k = step.kernels[0]
    marks = [
        *_build_scales(step, limit, {COVARIANCE: k[0, 1]}),
        _build_points("units", step.preactivations, colors.GP, limit),
        replace(build_ellipses("before", k), width=1.6, legend=False),
    ]
    description = f"Layer {step.network.depth - 1}'s units, of covariance {format_number(k[0, 1])}."
    return _build_diagram("cloud", "A Gaussian cloud →", marks, limit, description)


def _build_activation_diagram(step: LayerStep, limit: float) -> Figure:
    limit = compute_axis_limit(1.1 * float(np.quantile(np.abs(step.activations), 0.95)), limit)
    is_negative = np.sign(step.activations).prod(axis=1) < 0
    marks = [
        *_build_scales(step, limit, {PRODUCT: step.mean_product}),
        _build_points("product ≥ 0", step.activations[~is_negative], colors.ACCENT, limit),
        _build_points("product < 0", step.activations[is_negative], NEGATIVE_COLOR, limit),
    ]
    title = "Through φ →" if step.network.depth else "Their coordinates →"
    description = f"The next layer's inputs, of mean product {format_number(step.mean_product)}."
    return _build_diagram("activated", title, marks, limit, description)


def _build_result_diagram(step: LayerStep, limit: float) -> Figure:
    k = step.kernels[-1]
    bars = {WEIGHT: step.network.sigma_w**2 * step.mean_product, BIAS: k[0, 1]}
    marks = _build_scales(step, limit, bars)
    if step.network.depth:
        before = build_ellipses("before", step.kernels[0], colors.GUIDE)
        marks.append(replace(before, width=1.0, opacity=0.6, dash="dash", legend=False))
    marks.append(replace(build_ellipses("ellipse", k), legend=False))
    title = "The next ellipse" if step.network.depth else "The first ellipse"
    description = (
        f"Layer {step.network.depth}'s ellipse has covariance {format_number(k[0, 1])}, and "
        f"variances {format_number(k[0, 0])} at x₁ and {format_number(k[1, 1])} at x₂."
    )
    return _build_diagram("ellipse", title, marks, limit, description)


def _build_points(name: str, values: Array, color: str, limit: float) -> Points:
    """Build (count, 2) `values`, and hide those that would overlap the bars."""
    (x, y), is_sparse = values.T, len(values) <= 2
    opacity = np.where(y < -1.1 * limit, 0.0, 1.0 if is_sparse else 0.5)
    return Points(name, x, y, color, size=9 if is_sparse else 4, opacity=opacity, legend=False)


def _build_scales(step: LayerStep, limit: float, bars: dict[str, float]) -> list[Mark]:
    """Build axes that end at ±`limit`, and below them labelled `bars` on the step's one scale."""
    ends, zeros = (-limit, limit), (0, 0)
    tick = Labels("limit", limit, 0, text=[format_number(limit)], align="right", offset=(0, -0.8))
    marks = [
        Line("axes", [ends, zeros], [zeros, ends], width=1, opacity=0.6, legend=False),
        build_input_label("at x₂", 0, limit, (-1.3, -0.5)),
        build_input_label("at x₁", limit, 0, (-1.0, 0.8)),
        replace(tick, color=colors.GUIDE),
    ]
    bar_limit = max(float(step.kernels.max()), abs(step.mean_product)) or 1.0
    for index, (label, value) in enumerate(bars.items()):
        y, color = -limit * (1.42 + 0.46 * index), BAR_COLORS[label]
        text = f"{label} {'gives' if label in (WEIGHT, BIAS) else '='} {format_number(value)}"
        length = limit * (value / bar_limit)
        bar = Bars(label, length, y, color, thickness=0.1 * limit, horizontal=True, legend=False)
        marks += [
            replace(bar, name="track", x=limit, base=-limit, color=colors.GUIDE, opacity=0.15),
            bar,
            Labels("value", 0, y + 0.05 * limit, text=[text], offset=(0, 0.9), size=1.1),
        ]
    return marks


def _build_diagram(
    name: str, title: str, marks: list[Mark], limit: float, description: str
) -> Figure:
    x, y = build_hidden_axis(-limit, limit), build_hidden_axis(-2 * limit, limit)
    return Figure(
        name, title, marks, x, y, description=description, aspect=2 / 3, phone_aspect=2 / 3
    )


def _build_table(network: Network, x: Array, kernels: Array) -> list[Element]:
    rows = [
        [
            f"K{format_superscript(index)}",
            *(format_number(value, 6) for value in (k[0, 0], k[0, 1], k[1, 1])),
            format_fixed(rho, 4),
        ]
        for index, (k, rho) in enumerate(zip(kernels, correlation(kernels)[:, 0, 1], strict=True))
    ]
    terms = network.sigma_b**2, network.sigma_w**2, np.mean(x[0] * x[1]).round(12)
    bias, weight, product = (format_number(value, 6) for value in terms)
    header = ["Layer", "(x₁, x₁)", "(x₁, x₂)", "(x₂, x₂)", "Correlation"]
    text = (
        "Each row is made from the one above. The coordinates of x₁ and x₂ have mean product "
        f"p = {product}, so K⁰(x₁, x₂) = σ_b² + σ_w² p = {bias} + {weight} p = {rows[0][2]}."
    )
    return [Heading("Check it by hand"), Paragraph(text), TextTable(header, rows, network.depth)]


def _build_code(state: State, layer: int, selection: Selection) -> str:
    step = f"""
        from dataclasses import replace
        units = sample_prior(replace(net, depth={layer - 1}), inputs, count={UNIT_COUNT})
        cloud, activated = units[:, 1], net.phi.function(units)"""
    return build_snippet(
        state.network,
        selection.domain.code,
        f"""
        from nngp_core.kernels import layer_kernels
        {selection.code}
        kernels, table = list(layer_kernels(net, x)), list(layer_kernels(net, inputs))
        ellipse = table[{layer}]""",
        matrix.format_conversion_code(state, "heatmap", f"kernels[{layer}]"),
        step if layer else "cloud = activated = inputs.T",
    )
