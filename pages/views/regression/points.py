"""The tabs that condition on points that the user edits: the fit, and its tuning by evidence."""

from dataclasses import dataclass

import numpy as np

from nngp_core import condition
from nngp_core.arrays import Array
from nngp_core.data.examples import EXAMPLES, split_points
from nngp_core.experiments.planes import best_evidence, evidence_plane
from nngp_core.grids import graded_line
from nngp_core.inference.observations import precompute_kernel
from nngp_core.inference.posterior import DEFAULT_JITTER, Posterior
from nngp_core.inference.prior import sample_gaussian
from nngp_core.kernels import RBF
from pages.model import colors
from pages.model.figure import Axis, Editor, Figure
from pages.model.formatting import format_count, format_fixed, format_number
from pages.model.jobs import Cost
from pages.model.marks import Line, Mark, Points
from pages.model.readout import Readout
from pages.model.setting_types import ChoiceSetting, NumberSetting
from pages.model.settings import NOISE, POINTS, SEED
from pages.model.state import State
from pages.model.view import Alert, Button, Disclosure, Menu, PointsInput, View
from pages.views.common import planes
from pages.views.common.axes import build_stable_axis
from pages.views.common.buttons import build_redraw_button
from pages.views.common.marks import build_band
from pages.views.common.snippet import build_snippet, format_points_code

STAGE = ChoiceSetting(
    "stage",
    "Before or after the data",
    "posterior",
    {"prior": "Prior", "posterior": "Posterior"},
    help="The prior is the belief before seeing the points, and the posterior the belief after.",
)
# fmt: off
COMPARE = ChoiceSetting("compare", "Compare with", "none", {"none": "Nothing", "rbf": "RBF"},
                        help="RBF is the textbook kernel, which is equally smooth everywhere.")
LENGTH = NumberSetting("length", "RBF length", 0.3, 0.02, 5.0, log=True,
                       help="The distance over which the RBF kernel's functions change.")
# fmt: on

GRID = graded_line(1.5)
DRAW_COUNT = 3
COLOR_SPAN = 30.0  # of log evidence, below the plane's maximum
Y_LIMIT = 4.5  # shows every point, and the default prior's band
MAX_NOISELESS_RESIDUAL = 0.01
MIN_VISIBLE_JITTER = 1e-6  # a variance; its sd is under one pixel
DATA_SETS = Menu(
    "Data sets",
    [Button(name, {POINTS.name: POINTS.format(points)}) for name, points in EXAMPLES.items()],
)
BAND_EXPLANATION = (
    "At each x the blue band holds 95% of the functions; the dashed lines add the noise, and hold "
    "95% of new measurements."
)


@dataclass(frozen=True)
class CurveFit:
    """The posterior, or the prior, on `GRID`."""

    mean: Array
    sd: Array
    draws: Array
    is_prior: bool
    log_evidence: float  # of all points, also if `is_prior`
    sd_at_points: Array
    warnings: list[str]


def build_fit_view(state: State) -> View:
    fit = _fit_points(state, is_prior=state[STAGE] == "prior")
    has_points, is_compared = bool(state[POINTS]), state[COMPARE] == "rbf"
    title = "Before the data: the prior" if fit.is_prior else "After the data: the posterior"
    caption = (
        "Each thin curve is one infinitely wide network, and none was trained. "
        f"{BAND_EXPLANATION} Click to add a point, drag to move it, and click it to remove it."
    )
    readouts = []
    if has_points:
        readouts.append(Readout("Log evidence (higher is better)", fit.log_evidence, ".1f"))
        caption += " The *evidence* is how probable the prior made these points."
        if is_compared:
            readouts.append(Readout("With RBF", _condition_rbf(state).log_evidence, ".1f"))
    return View(
        [_build_posterior_figure(state, fit, title)],
        answer=_describe_fit(fit, len(state[POINTS])),
        caption=caption,
        readouts=readouts,
        warnings=fit.warnings,
        buttons=[DATA_SETS, build_redraw_button(state)],
        controls=[LENGTH] if is_compared else [],
        hidden_controls=[] if has_points else [STAGE],
        footer=[Disclosure("Edit the points as text", [PointsInput(POINTS)])],
        code=build_snippet(state.network, _format_posterior_code(state, fit.is_prior)),
        code_arguments={POINTS.name: "points"},
    )


