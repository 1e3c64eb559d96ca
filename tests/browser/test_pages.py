"""Every page on a desktop, and direct manipulation with a mouse."""

import csv
import io
import re

import numpy as np
import pytest
from PIL import Image

from nngp_core import Network, kernel
from pages.views.catalog import PAGES


def read_point(user):
    return [float(value) for value in user.query["points"].split("_")]


def test_pages_fit_the_screen_and_follow_a_drag(visit, server, subtests):
    user = visit("")
    for path, page in PAGES.items():
        with subtests.test(page.name):
            user.go_to_link(f"{server.url}/{path}?tab={page.tabs[0].name}")
            assert user.get_text("title") == page.question
            row = user.page.locator(".figures").bounding_box()
            assert row["y"] + row["height"] < 768
            assert row["height"] > 300
            assert user.find_accessibility_violations() == []
            if path in ("paper", "width", "training"):  # no sliders, or seconds of work
                continue
            before = user.read_canvases()
            user.page.mouse.move(*user.locate_on_slider("sigma_b", 0.3))
            user.page.mouse.down()
            user.page.mouse.move(*user.locate_on_slider("sigma_b", 0.5), steps=3)
            assert user.wait_until_idle().read_canvases() != before
            assert user.page.locator(".figures").bounding_box() == row
            user.page.mouse.up()
            assert (
                user.wait_until_idle().query["sigma_b"] == user.get_slider("sigma_b").input_value()
            )


def test_drag_ends_on_the_picture_of_its_link(visit):
    user = visit("prior")
    user.drag(user.locate_on_slider("sigma_w", 0.3), user.locate_on_slider("sigma_w", 0.7))
    assert visit(user.page.url).read_canvases() == user.read_canvases()


def test_heatmap_shows_the_kernel(visit):
    user = visit("kernel?tab=heatmap&domain=line&show=covariance&depth=2&sigma_w=1.1&sigma_b=0.2")
    rows = csv.DictReader(io.StringIO(user.download("heatmap", "CSV").decode()))
    values = [float(row["value"]) for row in rows if row["value"]]
    expected = kernel(Network(2, 1.1, 0.2), np.linspace(-2, 2, 101))
    np.testing.assert_allclose(values, expected.ravel(), rtol=1e-9)
    user.page.mouse.move(*user.locate("heatmap", 0.6, 0.8))
    user.page.locator(".tooltip:visible", has_text="covariance at").wait_for()
    user.page.mouse.click(*user.locate("heatmap", 0.6, 0.8))
    assert 1.1 < float(user.wait_until_idle().query["x2"]) < 1.3


def test_point_editing(visit):
    user = visit("regression?points=")
    user.page.mouse.click(*user.locate("posterior", 0.75, 0.75))
    assert read_point(user.wait_until_idle()) == pytest.approx([0.75, 2.25], abs=0.03)
    user.drag(user.locate("posterior", 0.75, 0.75), user.locate("posterior", 0.25, 0.5))
    assert read_point(user) == pytest.approx([-0.75, 0], abs=0.03)
    user.page.mouse.click(*user.locate("posterior", 0.25, 0.5))
    assert user.wait_until_idle().query["points"] == ""

    user.open_disclosure("Edit the points")
    user.page.get_by_label("One point a line").fill("0.5 -2")
    user.page.keyboard.press("Tab")
    assert user.wait_until_idle().query["points"] == "0.5_-2"

    full = "*".join(f"{index / 100 - 1.4:.2f}_0" for index in range(100))
    user.go_to_link(f"regression?points={full}")
    user.page.locator(".nngp > main").evaluate("main => main.scrollTo(0, 0)")
    user.page.mouse.click(*user.locate("posterior", 0.9, 0.9))
    assert "100 points" in user.get_figure("posterior").locator(".alert").inner_text()
    assert user.wait_until_idle().query["points"].count("*") == 99


def test_phase_diagram_handle(visit):
    user = visit("depth?tab=phases")
    user.drag(user.locate("phases", 0.5, 0.2), user.locate("phases", 0.1, 0.5))
    assert float(user.query["sigma_b"]) == pytest.approx(1, abs=0.02)
    assert float(user.query["sigma_w"]) == pytest.approx(0.49, abs=0.03)


@pytest.mark.parametrize("start", [0.3, 0.8])
def test_digit_follows_the_pointer(visit, start):
    user = visit("architecture?tab=convolution&depth=1&shift=2")
    user.drag(user.locate("digit", start, 0.5), user.locate("digit", start + 3 / 28, 0.5))
    assert user.query["shift"] == "5"


def test_activation_can_be_shaped(visit):
    user = visit("prior?activation=custom")
    before = user.read_canvases()
    user.drag(user.locate("activation", 0.5, 0.5), user.locate("activation", 0.5, 0.75))
    knots = dict(knot.split("_") for knot in user.query["knots"].split("*"))
    assert float(knots["0"]) == pytest.approx(1.05, abs=0.05)
    assert user.read_canvases() != before


