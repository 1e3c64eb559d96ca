import gzip
import hashlib

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nngp_core.data.images import load, standardise
from nngp_core.errors import InputError
from nngp_core.runtime.paths import ASSETS


def decompress(name):
    return gzip.decompress((ASSETS / "mnist" / f"{name}-ubyte.gz").read_bytes())


@pytest.mark.parametrize(
    ("name", "digest"),
    [
        ("train-images-idx3", "ba891046e6505d7a"),
        ("train-labels-idx1", "65a50cbbf4e906d7"),
        ("t10k-images-idx3", "0fa7898d509279e4"),
        ("t10k-labels-idx1", "ff7bcfd416de3373"),
    ],
)
def test_mnist_checksum(name, digest):
    assert hashlib.sha256(decompress(name)).hexdigest().startswith(digest)


@pytest.mark.slow
def test_mnist_splits_match_files():
    expected = np.frombuffer(decompress("train-images-idx3")[16:], np.uint8).reshape(-1, 28, 28)
    splits = load("mnist")
    assert (len(splits.pool), len(splits.validation), len(splits.test)) == (50_000, 10_000, 10_000)
    assert_array_equal(splits.validation.pixels, expected[:10_000])
    for selection in (slice(5), np.array([5999]), np.array([6000, -1])):
        assert_array_equal(splits.pool[selection].pixels, expected[10_000:][selection])


def test_balanced_subset():
    subset = load("mnist").pool.balanced(200)
    assert np.bincount(subset.labels).tolist() == [20] * 10
    assert_allclose([subset.x.mean(axis=1), subset.x.var(axis=1) - 1], 0, atol=1e-12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: load("mnist").pool.balanced(105), "train must be a multiple of 10"),
        (lambda: load("mnist").test.spaced(10_001), "test must be at most 10000"),
        (lambda: load("svhn"), "dataset must be one of mnist, cifar10"),
        (lambda: standardise(np.zeros((1, 28, 28))), "image is blank"),
    ],
)
def test_input_errors(call, message):
    with pytest.raises(InputError, match=message):
        call()
