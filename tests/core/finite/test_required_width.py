import math

import numpy as np
import pytest

from nngp_core import InputError, Network
from nngp_core.finite.required_width import (
    compute_variance_error,
    estimate_variance_error,
    sample_own_variances,
)


@pytest.mark.parametrize("depth", [1, 3, 100])
@pytest.mark.parametrize(("activation", "factor"), [("relu", 5), ("linear", 2)])
def test_width_without_biases(activation, factor, depth):
    # The squared error is (1 + factor / width)^depth − 1.
    expected = math.ceil(factor / ((1 + 0.07**2) ** (1 / depth) - 1))
    assert compute_variance_error(Network(depth, 1.3, 0.0, activation)).find_width(0.07) == expected


@pytest.mark.parametrize("net", [Network(), Network(100, 4.0, 0.3), Network(100, 0.1, 0.0)])
def test_leading_term_matches_exact_moments(net):
    error = compute_variance_error(net)
    assert error.coefficient == pytest.approx(10**9 * error(10**9) ** 2, rel=1e-3)


@pytest.mark.parametrize(
    "net",
    [
        Network(3, 1.3, 0.4, "relu"),
        Network(4, 2.0, 0.3, "tanh"),
        Network(3, 1.5, 0.2, "gelu"),
        Network(2, 4.0, 0.0, "sin"),
    ],
)
def test_error_at_required_width_matches_simulation(net):
    error = compute_variance_error(net)
    ratios = sample_own_variances(net, error.find_width(0.15), 2000) / error.limit
    assert np.sqrt(np.mean((ratios - 1) ** 2)) == pytest.approx(0.15, rel=0.08)


@pytest.mark.parametrize(("depth", "width"), [(0, 1), (3, 3), (20, 10), (100, 10_000)])
def test_estimate_matches_relu_formula(depth, width):
    error = estimate_variance_error(Network(depth, 0.1, 0.0), width)
    assert error == pytest.approx(((1 + 5 / width) ** depth - 1) ** 0.5, rel=1e-3)


@pytest.mark.parametrize("activation", ["tanh", "sin", "gelu", "softplus"])
def test_estimate_matches_simulation_of_narrow_network(activation):
    net, generator = Network(2, 1.4, 0.3, activation), np.random.default_rng(0)
    variances = np.full((200_000, 1), 1.4**2 + 0.3**2)
    for _ in range(net.depth):
        units = net.phi.function(variances**0.5 * generator.standard_normal((len(variances), 5)))
        variances = 0.3**2 + 1.4**2 * np.mean(units**2, axis=1, keepdims=True)
    expected = np.sqrt(np.mean((variances / compute_variance_error(net).limit - 1) ** 2))
    assert estimate_variance_error(net, 5) == pytest.approx(expected, rel=0.05)


def test_depth_zero_has_no_error():
    error = compute_variance_error(Network(0, activation="tanh"))
    assert (error(1), error.find_width(0.01)) == (0.0, 1)


def test_zero_output_error():
    with pytest.raises(InputError, match="variance falls below"):
        compute_variance_error(Network(1, 1.0, 0.0, np.zeros_like))


def test_residual_network_error():
    with pytest.raises(InputError, match="residual"):
        compute_variance_error(Network(residual_scale=0.5))
