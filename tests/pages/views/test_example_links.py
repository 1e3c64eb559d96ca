"""Each “Try” link changes something when a tab's links are pressed in order."""

import pytest

from pages.model.links import split_link
from pages.views.catalog import PAGES

PATHS = "regression", "uncertainty", "depth", "width", "architecture"
TABS = {f"{path}/{tab.name}": (PAGES[path], tab) for path in PATHS for tab in PAGES[path].tabs}


@pytest.mark.parametrize(("page", "tab"), TABS.values(), ids=TABS)
def test_each_link_changes_the_state(page, tab):
    state = page.create_default_state(tab.name)
    for link in tab.example_links:
        path, query = split_link(link.target)
        previous, (state, _) = state, state.apply(query)
        assert (path, state.values) != (page.path, previous.values), link.label


@pytest.mark.parametrize(
    ("name", "label", "start", "expected"),
    [
        ("architecture/residual", "Full-size branches", "addition=norm", "addition=both"),
        ("regression/fit", "Rough functions", "activation=relu", "activation=tanh"),
        ("uncertainty/labelling", "tanh", "depth=0", "depth=3"),
        ("uncertainty/failure", "A small prior", "activation=tanh", "activation=relu"),
        ("depth/flat", "Chaos", "layer=0&activation=relu", "layer=20&activation=tanh"),
    ],
)
def test_link_names_the_settings_it_depends_on(name, label, start, expected):
    page, tab = TABS[name]
    target = next(link.target for link in tab.example_links if link.label == label)
    state, _ = page.open(split_link(f"?tab={tab.name}&{start}")[1])
    state, _ = state.apply(split_link(target)[1])
    assert split_link(f"?{expected}")[1].items() <= state.formatted_values.items()
