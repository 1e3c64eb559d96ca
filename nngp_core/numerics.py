"""Special functions, matrix products, triangular solves and minimisation.

This is the only module that imports SciPy, and it also works without it, as under Pyodide. SciPy
only speeds up the special functions and triangular solves; the other routines have one NumPy
implementation, so a server and a browser take the same steps.
"""

import math
from collections.abc import Callable
from functools import cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nngp_core.arrays import EPSILON, Array, Indices

try:
    from scipy import special
    from scipy.linalg.blas import dtrsm
except ImportError:
    HAS_SCIPY = False
else:
    HAS_SCIPY = True

_ERF_CELLS_PER_UNIT = 512  # the cubic in each cell is accurate to 2e-13
_ERF_SATURATION = 6  # erf is 1 to float64 precision above this
_MAX_BLOCK_SIZE = 64  # of the triangular systems that are solved directly
_MIN_EINSUM_TERMS = 32  # for shorter sums, einsum is slower than matmul
_GOLDEN_SECTION = (3 - math.sqrt(5)) / 2


def erf(z: Array) -> Array:
    """Evaluate the error function elementwise (scipy.special.erf). float32 stays float32."""
    return special.erf(z) if HAS_SCIPY else _interpolate_erf(np.asarray(z))


def normal_cdf(z: Array) -> Array:
    """Evaluate the standard normal distribution function (scipy.special.ndtr), to 1e-12."""
    return special.ndtr(z) if HAS_SCIPY else (1 + erf(z / math.sqrt(2))) / 2


def normal_quantile(probability: ArrayLike) -> Array:
    """Invert `normal_cdf` elementwise (scipy.special.ndtri), for probabilities in [0, 1]."""
    p = np.asarray(probability, dtype=np.float64)
    if HAS_SCIPY:
        return special.ndtri(p)
    interior = (p > 0) & (p < 1)
    quantiles = np.select([p == 0, p == 1], [-np.inf, np.inf], np.nan)
    quantiles[interior] = list(map(NormalDist().inv_cdf, p[interior].tolist()))
    return quantiles


@cache
def _tabulate_erf() -> Array:
    """Compute the (4, cells) coefficients of erf's cubic Hermite spline, highest power first."""
    nodes = np.arange(_ERF_SATURATION * _ERF_CELLS_PER_UNIT + 2) / _ERF_CELLS_PER_UNIT
    values = np.array([math.erf(node) for node in nodes])
    slopes = 2 / math.sqrt(math.pi) * np.exp(-(nodes**2)) / _ERF_CELLS_PER_UNIT
    rise, left, right = np.diff(values), slopes[:-1], slopes[1:]
    return np.array([left + right - 2 * rise, 3 * rise - 2 * left - right, left, values[:-1]])


def _interpolate_erf(z: Array) -> Array:
    table = _tabulate_erf().astype(np.result_type(z, np.float32), copy=False)
    position = np.asarray(np.abs(z).clip(max=_ERF_SATURATION) * _ERF_CELLS_PER_UNIT)
    start = np.floor(position)
    position -= start
    with np.errstate(invalid="ignore"):  # NaN propagates through `position`
        cell = start.astype(np.intp)
    signed: Array = np.copysign(evaluate_polynomials(table, cell, position), z)
    return signed


def evaluate_polynomials(table: Array, cells: Indices, offsets: Array) -> Array:
    """Evaluate piecewise polynomials. `table` is (powers, …, cells), highest power first."""
    values: Array = table[0].take(cells, axis=-1, mode="clip")
    for coefficients in table[1:]:
        values *= offsets
        values += coefficients.take(cells, axis=-1, mode="clip")
    return values


def multiply_matrices(a: Array, b: Array) -> Array:
    """Compute `a` @ `b`. Pyodide has neither SciPy nor BLAS, and its einsum is 3 times faster."""
    is_einsum_faster = not HAS_SCIPY and len(b) >= _MIN_EINSUM_TERMS
    return np.asarray(np.einsum("ik,kj->ij", a, b) if is_einsum_faster else a @ b)