def build_evidence_view(state: State) -> View:
    network, points, noise = state.network, state[POINTS], state[NOISE]
    if not points:
        message = "With no points, every setting has the same evidence. Choose a data set."
        return View(panel=[Alert(message)], buttons=[DATA_SETS])
    args = network.depth, network.activation, *zip(*points, strict=True)
    fit = _fit_points(state)
    (values,) = state.jobs.stream(evidence_plane, *args, noise, cost=Cost.MEDIUM)
    best = planes.find_best_evidence(
        state, best_evidence, args, noise, fit.log_evidence, Cost.MEDIUM
    )
    answer = "The points can choose the prior: brighter settings made them more probable."
    if best:
        answer = (
            f"At this depth the points are most probable with σ_w = {format_fixed(best.sigma_w)}, "
            f"σ_b = {format_number(best.sigma_b, 2)} and a noise of "
            f"{format_number(best.noise, 2)}."
        )
    return View(
        [
            planes.build_evidence_figure(network, values, COLOR_SPAN, best),
            _build_posterior_figure(state, fit, "The fit at the current setting", width=1.15),
        ],
        answer=answer,
        caption=(
            "The *evidence* is how probable a prior made these points before it saw them. A prior "
            "that is too stiff cannot reach them, and one that is too flexible spreads its "
            "probability thinly. Click or drag on the coloured plane to try another prior."
        ),
        readouts=[
            Readout("Log evidence here", fit.log_evidence, ".1f"),
            Readout("At the best", best.log_evidence if best else "…", ".1f"),
        ],
        warnings=fit.warnings,
        notes=planes.describe_bounds(best),
        buttons=[planes.build_best_button(best, NOISE), DATA_SETS],
        code=build_snippet(
            network,
            _format_posterior_code(state),
            f"""
            from nngp_core.experiments import planes
            args = net.depth, net.activation, x, y
            (evidence,) = compute_cached(planes.evidence_plane, *args, {noise})
            best = planes.best_evidence(*args, (net.sigma_w, net.sigma_b, {noise}))""",
        ),
        code_arguments={POINTS.name: "points"},
    )


def build_posterior_marks(
    x: Array, mean: Array, sd: Array, noise_sd: float, draws: Array
) -> list[Mark]:
    """Build a filled band for the function, and a dashed one for new observations."""
    edges = mean + np.outer([-2, 2], np.hypot(sd, noise_sd))
    return [
        build_band("the function, ±2 sd", x, mean, 2 * sd, colors.GP, opacity=0.22),
        Line("a new measurement, ±2 sd", x, edges, colors.DATA, width=1.2, dash="dash"),
        Line("sample functions", x, draws, colors.GP, width=1.1, opacity=0.6, legend=False),
        Line("mean", x, mean, colors.GP, width=3.2),
    ]


def _fit_points(state: State, is_prior: bool = False) -> CurveFit:
    """Condition on the points, with one evaluation of the network's kernel."""
    (x, y), noise = split_points(state[POINTS]), state[NOISE]
    kernel, (grid, data) = state.jobs.compute(
        precompute_kernel, state.network, tuple(GRID), tuple(x)
    )
    posterior = condition(kernel, data, y, noise**2, jitter=DEFAULT_JITTER)
    if is_prior or not len(x):
        draws = sample_gaussian(kernel(grid, grid), DRAW_COUNT, state[SEED])
        mean, sd = np.zeros(len(GRID)), np.sqrt(kernel.diagonal(grid))
        return CurveFit(mean, sd, draws, True, posterior.log_evidence, np.zeros(0), [])
    mean, variance = posterior.predict(np.concatenate([grid, data]))
    (mean, fitted), (sd, sd_at_points) = (np.split(v, [len(GRID)]) for v in (mean, variance**0.5))
    draws = posterior.sample(grid, DRAW_COUNT, state[SEED])
    warnings = _collect_warnings(posterior, noise, fitted - y, kernel(data, data))
    return CurveFit(mean, sd, draws, False, posterior.log_evidence, sd_at_points, warnings)


