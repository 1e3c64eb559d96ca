"""The sets of inputs on which the kernel is shown, and the icons that depict them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import override

import numpy as np
from numpy.typing import NDArray

from nngp_core.arrays import Array
from nngp_core.data.images import CLASS_COUNT, DATASETS, Images, load
from nngp_core.grids import on_circle
from nngp_core.runtime.cache import memoize
from pages.model import colors
from pages.model.figure import Axis
from pages.model.formatting import format_fixed, format_number
from pages.model.marks import Line, Mark, Pictures, Points
from pages.model.setting_types import IntegerSetting, NumberSetting
from pages.model.settings import PROBE_1, PROBE_2

type ComplexArray = NDArray[np.inexact]

IMAGE_COUNT = 100
# By domain, the settings that hold the positions of x₁ and x₂.
LINE_SETTINGS = PROBE_1, PROBE_2
CIRCLE_SETTINGS = (
    NumberSetting("angle1", "Angle of x₁ (°)", 90.0, 0.0, 360.0, step=1.0),
    NumberSetting("angle2", "Angle of x₂ (°)", 180.0, 0.0, 360.0, step=1.0),
)
IMAGE_SETTINGS = (
    IntegerSetting("image1", "First image x₁", 25, 0, IMAGE_COUNT - 1),
    IntegerSetting("image2", "Second image x₂", 50, 0, IMAGE_COUNT - 1),
)
POSITION_SETTINGS = (*LINE_SETTINGS, *CIRCLE_SETTINGS, *IMAGE_SETTINGS)


@dataclass(frozen=True, eq=False)
class Domain(ABC):
    """Inputs that are identified by a position on one axis: a number, an angle or an index."""

    settings: tuple[NumberSetting | IntegerSetting, ...]
    positions: Array  # the heatmap's evenly spaced grid
    title: str
    ticks: dict[float, str]
    code: str  # defines `x`, the inputs of the grid
    inputs_code: str  # a template of the expression for the inputs at a list of positions

    @property
    def limits(self) -> tuple[float, float]:
        """The outer edges of the first and the last cell."""
        margin = (self.positions[1] - self.positions[0]) / 2
        return self.positions[0] - margin, self.positions[-1] + margin

    def build_axis(self) -> Axis:
        stride = 3 if max(map(len, self.ticks.values())) > 4 else 1  # long labels would overlap
        return Axis(self.title, self.limits, ticks=dict(list(self.ticks.items())[::stride]))

    @abstractmethod
    def compute_inputs(self, positions: Array) -> Array:
        """Return an array of shape (len(positions), d)."""

    @abstractmethod
    def format_position(self, position: float) -> str: ...

    @abstractmethod
    def build_icons(self, positions: Array, x: Array, y: Array, size: float) -> list[Mark]:
        """Depict the inputs at `positions`, centred at (`x`, `y`) on axes of equal scale."""


class LineDomain(Domain):
    @override
    def compute_inputs(self, positions: Array) -> Array:
        return positions[:, None]

    @override
    def format_position(self, position: float) -> str:
        return format_number(position, 4)

    @override
    def build_icons(self, positions: Array, x: Array, y: Array, size: float) -> list[Mark]:
        outline = np.array([-1, 1, np.nan, 0.2j, -0.2j])  # a segment, with a tick at 0
        return _build_point_icons(x + 1j * y, outline, positions / 2, size)


class CircleDomain(Domain):
    @override
    def compute_inputs(self, positions: Array) -> Array:
        return on_circle(np.radians(positions))

    @override
    def format_position(self, position: float) -> str:
        return f"{format_number(position, 4)}°"

    @override
    def build_icons(self, positions: Array, x: Array, y: Array, size: float) -> list[Mark]:
        outline, points = (np.exp(1j * np.radians(v)) for v in (self.positions[::4], positions))
        return _build_point_icons(x + 1j * y, outline, points, size)


@dataclass(frozen=True, eq=False)
class ImageDomain(Domain):
    images: Images

    @override
    def compute_inputs(self, positions: Array) -> Array:
        return self.images[positions.astype(int)].x

    @override
    def format_position(self, position: float) -> str:
        label = list(self.ticks.values())[self.images.labels[int(position)]]
        return f"image {position:.0f} ({'digit ' * label.isdigit()}{label})"

    @override
    def build_icons(self, positions: Array, x: Array, y: Array, size: float) -> list[Mark]:
        pixels = self.images.pixels[positions.astype(int)]
        return [Pictures("inputs", x, y, pixels=pixels, size=(size, size))]


def _build_point_icons(
    centers: ComplexArray, outline: ComplexArray, points: ComplexArray, size: float
) -> list[Mark]:
    """Mark one of `points` on `outline` at each centre. Both lie within the unit disc."""
    curves, dots = centers[:, None] + 0.42 * size * outline, centers + 0.42 * size * points
    return [
        Line("input set", curves.real, curves.imag, width=1.4, legend=False, clip=False),
        Points("inputs", dots.real, dots.imag, colors.DATA, size=7, legend=False, clip=False),
    ]


@memoize(megabytes=8)
def load_domain(name: str) -> Domain:
    if name == "line":
        ticks = {float(value): format_fixed(value, 0) for value in range(-2, 3)}
        codes = "x = np.linspace(-2, 2, 101)[:, None]", "np.array({})[:, None]"
        return LineDomain(LINE_SETTINGS, np.linspace(-2, 2, 101), "input x", ticks, *codes)
    if name == "circle":
        ticks = {float(value): f"{value}°" for value in range(0, 361, 90)}
        code = """
            from nngp_core.grids import on_circle
            x = on_circle(np.radians(np.linspace(0, 360, 101)))"""
        degrees, title = np.linspace(0, 360, 101), "angle on the circle"
        return CircleDomain(
            CIRCLE_SETTINGS, degrees, title, ticks, code, "on_circle(np.radians({}))"
        )
    images, classes = load(name).pool.balanced(IMAGE_COUNT), DATASETS[name].classes
    images, class_size = images[np.argsort(images.labels, stable=True)], IMAGE_COUNT // CLASS_COUNT
    ticks = {class_size * (index + 0.5) - 0.5: label for index, label in enumerate(classes)}
    code = f"""
        from nngp_core.data.images import load
        images = load({name!r}).pool.balanced({IMAGE_COUNT})
        x = images.x[np.argsort(images.labels, stable=True)]"""
    positions, title = np.arange(float(IMAGE_COUNT)), f"{IMAGE_COUNT} images, sorted by class"
    return ImageDomain(IMAGE_SETTINGS, positions, title, ticks, code, "x[{}]", images)
