"""A finite network: its own kernel, beside the infinite-width limit."""

import numpy as np

from nngp_core import Network
from nngp_core.arrays import Array
from nngp_core.finite import empirical_kernel
from pages.model.formatting import format_percent
from pages.model.settings import SEED, WIDTH
from pages.model.state import State
from pages.model.view import View
from pages.views.common.buttons import build_redraw_button
from pages.views.common.snippet import build_snippet
from pages.views.kernel import matrix
from pages.views.kernel.domains import load_domain
from pages.views.kernel.matrix import DOMAIN


def build_finite_view(state: State) -> View:
    network, width, seed = state.network, state[WIDTH], state[SEED]
    limit = state.jobs.compute(matrix.compute_kernel, network, state[DOMAIN])
    empirical = state.jobs.compute(_sample_kernel, network, state[DOMAIN], width, seed)
    size = float(limit.max())  # dividing by it keeps the squares within float64
    error = np.linalg.norm((empirical - limit) / size) / np.linalg.norm(limit / size)
    limits = matrix.choose_color_limits(state, limit, empirical)
    title = f"One network of width {width:,}"
    return View(
        [
            matrix.build_matrix_figure("empirical", title, state, empirical, limits),
            matrix.build_matrix_figure("limit", "Infinite width", state, limit, limits),
        ],
        answer=(
            f"A finite network has a random kernel of its own: at width {width:,}, this one’s "
            f"covariance is **{format_percent(float(error))}** away from the limit."
            if network.depth
            else "With no hidden layer there are no units to average over, so the two are equal."
        ),
        caption=(
            "A finite network takes each mean product over its own few units, so the result "
            "depends on its weights. Once the error is small, a hundred times the width leaves "
            "about a tenth of it. Both figures use one colour scale."
        ),
        buttons=[build_redraw_button(state)] if network.depth else [],
        hidden_controls=[] if network.depth else [WIDTH],
        code=build_snippet(
            network,
            load_domain(state[DOMAIN]).code,
            f"""
            from nngp_core.finite import empirical_kernel
            covariance = empirical_kernel(net, x, width={width}, seed={seed})""",
            matrix.format_conversion_code(state, "empirical", "covariance"),
            matrix.format_conversion_code(state, "limit", "kernel(net, x)"),
        ),
    )


def _sample_kernel(network: Network, domain_name: str, width: int, seed: int) -> Array:
    domain = load_domain(domain_name)
    return empirical_kernel(network, domain.compute_inputs(domain.positions), width, seed)
