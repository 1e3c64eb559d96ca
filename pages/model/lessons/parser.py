"""Parse a lesson's text. Parsing continues after an error, so that all of them are reported."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from difflib import get_close_matches

from nngp_core import InputError
from pages.model.lessons.lesson import Lesson, Passage, ReadoutCheck, Step
from pages.model.lessons.sections import (
    CHECK_PATTERN,
    TEXT,
    VARY_PATTERN,
    ReportDiagnostic,
    SourceLine,
    split_choices,
    split_fields,
    split_sections,
)
from pages.model.links import Query, decode_query, split_link
from pages.model.migration import (
    CONVERTED_SETTINGS,
    LESSON_TABS,
    add_lesson_defaults,
    migrate_link,
    migrate_readout,
)
from pages.model.page import TAB, Page, Pages
from pages.model.setting_types import IntegerSetting, NumberSetting
from pages.model.settings import GLOBAL, PRESENTATION_NAMES, STEP
from pages.model.state import get_setting_name, merge_queries, parse_entry

_REQUIRED_FIELDS = {
    "answer": ["predict"],
    "reveal": ["predict", "link"],
    "check": ["predict", "link"],
    "vary": ["link"],
    "show": ["link"],
    "choices": ["predict"],
}
MAX_STEP_COUNT = STEP.maximum - 1
MAX_VARIATION_COUNT = 1000  # values of one setting


def parse_lesson(text: str, pages: Pages, report: ReportDiagnostic) -> Lesson:
    """Return the lesson, which is incomplete if `report` was called."""
    head, *sections = split_sections(text)
    titles = [
        Passage(match[1].strip(), [line.number])
        for line in head
        if (match := re.match(r"[^\w#]*#\s*(\S.*)", line.text))
    ]
    if not titles:
        report(1, "A lesson must begin with “# Title”.")
    if not sections:
        report(1, "A lesson needs a “## Heading” for each step.")
    if len(sections) > MAX_STEP_COUNT:
        report(sections[MAX_STEP_COUNT][0].number, f"A lesson can have {MAX_STEP_COUNT} steps.")
    steps = [_parse_step(section, pages, report) for section in sections[:MAX_STEP_COUNT]]
    for ending in (step.ending for step in steps[:-1] if step.ending):
        report(ending.line_numbers[0], "Only the last step can have “ending:”.")
    return Lesson(titles[0] if titles else Passage(), steps)


def _parse_step(section: Sequence[SourceLine], pages: Pages, report: ReportDiagnostic) -> Step:
    heading, *lines = section
    fields = split_fields(lines, report)
    for name in fields:
        for required in _REQUIRED_FIELDS.get(name, ()):
            if required not in fields:
                report(fields[name].line_numbers[0], f"“{name}:” needs a “{required}:” line.")
    step = Step(
        Passage(heading.text.strip().lstrip("#").strip(), [heading.number]),
        fields[TEXT],
        fields.get("predict", Passage()),
        fields.get("answer", Passage()),
        fields.get("chapter", Passage()),
        fields.get("ending", Passage()),
    )
    if "show" in fields:
        step = replace(step, shown_names=re.split(r"\s*,\s*", fields["show"].markdown.rstrip(",")))
    if "choices" in fields:
        step = replace(step, choices=split_choices(fields["choices"], report))
        if "check" in fields:
            report(heading.number, "A step can have “check:” or “choices:”, but not both.")
    if "check" in fields:
        with _report_input_error(fields["check"], report):
            check = fields["check"]
            step = replace(step, check=parse_check(check.markdown, check.line_numbers[0]))
    if "link" in fields:
        with _report_input_error(fields["link"], report):
            step = _add_view(step, fields, pages, report)
    return step


def _add_view(
    step: Step, fields: Mapping[str, Passage], pages: Pages, report: ReportDiagnostic
) -> Step:
    page, settings = parse_link(fields["link"].markdown, pages)
    settings = {TAB: LESSON_TABS.get(page.path, page.tabs[0].name)} | settings
    settings = add_lesson_defaults(page.path, settings)
    reveal = parse_query(fields.get("reveal", Passage()).markdown)
    for name, query in (("link", settings), ("reveal", {TAB: settings[TAB]} | reveal)):
        path, migrated = migrate_link(page.path, query)
        for message in find_query_errors(pages[path], migrated):
            report(fields.get(name, fields["link"]).line_numbers[0], message)
    if step.check:
        label, changes = migrate_readout(page.path, settings | reveal, step.check.label)
        step = replace(step, check=replace(step.check, label=label))
        settings = merge_queries(settings, changes)
    variations = _parse_variations(fields["vary"], pages[path], report) if "vary" in fields else {}
    for name in variations.keys() & map(get_setting_name, reveal):
        report(fields["vary"].line_numbers[0], f"{name} cannot vary, since “reveal:” sets it.")
    return replace(
        step, page_path=page.path, settings=settings, reveal=reveal, variations=variations
    )


def _parse_variations(field: Passage, page: Page, report: ReportDiagnostic) -> dict[str, list[str]]:
    variations = {}
    for text in field.markdown.split(","):
        with _report_input_error(field, report):
            name, values = parse_variation(text, page)
            variations[name] = values
    return variations


@contextmanager
def _report_input_error(field: Passage, report: ReportDiagnostic) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        report(field.line_numbers[0], str(error))


def parse_link(text: str, pages: Pages) -> tuple[Page, dict[str, str]]:
    """Parse `/kernel?depth=3`, or a whole address under any base path."""
    address, _, query = text.partition("?")
    path, _ = split_link(address)
    is_whole_address = "://" in path
    name = (path.split("/")[3:] or [""] if is_whole_address else path.split("/"))[-1]
    is_directory = address.endswith(("/", "/index.html"))
    if is_whole_address and is_directory and not get_close_matches(name, pages, cutoff=0.8):
        name = ""  # the last segment belongs to the base path
    if name not in pages:
        raise InputError(f"There is no page “/{name}”. The pages are /{', /'.join(pages)}.")
    return pages[name], parse_query(query)


def parse_query(text: str) -> dict[str, str]:
    """Omit the settings of a pasted address that the lesson's player sets."""
    query = decode_query(text.lstrip("?").partition("#")[0])
    return {key: value for key, value in query.items() if key not in PRESENTATION_NAMES}


