"""Location of the header and the body among a file's rows.

The body is the longest block of data rows. Its header is the nearest row above that names the most
value columns and is not a row of units.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import dropwhile

from nngp_core.data.tables.blocks import MAX_HEADER_DISTANCE, SAMPLE_ROWS, RowBlock, find_blocks
from nngp_core.data.tables.cells import SourceRow, is_value, join_first, quote_all
from nngp_core.data.tables.delimited import WHITESPACE
from nngp_core.data.tables.formats import Cell, track_progress
from nngp_core.data.tables.headers import detect_header
from nngp_core.data.tables.shape import BodyShape
from nngp_core.errors import InputError
from nngp_core.runtime import progress

VALUE_EXAMPLES = "numbers such as 12.5, without units, or dates such as 2024-02-01"


@dataclass(frozen=True)
class TableLayout:
    header_line: int | None
    names: list[Cell]
    body: list[SourceRow]
    notes: list[str]


def find_layout(
    rows: list[SourceRow], delimiter: str | None, header_line: int | None, name: str
) -> TableLayout:
    """Locate the table. `header_line` is None to detect the header, and 0 if there is none."""
    header = next((row for row in rows if row.line == header_line), None) if header_line else None
    if header_line and not header:
        raise InputError(f"Line {header_line} is empty. Set “Header line” to the line with names.")
    with progress.span(0.0, 0.8):
        rows, block, notes = _select_block(rows, header, name)
    shape = BodyShape([rows[index] for index in block.data_indices[:SAMPLE_ROWS]], delimiter)
    body = rows[block.start : block.stop]
    if header_line is None:
        above = [row for row in body if row.line < shape.first_row.line]
        header, header_notes = detect_header(above[-MAX_HEADER_DISTANCE:], shape)
        if not header:  # it can precede many incomplete rows
            header, header_notes = detect_header(above[:MAX_HEADER_DISTANCE], shape)
        notes += header_notes

    names = shape.split_names(header) if header else []
    if header:
        body = [row for row in body if row.line > header.line]
    body = list(dropwhile(lambda row: shape.is_preamble(row, bool(header)), body))
    if not names and header_line != 0 and body[0] is not rows[0]:
        notes.append(
            "No header with one name per column was found, so the columns are numbered. Separate "
            "the names as the values are separated, or set “Header line”."
        )
    if header and shape.omits_first_name(header):
        notes.append("The header is one name short, so the first column was read as row names.")
    with progress.span(0.8, 1.0):
        body = [*map(shape.normalize_row, track_progress(body, len(body)))]
    if delimiter in (",", WHITESPACE):
        _check_split_values(names, body, delimiter)
    return TableLayout(header.line if header and names else None, names, body, notes)


def _select_block(
    rows: list[SourceRow], header: SourceRow | None, name: str
) -> tuple[list[SourceRow], RowBlock, list[str]]:
    """Select the block below `header`, or else the longest. It indexes the rows returned."""
    if header:
        rows = [row for row in rows if row.line >= header.line]
    blocks = find_blocks(rows, header.line + 1 if header else 1)
    if not blocks:
        scope = f" below line {header.line}" if header else ""
        last = f" Line {rows[-1].line} has: {quote_all(rows[-1].cells, 5)}." if rows else ""
        raise InputError(
            f"{name} has no row with two values{scope}.{last} Use columns of {VALUE_EXAMPLES}."
        )
    block = blocks[0] if header else max(reversed(blocks), key=lambda b: len(b.data_indices))
    ranges = join_first([_format_lines(rows, other) for other in blocks if other is not block], 5)
    note = f"Values outside this table were left out: {ranges}. To read them, set “Header line”."
    return rows, block, [note] if ranges else []


def _check_split_values(names: list[Cell], body: list[SourceRow], delimiter: str) -> None:
    """Reject rows with extra values: an unquoted 1,234.5 is two cells, and shifts its row."""
    width = len(names) or Counter(len(row.cells) for row in body).most_common(1)[0][0]
    separator = "a comma" if delimiter == "," else "a space"
    for row in body:
        has_extra_values = len(row.cells) > width and any(map(is_value, row.cells[width:]))
        if has_extra_values and row.has_two_values():
            raise InputError(
                f"Line {row.line} ('{row.text[:80]}') has {len(row.cells)} cells, not {width}. "
                f"Name every column, and put cells with {separator} in double quotes."
            )


def _format_lines(rows: list[SourceRow], block: RowBlock) -> str:
    first, last = (rows[block.data_indices[index]].line for index in (0, -1))
    return f"line {first}" if first == last else f"lines {first} to {last}"
