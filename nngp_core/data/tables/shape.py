"""The shape that a table's data rows share, and the fitting of other rows to it."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from nngp_core.data.tables.cells import (
    COMMENT_MARKER,
    UNALIGNED_ROW,
    SourceRow,
    is_value,
    parse_integer,
)
from nngp_core.data.tables.files import TOKEN, WHITESPACE, unquote
from nngp_core.data.tables.values import Cell, is_time

_WIDE_GAP = re.compile(r"\s{2,}|\t")
_NAME_WITH_UNIT = re.compile(rf"(?:{TOKEN.pattern})(?:\s+[(\[][^()\[\]]*[)\]]|\s+/\s+\S+)?")
_COMMA = re.compile(r",\s*")
_LABEL = re.compile(r"\s*(?:data|columns|fields):\s", re.IGNORECASE)
_END_OF_UNIT = re.compile(r"(?<=[)\]])\s+")


class ColumnAlignment:
    """The cell count and character ranges of the columns, measured on a sample of data rows."""

    def __init__(self, sample: Sequence[SourceRow], value_columns: Sequence[int]) -> None:
        self.width = Counter(len(row.cells) for row in sample).most_common(1)[0][0]
        self._widths = {len(row.cells) for row in sample}
        self._value_columns = value_columns
        regular = [row for row in sample if len(row.cells) == self.width]
        self._first_row = regular[0]
        spans = [[match.span() for match in _find_tokens(row.text)] for row in regular]
        self._ranges = [
            (min(start for start, _ in column), max(stop for _, stop in column))
            for column in zip(*spans, strict=False)
        ]

    def align_row(self, row: SourceRow) -> SourceRow:
        """Assign the tokens of an irregular row to columns. If that fails, make it one cell."""
        if len(row.cells) == self.width or list(row.find_value_columns()) == [*self._value_columns]:
            return row
        cells = _split_at(_WIDE_GAP, row.text)
        if len(cells) != self.width:
            cells = self._split_by_position(row.text, tolerance=None)
        if len(cells) == self.width:
            return row._replace(cells=cells)
        # Extra values are reported by the caller; missing ones cannot be located.
        if len(row.cells) > self.width and is_value(row.get_cell(self._value_columns[0])):
            return row
        return row._replace(cells=[UNALIGNED_ROW if row.has_two_values() else row.text.strip()])

    def split_names(self, row: SourceRow, has_row_names: bool) -> list[Cell]:
        """Split a header into one name per column; an empty list if it does not fit.

        With `has_row_names`, the header can omit the first column.
        """
        marker = COMMENT_MARKER.match(row.text) or _LABEL.match(row.text)
        text = " " * marker.end() + row.text[marker.end() :] if marker else row.text
        names: list[Cell] = [unquote(name) for name in _NAME_WITH_UNIT.findall(text)]
        splits = [_split_at(_WIDE_GAP, text), _split_at(_COMMA, text), names]
        splits += [_split_at(_END_OF_UNIT, text), self._split_by_position(text, tolerance=1)]
        # Some rows can have an extra cell, such as a remark, that the header names.
        widths = sorted(width for width in self._widths if width >= self.width)
        for width in [*widths, *[self.width - 1] * has_row_names]:
            for cells in splits:
                if len(cells) == width:
                    return cells
        for index, cell in enumerate(self._first_row.cells):
            if index and is_time(cell) and len(names) == self.width - 1:
                return [*names[:index], "time of day", *names[index:]]  # one name over both
        return []

    def _split_by_position(self, text: str, tolerance: int | None) -> list[Cell]:
        """Group tokens by character range; an empty list if the text is not aligned.

        With a `tolerance`, each group must start or end that close to its column's edge.
        """
        groups: list[list[re.Match[str]]] = [[] for _ in self._ranges]
        for token in _find_tokens(text):
            gaps = [max(start - token.end(), token.start() - stop) for start, stop in self._ranges]
            if sum(gap < 0 for gap in gaps) > 1:
                return []
            groups[gaps.index(min(gaps))].append(token)
        for group, (start, stop) in zip(groups, self._ranges, strict=True):
            if group:
                offset = min(abs(group[0].start() - start), abs(group[-1].end() - stop))
                is_padded = tolerance is None or _WIDE_GAP.search(self._first_row.text)
                if offset > (tolerance or 0) or not is_padded:
                    return []
        return [" ".join(unquote(token[0]) for token in group) for group in groups]


def _find_tokens(text: str) -> list[re.Match[str]]:
    return list(TOKEN.finditer(text.expandtabs()))


def _split_at(separator: re.Pattern[str], text: str) -> list[Cell]:
    return [unquote(part) for part in separator.split(text.strip())]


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
