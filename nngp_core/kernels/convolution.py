"""Kernel matrices of convolutional networks (Novak et al., 2019; Garriga-Alonso et al., 2019).

The recursion runs on covariances between pixel positions. A flattened readout needs only equal
positions, so a pair of images has shape (height, width). A pooled readout needs all pairs of
positions, so it has shape (height, width, height, width). The output kernel is their mean.
"""

from functools import partial
from math import isqrt

import numpy as np

from nngp_core.arrays import Array, split_range
from nngp_core.kernels import recursion
from nngp_core.kernels.recursion import compute_gram, compute_mean_square
from nngp_core.kernels.tiling import assemble_matrices
from nngp_core.network import ConvNetwork
from nngp_core.runtime import parallel
from nngp_core.runtime.memory import validate_memory

TILE_ENTRIES = 100_000  # covariances in one pass; with fewer, threads contend for the GIL
TILES_PER_BLOCK = 8  # along each side of a block, whose tiles share their images' variances
WORKING_ARRAYS = 12  # an upper bound on the recursion's temporaries, other than the activation's


def compute_matrices(
    network: ConvNetwork, x1: Array, x2: Array, ntk_flags: tuple[bool, ...]
) -> Array:
    """Compute the NTK or the NNGP kernel for each of `ntk_flags`: (len(ntk_flags), n1, n2)."""
    pair_entries = _count_pair_entries(network, x1)
    tile_size = max(isqrt(TILE_ENTRIES // pair_entries), 1)

    def compute_block(rows: slice, columns: slice) -> list[Array]:
        images1 = x1[rows]
        images2 = images1 if x1 is x2 and rows == columns else x2[columns]
        return list(_compute_block(network, images1, images2, ntk_flags, tile_size))

    shape, block_shape = (len(ntk_flags), len(x1), len(x2)), (TILES_PER_BLOCK * tile_size,) * 2
    relative_time = pair_entries * (1 + network.depth * network.phi.relative_time)
    return assemble_matrices(compute_block, shape, block_shape, x1 is x2, relative_time)


def compute_diagonal(network: ConvNetwork, x: Array, is_ntk: bool) -> Array:
    """Compute K(x, x) or Θ(x, x): shape (n,)."""

    def compute_batch(batch: slice) -> Array:
        images = x[batch]
        if network.readout == "pool":
            return _compute_block(network, images, images, (is_ntk,), 1).ravel()
        return np.asarray(_compute_variances(network, images, is_ntk)[-1, int(is_ntk)].mean((1, 2)))

    batch_size = 1 if network.readout == "pool" else max(TILE_ENTRIES // x[0].size, 1)
    _count_pair_entries(network, x)
    return np.concatenate(parallel.map_in_parallel(compute_batch, split_range(len(x), batch_size)))


def _count_pair_entries(network: ConvNetwork, images: Array) -> int:
    """Count the covariances of one pair of images, and validate that they fit in memory."""
    _, height, width, _ = images.shape
    entry_count: int = (height * width) ** (2 if network.readout == "pool" else 1)
    validate_memory(
        8 * entry_count * (WORKING_ARRAYS + network.phi.relative_time) * parallel.WORKER_COUNT,
        f"The kernel of {height} × {width} images with readout={network.readout!r}",
    )
    return entry_count


def _compute_variances(network: ConvNetwork, images: Array, with_ntk: bool) -> Array:
    convolve = partial(_average_window, network.filter_offsets, ((-2,), (-1,)))
    return recursion.compute_variances(network, compute_mean_square(images), with_ntk, convolve)


def _compute_block(
    network: ConvNetwork, x1: Array, x2: Array, ntk_flags: tuple[bool, ...], tile_size: int
) -> Array:
    with_ntk = any(ntk_flags)
    variances1 = _compute_variances(network, x1, with_ntk)
    variances2 = variances1 if x1 is x2 else _compute_variances(network, x2, with_ntk)
    duplicate_signs = _compute_duplicate_signs(network, x1, x2)
    pixels = np.indices(x1.shape[1:3], sparse=True)

    def compute_tile(rows: slice, columns: slice) -> list[Array]:
        q1, q2 = variances1[:, :, rows, None], variances2[:, :, None, columns]
        signs = duplicate_signs[rows, columns]
        pairs = [index[:, None, None] for index in np.nonzero(signs)]
        indices = (*pairs, *pixels)
        axes: tuple[tuple[int, ...], ...] = ((-2,), (-1,))
        if network.readout == "pool":
            gram = np.tensordot(x1[rows], x2[columns], (3, 3)).transpose(0, 3, 1, 2, 4, 5).copy()
            q1, q2 = q1[..., None, None], q2[..., None, None, :, :]
            indices, axes = (*indices, *pixels), ((-4, -2), (-3, -1))
        else:
            gram = np.einsum("ihwc,jhwc->ijhw", x1[rows], x2[columns], order="C")
        gram /= x1.shape[3]
        duplicates = recursion.DuplicatePairs(indices, signs[*pairs])
        convolve = partial(_average_window, network.filter_offsets, axes)
        layers = recursion.propagate_layers(network, gram, q1, q2, duplicates, with_ntk, convolve)
        output = recursion.get_last(layers)
        return [output[is_ntk].reshape(*signs.shape, -1).mean(axis=2) for is_ntk in ntk_flags]

    shape = len(ntk_flags), len(x1), len(x2)
    return assemble_matrices(compute_tile, shape, (tile_size, tile_size), x1 is x2)


def _compute_duplicate_signs(network: ConvNetwork, x1: Array, x2: Array) -> Array:
    """Compute a matrix with ±1 for each pair of duplicate images, and 0 elsewhere."""
    vectors1, vectors2 = x1.reshape(len(x1), -1), x2.reshape(len(x2), -1)
    gram = compute_gram(vectors1, vectors2)
    squares = compute_mean_square(vectors1)[:, None], compute_mean_square(vectors2)
    duplicates = recursion.find_duplicate_pairs(network, gram, *squares)
    signs = np.zeros(gram.shape)
    signs[duplicates.indices] = duplicates.signs
    return signs


def _average_window(
    offsets: range, directions: tuple[tuple[int, ...], ...], values: Array
) -> Array:
    """Average `values` over `offsets` in each image direction, with zero padding.

    Each of `directions` lists the negative axes that shift together. Shifting the flattened array
    and restoring its edges is several times faster than adding slices with short rows.
    """
    for axes in directions:
        source, values = values.reshape(-1), values.copy()
        total = values.reshape(-1)
        stride = sum(values.strides[axis] for axis in axes) // values.itemsize
        for offset in offsets:
            if 0 < abs(offset) < values.shape[axes[0]]:
                border = slice(-offset, None) if offset > 0 else slice(-offset)
                edges = [values.swapaxes(axis, 0)[border] for axis in axes]
                saved_edges, step = [edge.copy("K") for edge in edges], abs(offset) * stride
                if offset > 0:
                    total[:-step] += source[step:]
                else:
                    total[step:] += source[:-step]
                for edge, saved_edge in zip(edges, saved_edges, strict=True):
                    edge[:] = saved_edge
    values *= 1 / len(offsets) ** len(directions)
    return values
