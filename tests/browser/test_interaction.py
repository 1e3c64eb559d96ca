"""Typing, links, history, the keyboard, presenting and sharing."""

import pytest


def get_background(user):
    return user.page.locator(".nngp").evaluate("e => getComputedStyle(e).backgroundColor")


def is_text_clipped(locator):
    return locator.evaluate("e => e.scrollWidth > e.clientWidth")


def test_link_changes_one_setting_and_back_undoes_it(visit):
    user = visit("prior?tab=draws&seed=3&x1=0.2&sigma_w=3.2&sigma_b=0.9&activation=tanh")
    user.enter("depth", "2")
    user.open_disclosure("More tools")
    user.click("Pin for comparison")
    before = user.query
    user.click("Six layers", "link")
    assert user.query == before | {"depth": "6", "pairs": "off"}
    user.page.go_back()
    assert user.wait_until_idle().query == before
    assert user.get_text_box("depth").input_value() == before["depth"]


def test_pin_takes_the_typed_value_and_says_what_differs(visit):
    user = visit("prior?tab=draws")
    user.open_disclosure("More tools")
    user.get_text_box("width").fill("2")
    user.click("Pin for comparison")
    user.enter("width", "50")
    assert user.get_text("pin") == "Pinned (dotted): Width = 2."
    assert b"pinned " in user.download("network_draws", "CSV")

    user.go_to_link("kernel?tab=finite")
    user.click("Pin for comparison")
    user.enter("depth", "9")
    assert user.get_text("pin") == "Pinned (in the last figure): Depth = 3."
    assert user.get_figure("pinned").is_visible()


def test_typed_values(visit):
    user = visit("prior")
    user.enter("width", "1,000")
    assert user.query["width"] == "1000"
    user.enter("sigma_w", "1.23456789")
    assert user.query["sigma_w"] == "1.23456789"
    user.open_disclosure("More tools")
    user.enter("sigma_b_squared", "6.577e-5")
    assert float(user.query["sigma_b"]) ** 2 == pytest.approx(6.577e-5)
    for name in ("sigma_w", "sigma_b", "sigma_b_squared"):
        assert not is_text_clipped(user.get_text_box(name)), name
    user.enter("sigma_w", "9")
    assert "from 0.1 to 4" in user.get_text("notices")
    assert user.query["sigma_w"] == "1.23456789"


@pytest.mark.parametrize("size", [(1366, 768), (390, 720)], ids=str)
def test_squares_show_only_with_more_tools(visit, size):
    user = visit("prior", *size)
    assert user.page.locator(".square:visible").count() == 0
    user.open_disclosure("More tools")
    assert user.page.locator(".square:visible").count() == 2


def test_typed_width_survives_a_change_of_tab(visit):
    user = visit("?tab=kernel")
    expected = user.query["width"]  # the default of that tab, but not of the first
    user.go_to_link("?tab=network").enter("width", expected)
    for index in (3, 0):
        user.page.get_by_role("tab").nth(index).click()
        user.wait_until_idle()
    assert user.get_text_box("width").input_value() == expected


def test_tab_into_the_square_keeps_it_selected(visit):
    user = visit("prior")
    user.open_disclosure("More tools")
    user.get_text_box("sigma_w").fill("2")
    user.page.keyboard.press("Tab")
    user.page.keyboard.press("Tab")
    user.wait_until_idle().page.keyboard.type("3")
    assert user.get_text_box("sigma_w_squared").input_value() == "3"


def test_layer_is_limited_by_depth(visit):
    user = visit("kernel?tab=layers&depth=40&layer=30")
    user.enter("depth", "3")
    assert user.get_text_box("layer").input_value() == "3"


def test_edge_of_chaos_without_a_critical_point(visit):
    user = visit("kernel?activation=gelu&sigma_b=0.1")
    user.open_disclosure("More tools")
    user.click("Go to the edge of chaos")
    assert "0.42" in user.get_text("notices")
    user.enter("sigma_b", "2")
    user.click("Go to the edge of chaos")
    assert "Near-critical" in user.get_text("tools")


