import itertools
import threading
import time
from concurrent.futures import CancelledError

import pytest

from nngp_core.runtime import progress
from pages.model.jobs import Cost, JobClient, JobRequest, ResultPending
from pages.render.frame import render_progress
from pages.scheduler import base, threads
from pages.scheduler.threads import WORKERS_PER_QUEUE, ThreadScheduler

TIMEOUT = 30.0
GATES, THREADS = {}, []


@pytest.fixture
def scheduler():
    GATES.clear()
    scheduler = ThreadScheduler()
    yield scheduler
    scheduler.close()


def wait_for_gate(name):
    while not GATES.setdefault(name, threading.Event()).wait(0.005):
        progress.report(0.5)
    return name


def open_gate(name):
    GATES.setdefault(name, threading.Event()).set()


def stream_two_values(name):
    yield "first"
    yield wait_for_gate(name)


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def start_job(scheduler, name, subscriber, cost=Cost.MEDIUM):
    request = JobRequest(wait_for_gate, (name,), cost)
    return scheduler.subscribe(request, subscriber)


def test_subscribers_share_a_job(scheduler):
    assert start_job(scheduler, "a", 1) is start_job(scheduler, "a", 2)


def test_job_is_cancelled_without_subscribers(scheduler):
    job = start_job(scheduler, "a", 1)
    wait_until(lambda: job.progress == 0.5)
    scheduler.retain(1, ())
    scheduler.wait(job, TIMEOUT)
    assert isinstance(job.error, CancelledError)


@pytest.mark.parametrize("cost", [Cost.MEDIUM, Cost.DOWNLOAD])
def test_job_outlives_one_subscriber(scheduler, cost):
    job = start_job(scheduler, "a", 1, cost)
    if cost != Cost.DOWNLOAD:
        start_job(scheduler, "a", 2)
    scheduler.retain(1, ())
    wait_until(lambda: job.progress == 0.5)
    open_gate("a")
    scheduler.wait(job, TIMEOUT)
    assert scheduler.get_cached(job.request) == "a"


@pytest.mark.parametrize(
    ("busy_cost", "other_cost"), [(Cost.HEAVY, Cost.MEDIUM), (Cost.MEDIUM, Cost.HEAVY)]
)
def test_full_queue_does_not_block_the_other(scheduler, busy_cost, other_cost):
    for index in range(WORKERS_PER_QUEUE + 1):
        start_job(scheduler, index, index, busy_cost)
    open_gate("other")
    job = start_job(scheduler, "other", "other", other_cost)
    scheduler.wait(job, TIMEOUT)
    assert job.value == "other"


def record_thread(name):
    THREADS.append(threading.current_thread())
    while not GATES.setdefault(name, threading.Event()).wait(0.005):
        progress.report(0.1)


def test_light_job_runs_in_its_frame(scheduler):
    job = scheduler.subscribe(JobRequest(threading.get_ident, ()), 1)
    assert job.value == threading.get_ident()


def test_slow_light_job_moves_to_the_background_until_it_is_fast(scheduler, monkeypatch):
    def run_job(name):
        job = scheduler.subscribe(JobRequest(record_thread, (name,)), 1)
        open_gate(name)
        scheduler.wait(job, TIMEOUT)
        assert job.error is None

    THREADS.clear()
    monkeypatch.setattr(base, "INLINE_TIMEOUT", 1e-9)
    run_job("restarted")
    run_job("known to be slow")
    monkeypatch.setattr(base, "INLINE_TIMEOUT", TIMEOUT)
    open_gate("fast")
    run_job("fast")
    is_inline = [thread is threading.current_thread() for thread in THREADS]
    assert is_inline == [True, False, False, True]


def test_pending_result(scheduler):
    jobs = JobClient(scheduler, 1, deadline=0.0)
    with pytest.raises(ResultPending):
        jobs.compute(wait_for_gate, "a", cost=Cost.MEDIUM)
    assert len(jobs.pending) == 1


