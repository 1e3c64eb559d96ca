"""Order and chaos: the limits of the layer recursion (Schoenholz et al., 2017).

A layer maps the variance q to σ_b² + σ_w² E[φ(u)²], where u ~ N(0, q), and multiplies a small
squared difference by χ = σ_w² E[φ′(u)²]. The critical line is the (σ_w, σ_b) at which χ = 1.
"""

from bisect import bisect
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nngp_core.activations import Activation, Elementwise, resolve_activation
from nngp_core.arrays import Array, reciprocal, validate_array, validate_scale
from nngp_core.errors import InputError
from nngp_core.network import Network
from nngp_core.runtime.cache import memoize

NEAR_CRITICAL = 0.01  # the largest |χ − 1| that is called near-critical
MEMORY_THRESHOLD = 0.05  # correlations that differ by less count as equal
MIN_VARIANCE, MAX_VARIANCE = 1e-12, 1e12  # these stand for 0 and infinity
_GAIN_TOLERANCE = 1e-12  # a relative change of the variance below this is rounding
_SLOPE_TOLERANCE = 1e-5  # χ, or a slope of the correlation map, this close to 1 counts as 1
_LINE_VARIANCES = np.append(MIN_VARIANCE, np.geomspace(1e-4, MAX_VARIANCE / 1e4, 961))
_STENCIL_SIZE = 8  # nodes of the critical line in one interpolation
_LINE_TOLERANCE = 1e-9  # on the estimated relative error of an interpolated σ_w

type RegimeName = Literal["ordered", "chaotic", "bounded", "exploding", "near-critical"]


class FixedPoint(NamedTuple):
    variance: Array
    chi: Array


class Regime(NamedTuple):
    name: RegimeName
    variance: float
    chi: float
    preserves_variance: bool  # whether every variance, not only `variance`, is a fixed point


def fixed_point(phi: Activation, sigma_w: ArrayLike, sigma_b: ArrayLike) -> FixedPoint:
    """Find the limit of the variance with depth, for an input of mean square 1.

    Parameters
    ----------
    phi : Activation
        For example, ``net.phi``.
    sigma_w, sigma_b : float or array_like of shape (n,)
        Standard deviations of the weights and biases.

    Returns
    -------
    variance : ndarray of shape (n,)
        The limit, or inf. Where the layers preserve every variance, it is that of layer 0.
    chi : ndarray of shape (n,)
        σ_w² E[φ′²] at that variance.

    Raises
    ------
    InputError
        If a standard deviation is invalid, or an expectation of `phi` cannot be computed.

    Examples
    --------
    >>> fixed_point(Network().phi, [1.0, 2**0.5, 2.0], 0.0).variance.round(6)
    array([ 0.,  2., inf])
    """
    weight, bias = _square_scales(sigma_w, sigma_b)
    if phi.growth == "homogeneous":
        gain = weight * phi.compute_moments(np.ones(1))[0]
        limit = np.divide(bias, 1 - gain, out=np.full(len(gain), np.inf), where=gain < 1)
        neutral_limit = np.where(bias > 0, np.inf, weight)
        return FixedPoint(np.where(abs(gain - 1) <= _GAIN_TOLERANCE, neutral_limit, limit), gain)
    variance = _search_fixed_point(phi, weight, bias)
    return FixedPoint(variance, weight * phi.compute_moments(clip_variance(variance))[1])


@memoize(megabytes=1)
def classify_regime(network: Network) -> Regime:
    """Name the behaviour that `network` approaches as its depth grows.

    Raises InputError for a network with residual connections or layer norm, whose layers follow
    another map.
    """
    if network.residual_scale is not None or network.layer_norm:
        raise InputError(
            "Order and chaos are computed for plain networks only: "
            "set residual_scale=None and layer_norm=False."
        )
    phi, sigma_b = network.phi, network.sigma_b
    variance, chi = (float(field[0]) for field in fixed_point(phi, network.sigma_w, sigma_b))
    name: RegimeName
    if abs(chi - 1) <= NEAR_CRITICAL:
        name = "near-critical"
    elif variance == np.inf:
        name = "exploding"
    elif chi > 1:
        name = "chaotic"
    else:
        name = "ordered" if phi.growth == "bounded" else "bounded"
    preserves_variance = phi.growth == "homogeneous" and not sigma_b and 0 < variance < np.inf
    return Regime(name, variance, chi, preserves_variance)


