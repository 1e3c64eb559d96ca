"""The kernel matrix as a heatmap, with its inputs along the axes and a selected cell."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nngp_core import Network, kernel
from nngp_core.arrays import Array, correlation
from nngp_core.criticality import classify_regime
from pages.model import colors
from pages.model.figure import Axis, Figure, Handle
from pages.model.formatting import format_number
from pages.model.marks import Heatmap, Labels, Line, Mark, Points
from pages.model.setting_types import IntegerSetting
from pages.model.state import State
from pages.views.common.axes import compute_axis_limit
from pages.views.common.kernel_cost import estimate_kernel_seconds
from pages.views.kernel.domains import Domain, ImageDomain, load_domain
from pages.views.kernel.settings import COLUMN, DOMAIN, ROW, SHOW

FLAT_CORRELATION = 0.999
MAX_LOWER_LIMIT = 0.7  # of the colour scale, so that a flat kernel has one colour
ICON_SIZE = 0.095  # relative to the heatmap


class Selection(NamedTuple):
    """Two inputs: the heatmap's row, then its column."""

    domain: Domain
    indices: list[int]
    handles: list[Handle]
    names: tuple[str, str] = ("A", "B")


def compute_matrix(state: State, network: Network) -> Array:
    cost = estimate_kernel_seconds(network, 101**2)
    return state.jobs.compute(_compute_kernel, network, state[DOMAIN], cost=cost)


def get_pair(state: State) -> list[int]:
    """Return the indices of the selected row and column."""
    last = len(load_domain(state[DOMAIN]).x) - 1
    return [min(state[ROW], last), min(state[COLUMN], last)]


def select_cell(state: State) -> Selection:
    domain = load_domain(state[DOMAIN])
    origin = float(domain.positions[0])
    handles = [
        Handle(ROW, "y", origin, domain.spacing),
        Handle(COLUMN, "x", origin, domain.spacing),
    ]
    return Selection(domain, get_pair(state), handles)


def build_index_slider(state: State, setting: IntegerSetting) -> IntegerSetting:
    """Narrow the range of `setting` to the inputs of the current domain."""
    return replace(setting, maximum=len(load_domain(state[DOMAIN]).x) - 1)


def convert_matrix(state: State, covariance: Array) -> Array:
    """Convert `covariance` to the quantity that the `show` setting selects."""
    return correlation(covariance) if state[SHOW] == "correlation" else covariance


def format_conversion_code(state: State, name: str, expression: str) -> str:
    """Return the statement that assigns `convert_matrix` of `expression` to `name`."""
    if state[SHOW] == "covariance":
        return f"{name} = {expression}"
    return f"from nngp_core.arrays import correlation\n{name} = correlation({expression})"


def compute_lowest_correlation(covariance: Array) -> float:
    """Compute the minimum over the inputs whose variance is positive."""
    indices = np.flatnonzero(np.diagonal(covariance))
    return float(correlation(covariance)[np.ix_(indices, indices)].min(initial=1.0))


def choose_color_limits(state: State, covariance: Array) -> tuple[float, float]:
    """Fit the limits to the values, but never so tightly that they amplify tiny differences."""
    lowest = compute_lowest_correlation(covariance)
    if state[SHOW] == "covariance":
        limit = compute_axis_limit(float(covariance.max()), 2.0)
        return -limit if lowest < -0.01 else 0.0, limit
    low = min(max(float(np.floor(50 * lowest)) / 50, 0.0), MAX_LOWER_LIMIT)
    return -1.0 if lowest < -0.01 else low, 1.0


def describe_flat_kernel(network: Network, covariance: Array) -> str | None:
    """Return None unless every correlation is above `FLAT_CORRELATION`."""
    if compute_lowest_correlation(covariance) <= FLAT_CORRELATION:
        return None
    is_ordered = network.depth > 0 and classify_regime(network).name == "ordered"
    reason = "the network is ordered, so " * is_ordered
    return (
        f"The kernel is flat: {reason}all inputs look alike, and every correlation is above "
        f"{FLAT_CORRELATION}."
    )


def build_input_axis(domain: Domain) -> Axis:
    stride = 3 if max(map(len, domain.ticks.values())) > 4 else 1  # long labels would overlap
    return Axis(domain.title, domain.limits, ticks=dict(list(domain.ticks.items())[::stride]))


def build_matrix_figure(
    name: str, title: str, state: State, covariance: Array, limits: tuple[float, float]
) -> Figure:
    domain, values = load_domain(state[DOMAIN]), convert_matrix(state, covariance)
    positions, (low, high) = domain.positions, domain.limits
    size, indices = ICON_SIZE * (high - low), np.array(domain.icon_indices)
    along, across = positions[indices], np.full(len(indices), low - 0.65 * size)
    scale = colors.DIVERGING if limits[0] < 0 else colors.BLUES
    marks = [
        Heatmap(state[SHOW], positions, positions, z=values, limits=limits, scale=scale),
        *domain.build_icons(np.tile(indices, 2), np.r_[along, across], np.r_[across, along], size),
    ]
    ticks = {} if isinstance(domain, ImageDomain) else domain.ticks
    axis = Axis(domain.title, (low - 1.25 * size, high + 0.35 * size), ticks=ticks, grid=False)
    description = (
        f"The {state[SHOW]} of the outputs for every pair of {len(positions)} inputs. It runs "
        f"from {format_number(values.min())} to {format_number(values.max())}."
    )
    return Figure(
        name, title, marks, axis, replace(axis, title=""), description=description, aspect=1.0
    )


def add_selection(figure: Figure, selection: Selection, with_column: bool = True) -> Figure:
    """Mark the selected row and column, and let a pointer move them."""
    (y, x), (a, b) = selection.domain.positions[selection.indices], selection.names
    (low, high), color = selection.domain.limits, colors.ACCENT
    marks: list[Mark] = [
        Line("row", [low, high], y, color, width=1.6, legend=False),
        Labels("A", low, y, color=color, texts=[a], offset=(0.7, 0.7), size=1.15, bold=True),
    ]
    if with_column:
        marks += [
            Line("column", x, [low, high], color, width=1.6, legend=False),
            Labels("B", x, low, color=color, texts=[b], offset=(0.7, 0.7), size=1.15, bold=True),
            Points("cell", x, y, color, size=13, outline=True, legend=False, clip=False),
        ]
    handles = selection.handles[: 1 + with_column]
    return replace(figure, marks=[*figure.marks, *marks], handles=handles)


def _compute_kernel(network: Network, domain_name: str) -> Array:
    return kernel(network, load_domain(domain_name).x)
