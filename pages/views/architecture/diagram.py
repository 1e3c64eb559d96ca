"""Block diagrams of networks, in which the signal runs from left to right."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pages.model.figure import Figure
from pages.model.marks import Labels, Line, Mark, Polygon
from pages.views.common.axes import build_hidden_axis

WIDTH, ROW_HEIGHT = 4.0, 0.85  # a row holds a title and its blocks
CHARACTER_WIDTH, BLOCK_HEIGHT, ARROW_SIZE = 0.076, 0.28, 0.06
SUM = "+"  # as the last block, it also receives the input, through a residual connection


class Row(NamedTuple):
    title: str
    color: str
    blocks: Sequence[str]

    @property
    def description(self) -> str:
        names = ["added to the input" if block == SUM else block for block in self.blocks]
        return f"{self.title}: {', then '.join(names)}."


def build_row_marks(row: Row, top: float) -> list[Mark]:
    """Build `row` between x = 0 and `WIDTH`, and between y = `top` − `ROW_HEIGHT` and `top`."""
    y = top - 0.6
    widths = CHARACTER_WIDTH * np.array([len(block) + 2 for block in row.blocks])
    gap = (WIDTH - widths.sum()) / (len(widths) + 1)
    rights = np.cumsum(widths + gap)
    starts = np.append(0.0, rights)[:, None]  # of the arrows
    outline_x = rights[:, None] - np.outer(widths, [1, 0, 0, 1, 1])
    outline_y = y + BLOCK_HEIGHT / 2 * np.array([-1, -1, 1, 1, -1])
    head_x, head_y = ARROW_SIZE * np.array([[0, -1, -1], [0, 0.7, -0.7]])
    marks: list[Mark] = [
        Labels("title", 0, top - 0.12, color=row.color, text=[row.title], align="left", bold=True),
        Line("blocks", outline_x, outline_y, row.color, width=1.6, legend=False),
        Line("arrows", starts + np.array([0, gap]), y, width=1.4, legend=False),
        Polygon("arrowheads", starts + gap + head_x, y + head_y, legend=False),
        Labels("block names", rights - widths / 2, y, text=row.blocks, size=0.92),
    ]
    if row.blocks[-1] == SUM:
        x = np.repeat([gap / 3, rights[-1] - widths[-1] / 2], 2)
        path_y = y + np.array([0, 0.3, 0.3, BLOCK_HEIGHT / 2])
        marks += [
            Line("residual connection", x, path_y, row.color, width=1.6, legend=False),
            Polygon("arrowheads", x[-1] + head_y, path_y[-1] - head_x, row.color, legend=False),
        ]
    return marks


def build_diagram_figure(title: str, rows: Sequence[Row]) -> Figure:
    height = ROW_HEIGHT * len(rows)
    return Figure(
        "diagram",
        title,
        [mark for i, row in enumerate(rows) for mark in build_row_marks(row, -i * ROW_HEIGHT)],
        build_hidden_axis(0.0, WIDTH),
        build_hidden_axis(-height, 0.0),
        description=" ".join(row.description for row in rows),
        width=1.25,
        phone_aspect=WIDTH / height,
    )
