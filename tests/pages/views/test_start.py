import numpy as np
import pytest
from scipy.stats import norm

from nngp_core import Network, kernel
from tests.support.views import check_snippet, get_figure, get_mark, get_readout, read_terms

STORY_NETWORK = Network(2, 1.5, 0.5, "relu")
# For each view, the mark of each figure that its snippet computes.
HISTOGRAM_MARKS = {"running_sums": "outputs", "histogram": ("6,000 networks", "x")}
SNIPPET_MARKS = {
    "network": {"network": None, "output_sum": "their sum"},
    "many": {"functions": "networks", "histogram": ("one for each network", "x")},
    "widen": HISTOGRAM_MARKS | {"widths": "width 100"},
    "widen&tails=on": HISTOGRAM_MARKS | {"tails": "6,000 networks"},
    "kernel": {"functions": "networks", "cloud": "1,024 networks", "kernel_table": "covariance"},
    "kernel&observe=on": {
        "functions": "draws",
        "cloud": "f(x₂), ± 2 sd",
        "kernel_table": "covariance",
    },
    "data": {"survivors": "remaining", "posterior": "mean"},
}


@pytest.mark.slow
@pytest.mark.parametrize("settings", ["", "&depth=0", "&width=30&count=20&activation=erf&x=-0.5"])
@pytest.mark.parametrize("tab", SNIPPET_MARKS)
def test_snippet(show, tab, settings):
    marks = SNIPPET_MARKS[tab]
    if (tab, settings) == ("widen", "&depth=0"):
        marks = HISTOGRAM_MARKS
    check_snippet(show(f"?tab={tab}{settings}"), **marks)


@pytest.mark.parametrize("tab", ["network", "many", "widen", "kernel", "data"])
def test_default_view_omits_kurtosis(show, tab):
    view = show(f"?tab={tab}")
    assert "kurtosis" not in f"{view.answer} {view.caption} {view.readouts}"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("", {"observed"}),
        ("&depth=0", {"observed", "width"}),
        ("&observe=on", {"width"}),
        ("&observe=on&sigma_b=0&x1=0", {"observed", "width"}),
    ],
)
def test_hidden_controls_of_kernel_step(show, settings, expected):
    assert {setting.name for setting in show(f"?tab=kernel{settings}").hidden_controls} == expected


@pytest.mark.parametrize("settings", ["", "&depth=0", "&width=40", "&depth=100&width=1"])
def test_terms_add_up_to_output(show, settings):
    terms, bias, output = get_figure(show("?tab=network" + settings), "output_sum").marks[:3]
    np.testing.assert_allclose(terms.y.sum(axis=0) + bias.y, output.y, atol=1e-12)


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
    np.testing.assert_allclose(get_mark(view, "functions", "networks").y[0], expected)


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
    bars = get_mark(view, "histogram", "6,000 networks")
    gaussian = norm.pdf(bars.y / kernel(STORY_NETWORK, [1.0]).item() ** 0.5)
    expected = 0.2 * np.minimum(bars.x, gaussian).sum()
    assert get_readout(view, "Overlap with the bell").value == pytest.approx(expected, abs=1e-3)


def test_kernel_readouts_for_linear_network(show):
    view = show("?tab=kernel&activation=linear&sigma_w=1&sigma_b=1&x1=-1&x2=2")
    values = {readout.label: readout.value for readout in view.readouts}
    assert values == pytest.approx({"Kernel": 1, "Correlation (−1 to 1)": 1 / 28**0.5})


def test_table_ellipses_follow_kernel(show):
    ellipses = get_mark(show("?tab=kernel"), "kernel_table", "ellipses")
    x, y = (v[:, :-1] - v[:, :-1].mean(axis=1, keepdims=True) for v in (ellipses.x, ellipses.y))
    covariances, expected = np.vecdot(x, y), kernel(STORY_NETWORK, np.linspace(-2, 2, 7)).ravel()
    np.testing.assert_allclose(covariances / covariances.max(), expected / expected.max(), 1e-6)


def test_accepted_draws_match_evidence(show):
    y, noise = np.array([1.0, 2.0]), 0.25
    covariance = kernel(STORY_NETWORK, [-1.0, 1.0]) + noise**2 * np.eye(2)
    misfit = y @ np.linalg.solve(covariance, y)
    expected = 4000 * noise**2 / np.linalg.det(covariance) ** 0.5 * np.exp(-misfit / 2)
    accepted_count = get_readout(show("?tab=data"), "Draws that remain").value
    assert accepted_count == pytest.approx(expected, abs=4 * expected**0.5)


def test_accepted_draws_lie_in_exact_band(show):
    view = show("?tab=data")
    draws = get_mark(view, "survivors", "remaining").y
    low, high = get_mark(view, "posterior", "95% band").y
    coverage = np.mean((low < draws) & (draws < high), axis=1)
    assert coverage.mean() == pytest.approx(0.95, abs=3 * coverage.std() / len(draws) ** 0.5)


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        ("?tab=output&seed=1", 43.35),
        ("?tab=output&x=0", 43.35),  # that tab read the output at x = 1
        ("?tab=widen&tails=on&depth=1&sigma_b=0&width=10", 15 / 10),
        # Half of the variance is the output's bias, which is Gaussian.
        ("?tab=widen&tails=on&depth=1&sigma_w_squared=2&x=0&width=10", 15 / 10 / 4),
    ],
)
def test_exact_kurtosis(show, link, expected):
    readout = get_readout(show(link), "Excess kurtosis, exact")
    assert readout.value == pytest.approx(expected, abs=0.005)


