import numpy as np
import pytest

from nngp_core import Network, critical_sigma_w
from nngp_core.experiments.parameter_plane import BestEvidence
from pages.model.settings import NOISE
from pages.views.common import planes


def get_marks(activation):
    network = Network(activation=activation)
    figure = planes.build_plane_figure("plane", "", network, [], description="", critical_line=True)
    return {mark.name: mark for mark in figure.marks}


@pytest.mark.parametrize("activation", ["relu", "tanh", "gelu"])
def test_critical_line(activation):
    line = get_marks(activation)["critical line"]
    assert line.x[30] == pytest.approx(critical_sigma_w(activation, line.y[30]), abs=1e-3)


def test_softplus_has_no_critical_line():
    assert list(get_marks("softplus")) == ["current"]


def test_evidence_limits():
    figure = planes.build_evidence_figure(Network(), -100 + 105 * np.eye(20), 30.0, None)
    assert figure.marks[0].limits == (-25.0, 5.0)


def test_best_button():
    button = planes.build_best_button(BestEvidence(1.5, 0.0, 0.25, -3.0, ()), NOISE)
    assert button.changes == {"sigma_w": "1.5", "sigma_b": "0", "noise": "0.25"}


def test_rounding_marks():
    mask = np.zeros((20, 20))
    mask[19, 0] = 1
    (crosses,) = planes.build_rounding_marks(mask)
    assert (crosses.x.item(), crosses.y.item()) == (0.1, 2.0)
