"""Select what the site publishes of a lecturer's lesson directory."""

import re
from collections.abc import Callable
from pathlib import Path

from nngp_core.errors import InputError
from pages.model.lessons.lesson import Lesson
from pages.model.lessons.sections import split_sections
from pages.model.page import Pages
from pages.render.documents import find_unused_definitions
from pages.session.lessons.library import load_directory

# Headings alone do not distinguish a lesson from notes.
_LESSON_MARKER = re.compile(r"\s*(link\s*:|predict\s*:|publish\s*:\s*yes\s*$)", re.IGNORECASE)
_FIELD_LABEL = re.compile(r"^\s*(?:predict|answer|ending)\s*:", re.IGNORECASE)
_LINK_ORIGIN = re.compile(r"^(\s*link\s*:\s*)https?://[^/?\s]+", re.IGNORECASE)


def read_lesson_files(
    directory: Path, pages: Pages, report: Callable[[str], object]
) -> dict[str, bytes]:
    """Return the lessons and the images that they show. Raise InputError if one has an error."""
    files = []
    for file in load_directory(directory, pages):
        if file.text is None or _is_lesson(file.text):
            files.append(file)
        else:
            report(
                f"Not publishing {file.path}: it has no “link:” or “predict:” line. "
                "If it is a lesson, add the line “publish: yes” below its title."
            )
    if not files:
        raise InputError(f"{directory} has no lesson files.")
    if errors := [str(error) for file in files for error in file.errors]:
        raise InputError("\n".join(["Correct these lessons, then export again:", *errors]))
    contents = {}
    for file in files:
        contents[file.path] = _strip_hidden_text(file.text or "", file.lesson).encode()
        contents |= {path: path.read_bytes() for path in file.image_paths}
        for warning in file.warnings:
            report(str(warning))
    for path in contents:
        report(f"Publishing {path}")
    return {path.relative_to(directory).as_posix(): data for path, data in contents.items()}


def _is_lesson(text: str) -> bool:
    lines = (line for section in split_sections(text) for line in section if not line.is_code)
    return any(_LESSON_MARKER.match(line.text) for line in lines)


def _strip_hidden_text(text: str, lesson: Lesson) -> str:
    """Remove the text before the first step, unused link definitions, and the hosts of links."""
    hidden_line_numbers = {
        passage.line_numbers[index]
        for step in lesson.steps
        for passage in step.passages
        for index in find_unused_definitions(passage.markdown)
    }
    lines = [f"# {lesson.title.markdown}"]
    for line in (line for section in split_sections(text)[1:] for line in section):
        if line.number in hidden_line_numbers:
            lines.append("".join(_FIELD_LABEL.findall(line.text)))
        else:
            lines.append(
                line.text if line.is_code else _LINK_ORIGIN.sub(r"\1http://host", line.text)
            )
    return "\n".join(lines)
