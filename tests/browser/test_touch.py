"""Phones and tablets, with real touch events."""

import pytest

from pages.views.catalog import PAGES

TOUCH = {"has_touch": True, "is_mobile": True}


@pytest.fixture
def phone(visit):
    return lambda link: visit(link, 390, 844, **TOUCH)


def get_scroll(user, selector):
    return user.page.locator(selector).evaluate("e => e.scrollTop")


def is_in_view(user, locator):
    """Whether the centre of the element is on screen and uncovered."""
    script = """(element) => {
        const { x, y, width, height } = element.getBoundingClientRect();
        const found = document.elementFromPoint(x + width / 2, y + height / 2);
        return Boolean(found) && element.parentElement.contains(found);
    }"""
    return locator.evaluate(script)


@pytest.mark.parametrize(
    ("link", "figure"), [("kernel?tab=heatmap", "heatmap"), ("regression", "posterior")]
)
def test_vertical_swipe_only_scrolls(phone, link, figure):
    user = phone(link)
    before = user.query
    x, y = user.locate(figure, 0.5, 0.7)
    user.swipe((x, y), (x + 5, y - 150))
    assert get_scroll(user, ".nngp > main") > 50
    box = user.page.locator("aside .track").first.bounding_box()
    x, y = box["x"] + 0.9 * box["width"], box["y"] + box["height"] / 2
    user.swipe((x, y), (x + 3, y - 100))
    assert get_scroll(user, "aside") > 20
    assert user.query == before


def test_slider_and_figure_are_in_view_together(phone):
    user = phone("kernel")
    before = user.read_canvases()
    user.get_slider("sigma_w").evaluate("e => e.scrollIntoView({ block: 'center' })")
    assert is_in_view(user, user.page.locator("main .plot").first)
    assert is_in_view(user, user.get_slider("sigma_w"))
    user.swipe(user.locate_on_slider("sigma_w", 0.3), user.locate_on_slider("sigma_w", 0.9))
    assert float(user.query["sigma_w"]) > 3
    assert user.read_canvases() != before
    user.enter("sigma_w", "99")
    box = user.get_region("notices").bounding_box()
    assert 0 < box["y"] < user.page.locator("aside").bounding_box()["y"]


def test_finger_edits_points(phone):
    user = phone("regression?points=0_0")
    user.swipe(user.locate("posterior", 0.5, 0.5), user.locate("posterior", 0.9, 0.625))
    point = [float(value) for value in user.query["points"].split("_")]
    assert point == pytest.approx([1.2, 1.125], abs=0.06)
    user.swipe(user.locate("posterior", 0.9, 0.625), user.locate("posterior", 0.9, 0.875), 600)
    assert float(user.query["points"].split("_")[1]) == pytest.approx(3.375, abs=0.06)
    user.page.touchscreen.tap(*user.locate("posterior", 0.9, 0.875))
    assert user.wait_until_idle().query["points"] == ""


def test_menu_negative_number_and_copy(phone):
    user = phone("kernel")
    user.page.get_by_role("navigation").locator("summary:visible").tap()
    user.page.get_by_role("link", name="Prior", exact=True).tap()
    assert user.wait_until_idle().path == "/prior"
    assert user.page.locator(".menu[open]").count() == 0
    user.click("Two outputs", "radio")
    assert user.get_text_box("x1").get_attribute("inputmode") == "text"
    user.enter("x1", "-1.5")
    assert user.query["x1"] == "-1.5"
    user.page.context.grant_permissions(["clipboard-read"])
    user.page.get_by_role("button", name="Share").tap()
    user.page.get_by_role("dialog").get_by_role("button", name="Copy").first.tap()
    assert user.page.evaluate("navigator.clipboard.readText()") == user.page.url


@pytest.mark.parametrize("size", [(390, 844), (844, 390), (820, 1180)], ids=str)
def test_pages_are_readable(visit, server, size, subtests):
    user = visit("", *size, **TOUCH)
    for link in [*PAGES, "kernel?tab=layers", "paper?tab=table"]:
        with subtests.test(link):
            user.go_to_link(f"{server.url}/{link}")
            assert user.page.locator(".nngp > main").evaluate("e => e.scrollWidth <= e.clientWidth")
            for plot in user.page.locator("main .plot").all():
                assert plot.bounding_box()["height"] >= 100
            if size[0] > 800:
                for table in user.page.locator(".table:visible").all():
                    assert table.evaluate("e => e.scrollWidth <= e.clientWidth")
    assert user.find_accessibility_violations() == []
