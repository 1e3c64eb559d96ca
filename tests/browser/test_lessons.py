"""Lessons in a real browser, on a server with a lecturer's directory."""

import base64
import csv
import io

import pytest
from playwright.sync_api import expect

from nngp_core.runtime.paths import DASHBOARD
from pages.render.lessons import STORAGE_WARNING
from tests.support.browser import User
from tests.support.processes import NNGP_COMMAND, find_free_port, run_server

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
    user.click("Finish")
    with user.page.expect_download() as download:
        user.get_region("ending").get_by_role("button", name="Download my answers").click()
    _, number, text = download.value.path().read_text(encoding="utf-8-sig").splitlines()
    assert number.endswith('"\'0,64",0.6366,0.01,correct')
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


def get_box(user):
    return user.get_region("lesson").get_by_role("textbox")


def download_responses(user):
    with user.page.expect_download() as download:
        user.page.locator("button:visible", has_text="Download my answers").click()
    rows = csv.DictReader(io.StringIO(download.value.path().read_text(encoding="utf-8-sig")))
    return [row["response"] for row in rows]


@pytest.mark.parametrize("step", [2, 3])
def test_typed_text_survives_closing_tab(visit, url, step):
    link = f"{url}/?lesson=homework&step={step}"
    user = visit(link)
    get_box(user).press_sequentially("0.6")
    user.page.close()
    assert get_box(user.open_tab(link)).input_value() == "0.6"


def test_text_is_saved_without_python(visit):
    port, link = find_free_port(), "?lesson=exercises&step=6"
    with run_server(port=port) as server:
        user = visit(f"{server.url}/{link}")
        user.is_disconnected = True
    get_box(user).press_sequentially("rank 2")
    user.wait_for_text("connection to Python is lost")
    user.page.close()
    with run_server(port=port):
        assert get_box(user.open_tab(f"{server.url}/{link}")).input_value() == "rank 2"


def test_iframes_merge_answers(visit, url):
    user = visit(url)
    frames = [f'<iframe src="/?lesson=homework&step={n}" width=640 height=700>' for n in (2, 3)]
    body = "</iframe>".join(frames)
    user.page.route("**/course", lambda route: route.fulfill(body=body, content_type="text/html"))
    user.page.goto(f"{url}/course")
    number, text = (User(frame).wait_until_idle() for frame in user.page.main_frame.child_frames)
    get_box(text).fill("symmetry")
    get_box(number).fill("0.64")
    number.click("Check")
    text.click("Finish")
    text.wait_for_text("1 of 1 correct")
    assert download_responses(user.open_tab(f"{url}/?lesson=homework&step=4")) == [
        "0.64",
        "symmetry",
    ]


def test_clear_needs_confirmation_and_reaches_other_tabs(visit, url):
    link = f"{url}/?lesson=homework&step=3"
    user = visit(link)
    other = user.open_tab(link)
    get_box(user).fill("symmetry")
    expect(get_box(other)).to_have_value("symmetry")
    user.click("Leave")
    user.reload().open_disclosure("Lessons")
    user.open_disclosure("Clear my answers")
    assert get_box(other).input_value() == "symmetry"
    user.click("Delete all answers")
    expect(get_box(other)).to_have_value("")
    other.wait_until_idle()
    assert user.page.evaluate("Object.keys(localStorage).filter((k) => /^nngp/.test(k))") == []


def test_released_storage_is_imported(visit, url):
    user = visit(url)
    stored = (DASHBOARD / "tests/released/0.2.0/responses.json").read_text("utf-8")
    user.page.evaluate("stored => sessionStorage.setItem('nngp-responses', stored)", stored)
    user.page.goto(f"{url}/?lesson=exercises&seed=ada&step=6")
    assert get_box(user.wait_until_idle()).input_value() == "Two rays: “rank 2”, so\n=no fit"
    assert user.page.evaluate("sessionStorage.getItem('nngp-responses')") is None


def test_blocked_storage_is_reported(visit, url):
    user = visit(f"{url}/?lesson=homework&step=2")
    assert STORAGE_WARNING not in user.get_text("lesson")
    user.block_storage()
    assert STORAGE_WARNING in user.get_text("lesson")
    get_box(user).fill("0.64")
    user.click("Check")
    user.click("Next →")
    get_box(user).fill("symmetry")
    assert download_responses(user) == ["0.64", "symmetry"]
