"""What both `show_page`s display: one page and state, shown in iframes that each have a session.

The notebook widget and the Streamlit component only transport its requests and replies.
"""

import json
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from nngp_core.network import AnyNetwork
from nngp_core.runtime.paths import ASSETS
from pages.hosts.figures import find_figure
from pages.hosts.web_files import read_stored_files, read_web_file
from pages.model.arguments import (
    find_page,
    format_call,
    get_page_name,
    list_explicit_settings,
    parse_arguments,
)
from pages.model.context import AssetLoader, HostLimits
from pages.model.jobs import Scheduler
from pages.model.links import Query, build_link
from pages.model.page import TAB, Page, Pages
from pages.model.settings import EMBED, FIGURE, LESSON, STEP
from pages.session import Session
from pages.session.navigator import Navigator

READ_ONLY_EVENTS = frozenset({"open", "poll", "download", "download_responses", "share"})

type Request = Mapping[str, Any]  # documented in assets/web/hosts/transport.d.ts
type Reply = tuple[dict[str, Any], Sequence[bytes]]
type Arguments = Mapping[str, object]


@dataclass(frozen=True)
class PageSnapshot:
    """A live page's name, its settings, and the network that its tab shows."""

    page: str
    settings: Mapping[str, Any]
    network: AnyNetwork = field(compare=False)


