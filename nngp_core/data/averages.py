"""Reduction of many rows to a few standardised averages, which is all that a regression needs."""

from dataclasses import dataclass

import numpy as np

from nngp_core.arrays import Array
from nngp_core.errors import InputError
from nngp_core.inference.observations import select_independent_rows

MAX_BINS = 300


@dataclass(frozen=True)
class RowAverages:
    """Averages of groups of rows. Original units are `centre + scale * value`."""

    x: Array  # (groups,), in [−1, 1]
    y: Array  # (groups,), from rows with mean 0 and variance 1
    counts: Array  # (groups,), without copied rows
    scatter: float  # the rows' summed squared distance from their averages
    is_binned: bool
    x_centre: float
    x_scale: float
    y_centre: float
    y_scale: float


def average_rows(x: Array, y: Array, default_x_scale: float) -> RowAverages:
    """Average rows with equal x or, above MAX_BINS distinct x, rows in the same bin."""
    if max(np.abs(x).max(), np.abs(y).max()) > 1e300:
        raise InputError("Values beyond 1e300 cannot be fitted. Use larger units.")
    rows = select_independent_rows(x[:, None], y[:, None])
    x, y = x[rows], y[rows]
    x_centre, x_scale = _measure_range(x)
    x_scale = x_scale or max(default_x_scale, 1e-6 * abs(x_centre))
    y_centre, y_scale = _measure_moments(y)
    x, y = (x - x_centre) / x_scale, (y - y_centre) / y_scale

    distinct, groups = np.unique(x, return_inverse=True)
    is_binned = len(distinct) > MAX_BINS
    if is_binned:
        _, groups = np.unique(np.searchsorted(_compute_bin_edges(distinct), x), return_inverse=True)
    counts = np.bincount(groups).astype(np.float64)
    mean_x, mean_y = np.bincount(groups, x) / counts, np.bincount(groups, y) / counts
    scatter = float(np.sum((y - mean_y[groups]) ** 2))
    return RowAverages(
        mean_x, mean_y, counts, scatter, is_binned, x_centre, x_scale, y_centre, y_scale
    )


def _measure_range(values: Array) -> tuple[float, float]:
    """Return the centre and half of the width of the range."""
    low, high = float(values.min()), float(values.max())
    return (low + high) / 2, (high - low) / 2


def _measure_moments(y: Array) -> tuple[float, float]:
    """Return the mean and a positive standard deviation."""
    centre, half_width = _measure_range(y)
    if not half_width:  # one row leaves the spread unknown; several equal rows make it negligible
        return centre, (abs(centre) or 1.0) * (1.0 if len(y) == 1 else 1e-9)
    scaled = (y - centre) / half_width  # squares of the original values could overflow
    return centre + half_width * float(scaled.mean()), half_width * float(scaled.std())


def _compute_bin_edges(distinct: Array) -> Array:
    """Compute inner edges, evenly spaced along the sum of position and rank.

    By position alone, one outlying x would put all others in one bin; by rank alone, bins would
    span gaps.
    """
    blend = distinct + np.linspace(-1, 1, len(distinct))
    return np.interp(np.linspace(-2, 2, MAX_BINS + 1)[1:-1], blend, distinct)
