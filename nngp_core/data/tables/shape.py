"""The shape that a table's data rows share, and the fitting of other rows to it."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from nngp_core.data.tables.alignment import ColumnAlignment
from nngp_core.data.tables.cells import (
    COMMENT_MARKER,
    SourceRow,
    is_value,
    parse_integer,
)
from nngp_core.data.tables.delimited import WHITESPACE
from nngp_core.data.tables.formats import Cell


class BodyShape:
    """Measured on the first data rows of a block.

    `value_columns` is the most common set of columns with values, since a title can hold two too.
    `sample` starts at the first row that has them all.
    """

    def __init__(self, rows: Sequence[SourceRow], delimiter: str | None) -> None:
        shapes = [row.find_value_columns() for row in rows]
        self.value_columns = Counter(reversed(shapes)).most_common(1)[0][0]
        start = next(i for i, shape in enumerate(shapes) if set(self.value_columns) <= set(shape))
        self.sample, self.first_row = rows[start:], rows[start]
        is_aligned = delimiter == WHITESPACE
        self._alignment = ColumnAlignment(self.sample, self.value_columns) if is_aligned else None
        self._width = len(self.first_row.cells)
        self.has_row_names = delimiter is not None and _has_row_names(self.sample, delimiter)

    def split_names(self, header: SourceRow) -> list[Cell]:
        """Return the header's names by column, or an empty list if they cannot be assigned."""
        names = self._split_header(header)
        return ["", *names] if self.omits_first_name(header) else names

    def omits_first_name(self, header: SourceRow) -> bool:
        """Whether the first column holds row names and has no name, as R and pandas write it."""
        names = self._split_header(header)
        if not self.has_row_names or len(names) != self._width - 1:
            return False
        return _measure_width(names) < max(_measure_width(row.cells) for row in self.sample)

    def is_preamble(self, row: SourceRow, is_below_header: bool) -> bool:
        """Whether a row precedes the data and holds a title, units or a remark."""
        if row.line >= self.first_row.line:
            return False
        if is_below_header:
            return row.is_comment() or not any(map(is_value, row.cells))
        has_value = any(is_value(row.get_cell(index)) for index in self.value_columns)
        return row.is_comment() or not has_value or len(row.cells) > self._width

    def normalize_row(self, row: SourceRow) -> SourceRow:
        """Make a comment one cell, and align a whitespace-separated row with the columns."""
        if row.text and row.is_comment() and not self.first_row.is_comment():
            return row._replace(cells=[row.text])
        return self._alignment.align_row(row) if self._alignment else row

    def _split_header(self, header: SourceRow) -> list[Cell]:
        if self._alignment:
            return self._alignment.split_names(header, self.has_row_names)
        first = header.cells[0]
        if isinstance(first, str) and (marker := COMMENT_MARKER.match(first)):
            first = first[marker.end() :] or first  # a lone "#" is the name of a counter
        return [first, *header.cells[1:]]


def _measure_width(cells: Sequence[Cell]) -> int:
    """Count the cells, without the empty ones that trailing delimiters leave."""
    return max((number for number, cell in enumerate(cells, start=1) if cell != ""), default=0)


def _has_row_names(sample: Sequence[SourceRow], delimiter: str) -> bool:
    """Whether the first column could hold row names: quoted, text, or a counter."""
    if len({len(row.cells) for row in sample}) > 1 or len(sample[0].cells) < 3:
        return False
    if all(row.text.startswith('"') for row in sample):
        return True
    last = max(_measure_width(row.cells) for row in sample) - 1
    if not any(is_value(row.cells[last]) for row in sample):
        return False
    labels = [parse_integer(row.cells[0]) for row in sample]
    is_counter = labels[0] in (0, 1) and all(
        a is not None and b == a + 1 for a, b in pairwise(labels)
    )
    # With commas, the extra cell can be the fraction of a number with a decimal comma.
    return (is_counter and delimiter != ",") or not any(is_value(row.cells[0]) for row in sample)
