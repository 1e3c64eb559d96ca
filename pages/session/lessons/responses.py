"""A student's responses, as the browser stores them and as a spreadsheet."""

import json
from contextlib import suppress
from dataclasses import astuple

from pages.model.lessons.grading import Response
from pages.model.lessons.lesson import COURSE_NAME, LessonPosition
from pages.model.migration import COURSE_STEPS
from pages.render.downloads import encode_cell, format_rows

_COLUMNS = ("lesson", "seed", "step", "title", "question", "varied settings", "response")
_GRADE_COLUMNS = ("expected", "tolerance", "result")


class ResponseStore:
    """A copy of the browser's entries, each a list of the leading fields of a Response.

    There is one for each lesson, seed and step. Others hold only a text, such as a random seed.
    """

    def __init__(self) -> None:
        self._entries: dict[str, Response] = {}
        self._changes: dict[str, tuple[object, ...]] = {}

    def has_entries(self, ignored_key: str) -> bool:
        return bool(self._entries.keys() - {ignored_key})

    def get(self, key: str) -> Response | None:
        return self._entries.get(key)

    def set(self, key: str, response: Response) -> None:
        self._entries[key], self._changes[key] = response, astuple(response)

    def pop_changes(self) -> dict[str, tuple[object, ...]]:
        """Return the entries set since the last call, for the browser to store."""
        changes, self._changes = self._changes, {}
        return changes

    def list_answered(
        self, position: LessonPosition | None
    ) -> list[tuple[LessonPosition, Response]]:
        """Return the responses to the lesson of `position`, under its seed."""
        questions = _list_questions(position) if position else []
        return [(p, response) for p in questions if (response := self.get(p.response_key))]

    def restore(self, serialized: str) -> None:
        """Replace all entries with those of the JSON object `serialized`, omitting invalid ones."""
        self._entries = {}
        with suppress(ValueError, TypeError, AttributeError):
            for key, entry in json.loads(serialized).items():
                match entry:
                    case [str()] | [str(), str(), bool() | None, str()] if entry[0].strip():
                        self._entries[key] = Response(entry[0].strip(), *entry[1:])

    def format_csv(self, position: LessonPosition) -> str:
        """Return a row for each question of the lesson; for the course, of its predecessors too."""
        rows = [_build_row(p, self.get(p.response_key)) for p in _list_questions(position)]
        for key, response in self._entries.items() if position.name == COURSE_NAME else ():
            if any(key.startswith(f'["{name}",') for name in COURSE_STEPS):
                rows.append([*map(str, json.loads(key)), "", "", response.text, "", "", ""])
        return format_rows([_COLUMNS + _GRADE_COLUMNS, *(map(encode_cell, row) for row in rows)])


def _list_questions(position: LessonPosition) -> list[LessonPosition]:
    steps = enumerate(position.lesson.steps, 1)
    return [position.move_to(number) for number, step in steps if step.question]


def _build_row(position: LessonPosition, response: Response | None) -> list[str]:
    step, response = position.step, response or Response("")
    variation = step.sample_variation(position.seed)
    results = {True: "correct", False: "incorrect", None: "not checked"}
    return [
        position.name,
        position.seed,
        str(position.number),
        step.title.markdown,
        " ".join(step.question.markdown.split()),
        ", ".join(f"{name} = {value}" for name, value in variation.items()),
        response.text,
        response.expected.replace("−", "-"),
        step.check.format_tolerance() if step.check else "",
        results[response.is_correct] if response.text else "not answered",
    ]
