"""Fit a kernel's scale and the noise variance by maximising the evidence."""

import math
from typing import NamedTuple

import numpy as np

from nngp_core.arrays import EPSILON, Array
from nngp_core.numerics import minimize_scalar
from nngp_core.runtime import parallel

SCAN_POINTS_PER_DECADE = 4


class EvidenceMaximum(NamedTuple):
    scale: float  # the factor on the kernel
    noise_variance: float  # of one row
    log_evidence: float
    offset: Array  # shaped like one row of y: the constant to subtract from y, 0 unless fitted
    is_noise_at_floor: bool  # the data prefer less noise than the kernel's accuracy resolves
    is_signal_at_floor: bool  # the data prefer noise alone


def maximize_evidence(
    matrix: Array,
    y: Array,
    counts: Array | None = None,
    scatter: float = 0.0,
    fit_offset: bool = False,
    noise_guess: float = 0.0,
) -> EvidenceMaximum:
    """Fit y ~ N(offset, scale · `matrix` + noise_variance / `counts`) by its evidence.

    One eigendecomposition gives the evidence at every ratio of noise to scale. The ratio is
    searched from the eigenvalues' resolution up to where the signal's variance equals that of the
    mean of all rows. The result says if either end was reached.

    Parameters
    ----------
    matrix : ndarray of shape (n, n)
        The kernel at the training inputs.
    y : ndarray of shape (n,) or (n, outputs)
        Targets of about unit size. If they are all explained by the offset, the evidence has no
        maximum, and the result has unit signal variance and the smallest noise.
    counts : ndarray of shape (n,), optional
        The number of rows that each target averages; 1 by default.
    scatter : float
        The rows' summed squared distance from their averages.
    fit_offset : bool
        Integrate out an unknown constant (restricted maximum likelihood). Without it, centred
        targets count as evidence against the kernel's constant part, which favours noise alone.
    noise_guess : float
        A rough noise variance. The prior on the noise sd is uniform below its root, and uniform in
        the logarithm above. A few rows can be interpolated, so without it they often get no noise.

    Returns
    -------
    EvidenceMaximum
        Its `log_evidence` is that of all rows, or of their contrasts with `fit_offset`.

    Examples
    --------
    >>> from nngp_core import Network, kernel
    >>> x = np.linspace(-1, 1, 200)
    >>> y = np.sin(3 * x) + 0.1 * np.random.default_rng(0).standard_normal(200)
    >>> round(maximize_evidence(kernel(Network(), x), y).noise_variance ** 0.5, 1)
    0.1
    """
    # Weighting by √count makes the noise equal at all inputs, so it only shifts the eigenvalues.
    weights = np.ones(len(y)) if counts is None else np.sqrt(counts)
    row_count, unit = float(weights @ weights), float(np.diagonal(matrix).max()) or 1.0
    weighted = np.outer(weights, weights) * (matrix / unit)
    with parallel.single_threaded_blas():
        eigenvalues, eigenvectors = np.linalg.eigh(weighted)
    kernel_error = -float(eigenvalues[0])  # a tabulated kernel can be slightly indefinite
    eigenvalues = np.maximum(eigenvalues, 0.0)
    targets = eigenvectors.T @ (weights[:, None] * y.reshape(len(y), -1))
    constant, output_count = eigenvectors.T @ weights, targets.shape[1]
    value_count = output_count * (row_count - fit_offset)

    def compute_profile(log_ratio: float) -> tuple[float, float, Array]:
        """Compute −2 log evidence, and the scale and offset that minimise it, at one ratio."""
        ratio = math.exp(log_ratio)
        precisions = 1 / (eigenvalues + ratio)
        log_determinant = (row_count - len(y)) * log_ratio - np.log(precisions).sum()
        offset = np.zeros(output_count)
        if fit_offset:
            offset_precision = precisions @ constant**2
            offset = (precisions * constant) @ targets / offset_precision
            log_determinant += math.log(offset_precision / row_count)
        residuals = targets - np.outer(constant, offset)
        misfit = float(np.sum(precisions @ residuals**2)) + scatter / ratio
        scale = 1.0 if is_constant else misfit / value_count
        cost = misfit / scale + value_count * math.log(2 * math.pi * scale)
        return cost + output_count * log_determinant, scale, offset

    def compute_objective(log_ratio: float) -> float:
        cost, scale, _ = compute_profile(log_ratio)
        shortfall = noise_guess / (scale * math.exp(log_ratio))
        return cost + math.log(max(shortfall, 1.0))

    is_constant = not (scatter or np.any(y - y[0] if fit_offset else y))
    trace = max(float(eigenvalues.sum()), 1.0)
    low, high = math.log(20 * max(EPSILON * trace, kernel_error)), math.log(trace)
    # The evidence can have several local maxima, so a scan precedes the refinement.
    scan = np.linspace(low, high, round((high - low) / math.log(10) * SCAN_POINTS_PER_DECADE))
    costs = np.array([compute_objective(log_ratio) for log_ratio in scan])
    index = int(np.argmax(costs <= costs.min() + 1e-9))  # ties go to the smallest noise
    bracket = scan[max(index - 1, 0)], scan[min(index + 1, len(scan) - 1)]
    refined = minimize_scalar(compute_objective, *bracket, tolerance=1e-4)
    log_ratio = refined if compute_objective(refined) < costs[index] - 1e-9 else scan[index]
    cost, scale, offset = compute_profile(log_ratio)
    return EvidenceMaximum(
        scale=scale / unit,
        noise_variance=scale * math.exp(log_ratio),
        log_evidence=-float(cost) / 2,
        offset=offset.reshape(y.shape[1:]),
        is_noise_at_floor=bool(log_ratio < scan[1]),
        is_signal_at_floor=bool(log_ratio > scan[-2]),
    )
