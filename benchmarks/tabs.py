"""Every tab, from its settings to its last frame: at multiples of its usual size."""

import asyncio
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from playwright.sync_api import Page as BrowserPage

from benchmarks import baseline
from benchmarks.report import format_duration, print_heading, print_row
from benchmarks.sizes import format_usage
from benchmarks.visitor import POLL_SECONDS
from nngp_core.cli.experiments import measure_peak_memory
from nngp_core.runtime.parallel import single_threaded_blas
from nngp_core.runtime.paths import ASSETS
from pages.model.context import AssetLoader, HostLimits
from pages.model.links import build_link
from pages.model.page import Page, Tab
from pages.model.setting_types import IntegerSetting
from pages.model.settings import DEPTH
from pages.model.view import Alert
from pages.scheduler.threads import ThreadScheduler
from pages.session import Session
from pages.views.catalog import PAGES
from tests.support.messages import decode_message
from tests.support.processes import go_to_link, run_server

TIMEOUT = 10.0  # seconds of CPU time
DEFAULT_VIEW_TIMEOUT = 5.0
DEFAULT_LINKS = [
    build_link(page.path, {"tab": tab.name}) for page in PAGES.values() for tab in page.tabs
]
TABLE_LINK = "paper?tab=table"  # a simulated visitor rejects a view without a figure


def measure_default_views(trees: Sequence[Path]) -> Iterator[baseline.Measurement]:
    """Time each tab's finished default view on a server, up to DEFAULT_VIEW_TIMEOUT."""
    with ExitStack() as stack:
        urls = [stack.enter_context(run_server(cwd=tree)).url for tree in trees]
        for url in urls:
            asyncio.run(baseline.measure_link(url, ""))
        time.sleep(baseline.WARM_UP_SECONDS)
        for link in (link for link in DEFAULT_LINKS if link != TABLE_LINK):
            title = f"The default view of `/{link}`, up to {DEFAULT_VIEW_TIMEOUT:g} s"
            for index, url in enumerate(urls):
                measurement = baseline.measure_link(url, link)
                try:
                    seconds = asyncio.run(asyncio.wait_for(measurement, DEFAULT_VIEW_TIMEOUT))
                except TimeoutError:
                    seconds = DEFAULT_VIEW_TIMEOUT
                yield index, title, seconds


def print_default_views(page: BrowserPage, base_url: str) -> None:
    """Print the time to each tab's finished default view, in a `page` whose controls are live."""
    for link in DEFAULT_LINKS:
        start = time.perf_counter()
        go_to_link(page, f"{base_url}/{link}")
        print_row(f"The default view of `/{link}`", format_duration(time.perf_counter() - start))


def measure_link(link: str) -> str:
    """Return the CPU time and the peak memory from opening `link` to its last frame."""
    scheduler = ThreadScheduler()
    session = Session(PAGES, scheduler, AssetLoader(ASSETS), HostLimits())
    start, first_seconds = time.process_time(), 0.0
    with measure_peak_memory() as peak:
        reply = decode_message(session.handle({"type": "open", "link": link}))[0]["reply"]
        while True:
            seconds = time.process_time() - start
            first_seconds = first_seconds or (0.0 if reply["isStale"] else seconds)
            if not reply["isPending"] or seconds > TIMEOUT:
                break
            time.sleep(POLL_SECONDS)
            reply = decode_message(session.handle({"type": "poll"}))[0]["reply"]
    scheduler.close()
    if any(isinstance(element, Alert) for element in session.view.panel):
        return "refused"
    first = f" (first {format_duration(first_seconds)})" if 0 < first_seconds < seconds else ""
    return "over " * bool(reply["isPending"]) + format_usage(seconds, peak.byte_count) + first


def scale_sizes(page: Page, tab: Tab, factor: float) -> dict[str, str]:
    """Scale depth, width and image counts together, within their controls."""
    defaults = page.create_default_state(tab.name)
    return {
        s.name: str(int(np.clip(factor * defaults[s], max(s.minimum, 1), s.maximum)))
        for s in (*tab.network_controls, *tab.controls)
        if isinstance(s, IntegerSetting) and (s is DEPTH or s.log)
    }


def run(factors: Sequence[float]) -> None:
    """Measure each link in a new process, so that nothing is cached and the memory is its own."""
    print_heading(
        "Tabs, in CPU time", "Tab", *(f"{factor:g} × the usual size" for factor in factors)
    )
    for page in PAGES.values():
        for tab in page.tabs:
            cells = []
            for factor in factors:
                sizes = scale_sizes(page, tab, factor) if factor != 1 else {}
                link = build_link(page.path, {"tab": tab.name} | sizes)
                command = [sys.executable, "-m", "benchmarks.tabs", link]
                is_distinct = sizes or factor == 1
                cells.append(
                    subprocess.check_output(command, text=True).strip() if is_distinct else ""
                )
            print_row(f"{page.name}: {tab.name}", *cells)


if __name__ == "__main__":
    with single_threaded_blas():  # as in the server
        print(measure_link(sys.argv[1]))
