"""The lesson that a session is in: its links, its card, and the student's responses."""

import logging
import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from nngp_core import InputError
from nngp_core.runtime.cache import memoize
from pages.model.context import RenderContext
from pages.model.lessons.grading import (
    Response,
    get_checked_readout,
    grade_choice,
    is_within_tolerance,
    parse_response,
)
from pages.model.lessons.lesson import COURSE_NAME, LessonDiagnostic, LessonPosition
from pages.model.links import Query, build_link, split_link
from pages.model.migration import migrate_lesson, open_link
from pages.model.page import Pages
from pages.model.settings import ANSWER, GLOBAL, LESSON, LESSON_SEED, PRESENT, SEED, STEP
from pages.model.state import merge_queries
from pages.model.view import View
from pages.render.documents import render_title
from pages.render.lesson_navigation import render_course_link, render_menu, render_steps
from pages.render.lessons import MAX_RESPONSE_LENGTH, LessonCard, render_card, render_ending
from pages.session.evaluation import ViewEvaluator
from pages.session.lessons.concealment import conceal_readout, select_parts
from pages.session.lessons.library import LessonLibrary, get_lesson_name, load_library
from pages.session.lessons.responses import ResponseStore
from pages.session.navigator import Navigator

# The entries of these keys are links to a latest step.
RESUME_KEY = "resume"  # of a lesson with responses, other than the course
COURSE_KEY = "course"

logger = logging.getLogger(__name__)


