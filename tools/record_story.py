"""Record steps of the course as docs/story.gif: `python -m tools.record_story`."""

import io
from collections.abc import Iterator

from PIL import Image
from playwright.sync_api import Page

from nngp_core.runtime.paths import DASHBOARD
from tests.support.processes import go_to_link, launch_chromium, run_server, wait_until_idle

OUTPUT_PATH = DASHBOARD / "docs" / "story.gif"
OUTPUT_SIZE = (1024, 576)
FRAME_MILLISECONDS, PAUSE_MILLISECONDS = 350, 1800
# By the number of a step of the course, a setting and the values that it takes.
STEPS = {
    1: ("strokes", ["28_70_38_82_55_84_66_74_64_56_48_36_26_20_50_22_78_22"]),
    4: ("seed", ["7", "8", "9", "10", "11"]),
    9: ("width", ["2", "4", "10", "30", "100"]),
    18: ("x2", ["-1", "-0.4", "0.2", "0.8", "1.3"]),
    25: ("x", ["-2", "-1.5", "-1", "-0.5", "0"]),
}


def capture_frames(page: Page, url: str) -> Iterator[tuple[Image.Image, int]]:
    """Yield each picture with its duration."""
    page.goto(url)
    wait_until_idle(page)
    for number, (name, values) in STEPS.items():
        for position, value in enumerate(values, 1):
            go_to_link(page, f"{url}/?lesson=course&step={number}&{name}={value}")
            picture = Image.open(io.BytesIO(page.screenshot())).resize(OUTPUT_SIZE)
            yield picture, PAUSE_MILLISECONDS if position == len(values) else FRAME_MILLISECONDS


def main() -> None:
    with run_server() as server, launch_chromium() as browser:
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        (first, *rest), durations = zip(*capture_frames(page, server.url), strict=True)
    first.save(OUTPUT_PATH, save_all=True, append_images=rest, duration=durations, loop=0)


if __name__ == "__main__":
    main()
