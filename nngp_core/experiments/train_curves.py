"""An ensemble trained on a few 1-D points, with the infinite-width prediction of its mean."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat

import numpy as np
from numpy.typing import ArrayLike

from nngp_core.arrays import (
    Array,
    validate_integer,
    validate_points,
    validate_scale,
    validate_vector,
)
from nngp_core.errors import InputError
from nngp_core.finite.training import TrainableEnsemble
from nngp_core.kernels import kernel, ntk
from nngp_core.network import Network
from nngp_core.runtime import progress

STEP_COUNT = 3000
MAX_FRAME_COUNT = 60  # after step 0, at logarithmically spaced steps
ADAM_LEARNING_RATE = 0.01  # at step_size = 1
DIVERGENCE_FACTOR = 1e6
CONVERGED_LOSS = 3e-11  # relative to the mean of y²; further SGD steps move outputs by under 1e-4


@dataclass(frozen=True, eq=False)
class TrainingFrame:
    """The ensemble after `step` updates."""

    step: int
    curves: Array  # (count, len(grid)): each network's output
    loss: float  # the mean over networks
    infinite_width_mean: Array  # (len(grid),), after as many steps of gradient descent


@dataclass(frozen=True, eq=False)
class TrainingRun:
    """The frames so far. If training diverged, they end at the last finite one."""

    frames: tuple[TrainingFrame, ...]
    final_mean: Array  # the `infinite_width_mean` of the last step, which is known in advance
    has_diverged: bool = False


def list_frame_steps(step_count: int = STEP_COUNT) -> list[int]:
    """List the steps at which `train_curves` records a frame."""
    return sorted({0, *map(round, np.geomspace(1, step_count, MAX_FRAME_COUNT))})


def train_curves(
    net: Network,
    x: ArrayLike,
    y: ArrayLike,
    grid: ArrayLike,
    width: int = 200,
    count: int = 20,
    optimiser: str = "sgd",
    last_layer_only: bool = False,
    step_size: float = 1.0,
    step_count: int = STEP_COUNT,
    seed: int = 0,
) -> Iterator[TrainingRun]:
    """Train an ensemble with full batches, in the NTK parameterisation.

    Parameters
    ----------
    net : Network
        The prior of the initial weights.
    x, y : array_like, shape (n,)
        The training points.
    grid : array_like, shape (m,)
        The inputs at which each frame evaluates the networks.
    width, count : int
        The number of units in each hidden layer, and of networks.
    optimiser : {"sgd", "adam"}
        The update rule.
    last_layer_only : bool
        Whether to freeze the hidden layers.
    step_size : float
        For "sgd", the learning rate times the loss's largest curvature at infinite width, which is
        stable below 2. For "adam", the learning rate in units of 0.01.
    step_count : int
        The number of updates. "sgd" skips those after its loss has reached float32's precision.
    seed : int
        Fixes the initial weights.

    Yields
    ------
    TrainingRun
        The run so far, after each frame. `frames[i].curves` has shape (count, m).

    Raises
    ------
    InputError
        If an argument is invalid, or the ensemble has more than 30 million parameters.

    Examples
    --------
    >>> *_, run = train_curves(Network(1), [-1, 1], [1, 0], [0], width=20, step_count=50)
    >>> run.frames[-1].step, run.frames[-1].loss < run.frames[0].loss / 100
    (50, True)
    """
    (inputs, targets), grid = validate_points(x, y), validate_vector("grid", grid)
    validate_scale("step_size", step_size)
    for name, value in (("width", width), ("count", count), ("step_count", step_count)):
        validate_integer(name, value, minimum=1)
    compute_kernel = kernel if last_layer_only else ntk
    gram, grid_kernel = np.split(
        compute_kernel(net, np.append(inputs, grid), inputs), [len(inputs)]
    )
    if not gram.any():
        raise InputError("x must hold an input with nonzero variance: add one, or raise sigma_b.")
    curvatures, modes = np.linalg.eigh(gram / len(inputs))
    curvatures = np.maximum(curvatures, 1e-14 * curvatures[-1])
    # Adam has no closed form, so it is compared with gradient descent at a stable learning rate.
    sgd_rate = (step_size if optimiser == "sgd" else min(step_size, 1.0)) / float(curvatures[-1])
    learning_rate = sgd_rate if optimiser == "sgd" else ADAM_LEARNING_RATE * step_size
    mode_limits = grid_kernel @ modes
    mode_limits *= modes.T @ targets / (len(inputs) * curvatures)

    @np.errstate(all="ignore")
    def predict_mean(step: int) -> Array:
        # A step multiplies each eigenmode's residual by 1 − rate · λ (Jacot et al., 2018).
        residuals = np.clip(
            (1 - sgd_rate * curvatures) ** step, -DIVERGENCE_FACTOR, DIVERGENCE_FACTOR
        )
        return np.asarray(mode_limits @ (1 - residuals))

    final_mean = predict_mean(step_count)
    model = TrainableEnsemble(net, (1, width, 1), count, seed, ntk_parameterisation=True)
    trainable = slice(-2 if last_layer_only else 0, None)
    batches = repeat((inputs[:, None], targets[:, None], learning_rate), step_count + 1)
    frame_steps = list_frame_steps(step_count)
    frames: tuple[TrainingFrame, ...] = ()
    converged_loss = CONVERGED_LOSS * np.mean(targets**2) if optimiser == "sgd" else 0.0
    for step, losses in enumerate(model.train(batches, optimiser, trainable)):
        with np.errstate(all="ignore"):
            loss = float(losses.mean())
            if step in frame_steps or loss < converged_loss:
                curves = model(grid[:, None])[..., 0].astype(np.float64)
        if step in frame_steps:
            frames += (TrainingFrame(step, curves, loss, predict_mean(step)),)
        if not (loss < DIVERGENCE_FACTOR * (1 + frames[0].loss) and np.isfinite(curves).all()):
            yield TrainingRun(frames[:-1], final_mean, has_diverged=True)
            return
        if step in frame_steps:
            yield TrainingRun(frames, final_mean)
        progress.report(step / step_count)
        if loss < converged_loss:
            break
    for step in frame_steps[len(frames) :]:
        frames += (TrainingFrame(step, curves, loss, predict_mean(step)),)
        yield TrainingRun(frames, final_mean)
