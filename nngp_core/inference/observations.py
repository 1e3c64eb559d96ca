"""Repeated rows: merge equal inputs, which make a kernel matrix singular, and drop copies."""

from typing import NamedTuple

import numpy as np

from nngp_core.arrays import Array, Indices

MAX_CHANCE_RATIO = 4  # of a row's repeats to their expected number; more repeats are copies
MIN_DIVISOR_ROWS = 20  # the counts of this many distinct rows share no divisor by chance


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


def select_independent_rows(x: Array, y: Array) -> Indices:
    """Find the rows of (n, d) `x` and (n, outputs) `y` that are not copies of earlier rows.

    A copy, as left by resampling or a join, would count as evidence of zero noise. Rows of
    discrete values also repeat by chance, and their counts matter, so a repeat is kept if its
    values are common enough to explain it, or if its input occurs with other targets too.
    """
    table = np.hstack([x, y])
    first, counts = np.unique(find_first_occurrences(table), return_counts=True)
    if len(first) in (1, len(table)):
        return first
    if len(first) >= MIN_DIVISOR_ROWS:
        counts //= np.gcd.reduce(counts)

    def compute_frequency(values: Array) -> Array:
        """For each distinct row, compute the share of the others that have the same `values`."""
        labels = find_first_occurrences(values[first])
        return np.asarray((np.bincount(labels)[labels] - 1) / (len(first) - 1))

    y_frequency = compute_frequency(y)
    frequencies = np.array([compute_frequency(column) for column in x.T])
    # The rank discounts columns that others determine, as in a one-hot encoding.
    is_varying = frequencies.min(axis=1) < 1
    rank = np.linalg.matrix_rank((x[first] - x[0]) / (np.ptp(x, axis=0) + ~is_varying))
    probability = y_frequency * frequencies.prod(axis=0) ** (rank / max(is_varying.sum(), 1))
    max_counts = 1 + (MAX_CHANCE_RATIO * counts.sum() * probability).astype(np.intp)
    has_other_targets = compute_frequency(x) * y_frequency > 0
    kept_counts = np.where(has_other_targets, counts, np.minimum(counts, max_counts))
    return np.repeat(first, kept_counts)


def find_first_occurrences(x: Array | list[Array]) -> Indices:
    """Find the index of the first row equal to each row. Hashing avoids sorting large images."""
    if isinstance(x, np.ndarray) and x.size in (len(x), 2 * len(x)):  # these are quicker to sort
        keys = x.ravel() if x.size == len(x) else x.reshape(-1, 2) @ [1, 1j]
        _, first_indices, inverse = np.unique(keys, return_index=True, return_inverse=True)
        return first_indices[inverse]
    index_by_hash: dict[int, int] = {}
    first = np.arange(len(x))
    for index, row in enumerate(x):
        earlier = index_by_hash.setdefault(hash((row + 0.0).tobytes()), index)  # −0 + 0 is +0
        if earlier != index and np.array_equal(row, x[earlier]):
            first[index] = earlier
    return first
