"""Axes that several pages use."""

import math
from collections.abc import Sequence

from pages.model.figure import Axis


def compute_axis_limit(size: float, default_limit: float) -> float:
    """Return `default_limit` while it suits data of `size`; else scale it by powers of 2."""
    if size == 0 or default_limit / 6 <= size <= default_limit:
        return default_limit
    return default_limit * 2.0 ** math.ceil(math.log2(size / default_limit))


def build_stable_axis(title: str, size: float, default_limit: float, signed: bool = True) -> Axis:
    """Build an axis whose limit changes only if the data are far off scale, and label a change."""
    limit = compute_axis_limit(size, default_limit)
    note = "zoomed out" if limit > default_limit else "zoomed in" if limit < default_limit else ""
    return Axis(title, (-limit if signed else 0.0, limit), note=note)


def build_log_axis(title: str, values: Sequence[float]) -> Axis:
    """Build a logarithmic axis with a tick at each of `values`."""
    ticks = {float(v): f"{v / 1000:g}k" if v >= 1000 else f"{v:g}" for v in values}
    return Axis(title, (min(values) / 1.3, max(values) * 1.3), scale="log", ticks=ticks)


def build_layer_axis(depth: int) -> Axis:
    """Build an axis that ends at a round number, so that it seldom moves with the depth."""
    limit = next((limit for limit in (1, 3, 6, 10, 20, 40, 60) if limit >= depth), max(depth, 100))
    ticks = {float(layer): str(layer) for layer in range(limit + 1)} if limit < 7 else None
    return Axis("layer", (0, limit), ticks=ticks)


def build_hidden_axis(low: float, high: float) -> Axis:
    """Build the invisible axis of a diagram."""
    return Axis(range=(low, high), visible=False)
