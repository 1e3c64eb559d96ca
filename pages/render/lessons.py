"""The card that shows a lesson's step above the live view, and the lesson's ending."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from string.templatelib import Template

from markupsafe import Markup

from pages.model.lessons.grading import Response
from pages.model.lessons.lesson import COURSE_NAME, Lesson, LessonPosition, Passage, ReadoutCheck
from pages.model.page import Page
from pages.render.documents import render_markdown, render_spoken_text, render_title
from pages.render.elements import render_link_attributes
from pages.render.markup import render_html, render_inline, render_label

MAX_RESPONSE_LENGTH = 5000
PRACTICE_NOTE = "This is practice, not a secure exam."
STORAGE_WARNING = "This browser cannot save your answers. Download them before you leave or reload."
RESULTS = {True: "correct", False: "incorrect", None: "unchecked"}
VERDICTS = {True: "Correct.", False: "Not quite."}
CLEAR_CONTROL = t"""<details class="clear-responses"><summary>Clear my answers</summary>
    <p>This deletes the answers to all lessons from this browser. It cannot be undone.</p>
    <button data-command="clear-responses">Delete all answers</button></details>"""


@dataclass(frozen=True)
class LessonCard:
    position: LessonPosition
    page: Page
    responses: Mapping[int, Response]  # by step number
    is_presenting: bool
    input_error: str
    is_storage_blocked: bool
    lessons: Mapping[str, Lesson]  # all of the library, by name

    @property
    def response(self) -> Response | None:
        return self.responses.get(self.position.number)


def render_card(card: LessonCard) -> Markup:
    position, step, lesson = card.position, card.position.step, card.position.lesson
    kind = "text-only" if step.page_path is None else "with-view"
    titles = (title for title, numbers in lesson.chapters if position.number in numbers)
    title, count = render_title(next(titles, lesson.title).markdown), len(lesson.steps)
    location = t"{title} · {position.number} of {count}" if position.number <= count else t""
    error = t'<p class="alert" role="alert">{card.input_error}</p>' if card.input_error else t""
    has_warning = card.is_storage_blocked and step.question and not card.is_presenting
    warning = t'<p class="alert">{STORAGE_WARNING}</p>{render_download_button(position)}'
    return render_html(t"""<section class="lesson {kind}" aria-label="Lesson">
        <header><h2 tabindex="-1">{render_title(step.title.markdown)}</h2>
        <small>{location}</small></header>
        <div class="lesson-text" tabindex="0" data-key="{position.link}">{_render_text(card)}</div>
        <div class="lesson-response">{_render_response(card)}{error}
        {warning if has_warning else ""}</div></section>""")


def _render_passage(
    card: LessonCard, passage: Passage, label: str = "", style: str = ""
) -> Template:
    if not (passage or style):
        return t""
    html = render_markdown(passage.markdown, card.position.lesson.images)
    prefix = render_html(t'<strong class="lesson-label {style}">{label}</strong> ') if label else ""
    # The label joins the first paragraph, if the passage begins with one.
    html = Markup("<p>") + prefix + html[3:] if html.startswith("<p>") else prefix + html
    return t'<div class="document">{html}</div>'


def _render_text(card: LessonCard) -> Template:
    step = card.position.step
    text = _render_passage(card, step.text)
    if card.position.is_revealed and step.has_solution:
        question = _render_passage(card, step.question)
        answer = _render_passage(card, step.answer, "Answer:")
        return t"{text if step.page_path is None else ''}{question}{answer}"
    label = "Predict:" if step.has_solution and not step.is_graded else "Question:"
    return t"{text}{_render_passage(card, step.question, '' if step.choices else label)}"


def _render_response(card: LessonCard) -> Template:
    position, step = card.position, card.position.step
    if step.choices:
        return t"{_render_variation(card)}{_render_choices(card)}"
    if step.check:
        render = _render_verdict if position.is_revealed else _render_number_form
        return t"{_render_variation(card)}{render(card, step.check)}"
    if not step.question or card.is_presenting:
        return _render_variation(card)
    if position.is_revealed and step.has_solution:
        return t'<p class="note">You wrote: {card.response.text}</p>' if card.response else t""
    label = "Your prediction (optional)" if step.has_solution else "Your answer"
    return t"""{_render_variation(card)}<textarea data-response="{position.response_key}"
        data-key="{position.link}" rows="1" maxlength="{MAX_RESPONSE_LENGTH}" aria-label="{label}"
        placeholder="{label}"></textarea>"""


def _render_variation(card: LessonCard) -> Template:
    variation = card.position.step.sample_variation(card.position.seed)
    settings = card.page.settings
    messages = [f"{settings[n].label} = {value}" for n, value in variation.items() if n in settings]
    if not messages:
        return t""
    return t'<p class="lesson-variation">Your settings: {render_label(", ".join(messages))}.</p>'


def _render_number_form(card: LessonCard, check: ReadoutCheck) -> Template:
    return t"""<form data-key="{card.position.link}"><input type="text" name="response"
        data-response="draft {card.position.response_key}" aria-label="Your answer"
        placeholder="Your answer" autocomplete="off" maxlength="100"><button class="primary"
        >Check</button><small>Within {check.format_tolerance()}. {PRACTICE_NOTE}</small>
        </form>"""


def _render_verdict(card: LessonCard, check: ReadoutCheck) -> Template:
    response = card.response
    if response is None:
        return t""
    if not response.is_graded:
        return t'<p class="lesson-verdict">You answered {response.text}. Computing the view…</p>'
    if response.error:
        return t'<p class="alert">Your answer is saved, but not checked. {response.error}</p>'
    is_correct = bool(response.is_correct)
    return t"""<p class="lesson-verdict"><strong class="{RESULTS[is_correct]}"
        >{VERDICTS[is_correct]}</strong> You answered {response.text}, and the readout is
        {render_inline(response.expected)} (tolerance {check.format_tolerance()}).</p>"""


def _render_choices(card: LessonCard) -> Template:
    """Render the options. They stay in place after the answer, so the focus does too."""
    is_revealed, response = card.position.is_revealed, card.response
    options, feedback = [], []
    for choice in card.position.step.choices:
        is_chosen = response is not None and response.text == choice.text.markdown
        is_answer = is_revealed and choice.is_correct
        result = RESULTS[choice.is_correct] if is_chosen or is_answer else ""
        event = json.dumps({"type": "respond", "text": choice.text.markdown})
        options.append(t"""<button class="{result}" data-event="{event}"
            aria-pressed="{json.dumps(is_chosen)}" aria-disabled="{json.dumps(bool(response))}"
            aria-label="{render_spoken_text(choice.text.markdown)}"
            >{render_title(choice.text.markdown)}</button>""")
        if is_chosen or (is_answer and not response):
            verdict = VERDICTS[choice.is_correct] if is_chosen else "Answer:"
            feedback.append(_render_passage(card, choice.feedback, verdict, result))
    if response and not response.is_correct:
        feedback.append(t'<p class="note">The answer is: {render_title(response.expected)}</p>')
    return t"""<div class="choices" role="group" aria-label="Options"
        data-key="{card.position.number}">{options}</div><div class="feedback">{feedback}</div>"""


def render_ending(card: LessonCard) -> Markup:
    """Render the result of each graded question, and where to go on."""
    position, chapters, responses = card.position, [], []
    for title, numbers in position.lesson.chapters:
        graded = [p for number in numbers if (p := position.move_to(number)).step.is_graded]
        responses += [card.responses.get(p.number) for p in graded]
        if marks := [_render_result(p, card.responses.get(p.number)) for p in graded]:
            chapters.append(t"<li>{render_title(title.markdown)} {marks}</li>")
    question_count, skipped_count = len(responses), responses.count(None)
    correct_count = sum(bool(response and response.is_correct) for response in responses)
    score = t"""<p><strong>{correct_count} of {question_count} correct.</strong>
        {f"{skipped_count} skipped." * bool(skipped_count)} Select a mark to see its question.</p>
        <ul class="results">{chapters}</ul>"""
    tools = t"{render_download_button(position)}{CLEAR_CONTROL}" if card.responses else t""
    lessons = [
        t"<li><a {render_link_attributes(LessonPosition(name, lesson).link)}>"
        t"{render_title(lesson.title.markdown)}</a></li>"
        for name, lesson in card.lessons.items()
        if name != position.name
    ]
    ending = render_markdown(
        position.step.ending.markdown, position.lesson.images, opens_tabs=False
    )
    marker = t"data-course-complete" if position.name == COURSE_NAME else t""
    return render_html(t"""<div class="lesson-ending" {marker}><div><h3>Finished:
        {render_title(position.lesson.title.markdown)}</h3>{score if question_count else ""}
        <div class="lesson-summary">{tools}</div></div><div><h3>Where to go on</h3>
        {ending}<ul>{lessons}</ul></div></div>""")


def _render_result(position: LessonPosition, response: Response | None) -> Template:
    result = "unanswered" if response is None else RESULTS[response.is_correct]
    label = f"{position.step.title.markdown}: {result}"
    return t"""<a class="{result}" {render_link_attributes(position.link)} title="{label}"
        aria-label="{label}"></a>"""


def render_download_button(position: LessonPosition) -> Template:
    event = json.dumps({"type": "download_responses", "lesson": position.name})
    return t'<button data-event="{event}">Download my answers</button>'
