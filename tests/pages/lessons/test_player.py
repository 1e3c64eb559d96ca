import csv
import io
import json
import re

import pytest

from pages.session.lessons import player
from tests.support.session import DeferredScheduler

LESSON = """# Mine

## Text
Only $x^2$.

## Prediction
link: /prior?depth=2
predict: What happens?
reveal: depth=4
answer: It doubles.

## Number
link: /prior?depth=7&sigma_w=1.25
vary: depth from 2 to 90
predict: What is the product?
check: Product within 0.1
answer: Multiply them.

## Open
link: /
predict: What do you think?
"""
NUMBER_STEP = "?lesson=mine&step=3"


def download_rows(client):
    text = client.send("download_responses").reply["download"]["text"]
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


def list_parts_with(client, text):
    return [key for key, value in client.parts.items() if text in json.dumps(value)]


def test_short_link(start):
    client = start(LESSON, "?lesson=mine&step=2&sigma_w=2&present=on")
    expected = {"tab": "old", "depth": "2", "sigma_w": "2", "present": "on", "answer": "hidden"}
    assert client.reply["link"].startswith("prior?")
    assert expected.items() <= client.query.items()


def test_full_link_keeps_its_settings(start):
    client = start(LESSON, "prior?depth=9&lesson=mine&step=2&answer=shown")
    assert client.query["depth"] == "9"
    assert "Answer: It doubles." in client.get_text("lesson")


@pytest.mark.parametrize("link", ["?lesson=other", "?lesson=mine&step=6"])
def test_missing_step(start, link):
    client = start(LESSON, link)
    assert client.get_text("notices").startswith("There is no step")
    assert not {"lesson", "step"} & client.query.keys()


def test_text_only_step(start):
    client = start(LESSON)
    assert "<math" in client.parts["region/lesson"]
    assert [key for key in client.parts if key.startswith("figure")] == []


def test_reveal_and_back(start):
    client = start(LESSON).press("next")
    assert "It doubles" not in client.get_text("lesson")
    assert client.press("next").query["depth"] == "4"
    assert "It doubles" in client.get_text("lesson")
    assert client.press("back").query["depth"] == "2"
    assert client.press("back").query["step"] == "1"


def test_leave_and_resume(start):
    client = start(LESSON, "prior?depth=11").navigate("?lesson=mine&step=2", exact=True)
    assert client.press("leave").query["depth"] == "11"
    assert client.parts["region/lesson"] == ""
    assert client.click("lessons", "<a").query["step"] == "2"


@pytest.mark.parametrize("suffix", ["", "&answer=shown", "&tab=new", "&pin=depth%3D7"])
def test_readout_is_concealed(start, suffix):
    client = start(LESSON, NUMBER_STEP + suffix)
    assert list_parts_with(client, "8.75") == []
    assert "Multiply them" not in client.get_text("lesson")
    assert client.get_text("readouts") == "Product?"
    assert "8.75" not in client.send("download").reply["download"]["text"]
    assert "8.75" not in json.dumps(client.download_figure("line"))


def test_concealment_of_stale_view(start):
    scheduler = DeferredScheduler()
    client = start(LESSON, "prior?depth=7&sigma_w=1.25", scheduler=scheduler)
    scheduler.run(scheduler.queue.pop())
    assert list_parts_with(client.send("poll"), "8.75") != []
    assert list_parts_with(client.navigate(NUMBER_STEP + "&depth=8", exact=True), "8.75") == []


@pytest.mark.parametrize(("text", "verdict"), [("8.8", "Correct."), ("8.9", "Not quite.")])
def test_response_is_graded_at_step_settings(start, text, verdict):
    client = start(LESSON, NUMBER_STEP).change(depth=20).send("respond", text=text)
    assert f"{verdict} You answered {text}, and the readout is 8.7500" in client.get_text("lesson")
    assert client.get_text("answer") == "8.7500"


def test_grading_waits_for_job(start):
    scheduler = DeferredScheduler()
    client = start(LESSON, NUMBER_STEP, scheduler=scheduler).send("respond", text="8.75")
    assert "Computing" in client.get_text("lesson")
    client.press("next")
    while scheduler.queue:
        scheduler.run(scheduler.queue.pop())
    assert "1 of 1 correct" in client.send("poll").press("next").get_text("ending")


