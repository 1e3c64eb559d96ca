"""Lessons in a real browser, on a server with a lecturer's directory."""

import base64

import pytest

from tests.support.processes import NNGP_COMMAND, run_server

pytestmark = pytest.mark.slow

PIXEL_PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
LESSON = r"""# Homework

## Read
The formula $K^{l+1} \text{<b>x</b>}$ and 2*3*4.

![A pixel](pixel.png)

## Compute
link: /kernel?tab=angle&activation=relu&depth=1&sigma_b=0&sigma_w_squared=2
predict: What is the covariance of orthogonal inputs?
check: Covariance at 90° within 0.01

## Explain
link: /kernel?tab=angle
predict: Why?
"""


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    directory = tmp_path_factory.mktemp("lessons")
    (directory / "homework.md").write_text(LESSON, encoding="utf-8")
    (directory / "pixel.png").write_bytes(PIXEL_PNG)
    with run_server([*NNGP_COMMAND, "--lessons", str(directory)]) as server:
        yield server.url


def press(user, key):
    user.page.keyboard.press(key)
    user.wait_until_idle()


def test_menu_text_step_and_keys(visit, url):
    user = visit(url)
    user.open_disclosure("Lessons")
    user.click("Homework", role="link")
    card = user.get_region("lesson")
    assert "2*3*4" in card.inner_text()
    assert card.locator("math msup").is_visible()
    assert card.locator("b").count() == 0
    assert card.locator("img").evaluate("image => image.naturalWidth") == 1
    assert user.page.locator("[data-figure]:visible").count() == 0
    press(user, "ArrowRight")
    assert user.query["step"] == "2"
    assert user.page.locator("main [data-figure] canvas").first.is_visible()
    assert user.find_accessibility_violations() == []
    press(user, "PageUp")
    assert user.query["step"] == "1"


def test_answers_survive_reload_and_download(visit, url):
    user = visit(f"{url}/?lesson=homework&step=2")
    assert "0.6366" not in user.page.locator(".nngp").inner_html()
    user.page.get_by_label("Your answer").fill("0,64")
    press(user, "Enter")
    assert "0.6366" in user.get_text("readouts")
    user.click("Next →")
    user.page.get_by_label("Your answer").fill("=symmetry")
    user.click("← Back")
    user.page.reload()
    assert "Correct." in user.wait_until_idle().get_text("lesson")
    user.click("Next →")
    assert user.page.get_by_label("Your answer").input_value() == "=symmetry"
    with user.page.expect_download() as download:
        user.get_region("lesson").get_by_role("button", name="Download my answers").click()
    _, number, text = download.value.path().read_text(encoding="utf-8-sig").splitlines()
    assert number.endswith('"0,64",0.6366,0.01,correct')
    assert text.endswith("'=symmetry,,,not checked")


@pytest.mark.parametrize(
    ("width", "height", "present"), [(1366, 768, "off"), (1024, 768, "on"), (390, 844, "off")]
)
def test_card_leaves_room_for_figure(visit, url, width, height, present):
    user = visit(f"{url}/?lesson=homework&step=2&present={present}", width, height)
    main = user.page.get_by_role("main").bounding_box()
    figure = user.page.locator("main [data-figure]").first.bounding_box()
    assert figure["height"] > 250
    assert figure["y"] + figure["height"] <= main["y"] + main["height"]
