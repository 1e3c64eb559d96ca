"""The tabs that act on the variance: which images to refuse, and which to label."""

from dataclasses import replace

import numpy as np

from nngp_core.experiments import calibration, labelling
from nngp_core.experiments.evaluate import Evaluation
from nngp_core.experiments.labelling import INITIAL_LABEL_COUNT, LearningCurves
from pages.model import colors
from pages.model.figure import Axis, Figure
from pages.model.formatting import format_number, format_percent
from pages.model.marks import Dash, Labels, Line, Mark
from pages.model.readout import Readout
from pages.model.settings import DATASET
from pages.model.state import State
from pages.model.view import View
from pages.views.common.marks import build_band, build_rule
from pages.views.common.snippet import build_snippet
from pages.views.uncertainty.diagrams import build_diagram, build_picture_grid
from pages.views.uncertainty.evaluation import (
    build_evaluation_snippet,
    describe_regularization,
    evaluate_network,
)

FIFTH_INDEX = 20  # of 0.2 in REJECTION_RATES
HALF_INDEX = 49  # of 0.5 in INTERVAL_PROBABILITIES
LABEL_COUNT = 200
PICTURE_COUNT = 8  # of each strategy
ROW_HEIGHT = 1.9  # a heading and a row of pictures of side 1
STRATEGY_STYLES: list[tuple[str, Dash]] = [
    (colors.GUIDE, "solid"),
    (colors.GP, "solid"),
    (colors.ACCENT, "solid"),
    (colors.GP, "dash"),
]


def build_failure_view(state: State) -> View:
    result = evaluate_network(state)
    curves, rates = calibration.accuracy_after_refusing(result), calibration.REJECTION_RATES
    answer = (
        "If the GP refuses the fifth of the images with the highest variance, its accuracy goes "
        f"from {format_percent(result.accuracy)} to "
        f"{format_percent(curves['variance'][FIFTH_INDEX])}. Refusing those with the smallest "
        f"margin between its top two outputs gives {format_percent(curves['margin'][FIFTH_INDEX])}."
    )
    lowest = max(np.floor(10 * min(curve.min() for curve in curves.values()) - 0.1) / 10, 0.0)
    rejection_figure = Figure(
        "refusing",
        "Refusing the doubtful images",
        [
            Line("by variance", rates, curves["variance"], colors.GP),
            Line("by margin", rates, curves["margin"], colors.ACCENT),
            Line("at random", rates, curves["random"], colors.GUIDE),
        ],
        Axis("share refused", (0.0, 0.9)),
        Axis("accuracy on the rest", (lowest, 1.005)),
        description=answer,
    )
    variance_ratio = (float(result.variance.mean()) + result.noise_variance) / result.mse
    return View(
        [rejection_figure, _build_coverage_figure(result)],
        answer=answer,
        caption=(
            "A good warning lifts the accuracy quickly as images are refused. An honest error bar "
            "follows the diagonal: its 50% interval holds the target half of the time. *Rescaled* "
            f"multiplies the kernel by {format_number(result.best_scale, 2)}, the factor that "
            "makes the training labels most probable. That changes the variances, but no answer."
        ),
        readouts=[
            Readout("Variance ÷ real squared error", variance_ratio, ".2g"),
            Readout("Rescaled", result.best_scale * variance_ratio, ".2g"),
        ],
        notes=[describe_regularization(result.jitter, result.prior_variance)],
        code=build_evaluation_snippet(
            state,
            """
            from nngp_core.experiments import calibration
            refusing = calibration.accuracy_after_refusing(result)["variance"]
            calibrated = calibration.coverage(result, result.best_scale)""",
        ),
    )


