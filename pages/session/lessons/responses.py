"""A student's responses, as the browser stores them and as a spreadsheet."""

import json
from contextlib import suppress
from dataclasses import astuple

from pages.model.lessons.grading import Response
from pages.model.lessons.position import LessonPosition
from pages.render.spreadsheet import encode_cell, format_rows

_COLUMNS = ("lesson", "seed", "step", "title", "question", "varied settings", "response")
_GRADE_COLUMNS = ("expected", "tolerance", "result")


class ResponseStore:
    """One response for each lesson, seed and step."""

    def __init__(self) -> None:
        self._responses: dict[str, Response] = {}

    def get(self, position: LessonPosition) -> Response | None:
        return self._responses.get(_build_key(position))

    def set(self, position: LessonPosition, response: Response) -> None:
        self._responses[_build_key(position)] = response

    def list_answered(self, position: LessonPosition) -> list[tuple[LessonPosition, Response]]:
        """Return the responses to the lesson of `position`, under its seed."""
        return [(p, response) for p in _list_questions(position) if (response := self.get(p))]

    def serialize(self) -> str:
        return json.dumps({key: astuple(response) for key, response in self._responses.items()})

    def restore(self, serialized: str) -> None:
        """Add the responses from `serialize` that this store lacks. Invalid data is ignored."""
        with suppress(ValueError, TypeError, AttributeError):
            for key, (text, expected, is_correct, error) in json.loads(serialized).items():
                is_correct = is_correct if isinstance(is_correct, bool) else None
                response = Response(str(text), str(expected), is_correct, str(error))
                self._responses.setdefault(key, response)

    def format_csv(self, position: LessonPosition) -> str:
        """Return one row for each question in the lesson of `position`."""
        rows = (_build_row(question, self.get(question)) for question in _list_questions(position))
        return format_rows([_COLUMNS + _GRADE_COLUMNS, *(map(encode_cell, row) for row in rows)])


def _build_key(position: LessonPosition) -> str:
    return json.dumps([position.name, position.seed, position.number, position.step.title.markdown])


def _list_questions(position: LessonPosition) -> list[LessonPosition]:
    steps = enumerate(position.lesson.steps, 1)
    return [position.move_to(number) for number, step in steps if step.question]


def _build_row(position: LessonPosition, response: Response | None) -> list[str]:
    step, response = position.step, response or Response("")
    variation = step.draw_variation(position.seed)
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
