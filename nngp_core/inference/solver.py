"""The one Gaussian-process solver: (K + noise) w = y, with checks that K is accurate enough."""

import math

import numpy as np

from nngp_core.arrays import EPSILON, Array, validate_array
from nngp_core.errors import InputError
from nngp_core.inference.cholesky import Cholesky, choose_tile_size
from nngp_core.inference.observations import Observations
from nngp_core.kernels.combinators import Kernel, estimate_error
from nngp_core.runtime import progress
from nngp_core.runtime.memory import validate_memory

MAX_AUTOMATIC_JITTER = 1e-6  # relative to each input's prior variance
# Tolerances on the mean at an observation, relative to the range of y. Between noiseless
# observations rounding error is amplified, so its tolerance is smallest there.
JITTER_TOLERANCE = 1e-4
MIN_ROUNDING_TOLERANCE, MAX_ROUNDING_TOLERANCE = 1e-6, 1e-2
SD_TOLERANCE = 1e-3  # on the error of a posterior sd, relative to the largest |y|
ILL_CONDITIONED_EIGENVALUE = 1e-7  # below it, variances between observations may round to 0
PROBE_COUNT = 3  # random right-hand sides that estimate the smallest eigenvalue
INDEFINITE_MESSAGE = "kernel must be positive semi-definite at x, but has a negative eigenvalue"


