"""The HTML of buttons, links, tables and text. `data-event` holds what a click reports."""

import json
from collections.abc import Iterable, Iterator
from string.templatelib import Template

from markupsafe import Markup

from pages.model.view import (
    Alert,
    Button,
    Control,
    Copyable,
    Disclosure,
    Element,
    Heading,
    Link,
    Menu,
    Paragraph,
    PlayButton,
    TextTable,
)
from pages.render.controls import render_control
from pages.render.markup import render_html, render_inline, render_label


def render_elements(elements: Iterable[Element]) -> Markup:
    return render_html(t"{map(_render_element, elements)}")


def iterate_controls(elements: Iterable[Element]) -> Iterator[Control]:
    """Yield the controls among `elements`, folded ones included."""
    for element in elements:
        match element:
            case Disclosure():
                yield from iterate_controls(element.elements)
            case Button() | PlayButton() | Link() | Menu():
                pass
            case Heading() | Paragraph() | Alert() | Copyable() | TextTable():
                pass
            case _:
                yield element


def render_link(link: Link, attributes: Template = t"") -> Template:
    target = render_link_attributes(link.target, link.exact)
    return t"<a {target} {attributes}>{render_inline(link.label)}</a>"


def render_link_attributes(link: str, exact: bool = True) -> Template:
    event = json.dumps({"type": "navigate", "link": link, "exact": exact})
    return t'data-link="{link}" data-event="{event}"'


def render_button(button: Button, attributes: Template = t"") -> Template:
    if button.action:
        event = t'data-event="{json.dumps({"type": "action", "action": button.action})}"'
    elif button.changes:
        fields = {"type": "change", "changes": dict(button.changes), "undoable": True}
        event = t'data-event="{json.dumps(fields)}"'
    else:
        event = t"disabled"
    style = "primary" if button.primary else ""
    return t'<button class="{style}" {event} {attributes}>{render_inline(button.label)}</button>'


def _render_element(element: Element) -> Template | Markup:
    match element:
        case Button():
            return render_button(element)
        case PlayButton(setting, seconds, label):
            return t"""<button class="primary" data-key="play" data-play="{setting.name}"
                data-seconds="{seconds}"><span>{label}</span><span>Pause</span></button>"""
        case Link():
            return render_link(element)
        case Menu(label, items):
            return t"""<details class="menu" data-key="{label}"><summary>{label}</summary>
                <div>{render_elements(items)}</div></details>"""
        case Disclosure(label, elements):
            return t"""<details class="disclosure" data-key="{label}"><summary>{label}</summary>
                <div>{render_elements(elements)}</div></details>"""
        case Heading(text):
            return t"<h2>{render_inline(text)}</h2>"
        case Paragraph(text):
            return t"<p>{render_inline(text)}</p>"
        case Alert(text):
            return t'<p class="alert" role="alert">{render_label(text)}</p>'
        case Copyable(label, text):
            return t"""<div class="copyable"><label class="text-input">
                <span>{render_inline(label)}</span><input type="text" readonly value="{text}">
                </label><button class="primary" data-command="copy">Copy</button></div>"""
        case TextTable():
            return _render_table(element)
        case _:
            return render_control(element)


def _render_table(table: TextTable) -> Template:
    def render_cell(cell: str | Button | Link) -> Template:
        return t"<td>{cell if isinstance(cell, str) else _render_element(cell)}</td>"

    header = (t'<th scope="col">{render_label(cell)}</th>' for cell in table.header)
    rows = (
        t"""<tr class="{"highlighted" * (index == table.highlighted_row)}"
            >{map(render_cell, row)}</tr>"""
        for index, row in enumerate(table.rows)
    )
    return t"""<div class="table" tabindex="0"><table><thead><tr>{header}</tr></thead>
        <tbody>{rows}</tbody></table></div>"""
