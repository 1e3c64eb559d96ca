"""The course: its structure, its entry points, and the lessons that it replaced."""

import csv
import io
import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

from nngp_core import Network
from nngp_core.runtime.paths import ASSETS
from pages.model.lessons.lesson import LessonPosition
from pages.model.migration import COURSE_STEPS, open_link
from pages.model.view import Term
from pages.scheduler.base import InlineScheduler
from pages.session.lessons.library import diagnose_directory, load_library
from pages.views.catalog import PAGES
from tests.support.session import Client, DeferredScheduler

COURSE = load_library([ASSETS / "lessons"], PAGES).lessons["course"]
RELEASED = load_library([Path(__file__).parents[2] / "released/0.2.0/lessons"], PAGES).lessons
NETWORK = Network(2, 1.5, 0.5, "relu")


def open_without_jobs(link, storage=None):
    return Client(PAGES, link, DeferredScheduler(), storage=storage)


def test_each_chapter_ends_with_two_questions_and_a_recap():
    chapters = [numbers for _, numbers in COURSE.chapters[1:-1]]
    assert len(chapters) == 7
    for numbers in chapters:
        first, second, recap = (COURSE.steps[number - 1] for number in numbers[-3:])
        assert all(choice.feedback for choice in (*first.choices, *second.choices))
        assert (len(first.choices), len(second.choices)) == (3, 3)
        assert recap.title.markdown == "Recap"


def test_first_step_with_another_network_says_why():
    networks = {NETWORK}
    for step in (step for step in COURSE.steps if step.page_path is not None):
        page, state, _ = open_link(PAGES, step.page_path, step.settings)
        network = replace(state.network, sigma_w=NETWORK.sigma_w)  # one step is about sigma_w
        if page.get_tab(state).network_controls and network not in networks:
            networks.add(network)
            assert network.activation in step.text.markdown
    assert len(networks) == 3


@pytest.mark.slow
def test_every_shown_part_exists():
    assert not any(diagnose_directory(ASSETS / "lessons", PAGES).values())


@pytest.mark.parametrize(
    "link", ["?tab=network", "?tab=data", "kernel?tab=layers", "kernel?tab=layers&layer=0"]
)
def test_each_term_has_the_color_of_its_first_mark(show, link):
    view = show(link)
    marks = [mark for figure in view.figures for mark in figure.marks]
    terms = [term for equation in view.equations for term in equation.terms]
    assert terms != []
    for term in (term for term in terms if isinstance(term, Term)):
        assert set(term.mark_names) <= {mark.name for mark in marks}
        assert term.color in {mark.color for mark in marks if mark.name == term.mark_names[0]}


@pytest.mark.parametrize("link", ["", "?", "?present=on", "?utm_source=mail", "?lesson=course"])
def test_entry_opens_and_resumes_the_course(link):
    client = open_without_jobs(link)
    assert (client.query["lesson"], client.query["step"]) == ("course", "1")
    client.press("next").press("next")
    assert open_without_jobs(link, client.storage).query["step"] == "3"


@pytest.mark.parametrize("link", ["?tab=network", "?depth=3", "?embed=true", "prior"])
def test_other_links_do_not_open_the_course(link):
    assert "lesson" not in open_without_jobs(link).query


def test_removed_saved_step_opens_the_first():
    assert open_without_jobs("", {"course": ["?lesson=course&step=999"]}).query["step"] == "1"


def test_explore_keeps_the_view_and_the_course_resumes():
    client = open_without_jobs("?lesson=course&step=5").change(sigma_w=2).press("leave")
    assert (client.query["tab"], client.query["sigma_w"]) == ("many", "2")
    assert client.get_text("tabs") != ""
    assert client.navigate("depth").query["activation"] == "tanh"
    assert client.click("course", "<a").query["step"] == "5"


def test_course_does_not_displace_homework():
    homework = open_without_jobs("?lesson=exercises&step=6&seed=ada").type_response("rank 2")
    client = open_without_jobs("?lesson=course&step=6", homework.storage)
    client.send("respond", text=COURSE.steps[5].choices[0].text.markdown)
    client = open_without_jobs("", client.storage).click("lessons", "<button")
    assert "rank 2" in client.reply["download"]["text"]


@pytest.mark.slow
def test_next_reaches_the_ending_with_the_results():
    client, correct_count = Client(PAGES, "", InlineScheduler()), 0
    for step in COURSE.steps[:-1]:
        assert "data-course-complete" not in client.parts["region/ending"]
        assert client.parts["announcement"] or step.page_path is None
        if step.choices:
            client.click("lesson", "<button")
            correct_count += step.choices[0].is_correct
        client.press("next")
    assert "data-course-complete" in client.parts["region/ending"]
    assert 0 < correct_count < 14
    assert f"{correct_count} of 14 correct." in client.get_text("ending")


@pytest.mark.parametrize("name", RELEASED)
def test_links_of_released_lessons_open(name):
    steps = RELEASED[name].steps
    assert len(COURSE_STEPS.get(name, steps)) == len(steps)
    for number, step in enumerate(steps, 1):
        short_link = LessonPosition(name, RELEASED[name], number, is_revealed=True).link
        for link in short_link, f"{step.page_path or ''}{short_link}&depth=7":
            client = open_without_jobs(link)
            assert client.get_text("notices") == ""
            assert client.query["lesson"] == ("course" if name in COURSE_STEPS else name)


def test_replaced_lesson_opens_its_topic():
    text = open_without_jobs("?lesson=recursion&step=3").get_text("lesson")
    assert re.match("Each layer repeats one step", text)


def test_own_lesson_with_a_replaced_name_is_not_migrated(tmp_path):
    (tmp_path / "gp.md").write_text("# Mine\n## One")
    assert Client(PAGES, "?lesson=gp", lesson_directory=tmp_path).query["lesson"] == "gp"


def test_prediction_in_a_replaced_lesson_is_downloaded():
    storage = {json.dumps(["clt", "", 3, "Widen it"]): ["a hundredfold"]}
    client = open_without_jobs("?lesson=course&step=2", storage)
    text = client.send("download_responses", lesson="course").reply["download"]["text"]
    *_, row = csv.DictReader(io.StringIO(text))
    assert (row["title"], row["response"]) == ("Widen it", "a hundredfold")