def test_newer_setting_replaces_long_work(visit):
    user = visit("uncertainty?tab=error&test=10000&train=200")
    expected = user.get_text("readouts")
    user.get_slider("train").press("End")
    user.page.get_by_role("progressbar").wait_for()
    user.enter("train", "200")
    assert user.get_text("readouts") == expected


@pytest.mark.parametrize(
    ("reduced_motion", "is_smooth"), [("no-preference", True), ("reduce", False)]
)
def test_play_and_pause(visit, reduced_motion, is_smooth):
    user = visit("depth?tab=flat&layer=0", reduced_motion=reduced_motion)
    user.page.evaluate("globalThis.inputCount = 0; addEventListener('input', () => inputCount++)")
    user.page.get_by_role("button", name="Play").click()
    user.page.wait_for_function("document.querySelector('[type=range][data-name=layer]').value > 7")
    user.click("Pause")
    assert user.query["layer"] == user.get_slider("layer").input_value()
    assert (user.page.evaluate("inputCount") > 2) == is_smooth


def test_downloads_fit_a_slide(visit, server):
    user = visit("")
    for link, figure, legend in [
        ("depth?tab=phases", "phases", "critical line"),
        ("uncertainty?tab=error&test=500", "scatter", "wrong"),
    ]:
        user.go_to_link(f"{server.url}/{link}")
        assert Image.open(io.BytesIO(user.download(figure, "PNG"))).size == (1920, 1080)
        slide = user.page.context.new_page()
        slide.set_content(f"<body style='margin:0'>{user.download(figure, 'SVG').decode()}")
        assert legend in slide.locator("body").text_content()
        boxes = slide.eval_on_selector_all(
            "text",
            "all => all.map((e) => e.getBoundingClientRect().toJSON()).filter((b) => b.width)",
        )
        assert min(box["left"] for box in boxes) >= 0
        assert max(box["right"] for box in boxes) <= 1280
        assert max(box["bottom"] for box in boxes) <= 720
        slide.close()


def test_png_has_the_heatmap_in_the_dark_theme(visit):
    user = visit("kernel?domain=line&show=covariance&depth=0", color_scheme="dark")
    image = Image.open(io.BytesIO(user.download("heatmap", "PNG"))).convert("RGB")
    assert image.getpixel((5, 5)) == (0x12, 0x15, 0x1B)
    assert image.getpixel((1000, 540)) == pytest.approx((0xF5, 0xF5, 0xF2), abs=30)  # near 0


def test_download_without_title(visit):
    user = visit("regression")
    assert b"After the data" in user.download("posterior", "SVG")
    user.get_figure("posterior").locator("summary").click()
    user.page.get_by_role("checkbox", name="With the title").uncheck()
    with user.page.expect_download() as download:
        user.page.get_by_role("button", name="SVG").click()
    assert b"After the data" not in download.value.path().read_bytes()
    assert b"output y" in download.value.path().read_bytes()


def test_html_download_is_interactive_offline(visit, tmp_path):
    user = visit("kernel?domain=line&show=covariance&depth=0&sigma_w=1&sigma_b=1")
    (path := tmp_path / "heatmap.html").write_bytes(user.download("heatmap", "HTML"))
    user.is_disconnected = True
    user.page.context.set_offline(True)
    user.page.goto(path.as_uri())
    user.page.locator(".nsewdrag").first.hover(force=True, position={"x": 240, "y": 260})
    text = user.page.locator(".hovertext").text_content()
    x, y, z = map(float, re.findall(r"[xyz]: (-?[\d.]+)", text.replace("−", "-")))
    assert z == pytest.approx(1 + x * y, abs=1e-3)
    assert user.page.locator("[data-title*=Cloud], [data-title*=Share]").count() == 0


def test_date_axis_ignores_the_time_zone(visit):
    ticks = []
    for zone in ("UTC", "Asia/Tokyo"):
        user = visit("regression?tab=data", timezone_id=zone)
        user.upload(b"time,y\n2020-01-01 10:00,1\n2020-01-01 11:00,3\n2020-01-01 13:00,2\n")
        ticks.append(user.get_figure("curve").locator(".xtick").all_text_contents())
    assert "12:00" in ticks[0]
    assert ticks[0] == ticks[1]


def test_code_follows_the_settings(visit):
    user = visit("prior?tab=draws")
    user.open_disclosure("Show the code")
    user.enter("width", "77")
    assert "width=77" in user.get_text("code")
    with user.page.expect_download() as download:
        user.page.get_by_role("button", name="Download as a notebook").click()
    assert "width=77" in download.value.path().read_text()
