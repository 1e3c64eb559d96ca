"""This checkout beside an earlier commit. The two take turns, and each row has their best round."""

import asyncio
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.dragging import FIRST_TABS, HEAVY_LINKS
from benchmarks.report import format_duration, print_heading, print_row
from benchmarks.visitor import connect_visitor
from nngp_core.runtime.paths import DASHBOARD
from tests.support.processes import run_server

PRODUCT_PATHS = ("app.py", "nngp_core", "pages", "assets", ".streamlit")
SAVED_TABS = DASHBOARD / "tests" / "released" / "0.2.0" / "tabs.json"
DRAG_FRAME_COUNT = 15
WARM_UP_SECONDS = 10  # a new server fills its caches

type Measurement = tuple[int, str, float]  # the index of the tree, a title and its seconds


def measure_calls(trees: Sequence[Path]) -> Iterator[Measurement]:
    command = [sys.executable, "-m", "benchmarks.calls"]
    environment = os.environ | {"PYTHONPATH": str(DASHBOARD)}  # the working directory comes first
    with ExitStack() as stack:
        processes = [
            stack.enter_context(
                subprocess.Popen(
                    command, 0, None, subprocess.PIPE, subprocess.PIPE, cwd=tree, env=environment
                )
            )
            for tree in trees
        ]
        while True:
            for index, process in enumerate(processes):
                assert process.stdin
                assert process.stdout
                process.stdin.write(b"\n")
                if not (line := process.stdout.readline()):
                    assert process.wait() == 0
                    return
                title, seconds = json.loads(line)
                yield index, title, seconds


async def measure_link(url: str, link: str) -> float:
    async with connect_visitor(url) as visitor:
        start = time.perf_counter()
        await visitor.send("open", link=link)
        return time.perf_counter() - start


async def measure_drag(url: str, link: str) -> float:
    """Return the median seconds of a frame while σ_w moves."""
    async with connect_visitor(url) as visitor:
        await visitor.send("open", link=link)
        initial_value, durations = float(visitor.query["sigma_w"]), []
        for step in range(1, DRAG_FRAME_COUNT + 1):
            start, changes = time.perf_counter(), {"sigma_w": str(initial_value + 0.011 * step)}
            await visitor.send("change", changes=changes, dragging=True)
            durations.append(time.perf_counter() - start)
        return statistics.median(durations)


def measure_pages(trees: Sequence[Path]) -> Iterator[Measurement]:
    tabs = json.loads(SAVED_TABS.read_bytes())
    links = {name: tab["link"] for name, tab in tabs.items() if tab["figures"]}
    with ExitStack() as stack:
        urls = [stack.enter_context(run_server(cwd=tree)).url for tree in trees]
        for url in urls:
            asyncio.run(measure_link(url, ""))
        time.sleep(WARM_UP_SECONDS)
        for link in FIRST_TABS + HEAVY_LINKS:
            for index, url in enumerate(urls):
                yield index, f"A frame of a drag on `/{link}`", asyncio.run(measure_drag(url, link))
        for name, link in links.items():
            for index, url in enumerate(urls):
                yield index, f"The saved link of {name}", asyncio.run(measure_link(url, link))


@contextmanager
def check_out_trees(commit: str) -> Iterator[list[Path]]:
    """Yield a copy of `commit`, in a directory of that name, and this checkout."""
    with tempfile.TemporaryDirectory() as directory:
        command = ["git", "archive", f"--prefix={commit}/", commit, *PRODUCT_PATHS]
        archive = subprocess.check_output(command, cwd=DASHBOARD)
        subprocess.run(["tar", "-x", "-C", directory], input=archive, check=True)
        yield [Path(directory, commit), DASHBOARD]


def run(
    trees: Sequence[Path], *measures: Callable[[Sequence[Path]], Iterator[Measurement]]
) -> None:
    best: defaultdict[str, list[float]] = defaultdict(lambda: [float("inf")] * 2)
    for measure in measures:
        for index, title, seconds in measure(trees):
            best[title][index] = min(best[title][index], seconds)
    print_heading(f"Beside commit {trees[0].name}", "Task", trees[0].name, "Now", "Relative time")
    for title, (before, after) in best.items():
        print_row(title, format_duration(before), format_duration(after), f"{after / before:.2f}")
