"""What every scheduler does: share jobs among subscribers, cache results, drop unwanted work."""

import math
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from nngp_core.runtime import progress
from nngp_core.runtime.cache import clear_private_caches, create_cache
from pages.model.jobs import Cost, Job, JobRequest

CACHE_MEGABYTES = 150
INLINE_TIMEOUT = 0.5  # seconds for which a light job may block its frame


class _InlineTimeout(BaseException):
    """Stops a light job without failing it."""


def iterate_results(request: JobRequest) -> Iterator[Any]:
    """Run `request`, and yield its partial results, or its one result."""
    function: Callable[..., Any] = request.function
    if request.streams:
        yield from function(*request.args)
    else:
        yield function(*request.args)


class BaseScheduler(ABC):
    """A subclass says where a job runs, and calls `publish` and `finish` as it proceeds.

    A light job runs in its frame. Past INLINE_TIMEOUT it restarts in the background, as do later
    calls of its function until one is measured to be faster.
    """

    prefetch_count = 0  # the values that a stream yields beyond its `required_count`

    def __init__(self) -> None:
        self._condition = threading.Condition()
        self._jobs: dict[JobRequest, Job] = {}
        self._subscribers: dict[Job, set[Hashable]] = {}
        self._results = create_cache(CACHE_MEGABYTES)
        self._durations: dict[Callable[..., Any], float] = {}  # of each function's latest call

    @abstractmethod
    def start(self, job: Job) -> None:
        """Run or queue `job`."""

    def cancel(self, job: Job) -> None:  # noqa: B027
        """Stop `job`, which has lost its last subscriber, unless it polls `is_active` itself."""

    def subscribe(self, request: JobRequest, subscriber: Hashable, count: float = math.inf) -> Job:
        with self._condition:
            if request in self._results:
                return Job(request, finished=True, value=self.get_cached(request))
            job = self._jobs.setdefault(request, Job(request, is_suspended=True))
            self._subscribers.setdefault(job, set()).add(subscriber)
            job.required_count = max(job.required_count, count)
            lead = job.value_count - job.required_count
            if not job.is_suspended or lead >= self.prefetch_count / 2:  # with hysteresis
                return job
            job.is_suspended = False
        if not self._try_inline(job):
            self.start(job)
        return job

    def retain(self, subscriber: Hashable, jobs: Collection[Job]) -> None:
        with self._condition:
            for job, subscribers in list(self._subscribers.items()):
                if job not in jobs:
                    subscribers.discard(subscriber)
                if not subscribers and (job.finished or job.request.cost != Cost.DOWNLOAD):
                    del self._subscribers[job], self._jobs[job.request]
                    if not job.finished:
                        self.cancel(job)

    def wait(self, job: Job, timeout: float) -> None:
        with self._condition:
            self._condition.wait_for(lambda: job.is_ready, timeout)

    def get_cached(self, request: JobRequest) -> Any:
        with self._condition:
            return self._results.get(request, (None, None))[0]

    def discard(self, owner: bytes) -> None:
        with self._condition:
            for request in [request for request in self._results if request.owner == owner]:
                del self._results[request]
        clear_private_caches()

    def is_active(self, job: Job) -> bool:
        return job in self._subscribers

    def run(self, job: Job) -> None:
        """Run `job` to its end in the calling thread."""
        job.start_time = time.monotonic()
        try:
            for value in iterate_results(job.request):
                self.publish(job, value)
        except Exception as error:  # raised again in each view that reads the job
            self.finish(job, error)
        else:
            self.finish(job)

    def publish(self, job: Job, value: object) -> None:
        with self._condition:
            job.value = value
            job.value_count += 1
            job.revision += 1
            if job.value_count == job.required_count:
                self._condition.notify_all()

    def finish(self, job: Job, error: Exception | None = None) -> None:
        with self._condition:
            if job.request.owner and not self.is_active(job):  # it may have outlived `discard`
                clear_private_caches()
            elif error is None:
                # The key keeps the arguments alive, so they count towards the entry's size.
                with suppress(ValueError):  # the entry is larger than the cache
                    self._results[job.request] = job.value, job.request.args
            if job.start_time and error is None:
                self._durations[job.request.function] = time.monotonic() - job.start_time
            job.error, job.finished = error, True
            job.revision += 1
            self._condition.notify_all()

    def _try_inline(self, job: Job) -> bool:
        """Return whether `job` is light, and has finished in the calling thread."""
        function = job.request.function
        is_light = job.request.cost == Cost.LIGHT and not job.request.streams
        if is_light and self._durations.get(function, 0) < INLINE_TIMEOUT:
            try:
                with progress.listen(partial(_raise_after, time.monotonic() + INLINE_TIMEOUT)):
                    self.run(job)
            except _InlineTimeout:
                self._durations[function], job.start_time = INLINE_TIMEOUT, None
        return job.finished


def _raise_after(deadline: float, fraction: float) -> None:
    if time.monotonic() > deadline and fraction < 0.5:  # later, to finish is faster than to restart
        raise _InlineTimeout


class InlineScheduler(BaseScheduler):
    """Runs each job at once, so that a view is complete on its first rendering."""

    def start(self, job: Job) -> None:
        self.run(job)

    def _try_inline(self, job: Job) -> bool:
        return False
