"""The first tab: variance and error for single test images, in the paper's bins, or by class."""

import math
from dataclasses import replace

import numpy as np

from nngp_core.arrays import Indices, split_range
from nngp_core.data.images import CLASS_COUNT, DATASETS, Images
from nngp_core.experiments.evaluate import Evaluation
from nngp_core.experiments.reproduce import get_reported_metrics
from nngp_core.experiments.task import select_images
from nngp_core.kernels import TILE_SIZE
from nngp_core.kernels.recursion import compute_gram
from nngp_core.runtime import parallel
from pages.model import colors
from pages.model.figure import Axis, Editor, Figure
from pages.model.formatting import format_fixed, format_number, format_percent
from pages.model.marks import Labels, Line, Mark, Pictures, Points, Polygon
from pages.model.readout import Readout
from pages.model.setting_types import ChoiceSetting, PointsSetting
from pages.model.settings import DATASET, TEST, TRAIN
from pages.model.state import State
from pages.model.view import Button, Disclosure, Paragraph, View
from pages.views.common.axes import build_hidden_axis, compute_axis_limit
from pages.views.uncertainty.diagrams import build_diagram, build_output_bars, build_picture_grid
from pages.views.uncertainty.evaluation import (
    NOISE_SHARE,
    UNRESOLVED_MESSAGE,
    build_evaluation_snippet,
    describe_regularization,
    evaluate_network,
    get_fit_cost,
)

GROUPING = ChoiceSetting(
    "grouping", "Show", "none", {"none": "Each image", "bins": "Bins", "classes": "Classes"}
)
# One row: two opposite corners of a rectangle, which coincide after a click.
BRUSH = PointsSetting(
    "brush", "Selection", (), (-1e305, 1e305), (-1e305, 1e305), 2, points_per_row=2
)
COLUMN_COUNT, ROW_COUNT = 5, 4  # of the selected images
ROW_HEIGHT = 1.75  # a picture of side 1, its outputs and its label


def build_examples_view(state: State) -> View:
    is_grouped = state[GROUPING] != "none"
    result = evaluate_network(state, requires_ranking=state[GROUPING] != "bins")
    view = (_build_group_view if is_grouped else _build_image_view)(state, result)
    regularization = Paragraph(describe_regularization(result.jitter, result.prior_variance))
    return replace(
        view,
        footer=[Disclosure("More settings", [TEST, NOISE_SHARE, regularization])],
        code=build_evaluation_snippet(state, view.code),
    )


def _build_image_view(state: State, result: Evaluation) -> View:
    noun = "digit" if state[DATASET] == "mnist" else "image"
    selected = _select_brushed(state, result)
    sure = int(result.variance.argmin())
    unsure = int(selected[0] if len(selected) else result.variance.argmax())
    unsure_title = ["Least sure", "Your pick", "Worst selected"][min(len(selected), 2)]

    is_wrong = ~result.is_correct[np.argsort(result.variance)]
    low, high = (float(half.mean()) for half in np.array_split(is_wrong, 2))
    standard_error = 2 * math.sqrt(result.accuracy * (1 - result.accuracy) / len(is_wrong))
    verdict = "Only partly" if high - low > 2 * standard_error else "Not clearly, at these settings"
    return View(
        [
            # The first row also holds the legends, so it is taller.
            replace(_build_example(state, result, "sure", "Surest", sure), height=1.1),
            replace(_build_example(state, result, "unsure", unsure_title, unsure), below=True),
            _build_scatter(state, result, np.array([sure, unsure]), f"Every test {noun}"),
        ],
        answer=(
            f"{verdict}: the Gaussian process (GP) misreads {format_percent(low, 0)} of the "
            f"{noun}s that it is surer about, and {format_percent(high, 0)} of the other half."
        ),
        caption=(
            f"This is regression again. A whole {noun} is one input, and each of the ten outputs "
            "is its own regression, towards 0.9 for the right class and −0.1 for the others. The "
            "tallest bar is the answer. As on a curve, the *variance* is small near the training "
            f"data and large far from it. Click a dot to see its {noun}."
        ),
        readouts=[
            Readout("Accuracy", result.accuracy, ".1%"),
            Readout("Variance and error correlate", result.image_correlation, ".2f"),
        ],
        buttons=[_build_clear_button(state)],
        code=f"""
            sure = result.outputs[result.variance.argmin()]
            unsure = result.outputs[{unsure if len(selected) else "result.variance.argmax()"}]
            scatter = result.squared_error[result.is_correct]""",
    )


