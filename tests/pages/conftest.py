import pytest

from tests.support.views import evaluate_link


@pytest.fixture(scope="session")
def show():
    """Return the finished view at a link. It raises what the view raises."""
    return evaluate_link
