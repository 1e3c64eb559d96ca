"""The paper's Table 2 beside our recorded results: as differences, and row by row."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import product
from statistics import mean
from typing import NamedTuple

from nngp_core import InputError
from nngp_core.activations import ACTIVATIONS
from nngp_core.data import cifar
from nngp_core.data.images import DATASETS
from nngp_core.experiments import reproduce
from nngp_core.experiments.reproduce import PaperRow, RowResult
from nngp_core.experiments.task import EXACT, PAPER_GRID
from nngp_core.runtime import progress
from pages.model import colors
from pages.model.figure import Axis, Figure
from pages.model.formatting import format_fixed
from pages.model.jobs import Cost, ResultPending
from pages.model.marks import Line, Mark, Points
from pages.model.setting_types import ChoiceSetting, TextSetting
from pages.model.state import State
from pages.model.view import Button, Disclosure, TextTable, View
from pages.views.common.axes import build_log_axis
from pages.views.common.marks import build_rule
from pages.views.common.snippet import build_snippet

ROWS = ChoiceSetting("rows", "Activation", "relu", {"relu": "ReLU", "tanh": "tanh", "both": "Both"})
RECOMPUTE = TextSetting("recompute", "Rows to recompute", "", 2000)  # keys, joined by "*"
MAX_LIVE_TRAIN = 5000  # rows up to this size take seconds
MISSING = "no record"
METHOD_CAPTION = (
    "The paper interpolates its kernel from a table of values. That approximation is why the exact "
    "kernel’s MNIST accuracies differ from the paper’s. Neither method explains the CIFAR-10 gaps, "
    "and the authors published no code that loads those images. Our results are recorded, by the "
    "command `nngp reproduce`."
)
SIZE_AXIS = build_log_axis("training images", [100, 1000, 10_000, 50_000])
MAX_TIE = 0.01  # a smaller mean difference in accuracy is described as a tie

type Curve = dict[int, float]  # by the number of training images


class Series(NamedTuple):
    model: str
    kernel_method: str | None  # None for the accuracies that the paper reports


OUR_NNGP, OUR_TRAINED = Series("nngp", EXACT), Series("trained", EXACT)
PAPER_NNGP, PAPER_TRAINED = Series("nngp", None), Series("trained", None)
PAPER_METHOD = Series("nngp", PAPER_GRID)


class Difference(NamedTuple):
    """The accuracies of `first` minus those of `second`."""

    label: str
    color: str
    first: Series
    second: Series


PAPER_LEAD = Difference("in the paper", colors.DATA, PAPER_NNGP, PAPER_TRAINED)
OUR_LEAD = Difference("in our runs", colors.GP, OUR_NNGP, OUR_TRAINED)
METHOD_GAP = Difference("NNGP, paper’s method", colors.ACCENT, PAPER_METHOD, PAPER_NNGP)
EXACT_GAP = Difference("NNGP, exact", colors.GP, OUR_NNGP, PAPER_NNGP)
TRAINED_GAP = Difference("trained", colors.TRAINED, OUR_TRAINED, PAPER_TRAINED)
GAPS = [TRAINED_GAP, EXACT_GAP, METHOD_GAP]


def build_claim_view(state: State) -> View:
    activations = ["relu", "tanh"] if state[ROWS] == "both" else [state[ROWS]]
    paper_wins, our_wins = (
        f"{sum(gap >= 0 for gap in gaps)} of {len(gaps)}"
        for gaps in (_list_gaps(lead, DATASETS, activations) for lead in (PAPER_LEAD, OUR_LEAD))
    )
    trained_gap = mean(_list_gaps(TRAINED_GAP, ["mnist"], activations))
    return View(
        [figure for dataset in DATASETS for figure in _build_figures(dataset, activations)],
        answer=_format_verdict(activations),
        caption=(
            f"The NNGP matches or beats trained networks in {paper_wins} comparisons in the paper "
            f"(Lee et al., 2018), and in {our_wins} of ours. On MNIST our trained networks trail "
            f"the paper’s by {format_fixed(-100 * trained_gap, 1)} points, which favours our NNGP. "
            "The paper’s method approximates the exact kernel. We do not know why CIFAR-10 differs."
            + (" Dotted lines are tanh." if len(activations) > 1 else "")
        ),
        code=_build_code(activations[0]),
    )


def build_table_view(state: State) -> View:
    rows = [row for row in reproduce.load_table() if row.model == "nngp"]
    accuracies, details, highlighted_index = [], [], None
    for index, row in enumerate(rows):
        label = f"{DATASETS[row.dataset].label} {row.train:,}, {row.net.phi.label}"
        network = f"{row.net.depth}, {row.net.sigma_w**2:.2f}, {row.net.sigma_b**2:.2f}"
        grid, exact = (_load_results(method).get(row.key) for method in (PAPER_GRID, EXACT))
        scores = [_format_field(result, "accuracy", 4) for result in (row, grid, exact)]
        resources = [_format_field(exact, name, 1) for name in ("seconds", "peak_gb")]
        accuracies.append((label, *scores, _build_live_cell(state, row)))
        details.append((label, network, _format_field(exact, "mse", 4), *resources))
        if row.key == state[RECOMPUTE].split("*")[-1]:
            highlighted_index = index
    header = ["Training images", "Paper", "Paper’s method", "Exact", "Live"]
    details_header = ["Training images", "Depth, σ_w², σ_b²", "MSE", "Seconds", "Peak GB"]
    details_label = "Each row’s network, and the exact kernel’s error and cost"
    return View(
        answer=_describe_agreement(),
        panel=[TextTable(header, accuracies, highlighted_index)],
        caption=f"{METHOD_CAPTION} **Run** recomputes a row now, with both methods.",
        footer=[Disclosure(details_label, [TextTable(details_header, details)])],
        code=_build_code("relu"),
    )


def _format_verdict(activations: Sequence[str]) -> str:
    leads, gaps = (
        [_list_gaps(difference, [dataset], activations) for dataset in DATASETS]
        for difference in (OUR_LEAD, METHOD_GAP)
    )
    has_lead = all(mean(values) > -MAX_TIE for values in leads)
    verdict, outcome = ("Mostly", "matches or beats") if has_lead else ("No", "trails")
    mnist, cifar10 = (
        f"**only within {format_fixed(100 * max(map(abs, values)), 1)} points**"
        if any(values)
        else "**to the last digit**"
        for values in gaps
    )
    return (
        f"**{verdict}.** In our recorded runs, a network’s Gaussian process (NNGP) {outcome} "
        "trained networks on average. With the paper’s own method, we reproduce its "
        f"NNGP accuracies {mnist} on MNIST, and {cifar10} on CIFAR-10."
    )


def _build_figures(dataset: str, activations: Sequence[str]) -> Iterator[Figure]:
    """Yield the NNGP's lead over trained networks, and our gaps to the paper."""
    for name, title, differences, ticks, limits in (
        (dataset, "NNGP minus trained", [PAPER_LEAD, OUR_LEAD], (0, 3, 6), (-0.012, 0.074)),
        (f"{dataset}_gap", "ours minus the paper’s", GAPS, (-6, -3, 0, 3), (-0.07, 0.038)),
    ):
        marks: list[Mark] = [build_rule("zero", SIZE_AXIS.range, 0.0)]
        ranges = []
        for difference in differences:
            marks += _build_difference_marks(difference, dataset, activations)
            gaps = _list_gaps(difference, [dataset], activations)
            low, high = _format_points(min(gaps)), _format_points(max(gaps))
            ranges.append(f"{difference.label}, {low} to {high}")
        labels = {tick / 100: _format_points(tick / 100, 0) for tick in ticks}
        yield Figure(
            name,
            f"{DATASETS[dataset].label} accuracy: {title}",
            marks,
            SIZE_AXIS,
            Axis("% points", limits, ticks=labels),
            description=f"In points, over all numbers of training images: {'; '.join(ranges)}.",
            below=name != dataset,
            phone_aspect=1.7,
        )