def _build_group_view(state: State, result: Evaluation) -> View:
    count, order = COLUMN_COUNT * ROW_COUNT, np.argsort(result.variance, stable=True)
    reported = get_reported_metrics(state.network, state[DATASET], state[TRAIN])
    paper = {key: f" (paper {v:.4f})" for key, v in reported.items() if not state[NOISE_SHARE]}
    if state[GROUPING] == "classes":
        names = DATASETS[state[DATASET]].classes
        members = [order[result.images.labels[order] == label] for label in range(CLASS_COUNT)]
        means = np.transpose(
            [(result.variance[m].mean(), result.squared_error[m].mean()) for m in members]
        )
        shown = np.array([indices[end] for end in (0, -1) for indices in members])
        title = "Each class’s surest, then least sure"
        lowest, highest = names[means[0].argmin()], names[means[0].argmax()]
        answer = f"It is most certain about the class “{lowest}”, and least about “{highest}”."
        labels = [Labels("classes", *means, text=names, offset=(0, 0.8), bold=True)]
        grouping, ranges = "By class", [(0.9 * row.min(), 1.1 * row.max()) for row in means]
        code = "bins = [result.squared_error[result.images.labels == c].mean() for c in range(10)]"
    else:
        shown, title, labels = order[::-1][:count], "The highest variances", []
        means, answer = np.array(result.bins()), _describe_correlations(result)
        limits = _compute_scatter_limits(result)[0], compute_axis_limit(means[1].max(), 0.06)
        grouping, ranges = "In bins of 100", [(0.0, limit) for limit in limits]
        code = "_, bins = result.bins()"
    if len(selected := _select_brushed(state, result)):
        shown, title = selected[:count], f"{len(selected):,} selected"
        title = f"The worst {count} of {title}" if len(selected) > count else title
    caption = (
        "The paper plots bins, since averaging removes most of the scatter. Drag over the dots to "
        "see their images, each with its ten outputs, its label and an arrow to any wrong answer."
    )
    if state.network.phi.growth == "homogeneous":
        caption += " With this activation σ_w mostly rescales the kernel, which changes no answer."
    marks = [Points("means", means[0], means[1], colors.GP, legend=False), *labels]
    x, y = Axis("variance", ranges[0]), Axis("squared error", ranges[1])
    description = f"The mean squared error against the mean variance of each group. {answer}"
    all_images = {TEST.name: str(TEST.maximum)} if state[TEST] < TEST.maximum else {}
    return View(
        [
            _build_scatter(state, result, shown, "Image by image"),
            _build_selection(state, result, shown, title),
            Figure("bins", grouping, marks, x, y, description=description, width=0.75),
        ],
        answer=answer,
        caption=caption,
        readouts=[
            Readout("Accuracy", result.accuracy, ".4f", paper.get("accuracy", "")),
            Readout("Mean squared error", result.mse, ".4f"),
            Readout("Correlation in bins", result.correlation, ".4f", paper.get("correlation", "")),
        ],
        buttons=[Button("Use all test images", all_images), _build_clear_button(state)],
        code=f"""
            {code}
            selection = result.images.pixels[{shown.tolist()}]
            scatter = result.squared_error[result.is_correct]""",
    )


def _describe_correlations(result: Evaluation) -> str:
    if not result.is_resolved:
        return UNRESOLVED_MESSAGE
    if result.image_correlation is None:
        return "Every image has the same error, to rounding, so the variance cannot predict it."
    text = f"Image by image, variance and error correlate {format_fixed(result.image_correlation)}"
    if result.correlation is None:
        return f"{text}; a correlation in bins needs at least 300 test images."
    verdict = "means" if result.correlation > 0.8 else "does not reliably mean"
    return (
        f"On average, a larger variance {verdict} a larger error: in bins of 100 images they "
        f"correlate {format_fixed(result.correlation)}. {text}."
    )


