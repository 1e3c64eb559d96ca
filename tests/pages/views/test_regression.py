import numpy as np
import pytest

from nngp_core import Network, kernel
from nngp_core.data.examples import SINE_WITH_GAP, split_points
from nngp_core.experiments.parameter_plane import BestEvidence
from nngp_core.grids import graded_line
from nngp_core.kernels import NNGP
from pages.model.view import Alert
from tests.support.views import check_snippet, get_figure, get_mark, get_readout

NETWORK = Network(3, 2.5, 0.3, "tanh")
FUNCTION_BAND, MEASUREMENT_BAND = "the function, ±2 sd", "a new measurement, ±2 sd"
EVIDENCE_READOUT = "Log evidence (higher is better)"


@pytest.fixture(scope="module")
def reference():
    """The default posterior's mean, variance and log evidence, from the textbook formulas."""
    (x, y), grid = split_points(SINE_WITH_GAP), graded_line(1.5)
    covariance, cross = kernel(NETWORK, x) + 0.01 * np.eye(len(x)), kernel(NETWORK, x, grid)
    inverse = np.linalg.inv(covariance)
    variance = np.diagonal(kernel(NETWORK, grid) - cross.T @ inverse @ cross)
    log_evidence = -(y @ inverse @ y + np.linalg.slogdet(2 * np.pi * covariance)[1]) / 2
    return cross.T @ inverse @ y, variance, log_evidence


@pytest.mark.parametrize(("name", "noise_variance"), [(FUNCTION_BAND, 0), (MEASUREMENT_BAND, 0.01)])
def test_bands(show, reference, name, noise_variance):
    mean, variance, _ = reference
    expected = mean + np.outer([-2, 2], np.sqrt(variance + noise_variance))
    np.testing.assert_allclose(get_mark(show("regression"), "posterior", name).y, expected, 0, 1e-6)


@pytest.mark.parametrize("stage", ["prior", "posterior"])
def test_evidence_readout(show, reference, stage):
    readout = get_readout(show(f"regression?stage={stage}"), EVIDENCE_READOUT)
    assert readout.value == pytest.approx(reference[2])


def test_answer_names_largest_sd(show, reference):
    assert (
        f"least sure, ±{2 * np.sqrt(reference[1].max()):.2g}, at x = 0.00"
        in show("regression").answer
    )


@pytest.mark.parametrize("query", ["stage=prior", "points="])
def test_prior_band(show, query):
    band = get_mark(show(f"regression?{query}"), "posterior", FUNCTION_BAND)
    sd = np.sqrt(np.diagonal(kernel(NETWORK, graded_line(1.5))))
    np.testing.assert_allclose(band.y, [-2 * sd, 2 * sd])


def test_stage_keeps_axes(show):
    prior, posterior = (show(f"regression?stage={s}").figures[0] for s in ("prior", "posterior"))
    assert prior.y == posterior.y


def test_large_prior_zooms_out(show):
    view = show("regression?stage=prior&activation=relu&sigma_w=4&depth=100")
    assert view.figures[0].y.range[1] >= np.max(get_mark(view, "posterior", FUNCTION_BAND).y)


def test_kernel_evaluated_once(show, monkeypatch):
    calls, evaluate_kernel = [], NNGP.__call__
    monkeypatch.setattr(NNGP, "__call__", lambda *args: calls.append(1) or evaluate_kernel(*args))
    show("regression?sigma_w=2.3456&noise=0")
    assert len(calls) == 1


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("activation=relu&sigma_w=4&depth=100", "below the kernel’s numerical error"),
        ("activation=relu&sigma_b=0&noise=0&points=-1_1*-0.5_0*0.2_1*0.6_-1*1_2", "rank 2"),
        ("noise=0&points=0_1*0_2", "Add some noise"),
    ],
)
def test_warning(show, query, expected):
    (warning,) = show(f"regression?{query}").warnings
    assert expected in warning


def test_conflicting_points_are_averaged(show):
    mean = get_mark(show("regression?noise=0&points=0_1*0_2"), "posterior", "mean")
    assert mean.y[50] == pytest.approx(1.5)


@pytest.mark.parametrize("query", ["points=0_1", "points=0_1*1_1", "sigma_b=0&points=0_1&noise=0"])
def test_degenerate_points_are_finite(show, query):
    assert np.isfinite(get_mark(show(f"regression?{query}"), "posterior", FUNCTION_BAND).y).all()


def test_rbf_evidence(show):
    assert get_readout(show("regression?compare=rbf"), "With RBF").text == "−1.1"


def test_evidence_without_points(show):
    assert isinstance(show("regression?tab=evidence&points=").panel[0], Alert)


@pytest.mark.slow
def test_best_evidence_is_not_below_current(show):
    view = show("regression?tab=evidence&depth=20")
    current, best = (readout.value for readout in view.readouts)
    plane_maximum = get_mark(view, "evidence", "log evidence").z.max()
    assert best >= max(current, plane_maximum)


@pytest.mark.slow
def test_search_repeats_from_better_current_setting(show, monkeypatch):
    def search(depth, activation, x, y, current):
        return BestEvidence(*current, 0.0 if current[0] == 2.5 else -1000.0, ("sigma_w",))

    monkeypatch.setattr("pages.views.regression.points.best_evidence", search)
    view = show("regression?tab=evidence&depth=1&activation=relu")
    assert get_readout(view, "At the best").value == 0
    assert "limit of the weight scale" in view.notes[0]


@pytest.mark.slow
def test_best_button_reaches_best(show):
    view = show("regression?tab=evidence&depth=1&activation=relu")
    moved = show("regression?tab=fit&depth=1&activation=relu", changes=view.buttons[0].changes)
    expected = get_readout(view, "At the best").value
    assert get_readout(moved, EVIDENCE_READOUT).value == pytest.approx(expected)


@pytest.mark.parametrize(
    "query", ["tab=fit", "stage=prior", "points=", "activation=custom&noise=0&points=-1_1*0_0*1_2"]
)
def test_fit_snippet(show, query):
    check_snippet(show(f"regression?{query}"), posterior="mean")


@pytest.mark.slow
def test_evidence_snippet(show):
    view = show("regression?tab=evidence&depth=1&activation=relu")
    check_snippet(view, evidence="log evidence", posterior="mean")


def test_data_snippet(show):
    check_snippet(show("regression?tab=data"), curve="mean")


def test_example_is_not_labelled_as_upload(show):
    assert "example" in get_figure(show("regression?tab=data"), "curve").title
