"""The results that Lee et al. (2018) report, their recomputation, and the files that record it."""

import csv
import json
import math
import time
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from nngp_core.errors import InputError
from nngp_core.experiments.evaluate import Scores, score_network
from nngp_core.experiments.task import EXACT, prepare_task, validate_kernel_method
from nngp_core.experiments.train_images import list_configs, train_best
from nngp_core.network import AnyNetwork, Network
from nngp_core.runtime import progress
from nngp_core.runtime.paths import ASSETS

RECORDED = ASSETS / "results" / "reproduced.jsonl"
FORMAT_VERSION = 2  # version 1 has no kernel_method or jitter
LINE_PREFIX = b'{"key": "'
TRAINED_MAX_TRAIN, TRAINED_WIDTH = 5000, 500
TEST_COUNT = 10_000
SIGMA_TOLERANCE = 5e-4  # a standard deviation given to three decimals matches the paper's

# The binned correlation of error and variance, by (dataset, train), for this network.
CORRELATION_NETWORK = Network(3, 2**0.5, 0.2**0.5)
CORRELATIONS = {
    ("mnist", 1000): {"tanh": 0.9792, "relu": 0.9806},
    ("mnist", 5000): {"tanh": 0.9583, "relu": 0.9701},
    ("mnist", 50_000): {"tanh": 0.9330, "relu": 0.9573},
    ("cifar10", 1000): {"tanh": 0.8851, "relu": 0.8430},
    ("cifar10", 5000): {"tanh": 0.8176, "relu": 0.8411},
    ("cifar10", 45_000): {"tanh": 0.7428, "relu": 0.8223},
}


@dataclass(frozen=True)
class PaperRow:
    """A row of Table 2 (arXiv v1)."""

    dataset: str
    train: int
    model: str  # "nngp" or "trained"
    net: Network
    accuracy: float

    @property
    def key(self) -> str:
        return f"{self.dataset}-{self.train}-{self.model}-{self.net.activation}"

    def is_within_tolerance(self, accuracy: float) -> bool:
        """Whether an NNGP `accuracy` is in the expected range: see docs/results.md."""
        gap = round(accuracy - self.accuracy, 6)
        if self.dataset == "mnist" and self.train >= 1000:
            return abs(gap) <= 0.005
        return (-0.02 if self.dataset == "cifar10" and self.train >= 500 else -0.03) <= gap <= 0.03


@dataclass(frozen=True)
class RowResult:
    """A recomputed row of the paper's table, and one JSON line of a results file."""

    key: str  # PaperRow.key
    accuracy: float
    mse: float
    seconds: float
    peak_gb: float | None = None  # measured only by `nngp reproduce`
    recipe: dict[str, object] | None = None  # the TrainingConfig of a trained network
    format: int = FORMAT_VERSION
    kernel_method: str | None = None  # None for a trained network
    jitter: float | None = None


@cache
def load_table() -> tuple[PaperRow, ...]:
    """Load all rows of Table 2, in the paper's order."""
    lines = (ASSETS / "results" / "lee2018.csv").read_text(encoding="utf-8").splitlines()
    table = []
    for row in csv.DictReader(lines):
        sigma_w, sigma_b = (float(row[f"{name}_variance"]) ** 0.5 for name in ("weight", "bias"))
        network = Network(int(row["depth"]), sigma_w, sigma_b, row["activation"])
        train, accuracy = int(row["train"]), float(row["accuracy"])
        table.append(PaperRow(row["dataset"], train, row["model"], network, accuracy))
    return tuple(table)


def get_reported_metrics(network: AnyNetwork, dataset: str, train: int) -> dict[str, float]:
    """Get the "accuracy" and "correlation" that the paper reports for these settings, if any."""
    metrics = {}
    for row in load_table():
        is_same_task = (row.model, row.dataset, row.train) == ("nngp", dataset, train)
        if is_same_task and _is_close(network, row.net):
            metrics["accuracy"] = row.accuracy
    for activation, correlation in CORRELATIONS.get((dataset, train), {}).items():
        if _is_close(network, replace(CORRELATION_NETWORK, activation=activation)):
            metrics["correlation"] = correlation
    return metrics


def rows(max_train: int, datasets: tuple[str, ...], models: tuple[str, ...]) -> list[PaperRow]:
    """Select the rows of the paper's table that `compute` supports.

    Parameters
    ----------
    max_train : int
        The largest number of training images. Trained networks stop at 5,000 in any case.
    datasets : tuple of {"mnist", "cifar10"}
        The image sets to include.
    models : tuple of {"nngp", "trained"}
        The models to include.

    Returns
    -------
    list of PaperRow
        The rows, in increasing order of `train`.

    Examples
    --------
    >>> [(row.key, row.accuracy) for row in rows(100, ("mnist",), ("nngp",))]
    [('mnist-100-nngp-relu', 0.7735), ('mnist-100-nngp-tanh', 0.7736)]
    """
    selected = (
        row
        for row in load_table()
        if row.dataset in datasets
        and row.model in models
        and row.train <= (max_train if row.model == "nngp" else min(max_train, TRAINED_MAX_TRAIN))
    )
    return sorted(selected, key=lambda row: row.train)


