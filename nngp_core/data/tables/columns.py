"""Named and typed columns, dates joined from several of them, and the choice of x and y."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise, zip_longest
from typing import Literal

from nngp_core.data.tables.cells import (
    UNSAVED_FORMULA,
    SourceRow,
    format_cell,
    is_missing,
    is_value,
    is_year,
    normalize_name,
    parse_integer,
    quote_all,
)
from nngp_core.data.tables.values import (
    Cell,
    expand_compact_date,
    is_date,
    is_number,
    is_time,
    parse_month_name,
)
from nngp_core.errors import InputError
from nngp_core.runtime import progress

type ValueKind = Literal["number", "date", "time"]

_SAMPLE_SIZE = 100
_UNIT_SUFFIX = re.compile(r" ?[(\[].*| / .*")
_YEAR = re.compile(r"(?<!\d)(?:1[89]|20)\d\d(?!\d)(?:\W?[A-Z]?\d\d?)?")  # also 2020-S1, 2019/20
_COUNTER_NAME = re.compile(
    r"#|№|i|idx|index|id|.+[ _]id|key|unnamed: 0|row[ _]?names?|s\.? ?no\.?|seq(uence)?|"
    r"(row|line|obs|observation|record|sample|point|entry|item|case|serial)?"
    r"[ _.]*(no|nr|num|number|#)?\.?"
)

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


@dataclass(frozen=True, eq=False)
class TableColumn:
    name: str
    cells: Sequence[Cell]
    kind: ValueKind | None  # None for text
    is_named: bool
    number: int  # the position in the file, from 1
    components: tuple[str, ...] = ()  # the columns that a combined date was built from


def create_columns(names: Sequence[Cell], body: Sequence[SourceRow]) -> list[TableColumn]:
    """Transpose `body`, give each column a unique name, and drop unnamed empty columns."""
    columns: dict[str, TableColumn] = {}
    transposed = list(zip_longest(names, *(row.cells for row in body), fillvalue=""))
    for number, (title, *cells) in enumerate(transposed, start=1):
        progress.report(number / len(transposed))
        if title != "" or cells.count("") < len(cells):
            name = format_cell(title) or f"column {number}"
            while normalize_name(name) in columns:
                name += f" ({number})"
            columns[normalize_name(name)] = TableColumn(
                name, cells, _detect_kind(cells), title != "", number
            )
    return list(columns.values())


def _sample_cells(cells: Sequence[Cell]) -> list[Cell]:
    """Select evenly spaced cells that are not missing."""
    filled = [cell for cell in cells if cell != ""]
    return [cell for cell in filled[:: len(filled) // _SAMPLE_SIZE + 1] if not is_missing(cell)]


def expand_compact_dates(column: TableColumn) -> TableColumn:
    """Convert 20240131 to 2024-01-31, but only if every number in the column has that form."""
    cells: list[Cell] = []
    for cell in column.cells:
        expanded = expand_compact_date(cell)
        if not expanded and is_number(cell):
            return column
        cells.append(expanded or cell)
    kind = "date" if column.kind == "number" and UNSAVED_FORMULA not in cells else column.kind
    return replace(column, cells=cells, kind=kind)


def _find_column(columns: Sequence[TableColumn], name: str) -> TableColumn:
    """Find a column by its name, or else as "column N"."""
    by_name = {f"column {column.number}": column for column in columns}
    by_name |= {normalize_name(column.name): column for column in columns}
    if column := by_name.get(normalize_name(name)):
        return column
    choices = quote_all((column.name for column in columns), 30)
    raise InputError(f"There is no column '{name}'. Choose from: {choices}.")


def _rank_columns(columns: Sequence[TableColumn]) -> list[TableColumn]:
    """Sort the value columns by suitability as a default, and otherwise keep the file's order."""
    usable = [column for column in columns if column.kind]
    components = {name for column in usable for name in column.components}
    lengths = {column.name: _measure_length(column.cells) for column in usable}
    has_header = any(column.is_named and not column.components for column in usable)
    table_length = max(lengths.values(), default=0)

    def get_rank(column: TableColumn) -> int:
        sample = _sample_cells(column.cells)
        if column.components:  # useful only if another column can be y
            return 0 if any(c.name not in {*components, column.name} for c in usable) else 6
        # A column that ends early holds settings, listed beside the first rows.
        ends_early = lengths[column.name] < table_length * (0.35 if column.is_named else 0.8)
        if column.name in components or ends_early:
            return 5
        if _is_counter(column, sample, has_header):
            return 4
        if len(sample) > 2 and len(set(sample)) == 1 and UNSAVED_FORMULA not in sample:
            return 3
        is_calendar = column.kind != "number" or all(is_year(parse_integer(c)) for c in sample)
        return 1 if column.is_named or (is_calendar and column is columns[0]) else 2

    return sorted(usable, key=get_rank)


