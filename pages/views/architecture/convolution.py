"""The similarity of a digit to its shifted copies, under dense and convolutional kernels."""

from itertools import compress

import numpy as np

from nngp_core import Network
from nngp_core.arrays import Array
from nngp_core.experiments import shifted_digits as experiment
from nngp_core.experiments.shifted_digits import MAX_SHIFT, SHIFTS, TEST_SHIFTS
from pages.model import colors
from pages.model.figure import Axis, Figure, Handle
from pages.model.formatting import describe_network, format_count, format_fixed, format_percent
from pages.model.jobs import Cost
from pages.model.marks import Bars, Heatmap, Labels, Line, Mark, Points
from pages.model.setting_types import IntegerSetting
from pages.model.state import State
from pages.model.view import View
from pages.views.architecture.diagram import Row, build_diagram_figure
from pages.views.common.axes import build_hidden_axis
from pages.views.common.marks import build_rule
from pages.views.common.snippet import build_snippet

SHIFT = IntegerSetting("shift", "Shift", 4, -MAX_SHIFT, MAX_SHIFT, help="In pixels, out of 28.")
DIGIT = IntegerSetting("digit", "Digit", 2, 0, 9)
NAMES = ("dense", "flattened", "pooled")
COLORS = (colors.GUIDE, colors.ACCENT, colors.GP)


def build_convolution_view(state: State) -> View:
    network, digit, shift = state.network, state[DIGIT], state[SHIFT]
    images = state.jobs.compute(experiment.load_example_digits, cost=Cost.MEDIUM)
    curves = state.jobs.compute(
        experiment.compute_shift_similarity, network, digit, cost=Cost.MEDIUM
    )
    answer = _describe_similarity(curves[:, SHIFTS.index(shift)], shift)
    return View(
        [
            _build_digit_figure(images[digit], digit, shift),
            _build_similarity_figure(curves, shift, answer.replace("*", "")),
            _build_networks_figure(network),
            _build_accuracy_figure(),
        ],
        answer=answer,
        caption=(
            "A convolution applies the same filters everywhere. Flattening its result keeps each "
            "position separate, as a dense network does, while pooling averages over positions. "
            f"The accuracies are recorded at 14 × 14, for {experiment.TRAIN_COUNT} unshifted "
            f"training digits and {experiment.TEST_COUNT} test digits: "
            f"{describe_network(experiment.RECORDED_NETWORK)}."
        ),
        code=build_snippet(
            network,
            f"""
            from nngp_core.experiments import shifted_digits
            original = shifted_digits.load_example_digits()[{digit}]
            digit = shifted_digits.shift_images(original, {shift})
            curves = shifted_digits.compute_shift_similarity(net, {digit})
            similarity = curves[2]  # pooled
            accuracy = shifted_digits.read_accuracies()[2]  # recorded from predict_shifted("pool")
            """,
        ),
    )


def _describe_similarity(values: Array, shift: int) -> str:
    if names := " or ".join(compress(NAMES, np.isnan(values))):
        return f"Here no {names} network tells any two digits apart, so its curve is missing."
    dense, flattened, pooled = map(format_fixed, values)
    return (
        f"Yes: after a shift of {format_count(abs(shift), 'pixel')}, this digit’s similarity to "
        f"itself is **{pooled}** with pooling, **{flattened}** with flattening and **{dense}** in "
        "a dense network."
    )


def _build_digit_figure(original: experiment.Pixels, digit: int, shift: int) -> Figure:
    cells = np.arange(len(original)) - (len(original) - 1) / 2
    shading = np.maximum(experiment.shift_images(original, shift), original // 7)[::-1]
    axis = build_hidden_axis(-len(original) / 2, len(original) / 2)
    pixels = Heatmap(
        "pixels", cells, cells, z=shading, limits=(0, 255), scale=colors.GRAYS, colorbar=False
    )
    frame = len(original) / 2 * np.array([[-1, 1, 1, -1, -1], [-1, -1, 1, 1, -1]])
    return Figure(
        "digit",
        "Drag the digit sideways",
        [pixels, Line("frame", frame[0], frame[1], width=1, legend=False, clip=False)],
        axis,
        axis,
        description=f"A handwritten {digit}, shifted by {shift}, over a faint unshifted copy.",
        aspect=1,
        width=0.7,
        handles=[Handle(SHIFT, "x", is_relative=True)],
    )


def _build_similarity_figure(curves: Array, shift: int, description: str) -> Figure:
    lowest = min(np.floor(4 * np.nan_to_num(curves).min()) / 4, -0.25)
    marks: list[Mark] = [
        build_rule("selected shift", shift, [lowest, 1.1]),
        Line("another digit", [-MAX_SHIFT, MAX_SHIFT], 0, width=1, legend=False),
    ]
    for name, curve, color in zip(NAMES, curves, COLORS, strict=True):
        marks.append(Line(name, SHIFTS, curve, color))
        if not np.isnan(value := curve[SHIFTS.index(shift)]):
            label = f"{name}, selected"
            marks.append(Points(label, shift, value, color, size=12, outline=True, legend=False))
    note = "as different as another digit"
    marks.append(Labels("zero", 0, 0, text=[note], offset=(0, -0.9), size=0.9))
    return Figure(
        "similarity",
        "Its similarity to the unshifted digit",
        marks,
        Axis("shift in pixels", (-MAX_SHIFT - 0.4, MAX_SHIFT + 0.4)),
        Axis("", (lowest, 1.1)),
        description=description,
        width=1.1,
        handles=[Handle(SHIFT, "x")],
    )


def _build_networks_figure(network: Network) -> Figure:
    phi, count = network.phi.label, min(network.depth, 1)
    blocks = [
        [*["linear", phi] * count, "linear"],
        *([*["convolution", phi] * count, readout, "linear"] for readout in ("flatten", "pool")),
    ]
    title = f"The networks, with {format_count(network.depth, 'hidden layer')}"
    title += " (one is drawn)" * (network.depth > 1)
    return build_diagram_figure(title, list(map(Row, NAMES, COLORS, blocks, strict=True)))


def _build_accuracy_figure() -> Figure:
    accuracies = experiment.read_accuracies()
    marks: list[Mark] = []
    for index, (name, values, color) in enumerate(zip(NAMES, accuracies, COLORS, strict=True)):
        x, labels = np.arange(2) + 0.29 * (index - 1), [format_percent(v) for v in values]
        marks += [
            Bars(name, x, values, color, thickness=0.27),
            Labels(f"{name} accuracy", x, values, text=labels, offset=(0, 0.7), size=0.85),
        ]
    summary = "; ".join(
        f"{name}, {format_percent(plain)} and {format_percent(shifted)}"
        for name, (plain, shifted) in zip(NAMES, accuracies, strict=True)
    )
    ticks = {0.0: "unshifted", 1.0: f"shifted by {TEST_SHIFTS[1]}"}
    return Figure(
        "accuracy",
        "Test accuracy (recorded)",
        marks,
        Axis("test digits", (-0.5, 1.5), ticks=ticks, grid=False),
        Axis("", (0, 1.05), ticks={0: "0", 0.5: "50%", 1: "100%"}),
        description=f"Accuracy on unshifted and on shifted digits: {summary}.",
        below=True,
    )
