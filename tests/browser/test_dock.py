"""A 390 × 720 phone: the header, the settings dock, and the figure that a control changes."""

import pytest

from tests.support.browser import list_first_tab_links

READ_CANVASES = """() => Object.fromEntries([...document.querySelectorAll("main figure")].map(
    (figure) => [figure.dataset.figure, figure.querySelector("canvas")?.toDataURL()]))"""
IS_ANY_IN_VIEW = """(names) => names.some((name) => {
    const box = document.querySelector(`[data-figure=${name}]`).getBoundingClientRect();
    const viewport = document.querySelector(".nngp > main").getBoundingClientRect();
    return box.top > viewport.top - 2 && box.bottom < viewport.bottom + 2;
})"""
IS_UNCOVERED = """(element) => {
    const { left, right, top, bottom } = element.getBoundingClientRect();
    return [left + 4, right - 4].every(
        (x) => element.contains(document.elementFromPoint(x, (top + bottom) / 2)));
}"""
TOUCH_HINT = "(figure) => getComputedStyle(figure, '::after').content"


@pytest.fixture
def phone(visit):
    options = {"has_touch": True, "is_mobile": True, "reduced_motion": "reduce"}
    return lambda link, **overrides: visit(link, 390, 720, **options | overrides)


def check_changed_figure_is_in_view(user, before):
    """Check that one of the figures whose pixels differ from `before` is whole on screen."""
    after = user.wait_until_idle().page.evaluate(READ_CANVASES)
    changed = [name for name in after if after[name] != before.get(name)]
    assert changed
    user.page.wait_for_function(IS_ANY_IN_VIEW, arg=changed, timeout=5000)


def start_playback(user, play_button):
    """Tap `play_button`, and wait until its slider has moved."""
    selector = f"[type=range][data-name={play_button.get_attribute('data-play')}]"
    play_button.evaluate("(button) => { button.dataset.seconds = 30 }")  # it must outlast the test
    play_button.tap()
    script = "([selector, value]) => document.querySelector(selector).value !== value"
    user.page.wait_for_function(script, arg=[selector, user.page.input_value(selector)])


@pytest.mark.parametrize("link", list_first_tab_links())
def test_changed_figure_is_in_view_with_its_control(phone, link, subtests):
    user = phone(link, reduced_motion="no-preference")
    main, initial_url = user.page.locator(".nngp > main"), user.page.url
    buttons = user.get_region("buttons").locator("> button:enabled:not([data-key=next])")
    buttons = buttons.filter(has_not_text="More options")  # it changes no figure
    for index, label in enumerate(buttons.all_inner_texts()):
        with subtests.test(label):
            main.evaluate("(main) => main.scrollTo(0, 0)")
            before, button = user.page.evaluate(READ_CANVASES), buttons.nth(index)
            assert button.evaluate(IS_UNCOVERED)
            if button.get_attribute("data-play"):
                start_playback(user, button)
                assert button.inner_text() == "Pause"
                assert button.evaluate(IS_UNCOVERED)
            button.tap()
            check_changed_figure_is_in_view(user, before)
        user.go_to_link(initial_url)
    for track in user.page.locator("aside .track").all()[:1]:
        main.evaluate("(main) => main.scrollTo(0, main.scrollHeight)")
        before = user.page.evaluate(READ_CANVASES)
        track.tap(position={"x": 50, "y": 15})
        check_changed_figure_is_in_view(user, before)


def test_editing_a_figure_does_not_scroll(phone):
    user = phone("regression?tab=fit&points=")
    user.page.locator("aside .track").first.tap()
    main = user.wait_until_idle().page.locator(".nngp > main")
    user.swipe((200, 100), (200, 400))
    assert main.evaluate("(main) => main.scrollTop") == 0
    user.page.touchscreen.tap(*user.locate("posterior", 0.5, 0.9))
    assert user.wait_until_idle().query["points"] != ""
    assert main.evaluate("(main) => main.scrollTop") == 0


@pytest.mark.parametrize("present", ["off", "on"])
def test_header_fits(phone, present):
    user = phone(f"architecture?present={present}")
    assert user.get_region("course").is_visible()
    for element in user.page.locator(".nngp > header :is(button, a, summary):visible").all():
        assert element.evaluate(IS_UNCOVERED), element.inner_text()


def test_hint_leads_to_the_hidden_settings(phone):
    user = phone("playground")
    hint, activation = (
        user.page.get_by_text("Scroll for more"),
        user.page.locator("aside select").last,
    )
    assert not activation.evaluate(IS_UNCOVERED)
    is_uncovered = []
    for _ in range(10):
        if hint.is_visible():
            hint.tap()
            user.page.wait_for_timeout(200)
            is_uncovered.append(activation.evaluate(IS_UNCOVERED))
    assert any(is_uncovered)
    assert not hint.is_visible()


def test_change_of_tab_resets_the_dock(phone):
    user = phone("?tab=network")
    dock = user.page.locator("aside")
    dock.evaluate("(dock) => dock.scrollTo(0, 100)")
    user.page.get_by_role("tab").nth(1).tap()
    user.wait_until_idle()
    assert dock.evaluate("(dock) => dock.scrollTop") == 0


def test_custom_activation_changes_only_after_a_hold(phone):
    user = phone("prior?activation=custom")
    plot, knots = user.get_figure("activation").locator(".plot"), user.query["knots"]
    for hold_milliseconds in (0, 600):
        plot.evaluate("(plot) => plot.scrollIntoView({ block: 'center' })")
        x, y = user.locate("activation", 0.5, 0.5)
        user.swipe((x, y), (x, y - 40), hold_milliseconds)
        assert (user.query["knots"] != knots) == (hold_milliseconds > 0)


@pytest.mark.parametrize("start", [0.5, 0.9], ids=["drag", "tap"])
def test_touch_on_the_slider_stops_playback(phone, start):
    user = phone("?tab=widen", reduced_motion="no-preference")
    play_button = user.page.locator("[data-play]")
    start_playback(user, play_button)
    user.swipe(user.locate_on_slider("width", start), user.locate_on_slider("width", 0.9))
    assert play_button.inner_text() != "Pause"
    assert int(user.wait_until_idle().query["width"]) >= 300


def test_menu_of_a_docked_button_is_in_view(phone):
    user = phone("regression?tab=fit")
    user.open_disclosure("Data sets")
    for item in user.get_region("buttons").locator(".menu button").all():
        assert item.evaluate(IS_UNCOVERED)


@pytest.mark.parametrize(
    ("link", "figure", "has_hint"),
    [
        ("regression?tab=fit", "posterior", True),
        ("depth?tab=phases", "phases", True),
        ("prior?activation=custom", "activation", True),
        ("prior?activation=tanh", "activation", False),
    ],
)
def test_vertical_drag_is_explained(phone, link, figure, has_hint):
    hint = phone(link).get_figure(figure).evaluate(TOUCH_HINT)
    assert ("hold your finger" in hint) == has_hint


def test_mouse_needs_no_drag_hint(visit):
    assert visit("regression?tab=fit").get_figure("posterior").evaluate(TOUCH_HINT) == "none"
