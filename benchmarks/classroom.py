"""Many visitors at once, and one visitor for a long time, on loopback."""

import asyncio
import math
import random
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
from websockets.exceptions import WebSocketException

from benchmarks.report import format_duration, print_heading, print_row
from benchmarks.visitor import connect_visitor
from tests.support.processes import Server, run_server

PATHS = ("kernel", "prior", "regression", "uncertainty")
PAUSE_SECONDS = 3.0
TURNS_PER_PAGE = 10
# By page: the slider of its Play button, its values at equal intervals, and their total seconds.
PLAYBACKS = {
    "training": ("time", range(101), 8.0),
    "playground": ("training_step", [0, *(5 * round(n) for n in np.geomspace(1, 200, 20))], 10.0),
}
READING_SECONDS = 8.0  # from the last visitor's first frame to pressing Play
MOTION_SECONDS = 2.0


@dataclass
class PlaybackResult:
    motion_seconds: float = math.inf  # from the press to the first change of the view
    total_seconds: float = math.inf
    is_dropped: bool = False


def draw_change(rng: random.Random) -> dict[str, str]:
    values = {
        "sigma_w": rng.uniform(0.8, 3),
        "sigma_b": rng.uniform(0.05, 1),
        "depth": rng.randint(1, 10),
    }
    name = rng.choice(list(values))
    return {name: str(values[name])}


def format_memory(server: Server) -> str:
    return f"{psutil.Process(server.pid).memory_info().rss / 1e9:.2f} GB"


async def simulate_student(server: Server, seed: int, seconds: float) -> list[float]:
    """Return the seconds that each update took."""
    rng, expected, waits = random.Random(seed), dict[str, str](), []
    await asyncio.sleep(rng.uniform(0, PAUSE_SECONDS))
    async with connect_visitor(server.url) as student:
        for turn in range(round(seconds / PAUSE_SECONDS)):
            start = time.perf_counter()
            if turn % TURNS_PER_PAGE == 0:
                path = PATHS[(seed + turn // TURNS_PER_PAGE) % len(PATHS)]
                await student.send("navigate", link=path)
            else:
                expected = draw_change(rng)
                await student.send("change", changes=expected)
                assert expected.items() <= student.query.items(), f"visitor {seed} lost a setting"
            waits.append(time.perf_counter() - start)
            await asyncio.sleep(PAUSE_SECONDS - waits[-1])
    return waits


async def simulate_heavy_visitor(server: Server, index: int, waits: list[float]) -> None:
    """Ask for one result on 5,000 images after another, until cancelled."""
    async with connect_visitor(server.url) as visitor:
        for depth in range(1, 101):
            start = time.perf_counter()
            await visitor.send(
                "open", link=f"uncertainty?train=5000&depth={depth}&sigma_b=0.{index + 1}"
            )
            waits.append(time.perf_counter() - start)


async def print_class(server: Server, student_count: int, heavy_count: int, seconds: float) -> None:
    heavy_waits: list[float] = []
    heavy = [
        asyncio.create_task(simulate_heavy_visitor(server, i, heavy_waits))
        for i in range(heavy_count)
    ]
    students = (simulate_student(server, seed, seconds) for seed in range(student_count))
    waits = np.concatenate(await asyncio.gather(*students))
    for task in heavy:
        if not task.cancel():
            task.result()
    median, slow = (format_duration(float(value)) for value in np.quantile(waits, [0.5, 0.95]))
    title = f"{student_count}" + f", and {heavy_count} on 5,000 images" * bool(heavy_count)
    heavy_summary = f"{len(heavy_waits)}, slowest {format_duration(max(heavy_waits, default=0))}"
    print_row(
        title, len(waits), median, slow, heavy_summary * bool(heavy_count), format_memory(server)
    )


def run_classes(seconds: float) -> None:
    title = f"Visitors who each make a change every {PAUSE_SECONDS:g} s, for {seconds:g} s"
    print_heading(
        title, "Visitors", "Updates", "Median", "p95", "Heavy results", "Memory at the end"
    )
    for student_count, heavy_count in ((30, 0), (100, 0), (30, 2)):
        with run_server() as server:
            asyncio.run(print_class(server, student_count, heavy_count, seconds))


async def simulate_playback(
    url: str, path: str, seed: int, barrier: asyncio.Barrier, timeout: float
) -> PlaybackResult:
    result, start = PlaybackResult(), None
    try:
        async with connect_visitor(url) as visitor:
            await visitor.request({"type": "open", "link": f"{path}?seed={seed}"})
            await barrier.wait()
            start = time.perf_counter() + READING_SECONDS
            await asyncio.sleep(READING_SECONDS)
            playback = asyncio.create_task(visitor.play_slider(*PLAYBACKS[path]))
            await asyncio.wait([playback], timeout=timeout)
            if not playback.cancel():
                playback.result()
                result.total_seconds = time.perf_counter() - start
            result.motion_seconds = min(visitor.change_times[1:], default=math.inf) - start
    except OSError, WebSocketException:
        result.is_dropped = True
        if start is None:
            await barrier.wait()
    return result


async def print_playback(url: str, title: str, path: str, count: int, timeout: float) -> None:
    barrier = asyncio.Barrier(count)
    results = await asyncio.gather(
        *(simulate_playback(url, path, seed + 1, barrier, timeout) for seed in range(count))
    )
    motions, totals = [r.motion_seconds for r in results], [r.total_seconds for r in results]
    print_row(
        title,
        sum(result.is_dropped for result in results),
        sum(seconds <= MOTION_SECONDS for seconds in motions),
        f"{max(motions):.1f} s",
        sum(map(math.isfinite, totals)),
        f"{max(totals):.1f} s",
    )


def run_playback(trees: Sequence[Path], visitor_count: int = 100, timeout: float = 45.0) -> None:
    """Print, for each of `trees`, how a class fares that presses Play at once."""
    print_heading(
        f"{visitor_count} visitors press Play, each with a seed",
        "Page and tree",
        "Dropped",
        f"Motion in {MOTION_SECONDS:g} s",
        "Slowest",
        f"Finished in {timeout:g} s",
        "Slowest",
    )
    for path in PLAYBACKS:
        for tree in trees:
            with run_server(cwd=tree) as server:
                title = f"/{path}, {tree.name}"
                asyncio.run(print_playback(server.url, title, path, visitor_count, timeout))


async def print_memory(server: Server, update_count: int) -> None:
    rng = random.Random(0)
    async with connect_visitor(server.url) as visitor:
        for index in range(update_count):
            if index % 100 == 0:
                await visitor.send("navigate", link=("", *PATHS)[index // 100 % 5])
            await visitor.send("change", changes=draw_change(rng), dragging=index % 10 > 0)
            if (index + 1) % (update_count // 4) == 0:
                print_row(f"{index + 1:,} updates on the first five pages", format_memory(server))
        for link in ("uncertainty?train=5000&test=10000", "uncertainty?train=4000&test=9000"):
            await visitor.send("open", link=link)
    await asyncio.sleep(1)
    print_row("Idle after two results on 4,000 and 5,000 images", format_memory(server))


def run_memory(update_count: int) -> None:
    print_heading("The server's memory", "After", "Resident")
    with run_server() as server:
        asyncio.run(print_memory(server, update_count))
