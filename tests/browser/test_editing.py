"""Editing points with a pointer: limits, ranges, the eraser and undo."""

import numpy as np
import pytest

from tests.support.views import evaluate_link

PAINTED = "playground?pattern=painted&brown=-1_0*-1_1*0_-1&blue=1_0*1_1"
ERASER = f"{PAINTED}&brush=eraser"


def format_points(count, x=-1):
    return "*".join(f"{x}_{index / 200}" for index in range(count))


def read_points(user, name):
    return [list(map(float, row.split("_"))) for row in user.query[name].split("*") if row]


def get_alert(user, figure):
    return user.get_figure(figure).locator(".alert")


def click_figure(user, figure, x, y):
    user.page.mouse.click(*user.locate(figure, x, y))
    user.wait_until_idle()


def undo_edit(user):
    user.page.keyboard.press("Control+z")
    user.wait_until_idle()


def test_painting_stops_at_limit(visit):
    user = visit(f"playground?pattern=painted&blue={format_points(147)}")
    user.drag(user.locate("infinite", 0.1, 0.2), user.locate("infinite", 0.9, 0.2))
    assert len(read_points(user, "blue")) == 150
    assert "limit is 150 points" in get_alert(user, "infinite").inner_text()
    user.page.get_by_text("Yellow", exact=True).click()
    assert get_alert(user, "infinite").count() == 0


@pytest.mark.parametrize(
    ("link", "name", "figure", "limit"),
    [("?tab=data", "data", "survivors", 12), ("regression?tab=fit", "points", "posterior", 100)],
)
def test_point_limit(visit, link, name, figure, limit):
    user = visit(f"{link}&{name}={format_points(limit)}")
    user.drag(user.locate(figure, 0.7, 0.2), user.locate(figure, 0.9, 0.2))
    assert len(read_points(user, name)) == limit
    assert f"limit is {limit} points" in get_alert(user, figure).inner_text()


def test_stroke_limit(visit):
    user = visit(f"uncertainty?tab=draw&train=100&strokes={'_'.join(2 * 598 * ['50'])}")
    figure = user.page.locator("[data-figure]:has([data-input=strokes])").get_attribute(
        "data-figure"
    )
    user.drag(user.locate(figure, 0.1, 0.2), user.locate(figure, 0.9, 0.2))
    assert [len(row) // 2 for row in read_points(user, "strokes")] == [598, 2]
    assert "reached its limit" in get_alert(user, figure).inner_text()


def test_click_outside_range_is_explained(visit):
    user = visit("regression?tab=fit&stage=prior&activation=relu&sigma_w=3&depth=5&points=0_0")
    click_figure(user, "posterior", 0.8, 0.9)
    assert read_points(user, "points") == [[0, 0]]
    assert "y from −4 to 4" in get_alert(user, "posterior").inner_text()


@pytest.mark.parametrize("network", ["sigma_w=3", "sigma_w=0.2&sigma_b=0&depth=5"])
def test_click_position_on_zoomed_axis(visit, network):
    link = f"?tab=data&{network}&data="
    user, (low, high) = visit(link), evaluate_link(link).figures[0].y.range
    click_figure(user, "survivors", 0.75, 0.9)
    ((_, y),) = read_points(user, "data")
    assert (y - low) / (high - low) == pytest.approx(0.9, abs=0.01)


def test_erase_and_undo(visit):
    user = visit(ERASER)
    click_figure(user, "infinite", 0.5, 0.25)
    assert read_points(user, "brown") == [[-1, 0], [-1, 1]]
    user.page.mouse.move(*user.locate("finite", 0.1, 0.5))
    user.page.mouse.down()
    user.page.mouse.move(*user.locate("finite", 0.9, 0.5))  # one event that passes two points
    user.page.mouse.up()
    user.wait_until_idle()
    assert (user.query["brown"], user.query["blue"]) == ("-1_1", "1_1")
    undo_edit(user)
    assert (user.query["brown"], user.query["blue"]) == ("-1_0*-1_1", "1_0*1_1")
    undo_edit(user)
    assert user.query["brown"] == "-1_0*-1_1*0_-1"


def test_paint_and_erase_by_touch(visit):
    user = visit(PAINTED, 390, 720, has_touch=True, is_mobile=True)
    user.get_figure("infinite").scroll_into_view_if_needed()
    user.page.touchscreen.tap(*user.locate("infinite", 0.5, 0.75))
    np.testing.assert_allclose(read_points(user.wait_until_idle(), "blue")[-1], [0, 1], atol=0.03)
    user.page.get_by_text("Eraser", exact=True).tap()
    user.wait_until_idle().get_figure("infinite").scroll_into_view_if_needed()
    user.page.touchscreen.tap(*user.locate("infinite", 0.53, 0.75))
    assert user.wait_until_idle().query["blue"] == "1_0*1_1"
