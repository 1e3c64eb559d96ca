"""The built-in activations, and the closed forms of their Gaussian expectations."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nngp_core.activations.entry import Activation, Expect, Expectations
from nngp_core.arrays import Array, reciprocal, split_range
from nngp_core.numerics import erf, normal_cdf

_MAX_STACKED_ENTRIES = 1024  # above this, an array with all pairs of erf terms exceeds the cache
# tanh is a mixture of scaled erfs. These six terms are a least-squares fit to its two expectations
# (not to tanh itself), for variances from 1e-6 to 1e4. They are within 1e-8 of both.
_TANH_SCALES = [
    0.3830138932295907, 0.5316145287477689, 0.7371421445031625,
    1.0165787839352045, 1.3801793116173087, 1.860735646013547,
]  # fmt: skip
_TANH_WEIGHTS = [
    0.010094337122814422, 0.13383754663629613, 0.3757361568959208,
    0.3623659159528722, 0.11161523696298345, 0.0063508054585547265,
]  # fmt: skip


def expect_rectifier(
    left_slope: float, right_slope: float, k: Array, q1: Array, q2: Array, with_derivative: bool
) -> Expectations:
    """Compute the expectations of a φ that is linear on either side of 0 (Cho and Saul, 2009)."""
    kink_weight = (right_slope - left_slope) ** 2 / (2 * np.pi)
    sd1, sd2 = np.sqrt(q1), np.sqrt(q2)  # a product of two variances can underflow
    cosine = k * reciprocal(sd1)
    cosine *= reciprocal(sd2)
    np.clip(cosine, -1.0, 1.0, out=cosine)
    slope = np.arccos(cosine)
    slope *= -kink_weight
    slope += np.pi * kink_weight + left_slope * right_slope
    value = 1 - cosine
    value *= np.add(1, cosine, out=cosine)  # 1 − cosine² would cancel near ±1
    np.sqrt(value, out=value)
    value *= kink_weight * sd1
    value *= sd2
    value += np.multiply(k, slope, out=cosine)
    return value, slope


def _build_erf_mixture(scales: list[float], weights: list[float]) -> Expect:
    """Build the expectations of φ(z) = Σ weights[i] erf(scales[i] z), after Williams (1997)."""
    offsets = 1 / (2 * np.square(scales))
    pair_weights = 2 / np.pi * np.outer(weights, weights)

    def expect(k: Array, q1: Array, q2: Array, with_derivative: bool) -> Expectations:
        stacked_offsets = offsets.reshape(-1, *[1] * k.ndim)
        # The factor 1 + 1e-14 keeps every sine below 1 at any variance.
        gain1, gain2 = (1 / np.sqrt(stacked_offsets + (1 + 1e-14) * q) for q in (q1, q2))

        def sum_rows(rows: slice) -> tuple[Array, Array]:
            sine = slope = (k * gain1[rows, None]) * gain2
            if with_derivative:
                slope = sine * sine
                np.sqrt(np.subtract(1, slope, out=slope), out=slope)
                np.divide(gain1[rows, None] * gain2, slope, out=slope)
                slope = _sum_weighted(pair_weights[rows], slope)
            return _sum_weighted(pair_weights[rows], np.arcsin(sine, out=sine)), slope

        rows_per_batch = len(offsets) if k.size <= _MAX_STACKED_ENTRIES else 1
        first, *rest = split_range(len(offsets), rows_per_batch)
        value, slope = sum_rows(first)
        for batch_value, batch_slope in map(sum_rows, rest):
            value += batch_value
            if with_derivative:
                slope += batch_slope
        return value, slope if with_derivative else None

    return expect


def _sum_weighted(weights: Array, terms: Array) -> Array:
    """Compute Σᵢⱼ weights[i, j] terms[i, j]. May overwrite `terms`."""
    if weights.size == 1:
        return np.asarray(np.multiply(terms, weights.item(), out=terms)[0, 0])
    return (weights.ravel() @ terms.reshape(weights.size, -1)).reshape(terms.shape[2:])


def _expect_gelu(k: Array, q1: Array, q2: Array, with_derivative: bool) -> Expectations:
    """Evaluate the formulas of Tsuchida et al. (2021), without a product of two variances."""
    a1, a2 = 1 / (1 + q1), 1 / (1 + q2)
    gain = np.sqrt(a1) * np.sqrt(a2)
    sine = np.clip(k * gain, -1.0, 1.0)
    cosine = np.sqrt(np.maximum(1 - sine * sine, a1 + a2 * (1 - a1)))
    angle = np.pi / 2 + np.arcsin(sine)
    scale = (q1 * np.sqrt(a1)) * (q2 * np.sqrt(a2))
    angle_slope = gain / cosine
    value = (k * angle + sine * sine * angle_slope + scale * cosine) / (2 * np.pi)
    if not with_derivative:
        return value, None
    return value, (angle + sine / cosine * (a1 + a2 + angle_slope * angle_slope)) / (2 * np.pi)


def _expect_sin(k: Array, q1: Array, q2: Array, with_derivative: bool) -> Expectations:
    """Compute exp(−(q1 + q2)/2) times sinh k and cosh k, without overflow or cancellation."""
    if all(q.min(initial=1) > 0.01 and q.max(initial=1) < 300 for q in (q1, q2)):
        # exp(k) − exp(−k) neither cancels nor overflows, so one exponential per entry suffices.
        damping1, damping2 = 0.5 * np.exp(-0.5 * q1), np.exp(-0.5 * q2)
        value = np.exp(k)
        inverse = 1 / value
        slope = (value + inverse) * damping1 * damping2 if with_derivative else None
        value -= inverse
        value *= damping1
        value *= damping2
        return value, slope
    magnitude = np.abs(k)
    # The term 1e-15 keeps the exponent below 0 at any variance.
    dominant = magnitude - (0.5 + 1e-15) * q1
    dominant -= (0.5 + 1e-15) * q2
    np.exp(dominant, out=dominant)
    sinh = -0.5 * np.expm1(-2 * magnitude) * dominant
    return np.copysign(sinh, k), dominant - sinh


def _build_rectifier(label: str, leak: float) -> Activation:
    return Activation(
        label,
        lambda z: np.maximum(z, leak * z),
        lambda z: np.maximum(z > 0, z.dtype.type(leak)),
        partial(expect_rectifier, leak, 1.0),
        relative_time=1,
    )


def _sigmoid(z: NDArray[Any]) -> NDArray[Any]:
    return np.asarray((1 + np.tanh(z / 2)) / 2)


ACTIVATIONS = {
    "relu": _build_rectifier("ReLU", leak=0.0),
    "leaky_relu": _build_rectifier("leaky ReLU", leak=0.2),
    "tanh": Activation(
        "tanh",
        np.tanh,
        lambda z: 1 - np.tanh(z) ** 2,
        _build_erf_mixture(_TANH_SCALES, _TANH_WEIGHTS),
        relative_time=25,
    ),
    "erf": Activation(
        "erf",
        erf,
        lambda z: 2 / np.pi**0.5 * np.exp(-z * z),
        _build_erf_mixture([1.0], [1.0]),
        relative_time=1,
    ),
    "gelu": Activation(
        "GELU",
        lambda z: z * normal_cdf(z),
        lambda z: normal_cdf(z) + z * np.exp(-z * z / 2) / (2 * np.pi) ** 0.5,
        _expect_gelu,
        relative_time=2,
    ),
    "sin": Activation("sin", np.sin, np.cos, _expect_sin, relative_time=1),
    "linear": Activation(
        "linear", lambda z: z, np.ones_like, lambda k, *_: (k, np.ones(())), relative_time=1
    ),
    "silu": Activation(
        "SiLU", lambda z: z * _sigmoid(z), lambda z: _sigmoid(z) * (1 + z * _sigmoid(-z))
    ),
    "elu": Activation(
        "ELU",
        lambda z: np.maximum(z, np.expm1(np.minimum(z, 0))),
        lambda z: np.exp(np.minimum(z, 0)),
    ),
    "softplus": Activation("softplus", lambda z: np.logaddexp(z, 0), _sigmoid),
}