def _build_coverage_figure(result: Evaluation) -> Figure:
    probabilities = calibration.INTERVAL_PROBABILITIES
    raw, rescaled = (calibration.coverage(result, scale) for scale in (1.0, result.best_scale))
    return Figure(
        "calibrated",
        "Do the intervals hold what they claim?",
        [
            build_rule("calibrated", [0, 1], [0, 1]),
            Line("as it is", probabilities, raw, colors.GP),
            Line("rescaled", probabilities, rescaled, colors.ACCENT),
        ],
        Axis("probability that the interval claims", (0.0, 1.0)),
        Axis("share of targets inside", (0.0, 1.01)),
        description=(
            f"The 50% intervals hold {format_percent(raw[HALF_INDEX])} of the targets, and "
            f"{format_percent(rescaled[HALF_INDEX])} after rescaling."
        ),
    )


def build_labelling_view(state: State) -> View:
    results = state.jobs.stream(labelling.learning_curves, state.network, state[DATASET])
    final = {name: float(result.accuracy[:, -1].mean()) for name, result in results.items()}
    scores = {name: format_percent(accuracy) for name, accuracy in final.items()}
    answer = f"With {LABEL_COUNT} labels chosen at random it scores {scores['random']}"
    if "highest variance" in scores:
        answer += f"; choosing the highest variance, {scores['highest variance']}"
    summary = ", ".join(f"{name} {score}" for name, score in scores.items())
    learning_figure = Figure(
        "learning",
        "Accuracy as labels are added",
        _build_learning_marks(results),
        Axis("labels", (INITIAL_LABEL_COUNT, LABEL_COUNT)),
        Axis("test accuracy", (0.2, 0.95) if max(final.values()) > 0.45 else (0.0, 0.5)),
        description=f"Test accuracy against the number of labels. At the end: {summary}.",
        width=1.7,
    )
    return View(
        [learning_figure, _build_choices(results)],
        answer=f"{answer}.",
        caption=(
            f"Labels are costly, so each strategy may label only {LABEL_COUNT} of 3,000 images, "
            "one at a time. The highest variance picks the most unusual images, which may say "
            "little about the rest. The *margin* is the gap between the top two outputs. Bands "
            "are ±1 standard deviation over four runs."
        ),
        readouts=[Readout(name.capitalize(), value, ".1%") for name, value in final.items()],
        code=build_snippet(
            state.network,
            f"""
            from nngp_core.experiments import labelling
            results = compute_cached(labelling.learning_curves, net, {state[DATASET]!r})
            learning = results["smallest margin"].accuracy.mean(axis=0)[{INITIAL_LABEL_COUNT - 1}:]
            choices = results["smallest margin"].selected_images.pixels[:{PICTURE_COUNT}]""",
        ),
    )


def _build_learning_marks(results: dict[str, LearningCurves]) -> list[Mark]:
    counts = np.arange(INITIAL_LABEL_COUNT, LABEL_COUNT + 1)
    marks: list[Mark] = []
    for (name, result), (color, dash) in zip(results.items(), STRATEGY_STYLES, strict=False):
        accuracy = result.accuracy[:, counts - 1]
        mean = accuracy.mean(axis=0)
        band = build_band(f"{name}, ±1 sd", counts, mean, accuracy.std(axis=0), color)
        marks += [replace(band, legend=False), Line(name, counts, mean, color, dash=dash)]
    return marks


def _build_choices(results: dict[str, LearningCurves]) -> Figure:
    height = ROW_HEIGHT * len(labelling.STRATEGIES)
    marks: list[Mark] = []
    for row, (name, result) in enumerate(results.items()):
        top, images = height - ROW_HEIGHT * row - 0.7, result.selected_images[:PICTURE_COUNT]
        marks += [
            Labels("headings", 0.05, top, text=[name], align="left", offset=(0.0, 0.7)),
            build_picture_grid(name, images, PICTURE_COUNT, (0, PICTURE_COUNT), (top - 1, top)),
        ]
    title = "The first images that each strategy picks"
    table = [(name, run.selected_images.labels.tolist()) for name, run in results.items()]
    classes = "; ".join(f"{name}: {labels[:PICTURE_COUNT]}" for name, labels in table)
    description = f"{title}, by class number. {classes}."
    figure = build_diagram("choices", title, marks, (PICTURE_COUNT, height), description)
    return replace(figure, table=table)
