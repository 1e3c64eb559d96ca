"""The same deep network with and without residual connections and layer norm."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from nngp_core import Network
from nngp_core.arrays import Array, correlation, reciprocal
from nngp_core.finite import Ensemble
from nngp_core.grids import on_circle
from nngp_core.kernels import layer_kernels
from pages.model.formatting import format_fixed, format_number
from pages.model.jobs import ResultPending
from pages.model.setting_types import ChoiceSetting, NumberSetting
from pages.model.state import State
from pages.model.view import View
from pages.views.architecture.layer_figures import (
    ANGLE_COUNT,
    NAMES,
    LayerProfile,
    build_correlation_figure,
    build_kernels_figure,
    build_variance_figure,
)
from pages.views.common.kernel_cost import estimate_kernel_seconds
from pages.views.common.snippet import build_snippet

# fmt: off
ADDITION = ChoiceSetting("addition", "Add to the network", "both",
                         {"residual": "Residual", "norm": "Layer norm", "both": "Both"})
RESIDUAL_SCALE = NumberSetting("residual_scale", "Branch scale α", 0.3, 0.05, 1.0,
                               help="How much each layer adds to its input.")
# fmt: on
FINITE_WIDTH, FINITE_COUNT = 500, 10


def get_modified_network(state: State) -> Network:
    scale = None if state[ADDITION] == "norm" else state[RESIDUAL_SCALE]
    return replace(state.network, residual_scale=scale, layer_norm=state[ADDITION] != "residual")


def build_residual_view(state: State) -> View:
    plain, modern = state.network, get_modified_network(state)
    cost = estimate_kernel_seconds(plain, ANGLE_COUNT)
    profiles = [state.jobs.compute(_compute_profile, net, cost=cost) for net in (plain, modern)]
    before, after = (format_fixed(p.orthogonal_correlations[-1]) for p in profiles)
    answer = (
        f"Yes, it is still a Gaussian process: at layer {plain.depth}, unrelated inputs correlate "
        f"**{before}** in the plain network and **{after}** in the modern one."
    )
    return View(
        [
            build_kernels_figure(profiles, state[ADDITION]),
            build_correlation_figure(profiles, _measure_finite_networks(state, (plain, modern))),
            build_variance_figure(profiles),
        ],
        answer=answer if plain.depth else "With no hidden layer the two are the same: add depth.",
        caption=(
            "A residual connection adds each layer’s result to its input, and layer norm rescales "
            "the units before the activation. Each map is the kernel of inputs along a half "
            "circle: one that is dark blue everywhere no longer tells them apart. The unrelated "
            f"inputs are at a right angle. Orange dots average {FINITE_COUNT} random networks of "
            f"width {FINITE_WIDTH}."
        ),
        readouts={
            f"Output variance, {name}": format_number(profile.variances[-1])
            for name, profile in zip(NAMES, profiles, strict=True)
        },
        hidden_controls=_list_hidden_controls(plain.depth, modern.residual_scale),
        code=_build_code(plain, modern),
    )


def _list_hidden_controls(depth: int, scale: float | None) -> list[ChoiceSetting | NumberSetting]:
    return [ADDITION, RESIDUAL_SCALE] if not depth else [] if scale else [RESIDUAL_SCALE]


def _compute_profile(network: Network) -> LayerProfile:
    x = on_circle(np.linspace(0, np.pi, ANGLE_COUNT))
    rows = np.array([matrix[0] for matrix in layer_kernels(network, x)])
    return LayerProfile(rows[:, 0], np.clip(rows * reciprocal(rows[:, :1]), -1, 1))


def _measure_finite_networks(state: State, networks: tuple[Network, ...]) -> list[Array]:
    """Return each network's measured correlations, or none while they would delay a frame."""
    if not state.context.dragging:
        with suppress(ResultPending):
            cost = 2e-3 * networks[0].depth
            return state.jobs.compute(_sample_correlations, networks, cost=cost)
    return []


def _sample_correlations(networks: tuple[Network, ...]) -> list[Array]:
    x = on_circle([0, np.pi / 2])
    ensembles = (Ensemble(network, x, FINITE_WIDTH, FINITE_COUNT) for network in networks)
    kernels = (np.concatenate(list(ensemble.kernels(every_layer=True))) for ensemble in ensembles)
    return [correlation(matrices)[..., 0, 1].mean(axis=0) for matrices in kernels]


def _build_code(plain: Network, modern: Network) -> str:
    return build_snippet(
        plain,
        f"""
        from nngp_core.grids import on_circle
        from nngp_core.kernels import layer_kernels
        modern = {modern!r}
        x = on_circle(np.linspace(0, np.pi, {ANGLE_COUNT}))
        layers = np.array(list(layer_kernels(modern, x)))  # use net for the plain network
        variance = layers[:, 0, 0]
        correlation = layers[:, 0, {ANGLE_COUNT // 2}] / variance
        kernels = layers[-1] / variance[-1]
        plt.imshow(kernels, origin="lower", vmin=-1, vmax=1, cmap="RdBu")""",
    )
