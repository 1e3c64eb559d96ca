"""Step 1: one random network, and how its units add up to one function.

The diagram fills the unit square. Edges show weights, and each unit shows its curve in a box.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nngp_core.arrays import Array
from nngp_core.finite.explicit import ExplicitNetworks
from pages.model import colors
from pages.model.figure import Axis, Figure, Handle
from pages.model.formatting import format_count, format_fixed, format_number
from pages.model.marks import Labels, Line, Mark, Polygon
from pages.model.settings import SEED
from pages.model.state import State
from pages.model.view import Equation, Term, View
from pages.views.common.axes import build_hidden_axis
from pages.views.common.buttons import build_redraw_button
from pages.views.common.snippet import build_snippet
from pages.views.start import story
from pages.views.start.story import GRID, INPUT, WIDTH

TERM_AXIS = Axis("input x", (-2.0, 3.0), ticks={x: format_number(x) for x in range(-2, 3)})
MAX_UNITS = 5  # drawn in one layer
MAX_LAYERS = 3  # of a deeper network, only the first and last are drawn
TOP = 0.9  # of the boxes; the headings are above it
BOX_WIDTH = 0.105


class BoxColumn(NamedTuple):
    heading: str
    x: float
    y: Array  # with `x`, the boxes' centres
    curves: Array  # (boxes, len(GRID))
    limits: tuple[float, float]  # the values at the bottom and top of a box


def build_one_network_view(state: State) -> View:
    depth, width = state.network.depth, story.get_explicit_width(state)
    network = story.sample_first_network(state)
    features = network.activations[-1][0] if depth else GRID[None]
    terms, index = _compute_terms(network, features), story.find_grid_index(state[INPUT])
    diagram = Figure(
        "network",
        "Each box plots one unit’s output against x",
        _build_diagram_marks(network, terms),
        build_hidden_axis(0, 1),
        build_hidden_axis(0, 1),
        description=(
            f"A network with {format_count(depth, 'hidden layer')} of "
            f"{format_count(width, 'unit')}. Thicker edges are larger weights, and each unit’s "
            "box shows its curve. The last layer’s weighted curves add up to the output, which is "
            f"{format_fixed(network.outputs[0, index])} at x = {format_number(GRID[index])}."
        ),
        width=1.9,
        phone_aspect=1.05,
    )
    if depth:
        summands = f"the last layer’s {format_count(width, 'weighted curve')}, plus a bias"
    else:
        summands = "with no hidden layer, the input times one weight, plus a bias"
    warnings = []
    if depth and width < state[WIDTH]:
        warnings.append(
            f"At this depth, width {state[WIDTH]:,} has too many weights to draw one by one. "
            f"This network has width {width:,}."
        )
    return View(
        [diagram, _build_sum_figure(terms, network.outputs[0], index)],
        equations=[_build_equation(network, features, index)],
        answer=(
            "Draw every weight and bias at random, and a network is a **random function**. "
            f"Its output is a **sum**: {summands}."
        ),
        caption=(
            "Nothing is trained: each weight and bias is drawn from a Gaussian. **σ_w** sets how "
            "large the weights are, so raising it makes the curves steeper and taller. **σ_b** "
            "sets how large the biases are, which shift the curves sideways, up and down. "
            f"{_describe_omissions(depth, width)}"
        ),
        warnings=warnings,
        buttons=[build_redraw_button(state)],
        hidden_controls=story.get_hidden_controls(state),
        code=build_snippet(
            state.network,
            f"""
            from nngp_core.finite import sample_explicit_networks
            {story.GRID_CODE}
            network = sample_explicit_networks(net, x, width={width}, seed={state[SEED]})
            units = {"network.activations[-1][0]" if depth else "x[None]"}
            weighted = network.weights[-1][0].T * units
            output_sum = weighted.sum(axis=0) + network.biases[-1][0]""",
        ),
    )


def _build_equation(network: ExplicitNetworks, features: Array, index: int) -> Equation:
    """Build the last layer's equation, with its values at `GRID[index]`."""
    x, output = format_number(GRID[index]), format_fixed(network.outputs[0, index])
    weights, bias = network.weights[-1][0, 0], format_fixed(network.biases[-1].item())
    weight_marks = ["positive weight", "negative weight"]
    latex, meaning = (r"\phi(z_j)", "units’ outputs") if network.activations else ("x", "input")
    inputs = story.format_vector(features[:, index])
    return Equation(
        "layer_equation",
        [
            Term(f"f({x})", "output", output, colors.ACCENT, ["output", "their sum"]),
            "=",
            Term("b", "bias", bias, colors.GUIDE, ["bias", "bias (bar)"]),
            r"+ \textstyle\sum_j",
            Term("w_j", "weights", story.format_vector(weights), colors.DATA, weight_marks),
            Term(latex, meaning, inputs, colors.FINITE, ["curves", "terms"]),
        ],
    )


