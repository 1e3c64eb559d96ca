import re

import numpy as np
import pytest

from nngp_core import Network, critical_sigma_w, kernel
from nngp_core.arrays import correlation
from nngp_core.experiments import planes
from nngp_core.grids import on_circle
from nngp_core.kernels import layer_kernels
from pages.views.depth import accuracy, flattening
from pages.views.depth.flattening import trace_correlations
from tests.support.views import check_snippet, get_figure, get_mark, get_readout


def get_regime_labels(view):
    return [mark.text[0] for mark in get_figure(view, "kernels").marks if getattr(mark, "bold", 0)]


def sweep_synthetic_planes(activation, dataset):
    """Replace the slow sweep: 9% on the ordered side at depth 100, and 76% on the chaotic side."""
    results = np.zeros((4, 2, 20, 20))
    results[:, 0] = 0.9
    results[3, 0] = np.where(planes.DEFAULT_PLANE.sigma_w_values < 1.6, 0.09, 0.76)
    results[3, 0, :, 7] = 0.9
    yield results


@pytest.fixture
def accuracy_view(show, monkeypatch):
    monkeypatch.setattr(planes, "accuracy_planes", sweep_synthetic_planes)
    monkeypatch.setattr(accuracy, "accuracy_planes", sweep_synthetic_planes)
    return show("depth?tab=accuracy")


@pytest.mark.parametrize(
    ("query", "sigma_w"), [("sigma_b=0.3", "4.19"), ("activation=relu&layer=3", "4.24")]
)
def test_flattening_snippet(show, query, sigma_w):
    view = show(f"depth?tab=flat&{query}")
    reference = f"correlation at σ_w = {sigma_w}"
    check_snippet(view, regime="correlation", kernels=reference, contrast="your σ_w = 2.00")


@pytest.mark.parametrize("sigma_w", [0.7, 1.12, 3.4])
def test_main_figure_shows_the_selected_kernel(show, sigma_w):
    x = on_circle(np.radians(np.arange(0, 360, 6)))
    expected = correlation(kernel(Network(20, sigma_w, 0.05, "tanh"), x))
    view = show(f"depth?sigma_w={sigma_w}")
    assert view.figures[0].name == "regime"
    np.testing.assert_allclose(get_mark(view, "regime", "correlation").z, expected, atol=1e-6)


def test_draws_go_from_constant_to_noise(show):
    views = [show(f"depth?sigma_w={sigma_w}") for sigma_w in (0.7, 1.12, 3.4)]
    ordered, critical, chaotic = (np.diff(get_mark(v, "regime", "draws").y).std() for v in views)
    assert ordered < critical / 10
    assert critical < chaotic / 3


def test_sigma_w_drag_traces_one_network(show, monkeypatch):
    show("depth?sigma_w=1.5")
    calls = []

    def record_call(network, sigma_w):
        calls.append(sigma_w)
        return trace_correlations(network, sigma_w)

    monkeypatch.setattr(flattening, "trace_correlations", record_call)
    show("depth?sigma_w=1.5123", dragging=True)
    assert calls == [[1.5123]]


def test_answer_names_the_first_flat_layer(show):
    layers = layer_kernels(Network(40, 2.0, 0.05, "tanh"), on_circle(np.radians([0, 24, 90])))
    _, similar, unrelated = correlation(np.array(list(layers)))[:, 0].T
    assert f"by layer {np.argmax(similar - unrelated < 0.05)}," in show("depth").answer


@pytest.mark.parametrize("sigma_b", [0.1, 0.6])
def test_phases_description_locates_the_edge(show, sigma_b):
    """Exercise 9 by screen reader: the side changes, and the layer count peaks, at the edge."""
    critical, grid = critical_sigma_w("tanh", sigma_b), np.arange(1.0, 2.0, 0.05).round(2)
    views = [show(f"depth?tab=phases&sigma_b={sigma_b}&sigma_w={w}&depth=1") for w in grid]
    texts = [view.figures[0].description for view in views]
    counts = [int(re.search(r"takes ([\d,]+) layers", t)[1].replace(",", "")) for t in texts]
    assert grid[np.argmax(counts)] == pytest.approx(critical, abs=0.05)
    assert ["below the edge" in text for text in texts] == list(grid < critical)
    assert not re.search(r"\d\.\d", " ".join(texts))


def test_phases_description_layer_count(show):
    """With χ = σ_w² / 2 = 1/2, a factor of 100 takes log₂ 100 = 6.6 layers."""
    view = show("depth?tab=phases&activation=relu&sigma_w=1")
    assert "takes 7 layers" in view.figures[0].description


@pytest.mark.parametrize("query", ["", "activation=relu&depth=0"])
def test_phases_snippet(show, query):
    check_snippet(
        show(f"depth?tab=phases&{query}"),
        phases="log₁₀ layers",
        variance="infinite width",
        correlation="infinite width",
        cobweb="one layer",
    )


def test_spectrum_snippet(show):
    check_snippet(show("depth?tab=spectrum&depth=5"), eigenvalues="rank 1", spectra="layer 5")


