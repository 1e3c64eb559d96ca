"""Two columns as numbers: the rows of a group, with an account of every skipped row."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, compress, pairwise, product
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nngp_core.arrays import Array
from nngp_core.data.averages import RowAverages, average_rows
from nngp_core.data.tables.cells import (
    UNALIGNED_ROW,
    UNSAVED_FORMULA,
    describe_cell,
    format_cell,
    join_first,
    normalize_name,
    quote_all,
)
from nngp_core.data.tables.columns import TableColumn, ValueKind, expand_compact_dates
from nngp_core.data.tables.layout import VALUE_EXAMPLES
from nngp_core.data.tables.values import (
    FLAG,
    SECONDS_PER_DAY,
    Cell,
    Mask,
    describe_time,
    find_missing_codes,
    format_duration,
    parse_dates,
    parse_numbers,
    parse_times,
)
from nngp_core.errors import InputError
from nngp_core.runtime import progress

MIN_LOGARITHMIC_RATIO = 100.0  # of the largest x to the smallest

_SUMMARY_LABEL = re.compile(
    r"((grand|sub) ?)?(totals?|sum|mean|average|avg|median|min|max|sd|std ?(dev)?):?", re.IGNORECASE
)


@dataclass(frozen=True, eq=False)
class DataSeries:
    """Pairs (x, y) in the file's order and units.

    Attributes
    ----------
    x, y : ndarray of shape (n,)
        Finite values. Dates are seconds since 1970, and times are seconds since midnight.
    x_name, y_name : str
        The columns' names.
    x_kind : {"number", "date", "time"}
        What `x` holds.
    skipped_count : int
        The number of rows without a usable x or y.
    notes : tuple of str
        Why rows were skipped, and which assumptions were made.
    source : str
        The sheet and lines that were read.
    groups : tuple of str
        The labels of the groups that the rows pool.

    Examples
    --------
    >>> DataSeries(np.array([1.0, 2.0]), np.array([5.0, 7.5])).description
    "Read 2 rows, skipped 0. x is 'x', from 1 to 2; y is 'y', from 5 to 7.5."
    """

    x: Array
    y: Array
    x_name: str = "x"
    y_name: str = "y"
    x_kind: ValueKind = "number"
    skipped_count: int = 0
    notes: tuple[str, ...] = ()
    source: str = ""
    groups: tuple[str, ...] = ()

    @property
    def description(self) -> str:
        """What was read: the source, the row counts, and the columns with their ranges."""
        x_low, x_high = self.describe_x([self.x.min(), self.x.max()])
        y_low, y_high = describe_cell(self.y.min()), describe_cell(self.y.max())
        return (
            f"Read {format_row_count(len(self.x))}{self.source and f' from {self.source}'}, "
            f"skipped {self.skipped_count:,}. x is '{self.x_name}', from {x_low} to {x_high}; "
            f"y is '{self.y_name}', from {y_low} to {y_high}."
        )

    @cached_property
    def spans_decades(self) -> bool:
        """Whether x is positive, spans decades, and is spread more evenly on a log axis."""
        distinct = np.unique(self.x)
        if self.x_kind != "number" or not 0 < distinct[0] <= distinct[-1] / MIN_LOGARITHMIC_RATIO:
            return False
        positions = [
            (np.median(values) - values[0]) / (values[-1] - values[0])
            for values in (distinct, np.log(distinct))
        ]
        return bool(abs(positions[1] - 0.5) < abs(positions[0] - 0.5))

    @cached_property
    def linear_averages(self) -> RowAverages:
        # A single x has no range: use one unit, or one day, on either side.
        return average_rows(self.x, self.y, SECONDS_PER_DAY if self.x_kind == "date" else 1.0)

    @cached_property
    def logarithmic_averages(self) -> RowAverages:
        """The averages with log10(x) as the input."""
        if self.x_kind != "number" or self.x.min() <= 0:
            found = f"{self.x.min():g}" if self.x_kind == "number" else f"{self.x_kind}s"
            raise InputError(
                f"“Logarithmic x” needs numbers above 0, but '{self.x_name}' holds {found}. "
                "Turn the option off, or remove those rows."
            )
        return average_rows(np.log10(self.x), self.y, 1.0)

    def format_x(self, x: ArrayLike) -> list[float] | list[str]:
        """Convert positions on the x axis to numbers, ISO dates or clock times."""
        positions = np.asarray(x, dtype=np.float64).ravel()
        if self.x_kind == "number":
            return [float(position) for position in positions]
        if self.x_kind == "time":
            return [format_duration(position) for position in positions]
        timestamps = np.round(positions * 1e6).astype(np.int64).astype("datetime64[us]")
        if np.all(positions % SECONDS_PER_DAY == 0):
            timestamps = timestamps.astype("datetime64[D]")
        elif np.all(positions % 1 == 0) or np.ptp(positions) > 3600:
            timestamps = timestamps.astype("datetime64[s]")
        return [str(timestamp) for timestamp in timestamps]

    def describe_x(self, x: Sequence[float]) -> list[str]:
        """Format positions on the x axis for display; `format_x` keeps their full precision."""
        if self.x_kind == "date":
            return [str(text).replace("T", " ") for text in self.format_x(x)]
        return [*map(describe_time if self.x_kind == "time" else describe_cell, x)]


def format_row_count(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"


class DecimalMarks(NamedTuple):
    stated: str | None  # by the user
    default: str | None  # for a column that does not show its own


def extract_series(
    columns: Sequence[TableColumn],
    axes: tuple[TableColumn, TableColumn],
    group: Sequence[str],
    lines: Sequence[int],
    marks: DecimalMarks,
) -> DataSeries:
    """Parse x and y, and keep the rows of `group` that have both and are not summaries."""
    x, y = expand_compact_dates(axes[0]), axes[1]
    x_kind = x.kind or "number"
    with progress.span(0.0, 0.5):
        x_values, x_notes = _parse_column(x, x_kind, lines, marks)
    with progress.span(0.5, 1.0):
        y_values, y_notes = _parse_column(y, "number", lines, marks)
    notes = [*x_notes, *y_notes]
    others = [column for column in columns if column not in axes]
    is_kept = np.ones(len(lines), dtype=np.bool_)
    is_valid = ~np.isnan(x_values) & ~np.isnan(y_values)
    for label in group:
        column, mask = _select_group(others, x_values, is_kept & is_valid, label)
        notes.append(f"Only the rows in which '{column.name}' is '{label}' were read.")
        is_kept &= mask
    selected = np.flatnonzero(is_kept).tolist()

    def skip_rows(mask: Mask, column: TableColumn, reason: str) -> None:
        if indices := np.flatnonzero(mask & is_kept).tolist():
            notes.append(_describe_skipped_rows(indices, column, lines, reason))
        is_kept[mask] = False

    is_unaligned = np.array([cell == UNALIGNED_ROW for cell in columns[0].cells])
    skip_rows(is_unaligned, y, "is not aligned with its column")
    for column, values, kind in ((x, x_values, x_kind), (y, y_values, "number")):
        skip_rows(np.array([cell == "" for cell in column.cells]), column, "is empty")
        skip_rows(np.isnan(values), column, f"is not a {kind}")
        if kind == "number":
            skip_rows(find_missing_codes(values), column, "holds a missing-value code")
    skip_rows(_find_summary_rows(columns[0], selected), columns[0], "marks a summary")
    if not is_kept.any():
        raise InputError(" ".join(("No row is left.", *notes, f"Use {VALUE_EXAMPLES}.")))
    groups: tuple[str, ...] = ()
    if pooled := next(_find_group_columns(others, x_values, is_kept), None):
        groups = _list_labels(pooled, is_kept)
        notes.append(
            f"The {len(groups):,} groups in '{pooled.name}' are pooled in one curve: "
            f"{quote_all(groups)}. To fit one, set “Group”{' again' if group else ''}."
        )
    points = x_values[is_kept], y_values[is_kept]
    skipped_count = len(selected) - int(is_kept.sum())
    return DataSeries(*points, x.name, y.name, x_kind, skipped_count, tuple(notes), groups=groups)


def _parse_column(
    column: TableColumn, kind: ValueKind, lines: Sequence[int], marks: DecimalMarks
) -> tuple[Array, list[str]]:
    if UNSAVED_FORMULA in column.cells:
        raise InputError(
            f"Column '{column.name}' holds formulas without saved values, first on line "
            f"{lines[column.cells.index(UNSAVED_FORMULA)]}. Open the workbook in a spreadsheet "
            "program and save it again."
        )
    if kind == "date":
        return parse_dates(column.cells, lines)
    if kind == "time":
        return parse_times(column.cells)
    values = parse_numbers(column.cells, lines, marks.stated, marks.default)
    texts = compress(map(str, column.cells), ~np.isnan(values))
    examples = {flag[0]: text for text in texts if (flag := FLAG.search(text[-5:]))}
    note = f"Flags after numbers in '{column.name}' were ignored: {quote_all(examples.values())}."
    return values, [note] if examples else []


def _find_summary_rows(labels: TableColumn, indices: Sequence[int]) -> Mask:
    """Mask the last of `indices` whose label is "Total" or similar, unless the first is too."""
    mask = np.zeros(len(labels.cells), dtype=np.bool_)
    if not _SUMMARY_LABEL.fullmatch(str(labels.cells[indices[0]])):
        for index in indices[-10:]:
            mask[index] = bool(_SUMMARY_LABEL.fullmatch(str(labels.cells[index])))
    return mask


def _describe_skipped_rows(
    indices: list[int], column: TableColumn, lines: Sequence[int], reason: str
) -> str:
    texts = ((lines[index], format_cell(column.cells[index])[:30]) for index in indices)
    examples = [f"line {line} ('{text}')" if text else f"line {line}" for line, text in texts]
    count = f"{format_row_count(len(indices))} {'was' if len(indices) == 1 else 'were'}"
    return f"{count} skipped because '{column.name}' {reason}: {join_first(examples, 5)}."


def _find_group_columns(
    columns: Sequence[TableColumn], x: Array, rows: Mask
) -> Iterator[TableColumn]:
    """Yield the columns whose labels divide `rows` into series that overlap in `x`."""
    x = x[rows]
    steps = np.sign(np.diff(x))
    restarts = steps != np.sign(steps.sum() + 0.5)  # x repeats, or runs against its direction
    x_count = len(np.unique(x))
    for column in columns if restarts.any() else ():
        labels = [*compress(_fill_labels(column), rows)]
        label_count = len(set(labels))
        if "" in labels or not 1 < label_count <= len(labels) / 2:
            continue
        changes = np.array([a != b for a, b in pairwise(labels)])
        pairs = Counter(zip(labels, x.tolist(), strict=True))
        is_sorted = changes.sum() == label_count - 1
        # Remarks and measurements, unlike labels, do not fill a regular grid with x.
        is_grid = max(Counter(pairs.values()).values()) >= 0.8 * len(pairs) and (
            not column.kind or 2 * len(pairs) > label_count * x_count
        )
        shares_x = len(pairs) >= 1.25 * x_count
        if (shares_x and (is_sorted or is_grid)) or (is_sorted and changes[restarts].all()):
            yield column


def _list_labels(column: TableColumn, rows: Mask) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(format_cell, compress(_fill_labels(column), rows))))


def _select_group(
    columns: Sequence[TableColumn], x: Array, rows: Mask, label: str
) -> tuple[TableColumn, Mask]:
    """Mask the rows that have `label`, in a group column of `rows` or else in any text column."""
    candidates = [*_find_group_columns(columns, x, rows), *(c for c in columns if not c.kind)]
    for convert, column in product((format_cell, normalize_name), candidates):
        mask = np.array([convert(cell) == convert(label) for cell in _fill_labels(column)])
        if mask[rows].any():
            return column, mask
    if not candidates:
        raise InputError(f"There is no group '{label}', as no column holds labels. Omit “Group”.")
    choices = quote_all(_list_labels(candidates[0], rows), 30)
    raise InputError(f"There is no group '{label}'. '{candidates[0].name}' has {choices}.")


def _fill_labels(column: TableColumn) -> Iterable[Cell]:
    """In the first column, a label also applies to the empty cells below it, as if merged."""
    if column.number > 1:
        return column.cells
    return accumulate(column.cells, lambda above, cell: above if cell == "" else cell)
