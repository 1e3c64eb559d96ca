"""Every tab, at seeded random and extreme settings, and with malformed links."""

import os
import pickle
import random
import re
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pages.model.links import build_link, decode_query, encode_query, split_link
from pages.model.setting_types import ChoiceSetting, IntegerSetting, NumberSetting, PointsSetting
from pages.model.settings import GLOBAL
from pages.model.state import get_setting_name
from pages.model.view import Alert
from pages.scheduler.threads import ThreadScheduler
from pages.session.evaluation import INTERNAL_ERROR
from pages.views.catalog import PAGES
from tests.support.session import Client

ROUNDS = int(os.environ.get("SWEEP_ROUNDS", 2))
TABS = {f"{page.path}/{tab.name}": (page, tab) for page in PAGES.values() for tab in page.tabs}
# Sizes only cost time. Everything else goes to the ends of its range.
MAXIMA = {"train": 200, "test": 300, "width": 40}
MAX_DEPTHS = {"enough": 6, "distance": 6, "weights": 4, "images": 3, "watch": 8}
EXTREMES = [
    "activation=relu&sigma_w=4&sigma_b=2&depth=100",
    "activation=relu&sigma_w=0.1&sigma_b=0&depth=100&x1=0&noise=0",
    "activation=tanh&sigma_w=4&sigma_b=0&depth=0&x1=0&x2=0&points=0_1",
]
MAX_RANDOM_DEPTH = 12
REMEDY = re.compile("depth|noise|points|digit|information|σ_w|sigma_w|activation|critical")


def draw_value(setting, rng):
    match setting:
        case _ if setting in GLOBAL or setting.private or setting.name == "knots":
            return setting.default
        case ChoiceSetting():
            return rng.choice([option for option in setting.options if option != "cifar10"])
        case IntegerSetting():
            limit = MAX_RANDOM_DEPTH if setting.name == "depth" else MAXIMA.get(setting.name, 10**6)
            values = range(setting.minimum, min(setting.maximum, limit) + 1, setting.step)
            return rng.choice([values[0], values[-1], rng.choice(values)])
        case NumberSetting():
            inside = rng.uniform(setting.minimum, setting.maximum)
            return rng.choice([setting.minimum, setting.maximum, inside, inside])
        case PointsSetting():
            ranges = (setting.x_range, setting.y_range) * (setting.points_per_row or 3)
            row_count = rng.randint(0, min(6, 2 * setting.max_points // len(ranges)))
            return tuple(tuple(rng.uniform(*r) for r in ranges) for _ in range(row_count))
    return setting.default


class PicklingScheduler(ThreadScheduler):
    """Pickles each request and result, as the static site does between its workers."""

    def subscribe(self, request, subscriber, *args):
        pickle.loads(pickle.dumps(request))
        return super().subscribe(request, subscriber, *args)

    def publish(self, job, value):
        super().publish(job, pickle.loads(pickle.dumps(value)))


@pytest.fixture(scope="module")
def scheduler():
    scheduler = PicklingScheduler()
    yield scheduler
    scheduler.close()


def check_first_frame(link, scheduler):
    client = Client(PAGES, link, scheduler)
    while client.reply["isStale"]:
        time.sleep(0.01)
        client.send("poll")
    client.session.close()
    view = client.session.view
    regions = ("answer", "readouts", "warnings", "panel", "caption", "footer", "tools")
    text = " ".join(client.get_text(region) for region in regions)
    text += " ".join(f"{figure.title} {figure.description}" for figure in view.figures)
    assert client.get_text("notices") == ""
    assert INTERNAL_ERROR not in text
    assert not re.search(r"\b(nan|inf)\b", text, re.IGNORECASE), text
    assert view.figures or view.panel
    for alert in (element for element in view.panel if isinstance(element, Alert)):
        assert REMEDY.search(alert.text), alert.text
    for figure in view.figures:
        assert any(np.isfinite(np.asarray(mark.y, float)).any() for mark in figure.marks), (
            figure.name
        )
        assert figure.description
        for axis in (figure.x, figure.y):
            assert axis.range == (0, 0) or 0 < abs(axis.range[1] - axis.range[0]) < np.inf


@pytest.mark.slow
@pytest.mark.parametrize("name", TABS)
def test_no_error_nan_or_empty_figure(name, scheduler):
    (page, tab), rng = TABS[name], random.Random(name)
    for extreme in [*EXTREMES, *[""] * ROUNDS]:
        query = {key: s.format(draw_value(s, rng)) for key, s in page.settings.items()}
        query |= decode_query(extreme) | {"tab": tab.name}
        query["depth"] = str(min(int(query["depth"]), MAX_DEPTHS.get(tab.name, 100)))
        link = build_link(page.path, query)
        print(link)
        check_first_frame(link, scheduler)


MALFORMED = st.text() | st.sampled_from(
    ["nan", "-inf", "1e999", "1_2*3", "1e9", "-1", "0x10", "١", "_*"]
)


@pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)
@given(data=st.data())
def test_any_link_opens_and_is_then_stable(page, data):
    keys = st.sampled_from([*page.settings, "depth_squared", "points_lines", "unknown"])
    state, _ = page.open(data.draw(st.dictionaries(keys, MALFORMED)))
    reopened, messages = page.open(decode_query(encode_query(state.query)))
    assert reopened.query == state.query
    assert messages == []


@pytest.mark.parametrize("name", TABS)
def test_example_links_are_valid(name):
    for link in TABS[name][1].example_links:
        path, query = split_link(link.target)
        assert PAGES[path].open(query)[1] == []
        assert set(map(get_setting_name, query)) <= PAGES[path].settings.keys()
