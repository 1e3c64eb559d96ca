import math

import numpy as np
import pytest

from nngp_core import InputError
from nngp_core.experiments import bayesian_network, convergence
from pages.scheduler.base import InlineScheduler
from pages.views.width import PAGE, matthews
from tests.support.views import check_snippet, get_figure, get_mark, run_snippet

SMALL_POSTERIOR = "width?tab=bayes&depth=1&width=5&points=0_1*1_0&noise=0.5"


@pytest.fixture
def small_ensembles(monkeypatch):
    """Reduce the number of networks, and return a scheduler that keeps those results apart."""
    monkeypatch.setattr(convergence, "NETWORK_COUNT", 200)
    return InlineScheduler()


def test_released_link_opens_distance_tab():
    assert PAGE.open({"depth": "10"})[0].values["tab"] == "distance"


@pytest.mark.parametrize(("depth", "percent"), [(1, 7), (10, 10), (100, 1)])
def test_required_width_without_biases(show, depth, percent):
    expected = math.ceil(5 / ((1 + (percent / 100) ** 2) ** (1 / depth) - 1))
    view = show(f"width?tab=enough&sigma_b=0&depth={depth}&tolerance={percent}", dragging=True)
    assert get_mark(view, "funnel", "wide enough").x == expected
    assert get_figure(view, "funnel").x.range[1] > expected
    assert f"within {percent}%" in view.answer


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("depth=1&sigma_b=0&tolerance=7", "needs **1,021 units a layer**"),
        ("activation=tanh", "needs about **"),
        ("depth=0", "there is no width"),
        ("sigma_w=0.1&sigma_b=2", "**One unit a layer**"),
    ],
)
def test_funnel_answer(show, query, expected):
    assert expected in show(f"width?tab=enough&{query}").answer


def test_dragged_dots_are_a_subset(show):
    link = "width?tab=enough&depth=12"
    dragged, final = (
        get_mark(show(link, dragging=dragging), "funnel", "one random network").y
        for dragging in (True, False)
    )
    assert 0 < len(dragged) < len(final)
    np.testing.assert_array_equal(dragged, final[: len(dragged)])


@pytest.mark.slow
@pytest.mark.parametrize(
    "link",
    [
        "width?tab=enough&activation=tanh&seed=2",
        "width?tab=distance&depth=2",
        "width?tab=weights&depth=1&law=signs",
        "width?tab=bottleneck&bottleneck=3&x1=-1",
        SMALL_POSTERIOR,
    ],
)
def test_snippet(show, small_ensembles, link):
    check_snippet(show(link, scheduler=small_ensembles))


@pytest.mark.slow
def test_matthews_table(show, monkeypatch):
    values = np.outer(5 * [0.9, 1.2], list(convergence.MATTHEWS_MMD.values()))
    values[:, 0] *= 2
    for module in (matthews, convergence):
        monkeypatch.setattr(module, "matthews_table", lambda *args, **kwargs: iter([values]))
    view = show("width?tab=matthews")
    assert view.answer.startswith("**8 of the 9**")
    assert view.panel[1].rows[0] == ["5 × 1", "148 (outside)", "311", "266 to 355"]
    np.testing.assert_allclose(run_snippet(view.code)["mmd"], get_mark(view, "mmd", "depth 3").y)


@pytest.mark.slow
def test_stable_weights_stay_distant(show, small_ensembles):
    view = show("width?tab=weights&depth=1&alpha=1", scheduler=small_ensembles)
    assert get_mark(view, "mmd", "1-stable").y[-1] > 10 * get_mark(view, "mmd", "Gaussian").y[-1]


@pytest.mark.slow
def test_unmixed_chains_are_not_a_posterior(show, monkeypatch):
    monkeypatch.setattr(bayesian_network, "MIN_EFFECTIVE_SIZE", 10**9)
    (figure,) = show(SMALL_POSTERIOR).figures
    assert "not mixed" in figure.title
    assert "network mean" not in [mark.name for mark in figure.marks]


@pytest.mark.parametrize(
    ("query", "expected"),
    [("bottleneck=1", "are not Gaussian"), ("sigma_b=0&x1=0&x2=0", "both outputs are 0")],
)
def test_bottleneck_answer(show, query, expected):
    assert expected in show(f"width?tab=bottleneck&{query}").answer


@pytest.mark.parametrize("tab", ["distance", "weights", "bayes", "bottleneck"])
def test_depth_zero_error(show, tab):
    with pytest.raises(InputError, match="depth"):
        show(f"width?tab={tab}&depth=0")
