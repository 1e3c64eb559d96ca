from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from nngp_core import InputError, Network, condition
from nngp_core.data.images import load
from nngp_core.experiments.train_curves import train_curves
from nngp_core.experiments.train_images import by_width, list_configs, train_network
from nngp_core.finite.training import TrainableEnsemble
from nngp_core.kernels import NNGP, NTK, ntk

X, Y, GRID = np.array([-1.0, 0.0, 1.0]), np.array([0.5, -1.0, 1.0]), np.linspace(-2, 2, 9)


def test_skipped_steps_would_not_move_the_curves():
    network, step_count = Network(2, 2.0, 0.5, "tanh"), 1000
    *_, run = train_curves(network, X, Y, GRID, 30, 4, step_count=step_count)
    model = TrainableEnsemble(network, (1, 30, 1), 4, 0, True, np.float64)
    learning_rate = len(X) / np.linalg.eigvalsh(ntk(network, X))[-1]
    list(model.train([(X[:, None], Y[:, None], learning_rate)] * step_count))
    assert run.frames[-1].step == step_count
    assert run.frames[-1].curves is run.frames[-2].curves  # it has skipped steps
    assert_allclose(run.frames[-1].curves, model(GRID[:, None])[..., 0], atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("last_layer_only", "own_kernel", "other_kernel"), [(False, NTK, NNGP), (True, NNGP, NTK)]
)
def test_wide_ensemble_converges_to_kernel(last_layer_only, own_kernel, other_kernel):
    network = Network(1, 2.0, 0.5, "erf")
    *_, run = train_curves(network, X, Y, GRID, 256, 300, "sgd", last_layer_only, step_count=200)
    final = run.frames[-1]
    expected, other = (condition(k(network), X, Y).mean(GRID) for k in (own_kernel, other_kernel))
    tolerance = 4 * final.curves.std(axis=0) / 300**0.5 + 0.01
    assert_allclose(final.infinite_width_mean, expected, atol=0.01)
    assert (np.abs(final.curves.mean(axis=0) - expected) < tolerance).all()
    assert (np.abs(final.curves.mean(axis=0) - other) > tolerance).any()


def test_curve_divergence():
    *_, run = train_curves(Network(1, 1.4, 0.3, "linear"), X, Y, GRID, step_size=4)
    assert run.has_diverged
    assert np.isfinite(run.frames[-1].curves).all()


@pytest.mark.parametrize("x", [[], [0.0]])
def test_zero_kernel_error(x):
    with pytest.raises(InputError, match="an input with nonzero variance"):
        next(train_curves(Network(sigma_b=0), x, x, GRID))


def test_image_divergence():
    config = replace(list_configs(1, "relu", 20, "sgd")[0], learning_rate=1e3)
    assert train_network(config, load("mnist").pool.balanced(100)) is None


def test_by_width_resumes():
    (first,) = next(by_width(1, "relu", train=20, test=100))
    (second,) = next(by_width(1, "relu", train=20, test=100, max_width=20))
    assert second is first


@pytest.mark.parametrize("optimiser", ["sgd", "adam"])
def test_ensemble_without_biases_stays_zero_at_origin(optimiser):
    *_, run = train_curves(Network(2, 1.4, 0.0), X, Y, [0.0], 8, 2, optimiser, step_count=20)
    assert not run.frames[-1].curves.any()
