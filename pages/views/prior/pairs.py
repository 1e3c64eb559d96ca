"""Two outputs together: Gaussian values one at a time do not make a Gaussian process."""

from dataclasses import replace
from functools import partial

import numpy as np

from nngp_core.arrays import Array
from nngp_core.finite.gaussianity import (
    estimate_excess_kurtosis,
    estimate_joint_kurtosis,
)
from nngp_core.finite.moments import compute_excess_kurtosis
from nngp_core.grids import graded_line
from pages.model import colors
from pages.model.figure import Figure
from pages.model.formatting import format_count, format_fixed, format_number
from pages.model.marks import Points
from pages.model.settings import SEED, WIDTH
from pages.model.state import State
from pages.model.view import View
from pages.views.common.axes import build_stable_axis
from pages.views.common.buttons import build_redraw_button
from pages.views.common.draws import (
    MIN_STATISTIC_COUNT,
    PENDING_ANSWER,
    draw_networks,
    estimate_seconds,
)
from pages.views.common.kurtosis import (
    build_kurtosis_readout,
    format_estimate,
    format_estimated_kurtosis,
)
from pages.views.common.marks import build_ellipses
from pages.views.common.prior_draws import compute_covariance
from pages.views.common.probes import PROBE_HANDLES, build_probe_marks, get_probes
from pages.views.common.snippet import build_snippet
from pages.views.prior.curves import build_curve_figures, format_curves_code

GRID = graded_line(2.0)
MAX_PAIRS, MIN_PAIRS = 2000, 256
MAX_SECONDS = 6.0  # beyond which the scatter has fewer than `MAX_PAIRS` networks
MAX_GAUSSIAN_KURTOSIS = 0.5  # below which a histogram looks Gaussian


def build_pairs_view(state: State) -> View:
    network, width, seed, probes = state.network, state[WIDTH], state[SEED], get_probes(state)
    figures = build_curve_figures(state, GRID, partial(build_probe_marks, state), PROBE_HANDLES)
    affordable = MAX_PAIRS * MAX_SECONDS / estimate_seconds(network, 2, width, MAX_PAIRS)
    count = int(np.clip(affordable, MIN_PAIRS, MAX_PAIRS))
    pairs = draw_networks(
        state, network, probes, width=width, seed=seed, count=count, budget=0.004,
        min_count=MIN_STATISTIC_COUNT,
    )  # fmt: skip
    covariance = compute_covariance(state, probes)
    sd = np.sqrt(covariance.diagonal())
    axis = build_stable_axis("f(x₂)", 3 * float(sd.max()), 7.0)
    answer, joint_kurtosis, null_range = PENDING_ANSWER, "…", "…"
    if len(pairs) >= MIN_STATISTIC_COUNT:
        answer, joint_kurtosis, null_range = _describe_pairs(state, pairs, sd), "none", "none"
        if pairs.any():
            excess = estimate_joint_kurtosis(pairs)
            joint_kurtosis = format_estimate(excess.value, excess.standard_error)
            null_range = f"0 ± {format_fixed(excess.null_bound, 1)}"
    name = format_count(len(pairs), "network")
    joint = Figure(
        "joint",
        "Two outputs together",
        [
            Points(name, pairs[:, 0], pairs[:, 1], colors.FINITE, size=3.5, opacity=0.5),
            build_ellipses("GP, 1 and 2 sd", covariance),
        ],
        replace(axis, title="f(x₁)"),
        axis,
        description=f"The two outputs of {name}, and the GP’s ellipses. {answer}",
        aspect=1.0,
    )
    first, second = (_format_kurtosis(state, x, pairs[:, index]) for index, x in enumerate(probes))
    # In a linear network, the difference is the output at x₁ − x₂ without the biases.
    is_exact = network.activation == "linear" or not network.depth
    exact = compute_excess_kurtosis(replace(network, sigma_b=0.0), width, np.ptp(probes) ** 2)
    differences = pairs[:, 0] - pairs[:, 1]
    if np.linalg.norm(differences) < 1e-6 * np.linalg.norm(pairs):  # only rounding error
        differences = np.zeros(len(pairs))
    label, difference = build_kurtosis_readout(
        "Excess kurtosis of the difference", exact if is_exact else None, differences
    )
    return View(
        [*figures, joint],
        answer=answer,
        caption=(
            "Excess kurtosis scores long tails, and is 0 for every combination of a Gaussian "
            f"process’s outputs. Here it is {first} for f(x₁) and {second} for f(x₂); ± is two "
            f"standard errors. The GP’s standard deviation (sd) at x₂ is {format_number(sd[1])}. "
            "Drag the dashed lines to move the inputs."
        ),
        readouts={
            "Joint excess kurtosis": joint_kurtosis,
            "If Gaussian": null_range,
            label: difference,
        },
        buttons=[build_redraw_button(state)],
        hidden_controls=[] if network.depth else [WIDTH],
        code=build_snippet(
            network,
            f"""
            probes = {probes.tolist()}
            _, joint = sample_networks(net, probes, {width}, count={count}, seed={seed}).T""",
            format_curves_code(state, GRID),
        ),
    )


def _format_kurtosis(state: State, x: float, values: Array) -> str:
    exact = compute_excess_kurtosis(state.network, state[WIDTH], x**2)
    return format_estimated_kurtosis(values) if exact is None else f"exactly {format_fixed(exact)}"


def _describe_pairs(state: State, pairs: Array, sd: Array) -> str:
    """Compare `pairs` with the GP, whose standard deviations are `sd`."""
    width = f"At width {state[WIDTH]:,}"
    if not sd.any():
        return "With no biases, both outputs are always 0 at these inputs."
    if not state.network.depth:
        return "With no hidden layer, the two outputs are exactly jointly Gaussian."
    if not pairs.any():
        return f"{width}, every network drawn has died: both of its outputs are exactly 0."
    if np.median(np.abs(pairs[:, sd > 0]) / sd[sd > 0]) < 0.03:
        return f"{width}, most of these networks are near 0, and a rare few carry the variance."
    joint = estimate_joint_kurtosis(pairs)
    if abs(joint.value) <= joint.null_bound:
        return f"{width}, the tails of {len(pairs):,} pairs cannot be told from a Gaussian’s."
    if not sd.all():
        constant, other = ("x₂", "x₁") if sd[0] else ("x₁", "x₂")
        return f"With no biases f({constant}) is always 0, and f({other}) is not yet Gaussian."
    if joint.value < 1:
        return f"{width}, the pairs are close to Gaussian, though not quite by this sample’s tails."
    if np.abs(estimate_excess_kurtosis(pairs)).max() < MAX_GAUSSIAN_KURTOSIS:
        return (
            f"{width}, each output alone looks Gaussian, but the pair does not. A Gaussian "
            "process needs all outputs to be Gaussian together."
        )
    return f"{width}, the pairs have longer tails than the ellipses of the Gaussian process allow."
