"""Which settings survive a change of tab or page."""

import pytest

from nngp_core import Network
from pages.model.page import Page, Tab
from pages.model.settings import SIGMA_W, WIDTH
from pages.model.view import View
from pages.session.navigator import Navigator
from pages.views import catalog


def create_tab(name, **options):
    return Tab(name, name, lambda _: View(), controls=[WIDTH], **options)


TABS = [
    create_tab("narrow", defaults={"width": "4"}),
    create_tab("wide", defaults={"width": "100"}),
    create_tab("shallow", default_network=Network(3), network_controls=[SIGMA_W]),
]
PAGES = {
    "": Page("", "Start", "Why?", Network(16), TABS),
    "other": Page("other", "Other", "What?", Network(5), [create_tab("only")]),
}


@pytest.fixture
def navigator():
    return Navigator(PAGES)


def apply_changes(navigator, *changes):
    for change in changes:
        navigator.change(change)
    return navigator.state.values


def test_width_equal_to_another_tabs_default_is_kept(navigator):
    values = apply_changes(navigator, {"width": "100"}, {"tab": "wide"}, {"tab": "narrow"})
    assert values["width"] == 100


def test_width_is_kept_across_pages(navigator):
    apply_changes(navigator, {"width": "100"}, {"tab": "wide"})
    navigator.follow("other", exact=False)
    navigator.follow("", exact=False)
    assert apply_changes(navigator, {"tab": "narrow"})["width"] == 100


def test_width_is_kept_after_back(navigator):
    apply_changes(navigator, {"width": "100"}, {"tab": "wide"})
    query = navigator.state.query
    navigator.change({"tab": "shallow"})
    navigator.open("", query)
    assert apply_changes(navigator, {"tab": "narrow"})["width"] == 100


def test_depth_without_a_control_does_not_follow(navigator):
    values = apply_changes(navigator, {"tab": "shallow"}, {"sigma_w": "0.5"}, {"tab": "narrow"})
    assert (values["depth"], values["sigma_w"]) == (16, 0.5)


def test_depth_equal_to_another_tabs_default_is_kept(navigator):
    values = apply_changes(navigator, {"depth": "3"}, {"tab": "shallow"}, {"tab": "narrow"})
    assert values["depth"] == 3


def test_reset_restores_each_tabs_defaults(navigator):
    navigator.change({"width": "7", "depth": "9"})
    navigator.reset()
    assert apply_changes(navigator, {"tab": "wide"})["width"] == 100
    navigator.follow("other", exact=False)
    assert navigator.state.values["depth"] == 5


def test_even_attention_keeps_the_residual_depth():
    navigator = Navigator(catalog.PAGES)
    navigator.open("architecture", {"tab": "residual"})
    expected = navigator.state.values["depth"]
    navigator.change({"tab": "attention"})
    links = navigator.page.get_tab(navigator.state).example_links
    navigator.follow(next(link.target for link in links if link.label == "Even attention"), False)
    assert apply_changes(navigator, {"tab": "residual"})["depth"] == expected
