import threading
from types import SimpleNamespace

import numpy as np
import pytest

from nngp_core import ConvNetwork, condition, kernel
from nngp_core.runtime import parallel, progress


@pytest.fixture
def clock(monkeypatch):
    """A clock that advances only when a test adds to its `seconds`."""
    clock = SimpleNamespace(seconds=0.0)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: clock.seconds))
    return clock


def simulate_work(clock, durations):
    def run_item(seconds):
        clock.seconds += seconds

    parallel.map_in_parallel(run_item, durations, threads=False)


@pytest.mark.parametrize(
    ("durations", "expected"),
    [
        ([0.1] * 1000, []),
        ([0.3] * 1000, ["5 minutes"]),
        ([6.48] * 10_000, ["18 hours"]),
        ([864.0] * 1000, ["10 days"]),
        ([500.0] + [0.1] * 1000, []),  # set-up is not extrapolated
    ],
)
def test_long_work_is_announced_once(clock, caplog, durations, expected):
    simulate_work(clock, durations)
    assert caplog.messages == [f"Estimated time remaining: about {text}." for text in expected]


def test_estimate_is_revised_when_it_doubles(clock, caplog):
    simulate_work(clock, [0.3] * 20 + [1.0] * 980)
    assert caplog.messages[1:] == ["Estimated time remaining: about 10 minutes."]


def test_listener_replaces_the_announcement(clock, caplog):
    with progress.listen(lambda fraction: None):
        simulate_work(clock, [60.0] * 100)
    assert caplog.messages == []


def test_threads_report_unfinished_items():
    fractions, is_reported = [], threading.Event()

    def record_fraction(fraction):
        fractions.append(fraction)
        if fraction:
            is_reported.set()

    def run_item(fraction):
        progress.report(fraction)
        is_reported.wait(timeout=10)

    with progress.listen(record_fraction):
        parallel.map_in_parallel(run_item, [0.5, 0.0])
    assert next(filter(None, fractions)) == 0.25


@pytest.mark.parametrize("method", ["fit", "predict", "mean"])
def test_slow_kernel_is_extrapolated_over_all_tiles(clock, caplog, method):
    """A kernel's progress within its first tile is a share of the whole matrix."""
    x, entry_seconds = np.linspace(0, 1, 1024), 0.0

    class SlowKernel:
        diagonal = staticmethod(lambda x: np.ones(len(x)))

        def __call__(self, x1, x2):
            entry_count = len(x1) * len(x2) / (2 if x1 is x2 else 1)
            simulate_work(clock, [entry_seconds * entry_count / 1000] * 1000)
            return np.exp(-np.abs(x1 - x2.T))

    posterior = condition(SlowKernel(), x, x)
    if method == "fit":
        entry_seconds = 3600 / (1024**2 / 2)
        condition(SlowKernel(), x, x)
    else:
        entry_seconds = 3600 / (1024 * 100)
        getattr(posterior, method)(x[:100])
    assert caplog.messages[0] == "Estimated time remaining: about 60 minutes."


def test_pooled_convolution_is_announced(monkeypatch):
    def cancel(message):
        raise InterruptedError(message)

    monkeypatch.setattr(progress, "MIN_MEASURED_SECONDS", 0.2)
    monkeypatch.setattr(progress.logging.getLogger(progress.__name__), "warning", cancel)
    images = np.random.default_rng(0).standard_normal((2000, 28, 28))
    with pytest.raises(InterruptedError, match=r"about \d+ (hours|days)"):
        kernel(ConvNetwork(readout="pool"), images)
