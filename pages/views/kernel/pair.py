"""Pick a pair: one cell of the kernel, the functions that it ties together, and its ellipse."""

from dataclasses import replace

import numpy as np

from nngp_core.arrays import Array, correlation
from nngp_core.inference.prior import sample_gaussian
from pages.model import colors
from pages.model.figure import Axis, Figure, Handle
from pages.model.formatting import format_fixed, format_number
from pages.model.marks import Labels, Line, Points
from pages.model.settings import SEED
from pages.model.state import State
from pages.model.view import View
from pages.views.common.axes import build_stable_axis
from pages.views.common.buttons import build_redraw_button
from pages.views.common.marks import build_ellipses, build_rule
from pages.views.common.snippet import build_snippet
from pages.views.kernel import matrix
from pages.views.kernel.domains import Domain, ImageDomain, load_domain
from pages.views.kernel.settings import COLUMN, DOMAIN, ROW, SHOW

DRAW_COUNT, CURVE_COUNT = 300, 5


def build_pair_view(state: State) -> View:
    network, domain, pair = state.network, load_domain(state[DOMAIN]), matrix.get_pair(state)
    covariance = matrix.compute_matrix(state, network)
    draws = sample_gaussian(covariance, DRAW_COUNT, state[SEED])
    limits = matrix.choose_color_limits(state, covariance)
    title = f"The kernel ({state[SHOW]}): pick any cell"
    heatmap = matrix.build_matrix_figure("heatmap", title, state, covariance, limits)
    axis = build_stable_axis("output", 2.5 * float(np.sqrt(covariance.max())), 3.5)
    block = covariance[np.ix_(pair, pair)]
    return View(
        [
            replace(matrix.add_selection(heatmap, matrix.select_cell(state)), width=1.4),
            _build_draws_figure(domain, pair, draws[:CURVE_COUNT], axis),
            _build_ellipse_figure(domain, pair, draws[:, pair], block, axis),
        ],
        answer=matrix.describe_flat_kernel(network, covariance)
        or _describe_pair(state, domain, pair, block),
        caption=(
            "Each curve is one infinitely wide random network. Its outputs at A and B make one "
            "dot, and the dots of many networks fill an ellipse. The kernel records that ellipse "
            "for every pair of inputs: the bluer the cell, the more the two outputs rise and fall "
            "together."
        ),
        controls=[matrix.build_index_slider(state, setting) for setting in (ROW, COLUMN)],
        buttons=[build_redraw_button(state)],
        code=build_snippet(
            network,
            domain.code,
            matrix.format_conversion_code(state, "heatmap", "kernel(net, x)"),
            f"""
            outputs = sample_prior(net, x, count={DRAW_COUNT}, seed={state[SEED]})
            draws = outputs[:{CURVE_COUNT}]
            a, b = {pair[0]}, {pair[1]}
            pair = outputs[:, a]  # plotted against outputs[:, b]
            plt.colorbar(plt.imshow(heatmap, origin="lower"))""",
        ),
    )


def _describe_pair(state: State, domain: Domain, pair: list[int], block: Array) -> str:
    names = [f"{x} ({domain.describe_input(i)})" for x, i in zip("AB", pair, strict=True)]
    if not np.diagonal(block).all():
        return (
            f"With no bias, the output at {names[int(block[0, 0] > 0)]} is 0 in every network, so "
            "it says nothing about any other input."
        )
    if pair[0] == pair[1]:
        return "On the diagonal, A and B are one input, so the ellipse collapses to a line."
    rho = float(correlation(block)[0, 1])
    behaviours = [
        (0.95, "almost alike: their outputs move as one"),
        (0.5, "as similar: their outputs tend to rise and fall together"),
        (0.1, "as slightly similar: their outputs are loosely linked"),
        (-0.1, "as unrelated: one output says little about the other"),
        (-np.inf, "as opposed: when one output rises, the other tends to fall"),
    ]
    behaviour = next(text for threshold, text in behaviours if rho >= threshold)
    value = f"correlation **{format_fixed(rho)}**"
    if state[SHOW] == "covariance":
        value = f"covariance **{format_number(block[0, 1])}**"
    return f"The network treats {names[0]} and {names[1]} {behaviour}, with {value}."


def _build_draws_figure(domain: Domain, pair: list[int], draws: Array, axis: Axis) -> Figure:
    assert axis.range
    positions, origin = domain.positions[pair], float(domain.positions[0])
    sides = (-1, 1) if pair[0] <= pair[1] else (1, -1)
    curves = Line("draws", domain.positions, draws, colors.GP, width=1.8, legend=False)
    if isinstance(domain, ImageDomain):  # these curves are jagged, so only the first stands out
        curves = replace(curves, width=1.0, opacity=np.where(np.arange(len(draws)), 0.2, 1.0))
    labels = [
        Labels(
            name,
            x,
            axis.range[1],
            color=colors.ACCENT,
            texts=[name],
            offset=(0.7 * side, -0.7),
            bold=True,
        )
        for name, x, side in zip("AB", positions, sides, strict=True)
    ]
    marks = [
        build_rule("pair", positions[:, None], [axis.range], colors.ACCENT),
        curves,
        Points("outputs", positions, draws[:, pair], colors.ACCENT, outline=True, legend=False),
        *labels,
    ]
    return Figure(
        "draws",
        "Functions drawn from it",
        marks,
        matrix.build_input_axis(domain),
        axis,
        description=f"{len(draws)} random functions, with their outputs at A and B marked.",
        aspect=1.0,
        handles=[Handle(setting, "x", origin, domain.spacing) for setting in (ROW, COLUMN)],
    )


def _build_ellipse_figure(
    domain: Domain, pair: list[int], outputs: Array, block: Array, axis: Axis
) -> Figure:
    """Build the outputs at A (vertical, as A is the row) against those at B."""
    assert axis.range
    (a, b), corner = outputs.T, 0.8 * axis.range[1]
    x, y = np.array([-corner, corner]), np.array([corner, -corner])
    marks = [
        Points("networks", b, a, colors.GP, size=4, opacity=0.3, legend=False),
        replace(build_ellipses("ellipse", block[::-1, ::-1]), width=1.8, legend=False),
        Points(
            "draws", b[:CURVE_COUNT], a[:CURVE_COUNT], colors.ACCENT, outline=True, legend=False
        ),
        *domain.build_icons(pair, x, y, 0.45 * corner),
        Labels("pair", 0.58 * x, y, color=colors.ACCENT, texts=["A", "B"], size=1.15, bold=True),
    ]
    return Figure(
        "pair",
        "That cell’s ellipse",
        marks,
        Axis("output at B", axis.range),
        replace(axis, title="output at A"),
        description=(
            f"The outputs of {len(outputs)} networks at A against those at B. They fill an ellipse "
            f"with correlation {format_fixed(correlation(block)[0, 1])}."
        ),
        aspect=1.0,
    )
