"""Select the files of a lecturer's lesson directory that the site publishes."""

from pathlib import Path

from nngp_core.errors import InputError
from pages.model.page import Pages
from pages.session.lessons.library import load_directory


def read_lesson_files(directory: Path, pages: Pages) -> dict[str, bytes]:
    """Return the lessons and the images that they show. Raise InputError if one has a mistake."""
    files = load_directory(directory, pages)
    if not files:
        raise InputError(f"{directory} has no lesson files.")
    if mistakes := [str(mistake) for file in files for mistake in file.mistakes]:
        raise InputError("\n".join(["Correct these lessons, then export again:", *mistakes]))
    paths = [path for file in files for path in (file.path, *file.image_paths)]
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}
