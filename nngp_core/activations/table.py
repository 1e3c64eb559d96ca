"""Tabulate and interpolate E[f(u)f(v)] over both standard deviations and the angle.

The standard deviations lie on a geometric lattice, which is split into blocks that are computed
on first use. The angle is arccos |correlation|.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nngp_core.activations.integrand import Z_LIMIT, Integrand
from nngp_core.activations.modes import compute_modes, project_samples, sample_integrand
from nngp_core.arrays import Array, Indices
from nngp_core.errors import InputError
from nngp_core.runtime.cache import memoize

TOLERANCE = 2e-5  # on the table's estimated error, relative to E[f²]
CELLS_PER_OCTAVE, CELLS_PER_BLOCK = 16, 32
_BLOCK_NODES = CELLS_PER_BLOCK + 3  # a cubic needs one node below a cell and two above
_ANGLE_CELLS, _ANGLE_ORDER = 48, 6
_ANGLES = np.pi / 2 * np.linspace(0, 1, _ANGLE_CELLS + 1) ** 2  # dense where |correlation| ≈ 1
_ANGLE_STENCILS = sliding_window_view(_ANGLES, _ANGLE_ORDER).T
_ANGLE_DENOMINATORS = np.prod(
    _ANGLE_STENCILS[:, None] - _ANGLE_STENCILS + np.eye(_ANGLE_ORDER)[..., None], axis=1
)
_TABLE_SHAPE = (_BLOCK_NODES, _BLOCK_NODES, 2, len(_ANGLES))  # the third index is 1 for c < 0
_STENCIL_OFFSETS = np.ravel_multi_index(np.ix_(range(4), range(4), [0], range(6)), _TABLE_SHAPE)
_CUBIC_BASIS = np.linalg.inv(np.vander([-1.0, 0.0, 1.0, 2.0])).T
_UNRESOLVED_EIGENVALUE = 1000  # a lower bound on those of the modes that the mesh lacks


class LatticePosition(NamedTuple):
    """The position of (n,) standard deviations on the lattice."""

    block: Indices
    cell: Indices  # within the block
    weights: Array  # (4, n), of the nodes `cell` to `cell` + 3

    def select(self, indices: Indices) -> LatticePosition:
        """Select the positions at `indices`."""
        weights = self.weights.take(indices, axis=1)
        return LatticePosition(self.block[indices], self.cell[indices], weights)


class Expansion(NamedTuple):
    """The modal expansion of f(σz) at the nodes of one block."""

    coefficients: list[Array]  # even and odd, (nodes, modes)
    min_angle: Array  # (cells,), below which the table's error exceeds TOLERANCE
    error: Array  # (cells,), the largest relative error, up to TOLERANCE


def locate_on_lattice(sd: Array) -> LatticePosition:
    """Find the block, cell and cubic interpolation weights of each standard deviation."""
    position = np.log2(sd) * CELLS_PER_OCTAVE
    index = np.ceil(position) - 1
    t = position - index
    block, cell = np.divmod(index.astype(np.intp), CELLS_PER_BLOCK)
    return LatticePosition(block, cell, _CUBIC_BASIS @ [t * t * t, t * t, t, np.ones_like(t)])


def interpolate_square(integrand: Integrand, sd: Array) -> Array:
    """Compute E[f(σz)²] for (n,) standard deviations, by interpolating its logarithm."""
    position = locate_on_lattice(sd)
    blocks, block_index = np.unique(position.block, return_inverse=True)
    tables = np.array([_tabulate_log_square(integrand, block) for block in blocks.tolist()])
    nodes = tables.reshape(-1, _BLOCK_NODES)[block_index, position.cell + np.arange(4)[:, None]]
    result: Array = np.exp(np.sum(position.weights * nodes, axis=0))
    if np.isnan(result).any():
        raise InputError(
            f"{integrand.label} grows too quickly: its Gaussian expectation does not converge "
            f"within {Z_LIMIT:g} standard deviations at variance "
            f"{sd[np.isnan(result)].min() ** 2:.3g}. Lower sigma_w or the size of the inputs."
        )
    return result


def interpolate_product(
    table: Array, first: LatticePosition, second: LatticePosition, angle: Array, negative: Indices
) -> Array:
    """Interpolate one block's `table` at (n,) entries. `negative` is 1 where c < 0."""
    start, weights = _locate_angle(angle)
    corner = np.ravel_multi_index((first.cell, second.cell, negative, start), _TABLE_SHAPE)
    entries, stencil = table.ravel(), np.empty((4 * _ANGLE_ORDER, len(angle)))
    result = np.zeros(len(angle))
    for row_weights, offsets in zip(first.weights, _STENCIL_OFFSETS.reshape(4, -1), strict=True):
        for offset, values in zip(offsets.tolist(), stencil, strict=True):
            entries[offset:].take(corner, out=values, mode="clip")
        columns = np.einsum("jan,an->jn", stencil.reshape(4, _ANGLE_ORDER, -1), weights)
        result += row_weights * np.einsum("jn,jn->n", columns, second.weights)
    return result


