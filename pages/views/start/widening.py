"""Step 3: the output is a sum, so its histogram settles on the bell as the width grows."""

from dataclasses import replace

import numpy as np

from nngp_core.arrays import Array
from nngp_core.finite.contributions import sample_contributions
from nngp_core.finite.gaussianity import compute_excess_kurtosis, estimate_overlap
from pages.model import colors
from pages.model.figure import Axis, Figure
from pages.model.formatting import format_count, format_number
from pages.model.marks import Bars, Labels, Line, Mark, Points
from pages.model.readout import Readout
from pages.model.setting_types import ChoiceSetting
from pages.model.settings import SEED
from pages.model.state import State
from pages.model.view import Button, PlayButton, View
from pages.views.common.axes import build_hidden_axis, build_stable_axis
from pages.views.common.buttons import build_redraw_button, build_width_button
from pages.views.common.draws import (
    MIN_STATISTIC_COUNT,
    PENDING_ANSWER,
    build_kurtosis_readout,
    compute_covariance,
    sample_outputs,
)
from pages.views.common.marks import build_histogram, compute_gaussian_density
from pages.views.common.snippet import build_snippet
from pages.views.start import story
from pages.views.start.story import INPUT, WIDTH

TAILS = ChoiceSetting("tails", "Magnified tails", "off", {"off": "Off", "on": "On"})
NETWORK_COUNT = 6000
PATH_COUNT = 30
MAX_PATH_POINTS = 101
REFERENCE_WIDTHS = (100, 10, 1)  # from the bottom row up
MIN_ROW_DENSITY = 0.6  # at the top of a row
SHARE_AXIS = Axis(
    "units added so far", (-0.02, 1.03), ticks={0: "bias only", 0.5: "half", 1: "all"}
)
# Histograms are in units of the limit's standard deviation.
EDGES = np.linspace(-4.1, 4.1, 42)
CENTERS = (EDGES[1:] + EDGES[:-1]) / 2
GAUSSIAN_X = np.linspace(-4.1, 4.1, 101)
GAUSSIAN_DENSITY = compute_gaussian_density(GAUSSIAN_X)

SUM_CAPTION = (
    "Each unit pushes the sum up or down independently, by about σ_w / √width. With many units no "
    "push dominates, and the sums form a bell: that is the **central limit theorem**. At "
    "**infinite width** it is exact. The blue bell is not fitted: the network’s settings fix it."
)
TAILS_CAPTION = (
    "In a narrow network the whole last layer can happen to be quiet, or loud. Quiet networks make "
    "a sharp peak, and loud ones make long tails. The excess kurtosis is the mean of f⁴ over the "
    "squared variance, less 3. Where no exact formula exists, it is estimated from the draws, ± "
    "two standard errors."
)


def build_widening_view(state: State) -> View:
    network, width, seed, x = state.network, state[WIDTH], state[SEED], state[INPUT]
    variance = compute_covariance(state, np.array([x])).item()
    sd, shows_tails = variance**0.5, state[TAILS] == "on"
    y_axis = build_stable_axis(f"output at x = {format_number(x)}", 2.6 * sd, 6.0)
    values, density = _sample_histogram(state, width, sd, budget=0.008)
    name, centers = format_count(len(values), "network"), (sd or 1.0) * CENTERS
    max_density = 1.2 if shows_tails else 1.0
    histogram = Figure(
        "histogram",
        f"Where the sums end, at width {width:,}" if network.depth else "Where the sums end",
        [
            Bars(name, density, centers, colors.FINITE, horizontal=True, opacity=0.8),
            Line("Gaussian", GAUSSIAN_DENSITY, sd * GAUSSIAN_X, colors.GP, width=3.0),
        ],
        build_stable_axis("how often", float(density.max()), max_density, signed=False),
        y_axis,
        description=f"A sideways histogram of the outputs of {name}, with a Gaussian bell.",
        width=1.1,
    )
    if not sd:
        spike = Line(f"{name}, all at 0", [0, max_density], 0, colors.FINITE, width=8.0)
        histogram = replace(histogram, marks=[spike])
    figures = [_build_path_figure(state, y_axis), histogram]
    answer, readouts = _describe_values(state, values, sd)
    buttons: list[Button | PlayButton]
    buttons = [PlayButton(WIDTH), build_width_button(state)] if network.depth else []
    if not sd:
        buttons = [Button("Read the output at x = 1", {INPUT.name: "1"}, primary=True)]
    code = ""
    if shows_tails:
        exact = compute_excess_kurtosis(network, width, x**2)
        kurtosis = build_kurtosis_readout("Excess kurtosis", exact, values)
        if not isinstance(kurtosis.value, str):
            answer += (
                " Its excess kurtosis, a score for long tails that is 0 for a Gaussian, is "
                f"{kurtosis.text}."
            )
        readouts += [Readout("The limit’s variance", variance), kurtosis]
        buttons += [Button("Hide the tails", {TAILS.name: "off"}), build_redraw_button(state)]
        figures.append(_build_tails_figure(name, density))
        code = "tails = np.where(histogram > 0, histogram, np.nan)"
    elif network.depth and sd:
        figures.append(_build_reference_figure(state, sd))
        code = f"""
            widths = sample_density({REFERENCE_WIDTHS[0]})
            widths /= max(1.1 * widths.max(), {MIN_ROW_DENSITY})"""
    return View(
        figures,
        answer=answer,
        caption=TAILS_CAPTION if shows_tails else SUM_CAPTION,
        readouts=readouts,
        buttons=buttons,
        hidden_controls=story.get_hidden_controls(state),
        code=build_snippet(
            network,
            f"""
            from nngp_core.finite.contributions import sample_contributions
            terms = sample_contributions(net, {x}, width={width}, count={PATH_COUNT}, seed={seed})
            running_sums = terms.cumsum(axis=1)[:, -1]
            sd, edges = np.sqrt(kernel(net, [{x}])), np.linspace(-4.1, 4.1, 42)
            def sample_density(width):
                f = sample_networks(net, [{x}], width, count={NETWORK_COUNT}, seed={seed})
                return np.histogram(f / sd, edges)[0] / (0.2 * len(f))
            histogram = sample_density({width})""",
            code,
        ),
    )


