import colorsys
from itertools import product

import numpy as np
import pytest

from nngp_core.data.two_class import generate_points
from nngp_core.experiments.playground import build_grid
from pages.model import colors
from pages.scheduler.base import InlineScheduler
from pages.views.playground.classification import build_contour
from tests.support.views import check_snippet, get_figure, get_mark, get_readout

BROWN, BLUE = ("*".join(f"{x}_{y / 4}" for y in range(-5, 5)) for x in (-1, 1))
PAINTED = f"playground?pattern=painted&brown={BROWN}&blue={BLUE}"


@pytest.mark.parametrize(
    ("link", "heatmap"),
    [
        ("playground", "chance of pink"),
        ("playground?prediction=ntk&training_step=15&scatter=0.25", "chance of pink"),
        ("playground?prediction=sd&pattern=circle&depth=0", "standard deviation"),
        (PAINTED, "chance of pink"),
        ("playground?pattern=painted", "chance of pink"),
    ],
)
def test_classification_snippet(show, link, heatmap):
    check_snippet(show(link), infinite=heatmap, finite="output", loss="finite, test")


@pytest.mark.parametrize(
    ("query", "expected"),
    [("", "loss"), ("detail=units", "units"), ("figure=units", "units")],
)
def test_third_figure(show, query, expected):
    assert show(f"playground?{query}").figures[2].name == expected


def test_no_comparison_before_training(show):
    view = show("playground")
    readout = get_readout(view, "Finite network, test accuracy")
    assert "has seen no labels yet" in view.answer
    assert f"{readout.value:.1%}" not in view.answer
    assert readout.text.endswith("(untrained)")


def test_losses_of_linear_networks(show):
    """Without hidden layers, both networks tend to the least-squares plane."""
    view = show("playground?pattern=moons&depth=0&training_step=1000")
    train, test = generate_points("moons", 80, seed=0), generate_points("moons", 200, seed=1)
    weights = np.linalg.lstsq(np.c_[train.x, np.ones(80)], train.y)[0]
    for name, points in (
        ("finite, training", train),
        ("finite, test", test),
        ("infinite, test", test),
    ):
        expected = np.mean((points.x @ weights[:2] + weights[2] - points.y) ** 2)
        assert np.ravel(get_mark(view, "loss", name).y)[-1] == pytest.approx(expected, rel=1e-3)


def test_class_colors_are_distinct_from_networks():
    def get_hue(color):
        return 360 * colorsys.rgb_to_hsv(*bytes.fromhex(color[1:]))[0]

    class_colors = *colors.CLASSES, *colors.CLASS_SCALE[::2]
    for first, second in product(class_colors, (colors.GP, colors.FINITE, colors.TRAINED)):
        assert abs(get_hue(first) - get_hue(second)) > 15


def test_more_options_button(show):
    view = show("playground")
    expanded = show("playground", changes=view.buttons[-1].changes)
    assert "width" in [setting.name for setting in view.hidden_controls]
    assert [setting.name for setting in expanded.hidden_controls] == ["brush"]


def test_features_snippet(show):
    view = show("playground?tab=features&inputs=10&feature_step=100")
    check_snippet(view, narrow="correlation", wide="correlation", accuracy="width 10", cost="NNGP")


def test_contour_of_circle():
    values = np.hypot(*build_grid(41).T - [[0.5], [0]]) - 1.03
    contour = build_contour("circle", values.reshape(41, 41))
    x, y = np.reshape([contour.x, contour.y], (2, -1, 3))[..., :2]  # NaN follows each segment
    np.testing.assert_allclose(np.hypot(x - 0.5, y), 1.03, atol=2e-3)
    assert np.hypot(np.diff(x), np.diff(y)).sum() == pytest.approx(2 * np.pi * 1.03, rel=2e-3)


def test_painted_surface_orientation(show):
    chance = get_mark(show(PAINTED), "infinite", "chance of pink").z
    assert chance[20, 10] < 0.1  # at (−1, 0)
    assert chance[20, 30] > 0.9


def test_painted_points_held_out(show):
    view = show(PAINTED)
    assert get_mark(view, "infinite", "pink test points").y.tolist() == [-0.25, 1.0]
    assert len(get_mark(view, "infinite", "pink training points").y) == 8
    assert get_readout(view, "Infinite network, test accuracy").value == 1


@pytest.mark.parametrize("brush", ["brown", "blue"])
def test_brush_selects_setting(show, brush):
    assert get_figure(show(f"{PAINTED}&brush={brush}"), "infinite").editor.setting.name == brush


def test_clear_button(show):
    buttons = {button.label: button for button in show(PAINTED).buttons}
    assert buttons["Clear"].changes == {"brown": "", "blue": ""}


def test_clear_button_deselects_eraser(show):
    buttons = {button.label: button for button in show(f"{PAINTED}&brush=eraser").buttons}
    assert buttons["Clear"].changes["brush"] == "blue"


@pytest.mark.parametrize(
    ("points", "expected"),
    [
        ("training_step=50", "Paint points of both colours"),
        (f"blue={BLUE}", "Paint points of both colours"),
        ("blue=0_0&brown=0_0&sigma_b=0", "Paint five points"),
    ],
)
def test_answer_with_few_points(show, points, expected):
    assert show(f"playground?pattern=painted&{points}").answer.startswith(expected)


def test_drag_surface_matches_final_at_shared_nodes(show):
    link, scheduler = "playground?sigma_w=2", InlineScheduler()
    coarse, final = (show(link, dragging=flag, scheduler=scheduler) for flag in (True, False))
    z = [get_mark(view, "infinite", "chance of pink").z for view in (coarse, final)]
    np.testing.assert_allclose(z[0][::2, ::2], z[1][::5, ::5], atol=1e-9)
    assert coarse.readouts == final.readouts


def test_drag_trains_only_repeated_network(show):
    link, scheduler = "playground?training_step=20", InlineScheduler()
    first, second = (show(link, dragging=True, scheduler=scheduler) for _ in range(2))
    assert "has seen no labels yet" in first.answer
    assert second.answer.endswith("after 20 steps.")


def test_ntk_has_no_uncertainty_contours(show):
    view = show("playground?prediction=ntk")
    assert not [mark for mark in get_figure(view, "infinite").marks if "sd" in mark.name]
    assert "Neural tangent kernel" in get_figure(view, "infinite").title


def test_jitter_warning(show):
    assert not show("playground").warnings
    assert "rounding" in show("playground?sigma_w=4&depth=30").warnings[0]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("feature_step=0", "Before training"),
        ("feature_step=20", "Here the fixed kernel is ahead"),
        ("inputs=2", "Here the fixed kernel is ahead"),
        ("inputs=20", "Training lets"),
    ],
)
def test_features_answer(show, query, expected):
    view = show(f"playground?tab=features&{query}")
    assert view.answer.startswith(expected)
    assert f"{get_mark(view, 'accuracy', 'width 10').y[-1]:.1%}" in view.answer
