import pytest

from nngp_core import InputError
from pages.model.lessons.grading import is_within_tolerance, parse_response
from pages.model.lessons.lesson import ReadoutCheck

ABSOLUTE, RELATIVE = ReadoutCheck("", 0.01, False, 1), ReadoutCheck("", 2, True, 1)


@pytest.mark.parametrize(
    ("check", "response", "readout", "expected"),
    [
        (ABSOLUTE, "0.51", "0.50", True),
        (ABSOLUTE, "0.511", "0.50", False),
        (ABSOLUTE, "1/2", "**0.5** ± 0.1", True),
        (ABSOLUTE, "1,327", "σ_w = 1.327", True),
        (ABSOLUTE, "1,327", "1,327", True),
        (ABSOLUTE, "-1.1", "−1.10", True),
        (ABSOLUTE, "1.1", "−1.10", False),
        (ABSOLUTE, "92.3", "92.3%", True),
        (ABSOLUTE, "92.3 %", "92.3%", True),
        (ABSOLUTE, "0.923", "92.3%", True),
        (ABSOLUTE, "0.923%", "92.3%", False),
        (ABSOLUTE, "50%", "0.5", True),
        (ABSOLUTE, "50", "0.5", False),
        (RELATIVE, "1.22e-15", "1.2 × 10⁻¹⁵", True),
        (RELATIVE, "0", "1.2 × 10⁻¹⁵", False),
        (RELATIVE, "−205", "−200", False),
    ],
)
def test_tolerance(check, response, readout, expected):
    assert is_within_tolerance(check, response, readout) is expected


@pytest.mark.parametrize("text", ["", "two", "nan", "inf", "1e999", "1/0", "1/", "=1+1", "1 2"])
def test_invalid_response(text):
    with pytest.raises(InputError, match="Enter a number"):
        parse_response(text)
