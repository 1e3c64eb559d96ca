"""The record that describes one activation function."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from nngp_core.arrays import Array

type Elementwise = Callable[[NDArray[Any]], NDArray[Any]]
type Expectations = tuple[Array, Array | None]
type Expect = Callable[[Array, Array, Array, bool], Expectations]
type Growth = Literal["bounded", "homogeneous", "unbounded"]


@dataclass(frozen=True)
class Activation:
    """An activation φ, its derivative and their two Gaussian expectations.

    Attributes
    ----------
    label : str
        The name shown to users.
    function, derivative : callable
        φ and φ′, elementwise. Both preserve float32.
    expect : callable
        ``expect(k, q1, q2, with_derivative)`` returns E[φ(u)φ(v)] and, if `with_derivative`,
        E[φ′(u)φ′(v)]. (u, v) is a zero-mean Gaussian with covariance `k` and variances `q1` and
        `q2`, which broadcast against `k`.
    growth : {"bounded", "homogeneous", "unbounded"}
        "homogeneous" means φ(az) = aφ(z) for all a > 0.
    odd : bool
        Whether φ(−z) = −φ(z).
    cost : int
        The time that `expect` takes, relative to ReLU's.
    moments : callable, optional
        A faster implementation of `compute_moments`.
    """

    label: str
    function: Elementwise
    derivative: Elementwise
    expect: Expect
    growth: Growth
    odd: bool
    cost: int = 1
    moments: Callable[[Array], tuple[Array, Array]] | None = field(default=None, compare=False)

    def compute_moments(self, variance: Array) -> tuple[Array, Array]:
        """Compute E[φ(u)²] and E[φ′(u)²] for u ~ N(0, `variance`), elementwise."""
        if self.moments:
            return self.moments(variance)
        value, slope = self.expect(variance, variance, variance, True)
        assert slope is not None
        return value, np.broadcast_to(slope, variance.shape)
