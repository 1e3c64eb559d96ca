"""The commands that run an experiment or fetch its data, and their options and progress bar."""

import json
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import click
lazy import psutil
lazy from tqdm import tqdm

from nngp_core.data import cifar
from nngp_core.data.images import DATASETS, load
from nngp_core.errors import InputError
from nngp_core.experiments.task import (
    EXACT,
    KERNEL_METHODS,
    NO_INFORMATION_MESSAGE,
    validate_task_memory,
)
from nngp_core.network import AnyNetwork, ConvNetwork, Network
from nngp_core.runtime import progress
from pages.model import settings
from pages.model.setting_types import Setting
lazy from nngp_core.data import tables
lazy from nngp_core.data.download import fetch_cifar
lazy from nngp_core.experiments import evaluate as protocol
lazy from nngp_core.experiments import regress as regression
lazy from nngp_core.experiments import reproduce as reproduction

type Decorator = Callable[[Callable[..., None]], Callable[..., None]]

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
kernel_method_option = click.option(
    "--kernel-method",
    type=click.Choice(KERNEL_METHODS),
    default=EXACT,
    show_default=True,
    help="paper-grid uses the tabulated kernel and the jitter of Lee et al.",
)

BAR_FORMAT = "{desc} {percentage:3.0f}% |{bar}| {elapsed}<{remaining}"

TRAIN = replace(settings.TRAIN, maximum=50_000)
ARCHITECTURES: dict[str, type[AnyNetwork]] = {"dense": Network, "conv": ConvNetwork}

# Messages name an option by its label on the page.
FLAGS_BY_LABEL = {
    "Column for x": "--x",
    "Column for y": "--y",
    "Group": "--group",
    "Sheet": "--sheet",
    "Header line": "--header-line",
    "Decimal mark": "--decimal",
    "Encoding": "--encoding",
    "Logarithmic x": "--log-x",
}

MODELS = "nngp", "trained"
HEADER = f"{'row':<28}{'ours':>7}{'paper':>8}{'MSE':>8}{'seconds':>9}{'GB':>7}{'jitter':>9}"


def setting_options(*settings: Setting[Any], **defaults: object) -> Decorator:
    """Create one option per setting. `defaults` overrides default values by setting name."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for setting in reversed(settings):
            command = click.option(
                "--" + setting.name.replace("_", "-"),
                type=setting.parse,
                default=setting.format(defaults.get(setting.name, setting.default)),
                show_default=True,
                metavar="VALUE",
                help=f"{setting.help} It must be {setting.allowed}.",
            )(command)
        return command

    return decorate


@contextmanager
def show_progress(label: str) -> Iterator[None]:
    """Write the estimate of long work to standard error, and a bar if that is a terminal."""
    bar = tqdm(total=1.0, desc=label, bar_format=BAR_FORMAT, delay=0.5, leave=False, disable=None)
    estimator = progress.DurationEstimator(partial(tqdm.write, file=sys.stderr))

    def update_progress(fraction: float) -> None:
        bar.update(max(fraction - bar.n, 0.0))
        estimator(fraction)

    with bar, progress.listen(update_progress):
        yield


@dataclass
class PeakMemory:
    byte_count: int


@contextmanager
def measure_peak_memory() -> Iterator[PeakMemory]:
    """Sample the resident set size in a thread, and keep its maximum in the yielded object."""
    process, finished = psutil.Process(), threading.Event()
    peak = PeakMemory(process.memory_info().rss)

    def sample_memory() -> None:
        while not finished.wait(timeout=0.02):
            peak.byte_count = max(peak.byte_count, process.memory_info().rss)

    threading.Thread(target=sample_memory, daemon=True).start()
    try:
        yield peak
    finally:
        finished.set()


@click.command()
@setting_options(settings.DATASET, TRAIN, settings.TEST, test=10_000)
@setting_options(*settings.NETWORK)
@click.option(
    "--architecture",
    type=click.Choice(list(ARCHITECTURES)),
    default="dense",
    show_default=True,
    help="Fully connected, or convolutional, which is much slower.",
)
@click.option("--residual-scale", type=float, help="Dense: add residual connections of this scale.")
@click.option("--layer-norm", is_flag=True, default=None, help="Dense: add layer normalisation.")
@click.option("--filter-size", type=int, help="Convolutional: the filters' side.  [default: 3]")
@click.option(
    "--readout",
    type=click.Choice(["flatten", "pool"]),
    help="Convolutional: flattening, or global average pooling.  [default: flatten]",
)
@kernel_method_option
@json_option
def evaluate(
    dataset: str, train: int, test: int, kernel_method: str, as_json: bool, **options: Any
) -> None:
    """Classify images by GP regression, as Lee et al. do."""
    architecture = options.pop("architecture")
    network_type = ARCHITECTURES[architecture]
    given = {name: value for name, value in options.items() if value is not None}
    for name in given.keys() - {field.name for field in fields(network_type)}:
        raise InputError(
            f"--{name.replace('_', '-')} does not apply to --architecture {architecture}: remove "
            "it, or choose the other architecture."
        )
    network = network_type(**given)
    with show_progress("Evaluating"):
        result = protocol.evaluate(network, dataset, train, test, kernel_method=kernel_method)
    if not result.is_informative:
        click.echo(NO_INFORMATION_MESSAGE, err=True)
    metrics = {"accuracy": result.accuracy, "mse": result.mse, "correlation": result.correlation}
    if as_json:
        click.echo(json.dumps(metrics))
    else:
        reported = reproduction.get_reported_metrics(network, dataset, train)
        for name, value in metrics.items():
            text = "undefined" if value is None else f"{value:.4f}"
            comparison = f"  (paper {reported[name]:.4f})" if name in reported else ""
            click.echo(f"{name:<12}{text}{comparison}")
    click.echo(
        f"{'jitter':<12}{result.jitter:.3g}  (added to a prior variance of "
        f"{result.prior_variance:.3g})",
        err=as_json,
    )


@click.command()
@click.argument("file", type=click.File("rb"))
@click.option("--x", metavar="COLUMN", help="The input column: numbers, dates or times.")
@click.option("--y", metavar="COLUMN", help="The output column.")
@click.option(
    "--group",
    metavar="VALUE",
    multiple=True,
    help="Fit only the rows with this label. Repeat it for another column.  [default: all rows]",
)
@click.option("--sheet", metavar="NAME", help="The workbook's sheet.  [default: the active one]")
@click.option(
    "--header-line",
    type=click.IntRange(min=0),
    metavar="N",
    help="The line of the columns' names, or 0 for none.  [default: detected]",
)
@click.option(
    "--decimal", type=click.Choice([".", ","]), help="The decimal mark.  [default: detected]"
)
@click.option(
    "--encoding",
    metavar="NAME",
    help="A text file's encoding, such as cp949.  [default: UTF-8, or else Windows-1252]",
)
@click.option("--log-x", is_flag=True, help="Fit against the logarithm of x.")
@setting_options(*settings.NETWORK, sigma_b=1.0)
@json_option
def regress(
    file: BinaryIO,
    x: str | None,
    y: str | None,
    group: tuple[str, ...],
    log_x: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Fit a curve to two columns of a CSV or xlsx FILE."""
    network = Network(**{setting.name: options.pop(setting.name) for setting in settings.NETWORK})
    content, name = file.read(tables.MAX_BYTES + 1), getattr(file, "name", "")
    try:
        with show_progress("Fitting"):
            with progress.span(0.0, 0.7):
                table = tables.read_table(content, name, **options)
            with progress.span(0.7, 1.0):
                series = table.series(x, y, group=group)
            result = regression.regress(network, series, log_x)
    except InputError as error:
        raise InputError(_replace_labels(str(error))) from error
    for note in (series.description, *series.notes, result.summary, *result.notes):
        click.echo(_replace_labels(note), err=True)
    grid = {"x": series.format_x(result.x), "mean": result.mean.tolist(), "sd": result.sd.tolist()}
    if as_json:
        counts = {"rows": result.row_count, "skipped": series.skipped_count}
        names = {"x_column": series.x_name, "y_column": series.y_name}
        click.echo(json.dumps(grid | counts | names))
    else:
        # The output holds no text from the file, so nothing needs quoting or escaping.
        for row in (grid, *zip(*grid.values(), strict=True)):
            click.echo(",".join(str(value).removesuffix(".0") for value in row))


