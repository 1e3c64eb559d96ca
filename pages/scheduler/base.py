"""What every scheduler does: share jobs among subscribers, cache results, drop unwanted work."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterator
from contextlib import suppress
from typing import Any

from nngp_core.runtime.cache import clear_private_caches, create_cache
from pages.model.jobs import MAX_INLINE_SECONDS, Job, JobRequest

CACHE_MEGABYTES = 150


def iterate_results(request: JobRequest) -> Iterator[Any]:
    """Run `request`, and yield its partial results, or its one result."""
    function: Callable[..., Any] = request.function
    if request.streams:
        yield from function(*request.args)
    else:
        yield function(*request.args)


class BaseScheduler(ABC):
    """A subclass says where a job runs, and calls `publish` and `finish` as it proceeds."""

    def __init__(self) -> None:
        self._condition = threading.Condition()
        self._jobs: dict[JobRequest, Job] = {}
        self._subscribers: dict[Job, set[Hashable]] = {}
        self._results = create_cache(CACHE_MEGABYTES)

    @abstractmethod
    def start(self, job: Job) -> None:
        """Run or queue `job`."""

    def cancel(self, job: Job) -> None:  # noqa: B027
        """Stop `job`, which has lost its last subscriber, unless it polls `is_active` itself."""

    def subscribe(self, request: JobRequest, subscriber: Hashable) -> Job:
        with self._condition:
            if request in self._results:
                return Job(request, finished=True, value=self.get_cached(request))
            is_new = request not in self._jobs
            job = self._jobs.setdefault(request, Job(request))
            self._subscribers.setdefault(job, set()).add(subscriber)
        if is_new and request.cost < MAX_INLINE_SECONDS and not request.streams:
            self.run(job)
        elif is_new:
            self.start(job)
        return job

    def retain(self, subscriber: Hashable, jobs: Collection[Job]) -> None:
        with self._condition:
            for job, subscribers in list(self._subscribers.items()):
                if job not in jobs:
                    subscribers.discard(subscriber)
                if not subscribers and (job.finished or not job.request.detached):
                    del self._subscribers[job], self._jobs[job.request]
                    if not job.finished:
                        self.cancel(job)

    def wait(self, job: Job, timeout: float) -> None:
        with self._condition:
            self._condition.wait_for(lambda: job.finished, timeout)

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
        job.started = True
        try:
            for value in iterate_results(job.request):
                self.publish(job, value)
        except Exception as error:  # raised again in each view that reads the job
            self.finish(job, error)
        else:
            self.finish(job)

    def publish(self, job: Job, value: object) -> None:
        job.value = value
        job.revision += 1

    def finish(self, job: Job, error: Exception | None = None) -> None:
        with self._condition:
            if job.request.owner and not self.is_active(job):  # it may have outlived `discard`
                clear_private_caches()
            elif error is None:
                # The key keeps the arguments alive, so they count towards the entry's size.
                with suppress(ValueError):  # the entry is larger than the cache
                    self._results[job.request] = job.value, job.request.args
            job.error, job.finished = error, True
            job.revision += 1
            self._condition.notify_all()


class InlineScheduler(BaseScheduler):
    """Runs each job at once, so that a view is complete on its first rendering."""

    def start(self, job: Job) -> None:
        self.run(job)
