"""Resumable download and extraction of CIFAR-10. The browser host does not load this module."""

import hashlib
import tarfile
import tempfile
import time
from http import HTTPStatus
from pathlib import Path

import requests
import urllib3
from filelock import FileLock, Timeout

from nngp_core.data import cifar
from nngp_core.errors import InputError
from nngp_core.runtime import progress

CHUNK_BYTES = 2**18
MAX_FAILURES = 4  # consecutive attempts that add no bytes


def fetch_cifar(
    directory: Path,
    url: str = cifar.URL,
    sha256: str = cifar.SHA256,
    timeout: float = 30.0,
    retry_delay: float = 1.0,
) -> Path:
    """Extract the batches into `directory`, from an archive already there or else from `url`.

    An interrupted download is kept, and the next call resumes it. Returns the batch directory.
    Raises InputError if the archive is damaged or the server keeps failing.
    """
    archive = directory / cifar.ARCHIVE_NAME
    if not cifar.is_present(directory):
        directory.mkdir(parents=True, exist_ok=True)
        lock = FileLock(directory / f"{archive.name}.lock")
        _acquire_lock(lock)
        try:
            if not cifar.is_present(directory):  # another process may have finished meanwhile
                _obtain_archive(archive, url, sha256, timeout, retry_delay)
                _extract_batches(archive, directory)
        finally:
            lock.release()
    progress.report(1.0)
    return directory / cifar.BATCH_DIRECTORY


def _acquire_lock(lock: FileLock) -> None:
    """Wait for any other download into the same directory, while remaining cancellable."""
    while True:
        try:
            lock.acquire(timeout=0.5)
            return
        except Timeout:
            progress.report(0.0)


def _obtain_archive(
    archive: Path, url: str, sha256: str, timeout: float, retry_delay: float
) -> None:
    if archive.exists():
        if _compute_sha256(archive) != sha256:
            raise InputError(
                f"{archive} is damaged or incomplete: its checksum is wrong. Replace it with "
                f"{url}, or delete it and fetch again."
            )
        return
    partial = archive.with_name(f"{archive.name}.part")
    remedy = f"or download {url} some other way and save it as {archive}."
    if cause := _download_with_retries(url, partial, timeout, retry_delay):
        raise InputError(
            f"CIFAR-10 could not be downloaded: {cause}. Fetch again to resume, {remedy}"
        )
    if _compute_sha256(partial) != sha256:
        partial.unlink()
        raise InputError(f"The downloaded CIFAR-10 had a wrong checksum. Fetch again, {remedy}")
    partial.replace(archive)


def _download_with_retries(url: str, path: Path, timeout: float, retry_delay: float) -> str | None:
    """Complete `path`, and return None or the cause of the last failure."""
    failure_count, largest_size = 0, _get_size(path)
    while True:
        try:
            status = _download_remainder(url, path, timeout)
            if status is None:
                return None
            cause = f"the server answered with status {status}"
            if status < HTTPStatus.INTERNAL_SERVER_ERROR and status != HTTPStatus.TOO_MANY_REQUESTS:
                return cause
        except requests.Timeout, urllib3.exceptions.TimeoutError:
            cause = f"the server sent nothing for {timeout:g} seconds"
        except requests.RequestException, urllib3.exceptions.HTTPError:
            cause = "the connection failed or was closed early"
        failure_count = 0 if _get_size(path) > largest_size else failure_count + 1
        largest_size = max(largest_size, _get_size(path))
        if failure_count == MAX_FAILURES:
            return cause
        time.sleep(retry_delay * failure_count)


def _download_remainder(url: str, path: Path, timeout: float) -> int | None:
    """Request the missing bytes once. Return the HTTP status if it is an error."""
    headers = {"Range": f"bytes={_get_size(path)}-", "Accept-Encoding": "identity"}
    with requests.get(url, headers=headers, stream=True, timeout=timeout) as response:
        if response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE and _get_size(path):
            return None  # the file is already complete
        if not response.ok:
            return response.status_code
        is_resumed = response.status_code == HTTPStatus.PARTIAL_CONTENT
        with path.open("ab" if is_resumed else "wb") as file:
            total = file.tell() + (response.raw.length_remaining or 0)
            # read1 returns the bytes that have arrived, so a stall loses none of them.
            while chunk := response.raw.read1(CHUNK_BYTES, decode_content=False):
                file.write(chunk)
                progress.report(min(file.tell() / total, 1.0) if total else 0.0)
    return None


def _extract_batches(archive: Path, directory: Path) -> None:
    """Extract through a temporary directory, so that a batch appears only when complete."""
    with tempfile.TemporaryDirectory(dir=directory) as staging, tarfile.open(archive) as tar:
        tar.extractall(staging, filter="data")
        (directory / cifar.BATCH_DIRECTORY).mkdir(exist_ok=True)
        for name in cifar.BATCH_NAMES:
            relative_path = Path(cifar.BATCH_DIRECTORY, name)
            (staging / relative_path).replace(directory / relative_path)


def _compute_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _get_size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
