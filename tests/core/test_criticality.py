import numpy as np
import pytest
from numpy.testing import assert_allclose

from nngp_core import InputError, Network, critical_sigma_w, criticality, kernel, ntk
from nngp_core.activations import ACTIVATIONS, PiecewiseLinear, resolve_activation
from nngp_core.arrays import correlation
from nngp_core.criticality import (
    classify_regime,
    compute_memory_depth,
    correlation_map,
    fixed_point,
    settled_correlation,
    trace_critical_line,
)
from nngp_core.grids import on_circle
from nngp_core.kernels import layer_kernels
from tests.support.quadrature import integrate_square

BUMP = PiecewiseLinear([(-2, 0), (-1, 0), (0, 2), (1, 0), (2, 0)])  # E[φ²] falls with the variance
# σ_b² and σ_w² on tanh's critical line, by quadrature.
TANH_LINE = [
    (0, 1), (0.01, 1.4242), (0.05, 1.761), (0.1, 1.9861),
    (0.2, 2.2852), (0.5, 2.8432), (1, 3.4432), (2, 4.2664),
]  # fmt: skip
HARD_TANH = PiecewiseLinear([(-2, -1), (-1, -1), (1, 1), (2, 1)])


@pytest.mark.parametrize(
    ("parameters", "name"),
    [
        ((1, 0.5, "erf"), "ordered"),
        ((0.5, 0, "tanh"), "ordered"),
        ((2.5, 0.3, "tanh"), "chaotic"),
        ((1.761**0.5, 0.05**0.5, "tanh"), "near-critical"),
        ((1.2, 0.3, "relu"), "bounded"),
        ((1.0, 0.3, "softplus"), "bounded"),
        ((1.35, 0.1, "elu"), "chaotic"),
    ],
)
def test_regime_with_finite_variance(parameters, name):
    regime = classify_regime(Network(3, *parameters))
    assert regime.name == name
    assert regime.variance == pytest.approx(kernel(Network(200, *parameters), [1.0]).item(), 1e-5)


@pytest.mark.parametrize("parameters", [(4, 0.3, "relu"), (2, 0.3, "gelu"), (1.2, 0, "linear")])
def test_exploding_regime(parameters):
    assert classify_regime(Network(3, *parameters)).name == "exploding"
    assert kernel(Network(100, *parameters), [1.0]) > 1e12


@pytest.mark.parametrize(
    ("sigma_w", "activation"),
    [(2**0.5, "relu"), (np.nextafter(2**0.5, 0), "relu"), (1, "linear"), (1, np.abs)],
)
def test_preserved_variance(sigma_w, activation):
    network = Network(100, sigma_w, 0, activation)
    assert classify_regime(network).variance == pytest.approx(kernel(network, [1.0]).item())
    assert classify_regime(network).preserves_variance


@pytest.mark.parametrize("activation", ["relu", "elu", "gelu"])
def test_linear_growth_on_critical_line(activation):
    assert classify_regime(Network(3, 2**0.5, 2.0, activation)).variance == np.inf


def test_tiny_bias():
    variance = fixed_point(resolve_activation("tanh"), 0.5, 1e-8).variance
    assert variance == pytest.approx(1e-16 / 0.75, rel=1e-6, abs=0)


@pytest.mark.parametrize("activation", ["tanh", "gelu", "silu", "elu", "softplus", BUMP])
@pytest.mark.parametrize(("sigma_w", "sigma_b"), [(0.5, 0), (0.8, 1.5), (1.2, 0.1), (3, 0)])
def test_fixed_point_matches_iteration(activation, sigma_w, sigma_b):
    phi, q = resolve_activation(activation), sigma_w**2 + sigma_b**2
    for _ in range(100):
        q = min(sigma_b**2 + sigma_w**2 * integrate_square(phi.function, q**0.5), 1e12)
    variance, chi = fixed_point(phi, sigma_w, sigma_b)
    assert min(variance[0], 1e12) == pytest.approx(q, rel=1e-5, abs=1e-10)
    assert chi[0] == pytest.approx(sigma_w**2 * integrate_square(phi.derivative, q**0.5), rel=1e-5)


def test_regime_is_independent_of_depth():
    assert classify_regime(Network(depth=0)) == classify_regime(Network(depth=50))


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (Network(layer_norm=True), "plain networks only"),
        (Network(residual_scale=0.5), "plain networks only"),
        (Network(activation=np.sign), "no critical line"),
    ],
)
def test_regime_error(network, message):
    with pytest.raises(InputError, match=message):
        classify_regime(network)


@pytest.mark.parametrize(
    ("sigma_w", "sigma_b", "message"),
    [(0, 0, "sigma_w must be positive"), ([1, 2], [0, 1, 2], "one length, not 2 and 3")],
)
def test_invalid_scales(sigma_w, sigma_b, message):
    with pytest.raises(InputError, match=message):
        fixed_point(Network().phi, sigma_w, sigma_b)


def compute_correlations(network, cosines):
    """Compute the correlation at each layer for each input cosine: (layers, cosines)."""
    x = on_circle(np.arccos([1.0, *cosines]))
    return correlation(np.array(list(layer_kernels(network, x))))[:, 0, 1:]


