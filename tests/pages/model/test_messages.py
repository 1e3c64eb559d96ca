import re

import pytest

from nngp_core import InputError, Network, condition, critical_sigma_w, kernel
from nngp_core.data import cifar
from pages.model.messages import describe_error
from pages.views.catalog import PAGES
from tests.support.session import Client

CODE_NAME = re.compile(r"sigma|[a-z]_[a-z]|float64|jitter|`|nngp ")


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        (
            {"sigma_w": "9"},
            "“Weight scale σw” must be a number from 0.1 to 4, not “9”. Using “1.41421”.",
        ),
        (
            {"sigma_w_squared": "99"},
            "“Weight scale σw²” must be a number from 0.01 to 16, not “99”. Using “2”.",
        ),
        (
            {"stage": "x"},
            "“Before or after the data” must be one of Prior, Posterior, not “x”. "
            "Using “Posterior”.",
        ),
        (
            {"points_lines": "0 1\n\n1 x"},
            "“Points” did not change. Line 3 must be two numbers, with x from -1.5 to 1.5 and y "
            "from -4 to 4.",
        ),
        (
            {"points_lines": "0 1\n" * 101},
            "“Points” did not change. There can be up to 100 lines, not 101.",
        ),
    ],
)
def test_invalid_setting(changes, expected):
    client = Client(PAGES, "regression?sigma_w_squared=2").change(**changes)
    assert client.get_text("notices") == expected


@pytest.mark.parametrize(
    ("raise_error", "expected"),
    [
        (lambda _: kernel(Network(100, 1e3), [1.0]), "lower depth, σ_w or"),
        (lambda _: critical_sigma_w("gelu", 0.05), "at σ_b = 0.05"),
        (
            lambda _: condition(Network(0), [0, 1, 2], [0, 1, 0]),
            "Raise the noise, or choose a network that distinguishes these inputs.",
        ),
        (cifar.read_images, "download the images"),
    ],
)
def test_engine_error_has_no_code_names(raise_error, expected, tmp_path):
    with pytest.raises(InputError) as raised:
        raise_error(tmp_path)
    assert CODE_NAME.search(str(raised.value))
    assert expected in describe_error(raised.value)
    assert not CODE_NAME.search(describe_error(raised.value))
