"""Tables of piecewise polynomials in a cosine, which replace all or part of the dense recursion.

For inputs of equal norm, the whole kernel is a function of their cosine. Its nodes are evenly
spaced in artanh(cosine), so they are dense near ±1, where the function is steep when χ > 1.

For any inputs, once all variances have converged, each further layer applies one function of the
correlation c. That is smooth in arccos(c), so a table reproduces it to rounding error.
"""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.polynomial.chebyshev import chebpts1

from nngp_core.activations.entry import Activation, Expectations
from nngp_core.arrays import Array, split_range
from nngp_core.kernels import recursion
from nngp_core.network import Network
from nngp_core.numerics import evaluate_polynomials
from nngp_core.runtime.cache import memoize

NODES_PER_UNIT = 64
# Bounds on |artanh(cosine)|. The short table covers distinct images, the long one any cosine.
SHORT_RANGE, LONG_RANGE = 4, 17
MIN_TABLE_ENTRIES = 4 * NODES_PER_UNIT * LONG_RANGE  # below this the direct recursion is as fast
CHUNK_ENTRIES = 2**16  # balances the CPU cache against contention for the GIL
# Cosines within GRAM_RESOLUTION of ±1 are those of duplicates, and have this position.
DUPLICATE_POSITION = NODES_PER_UNIT * float(np.arctanh(1 - recursion.GRAM_RESOLUTION))
_CUBIC_BASIS = np.linalg.inv(np.vander([-1.0, 0.0, 1.0, 2.0]))

MIN_RELATIVE_TIME = 8  # a faster activation is as fast as its table at the fixed point
CELL_COUNT, DEGREE = 192, 6
TOLERANCE = 1e-14  # relative, for the variances and for the interpolated values
MIN_SAVED_ENTRIES = 8 * CELL_COUNT * (DEGREE + 1)  # amortises building the table
_CELL_NODES = chebpts1(DEGREE + 1)
_CELL_BASIS = np.linalg.inv(np.vander(_CELL_NODES))


def find_common_square(square: Array) -> float | None:
    """Find the positive mean square that all inputs share to within rounding, if there is one."""
    low, high = square.min(), square.max()
    is_common = low > 0 and high < np.inf and high - low < 1e-14 * high
    return float(f"{high:.13e}") if is_common else None


def compute_positions(cosines: Array) -> Array:
    """Compute NODES_PER_UNIT × artanh(`cosines`), which does not depend on the network.

    A cosine that rounding has moved beyond ±1 gives ±inf.
    """
    clipped = np.clip(cosines, -1.0, 1.0)
    positions = 1 + clipped
    with np.errstate(divide="ignore"):
        positions /= np.subtract(1, clipped, out=clipped)
        np.log(positions, out=positions)  # 2 artanh(cosine), several times faster than np.arctanh
    positions *= NODES_PER_UNIT / 2
    return positions


def interpolate_kernel(network: Network, gram: Array, square: float, is_ntk: bool = False) -> Array:
    """Interpolate the kernel at Gram entries x·x′/d of inputs whose mean square is `square`."""
    result = np.empty(gram.shape)
    flat_gram, flat_result = gram.reshape(-1), result.reshape(-1)
    for chunk in split_range(gram.size, CHUNK_ENTRIES):
        positions = compute_positions(flat_gram[chunk] * (1 / square))
        flat_result[chunk] = interpolate_positions(network, positions, square, is_ntk)
    return result


def interpolate_positions(network: Network, positions: Array, square: float, is_ntk: bool) -> Array:
    """Interpolate the kernel at a result of `compute_positions`, which it may overwrite."""
    network, flat = network.resolve_activation(), positions.reshape(-1)
    outer_indices = np.flatnonzero(np.abs(flat) > NODES_PER_UNIT * SHORT_RANGE)
    outer = flat[outer_indices]
    flat[outer_indices] = 0.0
    cubics, endpoint_values = _tabulate_kernel(network, square, is_ntk, SHORT_RANGE)
    values = _evaluate_cubics(cubics, flat, SHORT_RANGE)
    values[outer_indices] = np.where(outer > 0, endpoint_values[1], endpoint_values[0])
    is_distinct = np.abs(outer) < DUPLICATE_POSITION
    if is_distinct.any():
        cubics, _ = _tabulate_kernel(network, square, is_ntk, LONG_RANGE)
        distinct_values = _evaluate_cubics(cubics, outer[is_distinct], LONG_RANGE)
        values[outer_indices[is_distinct]] = distinct_values
    return values.reshape(positions.shape)


