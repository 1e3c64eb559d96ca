import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from nngp_core import InputError
from nngp_core.arrays import validate_array, validate_inputs, validate_integer, validate_scale

MASKED = np.ma.array([1.0, 2.0], mask=[False, True])


@pytest.mark.parametrize("dtype", [bool, "boolean", "Int64", "Float64"])
def test_mixed_data_frame(dtype):
    frame = pd.DataFrame({"a": [0.5, 1.5], "b": pd.Series([1, 0]).astype(dtype)})
    assert_array_equal(validate_inputs("x", frame), [[0.5, 1.0], [1.5, 0.0]])


def test_masked_array_without_masked_values():
    assert_array_equal(validate_array("y", np.ma.array([1.0, 2.0], mask=False)), [1.0, 2.0])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (MASKED, "x has masked values"),
        ([MASKED, MASKED], "x has masked values"),
        ([1.0, np.nan], "x must be finite"),
        ([1.0, None], "x must be an array of real numbers"),
        (["1.0"], "x must be an array of real numbers"),
        ([1j], "x must be an array of real numbers"),
        ([[1.0], [1.0, 2.0]], "x must be an array of real numbers"),
        (pd.DataFrame({"a": [0.5], "b": ["1"]}), "x must be an array of real numbers"),
        (pd.DataFrame({"a": [0.5], "b": pd.array([None], dtype="Int64")}), "none missing"),
        (np.zeros((2, 2, 2)), r"x must have shape \(n, d\)"),
        (np.zeros((2, 3)), "x must have 1 columns to match, not 3"),
    ],
)
def test_validate_inputs_error(values, message):
    with pytest.raises(InputError, match=message):
        validate_inputs("x", values, like=np.zeros((1, 1)))


@pytest.mark.parametrize("value", [True, 1.0, -1, "2"])
def test_validate_integer_error(value):
    with pytest.raises(InputError, match="depth must be an integer of at least 0"):
        validate_integer("depth", value)


@pytest.mark.parametrize("value", [True, 0, -1.0, np.nan, 1e200, "2"])
def test_validate_scale_error(value):
    with pytest.raises(InputError, match="sigma_w must be a number from 1e-150 to 1e150"):
        validate_scale("sigma_w", value)
