"""A real server and a real browser, for the browser tests and the benchmarks."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from playwright.sync_api import Browser, Page, sync_playwright

NNGP_COMMAND = (sys.executable, "-m", "nngp_core")
CHROMIUM_NAMES = ("chromium", "chromium-browser", "google-chrome")
CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-gpu",
]
START_TIMEOUT = 60.0


class Server(NamedTuple):
    url: str
    port: int
    pid: int


def find_free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def run_server(
    command: Sequence[str] = NNGP_COMMAND,
    port: int | None = None,
    port_flag: str | None = "--port",
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> Iterator[Server]:
    """Run `command` until the block ends. Without `port_flag`, it must know its `port` already."""
    port = port or find_free_port()
    process = subprocess.Popen(
        [*command, *([port_flag, str(port)] if port_flag else [])],
        env={**os.environ, "STREAMLIT_SERVER_HEADLESS": "true", **(env or {})},
        cwd=cwd,
        stdout=subprocess.DEVNULL,
    )
    try:
        _wait_for_port(port, process)
        yield Server(f"http://127.0.0.1:{port}", port, process.pid)
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(2)
        process.kill()
        process.wait()


@contextmanager
def launch_chromium() -> Iterator[Browser]:
    path = next(filter(None, map(shutil.which, CHROMIUM_NAMES)))
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)


def wait_until_idle(page: Page, timeout: float = 90.0) -> None:
    """Wait until the dashboard has drawn its final answer to all input so far."""
    page.wait_for_selector('.nngp[aria-busy="false"]', timeout=1000 * timeout)


def go_to_link(page: Page, url: str) -> None:
    """Go to `url` as Back does, without loading the page again."""
    script = "url => { history.pushState(null, '', url); dispatchEvent(new Event('popstate')) }"
    page.evaluate(script, url)
    wait_until_idle(page)


def _wait_for_port(port: int, process: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + START_TIMEOUT
    while time.monotonic() < deadline and process.poll() is None:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.02)
    raise RuntimeError(f"{process.args!r} did not listen on port {port}")