def _condition_rbf(state: State, is_prior: bool = False) -> Posterior:
    x, y = split_points(() if is_prior else state[POINTS])
    return condition(RBF(state[LENGTH]), x, y, state[NOISE] ** 2, jitter=DEFAULT_JITTER)


def _build_posterior_figure(state: State, fit: CurveFit, title: str, width: float = 1.0) -> Figure:
    x, y = split_points(state[POINTS])
    marks = build_posterior_marks(GRID, fit.mean, fit.sd, state[NOISE], fit.draws)
    if state[COMPARE] == "rbf":
        mean, variance = _condition_rbf(state, fit.is_prior).predict(GRID)
        edges = mean + np.outer([-2, 2], np.sqrt(variance))
        marks.append(Line("RBF mean and band", GRID, mean, colors.ACCENT))
        marks.append(Line("RBF band", GRID, edges, colors.ACCENT, width=1.2, legend=False))
    if not fit.is_prior:
        marks.append(Points("data", x, y, colors.DATA, size=10, outline=True))
    elif len(x):
        marks.append(Points("data, not seen yet", x, y, colors.DATA, symbol="ring"))
    # Only a prior that would fill the figure is zoomed: elsewhere the points must stay editable.
    is_off_scale = fit.is_prior and fit.sd.max() > Y_LIMIT
    y_axis = build_stable_axis("output y", 2 * fit.sd.max() if is_off_scale else Y_LIMIT, Y_LIMIT)
    description = (
        f"The {'prior' if fit.is_prior else 'posterior'}, with {len(x)} data points. Its mean runs "
        f"from {format_number(fit.mean.min(), 2)} to {format_number(fit.mean.max(), 2)}, and its "
        f"standard deviation from {format_number(fit.sd.min(), 2)} to "
        f"{format_number(fit.sd.max(), 2)}. The band is widest at "
        f"x = {format_fixed(GRID[fit.sd.argmax()])}."
    )
    return Figure(
        "posterior",
        title,
        marks,
        Axis("input x", POINTS.x_range),
        y_axis,
        description=description,
        width=width,
        phone_aspect=1.1,
        editor=Editor(POINTS),
    )


def _format_posterior_code(state: State, is_prior: bool = False) -> str:
    data = "x[:0], y[:0]" if is_prior else "x, y"
    return f"""from nngp_core.grids import graded_line
{format_points_code(state[POINTS])}
fit = condition(net, {data}, noise_variance={state[NOISE]}**2, jitter={DEFAULT_JITTER})
grid = graded_line(1.5)
posterior, variance = fit.predict(grid)"""


def _describe_fit(fit: CurveFit, point_count: int) -> str:
    max_half_width = format_number(2 * fit.sd.max(), 2)
    if fit.is_prior:
        return (
            f"Before seeing any data it expects 0 everywhere, give or take up to {max_half_width}. "
            "That belief is called its prior."
        )
    half_width = format_number(2 * float(np.median(fit.sd_at_points)), 2)
    return (
        f"It believes the functions that best fit the {format_count(point_count, 'point')}. It is "
        f"sure to ±{half_width} at a typical point, and least sure, ±{max_half_width}, at "
        f"x = {format_fixed(GRID[fit.sd.argmax()])}."
    )


def _collect_warnings(
    posterior: Posterior, noise: float, residuals: Array, covariance: Array
) -> list[str]:
    """Explain why the posterior does not fit the points as the noise setting promises."""
    if posterior.conflicts:
        return [
            "**Two points share an x but not a y.** No function passes through both, so their "
            "average is fitted. Add some noise."
        ]
    if posterior.jitter > max(noise**2, MIN_VISIBLE_JITTER):
        return [
            "**The noise is below the kernel’s numerical error.** The fit uses a noise of "
            f"{format_number((posterior.jitter + noise**2) ** 0.5, 2)} instead. Lower σ_w or "
            "the depth, or raise the noise."
        ]
    if noise == 0 and np.abs(residuals).max() > MAX_NOISELESS_RESIDUAL:
        rank = np.linalg.matrix_rank(covariance, rtol=1e-11, hermitian=True)
        return [
            "**These noiseless points cannot be fitted.** On them the kernel has rank "
            f"{rank}, to rounding: that is how many values its functions can choose freely. Add "
            "some noise, or change the network."
        ]
    return []