def find_query_errors(page: Page, query: Query) -> Iterator[str]:
    for key, text in query.items():
        setting = page.settings.get(get_setting_name(key))
        if setting is None:
            yield _describe_unknown_setting(page, key)
            continue
        try:
            parse_entry(setting, key, text)
        except InputError as error:  # an author needs the setting's name, not its label
            yield f"{error}, not “{text[:40]}”."


def parse_check(text: str, line_number: int) -> ReadoutCheck:
    match = CHECK_PATTERN.fullmatch(text)
    if not match:
        raise InputError(
            "“check:” needs a readout and a tolerance, as in “check: Correlation within 0.01”."
        )
    return ReadoutCheck(match[1], float(match[2]), bool(match[3]), line_number)


def parse_variation(text: str, page: Page) -> tuple[str, list[str]]:
    """Parse `depth from 2 to 5` into the setting's name and the values on its slider's steps."""
    match = VARY_PATTERN.fullmatch(text.strip())
    if not match:
        raise InputError("“vary:” needs ranges, as in “vary: depth from 2 to 5, x1 from 0 to 1”.")
    name, low, high = match[1], float(match[2]), float(match[3])
    setting = page.settings.get(name) or CONVERTED_SETTINGS.get(page.path, {}).get(name)
    if setting is None:
        raise InputError(_describe_unknown_setting(page, name))
    if not isinstance(setting, NumberSetting | IntegerSetting) or setting in GLOBAL:
        raise InputError(f"{name} is not a number of the view, so it cannot vary.")
    if not setting.minimum <= low <= high <= setting.maximum:
        raise InputError(f"The range of {name} must ascend, and {name} must be {setting.allowed}.")
    first, last = math.ceil(low / setting.step - 1e-9), math.floor(high / setting.step + 1e-9)
    if first >= last:
        raise InputError(f"The range of {name} must hold two multiples of {setting.step:g}.")
    indices = range(first, last + 1, math.ceil((last - first + 1) / MAX_VARIATION_COUNT))
    return name, [f"{index * setting.step:.10g}" for index in indices]


def _describe_unknown_setting(page: Page, name: str) -> str:
    names = [n for n, s in page.settings.items() if not s.private and s not in GLOBAL]
    return f"The page has no setting “{name}”. It has {', '.join(names)}."
