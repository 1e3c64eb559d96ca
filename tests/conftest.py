import os
import shutil

import pytest
from hypothesis import settings

from nngp_core.data import cifar
from nngp_core.runtime.parallel import single_threaded_blas

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True, scope="session")
def limit_blas_threads():
    """BLAS threads would compete with the other test worker."""
    with single_threaded_blas():
        yield


@pytest.fixture
def real_cifar():
    if not cifar.is_present(cifar.get_data_directory()):
        pytest.skip("CIFAR-10 is not in NNGP_DATA_DIR")


@pytest.fixture(scope="session")
def find_program():
    """Find a program on the PATH. Without it a test skips, except in CI."""

    def find(*names):
        path = next(filter(None, map(shutil.which, names)), None)
        if not path:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not installed")
        return path

    return find


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name == "browser":
            item.add_marker(pytest.mark.slow)
