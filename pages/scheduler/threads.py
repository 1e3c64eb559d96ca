"""The scheduler of the server and the notebook: jobs run in thread pools."""

import math
import threading
import time
from collections.abc import Generator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import Context
from functools import partial
from itertools import islice

from nngp_core.runtime import progress
from nngp_core.runtime.memory import release_free_memory
from pages.model.jobs import Cost, Job
from pages.scheduler.base import BaseScheduler, iterate_results

WORKERS_PER_QUEUE = 2
CONCURRENT_FRAMES = 2  # more would starve the jobs and the event loop of the GIL
# A time slice ends at a stream's first value after this much of its thread's CPU time, or, since
# the stream may delegate to other threads, after MAX_SLICE_SECONDS of wall time.
SLICE_SECONDS, MAX_SLICE_SECONDS = 0.03, 0.5
# A stream keeps its working memory between slices, so each queue limits how many have started.
MAX_OPEN_STREAMS = dict.fromkeys(Cost, 200) | {Cost.HEAVY: 4}


class ThreadScheduler(BaseScheduler):
    """Each class of cost has its own queue, so that none starves another. Streams take turns."""

    prefetch_count = 8

    def __init__(self) -> None:
        super().__init__()
        self._executors = {cost: ThreadPoolExecutor(WORKERS_PER_QUEUE, cost.name) for cost in Cost}
        self._queues: dict[Cost, list[Job]] = {cost: [] for cost in Cost}
        # The open jobs, least recently run first. A context holds the job's progress listener.
        self._iterators: dict[Job, tuple[Context, Generator[object]]] = {}
        self._frame_slots = threading.Semaphore(CONCURRENT_FRAMES)
        self._turnstile = threading.Lock()  # or a new frame could overtake those that wait
        self._thread_state = threading.local()
        self._is_closed = False

    @contextmanager
    def acquire_frame_slot(self) -> Generator[None]:
        """Hold one of CONCURRENT_FRAMES slots, until the context ends or waits for a job."""
        with ExitStack() as self._thread_state.slot:
            with self._turnstile:
                self._thread_state.slot.enter_context(self._frame_slots)
            yield

    def wait(self, job: Job, timeout: float) -> None:
        if timeout and not job.is_ready and hasattr(self._thread_state, "slot"):
            self._thread_state.slot.close()
        super().wait(job, timeout)

    def start(self, job: Job) -> None:
        with self._condition:
            self._enqueue_job(job)
        self._executors[job.request.cost].submit(self._drain_queue, job.request.cost)

    def cancel(self, job: Job) -> None:
        if job.is_suspended or job.queue_position:  # a running job stops at its next report
            if job.queue_position:
                self._dequeue_job(job)
            self.finish(job, CancelledError())

    def finish(self, job: Job, error: Exception | None = None) -> None:
        with self._condition:
            self._close_iterator(job)
            super().finish(job, error)

    def close(self) -> None:
        """Cancel all jobs, so that the process can exit."""
        with self._condition:
            self._is_closed = True
            for job in list(self._iterators):
                self.cancel(job)

    def _enqueue_job(self, job: Job) -> None:
        self._queues[job.request.cost].append(job)
        job.queue_position = len(self._queues[job.request.cost])

    def _dequeue_job(self, job: Job) -> None:
        self._queues[job.request.cost].remove(job)
        job.queue_position = 0
        for position, queued_job in enumerate(self._queues[job.request.cost], 1):
            queued_job.queue_position = position

    def _drain_queue(self, cost: Cost) -> None:
        while job := self._open_next_job(cost):
            self._run_slice(job)
            if job.finished and cost == Cost.HEAVY:
                release_free_memory()

    def _open_next_job(self, cost: Cost) -> Job | None:
        """Dequeue the first job that MAX_OPEN_STREAMS allows. It may evict a suspended stream."""
        with self._condition:
            streams = [j for j in self._iterators if j.request.streams and j.request.cost == cost]
            evictable = next((stream for stream in streams if stream.is_suspended), None)
            for job in self._queues[cost]:
                entry = self._iterators.pop(job, None)
                if not entry and job.request.streams and len(streams) >= MAX_OPEN_STREAMS[cost]:
                    if not evictable:
                        continue
                    self._close_iterator(evictable)
                self._iterators[job] = entry or (Context(), self._iterate_values(job))
                self._dequeue_job(job)
                return job
        return None

    def _close_iterator(self, job: Job) -> None:
        if entry := self._iterators.pop(job, None):
            entry[0].run(entry[1].close)

    def _iterate_values(self, job: Job) -> Generator[object]:
        """Yield the values that `job` has yet to publish. An evicted stream repeats the others."""
        job.start_time = time.monotonic()
        with progress.listen(partial(self._record_progress, job)):
            progress.report(0.0)
            yield from islice(iterate_results(job.request), job.value_count, None)

    def _run_slice(self, job: Job) -> None:
        context, values = self._iterators[job]
        cpu_deadline = time.thread_time() + SLICE_SECONDS
        deadline = time.monotonic() + MAX_SLICE_SECONDS
        try:
            while True:
                self.publish(job, context.run(next, values))
                if not job.request.streams:
                    continue
                with self._condition:
                    self._record_progress(job, 0.0)  # raises if the job has been cancelled
                    job.is_suspended = job.value_count >= job.required_count + self.prefetch_count
                    if job.is_suspended:
                        return
                    is_expired = time.thread_time() > cpu_deadline or time.monotonic() > deadline
                    if is_expired and not self._is_oldest(job):
                        self._enqueue_job(job)
                        return
        except StopIteration:
            self.finish(job)
        except Exception as error:  # raised again in each view that reads the job
            self.finish(job, error)

    def _is_oldest(self, job: Job) -> bool:
        """The oldest runnable stream is not preempted, or under overload all would finish last."""
        cost = job.request.cost
        runnable = (j for j in self._iterators if j.request.cost == cost and not j.is_suspended)
        return job is min(runnable, key=lambda other: other.start_time or math.inf)

    def _record_progress(self, job: Job, fraction: float) -> None:
        if self._is_closed or not self.is_active(job):
            raise CancelledError
        job.progress = max(job.progress, fraction)