def _build_difference_marks(
    difference: Difference, dataset: str, activations: Sequence[str]
) -> Iterator[Mark]:
    for index, activation in enumerate(activations):
        curve, color = _compute_gaps(difference, dataset, activation), difference.color
        x, y = list(curve), list(curve.values())
        name = difference.label + (f", {ACTIVATIONS[activation].label}" if index else "")
        yield Line(name, x, y, color, dash="dot" if index else "solid", legend=not index)
        yield Points(f"{name}, each size", x, y, color, size=6, legend=False)


def _format_points(fraction: float, decimals: int = 1) -> str:
    return "+" * (fraction > 0) + format_fixed(100 * fraction, decimals)


@cache
def _load_results(kernel_method: str | None) -> Mapping[str, PaperRow | RowResult]:
    if kernel_method is None:
        return {row.key: row for row in reproduce.load_table()}
    return reproduce.read(reproduce.RECORDED, kernel_method)


def select_curve(series: Series, dataset: str, activation: str) -> Curve:
    results = _load_results(series.kernel_method)
    return {
        row.train: results[row.key].accuracy
        for row in reproduce.load_table()
        if (row.model, row.dataset, row.net.activation) == (series.model, dataset, activation)
        and row.key in results
    }


def _compute_gaps(difference: Difference, dataset: str, activation: str) -> Curve:
    """Compute `difference` at the sizes that both of its series have."""
    a, b = (select_curve(s, dataset, activation) for s in (difference.first, difference.second))
    return {size: round(a[size] - b[size], 6) for size in a if size in b}


