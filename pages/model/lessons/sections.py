"""Split a lesson's text into one section for each step, and a section into its fields."""

import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from pages.model.lessons.lesson import Choice, Passage

type ReportDiagnostic = Callable[[int, str], None]  # takes a line number and a message

TEXT = "text"  # the name of the lines that belong to no field
CHECK_PATTERN = re.compile(r"(.*?\S)\s+within\s+((?:\d*\.)?\d+(?:e-?\d+)?)\s*(%?)")
VARY_PATTERN = re.compile(r"(\w+)\s+from\s+(-?(?:\d*\.)?\d+)\s+to\s+(-?(?:\d*\.)?\d+)")

# The fields that take one line, each with a pattern that tells its value from prose.
_ONE_LINE_FIELDS = {
    "link": re.compile(r"(/|https?://)\S*$"),
    "reveal": re.compile(r"\??\w+=\S*$"),
    "check": re.compile(rf"{CHECK_PATTERN.pattern}$"),
    "vary": VARY_PATTERN,
}
# These are fields only in lower case and with such a value, since lessons have them as prose too.
_EXACT_FIELDS = {
    "show": re.compile(r"\w+(,.*)?"),
    "chapter": re.compile(".+"),
    "choices": re.compile(""),
    "ending": re.compile(".*"),
}
_RESERVED_NAMES = ("link", "predict", "reveal", "answer")  # never prose, in any letter case
_FIELD_NAMES = (*_RESERVED_NAMES, "check", "vary")
_LABELLED_LINE = re.compile(r"\s*([A-Za-z]+)\s*:(.*)")
_CHOICE = re.compile(r"\s*[-*]\s*\[\s*([xX]?)\s*\]\s*(\S.*)")
_FENCE = re.compile(r"\s*(`{3,}+(?=[^`]*$)|~{3,})")


class SourceLine(NamedTuple):
    number: int
    text: str
    is_code: bool = False  # inside a fenced code block


def split_sections(text: str) -> list[list[SourceLine]]:
    """Return the lines before the first `##` heading, then those of each step."""
    blocks: list[list[SourceLine]] = [[]]
    for line in _iterate_lines(text):
        if not line.is_code and line.text.lstrip().startswith("##"):
            blocks.append([])
        blocks[-1].append(line)
    sections, has_link = blocks[:1], False
    for block in blocks[1:]:
        # A deeper heading is part of a step's text, unless it brings a second link.
        is_subheading = block[0].text.lstrip().startswith("###") and len(sections) > 1
        block_has_link = any(_split_label(line)[0].lower() == "link" for line in block)
        if is_subheading and not (has_link and block_has_link):
            sections[-1] += block
            has_link |= block_has_link
        else:
            sections.append(block)
            has_link = block_has_link
    return sections


def split_fields(lines: Sequence[SourceLine], report: ReportDiagnostic) -> dict[str, Passage]:
    """Return a step's fields by name, and its other lines as TEXT."""
    fields: dict[str, list[SourceLine]] = {TEXT: []}
    present = {_split_label(line)[0].lower() for line in lines}
    current, is_mid_sentence = TEXT, False
    for line in lines:
        label, value = _split_label(line)
        name = _identify_field(label, value, present, is_mid_sentence)
        is_mid_sentence = not name and bool(re.search(r"[\w,]\s*$", line.text))
        if name is None:
            fields[current].append(line)
            continue
        if name != label.lower():
            report(line.number, f"“{label}:” is not a field. Did you mean “{name}:”?")
        if name in fields:
            report(line.number, f"This step has two “{name}:” lines. Remove one.")
        fields[name] = [SourceLine(line.number, value)]
        current = TEXT if name in (*_ONE_LINE_FIELDS, "show", "chapter") else name
    return {name: _join_lines(lines, name != TEXT) for name, lines in fields.items()}


def split_choices(field: Passage, report: ReportDiagnostic) -> list[Choice]:
    """Parse the lines `- [ ] option` and `- [x] option`. The lines below one are its feedback."""
    options: list[tuple[re.Match[str], int, list[SourceLine]]] = []
    for number, text in zip(field.line_numbers, field.markdown.split("\n"), strict=False):
        if match := _CHOICE.fullmatch(text):
            options.append((match, number, []))
        elif options:
            options[-1][2].append(SourceLine(number, text))
        elif text.strip():
            report(number, "An option must begin with “- [ ]”, or “- [x]” if it is correct.")
    choices = [
        Choice(Passage(match[2].strip(), [number]), _join_lines(lines, False), bool(match[1]))
        for match, number, lines in options
    ]
    option_count = len({choice.text.markdown for choice in choices})
    if option_count < max(len(choices), 2) or not any(choice.is_correct for choice in choices):
        message = "“choices:” needs two or more different options, and “- [x]” at a correct one."
        report(field.line_numbers[0], message)
    return choices


def _iterate_lines(text: str) -> Iterator[SourceLine]:
    fence = ""
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        is_code = bool(fence)
        if fence and line.strip().startswith(fence) and not line.strip().strip(fence[0]):
            fence = ""
        elif not fence and (match := _FENCE.match(line)):
            fence = match[1]
        yield SourceLine(number, line, is_code)


def _split_label(line: SourceLine) -> tuple[str, str]:
    match = None if line.is_code else _LABELLED_LINE.match(line.text)
    return (match[1], match[2].strip()) if match else ("", "")


def _identify_field(label: str, value: str, present: set[str], is_mid_sentence: bool) -> str | None:
    """Return the field that `label` names or misspells, or None if the line is prose."""
    word = label.lower()
    if not word or word in _RESERVED_NAMES:
        return word or None
    if label in _EXACT_FIELDS and _EXACT_FIELDS[label].fullmatch(value):
        return label
    for name in get_close_matches(word, _ONE_LINE_FIELDS, cutoff=0.7):
        if _ONE_LINE_FIELDS[name].match(value) and (name == word or name not in present):
            return name
    if is_mid_sentence:
        return None
    if word in _FIELD_NAMES:  # “Check: …” is prose, and “check: …” has an invalid value
        return word if label.islower() else None
    candidates = [n for n in _FIELD_NAMES if n not in present and word not in (f"{n}s", f"{n}ed")]
    return next(iter(get_close_matches(word, candidates, cutoff=0.83)), None)


def _join_lines(lines: Sequence[SourceLine], has_label: bool) -> Passage:
    """Join `lines` without their common indentation, which a labelled first line has lost."""
    contents = [line.text for line in lines]
    rest = textwrap.dedent("\n".join(contents[has_label:]))
    markdown = "\n".join([*contents[:has_label], rest]).rstrip()
    return Passage(markdown, [line.number for line in lines])
