"""MNIST and CIFAR-10, split and standardised as in Lee et al. (2018)."""

import gzip
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import IO, override

import numpy as np
from numpy.typing import NDArray

from nngp_core.arrays import Array, Indices, split_range, validate_integer
from nngp_core.data import cifar
from nngp_core.errors import InputError
from nngp_core.runtime.cache import memoize
from nngp_core.runtime.paths import ASSETS

CLASS_COUNT = 10
MNIST_COUNTS = {"train": 60_000, "t10k": 10_000}
_MNIST_PREFIX_COUNT = 16_000  # holds the validation set and every balanced subset of up to 5,000


class Images:
    """Labelled images. Index with a slice or an array of indices to select some.

    Parameters
    ----------
    pixels : ndarray of uint8, of shape (n, height, width) or (n, height, width, 3)
    labels : ndarray of int, of shape (n,)

    Examples
    --------
    >>> images = load("mnist").test[:3]
    >>> images.labels, images.x.shape, images.y.shape
    (array([7, 2, 1]), (3, 784), (3, 10))
    """

    def __init__(self, pixels: NDArray[np.uint8], labels: Indices) -> None:
        self._pixels, self.labels = pixels, labels

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, selection: slice | Indices) -> Images:
        return Images(self.pixels[selection], self.labels[selection])

    @property
    def pixels(self) -> NDArray[np.uint8]:
        return self._pixels

    @property
    def x(self) -> Array:
        """The standardised images, of shape (n, d)."""
        return standardise(self.pixels)

    @property
    def y(self) -> Array:
        """Regression targets of shape (n, 10): 0.9 for the true class and −0.1 for the others."""
        return np.eye(CLASS_COUNT)[self.labels] - 1 / CLASS_COUNT

    def balanced(self, count: int, name: str = "train") -> Images:
        """Select the first `count` / 10 images of each class.

        Parameters
        ----------
        count : int
            A multiple of 10, or the number of images to select them all.
        name : str
            The name of `count` in error messages.

        Returns
        -------
        Images
            `count` images, in their original order.

        Raises
        ------
        InputError
            If `count` is not a multiple of 10, or a class has too few images.

        Examples
        --------
        >>> np.bincount(load("mnist").pool.balanced(20).labels)
        array([2, 2, 2, 2, 2, 2, 2, 2, 2, 2])
        """
        if validate_integer(name, count, minimum=CLASS_COUNT) == len(self):
            return self
        maximum = CLASS_COUNT * int(np.bincount(self.labels, minlength=CLASS_COUNT).min())
        if count % CLASS_COUNT or count > maximum:
            raise InputError(
                f"{name} must be a multiple of {CLASS_COUNT} up to {maximum}, for as many images "
                f"of each class, or {len(self)} for all of them, not {count}"
            )
        indices = [np.flatnonzero(self.labels == label) for label in range(CLASS_COUNT)]
        return self[np.sort(np.concatenate([part[: count // CLASS_COUNT] for part in indices]))]

    def spaced(self, count: int, name: str = "test") -> Images:
        """Select evenly spaced images. MNIST's first test images are harder than the rest.

        Parameters
        ----------
        count : int
            The number of images to select.
        name : str
            The name of `count` in error messages.

        Returns
        -------
        Images
            `count` images, in their original order.

        Raises
        ------
        InputError
            If `count` is below 1 or above the number of images.

        Examples
        --------
        >>> len(load("mnist").test.spaced(100))
        100
        """
        if validate_integer(name, count, minimum=1) > len(self):
            raise InputError(f"{name} must be at most {len(self)}, not {count}")
        return self[np.arange(count) * len(self) // count]


class _MnistImages(Images):
    """A range of an MNIST file, which is decompressed only as far as a selection needs."""

    def __init__(self, part: str, start: int, labels: Indices) -> None:
        self._part, self._start, self.labels = part, start, labels

    @override
    def __getitem__(self, selection: slice | Indices) -> Images:
        indices = self._start + np.arange(len(self))[selection]
        return Images(read_mnist_pixels(self._part, indices), self.labels[selection])

    @property
    @override
    def pixels(self) -> NDArray[np.uint8]:
        return self[:].pixels


@dataclass(frozen=True)
class Splits:
    pool: Images  # training subsets are selected from it
    validation: Images
    test: Images


@dataclass(frozen=True)
class Dataset:
    label: str
    classes: tuple[str, ...]
    read_splits: Callable[[], Splits]


def load(dataset: str) -> Splits:
    """Load an image set.

    Parameters
    ----------
    dataset : {"mnist", "cifar10"}

    Returns
    -------
    Splits
        `pool`, `validation` and `test`: 50,000, 10,000 and 10,000 images of MNIST, or 45,000,
        5,000 and 10,000 of CIFAR-10.

    Raises
    ------
    InputError
        If `dataset` is unknown, or CIFAR-10 is not downloaded or is damaged.

    Examples
    --------
    >>> load("mnist").pool.balanced(100).x.shape
    (100, 784)
    """
    if dataset not in DATASETS:
        raise InputError(f"dataset must be one of {', '.join(DATASETS)}, not {dataset!r}")
    return DATASETS[dataset].read_splits()


def standardise(pixels: NDArray[np.uint8] | Array) -> Array:
    """Flatten images, and give each mean 0 and variance 1 over its own pixels.

    Parameters
    ----------
    pixels : ndarray of shape (n, ...)

    Returns
    -------
    ndarray of shape (n, d)

    Raises
    ------
    InputError
        If an image is constant.

    Examples
    --------
    >>> standardise(np.array([[0.0, 4.0]]))
    array([[-1.,  1.]])
    """
    x = pixels.reshape(len(pixels), -1).astype(np.float64)
    for part in split_range(len(x), 128):  # in place, by blocks: CIFAR-10 takes a gigabyte
        block = x[part]
        block -= block.mean(axis=1, keepdims=True)
        sd = np.sqrt(np.vecdot(block, block) / x.shape[1])
        if not (sd > 1e-9).all():
            raise InputError("The image is blank, so it has no variance to standardise by.")
        block /= sd[:, None]
    return x


def open_mnist_file(name: str) -> IO[bytes]:
    """Open the gzipped file `name`. The static site replaces this function by a download."""
    return (ASSETS / "mnist" / name).open("rb")


@memoize(70)
def _decompress_mnist(name: str, header_bytes: int, size: int) -> NDArray[np.uint8]:
    with open_mnist_file(f"{name}-ubyte.gz") as compressed, gzip.open(compressed) as file:
        file.seek(header_bytes)
        return np.frombuffer(file.read(size), np.uint8)


def _read_mnist_labels(part: str) -> Indices:
    return _decompress_mnist(f"{part}-labels-idx1", 8, MNIST_COUNTS[part]).astype(np.intp)


def read_mnist_pixels(part: str, indices: Indices) -> NDArray[np.uint8]:
    """Return the images at `indices` of `part`. The static site replaces this function too."""
    count = MNIST_COUNTS[part]
    if indices.max(initial=0) < _MNIST_PREFIX_COUNT:
        count = min(count, _MNIST_PREFIX_COUNT)
    pixels = _decompress_mnist(f"{part}-images-idx3", 16, count * 28 * 28)
    return pixels.reshape(count, 28, 28)[indices]


@cache
def _read_mnist() -> Splits:
    labels, validation_count = _read_mnist_labels("train"), 10_000
    return Splits(
        pool=_MnistImages("train", validation_count, labels[validation_count:]),
        validation=_MnistImages("train", 0, labels[:validation_count]),
        test=_MnistImages("t10k", 0, _read_mnist_labels("t10k")),
    )


def _read_cifar10() -> Splits:
    train, test = (Images(*part) for part in cifar.read_images(cifar.get_data_directory()))
    pool_count = len(train) * 9 // 10
    return Splits(pool=train[:pool_count], validation=train[pool_count:], test=test)


DATASETS = {
    "mnist": Dataset("MNIST", tuple("0123456789"), _read_mnist),
    "cifar10": Dataset("CIFAR-10", cifar.CLASS_NAMES, _read_cifar10),
}
