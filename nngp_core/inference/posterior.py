"""Exact Gaussian-process regression, for any kernel (Rasmussen and Williams, algorithm 2.1)."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nngp_core import arrays
from nngp_core.arrays import Array, split_range
from nngp_core.errors import InputError
from nngp_core.inference.observations import (
    find_first_occurrences,
    merge_repeated_inputs,
    validate_kernel_inputs,
)
from nngp_core.inference.prior import sample_gaussian, validate_sampling_memory
from nngp_core.inference.solver import Solver, validate_variances
from nngp_core.kernels import KernelLike, as_kernel
from nngp_core.runtime import parallel, progress
from nngp_core.runtime.memory import validate_memory

DEFAULT_JITTER = 1e-12  # the `jitter` that pages and experiments pass
MIN_BATCH_SIZE, BATCH_SIZE = 128, 512  # inputs predicted at a time
CANCELLATION_RATIO = 1e-9  # below this share of the prior, a variance has lost most of its digits


class Prediction(NamedTuple):
    mean: Array  # (n,) or (n, outputs), like y
    variance: Array  # (n,), of the latent function


@progress.announce_duration()
def condition(
    net: KernelLike,
    x: ArrayLike,
    y: ArrayLike,
    noise_variance: ArrayLike = 0.0,
    *,
    jitter: float = 0.0,
    jitter_scale: float | None = None,
) -> Posterior:
    """Condition a Gaussian process on observations.

    Parameters
    ----------
    net : Network, ConvNetwork, kernel or callable k(x1, x2)
    x : array_like of shape (n, d) or (n,), or images for a ConvNetwork
    y : array_like of shape (n,) or (n, outputs)
    noise_variance : float or array_like of shape (n,)
    jitter : float
        Explicit regularisation. The noise variance is raised to at least `jitter` times
        `jitter_scale`, then tenfold until the matrix is positive definite, and no positive
        semi-definite kernel is refused. With 0, the result is the model's own or is refused.
    jitter_scale : float, optional
        The mean prior variance at `x` by default. With 1, `jitter` is absolute.

    Returns
    -------
    Posterior

    Raises
    ------
    InputError
        If an argument is invalid, the kernel is not positive semi-definite, the factor does not
        fit in memory, or `jitter` is 0 and rounding would decide the answer.

    Examples
    --------
    >>> from nngp_core import Network
    >>> mean, variance = condition(Network(), [-1.0, 1.0], [0.5, -0.5]).predict([1.0, 2.0])
    >>> mean.round(2), variance.round(2)
    (array([-0.5 , -0.96]), array([0.  , 0.28]))
    """
    kernel = as_kernel(net)
    inputs, targets = validate_kernel_inputs(kernel, "x", x), arrays.validate_array("y", y)
    variance, n = arrays.validate_array("noise_variance", noise_variance), len(inputs)
    if targets.ndim not in (1, 2) or len(targets) != n or 0 in targets.shape[1:]:
        raise InputError(f"y must have shape ({n},) or ({n}, outputs), not {targets.shape}")
    if variance.shape not in ((), (n,)) or (variance < 0).any():
        raise InputError(f"noise_variance must be one number or {n} numbers, none negative")
    jitter = arrays.validate_scale("jitter", jitter, zero=True)
    if jitter_scale is not None:
        jitter_scale = arrays.validate_scale("jitter_scale", jitter_scale)
    data = merge_repeated_inputs(inputs, np.column_stack([targets]), np.full(n, variance))
    with parallel.single_threaded_blas():
        solver = Solver(kernel, data, jitter, jitter_scale)
    return Posterior(solver, targets.copy(), arrays.get_column_names(x))


class Posterior:
    """A Gaussian process given observations, as returned by `condition`.

    Each method takes inputs shaped like the `x` of `condition`. It raises InputError if they are
    invalid, if a data frame's columns differ from those of `x`, or if memory is too small.

    Attributes
    ----------
    jitter : float
        The largest variance that was added to the diagonal beyond the noise.
    conflicts : int
        The number of noiseless observations that disagree with others at the same input. They
        are averaged, and the evidence is that of the averages.
    """

    def __init__(self, solver: Solver, y: Array, column_names: list[object] | None) -> None:
        self._solver, self._kernel = solver, solver.kernel
        self._data = data = solver.data
        self._column_names, self._output_shape = column_names, y.shape[1:]
        self._y = y if y.ndim == 2 else y[:, None]
        self.jitter, self.conflicts = solver.jitter, data.conflict_count
        output_count = self._y.shape[1]
        self._value_count: int = output_count * (solver.rank + data.repeat_count)
        self._misfit = solver.misfit + data.misfit
        log_determinant = output_count * (solver.log_determinant + data.log_determinant)
        self._log_normalizer: float = log_determinant + self._value_count * math.log(2 * math.pi)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Read the pickles of version 0.2.0 too, whose solver has other attributes."""
        vars(self).update(state)
        if (noise_variance := vars(self._solver).pop("noise", None)) is not None:
            self._solver.kernel, self._solver.data = self._kernel, self._data
            self._solver.noise_variance = noise_variance

    @property
    def log_evidence(self) -> float:
        """log p(y | x), summed over outputs."""
        return -(self._misfit + self._log_normalizer) / 2

    @property
    def best_scale(self) -> float:
        """The factor on kernel and noise together that maximises the evidence."""
        return self._misfit / self._value_count if self._misfit else 1.0

    @property
    def scaled_log_evidence(self) -> float:
        """The log evidence at `best_scale`."""
        misfit = self._value_count * (bool(self._misfit) + math.log(self.best_scale))
        return -(misfit + self._log_normalizer) / 2

    def predict(self, x_new: ArrayLike) -> Prediction:
        """Predict the mean, (n,) or (n, outputs), and the latent function's variance, (n,)."""
        x = self._validate_inputs("x_new", x_new)
        mean, variance = np.empty((len(x), self._y.shape[1])), np.empty(len(x))
        prior = validate_variances(self._kernel.diagonal(x), len(x))

        def predict_batch(batch: slice) -> None:
            mean[batch], whitened = self._project(x[batch])
            explained = self._solver.unit * np.einsum("ij,ij->j", whitened, whitened)
            variance[batch] = prior[batch] - explained

        batch_size = BATCH_SIZE
        if len(self._solver.factor.blocks) > 1:  # even a few inputs then amortise the threads
            batch_size = min(max(len(x) // parallel.WORKER_COUNT + 1, MIN_BATCH_SIZE), BATCH_SIZE)
        parallel.map_in_parallel(predict_batch, split_range(len(x), batch_size))
        variance = self._refine_variance(x, variance, prior)
        return Prediction(mean.reshape(len(x), *self._output_shape), variance)

    def mean(self, x_new: ArrayLike) -> Array:
        """Predict the mean alone, in O(n) operations per input where the variance takes O(n²)."""
        x, solver = self._validate_inputs("x_new", x_new), self._solver
        mean = np.zeros((len(x), self._y.shape[1]))

        def predict_batch(batch: slice) -> None:
            for rows in solver.factor.blocks:
                mean[batch] += solver.evaluate_kernel(rows, x[batch]).T @ solver.weights[rows]

        parallel.map_in_parallel(predict_batch, split_range(len(x), BATCH_SIZE))
        return mean.reshape(len(x), *self._output_shape)

    def covariance(self, x: ArrayLike) -> Array:
        """Compute the latent function's (n, n) covariance, which is the same for every output."""
        return self._predict_jointly(self._validate_inputs("x", x))[1]

    def sample(self, x: ArrayLike, count: int = 5, seed: int = 0) -> Array:
        """Draw latent functions: (count, n), or (count, n, outputs)."""
        inputs, output_count = self._validate_inputs("x", x), self._y.shape[1]
        draw_count = arrays.validate_integer("count", count, minimum=1) * output_count
        validate_sampling_memory(draw_count, len(inputs))
        mean, covariance = self._predict_jointly(inputs)
        draws = sample_gaussian(covariance, draw_count, seed).reshape(count, *mean.T.shape)
        return (mean + draws.mT).reshape(count, len(inputs), *self._output_shape)

    def predict_leave_one_out(self) -> Array:
        """Predict each observation's mean from all the others. The result is shaped like y."""
        data, solver = self._data, self._solver
        precision = solver.factor.compute_inverse_diagonal(np.arange(len(data.x)))
        precision, weights = precision[data.groups, None], solver.weights[data.groups]
        noise_variance, shares = solver.noise_variance[data.groups, None], data.shares[:, None]
        # The residual over 1 − leverage. At an input observed once, the noise cancels from both.
        residuals = weights / precision
        np.divide(
            self._y - data.y[data.groups] + noise_variance * weights,
            1 - shares + shares * noise_variance * precision,
            out=residuals,
            where=shares < 1,
        )
        return np.reshape(self._y - residuals, (len(self._y), *self._output_shape))

    def _validate_inputs(self, name: str, values: ArrayLike) -> Array:
        arrays.validate_column_names(name, values, self._column_names)
        return validate_kernel_inputs(self._kernel, name, values, like=self._data.x)

    @parallel.single_threaded_blas()
    def _project(self, x: Array) -> tuple[Array, Array]:
        """Compute the mean at `x` and L⁻¹k(X, x), in one pass over the kernel."""
        mean = np.zeros((len(x), self._y.shape[1]))

        def compute_rows(rows: slice) -> Array:
            block = self._solver.evaluate_kernel(rows, x)
            mean[:] += block.T @ self._solver.weights[rows]
            return block

        return mean, self._solver.factor.whiten(compute_rows, len(x))

    def _predict_jointly(self, x: Array) -> tuple[Array, Array]:
        n = len(x)
        validate_memory(8 * n * (3 * n + len(self._data.x)), f"The covariance of {n:,} inputs")
        mean, whitened = self._project(x)
        prior = self._kernel(x, x)
        covariance = prior - self._solver.unit * (whitened.T @ whitened)
        rounded = np.maximum(np.diagonal(covariance), 0.0)
        variance = self._refine_variance(x, rounded, np.diagonal(prior))
        ratio = np.sqrt(variance) * arrays.reciprocal(np.sqrt(rounded))  # preserves correlations
        covariance *= np.outer(ratio, ratio)
        np.fill_diagonal(covariance, variance)
        return mean, covariance

    def _refine_variance(self, x: Array, variance: Array, prior: Array) -> Array:
        """Clip `variance` at 0, and recompute it at training inputs where it has cancelled.

        There it equals v − v² (K + V)⁻¹ᵢᵢ for noise variance v, which omits the prior variance.
        """
        variance, solver = np.maximum(variance, 0.0), self._solver
        inexact = np.flatnonzero(variance < CANCELLATION_RATIO * prior)
        if len(inexact):
            size = len(self._data.x)
            rows = find_first_occurrences([*self._data.x, *(x[i] for i in inexact)])[size:]
            inexact, rows = inexact[rows < size], rows[rows < size]
            noise_variance = solver.noise_variance[rows]
            is_noisy, precision = noise_variance > 0, np.zeros(len(rows))
            with progress.span(1.0, 1.0):
                precision[is_noisy] = solver.factor.compute_inverse_diagonal(rows[is_noisy])
            residual_share = np.maximum(1 - noise_variance * precision, 0.0)
            variance[inexact] = solver.unit * noise_variance * residual_share
        return variance
