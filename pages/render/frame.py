"""A frame: all that the browser needs to show a page, as named parts.

A part named `region/…` is the HTML of one region of the page.
"""

import json
from collections.abc import Collection, Sequence
from string.templatelib import Template

from markupsafe import Markup

from nngp_core import InputError
from nngp_core.runtime.cache import memoize
from pages.model import colors
from pages.model.jobs import Job
from pages.model.page import TAB, Page, Pages, Tab
from pages.model.readout import Readout
from pages.model.settings import ACTIVATION, LESSON, PRESENT, STEP
from pages.model.state import State
from pages.model.view import Button, Link, Term, View
from pages.render import sidebar
from pages.render.controls import format_control_values
from pages.render.documents import render_document
from pages.render.elements import iterate_controls, render_button, render_elements, render_link
from pages.render.figures import arrange_columns, build_figure_parts
from pages.render.lesson_navigation import COURSE_LINK
from pages.render.markup import render_html, render_inline, render_label

type Parts = dict[str, object]

RECORDED_LABEL = Markup("<span>Uses recorded results. Other settings are computed live.</span>")


def build_frame(pages: Pages, page: Page, state: State, view: View) -> Parts:
    tab = page.get_tab(state)
    hidden = {setting.name for setting in view.hidden_controls}
    controls = [
        *(setting for setting in tab.controls if setting.name not in hidden),
        *view.controls,
    ]
    network_controls = sidebar.select_network_controls(tab, state, view)
    has_network = ACTIVATION in tab.network_controls and ACTIVATION.name not in hidden
    links = render_elements(tab.example_links)
    next_step = _render_next_step(page, tab) if tab.is_step and not state[LESSON] else t""
    regions = {
        "pages": t"{_render_page_links(tuple(pages.values()), None if state[LESSON] else page)}",
        "title": t"{render_inline(page.question)}",
        "tabs": _render_tabs(page, tab),
        "equation": t"{(t'<div>{map(_render_term, e.terms)}</div>' for e in view.equations)}",
        "answer": t"{render_inline(view.answer)}",
        "controls": t"{render_elements(controls)}",
        "buttons": t"{render_elements(view.buttons)}{next_step}",
        "readouts": _render_readouts(view.readouts),
        "warnings": t"{(t'<p class=alert>{render_inline(text)}</p>' for text in view.warnings)}",
        "pin": t"{render_label(view.pin_note)}",
        "panel": t"{render_elements(view.panel)}",
        "caption": _render_caption(view),
        "links": t"<span>Try</span>{links}" if links else t"",
        "footer": t"{render_elements(view.footer)}",
        "code": t"{view.code}",
        "network": t"{render_elements(network_controls)}",
        "tools": sidebar.render_tools(tab, state, has_network),
    }
    parts: Parts = {f"region/{name}": render_html(html) for name, html in regions.items()}
    folded = iterate_controls([*view.panel, *view.footer])
    parts["values"] = format_control_values(state, [*controls, *network_controls, *folded])
    parts["announcement"] = _format_announcement(view)
    parts["layout"] = {
        "view": f"{page.path}/{tab.name}",
        "step": f"{state[LESSON]}/{state[STEP]}",
        "title": "NNGP Explorer" if state[LESSON] else f"{page.name} · NNGP Explorer",
        "columns": arrange_columns(list(view.figures)),
        "panelWidth": view.panel_width,
        "isPresenting": state[PRESENT] == "on",
        "isEmbedded": state.is_embedded_figure,
    }
    for figure in view.figures:
        parts |= build_figure_parts(figure)
    try:
        if any(setting.name == ACTIVATION.name for setting in network_controls):
            parts |= build_figure_parts(sidebar.build_activation_figure(state))
    except InputError:  # the knots are invalid, and the view says so
        pass
    return parts


def render_notices(notices: Sequence[str]) -> Markup:
    return render_html(t"{(t'<p class=alert>{render_label(notice)}</p>' for notice in notices)}")


def render_progress(jobs: Collection[Job]) -> Markup:
    if not jobs:
        return Markup()
    fraction = sum(job.progress for job in jobs) / len(jobs)
    position = min(job.queue_position for job in jobs)
    label = f"Computing, {fraction:.0%}"
    # A time-sliced job is often near the front of its queue, and the label must not flicker.
    if position > 2 or not any(job.start_time for job in jobs):
        label = f"Number {position or 1} in the queue"
    return render_html(t"""<span>{label}</span>
        <progress value="{fraction:.3f}" aria-label="Computed"></progress>""")


def _render_readouts(readouts: Sequence[Readout]) -> Template:
    items = (
        t"<div><dt>{render_inline(readout.label)}</dt><dd>{render_inline(readout.text)}</dd></div>"
        for readout in readouts
    )
    return t"{items}"


def _render_term(term: Term | str) -> Template:
    # The strut gives all terms one baseline.
    latex = rf"\vphantom{{\big(^l_j}} {term if isinstance(term, str) else term.latex}"
    formula = render_document(f"$${latex}$$")
    if isinstance(term, str):
        return t"<div>{formula}</div>"
    return t"""<div class="term" tabindex="0" role="group" aria-label="{term.meaning}"
        style="--color: {term.color.replace(colors.DATA, "var(--text)")}"
        data-marks="{json.dumps(term.mark_names)}">{formula}
        <small>{render_label(term.meaning)}</small><b>{term.value}</b></div>"""


def _format_announcement(view: View) -> Markup:
    """Return the conclusion that a screen reader announces after a change."""
    conclusion = view.answer or " ".join({f.description: None for f in view.figures})
    readouts = (f"{readout.label}: {readout.text}." for readout in view.readouts)
    return render_inline(" ".join([conclusion, *readouts, *view.warnings]))


def _render_caption(view: View) -> Template:
    caption = t"<p>{render_inline(view.caption)}</p>" if view.caption else t""
    return t"{caption}{(t'<p class=note>{note}</p>' for note in view.notes)}"


@memoize(megabytes=1)
def _render_page_links(pages: tuple[Page, ...], current: Page | None) -> Markup:
    def render_group(advanced: bool) -> list[Template]:
        return [
            render_link(Link(page.name, page.path), t'aria-current="{_format(page is current)}"')
            for page in pages
            if page.advanced == advanced
        ]

    name, is_advanced = (current.name, current.advanced) if current else ("Explore", False)
    return render_html(t"""<details class="menu all-pages"><summary>{name}</summary>
        <div>{render_group(False)}<small>Go deeper</small>{render_group(True)}</div></details>
        <div class="page-links">{render_group(False)}<details class="menu">
        <summary aria-current="{_format(is_advanced)}">Go deeper</summary>
        <div>{render_group(True)}</div></details></div>""")


def _render_tabs(page: Page, current: Tab) -> Template:
    if len(page.tabs) == 1:
        return t""
    tabs = [
        render_button(
            Button(tab.label, {TAB: tab.name}),
            t"""role="tab" aria-selected="{_format(tab is current)}"
            data-step="{index + 1 if tab.is_step else ""}" """,
        )
        for index, tab in enumerate(page.tabs)
    ]
    return t'<div role="tablist" aria-label="Views">{tabs}</div>'


def _render_next_step(page: Page, current: Tab) -> Template:
    """Render the button that continues a story. After its last step, the course does."""
    following = page.tabs[page.tabs.index(current) + 1 :]
    if not following:
        return t'<button class="primary" data-key="next" {COURSE_LINK}>To the course →</button>'
    button = Button("Next →", {TAB: following[0].name}, primary=True)
    return render_button(button, t'data-key="next"')


def _format(value: bool) -> str:
    return "true" if value else "false"