def test_invalid_link_stays_text(visit):
    user = visit("prior?depth=-3&sigma_w=nan&activation=<b>x")
    assert "“<b>x”" in user.get_text("notices")
    assert user.query["depth"] == "2"


def test_keyboard(visit):
    user = visit("?tab=network")
    user.page.keyboard.press("PageDown")
    assert user.wait_until_idle().query["tab"] == "many"
    user.page.keyboard.press("ArrowLeft")
    url = user.wait_until_idle().page.url
    assert user.query["tab"] == "network"
    user.page.locator("summary", has_text="Lessons").press("ArrowDown")
    assert user.wait_until_idle().page.url == url
    user.open_disclosure("Lessons")
    user.get_region("lessons").get_by_role("link").first.click()
    before = user.wait_until_idle().query
    user.page.keyboard.press("ArrowRight")
    assert user.wait_until_idle().query["lesson"] == before["lesson"]
    assert (user.query["step"], user.query["answer"]) != (before["step"], before["answer"])


def test_dark_mode_persists(visit):
    user = visit("kernel")
    light = get_background(user)
    user.click("Switch between light and dark")
    dark = get_background(user)
    user.go_to_page("Prior")
    user.page.reload()
    assert dark != light
    assert get_background(user.wait_until_idle()) == dark
    assert user.find_accessibility_violations() == []


def test_history_survives_quick_back_and_forward(visit):
    user = visit("kernel?depth=7")
    first = user.page.url
    user.go_to_page("Prior")
    second = user.page.url
    user.page.evaluate("history.back(); setTimeout(() => history.forward(), 20)")
    user.page.wait_for_timeout(300)
    assert user.wait_until_idle().page.url == second
    assert user.get_text("title").startswith("What functions")
    user.page.go_back()
    assert user.wait_until_idle().page.url == first


def test_back_returns_to_the_gallery(visit):
    user = visit("paper?tab=gallery")
    user.page.locator("figcaption a").first.click()
    assert user.wait_until_idle().path != "/paper"
    user.page.go_back()
    assert user.wait_until_idle().query["tab"] == "gallery"


def test_presenter_mode_on_a_projector(visit):
    user = visit("regression", 1024, 768)
    user.click("Present")
    assert not user.get_region("caption").is_visible()
    font_size = user.page.locator(".xtick text").first.evaluate("e => parseFloat(e.style.fontSize)")
    assert font_size >= 16
    for link in ("regression?tab=fit", "paper?tab=gallery", "width?tab=matthews"):
        user.go_to_link(f"{link}&present=on")
        row = user.page.locator(".figures").bounding_box()
        assert row["y"] + row["height"] <= 768, link
        for element in user.page.locator("main :is(.table, figcaption, .legend):visible").all():
            assert not is_text_clipped(element), link
    user.go_to_link("training?tab=curves&width=20&step_size=4&present=on")
    assert "diverge" in user.get_text("warnings")


def test_share_and_embed(visit):
    user = visit("kernel?tab=angle&depth=9&present=on")
    user.click("Share")
    dialog = user.page.get_by_role("dialog")
    dialog.get_by_alt_text("QR code").wait_for()
    link = dialog.get_by_label("The link holds")
    assert link.input_value() == user.page.url.replace("&present=on", "")
    iframe = dialog.locator("details input").last.input_value()
    dialog.get_by_label("Address").fill("laptop.example:8080")
    user.page.keyboard.press("Enter")
    user.wait_until_idle()
    assert link.input_value().startswith("http://laptop.example:8080/kernel?")

    user.page.goto(user.page.url.split("/kernel")[0] + "/_stcore/health")
    user.page.set_content(f"<body style='margin:0'>{iframe}")
    frame = user.page.frame_locator("iframe")
    frame.locator('.nngp[aria-busy="false"]').wait_for()
    for locator in (
        frame.locator("[data-figure=slice]"),
        frame.get_by_role("slider", name="depth"),
    ):
        box = locator.bounding_box()
        assert box["x"] + box["width"] <= 760
        assert box["y"] + box["height"] <= 500
    assert frame.locator("[data-figure=slice]").bounding_box()["height"] > 300
