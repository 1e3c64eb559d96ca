"""A visitor's position in a lesson."""

import json
from dataclasses import dataclass, replace
from typing import Self

from pages.model.lessons.lesson import Lesson, Step
from pages.model.links import build_link
from pages.model.settings import ANSWER, LESSON, LESSON_SEED, STEP


@dataclass(frozen=True)
class LessonPosition:
    name: str
    lesson: Lesson
    number: int = 1  # of the step, from 1
    seed: str = ""
    is_revealed: bool = False

    @property
    def step(self) -> Step:
        return self.lesson.steps[self.number - 1]

    @property
    def is_last(self) -> bool:
        return self.number == len(self.lesson.steps)

    @property
    def query(self) -> dict[str, str]:
        """The settings that identify this position."""
        return {
            LESSON.name: self.name,
            STEP.name: str(self.number),
            ANSWER.name: "shown" if self.is_revealed else "hidden",
            **({LESSON_SEED.name: self.seed} if self.seed else {}),
        }

    @property
    def link(self) -> str:
        """A short link, which the session expands into the step's page and settings."""
        return build_link("", self.query)

    @property
    def response_key(self) -> str:
        """The key under which the browser stores the response to this step."""
        return json.dumps([self.name, self.seed, self.number, self.step.title.markdown])

    def move_to(self, number: int, is_revealed: bool = False) -> Self:
        return replace(self, number=number, is_revealed=is_revealed)
