"""Step 5: the draws that miss the data fade, and those that remain are the posterior."""

from dataclasses import replace

import numpy as np

from nngp_core import Network, condition
from nngp_core.arrays import Array
from nngp_core.inference.posterior import DEFAULT_JITTER, Prediction
from nngp_core.inference.rejection import select_posterior_draws
from pages.model import colors
from pages.model.figure import Editor, Figure
from pages.model.formatting import format_count, format_fixed, format_number
from pages.model.marks import Line, Points
from pages.model.readout import Readout
from pages.model.setting_types import NumberSetting, PointsSetting
from pages.model.settings import SEED
from pages.model.state import State
from pages.model.view import Button, Equation, Term, View
from pages.views.common.buttons import build_redraw_button
from pages.views.common.draws import compute_covariance, sample_gp_draws
from pages.views.common.marks import build_band
from pages.views.common.probes import INPUT_AXIS
from pages.views.common.snippet import build_snippet
from pages.views.start import story
from pages.views.start.story import GRID, INPUT

DATA = PointsSetting("data", "Data", ((-1.0, 1.0), (1.0, 2.0)), (-2.0, 2.0), (-1e4, 1e4), 12)
DATA_NOISE = NumberSetting(
    "data_noise", "Noise in the data", 0.25, 0.05, 1.0, step=0.01,
    help="The standard deviation of each point’s measurement error.",
)  # fmt: skip
DRAW_COUNT = 4000
MAX_REJECTED_CURVES = 100
MAX_ACCEPTED_CURVES = 50


def build_adding_data_view(state: State) -> View:
    network, seed, noise = state.network, state[SEED], state[DATA_NOISE]
    indices = [story.find_grid_index(x) for x, _ in state[DATA]]
    x, y = GRID[indices], np.array([y for _, y in state[DATA]])
    draws, prior_sd = sample_gp_draws(state, GRID, DRAW_COUNT, seed)
    is_accepted = select_posterior_draws(draws[:, indices], y, noise, seed)
    accepted_count = int(is_accepted.sum())
    accepted = draws[np.flatnonzero(is_accepted)[:MAX_ACCEPTED_CURVES]]
    rejected = draws[np.flatnonzero(~is_accepted)[:MAX_REJECTED_CURVES]]
    means, variance = state.jobs.compute(_predict_posterior, network, tuple(x), tuple(y), noise)
    mean = means[:, 0]
    half_width = 1.96 * np.sqrt(variance)

    y_axis = story.build_output_axis(np.append(2 * prior_sd, np.abs(y)).max())
    points = Points("data", x, y, colors.DATA, size=12, outline=True, error=2 * noise)
    line_width = 1.0 if accepted_count > 20 else 1.8
    accepted_figure = Figure(
        "survivors",
        "Draws that miss the data fade",
        [
            Line("missed", GRID, rejected, width=1.0, opacity=0.22),
            Line("remaining", GRID, accepted, colors.GP, width=line_width, opacity=0.85),
            points,
        ],
        INPUT_AXIS,
        y_axis,
        description=(
            f"Of {DRAW_COUNT:,} random functions, {accepted_count:,} agree with "
            f"{format_count(len(x), 'data point')}. The others are faded."
        ),
        editor=Editor(DATA),
    )
    band = build_band("95% band", GRID, mean, half_width, colors.GP, 0.22)
    index = story.find_grid_index(state[INPUT])
    covariances = compute_covariance(state, np.append(x, GRID[index]))[-1]
    # An arc joins x to each point, as thick as their covariance.
    t = np.linspace(0, 1, 21)
    link_x = np.outer(x, t) + GRID[index] * (1 - t)
    link_y = np.outer(y, t) + (mean[index] - 1.3 * y_axis.range[1] * t) * (1 - t)
    widths = 0.5 + 5 * np.abs(covariances[:-1]) / (np.abs(covariances).max() or 1.0)
    posterior = Figure(
        "posterior",
        "The exact posterior, from the kernel" if len(x) else "The exact prior, from the kernel",
        [
            Line("before", GRID, np.outer([-1.96, 1.96], prior_sd), width=1.4, dash="dash"),
            band,
            Line("mean", GRID, mean, colors.GP, width=3.0),
            Line("kernel to x", link_x, link_y, colors.ACCENT, width=widths, opacity=0.7),
            replace(points, legend=False),
            Points("at x", GRID[index], mean[index], colors.GP, size=12, outline=True,
                   error=half_width[[index]], legend=False),
        ],
        INPUT_AXIS,
        y_axis,
        description=(
            f"The Gaussian process, given points at {story.format_vector(x) or 'no input'}. At x "
            f"= {format_number(GRID[index])}, its mean is {format_fixed(mean[index])}, and its "
            f"variance is {format_fixed(variance[index])}."
        ),
        editor=Editor(DATA),
    )  # fmt: skip
    equations = _build_equations(covariances, y, means[index], variance[index])
    label, data = ("Clear the data", ()) if len(x) else ("Add two points", DATA.default)
    return View(
        [accepted_figure, posterior],
        equations=equations if len(x) else [],
        answer=_describe_result(len(x), accepted_count),
        caption=(
            "Click to add or remove a point, or drag one. Each curve is an infinitely wide "
            "network, and tends to remain if it passes within the points’ error bars (up to "
            f"{MAX_ACCEPTED_CURVES} that remain and {MAX_REJECTED_CURVES} that missed are shown). "
            "The kernel says how far each point pulls the outputs at other inputs, so it gives "
            "the same answer exactly, with no draws and no training."
        ),
        readouts=[Readout("Draws that remain", accepted_count, ".0f", f" of {DRAW_COUNT:,}")],
        buttons=[Button(label, {DATA.name: DATA.format(data)}), build_redraw_button(state)],
        code=build_snippet(
            network,
            f"""
            from nngp_core.inference.rejection import select_posterior_draws
            {story.GRID_CODE}
            indices, y, noise = {indices}, {y.tolist()}, {noise}
            draws = sample_prior(net, x, count={DRAW_COUNT}, seed={seed})
            is_accepted = select_posterior_draws(draws[:, indices], y, noise, seed={seed})
            survivors = draws[is_accepted][:{MAX_ACCEPTED_CURVES}]
            posterior = condition(net, x[indices], y, noise**2, jitter={DEFAULT_JITTER}).mean(x)""",
        ),
    )


