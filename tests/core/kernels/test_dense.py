"""Each fast method against the plain recursion, and the plain recursion against quadrature."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad

from nngp_core import Network, kernel, ntk
from nngp_core.data.images import load
from nngp_core.grids import graded_line, on_circle
from nngp_core.kernels import fixed_point, kernel_and_ntk, layer_kernels, recursion

CLOSED_FORMS = ["relu", "leaky_relu", "tanh", "erf", "gelu", "sin", "linear"]
ARCHITECTURES = [{}, {"residual_scale": 0.5}, {"layer_norm": True}]


def compute_plain_kernels(net, x1, x2):
    x1, x2 = (np.reshape(x, (len(x), -1)) for x in (x1, x2))
    squares = np.mean(x1**2, axis=1)[:, None], np.mean(x2**2, axis=1)[None]
    layers = recursion.propagate_pairs(net, x1 @ x2.T / x1.shape[1], *squares, with_ntk=True)
    return recursion.get_last(layers)


def assert_kernels_close(actual, expected, tolerances):
    for matrix, reference, tolerance in zip(actual, expected, tolerances, strict=True):
        assert_allclose(matrix, reference, rtol=0, atol=tolerance * np.abs(reference).max())


def integrate_tanh_kernels(net, x):
    """Run the recursion with the trapezoidal rule, which converges exponentially for tanh."""
    k = theta = net.sigma_w**2 * np.outer(x, x) + net.sigma_b**2
    for _ in range(net.depth):
        sd = np.sqrt(np.diagonal(k))
        step = 0.3 / max(sd.max(), 0.6)
        z = step * np.arange(-round(7 / step), round(7 / step) + 1)
        weights = np.exp(-z * z / 2) / np.exp(-z * z / 2).sum()
        moments = np.empty((2, *k.shape))
        for i, j in zip(*np.tril_indices(len(x)), strict=True):
            c = 1.0 if i == j else min(k[i, j] / sd[i] / sd[j], 1.0)
            u = np.tanh(sd[i] * z)
            v = np.tanh(sd[j] * (c * z[:, None] + np.sqrt(1 - c * c) * z))
            moments[:, i, j] = moments[:, j, i] = [
                (weights * u) @ v @ weights,
                (weights * (1 - u * u)) @ (1 - v * v) @ weights,
            ]
        k = net.sigma_w**2 * moments[0] + net.sigma_b**2
        theta = k + net.sigma_w**2 * moments[1] * theta
    return k, theta


@pytest.mark.slow
@pytest.mark.parametrize("sigma_w", [0.5, 1, 1.4, 2.5, 4])
@pytest.mark.parametrize("sigma_b", [0, 0.05, 2])
def test_tanh_at_depth_100(sigma_w, sigma_b):
    net, x = Network(100, sigma_w, sigma_b, "tanh"), [-3, 0.3, 0.35]
    assert_kernels_close(kernel_and_ntk(net, x), integrate_tanh_kernels(net, x), (1e-6, 1e-5))


@pytest.mark.parametrize("x2", [30.0, -3.0])
def test_tanh_at_large_inputs(x2):
    def integrand(z):
        return np.tanh(60 * z) * np.tanh(2 * x2 * z) * np.exp(-z * z / 2) / (2 * np.pi) ** 0.5

    expected = 4 * quad(integrand, -9, 9, points=[0], limit=200)[0]
    assert_allclose(kernel(Network(1, 2, 0, "tanh"), [30.0], [x2]), expected, atol=1e-7)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("activation", CLOSED_FORMS)
@pytest.mark.parametrize("parameters", [(3, 1.4, 0.3), (12, 4, 0), (25, 3, 0.3), (100, 1.5, 0.1)])
def test_cosine_table(parameters, activation, architecture):
    net, angles = Network(*parameters, activation, **architecture), np.geomspace(3e-3, 1.57, 40)
    x = on_circle(np.concatenate([[0, np.pi], angles, np.pi - angles]))
    repeated = np.tile(x[:1], (80, 1))  # enough entries to select the table
    actual = [matrix[:1] for matrix in kernel_and_ntk(net, repeated, x)]
    assert_kernels_close(actual, compute_plain_kernels(net, x[:1], x), (1e-6, 1e-6))


def test_cosine_table_follows_closure():
    gains, x = [1.0], on_circle(np.linspace(0, 3, 80))
    net = Network(1, 1.0, 0.0, lambda z: gains[0] * np.abs(z))
    first = kernel(net, x)
    gains[0] = 2.0
    assert_allclose(kernel(net, x), 4 * first)


@pytest.mark.parametrize("residual_scale", [None, 0.7])
@pytest.mark.parametrize("activation", ["linear", lambda z: -0.5 * z])
@pytest.mark.parametrize("depth", [0, 1, 9])
def test_linear_closed_form(depth, activation, residual_scale):
    net = Network(depth, 1.3, 0.4, activation, residual_scale)
    x1, x2 = np.random.default_rng(0).standard_normal((2, 5, 3))
    expected = compute_plain_kernels(net, x1, x2)
    assert_kernels_close(kernel_and_ntk(net, x1, x2), expected, (1e-13, 1e-13))


@pytest.mark.parametrize("activation", ["gelu", "sin", "tanh"])
@pytest.mark.parametrize("point_count", [64, 101, 200])
def test_centred_grid(point_count, activation):
    net, x = Network(2, 1.4, 0.3, activation), np.linspace(-2, 2, point_count)
    assert_kernels_close(kernel_and_ntk(net, x), compute_plain_kernels(net, x, x), (1e-12, 1e-12))


@pytest.mark.parametrize(
    "net",
    [
        Network(70, 1.4, 0.3, "tanh"),
        Network(70, 3, 0, "tanh"),
        Network(70, 0.5, 1, "tanh"),
        Network(70, 1.4, 0.3, "tanh", layer_norm=True),
    ],
)
def test_fixed_point_table(net):
    x = np.append(graded_line(2.0, 41), 0.123)
    variances = recursion.compute_variances(net, x**2)
    assert fixed_point.tabulate_activation(net, variances, 400, True) is not net
    expected = compute_plain_kernels(net, x, x)
    for x2 in (None, x.copy()):  # distinct pairs, then tiles
        actual = kernel_and_ntk(net, x, x2)
        assert_kernels_close(actual, expected, (1e-11, 1e-11))
        assert (actual.nngp[20] == 0).all() == (net.sigma_b == 0)  # x[20] is 0
    assert_allclose(list(layer_kernels(net, x))[-1], expected.nngp, atol=1e-10)


@pytest.mark.parametrize("image_count", [8, 200])
def test_duplicate_images_in_chaotic_phase(image_count):
    net, x = Network(100, 4, 0, "tanh"), load("mnist").test[:image_count].x
    variance = kernel(net, x[:1])[0, 0]
    assert_allclose(np.diagonal(kernel(net, x, x.copy())), variance, rtol=1e-12)
    assert_allclose(np.diagonal(kernel(net, x, -x)), -variance, rtol=1e-12)
    assert_allclose(np.diagonal(ntk(net, x, x.copy())), ntk(net, x[:1])[0, 0], rtol=1e-9)
    assert abs(kernel(net, x[:1], x[1:2])[0, 0]) < 0.01 * variance


def test_parallel_inputs_with_layer_norm():
    x = np.outer([1, 3, -0.7], [0.3, -1.1, 0.9])
    matrix = kernel(Network(300, 2, 0, "sin", layer_norm=True), x)
    assert_allclose(matrix / matrix[0, 0], np.outer([1, 1, -1], [1, 1, -1]), rtol=1e-12)


def test_nearly_equal_inputs():
    x = 1e7 + np.arange(3.0)  # closer than a Gram matrix resolves
    assert_allclose(kernel(Network(1, 1, 0), x, x.copy()), np.outer(x, x) / 2, rtol=1e-13)