def test_invalid_response_is_not_recorded(start):
    client = start(LESSON, NUMBER_STEP).send("respond", text="many")
    assert "Enter a number" in client.get_text("lesson")
    assert list_parts_with(client, "8.75") == []


def test_first_response_is_final(start):
    client = start(LESSON, NUMBER_STEP).send("respond", text="1").send("respond", text="8.75")
    assert download_rows(client)[1]["result"] == "incorrect"


def test_skip_and_presenter_reveal(start):
    assert start(LESSON, NUMBER_STEP).press("next").query["step"] == "4"
    assert start(LESSON, NUMBER_STEP + "&present=on").press("next").get_text("answer") == "8.7500"


def test_missing_readout_is_named(start):
    client = start(LESSON.replace("Product", "Sum"), NUMBER_STEP).send("respond", text="1")
    assert "no readout “Sum”" in client.get_text("lesson")


def test_seed_varies_settings(start):
    depths = {start(LESSON, f"{NUMBER_STEP}&seed={seed}").query["depth"] for seed in range(4)}
    assert len(depths) > 1
    client = start(LESSON, NUMBER_STEP + "&seed=ada")
    depth = client.query["depth"]
    assert f"Your settings: Depth = {depth}." in client.get_text("lesson")
    assert client.press("next").press("back").query["depth"] == depth
    assert "Correct." in client.send("respond", text=str(1.25 * int(depth))).get_text("lesson")


def test_random_seed_is_written_to_link(start):
    assert start(LESSON, "?lesson=mine&seed=random").query["lesson_seed"].isdigit()


def test_download(start):
    client = start(LESSON, NUMBER_STEP + "&seed==1").send("respond", text="-3")
    client.press("next").type_response('=SUM(A1), "b"')
    assert "0 of 1 correct" in client.press("next").get_text("ending")
    assert [(r["seed"], r["step"], r["response"], r["result"]) for r in download_rows(client)] == [
        ("'=1", "2", "", "not answered"),
        ("'=1", "3", "-3", "incorrect"),
        ("'=1", "4", '\'=SUM(A1), "b"', "not checked"),
    ]


def test_response_stays_text(start):
    client = start(LESSON, "?lesson=mine&step=2").type_response("</p><b>")
    assert "You wrote: </p><b>" in client.press("next").get_text("lesson")
    assert "<b>" not in client.parts["region/lesson"]


def test_responses_are_restored(start):
    first = start(LESSON, NUMBER_STEP).send("respond", text="8.75")
    second = start(LESSON, first.reply["link"], storage=first.storage)
    assert "Correct." in second.get_text("lesson")


def test_random_seed_resumes_until_cleared(start, monkeypatch):
    seeds = iter([11, 22, 33])
    monkeypatch.setattr(player.random, "randrange", lambda _: next(seeds))
    link = NUMBER_STEP + "&seed=random"
    first = start(LESSON, link).send("respond", text="1").press("leave")
    reloaded = start(LESSON, first.reply["link"], storage=first.storage)
    assert "Download my answers" in reloaded.get_text("lessons")
    assert [(row["seed"], row["response"]) for row in download_rows(reloaded)][1] == ("11", "1")
    resumed = reloaded.click("lessons", "<a")
    for client in resumed, start(LESSON, link, storage=first.storage):
        assert (client.query["lesson_seed"], client.query["step"]) == ("11", "3")
        assert "You answered 1," in client.get_text("lesson")
    resumed.storage.clear()
    assert "You answered" not in resumed.change().get_text("lesson")
    assert resumed.storage == {}
    assert resumed.navigate(link, exact=True).query["lesson_seed"] == "22"


def test_first_response_is_final_across_sessions(start):
    first = start(LESSON, NUMBER_STEP)
    second = start(LESSON, NUMBER_STEP, storage=first.storage)
    first.send("respond", text="1")
    assert "You answered 1," in second.send("respond", text="8.75").get_text("lesson")