def _compute_scatter_limits(result: Evaluation) -> tuple[float, float]:
    """Return limits that are rounded up, so that the axes seldom move."""
    error_limit = compute_axis_limit(result.squared_error.max(), 0.2)
    return float(2.0 ** np.ceil(np.log2(result.variance.max() or 1.0))), error_limit


def _select_brushed(state: State, result: Evaluation) -> Indices:
    """Select the images inside the brush, or the one nearest to a click, largest error first."""
    if not state[BRUSH]:
        return np.zeros(0, dtype=np.intp)
    (x0, y0, x1, y1), x, y = state[BRUSH][0], result.variance, result.squared_error
    if (x0, y0) == (x1, y1):
        width, height = _compute_scatter_limits(result)
        x0, y0 = np.clip(x0, 0, width), np.clip(y0, 0, height)
        return np.argsort(np.hypot((x - x0) / width, (y - y0) / height))[:1]
    is_inside = (min(x0, x1) <= x) & (x <= max(x0, x1)) & (min(y0, y1) <= y) & (y <= max(y0, y1))
    indices = np.flatnonzero(is_inside)
    return indices[np.argsort(-y[indices])]


def _build_clear_button(state: State) -> Button:
    return Button("Clear selection", {BRUSH.name: ""} if state[BRUSH] else {})


def _build_scatter(state: State, result: Evaluation, shown: Indices, title: str) -> Figure:
    """Build the scatter, with a ring around each of the images `shown` in other figures."""
    x, y, is_correct = result.variance, result.squared_error, result.is_correct
    marks: list[Mark] = [
        Points("right", x[is_correct], y[is_correct], colors.GP, size=5, opacity=0.5),
        Points("wrong", x[~is_correct], y[~is_correct], colors.ACCENT, size=7, symbol="diamond"),
        Points("pictured", x[shown], y[shown], colors.DATA, size=12, symbol="ring"),
    ]
    for x0, y0, x1, y1 in state[BRUSH]:
        if (x0, y0) != (x1, y1):  # a click selects without a rectangle
            corners = [x0, x1, x1, x0], [y0, y0, y1, y1]
            marks.insert(0, Polygon("brush", *corners, colors.DATA, opacity=0.12, legend=False))
    if state[BRUSH] and not len(_select_brushed(state, result)):
        title = "No image is inside the selection"  # a warning would move the plot during a drag
    variance_limit, error_limit = _compute_scatter_limits(result)
    return Figure(
        "scatter",
        title,
        marks,
        Axis("variance (how unsure)", (0.0, variance_limit)),
        Axis("squared error", (0.0, error_limit)),
        description=(
            f"The squared error against the variance of {len(x):,} test images, of which "
            f"{int(np.sum(~is_correct)):,} are classified wrongly. The correlation is "
            f"{format_fixed(result.image_correlation)}."
        ),
        editor=Editor(BRUSH, "brush"),
    )


def _find_neighbors(dataset: str, train: int, test: int) -> tuple[Images, Indices]:
    """Return the training images, and for each test image the four with the highest cosine.

    A dense network's kernel increases with a positive cosine, so these do not depend on it.
    """
    train_images, test_images = select_images(dataset, train, test)
    x = train_images.x

    def rank_batch(batch: slice) -> Indices:
        return np.argsort(-compute_gram(test_images[batch].x, x), axis=1)[:, :4].copy()

    batches = parallel.map_in_parallel(rank_batch, split_range(test, TILE_SIZE))
    return train_images, np.concatenate(batches)


