import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from nngp_core.inference.calibration import fit_calibration


@pytest.mark.parametrize("slope", [0.5, 8.0])
def test_recovers_true_probabilities(slope):
    rng = np.random.default_rng(0)
    scores = rng.random((5000, 3))
    expected = softmax(slope * scores + [1.0, 0.0, -1.0], axis=1)
    labels = rng.multinomial(1, expected).argmax(axis=1)
    actual = fit_calibration(scores, labels).predict_probabilities(scores)
    assert_allclose(actual, expected, atol=0.05)


def test_separable_classes_are_not_certain():
    labels = np.array([0, 1, 0, 1])
    probabilities = fit_calibration(np.eye(2)[labels], labels).predict_probabilities(np.eye(2))
    assert 0.9 < probabilities[0, 0] < 0.999
