"""The dashboard in one browser tab, driven as a user would."""

import json
import re
from html import escape
from urllib.parse import parse_qsl, urljoin, urlsplit

from axe_playwright_python.sync_playwright import Axe

from pages.views.catalog import PAGES
from tests.support.processes import go_to_link, wait_until_idle

# Streamlit probes under a page's path for its base path.
PROBE_PATTERN = re.compile(r"/\w+/_stcore/(health|host-config)")
CONNECTION_ERROR_PATTERN = re.compile(
    "net::ERR_|WebSocket|Client Error|disconnected|not responding"
)


def list_first_tab_links():
    """Return a link to each of Start's tabs, and to the first tab of every other page."""
    return [
        f"{path}?tab={tab.name}"
        for path, page in PAGES.items()
        for tab in (page.tabs[:1] if path else page.tabs)
    ]


def open_iframe(page, url, width=760, height=500, sandbox=None):
    """Load a host page at the origin of `url`, and return the User of its iframe, at `url`."""
    attributes = f'width={width} height={height} style="border:0"'
    attributes += f' sandbox="{sandbox}"' if sandbox else ""
    body = f'<body style="margin:0"><iframe src="{escape(url)}" {attributes}></iframe>'
    page.route("**/host-page", lambda route: route.fulfill(body=body, content_type="text/html"))
    page.goto(urljoin(url, "/host-page"), wait_until="domcontentloaded")
    return User(page.locator("iframe").element_handle().content_frame())


class User:
    def __init__(self, page):
        self.page, self.errors, self.hosts = page, [], set()
        self.is_disconnected = False  # a test sets it before it stops the server or the network
        page.on("pageerror", lambda error: self.errors.append(error))
        page.on("console", self._record_console_message)
        page.on("request", self._record_request)

    def _record_console_message(self, message):
        url = message.location.get("url", "")
        is_probe = "404" in message.text and PROBE_PATTERN.search(url)
        is_expected = self.is_disconnected and CONNECTION_ERROR_PATTERN.search(message.text)
        if message.type == "error" and not (is_probe or is_expected):
            self.errors.append(f"{message.text} {url}")

    def _record_request(self, request):
        if request.url.startswith("http"):
            self.hosts.add(urlsplit(request.url).hostname)

    def wait_until_idle(self):
        wait_until_idle(self.page)
        return self

    def wait_for_text(self, text):
        self.page.get_by_text(re.compile(re.escape(text))).first.wait_for()

    @property
    def path(self):
        return urlsplit(self.page.url).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.page.url).query, keep_blank_values=True))

    def get_region(self, name):
        return self.page.locator(f"[data-region={name}]")

    def get_text(self, region):
        return self.get_region(region).inner_text()

    def get_slider(self, name):
        return self.page.get_by_role("slider", name=f"({name})")

    def get_text_box(self, name):
        return self.page.locator(f"[type=text][data-name={name}]")

    def get_figure(self, name):
        return self.page.locator(f"[data-figure={name}]")

    def enter(self, name, text):
        self.get_text_box(name).fill(text)
        self.get_text_box(name).press("Enter")
        self.wait_until_idle()

    def click(self, name, role="button"):
        self.page.get_by_role(role, name=name, exact=True).click()
        self.wait_until_idle()

    def open_disclosure(self, label):
        self.page.locator("summary:visible", has_text=label).click()

    def go_to_page(self, name):
        navigation = self.page.get_by_role("navigation")
        link = navigation.get_by_role("link", name=name, exact=True)
        if not link.is_visible():
            navigation.locator("summary:visible").click()
        link.click()
        self.wait_until_idle()

    def go_to_link(self, url):
        go_to_link(self.page, url)
        return self

    def open_tab(self, url):
        tab = User(self.page.context.new_page())
        tab.page.goto(url)
        return tab.wait_until_idle()

    def reload(self):
        self.page.reload()
        return self.wait_until_idle()

    def block_storage(self):
        """Reload with storage denied, as in a cross-site iframe without third-party cookies."""
        script = """for (const name of ["localStorage", "sessionStorage", "caches"])
            Object.defineProperty(window, name, {
                get() { throw new DOMException("Access is denied", "SecurityError") } })"""
        self.page.add_init_script(script)
        self.reload()

    def read_canvases(self):
        """Return the pixels of the view's figures."""
        script = "canvases => canvases.map((canvas) => canvas.toDataURL())"
        return self.page.eval_on_selector_all("main [data-figure] canvas", script)

    def find_accessibility_violations(self):
        """Return the serious ones that axe finds."""
        violations = Axe().run(self.page, ".nngp").response["violations"]
        serious = (v for v in violations if v["impact"] in ("serious", "critical"))
        return [(violation["id"], violation["nodes"][0]["html"]) for violation in serious]

    def locate(self, figure, x, y):
        """Return the screen position at the fractions `x` and `y` of a figure's plot area."""
        canvas = self.get_figure(figure).locator("canvas")
        box, area = canvas.bounding_box(), canvas.get_attribute("data-area")
        area = json.loads(area) if area else box | {"x": 0, "y": 0}
        return (
            box["x"] + area["x"] + x * area["width"],
            box["y"] + area["y"] + (1 - y) * area["height"],
        )

    def locate_on_slider(self, name, fraction):
        box = self.get_slider(name).bounding_box()
        return box["x"] + fraction * box["width"], box["y"] + box["height"] / 2

    def drag(self, start, end):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=8)
        self.page.mouse.up()
        self.wait_until_idle()

    def swipe(self, start, end, hold_milliseconds=0):
        """Move a finger from `start` to `end`, with real touch events."""
        session = self.page.context.new_cdp_session(self.page)

        def touch(event_type, *positions):
            points = [{"x": x, "y": y} for x, y in positions]
            session.send("Input.dispatchTouchEvent", {"type": event_type, "touchPoints": points})

        touch("touchStart", start)
        self.page.wait_for_timeout(hold_milliseconds)
        for step in range(1, 11):
            touch("touchMove", [a + (b - a) * step / 10 for a, b in zip(start, end, strict=True)])
        self.page.wait_for_timeout(100)  # so that no fling follows
        touch("touchEnd")
        session.detach()
        self.wait_until_idle()

    def download(self, figure, file_format):
        self.get_figure(figure).locator("summary").click()
        with self.page.expect_download() as download:
            self.get_figure(figure).get_by_role("button", name=file_format).click()
        return download.value.path().read_bytes()

    def upload(self, content, name="data.csv"):
        file = {"name": name, "mimeType": "text/csv", "buffer": content}
        self.page.locator("[type=file]").set_input_files(file)
        self.wait_until_idle()
