import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from nngp_core.activations import ACTIVATIONS, PiecewiseLinear, resolve_activation
from tests.support.quadrature import integrate_pair, integrate_square

# Standard deviations and correlation.
CASES = np.array([
    (1e-4, 2e-4, 0.6), (0.1, 3.0, -0.4), (0.7, 0.7, 1.0), (1.0, 1.0, 0.9999), (1.3, 1.32, 0.999),
    (1.5, 1.45, -0.9995), (0.9, 1.8, 0.99999), (2.0, 1.0, -1.0), (2.5, 2.6, 0.97), (3.0, 4.0, 0.1),
    (6.0, 6.1, 0.9999), (30.0, 40.0, -0.95), (1000.0, 1000.0, 0.9999995),
])  # fmt: skip
ZIGZAG = PiecewiseLinear([(-3, 1), (-2, -1), (-1, 1.5), (0, 0), (1, 2), (2, -2), (3, 0)])

# The function, its derivative (None if it has no NTK) and its kinks.
CUSTOM = {
    "relu": (lambda z: np.maximum(z, 0), lambda z: 1.0 * (z > 0), []),
    "abs": (np.abs, np.sign, []),
    "hard_tanh": (lambda z: np.clip(z, -1, 1), lambda z: 1.0 * (np.abs(z) < 1), [-1, 1]),
    "elu": (
        lambda z: np.where(z > 0, z, np.exp(np.minimum(z, 0)) - 1),
        lambda z: np.exp(np.minimum(z, 0)),
        [],
    ),
    "relu6": (lambda z: np.clip(z, 0, 6), lambda z: 1.0 * (z > 0) * (z < 6), [6]),
    "tanh": (np.tanh, lambda z: 1 - np.tanh(z) ** 2, []),
    "swish": (lambda z: z * expit(z), lambda z: expit(z) * (1 + z * expit(-z)), []),
    "hard_swish": (
        lambda z: z * np.clip(z + 3, 0, 6) / 6,
        lambda z: np.where(np.abs(z) < 3, z / 3 + 0.5, z > 0),
        [-3, 3],
    ),
    "zigzag": (ZIGZAG, ZIGZAG.derivative, ZIGZAG.kinks),
    "step": (lambda z: 1.0 * (z > 0), None, []),
    "shifted_step": (lambda z: np.where(z > 0.7, 1.0, -0.5), None, [0.7]),
    "threshold": (lambda z: z * (z > 1), None, [1]),
}


def measure_error(actual, function, cases, kinks=()):
    """Compute the largest error, relative to the Cauchy-Schwarz bound on the expectation."""
    expected = [integrate_pair(function, *case, kinks) for case in cases]
    squares = [[integrate_square(function, sd, kinks) for sd in case[:2]] for case in cases]
    return np.max(np.abs(actual - expected) / (np.sqrt(np.prod(squares, axis=1)) + 1e-30))


def compute_expectations(phi, cases, with_derivative):
    sd1, sd2, correlation = cases.T
    return phi.expect(correlation * sd1 * sd2, sd1**2, sd2**2, with_derivative)


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_builtin_expectations(name):
    phi = ACTIVATIONS[name]
    cases = (
        CASES[:-3] if name == "sin" else CASES[:-1]
    )  # the oracle cannot resolve fast oscillation
    value, slope = compute_expectations(phi, cases, True)
    assert measure_error(value, phi.function, cases) < 1e-6
    assert measure_error(slope, phi.derivative, cases) < 1e-6


@pytest.mark.parametrize("name", CUSTOM)
def test_custom_expectations(name):
    function, derivative, kinks = CUSTOM[name]
    value, slope = compute_expectations(resolve_activation(function), CASES, bool(derivative))
    assert measure_error(value, function, CASES, kinks) < 1e-4
    if derivative:
        assert measure_error(slope, derivative, CASES, kinks) < 1e-4


def test_tanh_mixture_accuracy():
    value, slope = compute_expectations(ACTIVATIONS["tanh"], CASES[:-1], True)
    for actual, function in ((value, np.tanh), (slope, CUSTOM["tanh"][1])):
        expected = [integrate_pair(function, *case) for case in CASES[:-1]]
        assert_allclose(actual, expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize("variance", [1e-9, 0.5, 50.0, 1e4])
def test_sin_expectations(variance):
    k, q = variance * np.array([-1.0, 0.3, 1.0]), np.array([variance])
    value, slope = ACTIVATIONS["sin"].expect(k, q, q, True)
    dominant = np.exp(np.abs(k) - q) / 2
    assert_allclose(value, -np.sign(k) * dominant * np.expm1(-2 * np.abs(k)), rtol=1e-9)
    assert_allclose(slope, dominant * (1 + np.exp(-2 * np.abs(k))), rtol=1e-9)


def test_oscillating_function():
    cases = np.array([(1.0, 2.0, 0.5), (9.0, 9.1, 0.9999), (12.0, 12.0, -0.999)])
    actual = compute_expectations(resolve_activation(np.sin), cases, True)
    assert_allclose(actual, compute_expectations(ACTIVATIONS["sin"], cases, True), atol=1e-5)


def test_exponential_function():
    cases = np.array([(0.5, 1.0, -0.5), (2.0, 2.5, 0.9)])
    sd1, sd2, correlation = cases.T
    expected = np.exp((sd1**2 + sd2**2) / 2 + correlation * sd1 * sd2)
    value, _ = compute_expectations(resolve_activation(np.exp), cases, False)
    assert_allclose(value, expected, rtol=1e-5)


@pytest.mark.parametrize("name", ["softplus", "elu"])
def test_zero_variance(name):
    phi, zero = ACTIVATIONS[name], np.zeros(1)
    assert_allclose(phi.expect(zero, zero, zero, False)[0], phi.function(zero) ** 2, rtol=1e-6)


@pytest.mark.parametrize(("variance", "limit"), [(1e-200, "linear"), (1e200, "relu")])
def test_extreme_variance(variance, limit):
    k, q = variance * np.array([-0.5, 0.2, 1.0]), np.array([variance])
    expected, _ = ACTIVATIONS[limit].expect(k, q, q, False)
    assert_allclose(ACTIVATIONS["elu"].expect(k, q, q, False)[0], expected, rtol=1e-5)


def test_broadcasting():
    x = np.random.default_rng(0).standard_normal((2, 70, 3))
    k = x @ x.mT
    q = np.diagonal(k, axis1=1, axis2=2)
    arguments = (k, q[:, :, None], q[:, None, :])
    flat = [array.ravel()[::97] for array in np.broadcast_arrays(*arguments)]
    stacked, _ = ACTIVATIONS["silu"].expect(*arguments, False)
    assert_allclose(stacked.ravel()[::97], ACTIVATIONS["silu"].expect(*flat, False)[0], atol=1e-13)


@pytest.mark.parametrize("name", ["silu", "elu", "softplus"])
def test_positive_semidefinite(name):
    x = np.linspace(-2, 2, 101)
    k = 0.1 + 2 * np.outer(x, x)
    value, _ = ACTIVATIONS[name].expect(k, np.diagonal(k)[:, None], np.diagonal(k)[None], False)
    assert np.linalg.eigvalsh(value)[0] > -1e-8 * value.max()
