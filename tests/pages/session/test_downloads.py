"""The Plotly figures that the session sends for downloads, and the endings of its snippets."""

import pytest

from pages.views.catalog import PAGES
from tests.support.session import Client, DeferredScheduler
from tests.support.views import check_plotly_figure, run_snippet


def test_title_names_the_network():
    title = Client(PAGES, "regression?depth=4").download_figure("posterior")["layout"]["title"]
    assert title["text"] == "After the data: the posterior"
    assert title["subtitle"]["text"].startswith("tanh, depth 4, σ<sub>w</sub> = 2.5")


def test_title_can_be_omitted():
    figure = Client(PAGES, "regression").download_figure("posterior", has_title=False)
    assert "title" not in figure["layout"]


def test_data_take_the_text_color():
    *_, points = Client(PAGES, "regression").download_figure("posterior")["data"]
    assert points["marker"]["color"] == "rgb(230, 233, 239)"


def test_pin_is_drawn_and_named():
    client = Client(PAGES, "regression?depth=4").send("action", action="pin").change(depth=1)
    figure = client.download_figure("posterior")
    assert {"pinned: Depth = 4", "pinned mean"} <= {trace["name"] for trace in figure["data"]}
    assert figure["layout"]["title"]["subtitle"]["text"].endswith("Pinned (dotted): Depth = 4.")


def test_stale_figure_omits_the_new_settings():
    scheduler = DeferredScheduler()
    client = Client(PAGES, "depth?tab=spectrum&depth=2", scheduler)
    scheduler.run(scheduler.queue.pop())
    figure = client.send("poll").change(depth=3).download_figure("spectra")
    assert figure["layout"]["title"]["subtitle"]["text"] == ""


@pytest.mark.parametrize("link", ["regression?noise=0.3", "kernel?tab=finite&width=7"])
def test_snippet_draws_the_pin(link):
    view = Client(PAGES, link).send("action", action="pin").change(depth=1).session.view
    for actual, figure in zip(run_snippet(view.code)["shown"], view.figures, strict=True):
        check_plotly_figure(actual, figure)
