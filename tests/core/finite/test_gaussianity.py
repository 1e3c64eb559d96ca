import numpy as np
import pytest

from nngp_core.finite.gaussianity import (
    estimate_excess_kurtosis,
    estimate_joint_kurtosis,
    estimate_kurtosis_error,
    estimate_mmd_squared,
)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("scale", [1e-150, 1, 1e150])
def test_excess_kurtosis(scale):
    draws = scale * np.array([[1.0, 2.0, 0.0], [-1.0, 0.0, 0.0]])
    assert estimate_excess_kurtosis(draws) == pytest.approx([-2, -1, 0])


def test_kurtosis_error(rng):
    draws = rng.laplace(size=(5000, 400))
    expected = estimate_excess_kurtosis(draws).std()
    assert np.mean(estimate_kurtosis_error(draws) ** 2) ** 0.5 == pytest.approx(expected, rel=0.15)


def test_joint_kurtosis_error(rng):
    estimates = [estimate_joint_kurtosis(rng.laplace(size=(3000, 2))) for _ in range(300)]
    values, errors, *_ = np.transpose(estimates)
    assert np.mean(errors**2) ** 0.5 == pytest.approx(values.std(), rel=0.15)


def test_null_bound_coverage(rng):
    estimates = [estimate_joint_kurtosis(rng.standard_normal((2000, 2))) for _ in range(300)]
    assert 0.9 < np.mean([abs(e.value) < e.null_bound for e in estimates]) < 0.99


def test_joint_kurtosis_with_gaussian_marginals(rng):
    z = rng.standard_normal(20_000)
    draws = np.column_stack([z, z * rng.choice([-1, 1], len(z))])  # E|f|⁴ = 4 E z⁴ = 12
    assert estimate_joint_kurtosis(draws).value == pytest.approx(4, abs=0.5)


@pytest.mark.parametrize(("scales", "expected"), [([1, 2], 1), ([1, 0], 1), ([0, 0], 0)])
def test_degenerate_dimensions(rng, scales, expected):
    assert estimate_joint_kurtosis(rng.standard_normal((50, 1)) * scales).dimensions == expected


def test_mmd_matches_two_sample_estimator(rng):
    f, g = rng.standard_t(3, (1500, 2)), rng.standard_normal((1500, 2)) * [0.5, 1]

    def average_kernel(a, b):
        return np.exp(-np.sum((a[:, None] - b) ** 2, axis=2) / 2)[~np.eye(1500, dtype=bool)].mean()

    expected = average_kernel(f, f) + average_kernel(g, g) - 2 * average_kernel(f, g)
    assert estimate_mmd_squared(f, np.diag([0.25, 1]), 1.0) == pytest.approx(expected, rel=0.15)
