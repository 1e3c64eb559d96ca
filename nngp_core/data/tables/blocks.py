"""Division of a file's rows into blocks: runs of data rows, each under its own header."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from nngp_core.data.tables.cells import (
    SourceRow,
    is_name,
)
from nngp_core.data.tables.formats import track_progress

MAX_HEADER_DISTANCE = 50  # rows between a header and the first data row
SAMPLE_ROWS = 100  # data rows that determine the shape of a block

_STARTS_WITH_DIGIT = re.compile(r"-?\d").match


@dataclass
class RowBlock:
    """Row indices: a block's header is at or after `start`, and its body ends before `stop`."""

    start: int
    stop: int
    data_indices: list[int]


def find_blocks(rows: list[SourceRow], first_line: int) -> list[RowBlock]:
    """Split `rows` wherever a new header lies between two data rows from `first_line` on."""
    indices = [index for index in _find_data_rows(rows) if rows[index].line >= first_line]
    # If every data row starts with a comment marker, it is part of the data: #1, #2.
    indices = [index for index in indices if not rows[index].is_comment()] or indices
    blocks: list[RowBlock] = []
    for index in indices:
        if not blocks:
            blocks.append(RowBlock(0, len(rows), []))
        elif _starts_block(rows, blocks[-1], index):
            blocks[-1].stop = blocks[-1].data_indices[-1] + 1
            blocks.append(RowBlock(blocks[-1].stop, len(rows), []))
        blocks[-1].data_indices.append(index)
    return blocks


def _find_data_rows(rows: list[SourceRow]) -> Iterator[int]:
    """Yield the indices of rows with two values.

    After SAMPLE_ROWS consecutive data rows, a cheaper test suffices to continue the run: the same
    two columns start with a digit.
    """
    run_length = 0
    columns: tuple[int, ...] = ()
    for index, row in enumerate(track_progress(rows, len(rows))):
        continues_run = run_length >= SAMPLE_ROWS and all(
            _STARTS_WITH_DIGIT(str(row.get_cell(column))) for column in columns
        )
        run_length = run_length + 1 if continues_run or row.has_two_values() else 0
        if run_length == SAMPLE_ROWS:
            columns = row.find_value_columns()[:2]
        if run_length:
            yield index


def _starts_block(rows: list[SourceRow], block: RowBlock, index: int) -> bool:
    first, last = block.data_indices[0], block.data_indices[-1]
    if index == last + 1:
        return False
    columns = rows[index].find_value_columns()
    between = rows[max(last + 1, index - MAX_HEADER_DISTANCE) : index]
    above = rows[max(block.start, first - MAX_HEADER_DISTANCE) : first]
    headers = [row for row in between if len({*filter(is_name, map(row.get_cell, columns))}) > 1]
    if not headers or headers[-1].cells in [row.cells for row in above]:  # none, or repeated
        return False
    # Otherwise the row can also be a remark, such as "sensor, offline".
    has_blank_line = rows[index].line - rows[last].line > index - last
    has_new_shape = columns not in (
        rows[first].find_value_columns(),
        rows[last].find_value_columns(),
    )
    return (has_blank_line and bool(above)) or has_new_shape or first == last
