"""The session. A host passes it each event from the browser, and sends back the frame."""

import base64
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pages.model.context import AssetLoader, HostLimits, RenderContext, Upload
from pages.model.figure import Figure
from pages.model.jobs import Job, JobClient, Scheduler
from pages.model.links import build_link, split_link
from pages.model.page import TAB, Page, Pages
from pages.model.settings import FIGURE
from pages.model.state import State
from pages.model.view import View
from pages.render.documents import render_document
from pages.render.downloads import format_csv, format_notebook
from pages.render.encoding import FrameEncoder
from pages.render.frame import RECORDED_LABEL, build_frame, render_notices, render_progress
from pages.render.plotly_figure import build_plotly_figure, format_plotly_json, format_subtitle
from pages.render.plotly_traces import Theme
from pages.render.share import render_share_dialog
from pages.session.evaluation import ViewEvaluator, report_internal_error
from pages.session.lessons.player import LessonPlayer
from pages.session.navigator import Navigator

type Event = Mapping[str, Any]

JOB_TIMEOUT = 0.25  # seconds that a frame waits for its jobs before it shows progress instead
SLIDE_SIZE, SLIDE_FONT_SIZE = (1280, 720), 20  # of SVG and PNG downloads, in pixels


class Session:
    """The events are documented in assets/web/types.d.ts. Sessions may share a `navigator`."""

    def __init__(
        self,
        pages: Pages,
        scheduler: Scheduler,
        assets: AssetLoader,
        limits: HostLimits,
        navigator: Navigator | None = None,
    ) -> None:
        self._pages, self._scheduler, self._assets, self._limits = pages, scheduler, assets, limits
        self.navigator = navigator or Navigator(pages)
        self._lessons = LessonPlayer(pages, assets.lesson_directories, self.navigator)
        self._evaluator = ViewEvaluator()
        self._encoder = FrameEncoder()
        self._upload_token: bytes | None = None  # of the upload that this session has shown
        self._dragging = False
        self._pending: dict[Job, int] = {}
        self._view_key: object = None  # the page and tab of `view`
        self._is_stale = False  # `view` is of earlier settings, since the current one is pending
        self.is_recorded = False  # `view` shows a recorded result
        self._full_view = self.view = View()  # a lesson's step shows only a part of the former

    def handle(self, event: Event) -> bytes:
        """Apply `event`, and return the message that updates the browser."""
        if "responses" in event:
            self._lessons.responses.restore(event["responses"])
            self._lessons.is_storage_blocked = bool(event.get("isStorageBlocked"))
        match event["type"]:
            case "poll" if all(job.revision == seen for job, seen in self._pending.items()):
                return self._encoder.encode_reply(self._build_reply())
            case "poll":
                return self._render(timeout=0.0)
            case "restore_upload":  # an "open" follows
                self.navigator.set_upload(_decode_upload(event), dict(event["settings"]))
                return self._encoder.encode_reply({})
            case "download":
                download = self._build_download(event)
                return self._encoder.encode_reply(self._build_reply(download=download))
            case "download_responses":
                download = self._lessons.build_download(event.get("lesson"))
                return self._encoder.encode_reply(self._build_reply(download=download))
            case "share":
                dialog = self._build_share_dialog(event)
                return self._encoder.encode_reply(self._build_reply(dialog=dialog))
        self._apply(event)
        return self._render(JOB_TIMEOUT)

    def get_queue_position(self) -> int:
        """Return the position of the first pending job in its queue, or 0 if one is running."""
        return min((job.queue_position for job in self._pending), default=0)

    def close(self) -> None:
        """Cancel the jobs that only this session was waiting for, and release its upload."""
        self._scheduler.retain(self, ())
        self._release_upload()

    def _release_upload(self) -> None:
        """Drop all that derives from the upload: jobs, cached results, the pin and the view."""
        if self._upload_token:
            self._scheduler.retain(self, ())
            self._scheduler.discard(self._upload_token)
            self._evaluator, self._pending = ViewEvaluator(), {}
            self._full_view = self.view = View()

    def _apply(self, event: Event) -> None:
        navigator, lessons = self.navigator, self._lessons
        self._dragging = bool(event.get("dragging"))
        if not self._dragging:
            lessons.reload()
        match event["type"], event.get("action"):
            case "open", _:
                self._open(lessons.expand_link(str(event["link"]), is_entry=True))
            case "navigate", _:
                navigator.follow(lessons.expand_link(str(event["link"])), bool(event.get("exact")))
            case "respond", _:
                lessons.submit(str(event["text"]))
            case "change", _:
                navigator.change({str(k): str(v) for k, v in event["changes"].items()})
            case "upload", _:
                navigator.set_upload(_decode_upload(event), {})
            case "action", "clear_upload":
                navigator.set_upload(None, {})
            case "action", "reset":
                navigator.reset()
            case "action", "pin":
                navigator.pin()
            case "action", "edge_of_chaos":
                navigator.move_to_edge_of_chaos()
            case unknown:
                raise ValueError(f"unknown event {unknown}")
        if not self._dragging:
            lessons.update_position()

    def _open(self, link: str) -> None:
        path, query = split_link(link)
        if query.get(FIGURE.name) and TAB not in query and path in self._pages:
            context = self._create_context(timeout=0.0)
            query[TAB] = self._evaluator.find_tab_of_figure(self._pages, path, query, context)
        self.navigator.open(path, query)

    def _create_context(self, timeout: float) -> RenderContext:
        token = self.navigator.upload.token if self.navigator.upload else None
        if token != self._upload_token:  # another session of the navigator may have changed it
            self._release_upload()
            self._upload_token = token
        deadline = time.monotonic() + timeout
        jobs = JobClient(self._scheduler, self, deadline, self._limits.uses_recordings)
        return RenderContext(jobs, self._limits, self.navigator.upload, self._dragging)

    def _render(self, timeout: float) -> bytes:
        page, context = self.navigator.page, self._create_context(timeout)
        state = self.navigator.state.with_context(context)
        view = View() if self._lessons.is_text_only else self._evaluator.evaluate(page, state)
        has_read_recording = context.jobs.has_read_recording  # grading may read other steps' too
        if not self._dragging:
            self._lessons.grade_responses(context)
        self._pending = context.jobs.pending
        # Failures are not cached, so two failing jobs would restart each other without end.
        failed = context.jobs.failed if self._pending else ()
        self._scheduler.retain(self, {*self._pending, *failed, *context.jobs.prefetching})

        view_key = page.path, state.values[TAB]
        if view or view_key != self._view_key:
            self._full_view, self.is_recorded = view or View(), bool(view) and has_read_recording
        self.view = self._lessons.filter_view(self._full_view)
        self._view_key, self._is_stale = view_key, view is None
        try:
            return self._encode_frame(page, state)
        except Exception:  # a view that cannot be drawn must not end the session
            self.view = report_internal_error(page, state)
            return self._encode_frame(page, state)

    def _encode_frame(self, page: Page, state: State) -> bytes:
        parts = build_frame(self._pages, page, state, self.view)
        parts["privateSettings"] = self.navigator.private_settings
        parts["region/recorded"] = RECORDED_LABEL if self.is_recorded else ""
        parts["region/notices"] = render_notices(self.navigator.messages)
        parts["region/mathematics"] = render_document(self._assets.read_mathematics(page.name))
        return self._encoder.encode(parts | self._lessons.render_parts(), self._build_reply())

    def _build_reply(self, **fields: object) -> dict[str, object]:
        return {
            "link": build_link(self.navigator.page.path, self.navigator.state.query),
            "isPending": bool(self._pending),
            "hasUpload": self.navigator.upload is not None,
            "isStale": self._is_stale,
            "progress": render_progress(self._pending),
            "changedResponses": self._lessons.responses.pop_changes(),
            **fields,
        }

    def _build_download(self, event: Event) -> dict[str, str] | None:
        """Return a figure's CSV file or Plotly JSON; without a figure, the snippet's notebook."""
        page, file_format = self.navigator.page, event.get("format", "csv")
        if "figure" not in event:
            text = format_notebook(page.question, self.view.code)
            return {"name": f"{page.name.lower()}.ipynb", "text": text}
        figure = next((f for f in self.view.figures if f.name == event["figure"]), None)
        if figure is None:
            return None
        text = format_csv(figure) if file_format == "csv" else self._format_figure(figure, event)
        return {"name": f"{figure.name}.{file_format}", "text": text}

    def _format_figure(self, figure: Figure, event: Event) -> str:
        theme, size, subtitle = Theme(event["foreground"], event["background"]), None, ""
        if event["format"] != "html":
            theme, size = replace(theme, font_size=SLIDE_FONT_SIZE), SLIDE_SIZE
        if not event["hasTitle"]:
            figure = replace(figure, title="")
        elif not self._is_stale:  # a stale view is not of the navigator's settings
            subtitle = format_subtitle(self.navigator.page, self.navigator.state, self.view)
        return format_plotly_json(build_plotly_figure(figure, theme, subtitle, size))

    def _build_share_dialog(self, event: Event) -> str:
        addresses = [str(address) for address in event["addresses"]]
        return render_share_dialog(
            addresses,
            f"{self.navigator.page.path}{self._limits.path_suffix}".lstrip("/"),
            self.navigator.state.query,
            self.view.figures,
            str(event.get("warning", "")),
            str(event.get("code", "")),
        )


def _decode_upload(event: Event) -> Upload:
    return Upload(str(event["name"]), base64.b64decode(event["content"]))
