"""How a view asks for long work, and the protocol of the scheduler that runs it.

A view asks for its results each time it is rendered. While one is unfinished the browser keeps
polling. A job that no session subscribes to is cancelled.
"""

import math
import time
from collections.abc import Callable, Collection, Hashable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import Any, Protocol, cast

from pages.model import recorded


class Cost(IntEnum):
    """How long a function usually takes. The scheduler decides from it where the function runs."""

    LIGHT = auto()  # a frame or two, except at extreme settings
    MEDIUM = auto()  # up to a second or two; also any work on an image set
    HEAVY = auto()
    DOWNLOAD = auto()  # it runs on without subscribers


class ResultPending(Exception):
    """The job has no result yet."""


@dataclass(frozen=True)
class JobRequest:
    """A call of a module-level function. Arguments and results must be picklable."""

    function: Callable[..., Any]
    args: tuple[Hashable, ...]
    cost: Cost = field(default=Cost.LIGHT, compare=False)
    streams: bool = field(default=False, compare=False)  # the function yields partial results
    owner: bytes | None = None  # the token of the upload from which the result derives


@dataclass(eq=False)
class Job:
    request: JobRequest
    start_time: float | None = None  # by time.monotonic; None while it is queued
    finished: bool = False
    progress: float = 0.0
    value: Any = None  # the result, or the latest partial one
    revision: int = 0  # counts the changes of `value`, `error` and `finished`
    error: Exception | None = None
    value_count: int = 0  # of the values that it has yielded
    required_count: float = 0  # the largest `value_count` that a subscriber has asked for
    is_suspended: bool = False  # neither queued nor running, until `required_count` rises
    queue_position: int = 0  # from 1; 0 unless it is waiting for a core

    @property
    def is_ready(self) -> bool:
        return self.finished or self.value_count >= self.required_count


class Scheduler(Protocol):
    def subscribe(self, request: JobRequest, subscriber: Hashable, count: float = math.inf) -> Job:
        """Return the job for `request`, which runs until it has yielded at least `count` values."""

    def retain(self, subscriber: Hashable, jobs: Collection[Job]) -> None:
        """End all subscriptions of `subscriber` except those to `jobs`."""

    def wait(self, job: Job, timeout: float) -> None:
        """Wait at most `timeout` seconds for the required values, if this host can block."""

    def get_cached(self, request: JobRequest) -> Any:
        """Return the finished result of `request`, or None."""

    def discard(self, owner: bytes) -> None:
        """Release all that the jobs of `owner` left in memory. Call `retain` first."""


@dataclass
class JobClient:
    """The scheduler as one rendering of a page sees it."""

    scheduler: Scheduler
    subscriber: Hashable
    deadline: float  # by time.monotonic; the rendering waits for jobs until then
    uses_recordings: bool = False  # a request with a recorded result starts no job
    has_read_recording: bool = False
    pending: dict[Job, int] = field(default_factory=dict)  # each with the revision that was read
    failed: set[Job] = field(default_factory=set)
    prefetching: set[Job] = field(default_factory=set)  # streams that are ahead of this rendering

    def compute[T](
        self,
        function: Callable[..., T],
        *args: Hashable,
        cost: Cost = Cost.LIGHT,
        owner: bytes | None = None,
    ) -> T:
        """Return `function(*args)`, or raise ResultPending."""
        return cast(T, self._get_value(JobRequest(function, args, cost, owner=owner), True))

    def stream[T](
        self,
        function: Callable[..., Iterator[T]],
        *args: Hashable,
        cost: Cost = Cost.HEAVY,
        wait: bool = True,
        count: float = math.inf,
    ) -> T:
        """Return the latest value that `function(*args)` has yielded, or raise ResultPending.

        After `count` values the job is no longer pending, and the scheduler may suspend it.
        """
        request = JobRequest(function, args, cost, streams=True)
        return cast(T, self._get_value(request, wait, count))

    def get_cached[T](self, function: Callable[..., T], *args: Hashable) -> T | None:
        """Return the result of an earlier `compute`, without starting any work."""
        request = JobRequest(function, args)
        value = self._find_recording(request)
        return cast(T | None, self.scheduler.get_cached(request) if value is None else value)

    def _find_recording(self, request: JobRequest) -> Any:
        if not self.uses_recordings or request.owner:
            return None
        value = recorded.find_result(request.function, request.args)
        self.has_read_recording |= value is not None
        return value

    def _get_value(self, request: JobRequest, wait: bool, count: float = math.inf) -> Any:
        if (value := self._find_recording(request)) is not None:
            return value
        job = self.scheduler.subscribe(request, self.subscriber, count)
        if wait:
            self.scheduler.wait(job, max(self.deadline - time.monotonic(), 0.0))
        revision = job.revision
        is_finished = job.finished
        if job.value_count >= count:
            self.prefetching.add(job)
        elif not is_finished:
            self.pending[job] = revision
        elif job.error:
            self.failed.add(job)
            raise job.error
        if job.value is None and (job.error or not is_finished):
            raise ResultPending
        return job.value