def test_accuracy_snippet(accuracy_view):
    check_snippet(accuracy_view, **{f"depth_{depth}": "accuracy" for depth in (1, 20, 50, 100)})


@pytest.mark.parametrize("activation", ["relu", "tanh", "gelu", "linear"])
@pytest.mark.parametrize("sigma_b", [0.0, 0.3])
def test_traced_correlations_match_layer_kernels(activation, sigma_b):
    networks = [Network(30, sigma_w, sigma_b, activation) for sigma_w in (0.1, 1.4, 4.0)]
    x = on_circle(np.linspace(0, np.pi, 7))
    kernels = np.array([list(layer_kernels(network, x)) for network in networks])
    actual = trace_correlations(networks[0], [0.1, 1.4, 4.0])[..., ::5]
    np.testing.assert_allclose(actual, correlation(kernels)[:, :, 0], atol=1e-6)


def test_traced_duplicates_in_chaotic_phase():
    correlations = trace_correlations(Network(100, sigma_b=0.0, activation="tanh"), [4.0])
    assert correlations[0, -1, [0, -1]].tolist() == [1.0, -1.0]


@pytest.mark.parametrize(
    ("activation", "expected"),
    [
        ("tanh", ["ordered", "edge", "chaotic"]),
        ("relu", ["bounded", "edge", "exploding"]),
        ("linear", ["bounded", "edge", "exploding"]),
    ],
)
def test_regime_labels(show, activation, expected):
    assert get_regime_labels(show(f"depth?tab=flat&activation={activation}")) == expected


def test_no_critical_point(show):
    view = show("depth?tab=flat&activation=gelu&sigma_b=0.1")
    assert "edge" not in get_regime_labels(view)
    assert "there is no edge" in view.caption


def test_selected_contrast_matches_kernel(show):
    rho = correlation(kernel(Network(7, 2.5, 0.05, "tanh"), on_circle(np.radians([0, 24, 90]))))[0]
    curve = get_mark(show("depth?tab=flat&sigma_w=2.5"), "contrast", "your σ_w = 2.50")
    assert curve.y[7] == pytest.approx(rho[1] - rho[2])


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("tab=flat&sigma_w=0.7", "is **ordered**"),
        ("tab=flat&sigma_w=0.7", "is **flat**"),
        ("tab=flat&sigma_w=1.12", "is **near the edge of chaos**"),
        ("tab=flat&sigma_w=1.12", "still tells"),
        ("tab=flat&sigma_w=3.4", "is **chaotic**"),
        ("tab=flat&sigma_w=3.4", "is **flat**"),
        ("tab=flat&activation=relu&sigma_w=3.4", "is **exploding**"),
        ("tab=flat&sigma_b=0&sigma_w=0.7&layer=40", "still tells"),
        ("tab=phases&sigma_w=3", "tends to **0.07**"),
        ("tab=phases&activation=relu&sigma_w=1", "halving its distance every layer"),
        ("tab=phases&activation=relu&sigma_w=4", "**1.00** as a power of the depth"),
        ("tab=phases&sigma_w=0.5&sigma_b=0", "stop moving, while the signal shrinks to nothing"),
    ],
)
def test_answer(show, query, expected):
    assert expected in show(f"depth?{query}").answer


@pytest.mark.parametrize(
    ("query", "label", "expected"),
    [
        ("activation=relu&sigma_b=0&sigma_w_squared=2", "Variance stays at", "2"),
        ("activation=linear&sigma_b=0&sigma_w=1", "Variance stays at", "1"),
        ("activation=relu&sigma_w=1&sigma_b=0.5", "Variance tends to", "0.5"),
        ("activation=relu&sigma_w=4&depth=100&c0=0", "Correlation at layer 100", "0.996"),
        ("sigma_b_squared=0.05", "Critical σ_w", "1.327"),
        ("activation=gelu", "Critical σ_w", "none"),
    ],
)
def test_phases_readout(show, query, label, expected):
    assert get_readout(show(f"depth?tab=phases&{query}"), label).text == expected


def test_exploding_relu_flattens_early(show):
    view = show("depth?tab=phases&activation=relu&sigma_w=4")
    heatmap = get_mark(view, "phases", "log₁₀ layers")
    assert 10 ** heatmap.z[:, heatmap.x > 2].max() < 15


def test_chance_is_lowest_color(accuracy_view):
    heatmap = get_mark(accuracy_view, "depth_100", "accuracy")
    assert heatmap.limits[0] == 0.1
    assert heatmap.ticks[0.1] == "chance"


def test_accuracy_summary(accuracy_view):
    assert [readout.value for readout in accuracy_view.readouts] == [0.9, 0.09, 0.76]
    assert "at depth 100, **5%** do" in accuracy_view.answer


def test_spectrum_hides_rounding_error(show):
    view = show("depth?tab=spectrum&activation=erf&sigma_w=0.5&sigma_b=1&depth=30")
    assert get_readout(view, "Second share").value == "below 10⁻¹⁴"
    assert "**100.0%** at layer 30" in view.answer