class Solver:
    """The factorised covariance of the observations, and the weights of the posterior mean.

    `factor`, `weights` and `noise_variance` refer to the covariance over `unit`, a power of two
    that keeps variances from 1e-300 to 1e300 within float64's range and adds no rounding error.
    `noise_variance` includes the jitter. See `condition` for `jitter` and `jitter_scale`.
    """

    _matrix: Array | None = None

    def __init__(
        self, kernel: Kernel, data: Observations, jitter: float, jitter_scale: float | None
    ) -> None:
        self.kernel, self.data = kernel, data
        size = len(data.x)
        validate_solver_memory(size)
        # A matrix of one tile is evaluated once, for its diagonal and for every attempt.
        if 0 < size <= choose_tile_size(size):
            self._matrix = kernel(data.x, data.x)
            variances = validate_variances(np.diagonal(self._matrix), size)
        else:
            variances = validate_variances(kernel.diagonal(data.x), size)
        self.unit = _choose_unit(variances + data.noise_variance)
        self._variances = variances / self.unit
        self._kernel_error = estimate_error(kernel, data.x)
        # A tabulated kernel's error moves the scaled eigenvalues by less than this.
        self._table_resolution = self._kernel_error * math.sqrt(size)
        if jitter:
            mean_variance = float(self._variances.sum()) / max(size, 1) or 1.0
            scale = jitter_scale / self.unit if jitter_scale else mean_variance
            self._solve_regularized(data.y, jitter * scale, max_floor=mean_variance)
        else:
            self._solve_exactly(data.y)
        self.jitter = float(self._jitters.max(initial=0.0)) * self.unit

    def evaluate_kernel(self, rows: slice, x: Array) -> Array:
        """Compute k(X[rows], x) / unit, as a new array."""
        with progress.span(rows.start / len(self.data.x), rows.stop / len(self.data.x)):
            return self.kernel(self.data.x[rows], x) / self.unit

    def _solve_regularized(self, y: Array, floor: float, max_floor: float) -> None:
        while not self._try_solve(y, floor, min_eigenvalue=self._table_resolution):
            if floor > max_floor:
                raise InputError(INDEFINITE_MESSAGE)
            floor = max(10 * floor, EPSILON * max_floor)

    def _solve_exactly(self, y: Array) -> None:
        """Solve without jitter if possible, or else with jitter too small to change the answer."""
        # Rounding errors in the kernel's entries move its scaled eigenvalues by less than this.
        resolution = 5 * EPSILON * math.sqrt(len(y) + 6)
        if self._kernel_error:  # jitter would hide the table's error, not remove it
            if self._try_solve(y, 0.0, self._table_resolution) and self._is_accurate(y):
                return
            raise InputError(
                "The kernel of this activation is tabulated, with a relative error of about "
                f"{self._kernel_error:.0e}, which would decide this posterior: the kernel matrix "
                "at x is nearly singular. Raise noise_variance, use an activation with a closed "
                "form, such as relu or erf, or accept a regularised answer with jitter=1e-12."
            )
        jitter = 0.0
        while not self._try_solve(y, jitter * self._variances, min_eigenvalue=resolution):
            if jitter > MAX_AUTOMATIC_JITTER:
                raise InputError(INDEFINITE_MESSAGE)
            jitter = 10 * jitter or 2 * resolution
        if len(y) and not self._is_accurate(y):
            raise InputError(
                "float64 cannot resolve this posterior: the kernel matrix at x is singular or "
                "nearly so, and noise_variance is too small beside the prior variance (up to "
                f"{self._variances.max() * self.unit:.3g}), so rounding would decide the answer. "
                "Standardise x and y, raise noise_variance, choose a network that distinguishes "
                "these inputs, or accept a regularised answer with jitter=1e-12."
            )

    def _try_solve(self, y: Array, floor: Array | float, min_eigenvalue: float = 0.0) -> bool:
        """Solve with the noise raised to `floor`, and return whether that succeeded.

        It fails if the covariance, scaled to a unit diagonal, has an eigenvalue below
        `min_eigenvalue`, as estimated by one step of inverse iteration.
        """
        self.noise_variance = np.maximum(self.data.noise_variance / self.unit, floor)
        self._jitters = self.noise_variance - self.data.noise_variance / self.unit
        # A noiseless observation where the prior variance is 0 carries no information. It is
        # replaced by an independent 0 of unit variance, which changes no other term.
        is_degenerate = self._variances + self.noise_variance == 0
        diagonal_terms = self.noise_variance + is_degenerate

        def compute_tile(rows: slice, columns: slice) -> Array:
            x, tile = self.data.x[rows], self._matrix
            if tile is None:
                tile = self.kernel(x, x if rows == columns else self.data.x[columns])
            tile = tile / self.unit
            if rows == columns:
                tile.flat[:: len(tile) + 1] += diagonal_terms[rows]
            return tile

        try:
            factor = Cholesky(compute_tile, len(y))
        except np.linalg.LinAlgError:
            return False
        sd = np.sqrt(self._variances + diagonal_terms)[:, None]
        output_count, targets = y.shape[1], np.where(is_degenerate[:, None], 0.0, y)
        if min_eigenvalue:
            probes = np.random.default_rng(0).standard_normal((len(y), PROBE_COUNT))
            targets = np.hstack([targets, sd * probes])
        with progress.span(1.0, 1.0):
            whitened = factor.whiten(lambda rows: targets[rows], targets.shape[1])
        solutions = factor.back_substitute(whitened)
        probe_norm = _sum_squares(sd * solutions[:, output_count:])
        self._min_eigenvalue = _sum_squares(whitened[:, output_count:]) / (probe_norm or 1.0)
        if len(y) and (self._min_eigenvalue < min_eigenvalue or np.isnan(solutions).any()):
            return False
        self.factor, self.weights = factor, solutions[:, :output_count].copy()
        self.rank = len(y) - int(is_degenerate.sum())
        self.misfit = _sum_squares(whitened[:, :output_count] / math.sqrt(self.unit))  # yᵀA⁻¹y
        self.log_determinant = factor.log_determinant + self.rank * math.log(self.unit)
        return True

    def _is_accurate(self, y: Array) -> bool:
        """Check that neither rounding nor jitter changes the posterior, to first order."""
        variances, jitters = self._variances[:, None], self._jitters[:, None]
        noise_variance = self.data.noise_variance[:, None] / self.unit
        # Shrinking y by its signal share keeps a very noisy outlier from setting the scale.
        signal = y * (variances / np.where(variances > 0, variances + noise_variance, 1.0))
        magnitude = np.abs(signal).max(axis=0)
        y_range = np.maximum(np.ptp(signal, axis=0), 1e-2 * magnitude)
        prior_sd, noise_sd = np.sqrt(variances), np.sqrt(noise_variance * self.unit)

        # Where the noise sets the smallest eigenvalue, it also prevents amplification.
        floor = self._min_eigenvalue * variances
        damping = np.divide(
            noise_variance, floor, out=np.ones_like(floor), where=noise_variance < floor
        )
        entry_error = EPSILON + self._kernel_error
        rounding_error = entry_error * prior_sd * np.hypot.reduce(prior_sd * self.weights, axis=0)
        low = max(  # the amplification is at most 1 / √λ, where λ is the smallest eigenvalue
            JITTER_TOLERANCE if jitters.any() else MIN_ROUNDING_TOLERANCE,
            MAX_ROUNDING_TOLERANCE * math.sqrt(self._min_eigenvalue),
        )
        rounding_tolerance = np.clip(
            damping * noise_sd, low * y_range, MAX_ROUNDING_TOLERANCE * y_range
        )
        jitter_error = jitters * np.abs(self.weights)
        is_ill_conditioned = self._min_eigenvalue < ILL_CONDITIONED_EIGENVALUE
        sd_error = np.sqrt((jitters + is_ill_conditioned * EPSILON * variances) * self.unit)
        sd_tolerance = np.maximum(noise_sd / 4, SD_TOLERANCE * (magnitude.max() or 1.0))
        return bool(
            (rounding_error <= rounding_tolerance).all()
            and (jitter_error <= JITTER_TOLERANCE * y_range).all()
            and (sd_error <= sd_tolerance).all()
        )


def estimate_factor_bytes(size: int) -> int:
    """Estimate the memory of the factor of a `size` × `size` matrix."""
    return 4 * size * (size + choose_tile_size(size))


def validate_solver_memory(input_count: int) -> None:
    """Raise InputError unless the factor for `input_count` distinct inputs fits in memory."""
    validate_memory(estimate_factor_bytes(input_count), f"Conditioning on {input_count:,} inputs")


def validate_variances(diagonal: Array, size: int) -> Array:
    """Validate a kernel's `diagonal` at `size` inputs. The result may share its memory."""
    variances = validate_array("the kernel's diagonal", diagonal)
    if variances.shape != (size,):
        raise InputError(f"the kernel's diagonal must have shape ({size},), not {variances.shape}")
    if (variances < 0).any():
        raise InputError(INDEFINITE_MESSAGE)
    return variances


def _choose_unit(variances: Array) -> float:
    """Choose the power of two at the geometric middle of the positive `variances`."""
    exponents = np.frexp(variances[variances > 0])[1]
    return math.ldexp(0.5, int(exponents.min() + exponents.max()) // 2) if len(exponents) else 1.0


def _sum_squares(values: Array) -> float:
    return float(np.vdot(values, values))
