import json
import shutil
from pathlib import Path

import pytest

from pages.model.lessons.lesson import ReadoutCheck
from pages.session.lessons.library import diagnose_directory, load_library
from pages.views.catalog import PAGES

RELEASED = Path(__file__).parents[2] / "released" / "0.1.0" / "lessons"
RELEASED_STEPS = json.loads((RELEASED / "steps.json").read_text(encoding="utf-8"))
HEAD = "# Mine\n\n## One\n"


def collapse_whitespace(passage):
    return " ".join(passage.markdown.split())


@pytest.mark.parametrize("name", RELEASED_STEPS)
def test_released_lesson_has_same_steps(name, tmp_path):
    """steps.json holds what the released parser made of these files."""
    shutil.copy(next(RELEASED.glob(f"*{name}.md")), tmp_path)
    library = load_library([tmp_path], PAGES)
    assert library.errors == []
    for step, expected in zip(library.lessons[name].steps, RELEASED_STEPS[name], strict=True):
        passages = step.title, step.text, step.question, step.answer
        texts = [expected[key] for key in ("title", "text", "predict", "answer")]
        assert list(map(collapse_whitespace, passages)) == texts
        assert step.page_path == expected["path"]
        defaults = {name: step.settings[name] for name in step.settings.keys() & {"tab", "domain"}}
        assert step.settings == defaults | expected["settings"]
        assert step.reveal == expected["reveal"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings_and_irregular_whitespace(load, encoding):
    text = "#Mine \r\n\r\n  ##One \r\n\r\n     Link : /prior \r\n\r\n     Voilà, “café”. \r\n"
    file = load(text, encoding)
    (step,) = file.lesson.steps
    assert file.errors == []
    assert (step.title.markdown, step.page_path) == ("One", "prior")
    assert step.text.markdown.lstrip("\n") == "Voilà, “café”."


@pytest.mark.parametrize(
    ("link", "path"),
    [
        ("Prior/?depth=2", "prior"),
        ("http://localhost:8501/prior?depth=2&present=on&lesson=&step=1", "prior"),
        ("http://localhost:8501?depth=2", ""),
        ("https://example.org/demo/prior?depth=2#top", "prior"),
        ("https://example.org/demo/?depth=2", ""),
        ("https://example.org/~me/course/prior/index.html?depth=2", "prior"),
        ("https://example.org/~me/course/?depth=2", ""),
    ],
)
def test_link_notations(load, link, path):
    (step,) = load(f"{HEAD}link: {link}").lesson.steps
    assert step.page_path == path
    assert step.settings == {"tab": "old" if path else "new", "depth": "2"}


@pytest.mark.parametrize(
    "line",
    [
        "Note: this stays.",
        "Check: is it so?",
        "Vary: anything you like.",
        "Prediction: it rises.",
        "Answers: see below.",
        "Think: why?",
        "Look at the blue\nline: it rises.",
        "Here is a quick\ncheck: it rises.",
        "```\n## Not a step\nlink: /nowhere\n```",
        "### A subheading\nMore.",
    ],
)
def test_prose_stays_text(load, line):
    file = load(f"{HEAD}link: /prior\n{line}")
    assert file.errors == []
    assert [step.text.markdown for step in file.lesson.steps] == [line]


def test_subheading_with_second_link_is_step(load):
    steps = load(f"{HEAD}link: /prior\n### Two\nlink: /").lesson.steps
    assert [step.page_path for step in steps] == ["prior", ""]


@pytest.mark.parametrize(
    ("body", "line_number", "message"),
    [
        ("link: /priors", 4, "no page “/priors”"),
        ("link: http://localhost:8501/priors/", 4, "no page “/priors”"),
        ("link: http://localhost:8501/nowhere?depth=2", 4, "no page “/nowhere”"),
        ("link: /prior?wdith=3", 4, "no setting “wdith”"),
        ("link: /prior?depth=900", 4, "depth must be"),
        ("lnk: /prior", 4, "Did you mean “link:”"),
        ("Lnik: /prior", 4, "Did you mean “link:”"),
        ("link: /\nlink: /", 5, "two “link:” lines"),
        ("link: /\npredict: Why\nreveel: depth=1\nanswer: So.", 6, "Did you mean “reveal:”"),
        ("link: /\npredict: Why?\nanwser: So.", 6, "Did you mean “answer:”"),
        ("link: /\npredict: Why?\nreveal: depth=-1", 6, "depth must be"),
        ("link: /\nanswer: So.", 5, "needs a “predict:”"),
        ("predict: Why?\ncheck: Product within 1", 5, "needs a “link:”"),
        ("link: /\npredict: Why?\ncheck: Product", 6, "needs a readout and a tolerance"),
        ("link: /\nvary: depth", 5, "needs ranges"),
        ("link: /\nvary: dpth from 1 to 2", 5, "no setting “dpth”"),
        ("link: /\nvary: activation from 1 to 2", 5, "cannot vary"),
        ("link: /\nvary: depth from 5 to 500", 5, "from 0 to 100"),
        ("link: /\nvary: depth from 5.1 to 5.9", 5, "two multiples of 1"),
        ("link: /\npredict: Why?\nreveal: depth=1\nvary: depth from 1 to 2", 7, "“reveal:” sets"),
        ("One.\nlink: /\n\nTwo,\nand $\\frac{1}$.", 8, "an argument is missing"),
        ("predict: Why?\nanswer: So,\n\n$$\n\\foo\n$$", 7, "\\foo is not a known command"),
    ],
)
def test_error_has_line_and_cause(load, body, line_number, message):
    (error,) = load(HEAD + body).errors
    assert error.line_number == line_number
    assert message in error.message


def test_empty_file(load):
    assert [error.message for error in load("").errors] == [
        "A lesson must begin with “# Title”.",
        "A lesson needs a “## Heading” for each step.",
    ]


def test_check_field(load):
    (step,) = load(f"{HEAD}link: /\npredict: Why?\ncheck: K³(a, b) within 2.5%").lesson.steps
    assert step.check == ReadoutCheck("K³(a, b)", 2.5, True, 6)


def test_variation_covers_range(load):
    body = "link: /?sigma_w_squared=9\nvary: depth from 2 to 4, sigma_w from 0.56 to 0.58"
    (step,) = load(HEAD + body).lesson.steps
    queries = [step.build_query(str(seed)) for seed in range(50)]
    assert {query["depth"] for query in queries} == {"2", "3", "4"}
    assert {query["sigma_w"] for query in queries} == {"0.56", "0.57", "0.58"}
    assert queries[0].keys() == {"tab", "depth", "sigma_w"}
    assert step.build_query("7") == queries[7]
    assert step.build_query("") == step.settings


@pytest.mark.parametrize(
    "line", ["Show: a, b", "show: that it holds", "Chapter: 3", "choices: many", "Ending: soon"]
)
def test_prose_that_resembles_a_field(load, line):
    assert load(f"{HEAD}link: /prior\n{line}").lesson.steps[0].text.markdown == line


@pytest.mark.parametrize(
    ("text", "line_number", "message"),
    [
        ("predict: ?\nchoices:\n- [x] A", 5, "two or more different options"),
        ("predict: ?\nchoices:\n- [x] A\n- [ ] A", 5, "two or more different options"),
        ("predict: ?\nchoices:\n- [ ] A\n- [ ] B", 5, "at a correct one"),
        ("predict: ?\nchoices:\nC\n- [x] A\n- [ ] B", 6, "must begin with"),
        ("predict: ?\nchoices:\n- [x] A\n- [ ] B\n  $\\nothing$", 8, "not a known command"),
        ("choices:\n- [x] A\n- [ ] B", 4, "needs a “predict:” line"),
        ("show: line", 4, "needs a “link:” line"),
        ("ending: Bye\n## Two", 4, "Only the last step"),
    ],
)
def test_errors_of_choices_and_other_fields(load, text, line_number, message):
    (error,) = load(HEAD + text).errors
    assert error.line_number == line_number
    assert message in error.message


def test_unknown_part_is_named(tmp_path, pages):
    (tmp_path / "mine.md").write_text(f"{HEAD}link: /prior\nshow: line, curve")
    ((error,),) = diagnose_directory(tmp_path, pages).values()
    assert "no “curve” to show" in error.message