@progress.announce_duration()
def compute(row: PaperRow, kernel_method: str = EXACT) -> RowResult:
    """Recompute one row on all 10,000 test images.

    Parameters
    ----------
    row : PaperRow
        One of `rows`.
    kernel_method : {"exact", "paper-grid"}
        The kernel of an NNGP row.

    Returns
    -------
    RowResult
        The accuracy, the MSE and the elapsed seconds.

    Raises
    ------
    InputError
        If the image set is missing, or the row does not fit in memory.

    Examples
    --------
    >>> compute(rows(100, ("mnist",), ("nngp",))[0], "paper-grid").accuracy
    0.7735
    """
    start_time = time.perf_counter()
    scores: Scores
    details: dict[str, Any]
    if row.model == "nngp":
        task = prepare_task(row.dataset, row.train, TEST_COUNT)
        scores = score_network(row.net, task, kernel_method=kernel_method)
        details = {"kernel_method": kernel_method, "jitter": scores.jitter}
    else:
        shallow, deep = (list_configs(d, str(row.net.activation), TRAINED_WIDTH) for d in (1, 2))
        best = train_best(shallow + deep, row.dataset, row.train, TEST_COUNT)
        if best.scores is None:
            raise RuntimeError(f"Every configuration diverged for {row.key}.")
        scores, details = best.scores, {"recipe": asdict(best.config)}
    seconds = round(time.perf_counter() - start_time, 2)
    return RowResult(row.key, scores.accuracy, scores.mse, seconds, **details)


def read(path: Path | str, kernel_method: str = EXACT) -> dict[str, RowResult]:
    """Read a results file of `nngp reproduce`. A truncated last line is ignored.

    Parameters
    ----------
    path : Path or str
        The file, such as `RECORDED`. A missing file has no results.
    kernel_method : {"exact", "paper-grid"}
        Which NNGP results to return. Those of trained networks are always returned.

    Returns
    -------
    dict of str to RowResult
        The results, by the key of their row.

    Raises
    ------
    InputError
        If the file holds anything other than results.

    Examples
    --------
    >>> read(RECORDED, "paper-grid")["mnist-100-nngp-relu"].accuracy
    0.7735
    """
    methods = None, validate_kernel_method(kernel_method)
    return {
        result.key: result for result in _read_all(Path(path)) if result.kernel_method in methods
    }


def save_result(path: Path, result: RowResult) -> None:
    """Add or replace a result, by replacing the file atomically."""
    results = {(r.key, r.kernel_method): r for r in (*_read_all(path), result)}
    temporary_path = path.with_name(path.name + ".part")
    lines = (json.dumps(asdict(replace(r, format=FORMAT_VERSION))) + "\n" for r in results.values())
    temporary_path.write_text("".join(lines), encoding="utf-8")
    temporary_path.replace(path)


def _is_close(network: AnyNetwork, reference: Network) -> bool:
    return (
        math.isclose(network.sigma_w, reference.sigma_w, abs_tol=SIGMA_TOLERANCE)
        and math.isclose(network.sigma_b, reference.sigma_b, abs_tol=SIGMA_TOLERANCE)
        and replace(network, sigma_w=reference.sigma_w, sigma_b=reference.sigma_b) == reference
    )


def _read_all(path: Path) -> list[RowResult]:
    lines = path.read_bytes().rstrip().splitlines() if path.exists() else []
    results = []
    for line_number, line in enumerate(lines, 1):
        try:
            results += [_parse_result(line)] if line.strip() else []
        except TypeError, ValueError:
            if line_number < len(lines) or not _is_truncated(line):
                raise InputError(
                    f"{path} is not a file of results, because line {line_number} is not a result: "
                    "repair that line, or choose another file."
                ) from None
    return results


def _parse_result(line: bytes) -> RowResult:
    result = RowResult(**json.loads(line))
    numbers = result.accuracy, result.mse, result.seconds, result.peak_gb or 0, result.jitter or 0
    if not isinstance(result.key, str) or not all(isinstance(n, int | float) for n in numbers):
        raise TypeError("a field has the wrong type")
    is_old_nngp_row = result.kernel_method is None and result.recipe is None
    return replace(result, kernel_method=EXACT) if is_old_nngp_row else result


def _is_truncated(line: bytes) -> bool:
    """Whether `line` is the beginning of a result, and not a complete JSON value."""
    is_prefix = LINE_PREFIX.startswith(line[: len(LINE_PREFIX)])
    return is_prefix and line.count(b"{") > line.count(b"}")
