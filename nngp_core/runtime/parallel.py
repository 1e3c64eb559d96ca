"""Distribute tiles of work over threads, with one BLAS thread each.

NumPy's and SciPy's own thread pools contend for the CPUs, and leave elementwise operations on one
core. Whole tiles in threads avoid both problems. Under Pyodide everything runs inline.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from typing import Any

import nngp_core.numerics  # noqa: F401  (loads SciPy's BLAS before the controller searches for it)
from nngp_core.runtime import limits, progress

WORKER_COUNT = 1 if limits.IS_BROWSER else min(limits.get_cpu_count(), 8)
POLL_SECONDS = 0.05

_thread_state = threading.local()
_blas_lock = threading.Lock()
_blas_limit = ExitStack()
_blas_limit_count = 0


@cache
def _get_blas_controller() -> Any:
    from threadpoolctl import ThreadpoolController  # not available under Pyodide

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Limit BLAS to one thread. The limit is process-wide, so it is reference-counted."""
    global _blas_limit_count
    with _blas_lock:
        if not _blas_limit_count and not limits.IS_BROWSER:
            _blas_limit.enter_context(_get_blas_controller().limit(limits=1))
        _blas_limit_count += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_limit_count -= 1
            if not _blas_limit_count:
                _blas_limit.close()


def iterate_in_parallel[T, R](
    function: Callable[[T], R], items: Sequence[T], threads: bool = True
) -> Iterator[R]:
    """Yield `function` of each item, in order, and report progress.

    At most two items per worker are submitted ahead of the consumer. Nested calls run inline.
    """
    is_nested = getattr(_thread_state, "is_worker", False)
    if not threads or len(items) < 2 or is_nested or limits.IS_BROWSER:
        return _iterate_inline(function, items)
    return _iterate_in_threads(function, items)


@progress.announce_duration()
def map_in_parallel[T, R](
    function: Callable[[T], R], items: Sequence[T], threads: bool = True
) -> list[R]:
    """Collect the results of `iterate_in_parallel`."""
    return list(iterate_in_parallel(function, items, threads))


def _iterate_inline[T, R](function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    for index, item in enumerate(items):
        with progress.span(index / len(items), (index + 1) / len(items)):
            result = function(item)
            progress.report(1.0)
        yield result


def _iterate_in_threads[T, R](function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    cancelled, report_lock = threading.Event(), threading.Lock()

    fractions: dict[int, float] = {}  # by index, of the started items that are not yet yielded

    def report_progress(yielded_count: int) -> None:
        with report_lock:
            fractions.pop(yielded_count - 1, None)
            progress.report((yielded_count + sum(fractions.values())) / len(items))

    def record_progress(index: int, fraction: float) -> None:
        with report_lock:  # a listener that blocks pauses the workers too
            if cancelled.is_set():
                raise futures.CancelledError
            fractions[index] = max(fractions.get(index, 0.0), fraction)

    def run_item(index: int) -> R:
        _thread_state.is_worker = True
        with progress.listen(partial(record_progress, index)):
            progress.report(0.0)
            return function(items[index])

    lookahead = 2 * WORKER_COUNT
    with single_threaded_blas(), futures.ThreadPoolExecutor(WORKER_COUNT) as executor:
        pending = deque(executor.submit(run_item, i) for i in range(len(items))[:lookahead])
        try:
            for index in range(len(items)):
                while not futures.wait([pending[0]], timeout=POLL_SECONDS).done:
                    report_progress(index)
                if index + lookahead < len(items):
                    pending.append(executor.submit(run_item, index + lookahead))
                report_progress(index + 1)
                yield pending.popleft().result()
        finally:
            cancelled.set()
