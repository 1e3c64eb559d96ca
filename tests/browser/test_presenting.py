"""Presenter mode on a projector: the figures' share of the screen, and the arrow keys."""

from itertools import combinations

import pytest

from tests.support.browser import list_first_tab_links

# Returns the bounds of each plot, and of the glyphs of each of its visible axis labels.
READ_LABELS = """(plots) => plots.map((plot) => ({
    bounds: plot.getBoundingClientRect().toJSON(),
    labels: [...plot.querySelectorAll(".xtick text, .ytick text, .xtitle, .ytitle")]
        .filter((label) => label.checkVisibility({ visibilityProperty: true }) && label.textContent)
        .map((label) => {
            const { left, right, top, bottom } = label.getBoundingClientRect();
            const leading = 0.35 * parseFloat(label.style.fontSize);
            const [dx, dy] = label.matches(".ytitle") ? [leading, 0] : [0, leading];
            return { text: label.textContent,
                left: left + dx, right: right - dx, top: top + dy, bottom: bottom - dy };
        }),
}))"""
# Returns the names of the figures whose canvas has a mark in its outermost pixels.
FIND_CLIPPED_CANVASES = """(canvases) => canvases.filter((canvas) => {
    const { width, height } = canvas;
    const edges = [[0, 0, width, 1], [0, height - 1, width, 1],
        [0, 0, 1, height], [width - 1, 0, 1, height]];
    return edges.some((edge) => canvas.getContext("2d").getImageData(...edge).data.some(
        (value, index) => index % 4 === 3 && value > 128));
}).map((canvas) => canvas.closest("figure").dataset.figure)"""


def overlaps(a, b):
    overlaps_in_x = a["left"] < b["right"] and b["left"] < a["right"]
    return overlaps_in_x and a["top"] < b["bottom"] and b["top"] < a["bottom"]


def is_inside(box, bounds):
    insets = [box["left"] - bounds["left"], bounds["right"] - box["right"]]
    return min(*insets, box["top"] - bounds["top"], bounds["bottom"] - box["bottom"]) > -1


@pytest.mark.parametrize("width", [1024, 1366])
def test_figures_dominate_and_labels_are_legible(visit, server, width, subtests):
    user = visit("?tab=network&present=on", width, 768)
    for link in list_first_tab_links():
        user.go_to_link(f"{server.url}/{link}&present=on")
        with subtests.test(f"height of {link}"):
            row = user.page.locator(".figures").bounding_box()
            assert min(row["y"] + row["height"], 768) - row["y"] >= 768 * 2 / 3
            assert row["y"] + row["height"] <= 768
            assert row["width"] >= 0.75 * width
        with subtests.test(f"labels of {link}"):
            for plot in user.page.eval_on_selector_all("main .plot", READ_LABELS):
                labels = plot["labels"]
                pairs = combinations(labels, 2)
                assert [(a["text"], b["text"]) for a, b in pairs if overlaps(a, b)] == []
                assert [box["text"] for box in labels if not is_inside(box, plot["bounds"])] == []
            assert user.page.eval_on_selector_all("main canvas", FIND_CLIPPED_CANVASES) == []
            for element in user.page.locator("header, aside, main :is(figcaption, .legend)").all():
                assert element.evaluate("e => e.scrollWidth <= e.clientWidth")


@pytest.mark.parametrize(
    "selector",
    ["[type=range][data-name=sigma_w]", "[type=radio][data-name=stage] >> nth=0", "select"],
)
def test_arrow_after_a_click_goes_to_the_next_tab(visit, selector):
    user = visit("regression?tab=fit&present=on")
    user.page.locator(selector).click()
    if selector == "select":
        user.page.keyboard.press("Escape")  # closes its list
    expected = user.wait_until_idle().query | {"tab": "evidence"}
    user.page.keyboard.press("ArrowRight")
    assert user.wait_until_idle().query == expected


def test_arrow_after_a_click_changes_nothing_on_the_last_tab(visit):
    user = visit("prior?present=on")
    user.page.get_by_role("slider", name="sigma_w").click()
    expected = user.wait_until_idle().query["sigma_w"]
    user.page.keyboard.press("ArrowRight")
    assert user.wait_until_idle().query["sigma_w"] == expected


def test_text_box_keeps_the_arrows_until_enter(visit):
    user = visit("regression?tab=fit&present=on")
    user.get_text_box("depth").click()
    user.get_text_box("depth").fill("2")
    for key in ("ArrowLeft", "1", "Enter", "ArrowRight"):
        user.page.keyboard.press(key)
        user.wait_until_idle()
    assert (user.query["depth"], user.query["tab"]) == ("12", "evidence")


def test_slider_reached_with_tab_keeps_the_arrows(visit):
    user = visit("regression?tab=fit&depth=3&present=on")
    user.get_text_box("depth").click()
    user.page.keyboard.press("Tab")
    user.page.keyboard.press("ArrowRight")
    assert (user.wait_until_idle().query["depth"], user.query["tab"]) == ("4", "fit")
