"""The site that the installed wheel exports, on a plain file server, in Chromium.

Most tests share one tab, since Python takes seconds to start in it.
"""

import csv
import gzip
import http.server
import io
import re
import shutil
import subprocess
import threading
import time
import zipfile
from functools import partial
from itertools import chain
from urllib.parse import urlsplit

import numpy as np
import openpyxl
import pytest

from pages.model.context import Upload
from pages.render.downloads import format_csv
from pages.views.catalog import PAGES
from tests.support.browser import User, open_iframe
from tests.support.processes import NNGP_COMMAND
from tests.support.views import evaluate_link, get_figure, get_readout

pytestmark = pytest.mark.slow

SITE_PATH = "course/demo/"
LESSON = r"""# A lecturer's lesson

## The recursion
link: /kernel?tab=layers&activation=linear&depth=3&sigma_w=1&sigma_b=1&x1=0.5&x2=1
Each layer adds $\sigma_b^2$. ![A square](figures/square.svg)
predict: What is the last covariance?
check: Last layer’s K(x₁, x₂) within 0.02
"""
SQUARE = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'
ROWS = [("day", "height"), *((day, (day * 7) % 5 + day / 3) for day in range(12))]
SMALLER_QUERIES = {"uncertainty": "tab=examples&train=200"}  # the default takes long in a browser
MNIST_LINK = "uncertainty?tab=error&train=300&test=500"


class FileHandler(http.server.SimpleHTTPRequestHandler):
    def guess_type(self, path):
        """Know only the types that every host does."""
        is_common = path.endswith((".html", ".css", ".js"))
        return super().guess_type(path) if is_common else "application/octet-stream"

    def do_GET(self):
        if self.path.endswith("bundle.zip"):
            self.server.is_python_available.wait()
        self.server.requested_paths.append(self.path)
        match self.server.failures.get(self.path.rpartition("/")[2]):
            case "missing":
                self.send_error(404)
            case "truncated":
                self.send_response(200)
                self.send_header("Content-Length", "1000")
                self.end_headers()
            case _:
                super().do_GET()

    def log_message(self, *_):
        pass


class FileServer(http.server.ThreadingHTTPServer):
    """The standard library's server. A test can delay Python's download, or go offline."""

    def __init__(self, directory):
        super().__init__(("127.0.0.1", 0), partial(FileHandler, directory=directory))
        self.url = f"http://127.0.0.1:{self.server_port}/{SITE_PATH}"
        self.requested_paths, self.is_online = [], True
        self.failures = {}  # "missing" or "truncated", by file name
        self.is_python_available = threading.Event()

    def verify_request(self, *_):
        return self.is_online

    def handle_error(self, *_):
        """Ignore the connections that a closing tab resets."""


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("static")
    (directory / "lessons" / "figures").mkdir(parents=True)
    (directory / "lessons" / "own.md").write_text(LESSON, encoding="utf-8")
    (directory / "lessons" / "notes.md").write_text("# Private notes\n## Exam")
    (directory / "lessons" / "figures" / "square.svg").write_text(SQUARE)
    return directory


@pytest.fixture(scope="module")
def export_site(installed_wheel, directory, find_program):
    find_program("npm")
    arguments = ["export", directory / "www" / SITE_PATH, "--lessons", directory / "lessons"]
    return partial(subprocess.run, [*NNGP_COMMAND, *arguments], cwd=installed_wheel, check=True)


@pytest.fixture(scope="module")
def site(export_site, directory):
    export_site()
    with FileServer(directory / "www") as server:
        server.is_python_available.set()
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def user(browser, site):
    context = browser.new_context(viewport={"width": 1366, "height": 768})
    user = User(context.new_page())
    context.on("request", lambda request: user.hosts.add(urlsplit(request.url).hostname))
    user.page.goto(f"{site.url}?tab=network")
    yield user.wait_until_idle()
    context.close()
    assert user.errors == []
    assert user.hosts - {None} == {"127.0.0.1"}


