import gzip
import hashlib
import http.server
import io
import tarfile
import threading
from contextlib import suppress

import numpy as np
import pytest

from nngp_core.data import cifar
from nngp_core.data.download import MAX_FAILURES, fetch_cifar
from nngp_core.data.images import load
from nngp_core.errors import InputError
from nngp_core.runtime import progress

PART_BYTES = 2000


def create_archive():
    """Create a small archive in CIFAR-10's format. Label i has row i of its red plane at 255."""
    file, labels = io.BytesIO(), np.arange(10)
    with tarfile.open(fileobj=file, mode="w:gz") as tar:
        for name in cifar.BATCH_NAMES:
            pixels = np.random.default_rng(0).integers(0, 60, (10, 3, 32, 32), dtype=np.uint8)
            pixels[labels, 0, labels] = 255
            records = np.column_stack([labels.astype(np.uint8), pixels.reshape(10, -1)])
            entry = tarfile.TarInfo(f"{cifar.BATCH_DIRECTORY}/{name}")
            entry.size = records.size
            tar.addfile(entry, io.BytesIO(records.tobytes()))
    return file.getvalue()


ARCHIVE = create_archive()
DIGEST = hashlib.sha256(ARCHIVE).hexdigest()


class ArchiveHandler(http.server.BaseHTTPRequestHandler):
    """Redirects once, then applies the next of `server.faults` to each request."""

    def do_GET(self):
        if self.path != "/moved":
            self.send_headers(302, {"Location": "/moved"})
            return
        fault = self.server.faults.pop(0) if self.server.faults else None
        if isinstance(fault, tuple):
            self.send_headers(*fault[:2])
            self.wfile.write(fault[2])
            return
        start = 0 if fault == "no range" else int(self.headers["Range"][6:-1])
        self.server.offsets.append(start)
        if isinstance(fault, int) or start >= len(ARCHIVE):
            self.send_headers(fault or 416, {})
            return
        start -= 100 * (fault == "overlap")
        end = start + PART_BYTES if fault == "partial" else len(ARCHIVE)
        headers = {"Content-Range": f"bytes {start}-{end - 1}/{len(ARCHIVE)}"} if start else {}
        headers |= {} if fault == "no length" else {"Content-Length": end - start}
        self.send_headers(206 if start else 200, headers)
        is_cut = fault in ("cut", "stall", "no length")
        with suppress(ConnectionError):
            self.wfile.write(ARCHIVE[start : start + PART_BYTES if is_cut else end])
        if fault == "stall":
            self.server.stopped.wait()

    def send_headers(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), ArchiveHandler) as server:
        server.faults, server.offsets, server.stopped = [], [], threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.stopped.set()
        server.shutdown()


def fetch(server, directory, digest=DIGEST, timeout=10):
    url = f"http://127.0.0.1:{server.server_port}/archive"
    return fetch_cifar(directory, url, digest, timeout, retry_delay=0)


def test_fetch_then_load(server, tmp_path, monkeypatch):
    monkeypatch.setenv("NNGP_DATA_DIR", str(tmp_path / "data"))
    with pytest.raises(InputError, match="nngp fetch cifar10"):
        load("cifar10")
    fractions = []
    server.faults = ["cut"]
    with progress.listen(fractions.append):
        fetch(server, cifar.get_data_directory())
    assert 0 < fractions[0] < 1
    assert fractions[-1] == 1
    test = load("cifar10").test
    assert test.labels[3] == 3
    assert np.argwhere(test.pixels[3] == 255).tolist() == [[3, column, 0] for column in range(32)]


@pytest.mark.parametrize(
    ("faults", "offsets"),
    [
        (["cut"] * 6, [PART_BYTES * index for index in range(7)]),
        pytest.param(["stall"], [0, PART_BYTES], marks=pytest.mark.slow),
        (["cut", 503], [0, PART_BYTES, PART_BYTES]),
        (["cut", "no range"], [0, 0]),
        (["cut", "overlap"], [0, PART_BYTES]),
        (["cut", "partial"], [0, PART_BYTES, 2 * PART_BYTES]),
        (["no length", "no length"], [0, PART_BYTES, 2 * PART_BYTES]),
        (["cut", (200, {}, ARCHIVE[:10])], [0, PART_BYTES]),
        (["cut", (200, {"Content-Length": 0}, b"")], [0, PART_BYTES]),
        (["cut", (416, {"Content-Range": "bytes */10"}, b"")], [0, PART_BYTES]),
    ],
)
def test_resume_within_call(server, tmp_path, faults, offsets):
    server.faults = list(faults)
    fetch(server, tmp_path, timeout=1)
    assert server.offsets == offsets
    assert (tmp_path / cifar.ARCHIVE_NAME).read_bytes() == ARCHIVE


@pytest.mark.parametrize("statuses", [[404], [503] * MAX_FAILURES])
def test_resume_after_failure(server, tmp_path, statuses):
    server.faults = ["cut", *statuses]
    with pytest.raises(InputError, match=f"status {statuses[0]}. Fetch again to resume"):
        fetch(server, tmp_path)
    fetch(server, tmp_path)
    assert server.offsets[-1] == PART_BYTES
    assert cifar.is_present(tmp_path)


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        ((200, {}, b"<html>Log in</html>"), "login page"),
        ((200, {"Content-Type": "text/html"}, gzip.compress(b"Log in")), "login page"),
        ((206, {}, ARCHIVE), "Content-Range"),
        ((206, {"Content-Range": f"bytes 5000-5009/{len(ARCHIVE)}"}, bytes(10)), "Content-Range"),
    ],
    ids=["login page", "compressed login page", "no range", "later range"],
)
def test_wrong_response_keeps_bytes(server, tmp_path, response, cause):
    server.faults = ["cut", response]
    with pytest.raises(InputError, match=cause):
        fetch(server, tmp_path)
    assert [path.read_bytes() for path in tmp_path.glob("*.part")] == [ARCHIVE[:PART_BYTES]]


@pytest.mark.parametrize("threshold", [0, 1])
def test_resume_after_cancellation(server, tmp_path, threshold):
    def cancel(fraction):
        if fraction >= threshold:
            raise KeyboardInterrupt

    with progress.listen(cancel), pytest.raises(KeyboardInterrupt):
        fetch(server, tmp_path)
    fetch(server, tmp_path)
    assert server.offsets[1] > 0
    assert cifar.is_present(tmp_path)


def test_checksum_error(server, tmp_path):
    with pytest.raises(InputError, match="downloaded CIFAR-10 had a wrong checksum"):
        fetch(server, tmp_path, digest="0" * 64)
    assert not list(tmp_path.glob("*.part"))


def test_local_archive_without_request(server, tmp_path):
    (tmp_path / cifar.ARCHIVE_NAME).write_bytes(ARCHIVE)
    fetch(server, tmp_path)
    assert cifar.is_present(tmp_path)
    assert server.offsets == []


def test_damaged_local_archive_error(server, tmp_path):
    archive = tmp_path / cifar.ARCHIVE_NAME
    archive.write_bytes(ARCHIVE[:-1])
    with pytest.raises(InputError, match=f"{cifar.ARCHIVE_NAME} is damaged"):
        fetch(server, tmp_path)
    assert archive.read_bytes() == ARCHIVE[:-1]


def test_damaged_batch_error(server, tmp_path):
    (fetch(server, tmp_path) / "test_batch.bin").write_bytes(b"truncated")
    with pytest.raises(InputError, match=r"test_batch.bin is damaged"):
        cifar.read_images(tmp_path)
