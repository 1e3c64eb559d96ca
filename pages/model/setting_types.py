"""The types of setting. Each parses and formats its value as the text that a link holds."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from nngp_core.errors import InputError

type Coordinates = tuple[tuple[float, ...], ...]

# Suffixes of a setting's name that select another notation for its value.
SQUARED_SUFFIX = "_squared"
LINES_SUFFIX = "_lines"


@dataclass(frozen=True, eq=False)
class Setting[T](ABC):
    """One entry that controls, links, lessons and the command line all read."""

    name: str
    label: str
    default: T
    help: str = field(default="", kw_only=True)
    shared: bool = field(default=False, kw_only=True)  # keeps its value from page to page
    private: bool = field(default=False, kw_only=True)  # never read from or written to a link
    pinnable: bool = field(default=True, kw_only=True)  # if not, a pin follows the current value

    @property
    @abstractmethod
    def allowed(self) -> str:
        """The valid values, as the end of the sentence "It must be …"."""

    def parse(self, text: str) -> T:
        try:
            return self._parse(text)
        except ValueError, OverflowError:
            raise InputError(f"{self.name} must be {self.allowed}") from None

    def format(self, value: T) -> str:
        return str(value)

    @abstractmethod
    def _parse(self, text: str) -> T:
        """Raise ValueError if `text` is invalid."""


@dataclass(frozen=True, eq=False)
class NumberSetting(Setting[float]):
    minimum: float
    maximum: float
    step: float = 0.01  # of the slider; a typed value may lie between steps
    log: bool = False

    @property
    def allowed(self) -> str:
        return f"a number from {self.minimum:g} to {self.maximum:g}"

    def format(self, value: float) -> str:
        return _format_exactly(value)

    @property
    def squared(self) -> NumberSetting:
        """The setting that parses this one's square."""
        name, label = f"{self.name}²", f"{self.label}²"
        low, high = round(self.minimum**2, 12), self.maximum**2
        return replace(self, name=name, label=label, minimum=low, maximum=high)

    def _parse(self, text: str) -> float:
        return _parse_number(text.replace(",", "."), self.minimum, self.maximum)


@dataclass(frozen=True, eq=False)
class IntegerSetting(Setting[int]):
    minimum: int
    maximum: int
    step: int = 1
    log: bool = False

    @property
    def allowed(self) -> str:
        kind = "a whole number" if self.step == 1 else f"a multiple of {self.step}"
        return f"{kind} from {self.minimum} to {self.maximum}"

    def _parse(self, text: str) -> int:
        without_grouping = re.sub(r"(?<=\d)[,\s'](?=\d{3}\b)", "", text)
        value = _parse_number(without_grouping, self.minimum, self.maximum)
        if value % self.step:
            raise ValueError
        return int(value)


@dataclass(frozen=True, eq=False)
class ChoiceSetting(Setting[str]):
    options: Mapping[str, str]  # value: label

    @property
    def allowed(self) -> str:
        return f"one of {', '.join(self.options)}"

    def _parse(self, text: str) -> str:
        value = text.strip().lower()
        if value not in self.options:
            raise ValueError
        return value


@dataclass(frozen=True, eq=False)
class TextSetting(Setting[str]):
    max_length: int

    @property
    def allowed(self) -> str:
        return f"at most {self.max_length} characters long"

    def _parse(self, text: str) -> str:
        if len(text) > self.max_length:
            raise ValueError
        return text


@dataclass(frozen=True, eq=False)
class PointsSetting(Setting[Coordinates]):
    """Rows of (x, y) pairs, written `1_2*3_4`, in characters that a URL does not escape."""

    x_range: tuple[float, float]
    y_range: tuple[float, float]
    max_points: int
    points_per_row: int | None = 1  # None: any number, as in a pen stroke

    @property
    def allowed(self) -> str:
        return f"up to {self.max_points} points, with {self._ranges}"

    @property
    def _ranges(self) -> str:
        return "x from {:g} to {:g} and y from {:g} to {:g}".format(*self.x_range, *self.y_range)

    def format(self, value: Coordinates) -> str:
        return "*".join("_".join(map(_format_exactly, row)) for row in value)

    def format_lines(self, value: Coordinates) -> str:
        return "\n".join("\t".join(map(_format_exactly, row)) for row in value)

    def parse_lines(self, text: str) -> Coordinates:
        """Parse one point a line, as typed or as pasted from a spreadsheet."""
        points: list[tuple[float, ...]] = []
        for line_number, line in enumerate(text.splitlines(), 1):
            cells = re.split(r",?\s+|;\s*", line.strip())
            row = "_".join(cells if len(cells) > 1 else cells[0].split(",")).replace(",", ".")
            try:
                points += self._parse(row)
            except ValueError:
                message = f"Line {line_number} must be two numbers, with {self._ranges}"
                raise InputError(message) from None
        if len(points) > self.max_points:
            raise InputError(f"There can be up to {self.max_points} lines, not {len(points)}")
        return tuple(points)

    def _parse(self, text: str) -> Coordinates:
        rows = [row.split("_") for row in text.split("*")] if text.strip() else []
        if sum(map(len, rows)) > 2 * self.max_points:
            raise ValueError
        if any(len(row) != 2 * (self.points_per_row or len(row) // 2) for row in rows):
            raise ValueError
        ranges = self.x_range, self.y_range
        return tuple(
            tuple(_parse_number(cell, *ranges[index % 2]) for index, cell in enumerate(row))
            for row in rows
        )


def _parse_number(text: str, minimum: float, maximum: float) -> float:
    value = float(text.replace("−", "-"))
    if not minimum <= value <= maximum:
        raise ValueError
    return value + 0.0  # turns −0 into 0


def _format_exactly(value: float) -> str:
    """Return the shortest text that parses back to `value`."""
    return repr(float(value)).removesuffix(".0")