def _compute_terms(network: ExplicitNetworks, features: Array) -> dict[str, Array]:
    """Return the curves that add up to the output, by name. Units not drawn share one curve."""
    weighted = network.weights[-1][0].T * features
    terms = {f"unit {index + 1}": curve for index, curve in enumerate(weighted[:MAX_UNITS])}
    if not network.activations:
        terms = {"input": weighted[0]}
    if len(weighted) > MAX_UNITS:
        terms["the rest"] = weighted[MAX_UNITS:].sum(axis=0)
    return terms | {"bias": np.full(len(GRID), network.biases[-1].item())}


def _build_sum_figure(terms: dict[str, Array], output: Array, index: int) -> Figure:
    curves = np.array(list(terms.values()))
    y_axis = story.build_output_axis(max(np.abs(curves).max(), np.abs(output).max()), 5.0, 1.3)
    limit = y_axis.range[1]
    ends = np.clip(np.append(curves[:, -1], output[-1]), -0.8 * limit, 0.8 * limit)
    heights = _separate_labels(ends, 0.11 * limit)
    return Figure(
        "output_sum",
        "The weighted curves add up",
        [
            Line("terms", GRID, curves[:-1], colors.FINITE, width=1.4, opacity=0.6, legend=False),
            Line("bias", GRID, curves[-1], width=1.8, legend=False),
            Line("their sum", GRID, output, colors.FINITE, width=4.5, legend=False),
            story.build_marker("output", GRID[index], output[index]),
            Labels("terms", 2.08, heights[:-1], text=list(terms), align="left", size=0.9),
            Labels("sum", 2.08, heights[-1], text=["sum"], align="left", bold=True),
        ],
        TERM_AXIS,
        y_axis,
        description=(
            f"{len(terms)} thin curves and their sum, the network’s output, which ranges from "
            f"{format_number(output.min())} to {format_number(output.max())}. "
            f"At x = {format_number(GRID[index])}, it is {format_fixed(output[index])}."
        ),
        handles=[Handle(INPUT, "x")],
    )


def _separate_labels(heights: Array, gap: float) -> Array:
    """Move `heights` up and down, in order, until neighbours are at least `gap` apart."""
    order = np.argsort(heights)
    offsets = gap * np.arange(len(heights))
    slack = heights[order] - offsets
    raised, lowered = np.maximum.accumulate(slack), np.minimum.accumulate(slack[::-1])[::-1]
    return np.asarray(((raised + lowered) / 2 + offsets)[np.argsort(order)])


def _describe_omissions(depth: int, width: int) -> str:
    parts = ["the first and last layers"] * (depth > MAX_LAYERS)
    parts += [f"the first {MAX_UNITS} units of a layer"] * (depth > 0 and width > MAX_UNITS)
    return f"The diagram shows only {' and '.join(parts)}; the sum uses them all." if parts else ""


def _build_diagram_marks(network: ExplicitNetworks, terms: dict[str, Array]) -> list[Mark]:
    depth = len(network.activations)
    layers = list(range(depth)) if depth <= MAX_LAYERS else [0, depth - 1]
    x = np.linspace(BOX_WIDTH / 2 + 0.005, 1 - BOX_WIDTH / 2 - 0.005, len(layers) + 3)
    rows = TOP * (1 - (np.arange(len(terms)) + 0.5) / len(terms))
    height = min(0.8 * TOP / len(terms), 0.17)
    unit_rows = rows[: min(len(terms) - 1, MAX_UNITS)]
    middle = np.array([unit_rows.mean()])

    sources = [BoxColumn("input x", x[0], middle, GRID[None], (-2.0, 2.0))]
    for center, layer in zip(x[1:], layers, strict=False):
        curves = network.activations[layer][0, :MAX_UNITS]
        sources.append(
            BoxColumn(f"layer {layer + 1}", center, unit_rows, curves, _compute_limits(curves))
        )
    stacked = np.array(list(terms.values()))
    limits = _compute_limits(np.vstack([stacked, network.outputs]))
    weighted = BoxColumn("× weight", x[-2], rows, stacked, limits)
    output = BoxColumn("sum: f(x)", x[-1], middle, network.outputs, limits)

    marks = _build_sum_marks(weighted, output, network.weights[-1][0, 0, :MAX_UNITS], sources[-1])
    for (source, target), layer in zip(pairwise(sources), layers, strict=True):
        if depth > MAX_LAYERS and layer:
            labels = ["⋯", f"{depth - 2}", "layers", "⋯"]
            y = middle + np.array([0.2, 0.03, -0.03, -0.2])
            marks.append(Labels("omitted layers", (source.x + target.x) / 2, y, text=labels))
        else:
            weights = network.weights[layer][0, :MAX_UNITS, :MAX_UNITS]
            marks += _build_edges(source.x, source.y, target.x, target.y[:, None], weights)
        marks.append(_build_bias_bars(target, network.biases[layer][0, :MAX_UNITS], height))
        if (omitted := network.biases[layer].size - MAX_UNITS) > 0:
            marks.append(Labels("omitted units", target.x, rows[-2], text=[f"{omitted} more"]))
    names = Labels("terms", weighted.x + BOX_WIDTH / 2, rows, text=list(terms), align="left",
                   offset=(0.3, 0.65), size=0.85)  # fmt: skip
    return [*marks, *_build_boxes([*sources, weighted, output], height), names]


