"""A pinned result, drawn with the current one for comparison."""

from dataclasses import replace
from textwrap import shorten

import numpy as np

from pages.model import colors
from pages.model.figure import Figure
from pages.model.formatting import format_number
from pages.model.marks import Band, Bars, Heatmap, Line, Mark
from pages.model.setting_types import ChoiceSetting, NumberSetting
from pages.model.settings import GLOBAL
from pages.model.state import State
from pages.model.view import View

MAX_PINNED_CURVES = 20  # of one mark
MAX_LABEL_LENGTH = 40  # characters of the differences, in a legend or a title


def add_pinned_overlay(view: View, state: State, pinned_view: View, pinned_state: State) -> View:
    """Draw the pinned curves dotted. If there are none, draw the pinned main figure beside."""
    pinned = {figure.name: figure for figure in pinned_view.figures}
    differences = _describe_differences(pinned_state, state)
    label = shorten(differences, MAX_LABEL_LENGTH, placeholder=" …") or "the current settings"
    figures = [_overlay(figure, pinned.get(figure.name), label) for figure in view.figures]
    if figures != list(view.figures):
        location = "dotted"
    elif pinned_view.figures:
        main = pinned_view.figures[0]
        title = f"Pinned ({label}): {main.title}"
        figures.append(replace(main, name="pinned", title=title, handles=(), editor=None))
        location = "in the last figure"
    else:
        location = "not drawn on this tab"
    note = f"Pinned ({location}): {differences or 'the current settings; change one to compare'}."
    return replace(view, figures=figures, pin_note=note)


def _overlay(figure: Figure, pinned: Figure | None, label: str) -> Figure:
    if pinned is None or (pinned.x.title, pinned.y.title) != (figure.x.title, figure.y.title):
        return figure
    outlines = _build_outlines(pinned)
    if not outlines:
        return figure
    legend_entry = Line(f"pinned: {label}", np.empty((0, 1)), np.empty((0, 1)), dash="dot")
    table = figure.table
    if table and pinned.table and len(table[0][1]) == len(pinned.table[0][1]):
        table = [*table, *((f"pinned {name}", cells) for name, cells in pinned.table)]
    return replace(figure, marks=[legend_entry, *outlines, *figure.marks], table=table)


def _build_outlines(figure: Figure) -> list[Mark]:
    """Outline the single curves, or else the families of curves, and one band, in their colours."""
    if not figure.x.visible or any(isinstance(mark, Heatmap) for mark in figure.marks):
        return []
    marks = [mark for mark in figure.marks if mark.color not in (colors.GUIDE, colors.DATA)]
    curves = [mark for mark in marks if isinstance(mark, Line | Bars)]
    kept: list[Mark] = [*([mark for mark in curves if np.ndim(mark.y) == 1] or curves)]
    kept += [mark for mark in marks if isinstance(mark, Band)][-1:]
    outlines: list[Mark] = []
    for mark in kept:
        x, y = (v[:MAX_PINNED_CURVES] for v in np.broadcast_arrays(*np.atleast_2d(mark.x, mark.y)))
        name, width = f"pinned {mark.name}", 2.4 if len(y) == 1 else 1.3
        outlines.append(Line(name, x, y, mark.color, width=width, dash="dot", legend=False))
    return outlines


def _describe_differences(pinned: State, current: State) -> str:
    differences = []
    for name, setting in pinned.settings.items():
        value = pinned.values[name]
        if setting in GLOBAL or setting.private or value == current.values[name]:
            continue
        if isinstance(setting, ChoiceSetting):
            differences.append(f"{setting.label} = {setting.options[value]}")
        elif isinstance(value, tuple):
            differences.append(f"other {setting.label.lower()}")
        else:
            text = format_number(value, 4) if isinstance(setting, NumberSetting) else value
            differences.append(f"{setting.label} = {text}")
    return ", ".join(differences)