def _sample_histogram(state: State, width: int, sd: float, budget: float) -> tuple[Array, Array]:
    """Return the outputs of up to `NETWORK_COUNT` networks over `sd`, and their density."""
    outputs = sample_outputs(
        state,
        state.network,
        np.array([state[INPUT]]),
        width=width,
        seed=state[SEED],
        count=NETWORK_COUNT,
        budget=budget,
        min_count=MIN_STATISTIC_COUNT,
    )
    values = outputs[:, 0] / (sd or 1.0)
    return values, np.asarray(build_histogram("", values, EDGES, colors.FINITE).y)


def _describe_values(state: State, values: Array, sd: float) -> tuple[str, list[Readout]]:
    label = "Overlap with the bell"
    if not sd:
        return "With no biases, every unit is 0 at this input, and so is every output.", []
    if len(values) < MIN_STATISTIC_COUNT:
        return PENDING_ANSWER, [Readout(label, "…")]
    overlap, null_overlap = estimate_overlap(values, EDGES)
    sampling_error = 1 - null_overlap
    verdict = "is close to the bell" if overlap > 0.93 - sampling_error else "is not yet a bell"
    if overlap > 1 - 1.6 * sampling_error:
        verdict = "has settled on the bell"
    if not state.network.depth:
        answer = "With no hidden layer, the output is a sum of two Gaussians: exactly **Gaussian**."
    elif not values.any():
        answer = (
            "Every network drawn has died: some layer had all its units at 0, and without biases "
            "the output is then exactly 0. Widen the network."
        )
    else:
        answer = (
            "A sum of many independent terms is **Gaussian**, and each unit adds one term. With "
            f"{format_count(state[WIDTH], 'unit')}, the histogram {verdict}."
        )
    return answer, [Readout(label, overlap, ".0%")]


def _build_path_figure(state: State, y_axis: Axis) -> Figure:
    args = state.network, state[INPUT], state[WIDTH], PATH_COUNT, state[SEED]
    terms = state.jobs.compute(sample_contributions, *args)
    sums = terms.cumsum(axis=1)
    term_count = sums.shape[1] - 1
    steps = np.linspace(0, term_count, min(term_count + 1, MAX_PATH_POINTS)).round().astype(int)
    share, paths = steps / term_count, sums[:, steps]
    example = paths[np.sqrt(np.abs(terms[:, 1:5])).sum(axis=1).argmax()]  # its first steps show
    marks: list[Mark] = [
        Line(f"{PATH_COUNT} networks", share, paths, colors.FINITE, width=1.0, opacity=0.6),
        Points("outputs", 1.0, sums[:, -1], colors.FINITE, size=6, legend=False),
        Line("one of them", share, example, colors.ACCENT),
    ]
    if term_count <= 20:
        marks.append(Points("steps", share, example, colors.ACCENT, size=7, legend=False))
    return Figure(
        "running_sums",
        f"A running sum of {format_count(term_count, 'unit' if state.network.depth else 'input')}",
        marks,
        SHARE_AXIS,
        y_axis,
        description=(
            f"{PATH_COUNT} running sums. Each starts at a network’s bias and takes "
            f"{format_count(term_count, 'random step')} to its output."
        ),
        width=1.15,
    )


def _build_reference_figure(state: State, sd: float) -> Figure:
    """Stack the histograms of `REFERENCE_WIDTHS`, each in a row of height 1."""
    marks: list[Mark] = []
    for row, width in enumerate(REFERENCE_WIDTHS):
        _, density = _sample_histogram(state, width, sd, budget=0.002)
        name, scale = f"width {width}", max(1.1 * density.max(), MIN_ROW_DENSITY)
        heights, gaussian = row + density / scale, row + GAUSSIAN_DENSITY / scale
        marks += [
            Bars(name, CENTERS, heights, colors.FINITE, base=row, opacity=0.8, legend=False),
            Line("Gaussian", GAUSSIAN_X, gaussian, colors.GP, width=2.0, legend=False),
            Labels("row labels", EDGES[0], row + 0.6, text=[name], align="left", bold=True),
        ]
    return Figure(
        "widths",
        "Wider is more Gaussian",
        marks,
        build_hidden_axis(EDGES[0], EDGES[-1]),
        build_hidden_axis(-0.02, len(REFERENCE_WIDTHS)),
        description="The same histogram at widths 1, 10 and 100, each with the Gaussian bell.",
        width=0.75,
    )


def _build_tails_figure(name: str, density: Array) -> Figure:
    return Figure(
        "tails",
        "The same, with the tails magnified",
        [
            Line("Gaussian", GAUSSIAN_X, GAUSSIAN_DENSITY, colors.GP, width=3.0),
            Points(name, CENTERS, np.where(density, density, np.nan), colors.FINITE, size=7),
        ],
        Axis("output, in standard deviations", (EDGES[0], EDGES[-1])),
        Axis("density, on a log scale", (1e-4, 6.0), scale="log"),
        description="The same histogram on a logarithmic scale, where the bell is a parabola.",
        width=1.2,
    )
