import numpy as np
import pytest
from scipy.stats import norm

from nngp_core import Network, kernel
from pages.views.start import PAGE
from tests.support.views import check_snippet, get_figure, get_mark

STORY_NETWORK = Network(2, 1.5, 0.5, "relu")
TABS = [tab.name for tab in PAGE.tabs]


@pytest.mark.slow
@pytest.mark.parametrize("settings", ["", "&depth=0", "&width=30&count=20&activation=erf"])
@pytest.mark.parametrize("tab", TABS)
def test_snippet(show, tab, settings):
    check_snippet(show(f"?tab={tab}{settings}"), exempt=["network"])


@pytest.mark.parametrize(("query", "tab"), [({}, "network"), ({"width": "3"}, "output")])
def test_link_without_tab(query, tab):
    assert PAGE.get_tab(PAGE.open(query)[0]).name == tab


@pytest.mark.parametrize("settings", ["", "&depth=0", "&width=40", "&depth=100&width=1"])
def test_terms_add_up_to_output(show, settings):
    terms, output = get_figure(show("?tab=network" + settings), "output_sum").marks[:2]
    np.testing.assert_allclose(terms.y.sum(axis=0), output.y, atol=1e-12)


def test_diagram_has_one_edge_per_weight(show):
    marks = get_figure(show("?tab=network&width=3"), "network").marks
    assert sum(len(mark.y) for mark in marks if mark.name.endswith(" weight")) == 3 + 9 + 3


def test_edges_thicken_with_sigma_w(show):
    thin, thick = (
        get_mark(show(f"?tab=network&sigma_w={sigma_w}"), "network", "positive weight").width
        for sigma_w in (1, 2)
    )
    assert (thick > thin).all()


@pytest.mark.slow
def test_large_network_names_omissions(show):
    view = show("?tab=network&depth=100&width=1000")
    assert "This network has width 100" in view.warnings[0]
    assert "first and last layers and the first 5 units" in view.caption


@pytest.mark.parametrize("width", [4, 50])
def test_first_function_is_that_of_step_one(show, width):
    expected = get_mark(show(f"?tab=network&width={width}"), "output_sum", "their sum").y
    view = show(f"?tab=many&count=10&width={width}")
    np.testing.assert_allclose(get_mark(view, "functions", "earlier networks").y[0], expected)


def test_histogram_accounts_for_every_network(show):
    view = show("?tab=many&count=1000")
    counted = get_mark(view, "histogram", "one for each network").x.sum()
    assert f"leaves out {1000 - counted} values" in view.caption


@pytest.mark.slow
@pytest.mark.parametrize(
    ("width", "verdict"),
    [(4, "is not yet a bell"), (30, "is close to the bell"), (1000, "has settled on the bell")],
)
def test_widening_verdict(show, width, verdict):
    assert verdict in show(f"?tab=widen&width={width}").answer


def test_overlap_matches_drawn_histogram(show):
    view = show("?tab=widen")
    bars = get_figure(view, "histogram").marks[0]
    bell = norm.pdf(bars.y / kernel(STORY_NETWORK, [1.0]).item() ** 0.5)
    expected = 100 * 0.2 * np.minimum(bars.x, bell).sum()
    assert float(view.readouts["Overlap with the bell"][:-1]) == pytest.approx(expected, abs=0.6)


def test_kernel_readouts_for_linear_network(show):
    view = show("?tab=kernel&activation=linear&sigma_w=1&sigma_b=1&x1=-1&x2=2")
    assert view.readouts == {"Kernel": "1", "Correlation (−1 to 1)": f"{1 / 28**0.5:.2f}"}


def test_table_ellipses_follow_kernel(show):
    ellipses = get_mark(show("?tab=kernel"), "kernel_table", "ellipses")
    x, y = (v[:, :-1] - v[:, :-1].mean(axis=1, keepdims=True) for v in (ellipses.x, ellipses.y))
    covariances, expected = np.vecdot(x, y), kernel(STORY_NETWORK, np.linspace(-2, 2, 7)).ravel()
    np.testing.assert_allclose(covariances / covariances.max(), expected / expected.max(), 1e-6)


