import numpy as np
import pytest

from nngp_core import sample_prior
from pages.render.axes import resolve_axis
from pages.scheduler.base import InlineScheduler
from pages.views.catalog import PAGES
from tests.support.session import Client
from tests.support.views import check_snippet, get_figure, get_mark, get_readout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "marks"),
    [
        ("", {"units": "first-layer units"}),
        ("activation=relu&sigma_b=0", {"units": "first-layer units"}),
        ("depth=0", {}),
        ("pairs=on", {"joint": "2,000 networks"}),
        ("pairs=on&depth=0", {"joint": "2,000 networks"}),
        ("pairs=on&activation=relu&sigma_b=0", {"joint": "2,000 networks"}),
    ],
)
def test_snippet(show, settings, marks):
    check_snippet(show(f"prior?{settings}"), network_draws="width 2", **marks)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [("", {"x1", "x2"}), ("pairs=on", set()), ("depth=0", {"x1", "x2", "width"})],
)
def test_hidden_controls(show, settings, expected):
    assert {setting.name for setting in show(f"prior?{settings}").hidden_controls} == expected


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("", "wavy curves"),
        ("activation=linear", "straight lines"),
        ("activation=relu&sigma_w=1.5&sigma_b=0.5", "gently bent curves"),
        ("sigma_w=0.5&depth=10", "nearly flat lines"),
        ("depth=20&sigma_b=0.1", "fast-changing curves"),
    ],
)
def test_answer_names_the_shape(show, settings, expected):
    assert expected in show(f"prior?{settings}").answer


def test_each_network_approaches_its_own_draw(show):
    view = show("prior?width=1000")
    networks = get_mark(view, "network_draws", "width 1,000")
    expected = sample_prior(PAGES["prior"].default_network, networks.x, count=3, seed=0)
    distances = np.abs(networks.y[:, None] - expected).max(axis=-1)
    np.testing.assert_allclose(get_mark(view, "network_draws", "infinite width").y, expected)
    np.testing.assert_array_equal(distances < 0.5, np.eye(3))


@pytest.mark.parametrize("tab", ["", "tab=compare", "tab=draws"])
def test_embed_of_gp_draws_opens_the_overlay(tab):
    view = Client(PAGES, f"prior?{tab}&figure=gp_draws&embed=true").session.view
    assert [figure.name for figure in view.figures] == ["network_draws"]


def test_centers_are_zeros_of_units(show):
    view = show("prior?tab=compare")
    units, centers = (
        get_mark(view, "units", "first-layer units"),
        get_mark(view, "units", "centres"),
    )
    np.testing.assert_array_equal(units.y[:, 0] * units.y[:, -1] < 0, np.abs(centers.x) < 2)


def test_band_contains_half_of_centers(show):
    views = [show(f"prior?tab=compare&activation=relu&depth=1&seed={seed}") for seed in range(25)]
    centers = np.ravel([get_mark(view, "units", "centres").x for view in views])
    radius = get_mark(views[0], "units", "strip").x[1]
    assert np.mean(np.abs(centers) < radius) == pytest.approx(
        0.5, abs=3 * 0.5 / len(centers) ** 0.5
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("tab=compare", "is far from"),
        ("tab=compare&width=1000", "almost equals"),
        ("tab=compare&depth=0", "exactly a Gaussian process"),
        ("tab=draws", "each output alone looks Gaussian, but the pair does not"),
        ("pairs=on&depth=0", "exactly jointly Gaussian"),
        ("tab=draws&sigma_b=0&x1=0&x2=0", "both outputs are always 0"),
        (
            "tab=draws&sigma_b=0&x1=0&activation=relu&width=30",
            "f(x₁) is always 0, and f(x₂) is not",
        ),
        ("tab=draws&activation=relu&sigma_b=0&width=1&depth=30", "has died"),
        ("tab=draws&activation=relu&sigma_w=4&depth=100", "a rare few"),
    ],
)
def test_answer_at_boundaries(show, settings, expected):
    assert expected in show(f"prior?{settings}").answer


def test_constant_output_is_not_called_gaussian(show):
    view = show("prior?tab=draws&sigma_b=0&x1=0&activation=relu&width=2")
    assert "Gaussian" not in view.answer
    assert f"none for f(x₁) and exactly {3 * (3.5**5 - 1):,.2f} for f(x₂)" in view.caption


@pytest.mark.parametrize(
    ("settings", "expected"),
    [("sigma_w=4", "zoomed out (× 10⁴⁶)"), ("sigma_w=0.1&sigma_b=0", "zoomed in")],
)
def test_axis_states_its_scale(show, settings, expected):
    figure = show(f"prior?tab=draws&activation=relu&depth=100&{settings}", dragging=True).figures[0]
    assert expected in resolve_axis(figure.y, []).build_layout()["title"]["text"]


@pytest.mark.slow
@pytest.mark.parametrize("settings", ["depth=5&width=10000", "depth=100&width=100"])
def test_heavy_drag_shows_a_network(show, settings):
    view = show(f"prior?pairs=on&{settings}", dragging=True)
    assert len(get_figure(view, "network_draws").marks[-1].y) >= 1


@pytest.mark.slow
@pytest.mark.parametrize(("figure", "index"), [("network_draws", -1), ("joint", 0)])
def test_drag_shows_prefix_of_final_draws(show, figure, index):
    views = [
        show("prior?tab=draws&width=150", dragging=dragging, scheduler=InlineScheduler())
        for dragging in (True, False)
    ]
    partial, final = (get_figure(view, figure).marks[index].y for view in views)
    assert 0 < len(partial) < len(final)
    np.testing.assert_array_equal(partial, final[: len(partial)])


@pytest.mark.parametrize(
    ("query", "label", "expected"),
    [
        ("activation=linear&depth=2&width=4&sigma_b=2", "exact", f"{3 * (1 + 2 / 4) ** 2 - 3:.2f}"),
        ("depth=0", "exact", "0.00"),
        ("activation=linear&x1=1&x2=1", "estimated", "none"),
        ("sigma_w=0.1&sigma_b=2", "estimated", "none"),
    ],
)
def test_kurtosis_of_difference(show, query, label, expected):
    view = show(f"prior?tab=draws&{query}")
    assert get_readout(view, f"Excess kurtosis of the difference, {label}").text == expected
