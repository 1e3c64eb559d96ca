"""What users hold from version 0.2.0: each tab's full link, figure names, readouts and snippet.

`0.2.0/tabs.json` was saved from that version. Add to it; never edit an entry. For each snippet
variable named as a figure, it has the size and seven evenly spaced finite values.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from pages.model.links import split_link
from pages.views.catalog import PAGES
from tests.support.views import evaluate_link, run_snippet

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
    state, messages = PAGES[path].open(query)
    assert messages == []
    assert query.items() <= state.texts.items()


@pytest.mark.slow
def test_figures_and_readouts(name):
    view = evaluate_link(TABS[name]["link"])
    expected = TABS[name]["readouts"] | CORRECTED_READOUTS.get(name, {})
    assert set(TABS[name]["figures"]) <= {figure.name for figure in view.figures}
    assert expected.keys() <= view.readouts.keys()
    for label in expected.keys() - ROUNDING_DEPENDENT.get(name, set()):
        assert view.readouts[label] == expected[label]


@pytest.mark.slow
def test_snippet(name):
    variables = run_snippet((DIRECTORY / "snippets" / f"{name}.txt").read_text("utf-8").rstrip())
    tolerance = 1e-4 if name in FLOAT32_TABS else 1e-6
    for variable, expected in TABS[name]["variables"].items():
        values = flatten(variables[variable])
        assert values.size == expected["size"], variable
        if variable in ROUNDING_DEPENDENT.get(name, ()):
            continue
        finite = values[np.isfinite(values)]
        indices = np.linspace(0, finite.size - 1, 9)[1:-1].round().astype(int)
        assert_allclose(finite[indices], expected["values"], tolerance, tolerance, err_msg=variable)
