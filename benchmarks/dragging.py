"""Drags with a real mouse in Chromium, beside a trivial page under the same driver."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np
from playwright.sync_api import Browser, Page, ViewportSize

from benchmarks.report import format_duration, print_heading, print_row
from tests.support.processes import go_to_link, launch_chromium, run_server, wait_until_idle

DIRECTORY = Path(__file__).parent
VIEWPORT = ViewportSize(width=1366, height=768)
DRAG_SECONDS = 2.5
WARM_UP_SECONDS = 10  # a new server fills its caches
STEPS_PER_SWEEP = 19.37  # not an integer, so that sweeps do not repeat cached values
COSTLY_FIRST_TABS = ("uncertainty?tab=examples", "training?tab=watch", "playground")
FIRST_TABS = (
    "?tab=network",
    "kernel",
    "prior",
    "regression",
    "depth",
    "playground",
    "architecture",
)
HEAVY_LINKS = (
    "prior?tab=compare&activation=tanh&depth=100",
    "kernel?tab=pair&activation=tanh&depth=100",
    "regression?activation=tanh&depth=100",
    "prior?tab=compare&width=10000",
    "uncertainty?tab=examples",
    "training?tab=watch",
)

type Track = tuple[float, float, float]  # the two ends along x, and y, in pixels


class DragResult(NamedTuple):
    rate: float  # painted updates a second
    lag: float  # the 95th percentile of the seconds from an input to its painted frame


def open_page(browser: Browser) -> Page:
    page = browser.new_page(viewport=VIEWPORT)
    page.add_init_script(path=DIRECTORY / "recorder.js")
    return page


def measure_limit(page: Page) -> DragResult:
    page.goto((DIRECTORY / "limit.html").as_uri())
    return measure_drag(page, find_tracks(page)["limit"])


def find_tracks(page: Page) -> dict[str, Track]:
    """Return a track along each slider, and across each figure that has handles or points."""
    tracks = {}
    for slider in page.locator("[type=range]").all():
        name, box = slider.get_attribute("data-name") or "", slider.bounding_box()
        assert box
        low, high = (0.01, 0.21) if name == "depth" else (0.1, 0.75)  # depths 1 to 21
        left, length = box["x"] + 8, box["width"] - 16
        tracks[name] = left + low * length, left + high * length, box["y"] + box["height"] / 2
    for figure in page.locator(
        "main [data-figure]:has([data-input=handles], [data-input=points])"
    ).all():
        canvas = figure.locator("canvas")
        box, area = canvas.bounding_box(), json.loads(canvas.get_attribute("data-area") or "")
        assert box
        left, y = box["x"] + area["x"], box["y"] + area["y"] + 0.4 * area["height"]
        name = f"figure {figure.get_attribute('data-figure')}"
        tracks[name] = left + 0.1 * area["width"], left + 0.9 * area["width"], y
    return tracks


def measure_drag(page: Page, track: Track) -> DragResult:
    start_x, end_x, y = track
    page.mouse.move(start_x, y)
    page.mouse.down()
    page.evaluate("record.inputs.length = record.frames.length = 0")
    deadline, step = time.perf_counter() + DRAG_SECONDS, 0
    while time.perf_counter() < deadline:
        step += 1
        fraction = 1 - abs(step / STEPS_PER_SWEEP % 2 - 1)
        page.mouse.move(start_x + fraction * (end_x - start_x), y)
    page.wait_for_timeout(400)
    record = page.evaluate("record")
    page.mouse.up()
    if not record["frames"]:
        return DragResult(0.0, DRAG_SECONDS)
    inputs, (sent, painted) = np.array(record["inputs"]), np.transpose(record["frames"])
    answering_frame = np.searchsorted(sent, inputs).clip(max=len(sent) - 1)
    lags = painted[answering_frame] - inputs
    rate = 1000 * np.sum(painted <= inputs[-1]) / np.ptp(inputs)
    return DragResult(float(rate), float(np.quantile(lags, 0.95)) / 1000)


def measure_frame_intervals(trees: Sequence[Path]) -> Iterator[tuple[int, str, float]]:
    """Yield each tree's index, a title and the mean seconds between painted frames of a drag."""
    with ExitStack() as stack:
        urls = [stack.enter_context(run_server(cwd=tree)).url for tree in trees]
        page = open_page(stack.enter_context(launch_chromium()))
        for url in urls:
            page.goto(url)
            wait_until_idle(page)
        time.sleep(WARM_UP_SECONDS)
        for index, url in enumerate(urls):
            yield index, "Between painted frames: the limit", 1 / measure_limit(page).rate
            page.goto(url)
            wait_until_idle(page)
            for link in COSTLY_FIRST_TABS:
                go_to_link(page, f"{url}/{link}")
                rate = measure_drag(page, find_tracks(page)["sigma_w"]).rate
                yield index, f"Between painted frames: `/{link}`", 1 / (rate or 1 / DRAG_SECONDS)


def print_drags(page: Page, base_url: str, links: tuple[str, ...], limit: DragResult) -> None:
    """Drag every track of each link; of HEAVY_LINKS, only σ_w."""
    for link in links:
        go_to_link(page, f"{base_url}/{link}")
        initial_url = page.url
        for name in ["sigma_w"] if link in HEAVY_LINKS else find_tracks(page):
            rate, lag = measure_drag(page, find_tracks(page)[name])
            share = f"{rate / limit.rate:.0%}"
            print_row(f"`/{link}`", name, f"{rate:.0f}", share, format_duration(lag))
            go_to_link(page, initial_url)


def print_limit(title: str, page: Page) -> DragResult:
    print_heading(title, "Link", "Dragged", "Updates a second", "Of the limit", "Lag, p95")
    limit = measure_limit(page)
    print_row("The limit", "", f"{limit.rate:.0f}", "100%", format_duration(limit.lag))
    return limit


def run() -> None:
    with launch_chromium() as browser, run_server() as server:
        page = open_page(browser)
        limit = print_limit("Drags", page)
        page.goto(server.url)
        wait_until_idle(page)
        print_drags(page, server.url, FIRST_TABS + HEAVY_LINKS, limit)