@pytest.fixture
def early_user(browser, site):
    """A new visitor, whose Python cannot start until the test makes it available."""
    site.is_python_available.clear()
    with browser.new_context(service_workers="block") as context:
        yield User(context.new_page())
    site.is_python_available.set()


def open_link(user, site, link):
    user.go_to_link(site.url + link)


def parse_csv(text):
    """Return the text cells and the numeric cells."""
    labels, numbers = [], []
    for cell in chain.from_iterable(csv.reader(io.StringIO(text))):
        try:
            numbers.append(float(cell))
        except ValueError:
            labels.append(cell)
    return labels, numbers


def check_numbers(user, upload=None):
    """Check that each figure's CSV download equals that of the same link, evaluated natively."""
    url = urlsplit(user.page.url)
    view = evaluate_link(f"{url.path.removeprefix(f'/{SITE_PATH}')}?{url.query}", upload=upload)
    assert view.figures
    for figure in view.figures:
        expected_labels, expected_numbers = parse_csv(format_csv(figure))
        labels, numbers = parse_csv(user.download(figure.name, "CSV").decode())
        np.testing.assert_allclose(numbers, expected_numbers, 1e-6, 1e-6, err_msg=figure.name)
        np.testing.assert_array_equal(labels, expected_labels)


def count_cached_files(user, pattern):
    script = """async (pattern) => {
        const opened = await Promise.all((await caches.keys()).map((name) => caches.open(name)));
        const requests = await Promise.all(opened.map((cache) => cache.keys()));
        return requests.flat().filter((request) => request.url.includes(pattern)).length;
    }"""
    return user.page.evaluate(script, pattern)


