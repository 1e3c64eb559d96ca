"""Step 2: functions pile up, and their values at one input fill a histogram."""

import numpy as np

from nngp_core import Network
from nngp_core.arrays import Array
from nngp_core.finite import sample_explicit_networks
from pages.model import colors
from pages.model.figure import Axis, Figure, Handle
from pages.model.formatting import format_count, format_number
from pages.model.jobs import ResultPending
from pages.model.marks import Bars, Labels, Line, Mark, Points
from pages.model.setting_types import IntegerSetting
from pages.model.settings import SEED
from pages.model.state import State
from pages.model.view import Button, PlayButton, View
from pages.views.common.axes import compute_axis_limit
from pages.views.common.buttons import build_redraw_button
from pages.views.common.draws import compute_covariance, sample_outputs
from pages.views.common.marks import build_rule
from pages.views.common.probes import INPUT_AXIS
from pages.views.common.snippet import build_snippet
from pages.views.start import story
from pages.views.start.story import GRID, INPUT, WIDTH

COUNT = IntegerSetting("count", "Networks", 100, 1, 1000, log=True, help="How many are drawn.")
MAX_CURVES = 120
MAX_EXPLICIT_OPERATIONS = 10_000  # for one network; beyond it, `sample_networks` is faster
BIN_COUNT = 31
MAX_STACK = 24  # dots in one bin; a taller histogram is drawn as bars


def build_many_networks_view(state: State) -> View:
    index = story.find_grid_index(state[INPUT])
    x, x_text = GRID[index], format_number(GRID[index])
    outputs, code = _sample_functions(state)
    values, count = outputs[:, index], len(outputs)
    covariance = compute_covariance(state, np.append(GRID[::40], x))
    y_axis = story.build_output_axis(2 * np.sqrt(covariance[:-1, :-1].max()))
    low, high = y_axis.range
    edges = np.linspace(low, high, BIN_COUNT + 1)
    earlier, opacity = outputs[-MAX_CURVES:-1], float(np.clip(3 / np.sqrt(count), 0.3, 0.7))
    functions = Figure(
        "functions",
        f"{format_count(count, 'network')} of width {state[WIDTH]:,}",
        [
            Line("networks", GRID, earlier, colors.FINITE, width=1.0, opacity=opacity),
            Line("one of them", GRID, outputs[-1], colors.ACCENT, width=2.6),
            build_rule("input", x, [low, 0.88 * high], colors.DATA),
            Labels("input", x, high, text=["◂ drag ▸"], offset=(0, -0.7), bold=True),
            Points("values", x, values[-MAX_CURVES:], colors.FINITE, size=6, legend=False),
            build_rule("drop", [x, GRID[-1] + 0.04], values[-1], colors.ACCENT),
            story.build_marker("the newest value", x, values[-1]),
        ],
        INPUT_AXIS,
        y_axis,
        description=(
            f"{format_count(count, 'random function')}. At x = {x_text}, their standard deviation "
            f"is {format_number(values.std(), 2)}."
        ),
        width=1.9,
        handles=[Handle(INPUT, "x")],
    )
    notes = [f"Only the newest {MAX_CURVES} curves are drawn."] * (count > MAX_CURVES)
    if outside := int(np.sum(np.abs(values) > high)):
        notes.append(f"The histogram leaves out {format_count(outside, 'value')} beyond its axis.")
    return View(
        [functions, _build_histogram(values, edges, y_axis, x_text)],
        answer=_describe_values(values, x_text, variance=covariance[-1, -1]),
        caption=(
            "Draw 1, then play: each network’s value on the dashed line drops into the histogram. "
            "Raise **σ_w** and the functions fan out; raise **σ_b** and they "
            f"spread even at x = 0. {' '.join(notes)}"
        ),
        buttons=[
            *(_build_draw_button(state, size) for size in (1, 10, 1000)),
            PlayButton(COUNT, seconds=10),
        ],
        hidden_controls=story.get_hidden_controls(state),
        code=build_snippet(
            state.network,
            "from nngp_core.finite import sample_explicit_networks",
            story.GRID_CODE,
            code,
            f"""
            functions = f[-{MAX_CURVES}:-1]
            edges = np.linspace({low}, {high}, {len(edges)})
            histogram, _ = np.histogram(f[:, {index}], edges)""",
        ),
    )


