"""The names of pinned curves in downloads."""

import csv
import io

import pytest

from pages.views.catalog import PAGES
from tests.support.session import Client


def pin_depth(link):
    return Client(PAGES, f"{link}&depth=4").send("action", action="pin").change(depth=1)


def read_csv(client, figure):
    text = client.send("download", figure=figure).reply["download"]["text"]
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


@pytest.mark.parametrize("file_format", ["svg", "png", "html"])
def test_legend_names_the_pinned_settings_without_a_title(file_format):
    figure = pin_depth("regression?tab=fit").download_figure("posterior", file_format, False)
    assert "pinned: Depth = 4" in [trace["name"] for trace in figure["data"] if trace["showlegend"]]


def test_pinned_curve_has_the_color_of_its_legend_entry():
    figure = pin_depth("regression?tab=fit").download_figure("posterior")
    traces = {trace["name"]: trace for trace in figure["data"]}
    assert traces["pinned mean"]["line"]["color"] == traces["mean"]["line"]["color"]


def test_title_of_a_separate_figure_names_the_pinned_settings():
    figure = pin_depth("kernel?tab=finite").download_figure("pinned")
    assert figure["layout"]["title"]["text"].startswith("Pinned (Depth = 4): ")


def test_csv_names_the_pinned_series():
    rows = read_csv(pin_depth("regression?tab=fit"), "posterior")
    assert {"mean", "pinned mean"} <= {row["series"] for row in rows}


def test_csv_table_has_the_pinned_columns():
    expected = read_csv(Client(PAGES, "regression?tab=data&depth=4"), "curve")[0]
    actual = read_csv(pin_depth("regression?tab=data"), "curve")[0]
    assert {name: actual[f"pinned {name}"] for name in expected} == expected
