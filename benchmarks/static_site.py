"""The exported site of each tree: start-up on a slow link, memory, waits and drags."""

import gzip
import http.server
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path

import psutil
from playwright.sync_api import Page

from benchmarks import dragging, tabs, waiting
from benchmarks.report import format_duration, print_heading, print_row
from tests.support.processes import NNGP_COMMAND, go_to_link, launch_chromium, wait_until_idle

BYTES_PER_SECOND = 10e6 / 8
LATENCY_SECONDS = 0.02
CHUNK_BYTES = 16_384
COLD_LINKS = ("", "kernel/", "prior/?depth=7&width=30", "?lesson=exercises&step=3")
# Views of the course, as links that the earlier commit has too.
MEMORY_LINKS = (
    "?tab=widen",
    "kernel/?tab=layers",
    "uncertainty/?tab=draw&strokes=50_80_50_20",
    "uncertainty/?tab=examples",
    "uncertainty/?tab=failure",
    "depth/?tab=flat",
    "width/?tab=enough",
    "playground/?tab=features",
)
WORKER_START_SECONDS = 8  # a reader's first look, in which a job worker can start


class ThrottledServer(http.server.ThreadingHTTPServer):
    """Serves a directory as a static host does, with gzip. All connections share one rate."""

    def __init__(self, directory: str) -> None:
        super().__init__(("127.0.0.1", 0), partial(FileHandler, directory=directory))
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.byte_count, self._free_time, self._lock = 0, 0.0, threading.Lock()

    def wait_for_bandwidth(self, byte_count: int) -> None:
        with self._lock:
            self.byte_count += byte_count
            self._free_time = max(self._free_time, time.monotonic()) + byte_count / BYTES_PER_SECOND
            delay = self._free_time - time.monotonic()
        time.sleep(max(delay, 0))


@cache
def compress_file(path: Path) -> bytes:
    return gzip.compress(path.read_bytes(), 6)


class FileHandler(http.server.SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: ThrottledServer

    def do_GET(self) -> None:
        path = Path(self.translate_path(self.path))
        path = path / "index.html" if path.is_dir() else path
        body = compress_file(path)
        time.sleep(LATENCY_SECONDS)
        self.send_response(200)
        self.send_header("Content-Type", self.guess_type(path))
        self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "max-age=600")  # as on GitHub Pages
        self.end_headers()
        with suppress(ConnectionError):  # the visitor closed the tab
            for start in range(0, len(body), CHUNK_BYTES):
                chunk = body[start : start + CHUNK_BYTES]
                self.server.wait_for_bandwidth(len(chunk))
                self.wfile.write(chunk)

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def serve_export(tree: Path) -> Iterator[ThrottledServer]:
    with tempfile.TemporaryDirectory() as directory, ThrottledServer(directory) as server:
        start = time.perf_counter()
        command = [*NNGP_COMMAND, "export", directory]
        subprocess.run(command, cwd=tree, check=True, capture_output=True)
        print_row("`nngp export`", format_duration(time.perf_counter() - start))
        for path in filter(Path.is_file, Path(directory).rglob("*")):
            compress_file(path)
        threading.Thread(target=server.serve_forever).start()
        try:
            yield server
        finally:
            server.shutdown()


def measure_selector(page: Page, selector: str) -> str:
    """Return the time from the page's navigation until `selector` matches."""
    page.wait_for_function("s => document.querySelector(s)", arg=selector, timeout=90_000)
    return format_duration(page.evaluate("performance.now()") / 1000)


def print_cold_start(server: ThrottledServer, link: str) -> None:
    with launch_chromium() as browser:
        page, server.byte_count = dragging.open_page(browser), 0
        page.goto(f"{server.url}/{link}", wait_until="commit")
        page.wait_for_selector("main [data-drawn]", timeout=90_000)
        axes = "main .xtick, main [data-figure=pad]"  # the pad has no axes
        print_row(f"Cold `/{link}`: first figure", measure_selector(page, axes))
        live_time = measure_selector(page, "[aria-busy=false]")
        print_row(f"Cold `/{link}`: live", f"{live_time}, {server.byte_count / 1e6:.1f} MB")


def print_memory(server: ThrottledServer) -> None:
    with launch_chromium() as browser:
        page = dragging.open_page(browser)
        page.goto(f"{server.url}/{MEMORY_LINKS[0]}")
        wait_until_idle(page)
        time.sleep(WORKER_START_SECONDS)
        for link in MEMORY_LINKS:
            go_to_link(page, f"{server.url}/{link}")
            processes = psutil.Process().children(recursive=True)
            renderers = [p for p in processes if "--type=renderer" in " ".join(p.cmdline())]
            size = max(renderer.memory_info().rss for renderer in renderers)
            print_row(f"Renderer memory after `/{link}`", f"{size / 1e6:.0f} MB")
        page.close()


def print_training(page: Page, base_url: str) -> None:
    """Change a setting and press Play, then time the first step shown and the last."""
    go_to_link(page, f"{base_url}/training/")
    time.sleep(WORKER_START_SECONDS)
    page.locator("[type=text][data-name=sigma_w]").fill("2.2")
    start = time.perf_counter()
    page.locator("[data-key=play]").click()
    page.locator("[data-figure=ensemble] h2", has_text="After").wait_for(timeout=200_000)
    print_row("Training after a change: plays", format_duration(time.perf_counter() - start))
    page.wait_for_selector(".nngp[aria-busy=false]:not(.playing)", timeout=200_000)
    print_row("Training after a change: ends", format_duration(time.perf_counter() - start))


def run(trees: Sequence[Path]) -> None:
    for tree in trees:
        print_heading(f"The static site of {tree.name}, at 10 Mbit/s", "From", "Result")
        with serve_export(tree) as server:
            for link in COLD_LINKS:
                print_cold_start(server, link)
            print_memory(server)
            with launch_chromium() as browser:
                page = dragging.open_page(browser)
                page.goto(f"{server.url}/kernel/")
                wait_until_idle(page)
                print_training(page, server.url)
                if tree == trees[-1]:  # the earlier commit's default views take many minutes
                    tabs.print_default_views(page, server.url)
                    waiting.print_waits(page, server.url, [(1000, 2000)])
                    limit = dragging.print_limit("Drags there", dragging.open_page(browser))
                    dragging.print_drags(page, server.url, dragging.FIRST_TABS, limit)
