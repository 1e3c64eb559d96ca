"""Two small pages for lessons to link to, and a directory for lesson files."""

import pytest

from nngp_core import Network
from pages.model.figure import Axis, Figure
from pages.model.formatting import format_fixed
from pages.model.jobs import Cost
from pages.model.marks import Labels, Line
from pages.model.page import Page, Tab
from pages.model.readout import Readout
from pages.model.settings import DEPTH, SIGMA_W, WIDTH
from pages.model.view import Button, Link, Paragraph, TextTable, View
from pages.session.lessons.files import load_lesson_file
from tests.support.session import Client


def multiply(depth, sigma_w):
    return depth * sigma_w


def build_product_view(state):
    """Show depth × σ_w wherever a view can hold text."""
    product = state.jobs.compute(multiply, state[DEPTH], state[SIGMA_W], cost=Cost.MEDIUM)
    text = format_fixed(product, 4)
    marks = [Line(f"line {text}", [0, 1], [0, 1]), Labels("label", [0], [0], text=[text])]
    axis = Axis(f"x {text}", (0, 1), ticks={0: "0", 0.5: f"at {text}"})
    description = f"A line of {state[DEPTH]} layers at {text}."
    return View(
        [Figure("line", f"Line {text}", marks, axis, axis, description=description)],
        answer=text,
        caption=text,
        readouts=[
            Readout("Product", product, ".4f"),
            Readout("Copy", product, ".4f"),
            Readout("Regime", "ordered"),
        ],
        warnings=[text],
        notes=[text],
        buttons=[Button(text)],
        panel=[TextTable(["Product"], [[text]])],
        footer=[Paragraph(text)],
        code=text,
    )


@pytest.fixture
def pages(monkeypatch):
    monkeypatch.setattr("pages.model.lessons.parser.LESSON_TABS", {"prior": "old"})
    tabs = [
        Tab(name, name, build_product_view, controls=[WIDTH], example_links=[Link("Try", "prior")])
        for name in ("new", "old")
    ]
    return {
        "": Page("", "Start", "Why?", Network(3), tabs),
        "prior": Page("prior", "Prior", "What?", Network(5), tabs),
    }


@pytest.fixture
def load(tmp_path, pages):
    def load(text, encoding="utf-8"):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}-lesson.md"
        path.write_bytes(text.encode(encoding))
        return load_lesson_file(path, pages)

    return load


@pytest.fixture
def start(tmp_path, pages):
    """Write the lesson `mine`, and open a link in a new session."""

    def start(text, link="?lesson=mine", **options):
        (tmp_path / "mine.md").write_text(text, encoding="utf-8")
        return Client(pages, link, lesson_directory=tmp_path, **options)

    return start
