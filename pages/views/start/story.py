"""What the steps of the story share: their settings, their inputs and their first network."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from nngp_core.arrays import Array
from nngp_core.finite.explicit import ExplicitNetworks, sample_explicit_networks
from pages.model import colors, settings
from pages.model.figure import Axis
from pages.model.formatting import format_fixed
from pages.model.marks import Points
from pages.model.setting_types import IntegerSetting, NumberSetting
from pages.model.settings import SEED
from pages.model.state import State
from pages.views.common.axes import build_stable_axis

GRID = np.linspace(-2, 2, 81)
GRID_CODE = "x = np.linspace(-2, 2, 81)"
UNIT_SQUARE = np.array([[-1, 1, 1, -1, -1], [-1, -1, 1, 1, -1]]) / 2  # a closed path: x, then y
MAX_WEIGHTS = 1_000_000  # between the hidden layers of a network that is drawn weight by weight
MAX_VECTOR_LENGTH = 4  # of the values shown below a term

WIDTH = replace(settings.WIDTH, default=3, maximum=1000)
INPUT = NumberSetting("x", "Input x", 1.0, -2.0, 2.0, step=0.05, help="Where the output is read.")


def find_grid_index(x: float) -> int:
    return int(np.abs(GRID - x).argmin())


def get_explicit_width(state: State) -> int:
    """Return the width, reduced if the network would have more than `MAX_WEIGHTS`."""
    return min(state[WIDTH], math.isqrt(MAX_WEIGHTS // max(state.network.depth - 1, 1)))


def sample_first_network(state: State) -> ExplicitNetworks:
    args = state.network, tuple(GRID), get_explicit_width(state), 1, state[SEED]
    return state.jobs.compute(sample_explicit_networks, *args)


def build_output_axis(size: float, default_limit: float = 6.0, max_overflow: float = 3.0) -> Axis:
    """Build an axis that zooms out only when `size` exceeds `max_overflow` times its limit.

    Zooming out sooner would make the curves look smaller just as sigma_w makes them larger.
    """
    is_clipped = default_limit < size <= max_overflow * default_limit
    return build_stable_axis("output f(x)", default_limit if is_clipped else size, default_limit)


def build_marker(name: str, x: ArrayLike, y: ArrayLike) -> Points:
    """Build the large dots that follow one network from figure to figure."""
    return Points(name, x, y, colors.ACCENT, size=11, outline=True, legend=False)


def format_vector(values: Array) -> str:
    texts = [format_fixed(value) for value in values[:MAX_VECTOR_LENGTH].tolist()]
    return ", ".join(texts + ["…"] * (len(values) > MAX_VECTOR_LENGTH))


def get_hidden_controls(state: State) -> list[IntegerSetting]:
    return [] if state.network.depth else [WIDTH]
