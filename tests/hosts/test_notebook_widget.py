"""The widget's side of the comm, on two small pages of its own."""

import base64
import json
from html import unescape

import numpy as np
import pytest

from nngp_core import ConvNetwork, InputError, Network
from nngp_core.notebook import show_page
from pages.hosts.notebook import PageWidget
from pages.hosts.web_files import read_web_files
from pages.model.context import AssetLoader
from pages.model.jobs import Cost
from pages.model.links import split_link
from pages.model.migration import SUCCESSORS
from pages.model.page import Page, Tab
from pages.model.settings import POINTS, WIDTH
from pages.model.view import View
from pages.scheduler.base import BaseScheduler
from pages.session import Session
from tests.support.messages import decode_message


class RecordingScheduler(BaseScheduler):
    """Records its jobs, and runs none."""

    def __init__(self):
        super().__init__()
        self.jobs = []

    def start(self, job):
        self.jobs.append(job)

    def wait(self, job, timeout):
        pass


def build_upload_view(state):
    upload = state.context.upload
    return View(notes=[upload.content.decode()] if upload else [])


def build_pending_view(state):
    return state.jobs.compute(View, cost=Cost.HEAVY)


TABS = [
    Tab("upload", "Upload", build_upload_view, controls=[WIDTH], other_settings=[POINTS]),
    Tab("pending", "Pending", build_pending_view),
]
PAGES = {
    "": Page("", "Start", "Why?", Network(3), TABS),
    "prior": Page("prior", "Prior", "What?", Network(5, 2.5), TABS),
}


class RecordingWidget(PageWidget):
    def __init__(self, page_name="prior", **settings):
        self.scheduler, self.sent = RecordingScheduler(), []
        super().__init__(PAGES, self.scheduler, page_name, settings)

    def send(self, content, buffers=None):
        self.sent.append((content, buffers))

    def request(self, view_id, **message):
        """Deliver a view's message, and return the messages that it causes."""
        self.sent.clear()
        content = {"id": "request", "viewId": view_id, **message}
        self._handle_custom_msg(content, [])
        return self.sent

    def send_event(self, view_id, event_type, **fields):
        """Deliver an event in two parts, and return the header of the reply."""
        text = json.dumps({"type": event_type, **fields})
        self.request(view_id, type="chunk", text=text[:5])
        _, (frame,) = self.request(view_id, type="event", text=text[5:], hasSession=False)[-1]
        return decode_message(frame)[0]

    def open_views(self, *view_ids):
        return [self.send_event(view_id, "open", link="") for view_id in view_ids]


@pytest.fixture(autouse=True)
def omit_lessons(monkeypatch):
    """The bundled lessons link to pages that PAGES does not have."""
    monkeypatch.setattr(AssetLoader, "lesson_directories", [])


def test_settings_are_typed():
    widget = RecordingWidget(depth=np.int64(7), sigma_w=np.float32(1.5), points=np.eye(2))
    assert widget.settings["points"] == ((1.0, 0.0), (0.0, 1.0))
    assert type(widget.settings["depth"]) is int
    assert widget.network == Network(7, 1.5, PAGES["prior"].default_network.sigma_b)


@pytest.mark.parametrize(
    ("page_name", "settings", "expected"),
    [
        ("architecture", {}, Network(16, 2.0, 0.3, residual_scale=0.3, layer_norm=True)),
        ("architecture", {"addition": "norm"}, Network(16, 2.0, 0.3, layer_norm=True)),
        ("architecture", {"tab": "convolution"}, ConvNetwork(3, 2**0.5, 0.1, readout="pool")),
        ("depth", {"tab": "flat", "layer": 7}, Network(7, 2.0, 0.05, "tanh")),
        ("playground", {"tab": "features"}, Network(1, 1.0, 0.1)),
        ("width", {"tab": "matthews", "sigma_w": 3}, Network(3, 1.6**0.5, 0.2**0.5)),
    ],
)
def test_network_is_the_one_shown(page_name, settings, expected):
    assert show_page(page_name, **settings).network == expected


def test_network_argument():
    network = Network(7, 2**0.5, 0.125, "erf")
    assert show_page("kernel", network=network).network == network


def test_update_accepts_network():
    widget = show_page("kernel")
    widget.update(network=Network(7, 1.5, 0.25, "erf"), depth=2)
    assert widget.network == Network(2, 1.5, 0.25, "erf")


def test_figure_argument_selects_its_tab():
    settings = show_page("regression", figure="curve").settings
    assert (settings["tab"], settings["figure"], settings["embed"]) == ("data", "curve", "true")


def test_call_names_a_setting_that_links_infer():
    call = repr(show_page("training", tab="watch", depth=2))
    assert "method=" in call


@pytest.mark.parametrize(("path", "tab"), SUCCESSORS)
def test_show_page_accepts_each_removed_tab(path, tab):
    expected_path, expected_query = split_link(SUCCESSORS[path, tab].link)
    widget = show_page(path or "start", tab=tab)
    assert widget.page == (expected_path or "start")
    assert widget.settings["tab"] == expected_query["tab"]


