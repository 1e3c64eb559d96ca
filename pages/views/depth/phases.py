"""Order and chaos: the phase diagram, and what the selected network does to two inputs."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nngp_core import Network
from nngp_core.arrays import Array, correlation
from nngp_core.criticality import (
    Regime,
    classify_regime,
    compute_memory_depth,
    correlation_map,
    settled_correlation,
)
from nngp_core.finite import Ensemble
from nngp_core.grids import on_circle
from nngp_core.kernels import layer_kernels
from pages.model import colors
from pages.model.figure import Axis, Figure
from pages.model.formatting import format_count, format_fixed, format_number
from pages.model.jobs import Cost, ResultPending
from pages.model.marks import Heatmap, Labels, Line, Mark, Points
from pages.model.readout import Readout
from pages.model.setting_types import NumberSetting
from pages.model.settings import DEPTH, PAGE_ACTIVATION, SEED, WIDTH
from pages.model.state import State
from pages.model.view import View
from pages.views.common.axes import build_layer_axis
from pages.views.common.buttons import build_redraw_button
from pages.views.common.marks import build_rule
from pages.views.common.planes import build_plane_figure
from pages.views.common.snippet import build_snippet
from pages.views.depth.regimes import describe_regime, find_critical_sigma_w

COSINE = NumberSetting(
    "c0", "Input cosine", 0.9, -0.99, 0.99, help="The cosine of the angle between the two inputs."
)
NETWORK_COUNT = 5
MAX_COBWEB_STEPS = 40
PLANE_VALUES = np.linspace(0.1, 4, 79), np.linspace(0.02, 1.98, 50)  # σ_w, σ_b


class PairLimit(NamedTuple):
    """What an infinitely wide network does to two inputs."""

    kernels: Array  # (depth + 1, 2, 2)
    regime: Regime
    settled: float  # the limit of the correlation; NaN if it depends on the inputs
    depth_scale: float
    memory_depth: float
    critical_sigma_w: float | None


def build_phases_view(state: State) -> View:
    network, cosine, width = state.network, state[COSINE], state[WIDTH]
    activation_only = Network(activation=network.activation)
    diagram = state.jobs.compute(_compute_diagram, activation_only, cost=Cost.MEDIUM)
    limit = state.jobs.compute(_compute_limit, network, cosine)
    finite = np.empty((0, *limit.kernels.shape))
    with suppress(ResultPending):
        finite = state.jobs.compute(_sample_kernels, network, cosine, width, state[SEED])
    correlations, regime = correlation(limit.kernels)[:, 0, 1], limit.regime
    variance_label = "Variance stays at" if regime.preserves_variance else "Variance tends to"
    layer_count = f"{np.ceil(limit.memory_depth):.0f}"
    if np.isinf(limit.memory_depth):
        layer_count = f"more than {DEPTH.maximum}"
    description = (
        f"{_describe_position(network, limit)} Layers until the kernel is flat: {layer_count}."
    )
    return View(
        [
            _build_phase_figure(network, *diagram, description),
            *_build_layer_figures(limit.kernels, finite),
            _build_cobweb_figure(network, limit, float(correlations[0])),
        ],
        answer=_describe_limit(network, limit),
        caption=(
            "Drag the dot to choose a network. The colour counts the layers until similar and "
            f"unrelated inputs correlate alike: here, {layer_count}. Orange curves are "
            f"{NETWORK_COUNT} networks of width {width:,}. The staircase applies the layer’s rule, "
            "at the limiting variance, once for each layer."
        ),
        readouts=[
            Readout(variance_label, regime.variance),
            Readout(f"Correlation at layer {network.depth}", correlations[-1], ".3f"),
            Readout("Critical σ_w", limit.critical_sigma_w, ".3f"),
        ],
        buttons=[build_redraw_button(state)] if network.depth else [],
        # At depth 0 the sidebar omits the activation, on which the phase diagram depends.
        controls=[] if network.depth else [PAGE_ACTIVATION],
        hidden_controls=[] if network.depth else [WIDTH],
        code=build_snippet(
            network,
            f"""
            from nngp_core.criticality import compute_memory_depth, correlation_map, fixed_point
            from nngp_core.grids import on_circle
            from nngp_core.kernels import layer_kernels
            k = np.array(list(layer_kernels(net, on_circle([0, np.arccos({cosine})]))))
            variance, correlation = k[:, 0, 0], k[:, 0, 1] / k[:, 0, 0]
            q = fixed_point(net.phi, net.sigma_w, net.sigma_b).variance
            c = np.sin(np.linspace(-np.pi / 2, np.pi / 2, 81))
            cobweb, _ = correlation_map(net.phi, net.sigma_w, net.sigma_b, q, c)
            w, b = np.meshgrid(np.linspace(0.1, 4, 79), np.linspace(0.02, 1.98, 50))
            phases = np.log10(compute_memory_depth(net.phi, w, b).clip(1, 100)).reshape(w.shape)""",
        ),
    )


def _compute_diagram(network: Network) -> tuple[Array, list[str]]:
    """Compute log₁₀ of the memory depth, and the regimes at the two labelled corners."""
    sigma_w, sigma_b = np.meshgrid(*PLANE_VALUES)
    depths = compute_memory_depth(network.phi, sigma_w, sigma_b, DEPTH.maximum)
    corners = [replace(network, sigma_w=w, sigma_b=b) for w, b in ((0.3, 1.85), (3.8, 0.15))]
    values = np.log10(depths.clip(1, DEPTH.maximum)).reshape(sigma_w.shape)
    return values, [classify_regime(corner).name for corner in corners]


def _compute_limit(network: Network, cosine: float) -> PairLimit:
    args = network.phi, network.sigma_w, network.sigma_b
    settled, depth_scale = settled_correlation(*args)
    return PairLimit(
        np.array(list(layer_kernels(network, on_circle([0.0, np.arccos(cosine)])))),
        classify_regime(network),
        settled.item(),
        depth_scale.item(),
        compute_memory_depth(*args, DEPTH.maximum).item(),
        find_critical_sigma_w(network),
    )


def _sample_kernels(network: Network, cosine: float, width: int, seed: int) -> Array:
    ensemble = Ensemble(network, on_circle([0.0, np.arccos(cosine)]), width, NETWORK_COUNT, seed)
    return np.concatenate(list(ensemble.kernels(every_layer=True)))


def _describe_limit(network: Network, limit: PairLimit) -> str:
    opening = describe_regime(limit.regime.name, network)
    ending = ", while the signal shrinks to nothing." if limit.regime.variance == 0 else "."
    if np.isnan(limit.settled):
        return f"{opening} Deep layers act linearly, so correlations stop moving{ending}"
    opening += f" The inputs’ correlation tends to **{format_fixed(limit.settled)}**"
    if np.isinf(limit.depth_scale):
        return f"{opening} as a power of the depth{ending}"
    half_life = format_number(limit.depth_scale * np.log(2), 2)
    interval = "layer" if half_life == "1" else f"{half_life} layers"
    return f"{opening}, finally halving its distance every {interval}{ending}"


def _describe_position(network: Network, limit: PairLimit) -> str:
    """Use no number but an integer, since a lesson that checks a readout masks the others."""
    text = f"This network is {limit.regime.name}."
    if limit.critical_sigma_w:
        side = "below" if network.sigma_w < limit.critical_sigma_w else "above"
        text += f" Its σ_w is {side} the edge, the critical line."
    if np.isinf(limit.depth_scale):
        return f"{text} The correlation does not settle at a steady rate."
    layers = format_count(max(round(limit.depth_scale * np.log(100)), 1), "layer")
    return f"{text} The correlation takes {layers} to settle a hundred times closer to its limit."


def _build_phase_figure(
    network: Network, values: Array, names: list[str], description: str
) -> Figure:
    ticks = {0.0: "≤ 1", np.log10(3): "3", 1.0: "10", np.log10(30): "30", 2.0: "100+"}
    marks = [
        Heatmap("log₁₀ layers", *PLANE_VALUES, z=values, limits=(0, 2), ticks=ticks),
        Labels("regime", 0.2, 1.85, text=names[:1], align="left", bold=True),
        Labels("regime", 3.9, 0.15, text=names[1:], align="right", bold=True),
    ]
    description += f" The map runs from {names[0]} at small σ_w to {names[1]} at large σ_w."
    title = "Layers until the kernel is flat"
    figure = build_plane_figure(
        "phases", title, network, marks, description=description, critical_line=True
    )
    return replace(figure, width=1.5)


def _build_layer_figures(limit: Array, finite: Array) -> list[Figure]:
    """Build the variance and the correlation by layer, from (..., layers, 2, 2) kernels."""
    exponents = np.log10(limit[:, 0, 0].clip(1e-300))
    low, high = min(-1, np.floor(exponents.min())), max(2, np.ceil(exponents.max()))
    variance_axis = Axis("", (10.0**low, 10.0**high), scale="log")
    correlations = correlation(limit)[:, 0, 1], correlation(finite)[..., 0, 1]
    correlation_axis = Axis("", (-1.05, 1.05), ticks={-1: "−1", 0: "0", 1: "1"})
    return [
        _build_layer_figure("variance", limit[:, 0, 0], finite[..., 0, 0], variance_axis),
        replace(_build_layer_figure("correlation", *correlations, correlation_axis), below=True),
    ]


def _build_layer_figure(name: str, limit: Array, finite: Array, y_axis: Axis) -> Figure:
    layers = np.arange(len(limit))
    marks: list[Mark] = [
        Line("finite networks", layers, finite, colors.FINITE, width=1, opacity=0.65, legend=False),
        Line("infinite width", layers, limit, colors.GP, legend=False),
        Points("last layer", layers[-1], limit[-1], colors.GP, size=7, legend=False, clip=False),
    ]
    first, last = format_number(limit[0]), format_number(limit[-1])
    change = f"{'rises' if limit[-1] > limit[0] else 'falls'} from {first} to"
    return Figure(
        name,
        f"{name.capitalize()} by layer",
        marks,
        build_layer_axis(len(limit) - 1),
        y_axis,
        description=f"The {name} {'starts and ends at' if first == last else change} {last}.",
        phone_aspect=1.8,
    )


def _build_cobweb_figure(network: Network, limit: PairLimit, start: float) -> Figure:
    q, settled = np.array([limit.regime.variance]), limit.settled

    def apply_layer(c: Array) -> Array:
        return correlation_map(network.phi, network.sigma_w, network.sigma_b, q, c)[0]

    inputs, path = np.sin(np.linspace(-np.pi / 2, np.pi / 2, 81)), [np.array([start])]
    for _ in range(min(network.depth, MAX_COBWEB_STEPS)):
        path.append(apply_layer(path[-1]))
    corners = np.repeat(path, 2)
    marks: list[Mark] = [
        build_rule("diagonal", [-1, 1], [-1, 1]),
        Line("one layer", inputs, apply_layer(inputs), colors.GP),
        Line("layers", corners[:-1], corners[1:], colors.DATA, width=1.1, legend=False),
    ]
    if not np.isnan(settled):
        marks.append(Points("limit", settled, settled, colors.ACCENT, size=11, clip=False))
    limits = (-0.03 if min(start, corners.min()) > -0.03 else -1.03, 1.03)
    return Figure(
        "cobweb",
        "The rule for correlations",
        marks,
        Axis("correlation in", limits),
        Axis("correlation out", limits),
        description=(
            f"The correlation after a layer against that before it. {len(path) - 1} steps take it "
            f"from {format_number(start)} to {format_number(path[-1].item())}."
        ),
        width=1.1,
        aspect=1.0,
    )
