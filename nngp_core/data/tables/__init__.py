"""Users' tables: delimited text or workbooks, read into two columns to regress.

A message names an option by its label on the page, as in “Header line”. `nngp regress` replaces
each such label with its flag.
"""

from nngp_core.data.tables.files import MAX_BYTES, MAX_CELLS, MAX_COLUMNS, MAX_ROWS
from nngp_core.data.tables.series import DataSeries
from nngp_core.data.tables.table import Table, read_table

__all__ = ["MAX_BYTES", "MAX_CELLS", "MAX_COLUMNS", "MAX_ROWS", "DataSeries", "Table", "read_table"]