def wait_until(user, condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        user.page.wait_for_timeout(100)


def wait_for_cached_files(user, pattern, expected_count):
    wait_until(user, lambda: count_cached_files(user, pattern) == expected_count)


def reload_offline(user, site):
    user.page.wait_for_function("navigator.serviceWorker.controller !== null")
    user.is_disconnected = True
    user.page.context.new_cdp_session(user.page).send("Network.clearBrowserCache")
    site.is_online = False
    user.page.reload()
    user.wait_until_idle()


def test_prerendered_frame_and_early_input(early_user, site, directory):
    site.requested_paths.clear()
    early_user.page.goto(f"{site.url}prior")
    early_user.page.locator("main [data-figure] canvas").first.wait_for()
    assert "Starting Python" in early_user.get_text("status")
    assert early_user.get_text("preview") == ""
    early_user.get_text_box("depth").fill("7")
    early_user.get_text_box("depth").press("Enter")
    site.is_python_available.set()
    early_user.wait_until_idle()
    assert early_user.query["depth"] == "7"
    assert early_user.get_text("status") == ""

    files = {directory / "www" / path.lstrip("/") for path in site.requested_paths}
    contents = [(file / "index.html" if file.is_dir() else file).read_bytes() for file in files]
    assert sum(len(gzip.compress(content, 6)) for content in contents) < 11.5e6
    assert not re.search("mnist|openpyxl|dateutil|job-worker|service-w", str(site.requested_paths))


def test_other_settings_show_a_marked_preview(early_user, site):
    early_user.page.goto(f"{site.url}kernel?tab=layers&depth=7")
    early_user.wait_for_text("% downloaded, about ")
    assert early_user.get_figure("activated").is_visible()
    assert early_user.get_text("preview").startswith("Preview with the default settings")
    site.is_python_available.set()
    assert early_user.wait_until_idle().get_text("preview") == ""
    assert "of 7" in early_user.get_figure("heatmap").inner_text()


def test_course_is_stepped_and_resumed_before_python_starts(early_user, site):
    early_user.page.goto(f"{site.url}?lesson=course&step=5")
    early_user.page.locator("[data-key=next]").click()
    early_user.page.get_by_role("button", name="Its weights and biases").click()
    early_user.page.locator("[data-key=next]").click()
    early_user.wait_for_text("Question 2")
    site.is_python_available.set()
    early_user.wait_until_idle().click("← Back")
    assert "Correct." in early_user.get_text("lesson")
    site.is_python_available.clear()
    early_user.page.goto(site.url)
    early_user.wait_for_text("Question 1")


def test_pages_and_tabs_open_before_python_starts(early_user, site):
    early_user.page.goto(site.url)
    early_user.page.get_by_role("navigation").get_by_role("link", name="Start").click()
    early_user.page.get_by_role("tab", name="Widen").click()
    early_user.get_figure("running_sums").wait_for()
    assert early_user.get_text("preview") == ""
    site.is_python_available.set()
    assert early_user.wait_until_idle().query["tab"] == "widen"


def test_pad_shows_ink_and_fetches_few_images(early_user, site):
    early_user.page.goto(site.url)
    early_user.wait_for_text("% downloaded")
    blank = early_user.read_canvases()
    early_user.page.mouse.move(*early_user.locate("pad", 0.52, 0.85))
    early_user.page.mouse.down()
    early_user.page.mouse.move(*early_user.locate("pad", 0.48, 0.15), steps=8)
    early_user.page.mouse.up()
    assert early_user.read_canvases() != blank
    site.requested_paths.clear()
    site.is_python_available.set()
    assert "It reads 1" in early_user.wait_until_idle().get_text("announcement")
    assert 0 < len(set(re.findall(r"(?:train|t10k)-\d+", str(site.requested_paths)))) <= 3


def test_embed_fetches_only_what_it_shows(early_user, site):
    site.requested_paths.clear()
    frame = open_iframe(early_user.page, f"{site.url}kernel/?embed=true&figure=draws")
    frame.get_figure("draws").wait_for()
    assert frame.page.locator("main [data-figure]").count() == 1
    site.is_python_available.set()
    frame.wait_until_idle()
    assert not re.search("mnist|recorded|job-worker|service-w|vega", str(site.requested_paths))


@pytest.mark.parametrize("path", [path for path in PAGES if path != "training"])
def test_page_numbers(user, site, path):
    open_link(user, site, f"{path}?{SMALLER_QUERIES.get(path, 'lesson=')}")
    assert user.page.title().startswith(PAGES[path].name)
    check_numbers(user)


def test_every_default_view_opens(user, site):
    for path, page in PAGES.items():
        for tab in page.tabs:
            open_link(user, site, f"{path}?tab={tab.name}")
            assert user.page.locator("[data-region=panel] .alert").count() == 0, tab.name


def test_training_page_gp_numbers(user, site):
    """The networks are not compared: training amplifies each platform's float32 rounding."""
    link = "training?tab=watch&width=10&time=100"
    open_link(user, site, link)
    expected_text = format_csv(get_figure(evaluate_link(link), "ensemble"))
    actual, expected = (
        parse_csv("\n".join(line for line in text.splitlines() if "GP" in line))[1]
        for text in (user.download("ensemble", "CSV").decode(), expected_text)
    )
    assert expected
    np.testing.assert_allclose(actual, expected, 1e-6, 1e-6)


def test_navigation_keeps_python_running(user):
    session_worker = user.page.workers[0]
    user.go_to_page("Kernel")
    assert user.path == f"/{SITE_PATH}kernel/"
    assert session_worker in user.page.workers


@pytest.mark.parametrize("path", ["", "kernel/"])
def test_shared_links(user, site, path):
    open_link(user, site, f"{path}?depth=2")
    user.page.locator("[data-command=share]").first.dispatch_event("click")
    user.page.locator("dialog input[readonly]").first.wait_for()
    link, *embeds = [field.input_value() for field in user.page.locator("dialog [readonly]").all()]
    user.page.keyboard.press("Escape")
    assert link.startswith(f"{site.url}{path}?")
    assert embeds
    assert all(f'src="{site.url}{path}?' in embed for embed in embeds)


def test_prerendered_menu_omits_notes(site, directory):
    (path,) = (directory / "www").rglob("previews-*/0.bin")
    frame = gzip.decompress(path.read_bytes())
    assert b"lesson=own" in frame
    assert b"lesson=notes" not in frame


def test_drag(user, site):
    open_link(user, site, "kernel?tab=heatmap&sigma_w=1")
    user.drag(user.locate_on_slider("sigma_w", 0.25), user.locate_on_slider("sigma_w", 0.75))
    assert float(user.query["sigma_w"]) > 2
    check_numbers(user)


def test_lesson(user):
    user.open_disclosure("Lessons")
    user.click("A lecturer's lesson", role="link")
    card = user.get_region("lesson")
    assert card.locator("math").count() == 1
    assert card.locator("img").evaluate("image => image.naturalWidth") == 9
    card.get_by_label("Your answer").fill("4.5")
    user.reload()
    user.click("Check")
    assert "Correct." in card.inner_text()
    user.click("Leave")


def create_workbook():
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    for row in ROWS:
        workbook.active.append(row)
    workbook.save(file)
    return Upload("growth.xlsx", file.getvalue())


def create_dated_text():
    lines = [f"{day + 10} May 2020;{height:.2f}" for day, height in ROWS[1:]]
    return Upload("growth.csv", "\n".join(["Tag;Höhe über Grund", *lines]).encode("cp1252"))


@pytest.mark.parametrize("create_upload", [create_workbook, create_dated_text])
def test_upload(user, site, create_upload):
    upload = create_upload()
    open_link(user, site, "regression?tab=data")
    user.upload(upload.content, upload.name)
    check_numbers(user, upload)


def test_upload_survives_reload_until_forgotten(user, site):
    open_link(user, site, "regression?tab=data")
    user.upload(b"a,b\n" + b"1,2\n2,5\n4,3\n" * 20_000, "long.csv")  # a job worker reads it
    assert "long.csv: Read 60,000 rows" in user.reload().get_text("caption")
    job_workers = [worker for worker in user.page.workers if "job-worker" in worker.url]
    assert job_workers
    user.click("Forget this data")
    wait_until(user, lambda: not set(job_workers) & set(user.page.workers))
    assert "The example" in user.get_text("caption")


def test_mnist_classification(user, site):
    open_link(user, site, MNIST_LINK)
    assert get_readout(evaluate_link(MNIST_LINK), "Accuracy").text in user.get_text("readouts")
    check_numbers(user)


@pytest.mark.parametrize("query", ["dataset=cifar10", "train=3000"])
def test_oversized_work_refers_to_server(user, site, query):
    open_link(user, site, f"uncertainty?tab=error&{query}")
    assert "for a browser" in user.get_text("panel")
    install, start, link = user.get_region("panel").get_by_role("textbox").all()
    assert "pip install" in install.input_value()
    assert start.input_value() == "nngp"
    assert query in link.input_value()
    assert user.get_region("panel").evaluate("e => e.scrollWidth <= e.clientWidth")


@pytest.mark.parametrize(
    ("name", "failure"),
    [
        ("bundle.zip", "truncated"),
        ("python_stdlib.zip", "missing"),
        ("pyodide.asm.wasm", "truncated"),
        ("pyodide.asm.js", "missing"),
        ("session-worker.js", "missing"),
        ("plotly.min.js", "missing"),
        ("layout.css", "missing"),
    ],
)
def test_failed_download_is_named(early_user, site, monkeypatch, name, failure):
    monkeypatch.setitem(site.failures, name, failure)
    if name == "bundle.zip":
        site.is_python_available.set()
    early_user.page.goto(site.url)
    early_user.wait_for_text(f"{name} could not be downloaded")
    assert "connection to Python" not in early_user.get_text("status")


def test_failed_download_is_retried(early_user, site, monkeypatch):
    monkeypatch.setitem(site.failures, "pyodide.js", "missing")
    site.is_python_available.set()
    early_user.page.goto(f"{site.url}prior/?depth=7")
    early_user.wait_for_text("Python could not start: pyodide.js could not be downloaded. Trying")
    site.failures["pyodide.js"] = None
    assert early_user.wait_until_idle().get_text_box("depth").input_value() == "7"
    assert early_user.get_text("status") == ""


def test_unsupported_browser_gets_message(early_user, site):
    early_user.page.add_init_script("delete String.prototype.isWellFormed")
    early_user.page.goto(site.url, wait_until="commit")
    early_user.wait_for_text("needs a newer browser")


def test_file_url_gets_message(early_user, site, directory):
    path = directory / "www" / SITE_PATH / "index.html"
    early_user.page.goto(path.as_uri(), wait_until="commit")
    early_user.wait_for_text("needs a web server")


def test_iframe_without_same_origin_names_the_flag(early_user, site):
    frame = open_iframe(early_user.page, site.url, sandbox="allow-scripts")
    frame.wait_for_text("allow-same-origin")


def test_firefox_starts_changes_settings_and_runs_a_job(firefox, site):
    firefox.open(f"{site.url}prior/")
    assert firefox.get_text("status") == ""
    canvases = firefox.read_canvases()
    firefox.drag("[type=range][data-name=sigma_w]", 0.2, 0.9)
    assert float(firefox.evaluate("new URL(location).searchParams.get('sigma_w')")) > 3
    assert firefox.read_canvases() != canvases

    link = "uncertainty?tab=error&train=1100&test=500"
    firefox.evaluate(f"history.pushState(null, '', '{site.url}{link}')")
    firefox.evaluate("dispatchEvent(new Event('popstate'))")
    firefox.wait_until("document.querySelector('[data-region=progress] progress') !== null")
    firefox.wait_until_idle()
    assert get_readout(evaluate_link(link), "Accuracy").text in firefox.get_text("readouts")
    assert firefox.errors == []


def test_long_job_is_stopped(user, site):
    open_link(user, site, MNIST_LINK)
    user.enter("depth", "5")  # ensures that a job worker is loaded
    script = "url => { history.pushState(null, '', url); dispatchEvent(new Event('popstate')) }"
    user.page.evaluate(script, f"{site.url}uncertainty/?tab=error&train=2000&test=10000")
    user.wait_for_text("Computing, ")
    workers = set(user.page.workers)
    open_link(user, site, "kernel?tab=heatmap")
    assert user.get_text("progress") == ""
    wait_until(user, lambda: workers - set(user.page.workers))
    (terminated,) = workers - set(user.page.workers)
    assert terminated.url.endswith("/job-worker.js")


def test_downloads_need_no_plotly_package(user, site, directory):
    open_link(user, site, "kernel?tab=pair&domain=mnist")
    assert user.download("heatmap", "SVG").count(b"data:image/png") > 10
    assert b"Plotly.newPlot" in user.download("heatmap", "HTML")
    (bundle,) = (directory / "www").rglob("bundle.zip")
    names = zipfile.ZipFile(bundle).namelist()
    assert [name for name in names if name.startswith(("plotly", "nngp_core/figures"))] == []


def test_offline_reload(user, site, monkeypatch):
    monkeypatch.setattr(site, "is_online", True)  # restores it
    open_link(user, site, MNIST_LINK)
    assert count_cached_files(user, "/") == 0
    user.page.once("dialog", lambda dialog: dialog.accept())
    user.click("Save offline")
    user.wait_for_text("Saved offline")
    reload_offline(user, site)
    check_numbers(user)


def test_new_export_replaces_cached_site(user, site, export_site, directory, monkeypatch):
    monkeypatch.setattr(site, "is_online", True)  # restores it
    open_link(user, site, "kernel?tab=heatmap")
    wait_for_cached_files(user, "bundle.zip", 1)
    (old_bundle,) = (directory / "www").rglob("bundle.zip")
    shutil.rmtree(directory / "lessons" / "figures")
    (directory / "lessons" / "own.md").write_text(
        "# A revised lesson\npublish: yes\n\n## Start\nNew text.\n"
    )
    export_site()
    user.page.reload()
    assert "A revised lesson" in user.wait_until_idle().get_region("lessons").text_content()
    wait_for_cached_files(user, old_bundle.parent.name, 0)
    reload_offline(user, site)
    assert "A revised lesson" in user.get_region("lessons").text_content()
