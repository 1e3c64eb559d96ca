"""Get Pyodide and the wheels through the user's npm and pip, verify them, and cache them."""

import base64
import hashlib
import io
import re
import sys
import tarfile
import tempfile
from importlib.util import find_spec
from pathlib import Path

import platformdirs

from nngp_core.errors import InputError
from nngp_core.runtime.paths import ASSETS
from pages.hosts.export.tools import find_node_program, run_program

PYODIDE_VERSION = "314.0.8"
PYODIDE_SHA512 = (  # npm's `dist.integrity`
    "74Wq1kXOC+CCEzAfxuRAO701nAcCMLjf8NrwvWpu8S41dVMXwXmLQ05dYB+F4e46AdnGo0oq7YHSVUpHsoarLQ=="
)
PYODIDE_FILES = (
    "pyodide.mjs",
    "pyodide.asm.mjs",
    "pyodide.asm.wasm",
    "pyodide-lock.json",
    "python_stdlib.zip",
)
WHEEL_REQUIREMENTS = ASSETS / "export" / "wheels.txt"
_PIP_TARGET = (
    "--python-version=3.14",
    "--platform=pyemscripten_2026_0_wasm32",
    "--platform=manylinux_2_28_x86_64",
    "--only-binary=:all:",
)
_REMEDY = "Check the network connection and the program's configuration, then export again."


def get_cache_directory() -> Path:
    return platformdirs.user_cache_path("nngp-explorer") / "export"


def fetch_pyodide(cache_directory: Path) -> dict[str, bytes]:
    """Return the contents of PYODIDE_FILES by name."""
    path = cache_directory / f"pyodide-{PYODIDE_VERSION}.tgz"
    if not _is_pinned_pyodide(path):
        command = [find_node_program("npm"), "pack", f"pyodide@{PYODIDE_VERSION}"]
        _download(command, cache_directory, f"npm could not download Pyodide. {_REMEDY}")
        if not _is_pinned_pyodide(path):
            raise InputError(f"The {path.name} from npm has a wrong checksum. {_REMEDY}")
    with tarfile.open(path) as archive:
        files = {name: archive.extractfile(f"package/{name}") for name in PYODIDE_FILES}
        return {name: (file or io.BytesIO()).read() for name, file in files.items()}


def fetch_wheels(cache_directory: Path) -> list[Path]:
    """Return the wheels of WHEEL_REQUIREMENTS."""
    hashes = re.findall(r"--hash=sha256:(\w+)", WHEEL_REQUIREMENTS.read_text(encoding="utf-8"))
    if not _hash_wheels(cache_directory).keys() >= set(hashes):
        if not find_spec("pip"):
            raise InputError("The export needs pip. Install it with `python -m ensurepip`.")
        command = [sys.executable, "-m", "pip", "download", "--no-deps", "--require-hashes"]
        command += [*_PIP_TARGET, "--requirement", str(WHEEL_REQUIREMENTS)]
        _download(command, cache_directory, f"pip could not download the wheels. {_REMEDY}")
    wheels = _hash_wheels(cache_directory)
    return [wheels[sha256] for sha256 in hashes]


def _download(command: list[str], cache_directory: Path, failure_message: str) -> None:
    """Run `command`, and move the files that it wrote to the cache only if it succeeds."""
    cache_directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache_directory) as staging:
        run_program(command, Path(staging), failure_message)
        for path in list(Path(staging).iterdir()):
            path.replace(cache_directory / path.name)


def _is_pinned_pyodide(path: Path) -> bool:
    expected = base64.b64decode(PYODIDE_SHA512)
    return path.is_file() and hashlib.sha512(path.read_bytes()).digest() == expected


def _hash_wheels(directory: Path) -> dict[str, Path]:
    return {hashlib.sha256(p.read_bytes()).hexdigest(): p for p in directory.glob("*.whl")}
