"""Cells and columns, and their parsing as numbers, dates or times.

One cell can have several readings (1,234 or 01/02/2024), so a column is parsed as a whole: cells
with one reading determine the format of the others.
"""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from functools import cache, cached_property
from itertools import compress, pairwise
from typing import TYPE_CHECKING, Literal

import dateutil
import numpy as np

from nngp_core.arrays import Array
from nngp_core.errors import InputError
from nngp_core.runtime import progress

if TYPE_CHECKING:  # otherwise dateutil imports it on first use, which spares a download
    import dateutil.parser

type Cell = str | float  # a float is a workbook's numeric cell, which has only one reading
type ValueKind = Literal["number", "date", "time"]
type Readings = dict[str, float]  # a cell's value under each format that fits it

UNSAVED_FORMULA = "(formula without a saved value)"
VALUE_EXAMPLES = "numbers such as 12.5, without units, or dates such as 2024-02-01"

_SAMPLE_SIZE = 100  # cells that determine what a column holds
_DIGIT = re.compile(r"\d")
_MISSING = re.compile(
    r"|[-–—.?*]+|: ?[a-z]{0,3}|n\.?/?a\.?|nan|null|none|#n/a|#[a-z/0]+[!?]", re.IGNORECASE
)

# Unicode's NFKC normalisation is unsuitable: it turns 10² into 102.
_TYPOGRAPHY = {
    **dict.fromkeys([0x2212, *range(0x2010, 0x2015)], "-"),
    **dict.fromkeys([0xA0, 0x2009, 0x202F, 0x3000], " "),
    **dict.fromkeys([0x200B, 0x200E, 0x200F, 0xFEFF], ""),
    **{code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)},  # full-width forms
    0x2019: "'",
}

DECIMAL_MARKS = (".", ",")
# A footnote mark or Eurostat's status letters. Multipliers (k, m, bn) and months do not match.
_FLAG = re.compile(
    r"(?:[*#†‡]{1,4}|\[\w{1,3}\]|\([a-zA-Z]\)|\s(?!dec|feb)(?:[bcdefpruz]{1,3}|[ns]))$"
)

_UNIT = re.compile(r"[%$€£¥₹]|°[CF]?")
_PLAIN_NUMBER = re.compile(r"-?\d{1,50}(?:\.\d+)?")
_NUMBER_BY_MARK = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+|[1-9]\d?(?:{group}\d\d)+"
        rf"{group}\d{{3}})(?:{decimal}\d*)?|{decimal}\d+)(?:[eE][+-]?\d+)?"
    )
    for mark, decimal, group in ((".", r"\.", ","), (",", ",", r"\."))
}

SECONDS_PER_DAY = 86_400
_TIME = re.compile(r"(\d{1,4}):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?\s*(?:([ap])m)?", re.IGNORECASE)

_DAY_FIRST, _MONTH_FIRST = "day first", "month first"
_DATE_HINT = "Write dates as year-month-day (2024-02-01)."