@pytest.mark.parametrize(("sigma_w", "activation"), [(1.1, "tanh"), (2.5, "tanh"), (2.5, np.tanh)])
def test_depth_scale(sigma_w, activation):
    network = Network(300, sigma_w, 0.3, activation)
    c = compute_correlations(network, [0.5])[:, 0]
    (settled,), (depth_scale,) = settled_correlation(network.phi, sigma_w, 0.3)
    assert settled == pytest.approx(c[-1], abs=1e-6)
    assert depth_scale == pytest.approx(1 / np.log((c[50] - c[-1]) / (c[51] - c[-1])), rel=0.01)


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ((4, 0.3, "relu"), 1),
        ((1, 0, "relu"), 1),
        ((1, 0.3, "linear"), 1),
        ((1.2, 0.3, "linear"), np.nan),
        ((1, 0, "linear"), np.nan),
        ((0.5, 0, "tanh"), np.nan),
    ],
)
def test_limit_without_depth_scale(parameters, expected):
    network = Network(3, *parameters)
    assert_allclose(
        settled_correlation(network.phi, network.sigma_w, network.sigma_b), [[expected], [np.inf]]
    )


@pytest.mark.parametrize("name", ["relu", "tanh", "elu"])
def test_correlation_map(name):
    c, q = np.array([-0.5, 0.2, 0.9]), np.array([1.5**2])
    (actual, slope), (shifted, _) = (
        correlation_map(ACTIVATIONS[name], 1.5, 0.0, q, c + step) for step in (0, 1e-6)
    )
    assert_allclose(actual, compute_correlations(Network(1, 1.5, 0, name), c)[1], atol=1e-6)
    assert_allclose(slope, (shifted - actual) / 1e-6, rtol=1e-4)


@pytest.mark.parametrize(
    "parameters",
    [(4, 0.3, "relu"), (1, 0, "relu"), (1.4, 0.3, "tanh"), (3, 0, "tanh"), (2, 0.3, "silu")],
)
def test_memory_depth(parameters):
    network = Network(60, *parameters)
    gap = np.diff(compute_correlations(network, [0.0, 0.9]))[:, 0]
    depth = compute_memory_depth(network.phi, network.sigma_w, network.sigma_b)
    assert np.ceil(depth) == np.flatnonzero(gap <= 0.05)[0]


def test_memory_depth_limits():
    assert compute_memory_depth(ACTIVATIONS["linear"], [1, 0.1], [0, 2]).tolist() == [np.inf, 0]


@pytest.mark.parametrize("activation", ["tanh", np.tanh])
@pytest.mark.parametrize(("bias_variance", "expected"), TANH_LINE)
def test_tanh_line(activation, bias_variance, expected):
    sigma_w = critical_sigma_w(activation, bias_variance**0.5)
    assert sigma_w**2 == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("activation", "expected"), [("relu", 2), ("leaky_relu", 2 / 1.04), ("linear", 1), (np.abs, 1)]
)
def test_homogeneous_line(activation, expected):
    assert critical_sigma_w(activation, 0.7) ** 2 == pytest.approx(expected)


@pytest.mark.parametrize("q", [0.0, 1e-3, 0.0777, 1.234, 56.7])
def test_erf_line_matches_closed_form(q):
    weight = np.pi / 4 * np.sqrt(1 + 4 * q)
    bias = q - weight * 2 / np.pi * np.arcsin(2 * q / (1 + 2 * q))
    assert critical_sigma_w("erf", bias**0.5) == pytest.approx(weight**0.5, rel=1e-9)


@pytest.mark.parametrize("activation", ["relu", "tanh", "gelu", "elu"])
def test_new_sigma_b_uses_cached_line(monkeypatch, activation):
    expected = critical_sigma_w(activation, 0.9)
    monkeypatch.delattr(criticality, "_solve_scales")
    assert critical_sigma_w(activation, 0.9001) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("activation", ["erf", "sin", "gelu"])
def test_ntk_grows_linearly_on_line(activation):
    sigma_w = critical_sigma_w(activation, 0.8)
    deep, deeper = (Network(depth, sigma_w, 0.8, activation) for depth in (600, 601))
    assert ntk(deeper, [0.1]) - ntk(deep, [0.1]) == pytest.approx(kernel(deep, [0.1]), rel=0.05)


@pytest.mark.parametrize("activation", ["elu", HARD_TANH])
def test_chi_is_one_by_quadrature(activation):
    phi, sigma_w, q = resolve_activation(activation), critical_sigma_w(activation, 0.3), 1.0
    for _ in range(300):
        q = 0.3**2 + sigma_w**2 * integrate_square(phi.function, q**0.5)
    assert sigma_w**2 * integrate_square(phi.derivative, q**0.5) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize(("activation", "minimum"), [("gelu", 0.42), ("silu", 0.75)])
def test_minimum_bias(activation, minimum):
    with pytest.raises(InputError, match=f"raise sigma_b to {minimum} or more"):
        critical_sigma_w(activation, minimum - 0.01)
    for sigma_b in np.linspace(minimum, 2, 5):
        assert 1.4 < critical_sigma_w(activation, sigma_b) < 2**0.5


@pytest.mark.parametrize("activation", ["softplus", np.ones_like, np.zeros_like])
def test_no_critical_line(activation):
    with pytest.raises(InputError, match="none at any sigma_b"):
        critical_sigma_w(activation, 0.5)


@pytest.mark.parametrize("activation", ["relu", "tanh", "gelu", "elu"])
def test_traced_line(activation):
    sigma_w, sigma_b = trace_critical_line(ACTIVATIONS[activation])
    assert np.interp(1.0, sigma_b, sigma_w) == pytest.approx(critical_sigma_w(activation, 1), 1e-4)
