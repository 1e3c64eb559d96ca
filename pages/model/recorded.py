"""The results of the default views' background jobs, as `make record` stored them."""

import gzip
import hashlib
import pickle
from functools import cache
from typing import IO, Any

from nngp_core.errors import InputError
from nngp_core.runtime.cache import memoize
from nngp_core.runtime.paths import ASSETS

DIRECTORY = ASSETS / "recorded"
INDEX_NAME = "index.txt"  # lists the other files, which the static site downloads on demand


def open_recorded_file(name: str) -> IO[bytes]:
    """Open the gzipped file `name`. The static site replaces this function by a download."""
    return (DIRECTORY / name).open("rb")


def find_result(function: Any, args: tuple[object, ...]) -> Any:
    """Return the recorded result of `function(*args)`, or None if none can be read."""
    names = _list_file_names(function.__name__)  # most functions have none, and skip the hash
    if not names or (name := build_file_name(function, args)) not in names:
        return None
    try:
        return load_file(name)
    except OSError, InputError:  # the download failed, so the job must run
        return None


def build_file_name(function: Any, args: tuple[object, ...]) -> str:
    call = f"{function.__module__}.{function.__name__}{_format_argument(args)}"
    digest = hashlib.sha256(call.encode()).hexdigest()[:12]
    return f"{function.__name__.lstrip('_')}-{digest}.pickle.gz"


@memoize(megabytes=20)
def load_file(name: str) -> Any:
    """Unpickle the file `name`. A pickle calls this too, for the pixels that results share."""
    with open_recorded_file(name) as file:
        return pickle.loads(gzip.decompress(file.read()))


@cache
def _list_file_names(function_name: str) -> set[str]:
    names = (DIRECTORY / INDEX_NAME).read_text(encoding="utf-8").split()
    return {name for name in names if name.startswith(f"{function_name.lstrip('_')}-")}


def _format_argument(value: object) -> str:
    if isinstance(value, tuple):
        return f"({','.join(map(_format_argument, value))})"
    # The last bits of a computed grid depend on the platform's elementary functions.
    return f"{value:.12g}" if isinstance(value, float) else repr(value)
