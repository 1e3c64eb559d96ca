import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nngp_core import InputError
from nngp_core.grids import graded_line, on_circle


def test_graded_line_is_symmetric():
    assert_array_equal(graded_line(2.0), -graded_line(2.0)[::-1])


def test_graded_line_is_densest_at_zero():
    assert (np.diff(graded_line(2.0)[50:], n=2) > 0).all()


def test_graded_line_point_count_error():
    with pytest.raises(InputError, match=r"points must be .* at least 3"):
        graded_line(2.0, points=1)


def test_on_circle_inner_products():
    angles = np.linspace(0, 6, 7)
    assert_allclose(on_circle(angles) @ on_circle([0.0])[0] / 2, np.cos(angles))
