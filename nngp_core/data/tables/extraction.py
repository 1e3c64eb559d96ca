"""Conversion of two columns to a series, with an account of every skipped row."""

import re
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from nngp_core.arrays import Array
from nngp_core.data.tables.cells import (
    UNALIGNED_ROW,
    UNSAVED_FORMULA,
    format_cell,
    join_first,
    quote_all,
)
from nngp_core.data.tables.columns import TableColumn, ValueKind, expand_compact_dates
from nngp_core.data.tables.dates import parse_dates
from nngp_core.data.tables.formats import Mask
from nngp_core.data.tables.groups import find_group_columns, list_labels, select_group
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
        column, mask = select_group(others, x_values, is_kept & is_valid, label)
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
    if pooled := next(find_group_columns(others, x_values, is_kept), None):
        groups = list_labels(pooled, is_kept)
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