def _compute_limits(curves: Array) -> tuple[float, float]:
    """Return limits that contain `curves`, and leave small curves small."""
    return -float(np.hypot(min(curves.min(), 0), 0.3)), float(np.hypot(max(curves.max(), 0), 0.8))


def _build_edges(x0: float, y0: Array, x1: float, y1: Array, weights: Array) -> list[Mark]:
    """Join the heights `y0` and `y1`, which broadcast to the shape of `weights`."""
    t = np.linspace(0, 1, 13)
    start, end = (np.broadcast_to(y, weights.shape).reshape(-1, 1) for y in (y0, y1))
    x = x0 + BOX_WIDTH / 2 + t * (x1 - x0 - BOX_WIDTH)
    y, values = start + (end - start) * t**2 * (3 - 2 * t), weights.ravel()
    widths = 0.4 + 8 * np.tanh(np.abs(values) / 3.5)
    signs = [
        ("positive", values >= 0, colors.DATA, 0.75),
        ("negative", values < 0, colors.ACCENT, 0.7),
    ]
    return [
        Line(f"{sign} weight", x, y[has_sign], color, width=widths[has_sign], opacity=opacity)
        for sign, has_sign, color, opacity in signs
    ]


def _build_sum_marks(
    weighted: BoxColumn, output: BoxColumn, weights: Array, source: BoxColumn
) -> list[Mark]:
    labels = [f"× {format_fixed(weight)}" for weight in weights]
    center = (source.x + weighted.x) / 2
    left, right = weighted.x + BOX_WIDTH / 2, output.x - BOX_WIDTH / 2
    corner = left + 0.8 * (right - left)
    y = np.column_stack(np.broadcast_arrays(weighted.y, weighted.y, output.y, output.y))
    return [
        *_build_edges(source.x, source.y, weighted.x, source.y, weights),
        Labels("output weights", center, source.y, text=labels, offset=(0, 0.85), size=0.9),
        Line("sum", [left, corner, corner, right], y, width=1.2, legend=False),
        Labels("sum", corner, output.y, text=["⊕"], size=1.7, bold=True),
    ]


def _build_bias_bars(column: BoxColumn, biases: Array, height: float) -> Mark:
    """Build a bar on each box's input side, which rises from its middle for a positive bias."""
    y = column.y[:, None] + np.outer(np.tanh(biases) * height / 2, [0, 1])
    return Line("bias (bar)", column.x - BOX_WIDTH / 2 - 0.004, y, width=5.0)


def _build_boxes(columns: list[BoxColumn], height: float) -> list[Mark]:
    x = np.concatenate([np.full(len(column.y), column.x) for column in columns])[:, None]
    y = np.concatenate([column.y for column in columns])[:, None]
    low, high = np.repeat([c.limits for c in columns], [len(c.y) for c in columns], 0).T[..., None]

    def scale_values(values: Array | float) -> Array:
        return np.asarray(y + 0.86 * height * ((values - low) / (high - low) - 0.5))

    box_x, box_y = x + BOX_WIDTH * story.UNIT_SQUARE[0], y + height * story.UNIT_SQUARE[1]
    curve_x = x + 0.23 * BOX_WIDTH * GRID
    curve_y = scale_values(np.vstack([column.curves for column in columns]))
    centers, headings = [c.x for c in columns], [c.heading for c in columns]
    return [
        Polygon("boxes", box_x, box_y, opacity=0.08, legend=False),
        Line("boxes", box_x, box_y, width=1.0, legend=False),
        Line("zero", box_x[:, :2], scale_values(0.0), width=1.0, opacity=0.4, legend=False),
        Line("input", curve_x[0], curve_y[0], colors.DATA, width=1.6, legend=False),
        Line("curves", curve_x[1:-1], curve_y[1:-1], colors.FINITE, width=2.0, legend=False),
        Line("their sum", curve_x[-1], curve_y[-1], colors.FINITE, width=3.2, legend=False),
        Labels("headings", centers, (1 + TOP) / 2, text=headings, bold=True),
    ]
