"""Pick a pair: one cell of the kernel, with its functions and its ellipse, or one whole slice."""

from dataclasses import replace

import numpy as np

from nngp_core import Network
from nngp_core.arrays import Array, correlation, reciprocal
from nngp_core.criticality import classify_regime
from nngp_core.inference.prior import sample_gaussian
from nngp_core.kernels import layer_kernels
from pages.model import colors
from pages.model.figure import Axis, Figure, Handle
from pages.model.formatting import format_fixed, format_number
from pages.model.marks import Bars, Line, Mark, Points
from pages.model.readout import Readout
from pages.model.setting_types import ChoiceSetting
from pages.model.settings import SEED
from pages.model.state import State
from pages.model.view import Button, View
from pages.views.common.axes import build_stable_axis
from pages.views.common.buttons import build_redraw_button
from pages.views.common.marks import build_ellipses, build_rule
from pages.views.common.snippet import build_snippet
from pages.views.kernel import matrix
from pages.views.kernel.domains import Domain, ImageDomain, LineDomain, load_domain
from pages.views.kernel.matrix import DOMAIN, NAMES, SHOW, Selection, build_input_label

DETAIL = ChoiceSetting(
    "detail", "Look at", "cell", {"cell": "One cell", "row": "One slice"}, pinnable=False
)
DRAW_COUNT, CURVE_COUNT = 300, 5
FLAT_CORRELATION = 0.999
MIN_CLASS_CONTRAST = 0.01
RELATIONS = {  # by the lowest correlation to which each applies
    0.95: "move as one",
    0.5: "tend to rise and fall together",
    0.1: "are loosely linked",
    -0.1: "are unrelated",
    -1.0: "tend to move in opposite directions",
}


def build_pair_view(state: State) -> View:
    network, selection = state.network, matrix.get_selection(state)
    # The last two rows and columns of `covariance` are those of x₁ and x₂.
    if state[DETAIL] == "row" and state[DOMAIN] == "circle":
        covariance, earlier = state.jobs.compute(_compute_circle_kernel, network, selection.values)
    else:
        covariance = state.jobs.compute(
            matrix.compute_kernel, network, state[DOMAIN], selection.values
        )
        earlier = covariance[:0]
    grid_covariance, values = covariance[:-2, :-2], matrix.convert_covariance(state, covariance)
    view = (
        _build_slice_view(state, selection, covariance, earlier)
        if state[DETAIL] == "row"
        else _build_cell_view(state, selection, covariance)
    )
    title = f"The kernel ({state[SHOW]}): pick any cell"
    limits = matrix.choose_color_limits(state, grid_covariance)
    heatmap = matrix.build_matrix_figure("heatmap", title, state, grid_covariance, limits)
    summary = _describe_kernel(network, selection.domain, grid_covariance)
    return replace(
        view,
        figures=[matrix.add_selection(heatmap, selection, values[-2, -1]), *view.figures],
        answer=f"{summary} {view.answer or _describe_cell(state, selection, covariance[-2:, -2:])}",
        hidden_controls=selection.unused_settings,
        code=build_snippet(
            network,
            selection.domain.code,
            selection.code,
            matrix.format_conversion_code(state, "heatmap", "kernel(net, x)"),
            view.code,
        ),
    )


def _describe_kernel(network: Network, domain: Domain, covariance: Array) -> str:
    """Say which inputs the network treats alike."""
    lowest = matrix.compute_lowest_correlation(covariance)
    if lowest > FLAT_CORRELATION and network.depth and classify_regime(network).name == "ordered":
        return "The network is ordered: it treats all inputs alike."
    if lowest > 0.9:
        return "It treats all inputs nearly alike."
    if isinstance(domain, ImageDomain):
        within, between = _compute_class_correlations(domain, covariance)
        if within - between < MIN_CLASS_CONTRAST:
            return "It hardly tells the classes apart."
        return "Images of one class are the most alike."
    values = correlation(covariance)
    if np.median(np.diagonal(values, 2)) < 0.5:
        return "It treats even nearby inputs as different."
    if isinstance(domain, LineDomain) and values[0, domain.positions < -0.5].min() > 0.85:
        return "It treats inputs on the same side of 0 alike."
    return "It treats nearby inputs alike."


def _compute_class_correlations(domain: ImageDomain, covariance: Array) -> tuple[float, float]:
    """Compute the mean correlation of distinct images of one class, and of different classes."""
    values, labels = correlation(covariance), domain.images.labels
    is_same_class, is_distinct = np.equal.outer(labels, labels), ~np.eye(len(labels), dtype=bool)
    return values[is_same_class & is_distinct].mean(), values[~is_same_class].mean()


