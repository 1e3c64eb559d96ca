"""Layer by layer: one step of the recursion for the selected pair, and a table of all steps."""

from dataclasses import replace
from typing import Any

import numpy as np

from nngp_core import Network
from nngp_core.arrays import Array, correlation
from nngp_core.kernels import layer_kernels
from pages.model.figure import Handle
from pages.model.formatting import format_fixed, format_number, format_superscript
from pages.model.links import Query
from pages.model.setting_types import Setting
from pages.model.settings import PROBE_1, PROBE_2
from pages.model.state import State
from pages.model.view import Element, Heading, Paragraph, PlayButton, TextTable, View
from pages.views.common.kernel_cost import estimate_kernel_seconds
from pages.views.common.probes import get_probes
from pages.views.common.snippet import build_snippet
from pages.views.kernel import matrix
from pages.views.kernel.domains import load_domain
from pages.views.kernel.settings import COLUMN, DOMAIN, LAYER, PAIR, ROW, SHOW
from pages.views.kernel.step import UNIT_COUNT, LayerStep, build_step_figures, compute_step

HIDDEN_LAYER_CAPTION = (
    "Pick a cell. Each dot is one hidden unit, placed by its values at the two inputs. φ "
    "bends the cloud. The next layer sums these units with random weights, which "
    "makes a Gaussian again, and its covariance depends only on the mean product of the two bent "
    "values. Orange is a negative product."
)
INPUT_LAYER_CAPTION = (
    "Pick a cell. Each dot is one coordinate, placed by its values in the two inputs. The "
    "first layer sums the coordinates with random weights, which makes a Gaussian. Its covariance "
    "depends only on the mean product of the two values."
)


def infer_pair_setting(query: Query) -> Query:
    """Follow x₁ and x₂, whose readout lessons may check, unless the link selects a cell instead.

    A setting that the link changes counts for more than one that it only names.
    """
    groups: list[list[Setting[Any]]] = [[PROBE_1, PROBE_2], [DOMAIN, ROW, COLUMN]]
    numbers, cell = (
        {query[s.name] != s.format(s.default) for s in group if s.name in query} for group in groups
    )
    is_cell = max(cell, default=-1) > max(numbers, default=-1)
    return {PAIR.name: "cell" if is_cell else "numbers"}


def build_layers_view(state: State) -> View:
    has_numbers = state[PAIR] == "numbers"
    if has_numbers:
        state, _ = state.apply({DOMAIN.name: "line"})
    selection = _select_numbers(state) if has_numbers else matrix.select_cell(state)
    network, layer = state.network, min(state[LAYER], state.network.depth)
    truncated = replace(network, depth=layer)
    covariance = matrix.compute_matrix(state, truncated)
    x = selection.domain.x[selection.indices[::-1]]
    kernels = _request_kernels(state, x)
    step = compute_step(truncated, selection.names, x, kernels[: layer + 1])
    limits = (-1.0, 1.0)  # fixed, so that the layers can be compared
    if state[SHOW] == "covariance":
        limits = matrix.choose_color_limits(state, covariance)
    title = f"The kernel at layer {layer} of {network.depth}"
    heatmap = matrix.build_matrix_figure("heatmap", title, state, covariance, limits)
    heatmap = replace(
        matrix.add_selection(heatmap, selection),
        x=replace(heatmap.x, visible=False),
        y=replace(heatmap.y, visible=False),
        width=1.45,
    )
    label = f"Last layer’s K({', '.join(selection.names)})"
    slider = replace(LAYER, maximum=network.depth)
    play = PlayButton(slider, seconds=min(1.0 + network.depth, 10.0))
    return View(
        [heatmap, *build_step_figures(step, selection)],
        answer=_describe_step(step),
        caption=HIDDEN_LAYER_CAPTION if layer else INPUT_LAYER_CAPTION,
        readouts={label: format_number(kernels[-1, 0, 1], 4)},
        controls=[slider] if network.depth else [],
        hidden_controls=[DOMAIN] if has_numbers else [PROBE_1, PROBE_2],
        buttons=[play] if network.depth else [],
        footer=_build_table(step, x, kernels),
        code=_build_code(state, layer, selection),
    )


