"""Debian's Firefox, through WebDriver BiDi, since Playwright drives only its own patched build."""

import json
import time

import pytest
from websockets.sync.client import connect

from pages.views.catalog import PAGES
from tests.support.processes import NNGP_COMMAND, run_server

TIMEOUT = 90.0
# Nothing but loopback is resolved or contacted.
PREFERENCES = """
user_pref("network.dns.disabled", true);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
"""
READ_CANVASES = "[...document.querySelectorAll('main canvas')].map((c) => c.toDataURL()).join()"

FORMULA_LESSON = r"""# Formulas
## Layout
$$\begin{aligned} a &= b \\ a + b + c &= \boxed{d} \end{aligned}
\left(\rule{1em}{4em}\right)$$
"""
MEASURE_FORMULA = """document.fonts.check('1em "NNGP Math"') &&
    [...document.querySelectorAll('.lesson :is(mi, mo, [notation])')].map(
        (e) => ({ text: e.textContent, ...e.getBoundingClientRect().toJSON() }))"""


class Firefox:
    def __init__(self, socket):
        self._socket, self._command_count, self.errors = socket, 0, []
        self._call("session.new", capabilities={})
        self._call("session.subscribe", events=["log.entryAdded"])
        self._context = self._call("browsingContext.create", type="tab")["context"]
        viewport = {"width": 1366, "height": 768}
        self._call("browsingContext.setViewport", context=self._context, viewport=viewport)

    def _call(self, method, **params):
        self._command_count += 1
        self._socket.send(
            json.dumps({"id": self._command_count, "method": method, "params": params})
        )
        while (message := json.loads(self._socket.recv(TIMEOUT))).get("id") != self._command_count:
            if message["params"].get("type") == "javascript":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def evaluate(self, expression):
        target = {"context": self._context}
        script = f"JSON.stringify(({expression}) ?? null)"
        reply = self._call("script.evaluate", expression=script, target=target, awaitPromise=False)
        return json.loads(reply["result"]["value"])

    def open(self, url):
        self._call("browsingContext.navigate", context=self._context, url=url, wait="complete")
        self.wait_until_idle()

    def wait_until_idle(self):
        deadline = time.monotonic() + TIMEOUT
        while self.evaluate("document.querySelector('.nngp')?.ariaBusy") != "false":
            assert time.monotonic() < deadline
            time.sleep(0.05)

    def drag(self, selector, start, end):
        box = self.evaluate(f"document.querySelector('{selector}').getBoundingClientRect()")
        y = round(box["y"] + box["height"] / 2)
        first, *rest = (
            {"type": "pointerMove", "x": round(box["x"] + fraction * box["width"]), "y": y}
            for fraction in (start, (start + end) / 2, end)
        )
        steps = [
            first,
            {"type": "pointerDown", "button": 0},
            *rest,
            {"type": "pointerUp", "button": 0},
        ]
        mouse = {"type": "pointer", "id": "mouse", "actions": steps}
        self._call("input.performActions", context=self._context, actions=[mouse])
        self.wait_until_idle()


@pytest.fixture
def firefox(find_program, tmp_path):
    (tmp_path / "user.js").write_text(PREFERENCES)
    command = [find_program("firefox-esr", "firefox"), "--headless", "--profile", tmp_path]
    with (
        run_server(
            command, port_flag="--remote-debugging-port", env={"HOME": str(tmp_path)}
        ) as agent,
        connect(f"ws://127.0.0.1:{agent.port}/session", max_size=None, proxy=None) as socket,
    ):
        yield Firefox(socket)


def test_every_page_opens_and_a_slider_drags(firefox, server):
    firefox.open(server.url)
    for path, page in PAGES.items():
        firefox.evaluate(f"document.querySelector('nav [data-link=\"{path}\"]').click()")
        firefox.wait_until_idle()
        assert firefox.evaluate("document.querySelector('h1').textContent") == page.question
        assert firefox.evaluate("document.querySelector('main [data-drawn]').clientHeight") > 100
    firefox.open(f"{server.url}/prior")
    before = firefox.evaluate(READ_CANVASES)
    firefox.drag("[type=range][data-name=sigma_w]", 0.2, 0.9)
    assert float(firefox.evaluate("new URL(location).searchParams.get('sigma_w')")) > 3
    assert firefox.evaluate(READ_CANVASES) != before
    assert firefox.errors == []


def test_formula_layout_here_and_in_chromium(firefox, visit, tmp_path):
    (tmp_path / "formulas.md").write_text(FORMULA_LESSON)
    with run_server([*NNGP_COMMAND, "--lessons", str(tmp_path)]) as server:
        firefox.open(url := f"{server.url}/?lesson=formulas")
        for browser in (firefox, visit(url).page):
            deadline = time.monotonic() + TIMEOUT
            while not (boxes := browser.evaluate(MEASURE_FORMULA)):
                assert time.monotonic() < deadline
            a, equals, _, _, _, _, _, c, next_equals, frame, d, parenthesis, _ = boxes
            assert equals["left"] == pytest.approx(next_equals["left"], abs=1)
            assert equals["bottom"] < next_equals["top"] + 1
            assert a["right"] == pytest.approx(c["right"], abs=2)
            assert frame["width"] > d["width"] + 4
            assert parenthesis["height"] > 50