def _evaluate_cubics(cubics: Array, positions: Array, table_range: int) -> Array:
    positions += NODES_PER_UNIT * table_range
    starts = np.floor(positions)
    positions -= starts
    return evaluate_polynomials(cubics, starts.astype(np.intp), positions)


@memoize(megabytes=2)
def _tabulate_kernel(
    network: Network, square: float, is_ntk: bool, table_range: int
) -> tuple[Array, Array]:
    """Compute the cubics' coefficients, (4, cells), and the kernel at cosines −1 and 1."""
    last_node = table_range * NODES_PER_UNIT
    nodes = np.arange(-last_node - 1, last_node + 3) / NODES_PER_UNIT
    gram = square * np.concatenate([np.tanh(nodes), [-1.0, 1.0]])
    squares = np.array([square])
    layers = recursion.propagate_pairs(network, gram, squares, squares, is_ntk)
    values = recursion.get_last(layers)[is_ntk]
    windows = sliding_window_view(values[:-2], 4)
    # Fitting differences keeps a constant kernel exactly constant.
    cubics = _CUBIC_BASIS @ (windows - windows[:, 1:2]).T
    cubics[-1] = windows[:, 1]
    return cubics, values[-2:]


def tabulate_activation(
    network: Network, variances: Array, entry_count: int, with_derivative: bool
) -> Network:
    """Return `network` with an activation that interpolates at the fixed point of `variances`.

    It is unchanged if `entry_count` entries do not amortise the table, or if that is inaccurate.
    """
    phi = network.phi
    if phi.relative_time < MIN_RELATIVE_TIME:
        return network
    inputs = np.sign(variances[:-1, 0]) if network.layer_norm else variances[:-1, 0]
    fixed_point = float(inputs[-1:].max(initial=0.0))

    def is_converged(q: Array) -> Array:
        # For an odd φ, a variance of 0 has correlation 0, at which the table is 0 as well.
        is_close = np.abs(q - fixed_point) <= TOLERANCE * fixed_point
        return np.asarray(is_close if q.all() or not phi.odd else is_close | (q == 0))

    saved_entries = entry_count * int(is_converged(inputs).all(axis=1).sum())
    if not fixed_point or saved_entries < MIN_SAVED_ENTRIES:
        return network
    tables = _tabulate_expectations(phi, fixed_point, with_derivative)
    if tables is None:
        return network

    def expect(k: Array, q1: Array, q2: Array, with_derivative: bool) -> Expectations:
        if not (is_converged(q1).all() and is_converged(q2).all()):
            return phi.expect(k, q1, q2, with_derivative)
        values = _interpolate_expectations(tables, np.clip(k / fixed_point, -1.0, 1.0))
        if phi.odd:
            values[0, k == 0] = 0.0  # exactly, not only to rounding error
        return values[0], values[1] if with_derivative else None

    return replace(network, activation=replace(phi, closed_form=expect))


def _tabulate_expectations(phi: Activation, variance: float, with_derivative: bool) -> Array | None:
    """Fit polynomial coefficients, (DEGREE + 1, expectations, cells), and verify them."""

    def compute_exact(correlations: Array) -> Array:
        q = np.full((1,) * correlations.ndim, variance)
        expectations = phi.expect(variance * correlations, q, q, with_derivative)
        return np.array(expectations[: 1 + with_derivative])

    cell_width = np.pi / CELL_COUNT
    node_angles = cell_width * (np.arange(CELL_COUNT) + (1 + _CELL_NODES[:, None]) / 2)
    values = compute_exact(np.cos(node_angles)).transpose(1, 0, 2)
    centers = values[DEGREE // 2]
    tables = np.tensordot(_CELL_BASIS, values - centers, axes=1)
    tables[-1] += centers

    edges = np.cos(cell_width * np.arange(CELL_COUNT + 1))  # where the error is largest
    exact = compute_exact(edges)
    errors = np.abs(_interpolate_expectations(tables, edges) - exact)
    return tables if (errors <= TOLERANCE * exact[:, :1]).all() else None


def _interpolate_expectations(tables: Array, correlations: Array) -> Array:
    positions = np.arccos(correlations) * (CELL_COUNT / np.pi)
    cells = np.minimum(positions.astype(np.intp), CELL_COUNT - 1)
    return evaluate_polynomials(tables, cells, 2 * (positions - cells) - 1)
