"""Conversion of two columns to a series, with an account of every skipped row."""

import re
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nngp_core.arrays import Array
from nngp_core.data.tables.cells import UNALIGNED_ROW, UNSAVED_FORMULA, format_cell, quote_all
from nngp_core.data.tables.columns import TableColumn, ValueKind, expand_compact_dates
from nngp_core.data.tables.dates import parse_dates
from nngp_core.data.tables.layout import VALUE_EXAMPLES
from nngp_core.data.tables.numbers import FLAG, find_missing_codes, parse_numbers
from nngp_core.data.tables.series import DataSeries, format_row_count
from nngp_core.data.tables.times import parse_times
from nngp_core.errors import InputError
from nngp_core.runtime import progress

_SUMMARY_LABEL = re.compile(
    r"((grand|sub) ?)?(totals?|sum|mean|average|avg|median|min|max|sd|std ?(dev)?):?", re.IGNORECASE
)


class DecimalMarks(NamedTuple):
    stated: str | None  # by the user
    default: str | None  # for a column that does not show its own


def extract_series(
    x: TableColumn, y: TableColumn, labels: TableColumn, lines: Sequence[int], marks: DecimalMarks
) -> DataSeries:
    """Parse `x` and `y`, and keep the rows that have both and are not labelled as summaries."""
    x = expand_compact_dates(x)
    x_kind = x.kind or "number"
    with progress.span(0.0, 0.5):
        x_values, x_notes = _parse_column(x, x_kind, lines, marks)
    with progress.span(0.5, 1.0):
        y_values, y_notes = _parse_column(y, "number", lines, marks)
    notes = [*x_notes, *y_notes]
    is_kept = np.ones(len(lines), dtype=np.bool_)

    def skip_rows(mask: NDArray[np.bool_], column: TableColumn, reason: str) -> None:
        if indices := np.flatnonzero(mask & is_kept).tolist():
            notes.append(_describe_skipped_rows(indices, column, lines, reason))
        is_kept[mask] = False

    is_unaligned = np.array([cell == UNALIGNED_ROW for cell in labels.cells])
    skip_rows(is_unaligned, y, "is not aligned with its column")
    for column, values, kind in ((x, x_values, x_kind), (y, y_values, "number")):
        skip_rows(np.array([cell == "" for cell in column.cells]), column, "is empty")
        skip_rows(np.isnan(values), column, f"is not a {kind}")
        if kind == "number":
            skip_rows(find_missing_codes(values), column, "holds a missing-value code")
    skip_rows(_find_summary_rows(labels), labels, "marks a summary")
    if not is_kept.any():
        raise InputError(" ".join(("No row is left.", *notes, f"Use {VALUE_EXAMPLES}.")))
    points, skipped_count = (x_values[is_kept], y_values[is_kept]), int(np.sum(~is_kept))
    return DataSeries(*points, x.name, y.name, x_kind, skipped_count, tuple(notes))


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


def _find_summary_rows(labels: TableColumn) -> NDArray[np.bool_]:
    """Mask the final rows whose label is "Total", "Mean" or similar, unless all rows are such."""
    mask = np.zeros(len(labels.cells), dtype=np.bool_)
    if not _SUMMARY_LABEL.fullmatch(str(labels.cells[0])):
        for index in range(max(len(mask) - 10, 0), len(mask)):
            mask[index] = bool(_SUMMARY_LABEL.fullmatch(str(labels.cells[index])))
    return mask


def _describe_skipped_rows(
    indices: list[int], column: TableColumn, lines: Sequence[int], reason: str
) -> str:
    texts = [format_cell(column.cells[index])[:30] for index in indices[:5]]
    examples = ", ".join(
        f"line {lines[index]}" + (f" ('{text}')" if text else "")
        for index, text in zip(indices, texts, strict=False)
    )
    remainder = f" and {len(indices) - 5:,} more" if len(indices) > 5 else ""
    count = f"{format_row_count(len(indices))} {'was' if len(indices) == 1 else 'were'}"
    return f"{count} skipped because '{column.name}' {reason}: {examples}{remainder}."
