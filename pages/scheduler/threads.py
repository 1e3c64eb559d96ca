"""The scheduler of the server and the notebook: jobs run in thread pools."""

from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import partial

from nngp_core.runtime import progress
from nngp_core.runtime.memory import release_free_memory
from pages.model.jobs import Job
from pages.scheduler.base import BaseScheduler

MIN_HEAVY_COST = 1.5  # seconds
WORKERS_PER_QUEUE = 2


class ThreadScheduler(BaseScheduler):
    """Quick, heavy and detached jobs have separate queues, so that no kind starves another."""

    def __init__(self) -> None:
        super().__init__()
        self._quick, self._heavy, self._detached = (
            ThreadPoolExecutor(WORKERS_PER_QUEUE, f"nngp-{name}")
            for name in ("quick", "heavy", "detached")
        )
        self._is_closed = False

    def start(self, job: Job) -> None:
        if job.request.detached:
            self._detached.submit(self._run_cancellably, job)
        elif job.request.cost >= MIN_HEAVY_COST:
            future = self._heavy.submit(self._run_cancellably, job)
            future.add_done_callback(lambda _: release_free_memory())
        else:
            self._quick.submit(self._run_cancellably, job)

    def close(self) -> None:
        """Cancel all jobs, so that the process can exit."""
        self._is_closed = True

    def _run_cancellably(self, job: Job) -> None:
        if self.is_active(job):
            with progress.listen(partial(self._record_progress, job)):
                self.run(job)

    def _record_progress(self, job: Job, fraction: float) -> None:
        if self._is_closed or not self.is_active(job):
            raise CancelledError
        job.progress = max(job.progress, fraction)