@memoize(megabytes=96)
def tabulate_product(integrand: Integrand, first_block: int, second_block: int) -> Array:
    """Tabulate E[f(u)f(v)] for one pair of blocks, with shape `_TABLE_SHAPE`."""
    first, second = (expand_block(integrand, b).coefficients for b in (first_block, second_block))
    parities = zip(first, second, _tabulate_decay(), strict=True)
    even, odd = ((a[:, None] * b) @ decay for a, b, (decay, _) in parities)
    return np.stack([even + odd, even - odd], axis=2)


@memoize(megabytes=16)
def expand_block(integrand: Integrand, block: int) -> Expansion:
    """Expand f at a block's nodes, and measure the interpolation error at its cells' midpoints."""
    midpoints = np.arange(CELLS_PER_BLOCK) + 0.5
    sd = np.concatenate([_get_nodes(block), _get_nodes(block, midpoints)])
    samples = sample_integrand(integrand, sd)
    projections = project_samples(samples)
    square = samples.integrate_square()[_BLOCK_NODES:]

    residual, errors = square.copy(), np.zeros((CELLS_PER_BLOCK, len(_ANGLES)))
    for projection, (decay, decay_error) in zip(projections, _tabulate_decay(), strict=True):
        nodes, exact = np.split(projection, [_BLOCK_NODES])
        interpolated = sliding_window_view(nodes, 4, axis=0) @ (np.array([-1, 9, 9, -1]) / 16)
        errors += np.abs((interpolated**2 - exact**2) @ decay) + np.abs(exact**2 @ decay_error)
        residual -= np.sum(exact**2, axis=1)
    errors += residual[:, None] * np.cos(_ANGLES) ** _UNRESOLVED_EIGENVALUE
    negligible = (1e-3 * integrand.scale * np.minimum(sd[_BLOCK_NODES:], 1)) ** 2
    errors /= np.maximum(square, negligible)[:, None]
    min_angle = np.where(errors > TOLERANCE, np.append(_ANGLES[1:], np.pi), 0.0).max(axis=1)
    min_angle = sliding_window_view(np.pad(min_angle, 2), 5).max(axis=1)  # errors oscillate with σ
    coefficients = [projection[:_BLOCK_NODES] for projection in projections]
    return Expansion(coefficients, min_angle, np.fmin(errors.max(axis=1), TOLERANCE))


@memoize(megabytes=4)
def _tabulate_log_square(integrand: Integrand, block: int) -> Array:
    """Tabulate log E[f(σz)²] at a block's nodes; NaN where the integral is truncated."""
    samples = sample_integrand(integrand, _get_nodes(block))
    square, tail = samples.integrate_square(), samples.integrate_square(Z_LIMIT - 1)
    truncated = (tail > TOLERANCE * square) & (square > 1e-12 * integrand.scale**2)
    return np.where(truncated, np.nan, np.log(square + np.finfo(float).smallest_subnormal))


def _locate_angle(angle: Array) -> tuple[Indices, Array]:
    """Find the first node and the (order, n) Lagrange weights that interpolate at each angle."""
    start = (np.sqrt(angle * (2 / np.pi)) * _ANGLE_CELLS).astype(np.intp) - 2
    np.clip(start, 0, len(_ANGLES) - _ANGLE_ORDER, out=start)
    differences = angle - _ANGLE_STENCILS.take(start, axis=1)
    differences[differences == 0] = 1e-100  # the Lagrange weights divide by them
    denominators = _ANGLE_DENOMINATORS.take(start, axis=1)
    return start, differences.prod(axis=0) / (differences * denominators)


def _get_nodes(block: int, cells: Array | None = None) -> Array:
    """Get the standard deviations at `cells` of a block, by default at all its nodes."""
    offsets = np.arange(-1, _BLOCK_NODES - 1) if cells is None else cells
    return np.exp2((block * CELLS_PER_BLOCK + offsets) / CELLS_PER_OCTAVE)


@cache
def _tabulate_decay() -> list[tuple[Array, Array]]:
    """Tabulate c^λ, and its interpolation error in the next cell: (modes, angles) per parity."""
    midpoints = np.append((_ANGLES[:-1] + _ANGLES[1:]) / 2, np.pi / 2)
    start, weights = _locate_angle(midpoints)
    tables = []
    for modes in compute_modes():
        decay, expected = np.cos([_ANGLES, midpoints])[:, None] ** modes.eigenvalues[:, None]
        decay[decay < 1e-30] = 0.0  # arithmetic on subnormal numbers is slow
        interpolated = np.sum(decay[:, start + np.arange(_ANGLE_ORDER)[:, None]] * weights, axis=1)
        tables.append((decay, interpolated - expected))
    return tables
