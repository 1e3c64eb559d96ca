"""What a view gets from its session and its host, beside the settings."""

import os
from dataclasses import dataclass, field

from pages.model.jobs import JobClient


@dataclass(frozen=True)
class Upload:
    """A visitor's file or pasted cells. It stays in their session and is never in a link."""

    name: str  # empty for pasted cells
    content: bytes = field(compare=False)
    # Unique, so visitors share no results. It is the `owner` of the jobs that read the content.
    token: bytes = field(default_factory=lambda: os.urandom(16))


@dataclass(frozen=True)
class HostLimits:
    """What a host can compute and serve. The defaults are a server's."""

    slowdown: float = 1.0  # its time for NumPy work, relative to a native core's
    max_training_images: int | None = None
    can_download: bool = True  # image sets that are not bundled
    path_suffix: str = ""  # follows a page's name in a URL: "/" where pages are directories


@dataclass(frozen=True)
class RenderContext:
    jobs: JobClient
    limits: HostLimits
    upload: Upload | None = None
    dragging: bool = False  # another frame follows at once, so a view may draw fewer samples