def test_removed_tab_keeps_its_arguments():
    settings = show_page("kernel", tab="angle", depth=7).settings
    assert (settings["tab"], settings["domain"], settings["depth"]) == ("pair", "circle", 7)


def test_update_accepts_removed_tab():
    widget = show_page("kernel", tab="layers", depth=7)
    widget.update(tab="angle")
    settings = widget.settings
    assert (settings["tab"], settings["domain"], settings["depth"]) == ("pair", "circle", 7)


def test_defaults_of_removed_tab_replace_only_unmodified_settings():
    widget = show_page("prior", depth=7)
    widget.update(tab="draws")
    assert (widget.settings["depth"], widget.settings["sigma_w"]) == (7, 2.5)


def test_settings_are_read_only():
    with pytest.raises(TypeError, match="item assignment"):
        RecordingWidget().settings["depth"] = 2


@pytest.mark.parametrize(
    ("page_name", "settings", "message"),
    [
        ("kernels", {}, "page must be one of start, prior, not 'kernels'"),
        (None, {}, "page must be one of start, prior, not None"),
        ("prior", {"deph": 2}, "'prior' has no setting 'deph': use one of tab, sigma_w"),
        ("prior", {"download": "on"}, "has no setting 'download'"),
        ("prior", {"depth": 2.5}, "depth must be a whole number from 0 to 100, not 2.5"),
        ("prior", {"sigma_w": None}, "sigma_w must be a number from 0.1 to 4, not None"),
        ("prior", {"sigma_w": float("nan")}, "sigma_w must be .*, not nan"),
        ("prior", {"points": [1, 2]}, r"points must be up to 100 points.*, not \[1, 2\]"),
        ("prior", {"tab": "angle"}, "tab must be one of upload, pending, not 'angle'"),
    ],
)
def test_argument_errors(page_name, settings, message):
    with pytest.raises(InputError, match=message):
        RecordingWidget(page_name, **settings)


def test_invalid_update_changes_nothing():
    widget = RecordingWidget(depth=2)
    with pytest.raises(InputError, match="width must be"):
        widget.update(depth=4, width=0)
    assert widget.settings["depth"] == 2


def test_update_refreshes_all_views():
    widget = RecordingWidget()
    widget.open_views("a", "b")
    widget.update(depth=8)
    assert widget.sent[-1][0] == {"refresh": ["a", "b"]}
    assert "depth=8" in widget.open_views("a")[0]["reply"]["link"]


def test_update_before_first_view():
    widget = RecordingWidget(depth=2)
    widget.update(depth=8)
    assert "depth=8" in widget.open_views("a")[0]["reply"]["link"]


def test_each_view_gets_whole_frame():
    first, second = RecordingWidget().open_views("a", "b")
    assert first["parts"] == second["parts"]


def test_navigation_reaches_python_and_other_views():
    widget = RecordingWidget()
    widget.open_views("a", "b")
    widget.send_event("a", "navigate", link="?width=20")
    assert (widget.page, widget.settings["width"]) == ("start", 20)
    assert widget.sent[0][0] == {"refresh": ["b"]}


def test_refresh_causes_no_further_refresh():
    widget = RecordingWidget()
    widget.open_views("a", "b", "a")
    assert len(widget.sent) == 1


def test_upload_outlives_view():
    widget = RecordingWidget()
    widget.send_event("a", "upload", name="data.csv", content=base64.b64encode(b"cells").decode())
    widget.request("a", type="close")
    assert "cells" in widget.open_views("b")[0]["parts"]["region/caption"][1]


def test_shared_call_restores_settings():
    widget = RecordingWidget("start", sigma_w=2**0.5, points=[(0.5, -1)])
    dialog = widget.send_event("a", "share", addresses=["http://127.0.0.1"])["reply"]["dialog"]
    assert repr(widget) in unescape(dialog)
    restored = eval(repr(widget), {"show_page": RecordingWidget})
    assert (restored.page, restored.settings) == ("start", widget.settings)


def test_job_runs_until_last_view_closes():
    widget = RecordingWidget(tab="pending")
    widget.open_views("a", "b")
    (job,) = widget.scheduler.jobs
    widget.request("a", type="close")
    assert widget.scheduler.is_active(job)
    widget.close()
    assert not widget.scheduler.is_active(job)


def test_session_error_gets_reply(monkeypatch):
    monkeypatch.setattr(Session, "handle", lambda session, event: 1 / 0)
    widget = RecordingWidget()
    ((reply, _),) = widget.request("a", type="event", text='{"type": "poll"}', hasSession=False)
    assert reply["error"].startswith("ZeroDivisionError")


def test_vendored_files_are_sent_on_demand():
    widget, name = RecordingWidget(), "vendor/vega.min.js"
    ((reply, _),) = widget.request("a", type="files")
    assert "dashboard.js" in reply["names"]
    assert name not in reply["names"]
    ((_, buffers),) = widget.request("a", type="files", names=[name, "../../app.py"])
    assert buffers == [read_web_files()[name]]


def test_saved_state_is_small():
    widget = RecordingWidget()
    widget.open_views("a")
    assert len(json.dumps(widget.get_state())) < 20_000
