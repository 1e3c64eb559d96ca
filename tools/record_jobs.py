"""Record the background jobs of each tab's default view and of each step of the course."""

import argparse
import gzip
import hashlib
import io
import pickle
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import Any, override

import numpy as np

from nngp_core.runtime.parallel import single_threaded_blas
from nngp_core.runtime.paths import ASSETS
from pages.hosts.browser import LIMITS
from pages.model import recorded
from pages.model.context import HostLimits, RenderContext
from pages.model.jobs import Cost, Job, JobClient, JobRequest
from pages.model.lessons.lesson import COURSE_NAME
from pages.model.links import Query
from pages.model.migration import open_link
from pages.model.page import TAB
from pages.scheduler.base import InlineScheduler, iterate_results
from pages.session.lessons.library import load_library
from pages.views.catalog import PAGES

# The fit's Cholesky factor is 4 MB, and a label would suggest that a drawing's reading is recorded.
EXCLUDED_FUNCTIONS = {"_fit_classifier", "_compute_test_variances"}
# The last is a phone, on which a light job would time out and wait for a worker to start.
HOSTS = (HostLimits(), LIMITS, replace(LIMITS, slowdown=2 * LIMITS.slowdown))
PICKLE_PROTOCOL = 4  # protocol 5 pickles arrays with a function whose signature NumPy changes
MIN_SHARED_BYTES = 100_000  # of a pixel array that gets its own file
PIXEL_FILE_PATTERN = re.compile(rb"pixels-\w{12}\.pickle\.gz")

type ResultSource = Callable[[str, JobRequest], object]  # takes the file's name and its request


class _PortablePickler(pickle.Pickler):
    """Stores int64 arrays as `intp`, and each large pixel array once for all results."""

    @override
    def reducer_override(self, obj: object) -> Any:
        if not isinstance(obj, np.ndarray):
            return NotImplemented
        if obj.dtype == np.int64:  # 32-bit Pyodide rejects int64 counts and indices
            return np.asarray, (obj.astype(np.int32, casting="same_value"), "intp")
        if obj.dtype == np.uint8 and obj.nbytes >= MIN_SHARED_BYTES:
            content = pickle.dumps(obj, PICKLE_PROTOCOL)
            name = f"pixels-{hashlib.sha256(content).hexdigest()[:12]}.pickle.gz"
            _write_file(name, content)
            return recorded.load_file, (name,)
        return NotImplemented


class _RecordingScheduler(InlineScheduler):
    """Takes the results of background jobs from `get_result`, and lists their requests."""

    def __init__(self, get_result: ResultSource, requests: dict[str, JobRequest]) -> None:
        super().__init__()
        self._get_result, self._requests = get_result, requests

    @override
    def start(self, job: Job) -> None:
        request = job.request
        is_excluded = request.owner or request.function.__name__ in EXCLUDED_FUNCTIONS
        if is_excluded or (request.cost == Cost.LIGHT and not request.streams):
            self.run(job)
            return
        name = recorded.build_file_name(request.function, request.args)
        self._requests[name] = request
        self.publish(job, self._get_result(name, request))
        self.finish(job)


def list_views() -> Iterator[tuple[str, Query]]:
    """Yield the page's path and the query of each view that is recorded."""
    for path, page in PAGES.items():
        yield from ((path, {TAB: tab.name}) for tab in page.tabs)
    for step in load_library([ASSETS / "lessons"], PAGES).lessons[COURSE_NAME].steps:
        if step.page_path is not None:
            yield step.page_path, step.build_query()
            yield step.page_path, step.build_query(is_revealed=True)


def collect_requests(get_result: ResultSource) -> dict[str, JobRequest]:
    """Evaluate each view on each host. Return the requests to record, by their files' names."""
    requests: dict[str, JobRequest] = {}
    for path, query in list_views():
        for limits in HOSTS:
            # A new scheduler, since a view may request less if it finds a cached result.
            jobs = JobClient(_RecordingScheduler(get_result, requests), path, deadline=0.0)
            page, state, _ = open_link(PAGES, path, query)
            page.get_tab(state).build_view(state.with_context(RenderContext(jobs, limits)))
    return requests


def compute_result(request: JobRequest) -> object:
    with single_threaded_blas():  # as on the server
        *_, result = iterate_results(request)
    return result


def write_result(name: str, result: object) -> None:
    stream = io.BytesIO()
    _PortablePickler(stream, PICKLE_PROTOCOL).dump(result)
    _write_file(name, stream.getvalue())


def _write_file(name: str, content: bytes) -> None:
    (recorded.DIRECTORY / name).write_bytes(gzip.compress(content, 9, mtime=0))


def list_required_files(result_names: Collection[str]) -> list[str]:
    """Return `result_names` and the names of the pixel files that they refer to, sorted."""
    names = set(result_names)
    for name in result_names:
        content = gzip.decompress((recorded.DIRECTORY / name).read_bytes())
        names.update(match.decode() for match in PIXEL_FILE_PATTERN.findall(content))
    return sorted(names)


def record_results(recomputes_all: bool) -> None:
    """Write the missing results and the index, and delete the files that no view requests."""
    directory = recorded.DIRECTORY
    current_names = set() if recomputes_all else {path.name for path in directory.iterdir()}

    def get_result(name: str, request: JobRequest) -> object:
        if name not in current_names:
            print(f"Recording {name}", flush=True)
            write_result(name, compute_result(request))
            current_names.add(name)
        return recorded.load_file(name)

    names = list_required_files(collect_requests(get_result))
    for path in directory.glob("*.pickle.gz"):
        if path.name not in names:
            path.unlink()
    (directory / recorded.INDEX_NAME).write_text("\n".join([*names, ""]), encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="also recompute the existing files")
    record_results(parser.parse_args().all)
