"""The exported site, on a plain file server: start-up, drags and waits."""

import subprocess
import sys
import tempfile
import time

from playwright.sync_api import Page

from benchmarks import dragging, waiting
from benchmarks.report import format_duration, print_heading, print_row
from tests.support.processes import (
    NNGP_COMMAND,
    find_free_port,
    launch_chromium,
    run_server,
)

WORKER_START_SECONDS = 8  # the job worker starts, and the offline cache fills, after the controls


def print_start_up(page: Page, url: str, title: str) -> None:
    page.goto(url, wait_until="commit")
    for milestone, selector in (
        ("first figure", "main .xtick"),
        ("controls live", "[aria-busy=false]"),
    ):
        page.wait_for_function("s => document.querySelector(s)", arg=selector, timeout=90_000)
        print_row(
            f"{title}: {milestone}", format_duration(page.evaluate("performance.now()") / 1000)
        )


def run() -> None:
    print_heading("The static site", "From", "Time")
    with tempfile.TemporaryDirectory() as directory:
        start, port = time.perf_counter(), find_free_port()
        subprocess.run([*NNGP_COMMAND, "export", directory], check=True, capture_output=True)
        print_row("`nngp export`", format_duration(time.perf_counter() - start))
        command = [
            sys.executable,
            "-m",
            "http.server",
            "-b",
            "127.0.0.1",
            "-d",
            directory,
            str(port),
        ]
        with run_server(command, port, port_flag=None) as server, launch_chromium() as browser:
            page = dragging.open_page(browser)
            for title in ("First visit", "Second visit"):
                print_start_up(page, f"{server.url}/", title)
                time.sleep(WORKER_START_SECONDS)
            waiting.print_waits(page, server.url, [(1000, 2000)])
            limit = dragging.print_limit("Drags on the static site", dragging.open_page(browser))
            dragging.print_drags(page, server.url, dragging.FIRST_TABS, limit)
