"""Times of day and durations, as seconds since midnight."""

import re
from collections.abc import Sequence

import numpy as np

from nngp_core.arrays import Array
from nngp_core.data.tables.formats import Cell, track_progress

SECONDS_PER_DAY = 86_400
_TIME = re.compile(r"(\d{1,4}):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?\s*(?:([ap])m)?", re.IGNORECASE)


def is_time(cell: Cell) -> bool:
    return isinstance(cell, str) and bool(_TIME.fullmatch(cell))


def format_duration(seconds: float) -> str:
    """Format as hours:minutes:seconds, to the microsecond. Hours can exceed 23."""
    minutes, microseconds = divmod(round(abs(seconds) * 1e6), 60_000_000)
    clock = f"{minutes // 60:02}:{minutes % 60:02}:{microseconds / 1e6:09.6f}"
    return "-" * int(seconds < 0) + clock.rstrip("0").removesuffix(".")


def describe_time(seconds: float) -> str:
    """Format as a time of day and any whole days: 26 hours is "02:00 +1 d"."""
    days, remainder = divmod(seconds, SECONDS_PER_DAY)
    return format_duration(remainder).removesuffix(":00") + (f" {days:+.0f} d" if days else "")


def parse_times(cells: Sequence[Cell]) -> tuple[Array, list[str]]:
    """Parse times of day or durations, with NaN where a cell is neither. Also return notes."""
    values = np.array([*map(_parse_time, track_progress(cells, len(cells)))])
    is_valid = ~np.isnan(values)
    steps = np.diff(values[is_valid], prepend=values[is_valid][:1])
    is_wrap = steps < 0
    # The rows pass midnight if every decrease is between 12 and 24 hours.
    if is_wrap.any() and np.all(np.abs(steps[is_wrap] / SECONDS_PER_DAY + 0.75) < 0.25):
        values[is_valid] += SECONDS_PER_DAY * np.cumsum(is_wrap)
        return values, ["The times pass midnight, so later rows were read as following days."]
    return values, []


def _parse_time(cell: Cell) -> float:
    if not (match := _TIME.fullmatch(str(cell))):
        return np.nan
    hours = int(match[1])
    if match[4]:
        hours = hours % 12 + (12 if match[4].lower() == "p" else 0)
    return 3600 * hours + 60 * int(match[2]) + float((match[3] or "0").replace(",", "."))