_CLOCK = re.compile(
    r"(?:T|,?\s+)(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s*[ap]m)?\s*(?:Z|UTC|GMT|[+-]\d\d:?\d*)?)$",
    re.IGNORECASE,
)
_ISO_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?")
_YEAR_FIRST = re.compile(r"(\d{4})[-/M](\d\d?)(?:[-/](\d\d?))?|(\d{4})\.(\d\d?)\.(\d\d?)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)")
_MONTH_AND_YEAR = re.compile(r"(\d\d?)[-/]((?:19|20)\d\d)")
_QUARTER = re.compile(r"(\d{4})[- ]?Q([1-4])")
_MONTH_NAME_AND_SHORT_YEAR = re.compile(r"([a-z]{3,9})(?:[-/]| ?')(\d\d)", re.IGNORECASE)
_WORD = re.compile(r"[a-z]{3,}", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class TableColumn:
    name: str
    cells: Sequence[Cell]
    lines: Sequence[int]  # of the cells, in the file
    number: int  # the position in the file, from 1
    is_named: bool = True
    components: tuple[str, ...] = ()  # the columns that a combined date was built from

    @cached_property
    def sample(self) -> list[Cell]:
        """Evenly spaced cells that are not missing."""
        filled = [cell for cell in self.cells if cell != ""]
        step = len(filled) // _SAMPLE_SIZE + 1
        return [cell for cell in filled[::step] if not is_missing(cell)]

    @cached_property
    def kind(self) -> ValueKind | None:
        """The kind of value that at least half of the sample holds; None for text."""
        if self.components:
            return "date"
        sample = self.sample
        number_count = sum(cell == UNSAVED_FORMULA or is_number(cell) for cell in sample)
        if 0 < len(sample) <= 2 * number_count:
            return "number"
        if 0 < len(sample) <= 2 * sum(map(is_date, sample)):
            return "date"
        return "time" if 0 < len(sample) <= 2 * sum(map(is_time, sample)) else None


def track_progress[T](items: Iterable[T], count: int) -> Iterator[T]:
    interval = max(count // 100, 100)
    for index, item in enumerate(items):
        if index % interval == 0:
            progress.report(index / max(count, index, 1))
        yield item


def is_value(cell: Cell) -> bool:
    """Whether the cell holds a number, a date or a time of day, or a formula for one."""
    if isinstance(cell, str) and not _DIGIT.search(cell):
        return cell == UNSAVED_FORMULA
    return is_number(cell) or is_date(cell) or is_time(cell)


def is_missing(cell: Cell) -> bool:
    return isinstance(cell, str) and bool(_MISSING.fullmatch(cell))


def is_name(cell: Cell) -> bool:
    return not is_missing(cell) and not is_value(cell)


def is_year(cell: Cell) -> bool:
    return 1600 <= (parse_integer(cell) or 0) <= 2200


def parse_integer(cell: Cell) -> int | None:
    """Parse a non-negative integer, which can be written as a float (2020.0, 2.02e3)."""
    try:
        value = float(str(cell).replace(",", "."))
    except ValueError:
        return None
    return int(value) if value >= 0 and value.is_integer() else None


def format_cell(cell: Cell) -> str:
    return " ".join(cell.split()) if isinstance(cell, str) else f"{cell:.15g}"


def normalize_name(name: Cell) -> str:
    return format_cell(name).casefold()


def join_truncated(items: Sequence[str], limit: int) -> str:
    remainder = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + remainder


def quote_cells(cells: Iterable[Cell], limit: int = 10) -> str:
    return join_truncated([f"'{format_cell(cell)[:60]}'" for cell in cells], limit)


def _find_proven_formats(readings: Iterable[Readings]) -> dict[str, int]:
    """Map each format to the index of the first cell that fits it and no other."""
    indices: dict[str, int] = {}
    for index, reading in enumerate(readings):
        if len(reading) == 1:
            indices.setdefault(next(iter(reading)), index)
    return indices


def _validate_consistency(column: TableColumn, formats: dict[str, int], subject: str) -> None:
    if len(formats) > 1:
        first, second = (
            f"{column.lines[index]} has '{column.cells[index]}'"
            for index in sorted(formats.values())[:2]
        )
        raise InputError(
            f"Line {first} and line {second}, which use different {subject}. "
            "Write the whole column one way."
        )


def _resolve_format(
    column: TableColumn, readings: list[Readings], default: str | None, subject: str, remedy: str
) -> Array:
    """Select one value per cell, NaN where there is none. Raise InputError if two remain."""
    proven = _find_proven_formats(readings)
    _validate_consistency(column, proven, subject)
    if selected := next(iter(proven), default):
        return np.array([reading.get(selected, np.nan) for reading in readings])
    for line, cell, reading in zip(column.lines, column.cells, readings, strict=True):
        if len(set(reading.values())) > 1:
            raise InputError(
                f"Line {line}: '{cell}' is ambiguous, as it fits both {subject}. {remedy}"
            )
    return np.array([next(iter(reading.values()), np.nan) for reading in readings])


def is_number(cell: Cell) -> bool:
    return bool((isinstance(cell, str) and _PLAIN_NUMBER.fullmatch(cell)) or _parse_number(cell))


def find_decimal_marks(cells: Iterable[Cell]) -> set[str]:
    """Find the decimal marks that these cells prove to be in use."""
    return set(_find_proven_formats(map(_parse_number, cells)))


def parse_numbers(
    column: TableColumn, stated_mark: str | None, default_mark: str | None
) -> tuple[Array, list[str]]:
    """Return the numbers, NaN for other cells, and notes.

    `stated_mark` overrides the column's own decimal mark; `default_mark` applies if it shows none.
    """
    readings = [*map(_parse_number, track_progress(column.cells, len(column.cells)))]
    units = {
        unit[0]: index
        for index, cell in enumerate(column.cells)
        if readings[index] and isinstance(cell, str) and (unit := _UNIT.search(cell))
    }
    _validate_consistency(column, units, "units")
    if stated_mark:
        values = np.array([reading.get(stated_mark, np.nan) for reading in readings])
    else:
        remedy = "Set “Decimal mark”, or remove thousands separators."
        values = _resolve_format(column, readings, default_mark, "decimal marks", remedy)
    numbers = compress(map(str, column.cells), ~np.isnan(values))
    flagged = {flag[0]: text for text in numbers if (flag := _FLAG.search(text[-5:]))}
    note = f"Flags after numbers in '{column.name}' were ignored: {quote_cells(flagged.values())}."
    return values, [note] if flagged else []


def _parse_number(cell: Cell) -> Readings:
    if not isinstance(cell, str):
        return dict.fromkeys(DECIMAL_MARKS, cell) if math.isfinite(cell) else {}
    if _PLAIN_NUMBER.fullmatch(cell) and cell[-4:-3] != ".":  # three decimals can be a digit group
        return {".": float(cell)} if "." in cell else dict.fromkeys(DECIMAL_MARKS, float(cell))
    if len(cell) > 100:  # bounds the time of the patterns
        return {}
    text = _FLAG.sub("", cell.translate(_TYPOGRAPHY))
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


def format_duration(seconds: float) -> str:
    """Format as hours:minutes:seconds, to the microsecond. Hours can exceed 23."""
    minutes, microseconds = divmod(round(abs(seconds) * 1e6), 60_000_000)
    clock = f"{minutes // 60:02}:{minutes % 60:02}:{microseconds / 1e6:09.6f}"
    return "-" * int(seconds < 0) + clock.rstrip("0").removesuffix(".")


def is_time(cell: Cell) -> bool:
    return isinstance(cell, str) and bool(_TIME.fullmatch(cell))


def parse_times(column: TableColumn) -> tuple[Array, list[str]]:
    """Return the seconds of times of day or durations, NaN for other cells, and notes."""
    values = np.array([*map(_parse_time, track_progress(column.cells, len(column.cells)))])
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


@cache
def _create_calendar() -> dateutil.parser.parserinfo:
    class PosixYears(dateutil.parser.parserinfo):
        """Two-digit years mean 1969 to 2068. dateutil's default depends on the current year."""

        def convertyear(self, year: int, century_specified: bool = False) -> int:
            return year if century_specified else _expand_year(year)

    return PosixYears()


def _expand_year(year: int) -> int:
    return year if year >= 100 else year + (1900 if year >= 69 else 2000)


def parse_month_name(cell: Cell) -> int | None:
    return _create_calendar().month(str(cell).removesuffix("."))


def is_date(cell: Cell) -> bool:
    """Whether the cell has the form of a date. The day need not exist."""
    text, _ = _split_clock(cell)
    if any(form.fullmatch(text) for form in (_YEAR_FIRST, _YEAR_LAST, _MONTH_AND_YEAR, _QUARTER)):
        return True
    names = [word for word in _WORD.findall(text) if _create_calendar().weekday(word) is None]
    return len(names) == 1 and bool(parse_month_name(names[0]) and re.search(r"\d\d", text))


def parse_dates(column: TableColumn) -> tuple[Array, list[str]]:
    """Return seconds since 1970, NaN for cells that are not dates, and notes on assumptions."""
    days: dict[str, dict[str, date]] = {}  # a logger repeats one day for thousands of rows

    def parse(cell: Cell) -> Readings:
        try:
            if _ISO_TIMESTAMP.fullmatch(text := str(cell)):  # common, and quick to parse
                seconds = datetime.fromisoformat(text + "Z").timestamp()
                return {_DAY_FIRST: seconds, _MONTH_FIRST: seconds}
            text, clock_text = _split_clock(cell)
            if text not in days:
                days[text] = _parse_day(text) if is_date(text) else {}
            clock = _parse_clock(clock_text) if clock_text else time()
            return {
                order: datetime.combine(day, clock, clock.tzinfo or UTC).timestamp()
                for order, day in days[text].items()
            }
        except ValueError, OverflowError:
            return {}

    readings = [*map(parse, track_progress(column.cells, len(column.cells)))]
    days = {text: orders for text, orders in days.items() if orders}
    if days and (alternative := _find_alternative_reading(days)):
        index = next((index for index, reading in enumerate(readings) if reading), 0)
        raise InputError(
            f"Line {column.lines[index]}: '{column.cells[index]}' is ambiguous, as {alternative}. "
            + _DATE_HINT
        )
    has_dots = days and all("." in text and _YEAR_LAST.fullmatch(text) for text in days)
    default_order = _DAY_FIRST if has_dots else None
    values = _resolve_format(column, readings, default_order, "orders of day and month", _DATE_HINT)
    if has_dots and not _find_proven_formats(readings):
        example = next(iter(days))
        return values, [f"Dates with dots, such as '{example}', were read as day.month.year."]
    return values, []


def _split_clock(cell: Cell) -> tuple[str, str]:
    if not isinstance(cell, str) or len(cell) > 60:
        return "", ""
    text = (cell if cell.isascii() else cell.translate(_TYPOGRAPHY)).lstrip("'")
    clock = _CLOCK.search(text)
    return (text[: clock.start()], clock[1]) if clock else (text, "")


def _parse_clock(text: str) -> time:
    try:
        return time.fromisoformat(text)  # much faster than dateutil
    except ValueError:
        return dateutil.parser.parse(text.upper()).timetz()


def _parse_day(text: str) -> dict[str, date]:
    """Parse a date without a clock under each order of day and month that fits it."""
    days = {}
    for order in (_DAY_FIRST, _MONTH_FIRST):
        with suppress(ValueError, ArithmeticError):
            if match := _YEAR_LAST.fullmatch(text):
                day, month = (match[1], match[3]) if order == _DAY_FIRST else (match[3], match[1])
                days[order] = date(_expand_year(int(match[4])), int(month), int(day))
            else:
                days[order] = days.get(_DAY_FIRST) or _parse_unambiguous_day(text)
    return days


def _parse_unambiguous_day(text: str) -> date:
    if match := _YEAR_FIRST.fullmatch(text):
        return date(*[*(int(part) for part in match.groups() if part), 1][:3])
    if match := _MONTH_AND_YEAR.fullmatch(text):
        return date(int(match[2]), int(match[1]), 1)
    if match := _QUARTER.fullmatch(text):
        return date(int(match[1]), 3 * int(match[2]) - 2, 1)
    if match := _MONTH_NAME_AND_SHORT_YEAR.fullmatch(text):
        return date(_expand_year(int(match[2])), parse_month_name(match[1]) or 0, 1)
    parsed = dateutil.parser.parse(
        text, _create_calendar(), default=datetime(4, 1, 1), ignoretz=True
    )
    if parsed.year == 4 or parsed.time() != time():
        raise ValueError(f"{text!r} has no year, or has an unsupported clock")
    return parsed.date()


def _find_alternative_reading(days: dict[str, dict[str, date]]) -> str | None:
    """Describe a plausible reading in which a two-digit year is a day, if there is one."""
    if all(map(_MONTH_NAME_AND_SHORT_YEAR.fullmatch, days)):
        dates = [orders[_DAY_FIRST] for orders in days.values()]
        repeats_month = any(a.month == b.month for a, b in pairwise(dates))
        could_be_days = all(2001 <= day.year <= 2031 for day in dates)
        return "the number can be a day or a year" if could_be_days and repeats_month else None
    if not all(re.fullmatch(r"\d\d([-/.])\d\d\1\d\d", text) for text in days):
        return None
    try:
        year_first = [datetime.strptime(re.sub(r"\D", "", text), "%y%m%d") for text in days]
    except ValueError:
        return None
    # Dashes are common in both orders. With slashes or dots, the year is last unless the other
    # order makes the dates much closer together, and they are not simply annual.
    spans = [
        np.ptp([orders[order].toordinal() for orders in days.values()])
        for order in (_DAY_FIRST, _MONTH_FIRST)
        if all(order in orders for orders in days.values())
    ]
    span, year_first_span = min(spans, default=0), (max(year_first) - min(year_first)).days
    if "-" in next(iter(days)):
        is_plausible = year_first_span <= span + 2
    else:
        is_annual = {text[:5] for text in days} <= {"01/01", "01.01", "31/12", "31.12", "12/31"}
        is_plausible = 2 * year_first_span < span and not is_annual
    return "the year can be first or last" if is_plausible else None