class LessonPlayer:
    def __init__(self, pages: Pages, directories: Sequence[Path], navigator: Navigator) -> None:
        self._pages, self._directories, self._navigator = pages, directories, navigator
        self._library = LessonLibrary()
        self._position: LessonPosition | None = None
        self._latest: LessonPosition | None = None  # kept after leaving; never of the course
        self._input_error = ""
        self._parts: dict[str, str] = {}
        self.responses = ResponseStore()
        self.is_storage_blocked = False

    @property
    def is_text_only(self) -> bool:
        return self._position is not None and self._position.step.page_path is None

    def reload(self) -> None:
        """Read the lesson files that have changed."""
        self._library, self._input_error = load_library(self._directories, self._pages), ""
        for error in (*self._library.errors, *self._library.warnings):
            _log_once(error)

    def expand_link(self, link: str, is_entry: bool = False) -> str:
        """Give a short link, such as `?lesson=own&step=2`, the page and settings of its step.

        A link to the course that names no step resumes it. So does the bare link, if `is_entry`.
        """
        path, query = split_link(link)
        is_bare = not path and query.keys() & self._pages[path].settings <= {PRESENT.name}
        if is_entry and is_bare:
            query[LESSON.name] = COURSE_NAME
        if LESSON.name not in query:
            return link
        if query[LESSON.name] not in self._library.lessons:
            query = migrate_lesson(query)
        if ANSWER.name in query and query.keys() - {setting.name for setting in GLOBAL}:
            return link  # a full link
        saved = self.responses.get(COURSE_KEY)
        if query[LESSON.name] == COURSE_NAME and STEP.name not in query and saved:
            resumed = split_link(saved.text)[1] | query
            query = resumed if self._find_position(resumed) else query
        position = self._find_position(query)
        if position is None:
            return link
        if any(step.variations for step in position.lesson.steps):
            seed = query.pop(SEED.name, position.seed).strip()
            position = replace(position, seed=self._resolve_seed(position.name, seed))
        step = position.step
        settings = merge_queries(step.build_query(position.seed, position.is_revealed), query)
        return build_link(step.page_path or "", settings | position.query)

    def update_position(self) -> None:
        """Follow the navigator. If its lesson or step does not exist, leave it and say so."""
        values, navigator = self._navigator.state.formatted_values, self._navigator
        self._position, self._parts = None, {}
        if navigator.state.is_embedded_figure:  # links from version 0.2.0 may name a lesson too
            return
        self._position = self._find_position(values)
        self._save_position()
        if (name := values[LESSON.name]) and self._position is None:
            errors = (m for m in self._library.errors if get_lesson_name(m.path) == name)
            missing = f"There is no step {values[STEP.name]} in a lesson “{name}” here."
            messages = [
                *navigator.messages,
                next(map(LessonDiagnostic.describe, errors), missing),
            ]
            navigator.change({s.name: str(s.default) for s in (LESSON, STEP, ANSWER, LESSON_SEED)})
            navigator.messages = messages

    def submit(self, text: str) -> None:
        """Record a response to the current graded step, which accepts only its first valid one."""
        position, text = self._position, text.strip()[:MAX_RESPONSE_LENGTH]
        if not (position and position.step.is_graded) or self.responses.get(position.response_key):
            return
        try:
            if choices := position.step.choices:
                response = grade_choice(choices, text)
            else:
                parse_response(text)
                response = Response(text)
        except InputError as error:
            self._input_error = str(error)
            return
        self._navigator.follow(self.expand_link(replace(position, is_revealed=True).link), True)
        self.responses.set(position.response_key, response)

    def grade_responses(self, context: RenderContext) -> None:
        """Grade new responses at their steps' own settings, wherever the controls are now."""
        for position, response in self.responses.list_answered(self._position or self._latest):
            step = position.step
            if step.check is None or step.page_path is None or response.is_graded:
                continue
            query = step.build_query(position.seed, is_revealed=True)
            page, state, _ = open_link(self._pages, step.page_path, query)
            view = ViewEvaluator().evaluate(page, state.with_context(context))
            if view is None or context.jobs.pending:  # the readout may be of a partial result
                break
            try:
                readout = get_checked_readout(step.check, view)
                is_correct = is_within_tolerance(step.check, response.text, readout)
                graded = Response(response.text, readout.text, is_correct)
            except InputError as error:
                graded = Response(response.text, error=str(error))
            self.responses.set(position.response_key, graded)
            self._parts = {}

    def filter_view(self, view: View) -> View:
        """Return what the current step shows of `view`."""
        step = self._position and self._position.step
        if step and step.is_focused:
            view = select_parts(view, self._navigator.page, step.shown_names)
        if step and step.check and not self._is_revealed():
            view = conceal_readout(view, step.check)
        return view

    def render_parts(self) -> dict[str, str]:
        """Return the frame's parts for lessons. A drag reuses them."""
        if not self._parts:
            self._parts = {f"region/{name}": html for name, html in self._render_regions().items()}
        return self._parts

    def build_download(self, lesson_name: str | None) -> dict[str, str] | None:
        """Return the responses to the current lesson if it has that name; else to the latest."""
        is_current = self._position and self._position.name == lesson_name
        position = self._position if is_current else self._latest
        if position is None:
            return None
        return {"name": f"{position.name}-answers.csv", "text": self.responses.format_csv(position)}

    def _save_position(self) -> None:
        position = self._position
        if position and position.name != COURSE_NAME:
            self._latest = position
            if self.responses.list_answered(position):
                self.responses.set(RESUME_KEY, Response(position.link))
            return
        if position:
            self.responses.set(COURSE_KEY, Response(position.link))
        if not self._latest and (saved := self.responses.get(RESUME_KEY)):
            self._latest = self._find_position(split_link(saved.text)[1])

    def _resolve_seed(self, lesson_name: str, seed: str) -> str:
        """Replace “random” with a number that is drawn once for each lesson and browser."""
        if seed != "random":
            return seed
        key = f"seed {lesson_name}"
        drawn = self.responses.get(key) or Response(str(random.randrange(10**6)))
        self.responses.set(key, drawn)
        return drawn.text

    def _find_position(self, query: Query) -> LessonPosition | None:
        name = query.get(LESSON.name, "")
        lesson = self._library.lessons.get(name)
        try:
            number = STEP.parse(query.get(STEP.name, "1"))
        except InputError:
            number = 1
        if lesson is None or number > lesson.ending_number:
            return None
        seed, is_revealed = query.get(LESSON_SEED.name, ""), query.get(ANSWER.name) == "shown"
        return LessonPosition(name, lesson, number, seed, is_revealed)

    def _is_revealed(self) -> bool:
        position = self._position
        if position is None or not position.step.is_graded:
            return position is not None and position.is_revealed
        is_presenting = self._navigator.state[PRESENT] == "on"
        is_answered = self.responses.get(position.response_key) is not None
        return is_answered or (is_presenting and position.is_revealed)

    def _render_regions(self) -> dict[str, str]:
        position, latest, library = self._position, self._latest, self._library
        is_in_course = position is not None and position.name == COURSE_NAME
        menu = render_menu(
            library.lessons,
            library.errors,
            library.warnings,
            None if position is latest else latest,
            latest if self.responses.list_answered(latest) else None,
            can_clear=self.responses.has_entries(ignored_key=COURSE_KEY),
        )
        regions: dict[str, str] = dict.fromkeys(["lesson", "steps", "ending", "course"], "")
        regions["lessons"] = menu
        if COURSE_NAME in library.lessons and not is_in_course:
            regions["course"] = render_course_link(bool(self.responses.get(COURSE_KEY)))
        if position is None:
            return regions
        card = LessonCard(
            replace(position, is_revealed=self._is_revealed()),
            self._navigator.page,
            {p.number: response for p, response in self.responses.list_answered(position)},
            self._navigator.state[PRESENT] == "on",
            self._input_error,
            self.is_storage_blocked,
            library.lessons,
        )
        regions |= {"lesson": render_card(card), "steps": render_steps(card)}
        if position.is_ending:
            regions["ending"] = render_ending(card)
        if position.step.check and not card.position.is_revealed:
            regions |= dict.fromkeys(["tools", "links"], "")  # they state χ and the edge
        if position.step.is_focused:
            regions |= dict.fromkeys(["tools", "links", "tabs", "mathematics"], "")
            regions["title"] = render_title(position.lesson.title.markdown)
        return regions


@memoize(megabytes=1)
def _log_once(error: LessonDiagnostic) -> None:
    logger.warning("%s", error)
