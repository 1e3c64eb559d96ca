"""The tab that chooses σ_w, σ_b and the noise by the evidence of the points."""

from collections.abc import Iterator

from nngp_core.arrays import Array
from nngp_core.data.examples import split_points
from nngp_core.experiments import planes
from nngp_core.experiments.parameter_plane import BestEvidence
from pages.model.formatting import format_fixed, format_number
from pages.model.setting_types import Coordinates
from pages.model.settings import NOISE, POINTS
from pages.model.state import State
from pages.model.view import Alert, View
from pages.views.common.best_evidence import describe_bounds, find_best_evidence
from pages.views.common.planes import build_best_button, build_evidence_figure
from pages.views.common.snippet import build_snippet
from pages.views.regression.posterior import (
    DATA_SETS,
    build_posterior_figure,
    fit_points,
    format_posterior_code,
)

COLOR_SPAN = 30.0  # of log evidence, below the plane's maximum


def build_evidence_view(state: State) -> View:
    network, points, noise = state.network, state[POINTS], state[NOISE]
    if not points:
        message = "With no points, every setting has the same evidence. Choose a data set."
        return View(panel=[Alert(message)], buttons=[DATA_SETS])
    args = network.depth, network.activation, points
    cost = 0.3 + 3e-6 * network.depth * (network.phi.cost + 5) * (len(points) ** 2 + 100)
    fit = fit_points(state)
    (values,) = state.jobs.stream(_compute_plane, *args, noise, cost=cost)
    best = find_best_evidence(state, _search_best, args, noise, fit.log_evidence, cost=cost)
    answer = "The points can choose the prior: brighter settings made them more probable."
    if best:
        answer = (
            f"At this depth the points are most probable with σ_w = {format_fixed(best.sigma_w)}, "
            f"σ_b = {format_number(best.sigma_b, 2)} and a noise of "
            f"{format_number(best.noise, 2)}."
        )
    return View(
        [
            build_evidence_figure(network, values, COLOR_SPAN, best),
            build_posterior_figure(state, fit, "The fit at the current setting", width=1.15),
        ],
        answer=answer,
        caption=(
            "The *evidence* is how probable a prior made these points before it saw them. A prior "
            "that is too stiff cannot reach them, and one that is too flexible spreads its "
            "probability thinly. Click or drag on the coloured plane to try another prior."
        ),
        readouts={
            "Log evidence here": format_fixed(fit.log_evidence, 1),
            "At the best": format_fixed(best.log_evidence, 1) if best else "…",
        },
        warnings=fit.warnings,
        notes=describe_bounds(best),
        buttons=[build_best_button(best, NOISE), DATA_SETS],
        code=build_snippet(
            network,
            format_posterior_code(state),
            f"""
            from nngp_core.experiments import planes
            *_, (evidence,) = planes.evidence_plane(net.depth, net.activation, x, y, noise={noise})
            current = net.sigma_w, net.sigma_b, {noise}
            best = planes.best_evidence(net.depth, net.activation, x, y, current)
            plt.imshow(evidence, origin="lower", extent=(0.1, 4, 0, 2))
            plt.clim(evidence.max() - {COLOR_SPAN})""",
        ),
    )


def _compute_plane(
    depth: int, activation: str, points: Coordinates, noise: float
) -> Iterator[Array]:
    return planes.evidence_plane(depth, activation, *split_points(points), noise)


def _search_best(
    depth: int, activation: str, points: Coordinates, current: tuple[float, float, float]
) -> BestEvidence:
    return planes.best_evidence(depth, activation, *split_points(points), current)
