"""What the regressor and the classifier share: scaling, hyperparameter search and conditioning."""

import math
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted, validate_data

from nngp_core.arrays import EPSILON, Array, validate_unmasked
from nngp_core.errors import InputError
from nngp_core.estimators.kernel import ActivationLike, create_kernel
from nngp_core.inference.evidence import EvidenceMaximum, maximize_evidence
from nngp_core.inference.posterior import condition
from nngp_core.inference.solver import require_solver_memory
from nngp_core.kernels import Scaled
from nngp_core.network import Network
from nngp_core.numerics import minimize_bounded

MAX_SEARCH_ROWS = 400  # that choose sigma_w and sigma_b; each trial is an eigendecomposition
NOISE_ROW_RANGE = 1000, 3000  # half of the rows, clipped to this, choose the scale and the noise
SEARCH_RANGES = {"sigma_w": (0.03, 30.0), "sigma_b": (1e-3, 100.0)}
SEARCH_STARTS = {"sigma_w": (0.7, 1.4, 2.8), "sigma_b": (0.3, 2.0)}
MAX_SEARCH_EVALUATIONS = 40


class BaseNNGP(BaseEstimator):  # type: ignore[misc]
    """A Gaussian process on standardised inputs, with hyperparameters fitted by the evidence."""

    def __init__(
        self,
        depth: int = Network.depth,
        *,
        sigma_w: float | None = None,
        sigma_b: float | None = None,
        activation: ActivationLike = "relu",
        kernel: str = "nngp",
    ) -> None:
        self.depth = depth
        self.sigma_w = sigma_w
        self.sigma_b = sigma_b
        self.activation = activation
        self.kernel = kernel

    def _validate_training_data(
        self, X: ArrayLike, y: ArrayLike, **options: bool
    ) -> tuple[Array, Any]:
        validate_unmasked("X", X)
        validate_unmasked("y", y)
        inputs, targets = validate_data(self, X, y, dtype=np.float64, **options)
        return inputs, targets

    def _transform_inputs(self, X: ArrayLike) -> Array:
        check_is_fitted(self, "posterior_")
        validate_unmasked("X", X)
        inputs = validate_data(self, X, dtype=np.float64, reset=False)
        return np.asarray(self.x_scaler_.transform(inputs))

    def _fit_posterior(self, inputs: Array, targets: Array) -> float:
        """Fit centred `targets` of about unit size, and return their noise variance."""
        require_solver_memory(len(inputs))
        self.x_scaler_ = StandardScaler().fit(inputs)
        x = np.asarray(self.x_scaler_.transform(inputs))
        order = np.random.default_rng(0).permutation(len(x))
        search_rows = order[:MAX_SEARCH_ROWS]
        noise_rows = order[: np.clip(len(x) // 2, *NOISE_ROW_RANGE)]
        self.network_ = self._search_network(x[search_rows], targets[search_rows])
        best = self._maximize_evidence(self.network_, x[noise_rows], targets[noise_rows])
        kernel = Scaled(create_kernel(self.kernel, self.network_), best.scale)
        # The fitted noise exceeds this jitter, which grows only if the matrix is indefinite.
        self.posterior_ = condition(kernel, x, targets, best.noise_variance, jitter=EPSILON)
        self.scale_ = best.scale
        return best.noise_variance + self.posterior_.jitter

    def _maximize_evidence(self, net: Network, x: Array, targets: Array) -> EvidenceMaximum:
        return maximize_evidence(create_kernel(self.kernel, net)(x, x), targets)

    def _search_network(self, x: Array, targets: Array) -> Network:
        """Maximise the evidence over the logarithm of each sigma that is None."""
        names = [name for name in SEARCH_RANGES if getattr(self, name) is None]
        fixed = {name: getattr(self, name) for name in SEARCH_RANGES if name not in names}
        initial = Network(self.depth, activation=self.activation, **fixed)
        if not names or not targets.any():
            return initial

        def create_network(point: Array) -> Network:
            return replace(initial, **dict(zip(names, np.exp(point), strict=True)))

        def compute_cost(point: Array) -> float:
            try:
                return -self._maximize_evidence(create_network(point), x, targets).log_evidence
            except InputError:  # such as a variance beyond float64, in a deep network
                return math.inf

        start = min(np.log(list(product(*map(SEARCH_STARTS.__getitem__, names)))), key=compute_cost)
        low, high = np.log([SEARCH_RANGES[name] for name in names]).T
        best = minimize_bounded(
            compute_cost, start, low, high, MAX_SEARCH_EVALUATIONS, 1e-4, difference_step=1e-3
        )
        return create_network(best.point)
