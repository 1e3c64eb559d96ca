"""The successor of each removed tab, figure and readout, for stored links, embeds and lessons."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from nngp_core import InputError
from pages.model.lessons.lesson import COURSE_NAME
from pages.model.links import Query, decode_query, split_link
from pages.model.page import TAB, Page, Pages
from pages.model.readout import normalize_label
from pages.model.setting_types import IntegerSetting
from pages.model.settings import EMBED, FIGURE, LESSON, PRESENT, STEP
from pages.model.state import State, get_setting_name, merge_queries


@dataclass(frozen=True)
class Successor:
    """Where a released tab is now. Figures and readouts that are not listed keep their names."""

    link: str  # its page and tab, with the settings that override a stored link's
    defaults: str = ""  # a query of the settings that a stored link can override
    figures: Mapping[str, str] = field(default_factory=dict)  # old name: new name
    # Each old label: the new one, and a query of the settings that give it the same value.
    readouts: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    dropped: Sequence[str] = ()  # settings of the old page that the new page does not have


# By the path of the page and the name of the tab.
SUCCESSORS = {
    ("", "output"): Successor(
        "?tab=widen&tails=on&x=1",
        "depth=3&sigma_w=1.4&sigma_b=0.3&width=3&seed=0&x1=0.5&x2=1",
        figures={"output": "histogram"},
    ),
    ("", "gp"): Successor(
        "?tab=kernel&observe=on",
        "depth=3&sigma_w=1.6&sigma_b=0.3&activation=erf&width=3&seed=0&x1=0.5&x2=1",
        figures={"pair": "cloud", "function": "functions"},
        readouts={"Correlation": ("Correlation (−1 to 1)", "")},
    ),
    ("", "why"): Successor(
        "width?tab=enough&unit=on",
        "width=3&sigma_w=1.4&sigma_b=0.3",
        dropped=("count", "x", "data", "data_noise", "observed"),
    ),
    ("kernel", "heatmap"): Successor(
        "kernel?tab=pair&detail=row",
        "domain=circle&x1=-1&x2=1&angle2=270",
        readouts={"Variance at A": ("Variance at x₁", "")},
    ),
    ("kernel", "angle"): Successor(
        "kernel?tab=pair&detail=row&domain=circle&angle1=0",
        "x1=0.5&x2=1",
        figures={"angle": "slice"},
        readouts={
            f"Covariance at {angle}°": ("Covariance K(x₁, x₂)", f"angle2={angle}")
            for angle in (0, 90, 180)
        },
        dropped=("row", "column"),
    ),
    ("prior", "draws"): Successor(
        "prior?tab=compare&pairs=on", "depth=5&sigma_w=2.5&sigma_b=0.3&width=10"
    ),
    ("uncertainty", "error"): Successor("uncertainty?tab=examples&grouping=bins", "test=2000"),
    ("uncertainty", "classes"): Successor(
        "uncertainty?tab=examples&grouping=classes",
        "test=2000",
        figures={"classes": "bins", "most_certain": "selection", "least_certain": "selection"},
    ),
    ("width", "matthews"): Successor("width?tab=distance&comparison=matthews"),
    ("training", "curves"): Successor("training?tab=watch&method=custom", "time=100&width=200"),
    ("paper", "size"): Successor("paper?tab=claim", "rows=both"),
    ("paper", "trained"): Successor("paper?tab=claim", "rows=both"),
}
# For each step of a lesson that the course replaced, the number of the course's step.
COURSE_STEPS = {
    "gp": (3, 10, 11, 13, 15, 23),
    "clt": (3, 9, 9, 9, 38, 11),
    "recursion": (15, 16, 18, 35),
    "inference": (23, 23, 25, 24, 28),
    "uncertainty": (29, 33, 31, 31),
    "depth": (35, 37, 37, 39),
    "training": (42, 42, 45, 44),
}
# In a lesson file, the tab of a `link:` that names none, if it is not the page's first.
LESSON_TABS = {
    "": "output",
    "kernel": "heatmap",
    "prior": "draws",
    "uncertainty": "error",
    "depth": "phases",
    "width": "distance",
    "training": "curves",
    "paper": "size",
}


def migrate_lesson(query: Query) -> dict[str, str]:
    """Return the query of the course's step, if `query` names a lesson that the course replaced."""
    if not (numbers := COURSE_STEPS.get(query[LESSON.name])):
        return dict(query)
    successors = {str(index): number for index, number in enumerate(numbers, 1)}
    kept = {name: query[name] for name in query.keys() & {PRESENT.name, EMBED.name}}
    number = successors.get(query.get(STEP.name, ""), numbers[0])
    return kept | {LESSON.name: COURSE_NAME, STEP.name: str(number)}


