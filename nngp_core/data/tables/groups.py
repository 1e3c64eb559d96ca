"""Long-format tables, in which a column of labels divides the rows into several series."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, compress, pairwise, product

import numpy as np

from nngp_core.arrays import Array
from nngp_core.data.tables.cells import format_cell, normalize_name, quote_all
from nngp_core.data.tables.columns import TableColumn
from nngp_core.data.tables.formats import Cell, Mask
from nngp_core.errors import InputError


def find_group_columns(
    columns: Sequence[TableColumn], x: Array, rows: Mask
) -> Iterator[TableColumn]:
    """Yield the columns whose labels divide `rows` into series that overlap in `x`."""
    x = x[rows]
    steps = np.sign(np.diff(x))
    restarts = steps != np.sign(steps.sum() + 0.5)  # x repeats, or runs against its direction
    x_count = len(np.unique(x))
    for column in columns if restarts.any() else ():
        labels = [*compress(_fill_labels(column), rows)]
        label_count = len(set(labels))
        if "" in labels or not 1 < label_count <= len(labels) / 2:
            continue
        changes = np.array([a != b for a, b in pairwise(labels)])
        pairs = Counter(zip(labels, x.tolist(), strict=True))
        is_sorted = changes.sum() == label_count - 1
        # Remarks and measurements, unlike labels, do not fill a regular grid with x.
        is_grid = max(Counter(pairs.values()).values()) >= 0.8 * len(pairs) and (
            not column.kind or 2 * len(pairs) > label_count * x_count
        )
        shares_x = len(pairs) >= 1.25 * x_count
        if (shares_x and (is_sorted or is_grid)) or (is_sorted and changes[restarts].all()):
            yield column


def list_labels(column: TableColumn, rows: Mask) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(format_cell, compress(_fill_labels(column), rows))))


def select_group(
    columns: Sequence[TableColumn], x: Array, rows: Mask, label: str
) -> tuple[TableColumn, Mask]:
    """Mask the rows that have `label`, in a group column of `rows` or else in any text column."""
    candidates = [*find_group_columns(columns, x, rows), *(c for c in columns if not c.kind)]
    for convert, column in product((format_cell, normalize_name), candidates):
        mask = np.array([convert(cell) == convert(label) for cell in _fill_labels(column)])
        if mask[rows].any():
            return column, mask
    if not candidates:
        raise InputError(f"There is no group '{label}', as no column holds labels. Omit “Group”.")
    choices = quote_all(list_labels(candidates[0], rows), 30)
    raise InputError(f"There is no group '{label}'. '{candidates[0].name}' has {choices}.")


def _fill_labels(column: TableColumn) -> Iterable[Cell]:
    """In the first column, a label also applies to the empty cells below it, as if merged."""
    if column.number > 1:
        return column.cells
    return accumulate(column.cells, lambda above, cell: above if cell == "" else cell)
