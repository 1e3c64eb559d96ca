"""The recorded results: that they are current and complete, and when a session shows them."""

import dataclasses
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

from nngp_core import InputError, Network, kernel
from nngp_core.data.images import Images
from pages.hosts.browser import LIMITS
from pages.model import recorded
from pages.model.context import HostLimits
from pages.model.jobs import Cost
from pages.model.links import build_link
from pages.views.catalog import PAGES
from tests.support.session import Client, DeferredScheduler
from tools import record_jobs

LINK = "width?tab=distance"  # a heavy job, and no other in the background
MAX_TOTAL_BYTES = 4e6


def read_result(name, request=None):
    path = recorded.DIRECTORY / name
    assert path.exists(), f"A default view requests {name}, which is missing. Run `make record`."
    return recorded.load_file(name)


@pytest.fixture(scope="module")
def requests():
    return record_jobs.collect_requests(read_result)


def open_client(link, limits=None):
    """Return a client whose background jobs never run, and their queue."""
    scheduler = DeferredScheduler()
    return Client(PAGES, link, scheduler, limits=limits or HostLimits()), scheduler.queue


def iterate_leaves(value):
    if isinstance(value, Images):
        value = value.pixels, value.labels
    elif dataclasses.is_dataclass(value):
        value = [getattr(value, field.name) for field in dataclasses.fields(value)]
    elif isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, tuple | list):
        for item in value:
            yield from iterate_leaves(item)
    else:
        yield value


def check_result(actual, expected, name):
    message = f"{name} is out of date. Delete it and run `make record`."
    for leaf, expected_leaf in zip(iterate_leaves(actual), iterate_leaves(expected), strict=True):
        if np.asarray(leaf).dtype.kind == "f":
            assert_allclose(leaf, expected_leaf, 1e-5, 1e-7, err_msg=message)
        else:
            assert np.array_equal(leaf, expected_leaf), message


@pytest.mark.slow
def test_files_are_those_that_views_request(requests):
    names = {path.name for path in recorded.DIRECTORY.iterdir()} - {recorded.INDEX_NAME}
    expected = set(record_jobs.list_required_files(requests))
    assert names == expected, "A file is no longer requested. Run `make record`."


@pytest.mark.slow
def test_index_lists_the_requested_files(requests):
    names = (recorded.DIRECTORY / recorded.INDEX_NAME).read_text().split()
    expected = record_jobs.list_required_files(requests)
    assert names == expected, "The index is out of date. Run `make record`."


@pytest.mark.slow
def test_medium_jobs_reproduce_their_recordings(requests):
    names = [name for name, request in requests.items() if request.cost == Cost.MEDIUM]
    assert names
    for name in names:
        check_result(read_result(name), record_jobs.compute_result(requests[name]), name)


@pytest.mark.slow
@pytest.mark.parametrize("limits", [HostLimits(), LIMITS], ids=["server", "static"])
def test_sessions_queue_no_background_job_but_the_excluded(limits):
    queued_names = set()
    for path, query in record_jobs.list_views():
        _, queue = open_client(build_link(path, query), limits)
        # A light job is queued only if the machine is slow; a count of 0 is a prefetch.
        jobs = (job for job in queue if job.request.cost > Cost.LIGHT and job.required_count)
        queued_names |= {job.request.function.__name__ for job in jobs}
    assert queued_names <= record_jobs.EXCLUDED_FUNCTIONS, "Run `make record`."


def test_total_size_is_bounded():
    assert sum(path.stat().st_size for path in recorded.DIRECTORY.iterdir()) < MAX_TOTAL_BYTES


@pytest.mark.parametrize("limits", [HostLimits(), LIMITS], ids=["server", "static"])
def test_default_view_is_finished_and_labelled_without_a_job(limits):
    client, queue = open_client(LINK, limits)
    assert queue == []
    assert client.session.view.figures
    assert "recorded results" in client.get_text("recorded")


def test_changed_setting_starts_a_job_and_removes_the_label():
    client = Client(PAGES, "architecture?tab=attention", limits=HostLimits())
    assert "recorded results" in client.get_text("recorded")
    figures = client.session.view.figures
    client.change(seed=1)
    assert client.get_text("recorded") == ""
    assert not np.array_equal(client.session.view.figures[0].marks[0].y, figures[0].marks[0].y)


def test_stale_recorded_view_keeps_its_label():
    client, queue = open_client(LINK)
    client.change(sigma_w=1.1)
    assert len(queue) == 1
    assert client.reply["isStale"]
    assert "recorded results" in client.get_text("recorded")


def test_pending_view_of_another_tab_has_no_label():
    client, _ = open_client(LINK)
    client.navigate("width?tab=bayes&seed=1")
    assert client.get_text("recorded") == ""


def test_host_can_disable_recordings():
    _, queue = open_client(LINK, HostLimits(uses_recordings=False))
    assert len(queue) == 1


@pytest.mark.parametrize("error", [OSError, InputError])
def test_failed_download_starts_the_job(monkeypatch, error):
    def fail_to_open(name):
        raise error("offline")

    recorded.load_file.cache_clear()
    monkeypatch.setattr(recorded, "open_recorded_file", fail_to_open)
    client, queue = open_client(LINK)
    assert len(queue) == 1
    assert client.get_text("recorded") == ""


def test_file_name_ignores_rounding_but_not_a_changed_argument():
    name = recorded.build_file_name(kernel, (Network(), (0.3, 1.0)))
    assert recorded.build_file_name(kernel, (Network(), (0.1 + 0.2, np.float64(1)))) == name
    assert recorded.build_file_name(kernel, (Network(), (0.300001, 1.0))) != name
    assert recorded.build_file_name(kernel, (Network(depth=4), (0.3, 1.0))) != name


@pytest.mark.slow
def test_file_name_is_equal_in_another_process():
    code = """if True:
        from nngp_core import Network, kernel
        from pages.model.recorded import build_file_name
        print(build_file_name(kernel, (Network(), "mnist")))"""
    name = subprocess.check_output([sys.executable, "-c", code], text=True).strip()
    assert name == recorded.build_file_name(kernel, (Network(), "mnist"))


def test_results_share_one_file_of_equal_pixels(tmp_path, monkeypatch):
    monkeypatch.setattr(recorded, "DIRECTORY", tmp_path)
    pixels = np.random.default_rng(0).integers(256, size=(200, 28, 28), dtype=np.uint8)
    for name in ("first", "second"):
        record_jobs.write_result(name, Images(pixels.copy(), np.arange(200)))
    names = record_jobs.list_required_files(["first", "second"])
    assert sorted(path.name for path in tmp_path.iterdir()) == names
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 1.1 * pixels.nbytes
    assert np.array_equal(recorded.load_file("second").pixels, pixels)


def test_recording_is_incremental_and_deletes_unused_files(tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr(recorded, "DIRECTORY", tmp_path)
    monkeypatch.setattr(record_jobs, "list_views", lambda: [("architecture", {"tab": "attention"})])
    compute_result = record_jobs.compute_result
    monkeypatch.setattr(
        record_jobs, "compute_result", lambda r: calls.append(r) or compute_result(r)
    )
    record_jobs.record_results(recomputes_all=False)
    (tmp_path / "unused.pickle.gz").touch()
    record_jobs.record_results(recomputes_all=False)
    assert len(calls) == 1
    assert [path.name for path in tmp_path.glob("*.gz")] == (
        (tmp_path / recorded.INDEX_NAME).read_text().split()
    )
    record_jobs.record_results(recomputes_all=True)
    assert len(calls) == 2