class LivePage:
    """`on_change` is called with the IDs of the views that must draw the state again."""

    def __init__(
        self,
        pages: Pages,
        scheduler: Scheduler,
        page_name: str,
        arguments: Arguments,
        on_change: Callable[[list[str]], None] = lambda _: None,
    ) -> None:
        self._pages, self._scheduler, self._on_change = pages, scheduler, on_change
        self._navigator = Navigator(pages)
        self._sessions: dict[str, Session] = {}  # by view ID
        self._chunks: defaultdict[str, list[str]] = defaultdict(list)  # of each view's next event
        self._lock = threading.RLock()  # requests may arrive while a cell or a script runs
        self._figure_links: dict[tuple[str, str], tuple[str, Query]] = {}  # by path and figure
        self._is_new = True  # no view has opened it
        self._pending_link: str | None = None  # for the next session to expand, if it is a lesson's
        self.is_dragging = False
        self._arguments = parse_arguments(pages, find_page(pages, page_name), arguments)
        self._argument_link = self._resolve_figure(*self._arguments)
        self._open(*self._argument_link)

    def take_snapshot(self) -> PageSnapshot:
        with self._lock:
            page, state = self._navigator.page, self._navigator.state
        settings = frozendict({name: state.values[name] for name in state.query})
        return PageSnapshot(get_page_name(page), settings, page.get_tab(state).get_network(state))

    def format_call(self) -> str:
        with self._lock:
            return format_call(self._navigator.page, self._navigator.state)

    def update(self, arguments: Arguments) -> None:
        """Change settings of the current page."""
        with self._lock:
            page, state = self._navigator.page, self._navigator.state
            link = self._resolve_figure(*parse_arguments(self._pages, page, arguments, state))
            self._navigator.follow(build_link(*link), exact=False)
            self._pending_link = None
            self._notify_views()

    def replace_arguments(self, page_name: str, arguments: Arguments) -> bool:
        """Apply the differences from the previous arguments, and return whether there are any."""
        parsed = parse_arguments(self._pages, find_page(self._pages, page_name), arguments)
        with self._lock:
            if parsed == self._arguments:
                return False
            (old_path, old_query), (path, query) = (
                self._argument_link,
                self._resolve_figure(*parsed),
            )
            self._arguments, self._argument_link = parsed, (path, query)
            page = self._pages[path]
            defaults = page.create_default_state(query.get(TAB, "")).formatted_values
            values = {name: defaults[name] for name in old_query if name in defaults} | dict(query)
            changes = {name: text for name, text in values.items() if text != old_query.get(name)}
            if self._pending_link or changes.keys() & {LESSON.name, STEP.name}:
                self._open(path, query)
            elif path == old_path and TAB not in changes and self._has_settings(page, changes):
                self._navigator.change(changes)
            else:
                # Another tab has other defaults, so repeat what the visitor has not overridden.
                current = self._navigator.state.formatted_values
                kept = {name: text for name, text in query.items() if text == current.get(name)}
                self._navigator.follow(build_link(path, kept | changes), exact=False)
            return True

    def answer(self, request: Request) -> Reply:
        view_id = request["viewId"]
        with self._lock:
            match request["type"]:
                case "files":
                    return _read_files(request.get("names"))
                case "chunk":
                    self._chunks[view_id].append(request["text"])
                case "event":
                    try:
                        return self._answer_event(request)
                    except BaseException:
                        self._close_view(view_id)
                        raise
                case "close":
                    self._close_view(view_id)
        return {}, ()

    def close(self) -> None:
        """End all sessions, cancel their jobs, and release the upload. The settings are kept."""
        with self._lock:
            for view_id in [*self._sessions, *self._chunks]:
                self._close_view(view_id)
            self._navigator.set_upload(None, {})

    def _open(self, path: str, query: Query) -> None:
        self._navigator.open(path, query)
        tab = {} if LESSON.name in query else {TAB: self._navigator.state.values[TAB]}
        self._pending_link = build_link(path, {**query, **tab})  # a bare link opens the course

    def _has_settings(self, page: Page, names: Query) -> bool:
        """Return whether `page`'s settings `names` also belong to the current page."""
        return all(self._navigator.page.settings.get(n) == page.settings.get(n) for n in names)

    def _resolve_figure(self, path: str, query: Query) -> tuple[str, Query]:
        """Add the settings that show the figure which `query` names, and nothing else."""
        if not query.get(FIGURE.name):
            return path, query
        query, key = {EMBED.name: "true", **query}, (path, query[FIGURE.name])
        if TAB in query:
            return path, query
        if key not in self._figure_links:  # the search computes views, so it is not repeated
            page, state = find_figure(path, query)
            names = {*list_explicit_settings(page, state)} - query.keys() | {FIGURE.name}
            self._figure_links[key] = page.path, {n: state.formatted_values[n] for n in names}
        path, figure_query = self._figure_links[key]
        return path, {**figure_query, **query, FIGURE.name: figure_query[FIGURE.name]}

    def _answer_event(self, request: Request) -> Reply:
        view_id, navigator = request["viewId"], self._navigator
        text = "".join(self._chunks.pop(view_id, ())) + request["text"]
        if view_id not in self._sessions:
            if request["hasSession"]:
                return {"error": f"the session of view {view_id} is closed"}, ()
            self._sessions[view_id] = Session(
                self._pages, self._scheduler, AssetLoader(ASSETS), HostLimits(), navigator
            )
        event = json.loads(text)
        if event["type"] == "open":
            # A view's own link matters only if the view has outlived the previous Python process.
            if not (self._is_new and event["link"]):
                current_link = build_link(navigator.page.path, navigator.state.query)
                event["link"] = self._pending_link or current_link
            self._is_new, self._pending_link = False, None
        elif event["type"] == "share":
            event["code"] = self.format_call()
        frame = self._sessions[view_id].handle(event)
        if event["type"] not in READ_ONLY_EVENTS:
            self.is_dragging = bool(event.get("dragging"))
            if not self.is_dragging:
                self._notify_views(except_id=view_id)
        return {}, [frame]

    def _notify_views(self, except_id: str | None = None) -> None:
        if view_ids := [view_id for view_id in self._sessions if view_id != except_id]:
            self._on_change(view_ids)

    def _close_view(self, view_id: str) -> None:
        self._chunks.pop(view_id, None)
        if session := self._sessions.pop(view_id, None):
            self.is_dragging = False
            session.close()


def _read_files(names: Sequence[str] | None) -> Reply:
    names = names or [name for name in read_stored_files() if not name.startswith("vendor/")]
    files = {name: content for name in names if (content := read_web_file(name)) is not None}
    return {"names": list(files)}, list(files.values())