def correlation_map(
    phi: Activation, sigma_w: ArrayLike, sigma_b: ArrayLike, q: Array, c: Array
) -> tuple[Array, Array]:
    """Apply one layer to the correlation of two inputs of equal variance.

    Parameters
    ----------
    phi, sigma_w, sigma_b
        As for `fixed_point`.
    q : ndarray of shape (n,) or (1,)
        The variance; 0 and inf give the limits.
    c : ndarray of shape (n,)
        The correlation.

    Returns
    -------
    correlation, slope : ndarray of shape (n,)
        The next layer's correlation, and its derivative with respect to `c`.

    Raises
    ------
    InputError
        If a standard deviation is invalid, or an expectation of `phi` cannot be computed.

    Examples
    --------
    >>> from nngp_core import Network
    >>> correlation_map(Network().phi, 2.0, 0.0, np.ones(1), np.zeros(1))[0].round(4)  # 1 / π
    array([0.3183])
    """
    weight, bias = _square_scales(sigma_w, sigma_b)
    q = clip_variance(np.atleast_1d(q))
    value, slope = phi.expect(c * q, q, q, True)
    assert slope is not None
    scale = reciprocal(bias + weight * phi.compute_moments(q)[0])
    return np.clip((bias + weight * value) * scale, -1.0, 1.0), weight * slope * q * scale


def settled_correlation(
    phi: Activation, sigma_w: ArrayLike, sigma_b: ArrayLike
) -> tuple[Array, Array]:
    """Find the limit c* of the correlation with depth, and the rate of convergence to it.

    Parameters
    ----------
    phi, sigma_w, sigma_b
        As for `fixed_point`.

    Returns
    -------
    correlation : ndarray of shape (n,)
        c*. NaN where the limit depends on the inputs, because deep layers act linearly.
    depth_scale : ndarray of shape (n,)
        ξ: the number of layers over which |c − c*| finally shrinks by a factor e. It is inf where
        convergence is not exponential. That does not imply that it is slow: where ReLU's variance
        explodes, 1 − c falls as 1 / depth². `compute_memory_depth` covers that case too.

    Raises
    ------
    InputError
        If a standard deviation is invalid, or an expectation of `phi` cannot be computed.

    Examples
    --------
    >>> from nngp_core import Network
    >>> np.round(settled_correlation(Network().phi, 1.0, 0.3), 3).ravel()  # ξ = 1 / log 2
    array([1.   , 1.443])
    """
    weight, bias = _square_scales(sigma_w, sigma_b)
    limit = fixed_point(phi, sigma_w, sigma_b).variance
    q = clip_variance(limit)
    square, mean_slope = phi.compute_moments(q)
    next_q = bias + weight * square
    slope = weight * mean_slope * q * reciprocal(next_q)  # of the correlation map, at c = 1
    settled = np.ones(len(q))

    chaotic = slope > 1 + _SLOPE_TOLERANCE
    w, b, variance = weight[chaotic], bias[chaotic], q[chaotic]
    low, high = np.zeros(len(w)), np.ones(len(w))
    for _ in range(24):  # bisection: the map is convex, and above the diagonal below c*
        middle = (low + high) / 2
        covariance = b + w * phi.expect(middle * variance, variance, variance, False)[0]
        above = covariance > middle * next_q[chaotic]
        low, high = np.where(above, middle, low), np.where(above, high, middle)
    settled[chaotic] = low
    slope[chaotic] = correlation_map(phi, np.sqrt(w), np.sqrt(b), variance, low)[1]

    # Where the map is the identity, only a bias comparable to the variance still changes c.
    at_zero = (bias + weight * phi.expect(0 * q, q, q, False)[0]) * reciprocal(next_q)
    is_identity = (np.abs(slope - 1) <= _SLOPE_TOLERANCE) & (at_zero <= _SLOPE_TOLERANCE)
    bias_dominates = (bias > 0) & (next_q <= q * (1 + 1e-9) + bias)
    settled[is_identity & ~bias_dominates] = np.nan
    rate = -np.log(np.maximum(slope, 1e-300))
    return settled, np.divide(1.0, rate, out=np.full(len(q), np.inf), where=rate > _SLOPE_TOLERANCE)


