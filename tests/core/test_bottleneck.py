import numpy as np
import pytest
from numpy.testing import assert_array_less

from nngp_core import ConvNetwork, InputError, Network, kernel
from nngp_core.bottleneck import sample_bottleneck
from nngp_core.finite.gaussianity import estimate_joint_kurtosis
from nngp_core.finite.moments import compute_excess_kurtosis

NET, X = Network(3, 1.5, 0.3, "erf"), [-1.0, 0.4, 1.3]


def assert_mean(samples, expected):
    standard_error = samples.std(axis=0) / len(samples) ** 0.5
    assert_array_less(np.abs(samples.mean(axis=0) - expected), 4 * standard_error)


def test_fourth_moment():
    net = Network(1, 1.3, 0)
    f = sample_bottleneck(net, [1.0], units=4, count=60_000)[:, 0]
    assert_mean(f**4 / (3 * kernel(net, [1.0]).item() ** 2), 1 + 5 / 4)


def test_exact_kurtosis_matches_draws():
    net = Network(3, 1.3, 0.5)
    f = sample_bottleneck(net, [0.7], units=2, count=60_000)[:, 0]
    expected = compute_excess_kurtosis(net, 2, 0.7**2, finite_layer=2)
    assert_mean(f**4 / kernel(net, [0.7]).item() ** 2 - 3, expected)


def test_narrow_is_not_gaussian():
    kurtosis = estimate_joint_kurtosis(sample_bottleneck(NET, X, units=1, count=4000))
    assert kurtosis.value > 5 * kurtosis.null_bound


def test_wide_matches_nngp():
    f = sample_bottleneck(NET, X, units=256, count=4000)
    assert_mean(f[:, :, None] * f[:, None, :], kernel(NET, X))
    kurtosis = estimate_joint_kurtosis(f)
    assert abs(kurtosis.value) < 2 * kurtosis.null_bound


@pytest.mark.parametrize(
    ("net", "units", "message"),
    [
        (Network(depth=0), 2, "depth must be at least 1"),
        (Network(layer_norm=True), 2, "needs a plain network"),
        (ConvNetwork(), 2, "fully connected Network"),
        (NET, 0, "units must be .* at least 1"),
    ],
)
def test_invalid_arguments(net, units, message):
    with pytest.raises(InputError, match=message):
        sample_bottleneck(net, X, units)
