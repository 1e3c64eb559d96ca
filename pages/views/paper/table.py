"""The table: the paper's accuracy, its method's and the exact kernel's, row by row."""

from functools import cache

from nngp_core import InputError
from nngp_core.data import cifar
from nngp_core.data.images import DATASETS
from nngp_core.experiments import reproduce
from nngp_core.experiments.image_kernels import EXACT, PAPER_GRID
from nngp_core.experiments.paper import PaperRow
from nngp_core.experiments.reproduce import RowComparison, RowResult
from nngp_core.runtime import progress
from pages.model.jobs import ResultPending
from pages.model.setting_types import TextSetting
from pages.model.state import State
from pages.model.view import Button, Disclosure, TextTable, View
from pages.views.paper.accuracy import format_accuracy_code
from pages.views.paper.methods import EXPLANATION, describe_agreement

RECOMPUTE = TextSetting("recompute", "Rows to recompute", "", 2000)  # keys, joined by "*"
MAX_LIVE_TRAIN = 5000  # rows up to this size take seconds
HEADER = ["Training images", "Paper", "Paper’s method", "Exact", "Live"]
DETAILS_HEADER = ["Training images", "Depth, σ_w², σ_b²", "MSE", "Seconds", "Peak GB"]
MISSING = "no record"

_load_comparisons = cache(reproduce.compare_with_paper)


def build_table_view(state: State) -> View:
    comparisons = _load_comparisons()
    keys = [comparison.row.key for comparison in comparisons]
    rows = [
        [
            _format_label(comparison.row),
            f"{comparison.row.accuracy:.4f}",
            _format_accuracy(comparison.paper_grid),
            _format_accuracy(comparison.exact),
            _build_live_cell(state, comparison.row),
        ]
        for comparison in comparisons
    ]
    last_key = state[RECOMPUTE].split("*")[-1]
    selected = keys.index(last_key) if last_key in keys else None
    details = TextTable(DETAILS_HEADER, list(map(_format_details, comparisons)))
    return View(
        answer=describe_agreement(["relu", "tanh"]),
        panel=[TextTable(HEADER, rows, selected)],
        caption=f"{EXPLANATION} **Run** recomputes a row now, with both methods.",
        footer=[Disclosure("Each row’s network, and the exact kernel’s error and cost", [details])],
        code=format_accuracy_code("nngp", "relu"),
    )


def _build_live_cell(state: State, row: PaperRow) -> str | Button:
    if row.key not in state[RECOMPUTE].split("*"):
        changes = {RECOMPUTE.name: f"{state[RECOMPUTE]}*{row.key}".lstrip("*")}
        return Button("Run", changes) if row.train <= MAX_LIVE_TRAIN else ""
    limits = state.context.limits
    if row.train > MAX_LIVE_TRAIN:
        return "Too large for this page: run “nngp reproduce”."
    is_cifar = row.dataset == "cifar10"
    if (is_cifar and not limits.can_download) or row.train > (
        limits.max_training_images or MAX_LIVE_TRAIN
    ):
        return "Too large for a browser: run “nngp reproduce”."
    if is_cifar and not cifar.is_present(cifar.get_data_directory()):
        return "Needs the images: run “nngp fetch cifar10”."
    try:
        paper_grid, exact = state.jobs.compute(_recompute_row, row, cost=1.0 + row.train / 1000)
    except ResultPending:
        return "Computing…"
    except InputError:  # its message may have paths of the server, which a visitor must not see
        return "It failed here: “nngp reproduce” gives the cause."
    return f"{paper_grid:.4f} and {exact:.4f}"


def _recompute_row(row: PaperRow) -> list[float]:
    accuracies = []
    for index, method in enumerate((PAPER_GRID, EXACT)):
        with progress.weighted_span(index, [1, 1]):
            accuracies.append(reproduce.compute(row, method).accuracy)
    return accuracies


def _format_label(row: PaperRow) -> str:
    return f"{DATASETS[row.dataset].label} {row.train:,}, {row.net.phi.label}"


def _format_accuracy(result: RowResult | None) -> str:
    return f"{result.accuracy:.4f}" if result else MISSING


def _format_details(comparison: RowComparison) -> list[str]:
    network, result = comparison.row.net, comparison.exact
    settings = f"{network.depth}, {network.sigma_w**2:.2f}, {network.sigma_b**2:.2f}"
    values = (result.mse, result.seconds, result.peak_gb) if result else (None,) * 3
    cells = [
        MISSING if value is None else f"{value:.{decimals}f}"
        for value, decimals in zip(values, (4, 1, 1), strict=True)
    ]
    return [_format_label(comparison.row), settings, *cells]