def select_columns(
    columns: Sequence[TableColumn], x: str | None, y: str | None
) -> tuple[TableColumn, TableColumn]:
    """Find the columns named `x` and `y`, and fill in the defaults."""
    ranked = _rank_columns(columns)
    axes = _find_named_axes(ranked)
    x_options = sorted(ranked, key=lambda column: axes.get(column, 0))
    y_options = sorted((c for c in ranked if c.kind == "number"), key=lambda c: -axes.get(c, 0))
    if x is None and y is None:  # the best two, in the file's order
        pair = sorted(ranked, key=lambda column: column not in axes)[:2]
        x_options = sorted(pair, key=lambda c: (c.kind == "number", axes.get(c, 0), c.number))
        if len(pair) == 2 and _are_periods(*(column.name for column in pair)):
            raise InputError(
                f"The years or dates run across the header ('{pair[0].name}', '{pair[1].name}'), "
                "so each row is a series. Transpose the table to fit one against time, or set "
                "“Column for x” and “Column for y” to compare two columns."
            )
    for x_column in x_options if x is None else [_find_column(columns, x)]:
        for y_column in y_options if y is None else [_find_column(columns, y)]:
            if x_column is not y_column or None not in (x, y):
                return x_column, y_column
    raise InputError(
        f"Two usable columns are needed among: {quote_all(column.name for column in columns)}. "
        "Name them, or check that x holds numbers, dates or times and y holds numbers."
    )


def _find_named_axes(ranked: Sequence[TableColumn]) -> dict[TableColumn, int]:
    """Map the first column named x to -1 and the first named y to 1. A unit may follow the name."""
    components = {name for column in ranked for name in column.components}
    by_name = {
        _UNIT_SUFFIX.sub("", normalize_name(column.name)): column
        for column in reversed(ranked)
        if column.name not in components  # y is also a year
    }
    if "y" not in by_name and by_name.keys() & {"t", "time"}:  # x is a position that varies in time
        return {}
    return {by_name[name]: order for name, order in (("x", -1), ("y", 1)) if name in by_name}


def _are_periods(*names: str) -> bool:
    """Whether the names are dates or months, or differ only in a year, as Y2019 and Y2020 do."""
    patterns = {_YEAR.sub("\0", name) for name in names}
    return len(patterns) == 1 or all(is_date(name) or parse_month_name(name) for name in names)


def _detect_kind(cells: Sequence[Cell]) -> ValueKind | None:
    """Return the kind of value that at least half of the filled cells hold."""
    sample = _sample_cells(cells)
    counts: dict[ValueKind, int] = {
        "number": sum(cell == UNSAVED_FORMULA or is_number(cell) for cell in sample)
    }
    if 2 * counts["number"] <= len(sample):
        counts |= {"date": sum(map(is_date, sample)), "time": sum(map(is_time, sample))}
    kind = max(counts, key=counts.__getitem__)
    return kind if sample and 2 * counts[kind] >= len(sample) else None


def _measure_length(cells: Sequence[Cell]) -> int:
    """Count the rows down to the last filled cell, ignoring text below the last value."""
    for index in reversed(range(len(cells))):
        if cells[index] != "" and (is_missing(cells[index]) or is_value(cells[index])):
            return index + 1
    return 0


def _is_counter(column: TableColumn, sample: Sequence[Cell], has_header: bool) -> bool:
    integers = [number for number in map(parse_integer, sample) if number is not None]
    is_increasing = len(integers) >= len(sample) - 1 and all(a < b for a, b in pairwise(integers))
    if column.is_named:
        return is_increasing and bool(_COUNTER_NAME.fullmatch(normalize_name(column.name)))
    return is_increasing and has_header and integers[:1] in ([0], [1])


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
            sample = _sample_cells(column.cells) if len(parts) == 1 else []
            is_field = _holds_mostly(sample, map(_parse_month, sample))
        elif pattern.fullmatch(normalize_name(column.name).partition(" (")[0]) or (
            not column.is_named and column in neighbours and _is_subdivision(parts, column, columns)
        ):
            sample = _sample_cells(column.cells)
            is_field = _holds_mostly(sample, (parse_integer(cell) in allowed for cell in sample))
        else:
            is_field = False
        if is_field:
            return column
    return None


def _is_year_column(column: TableColumn) -> bool:
    if column.is_named and not _YEAR_NAME.fullmatch(normalize_name(column.name)):
        return False
    sample = _sample_cells(column.cells)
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