# By path and name, the successors of figures that were removed from every tab of a page.
FIGURES = {("prior", "gp_draws"): "network_draws"}
# The changed readouts of tabs that remain, as in `Successor.readouts`.
READOUTS = {
    ("kernel", "layers"): {"Last layer’s K(x₁, x₂)": ("Last layer’s K(x₁, x₂)", "pair=numbers")},
}
# By page, the removed settings that `migrate_link` converts. Kernel's index a grid of 101 inputs.
CONVERTED_SETTINGS = {
    "kernel": {
        "row": IntegerSetting("row", "Row", 25, 0, 100),
        "column": IntegerSetting("column", "Column", 50, 0, 100),
    },
}
_RELEASED_NUMBERS = {"x1": "0.5", "x2": "1"}  # the defaults of the table on Kernel's tab "layers"


def add_lesson_defaults(path: str, query: Query) -> dict[str, str]:
    """Add the released defaults that have changed, since a lesson's text quotes their results."""
    if (path, query[TAB]) == ("training", "watch"):
        return {"width": "200", **query}
    if path != "kernel" or (path, query[TAB]) in SUCCESSORS:
        return dict(query)
    if query[TAB] != "layers":
        return {"domain": "circle", "x1": "-1", "x2": "0", **query}
    has_cell = query.keys() & CONVERTED_SETTINGS[path].keys()
    domain = "line" if query.keys() & _RELEASED_NUMBERS.keys() and not has_cell else "circle"
    return {"domain": domain, **_RELEASED_NUMBERS, **query}


def migrate_link[T](path: str, query: Mapping[str, T]) -> tuple[str, Mapping[str, T | str]]:
    """Return the path and query that show today what `path` and `query` showed."""
    migrated: dict[str, T | str] = dict(query)
    if successor := SUCCESSORS.get((path, str(query.get(TAB)))):
        path, changes = split_link(successor.link)
        if figure := successor.figures.get(str(query.get(FIGURE.name))):
            changes[FIGURE.name] = figure
        kept = {k: v for k, v in migrated.items() if get_setting_name(k) not in successor.dropped}
        migrated = merge_queries(decode_query(successor.defaults), kept, changes)
    if figure := FIGURES.get((path, str(query.get(FIGURE.name)))):
        migrated[FIGURE.name] = figure
    return path, _convert_kernel_cell(migrated) if path == "kernel" else migrated


def _convert_kernel_cell[T](query: Mapping[str, T | str]) -> Mapping[str, T | str]:
    """Replace `row` and `column` by positions. `pair=numbers` selects `x1` and `x2` instead."""
    settings = CONVERTED_SETTINGS["kernel"]
    result = {key: value for key, value in query.items() if key not in (*settings, "pair")}
    if query.get("pair") == "numbers":
        return {**result, "domain": "line"}
    if not query.keys() & settings.keys():
        return result
    is_line = result.setdefault("domain", "circle") == "line"
    if query.get(TAB) == "layers":  # it had both, and modified numbers take precedence
        is_line &= all(query.get(key, text) == text for key, text in _RELEASED_NUMBERS.items())
    for suffix, setting in enumerate(settings.values(), 1):
        try:
            index = setting.parse(str(query.get(setting.name, setting.default)))
        except InputError:
            result[f"image{suffix}"] = query[setting.name]  # which reports the invalid value
            continue
        if setting.name in query:
            result[f"angle{suffix}"], result[f"image{suffix}"] = (
                f"{3.6 * index:g}",
                str(min(index, 99)),
            )
        if is_line:
            result[f"x{suffix}"] = f"{index / 25 - 2:g}"
    return result


def migrate_readout(path: str, query: Query, label: str) -> tuple[str, Query]:
    """Return today's label of a readout of that link, and the settings that show it."""
    key = path, query.get(TAB, "")
    changed = SUCCESSORS[key].readouts if key in SUCCESSORS else READOUTS.get(key, {})
    readouts = {normalize_label(old): new for old, new in changed.items()}
    label, changes = readouts.get(normalize_label(label), (label, ""))
    return label, decode_query(changes)


def open_link(pages: Pages, path: str, query: Query) -> tuple[Page, State, list[str]]:
    """Return the page and state of a stored link, and a message for each invalid value."""
    path, query = migrate_link(path, query)
    return pages[path], *pages[path].open(query)
