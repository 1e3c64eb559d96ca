"""Two columns of a table, as numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from nngp_core.arrays import Array
from nngp_core.data.averages import RowAverages, average_rows
from nngp_core.data.tables.cells import describe_cell
from nngp_core.data.tables.columns import ValueKind
from nngp_core.data.tables.times import SECONDS_PER_DAY, describe_time, format_duration
from nngp_core.errors import InputError

MIN_LOGARITHMIC_RATIO = 100.0  # of the largest x to the smallest


@dataclass(frozen=True, eq=False)
class DataSeries:
    """Pairs (x, y) in the file's order and units.

    Attributes
    ----------
    x, y : ndarray of shape (n,)
        Finite values. Dates are seconds since 1970, and times are seconds since midnight.
    x_name, y_name : str
        The columns' names.
    x_kind : {"number", "date", "time"}
        What `x` holds.
    skipped_count : int
        The number of rows without a usable x or y.
    notes : tuple of str
        Why rows were skipped, and which assumptions were made.
    source : str
        The sheet and lines that were read.
    groups : tuple of str
        The labels of the groups that the rows pool.

    Examples
    --------
    >>> DataSeries(np.array([1.0, 2.0]), np.array([5.0, 7.5])).description
    "Read 2 rows, skipped 0. x is 'x', from 1 to 2; y is 'y', from 5 to 7.5."
    """

    x: Array
    y: Array
    x_name: str = "x"
    y_name: str = "y"
    x_kind: ValueKind = "number"
    skipped_count: int = 0
    notes: tuple[str, ...] = ()
    source: str = ""
    groups: tuple[str, ...] = ()

    @property
    def description(self) -> str:
        """What was read: the source, the row counts, and the columns with their ranges."""
        x_low, x_high = self.describe_x([self.x.min(), self.x.max()])
        y_low, y_high = describe_cell(self.y.min()), describe_cell(self.y.max())
        return (
            f"Read {format_row_count(len(self.x))}{self.source and f' from {self.source}'}, "
            f"skipped {self.skipped_count:,}. x is '{self.x_name}', from {x_low} to {x_high}; "
            f"y is '{self.y_name}', from {y_low} to {y_high}."
        )

    @cached_property
    def spans_decades(self) -> bool:
        """Whether x is positive, spans decades, and is spread more evenly on a log axis."""
        distinct = np.unique(self.x)
        if self.x_kind != "number" or not 0 < distinct[0] <= distinct[-1] / MIN_LOGARITHMIC_RATIO:
            return False
        positions = [
            (np.median(values) - values[0]) / (values[-1] - values[0])
            for values in (distinct, np.log(distinct))
        ]
        return bool(abs(positions[1] - 0.5) < abs(positions[0] - 0.5))

    @cached_property
    def linear_averages(self) -> RowAverages:
        # A single x has no range: use one unit, or one day, on either side.
        return average_rows(self.x, self.y, SECONDS_PER_DAY if self.x_kind == "date" else 1.0)

    @cached_property
    def logarithmic_averages(self) -> RowAverages:
        """The averages with log10(x) as the input."""
        if self.x_kind != "number" or self.x.min() <= 0:
            found = f"{self.x.min():g}" if self.x_kind == "number" else f"{self.x_kind}s"
            raise InputError(
                f"“Logarithmic x” needs numbers above 0, but '{self.x_name}' holds {found}. "
                "Turn the option off, or remove those rows."
            )
        return average_rows(np.log10(self.x), self.y, 1.0)

    def format_x(self, x: ArrayLike) -> list[float] | list[str]:
        """Convert positions on the x axis to numbers, ISO dates or clock times."""
        positions = np.asarray(x, dtype=np.float64).ravel()
        if self.x_kind == "number":
            return [float(position) for position in positions]
        if self.x_kind == "time":
            return [format_duration(position) for position in positions]
        timestamps = np.round(positions * 1e6).astype(np.int64).astype("datetime64[us]")
        if np.all(positions % SECONDS_PER_DAY == 0):
            timestamps = timestamps.astype("datetime64[D]")
        elif np.all(positions % 1 == 0) or np.ptp(positions) > 3600:
            timestamps = timestamps.astype("datetime64[s]")
        return [str(timestamp) for timestamp in timestamps]

    def describe_x(self, x: Sequence[float]) -> list[str]:
        """Format positions on the x axis for display; `format_x` keeps their full precision."""
        if self.x_kind == "date":
            return [str(text).replace("T", " ") for text in self.format_x(x)]
        return [*map(describe_time if self.x_kind == "time" else describe_cell, x)]


def format_row_count(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"
