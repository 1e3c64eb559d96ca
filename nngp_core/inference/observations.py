"""Merge repeated inputs, which would make the kernel matrix singular."""

from typing import NamedTuple

import numpy as np

from nngp_core.arrays import Array, Indices


class Observations(NamedTuple):
    """One observation per distinct input: the precision-weighted mean of the rows at that input."""

    x: Array  # (m, ...)
    y: Array  # (m, outputs)
    noise: Array  # (m,)
    groups: Indices  # (n,): each original row's index in the arrays above
    shares: Array  # (n,): each original row's weight in its mean
    conflict_count: int = 0
    # The terms that repeated noisy rows add to the evidence of the means:
    repeat_count: int = 0
    misfit: float = 0.0
    log_determinant: float = 0.0


def merge_repeated_inputs(x: Array, y: Array, noise: Array) -> Observations:
    """Merge the rows of `x` that are equal. The result shares no memory with `x`."""
    first, groups = np.unique(find_first_occurrences(x), return_inverse=True)
    if len(first) == len(x):
        return Observations(x.copy(), y, noise, groups, np.ones(len(x)))
    is_noisy = noise > 0
    min_noise = np.full(len(first), np.inf)
    np.minimum.at(min_noise, groups, noise)
    # Precisions relative to the group's largest: a noiseless row gives noisy ones a weight of 0.
    weights = np.divide(min_noise[groups], noise, out=np.ones(len(x)), where=is_noisy)
    total_weights = np.bincount(groups, weights)
    shares = weights / total_weights[groups]
    means = np.stack([np.bincount(groups, shares * column) for column in y.T], axis=1)
    merged_noise = min_noise / total_weights
    disagrees = ~np.isclose(y, means[groups], atol=0).all(axis=1)
    residuals = (y - means[groups])[is_noisy] / np.sqrt(noise[is_noisy, None])
    return Observations(
        x[first],
        means,
        merged_noise,
        groups,
        shares,
        conflict_count=int(np.sum(disagrees & ~is_noisy)),
        repeat_count=int(is_noisy.sum() - np.count_nonzero(merged_noise)),
        misfit=float(np.vdot(residuals, residuals)),
        log_determinant=float(
            np.log(noise[is_noisy]).sum() - np.log(merged_noise[merged_noise > 0]).sum()
        ),
    )


def find_first_occurrences(x: Array | list[Array]) -> Indices:
    """Find the index of the first row equal to each row. Hashing avoids sorting large images."""
    if isinstance(x, np.ndarray) and x.size == len(x):  # scalars are quicker to sort
        _, first_indices, inverse = np.unique(x.ravel(), return_index=True, return_inverse=True)
        return first_indices[inverse]
    index_by_hash: dict[int, int] = {}
    first = np.arange(len(x))
    for index, row in enumerate(x):
        earlier = index_by_hash.setdefault(hash((row + 0.0).tobytes()), index)  # −0 + 0 is +0
        if earlier != index and np.array_equal(row, x[earlier]):
            first[index] = earlier
    return first