def compute_memory_depth(
    phi: Activation, sigma_w: ArrayLike, sigma_b: ArrayLike, max_depth: int = 100
) -> Array:
    """Count the layers until the kernel no longer separates similar from unrelated inputs.

    Two pairs of inputs, with cosines 0.9 and 0, go through the recursion itself, so the result
    holds in every regime, whether or not convergence is exponential.

    Parameters
    ----------
    phi, sigma_w, sigma_b
        As for `fixed_point`.
    max_depth : int, default 100
        The number of layers to compute.

    Returns
    -------
    ndarray of shape (n,)
        The depth at which the two pairs' correlations come within 0.05 of each other,
        interpolated between layers; inf if that is above `max_depth`.

    Raises
    ------
    InputError
        If a standard deviation is invalid, or an expectation of `phi` cannot be computed.

    Examples
    --------
    >>> from nngp_core import Network
    >>> np.ceil(compute_memory_depth(Network().phi, [1.0, 4.0], 0.3))
    array([ 5., 14.])
    """
    weight, bias = _square_scales(sigma_w, sigma_b)
    phi.compute_moments(np.array([MAX_VARIANCE]))  # raises early for an intractable `phi`
    q = weight + bias
    c = (bias + weight * np.array([[0.0], [0.9]])) / q
    gap = c[1] - c[0]
    depths = np.where(gap > MEMORY_THRESHOLD, np.inf, 0.0)
    for depth in range(max_depth):
        active = np.flatnonzero(depths == np.inf)
        if not active.size:
            break
        variance, previous_gap = clip_variance(q[active])[None], gap[active]
        covariance = np.vstack([c[:, active] * variance, variance])
        products = phi.expect(covariance, variance, variance, False)[0]
        covariance = bias[active] + weight[active] * products
        q[active], c[:, active] = covariance[2], covariance[:2] * reciprocal(covariance[2])
        gap[active] = np.abs(c[1, active] - c[0, active])
        fraction = (previous_gap - MEMORY_THRESHOLD) * reciprocal(previous_gap - gap[active])
        depths[active] = np.where(gap[active] > MEMORY_THRESHOLD, np.inf, depth + fraction)
    return np.asarray(depths)


def critical_sigma_w(activation: str | Elementwise | Activation, sigma_b: float = 0.0) -> float:
    """Find the σ_w at which χ = 1: the edge of chaos.

    For ReLU and other homogeneous activations, it is where the variance begins to explode.

    Parameters
    ----------
    activation : str or callable
        As for `Network`.
    sigma_b : float, default 0
        The standard deviation of the biases.

    Returns
    -------
    float
        The standard deviation of the weights; the smallest, if there are several.

    Raises
    ------
    InputError
        If no σ_w takes an input of mean square 1 to a finite variance with χ = 1. That is so for
        softplus, for GELU below σ_b = 0.42 and for SiLU below σ_b = 0.75.

    Examples
    --------
    >>> round(critical_sigma_w("tanh", sigma_b=0.05**0.5) ** 2, 3)
    1.761
    """
    phi, sigma_b = resolve_activation(activation), validate_scale("sigma_b", sigma_b, zero=True)
    if phi.growth == "homogeneous":
        sigma_w = _solve_sigma_w(phi, 0.0)  # the same at every σ_b
    else:
        sigma_w = _interpolate_sigma_w(phi, sigma_b) or _solve_sigma_w(phi, sigma_b)
    if sigma_w:
        return sigma_w
    line_b = trace_critical_line(phi)[1]
    if not line_b.size:
        remedy = "it has none at any sigma_b, so choose another activation"
    elif sigma_b < line_b.min():
        remedy = f"raise sigma_b to {np.ceil(100 * line_b.min()) / 100:g} or more"
    else:
        remedy = f"the nearest is at sigma_b = {line_b[np.abs(line_b - sigma_b).argmin()]:.3g}"
    raise InputError(f"{phi.label} has no stable critical point at sigma_b = {sigma_b:g}: {remedy}")