def test_estimated_kurtosis_interval(show):
    view = show("?tab=output&activation=tanh&depth=1&width=1&sigma_w=1&sigma_b=0")
    second, fourth = (norm.expect(lambda z, p=power: np.tanh(z) ** p) for power in (2, 4))
    readout = get_readout(view, "Excess kurtosis, estimated")
    margin = float(readout.suffix.removeprefix(" ± "))
    assert readout.value == pytest.approx(3 * fourth / second**2 - 3, abs=2 * margin)


def test_observation_conditions_second_output(show):
    (first, shared), (_, second) = kernel(STORY_NETWORK, [-0.7, 1.3])
    sd = (second - shared**2 / first) ** 0.5
    view = show("?tab=kernel&observe=on&observed=2")
    marker = get_mark(view, "cloud", "f(x₂), ± 2 sd")
    assert marker.y == pytest.approx(2 * shared / first**0.5)
    assert marker.error == pytest.approx([2 * sd])
    assert get_readout(view, "Sd of f(x₂)").text == f"{second**0.5:.2g} → {sd:.2g}"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("link", "expected"),
    [
        ("?tab=output&width=1&sigma_b=0&depth=30", "has died"),
        ("?tab=widen&width=1&sigma_b=0&depth=30", "has died"),
        ("?tab=widen&sigma_b=0&x=0", "every unit is 0"),
        ("?tab=widen&depth=0", "exactly **Gaussian**"),
        ("?tab=many&sigma_b=0&x=0", "each is exactly 0 at x = 0"),
        ("?tab=kernel&width=2", "does not yet fit"),
        ("?tab=kernel", "wide networks fill an ellipse"),
        ("?tab=data&data=", "**prior**"),
        ("?tab=data&data=0_5*0_-5", "None of 4,000"),
        ("?tab=widen&tails=on&sigma_b=0&x=0", "every unit is 0"),
        ("?tab=output", "0 for a Gaussian, is 43.35."),
        ("?tab=gp&x2=-0.1", "correlation 0.16."),
        ("?tab=gp&sigma_b=0&x1=0", "x₁ is always 0"),
        ("?tab=gp&x1=1&x2=1", "to about 0"),
    ],
)
def test_answer_at_boundaries(show, link, expected):
    assert expected in show(link).answer


@pytest.mark.slow
@pytest.mark.parametrize("settings", ["sigma_w=4", "sigma_w=0.1&sigma_b=0"])
@pytest.mark.parametrize("tab", SNIPPET_MARKS)
def test_extreme_variance_is_finite(show, tab, settings):
    view = show(f"?tab={tab}&activation=relu&depth=100&width=8&count=5&{settings}", dragging=True)
    assert all(np.isfinite(mark.y).all() for mark in view.figures[0].marks)


@pytest.mark.parametrize("settings", ["", "&x=-1.5&seed=3", "&depth=0"])
def test_layer_equation_holds(show, settings):
    output, bias, weights, inputs = read_terms(*show(f"?tab=network{settings}").equations).values()
    rounding = 0.005 * (2 + np.abs([weights, inputs]).sum())
    assert output == pytest.approx(bias + weights @ inputs, abs=rounding)


def test_posterior_equations_hold(show):
    mean, variance = map(read_terms, show("?tab=data&x=-0.5").equations)
    expected = kernel(STORY_NETWORK, [-1, 1, -0.5])
    k, inverse = expected[2, :2], np.linalg.inv(expected[:2, :2] + 0.25**2 * np.eye(2))
    assert variance["x to data"] == pytest.approx(k, abs=0.005)
    assert mean["each point’s share"] == pytest.approx(k @ inverse, abs=0.005)
    assert mean["mean"] == pytest.approx(k @ inverse @ mean["data"], abs=0.005)
    assert variance["before data"] == pytest.approx(expected[2, 2], abs=0.005)
    assert variance["variance"] == pytest.approx(expected[2, 2] - k @ inverse @ k, abs=0.005)


def test_point_stays_where_it_is_put(show):
    assert list(get_mark(show("?tab=data&sigma_w=3&data=1_44"), "posterior", "data").y) == [44]


def test_repeated_draw_button_draws_again(show):
    assert show("?tab=many&count=1").buttons[0].changes == {"seed": "12"}


def test_constant_output_offers_another_input(show):
    assert [button.changes for button in show("?tab=widen&x=0&sigma_b=0").buttons] == [{"x": "1"}]


def test_advice_to_widen_has_its_button(show):
    view = show("?tab=kernel&depth=10")
    assert "ellipse: widen." in view.answer
    assert [button.label for button in view.buttons] == ["Widen to 1,000"]
