import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from nngp_core import InputError
from nngp_core.activations import PiecewiseLinear, resolve_activation

CURVE = PiecewiseLinear([(1, 3), (-1, 0), (0, 1)])
Z = np.array([-5, -0.5, 0.5, 5])


def test_values():
    assert_allclose(CURVE(Z), [-4, 0.5, 2, 11])


def test_derivative():
    assert_allclose(resolve_activation(CURVE).derivative(Z), [1, 1, 2, 2], rtol=0)


def test_float32():
    assert CURVE(Z.astype(np.float32)).dtype == np.float32


@pytest.mark.parametrize("copy", [lambda c: eval(repr(c)), lambda c: pickle.loads(pickle.dumps(c))])
def test_round_trip(copy):
    assert copy(CURVE) in {CURVE}
    assert resolve_activation(copy(CURVE)) in {resolve_activation(CURVE)}


@pytest.mark.parametrize(
    ("knots", "message"),
    [
        ([(0, 0)], r"2 to 100 pairs .* shape \(1, 2\)"),
        ([0, 1, 2], r"2 to 100 pairs .* shape \(3,\)"),
        ([(0, 0), (0, 1)], "z = 0 is repeated"),
        ([(0, 0), (1, np.nan)], "knots must be finite"),
    ],
)
def test_invalid_knots(knots, message):
    with pytest.raises(InputError, match=message):
        PiecewiseLinear(knots)
