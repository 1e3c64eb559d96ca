"""The lessons in a list of directories, by name, and the errors in them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from nngp_core import InputError
from pages.model.context import HostLimits, RenderContext
from pages.model.jobs import JobClient
from pages.model.lessons.grading import get_checked_readout
from pages.model.lessons.lesson import Lesson, LessonDiagnostic, Step
from pages.model.links import encode_query
from pages.model.migration import open_link
from pages.model.page import Pages
from pages.model.settings import LESSON
from pages.model.state import merge_queries
from pages.model.view import View
from pages.scheduler.base import InlineScheduler
from pages.session.evaluation import ViewEvaluator
from pages.session.lessons.concealment import index_parts
from pages.session.lessons.files import LessonFile, load_lesson_file

LESSON_SUFFIXES = (".md", ".txt")
_ORDER_PREFIX = re.compile(r"^(\d+)-(?=.)")


@dataclass(frozen=True)
class LessonLibrary:
    lessons: Mapping[str, Lesson] = field(default_factory=dict)
    errors: Sequence[LessonDiagnostic] = ()
    warnings: Sequence[LessonDiagnostic] = ()


def load_library(directories: Iterable[Path], pages: Pages) -> LessonLibrary:
    """Omit each file with an error. A lesson replaces one of its name in an earlier directory."""
    files = [file for directory in directories for file in load_directory(directory, pages)]
    return LessonLibrary(
        {get_lesson_name(file.path): file.lesson for file in files if not file.errors},
        [error for file in files for error in file.errors],
        [warning for file in files for warning in file.warnings],
    )


def load_directory(directory: Path, pages: Pages) -> list[LessonFile]:
    """Return the lesson files of `directory`, ordered by their leading numbers."""
    paths = [p for p in directory.glob("[!.]*") if p.suffix.lower() in LESSON_SUFFIXES]
    files: list[LessonFile] = []
    first_paths: dict[str, Path] = {}
    for path in sorted(filter(Path.is_file, paths), key=_get_sort_key):
        file, name = load_lesson_file(path, pages), get_lesson_name(path)
        if message := _find_name_error(name, path, first_paths.setdefault(name, path)):
            file = replace(file, errors=[LessonDiagnostic(path, 1, message), *file.errors])
        files.append(file)
    return files


def get_lesson_name(path: Path) -> str:
    return _ORDER_PREFIX.sub("", path.stem)


def _get_sort_key(path: Path) -> tuple[float, str]:
    match = _ORDER_PREFIX.match(path.stem)
    return float(match[1] if match else "inf"), path.name


def _find_name_error(name: str, path: Path, first_path: Path) -> str | None:
    if path != first_path:
        return f"{first_path.name} and {path.name} both have the name “{name}”. Rename one."
    if len(name) > LESSON.max_length:
        return f"The lesson's name must be {LESSON.allowed}. Rename the file."
    return None


def diagnose_directory(directory: Path, pages: Pages) -> dict[Path, list[LessonDiagnostic]]:
    """Return the errors of each lesson file, in the order of their lines."""
    return {
        file.path: sorted([*file.errors, *_find_view_errors(file, pages)])
        for file in load_directory(directory, pages)
    }


def _find_view_errors(file: LessonFile, pages: Pages) -> Iterator[LessonDiagnostic]:
    """Compute the views of the steps that name a readout or other parts."""
    context = RenderContext(JobClient(InlineScheduler(), file.path, deadline=0.0), HostLimits())
    for step in file.lesson.steps:
        if not (step.check or step.shown_names) or step.page_path is None:
            continue
        for variation in _list_extreme_variations(step):
            query = merge_queries(step.build_query(is_revealed=True), variation)
            page, state, _ = open_link(pages, step.page_path, query)
            view = ViewEvaluator().evaluate(page, state.with_context(context)) or View()
            parts = index_parts(view, page)
            try:
                if step.check:
                    get_checked_readout(step.check, view)
                if missing := [name for name in step.shown_names if name not in parts]:
                    raise InputError(
                        f"The view has no “{missing[0]}” to show. It has {', '.join(parts)}."
                    )
            except InputError as error:
                prefix = f"At {encode_query(variation)}: " if variation else ""
                line_number = step.check.line_number if step.check else step.title.line_numbers[0]
                yield LessonDiagnostic(file.path, line_number, f"{prefix}{error}")
                break


def _list_extreme_variations(step: Step) -> list[dict[str, str]]:
    """Return no variation, then all varied settings at their lowest, then at their highest."""
    extremes = [{name: values[i] for name, values in step.variations.items()} for i in (0, -1)]
    return [{}, *filter(None, extremes)]
