"""Layer by layer: one step of the recursion for the selected pair, and a table of all steps."""

from dataclasses import replace

import numpy as np

from nngp_core import Network
from nngp_core.arrays import Array, correlation
from nngp_core.kernels import layer_kernels
from pages.model.formatting import format_fixed, format_number, format_superscript
from pages.model.settings import PROBE_1, PROBE_2
from pages.model.state import State
from pages.model.view import Element, Heading, Paragraph, PlayButton, TextTable, View
from pages.views.common.kernel_cost import estimate_kernel_seconds
from pages.views.common.snippet import build_snippet
from pages.views.kernel import matrix
from pages.views.kernel.domains import load_domain
from pages.views.kernel.settings import DOMAIN, LAYER, SHOW
from pages.views.kernel.step import UNIT_COUNT, LayerStep, build_step_figures, compute_step

HIDDEN_LAYER_CAPTION = (
    "Pick a cell. Each dot is one hidden unit, placed by its values at inputs A and B. φ "
    "bends the cloud. The next layer sums these units with random weights, which "
    "makes a Gaussian again, and its covariance depends only on the mean product of the two bent "
    "values. Orange is a negative product."
)
INPUT_LAYER_CAPTION = (
    "Pick a cell. Each dot is one coordinate of the input, placed by its values in A and B. The "
    "first layer sums the coordinates with random weights, which makes a Gaussian. Its covariance "
    "depends only on the mean product of the two values."
)


def build_layers_view(state: State) -> View:
    network, domain, pair = state.network, load_domain(state[DOMAIN]), matrix.get_pair(state)
    layer = min(state[LAYER], network.depth)
    truncated = replace(network, depth=layer)
    covariance = matrix.compute_matrix(state, truncated)
    x = domain.x[pair[::-1]]
    step = compute_step(truncated, x, _request_kernels(state, x)[: layer + 1])
    limits = (-1.0, 1.0)  # fixed, so that the layers can be compared
    if state[SHOW] == "covariance":
        limits = matrix.choose_color_limits(state, covariance)
    title = f"The kernel at layer {layer} of {network.depth}"
    heatmap = matrix.build_matrix_figure("heatmap", title, state, covariance, limits)
    heatmap = replace(
        matrix.add_selection(heatmap, state),
        x=replace(heatmap.x, visible=False),
        y=replace(heatmap.y, visible=False),
        width=1.45,
    )
    probe_kernels = _request_kernels(state, np.array([[state[PROBE_1]], [state[PROBE_2]]]))
    slider = replace(LAYER, maximum=network.depth)
    play = PlayButton(slider, seconds=min(1.0 + network.depth, 10.0))
    return View(
        [heatmap, *build_step_figures(step, domain, pair)],
        answer=_describe_step(step),
        caption=HIDDEN_LAYER_CAPTION if layer else INPUT_LAYER_CAPTION,
        readouts={"Last layer’s K(x₁, x₂)": format_number(probe_kernels[-1, 0, 1], 4)},
        controls=[slider] if network.depth else [],
        buttons=[play] if network.depth else [],
        footer=_build_table(state, layer, probe_kernels),
        code=_build_code(state, layer, pair),
    )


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
            f"The coordinates of A and B have mean product {product}; times σ_w², plus σ_b², that "
            f"is their first covariance, **{result}**."
        )
    return (
        f"Layer {step.network.depth} turns the covariance {format_number(step.previous[0, 1])} "
        f"into **{result}**: apply φ, take the mean product, multiply by σ_w² and add σ_b²."
    )


def _build_table(state: State, layer: int, kernels: Array) -> list[Element]:
    network, probes = state.network, [state[PROBE_1], state[PROBE_2]]
    rows = [
        [
            f"K{format_superscript(index)}",
            *(format_number(value, 6) for value in (k[0, 0], k[0, 1], k[1, 1])),
            format_fixed(rho, 4),
        ]
        for index, (k, rho) in enumerate(zip(kernels, correlation(kernels)[:, 0, 1], strict=True))
    ]
    x1, x2 = (f"({format_number(x, 6)})" if x < 0 else format_number(x, 6) for x in probes)
    bias, weight = (format_number(sigma**2, 6) for sigma in (network.sigma_b, network.sigma_w))
    return [
        Heading("Check it by hand, for two numbers x₁ and x₂"),
        PROBE_1,
        PROBE_2,
        Paragraph(
            "Each row is made from the one above. The first is K⁰(x₁, x₂) = σ_b² + σ_w² x₁x₂ = "
            f"{bias} + {weight} × {x1} × {x2} = {rows[0][2]}."
        ),
        TextTable(["Layer", "(x₁, x₁)", "(x₁, x₂)", "(x₂, x₂)", "Correlation"], rows, layer),
    ]


def _build_code(state: State, layer: int, pair: list[int]) -> str:
    step = f"""
        from dataclasses import replace
        units = sample_prior(replace(net, depth={layer - 1}), x[[b, a]], count={UNIT_COUNT})
        cloud, activated = units[:, 0], net.phi.function(units)"""
    return build_snippet(
        state.network,
        load_domain(state[DOMAIN]).code,
        f"""
        from nngp_core.kernels import layer_kernels
        kernels = list(layer_kernels(net, x))
        a, b = {pair[0]}, {pair[1]}""",
        matrix.format_conversion_code(state, "heatmap", f"kernels[{layer}]"),
        step if layer else "cloud = activated = x[[b, a]].T",
        f"""
        ellipse = kernels[{layer}][np.ix_([b, a], [b, a])]
        table = list(layer_kernels(net, {[state[PROBE_1], state[PROBE_2]]}))
        plt.colorbar(plt.imshow(heatmap, origin="lower"))""",
    )
