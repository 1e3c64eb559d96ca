"""Prior: finite networks, each overlaid on the draw of the Gaussian process that it approaches.

A second figure shows where their detail comes from, or else two of their outputs together.
"""

from dataclasses import replace

import numpy as np

from nngp_core import Network
from nngp_core.arrays import Array
from nngp_core.finite import sample_explicit_networks
from nngp_core.finite.ensemble import plan_batches
from nngp_core.finite.gaussianity import (
    compute_excess_kurtosis,
    estimate_excess_kurtosis,
    estimate_joint_kurtosis,
)
from nngp_core.grids import graded_line
from pages.model import colors
from pages.model.figure import Figure
from pages.model.formatting import format_number
from pages.model.marks import Band, Line, Mark, Points, Polygon
from pages.model.page import Page, Tab
from pages.model.setting_types import ChoiceSetting
from pages.model.settings import PROBE_1, PROBE_2, SEED, WIDTH
from pages.model.state import State
from pages.model.view import Button, Link, PlayButton, View
from pages.views.common.axes import build_stable_axis
from pages.views.common.buttons import build_redraw_button, build_width_button
from pages.views.common.draws import (
    MIN_STATISTIC_COUNT,
    PENDING_ANSWER,
    build_joint_kurtosis_readouts,
    build_kurtosis_readout,
    compute_covariance,
    sample_gp_draws,
    sample_outputs,
)
from pages.views.common.marks import build_band
from pages.views.common.probes import (
    INPUT_AXIS,
    PROBE_HANDLES,
    build_joint_figure,
    build_probe_marks,
    get_probes,
)
from pages.views.common.snippet import build_snippet

PAIRS = ChoiceSetting("pairs", "Look at", "off", {"off": "Units", "on": "Two outputs"})
GRID = graded_line(2.0, points=71)
CURVE_COUNT, UNIT_COUNT = 3, 16
MAX_PAIRS, MIN_PAIRS = 2000, 256
MAX_PAIR_SECONDS = 6.0  # beyond which the scatter has fewer than `MAX_PAIRS` networks
MAX_GAUSSIAN_KURTOSIS = 0.5  # below which a histogram looks Gaussian
# By upper bound on the relative distance between the two sets of curves.
VERDICTS = {0.12: "almost equals", 0.35: "is close to", np.inf: "is far from"}
# By upper bound on the draws' mean total variation, in units of the largest standard deviation.
SHAPES = {
    0.2: "nearly flat lines",
    2.2: "gently bent curves",
    7.0: "wavy curves",
    np.inf: "fast-changing curves",
}


def build_prior_view(state: State) -> View:
    network, width, seed = state.network, state[WIDTH], state[SEED]
    gp_draws, sd = sample_gp_draws(state, GRID, CURVE_COUNT, seed)
    network_draws = sample_outputs(
        state, network, GRID, width=width, seed=seed, count=CURVE_COUNT, budget=0.008
    )
    y_axis = build_stable_axis("output f(x)", 2.2 * float(sd.max()), 8.0)
    if shows_pairs := state[PAIRS] == "on":
        detail, guides = _build_pair_detail(state), build_probe_marks(state, y_axis)
    else:
        detail, guides = _build_unit_detail(state), []
    band = build_band("GP ± 2 sd", GRID, 0.0, 2 * sd, colors.GP, 0.08)
    answer = (
        f"{_describe_prior(network, gp_draws, sd)} {_describe_gap(state, gp_draws, network_draws)}"
    )
    gap = np.abs(network_draws - gp_draws[: len(network_draws)]).max(initial=0)
    figure = Figure(
        "network_draws",
        "Networks on their Gaussian process draws",
        [band, *guides, *_build_curves(width, gp_draws, network_draws)],
        INPUT_AXIS,
        y_axis,
        description=(
            f"{answer.replace('**', '')} The largest gap is {format_number(gap)}, and the GP’s "
            f"standard deviation is at most {format_number(sd.max())}."
        ),
        width=2.0,
        handles=PROBE_HANDLES if shows_pairs else (),
    )
    buttons: list[Button | PlayButton]
    buttons = [PlayButton(WIDTH), build_width_button(state)] if network.depth else []
    return replace(
        detail,
        figures=[figure, *detail.figures],
        answer=detail.answer or answer,
        buttons=[*buttons, build_redraw_button(state)],
        hidden_controls=[*detail.hidden_controls, *([] if network.depth else [WIDTH])],
        code=build_snippet(
            network,
            f"""
            from nngp_core.grids import graded_line
            x = graded_line(2.0, points={len(GRID)})
            gp_draws = sample_prior(net, x, count={CURVE_COUNT}, seed={seed})
            network_draws = sample_networks(net, x, {width=}, count={CURVE_COUNT}, {seed=})""",
            detail.code,
        ),
    )


