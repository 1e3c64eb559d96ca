"""The posterior on the editable points, and the figure that draws it."""

from dataclasses import dataclass

import numpy as np

from nngp_core import condition
from nngp_core.arrays import Array
from nngp_core.data.examples import EXAMPLES, split_points
from nngp_core.grids import graded_line
from nngp_core.inference.inputs import precompute_kernel
from nngp_core.inference.posterior import DEFAULT_JITTER, Posterior
from nngp_core.inference.prior import sample_gaussian
from nngp_core.kernels import RBF, KernelLike
from pages.model import colors
from pages.model.figure import Axis, Editor, Figure
from pages.model.formatting import format_number
from pages.model.marks import Line, Mark, Points
from pages.model.setting_types import ChoiceSetting, NumberSetting
from pages.model.settings import NOISE, POINTS, SEED
from pages.model.state import State
from pages.model.view import Button, Menu
from pages.views.common.axes import build_stable_axis
from pages.views.common.kernel_cost import estimate_kernel_seconds
from pages.views.common.snippet import format_points_code
from pages.views.regression.bands import build_posterior_marks

# fmt: off
COMPARE = ChoiceSetting("compare", "Compare with", "none", {"none": "Nothing", "rbf": "RBF"},
                        help="RBF is the textbook kernel, which is equally smooth everywhere.")
LENGTH = NumberSetting("length", "RBF length", 0.3, 0.02, 5.0, log=True,
                       help="The distance over which the RBF kernel's functions change.")
# fmt: on

GRID = graded_line(1.5)
DRAW_COUNT = 3
Y_LIMIT = 4.5  # shows every point, and the default prior's band
MAX_NOISELESS_RESIDUAL = 0.01
MIN_VISIBLE_JITTER = 1e-6  # a variance; its sd is under one pixel
DATA_SETS = Menu(
    "Data sets",
    [Button(name, {POINTS.name: POINTS.format(points)}) for name, points in EXAMPLES.items()],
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


def fit_points(state: State, is_prior: bool = False) -> CurveFit:
    """Condition on the points, with one evaluation of the network's kernel."""
    (x, y), noise = split_points(state[POINTS]), state[NOISE]
    cost = estimate_kernel_seconds(state.network, (len(GRID) + len(x)) ** 2)
    kernel, (grid, data) = state.jobs.compute(
        precompute_kernel, state.network, tuple(GRID), tuple(x), cost=cost
    )
    posterior = _condition(kernel, data, y, noise)
    if is_prior or not len(x):
        draws = sample_gaussian(kernel(grid, grid), DRAW_COUNT, state[SEED])
        mean, sd = np.zeros(len(GRID)), np.sqrt(kernel.diagonal(grid))
        return CurveFit(mean, sd, draws, True, posterior.log_evidence, np.zeros(0), [])
    mean, variance = posterior.predict(np.concatenate([grid, data]))
    (mean, fitted), (sd, sd_at_points) = (np.split(v, [len(GRID)]) for v in (mean, variance**0.5))
    draws = posterior.sample(grid, DRAW_COUNT, state[SEED])
    warnings = _describe_problems(posterior, noise, fitted - y, kernel(data, data))
    return CurveFit(mean, sd, draws, False, posterior.log_evidence, sd_at_points, warnings)


def condition_rbf(state: State, is_prior: bool = False) -> Posterior:
    x, y = split_points(() if is_prior else state[POINTS])
    return _condition(RBF(state[LENGTH]), x, y, state[NOISE])


def build_posterior_figure(state: State, fit: CurveFit, title: str, width: float = 1.0) -> Figure:
    x, y = split_points(state[POINTS])
    marks = build_posterior_marks(GRID, fit.mean, fit.sd, state[NOISE], fit.draws)
    if state[COMPARE] == "rbf":
        marks += _build_rbf_marks(condition_rbf(state, fit.is_prior))
    if fit.is_prior:
        marks += [Points("data, not seen yet", x, y, colors.DATA, symbol="ring")] if len(x) else []
    else:
        marks.append(Points("data", x, y, colors.DATA, size=10, outline=True))
    # Only a prior that would fill the figure is zoomed: elsewhere the points must stay editable.
    is_lost = fit.is_prior and fit.sd.max() > Y_LIMIT
    y_axis = build_stable_axis("output y", 2 * fit.sd.max() if is_lost else Y_LIMIT, Y_LIMIT)
    description = (
        f"The {'prior' if fit.is_prior else 'posterior'}, with {len(x)} data points. Its mean runs "
        f"from {format_number(fit.mean.min(), 2)} to {format_number(fit.mean.max(), 2)}, and its "
        f"standard deviation from {format_number(fit.sd.min(), 2)} to "
        f"{format_number(fit.sd.max(), 2)}."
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


def format_posterior_code(state: State, is_prior: bool = False) -> str:
    data = "x[:0], y[:0]" if is_prior else "x, y"
    return f"""from nngp_core.grids import graded_line
{format_points_code(state[POINTS])}
fit = condition(net, {data}, noise_variance={state[NOISE]}**2, jitter={DEFAULT_JITTER})
grid = graded_line(1.5)
posterior, variance = fit.predict(grid)"""


def _condition(kernel: KernelLike, x: Array, y: Array, noise: float) -> Posterior:
    return condition(kernel, x, y, noise**2, jitter=DEFAULT_JITTER)


def _build_rbf_marks(posterior: Posterior) -> list[Mark]:
    mean, variance = posterior.predict(GRID)
    edges = mean + np.outer([-2, 2], np.sqrt(variance))
    return [
        Line("RBF mean and band", GRID, mean, colors.ACCENT),
        Line("RBF band", GRID, edges, colors.ACCENT, width=1.2, legend=False),
    ]


def _describe_problems(
    posterior: Posterior, noise: float, residuals: Array, covariance: Array
) -> list[str]:
    """Say why the posterior does not fit the points as the noise setting promises."""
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
