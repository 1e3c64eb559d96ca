"""The course in a real browser, by mouse, touch and keyboard."""

import pytest

pytestmark = pytest.mark.slow

PHONE = {"width": 390, "height": 720, "has_touch": True, "is_mobile": True}
NEXT = "[data-key=next]"


def iterate_steps(user):
    """Yield at each screen, and then press Next."""
    while True:
        yield user.query["step"]
        if user.page.locator("[data-course-complete]").count():
            return
        user.page.locator(NEXT).click()
        user.wait_until_idle()


def measure_overflow(user, selector):
    """Return the pixels by which the first match extends below the scrolling pane."""
    main, box = (user.page.locator(s).first.bounding_box() for s in (".nngp > main", selector))
    return box["y"] + box["height"] - main["y"] - main["height"]


@pytest.mark.parametrize("options", [{}, PHONE], ids=["desktop", "phone"])
def test_next_reaches_ending_with_each_figure_in_view(visit, options):
    user, overflows = visit("", **options), {}
    for step in iterate_steps(user):
        assert user.page.locator(".alert:visible").count() == 0
        if user.page.locator("main figure").count():
            overflows[step] = measure_overflow(user, "main figure")
    assert len(overflows) == 45
    assert {step: pixels for step, pixels in overflows.items() if pixels > 1} == {}
    assert "0 of 14 correct" in user.get_text("ending")


def test_presenter_gives_figures_two_thirds(visit):
    user, heights = visit("?present=on", 1024, 768), {}
    for step in iterate_steps(user):
        if user.page.locator("main figure").count() and not user.get_text("ending"):
            heights[step] = user.page.locator(".figures").bounding_box()["height"]
            assert measure_overflow(user, ".figures") <= 1
    assert {step: height for step, height in heights.items() if height < 512} == {}


def test_hook_reads_a_drawing(visit):
    user = visit("")
    assert user.page.locator("[data-figure]:visible").count() == 1
    assert user.page.get_by_role("slider").count() == 0
    user.drag(user.locate("pad", 0.52, 0.85), user.locate("pad", 0.48, 0.15))
    assert "It reads 1" in user.get_text("announcement")


def test_progress_survives_closing_the_tab(visit):
    user = visit("?lesson=course&step=6")
    user.click("Noise is added to the input.")
    url = user.page.url.partition("?")[0]
    user.page.close()
    user = user.open_tab(url)
    assert "Not quite." in user.get_text("lesson")
    user.go_to_page("Prior")
    user.reload().click("Resume the course", role="link")
    assert user.query["step"] == "6"


def press(user, key):
    user.page.keyboard.press(key)
    user.wait_until_idle()


def tab_to(user, selector):
    for _ in range(20):
        press(user, "Tab")
        if user.page.locator(f"{selector}:focus").count():
            return
    pytest.fail(f"Tab does not reach {selector}")


def test_keyboard_answers_and_hears_conclusions(visit):
    user = visit("?lesson=course&step=6")
    user.page.locator(NEXT).focus()
    press(user, "Enter")
    tab_to(user, ".choices button")
    press(user, "Enter")
    assert "Correct." in user.page.locator("[aria-live] .feedback").inner_text()
    assert user.page.locator(".choices button:focus").count() == 1
    before = user.get_text("announcement")
    tab_to(user, "[type=range]")
    press(user, "End")
    assert user.get_text("announcement") == user.get_text("answer") != before
    assert user.find_accessibility_violations() == []


def test_focus_stays_in_card_after_a_number(visit):
    user = visit("?lesson=exercises&step=2")
    user.page.get_by_label("Your answer").fill("4.5")
    press(user, "Enter")
    assert user.page.locator(".lesson :focus").count() == 1


@pytest.mark.parametrize("step", [4, 18, 24])
def test_each_term_highlights_other_marks(visit, step):
    user = visit(f"?lesson=course&step={step}")
    initial, pictures = user.read_canvases(), []
    for term in user.page.locator(".term").all():
        term.hover()
        pictures.append(tuple(user.read_canvases()))
    user.page.mouse.move(0, 0)
    assert tuple(initial) not in pictures
    assert len(set(pictures)) >= 3
    assert user.read_canvases() == initial


@pytest.mark.parametrize("step", [1, 18, 48])
def test_accessibility(visit, step):
    assert visit(f"?lesson=course&step={step}").find_accessibility_violations() == []
