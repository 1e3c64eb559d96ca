"""Progress reporting. A listener cancels the work by raising, or pauses it by blocking."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass

MIN_MEASURED_SECONDS = 3.0  # of work, before its rate is extrapolated
MIN_ANNOUNCED_SECONDS = 120.0

type Listener = Callable[[float], object]
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def report(fraction: float) -> None:
    """Send the completed `fraction` of the current span, from 0 to 1, to the listener."""
    if listener := _listener.get():
        listener(fraction)


@contextmanager
def listen(listener: Listener) -> Iterator[None]:
    """Send the reports made in this context to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def span(start: float, stop: float) -> AbstractContextManager[None]:
    """Map the reports made in this context onto [`start`, `stop`] of the enclosing span."""
    outer = _listener.get()
    if outer is None:
        return nullcontext()
    return listen(lambda fraction: outer(start + fraction * (stop - start)))


def weighted_span(index: int, weights: Sequence[float]) -> AbstractContextManager[None]:
    """Open the span of step `index`, with a length proportional to its share of `weights`."""
    return span(sum(weights[:index]) / sum(weights), sum(weights[: index + 1]) / sum(weights))


@dataclass
class DurationEstimator:
    """A listener that announces the remaining time of long work, and again if that doubles.

    The rate is measured from the first positive report, which excludes any set-up.
    """

    announce: Callable[[str], object]
    _threshold_seconds: float = MIN_ANNOUNCED_SECONDS
    _start_time: float = 0.0
    _start_fraction: float = 0.0
    _fraction: float = 0.0

    def __call__(self, fraction: float) -> None:
        if fraction <= self._fraction:
            return
        now = time.monotonic()
        if not self._fraction:
            self._start_time, self._start_fraction = now, fraction
        self._fraction, elapsed = fraction, now - self._start_time
        if elapsed >= MIN_MEASURED_SECONDS:
            seconds = elapsed * (1 - fraction) / (fraction - self._start_fraction)
            if seconds > self._threshold_seconds:
                self._threshold_seconds = 2 * seconds
                self.announce(f"Estimated time remaining: about {_format_duration(seconds)}.")


@contextmanager
def announce_duration() -> Iterator[None]:
    """Log a warning with the remaining time of long work, unless the caller has a listener."""
    with listen(_listener.get() or DurationEstimator(logging.getLogger(__name__).warning)):
        yield


def _format_duration(seconds: float) -> str:
    for unit, unit_seconds in ("days", 86_400), ("hours", 3600):
        if seconds >= 2 * unit_seconds:
            return f"{seconds / unit_seconds:,.0f} {unit}"
    return f"{seconds / 60:.0f} minutes"
