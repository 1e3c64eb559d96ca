"""The ways to and through lessons: the course's link, the menu, and the bar of steps."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from string.templatelib import Template

from markupsafe import Markup

from pages.model.lessons.lesson import COURSE_NAME, Lesson, LessonDiagnostic, LessonPosition
from pages.model.links import build_link
from pages.model.settings import LESSON
from pages.model.view import Button
from pages.render.documents import render_spoken_text, render_title
from pages.render.elements import render_button, render_link_attributes
from pages.render.lessons import CLEAR_CONTROL, LessonCard, render_download_button
from pages.render.markup import render_html

MAX_LISTED_MISTAKES = 5  # of one file
COURSE_LINK = render_link_attributes(build_link("", {LESSON.name: COURSE_NAME}))


def render_course_link(has_begun: bool) -> Markup:
    return render_html(t"""<a class="button primary" {COURSE_LINK}
        ><span>{"Resume the " if has_begun else "Take the "}</span>course</a>""")


def render_steps(card: LessonCard) -> Markup:
    """Render the progress through the chapters, and the buttons that move on."""
    position, chapters = card.position, []
    for title, numbers in position.lesson.chapters:
        attributes = render_link_attributes(position.move_to(numbers.start).link)
        chapters.append(t"""<a {attributes} style="flex-grow: {max(len(numbers), 3)}"
            aria-label="{render_spoken_text(title.markdown)}"
            aria-current="{"step" if position.number in numbers else "false"}"
            ><progress max="{len(numbers)}" value="{max(position.number + 1 - numbers.start, 0)}"
            aria-label="Progress"></progress><span>{render_title(title.markdown)}</span></a>""")
    return render_html(t'<div class="chapters">{chapters}</div>{_render_buttons(card)}')


def _render_buttons(card: LessonCard) -> Template:
    position, step = card.position, card.position.step

    def link_to(number: int, is_revealed: bool = False) -> Template:
        is_answered = number in card.responses and position.lesson.steps[number - 1].is_graded
        return render_link_attributes(position.move_to(number, is_revealed or is_answered).link)

    back = link_to(position.number - 1) if position.number > 1 else t"disabled"
    label = "Finish" if position.number + 1 == position.lesson.ending_number else "Next →"
    forward, style = link_to(position.number + 1), "primary"
    if position.is_revealed:
        if step.has_solution and not (step.is_graded and card.response):
            back = link_to(position.number)
    elif step.is_graded and not card.is_presenting:
        label, style = label.replace("Next", "Skip"), ""
    elif step.has_solution:
        label, forward = "Reveal →", link_to(position.number, is_revealed=True)
    page_link = render_link_attributes(card.page.path, exact=False)
    leave = t'<button data-key="leave" {page_link}>Leave</button>'
    if position.name == COURSE_NAME:  # the same view, with all its parts
        leave = render_button(Button("Explore freely", {LESSON.name: ""}), t'data-key="leave"')
    move_on = t'<button data-key="next" class="{style}" {forward}>{label}</button>'
    return t"""{leave}<button data-key="back" {back}>← Back</button>
        {"" if position.is_ending else move_on}"""


def render_menu(
    lessons: Mapping[str, Lesson],
    mistakes: Sequence[LessonDiagnostic],
    warnings: Sequence[LessonDiagnostic],
    resumable: LessonPosition | None,
    downloadable: LessonPosition | None,
    can_clear: bool,
) -> Markup:
    items = []
    if resumable:
        label = t"Resume: {render_title(resumable.lesson.title.markdown)}"
        items.append(_render_item(resumable, label, f"step {resumable.number}"))
    if downloadable:
        items.append(render_download_button(downloadable))
    items += [CLEAR_CONTROL] * can_clear
    if items:
        items.append(t"<hr>")
    for name, lesson in lessons.items():
        step_count = len(lesson.steps)
        label = t"{render_title(lesson.title.markdown)}"
        note = f"{step_count} step{'s' * (step_count > 1)}"
        items.append(_render_item(LessonPosition(name, lesson), label, note))
    items += [t'<p class="alert">{warning.describe()}</p>' for warning in warnings]
    return render_html(t"""<details class="menu" data-key="Lessons"><summary>Lessons</summary>
        <div>{items}{_render_mistakes(mistakes)}</div></details>""")


def _render_item(position: LessonPosition, label: Template, note: str) -> Template:
    return t"""<a {render_link_attributes(position.link)}
        ><span>{label}</span> <small aria-hidden="true">{note}</small></a>"""


def _render_mistakes(mistakes: Sequence[LessonDiagnostic]) -> Template:
    if not mistakes:
        return t""
    by_file = groupby(mistakes, lambda mistake: mistake.path)
    messages = [m.describe() for _, group in by_file for m in list(group)[:MAX_LISTED_MISTAKES]]
    if len(messages) < len(mistakes):
        messages.append(f"“nngp check-lessons” lists all {len(mistakes)} mistakes.")
    alerts = (t'<p class="alert">{text}</p>' for text in messages)
    return t"<hr><small>Left out because of mistakes</small>{alerts}"
