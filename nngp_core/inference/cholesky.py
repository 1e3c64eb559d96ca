"""A tiled Cholesky factorisation. Users' pickles name this module."""

from collections.abc import Callable
from functools import partial

import numpy as np

from nngp_core.arrays import Array, Indices, split_range
from nngp_core.numerics import multiply_matrices, solve_triangular
from nngp_core.runtime import parallel, progress


class Cholesky:
    """L with LLᵀ = A, where `compute_tile(rows, columns)` returns a new array of that block of A.

    Only the lower tiles are stored. Raises LinAlgError unless A is positive definite.
    """

    def __init__(self, compute_tile: Callable[[slice, slice], Array], size: int) -> None:
        self.size = size
        self.blocks = split_range(size, choose_tile_size(size))
        self._panels = [np.empty((rows.stop - rows.start, rows.stop)) for rows in self.blocks]

        def compute_complement(i: int, j: int) -> Array:  # Aᵢⱼ − Σₖ Lᵢₖ Lⱼₖᵀ, over k < j
            tile = compute_tile(self.blocks[i], self.blocks[j])
            if start := self.blocks[j].start:
                tile -= multiply_matrices(self._panels[i][:, :start], self._panels[j][:, :start].T)
            return tile

        def factorize_tile(j: int, i: int) -> None:
            transposed = solve_triangular(self._get_diagonal_tile(j), compute_complement(i, j).T)
            self._panels[i][:, self.blocks[j]] = transposed.T
            if i == j + 1:  # the next column depends only on this tile, so it overlaps the others
                self._get_diagonal_tile(i)[:] = np.linalg.cholesky(compute_complement(i, i))

        block_count = len(self.blocks)
        operation_counts = [(block_count - j) * (j + 2.0) for j in range(block_count)]
        first_share = (self.blocks[0].stop / size) ** 2 if size else 0.0  # of the matrix's entries
        if size:
            with progress.span(0.0, first_share):
                self._get_diagonal_tile(0)[:] = np.linalg.cholesky(compute_complement(0, 0))
        for j in range(block_count - 1):
            with progress.span(first_share, 1.0), progress.weighted_span(j, operation_counts):
                parallel.map_in_parallel(partial(factorize_tile, j), range(j + 1, block_count))

    def whiten(self, get_rows: Callable[[slice], Array], column_count: int) -> Array:
        """Compute L⁻¹B, where `get_rows(rows)` returns those rows of B."""
        result = np.empty((self.size, column_count))
        for i, rows in enumerate(self.blocks):
            progress.report((i / len(self.blocks)) ** 2)
            solved_terms = multiply_matrices(self._panels[i][:, : rows.start], result[: rows.start])
            np.subtract(get_rows(rows), solved_terms, out=result[rows])
            solve_triangular(self._get_diagonal_tile(i), result[rows])
        return result

    def back_substitute(self, b: Array) -> Array:
        """Compute L⁻ᵀ`b`."""
        result = b.copy()
        for i, rows in reversed(list(enumerate(self.blocks))):
            solve_triangular(self._get_diagonal_tile(i), result[rows], transpose=True)
            result[: rows.start] -= self._panels[i][:, : rows.start].T @ result[rows]
        return result

    def compute_inverse_diagonal(self, indices: Indices) -> Array:
        """Compute the diagonal entries of A⁻¹ at `indices`."""

        def compute_batch(batch: slice) -> Array:
            identity = np.arange(self.size)[:, None] == indices[batch]
            whitened = self.whiten(lambda rows: identity[rows].astype(float), identity.shape[1])
            return np.asarray(np.einsum("ij,ij->j", whitened, whitened))

        batches = split_range(len(indices), choose_tile_size(self.size))
        return np.concatenate([[], *parallel.map_in_parallel(compute_batch, batches)])

    @property
    def log_determinant(self) -> float:
        """log det A."""
        diagonals = (np.diagonal(self._get_diagonal_tile(i)) for i in range(len(self.blocks)))
        return 2 * sum(float(np.log(diagonal).sum()) for diagonal in diagonals)

    def _get_diagonal_tile(self, i: int) -> Array:
        return self._panels[i][:, self.blocks[i]]


def choose_tile_size(size: int) -> int:
    if 256 < size <= 2048:
        return 200  # the first and the last tile are serial, so larger ones leave a core idle
    return 256 if size <= 256 else 512 if size <= 12_000 else 1024
