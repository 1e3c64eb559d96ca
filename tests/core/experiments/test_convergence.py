import numpy as np
import pytest

from nngp_core import InputError, Network
from nngp_core.experiments import convergence


@pytest.mark.slow
def test_matthews_table_within_range():
    *_, table = convergence.matthews_table()
    reported = np.array(list(convergence.MATTHEWS_MMD.values()))  # rounded to five decimals
    assert (table.min(axis=0) <= reported + 5e-6).all()
    assert (table.max(axis=0) >= reported - 5e-6).all()


@pytest.mark.slow
def test_slopes_match_theory():
    *_, result = convergence.by_depth(Network(1, 1.3, 0.2))
    means, log_widths = result.curves["depth 1"].mean(axis=1), np.log(convergence.WIDTHS)
    for metric, above_noise in enumerate([slice(None), slice(4), slice(1, 4)]):
        slope = np.polyfit(log_widths[above_noise], np.log(means[above_noise, metric]), 1)[0]
        assert slope == pytest.approx(convergence.THEORETICAL_SLOPES[metric], rel=0.25)


def test_depth_zero_error():
    with pytest.raises(InputError, match="At depth 0 the network has no width"):
        convergence.by_depth(Network(0))
    with pytest.raises(InputError, match="At depth 0 all weights"):
        convergence.by_law(Network(0), alpha=1.5)
