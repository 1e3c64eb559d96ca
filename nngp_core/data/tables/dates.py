"""Parsing of dates, as seconds since 1970."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time
from itertools import pairwise

from dateutil import parser

from nngp_core.arrays import Array
from nngp_core.data.tables.formats import (
    TYPOGRAPHY,
    Cell,
    Readings,
    find_proven_formats,
    resolve_format,
    track_progress,
)
from nngp_core.errors import InputError

_DAY_FIRST, _MONTH_FIRST = "day first", "month first"
_ORDERS = "orders of day and month"
_REMEDY = "Write dates as year-month-day (2024-02-01)."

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
_COMPACT_DATE = re.compile(r"((?:19|20)\d\d)(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
_WORD = re.compile(r"[a-z]{3,}", re.IGNORECASE)


class _PosixYears(parser.parserinfo):
    """Two-digit years mean 1969 to 2068. dateutil's default depends on the current year."""

    def convertyear(self, year: int, century_specified: bool = False) -> int:
        return year if year >= 100 or century_specified else year + (1900 if year >= 69 else 2000)


_CALENDAR = _PosixYears()


def parse_month_name(cell: Cell) -> int | None:
    return _CALENDAR.month(str(cell).removesuffix("."))


def is_date(cell: Cell) -> bool:
    """Whether the cell has the form of a date. The day need not exist."""
    text, _ = _split_clock(cell)
    if any(form.fullmatch(text) for form in (_YEAR_FIRST, _YEAR_LAST, _MONTH_AND_YEAR, _QUARTER)):
        return True
    names = [word for word in _WORD.findall(text) if _CALENDAR.weekday(word) is None]
    return len(names) == 1 and bool(parse_month_name(names[0]) and re.search(r"\d\d", text))


def expand_compact_date(cell: Cell) -> str | None:
    """Convert 20240131 to 2024-01-31."""
    match = _COMPACT_DATE.fullmatch(str(cell).removesuffix(".0"))
    return "-".join(match.groups()) if match else None


def parse_dates(cells: Sequence[Cell], lines: Sequence[int]) -> tuple[Array, list[str]]:
    """Parse a column, with NaN where a cell is not a date. Also return notes on assumptions."""
    days: dict[str, dict[str, date]] = {}  # a logger repeats one day for thousands of rows

    def parse(cell: Cell) -> Readings:
        try:
            if _ISO_TIMESTAMP.fullmatch(text := str(cell)):  # common, and quick to parse
                seconds = datetime.fromisoformat(text + "Z").timestamp()
                return {_DAY_FIRST: seconds, _MONTH_FIRST: seconds}
            text, clock = _split_clock(cell)
            if text not in days:
                days[text] = _parse_day(text) if is_date(text) else {}
            moment = _parse_clock(clock) if clock else time()
            return {
                order: datetime.combine(day, moment, moment.tzinfo or UTC).timestamp()
                for order, day in days[text].items()
            }
        except ValueError, OverflowError:
            return {}

    readings = [*map(parse, track_progress(cells, len(cells)))]
    texts = [text for text in days if days[text]]
    first = next((index for index, reading in enumerate(readings) if reading), 0)
    if alternative := texts and _find_alternative_reading(texts, days):
        raise InputError(
            f"Line {lines[first]}: '{cells[first]}' is ambiguous, as {alternative}. {_REMEDY}"
        )
    has_dots = texts and all("." in text and _YEAR_LAST.fullmatch(text) for text in texts)
    default_order = _DAY_FIRST if has_dots else None
    values = resolve_format(readings, cells, lines, default_order, _ORDERS, _REMEDY)
    if has_dots and not find_proven_formats(readings):
        return values, [f"Dates with dots, such as '{texts[0]}', were read as day.month.year."]
    return values, []


def _split_clock(cell: Cell) -> tuple[str, str]:
    if not isinstance(cell, str) or len(cell) > 60:
        return "", ""
    text = (cell if cell.isascii() else cell.translate(TYPOGRAPHY)).lstrip("'")
    clock = _CLOCK.search(text)
    return (text[: clock.start()], clock[1]) if clock else (text, "")


def _parse_clock(text: str) -> time:
    try:
        return time.fromisoformat(text)  # much faster than dateutil
    except ValueError:
        return parser.parse(text.upper()).timetz()


def _parse_day(text: str) -> dict[str, date]:
    """Parse a date without a clock under each order of day and month that fits it."""
    days = {}
    for order in (_DAY_FIRST, _MONTH_FIRST):
        with suppress(ValueError, ArithmeticError):
            if match := _YEAR_LAST.fullmatch(text):
                day, month = (match[1], match[3]) if order == _DAY_FIRST else (match[3], match[1])
                days[order] = date(_CALENDAR.convertyear(int(match[4])), int(month), int(day))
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
        return date(_CALENDAR.convertyear(int(match[2])), parse_month_name(match[1]) or 0, 1)
    parsed = parser.parse(text, _CALENDAR, default=datetime(4, 1, 1), ignoretz=True)
    if parsed.year == 4 or parsed.time() != time():
        raise ValueError(f"{text!r} has no year, or has an unsupported clock")
    return parsed.date()


def _find_alternative_reading(texts: list[str], days: dict[str, dict[str, date]]) -> str | None:
    """Describe a plausible reading in which a two-digit year is a day, if there is one."""
    parsed = [next(iter(days[text].values())) for text in texts]
    if all(map(_MONTH_NAME_AND_SHORT_YEAR.fullmatch, texts)):
        steps = [a.month == b.month for a, b in pairwise(parsed)]
        could_be_days = all(2001 <= day.year <= 2031 for day in parsed)
        return "the number can be a day or a year" if could_be_days and any(steps) else None
    if not all(re.fullmatch(r"\d\d([-/.])\d\d\1\d\d", text) for text in texts):
        return None
    try:
        year_first = [datetime.strptime(re.sub(r"\D", "", text), "%y%m%d") for text in texts]
    except ValueError:
        return None
    # Dashes are common in both orders. With slashes or dots, the year is last unless the other
    # order makes the dates much closer together, and they are not simply annual.
    spans = []
    for order in (_DAY_FIRST, _MONTH_FIRST):
        if all(order in days[text] for text in texts):
            ordinals = [days[text][order].toordinal() for text in texts]
            spans.append(max(ordinals) - min(ordinals))
    span, year_first_span = min(spans, default=0), (max(year_first) - min(year_first)).days
    is_annual = {text[:5] for text in texts} <= {"01/01", "01.01", "31/12", "31.12", "12/31"}
    is_plausible = (
        year_first_span <= span + 2
        if "-" in texts[0]
        else 2 * year_first_span < span and not is_annual
    )
    return "the year can be first or last" if is_plausible else None
