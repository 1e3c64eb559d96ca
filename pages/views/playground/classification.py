"""The first tab: an infinite network's decision surface, beside a finite network that trains."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from nngp_core import Network
from nngp_core.arrays import Array
from nngp_core.data.two_class import EXTENT, LabelledPoints, generate_points, hold_out
from nngp_core.experiments import playground as experiment
from nngp_core.experiments.playground import DecisionSurface, NetworkSnapshot
from nngp_core.kernels import NTK
from nngp_core.runtime.cache import memoize
from pages.model import colors
from pages.model.colors import ColorScale
from pages.model.figure import Axis, Editor, Figure, Handle
from pages.model.formatting import format_count, format_number, format_percent
from pages.model.jobs import Cost, ResultPending
from pages.model.marks import Heatmap, Labels, Line, Mark, Points, Symbol
from pages.model.readout import Readout
from pages.model.setting_types import (
    ChoiceSetting,
    Coordinates,
    IntegerSetting,
    NumberSetting,
    PointsSetting,
)
from pages.model.settings import FIGURE, SEED
from pages.model.state import State
from pages.model.view import Button, PlayButton, View
from pages.views.common.axes import build_hidden_axis
from pages.views.common.buttons import build_redraw_button
from pages.views.common.snippet import build_snippet
from pages.views.playground.units import build_units_figure

# For the labels 0 and 1: the name that stored links use, and the colour that is shown.
CLASS_NAMES = {"brown": "yellow", "blue": "pink"}
TRAIN_COUNT, TEST_COUNT = 80, 200
MAX_PAINTED_POINTS = 150  # of each class
DRAG_GRID_SIZE = 17
MIN_LOSS = 1e-3
INK = colors.GRAYS[-1]  # the same in both themes, since the heatmaps are light in both

# fmt: off
PATTERN = ChoiceSetting("pattern", "Points", "spirals",
                        {"circle": "Circle", "xor": "XOR", "moons": "Moons", "spirals": "Spirals",
                         "painted": "Paint your own"}, shared=True)  # Reset keeps it
SCATTER = NumberSetting("scatter", "Scatter", 0.1, 0.0, 0.5,
                        help="How far points stray from the pattern.")
BRUSH = ChoiceSetting("brush", "Paint with", "blue",
                      {"brown": "Yellow", "blue": "Pink", "eraser": "Eraser"})
PAINTED = tuple(PointsSetting(name, f"{color.title()} points", (), (-EXTENT, EXTENT),
                              (-EXTENT, EXTENT), MAX_PAINTED_POINTS)
                for name, color in CLASS_NAMES.items())
PREDICTION = ChoiceSetting("prediction", "Infinite network", "nngp",
                           {"nngp": "NNGP", "sd": "Uncertainty", "ntk": "NTK"},
                           help="The NNGP, its uncertainty, or the neural tangent kernel (NTK).")
WIDTH = IntegerSetting("width", "Width", 8, 1, 100, log=True,
                       help="The finite network’s units in each layer.")
STEP = IntegerSetting("training_step", "Training step", 0, 0, experiment.STEP_COUNT, log=True,
                      step=experiment.SNAPSHOT_INTERVAL,
                      help="Updates of the finite network’s weights.")
DETAIL = ChoiceSetting("detail", "Finite network", "loss", {"loss": "Loss", "units": "Units"})
MORE = ChoiceSetting("more", "More options", "off", {"off": "Hidden", "on": "Shown"},
                     pinnable=False)
# fmt: on
# The steps at which the job publishes its snapshots. Like the slider, they are logarithmic.
UPDATE_STEPS = sorted({STEP.step * round(n) for n in np.geomspace(1, STEP.maximum / STEP.step, 30)})
FURTHER_CONTROLS = PREDICTION, DETAIL, WIDTH, SCATTER

TITLES = {
    "nngp": "Infinite network: the chance of pink",
    "sd": "Infinite network: its uncertainty",
    "ntk": "Neural tangent kernel: the chance of pink",
}
CAPTIONS = {
    "nngp": "The infinite network is a Gaussian process (the NNGP), so one formula fits it to the "
    "points. Its boundary is the thick line, and could lie between the thin ones.",
    "sd": "Darker means less sure: the colour is the standard deviation of the infinite network’s "
    "output, which is fitted to −1 at yellow points and +1 at pink ones. Between the thin lines, "
    "the boundary is within two standard deviations.",
    "ntk": "The neural tangent kernel (NTK) gives the average prediction of infinitely wide "
    "networks that are trained by gradient descent.",
}

type Snapshots = tuple[NetworkSnapshot, ...]


class Problem(NamedTuple):
    """A hashable description of the training and test points."""

    pattern: str
    scatter: float = 0.0
    seed: int = 0
    painted: tuple[Coordinates, ...] = ()  # by class


def build_classification_view(state: State) -> View:
    prediction, is_painted = state[PREDICTION], state[PATTERN] == "painted"
    if is_painted:
        problem = Problem(state[PATTERN], painted=tuple(state[setting] for setting in PAINTED))
    else:
        problem = Problem(state[PATTERN], state[SCATTER], state[SEED])
    train, test = _load_points(problem)
    surface, snapshots = _get_surface(state, problem), _get_snapshots(state, problem)
    snapshot, points, editor = snapshots[-1], _build_point_marks(train), None
    test_note = f"Both networks are tested on {TEST_COUNT} new points."
    if is_painted:
        points += _build_point_marks(test, is_test=True)
        editor = Editor(PAINTED[state[BRUSH] == "blue"], "paint")
        if state[BRUSH] == "eraser":
            editor = Editor(PAINTED[0], "erase", PAINTED[1:])
        test_note = "Every fifth point (a square) is a test point. Ctrl+Z or ⌘Z undoes a stroke."
    if not len(train.x):
        points.append(Labels("prompt", 0, 0, text=["Drag here to paint"], size=1.3, bold=True))
    names = "NTK" if prediction == "ntk" else "Infinite network", "Finite network"
    suffixes = "", "" if snapshot.step else " (untrained)"
    readouts = [
        Readout(f"{name}, test accuracy", value, ".1%", "" if value is None else suffix)
        for name, value, suffix in zip(
            names, (surface.accuracy, snapshot.accuracy), suffixes, strict=True
        )
    ]

    def build_plane(name: str, title: str, marks: list[Mark], accuracy: Readout) -> Figure:
        axis = build_hidden_axis(-EXTENT, EXTENT)
        text = (
            f"{format_count(len(train.x), 'training point')}, yellow and pink, and the boundary "
            f"that the network draws between the two classes. Test accuracy: {accuracy.text}."
        )
        return Figure(
            name, title, marks + points, axis, axis, description=text, aspect=1, editor=editor
        )

    infinite_marks = _build_infinite_marks(surface, prediction)
    stage = f"its output at step {snapshot.step:,}" if snapshot.step else "not trained yet"
    output = _build_heatmap("output", snapshot.output, {-1: "−1", 0: "0", 1: "+1"})
    finite_marks: list[Mark] = [output, build_contour("boundary", snapshot.output)]
    rounding_warning = (
        f"The kernel is so large that rounding needs {format_number(surface.jitter, 2)} more "
        "noise variance. Lower σ_w or the depth to avoid that."
    )
    return View(
        [
            build_plane("infinite", TITLES[prediction], infinite_marks, readouts[0]),
            build_plane("finite", f"Finite network: {stage}", finite_marks, readouts[1]),
            build_units_figure(snapshot, state[WIDTH])
            if (state[FIGURE] if state[FIGURE] in DETAIL.options else state[DETAIL]) == "units"
            else _build_loss_figure(snapshots, surface.test_loss),
        ],
        answer=_format_answer(surface, snapshot, train),
        caption=f"{CAPTIONS[prediction]} {test_note}",
        readouts=readouts,
        warnings=[rounding_warning] if surface.jitter else [],
        buttons=_build_buttons(state, problem),
        hidden_controls=[
            SCATTER if is_painted else BRUSH,
            *([] if state.network.depth else [WIDTH]),
            *([] if state[MORE] == "on" else FURTHER_CONTROLS),
        ],
        code_arguments=CLASS_NAMES if is_painted else {},
        code=_build_code(state, problem),
    )


@memoize(megabytes=2)
def _load_points(problem: Problem) -> tuple[LabelledPoints, LabelledPoints]:
    """Return the training points and the test points."""
    pattern, scatter, seed, painted = problem
    if painted:
        x = np.reshape(painted[0] + painted[1], (-1, 2))
        return hold_out(LabelledPoints(x, np.repeat([0, 1], [len(rows) for rows in painted])))
    train = generate_points(pattern, TRAIN_COUNT, scatter, 2 * seed)
    return train, generate_points(pattern, TEST_COUNT, scatter, 2 * seed + 1)


def _get_surface(state: State, problem: Problem) -> DecisionSurface:
    """During a drag, a surface that is not cached has a coarser grid."""
    args, size = (state.network, problem, state[PREDICTION] == "ntk"), experiment.GRID_SIZE
    if state.context.dragging and not state.jobs.get_cached(_compute_surface, *args, size):
        size = DRAG_GRID_SIZE
    return state.jobs.compute(_compute_surface, *args, size)


def _get_snapshots(state: State, problem: Problem) -> Snapshots:
    """Get the snapshots so far, up to the selected step."""
    jobs, dragging = state.jobs, state.context.dragging
    args = state.network, problem, state[WIDTH], state[SEED]
    # A drag of any slider but the step's changes `args` on each frame: skip training.
    is_new = jobs.get_cached(_initialise_network, *args) is None
    initial = jobs.compute(_initialise_network, *args)
    if not (dragging and is_new):
        count = bisect_left(UPDATE_STEPS, state[STEP]) + 1 if state[STEP] else 0
        with suppress(ResultPending):
            snapshots = jobs.stream(
                _train_network, *args, cost=Cost.MEDIUM, wait=not dragging, count=count
            )
            return snapshots[: state[STEP] // STEP.step + 1]
    return (initial,)


def _compute_surface(network: Network, problem: Problem, ntk: bool, size: int) -> DecisionSurface:
    return experiment.classify_plane(NTK(network) if ntk else network, *_load_points(problem), size)


def _initialise_network(
    network: Network, problem: Problem, width: int, seed: int
) -> NetworkSnapshot:
    return next(experiment.train_classifier(network, *_load_points(problem), width, seed=seed))


def _train_network(
    network: Network, problem: Problem, width: int, seed: int
) -> Iterator[Snapshots]:
    snapshots: Snapshots = ()
    for snapshot in experiment.train_classifier(network, *_load_points(problem), width, seed=seed):
        snapshots += (snapshot,)
        if snapshot.step in UPDATE_STEPS:
            yield snapshots
    if len(snapshots) == 1:  # there are no training points
        yield snapshots


def _format_answer(
    surface: DecisionSurface, snapshot: NetworkSnapshot, train: LabelledPoints
) -> str:
    if len(set(train.labels)) < 2:
        return "Paint points of both colours, and the infinite network fits them as you go."
    if surface.accuracy is None or snapshot.accuracy is None:
        return "Paint five points of one colour, and the fifth will test both networks."
    accuracy = format_percent(surface.accuracy)
    answer = f"It fits their labels at once, and gets **{accuracy}** of new points right."
    if not snapshot.step:
        return f"{answer} The finite network has seen no labels yet: press **Train** to compare."
    return (
        f"{answer} Trained on the same labels, the finite one gets "
        f"**{format_percent(snapshot.accuracy)}** after {snapshot.step:,} steps."
    )


def _build_buttons(state: State, problem: Problem) -> list[Button | PlayButton]:
    buttons: list[Button | PlayButton] = [PlayButton(STEP, seconds=10, label="Train")]
    if problem.painted:
        changes = dict.fromkeys(CLASS_NAMES, "") if any(problem.painted) else {}
        if changes and state[BRUSH] == "eraser":  # nothing will be left to erase
            changes[BRUSH.name] = BRUSH.default
        buttons.append(Button("Clear", changes))
    buttons.append(build_redraw_button(state, "New weights" if problem.painted else "Draw again"))
    label, value = ("Fewer options", "off") if state[MORE] == "on" else ("More options", "on")
    return [*buttons, Button(label, {MORE.name: value})]


def _build_loss_figure(snapshots: Snapshots, infinite_loss: float) -> Figure:
    steps, now = [snapshot.step for snapshot in snapshots], snapshots[-1]
    train, test = np.maximum([(s.train_loss, s.test_loss) for s in snapshots], MIN_LOSS).T
    top = 10 ** np.ceil(np.log10(np.nanmax([*train, *test, infinite_loss, 10])))
    description = "There are no test points yet."
    if now.accuracy is not None:
        description = (
            f"At step {now.step:,}, the finite network’s loss is {format_number(now.train_loss, 2)}"
            f" on the training points and {format_number(now.test_loss, 2)} on the test points. "
            f"The infinite network’s test loss is {format_number(infinite_loss, 2)}."
        )
    limits, level = (0, STEP.maximum), np.maximum(infinite_loss, MIN_LOSS)
    return Figure(
        "loss",
        "Loss: the mean squared error",
        [
            Line("infinite, test", limits, level, colors.GP),
            Line("finite, test", steps, test, colors.TRAINED),
            Line("finite, training", steps, train, colors.TRAINED, width=1.5, dash="dot"),
            Points("now", now.step, test[-1], colors.TRAINED, legend=False, clip=False),
        ],
        Axis("training step", limits, ticks={0: "0", 500: "500", 1000: "1,000"}),
        Axis("", (MIN_LOSS / 1.2, top), scale="log"),
        description=description,
        width=0.8,
        phone_aspect=1.8,
        handles=[Handle(STEP, "x")],
    )


def _build_infinite_marks(surface: DecisionSurface, prediction: str) -> list[Mark]:
    if prediction == "sd":
        ticks, scale = {0: "0", 0.5: "0.5", 1: "≥ 1"}, (colors.GRAYS[0], colors.GUIDE)
        heatmap = _build_heatmap("standard deviation", surface.sd, ticks, scale)
    else:
        heatmap = _build_heatmap("chance of pink", surface.probability, {0: "0", 0.5: "½", 1: "1"})
    marks: list[Mark] = [heatmap, build_contour("boundary", surface.log_odds)]
    if prediction != "ntk":  # the NTK's posterior variance is not that of trained networks
        margin = 2 * surface.slope * surface.sd
        marks.append(build_contour("boundary − 2 sd", surface.log_odds - margin, width=0.6))
        marks.append(build_contour("boundary + 2 sd", surface.log_odds + margin, width=0.6))
    return marks


def build_contour(name: str, values: Array, width: float = 2.0) -> Line:
    """Trace the zeros of a square grid over the plane, by marching squares, as a line with gaps."""
    corners = np.stack([values[:-1, :-1], values[:-1, 1:], values[1:, 1:], values[1:, :-1]], -1)
    following = corners[..., [1, 2, 3, 0]]
    # A cell has an even number of crossed edges, so consecutive crossings form its segments.
    rows, columns, edges = crossings = np.nonzero((corners > 0) != (following > 0))
    fractions = corners[crossings] / (corners[crossings] - following[crossings])
    offsets = np.array([0, 1, 1 + 1j, 1j, 0])
    nodes = columns + 1j * rows + offsets[edges] + fractions * np.diff(offsets)[edges]
    segments = nodes.reshape(-1, 2) * (2 * EXTENT / (len(values) - 1))
    x, y = np.insert([segments.real, segments.imag], 2, np.nan, axis=2).reshape(2, -1) - EXTENT
    return Line(name, x, y, INK, width=width, legend=False)


def _build_heatmap(
    name: str, values: Array, ticks: Mapping[float, str], scale: ColorScale = colors.CLASS_SCALE
) -> Heatmap:
    """Build a heatmap whose colour scale runs from the first of `ticks` to the last."""
    axis, limits = np.linspace(-EXTENT, EXTENT, len(values)), (min(ticks), max(ticks))
    return Heatmap(name, axis, axis, z=values, limits=limits, scale=scale, ticks=ticks, smooth=True)


def _build_point_marks(points: LabelledPoints, is_test: bool = False) -> list[Mark]:
    """Build dark-edged symbols. Training points differ in shape as well as in colour."""
    marks: list[Mark] = []
    for label, (name, color) in enumerate(zip(CLASS_NAMES.values(), colors.CLASSES, strict=True)):
        x, y = points.x[points.labels == label].T
        symbol: Symbol = "square" if is_test else "circle" if label else "diamond"
        title = f"{name} {'test' if is_test else 'training'} points"
        marks.append(Points(f"edges of {title}", x, y, INK, size=10, symbol=symbol, legend=False))
        marks.append(Points(title, x, y, color, size=7.5, symbol=symbol, legend=False))
    return marks


def _build_code(state: State, problem: Problem) -> str:
    pattern, scatter, seed, painted = problem
    if painted:
        points = f"""
            from nngp_core.data.two_class import LabelledPoints, hold_out
            yellow = {painted[0]}
            pink = {painted[1]}
            labels = np.repeat([0, 1], [len(yellow), len(pink)])
            train, test = hold_out(LabelledPoints(np.reshape(yellow + pink, (-1, 2)), labels))"""
    else:
        points = f"""
            from nngp_core.data.two_class import generate_points
            train = generate_points({pattern!r}, {TRAIN_COUNT}, {scatter=}, seed={2 * seed})
            test = generate_points({pattern!r}, {TEST_COUNT}, {scatter=}, seed={2 * seed + 1})"""
    prediction, step = state[PREDICTION], state[STEP]
    run = f"width={state[WIDTH]}, step_count={step}, seed={state[SEED]}"
    return build_snippet(
        state.network,
        points,
        "from nngp_core.kernels import NTK" if prediction == "ntk" else "",
        f"""
        from nngp_core.experiments.playground import classify_plane, train_classifier
        surface = classify_plane({"NTK(net)" if prediction == "ntk" else "net"}, train, test)
        infinite = surface.{"sd" if prediction == "sd" else "probability"}
        snapshots = list(train_classifier(net, train, test, {run}))
        loss = np.maximum([snapshot.test_loss for snapshot in snapshots], {MIN_LOSS})
        snapshot = snapshots[-1]
        finite, units = snapshot.output, snapshot.units
        print("test accuracy:", surface.accuracy, snapshot.accuracy)""",
    )
