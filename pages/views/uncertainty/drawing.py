"""The tab that classifies a digit drawn by hand."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nngp_core import Network, condition
from nngp_core.arrays import Array
from nngp_core.data.drawing import digit
from nngp_core.data.images import CLASS_COUNT, Images, load, standardise
from nngp_core.experiments.task import validate_informative_kernel
from nngp_core.inference.posterior import DEFAULT_JITTER, Posterior
from nngp_core.kernels import NNGP
from nngp_core.runtime import progress
from nngp_core.runtime.cache import memoize
from pages.model import colors
from pages.model.figure import Axis, Editor, Figure
from pages.model.formatting import format_count, format_percent
from pages.model.jobs import ResultPending
from pages.model.marks import Bars, Labels, Line, Mark, Pictures
from pages.model.readout import Readout
from pages.model.setting_types import Coordinates, IntegerSetting, NumberSetting, PointsSetting
from pages.model.settings import SEED, TRAIN
from pages.model.state import State
from pages.model.view import Button, View
from pages.views.common.snippet import build_snippet
from pages.views.uncertainty.diagrams import build_diagram, build_output_bars, build_picture_grid
from pages.views.uncertainty.evaluation import describe_regularization, get_fit_cost

# fmt: off
STROKES = PointsSetting("strokes", "Drawing", (), (0, 99), (0, 99), 600, points_per_row=None)
ROTATION = IntegerSetting("rotation", "Rotation, °", 0, -180, 180, help="Turns the drawing.")
SPECKLE = NumberSetting("speckle", "Pixel noise", 0.0, 0.0, 1.0,
                        help="The noise’s standard deviation, as a share of full ink.")
# fmt: on

EXAMPLE_TWO = "28_70_38_82_55_84_66_74_64_56_48_36_26_20_50_22_78_22"
TEST_COUNT = 1000
BIN_COUNT = 40


class DigitClassifier(NamedTuple):
    posterior: Posterior
    train: Images
    train_x: Array


def build_drawing_view(state: State) -> View:
    """Build the view from the jobs that have finished, so that the pad never waits for them."""
    args, cost = (state.network, state[TRAIN]), get_fit_cost(state)
    gp, test_variances = None, state.jobs.get_cached(_compute_test_variances, *args)
    with suppress(ResultPending):
        gp = state.jobs.compute(_fit_classifier, *args, cost=cost)
        test_variances = state.jobs.compute(_compute_test_variances, *args, cost=cost)
    if test_variances is None:
        test_variances = np.zeros(0)
    strokes, outputs, variance, reading = state[STROKES], np.zeros(CLASS_COUNT), None, None
    answer = "The pad is blank: draw a digit, and the Gaussian process reads it."
    marks: list[Mark] = [Labels("blank", 1.5, 4.2, color=colors.GUIDE, text=["Nothing yet"])]
    if strokes:
        ink = digit(strokes, state[ROTATION], state[SPECKLE], state[SEED])[None]
        x, pixels = standardise(ink), (255 * ink).astype(np.uint8)
        answer = f"It will read your drawing once it has fitted {state[TRAIN]:,} training digits."
        marks = [Pictures("drawing", [1.5], [4.1], pixels=pixels, size=(2.6, 2.6))]
    if strokes and gp:
        (outputs,), (variance,) = gp.posterior.predict(x)
        reading = int(outputs.argmax())
        answer = _describe_reading(reading, variance, test_variances)
        neighbors = gp.train[np.argsort(-(gp.train_x @ x[0]))[:6]]
        marks += [
            Labels("heading", 1.5, 2.3, text=["most similar in training"]),
            build_picture_grid("similar", neighbors, 3, (0, 3), (0, 2)),
        ]
    prior_variance = float(NNGP(state.network).diagonal([1.0])[0])  # of any standardised image
    limit = min(prior_variance, 3 * test_variances.max(initial=0.0)) or prior_variance
    limit = max(limit, 1.05 * (variance or 0.0))
    description = "Your drawing at 28 × 28 pixels, and the most similar training digits."
    input_figure = build_diagram("input", "What it sees", marks, (3.0, 5.4), description)
    output_figure = Figure(
        "outputs",
        "The ten outputs",
        [build_output_bars(outputs)],
        Axis("", (-0.6, 9.6), ticks={i: str(i) for i in range(CLASS_COUNT)}, grid=False),
        Axis("output", (-0.3, 1.1)),
        description=answer,
        phone_aspect=2.0,
    )
    variance_figure = _build_variances(test_variances, variance, limit, answer)
    if strokes:  # the course shows this figure without the others
        top = variance_figure.y.range[1]
        picture = Pictures("drawing", [0.8 * limit], [0.7 * top], pixels=pixels,
                           size=(0.3 * limit, 0.5 * top))  # fmt: skip
        variance_figure = replace(variance_figure, marks=[picture, *variance_figure.marks])
    return View(
        [
            _build_pad(strokes, reading),
            replace(input_figure, width=0.55),
            output_figure,
            variance_figure,
        ],
        answer=answer,
        caption=(
            "Rotate the drawing, add noise or scribble. There is always an answer, since one "
            "output is always the largest. Only the variance says how far the drawing is from "
            "every training digit."
        ),
        readouts=[
            Readout("Answer", "–" if reading is None else reading, ".0f"),
            Readout("Variance", "–" if variance is None else float(variance)),
        ],
        notes=[describe_regularization(gp.posterior.jitter, prior_variance)] if gp else [],
        buttons=_build_buttons(state),
        hidden_controls=[] if strokes else [ROTATION, SPECKLE],
        code=_build_code(state, float(limit)),
        code_arguments={STROKES.name: "pad"} if strokes else {},
    )


@memoize(megabytes=50)  # holds a fit of 2,000 images for _compute_test_variances
def _fit_classifier(network: Network, train_count: int) -> DigitClassifier:
    train = load("mnist").pool.balanced(train_count)
    x = train.x
    validate_informative_kernel(network, x)
    return DigitClassifier(condition(network, x, train.y, jitter=DEFAULT_JITTER), train, x)


def _compute_test_variances(network: Network, train_count: int) -> Array:
    with progress.span(0.0, 0.0):
        posterior = _fit_classifier(network, train_count).posterior
    return posterior.predict(load("mnist").test.spaced(TEST_COUNT).x).variance


def _describe_reading(reading: int, variance: float, test_variances: Array) -> str:
    text = f"It reads the drawing as {reading}"
    if not test_variances.size:
        return f"{text}. The variances of the test digits are still being computed."
    share = float(np.mean(test_variances < variance))
    rank = "over 99%" if share > 0.99 else format_percent(share, 0)
    return f"{text}, with a higher variance than {rank} of the test digits."


def _build_buttons(state: State) -> list[Button]:
    stroke = np.random.default_rng(state[SEED]).integers(10, 90, 24).astype(float).tolist()
    scribble = {
        STROKES.name: STROKES.format((tuple(stroke),)),
        SEED.name: str((state[SEED] + 1) % (SEED.maximum + 1)),
    }
    blank = {STROKES.name: "", ROTATION.name: "0", SPECKLE.name: "0"}
    example = blank | {STROKES.name: EXAMPLE_TWO}
    return [
        Button("Clear", blank if state[STROKES] else {}),
        Button("Draw one for me", example),
        Button("Scribble", scribble),
    ]


def _build_pad(strokes: Coordinates, reading: int | None) -> Figure:
    # NaN separates the strokes. A last short segment makes a stroke of one point visible.
    values = [
        v for stroke in strokes for v in (*stroke, stroke[-2] + 0.01, stroke[-1], *[np.nan] * 2)
    ]
    marks: list[Mark] = [
        Line("border", [0, 99, 99, 0, 0], [0, 0, 99, 99, 0], width=1.0, legend=False, clip=False),
        Labels("prompt", 50, 50, color=colors.GUIDE, text=["Draw a digit, 0 to 9"], size=1.6),
    ]
    description = "A blank drawing pad."
    if strokes:
        text = "Reading…" if reading is None else f"It reads {reading}"
        description = f"A drawing of {format_count(len(strokes), 'stroke')}. {text.rstrip('…')}."
        marks[1:] = [
            Line("pen", values[::2], values[1::2], colors.DATA, width=16, legend=False),
            Labels("reading", 50, 7, color=colors.GP, text=[text], size=2.2, bold=True),
        ]
    pad = build_diagram("pad", "Draw here", marks, (99, 99), description)
    return replace(pad, editor=Editor(STROKES, "strokes"))


def _build_variances(
    variances: Array, drawing_variance: float | None, limit: float, description: str
) -> Figure:
    counts, edges = np.histogram(variances, BIN_COUNT, (0.0, limit))
    shares, top = counts / TEST_COUNT, max(0.2, 1.1 * counts.max() / TEST_COUNT)
    marks: list[Mark] = [
        Bars("test digits", (edges[1:] + edges[:-1]) / 2, shares, colors.GP, opacity=0.6)
    ]
    if drawing_variance is not None:
        marks.append(Line("this drawing", drawing_variance, [0.0, top], colors.ACCENT))
    return Figure(
        "variances",
        "How unsure it is",
        marks,
        Axis("variance", (0.0, limit)),
        Axis("share", (0.0, top)),
        description=description,
        below=True,
        height=1.25,
        phone_aspect=2.0,
    )


def _build_code(state: State, limit: float) -> str:
    options = f"rotation={state[ROTATION]}, speckle={state[SPECKLE]}, seed={state[SEED]}"
    drawing = f"""
        from nngp_core.data.drawing import digit
        from nngp_core.data.images import standardise
        pad = {state[STROKES]}
        ink = digit(pad, {options})
        (outputs,), variance = gp.predict(standardise(ink[None]))"""
    return build_snippet(
        state.network,
        f"""
        from nngp_core.data.images import load
        train = load("mnist").pool.balanced({state[TRAIN]})
        gp = condition(net, train.x, train.y, jitter={DEFAULT_JITTER})
        test_variances = gp.predict(load("mnist").test.spaced({TEST_COUNT}).x).variance
        variances = np.histogram(test_variances, {BIN_COUNT}, (0, {limit}))[0] / {TEST_COUNT}""",
        drawing if state[STROKES] else "outputs = np.zeros(10)",
    )
