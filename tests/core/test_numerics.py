import math
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special

from nngp_core import Network, condition, numerics
from nngp_core.runtime.paths import DASHBOARD


@pytest.fixture(params=[True, False], ids=["scipy", "numpy"])
def backend(request, monkeypatch):
    monkeypatch.setattr(numerics, "HAS_SCIPY", request.param)


@pytest.mark.usefixtures("backend")
class TestBackends:
    def test_erf(self):
        z = np.append(np.linspace(-7, 7, 10_007), [0.0, 1e300, -np.inf, np.nan])
        assert_allclose(numerics.erf(z), [math.erf(value) for value in z], rtol=0, atol=1e-12)

    def test_erf_near_zero(self):
        assert_allclose(numerics.erf(np.array([1e-200, -1e-9])), special.erf([1e-200, -1e-9]))

    def test_normal_cdf(self):
        z = np.linspace(-9, 9, 1001)
        assert_allclose(numerics.normal_cdf(z), special.ndtr(z), rtol=0, atol=1e-12)

    @pytest.mark.parametrize("function", [numerics.erf, numerics.normal_cdf])
    def test_float32_is_preserved(self, function):
        assert function(np.ones(3, np.float32)).dtype == np.float32

    def test_normal_quantile(self):
        probabilities = [[0.0, 1e-300, 0.025], [0.5, 0.9, 1.0]]
        assert_allclose(numerics.normal_quantile(probabilities), special.ndtri(probabilities))

    @pytest.mark.parametrize("transpose", [False, True])
    @pytest.mark.parametrize("shape", [(1, 1), (40, 3), (150, 3), (150, 40), (5, 0)])
    def test_solve_triangular(self, shape, transpose):
        rng = np.random.default_rng(0)
        lower = np.tril(rng.normal(size=(shape[0], shape[0]))) + 20 * np.eye(shape[0])
        x = rng.normal(size=shape)
        b = (lower.T if transpose else lower) @ x
        numerics.solve_triangular(lower, b, transpose)
        assert_allclose(b, x, atol=1e-12)


@pytest.mark.slow
def test_posterior_without_native_packages():
    script = """
import sys
sys.modules.update(scipy=None, threadpoolctl=None, psutil=None, pandas=None)
import numpy as np
from nngp_core import Network, condition
from nngp_core.runtime import limits
limits.IS_BROWSER = True
x = np.linspace(-1, 1, 600)
print(*np.ravel(condition(Network(activation="gelu"), x, np.sin(3 * x), 0.01).predict([0.3])))
"""
    output = subprocess.check_output([sys.executable, "-c", script], cwd=DASHBOARD, text=True)
    x = np.linspace(-1, 1, 600)
    expected = condition(Network(activation="gelu"), x, np.sin(3 * x), 0.01).predict([0.3])
    assert_allclose(np.array(output.split(), dtype=float), np.ravel(expected), rtol=1e-6)


@pytest.mark.parametrize(("center", "expected"), [(1.0, 1.0), (-5.0, -3.0), (20.0, 9.0)])
def test_minimize_scalar(center, expected):
    actual = numerics.minimize_scalar(lambda x: abs(x - center), -3, 9)
    assert actual == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("high", "expected"), [(2.0, [1.0, 1.0]), (0.5, [0.5, 0.25])])
def test_minimize_bounded(high, expected):
    best = numerics.minimize_bounded(optimize.rosen, [-1, 0], -2, high, 500, 1e-10, 1e-7)
    assert_allclose(best.point, expected, atol=1e-3)


def test_minimize_bounded_avoids_undefined_region():
    best = numerics.minimize_bounded(lambda p: -p[0] if p[0] < 1 else math.inf, [0.0], -5, 5)
    assert best.value == -best.point[0]
    assert 0.5 < best.point[0] < 1


def test_minimize_bounded_with_undefined_start():
    assert numerics.minimize_bounded(lambda p: math.inf, [0.0], -1, 1).value == math.inf


@pytest.mark.usefixtures("backend")
def test_tiled_posterior_matches_textbook():
    x, y = np.split(np.random.default_rng(0).standard_normal((600, 41)), [40], axis=1)
    matrix = 1.5**2 * x @ x.T / 40 + 0.5**2
    weights = np.linalg.solve(matrix[:550, :550] + np.eye(550), matrix[:550, 550:])
    mean, variance = condition(Network(0, 1.5, 0.5), x[:550], y[:550], 1.0).predict(x[550:])
    assert_allclose(mean, weights.T @ y[:550], atol=1e-10)
    assert_allclose(variance, np.diagonal(matrix[550:, 550:] - matrix[550:, :550] @ weights))
