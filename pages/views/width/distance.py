"""Three distances from the GP against width, at ten inputs together."""

from dataclasses import replace

from nngp_core.experiments import convergence
from nngp_core.experiments.convergence import NETWORK_COUNT, REPEAT_COUNT, WIDTHS
from pages.model import colors
from pages.model.formatting import format_number
from pages.model.settings import SEED
from pages.model.state import State
from pages.model.view import View
from pages.views.common.buttons import build_redraw_button
from pages.views.common.snippet import build_snippet
from pages.views.width.metrics import (
    DEPTH_DASHES,
    KERNEL_ERROR,
    KURTOSIS,
    MMD,
    MMD_DEFINITION,
    build_metric_figure,
)


def build_distance_view(state: State) -> View:
    network, seed = state.network, state[SEED]
    distances = state.jobs.stream(convergence.by_depth, network, seed, cost=2.0 * network.depth)
    dashes = DEPTH_DASHES[-len(distances.curves) :]
    styles = {
        label: (colors.FINITE, dash) for label, dash in zip(distances.curves, dashes, strict=True)
    }
    figures = [build_metric_figure(distances, m, styles) for m in (KERNEL_ERROR, KURTOSIS, MMD)]
    for index, figure in enumerate(figures[1:], 1):  # the first legend names the depths for all
        marks = [replace(m, legend=m.legend and m.name not in styles) for m in figure.marks]
        figures[index] = replace(figure, marks=marks)
    errors = distances.curves[f"depth {network.depth}"][..., KERNEL_ERROR.column].mean(axis=1)
    first, last = (f"{format_number(100 * error, 2)}%" for error in errors[[0, -1]])
    answer = f"At depth {network.depth}, these networks’ own kernels are typically **{first}** off "
    answer += f"the GP’s at width {WIDTHS[0]}"
    if len(errors) > 1:
        answer += f", and **{last}** off at width {WIDTHS[len(errors) - 1]}"
    return View(
        figures,
        answer=f"{answer}.",
        caption=(
            f"Excess kurtosis scores long tails, and is 0 for a Gaussian. {MMD_DEFINITION} Bars "
            f"are standard errors over {REPEAT_COUNT} runs of {NETWORK_COUNT:,} networks at ten "
            "inputs; the grey slopes are theory’s rates for wide networks. Draws from the GP "
            "itself land in the grey area, where a negative estimate is left out."
        ),
        buttons=[build_redraw_button(state)],
        code=build_snippet(
            network,
            f"""
            from nngp_core.experiments import convergence
            *_, distances = convergence.by_depth(net, seed={seed})
            means = distances.curves["depth {network.depth}"].mean(axis=1).T
            kernel_error, kurtosis, mmd = (values[values > 0] for values in means)
            plt.loglog(convergence.WIDTHS, means[0], "o-")""",
        ),
    )
