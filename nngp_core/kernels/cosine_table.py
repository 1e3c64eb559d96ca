"""For inputs of equal norm, a dense network's kernel is a function of their cosine: tabulate it.

The nodes are evenly spaced in artanh(cosine), which concentrates them near ±1, where the function
is steep when χ > 1. Between nodes it is the cubic through the nearest four.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nngp_core.arrays import Array, split_range
from nngp_core.kernels import recursion
from nngp_core.network import Network
from nngp_core.runtime.cache import memoize

NODES_PER_UNIT = 64
# Bounds on |artanh(cosine)|. The short table covers distinct images, the long one any cosine.
SHORT_RANGE, LONG_RANGE = 4, 17
MIN_TABLE_ENTRIES = 4 * NODES_PER_UNIT * LONG_RANGE  # below this the direct recursion is as fast
CHUNK_ENTRIES = 2**16  # balances the CPU cache against contention for the GIL
_INVERSE_VANDERMONDE = np.linalg.inv(np.vander([-1.0, 0.0, 1.0, 2.0]))


def find_common_square(*squares: Array) -> float | None:
    """Find the positive mean square that all inputs share to within rounding, if there is one."""
    low, high = min(s.min() for s in squares), max(s.max() for s in squares)
    is_common = low > 0 and high < np.inf and high - low < 1e-14 * high
    return float(f"{high:.13e}") if is_common else None


def interpolate_kernel(net: Network, gram: Array, square: float, is_ntk: bool = False) -> Array:
    """Interpolate the kernel at Gram entries x·x′/d of inputs whose mean square is `square`."""
    net, result = net.resolve_activation(), np.empty(gram.shape)
    flat_gram, flat_result = gram.reshape(-1), result.reshape(-1)
    for chunk in split_range(gram.size, CHUNK_ENTRIES):
        flat_result[chunk] = _interpolate_cosines(
            net, flat_gram[chunk] * (1 / square), square, is_ntk
        )
    return result


def _interpolate_cosines(net: Network, cosines: Array, square: float, is_ntk: bool) -> Array:
    outer_indices = np.flatnonzero(np.abs(cosines) > np.tanh(SHORT_RANGE))
    outer_cosines = cosines[outer_indices]
    cosines[outer_indices] = 0.0
    cubics, endpoint_values = _build_table(net, square, is_ntk, SHORT_RANGE)
    values = _evaluate_cubics(cubics, cosines, SHORT_RANGE)
    values[outer_indices] = np.where(outer_cosines > 0, endpoint_values[1], endpoint_values[0])
    is_distinct = np.abs(outer_cosines) < 1 - recursion.GRAM_RESOLUTION
    if is_distinct.any():
        cubics, _ = _build_table(net, square, is_ntk, LONG_RANGE)
        distinct_values = _evaluate_cubics(cubics, outer_cosines[is_distinct], LONG_RANGE)
        values[outer_indices[is_distinct]] = distinct_values
    return values


def _evaluate_cubics(cubics: Array, cosines: Array, table_range: int) -> Array:
    positions = 1 + cosines
    positions /= 1 - cosines
    np.log(positions, out=positions)  # 2 artanh(cosine), several times faster than np.arctanh
    positions *= NODES_PER_UNIT / 2
    positions += NODES_PER_UNIT * table_range
    cells = positions.astype(np.intp)
    positions -= cells
    values: Array = cubics[0].take(cells, mode="clip")
    for coefficients in cubics[1:]:  # Horner's rule
        values *= positions
        values += coefficients.take(cells, mode="clip")
    return values


@memoize(megabytes=2)
def _build_table(
    net: Network, square: float, is_ntk: bool, table_range: int
) -> tuple[Array, Array]:
    """Compute the cubics' coefficients, (4, cells), and the kernel at cosines −1 and 1."""
    last_node = table_range * NODES_PER_UNIT
    nodes = np.arange(-last_node - 1, last_node + 3) / NODES_PER_UNIT
    gram = square * np.concatenate([np.tanh(nodes), [-1.0, 1.0]])
    squares = np.array([square])
    layers = recursion.propagate_pairs(net, gram, squares, squares, is_ntk)
    values = recursion.get_last(layers)[is_ntk]
    windows = sliding_window_view(values[:-2], 4)
    # Fitting differences keeps a constant kernel exactly constant.
    cubics = _INVERSE_VANDERMONDE @ (windows - windows[:, 1:2]).T
    cubics[-1] = windows[:, 1]
    return cubics, values[-2:]
