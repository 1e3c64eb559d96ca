"""With data: a finite Bayesian network's posterior over the GP's."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from nngp_core import Network, condition
from nngp_core.arrays import Array
from nngp_core.data.examples import split_points
from nngp_core.experiments.bayesian_network import (
    MAX_R_HAT,
    MIN_EFFECTIVE_SIZE,
    PosteriorEstimate,
    sample_posterior,
)
from nngp_core.experiments.slice_sampler import CHAIN_COUNT
from nngp_core.grids import graded_line
from nngp_core.inference.posterior import DEFAULT_JITTER
from pages.model import colors
from pages.model.figure import Axis, Figure
from pages.model.formatting import format_fixed, format_number
from pages.model.marks import Line, Mark, Points
from pages.model.setting_types import Coordinates
from pages.model.settings import NOISE, POINTS, SEED, WIDTH
from pages.model.state import State
from pages.model.view import View
from pages.views.common.buttons import build_redraw_button
from pages.views.common.kernel_cost import estimate_kernel_seconds
from pages.views.common.marks import build_band
from pages.views.common.snippet import build_snippet, format_points_code

SAMPLER_WIDTH = replace(WIDTH, default=20, maximum=100)
GRID = graded_line(1.5, 61)


def build_bayesian_view(state: State) -> View:
    network, points, noise = state.network, state[POINTS], state[NOISE]
    width, seed = state[SAMPLER_WIDTH], state[SEED]
    estimate = state.jobs.stream(
        _sample_finite_posterior, network, points, noise, width, seed, cost=30.0
    )
    is_running = bool(state.jobs.pending)
    cost = estimate_kernel_seconds(network, (len(points) + len(GRID)) ** 2)
    mean, sd = state.jobs.compute(_predict_gp, network, points, noise, cost=cost)
    marks: list[Mark] = [
        build_band("GP ± 2 sd", GRID, mean, 2 * sd, colors.GP, 0.2),
        Line("GP mean", GRID, mean, colors.GP),
    ]
    if estimate.mixed:
        edges = estimate.mean + np.outer([-2, 2], estimate.sd)
        marks += [
            Line("network mean", GRID, estimate.mean, colors.FINITE),
            Line("network ± 2 sd", GRID, edges, colors.FINITE, width=1.6, dash="dash"),
        ]
        title = f"The posterior at width {width}, and at infinite width"
        mean_gap, sd_gap = np.abs([estimate.mean - mean, estimate.sd - sd]).max(axis=1)
        answer = (
            f"At width {width}, the network’s posterior differs from the GP’s by at most "
            f"**{format_number(mean_gap, 2)}** in its mean and **{format_number(sd_gap, 2)}** in "
            "its standard deviation (sd)."
        )
    else:
        marks.append(Line("unmixed chains", GRID, estimate.chain_means, width=1, opacity=0.7))
        title = "Not yet the posterior: the chains have not mixed"
        answer = (
            f"After {estimate.sweep_count:,} sweeps the sampler has no reliable posterior. More "
            "noise, fewer points or a wider network make its task easier."
        )
    if is_running:
        answer = f"Still computing: the sampler has made {estimate.sweep_count:,} sweeps."
    marks.append(Points("data", *split_points(points), colors.DATA, outline=True))
    x_axis, y_axis = Axis("input x", POINTS.x_range), Axis("output y", POINTS.y_range)
    description = f"{title}. {answer.replace('*', '')}"
    return View(
        [Figure("posteriors", title, marks, x_axis, y_axis, description=description)],
        answer=answer,
        caption=(
            f"A finite network’s posterior has no formula, so {CHAIN_COUNT} random walks, or "
            "chains, explore its weights. They count as mixed once R-hat, which is 1 when they "
            f"agree, is at most {MAX_R_HAT}, and they are worth {MIN_EFFECTIVE_SIZE} independent "
            "draws. The points are those of the Regression page."
        ),
        readouts={
            "R-hat": format_fixed(estimate.r_hat, 3),
            "Independent draws": format_fixed(estimate.effective_size, 0),
            "Sweeps": f"{estimate.sweep_count:,}",
        },
        buttons=[build_redraw_button(state)],
        code=build_snippet(
            network,
            format_points_code(points),
            f"""
            from nngp_core.experiments.bayesian_network import sample_posterior
            from nngp_core.grids import graded_line
            grid = graded_line(1.5, 61)
            *_, estimate = sample_posterior(net, x, y, {noise}, grid, width={width}, seed={seed})
            posteriors = estimate.mean if estimate.mixed else estimate.chain_means
            plt.plot(grid, posteriors.T, "C1", x, y, "ko")""",
        ),
    )


def _sample_finite_posterior(
    network: Network, points: Coordinates, noise: float, width: int, seed: int
) -> Iterator[PosteriorEstimate]:
    return sample_posterior(network, *split_points(points), noise, GRID, width, seed=seed)


def _predict_gp(network: Network, points: Coordinates, noise: float) -> tuple[Array, Array]:
    posterior = condition(network, *split_points(points), noise**2, jitter=DEFAULT_JITTER)
    mean, variance = posterior.predict(GRID)
    return mean, np.sqrt(variance)
