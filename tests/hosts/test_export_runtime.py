"""Pyodide and the wheels are verified and cached. Scripts stand in for npm and pip."""

import base64
import hashlib
import io
import os
import signal
import subprocess
import sys
import tarfile

import pytest

from nngp_core import InputError
from pages.hosts.export import runtime

ARCHIVE_NAME = f"pyodide-{runtime.PYODIDE_VERSION}.tgz"


@pytest.fixture
def install_program(tmp_path, monkeypatch):
    """Empty the PATH, and return a function that puts a shell script on it."""
    directory = tmp_path / "bin"
    directory.mkdir()
    monkeypatch.setenv("PATH", str(directory))

    def install(name, script):
        (directory / name).write_text(f"#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n")
        (directory / name).chmod(0o755)
        return str(directory / name)

    return install


@pytest.fixture
def pinned_archive(tmp_path, monkeypatch):
    path = tmp_path / ARCHIVE_NAME
    with tarfile.open(path, "w:gz") as archive:
        for name in runtime.PYODIDE_FILES:
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(name)
            archive.addfile(member, io.BytesIO(name.encode()))
    checksum = base64.b64encode(hashlib.sha512(path.read_bytes()).digest())
    monkeypatch.setattr(runtime, "PYODIDE_SHA512", checksum)
    return path


@pytest.mark.usefixtures("install_program")
def test_missing_npm_error(tmp_path):
    with pytest.raises(InputError, match=r"needs `npm`.*Install Node\.js"):
        runtime.fetch_pyodide(tmp_path / "cache")


def test_npm_failure_error(tmp_path, install_program):
    install_program("npm", f"echo partial > {ARCHIVE_NAME}; echo ENOTFOUND >&2; exit 1")
    with pytest.raises(InputError, match=r"(?s)npm could not download.*network.*ENOTFOUND"):
        runtime.fetch_pyodide(tmp_path / "cache")
    assert list((tmp_path / "cache").iterdir()) == []


@pytest.mark.slow
@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
def test_programs_end_with_the_exporter(tmp_path, install_program, signal_number):
    """The pipe reaches its end only when npm and npm's child, which hold it open, have ended."""
    os.mkfifo(pipe_path := tmp_path / "pipe")
    install_program("npm", f"exec > '{pipe_path}'; (sleep 30; echo alive) & echo started; wait")
    command = [sys.executable, "-m", "nngp_core", "export", tmp_path / "site"]
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    with subprocess.Popen(command, env=environment) as exporter, pipe_path.open() as pipe:
        assert pipe.readline() == "started\n"
        exporter.send_signal(signal_number)
        assert pipe.read() == ""


def test_pyodide_checksum_error(tmp_path, install_program):
    install_program("npm", f"echo other > {ARCHIVE_NAME}")
    with pytest.raises(InputError, match="wrong checksum"):
        runtime.fetch_pyodide(tmp_path / "cache")


def test_pyodide_is_downloaded_once(tmp_path, install_program, pinned_archive):
    install_program("npm", f"mv '{pinned_archive}' .")  # a second run would fail
    expected = {name: name.encode() for name in runtime.PYODIDE_FILES}
    assert runtime.fetch_pyodide(tmp_path / "cache") == expected
    assert runtime.fetch_pyodide(tmp_path / "cache") == expected


def test_damaged_pyodide_is_replaced(tmp_path, install_program, pinned_archive):
    install_program("npm", f"cp '{pinned_archive}' .")
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache" / ARCHIVE_NAME).write_bytes(b"damaged")
    assert runtime.fetch_pyodide(tmp_path / "cache")["pyodide.mjs"] == b"pyodide.mjs"


def test_pip_failure_error(tmp_path, install_program, monkeypatch):
    monkeypatch.setattr(sys, "executable", install_program("python", "echo no route; exit 1"))
    with pytest.raises(InputError, match=r"(?s)pip could not download.*network.*no route"):
        runtime.fetch_wheels(tmp_path / "cache")


def test_damaged_wheel_is_replaced_once(tmp_path, install_program, monkeypatch):
    requirements = tmp_path / "wheels.txt"
    requirements.write_text(f"demo==1 --hash=sha256:{hashlib.sha256(b'wheel').hexdigest()}\n")
    monkeypatch.setattr(runtime, "WHEEL_REQUIREMENTS", requirements)
    script = 'printf wheel > demo.whl; rm "$0"'  # a second run would fail
    monkeypatch.setattr(sys, "executable", install_program("python", script))
    (tmp_path / "demo.whl").write_bytes(b"damaged")
    runtime.fetch_wheels(tmp_path)
    assert [path.read_bytes() for path in runtime.fetch_wheels(tmp_path)] == [b"wheel"]
