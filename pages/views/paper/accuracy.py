"""The paper's table and our recorded results, as curves of accuracy against training size."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from nngp_core.activations import ACTIVATIONS
from nngp_core.data.images import DATASETS
from nngp_core.experiments import reproduce
from nngp_core.experiments.image_kernels import KERNEL_METHODS
from nngp_core.experiments.paper import load_table
from pages.model.figure import Axis, Figure
from pages.model.formatting import format_percent
from pages.model.marks import Line, Mark, Points, Symbol
from pages.model.setting_types import ChoiceSetting
from pages.model.state import State
from pages.views.common.axes import build_log_axis
from pages.views.common.snippet import build_snippet

ROWS = ChoiceSetting("rows", "Activation", "both", {"relu": "ReLU", "tanh": "tanh", "both": "Both"})
PAPER = "paper"  # the source of the reported accuracies; the others are kernel methods
RECORDED_NOTE = "Our results are recorded, by the command `nngp reproduce`."
SIZE_AXIS = build_log_axis("training images", [100, 1000, 10_000, 50_000])
ACCURACY_TICKS = {"mnist": (70, 80, 90, 100), "cifar10": (20, 30, 40, 50, 60)}
# By model: the symbol and size for each activation. A ring leaves a diamond visible.
SYMBOLS: dict[str, list[tuple[Symbol, int]]] = {
    "nngp": [("diamond", 8), ("cross", 8)],
    "trained": [("ring", 14), ("square", 7)],
}

type Accuracies = dict[int, float]  # by the number of training images


class AccuracySeries(NamedTuple):
    """One model's results from one source. The paper's are drawn as symbols, and ours as lines."""

    label: str
    model: str
    source: str
    color: str


def get_activations(state: State) -> list[str]:
    return ["relu", "tanh"] if state[ROWS] == "both" else [state[ROWS]]


def select_accuracies(model: str, source: str, dataset: str, activation: str) -> Accuracies:
    """Select the accuracies of `source`. A row that is not recorded is omitted."""
    accuracies = _load_accuracies()[source]
    return {
        row.train: accuracies[row.key]
        for row in load_table()
        if (row.model, row.dataset, row.net.activation) == (model, dataset, activation)
        and row.key in accuracies
    }


def subtract_accuracies(first: Accuracies, second: Accuracies) -> Accuracies:
    """Subtract `second` from `first`, at the sizes that both have."""
    return {size: round(first[size] - second[size], 6) for size in first if size in second}


def build_series_marks(series: AccuracySeries, curves: Mapping[str, Accuracies]) -> list[Mark]:
    """Build one mark for each activation's curve. A second line is dotted."""
    marks: list[Mark] = []
    for index, (activation, curve) in enumerate(curves.items()):
        name = series.label + (f", {ACTIVATIONS[activation].label}" if len(curves) > 1 else "")
        x, y = list(curve), list(curve.values())
        if series.source == PAPER:
            symbol, size = SYMBOLS[series.model][index]
            marks.append(Points(name, x, y, series.color, size=size, symbol=symbol))
        else:
            marks.append(Line(name, x, y, series.color, dash="dot" if index else "solid"))
    return marks


def build_accuracy_figure(
    dataset: str, all_series: Sequence[AccuracySeries], activations: Sequence[str]
) -> Figure:
    marks, ranges = [], []
    for series in all_series:
        curves = {
            a: select_accuracies(series.model, series.source, dataset, a) for a in activations
        }
        marks += build_series_marks(series, curves)
        values = [value for curve in curves.values() for value in curve.values()]
        ranges.append(
            f"{series.label}, {format_percent(min(values))} to {format_percent(max(values))}"
        )
    ticks = {percent / 100: f"{percent}%" for percent in ACCURACY_TICKS[dataset]}
    return Figure(
        dataset,
        DATASETS[dataset].label,
        marks,
        SIZE_AXIS,
        Axis("test accuracy", (min(ticks) - 0.005, max(ticks) + 0.005), ticks=ticks),
        description=f"Accuracy against the number of training images: {'; '.join(ranges)}.",
    )


def format_accuracy_code(model: str, activation: str, *parts: str) -> str:
    return build_snippet(
        None,
        f"""
        from nngp_core.experiments import reproduce
        recorded = reproduce.read(reproduce.RECORDED)  # reproduce.compute(row) recomputes one
        mnist_rows, cifar10_rows = (
            [row for row in reproduce.rows(50_000, (dataset,), ({model!r},))
             if row.net.activation == {activation!r}]
            for dataset in ("mnist", "cifar10")
        )
        mnist = [recorded[row.key].accuracy for row in mnist_rows]
        cifar10 = [recorded[row.key].accuracy for row in cifar10_rows]""",
        *parts,
        """
        sizes, paper = zip(*[(row.train, row.accuracy) for row in mnist_rows])
        plt.semilogx(sizes, mnist, "-", sizes, paper, "kD")""",
    )


@cache
def _load_accuracies() -> dict[str, dict[str, float]]:
    """Load each source's accuracies, by the key of their row."""
    return {PAPER: {row.key: row.accuracy for row in load_table()}} | {
        method: {key: r.accuracy for key, r in reproduce.read(reproduce.RECORDED, method).items()}
        for method in KERNEL_METHODS
    }