def _replace_labels(message: str) -> str:
    for label, flag in FLAGS_BY_LABEL.items():
        message = message.replace(f"“{label}”", flag)
    return message


@click.command()
@click.option("--max-train", default=50_000, show_default=True, help="Omit larger rows.")
@click.option("--dataset", type=click.Choice(list(DATASETS)), help="Only this image set.")
@click.option("--model", type=click.Choice(MODELS), help="Only the rows of this model.")
@kernel_method_option
@click.option(
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    default="nngp-results.jsonl",
    show_default=True,
    help="Each finished row is saved here. Rows that it already holds are not recomputed.",
)
def reproduce(
    max_train: int, dataset: str | None, model: str | None, kernel_method: str, output: Path
) -> None:
    """Recompute the accuracy table of Lee et al."""
    datasets = (dataset,) if dataset else tuple(DATASETS)
    if not dataset and not cifar.is_present(cifar.get_data_directory()):
        click.echo("Omitting CIFAR-10: run `nngp fetch cifar10` first to include it.", err=True)
        datasets = ("mnist",)
    rows = reproduction.rows(max_train, datasets, (model,) if model else MODELS)
    if not rows:
        raise InputError("--max-train must be at least 100, the table's smallest size.")
    saved = reproduction.read(output, kernel_method)
    for row in rows:
        if row.key not in saved:
            validate_task_memory(row.dataset, row.train, reproduction.TEST_COUNT)
            output.touch()  # an unwritable file fails here, before any row is computed

    click.echo(HEADER)
    for row_number, row in enumerate(rows, 1):
        result = saved.get(row.key)
        if result is None:
            with (
                show_progress(f"{row_number}/{len(rows)} {row.key}"),
                measure_peak_memory() as peak,
            ):
                result = reproduction.compute(row, kernel_method)
            result = replace(result, peak_gb=round(peak.byte_count / 1e9, 2))
            reproduction.save_result(output, result)
        click.echo(_format_row(row, result))


def _format_row(row: reproduction.PaperRow, result: reproduction.RowResult) -> str:
    peak_gb = "" if result.peak_gb is None else f"{result.peak_gb:.2f}"
    jitter = "" if result.jitter is None else f"{result.jitter:.0e}"
    is_outlier = row.model == "nngp" and not row.is_within_tolerance(result.accuracy)
    return (
        f"{row.key:<28}{result.accuracy:7.4f}{row.accuracy:8.4f}{result.mse:8.4f}"
        f"{result.seconds:9.1f}{peak_gb:>7}{jitter:>9}{'  outside tolerance' * is_outlier}"
    ).rstrip()


@click.command()
@click.argument("dataset", type=click.Choice(list(DATASETS), case_sensitive=False))
def fetch(dataset: str) -> None:
    """Download DATASET into NNGP_DATA_DIR, or your cache directory. Run it again to resume."""
    with show_progress("Downloading"):
        is_cifar = dataset == "cifar10"
        location = fetch_cifar(cifar.get_data_directory()) if is_cifar else "the package"
        load(dataset)
    click.echo(f"{DATASETS[dataset].label} is ready, in {location}.")
