"""What Python downloads on first use: modules, MNIST's images and recorded results."""

import gzip
import io
import sys
import zipfile
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from importlib import invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder

import numpy as np
from numpy.typing import NDArray

from nngp_core.arrays import Indices
from nngp_core.data import images
from nngp_core.errors import InputError
from nngp_core.runtime.paths import DASHBOARD
from pages.hosts.browser import JsBytes
from pages.model import recorded

DEFERRED_INDEX = DASHBOARD / "deferred.txt"  # the top-level modules that have an archive

type FetchFile = Callable[[str, str], JsBytes | None]  # by directory and name; None on failure


def install_downloads(fetch_file: FetchFile) -> None:
    def download(directory: str, name: str) -> io.BytesIO:
        content = fetch_file(directory, name)
        if content is None:
            raise InputError(f"{name} could not be downloaded. Check the connection, and reload.")
        return io.BytesIO(content.to_bytes())

    @cache
    def read_shard(name: str) -> NDArray[np.uint8]:
        pixels = gzip.decompress(download("mnist", name).getvalue())
        return np.frombuffer(pixels, np.uint8).reshape(-1, 28, 28)

    def read_pixels(part: str, indices: Indices) -> NDArray[np.uint8]:
        pixels = np.empty((len(indices), 28, 28), np.uint8)
        for name, members in iterate_shards(part):
            if (is_member := np.isin(indices, members)).any():
                pixels[is_member] = read_shard(name)[np.searchsorted(members, indices[is_member])]
        return pixels

    images.open_mnist_file = lambda name: download("mnist", f"{name}.bin")
    images.read_mnist_pixels = read_pixels
    recorded.open_recorded_file = lambda name: download("recorded", f"{name}.bin")
    sys.meta_path.append(DeferredFinder(lambda name: download("python", name)))


def iterate_shards(part: str) -> Iterator[tuple[str, Indices]]:
    """Yield the file name and the indices of each 1,000 images of MNIST's `part`.

    Views read consecutive training images, and evenly spaced test images.
    """
    indices = np.arange(images.MNIST_COUNTS[part])
    shards = indices.reshape(-1, 1000) if part == "train" else indices.reshape(1000, -1).T
    return ((f"{part}-{number}.bin", members) for number, members in enumerate(shards))


class DeferredFinder:
    """Finds the modules that start-up does not need, in an archive for each top-level name."""

    def __init__(self, download: Callable[[str], io.BytesIO]) -> None:
        self._download = download
        self._names = set(DEFERRED_INDEX.read_text(encoding="utf-8").split())

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        top_name, *_ = parts = name.split(".")
        if top_name in self._names:
            zipfile.ZipFile(self._download(f"{top_name}.zip")).extractall(DASHBOARD)
            self._names.remove(top_name)
            invalidate_caches()
        return PathFinder.find_spec(name, [str(DASHBOARD.joinpath(*parts[:-1]))])
