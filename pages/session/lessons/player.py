"""The lesson that a session is in: its links, its card, and the student's responses."""

import logging
import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from nngp_core import InputError
from nngp_core.runtime.cache import memoize
from pages.model.context import RenderContext
from pages.model.lessons.grading import Response, is_within_tolerance, parse_response, read_readout
from pages.model.lessons.lesson import Mistake, merge_queries
from pages.model.lessons.position import LessonPosition
from pages.model.links import Query, build_link, split_link
from pages.model.page import Pages
from pages.model.settings import ANSWER, GLOBAL, LESSON, LESSON_SEED, PRESENT, SEED, STEP
from pages.model.view import View
from pages.render.lesson_card import MAX_RESPONSE_LENGTH, LessonCard, render_card
from pages.render.lesson_menu import render_menu
from pages.session.evaluation import ViewEvaluator
from pages.session.lessons.concealment import conceal_readout
from pages.session.lessons.library import LessonLibrary, get_lesson_name, load_library
from pages.session.lessons.responses import ResponseStore
from pages.session.navigator import Navigator

logger = logging.getLogger(__name__)


class LessonPlayer:
    def __init__(self, pages: Pages, directories: Sequence[Path], navigator: Navigator) -> None:
        self._pages, self._directories, self._navigator = pages, directories, navigator
        self._library = LessonLibrary()
        self._position: LessonPosition | None = None
        self._latest: LessonPosition | None = None  # kept after the visitor leaves the lesson
        self._input_error = ""
        self._parts: dict[str, str] = {}
        self.responses = ResponseStore()

    @property
    def is_text_only(self) -> bool:
        return self._position is not None and self._position.step.page_path is None

    def reload(self) -> None:
        """Read the lesson files that have changed."""
        self._library, self._input_error = load_library(self._directories, self._pages), ""
        for mistake in (*self._library.mistakes, *self._library.warnings):
            _log_once(mistake)

    def expand_link(self, link: str) -> str:
        """Give a short link, such as `?lesson=gp&step=2`, the page and settings of its step."""
        _, query = split_link(link)
        if LESSON.name not in query:
            return link
        if ANSWER.name in query and query.keys() - {setting.name for setting in GLOBAL}:
            return link  # a full link
        position = self._find_position(query)
        if position is None:
            return link
        if any(step.variations for step in position.lesson.steps):
            seed = query.pop(SEED.name, position.seed).strip()
            seed = str(random.randrange(10**6)) if seed == "random" else seed
            position = replace(position, seed=seed)
        step = position.step
        settings = merge_queries(step.build_query(position.seed, position.is_revealed), query)
        return build_link(step.page_path or "", settings | position.query)

    def update_position(self) -> None:
        """Follow the navigator. If its lesson or step does not exist, leave it and say so."""
        texts, navigator = self._navigator.state.texts, self._navigator
        self._position, self._parts = self._find_position(texts), {}
        self._latest = self._position or self._latest
        if (name := texts[LESSON.name]) and self._position is None:
            mistakes = (m for m in self._library.mistakes if get_lesson_name(m.path) == name)
            missing = f"There is no step {texts[STEP.name]} in a lesson “{name}” here."
            messages = [*navigator.messages, next(map(Mistake.describe, mistakes), missing)]
            navigator.change({s.name: str(s.default) for s in (LESSON, STEP, ANSWER, LESSON_SEED)})
            navigator.messages = messages

    def submit(self, text: str) -> None:
        """Record a response to the current step. A checked step accepts only its first number."""
        position, text = self._position, text.strip()[:MAX_RESPONSE_LENGTH]
        if position is None or (position.step.check and self.responses.get(position)):
            return
        if position.step.check:
            try:
                parse_response(text)
            except InputError as error:
                self._input_error = str(error)
                return
            revealed = replace(position, is_revealed=True)
            self._navigator.follow(self.expand_link(revealed.link), exact=True)
        self.responses.set(position, Response(text))

    def grade_responses(self, context: RenderContext) -> None:
        """Grade new responses at their steps' own settings, wherever the controls are now."""
        for position, response in (
            self.responses.list_answered(self._latest) if self._latest else []
        ):
            step = position.step
            if step.check is None or step.page_path is None or response.is_graded:
                continue
            page = self._pages[step.page_path]
            state, _ = page.open(step.build_query(position.seed, is_revealed=True))
            view = ViewEvaluator().evaluate(page, state.with_context(context))
            if view is None or context.jobs.pending:  # the readout may be of a partial result
                break
            try:
                expected = read_readout(step.check, view)
                is_correct = is_within_tolerance(step.check, response.text, expected)
                self.responses.set(position, Response(response.text, expected, is_correct))
            except InputError as error:
                self.responses.set(position, Response(response.text, error=str(error)))
            self._parts = {}

    def filter_view(self, view: View) -> View:
        """Return `view`, without the answer if the current step is still to be answered."""
        check = self._position and self._position.step.check
        return conceal_readout(view, check) if check and not self._is_revealed() else view

    def render_parts(self) -> dict[str, str]:
        """Return the frame's parts for lessons. A drag reuses them."""
        if not self._parts:
            self._parts = self._render_regions() | {"responses": self.responses.serialize()}
        return self._parts

    def build_download(self) -> dict[str, str] | None:
        if self._latest is None:
            return None
        text = self.responses.format_csv(self._latest)
        return {"name": f"{self._latest.name}-answers.csv", "text": text}

    def _find_position(self, query: Query) -> LessonPosition | None:
        name = query[LESSON.name]
        lesson = self._library.lessons.get(name)
        try:
            number = STEP.parse(query.get(STEP.name, "1"))
        except InputError:
            number = 1
        if lesson is None or number > len(lesson.steps):
            return None
        seed, is_revealed = query.get(LESSON_SEED.name, ""), query.get(ANSWER.name) == "shown"
        return LessonPosition(name, lesson, number, seed, is_revealed)

    def _is_revealed(self) -> bool:
        position = self._position
        if position is None or position.step.check is None:
            return position is not None and position.is_revealed
        is_presenting = self._navigator.state[PRESENT] == "on"
        return bool(self.responses.get(position)) or (is_presenting and position.is_revealed)

    def _render_regions(self) -> dict[str, str]:
        position, latest, library = self._position, self._latest, self._library
        answered = self.responses.list_answered(latest) if latest else []
        has_responses = any(response.text for _, response in answered)
        menu = render_menu(
            library.lessons,
            library.mistakes,
            library.warnings,
            None if position else latest,
            has_responses,
        )
        if position is None:
            return {"region/lessons": menu, "region/lesson": ""}
        card = LessonCard(
            replace(position, is_revealed=self._is_revealed()),
            self._navigator.page,
            {answered_position.number: response for answered_position, response in answered},
            self._navigator.state[PRESENT] == "on",
            self._input_error,
        )
        regions: dict[str, str] = {"region/lessons": menu, "region/lesson": render_card(card)}
        if position.step.check and not card.position.is_revealed:
            regions |= {"region/tools": "", "region/links": ""}  # they state χ and the edge
        return regions


@memoize(megabytes=1)
def _log_once(mistake: Mistake) -> None:
    logger.warning("%s", mistake)
