"""Links that users may have stored. Add to these; never edit one."""

import json
from pathlib import Path

import pytest

from pages.model.links import build_link, decode_query, encode_query, split_link
from pages.model.migration import CONVERTED_SETTINGS, SUCCESSORS, Successor, open_link
from pages.views.catalog import PAGES
from tests.support.session import Client

COMMON = (
    "depth=4&sigma_w=1.25&sigma_b=0.5&activation=erf&present=off&pin=&lesson=&step=1&answer=hidden"
)
STORED = [
    "?tab=gp&width=7&seed=2&x1=0.1&x2=-1&observed=1",
    "kernel?tab=layers&domain=line&show=covariance&row=3&x1=1&x2=2&layer=2&width=9&seed=1",
    "prior?tab=draws&width=300&x1=0&x2=0.25&seed=5",
    "regression?tab=fit&noise=0.2&compare=rbf&points=-1_0.5*0.25_-2&length=0.4&seed=1",
    "uncertainty?tab=draw&dataset=mnist&train=200&test=300&noise_share=0.01&brush=0_0_1_1&rotation=5&speckle=0.1&strokes=1_2_3_4*5_6&seed=0",
    "depth?tab=spectrum&c0=0.5&width=20&seed=0&dataset=mnist",
    "width?tab=bottleneck&seed=0&law=signs&alpha=1.2&width=8&noise=0.3&points=0_1&bottleneck=4&x1=0&x2=1",
    "training?tab=curves&time=50&width=8&step_size=0.5&optimiser=adam&layers=last&seed=0&dataset=mnist&train=100&widest=500&image_optimiser=sgd&run=off",
    "paper?tab=table&recompute=mnist-100-nngp-relu",
]  # fmt: skip

# What each partial link expanded to when it was released.
DEFAULTS = json.loads((Path(__file__).parent / "0.1.0" / "defaults.json").read_text())
# The defaults that have changed since. Lesson files keep the released ones.
CHANGED_DEFAULTS = {
    "kernel?tab=heatmap": {"x1": "-1"},  # that tab did not use x1
    "training?tab=images": {"width": "100"},  # that tab does not use it
    "kernel?tab=layers": {"domain": "line", "x1": "-0.7", "x2": "1.3"},
    "kernel?tab=finite": {"domain": "line", "x1": "-0.7", "x2": "1.3"},
}


def check_link(link, expected):
    """Check that `link` opens with the `expected` settings, but for those its successor fixes."""
    path, query = split_link(link)
    successor = SUCCESSORS.get((path, expected["tab"]), Successor(""))
    _, state, messages = open_link(PAGES, path, query)
    assert messages == []
    removed = {*successor.dropped, *CONVERTED_SETTINGS.get(path, ())}
    for key in expected.keys() - split_link(successor.link)[1].keys() - removed:
        assert state.formatted_values[key] == expected[key], key


@pytest.mark.parametrize("link", STORED)
def test_stored_link_opens_whole(link):
    full_link = f"{link}&{COMMON}"
    check_link(full_link, split_link(full_link)[1])


@pytest.mark.parametrize("link", [link for link in DEFAULTS if "tab=" in link])
def test_partial_link_keeps_its_meaning(link):
    check_link(link, decode_query(DEFAULTS[link]) | CHANGED_DEFAULTS.get(link, {}))


@pytest.mark.parametrize("path", PAGES)
def test_link_without_a_tab_opens_the_first(path):
    page, state, _ = open_link(PAGES, path, {"depth": "2"})
    assert page.get_tab(state) is page.tabs[0]
    assert state.network.depth == 2


@pytest.mark.parametrize(
    ("link", "figure"),
    [
        ("?figure=settling", "settling"),
        ("kernel?figure=angle", "slice"),
        ("?tab=gp&figure=pair", "cloud"),
    ],
)
def test_embed_of_a_removed_figure(link, figure):
    view = Client(PAGES, f"{link}&embed=true").session.view
    assert [figure.name for figure in view.figures] == [figure]


def test_pin_of_a_removed_tab():
    pin = encode_query({"tab": "draws", "width": "2"})  # the defaults of that tab have depth 5
    client = Client(PAGES, build_link("prior", {"pin": pin}))
    assert "Depth = 5" in client.get_text("pin")
