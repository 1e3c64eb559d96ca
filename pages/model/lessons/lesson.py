"""A lesson and its steps, a visitor's position in it, and the diagnostics of its file."""

import json
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Self

from pages.model.links import Query, build_link
from pages.model.readout import Readout, normalize_label
from pages.model.settings import ANSWER, LESSON, LESSON_SEED, STEP
from pages.model.state import merge_queries

COURSE_NAME = "course"  # of the lesson that the site's bare link opens


@dataclass(frozen=True, order=True)
class LessonDiagnostic:
    path: Path
    line_number: int
    message: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line_number}: {self.message}"

    def describe(self) -> str:
        """Return the text for visitors, which omits the server's directory."""
        return f"{self.path.name}, line {self.line_number}: {self.message}"


@dataclass(frozen=True)
class Passage:
    """Markdown, with the number that each of its lines has in the file."""

    markdown: str = ""
    line_numbers: Sequence[int] = ()

    def __bool__(self) -> bool:
        return bool(self.markdown)


@dataclass(frozen=True)
class ReadoutCheck:
    """The readout that a student's number is compared with."""

    label: str
    tolerance: float
    is_relative: bool  # `tolerance` is a percentage of the readout's value
    line_number: int

    def format_tolerance(self) -> str:
        return f"{self.tolerance:g}{'%' if self.is_relative else ''}"

    def compute_tolerance(self, expected: float) -> float:
        unit = abs(expected) / 100 if self.is_relative else 1
        return self.tolerance * unit + 1e-12 * abs(expected)

    def find_readout(self, readouts: Sequence[Readout]) -> Readout | None:
        by_label = {normalize_label(readout.label): readout for readout in readouts}
        return by_label.get(normalize_label(self.label))


@dataclass(frozen=True)
class Choice:
    text: Passage
    feedback: Passage
    is_correct: bool


@dataclass(frozen=True)
class Step:
    title: Passage
    text: Passage = Passage()
    question: Passage = Passage()
    answer: Passage = Passage()
    chapter: Passage = Passage()  # the title of the one that this step begins
    ending: Passage = Passage()  # where to go on
    choices: Sequence[Choice] = ()
    shown_names: Sequence[str] = ()  # of parts of its view
    page_path: str | None = None  # None: the step is text only
    settings: Query = field(default_factory=dict)
    reveal: Query = field(default_factory=dict)  # the settings that change with the answer
    check: ReadoutCheck | None = None
    variations: Mapping[str, Sequence[str]] = field(default_factory=dict)  # setting name: values

    @property
    def has_solution(self) -> bool:
        return bool(self.answer or self.reveal or self.is_graded)

    @property
    def is_graded(self) -> bool:
        return bool(self.check or self.choices)

    @property
    def is_focused(self) -> bool:
        """Whether it shows only `shown_names`, without the page's tabs and sidebar."""
        return bool(self.shown_names) or self.page_path is None

    @property
    def passages(self) -> list[Passage]:
        choices = [passage for choice in self.choices for passage in (choice.text, choice.feedback)]
        texts = self.title, self.chapter, self.text, self.question, self.answer, self.ending
        return [*texts, *choices]

    def sample_variation(self, seed: str) -> dict[str, str]:
        """Return the settings that `seed` selects; none if it is empty."""
        if not seed:
            return {}
        # Only `random()` is guaranteed to give the same sequence in every Python version.
        generator = random.Random(f"{seed}/{self.title.markdown}")
        return {
            name: values[int(generator.random() * len(values))]
            for name, values in self.variations.items()
        }

    def build_query(self, seed: str = "", is_revealed: bool = False) -> dict[str, str]:
        reveal = self.reveal if is_revealed else {}
        return merge_queries(self.settings, self.sample_variation(seed), reveal)


@dataclass(frozen=True)
class Lesson:
    title: Passage
    steps: Sequence[Step]
    images: Mapping[str, str] = field(default_factory=dict)  # source as written: data URI

    @property
    def passages(self) -> list[Passage]:
        return [self.title, *(passage for step in self.steps for passage in step.passages)]

    @property
    def ending_number(self) -> int:
        """The number of the last screen, which follows the steps unless the last is an ending."""
        return len(self.steps) + (not self.steps[-1].ending)

    @property
    def chapters(self) -> list[tuple[Passage, range]]:
        """Each chapter's title and step numbers. The lesson's title is the first one's default."""
        titles = {1: self.title} | {n: s.chapter for n, s in enumerate(self.steps, 1) if s.chapter}
        bounds = pairwise([*titles, len(self.steps) + 1])
        return [(titles[first], range(first, end)) for first, end in bounds]


@dataclass(frozen=True)
class LessonPosition:
    name: str
    lesson: Lesson
    number: int = 1  # of the step, from 1
    seed: str = ""
    is_revealed: bool = False

    @property
    def step(self) -> Step:
        steps = self.lesson.steps
        return steps[self.number - 1] if self.number <= len(steps) else Step(Passage("The end"))

    @property
    def is_ending(self) -> bool:
        return self.number == self.lesson.ending_number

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
