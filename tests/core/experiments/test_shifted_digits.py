import numpy as np
import pytest

from nngp_core import InputError, Network
from nngp_core.experiments import shifted_digits as experiment


@pytest.mark.parametrize(("shift", "expected"), [(0, [1, 2, 3]), (1, [0, 1, 2]), (-2, [3, 0, 0])])
def test_shift_fills_with_zeros(shift, expected):
    assert experiment.shift_images(np.array([[1, 2, 3]], np.uint8), shift).tolist() == [expected]


def test_depth_zero_similarity_is_pixel_distance():
    digits = experiment.load_example_digits().astype(float)
    images = np.array([*digits, np.pad(digits[3], ((0, 0), (2, 0)))[:, :28]])
    x = sum(images[:, i::2, j::2] for i in (0, 1) for j in (0, 1)).reshape(11, -1)
    distances = 1 - np.corrcoef(x)[3]
    expected = 1 - distances[10] / (distances[:10].sum() / 9)
    similarity = experiment.compute_shift_similarity(Network(0), 3, [2])
    np.testing.assert_allclose(similarity[:2], expected)


@pytest.mark.parametrize("sigma_b", [0.0, 0.3])
def test_pooled_input_layer_is_undefined(sigma_b):
    """Every standardised image has mean 0, so only rounding error could tell them apart."""
    assert np.isnan(experiment.compute_shift_similarity(Network(0, 1.4, sigma_b), 3, [2])[2, 0])


def test_digit_range_error():
    with pytest.raises(InputError, match="digit must be from 0 to 9, not 10"):
        experiment.compute_shift_similarity(Network(), 10)


@pytest.mark.parametrize("row", [0, 1])
def test_recorded_predictions_recompute(row):
    predictions = experiment.predict_shifted(experiment.ARCHITECTURES[row], test_count=40)
    np.testing.assert_array_equal(predictions, experiment.read_predictions()[row, :, ::5])


@pytest.mark.slow
def test_recorded_pooled_predictions_recompute():
    predictions = experiment.predict_shifted("pool", test_count=4)
    np.testing.assert_array_equal(predictions, experiment.read_predictions()[2, :, ::50])


def test_accuracies_use_test_labels():
    labels = experiment.load("mnist").test.spaced(experiment.TEST_COUNT).labels
    expected = (experiment.read_predictions() == labels).mean(axis=2)
    np.testing.assert_array_equal(experiment.read_accuracies(), expected)
