"""Detection of the header among the rows above the data."""

import re
from collections.abc import Sequence
from itertools import pairwise

from nngp_core.data.tables.cells import (
    SourceRow,
    format_cell,
    is_name,
    is_value,
    is_year,
    parse_integer,
)
from nngp_core.data.tables.dates import is_date
from nngp_core.data.tables.formats import Cell
from nngp_core.data.tables.shape import BodyShape

_UNIT_SYMBOL = (
    r"[pnµμumckMG]?(?:s|m|g|[lL]|V|A|Ah|W|Wh|N|Nm|J|Pa|Hz|Ω|mol|bar|eV|Gy|Sv|Jy|rad|lx)|h|hr|"
    r"min|mn|dy|mo|yr|K|C|F|dBm?|pp[mb]v?|rpm|psi|hPa|ft|in|lbs?|mph|°[CF]?|%|[$€£-]|USD|EUR|"
    r"TS|RN|\d+[sdn]"  # the last three are type codes of data loggers
)
_UNIT_WORD = (
    r"(?:milli|micro|kilo|centi)?(?:sec|second|minute|hour|day|year|volt|amp|ampere|watt|ohm|"
    r"met(?:er|re)|gram|lit(?:er|re)|newton|joule|pascal|hertz|kelvin|celsius|percent|count|unit)s?|"
    r"deg(?:ree)?s?[ _]?[a-z]*|utc|y{4}\S*|hh:\S+|avg|smp"
)
_UNIT = re.compile(
    rf"[(\[].*[)\]]|(?:(?:{_UNIT_SYMBOL}|(?i:{_UNIT_WORD}))(?:\^?-?[1-3²³])?(?:[/·*]|$)){{1,4}}"
)
_WORDS = re.compile(r"(?=.*\w \w)[^\s,;|]+(?:,? [^\s,;|]+)+")  # spaced as prose, not as columns
_SENTENCE_START = re.compile(r"[A-Z][a-z]*(?: [a-z]+,?){2}")
_MAX_NAME_WORDS = 4  # in a comment line; a longer cell is prose


def detect_header(
    above: Sequence[SourceRow], shape: BodyShape
) -> tuple[SourceRow | None, list[str]]:
    """Select the header. Also return a note if another choice is plausible."""
    if _has_numeric_names(shape.first_row, shape.sample[1:]):
        return shape.first_row, [_describe_choice(shape.first_row, "If it is data")]
    names = [shape.split_names(row) for row in above]
    columns = [index for index in shape.value_columns if index or not shape.has_row_names]
    counts = [
        _count_names(row, cells, columns) if _touches_data(row, above, shape) else 0
        for row, cells in zip(above, names, strict=True)
    ]
    if not any(counts):
        return None, []
    best = max(reversed(range(len(above))), key=counts.__getitem__)
    # A nearer row with fewer names is preferred if a blank line separates the two.
    for index in range(best + 1, len(above)):
        is_separate = above[index].line - above[best].line > index - best
        if is_separate and 2 * counts[index] >= len(columns):
            best = index

    def has_candidate_above(index: int) -> bool:
        is_adjacent = index > 0 and above[index].line - above[index - 1].line == 1
        return is_adjacent and counts[index - 1] >= max(counts[index] - 1, 2)

    while has_candidate_above(best) and _is_unit_row(names[best]):
        best -= 1
    header = above[best]
    if has_candidate_above(best):
        return header, [_describe_choice(header, f"If line {header.line - 1} holds them")]
    text = header.strip_comment_marker()
    is_detached = above[-1].line + 1 < shape.first_row.line
    can_be_prose = _WORDS.fullmatch(text) and (is_detached or _SENTENCE_START.match(text))
    if can_be_prose or any(map(is_value, names[best])):
        return header, [_describe_choice(header, "If it does not hold them")]
    return header, []


def _touches_data(row: SourceRow, above: Sequence[SourceRow], shape: BodyShape) -> bool:
    """Whether no other text separates `row` from the data. Only possible prose is tested."""
    if not _WORDS.fullmatch(text := row.strip_comment_marker()):
        return True
    between = [other for other in above if other.line > row.line]
    if _SENTENCE_START.match(text) and shape.first_row.line - row.line > len(between) + 1:
        return False  # a blank line
    return not any(
        is_name(other.cells[0])
        and 2 * sum(map(is_name, other.cells)) >= len(other.cells)
        and not _is_unit_row(shape.split_names(other) or [*other.strip_comment_marker().split()])
        for other in between
        if row.is_comment() or not other.is_comment()
    )


def _describe_choice(header: SourceRow, condition: str) -> str:
    return f"Line {header.line} was read as the columns' names. {condition}, set “Header line”."


def _count_names(row: SourceRow, names: Sequence[Cell], value_columns: Sequence[int]) -> int:
    """Count the value columns that `names`, the cells of `row`, would name."""
    if all(name == "" for name in names[1:]):  # a title
        return 0
    if str(names[0]).endswith((":", "=")) and is_value(names[1]):  # a setting and its value
        return 0
    if row.is_comment() and max(len(str(name).split()) for name in names) > _MAX_NAME_WORDS:
        return 0
    return sum(is_name(names[index]) for index in value_columns if index < len(names))


def _is_unit_row(cells: Sequence[Cell]) -> bool:
    filled = [format_cell(cell) for cell in cells if cell != ""]
    return 3 * sum(bool(_UNIT.fullmatch(cell[:40])) for cell in filled) > 2 * len(filled)


def _has_numeric_names(row: SourceRow, below: Sequence[SourceRow]) -> bool:
    """Whether the values of `row` are labels, such as years, unlike the values below them."""
    columns = row.find_value_columns()
    labels = [format_cell(row.cells[index]) for index in columns]
    cells = [cell for other in below[:20] for i in columns if is_value(cell := other.get_cell(i))]
    if all(map(is_date, labels)):
        return 4 * sum(map(is_date, cells)) < len(cells)
    integers = [int(label) for label in labels if label.isdecimal()]
    steps = {b - a for a, b in pairwise(integers)}
    if len(integers) < len(labels) or (min(steps) <= 0 and steps != {-1}):
        return False
    values = [*map(parse_integer, cells)]
    has_label_column = len(columns) < len(row.cells)
    if all(map(is_year, integers)) and (has_label_column or len(integers) >= 3):
        return 4 * sum(map(is_year, values)) < len(values)
    is_plausible = has_label_column and (len(integers) >= 3 or row.cells[0] == "")
    return is_plausible and 4 * sum(value is not None for value in values) < len(values)
