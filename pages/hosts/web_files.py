"""The scripts, styles and fonts that every host gives the browser."""

from functools import cache

from nngp_core.runtime.paths import ASSETS
from pages.hosts.chart_template import build_chart_template

WEB_DIRECTORY = ASSETS / "web"
GENERATED_FILES = {"figures/chart.json": build_chart_template}


def read_web_files() -> dict[str, bytes]:
    """Return each file's content by its path, generated files included."""
    return read_stored_files() | {name: generate() for name, generate in GENERATED_FILES.items()}


def read_web_file(name: str) -> bytes | None:
    """Return one file's content, or None if there is no such file. No other is generated."""
    return GENERATED_FILES[name]() if name in GENERATED_FILES else read_stored_files().get(name)


@cache
def read_stored_files() -> dict[str, bytes]:
    """Return each file's content by its path under assets/web."""
    return {
        path.relative_to(WEB_DIRECTORY).as_posix(): path.read_bytes()
        for path in sorted(WEB_DIRECTORY.rglob("*"))
        if path.is_file() and path.suffix != ".ts"
    }
