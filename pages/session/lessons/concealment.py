"""What a step withholds of its view: the parts that it does not name, and a checked readout."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

from pages.model.figure import Axis, Figure
from pages.model.lessons.lesson import ReadoutCheck
from pages.model.marks import Labels, Mark
from pages.model.page import Page
from pages.model.readout import Readout
from pages.model.setting_types import ChoiceSetting, IntegerSetting, NumberSetting, Setting
from pages.model.settings import GLOBAL
from pages.model.view import (
    Alert,
    Button,
    Disclosure,
    Element,
    Equation,
    PlayButton,
    PointsInput,
    View,
)

PLACEHOLDER = "?"
# A number as pages.model.formatting writes it: −1,234.5, 92.3% or 1.2 × 10⁻⁵.
NUMBER_PATTERN = re.compile(r"(?<![\w.])[−-]?\d+(?:,\d{3})*(?:\.\d+)?(?: × 10[⁻⁰¹²³⁴-⁹]+)?%?")

_CONTROL_TYPES = NumberSetting, IntegerSetting, ChoiceSetting

type Mask = Callable[[str], str]


def index_parts(view: View, page: Page) -> dict[str, object]:
    """Return the parts of `view` that a step can show, by name."""
    settings = [*page.settings.values(), *view.controls]  # the latter may have narrower ranges
    return {
        "sentence": view.answer,
        **{equation.name: equation for equation in view.equations},
        **{s.name: s for s in settings if isinstance(s, _CONTROL_TYPES) and s not in GLOBAL},
        **{b.label: b for b in view.buttons if isinstance(b, Button | PlayButton)},
        **{readout.label: readout for readout in view.readouts},
        **{figure.name: figure for figure in view.figures},
    }


def select_parts(view: View, page: Page, names: Sequence[str]) -> View:
    """Keep the named parts of `view`, and its warnings. All controls go above the figures."""
    index = index_parts(view, page)
    parts = [index.get(name) for name in names]
    stacked = {lower.name for upper, lower in pairwise(view.figures) if upper.name in names}
    figures = [part for part in parts if isinstance(part, Figure)]
    return View(
        [replace(figure, below=figure.below and figure.name in stacked) for figure in figures],
        answer=view.answer if "sentence" in names else "",
        equations=[part for part in parts if isinstance(part, Equation)],
        readouts=[part for part in parts if isinstance(part, Readout)],
        warnings=view.warnings,
        buttons=[part for part in parts if isinstance(part, Button | PlayButton)],
        controls=[part for part in parts if isinstance(part, Setting)],
        hidden_controls=list(page.settings.values()),
        panel=() if view.figures else view.panel,  # it says why there is no figure
    )


def conceal_readout(view: View, check: ReadoutCheck) -> View:
    """Keep the figures, controls and warnings of `view`, with their numbers masked."""
    readout = check.find_readout(view.readouts)
    answer = readout and replace(readout, suffix="").text

    def mask_number(match: re.Match[str]) -> str:
        # An integer counts something, such as layers, unless the readout is written the same.
        # Masking the 2 of “±2 sd” for a readout of 2.00 would give that readout away.
        is_count = not re.search("[.%×]", match[0]) and match[0] != answer
        return match[0] if is_count else PLACEHOLDER

    def mask(text: str) -> str:
        return NUMBER_PATTERN.sub(mask_number, text)

    return View(
        [_mask_figure(figure, mask) for figure in view.figures],
        readouts=[Readout(check.label, PLACEHOLDER)],
        warnings=[mask(warning) for warning in view.warnings],
        buttons=[button for button in view.buttons if isinstance(button, PlayButton)],
        controls=view.controls,
        hidden_controls=view.hidden_controls,
        panel=_select_controls(view.panel),
        panel_width=view.panel_width,
        footer=_select_controls(view.footer),
        pin_note=view.pin_note,
    )


def _select_controls(elements: Sequence[Element]) -> list[Element]:
    """Keep the controls and alerts, and a disclosure that holds only the editable points."""
    return [
        element
        for element in elements
        if isinstance(element, Setting | Alert)
        or (
            isinstance(element, Disclosure)
            and all(isinstance(e, PointsInput) for e in element.elements)
        )
    ]


def _mask_figure(figure: Figure, mask: Mask) -> Figure:
    return replace(
        figure,
        title=mask(figure.title),
        description=mask(figure.description),
        marks=[_mask_mark(mark, mask) for mark in figure.marks],
        x=_mask_axis(figure.x, mask),
        y=_mask_axis(figure.y, mask),
    )


def _mask_mark(mark: Mark, mask: Mask) -> Mark:
    if isinstance(mark, Labels):
        mark = replace(mark, text=[mask(text) for text in mark.text])
    return replace(mark, name=mask(mark.name))


def _mask_axis(axis: Axis, mask: Mask) -> Axis:
    """Mask the annotated ticks, such as “limit 0.5”. Plain numbers are the scale."""
    ticks = axis.ticks and {
        position: text if NUMBER_PATTERN.fullmatch(text) else mask(text)
        for position, text in axis.ticks.items()
    }
    return replace(axis, title=mask(axis.title), ticks=ticks)
