"""Small 1-D data sets to regress on, as (x, y) points."""

import numpy as np

from nngp_core.arrays import Array

type Points = tuple[tuple[float, ...], ...]


def split_points(points: Points) -> tuple[Array, Array]:
    """Split (x, y) points into x and y, each of shape (n,)."""
    x, y = np.reshape(points, (-1, 2)).T
    return x, y


def _add_noise(x: Array, y: Array, noise_sd: float) -> Points:
    y = y + noise_sd * np.random.default_rng(0).standard_normal(len(x))
    return tuple(
        (round(float(a), 2) + 0.0, round(float(b), 2) + 0.0) for a, b in zip(x, y, strict=True)
    )


_EVEN_X = np.linspace(-1, 1, 14)
_X_WITH_GAP = np.concatenate([np.linspace(-1, -0.4, 7), np.linspace(0.4, 1, 7)])

SINE_WITH_GAP = _add_noise(_X_WITH_GAP, np.sin(4 * _X_WITH_GAP), 0.1)
THREE_POINTS: Points = ((-1.0, -1.0), (0.0, 0.0), (1.0, 1.0))  # of Matthews et al. (2018)
EXAMPLES: dict[str, Points] = {
    "Sine with a gap": SINE_WITH_GAP,
    "Step": _add_noise(_EVEN_X, np.sign(_EVEN_X), 0.05),
    "Kink": _add_noise(_EVEN_X, 2 * np.abs(_EVEN_X) - 1, 0.05),
    "Noisy line": _add_noise(_EVEN_X, 1.2 * _EVEN_X, 0.4),
    "Three points": THREE_POINTS,
    "No points": (),
}
