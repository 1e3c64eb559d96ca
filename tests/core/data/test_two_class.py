import numpy as np
import pytest

from nngp_core import InputError
from nngp_core.data.two_class import PATTERNS, LabelledPoints, generate_points, hold_out


@pytest.mark.parametrize("pattern", PATTERNS)
def test_classes_separate_without_scatter(pattern):
    x, labels = generate_points(pattern, 300, scatter=0)
    distances = np.linalg.norm(x[labels == 0, None] - x[labels == 1], axis=2)
    assert distances.min() > 0.25


@pytest.mark.parametrize("pattern", PATTERNS)
def test_points_within_extent(pattern):
    assert np.abs(generate_points(pattern, 300, scatter=0.5).x).max() <= 2


def test_xor_labels():
    x, labels = generate_points("xor", 100, scatter=0)
    np.testing.assert_array_equal(labels, x[:, 0] * x[:, 1] > 0)


def test_unknown_pattern_error():
    with pytest.raises(InputError, match="pattern must be one of circle, xor"):
        generate_points("rings", 10)


def test_accuracy_counts_ties_as_half():
    points = LabelledPoints(np.zeros((4, 2)), np.array([0, 1, 1, 1]))
    assert points.compute_accuracy(np.array([-2.0, 0.1, -1.0, 0.0])) == 2.5 / 4


def test_hold_out_by_class():
    labels = np.repeat([0, 1], [7, 10])
    train, test = hold_out(LabelledPoints(np.arange(17.0)[:, None], labels))
    assert test.x.ravel().tolist() == [4, 11, 16]
    assert sorted([*train.x.ravel(), *test.x.ravel()]) == list(range(17))