def _build_draw_button(state: State, count: int) -> Button:
    """Build a button that draws `count` networks: new ones, if that many are shown."""
    button = build_redraw_button(state, f"Draw {count:,}")
    return button if count == state[COUNT] else Button(button.label, {COUNT.name: str(count)})


def _describe_values(values: Array, x_text: str, variance: float) -> str:
    opening, location = "New weights give a new function", f"at x = {x_text}"
    if not variance:
        return f"{opening}, but with no biases each is exactly 0 {location}."
    low, high = (format_number(value, 2) for value in np.quantile(values, [0.25, 0.75]))
    if len(values) == 1:
        summary = f"this one gives {low}"
    elif low == high:
        summary = f"most of these are about {low}"
    else:
        summary = f"half of these lie between {low} and {high}"
    return f"{opening}, so the output {location} is a **random number**: {summary}."


def _sample_functions(state: State) -> tuple[Array, str]:
    """Return the networks' outputs on `GRID`, and code for them. The first is that of step 1."""
    network, width, seed, count = state.network, state[WIDTH], state[SEED], state[COUNT]
    operation_count = network.depth * width * (len(GRID) + 3 * width * (network.depth > 1))
    if operation_count < MAX_EXPLICIT_OPERATIONS:
        outputs = state.jobs.compute(_sample_explicit_outputs, network, width, count, seed)
        return outputs, f"f = sample_explicit_networks(net, x, {width}, {count}, {seed}).outputs"
    outputs = sample_outputs(state, network, GRID, width=width, seed=seed, count=count, budget=0.02)
    if not len(outputs):
        raise ResultPending
    code = f"f = sample_networks(net, x, {width}, {count}, {seed})"
    if story.get_explicit_width(state) == width:
        outputs = np.vstack([story.sample_first_network(state).outputs, outputs[1:]])
        code += f"\nf[:1] = sample_explicit_networks(net, x, {width}, 1, {seed}).outputs"
    return outputs, code


def _sample_explicit_outputs(network: Network, width: int, count: int, seed: int) -> Array:
    return sample_explicit_networks(network, GRID, width, count, seed).outputs


def _build_histogram(values: Array, edges: Array, y_axis: Axis, x_text: str) -> Figure:
    counts, centers = np.histogram(values, edges)[0], (edges[1:] + edges[:-1]) / 2
    limit = compute_axis_limit(max(int(counts.max()), MAX_STACK), MAX_STACK)
    name, is_stacked = "one for each network", limit == MAX_STACK
    opacity = 0.2 if is_stacked else 0.8
    marks: list[Mark] = [
        Bars(name, counts, centers, colors.FINITE, horizontal=True, opacity=opacity)
    ]
    if is_stacked:
        bins, levels = np.nonzero(np.arange(MAX_STACK) < counts[:, None])
        marks.append(Points("stacks", levels + 0.5, centers[bins], colors.FINITE, legend=False))
    for newest in np.flatnonzero(np.histogram(values[-1:], edges)[0]):
        end = counts[newest] - 0.5
        marks.append(build_rule("drop", [0, end], centers[newest], colors.ACCENT))
        marks.append(story.build_marker("newest", end, centers[newest]))
    return Figure(
        "histogram",
        f"Their values at x = {x_text}",
        marks,
        Axis("number of networks", (0, limit)),
        y_axis,
        description=f"A sideways histogram whose fullest bin holds {counts.max():,} values.",
    )
