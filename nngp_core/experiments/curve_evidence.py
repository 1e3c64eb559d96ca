"""The evidence of one-dimensional data, as a function of σ_w, σ_b and the noise."""

from dataclasses import dataclass

import numpy as np

from nngp_core.arrays import Array, Indices
from nngp_core.experiments.parameter_plane import Hyperparameters, ParameterPlane
from nngp_core.inference.observations import find_first_occurrences
from nngp_core.inference.posterior import DEFAULT_JITTER, condition
from nngp_core.kernels import Precomputed, kernel
from nngp_core.network import Network
from nngp_core.runtime.cache import memoize

BISECTION_STEPS = 10


@dataclass(frozen=True)
class CurveEvidence:
    """Hashable, so that a plane and a search of the same data share their kernel matrices."""

    depth: int
    activation: str
    x: tuple[float, ...]
    y: tuple[float, ...]

    def __call__(self, point: Hyperparameters) -> float:
        """Compute the log evidence, with `jitter=DEFAULT_JITTER`."""
        matrix, indices = self._get_kernel(point.sigma_w, point.sigma_b)
        precomputed = Precomputed(matrix, np.diagonal(matrix))
        posterior = condition(precomputed, indices, self.y, point.noise**2, jitter=DEFAULT_JITTER)
        return posterior.log_evidence

    def scan_noise(self, sigma_w: float, sigma_b: float, noises: Array) -> tuple[float, float]:
        """Return the largest log evidence, up to a constant, over `noises`, and its noise sd.

        Noise only shifts the kernel's eigenvalues, so one decomposition ranks all its values.
        """
        matrix, _ = self._get_kernel(sigma_w, sigma_b)
        eigenvalues, eigenvectors = np.linalg.eigh(matrix)
        jitter = DEFAULT_JITTER * np.trace(matrix) / max(len(matrix), 1)
        variances = np.maximum(eigenvalues, 0.0) + np.maximum(noises**2, jitter)[:, None]
        costs = np.sum((self.y @ eigenvectors) ** 2 / variances + np.log(variances), axis=1)
        return -float(costs.min()) / 2, float(noises[costs.argmin()])

    def match_scale(self, plane: ParameterPlane, noises: Array) -> Hyperparameters:
        """Find the best of a few settings at which prior draws vary over x as much as y does.

        The kernel's scale is exponential in depth, so in a deep network the evidence has a ridge
        along these settings that can be narrower than a cell of the plane.
        """
        target = float(np.var(self.y)) * len(self.y) if self.y else 0.0
        results = []
        for sigma_b in np.linspace(*plane.sigma_b_range, 5)[:4].tolist():
            low, high = plane.sigma_w_range
            for _step in range(BISECTION_STEPS):
                sigma_w = (low + high) / 2
                matrix, _ = self._get_kernel(sigma_w, sigma_b)
                spread = np.trace(matrix) - matrix.sum() / max(len(matrix), 1)
                low, high = (sigma_w, high) if spread < target else (low, sigma_w)
            log_evidence, noise = self.scan_noise(sigma_w, sigma_b, noises)
            results.append((log_evidence, Hyperparameters(sigma_w, sigma_b, noise)))
        return max(results)[1]

    def _get_kernel(self, sigma_w: float, sigma_b: float) -> tuple[Array, Indices]:
        return _compute_kernel(Network(self.depth, sigma_w, sigma_b, self.activation), self.x)


@memoize(megabytes=64)  # a plane and a search on 100 points
def _compute_kernel(net: Network, x: tuple[float, ...]) -> tuple[Array, Indices]:
    """Compute the kernel matrix, and for each input the index of the first equal input."""
    inputs = np.array(x)
    return kernel(net, inputs), find_first_occurrences(inputs)
