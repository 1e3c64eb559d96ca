"""Parse the values of the fields `link:`, `reveal:`, `check:` and `vary:`."""

import math
from collections.abc import Iterator
from difflib import get_close_matches

from nngp_core import InputError
from pages.model.lessons.lesson import ReadoutCheck
from pages.model.lessons.sections import CHECK_PATTERN, VARY_PATTERN
from pages.model.links import Query, decode_query, split_link
from pages.model.page import Page, Pages
from pages.model.setting_types import IntegerSetting, NumberSetting
from pages.model.settings import GLOBAL, PIN
from pages.model.state import get_setting_name, parse_entry

MAX_VARIATION_COUNT = 1000  # values of one setting

# A pasted address may hold these, but the lesson's player sets them.
_IGNORED_NAMES = frozenset(setting.name for setting in GLOBAL if setting is not PIN)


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
    query = decode_query(text.lstrip("?").partition("#")[0])
    return {key: value for key, value in query.items() if key not in _IGNORED_NAMES}


def find_query_mistakes(page: Page, query: Query) -> Iterator[str]:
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
    setting = page.settings.get(name)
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
