"""Dates that are spread over several columns: year, month, day and time."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice, pairwise

from nngp_core.data.tables.cells import format_cell, is_year, normalize_name, parse_integer
from nngp_core.data.tables.columns import (
    TableColumn,
    expand_compact_dates,
    sample_cells,
)
from nngp_core.data.tables.dates import parse_month_name
from nngp_core.data.tables.formats import Cell
from nngp_core.data.tables.numbers import is_number

_YEAR_NAME = re.compile(r"(.+[ _])?(year|yr|y{1,4}|jahr|année|año|anno|ano)")
_FIELDS = (  # the name and the range of each field after the year
    (re.compile(r"month|mon?|mn|mth|mm?|monat|mois|mes|mese"), range(1, 13)),
    (re.compile(r"day|dy|da|dd?|tag|jour|d[ií]a"), range(1, 32)),
    (re.compile(r"hour|hr|hh?"), range(24)),
    (re.compile(r"minute|min|mi|mm|mn"), range(60)),
    (re.compile(r"second|sec|ss"), range(60)),
)
_TRANSLATED_MONTHS = {
    name: number
    for names in (
        "januar februar märz april mai juni juli august september oktober november dezember",
        "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
        "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    )
    for number, name in enumerate(names.split(), start=1)
}


def combine_date_columns(columns: Sequence[TableColumn]) -> TableColumn | None:
    """Build one date column from year and month columns, or from a date and a time column."""
    if parts := _find_calendar_columns(columns):
        rows = zip(*(part.cells for part in parts), strict=True)
        return _create_column(parts, [_join_fields(row) for row in rows], columns)
    for first, second in pairwise(columns):
        if second.kind == "time" and (days := expand_compact_dates(first)).kind == "date":
            pairs = zip(days.cells, second.cells, strict=True)
            cells = [f"{day} {clock or '?'}" for day, clock in pairs]
            return _create_column([first, second], cells, columns)
    return None


def _find_calendar_columns(columns: Sequence[TableColumn]) -> list[TableColumn]:
    """Find the year's column and those of the following fields; at least two, or none."""
    parts = list(islice(filter(_is_year_column, columns), 1))
    while 0 < len(parts) <= len(_FIELDS) and (column := _find_next_field(parts, columns)):
        parts.append(column)
    return parts if len(parts) > 1 else []


def _find_next_field(
    parts: Sequence[TableColumn], columns: Sequence[TableColumn]
) -> TableColumn | None:
    pattern, allowed = _FIELDS[len(parts) - 1]
    # An unnamed column is a month or a day only if it is beside the previous field.
    position = columns.index(parts[-1])
    neighbours = columns[max(position - 1, 0) : position + 2] if len(parts) <= 2 else []
    for column in columns:
        if column in parts:
            continue
        if column.kind is None:
            sample = sample_cells(column.cells) if len(parts) == 1 else []
            is_field = _holds_mostly(sample, map(_parse_month, sample))
        elif pattern.fullmatch(normalize_name(column.name).partition(" (")[0]) or (
            not column.is_named and column in neighbours and _is_subdivision(parts, column, columns)
        ):
            sample = sample_cells(column.cells)
            is_field = _holds_mostly(sample, (parse_integer(cell) in allowed for cell in sample))
        else:
            is_field = False
        if is_field:
            return column
    return None


def _is_year_column(column: TableColumn) -> bool:
    if column.is_named and not _YEAR_NAME.fullmatch(normalize_name(column.name)):
        return False
    sample = sample_cells(column.cells)
    return _holds_mostly(sample, (is_year(parse_integer(cell)) for cell in sample))


def _parse_month(cell: Cell) -> int | None:
    return parse_month_name(cell) or _TRANSLATED_MONTHS.get(str(cell).casefold())


def _holds_mostly(sample: Sequence[Cell], matches: Iterable[object]) -> bool:
    return 4 * sum(map(bool, matches)) > 3 * len(sample)


def _is_subdivision(
    parts: Sequence[TableColumn], column: TableColumn, columns: Sequence[TableColumn]
) -> bool:
    """Whether `column` never decreases within runs of equal `parts`, and is not the last column."""
    keys = zip(*(part.cells[:100] for part in parts), strict=True)
    rows = zip(keys, map(parse_integer, column.cells[:100]), strict=True)
    steps = [(a or 0) <= (b or 0) for (key, a), (next_key, b) in pairwise(rows) if key == next_key]
    return bool(steps) and all(steps) and column is not columns[-1]


def _join_fields(cells: Sequence[Cell]) -> str:
    fields = [parse_integer(cell) for cell in cells]
    fields[1] = fields[1] or _parse_month(cells[1])
    if None in fields:
        return " ".join(map(format_cell, cells)).strip() + " ?" * any(cell != "" for cell in cells)
    year, month, day, hour, minute, second = fields + [1, 1, 1, 0, 0, 0][len(fields) :]
    clock = f"T{hour:02}:{minute:02}:{second:02}" if len(fields) > 3 else ""
    return f"{year}-{month:02}-{day:02}{clock}"


def _create_column(
    parts: Sequence[TableColumn], cells: Sequence[str], columns: Sequence[TableColumn]
) -> TableColumn:
    names = [part.name for part in parts]
    duplicates = [c.name for c in columns if c.kind == "number" and _is_decimal_year(c, cells)]
    number = columns[-1].number + 1
    return TableColumn(" + ".join(names), cells, "date", True, number, (*names, *duplicates))


def _is_decimal_year(column: TableColumn, dates: Sequence[str]) -> bool:
    """Whether the column repeats the date, as 2020.625 does for August 2020."""
    pairs = zip(column.cells[:100], dates[:100], strict=True)
    return all(
        format_cell(cell)[:5] in (f"{date[:4]}.", f"{date[:4]},", date[:4])
        for cell, date in pairs
        if is_number(cell)
    )
