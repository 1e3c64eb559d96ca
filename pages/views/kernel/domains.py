"""The sets of inputs on which the kernel is shown, and the icons that depict them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import override

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nngp_core.arrays import Array
from nngp_core.data.images import CLASS_COUNT, DATASETS, load
from nngp_core.grids import on_circle
from nngp_core.runtime.cache import memoize
from pages.model import colors
from pages.model.formatting import format_fixed
from pages.model.marks import Line, Mark, Pictures, Points

IMAGE_COUNT = 100
_RING = np.exp(1j * np.linspace(0, 2 * np.pi, 25))


@dataclass(frozen=True, eq=False)
class Domain(ABC):
    x: Array  # the inputs, (n, d)
    positions: Array  # of the inputs along an axis; evenly spaced
    title: str
    ticks: dict[float, str]
    icon_indices: range  # the inputs that are depicted along an axis
    code: str  # defines `x`

    @property
    def spacing(self) -> float:
        return float(self.positions[1] - self.positions[0])

    @property
    def limits(self) -> tuple[float, float]:
        """The outer edges of the first and the last cell."""
        return self.positions[0] - self.spacing / 2, self.positions[-1] + self.spacing / 2

    @abstractmethod
    def describe_input(self, index: int) -> str:
        """Return a noun phrase for the input at `index`."""

    @abstractmethod
    def build_icons(
        self, indices: ArrayLike, x: ArrayLike, y: ArrayLike, size: float
    ) -> list[Mark]:
        """Depict the inputs at `indices`, centred at (`x`, `y`) on axes of equal scale."""


class LineDomain(Domain):
    @override
    def describe_input(self, index: int) -> str:
        return f"x = {format_fixed(self.positions[index])}"

    @override
    def build_icons(
        self, indices: ArrayLike, x: ArrayLike, y: ArrayLike, size: float
    ) -> list[Mark]:
        outline = np.array([-1, 1, np.nan, 0.35j, -0.35j])  # a segment, with a tick at 0
        offsets = self.positions[np.asarray(indices)] / self.positions[-1]
        return _build_point_icons(outline, offsets, x, y, size)


class CircleDomain(Domain):
    @override
    def describe_input(self, index: int) -> str:
        return f"{self.positions[index]:.0f}°"

    @override
    def build_icons(
        self, indices: ArrayLike, x: ArrayLike, y: ArrayLike, size: float
    ) -> list[Mark]:
        offsets = np.exp(1j * np.radians(self.positions[np.asarray(indices)]))
        return _build_point_icons(_RING, offsets, x, y, size)


@dataclass(frozen=True, eq=False)
class ImageDomain(Domain):
    pixels: NDArray[np.uint8]
    classes: tuple[str, ...]

    @override
    def describe_input(self, index: int) -> str:
        label = self.classes[index * CLASS_COUNT // IMAGE_COUNT]
        return f"digit {label}" if label.isdigit() else label

    @override
    def build_icons(
        self, indices: ArrayLike, x: ArrayLike, y: ArrayLike, size: float
    ) -> list[Mark]:
        pixels = self.pixels[np.asarray(indices)]
        return [Pictures("inputs", x, y, pixels=pixels, size=(size, size))]


@memoize(megabytes=8)
def load_domain(name: str) -> Domain:
    if name == "line":
        x, ticks = np.linspace(-2, 2, 101), {float(v): format_fixed(v, 0) for v in range(-2, 3)}
        code = "x = np.linspace(-2, 2, 101)"
        return LineDomain(x[:, None], x, "input x", ticks, range(0, 101, 25), code)
    if name == "circle":
        degrees, ticks = np.linspace(0, 360, 101), {float(v): f"{v}°" for v in range(0, 361, 90)}
        code = (
            "from nngp_core.grids import on_circle\nx = on_circle(np.linspace(0, 2 * np.pi, 101))"
        )
        x = on_circle(np.linspace(0, 2 * np.pi, 101))
        return CircleDomain(x, degrees, "angle on the circle", ticks, range(0, 101, 25), code)
    images, classes = load(name).pool.balanced(IMAGE_COUNT), DATASETS[name].classes
    images, class_size = images[np.argsort(images.labels, stable=True)], IMAGE_COUNT // CLASS_COUNT
    code = f"""
        from nngp_core.data.images import load
        images = load({name!r}).pool.balanced({IMAGE_COUNT})
        x = images.x[np.argsort(images.labels, stable=True)]"""
    return ImageDomain(
        images.x,
        np.arange(float(IMAGE_COUNT)),
        f"{IMAGE_COUNT} images, sorted by class",
        {class_size * (index + 0.5) - 0.5: label for index, label in enumerate(classes)},
        range(class_size // 2 - 1, IMAGE_COUNT, class_size),
        code,
        images.pixels,
        classes,
    )


def _build_point_icons(
    outline: NDArray[np.inexact],
    offsets: NDArray[np.inexact],
    x: ArrayLike,
    y: ArrayLike,
    size: float,
) -> list[Mark]:
    """Build a point on an outline at each centre. Both are complex, within the unit disc."""
    centers, radius = np.asarray(x) + 1j * np.asarray(y), 0.42 * size
    outlines = centers[:, None] + radius * outline
    points = centers + radius * offsets
    return [
        Line("input set", outlines.real, outlines.imag, width=1.4, legend=False, clip=False),
        Points("inputs", points.real, points.imag, colors.DATA, size=7, legend=False, clip=False),
    ]