def test_stream_gives_partial_result(scheduler):
    job = scheduler.subscribe(JobRequest(stream_two_values, ("a",), Cost.MEDIUM, streams=True), 1)
    wait_until(lambda: job.revision)
    assert JobClient(scheduler, 1, 0.0).stream(stream_two_values, "a", cost=Cost.MEDIUM) == "first"


def count_forever(name):
    try:
        yield from itertools.count()
    finally:
        open_gate(name)


def start_stream(scheduler, name, count=float("inf")):
    request = JobRequest(count_forever, (name,), Cost.MEDIUM, streams=True)
    return scheduler.subscribe(request, name, count)


def run_until_suspended(scheduler, name, count):
    job = start_stream(scheduler, name, count)
    wait_until(lambda: job.is_suspended)
    return job


def test_endless_streams_share_the_workers(scheduler):
    jobs = [start_stream(scheduler, name) for name in range(3 * WORKERS_PER_QUEUE)]
    wait_until(lambda: all(job.value for job in jobs))


def test_stream_runs_just_ahead_of_its_subscriber(scheduler):
    counts = [run_until_suspended(scheduler, "a", count).value_count for count in (0, 5, 50)]
    assert counts == [count + scheduler.prefetch_count for count in (0, 5, 50)]


def test_prefetching_stream_is_not_pending(scheduler):
    job, jobs = run_until_suspended(scheduler, "a", 3), JobClient(scheduler, "a", 0.0)
    jobs.stream(count_forever, "a", count=3)
    assert (jobs.pending, jobs.prefetching) == ({}, {job})


def test_suspended_stream_is_closed_without_subscribers(scheduler):
    run_until_suspended(scheduler, "a", 1)
    scheduler.retain("a", ())
    assert GATES["a"].is_set()


def test_evicted_stream_resumes_at_its_next_value(scheduler, monkeypatch):
    monkeypatch.setitem(threads.MAX_OPEN_STREAMS, Cost.MEDIUM, 1)
    run_until_suspended(scheduler, "a", 1)
    run_until_suspended(scheduler, "b", 1)
    assert GATES["a"].is_set()
    assert run_until_suspended(scheduler, "a", 20).value == 19 + scheduler.prefetch_count


def test_stream_above_the_limit_waits_for_an_open_one_to_end(scheduler, monkeypatch):
    monkeypatch.setitem(threads.MAX_OPEN_STREAMS, Cost.MEDIUM, 1)
    first, second = start_stream(scheduler, "a"), start_stream(scheduler, "b")
    wait_until(lambda: first.value_count > 100_000)
    assert second.start_time is None
    scheduler.retain("a", ())
    wait_until(lambda: second.value)


def test_queue_position_falls_when_an_earlier_job_is_cancelled(scheduler):
    running = [start_job(scheduler, index, index) for index in range(WORKERS_PER_QUEUE)]
    wait_until(lambda: all(job.start_time for job in running))
    *_, last = (start_job(scheduler, name, name) for name in "abc")
    assert "Number 3 in the queue" in render_progress([last])
    scheduler.retain("a", ())
    assert "Number 2 in the queue" in render_progress([last])


def test_frame_that_awaits_a_job_releases_its_slot(scheduler):
    job, entered = start_job(scheduler, "a", 1), []

    def render_frame():
        with scheduler.acquire_frame_slot():
            entered.append(True)
            scheduler.wait(job, 2 * TIMEOUT)

    for _ in range(threads.CONCURRENT_FRAMES + 1):
        threading.Thread(target=render_frame).start()
    wait_until(lambda: len(entered) > threads.CONCURRENT_FRAMES)


def test_error_is_raised_and_not_cached(scheduler):
    jobs = JobClient(scheduler, 1, time.monotonic() + TIMEOUT)
    with pytest.raises(ZeroDivisionError):
        jobs.compute(divmod, 1, 0, cost=Cost.MEDIUM)
    assert jobs.get_cached(divmod, 1, 0) is None
