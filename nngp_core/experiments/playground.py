"""Two-class problems in the plane, solved by an infinite network and by a trained finite one."""

from collections.abc import Iterator
from itertools import repeat
from typing import NamedTuple

import numpy as np

from nngp_core.arrays import Array, validate_integer
from nngp_core.data.two_class import EXTENT, LabelledPoints
from nngp_core.errors import InputError
from nngp_core.finite.training import FloatArray, TrainableEnsemble
from nngp_core.inference.calibration import fit_calibration
from nngp_core.inference.posterior import DEFAULT_JITTER, condition
from nngp_core.kernels import KernelLike
from nngp_core.network import Network
from nngp_core.runtime import progress
from nngp_core.runtime.cache import memoize

NOISE_VARIANCE = 0.01  # on the targets ±1
GRID_SIZE, UNIT_GRID_SIZE = 41, 14
MAX_RECORDED_UNITS = 8  # of each layer
STEP_COUNT, SNAPSHOT_INTERVAL = 1000, 5
LEARNING_RATE = 0.04  # divided by √width, so that wide networks remain stable


class DecisionSurface(NamedTuple):
    """An infinite network's prediction. Arrays are (size, size), indexed by [x₂, x₁]."""

    log_odds: Array  # of class 1, calibrated
    sd: Array  # the posterior standard deviation of the output, at the evidence's best scale
    slope: float  # of `log_odds` with respect to the output
    accuracy: float | None  # None without test points
    jitter: float
    test_loss: float  # the mean squared error of the output; NaN without test points

    @property
    def probability(self) -> Array:
        """The calibrated probability of class 1."""
        return np.asarray((1 + np.tanh(self.log_odds / 2)) / 2)


class NetworkSnapshot(NamedTuple):
    """A finite network after `step` updates. Images are indexed by [x₂, x₁]."""

    step: int
    output: FloatArray  # (GRID_SIZE, GRID_SIZE), clipped to the targets' range [−1, 1]
    accuracy: float | None
    units: dict[int, FloatArray]  # by hidden layer: (units, size, size), each scaled into [−1, 1]
    weights: dict[int, FloatArray]  # by the layer that they read, from 0: (units, next units)
    train_loss: float  # the mean squared error; NaN without points
    test_loss: float


@memoize(megabytes=1)
def build_grid(size: int) -> Array:
    """Build the (size², 2) nodes of a square grid over the plane, with x₁ varying fastest."""
    axis = np.linspace(-EXTENT, EXTENT, size)
    return np.column_stack([np.tile(axis, size), np.repeat(axis, size)])


def classify_plane(
    net: KernelLike, train: LabelledPoints, test: LabelledPoints, size: int = GRID_SIZE
) -> DecisionSurface:
    """Regress on the targets ±1, and calibrate the result on leave-one-out predictions.

    Parameters
    ----------
    net : Network or kernel
        `NTK(net)` gives the mean of infinitely wide networks trained by gradient descent.
    train, test : LabelledPoints
        Points in the plane. `test` affects only the accuracy and the test loss.
    size : int
        The number of grid nodes along each axis.

    Returns
    -------
    DecisionSurface

    Raises
    ------
    InputError
        As for `condition`.

    Examples
    --------
    >>> from nngp_core.data.two_class import generate_points
    >>> train, test = (generate_points("circle", 60, seed=seed) for seed in (0, 1))
    >>> classify_plane(Network(), train, test).accuracy > 0.9
    True
    """
    posterior = condition(net, train.x, train.y, NOISE_VARIANCE, jitter=DEFAULT_JITTER)
    class_scores = np.outer(posterior.predict_leave_one_out(), [-0.5, 0.5])
    slope, biases = fit_calibration(class_scores, train.labels)
    mean, variance = posterior.predict(build_grid(validate_integer("size", size, minimum=2)))
    offset, test_outputs = biases[1] - biases[0], posterior.mean(test.x)
    return DecisionSurface(
        (slope * mean + offset).reshape(size, size),
        np.sqrt(posterior.best_scale * variance).reshape(size, size),
        slope,
        test.compute_accuracy(slope * test_outputs + offset),
        posterior.jitter,
        _compute_loss(test_outputs, test),
    )