def _build_curves(width: int, gp_draws: Array, network_draws: Array) -> list[Mark]:
    """Build both sets of curves, and shade the gap between each network and its own GP draw."""
    outlines = np.hstack([network_draws, gp_draws[: len(network_draws), ::-1]])
    return [
        Polygon(
            "gap", np.r_[GRID, GRID[::-1]], outlines, colors.FINITE, opacity=0.13, legend=False
        ),
        Line("infinite width", GRID, gp_draws, colors.GP, width=3.2),
        Line(f"width {width:,}", GRID, network_draws, colors.FINITE, width=2.0),
    ]


def _describe_prior(network: Network, draws: Array, sd: Array) -> str:
    variation = np.abs(np.diff(draws)).sum() / len(draws) / (sd.max() or 1.0)
    shape = next(text for bound, text in SHAPES.items() if variation < bound)
    return (
        f"Wide random networks compute {'straight lines' if _is_linear(network) else shape}. "
        "What they might compute before seeing any data is the **prior**."
    )


def _describe_gap(state: State, gp_draws: Array, network_draws: Array) -> str:
    if not state.network.depth:
        return "With no hidden layer, it is exactly a Gaussian process (GP)."
    if not len(network_draws):
        return PENDING_ANSWER
    # The distance is the relative error of the values, or half that of their increments if larger.
    reference = gp_draws[: len(network_draws)]
    error, size = network_draws - reference, np.linalg.norm(reference) or 1.0
    variation = np.linalg.norm(np.diff(reference)) + 1e-3 * size  # nonzero for flat curves
    distance = max(np.linalg.norm(error) / size, np.linalg.norm(np.diff(error)) / variation / 2)
    verdict = next(text for bound, text in VERDICTS.items() if distance < bound)
    return f"At width {state[WIDTH]:,}, each orange network {verdict} its blue, infinite version."


def _is_linear(network: Network) -> bool:
    return network.activation == "linear" or not network.depth


def _build_unit_detail(state: State) -> View:
    """Build the part of the view that shows the first layer's units."""
    network, seed, hidden_controls = state.network, state[SEED], [PROBE_1, PROBE_2]
    if _is_linear(network):
        caption = "Nothing here bends the input, so every draw is a straight line."
        return View(caption=caption, hidden_controls=hidden_controls)
    layer = sample_explicit_networks(replace(network, depth=1), GRID, UNIT_COUNT, seed=seed)
    curves, centers = layer.activations[0][0], -layer.biases[0][0] / layer.weights[0][0, :, 0]
    y_axis = build_stable_axis("unit’s output", float(np.abs(curves).max()), 1.2)
    radius, is_periodic = network.sigma_b / network.sigma_w, network.activation == "sin"
    is_central, center_value = radius < 1 and not is_periodic, network.phi.function(np.zeros(1))
    figure = Figure(
        "units",
        "Why the detail is near x = 0" if is_central else "Where the detail comes from",
        [
            Band("strip", [-radius, radius], np.array(y_axis.range)[:, None], legend=False),
            Line("first-layer units", GRID, curves, width=1.2, opacity=0.9),
            Points("centres", centers, center_value, colors.ACCENT, outline=True),
        ],
        INPUT_AXIS,
        y_axis,
        description=(
            f"The curves of {UNIT_COUNT} first-layer units. {np.sum(np.abs(centers) <= radius)} "
            f"are centred within {format_number(radius, 2)} of x = 0."
        ),
    )
    location = (
        f"On average, half of these centres lie within σ_b / σ_w = {format_number(radius, 2)} of "
        "zero, in the grey strip."
        if radius
        else "With no biases, every centre is at exactly 0."
    )
    consequence = (
        "A sine, however, keeps bending far from its centre, so its detail is everywhere."
        if is_periodic
        else "Later layers build on these bends, so raising σ_b spreads the detail out."
    )
    return View(
        [figure],
        caption=(
            "**Where does the detail come from?** A first-layer unit φ(wx + b) bends around its "
            f"centre, where wx + b = 0. {location} {consequence}"
        ),
        hidden_controls=hidden_controls,
        code=f"""
            from dataclasses import replace
            from nngp_core.finite import sample_explicit_networks
            layer = sample_explicit_networks(replace(net, depth=1), x, {UNIT_COUNT}, seed={seed})
            units = layer.activations[0][0]""",
    )