def trace_critical_line(phi: Activation) -> tuple[Array, Array]:
    """Trace (σ_w, σ_b) along the line, in order of rising fixed-point variance.

    The arrays are empty if there is no line. Of several branches, they hold the longest.
    """
    return max(_trace_branches(phi), key=lambda branch: len(branch[0]))


@memoize(megabytes=4)
def _trace_branches(phi: Activation) -> list[tuple[Array, Array]]:
    if phi.growth == "homogeneous":
        sigma_w = _solve_scales(phi, np.ones(2))[0]
        exists = np.isfinite(sigma_w)
        return [(sigma_w[exists], np.array([0.0, 1e3])[exists])]  # the same σ_w at every σ_b
    sigma_w, bias = _solve_scales(phi, _LINE_VARIANCES)
    tolerance = 1e-7 * _LINE_VARIANCES
    sigma_b = np.sqrt(np.where(bias > tolerance, bias, 0.0))
    index = np.flatnonzero((bias > -tolerance) & _is_critical(phi, sigma_w, sigma_b))
    branches = np.split(index, np.flatnonzero(np.diff(index) > 1) + 1)
    return [(sigma_w[branch], sigma_b[branch]) for branch in branches]


@memoize(megabytes=4)
def _get_monotonic_line(phi: Activation) -> tuple[list[float], list[float]]:
    """Get the line's σ_w and σ_b, or empty lists unless it is one branch on which σ_b rises."""
    (sigma_w, sigma_b), *others = _trace_branches(phi)
    is_positive = sigma_b > 0
    if others or (np.diff(sigma_b[is_positive]) <= 0).any():
        return [], []
    return sigma_w[is_positive].tolist(), sigma_b[is_positive].tolist()


def _interpolate_sigma_w(phi: Activation, sigma_b: float) -> float | None:
    """Interpolate the cached line by Neville's algorithm. Return None where that is inaccurate."""
    line_w, line_b = _get_monotonic_line(phi)
    start = bisect(line_b, sigma_b) - _STENCIL_SIZE // 2
    if not 0 <= start <= len(line_b) - _STENCIL_SIZE:
        return None
    values, nodes = line_w[start : start + _STENCIL_SIZE], line_b[start : start + _STENCIL_SIZE]
    for order in range(1, _STENCIL_SIZE):
        for i in range(_STENCIL_SIZE - order):
            weight = (sigma_b - nodes[i]) / (nodes[i + order] - nodes[i])
            values[i] += weight * (values[i + 1] - values[i])
    # values[1] is the interpolant without the first node.
    return values[0] if abs(values[0] - values[1]) <= _LINE_TOLERANCE * values[0] else None


@memoize(megabytes=1)
def _solve_sigma_w(phi: Activation, sigma_b: float) -> float | None:
    """Solve for the smallest critical σ_w, or return None if there is none."""
    if phi.growth == "homogeneous":
        candidates = _solve_scales(phi, np.ones(1))[0]
    elif all(sigma_b < 0.9 * line_b.min(initial=np.inf) for _, line_b in _trace_branches(phi)):
        return None  # the margin covers a branch's end between two nodes
    else:
        candidates = _find_candidates(phi, sigma_b)
        candidates = candidates[_is_critical(phi, candidates, np.array([sigma_b]))]
    return float(candidates.min()) if np.isfinite(candidates).any() else None


def _solve_scales(phi: Activation, variance: Array) -> tuple[Array, Array]:
    """Solve χ = 1 for σ_w, and q = σ_b² + σ_w² E[φ²] for σ_b², which may be negative."""
    square, slope = phi.compute_moments(variance)
    solvable = slope > 1e-100
    weight = np.divide(1.0, slope, out=np.zeros(len(slope)), where=solvable)
    bias = np.where(solvable, variance - weight * square, -MAX_VARIANCE)
    return np.where(solvable, np.sqrt(weight), np.inf), bias


def _find_candidates(phi: Activation, sigma_b: float) -> Array:
    """Find σ_w for variance 0, and for each variance at which the solved σ_b passes `sigma_b`."""

    def compute_residual(variance: Array) -> Array:
        return sigma_b**2 - _solve_scales(phi, variance)[1]

    below = compute_residual(_LINE_VARIANCES) > 0
    index = np.flatnonzero(below[:-1] != below[1:])
    direction = np.where(below[index], 1.0, -1.0)
    low, high = _LINE_VARIANCES[index], _LINE_VARIANCES[index + 1]
    roots = _refine_roots(lambda q: direction * compute_residual(q), low, high)
    return _solve_scales(phi, np.append(roots, MIN_VARIANCE))[0]


