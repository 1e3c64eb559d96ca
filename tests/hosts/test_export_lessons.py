"""The site publishes a lecturer's lessons and their images, and no other file."""

import pytest

from nngp_core import InputError
from pages.hosts.export.lessons import read_lesson_files
from pages.views.catalog import PAGES


def test_unreferenced_files_are_omitted(tmp_path):
    (tmp_path / "figures").mkdir()
    (tmp_path / "own.md").write_text("# Title\n\n## Step\n![A plot](figures/plot.png)\n")
    for name in ("figures/plot.png", "figures/exam.png", "grades.csv", ".draft.md"):
        (tmp_path / name).write_bytes(b"content")
    assert read_lesson_files(tmp_path, PAGES).keys() == {"own.md", "figures/plot.png"}


def test_lesson_mistake_error(tmp_path):
    (tmp_path / "own.md").write_text("# Title\n\n## Step\n![A plot](missing.png)\n")
    with pytest.raises(InputError, match=r"own\.md:4: missing\.png cannot be read"):
        read_lesson_files(tmp_path, PAGES)


def test_empty_directory_error(tmp_path):
    with pytest.raises(InputError, match="has no lesson files"):
        read_lesson_files(tmp_path, PAGES)
