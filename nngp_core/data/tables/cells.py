"""Cells and rows as the file holds them: their classification and display."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from nngp_core.data.tables.values import Cell, is_date, is_number, is_time

UNSAVED_FORMULA = "(formula without a saved value)"
UNALIGNED_ROW = "(cells not aligned with the columns)"
COMMENT_MARKER = re.compile(r"\s*(?:#+(?!N/A|[A-Z/0]+[!?])|%+(?!\S)|//)\s*")

_MISSING = re.compile(
    r"|[-–—.?*]+|: ?[a-z]{0,3}|n\.?/?a\.?|nan|null|none|#n/a|#[a-z/0]+[!?]", re.IGNORECASE
)
_DIGIT = re.compile(r"\d")


class SourceRow(NamedTuple):
    """A row with its 1-based line number and, for a text file, the text of that line."""

    line: int
    cells: list[Cell]
    text: str = ""

    def get_cell(self, index: int) -> Cell:
        return self.cells[index] if index < len(self.cells) else ""

    def is_comment(self) -> bool:
        return isinstance(first := self.cells[0], str) and COMMENT_MARKER.match(first) is not None

    def strip_comment_marker(self) -> str:
        marker = COMMENT_MARKER.match(self.text)
        return self.text[marker.end() if marker else 0 :].strip()

    def has_two_values(self) -> bool:
        return len(list(islice(filter(is_value, self.cells), 2))) == 2

    def find_value_columns(self) -> tuple[int, ...]:
        return tuple(index for index, cell in enumerate(self.cells) if is_value(cell))


def is_value(cell: Cell) -> bool:
    """Whether the cell holds a number, a date or a time of day, or a formula for one."""
    if isinstance(cell, str) and not _DIGIT.search(cell):
        return cell == UNSAVED_FORMULA
    return is_number(cell) or is_date(cell) or is_time(cell)


def is_missing(cell: Cell) -> bool:
    return isinstance(cell, str) and bool(_MISSING.fullmatch(cell))


def is_name(cell: Cell) -> bool:
    return not is_missing(cell) and not is_value(cell)


def parse_integer(cell: Cell) -> int | None:
    """Parse a non-negative integer, which can be written as a float (2020.0, 2.02e3)."""
    try:
        value = float(str(cell).replace(",", "."))
    except ValueError:
        return None
    return int(value) if value >= 0 and value.is_integer() else None


def is_year(value: int | None) -> bool:
    return value is not None and 1600 <= value <= 2200


def format_cell(cell: Cell) -> str:
    return " ".join(cell.split()) if isinstance(cell, str) else f"{cell:.15g}"


def normalize_name(name: Cell) -> str:
    return format_cell(name).casefold()


def describe_cell(cell: Cell) -> str:
    """Format for display: a float has 6 significant digits, or 2 decimals if those are more."""
    if isinstance(cell, str):
        return format_cell(cell)
    return f"{round(cell, 2):.15g}" if 1e4 <= abs(cell) < 1e13 else f"{cell:.6g}"


def join_first(texts: Sequence[str], limit: int) -> str:
    remainder = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + remainder


def quote_all(cells: Iterable[Cell], limit: int = 10) -> str:
    return join_first([f"'{format_cell(cell)[:60]}'" for cell in cells], limit)
