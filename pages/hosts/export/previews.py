"""Pre-render each tab's default view and each lesson step, for the time before Python starts."""

import gzip
import tempfile
from collections.abc import Iterator
from pathlib import Path

from nngp_core.runtime.parallel import single_threaded_blas
from nngp_core.runtime.paths import ASSETS
from pages.hosts.browser import LIMITS
from pages.hosts.export.runtime import Files, write_files
from pages.model.context import AssetLoader
from pages.model.lessons.lesson import LessonPosition
from pages.model.links import build_link
from pages.model.page import TAB
from pages.scheduler.base import InlineScheduler
from pages.session import Session
from pages.session.lessons.library import load_library
from pages.views.catalog import PAGES


def render_previews(lessons: Files) -> dict[str, bytes]:
    """Return each gzipped frame by its key, which assets/web/hosts/static/previews.js derives."""
    with tempfile.TemporaryDirectory() as directory, single_threaded_blas():  # as on the server
        write_files(Path(directory), lessons)
        scheduler, assets = InlineScheduler(), AssetLoader(ASSETS, Path(directory))
        previews = {}
        for key, link in _iterate_links(assets):
            frame = Session(PAGES, scheduler, assets, LIMITS).handle({"type": "open", "link": link})
            previews[key] = gzip.compress(frame, mtime=0)
        return previews


def _iterate_links(assets: AssetLoader) -> Iterator[tuple[str, str]]:
    for path, page in PAGES.items():
        for tab in page.tabs:
            yield f"{path}/{tab.name}", build_link(path, {TAB: tab.name})
    for name, lesson in load_library(assets.lesson_directories, PAGES).lessons.items():
        for number in range(1, lesson.ending_number + 1):
            position = LessonPosition(name, lesson, number)
            yield f"{number} hidden {name}", position.link
            if position.step.has_solution and not position.step.is_graded:
                yield f"{number} shown {name}", position.move_to(number, is_revealed=True).link
