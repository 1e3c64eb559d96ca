"""Parsing of numbers: decimal marks, digit groups, units, flags and missing-value codes."""

import math
import re
from collections.abc import Iterable, Sequence

import numpy as np

from nngp_core.arrays import Array
from nngp_core.data.tables.formats import (
    TYPOGRAPHY,
    Cell,
    Mask,
    Readings,
    check_consistency,
    find_proven_formats,
    resolve_format,
    track_progress,
)

DECIMAL_MARKS = (".", ",")
# A footnote mark or Eurostat's status letters. Multipliers (k, m, bn) and months do not match.
FLAG = re.compile(
    r"(?:[*#†‡]{1,4}|\[\w{1,3}\]|\([a-zA-Z]\)|\s(?!dec|feb)(?:[bcdefpruz]{1,3}|[ns]))$"
)

_MAX_LENGTH = 100
_UNIT = re.compile(r"[%$€£¥₹]|°[CF]?")
_PLAIN_NUMBER = re.compile(r"-?\d{1,50}(?:\.\d+)?")
_NUMBER_BY_MARK = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+|[1-9]\d?(?:{group}\d\d)+"
        rf"{group}\d{{3}})(?:{decimal}\d*)?|{decimal}\d+)(?:[eE][+-]?\d+)?"
    )
    for mark, decimal, group in ((".", r"\.", ","), (",", ",", r"\."))
}
_MISSING_VALUE_CODES = [
    sign * float("9" * whole + "." + "9" * fraction)
    for sign in (-1, 1)
    for whole in range(1, 10)
    for fraction in range(7)
    if whole >= 2 or (sign < 0 and fraction >= 1)
]


def is_number(cell: Cell) -> bool:
    return bool((isinstance(cell, str) and _PLAIN_NUMBER.fullmatch(cell)) or _parse_number(cell))


def find_decimal_marks(cells: Iterable[Cell]) -> set[str]:
    """Find the decimal marks that these cells prove to be in use."""
    return set(find_proven_formats(map(_parse_number, cells)))


def parse_numbers(
    cells: Sequence[Cell], lines: Sequence[int], stated_mark: str | None, default_mark: str | None
) -> Array:
    """Parse a column, with NaN where a cell is not a number.

    `stated_mark` overrides the column's own decimal mark; `default_mark` applies if it shows none.
    """
    readings = [*map(_parse_number, track_progress(cells, len(cells)))]
    units = {
        unit[0]: index
        for index, cell in enumerate(cells)
        if readings[index] and isinstance(cell, str) and (unit := _UNIT.search(cell))
    }
    check_consistency(units, cells, lines, "units")
    if stated_mark:
        return np.array([reading.get(stated_mark, np.nan) for reading in readings])
    remedy = "Set “Decimal mark”, or remove thousands separators."
    return resolve_format(readings, cells, lines, default_mark, "decimal marks", remedy)


def find_missing_codes(values: Array) -> Mask:
    """Mask sentinel values (−99.99, 9999) that lie far outside the other values."""
    is_code = np.isin(values, _MISSING_VALUE_CODES)
    others = values[~is_code & ~np.isnan(values)]
    mask = np.zeros(len(values), dtype=np.bool_)
    if len(others) < 2:
        return mask
    for code, count in zip(*np.unique(values[is_code], return_counts=True), strict=True):
        nearest = np.clip(code, others.min(), others.max())
        # Distances are halved to avoid overflow. One large positive value is often a measurement.
        gap, spread = abs(code - nearest) / 2, others.max() / 2 - others.min() / 2
        is_far = gap / (1 if code < 0 or count > 1 else 5) > spread and gap > abs(nearest) / 2
        has_wrong_sign = count > 1 and code < 0 <= others.min()
        if is_far or has_wrong_sign:
            mask |= values == code
    return mask


def _parse_number(cell: Cell) -> Readings:
    if not isinstance(cell, str):
        return dict.fromkeys(DECIMAL_MARKS, cell) if math.isfinite(cell) else {}
    if _PLAIN_NUMBER.fullmatch(cell) and cell[-4:-3] != ".":  # three decimals can be a digit group
        return {".": float(cell)} if "." in cell else dict.fromkeys(DECIMAL_MARKS, float(cell))
    if len(cell) > _MAX_LENGTH:
        return {}
    text = FLAG.sub("", cell.translate(TYPOGRAPHY))
    text = _UNIT.sub("", text).strip(" '")
    if text.startswith('="') and text.endswith('"'):  # a spreadsheet's escape for text
        text = text[2:-1]
    if text.startswith("(") and text.endswith(")"):  # accounting notations for a negative number
        text = "-" + text[1:-1].strip()
    elif text.endswith("-"):
        text = "-" + text[:-1]
    readings = {}
    for mark, group in (".,", ",."):
        if _NUMBER_BY_MARK[mark].fullmatch(text):
            digits = text.replace(group, "").replace(" ", "").replace("'", "")
            if math.isfinite(value := float(digits.replace(mark, "."))):
                readings[mark] = value
    return readings
