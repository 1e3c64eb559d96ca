import threading

import pytest

from nngp_core.runtime import limits, parallel, progress


@pytest.mark.parametrize("threads", [False, True])
def test_map_preserves_order_and_reports_progress(threads):
    fractions = []
    with progress.listen(fractions.append), progress.weighted_span(1, [1, 3]):
        results = parallel.map_in_parallel(lambda item: item**2, range(40), threads)
    assert results == [item**2 for item in range(40)]
    assert fractions == sorted(fractions)
    assert fractions[0] >= 0.25
    assert fractions[-1] == 1


@pytest.mark.parametrize("threads", [False, True])
def test_listener_cancels_remaining_items(threads):
    started = []

    def cancel(fraction):
        raise InterruptedError("cancelled by the listener")

    with progress.listen(cancel), pytest.raises(InterruptedError, match="by the listener"):
        parallel.map_in_parallel(started.append, range(1000), threads)
    assert len(started) <= 2 * parallel.WORKER_COUNT + 1


def test_worker_exception_propagates():
    with pytest.raises(ZeroDivisionError, match="division by zero"):
        parallel.map_in_parallel(lambda item: 1 / item, [1, 0, 2])


def test_nested_map_runs_inline():
    def count_threads(item):
        identifiers = parallel.map_in_parallel(lambda _: threading.get_ident(), range(4))
        return len({threading.get_ident(), *identifiers})

    assert parallel.map_in_parallel(count_threads, range(3)) == [1, 1, 1]


def test_browser_map_runs_inline(monkeypatch):
    monkeypatch.setattr(limits, "IS_BROWSER", True)
    identifiers = parallel.map_in_parallel(lambda _: threading.get_ident(), range(4))
    assert set(identifiers) == {threading.get_ident()}
