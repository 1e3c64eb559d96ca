"""Columns of whitespace-separated text, where a cell can be blank or contain a space."""

import re
from collections import Counter
from collections.abc import Sequence

from nngp_core.data.tables.cells import (
    COMMENT_MARKER,
    UNALIGNED_ROW,
    SourceRow,
    is_value,
)
from nngp_core.data.tables.delimited import TOKEN, unquote
from nngp_core.data.tables.formats import Cell
from nngp_core.data.tables.times import is_time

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