def _describe_cell(state: State, selection: Selection, block: Array) -> str:
    first, second = selection.labels
    if not np.diagonal(block).all():
        return f"With no bias, the output at {second if block[0, 0] else first} is always 0."
    if selection.values[0] == selection.values[1]:
        return "On the diagonal, x₁ and x₂ are one input, so their outputs are equal."
    rho = float(correlation(block)[0, 1])
    relation = next(text for threshold, text in RELATIONS.items() if rho >= threshold)
    value = format_number(block[0, 1]) if state[SHOW] == "covariance" else format_fixed(rho)
    return f"The outputs at {first} and {second} {relation}: their {state[SHOW]} is **{value}**."


def _build_cell_view(state: State, selection: Selection, covariance: Array) -> View:
    """Build the part of the view that explains the selected cell."""
    # x₁ and x₂ replace grid points, so that the draws keep their random numbers during a drag.
    pair = _find_grid_indices(selection)
    indices, positions = np.arange(len(covariance) - 2), selection.domain.positions.copy()
    indices[pair], positions[pair] = (-2, -1), selection.positions
    draws = sample_gaussian(covariance[np.ix_(indices, indices)], DRAW_COUNT, state[SEED])
    axis = build_stable_axis("output f(x)", 2 * float(np.sqrt(covariance.max())), 4.0)
    curves = Line("draws", positions, draws[:CURVE_COUNT], colors.GP, width=1.8, legend=False)
    return View(
        [
            _build_draws_figure(selection, curves, draws[:CURVE_COUNT, pair], axis),
            _build_ellipse_figure(selection, draws[:, pair], covariance[-2:, -2:], axis),
        ],
        caption=(
            "Each curve is one infinitely wide random network. Its outputs at x₁ and x₂ make one "
            "dot, and the dots of many networks fill an ellipse. The kernel records that ellipse "
            "for every pair of inputs: the bluer the cell, the more the two outputs rise and fall "
            "together. White is zero."
        ),
        buttons=[build_redraw_button(state)],
        code=f"""
            x[{pair}] = inputs
            outputs = sample_prior(net, x, count={DRAW_COUNT}, seed={state[SEED]})
            draws = outputs[:{CURVE_COUNT}]
            pair = outputs[:, {pair[1]}]  # plotted against outputs[:, {pair[0]}]""",
    )


def _find_grid_indices(selection: Selection) -> list[int]:
    """Find the grid points nearest to x₁ and x₂. They differ unless x₁ equals x₂."""
    grid, (first, second) = selection.domain.positions, selection.values
    indices = [int(np.abs(grid - value).argmin()) for value in selection.values]
    if indices[0] != indices[1] or first == second:
        return indices
    lower = min(indices[0], len(grid) - 2)
    return [lower, lower + 1] if first < second else [lower + 1, lower]


def _build_input_marks(selection: Selection, outputs: Array, y_axis: Axis) -> list[Mark]:
    """Mark x₁ and x₂ along a horizontal axis, with a point at each of (..., 2) `outputs`."""
    x = selection.positions
    return [
        build_rule("pair", x[:, None], [y_axis.range], colors.ACCENT),
        Points("at x₁ and x₂", x, outputs, colors.ACCENT, outline=True, legend=False, clip=False),
        build_input_label("x₁", x[0], y_axis.range[1], (0.8, -0.6)),
        build_input_label("x₂", x[1], y_axis.range[0], (0.8, 0.7)),
    ]


def _build_draws_figure(selection: Selection, curves: Line, outputs: Array, axis: Axis) -> Figure:
    domain = selection.domain
    if isinstance(domain, ImageDomain):  # these curves are jagged, so only the first stands out
        curves = replace(curves, width=1.0, opacity=np.where(np.arange(CURVE_COUNT), 0.2, 1.0))
    pairs = "; ".join(" and ".join(map(format_fixed, pair)) for pair in outputs)
    return Figure(
        "draws",
        "Functions drawn from the kernel",
        [curves, *_build_input_marks(selection, outputs, axis)],
        domain.build_axis(),
        axis,
        description=f"{CURVE_COUNT} random functions. Their outputs at x₁ and x₂ are {pairs}.",
        aspect=1.0,
        handles=[Handle(setting, "x") for setting in domain.settings],
    )


