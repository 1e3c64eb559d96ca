import numpy as np
import pytest

from nngp_core import Network, critical_sigma_w, kernel, ntk
from nngp_core.arrays import correlation
from nngp_core.criticality import regime, settled_correlation
from nngp_core.grids import on_circle
from nngp_core.kernels import layer_kernels

TANH = {
    0: 1,
    0.01: 1.4242,
    0.05: 1.761,
    0.1: 1.9861,
    0.2: 2.2852,
    0.5: 2.8432,
    1: 3.4432,
    2: 4.2664,
}


@pytest.mark.parametrize(("bias_variance", "weight_variance"), TANH.items())
def test_tanh_line_matches_calculated_values(bias_variance, weight_variance):
    assert critical_sigma_w("tanh", bias_variance**0.5) ** 2 == pytest.approx(
        weight_variance, abs=1e-4
    )


@pytest.mark.parametrize(
    ("activation", "expected"), [("relu", 2), ("leaky_relu", 2 / 1.04), ("linear", 1)]
)
def test_rectifiers_are_critical_where_the_variance_holds(activation, expected):
    assert critical_sigma_w(activation, 0.7) ** 2 == pytest.approx(expected)


@pytest.mark.parametrize("activation", ["erf", "sin", "gelu"])
def test_on_the_line_the_ntk_grows_by_the_kernel_each_layer(activation):
    sigma_w = critical_sigma_w(activation, 0.8)
    deep, deeper = (Network(depth, sigma_w, 0.8, activation) for depth in (600, 601))
    growth = ntk(deeper, [0.1]) - ntk(deep, [0.1])
    assert growth == pytest.approx(kernel(deep, [0.1]), rel=0.05)


def test_gelu_has_no_stable_line_at_small_bias():
    with pytest.raises(ValueError, match="sigma_b"):
        critical_sigma_w("gelu", 0.3)


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ((1, 0.5, "erf"), "ordered"),
        ((0.5, 0, "tanh"), "ordered"),
        ((2.5, 0.3, "tanh"), "chaotic"),
        ((1.761**0.5, 0.05**0.5, "tanh"), "near-critical"),
        ((1.2, 0.3, "relu"), "bounded"),
        ((4, 0.3, "relu"), "exploding"),
        ((2, 0.3, "gelu"), "exploding"),
        ((1.2, 0, "linear"), "exploding"),
    ],
)
def test_regime_is_named_and_its_variance_is_where_depth_leads(settings, name):
    found, deep = regime(Network(3, *settings)), kernel(Network(200, *settings), [1.0])[0, 0]
    assert found.name == name
    assert deep > 1e12 if name == "exploding" else found.variance == pytest.approx(deep, abs=1e-8)


@pytest.mark.parametrize("sigma_w", [1.1, 2.5])
def test_depth_scale_is_the_rate_at_which_the_recursion_settles(sigma_w):
    net = Network(300, sigma_w, 0.3, "tanh")
    c = correlation(np.array(list(layer_kernels(net, on_circle(np.array([0.0, 1.0]))))))[:, 0, 1]
    (settled,), (scale,) = settled_correlation(net.phi, np.array([sigma_w]), np.array([0.3]))
    assert settled == pytest.approx(c[-1], abs=1e-6)
    assert scale == pytest.approx(1 / np.log((c[50] - c[-1]) / (c[51] - c[-1])), rel=0.01)
