"""The kernel matrix as a heatmap, with its inputs along the axes and a selected cell."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from nngp_core import Network, kernel
from nngp_core.arrays import Array, correlation
from pages.model import colors
from pages.model.figure import Axis, Figure, Handle
from pages.model.formatting import format_number
from pages.model.marks import Heatmap, Labels, Line, Points
from pages.model.setting_types import ChoiceSetting, Setting
from pages.model.settings import DATASET
from pages.model.state import State
from pages.views.common.axes import compute_axis_limit
from pages.views.kernel.domains import POSITION_SETTINGS, Domain, ImageDomain, load_domain

DOMAIN = ChoiceSetting(
    "domain", "Inputs", "line", {"line": "Line", "circle": "Circle", **DATASET.options}
)
SHOW = ChoiceSetting(
    "show",
    "Show",
    "correlation",
    {"covariance": "Covariance", "correlation": "Correlation"},
    help="Correlation is covariance, rescaled to run from −1 to 1.",
)
NAMES = "x₁", "x₂"
ICON_SIZE = 0.095  # relative to the heatmap


class Selection(NamedTuple):
    """The two selected inputs. In a heatmap, x₁ is horizontal and x₂ is vertical."""

    domain: Domain
    values: tuple[float, ...]  # of the domain's settings; they need not lie on its grid

    @property
    def positions(self) -> Array:
        return np.array(self.values, float)

    @property
    def labels(self) -> list[str]:
        texts = map(self.domain.format_position, self.values)
        return [f"{name} = {text}" for name, text in zip(NAMES, texts, strict=True)]

    @property
    def code(self) -> str:
        return f"inputs = {self.domain.inputs_code.format(list(self.values))}  # x₁ and x₂"

    @property
    def unused_settings(self) -> list[Setting[Any]]:
        return [setting for setting in POSITION_SETTINGS if setting not in self.domain.settings]


def get_selection(state: State) -> Selection:
    domain = load_domain(state[DOMAIN])
    return Selection(domain, tuple(state.values[setting.name] for setting in domain.settings))


def compute_kernel(network: Network, domain_name: str, positions: tuple[float, ...] = ()) -> Array:
    """Compute the kernel of the domain's grid, followed by the inputs at `positions`."""
    domain = load_domain(domain_name)
    return kernel(network, domain.compute_inputs(np.r_[domain.positions, positions]))


def convert_covariance(state: State, covariance: Array) -> Array:
    """Return the matrix that `show` selects."""
    return correlation(covariance) if state[SHOW] == "correlation" else covariance


def format_conversion_code(state: State, name: str, covariance: str) -> str:
    """Return the code that assigns the expression `covariance`, as `show` selects, to `name`."""
    if state[SHOW] == "covariance":
        return f"{name} = {covariance}"
    return f"from nngp_core.arrays import correlation\n{name} = correlation({covariance})"


def compute_lowest_correlation(covariance: Array) -> float:
    """Compute the minimum over the inputs whose variance is positive."""
    indices = np.flatnonzero(np.diagonal(covariance))
    return float(correlation(covariance)[np.ix_(indices, indices)].min(initial=1.0))


def choose_color_limits(state: State, *covariances: Array) -> tuple[float, float]:
    """Return limits at which zero is white. They are symmetric if a value is negative."""
    high = 1.0
    if state[SHOW] == "covariance":
        high = compute_axis_limit(float(np.max(covariances)), 2.0)
    return -high if min(map(compute_lowest_correlation, covariances)) < -0.01 else 0.0, high


def build_matrix_figure(
    name: str, title: str, state: State, covariance: Array, limits: tuple[float, float]
) -> Figure:
    domain = load_domain(state[DOMAIN])
    values = convert_covariance(state, covariance)
    positions, (low, high) = domain.positions, domain.limits
    ticks, size = np.array(list(domain.ticks)), ICON_SIZE * (high - low)
    across = np.full(len(ticks), low - 0.65 * size)
    icons = domain.build_icons(np.tile(ticks, 2), np.r_[ticks, across], np.r_[across, ticks], size)
    if state[DOMAIN] == "line":  # the ticks suffice
        icons = []
    scale = colors.DIVERGING if limits[0] < 0 else colors.BLUES
    heatmap = Heatmap(state[SHOW], positions, positions, z=values, limits=limits, scale=scale)
    axis = Axis(
        range=(low - 1.25 * size, high + 0.45 * size) if icons else (low, high),
        ticks={} if isinstance(domain, ImageDomain) else domain.ticks,
        grid=False,
    )
    x = replace(axis, title=domain.title if icons else "first input x₁")
    y = replace(axis, title="" if icons else "second input x₂")
    indices = np.unravel_index(values.argmin(), values.shape)
    description = (
        f"The {state[SHOW]} of the outputs for every pair of {len(positions)} inputs. It is at "
        f"most {format_number(values.max())}, and lowest, {format_number(values.min())}, for "
        f"{' and '.join(domain.format_position(positions[index]) for index in indices)}."
    )
    return Figure(name, title, [heatmap, *icons], x, y, description=description, aspect=1.0)


def add_selection(figure: Figure, selection: Selection, value: float) -> Figure:
    """Mark the selected cell, whose value is `value`, and let a pointer move it."""
    domain, (x, y) = selection
    low, high = domain.limits
    marks = [
        Line("column", x, [low, high], colors.ACCENT, width=1.6, legend=False),
        Line("row", [low, high], y, colors.ACCENT, width=1.6, legend=False),
        build_input_label("x₁", x, low, (0.8, 0.7)),
        build_input_label("x₂", low, y, (0.8, 0.7)),
        Points("cell", x, y, colors.ACCENT, size=13, outline=True, legend=False, clip=False),
    ]
    description = f"For {' and '.join(selection.labels)}, it is {format_number(value)}."
    return replace(
        figure,
        marks=[*figure.marks, *marks],
        description=f"{figure.description} {description}",
        handles=[Handle(domain.settings[0], "x"), Handle(domain.settings[1], "y")],
        width=1.4,
    )


def build_input_label(
    text: str, x: float, y: float, offset: tuple[float, float] = (0.0, 0.0)
) -> Labels:
    return Labels(text, x, y, color=colors.ACCENT, text=[text], offset=offset, size=1.1, bold=True)
