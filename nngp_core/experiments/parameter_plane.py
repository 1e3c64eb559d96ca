"""A grid over (σ_w, σ_b): sweeping it, and maximising the evidence within its ranges."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nngp_core.arrays import Array, validate_integer, validate_scale
from nngp_core.errors import InputError
from nngp_core.numerics import minimize_bounded
from nngp_core.runtime import parallel, progress

COARSEST_STRIDE = 8
CELLS_PER_UPDATE = 25
EVALUATIONS_PER_START = 80
NOISE_SCAN_SIZE = 13
SIGNIFICANT_DIGITS = 4  # of the settings that a search returns, unless rounding costs evidence


class Hyperparameters(NamedTuple):
    sigma_w: float
    sigma_b: float
    noise: float  # the noise sd for 1-D data, and the noise share for images


class BestEvidence(NamedTuple):
    sigma_w: float
    sigma_b: float
    noise: float
    log_evidence: float
    at_bounds: tuple[str, ...]  # of "sigma_w", "sigma_b" and "noise", those stopped by their range


@dataclass(frozen=True)
class ParameterPlane:
    """`size` evenly spaced values of each of σ_w and σ_b, including both ends of each range."""

    sigma_w_range: tuple[float, float] = (0.1, 4.0)
    sigma_b_range: tuple[float, float] = (0.0, 2.0)
    size: int = 20

    def __post_init__(self) -> None:
        validate_integer("size", self.size, minimum=2)
        for name, ends in ("sigma_w", self.sigma_w_range), ("sigma_b", self.sigma_b_range):
            low, high = (validate_scale(name, end, zero=name == "sigma_b") for end in ends)
            if low >= high:
                raise InputError(f"{name}_range must be increasing, not {ends}")

    @property
    def sigma_w_values(self) -> Array:
        return np.linspace(*self.sigma_w_range, self.size)

    @property
    def sigma_b_values(self) -> Array:
        return np.linspace(*self.sigma_b_range, self.size)

    def sweep(
        self, measure: Callable[[float, float], Sequence[float]], threads: bool
    ) -> Iterator[Array]:
        """Yield `measure(σ_w, σ_b)` as (values, σ_b, σ_w), from coarse to fine.

        A cell that is not computed yet holds the value of a coarser neighbour.
        """
        strides = {cell: math.gcd(*cell, COARSEST_STRIDE) for cell in np.ndindex(2 * (self.size,))}
        cells = sorted(strides, key=lambda cell: -strides[cell])
        coarse_count = math.ceil(self.size / COARSEST_STRIDE) ** 2
        sigma_w, sigma_b = self.sigma_w_values.tolist(), self.sigma_b_values.tolist()
        results = parallel.iterate_in_parallel(
            lambda cell: measure(sigma_w[cell[1]], sigma_b[cell[0]]), cells, threads
        )
        for count, ((row, column), values) in enumerate(zip(cells, results, strict=True), 1):
            if count == 1:
                grid = np.empty((len(values), self.size, self.size))
            stride = strides[row, column]
            grid[:, row : row + stride, column : column + stride] = np.reshape(values, (-1, 1, 1))
            is_due = count > coarse_count and count % CELLS_PER_UPDATE == 0
            if is_due or count in (coarse_count, len(cells)):
                yield grid.copy()

    def select_starts(self, log_evidence: Array, noise: Array | float) -> list[Hyperparameters]:
        """Select the best cell of (σ_b, σ_w) `log_evidence` for small, medium and large σ_b.

        There is often one local maximum without bias and another with a large one.
        """
        noise = np.broadcast_to(noise, log_evidence.shape)
        starts = []
        for rows in np.split(np.arange(self.size), [self.size // 10, self.size // 2]):
            if len(rows):
                offset, column = divmod(int(log_evidence[rows].argmax()), self.size)
                row = rows[offset]
                cell = self.sigma_w_values[column], self.sigma_b_values[row], noise[row, column]
                starts.append(Hyperparameters(*map(float, cell)))
        return starts

    def maximize(
        self,
        log_evidence: Callable[[Hyperparameters], float],
        starts: Sequence[Hyperparameters],
        noise_range: tuple[float, float],
        candidates: Sequence[Hyperparameters] = (),
        allow_zero_noise: bool = True,
    ) -> BestEvidence:
        """Search locally from each of `starts`, over σ_w, σ_b and log noise.

        The result is at least as good as all `starts` and `candidates`.
        """
        low, high = np.transpose([self.sigma_w_range, self.sigma_b_range, np.log(noise_range)])

        def from_unit_cube(point: Array) -> Hyperparameters:
            sigma_w, sigma_b, log_noise = (low + point * (high - low)).tolist()
            return Hyperparameters(sigma_w, sigma_b, math.exp(log_noise))

        def evaluate(point: Hyperparameters) -> float:
            with progress.span(0.0, 0.0):
                progress.report(0.0)  # allows cancellation
                return log_evidence(point)

        def compute_cost(point: Array) -> float:
            return -evaluate(from_unit_cube(point))

        def search_locally(start: Hyperparameters) -> Hyperparameters:
            # The evidence is flat at small noise, so start at the largest nearly optimal noise.
            log_noises = np.linspace(low[2], high[2], NOISE_SCAN_SIZE)
            scan = np.array([evaluate(start._replace(noise=math.exp(v))) for v in log_noises])
            log_noise = log_noises[scan >= scan.max() - 0.5][-1]
            point = (np.array([start.sigma_w, start.sigma_b, log_noise]) - low) / (high - low)
            point[1] = max(point[1], 0.005)  # the gradient in σ_b vanishes at 0
            minimum = minimize_bounded(compute_cost, point, 0.0, 1.0, EVALUATIONS_PER_START)
            values = from_unit_cube(minimum.point)
            return Hyperparameters(*(float(f"{v:.{SIGNIFICANT_DIGITS}g}") for v in values))

        maxima = parallel.map_in_parallel(search_locally, starts, threads=False)
        noiseless = [point._replace(noise=0.0) for point in maxima if allow_zero_noise]
        scores = {point: evaluate(point) for point in (*noiseless, *maxima, *starts, *candidates)}
        best = max(scores, key=scores.__getitem__)
        ranges = self.sigma_w_range, self.sigma_b_range, noise_range
        at_bounds = tuple(
            name
            for name, value, ends in zip(best._fields, best, ranges, strict=True)
            if value and np.isclose(value, ends, rtol=1e-3, atol=0).any()  # 0 is the model's limit
        )
        return BestEvidence(*best, scores[best], at_bounds)
