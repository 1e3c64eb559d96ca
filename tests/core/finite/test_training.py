import numpy as np
import pytest
from numpy.testing import assert_allclose

from nngp_core import ConvNetwork, InputError, Network, ntk
from nngp_core.activations import ACTIVATIONS
from nngp_core.finite.training import Adam, TrainableEnsemble, get_optimiser


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("ntk_parameterisation", [False, True])
def test_gradients_match_finite_differences(activation, ntk_parameterisation):
    x, y = np.random.default_rng(0).normal(size=(2, 5, 2))
    net = Network(2, 1.4, 0.3, activation)
    model = TrainableEnsemble(net, (2, 3, 2), 2, 0, ntk_parameterisation, np.float64)
    _, gradients = model.compute_loss_and_gradients(x, y)
    for parameter, gradient in zip(model.parameters, gradients, strict=True):
        for index in np.ndindex(parameter.shape):
            losses = []
            for increment in (1e-6, -2e-6, 1e-6):
                parameter[index] += increment
                losses.append(np.sum((model(x) - y) ** 2) / 10)
            assert gradient[index] == pytest.approx((losses[0] - losses[1]) / 2e-6, abs=1e-6)


def test_wide_jacobian_gives_ntk():
    net, x = Network(2, 1.4, 0.5, "erf"), np.array([[-1.0], [0.0], [1.0]])
    model = TrainableEnsemble(net, (1, 500, 1), 8, 0, True, np.float64)
    gradients = (model.compute_loss_and_gradients(row, model(row) - 1)[1] for row in x[:, None])
    jacobian = np.array([np.concatenate([g.ravel() for g in row]) for row in gradients])
    assert_allclose(jacobian @ jacobian.T / 8, ntk(net, x), atol=0.2)


def test_adam_matches_definition():
    rng = np.random.default_rng(0)
    actual, expected, m, v = np.ones(4), np.ones(4), 0, 0
    adam = Adam([actual])
    for t in range(1, 20):
        g = rng.normal(size=4)
        m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
        expected -= 0.1 * m / (1 - 0.9**t) / np.sqrt(v / (1 - 0.999**t))
        adam.step([g], 0.1)
    assert_allclose(actual, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("net", "width", "message"),
    [
        (Network(), 10_000, "the limit is 30,000,000"),
        (Network(layer_norm=True), 5, "neither residual_scale nor layer_norm"),
        (Network(residual_scale=1), 5, "neither residual_scale nor layer_norm"),
        (ConvNetwork(), 5, "fully connected Network"),
    ],
)
def test_unsupported_network_error(net, width, message):
    with pytest.raises(InputError, match=message):
        TrainableEnsemble(net, (1, width, 1))


def test_unknown_optimiser_error():
    with pytest.raises(InputError, match="optimiser must be one of sgd, adam"):
        get_optimiser("lion")
