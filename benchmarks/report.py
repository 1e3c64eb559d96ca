"""Timing, and Markdown tables. The peer's Python 3.12 imports this module too."""

import statistics
import time
from collections.abc import Callable


def measure_median(function: Callable[[], object], seconds: float = 1.0) -> float:
    """Return the median time of warm calls: at least three, and as many as fit in `seconds`."""
    function()
    times: list[float] = []
    while len(times) < 3 or (sum(times) < seconds and len(times) < 200):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def format_duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def print_heading(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    print_row(*columns)
    print_row(*["---"] * len(columns))


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
