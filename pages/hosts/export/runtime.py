"""The site's Python: Pyodide and wheels from the user's npm and pip, and the compiled bundle."""

import base64
import hashlib
import io
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from pathlib import Path

import nngp_core
from nngp_core.errors import InputError
from nngp_core.runtime.paths import ASSETS, DASHBOARD
from pages.hosts.browser import LESSON_DIRECTORY

type Files = dict[str, bytes]  # content by relative POSIX path

PYODIDE_VERSION = "314.0.8"
PYODIDE_SHA512 = (  # npm's `dist.integrity`
    "74Wq1kXOC+CCEzAfxuRAO701nAcCMLjf8NrwvWpu8S41dVMXwXmLQ05dYB+F4e46AdnGo0oq7YHSVUpHsoarLQ=="
)
STDLIB_NAME = "python_stdlib.zip"
PYODIDE_FILES = (
    "pyodide.mjs",
    "pyodide.asm.mjs",
    "pyodide.asm.wasm",
    "pyodide-lock.json",
    STDLIB_NAME,
)
WHEEL_REQUIREMENTS = ASSETS / "export" / "wheels.txt"
_PIP_TARGET = (
    "--python-version=3.14",
    "--platform=pyemscripten_2026_0_wasm32",
    "--platform=manylinux_2_28_x86_64",
    "--only-binary=:all:",
)
_REMEDY = "Check the network connection and the program's configuration, then export again."
_UNUSED_LIBRARY_FILES = re.compile(
    r"""\.dist-info/(?!METADATA) | /tests/ | _tests\.cpython | -linux-gnu\.so$
    | \.(pyi|pxd|pyx|h|c|a)$ | ^numpy/(f2py|testing|_pyinstaller|conftest|random/_examples)""",
    re.VERBOSE,
)
_UNUSED_PROJECT_FILES = re.compile(
    r"""__pycache__ | /\.
    | ^nngp_core/(cli|dashboard|estimators|figures|notebook|pages_import|streamlit|__main__)
    | ^pages/hosts/(?!browser/|__init__) | ^assets/(web|mnist|export)/ | \.pickle\.gz$""",
    re.VERBOSE,
)


def fetch_pyodide(cache_directory: Path) -> Files:
    """Return the contents of PYODIDE_FILES by name."""
    path = cache_directory / f"pyodide-{PYODIDE_VERSION}.tgz"
    if not _is_pinned_pyodide(path):
        command = [_find_node_program("npm"), "pack", f"pyodide@{PYODIDE_VERSION}"]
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
        _run_program(command, Path(staging), failure_message)
        for path in list(Path(staging).iterdir()):
            path.replace(cache_directory / path.name)


def _is_pinned_pyodide(path: Path) -> bool:
    expected = base64.b64decode(PYODIDE_SHA512)
    return path.is_file() and hashlib.sha512(path.read_bytes()).digest() == expected


def _hash_wheels(directory: Path) -> dict[str, Path]:
    return {hashlib.sha256(p.read_bytes()).hexdigest(): p for p in directory.glob("*.whl")}


def build_bundle(pyodide: Files, wheels: Iterable[Path], lessons: Files) -> Files:
    """Return the archives that pages/hosts/browser/bytecode.py writes."""
    files = _read_libraries(wheels)
    for directory in (Path(nngp_core.__file__).parent, DASHBOARD / "pages", ASSETS):
        for name, path in _list_files(directory, f"{directory.name}/").items():
            if not _UNUSED_PROJECT_FILES.search(name):
                files[name] = path.read_bytes()
    files |= {f"{LESSON_DIRECTORY.name}/{name}": data for name, data in lessons.items()}
    with tempfile.TemporaryDirectory() as temporary:
        directory = Path(temporary)
        write_files(directory / "pyodide", pyodide)
        write_files(directory / "bundle", files)
        (directory / "output").mkdir()
        _run_program(
            [_find_node_program("node"), Path(__file__).with_name("compile_bundle.mjs")],
            directory,
            "Pyodide could not compile the dashboard. It needs Node.js 26 or newer.",
        )
        return {name: path.read_bytes() for name, path in _list_files(directory / "output").items()}


def write_files(directory: Path, files: Files) -> None:
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content)


def _read_libraries(wheels: Iterable[Path]) -> Files:
    files = {}
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive:
            for name in archive.namelist():
                if not (name.endswith("/") or _UNUSED_LIBRARY_FILES.search(name)):
                    files[name] = archive.read(name)
    return files


def _list_files(directory: Path, prefix: str = "") -> dict[str, Path]:
    paths = (path for path in sorted(directory.rglob("*")) if path.is_file())
    return {prefix + path.relative_to(directory).as_posix(): path for path in paths}


def _find_node_program(name: str) -> str:
    if path := shutil.which(name):
        return path
    raise InputError(
        f"The export needs `{name}`, which is not on the PATH. Install Node.js 26 or newer."
    )


def _run_program(command: Sequence[str | Path], directory: Path, failure_message: str) -> None:
    """Run `command` in `directory`. If it fails, raise InputError with the end of its output."""
    with subprocess.Popen(
        [sys.executable, "-P", Path(__file__).with_name("supervisor.py"), *command],
        cwd=directory,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as process:
        output = "".join(process.stdout or ()).strip()  # `communicate` would close stdin
    if process.returncode:
        raise InputError(f"{failure_message}\n\n{output[-1000:]}")