def _build_example(state: State, result: Evaluation, name: str, title: str, index: int) -> Figure:
    """Build a diagram of one test image, its ten outputs and its most similar training images."""
    task = state[DATASET], state[TRAIN], len(result.variance)
    train, neighbor_indices = state.jobs.compute(_find_neighbors, *task, cost=get_fit_cost(state))
    classes, neighbors = DATASETS[state[DATASET]].classes, train[neighbor_indices[index]]
    image, outputs = result.images[index : index + 1], result.outputs[index]
    answer, label = int(outputs.argmax()), int(image.labels[0])
    verdict = "correctly" if answer == label else f"but it is {classes[label]}"
    title = f"{title}: read as {classes[answer]}, {verdict}"
    variance = f"variance {format_number(result.variance[index], 2)}"
    # Names of more than one character would overlap, so only the answer is named.
    named = list(range(CLASS_COUNT)) if max(map(len, classes)) == 1 else [answer]
    # x is in units of the bars' spacing, and y in those of the outputs.
    left, right, label_y, heading_y, picture_range = -6.2, 15.6, -0.36, 1.32, (-0.22, 1.18)
    peak = np.clip(outputs[answer], 0.0, 1.0)
    marks = [
        build_picture_grid("input", image, 1, (left, -1.2), picture_range),
        build_output_bars(outputs, colors.GP if answer == label else colors.ACCENT),
        Line("zero", [-0.6, CLASS_COUNT - 0.4], 0.0, width=1.0, legend=False),
        Labels("classes", named, label_y, text=[classes[i] for i in named], bold=True),
        Labels("largest", answer, peak, text=[format_fixed(outputs[answer])], offset=(0.0, 0.7)),
        build_picture_grid("similar", neighbors, 2, (10.3, right), picture_range),
        Labels("variance", left, heading_y, text=[variance], align="left", bold=True),
        Labels("headings", [-3.7, 4.5], [label_y, heading_y], text=["the input", "ten outputs"]),
        Labels("headings", 12.95, [heading_y, label_y], text=["most similar", "in training"]),
    ]
    similar = ", ".join(classes[label] for label in neighbors.labels)
    description = (
        f"{title}, with {variance} and a largest output of {format_fixed(outputs[answer])}. Most "
        f"similar in training: {similar}."
    )
    x, y = build_hidden_axis(left, right), build_hidden_axis(-0.48, 1.45)
    return Figure(name, title, marks, x, y, description=description, width=1.4, phone_aspect=2.4)


def _build_selection(state: State, result: Evaluation, shown: Indices, title: str) -> Figure:
    classes, images = DATASETS[state[DATASET]].classes, result.images[shown]
    rows, columns = np.divmod(np.arange(len(shown)), COLUMN_COUNT)
    x, top = columns + 0.5, (ROW_COUNT - rows) * ROW_HEIGHT
    captions = [
        classes[label] + ("" if answer == label else f" → {classes[answer]}")
        for label, answer in zip(images.labels, result.predicted[shown], strict=True)
    ]
    # Each output is a vertical line from its picture's baseline.
    bar_x = np.ravel(x[:, None] + np.linspace(-0.4, 0.4, CLASS_COUNT))[:, None]
    heights = 0.32 * np.clip(result.outputs[shown], -0.2, 1.0).reshape(-1, 1)
    bar_y = np.repeat(top - 1.32, CLASS_COUNT)[:, None] + heights * [0, 1]
    font_size = 1.0 if state[DATASET] == "mnist" else 0.7
    marks: list[Mark] = [
        Pictures("images", x, top - 0.48, pixels=images.pixels, size=(0.92, 0.92)),
        Line("outputs", bar_x, bar_y, colors.GP, width=3.5, legend=False),
        Labels("labels", x, top - 1.54, text=captions, size=font_size),
    ]
    table = [
        ("label", [classes[label] for label in images.labels]),
        ("variance", result.variance[shown].tolist()),
        *zip([f"output {c}" for c in classes], result.outputs[shown].T.tolist(), strict=True),
    ]
    description = f"{title}, each with its label and any wrong answer: {', '.join(captions)}."
    size = COLUMN_COUNT, ROW_COUNT * ROW_HEIGHT
    figure = build_diagram("selection", title, marks, size, description)
    return replace(figure, width=0.8, table=table)
