"""One row: how one input relates to all the others."""

import numpy as np

from nngp_core.arrays import Array, correlation
from nngp_core.data.images import CLASS_COUNT
from pages.model import colors
from pages.model.figure import Axis, Figure
from pages.model.formatting import format_fixed, format_number
from pages.model.marks import Bars, Labels, Line, Mark, Points
from pages.model.state import State
from pages.model.view import View
from pages.views.common.snippet import build_snippet
from pages.views.kernel import matrix
from pages.views.kernel.domains import CircleDomain, Domain, ImageDomain, load_domain
from pages.views.kernel.settings import DOMAIN, ROW, SHOW

MIN_CLASS_CONTRAST = 0.01


def build_row_view(state: State) -> View:
    network, domain, row = state.network, load_domain(state[DOMAIN]), matrix.get_pair(state)[0]
    covariance = matrix.compute_matrix(state, network)
    limits = matrix.choose_color_limits(state, covariance)
    lowest = matrix.compute_lowest_correlation(covariance)
    title = "The kernel: pick any row"
    heatmap = matrix.build_matrix_figure("heatmap", title, state, covariance, limits)
    values = matrix.convert_matrix(state, covariance)[row]
    return View(
        [
            matrix.add_selection(heatmap, matrix.select_cell(state), with_column=False),
            _build_slice_figure(state, domain, row, values, limits),
        ],
        answer=matrix.describe_flat_kernel(network, covariance)
        or _describe_kernel(domain, correlation(covariance), network.depth),
        caption=(
            "A row of the kernel compares one input, A, with every input. Where it is high, the "
            "two outputs rise and fall together, so seeing the output at A tells you about the "
            "other."
        ),
        controls=[matrix.build_index_slider(state, ROW)],
        readouts={
            "Variance at A": format_number(covariance[row, row]),
            "Lowest correlation": format_fixed(lowest, 3),
        },
        code=build_snippet(
            network,
            domain.code,
            matrix.format_conversion_code(state, "heatmap", "kernel(net, x)"),
            f"""
            slice = heatmap[{row}]
            plt.colorbar(plt.imshow(heatmap, origin="lower"))""",
        ),
    )


def _describe_kernel(domain: Domain, correlations: Array, depth: int) -> str:
    if not isinstance(domain, ImageDomain):
        is_circle = isinstance(domain, CircleDomain)
        name = "opposite points on the circle" if is_circle else "x = −1 and x = 1"
        value = format_fixed(correlations[(0, 50) if is_circle else (25, 75)])
        return f"At depth {depth}, the outputs at {name} have correlation **{value}**."
    labels = np.arange(len(correlations)) * CLASS_COUNT // len(correlations)
    is_same_class = np.equal.outer(labels, labels)
    within = correlations[is_same_class & ~np.eye(len(labels), dtype=bool)].mean()
    between = correlations[~is_same_class].mean()
    is_low_contrast = within - between < MIN_CLASS_CONTRAST
    return (
        f"Images of one class correlate **{format_fixed(within)}** on average, and of different "
        f"classes **{format_fixed(between)}**. Classification rests on that difference"
        f"{', of which little is left' * bool(is_low_contrast)}."
    )


def _build_slice_figure(
    state: State, domain: Domain, row: int, values: Array, limits: tuple[float, float]
) -> Figure:
    x, top = domain.positions, 1.05 * limits[1]
    marks: list[Mark] = [
        Bars("row", x, values, colors.GP, legend=False)
        if isinstance(domain, ImageDomain)
        else Line("row", x, values, colors.GP, legend=False),
        Points("A", x[row], values[row], colors.ACCENT, size=11, outline=True, legend=False),
        Labels(
            "A", x[row], values[row], color=colors.ACCENT, texts=["A"], offset=(0, 1), bold=True
        ),
    ]
    return Figure(
        "slice",
        "That row",
        marks,
        matrix.build_input_axis(domain),
        Axis(f"{state[SHOW]} with A", (-top if limits[0] < 0 else 0.0, top)),
        description=(
            f"The {state[SHOW]} of {domain.describe_input(row)} with every input. It runs from "
            f"{format_number(values.min())} to {format_number(values.max())}."
        ),
        width=1.15,
    )
