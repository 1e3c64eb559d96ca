"""Resolution of a column's format.

One cell can have several readings (1,234 or 01/02/2024), so a column is parsed as a whole: cells
with one reading determine the format of the others.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from nngp_core.arrays import Array
from nngp_core.errors import InputError
from nngp_core.runtime import progress

type Cell = str | float  # a float is a workbook's numeric cell, which has only one reading
type Mask = NDArray[np.bool_]
type Readings = dict[str, float]  # a cell's value under each format that fits it

_PROGRESS_INTERVAL = 2000  # rows

# Unicode's NFKC normalisation is unsuitable: it turns 10² into 102.
TYPOGRAPHY = {
    **dict.fromkeys([0x2212, *range(0x2010, 0x2015)], "-"),
    **dict.fromkeys([0xA0, 0x2009, 0x202F, 0x3000], " "),
    **dict.fromkeys([0x200B, 0x200E, 0x200F, 0xFEFF], ""),
    **{code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)},  # full-width forms
    0x2019: "'",
}


def track_progress[T](items: Iterable[T], count: int) -> Iterator[T]:
    for index, item in enumerate(items):
        if index % _PROGRESS_INTERVAL == 0:
            progress.report(index / count)
        yield item


def find_proven_formats(readings: Iterable[Readings]) -> dict[str, int]:
    """Map each format to the index of the first cell that fits it and no other."""
    indices: dict[str, int] = {}
    for index, reading in enumerate(readings):
        if len(reading) == 1:
            indices.setdefault(next(iter(reading)), index)
    return indices


def check_consistency(
    examples: dict[str, int], cells: Sequence[Cell], lines: Sequence[int], subject: str
) -> None:
    """Raise InputError if `examples`, a map from format to cell index, has several formats."""
    if len(examples) > 1:
        first, second = sorted(examples.values())[:2]
        raise InputError(
            f"Line {lines[first]} has '{cells[first]}' and line {lines[second]} has "
            f"'{cells[second]}', which use different {subject}. Write the whole column one way."
        )


def resolve_format(
    readings: Sequence[Readings],
    cells: Sequence[Cell],
    lines: Sequence[int],
    default_format: str | None,
    subject: str,
    remedy: str,
) -> Array:
    """Select one value per cell, NaN where there is none. Raise InputError if two remain."""
    proven = find_proven_formats(readings)
    check_consistency(proven, cells, lines, subject)
    selected = next(iter(proven), default_format)
    values = np.full(len(cells), np.nan)
    for index, reading in enumerate(readings):
        if selected in reading:
            values[index] = reading[selected]
        elif len(set(reading.values())) > 1:
            raise InputError(
                f"Line {lines[index]}: '{cells[index]}' is ambiguous, as it fits both {subject}. "
                + remedy
            )
        elif reading:
            values[index] = next(iter(reading.values()))
    return values
