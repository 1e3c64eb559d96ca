"""Splitting of delimited text into rows."""

import csv
import re
from collections.abc import Iterator
from itertools import islice, takewhile

from nngp_core.data.tables.cells import (
    COMMENT_MARKER,
    SourceRow,
    collect_rows,
    is_name,
    is_value,
)
from nngp_core.data.tables.formats import track_progress
from nngp_core.data.tables.limits import MAX_COLUMNS, MAX_EXTRA_ROWS
from nngp_core.errors import InputError

WHITESPACE = " "
TOKEN = re.compile(r'"[^"]*"(?!\S)|\S+')

_DELIMITERS = ("\t", ";", "|", ",", WHITESPACE)  # least likely to occur inside a cell first
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 200, 500
_UNSPLIT_VALUES = re.compile(r"[\d.,+-]*\d[\t;| ]+[\d.,\t;| +-]+")


def read_delimited(text: str) -> tuple[list[SourceRow], str]:
    """Return the non-empty rows of `text` and their delimiter."""
    lines = text.rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n").split("\n")
    delimiter = _detect_delimiter(lines)
    rows = collect_rows(track_progress(_split_lines(lines, delimiter), len(lines)))
    return _join_labels(rows) if delimiter == WHITESPACE else rows, delimiter


def unquote(token: str) -> str:
    return token[1:-1].strip() if len(token) > 1 and token[0] == token[-1] == '"' else token


def _detect_delimiter(lines: list[str]) -> str:
    """Select the delimiter that splits the most sampled lines into whole values."""
    top = list(islice(filter(str.strip, lines), MAX_EXTRA_ROWS + _SAMPLE_LINES))
    sample = [line[:_SAMPLE_CHARACTERS] for line in top[:: len(top) // _SAMPLE_LINES + 1]]
    scores = {
        delimiter: sum(_splits_into_values(line, delimiter) for line in sample)
        for delimiter in _DELIMITERS
    }
    # Spaces also occur inside dates and remarks, so they are the last resort.
    if any(scores[delimiter] * 2 > scores[WHITESPACE] for delimiter in _DELIMITERS[:-1]):
        scores[WHITESPACE] = 0
    if not any(scores.values()):
        return max(_DELIMITERS, key=lambda delimiter: sum(delimiter in line for line in sample))
    return max(_DELIMITERS, key=scores.__getitem__)


def _splits_into_values(line: str, delimiter: str) -> bool:
    try:
        row = next(_split_lines([line + '"' * (line.count('"') % 2)], delimiter))
    except InputError, StopIteration:
        return False
    # Commas split "1,5;2,5" into two values too, but leave "5;2" between them.
    return row.has_two_values() and not any(
        _UNSPLIT_VALUES.fullmatch(str(cell)[:40]) and not is_value(cell) for cell in row.cells
    )


def _split_lines(lines: list[str], delimiter: str) -> Iterator[SourceRow]:
    if delimiter == WHITESPACE:
        for number, line in enumerate(lines, start=1):
            if '"' in line:
                matches = islice(TOKEN.finditer(line), MAX_COLUMNS + 1)
                yield SourceRow(number, [unquote(match[0]) for match in matches], line)
            elif line:
                yield SourceRow(number, [*line.split(maxsplit=MAX_COLUMNS)], line)
        return

    padding = re.compile(rf'" +(?=[{delimiter}]|$)')  # strict mode rejects it after a quote

    def prepare(line: str) -> str:
        if '"' in line:
            is_prose = COMMENT_MARKER.match(line) and re.search(rf'\w"[^"{delimiter}]', line)
            line = line.replace('"', "") if is_prose else padding.sub('"', line)
        return line + "\n"

    # Without strict mode, one unclosed quote would silently absorb every later row.
    reader = csv.reader(
        map(prepare, lines), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    number = 1
    try:
        for cells in reader:
            if cells:
                yield SourceRow(number, [*map(str.strip, cells)], lines[number - 1])
            number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"Line {number} cannot be split. Check its quotation marks.") from error


def _join_labels(rows: list[SourceRow]) -> list[SourceRow]:
    """Join the leading words of data rows ("New York"), if that gives all rows one width."""

    def join(row: SourceRow) -> SourceRow:
        words = [str(cell) for cell in takewhile(is_name, row.cells)]
        is_label = len(words) > 1 and row.has_two_values()
        return row._replace(cells=[" ".join(words), *row.cells[len(words) :]]) if is_label else row

    sample = list(filter(SourceRow.has_two_values, rows[:: len(rows) // _SAMPLE_LINES + 1]))
    widths, joined_widths = (
        {len(row.cells) for row in part} for part in (sample, map(join, sample))
    )
    return list(map(join, rows)) if len(widths) > len(joined_widths) == 1 else rows
