"""The text of downloads: a figure's numbers as CSV, and a snippet as a notebook."""

import json
from collections.abc import Iterator

import numpy as np

from pages.model.figure import Figure
from pages.model.marks import Band, Heatmap, Labels, Mark, Pictures, Points
from pages.render.spreadsheet import encode_cell, format_rows


def format_csv(figure: Figure) -> str:
    """Return the figure's table, or else one row for each point of each mark, at full precision."""
    if figure.table:
        columns = ([encode_cell(name), *cells] for name, cells in figure.table)
        return format_rows(zip(*columns, strict=True))
    marks = (mark for mark in figure.marks if not isinstance(mark, Labels | Pictures))
    rows = (row for mark in marks for row in _iterate_rows(mark, figure.x.scale == "date"))
    return format_rows([["series", "curve", "x", "y", "value", "error"], *rows])


def format_notebook(title: str, code: str) -> str:
    """Return a Jupyter notebook, in format 4.5, with a heading and one code cell."""
    heading = {"cell_type": "markdown", "id": "title", "metadata": {}, "source": f"# {title}"}
    cell = {"cell_type": "code", "id": "code", "metadata": {}, "source": code}
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = {
        "cells": [heading, cell | {"execution_count": None, "outputs": []}],
        "metadata": {"kernelspec": kernel},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    return json.dumps(notebook, indent=1, ensure_ascii=False)


def _iterate_rows(mark: Mark, x_is_date: bool) -> Iterator[list[object]]:
    x, y = np.asarray(mark.x, float), np.asarray(mark.y, float)
    x, y = np.meshgrid(x, y) if isinstance(mark, Heatmap) else (x, y)
    x, y = np.broadcast_arrays(np.atleast_2d(x), np.atleast_2d(y))
    values = np.asarray(mark.z) if isinstance(mark, Heatmap) else None
    has_error = isinstance(mark, Points) and mark.error is not None
    errors = np.broadcast_to(getattr(mark, "error", 0.0), y.shape) if has_error else None
    name = encode_cell(mark.name)
    for index in np.ndindex(y.shape):
        if np.isnan(x[index]) or np.isnan(y[index]):  # a gap in a line
            continue
        yield [
            name,
            ("lower", "upper")[index[0]] if isinstance(mark, Band) else index[0] + 1,
            np.datetime64(round(1000 * x[index]), "ms") if x_is_date else x[index],
            y[index],
            "" if values is None else values[index],
            "" if errors is None else errors[index],
        ]