def _list_gaps(
    difference: Difference, datasets: Iterable[str], activations: Sequence[str]
) -> list[float]:
    curves = (_compute_gaps(difference, *task) for task in product(datasets, activations))
    return [gap for curve in curves for gap in curve.values()]


def _describe_agreement() -> str:
    mnist, cifar10 = (_list_gaps(METHOD_GAP, [name], ["relu", "tanh"]) for name in DATASETS)
    return (
        f"With the paper’s own numerical method, **{mnist.count(0)} of our {len(mnist)}** recorded "
        "MNIST accuracies match it to the last digit. CIFAR-10 still differs, by up to "
        f"**{format_fixed(100 * max(map(abs, cifar10)), 1)} points**."
    )


def _format_field(result: PaperRow | RowResult | None, name: str, decimals: int) -> str:
    value = getattr(result, name) if result else None
    return MISSING if value is None else f"{value:.{decimals}f}"


def _build_live_cell(state: State, row: PaperRow) -> str | Button:
    if row.key not in state[RECOMPUTE].split("*"):
        changes = {RECOMPUTE.name: f"{state[RECOMPUTE]}*{row.key}".lstrip("*")}
        return Button("Run", changes) if row.train <= MAX_LIVE_TRAIN else ""
    if row.train > MAX_LIVE_TRAIN:
        return "Too large for this page: run “nngp reproduce”."
    limits, is_cifar = state.context.limits, row.dataset == "cifar10"
    max_train = limits.max_training_images or MAX_LIVE_TRAIN
    if row.train > max_train or (is_cifar and not limits.can_download):
        return "Too large for a browser: run “nngp reproduce”."
    if is_cifar and not cifar.is_present(cifar.get_data_directory()):
        return "Needs the images: run “nngp fetch cifar10”."
    cost = Cost.MEDIUM if row.train < 500 else Cost.HEAVY
    try:
        paper_grid, exact = state.jobs.compute(_recompute_row, row, cost=cost)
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


def _build_code(activation: str) -> str:
    return build_snippet(
        None,
        f"""
        from nngp_core.experiments import reproduce
        recorded = reproduce.read(reproduce.RECORDED)  # reproduce.compute(row) recomputes one
        datasets = "mnist", "cifar10"
        paper = {{row.key: row for row in reproduce.rows(50_000, datasets, ("nngp",))}}

        def get_accuracies(results, dataset, model):  # from 100 images upwards
            keys = [row.key for row in reproduce.rows(50_000, (dataset,), (model,))
                    if row.net.activation == {activation!r} and row.key in results]
            return np.array([results[key].accuracy for key in keys])

        nngp = {{name: get_accuracies(recorded, name, "nngp") for name in datasets}}
        trained = {{name: get_accuracies(recorded, name, "trained") for name in datasets}}
        mnist, cifar10 = (nngp[name][:len(trained[name])] - trained[name] for name in datasets)
        mnist_gap, cifar10_gap = (
            nngp[name] - get_accuracies(paper, name, "nngp") for name in datasets
        )""",
    )
