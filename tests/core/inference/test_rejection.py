import numpy as np
import pytest
from scipy.stats import kstest

from nngp_core import InputError
from nngp_core.inference.rejection import select_posterior_draws

DRAWS = np.random.default_rng(0).standard_normal((50_000, 2))


def test_conjugate_posterior():
    accepted = DRAWS[select_posterior_draws(DRAWS[:, :1], [1.0], noise=0.5), 0]
    assert kstest((accepted - 0.8) / 0.2**0.5, "norm").pvalue > 1e-3


def test_further_observation_only_removes_draws():
    one = select_posterior_draws(DRAWS[:, :1], [1.0], noise=0.5)
    two = select_posterior_draws(DRAWS, [1.0, 0.0], noise=0.5)
    assert one[two].all()


def test_no_observations():
    assert select_posterior_draws(DRAWS[:, :0], [], noise=0.5).all()


@pytest.mark.parametrize(
    ("y", "noise", "message"), [([1.0], 0.5, "must have shapes"), ([1.0, 2.0], 0.0, "noise must")]
)
def test_argument_errors(y, noise, message):
    with pytest.raises(InputError, match=message):
        select_posterior_draws(DRAWS, y, noise)
