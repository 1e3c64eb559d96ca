"""Order and chaos: where the layer recursion settles, and how fast (Schoenholz et al., 2017)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nngp_core.activations import Activation
from nngp_core.arrays import Array
from nngp_core.network import Network

NEAR_CRITICAL = 0.01  # how far χ may be from 1
_VARIANCES = np.geomspace(1e-12, 1e12, 241)  # the ends stand for 0 and infinity


class FixedPoint(NamedTuple):
    variance: Array  # q*, reached from variance 1 of input; inf where it grows without bound
    chi: Array  # χ = σ_w² E[φ′²], by which a layer multiplies a small squared difference


@dataclass(frozen=True)
class Regime:
    name: str  # ordered, chaotic, bounded, exploding or near-critical
    variance: float
    chi: float


def critical_sigma_w(activation: str, sigma_b: float = 0.0) -> float:
    """The σ_w at which χ = 1. For ReLU and its kin, where the variance begins to explode."""
    phi = Network(sigma_b=sigma_b, activation=activation).phi
    if phi.growth == "homogeneous":
        return float(_moments(phi, np.ones(1))[1][0] ** -0.5)
    line_w, line_b = critical_line(phi)
    if phi.growth == "bounded" and sigma_b <= line_b[0]:
        return float(1 / phi.derivative(np.zeros(1))[0])  # the variance settles at 0
    if not line_b[0] <= sigma_b <= line_b[-1]:
        raise ValueError(
            f"{phi.label} has no stable critical point at sigma_b = {sigma_b:g}: "
            f"sigma_b must be from {line_b[0]:.2f} to {line_b[-1]:.3g}"
        )
    return float(np.interp(sigma_b, line_b, line_w))


@lru_cache
def critical_line(phi: Activation) -> tuple[Array, Array]:
    """(σ_w, σ_b) along the line, in rising σ_b.

    Each variance q is critical for one pair: χ = 1 gives σ_w, and q = σ_b² + σ_w² E[φ²] gives σ_b.
    """
    if phi.growth == "homogeneous":
        return np.full(2, _moments(phi, np.ones(1))[1][0] ** -0.5), np.array([0.0, 1e3])
    q = np.geomspace(1e-5, 1e6, 20_001)
    value, slope = _moments(phi, q)
    stable = np.gradient(value, q) < slope  # the variance map's slope at q is below 1
    start = 0 if stable.all() else int(np.flatnonzero(~stable)[-1]) + 1
    sigma_b = np.sqrt(np.maximum.accumulate(np.maximum(q - value / slope, 0.0)[start:]))
    return slope[start:] ** -0.5, sigma_b


def fixed_point(phi: Activation, sigma_w: ArrayLike, sigma_b: ArrayLike) -> FixedPoint:
    """For (n,) pairs of settings. Found as a root, since iterating crawls near the line."""
    w, b = np.square(np.atleast_1d(sigma_w)), np.square(np.atleast_1d(sigma_b))
    # The map is increasing, so from its start the variance moves to the nearest root of `rise`.
    grid = _VARIANCES
    start = np.searchsorted(grid, w + b)[:, None]
    rise = b[:, None] + w[:, None] * _moments(phi, grid)[0] > grid * (1 + 1e-12)
    index = np.arange(len(grid))
    rising = np.take_along_axis(rise, start, axis=1)[:, 0]
    next_fall = np.where(~rise & (index > start), index, len(grid)).min(axis=1)
    last_rise = np.where(rise & (index < start), index, -1).max(axis=1)
    upper = np.where(rising, next_fall, last_rise + 1)
    low, high = grid[np.maximum(upper - 1, 0)], grid[np.minimum(upper, len(grid) - 1)]
    q = _root(lambda q: b + w * _moments(phi, q)[0] - q, low, high)
    chi = w * _moments(phi, q)[1]
    return FixedPoint(np.where(upper == len(grid), np.inf, np.where(upper == 0, 0.0, q)), chi)


@lru_cache(maxsize=64)
def regime(net: Network) -> Regime:
    variance, chi = (float(v[0]) for v in fixed_point(net.phi, net.sigma_w, net.sigma_b))
    if abs(chi - 1) <= NEAR_CRITICAL:
        name = "near-critical"
    elif variance == np.inf:
        name = "exploding"
    elif chi > 1:
        name = "chaotic"
    else:
        name = "ordered" if net.phi.growth == "bounded" else "bounded"
    return Regime(name, variance, chi)


def correlation_map(
    phi: Activation, sigma_w: Array | float, sigma_b: Array | float, q: Array, c: Array
) -> tuple[Array, Array]:
    """The next layer's correlation, and its slope in c, for inputs of variance q."""
    q = np.clip(q, _VARIANCES[0], _VARIANCES[-1])
    value, slope = phi.expect(c * q, q, q, True)
    assert slope is not None
    w, b = np.square(sigma_w), np.square(sigma_b)
    next_q = b + w * _moments(phi, q)[0]
    return (b + w * value) / next_q, w * slope * q / next_q


def settled_correlation(phi: Activation, sigma_w: Array, sigma_b: Array) -> tuple[Array, Array]:
    """c*, and ξ: the number of layers over which the distance from c* shrinks by a factor e.

    ξ is infinite where the approach is slower than any exponential: on the critical line, and
    wherever a rectifier's variance explodes or vanishes.
    """
    q = fixed_point(phi, sigma_w, sigma_b).variance
    ones = np.ones(len(q))
    chaotic = correlation_map(phi, sigma_w, sigma_b, q, ones)[1] > 1 + 1e-5
    low, high = np.zeros(len(q)), ones - 1e-9
    for _ in range(24):  # bisection: the map is convex, and above the diagonal before c*
        middle = (low + high) / 2
        above = correlation_map(phi, sigma_w, sigma_b, q, middle)[0] > middle
        low, high = np.where(above, middle, low), np.where(above, high, middle)
    settled = np.where(chaotic, low, 1.0)
    rate = -np.log(np.maximum(correlation_map(phi, sigma_w, sigma_b, q, settled)[1], 1e-300))
    return settled, np.divide(1.0, rate, out=np.full(len(q), np.inf), where=rate > 1e-5)


def _moments(phi: Activation, q: Array) -> tuple[Array, Array]:
    """E[φ(u)²] and E[φ′(u)²] for u of variance q."""
    value, slope = phi.expect(q, q, q, True)
    assert slope is not None
    return value, np.broadcast_to(slope, q.shape)


def _root(function: Callable[[Array], Array], low: Array, high: Array) -> Array:
    """False position. The brackets are narrow, so a few steps reach nine digits."""
    at_low, at_high = function(low), function(high)
    for _ in range(6):
        drop = at_low - at_high
        middle = low + (high - low) * np.divide(at_low, drop, out=0 * drop, where=drop > 0).clip(
            0, 1
        )
        value = function(middle)
        above = value > 0
        low, at_low = np.where(above, middle, low), np.where(above, value, at_low)
        high, at_high = np.where(above, high, middle), np.where(above, at_high, value)
    return np.asarray(middle)