def _is_critical(phi: Activation, sigma_w: Array, sigma_b: Array) -> NDArray[np.bool_]:
    """Test that χ = 1 at the fixed point that is reached, which excludes unstable ones."""
    solvable = np.isfinite(sigma_w)
    variance, chi = fixed_point(phi, np.where(solvable, sigma_w, 1.0), sigma_b)
    return np.asarray(solvable & np.isfinite(variance) & (np.abs(chi - 1) < _SLOPE_TOLERANCE))


def _square_scales(sigma_w: ArrayLike, sigma_b: ArrayLike) -> tuple[Array, Array]:
    """Validate standard deviations, and return the weight and bias variances, (n,) each."""
    w, b = validate_array("sigma_w", sigma_w).ravel(), validate_array("sigma_b", sigma_b).ravel()
    if len(w) != len(b) and 1 not in (len(w), len(b)):
        raise InputError(f"sigma_w and sigma_b must have one length, not {len(w)} and {len(b)}")
    if (w <= 0).any() or (b < 0).any():
        raise InputError("sigma_w must be positive, and sigma_b must not be negative")
    weight, bias = np.broadcast_arrays(w * w, b * b)
    return weight, bias


def clip_variance(variance: Array) -> Array:
    """Replace variances near 0 and infinity by ones at which the limit is reached."""
    return np.clip(variance, MIN_VARIANCE, MAX_VARIANCE)


def _refine_roots(function: Callable[[Array], Array], low: Array, high: Array) -> Array:
    """Find a root in each narrow bracket, where `function` falls from `low` to `high`."""
    at_low, at_high = function(low), function(high)
    for iteration in range(10):  # four bisections, then false position
        drop = at_low - at_high
        fraction = np.divide(at_low, drop, out=np.zeros(len(drop)), where=drop > 0).clip(0, 1)
        middle = low + (high - low) * (0.5 if iteration < 4 else fraction)
        value = function(middle)
        above = value > 0
        low, at_low = np.where(above, middle, low), np.where(above, value, at_low)
        high, at_high = np.where(above, high, middle), np.where(above, at_high, value)
    return np.asarray(middle)


def _search_fixed_point(phi: Activation, weight: Array, bias: Array) -> Array:
    """Find the fixed point as a root, because iteration converges slowly near the critical line."""

    def apply_layer(q: Array) -> Array:
        return bias + weight * phi.compute_moments(q)[0]

    grid = np.geomspace(MIN_VARIANCE, MAX_VARIANCE, 481)
    squares, start = phi.compute_moments(grid)[0], clip_variance(weight + bias)
    if (np.diff(squares) < -1e-6 * squares[1:]).any():
        # A decreasing map can step over a root. Its slope is above −1/2, so such steps decay.
        for _ in range(10):
            start = clip_variance(apply_layer(start))

    # From `start`, an increasing map moves the variance to the nearest root in one direction.
    gain = (bias[:, None] + weight[:, None] * squares) / grid
    falls_above = (gain < 1 - 1e-9) & (grid > start[:, None])
    rises_below = (gain > 1 + 1e-9) & (grid < start[:, None])
    rising = apply_layer(start) / start > 1
    upper = np.where(rising, falls_above.argmax(axis=1), -rises_below[:, ::-1].argmax(axis=1))
    low, high = grid[upper - 1], grid[upper]
    low = np.where(rising, np.maximum(low, start), low)
    high = np.where(rising, high, np.where(upper == 0, start, np.minimum(high, start)))
    root = _refine_roots(lambda q: apply_layer(q) - q, low, high)

    # Below the grid the map is linear in q, with the slope that it has at the first node.
    contraction = np.maximum(1 - weight * squares[0] / grid[0], _GAIN_TOLERANCE)
    root = np.where(~rising & ~rises_below.any(axis=1), bias / contraction, root)
    return np.where(rising & ~falls_above.any(axis=1), np.inf, root)
