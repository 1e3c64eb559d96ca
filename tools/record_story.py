"""Record the Start page's story as docs/story.gif: `python -m tools.record_story`."""

import io
from collections.abc import Iterator

from PIL import Image
from playwright.sync_api import Page

from nngp_core.runtime.paths import DASHBOARD
from tests.support.processes import launch_chromium, run_server, wait_until_idle

OUTPUT_PATH = DASHBOARD / "docs" / "story.gif"
OUTPUT_SIZE = (1024, 576)
FRAME_MILLISECONDS, PAUSE_MILLISECONDS = 350, 1800
# For each step of the story, a setting and the values that it takes.
STEPS = [
    ("sigma_w", ["1.1", "1.3", "1.5", "1.7", "1.5"]),
    ("count", ["1", "3", "10", "30", "100"]),
    ("width", ["2", "4", "10", "30", "100"]),
    ("x1", ["1", "0.6", "0.2", "-0.2", "-0.7"]),
    ("data_noise", ["1", "0.7", "0.5", "0.35", "0.25"]),
]


def capture_frames(page: Page) -> Iterator[tuple[Image.Image, int]]:
    """Yield each picture with its duration."""
    for index, (name, values) in enumerate(STEPS):
        page.get_by_role("tab").nth(index).click()
        for position, value in enumerate(values, 1):
            wait_until_idle(page)
            text_box = page.locator(f"[type=text][data-name={name}]")
            text_box.fill(value)
            text_box.blur()
            wait_until_idle(page)
            picture = Image.open(io.BytesIO(page.screenshot())).resize(OUTPUT_SIZE)
            yield picture, PAUSE_MILLISECONDS if position == len(values) else FRAME_MILLISECONDS


def main() -> None:
    with run_server() as server, launch_chromium() as browser:
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.goto(server.url)
        (first, *rest), durations = zip(*capture_frames(page), strict=True)
    first.save(OUTPUT_PATH, save_all=True, append_images=rest, duration=durations, loop=0)


if __name__ == "__main__":
    main()
