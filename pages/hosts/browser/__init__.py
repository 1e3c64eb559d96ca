"""The static site's host, which runs under Pyodide: its limits, and where its files are."""

from typing import Protocol

from nngp_core.runtime.paths import DASHBOARD
from pages.model.context import HostLimits

LIMITS = HostLimits(slowdown=4.0, max_training_images=2000, can_download=False, path_suffix="/")
LESSON_DIRECTORY = DASHBOARD / "lessons"  # the lecturer's lessons, in the bundle


class JsBytes(Protocol):
    """Pyodide's proxy of a Uint8Array."""

    def to_bytes(self) -> bytes: ...
