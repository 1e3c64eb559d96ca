"""Kernel matrices of fully connected networks, each by the fastest method that applies."""

from collections.abc import Iterator
from math import isqrt

import numpy as np

from nngp_core.arrays import Array
from nngp_core.kernels import cosine_table, distinct_pairs, fixed_point, linear, recursion
from nngp_core.kernels.inputs import compute_gram, compute_mean_square
from nngp_core.kernels.tiling import TILE_SIZE, assemble_matrices
from nngp_core.network import Network

# The recursion passes over a tile many times per layer, so the tile must fit in the CPU cache.
TILE_ENTRIES = 16_384
STRIP_HEIGHT = 72  # balances the overhead per tile against entries above the diagonal
MIN_CENTRED_INPUTS = 64
CENTRED_TOLERANCE = 1e-13  # relative; covers the rounding of linspace(−a, a, n)


def compute_matrices(net: Network, x1: Array, x2: Array, ntk_flags: tuple[bool, ...]) -> Array:
    """Compute the NTK or the NNGP kernel for each of `ntk_flags`: (len(ntk_flags), n1, n2)."""
    square1 = compute_mean_square(x1)
    square2 = square1 if x2 is x1 else compute_mean_square(x2)
    if coefficients := linear.compute_coefficients(net):
        return linear.compute_matrices(coefficients, x1, x2, square1, square2, ntk_flags)
    if len(x1) * len(x2) > cosine_table.MIN_TABLE_ENTRIES and (
        square := cosine_table.find_common_square(square1, square2)
    ):
        return _interpolate_matrices(net, x1, x2, square, ntk_flags)
    is_centred = x1 is x2 and _is_centred_grid(x1)
    if is_centred:
        x1 = x2 = x1 / 2 - x1[::-1] / 2  # removes the rounding
    if x1 is x2 and distinct_pairs.is_faster_than_tiling(net, len(x1)):
        return distinct_pairs.compute_matrices(net, x1, ntk_flags)
    if is_centred:
        return _propagate_centred_grid(net, x1, ntk_flags)
    return _propagate_matrices(net, x1, x2, ntk_flags)


def compute_layer_matrices(net: Network, x1: Array, x2: Array) -> Iterator[Array]:
    """Yield the NNGP kernels K⁰ to Kᴸ, each (n1, n2)."""
    if x1 is x2 and distinct_pairs.is_faster_than_tiling(net, len(x1)):
        return distinct_pairs.compute_layer_matrices(net, x1)
    squares = compute_mean_square(x1)[:, None], compute_mean_square(x2)[None]
    return (layer.nngp for layer in recursion.propagate_pairs(net, compute_gram(x1, x2), *squares))


def compute_diagonal(net: Network, x: Array, is_ntk: bool) -> Array:
    """Compute K(x, x) or Θ(x, x): shape (n,)."""
    square = compute_mean_square(x)
    if common_square := cosine_table.find_common_square(square):
        square = np.array([common_square])
    variances = recursion.compute_variances(net, square, is_ntk)
    return np.broadcast_to(variances[-1, int(is_ntk)], len(x)).copy()


def _interpolate_matrices(
    net: Network, x1: Array, x2: Array, square: float, ntk_flags: tuple[bool, ...]
) -> Array:
    def compute_tile(rows: slice, columns: slice) -> list[Array]:
        gram = compute_gram(x1[rows], x2[columns])
        return [cosine_table.interpolate_kernel(net, gram, square, is_ntk) for is_ntk in ntk_flags]

    shape, entry_cost = (len(ntk_flags), len(x1), len(x2)), 3 + x1.shape[1] / 100
    return assemble_matrices(compute_tile, shape, (TILE_SIZE, TILE_SIZE), x1 is x2, entry_cost)


def _is_centred_grid(x: Array) -> bool:
    """Return whether `x` is one-dimensional and its reverse is −x."""
    if x.shape[1] > 1 or len(x) < MIN_CENTRED_INPUTS:
        return False
    return bool((np.abs(x / 2 + x[::-1] / 2) <= CENTRED_TOLERANCE / 2 * np.abs(x)).all())


def _propagate_centred_grid(net: Network, x: Array, ntk_flags: tuple[bool, ...]) -> Array:
    """Use K(−x, −x′) = K(x, x′): half of the grid, h, needs only K(h, h) and K(h, −h)."""
    middle, half_size = len(x) // 2, (len(x) + 1) // 2
    half = x[middle:]
    blocks = _propagate_matrices(net, half, half, ntk_flags, signs=(1.0, -1.0))
    matrices = np.empty((len(ntk_flags), len(x), len(x)))
    matrices[:, middle:, :half_size] = blocks[1::2, :, ::-1]
    matrices[:, middle:, middle:] = blocks[::2]
    for matrix in matrices:
        matrix[:middle] = matrix[half_size:][::-1, ::-1]
    return matrices


def _propagate_matrices(
    net: Network, x1: Array, x2: Array, ntk_flags: tuple[bool, ...], signs: tuple[float, ...] = (1,)
) -> Array:
    """Run the recursion on tiles. Axis 0 runs over `ntk_flags`, then over the `signs` of x2."""
    with_ntk, is_symmetric = any(ntk_flags), x1 is x2
    square = compute_mean_square(x1)
    if not is_symmetric:
        square = np.concatenate([square, compute_mean_square(x2)])
    variances = recursion.compute_variances(net, square, with_ntk)
    square2, variances2 = square[-len(x2) :], variances[..., -len(x2) :]
    is_expensive = net.phi.cost >= fixed_point.MIN_ACTIVATION_COST
    if is_expensive:
        net = fixed_point.tabulate_activation(net, variances, len(x1) * len(x2), with_ntk)

    def compute_tile(rows: slice, columns: slice) -> list[Array]:
        gram = np.multiply.outer(signs, compute_gram(x1[rows], x2[columns]))
        q1, q2 = variances[..., None, rows, None], variances2[..., None, None, columns]
        duplicates = recursion.find_duplicate_pairs(net, gram, square[rows, None], square2[columns])
        layers = recursion.propagate_layers(net, gram, q1, q2, duplicates, with_ntk)
        output = recursion.get_last(layers)
        return [block for is_ntk in ntk_flags for block in output[is_ntk]]

    entry_count = TILE_ENTRIES // (len(signs) * (3 if is_expensive else 1))
    if is_symmetric:
        strip_count = max(round(len(x1) * len(signs) ** 0.5 / STRIP_HEIGHT), 1)
        height = -(-len(x1) // strip_count)
    else:
        height = min(len(x1), max(isqrt(entry_count), entry_count // len(x2)))
    tile_shape = height, max(entry_count // height**2, 1) * height
    shape = len(ntk_flags) * len(signs), len(x1), len(x2)
    entry_cost = len(signs) * net.depth * net.phi.cost + x1.shape[1] / 100
    return assemble_matrices(compute_tile, shape, tile_shape, is_symmetric, entry_cost)