def _build_pair_detail(state: State) -> View:
    """Build the part of the view that tests whether two outputs are jointly Gaussian."""
    network, width, seed, probes = state.network, state[WIDTH], state[SEED], get_probes(state)
    seconds = plan_batches(network, (2, 1), width, MAX_PAIRS, is_gaussian=True).seconds
    count = int(np.clip(MAX_PAIRS * MAX_PAIR_SECONDS / seconds, MIN_PAIRS, MAX_PAIRS))
    pairs = sample_outputs(
        state, network, probes, width=width, seed=seed, count=count, budget=0.004,
        min_count=MIN_STATISTIC_COUNT,
    )  # fmt: skip
    covariance = compute_covariance(state, probes)
    sd = np.sqrt(covariance.diagonal())
    answer = _describe_pairs(state, pairs, sd)
    first, second = (_format_kurtosis(state, x, pairs[:, index]) for index, x in enumerate(probes))
    exact = None
    if _is_linear(network):  # the difference is the output at x₁ − x₂ without the biases
        exact = compute_excess_kurtosis(replace(network, sigma_b=0.0), width, np.ptp(probes) ** 2)
    differences = pairs[:, 0] - pairs[:, 1]
    if np.linalg.norm(differences) < 1e-6 * np.linalg.norm(pairs):  # only rounding error
        differences = np.zeros(len(pairs))
    return View(
        [build_joint_figure(pairs, covariance, answer)],
        answer=answer,
        caption=(
            "Excess kurtosis scores long tails, and is 0 for every combination of a Gaussian "
            f"process’s outputs. Here it is {first} for f(x₁) and {second} for f(x₂); ± is two "
            f"standard errors. The GP’s standard deviation (sd) at x₂ is {format_number(sd[1])}. "
            "Drag the dashed lines to move the inputs."
        ),
        readouts=[
            *build_joint_kurtosis_readouts(pairs),
            build_kurtosis_readout("Excess kurtosis of the difference", exact, differences),
        ],
        code=f"_, joint = sample_networks(net, {probes.tolist()}, {width}, {count}, {seed}).T",
    )


def _format_kurtosis(state: State, x: float, values: Array) -> str:
    exact = compute_excess_kurtosis(state.network, state[WIDTH], x**2)
    return ("" if exact is None else "exactly ") + build_kurtosis_readout("", exact, values).text


def _describe_pairs(state: State, pairs: Array, sd: Array) -> str:
    """Compare `pairs` with the GP, whose standard deviations are `sd`."""
    width = f"At width {state[WIDTH]:,}"
    if len(pairs) < MIN_STATISTIC_COUNT:
        return PENDING_ANSWER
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


PAPER_NETWORK = "activation=relu&depth=10&sigma_w_squared=1.8&sigma_b=0.1"
CHAOTIC_NETWORK = "activation=tanh&depth=5&sigma_w=2.5&sigma_b=0.3"
_PAIRS = "pairs=on&width=10&x1=0.5&x2=1"
_UNITS = "prior?pairs=off&sigma_w=3.2"

PAGE = Page(
    "prior",
    "Prior",
    "What functions does a random network compute?",
    Network(2, 3.2, 0.9, "tanh"),
    [
        Tab(
            "compare",
            "Narrow and wide",
            build_prior_view,
            controls=[WIDTH, PAIRS, PROBE_1, PROBE_2],
            other_settings=[SEED],
            defaults={"width": "2"},
            example_links=[
                Link("Large biases", f"{_UNITS}&sigma_b=2&depth=2&activation=tanh"),
                Link("No biases", f"{_UNITS}&sigma_b=0&depth=2&activation=tanh"),
                Link("Six layers", f"{_UNITS}&sigma_b=0.9&depth=6&activation=tanh"),
                Link("Waves", f"{_UNITS}&sigma_b=0.9&depth=1&activation=sin"),
                Link("The paper’s figure", f"prior?pairs=off&{PAPER_NETWORK}"),
                Link("Gaussian alone, not together", f"prior?{CHAOTIC_NETWORK}&{_PAIRS}"),
            ],
        )
    ],
)
