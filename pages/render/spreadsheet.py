"""CSV files in which a spreadsheet reads text as text, and numbers as numbers."""

import csv
import io
import re
from collections.abc import Iterable

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][-+][0-9]+)?%?")
# Text that a spreadsheet would convert to a Boolean, an error value, a number, a date or a time.
_CONVERTIBLE = re.compile(
    r"""\s*(true|false|\#\S+)\s*
    | (?=.*\d) ( [\W\d] | (?<=\d)[etz] | [ap]m
               | (jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}+ )++""",
    re.IGNORECASE | re.VERBOSE,
)
# Where the list separator is not a comma, quoting fails, and a cell starts at each of these.
_CELL_START = r"(?:^|(?<=[;\t\r\n]))"


def format_rows(rows: Iterable[Iterable[object]]) -> str:
    """Return a CSV file of `rows`. Pass each cell that holds free text through `encode_cell`."""
    file = io.StringIO()
    csv.writer(file).writerows(rows)
    return "\ufeff" + file.getvalue()  # Excel needs the byte-order mark to read UTF-8


def encode_cell(text: str) -> str:
    """Insert an apostrophe wherever a spreadsheet would convert `text` or start a formula."""
    if _NUMBER.fullmatch(text):
        return text
    encoded = re.sub(_CELL_START + """(?=[ "]*[-=+@'])""", "'", text)
    return f"'{encoded}" if _CONVERTIBLE.fullmatch(text) and encoded[0] != "'" else encoded


def decode_cell(cell: str) -> str:
    """Invert `encode_cell`."""
    return re.sub(_CELL_START + "'", "", cell)
