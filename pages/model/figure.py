"""Figures as plain data: marks, axes, and the settings that a pointer changes."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from pages.model.marks import Mark
from pages.model.setting_types import IntegerSetting, NumberSetting, PointsSetting

type CsvColumn = tuple[str, Sequence[float] | Sequence[str]]  # its name and its cells


@dataclass(frozen=True)
class Axis:
    title: str = ""  # plain text
    range: tuple[float, float] = (0.0, 0.0)  # if empty, that of the marks
    _: KW_ONLY
    scale: Literal["linear", "log", "date"] = "linear"  # dates are Unix seconds
    ticks: Mapping[float, str] | None = None  # by default, automatic
    note: str = ""  # follows the title, as in "zoomed out"
    grid: bool = True
    visible: bool = True  # False for a diagram
    padding: float = 0.0  # further margin beside this axis, in units of the font size


@dataclass(frozen=True)
class Handle:
    """A pointer sets `setting` to (its position along `axis` − origin) / scale.

    Of several handles on one axis, the nearest moves.
    """

    setting: NumberSetting | IntegerSetting
    axis: Literal["x", "y"]
    origin: float = 0.0
    scale: float = 1.0
    is_relative: bool = False  # a drag adds its displacement / scale to the value instead


@dataclass(frozen=True)
class Editor:
    """A pointer edits the points of `setting`.

    points: click to add or remove one, drag to move it.
    heights: drag the nearest one up or down.
    paint: drag to leave a trail of points.
    erase: drag to remove points, also those of `other_settings`.
    strokes: drag to add a row of points, as with a pen.
    brush: drag a rectangle, or click for one of no size.
    """

    setting: PointsSetting
    mode: Literal["points", "heights", "paint", "erase", "strokes", "brush"] = "points"
    other_settings: Sequence[PointsSetting] = ()


@dataclass(frozen=True, eq=False)
class Figure:
    """A view's figures fill columns from left to right. On a phone they are stacked."""

    name: str  # the `data-figure` attribute, and the variable in the view's snippet
    title: str  # Markdown
    marks: Sequence[Mark]
    x: Axis
    y: Axis
    _: KW_ONLY
    description: str  # the text alternative: what the figure shows at these settings
    width: float = 1.0  # its column's share of the row
    height: float = 1.0  # its share of the column
    below: bool = False  # in the previous figure's column
    aspect: float | None = None  # the plot area's width over its height; 1 is square
    phone_aspect: float = 1.3  # the same for the whole plot on a phone, where `aspect` is None
    handles: Sequence[Handle] = ()
    editor: Editor | None = None
    table: Sequence[CsvColumn] = ()  # the CSV download, if not the marks' coordinates
    link: str | None = None  # that its title opens