def train_classifier(
    net: Network,
    train: LabelledPoints,
    test: LabelledPoints,
    width: int = 8,
    step_count: int = STEP_COUNT,
    seed: int = 0,
) -> Iterator[NetworkSnapshot]:
    """Train one finite network on the targets ±1, by full-batch Adam on the squared error.

    Parameters
    ----------
    net : Network
        The prior of the initial weights. With `sigma_b` = 0 the network has no biases to train.
    train, test : LabelledPoints
        Points in the plane. `test` affects only the accuracy and the test loss.
    width, step_count, seed : int

    Yields
    ------
    NetworkSnapshot
        At step 0 and every fifth step. It holds the first eight units of the first, second and
        last hidden layers. Without training points there is only step 0.

    Raises
    ------
    InputError
        If an argument is invalid, or the outputs overflow.

    Examples
    --------
    >>> from nngp_core.data.two_class import generate_points
    >>> train, test = (generate_points("xor", 60, seed=seed) for seed in (0, 1))
    >>> [snapshot.step for snapshot in train_classifier(Network(), train, test, step_count=10)]
    [0, 5, 10]
    """
    validate_integer("step_count", step_count)
    layer_sizes = 2, validate_integer("width", width, minimum=1), 1
    model = TrainableEnsemble(net, layer_sizes, seed=seed, dtype=np.float64)
    yield _take_snapshot(model, train, test, 0)
    trainable = slice(None, None, 1 if net.sigma_b else 2)  # weights and biases alternate
    batch = train.x, train.y[:, None], LEARNING_RATE / width**0.5
    batches = repeat(batch, step_count + 1 if step_count and len(train.x) else 0)
    for step, _ in enumerate(model.train(batches, "adam", trainable)):
        progress.report(step / step_count)
        if step and step % SNAPSHOT_INTERVAL == 0:
            yield _take_snapshot(model, train, test, step)


def _compute_loss(outputs: FloatArray, points: LabelledPoints) -> float:
    return float(np.mean((outputs - points.y) ** 2)) if len(outputs) else np.nan


def _take_snapshot(
    model: TrainableEnsemble, train: LabelledPoints, test: LabelledPoints, step: int
) -> NetworkSnapshot:
    with np.errstate(all="ignore"):
        outputs = model.run_forward(np.vstack([build_grid(GRID_SIZE), test.x, train.x]))[1][
            -1
        ].ravel()
    if not np.isfinite(outputs).all():
        raise InputError("The finite network's outputs overflow: lower depth or sigma_w.")
    activations, _ = model.run_forward(build_grid(UNIT_GRID_SIZE))
    depth, recorded = len(activations) - 1, slice(MAX_RECORDED_UNITS)
    layers = sorted({min(layer, depth) for layer in (0, 1, 2, depth)})
    units = {}
    for layer in layers[1:]:
        values = activations[layer][0, :, recorded].T.reshape(-1, UNIT_GRID_SIZE, UNIT_GRID_SIZE)
        peaks = np.abs(values).max(axis=(1, 2), keepdims=True)
        units[layer] = (values / np.where(peaks > 0, peaks, 1.0)).astype(np.float32)
    image, test_outputs, train_outputs = np.split(outputs, np.cumsum([GRID_SIZE**2, len(test.x)]))
    return NetworkSnapshot(
        step,
        np.clip(image, -1, 1).astype(np.float32).reshape(GRID_SIZE, GRID_SIZE),
        test.compute_accuracy(test_outputs),
        units,
        {layer: model.parameters[2 * layer][0, recorded, recorded].copy() for layer in layers},
        _compute_loss(train_outputs, train),
        _compute_loss(test_outputs, test),
    )
