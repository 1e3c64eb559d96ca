"""Division of a file's rows into blocks: runs of data rows, each under its own header."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from nngp_core.data.tables.cells import (
    SourceRow,
    find_value_columns,
    get_cell,
    has_two_values,
    is_comment,
    is_name,
)
from nngp_core.data.tables.formats import PROGRESS_INTERVAL
from nngp_core.runtime import progress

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
    indices = [index for index in indices if not is_comment(rows[index])] or indices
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
    run_length = first = second = 0
    for index, row in enumerate(rows):
        if index % PROGRESS_INTERVAL == 0:
            progress.report(index / len(rows))
        if (
            run_length >= SAMPLE_ROWS
            and second < len(row.cells)
            and _STARTS_WITH_DIGIT(str(row.cells[first]))
            and _STARTS_WITH_DIGIT(str(row.cells[second]))
        ):
            yield index
        elif has_two_values(row):
            run_length += 1
            if run_length == SAMPLE_ROWS:
                first, second, *_ = find_value_columns(row)
            yield index
        else:
            run_length = 0


def _starts_block(rows: list[SourceRow], block: RowBlock, index: int) -> bool:
    first, last = block.data_indices[0], block.data_indices[-1]
    if index == last + 1:
        return False
    columns = find_value_columns(rows[index])
    between = rows[max(last + 1, index - MAX_HEADER_DISTANCE) : index]
    above = rows[max(block.start, first - MAX_HEADER_DISTANCE) : first]
    headers = [row for row in between if _count_names(row, columns) >= 2]
    if not headers or headers[-1].cells in [row.cells for row in above]:  # none, or repeated
        return False
    # Otherwise the row can also be a remark, such as "sensor, offline".
    has_blank_line = rows[index].line - rows[last].line > index - last
    has_new_shape = columns not in (find_value_columns(rows[first]), find_value_columns(rows[last]))
    return (has_blank_line and bool(above)) or has_new_shape or first == last


def _count_names(row: SourceRow, columns: tuple[int, ...]) -> int:
    return len({cell for index in columns if is_name(cell := get_cell(row, index))})