def _select_numbers(state: State) -> matrix.Selection:
    """Select x₁ and x₂, which need not lie on the line's grid, as two more of its inputs."""
    line = load_domain("line")
    positions = np.insert(line.positions, -1, get_probes(state))  # the ends stay the limits
    domain = replace(line, x=positions[:, None], positions=positions)
    handles = [Handle(PROBE_1, "y"), Handle(PROBE_2, "x")]
    return matrix.Selection(domain, [-3, -2], handles, ("x₁", "x₂"))


def _request_kernels(state: State, x: Array) -> Array:
    """Return the (depth + 1, 2, 2) kernels of two inputs."""
    inputs, cost = tuple(map(tuple, x.tolist())), estimate_kernel_seconds(state.network, 4)
    return state.jobs.compute(_compute_kernels, state.network, inputs, cost=cost)


def _compute_kernels(network: Network, x: tuple[tuple[float, ...], ...]) -> Array:
    return np.array(list(layer_kernels(network, x)))


def _describe_step(step: LayerStep) -> str:
    product, result = format_number(step.mean_product), format_number(step.current[0, 1])
    if step.previous is None:
        return (
            f"The coordinates of {' and '.join(step.names)} have mean product {product}; times "
            f"σ_w², plus σ_b², that is their first covariance, **{result}**."
        )
    return (
        f"Layer {step.network.depth} turns the covariance {format_number(step.previous[0, 1])} "
        f"into **{result}**: apply φ, take the mean product, multiply by σ_w² and add σ_b²."
    )


def _build_table(step: LayerStep, x: Array, kernels: Array) -> list[Element]:
    """`x` and `kernels` are ordered (B, A), as the arrays of `step` are."""
    network, (a, b) = step.network, step.names
    rows = [
        [
            f"K{format_superscript(index)}",
            *(format_number(value, 6) for value in (k[1, 1], k[0, 1], k[0, 0])),
            format_fixed(rho, 4),
        ]
        for index, (k, rho) in enumerate(zip(kernels, correlation(kernels)[:, 0, 1], strict=True))
    ]
    bias, weight, product = (
        format_number(value, 6)
        for value in (network.sigma_b**2, network.sigma_w**2, np.mean(x[0] * x[1]).round(12))
    )
    header = ["Layer", f"({a}, {a})", f"({a}, {b})", f"({b}, {b})", "Correlation"]
    return [
        Heading("Check it by hand"),
        Paragraph(
            f"Each row is made from the one above. The coordinates of {a} and {b} have mean "
            f"product p = {product}, so K⁰({a}, {b}) = σ_b² + σ_w² p = {bias} + {weight} p = "
            f"{rows[0][2]}."
        ),
        TextTable(header, rows, network.depth),
    ]


def _build_code(state: State, layer: int, selection: matrix.Selection) -> str:
    inputs = (
        f"np.array([[{state[PROBE_2]}], [{state[PROBE_1]}]])"
        if state[PAIR] == "numbers"
        else f"x[{selection.indices[::-1]}]"
    )
    step = f"""
        from dataclasses import replace
        units = sample_prior(replace(net, depth={layer - 1}), pair, count={UNIT_COUNT})
        cloud, activated = units[:, 0], net.phi.function(units)"""
    return build_snippet(
        state.network,
        selection.domain.code,
        f"""
        from nngp_core.kernels import layer_kernels
        kernels = list(layer_kernels(net, x))
        pair = {inputs}  # {" and ".join(selection.names[::-1])}""",
        matrix.format_conversion_code(state, "heatmap", f"kernels[{layer}]"),
        step if layer else "cloud = activated = pair.T",
        f"""
        table = list(layer_kernels(net, pair))
        ellipse = table[{layer}]
        plt.colorbar(plt.imshow(heatmap, origin="lower"))""",
    )