def solve_triangular(lower: Array, b: Array, transpose: bool = False) -> Array:
    """Solve `lower` x = `b`, or `lower`ᵀ x = `b`, in place: (n, k) `b` is overwritten with x.

    Splitting into blocks turns most of the work into matrix products, which release the GIL.
    """
    if not b.size:
        return b
    if HAS_SCIPY and (len(lower) <= _MAX_BLOCK_SIZE or b.shape[1] <= 32):
        b[:] = dtrsm(1.0, lower.T, b.T, side=1, trans_a=transpose).T  # both in Fortran order
    elif len(lower) <= _MAX_BLOCK_SIZE:
        # LU does not pivot on an upper triangular matrix, so this is plain back substitution.
        upper, rows = (lower.T, b) if transpose else (lower[::-1, ::-1], b[::-1])
        rows[:] = np.linalg.solve(upper, rows)
    else:
        head, tail = slice(len(lower) // 2), slice(len(lower) // 2, None)
        first, second = (tail, head) if transpose else (head, tail)
        solve_triangular(lower[first, first], b[first], transpose)
        b[second] -= multiply_matrices((lower.T if transpose else lower)[second, first], b[first])
        solve_triangular(lower[second, second], b[second], transpose)
    return b


def minimize_scalar(
    function: Callable[[float], float], low: float, high: float, tolerance: float = 1e-5
) -> float:
    """Find a local minimiser in [`low`, `high`] to within `tolerance`, by golden-section search."""
    best = low + _GOLDEN_SECTION * (high - low)
    best_value = function(best)
    near, far = low, high  # `best` is closer to `near`
    while abs(far - near) > tolerance + 4 * EPSILON * abs(best):
        trial = best + _GOLDEN_SECTION * (far - best)
        value = function(trial)
        if value < best_value:
            near, far, best, best_value = far, best, trial, value
        else:
            near, far = trial, near
        if abs(far - best) < abs(best - near):
            near, far = far, near
    return best


class Minimum(NamedTuple):
    point: Array
    value: float


def minimize_bounded(
    function: Callable[[Array], float],
    start: ArrayLike,
    low: ArrayLike,
    high: ArrayLike,
    max_evaluations: int = 100,
    tolerance: float = 1e-6,
    difference_step: float = 1e-5,
) -> Minimum:
    """Find a local minimum in a box, by projected BFGS with forward-difference gradients.

    This replaces SciPy's L-BFGS-B for a few variables whose scale is about 1. It stops
    when an iteration lowers the value by less than `tolerance` · max(1, |value|), or passes
    `max_evaluations`. `function` may return infinity where it is undefined. The result is never
    worse than `start`.
    """
    evaluation_count = 0

    def evaluate(trial: Array) -> float:
        nonlocal evaluation_count
        evaluation_count += 1
        return function(trial)

    def differentiate() -> Array:
        steps = np.where(point + difference_step > high, -difference_step, difference_step)
        slopes = np.array([evaluate(point + step) - value for step in np.diag(steps)]) / steps
        return np.asarray(np.where(np.isfinite(slopes), slopes, 0.0))

    point = np.clip(np.asarray(start, dtype=np.float64), low, high)
    value = evaluate(point)
    gradient = differentiate()
    hessian = np.eye(len(point)) * 4 * np.linalg.norm(gradient)  # the first step has length 1/4
    while evaluation_count < max_evaluations:
        free = np.where(gradient > 0, point > low, point < high)
        if not gradient[free].any():
            break
        direction = np.zeros(len(point))
        direction[free] = -np.linalg.lstsq(hessian[np.ix_(free, free)], gradient[free])[0]
        for length in 0.3 ** np.arange(8):
            trial = np.clip(point + length * direction, low, high)
            trial_value = evaluate(trial)
            if trial_value < value + 1e-4 * min(gradient @ (trial - point), 0.0):
                break
        else:
            break
        step, decrease, previous_gradient = trial - point, value - trial_value, gradient
        point, value = trial, trial_value
        if decrease < tolerance * max(1.0, abs(value)):
            break
        gradient = differentiate()
        hessian = _update_hessian(hessian, step, gradient - previous_gradient)
    return Minimum(point, float(value))


def _update_hessian(hessian: Array, step: Array, gradient_change: Array) -> Array:
    """Apply the BFGS update with Powell's damping, which keeps `hessian` positive definite."""
    predicted = hessian @ step
    expected, observed = step @ predicted, step @ gradient_change
    weight = 1.0 if observed >= 0.2 * expected else 0.8 * expected / (expected - observed)
    change = weight * gradient_change + (1 - weight) * predicted
    update: Array = np.outer(change, change) / (step @ change)
    update -= np.outer(predicted, predicted) / expected
    return hessian + update
