"""The Gaussian expectations of an activation that has no closed form."""

from dataclasses import dataclass

import numpy as np

from nngp_core.activations import table
from nngp_core.activations.entry import Activation, Elementwise, Expectations, Growth
from nngp_core.activations.integrand import Integrand
from nngp_core.activations.quadrature import integrate_product
from nngp_core.arrays import Array, reciprocal, split_range
from nngp_core.errors import InputError
from nngp_core.runtime.cache import memoize

_COST = 25  # relative to ReLU
_BATCH_SIZE = 4096  # entries whose interpolation stencils fit in the processor's cache
_MAX_SD = 1e150  # the recursion refuses larger variances
_ASYMPTOTIC_SD = 2.0**22  # above this, and below its inverse, most functions are powers of z
_ZERO_SD = 2.0**-200  # replaces a standard deviation of 0


@dataclass(frozen=True)
class NumericalExpectation:
    """Implements `Activation.expect` and `Activation.moments` from φ and φ′ alone."""

    function: Integrand
    derivative: Integrand | None  # None if φ′ is not square-integrable

    def __call__(self, k: Array, q1: Array, q2: Array, with_derivative: bool) -> Expectations:
        slope = expect_product(self._get_derivative(), k, q1, q2) if with_derivative else None
        return expect_product(self.function, k, q1, q2), slope

    def compute_moments(self, variance: Array) -> tuple[Array, Array]:
        """Compute E[φ(u)²] and E[φ′(u)²] for u ~ N(0, `variance`)."""
        sd = _clip_sd(np.sqrt(variance).ravel())
        value, slope = (
            table.interpolate_square(integrand, sd).reshape(variance.shape)
            for integrand in (self.function, self._get_derivative())
        )
        return value, slope

    def estimate_error(self, variance: Array, with_derivative: bool) -> float:
        """Estimate the largest relative error of the expectations at these variances."""
        errors = [0.0]
        for integrand in (self.function, self._get_derivative() if with_derivative else None):
            if integrand:
                sd, _ = _reduce_sd(integrand, np.sqrt(variance[variance > 0]))
                blocks, cells, _ = table.locate_on_lattice(sd)
                errors += [
                    table.expand_block(integrand, block).error[cells[blocks == block]].max()
                    for block in np.unique(blocks).tolist()
                ]
        return max(errors)

    def _get_derivative(self) -> Integrand:
        if self.derivative is None:
            raise InputError(
                f"{self.function.label} has a jump or an infinite slope, so E[φ′²] does not "
                "converge: it has an NNGP kernel, but no NTK and no critical line. Use a "
                "continuous function with a finite slope."
            )
        return self.derivative


def build_numerical_activation(
    label: str,
    function: Elementwise,
    derivative: Elementwise,
    growth: Growth,
    odd: bool,
    expectation: NumericalExpectation | None = None,
) -> Activation:
    """Build an entry whose expectations are integrated numerically."""
    expect = expectation or NumericalExpectation(
        Integrand(label, function), Integrand(f"The derivative of {label}", derivative)
    )
    return Activation(
        label, function, derivative, expect, growth, odd, _COST, expect.compute_moments
    )


def expect_product(integrand: Integrand, k: Array, q1: Array, q2: Array) -> Array:
    """Compute E[f(u)f(v)] for covariance `k` and variances `q1` and `q2`, which broadcast."""
    sd1, sd2 = np.sqrt(q1), np.sqrt(q2)
    correlation = np.clip(np.nan_to_num(k * reciprocal(sd1) * reciprocal(sd2)), -1.0, 1.0)
    if not correlation.size:
        return correlation
    (reduced1, factor1), (reduced2, factor2) = (_reduce_sd(integrand, sd) for sd in (sd1, sd2))
    result = _interpolate_or_integrate(integrand, reduced1, reduced2, correlation)
    result *= factor1
    result *= factor2
    for sd in (sd1, sd2):
        if not sd.all():  # replace the mean of f near 0 by f(0)
            left, centre, right = integrand.evaluate(np.array([-_ZERO_SD, 0.0, _ZERO_SD]))
            result *= np.where(sd == 0, 2 * centre / (left + right or 1.0), 1.0)
        if not (sd <= _MAX_SD).all():
            result = np.where(sd <= _MAX_SD, result, np.inf)
    return result


def _clip_sd(sd: Array) -> Array:
    return np.where(sd == 0, _ZERO_SD, np.fmin(sd, _MAX_SD))


def _reduce_sd(integrand: Integrand, sd: Array) -> tuple[Array, Array]:
    """Find σ′ and a factor such that f(σz) = factor · f(σ′z), with σ′ moderate if possible.

    Without this, a variance that explodes or vanishes with depth needs new tables at each layer.
    """
    sd, factor = _clip_sd(sd), np.ones(sd.shape)
    for side in (-1, 1):
        limit = _ASYMPTOTIC_SD**side
        beyond = side * sd > side * limit
        if beyond.any() and (degree := _find_asymptotic_degree(integrand, side)) is not None:
            factor[beyond] = (sd[beyond] / limit) ** degree
            sd[beyond] = limit
    return sd, factor


@memoize(megabytes=1)
def _find_asymptotic_degree(integrand: Integrand, side: int) -> int | None:
    """Find p in 0, 1, 2 with f(az) = aᵖ f(z) as z tends to 0 (`side` −1) or infinity (1)."""
    z, ratio = _ASYMPTOTIC_SD**side * np.array([-10, -1, -0.1, 0.1, 1, 10]), 2.0 ** (20 * side)
    near, far = integrand.function(z), integrand.function(ratio * z)
    tolerance = 2e-6 * np.abs(near).max()
    if not 0 < tolerance < np.inf:
        return None
    return next((p for p in range(3) if np.abs(far / ratio**p - near).max() < tolerance), None)


def _interpolate_or_integrate(
    integrand: Integrand, sd1: Array, sd2: Array, correlation: Array
) -> Array:
    """Interpolate the entries that the table resolves, block by block; integrate the rest."""
    shape, sd = correlation.shape, np.append(sd1, sd2)
    correlation = correlation.ravel()
    table.interpolate_square(integrand, sd)  # raises InputError unless every integral converges
    lattice = table.locate_on_lattice(sd)
    first = np.broadcast_to(np.arange(sd1.size).reshape(sd1.shape), shape).ravel()
    second = np.broadcast_to(np.arange(sd1.size, sd.size).reshape(sd2.shape), shape).ravel()

    blocks, block_index = np.unique(lattice.block, return_inverse=True)
    limits = np.array([table.expand_block(integrand, b).min_angle for b in blocks.tolist()])
    min_angle = limits[block_index, lattice.cell]
    angle, negative = np.arccos(np.abs(correlation)), (correlation < 0).astype(np.intp)
    unresolved = angle < np.maximum(min_angle[first], min_angle[second])
    group = np.where(unresolved, -1, block_index[first] * len(blocks) + block_index[second])

    result = np.empty(len(angle))
    order = np.argsort(group, stable=True)
    for members in np.split(order, np.flatnonzero(np.diff(group[order])) + 1):
        for batch in split_range(len(members), _BATCH_SIZE):
            entries = members[batch]
            i, j = first[entries], second[entries]
            if unresolved[entries[0]]:
                result[entries] = integrate_product(integrand, sd[i], sd[j], correlation[entries])
                continue
            row, column = lattice.select(i), lattice.select(j)
            values = table.tabulate_product(integrand, int(row.block[0]), int(column.block[0]))
            result[entries] = table.interpolate_product(
                values, row, column, angle[entries], negative[entries]
            )
    return result.reshape(shape)
