"""Location and reading of the binary version of CIFAR-10 (Krizhevsky, 2009)."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nngp_core.arrays import Indices
from nngp_core.errors import InputError
from nngp_core.runtime.cache import memoize

ARCHIVE_NAME, BATCH_DIRECTORY = "cifar-10-binary.tar.gz", "cifar-10-batches-bin"
URL = f"https://www.cs.toronto.edu/~kriz/{ARCHIVE_NAME}"
SHA256 = "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd"
BATCH_NAMES = (*(f"data_batch_{i}.bin" for i in range(1, 6)), "test_batch.bin")
CLASS_NAMES = ("plane", "car", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck")
RECORD_BYTES = 1 + 3 * 32 * 32


def get_data_directory() -> Path:
    """Return NNGP_DATA_DIR, or else the user's cache directory."""
    if configured := os.environ.get("NNGP_DATA_DIR"):
        return Path(configured).expanduser()
    import platformdirs  # a host that sets NNGP_DATA_DIR need not install it

    return platformdirs.user_cache_path("nngp-explorer")


def is_present(directory: Path) -> bool:
    return all((directory / BATCH_DIRECTORY / name).is_file() for name in BATCH_NAMES)


def read_images(directory: Path) -> list[tuple[NDArray[np.uint8], Indices]]:
    """Read pixels (n, 32, 32, 3) and labels (n,) of the training set, then of the test set."""
    if not is_present(directory):
        raise InputError("CIFAR-10 is not downloaded yet. Run `nngp fetch cifar10` (170 MB).")
    return [
        (part[:, 1:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1), part[:, 0].astype(np.intp))
        for part in _read_records(directory / BATCH_DIRECTORY)
    ]


@memoize(200)
def _read_records(directory: Path) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    batches = [_read_batch(directory / name) for name in BATCH_NAMES]
    return np.concatenate(batches[:-1]), batches[-1]


def _read_batch(path: Path) -> NDArray[np.uint8]:
    data = np.fromfile(path, np.uint8)
    if not len(data) or len(data) % RECORD_BYTES or data[::RECORD_BYTES].max() >= len(CLASS_NAMES):
        raise InputError(
            f"{BATCH_DIRECTORY}/{path.name} is damaged. Delete it from the data directory, and run "
            "`nngp fetch cifar10`."
        )
    return data.reshape(-1, RECORD_BYTES)
