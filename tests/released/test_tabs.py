"""What users hold from version 0.2.0: each tab's full link, figure names, readouts and snippet.

`0.2.0/tabs.json` was saved from that version. Add to it; never edit an entry. For each snippet
variable named as a figure, it has the size and seven evenly spaced finite values.
"""

import json
import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose

from pages.model.links import build_link, split_link
from pages.model.migration import (
    CONVERTED_SETTINGS,
    SUCCESSORS,
    Successor,
    migrate_link,
    migrate_readout,
    open_link,
)
from pages.views.catalog import PAGES
from tests.support.views import evaluate_link, get_readout

DIRECTORY = Path(__file__).with_name("0.2.0")
TABS = json.loads((DIRECTORY / "tabs.json").read_text("utf-8"))
# Readouts whose value in version 0.2.0 was wrong. Their labels remain.
CORRECTED_READOUTS = {
    "start-why": {"Spread at the output (rms)": "380%"},
}
# Readouts and variables that rounding decides, and which therefore differ between processors.
ROUNDING_DEPENDENT = {
    "depth-accuracy": {"Median, bounded side", "depth_20", "depth_50", "depth_100"},
}
FLOAT32_TABS = "playground-classify", "training-watch", "training-curves", "training-images"

pytestmark = pytest.mark.parametrize("name", TABS)


def flatten(value):
    items = list(value.values()) if isinstance(value, dict) else value
    if isinstance(items, list | tuple):
        return np.concatenate([flatten(item) for item in items])
    return np.ravel(items).astype(float)


def test_link_opens_with_its_settings(name):
    path, query = split_link(TABS[name]["link"])
    successor = SUCCESSORS.get((path, query["tab"]), Successor(""))
    _, state, messages = open_link(PAGES, path, query)
    assert messages == []
    removed = {*successor.dropped, *CONVERTED_SETTINGS.get(path, ())}
    for key in query.keys() - split_link(successor.link)[1].keys() - removed:
        assert state.formatted_values[key] == query[key], key


@pytest.mark.slow
def test_embedded_figures(name):
    for figure in TABS[name]["figures"]:
        link = f"{TABS[name]['link']}&figure={figure}"
        expected = migrate_link(*split_link(link))[1]["figure"]
        assert expected in [figure.name for figure in evaluate_link(link).figures]


@pytest.mark.slow
def test_readouts(name):
    path, query = split_link(TABS[name]["link"])
    for label, expected in (TABS[name]["readouts"] | CORRECTED_READOUTS.get(name, {})).items():
        new_label, changes = migrate_readout(path, query, label)
        readout = get_readout(evaluate_link(build_link(path, query | changes)), new_label)
        if label in ROUNDING_DEPENDENT.get(name, ()):
            continue
        if (path, query["tab"]) not in SUCCESSORS:
            assert readout.text == expected
        else:  # a successor may have another format, so compare to the digits that were saved
            number = re.match(r"[−\d,]+\.?(\d*)(%?)", expected)
            specification = f",.{len(number[1])}{number[2] or 'f'}"
            assert format(readout.value, specification).replace("-", "−") == number[0]


@pytest.mark.slow
def test_snippet(name):
    code, variables = (DIRECTORY / "snippets" / f"{name}.txt").read_text("utf-8").rstrip(), {}
    plt.close("all")
    plt.switch_backend("agg")
    exec(code.removesuffix("plt.show()"), variables)
    assert any(axes.has_data() for axes in plt.gcf().axes)
    tolerance = 1e-4 if name in FLOAT32_TABS else 1e-6
    for variable, expected in TABS[name]["variables"].items():
        values = flatten(variables[variable])
        assert values.size == expected["size"], variable
        if variable in ROUNDING_DEPENDENT.get(name, ()):
            continue
        finite = values[np.isfinite(values)]
        indices = np.linspace(0, finite.size - 1, 9)[1:-1].round().astype(int)
        assert_allclose(finite[indices], expected["values"], tolerance, tolerance, err_msg=variable)