def _predict_posterior(
    network: Network, x: tuple[float, ...], y: tuple[float, ...], noise: float
) -> Prediction:
    """The mean's first column is that of `y`. Each other is the weight of one data point in it."""
    targets = np.column_stack([y, np.eye(len(x))])
    return condition(network, x, targets, noise**2, jitter=DEFAULT_JITTER).predict(GRID)


def _build_equations(covariances: Array, y: Array, means: Array, variance: float) -> list[Equation]:
    """Build the posterior at one x. `covariances` are to the data's inputs, then to x itself."""
    k_text, prior_text = story.format_vector(covariances[:-1]), format_fixed(covariances[-1])
    k = Term("k", "x to data", k_text, colors.ACCENT, ["kernel to x"])
    latex = rf"\textcolor{{{colors.ACCENT}}}{{k^\top}} (K + s^2 I)^{{-1}}"
    shares = story.format_vector(means[1:])
    weights = Term(latex, "each point’s share", shares, colors.DATA, ["data", "kernel to x"])
    band_marks = ["95% band", "at x"]
    mean_terms: list[Term | str] = [
        Term(r"\mu(x)", "mean", format_fixed(means[0]), colors.GP, ["mean", "at x"]),
        "=",
        weights,
        Term("y", "data", story.format_vector(y), colors.DATA, ["data"]),
    ]
    variance_terms: list[Term | str] = [
        Term(r"\text{var}(x)", "variance", format_fixed(variance), colors.GP, band_marks),
        "=",
        Term("K(x, x)", "before data", prior_text, colors.GUIDE, ["before"]),
        "-",
        weights,
        k,
    ]
    return [Equation("mean_equation", mean_terms), Equation("variance_equation", variance_terms)]


def _describe_result(point_count: int, accepted_count: int) -> str:
    if not point_count:
        return "With no data, every draw remains: this is the **prior**. Click to add a point."
    if not accepted_count:
        return (
            f"None of {DRAW_COUNT:,} draws agrees with the data, so guessing has run out. The "
            "kernel still gives the **posterior**: what would remain of endlessly many."
        )
    return (
        "Keep only the functions that agree with the data, and what remains is the **posterior**: "
        "the wide network’s prediction, with its uncertainty."
    )