def test_remaining_draws_match_evidence(show):
    y, noise = np.array([1.0, 2.0]), 0.25
    covariance = kernel(STORY_NETWORK, [-1.0, 1.0]) + noise**2 * np.eye(2)
    misfit = y @ np.linalg.solve(covariance, y)
    expected = 4000 * noise**2 / np.linalg.det(covariance) ** 0.5 * np.exp(-misfit / 2)
    remaining = int(show("?tab=data").readouts["Draws that remain"].split()[0])
    assert remaining == pytest.approx(expected, abs=4 * expected**0.5)


def test_remaining_draws_lie_in_exact_band(show):
    view = show("?tab=data")
    draws = get_mark(view, "survivors", "remaining").y
    low, high = get_mark(view, "posterior", "95% of what remains").y
    assert np.mean((low < draws) & (draws < high)) == pytest.approx(0.95, abs=0.05)


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(
    ("settings", "expected"), [("width=3", "43.35"), ("depth=1&sigma_b=0&width=10", "1.50")]
)
def test_exact_kurtosis(show, settings, expected, seed):
    assert show(f"?{settings}&seed={seed}").readouts["Excess kurtosis, exact"] == expected


def test_estimated_kurtosis_interval(show):
    view = show("?activation=tanh&depth=1&width=1&sigma_w=1&sigma_b=0")
    second, fourth = (norm.expect(lambda z, p=power: np.tanh(z) ** p) for power in (2, 4))
    value, margin = map(float, view.readouts["Excess kurtosis, estimated"].split(" ± "))
    assert value == pytest.approx(3 * fourth / second**2 - 3, abs=2 * margin)


def test_conditioning_readouts(show):
    (first, shared), (_, second) = kernel(Network(3, 1.6, 0.3, "erf"), [0.5, 1.0])
    expected = f"{second**0.5:.2g} → {(second - shared**2 / first) ** 0.5:.2g}"
    assert show("?tab=gp").readouts["Sd of f(x₂)"] == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("link", "expected"),
    [
        ("?width=1&sigma_b=0&depth=30", "has died"),
        ("?tab=widen&width=1&sigma_b=0&depth=30", "has died"),
        ("?tab=widen&sigma_b=0&x=0", "every unit is 0"),
        ("?tab=widen&depth=0", "exactly **Gaussian**"),
        ("?tab=many&sigma_b=0&x=0", "each is exactly 0 at x = 0"),
        ("?tab=kernel&width=2", "does not yet fit"),
        ("?tab=kernel", "wide networks fill an ellipse"),
        ("?tab=data&data=", "**prior**"),
        ("?tab=data&data=0_5*0_-5", "None of 4,000"),
        ("?tab=why", "about 380% off the limit, by an exact formula"),
        ("?tab=why&depth=1&sigma_b=0&width=20&seed=7", "about 50% off"),  # √(5 / width)
        ("?tab=why&activation=tanh", "by a numerical estimate"),
        ("?tab=why&activation=gelu&depth=100&sigma_w=4&width=1", "over 10,000% off"),
        ("?tab=why&depth=0", "the same variance"),
        ("?tab=gp&sigma_b=0&x1=0", "x₁ is always 0"),
        ("?tab=gp&x1=1&x2=1", "to about 0"),
    ],
)
def test_answer_at_boundaries(show, link, expected):
    assert expected in show(link).answer


@pytest.mark.slow
@pytest.mark.parametrize("settings", ["sigma_w=4", "sigma_w=0.1&sigma_b=0"])
@pytest.mark.parametrize("tab", TABS)
def test_extreme_variance_is_finite(show, tab, settings):
    view = show(f"?tab={tab}&activation=relu&depth=100&width=8&count=5&{settings}", dragging=True)
    assert all(np.isfinite(mark.y).all() for mark in view.figures[0].marks)
