import csv
import re

import numpy as np
import pytest

from nngp_core import InputError
from nngp_core.experiments import reproduce
from nngp_core.runtime.paths import ASSETS
from pages.model.context import HostLimits
from pages.model.links import split_link
from pages.model.view import Button
from pages.scheduler.base import InlineScheduler
from pages.views.catalog import PAGES
from pages.views.paper import accuracy
from tests.support.session import Client, DeferredScheduler
from tests.support.views import check_snippet, get_mark, run_snippet

BROWSER = HostLimits(max_training_images=2000, can_download=False)


def get_selected_row(view):
    (text_table,) = view.panel
    return text_table.rows[text_table.highlighted_row]


def test_claim_snippet(show):
    view = show("paper?rows=tanh")
    lead, gap = "in our runs", "NNGP, exact"
    check_snippet(view, mnist=lead, cifar10=lead, mnist_gap=gap, cifar10_gap=gap)


def test_table_snippet(show):
    view = show("paper?tab=table")
    expected = [row[3] for row in view.panel[0].rows if re.fullmatch("MNIST .* ReLU", row[0])]
    assert [f"{value:.4f}" for value in run_snippet(view.code)["nngp"]["mnist"]] == expected


def test_gallery_snippet(show):
    check_snippet(
        show("paper?tab=gallery"),
        gp_draws="5 functions",
        accuracy="trained",
        bins_relu="100 images each",
        bins_tanh="100 images each",
        depth_50="accuracy",
        **dict.fromkeys(["angle", "phases", "mnist"]),  # the linked pages have their code
    )


@pytest.mark.parametrize("query", ["tab=claim", "tab=table", "tab=gallery"])
def test_answer_is_labelled_recorded(show, query):
    assert "recorded" in show(f"paper?{query}").answer


def test_claim_counts(show):
    with (ASSETS / "results" / "lee2018.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["activation"] == "relu"]
    trained, nngp = np.reshape([float(row["accuracy"]) for row in rows], (-1, 2)).T
    view = show("paper")
    paper_leads, our_leads = (
        np.concatenate([get_mark(view, dataset, name).y for dataset in ("mnist", "cifar10")])
        for name in ("in the paper", "in our runs")
    )
    np.testing.assert_allclose(paper_leads, nngp - trained, atol=1e-9)
    assert f"{np.sum(nngp >= trained)} of 18 comparisons in the paper" in view.caption
    assert f"{np.sum(our_leads >= 0)} of 12 of ours" in view.caption


@pytest.mark.parametrize(("rows", "gap"), [("relu", 3.0), ("tanh", 3.2), ("both", 3.2)])
def test_verdict(show, rows, gap):
    answer = show(f"paper?rows={rows}").answer
    assert answer.startswith("**Mostly.**")
    assert f"last digit** on MNIST, and **only within {gap} points** on CIFAR-10" in answer


def test_verdict_follows_results(show, monkeypatch):
    reversed_lead = accuracy.OUR_LEAD._replace(first=accuracy.OUR_TRAINED, second=accuracy.OUR_NNGP)
    monkeypatch.setattr(accuracy, "OUR_LEAD", reversed_lead)
    assert show("paper").answer.startswith("**No.**")


def test_differences_fit_their_axes(show):
    for figure in show("paper?rows=both").figures:
        values = np.hstack([mark.y for mark in figure.marks])
        np.testing.assert_array_equal(np.clip(values, *figure.y.range), values)


@pytest.mark.parametrize("rows", ["relu", "tanh"])
def test_caption_compares_trained_networks(show, rows):
    view = show(f"paper?tab=trained&rows={rows}")
    gaps = get_mark(view, "mnist_gap", "trained").y
    assert max(gaps) < 0
    assert f"trail the paper’s by {-100 * np.mean(gaps):.1f} points" in view.caption


def test_mnist_gaps_are_explained(show):
    view = show("paper?tab=size&rows=tanh")
    assert not any(get_mark(view, "mnist_gap", "NNGP, paper’s method").y)
    assert get_mark(view, "mnist_gap", "NNGP, exact").y[0] == pytest.approx(0.7588 - 0.7736)


@pytest.mark.slow
def test_recomputed_row(show):
    row = get_selected_row(show("paper?tab=table&recompute=mnist-100-nngp-relu"))
    assert row == ("MNIST 100, ReLU", "0.7735", "0.7735", "0.7658", "0.7735 and 0.7658")


def test_second_row_keeps_first(show, monkeypatch):
    monkeypatch.setattr(accuracy, "_recompute_row", lambda row: [row.accuracy, 0.5])
    link = "paper?tab=table&recompute=mnist-100-nngp-relu"
    (_, second, *_) = show(link).panel[0].rows
    rows = show(link, changes=second[-1].changes).panel[0].rows[:2]
    assert [row[-1] for row in rows] == [f"{row[1]} and 0.5000" for row in rows]


def test_missing_row(show, monkeypatch):
    load_results = accuracy._load_results
    missing_key = "mnist-100-nngp-relu"
    monkeypatch.setattr(
        accuracy,
        "_load_results",
        lambda method: {key: r for key, r in load_results(method).items() if key != missing_key},
    )
    first_row, *_ = show("paper?tab=table").panel[0].rows
    assert first_row[1:4] == ("0.7735", "no record", "no record")


@pytest.mark.parametrize(
    ("key", "limits", "expected"),
    [
        ("cifar10-100-nngp-relu", None, "nngp fetch cifar10"),
        ("cifar10-100-nngp-relu", BROWSER, "Too large for a browser"),
        ("mnist-5000-nngp-relu", BROWSER, "Too large for a browser"),
        ("mnist-50000-nngp-relu", None, "Too large for this page"),
    ],
)
def test_row_note(show, monkeypatch, tmp_path, key, limits, expected):
    monkeypatch.setenv("NNGP_DATA_DIR", str(tmp_path))
    view = show(f"paper?tab=table&recompute={key}", limits=limits)
    assert expected in get_selected_row(view)[-1]
    assert isinstance(view.panel[0].rows[0][-1], Button)


def test_failed_row_hides_server_path(show, monkeypatch):
    def raise_error(*args):
        raise InputError("/srv/images is damaged")

    monkeypatch.setattr(reproduce, "compute", raise_error)
    view = show("paper?tab=table&recompute=mnist-100-nngp-relu", scheduler=InlineScheduler())
    assert get_selected_row(view)[-1] == "It failed here: “nngp reproduce” gives the cause."


def test_two_failed_rows_do_not_restart(monkeypatch):
    def raise_error(row):
        raise InputError("damaged")

    monkeypatch.setattr(accuracy, "_recompute_row", raise_error)
    scheduler, keys = DeferredScheduler(), "mnist-100-nngp-relu*mnist-100-nngp-tanh"
    client = Client(PAGES, f"paper?tab=table&recompute={keys}", scheduler)
    for _ in range(2):
        scheduler.run(scheduler.queue.pop(0))
        client.send("poll")
    assert client.get_text("panel").count("It failed here") == 2
    assert scheduler.queue == []


def test_gallery_links_and_legends(show):
    figures = show("paper?tab=gallery").figures
    assert len(figures) == 8
    for figure in figures:
        path, query = split_link(figure.link)
        state, messages = PAGES[path].open(query)
        assert messages == []
        assert query.items() <= state.formatted_values.items()
        assert any(mark.legend for mark in figure.marks), figure.name


def test_gallery_kernel_values(show):
    curve = get_mark(show("paper?tab=gallery"), "angle", "9").y
    np.testing.assert_allclose(curve[[0, 30, 60]], [0.6611, 0.6200, 0.6122], atol=5e-5)
