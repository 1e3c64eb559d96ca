"""What a host gives its sessions, and a session its views, beside the settings."""

import os
from dataclasses import dataclass, field
from pathlib import Path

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
    uses_recordings: bool = True  # otherwise it computes the default views too


@dataclass(frozen=True)
class RenderContext:
    jobs: JobClient
    limits: HostLimits
    upload: Upload | None = None
    dragging: bool = False  # another frame follows at once, so a view may draw fewer samples


@dataclass(frozen=True)
class AssetLoader:
    root: Path
    lesson_directory: Path | None = None  # a lecturer's own lessons

    def read_mathematics(self, page_name: str) -> str:
        """Return the Markdown of a page's section "The maths"."""
        return (self.root / "maths" / f"{page_name.lower()}.md").read_text(encoding="utf-8")

    @property
    def lesson_directories(self) -> list[Path]:
        """Ours, then the lecturer's."""
        return [self.root / "lessons", *filter(None, [self.lesson_directory])]