def _build_ellipse_figure(selection: Selection, outputs: Array, block: Array, axis: Axis) -> Figure:
    corners, (first, second) = -0.8 * np.array(axis.range), outputs.T
    marks = [
        Points("networks", first, second, colors.GP, size=4, opacity=0.3, legend=False),
        replace(build_ellipses("ellipse", block), width=1.8, legend=False),
        Points(
            "draws",
            first[:CURVE_COUNT],
            second[:CURVE_COUNT],
            colors.ACCENT,
            outline=True,
            legend=False,
        ),
    ]
    if not isinstance(domain := selection.domain, LineDomain):
        marks += domain.build_icons(selection.positions, corners, -corners, 0.45 * corners[0])
        marks += map(build_input_label, NAMES, 0.58 * corners, -corners, strict=True)
    x, y = Axis("f(x₁)", axis.range), replace(axis, title="f(x₂)")
    description = (
        f"The outputs of {len(outputs)} networks at {' and '.join(selection.labels)}. They fill an "
        f"ellipse with correlation {format_fixed(correlation(block)[0, 1])}."
    )
    title = "Each network is one dot"
    return Figure("pair", title, marks, x, y, description=description, aspect=1.0)


def _build_slice_view(
    state: State, selection: Selection, covariance: Array, earlier: Array
) -> View:
    """Build the part of the view that compares x₁ with every input."""
    grid_covariance, answer = covariance[:-2, :-2], ""
    caption = (
        "A slice compares one input, x₁, with every input. Where it is high, the output at x₁ "
        "tells you about the other output. Where it is flat, the kernel cannot tell a near input "
        "from a far one."
    )
    if state[DOMAIN] == "circle":
        caption += " These inputs have one length, so only the angle between them matters."
    if isinstance(selection.domain, ImageDomain):
        within, between = _compute_class_correlations(selection.domain, grid_covariance)
        answer = (
            f"The mean correlation is **{format_fixed(within)}** within a class, and "
            f"**{format_fixed(between)}** between classes. Classification rests on that difference."
        )
    lowest = matrix.compute_lowest_correlation(grid_covariance)
    code = matrix.format_conversion_code(state, "slice", "kernel(net, np.r_[x, inputs])")
    return View(
        [_build_slice_figure(state, selection, covariance, earlier)],
        answer=answer,
        caption=caption,
        readouts=[
            Readout("Variance at x₁", covariance[-2, -2]),
            Readout("Covariance K(x₁, x₂)", covariance[-2, -1], ".4g"),
            Readout("Lowest correlation", lowest, ".3f"),
        ],
        buttons=[Button("Back to one cell", {DETAIL.name: "cell"})],
        code=f"{code}[-2, :-2]",
    )


def _compute_circle_kernel(network: Network, angles: tuple[float, ...]) -> tuple[Array, Array]:
    """Return the matrix of `compute_kernel`, and x₁'s row in each earlier layer.

    Only the angle between two inputs matters, so the grid's first row determines its others.
    """
    domain = load_domain("circle")
    x, indices = (
        domain.compute_inputs(np.r_[domain.positions, angles]),
        np.arange(len(domain.positions)),
    )
    layers = np.array(list(layer_kernels(network, x[[0, -2, -1]], x)))
    grid_covariance = layers[-1, 0, np.subtract.outer(indices, indices) % indices[-1]]
    rows = layers[-1, 1:]
    return np.block([[grid_covariance, rows[:, :-2].T], [rows]]), layers[:-1, 1]


def _build_slice_figure(
    state: State, selection: Selection, covariance: Array, earlier: Array
) -> Figure:
    """Build the slice at x₁, over those of the `earlier` layers."""
    domain, values, limit = selection.domain, matrix.convert_covariance(state, covariance), 2.1
    if state[SHOW] == "correlation":
        earlier, limit = earlier * reciprocal(earlier[:, -2:-1]), 1.05
    is_signed = state[DOMAIN] == "circle" or matrix.compute_lowest_correlation(covariance) < -0.01
    size = earlier.max(initial=values.max())
    y_axis = build_stable_axis(f"{state[SHOW]} with x₁", size, limit, is_signed)
    x, y, name = domain.positions, values[-2, :-2], f"layer {state.network.depth}"
    marks: list[Mark] = []
    if len(earlier):
        marks.append(Line("layer 0", x, earlier[0, :-2], colors.DATA, width=1.6, dash="dot"))
    if len(between := earlier[1:, :-2]):
        opacity = np.linspace(0.3, 0.7, len(between))
        marks.append(Line("layers between", x, between, colors.GP, width=1.0, opacity=opacity))
    has_images = isinstance(domain, ImageDomain)
    marks += [
        Bars(name, x, y, colors.GP) if has_images else Line(name, x, y, colors.GP, width=3),
        *_build_input_marks(selection, values[-2, -2:], y_axis),
    ]
    return Figure(
        "slice",
        "The slice at x₁, layer by layer" if len(earlier) else "The slice at x₁",
        marks,
        domain.build_axis(),
        y_axis,
        description=(
            f"The {state[SHOW]} of {selection.labels[0]} with every input. It runs from "
            f"{format_number(y.min())} to {format_number(y.max())}."
        ),
        width=2.0,
        handles=[Handle(setting, "x") for setting in domain.settings],
    )
