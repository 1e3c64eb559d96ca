import numpy as np
import pytest
from numpy.testing import assert_allclose

from nngp_core import InputError, Network, condition
from nngp_core.experiments.bayesian_network import sample_posterior
from nngp_core.finite import Ensemble

X, Y, GRID = np.array([-1.0, 0.0, 1.0]), np.array([0.5, -1.0, 1.0]), np.linspace(-2, 2, 9)


@pytest.mark.slow
def test_matches_importance_sampling():
    net, noise, n = Network(2, 1.5, 0.5, "tanh"), 0.5, len(X)
    k = np.concatenate(list(Ensemble(net, np.append(X, GRID)[:, None], 2, 60_000).kernels()))[:, 0]
    covariance, cross = k[:, :n, :n] + noise**2 * np.eye(n), k[:, n:, :n]
    precision = np.linalg.inv(covariance)
    weights = np.exp(-Y @ precision @ Y / 2) / np.sqrt(np.linalg.det(covariance))
    means = cross @ precision @ Y
    variances = np.diagonal(k[:, n:, n:] - cross @ precision @ cross.mT, axis1=1, axis2=2)
    mean = np.average(means, 0, weights)
    sd = np.sqrt(np.average(variances + means**2, 0, weights) - mean**2)

    *_, estimate = sample_posterior(net, X, Y, noise, GRID, width=2, max_sweep_count=800)
    assert estimate.mixed
    assert_allclose([estimate.mean, estimate.sd], [mean, sd], atol=0.04)
    assert np.abs(mean - condition(net, X, Y, noise**2).mean(GRID)).max() > 0.15


@pytest.mark.slow
def test_matthews_network_is_near_gp():
    net, x, grid = Network(3, 1.6**0.5, 0.2**0.5), X / 2**0.5, GRID / 2**0.5
    first, *_, last = sample_posterior(net, x, X, 0.1**0.5, grid, 50, max_sweep_count=200)
    mean, variance = condition(net, x, X, 0.1).predict(grid)
    assert not first.mixed
    assert last.mixed
    assert_allclose([last.mean, last.sd], [mean, variance**0.5], atol=0.1, rtol=0)


@pytest.mark.parametrize(
    ("net", "noise", "width", "message"),
    [
        (Network(11), 0.1, 5, "depth from 1 to 10, not 11"),
        (Network(), 0.0, 5, "noise sd of at least 0.01"),
        (Network(layer_norm=True), 0.1, 5, "neither residual_scale nor layer_norm"),
        (Network(), 0.1, 1_000_000, "Sampling at width 1,000,000 needs"),
    ],
)
def test_input_error(net, noise, width, message):
    with pytest.raises(InputError, match=message):
        next(sample_posterior(net, X, Y, noise, GRID, width))
