"""The Python side of session-worker.js."""

import json
from collections.abc import Iterable

from nngp_core.runtime.paths import ASSETS
from pages.hosts.browser import LESSON_DIRECTORY, LIMITS, JsBytes
from pages.model.context import AssetLoader
from pages.scheduler.worker import JobWorker, WorkerScheduler
from pages.session import Session
from pages.views.catalog import PAGES


class SessionHost:
    """One visitor's session, whose jobs run in `job_workers`."""

    def __init__(self, job_workers: Iterable[JobWorker]) -> None:
        self._scheduler = WorkerScheduler(list(job_workers))
        assets = AssetLoader(ASSETS, LESSON_DIRECTORY if LESSON_DIRECTORY.is_dir() else None)
        self._session = Session(PAGES, self._scheduler, assets, LIMITS)

    def handle_event(self, event_json: str) -> bytes:
        return self._session.handle(json.loads(event_json))

    def has_recorded_view(self) -> bool:
        return self._session.is_recorded

    def handle_job_message(self, worker_index: int, message: JsBytes) -> None:
        self._scheduler.handle_message(worker_index, message.to_bytes())

    def handle_job_exit(self, worker_index: int) -> None:
        self._scheduler.handle_exit(worker_index)