@pytest.mark.parametrize("stored", ["", "[]", '{"a": 1}', '{"a": [1]}', '{"a": [" "]}', None])
def test_invalid_stored_responses(start, stored):
    client = start(LESSON).send("open", link="", responses=stored)
    assert "Clear my answers" not in client.get_text("lessons")


def test_broken_file_is_reported_in_menu_and_log(start, tmp_path, caplog):
    (tmp_path / "broken.md").write_text("# Broken\n## One\nlink: /nowhere")
    client = start(LESSON).change(depth=1)
    assert list_parts_with(client, "broken.md") == ["region/lessons"]
    assert "broken.md, line 3: There is no page" in client.get_text("lessons")
    assert str(tmp_path) not in client.get_text("lessons")
    assert caplog.text.count("broken.md:3: There is no page") == 1
    assert "line 3" in client.navigate("?lesson=broken", exact=True).get_text("notices")


def test_edit_shows_on_next_action(start, tmp_path):
    client = start(LESSON, "?lesson=mine&step=2")
    (tmp_path / "mine.md").write_text(LESSON.replace("What happens?", "What changes now?"))
    assert "What changes now?" in client.change(depth=3).get_text("lesson")


def test_drag_reads_and_renders_no_lesson(start, monkeypatch):
    client = start(LESSON, NUMBER_STEP)
    monkeypatch.delattr(player, "load_library")
    monkeypatch.delattr(player, "render_card")
    client.send("change", changes={"depth": "9"}, dragging=True)
    assert client.get_text("readouts") == "Product?"


QUIZ = """# Quiz

## Choose
link: /prior?depth=2
predict: Which is even?
choices:
- [ ] One <b>
  It is odd.
- [x] Two
  It is $2 \\cdot 1$.
reveal: depth=4
"""


@pytest.mark.parametrize(
    ("option", "feedback", "result"),
    [
        ("One <b>", "Not quite. It is odd. The answer is: Two", "incorrect"),
        ("Two", "Correct.", "correct"),
    ],
)
def test_first_choice_is_graded(start, option, feedback, result):
    client = start(QUIZ).send("respond", text=option).send("respond", text="One <b>")
    assert feedback in client.get_text("lesson")
    assert "<b>" not in client.parts["region/lesson"]
    assert client.query["depth"] == "4"
    assert [(r["response"], r["result"]) for r in download_rows(client)] == [(option, result)]


@pytest.mark.parametrize("suffix", ["", "&answer=shown"])
def test_correct_option_is_concealed(start, suffix):
    html = start(QUIZ, f"?lesson=mine{suffix}").parts["region/lesson"]
    assert "correct" not in html
    assert "odd" not in html


def test_option_with_a_formula_has_an_accessible_name(start):
    html = start(QUIZ.replace("[x] Two", "[x] Near $x_1$")).parts["region/lesson"]
    assert 'aria-label="Near x 1"' in html


def test_presenter_reveals_correct_option(start):
    assert "Answer: It is" in start(QUIZ, "?lesson=mine&present=on").press("next").get_text(
        "lesson"
    )


def test_unknown_option_is_not_recorded(start):
    client = start(QUIZ).send("respond", text="Three")
    assert "Choose again" in client.get_text("lesson")
    assert client.storage == {}


def test_ending_has_results_and_other_lessons(start, tmp_path):
    (tmp_path / "other.md").write_text("# Other\n## One")
    client = start(QUIZ).send("respond", text="Two").press("next")
    assert "Finished: Quiz1 of 1 correct" in client.get_text("ending")
    assert "data-course-complete" not in client.parts["region/ending"]
    assert client.click("ending", "<li><a").query["lesson"] == "other"


def test_step_shows_only_named_parts(start):
    client = start("# Mine\n## One\nlink: /prior\nshow: sigma_w, line, Copy")
    assert client.get_text("readouts") == "Copy7.0000"
    assert re.findall('"range"[^>]*data-name="(.*?)"', client.parts["region/controls"]) == [
        "sigma_w"
    ]
    for region in "answer", "network", "tabs", "buttons", "caption", "panel", "code":
        assert client.get_text(region) == ""


def test_concealed_description_keeps_its_words(start):
    (figure,) = start(LESSON, NUMBER_STEP).session.view.figures
    assert figure.description == "A line of 7 layers at ?."
