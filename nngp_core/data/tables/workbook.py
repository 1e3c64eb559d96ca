"""Reading of one sheet of an .xlsx workbook into rows."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from itertools import islice
from typing import Any, NamedTuple

from nngp_core.data.tables.cells import UNSAVED_FORMULA, SourceRow, collect_rows, normalize_name
from nngp_core.data.tables.formats import Cell
from nngp_core.data.tables.limits import MAX_EXTRA_ROWS, MAX_UNPACKED_BYTES, check_size
from nngp_core.data.tables.times import format_duration
from nngp_core.errors import InputError
from nngp_core.runtime import progress

_ABSENT_RESULT = re.compile(rb'<c (?![^<>]*t="str")[^<>]*><f[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
_NONZERO_RESULT = re.compile(rb"(?:</f>|<f [^>]*/>)<v>(?!0?</v>)")
_PROGRESS_INTERVAL = 100  # rows


class _ArchiveSummary(NamedTuple):
    row_count: int
    unsaved_results: tuple[int | None, ...]  # what a formula without a saved value is loaded as


def read_workbook(
    content: bytes, name: str, sheet: str | None
) -> tuple[list[SourceRow], str, tuple[str, ...]]:
    """Return the rows and title of `sheet`, or of the default sheet, and the visible titles."""
    with _translate_errors(name):
        summary = _inspect_archive(content, name)
        workbook = _load_workbook(content, data_only=True)
        formulas = _load_workbook(content, data_only=False) if summary.unsaved_results else None
        visible = [page.title for page in workbook.worksheets if page.sheet_state == "visible"]
        titles = [page.title for page in workbook.worksheets]
        active = getattr(workbook.active, "title", None)
    if sheet is None:  # the active sheet, or else the first with data
        candidates = sorted(visible, key=lambda title: title != active)
    elif not (candidates := [t for t in titles if normalize_name(t) == normalize_name(sheet)]):
        raise InputError(f"There is no sheet '{sheet}'. Choose from: {', '.join(titles)}.")
    best_rows, best_title, best_count = list[SourceRow](), "", -1
    for title in candidates:
        rows = collect_rows(_iterate_rows(workbook, formulas, title, summary, name))
        data_count = len(list(islice(filter(SourceRow.has_two_values, rows), 3)))
        if data_count > best_count:
            best_rows, best_title, best_count = rows, title, data_count
        if data_count == 3:  # a cover sheet can have a row or two of dates and version numbers
            break
    return best_rows, best_title, tuple(visible)


def list_sheets(content: bytes, name: str = "The file") -> tuple[str, ...]:
    """List the visible sheets without reading their cells, which may exceed a limit."""
    with _translate_errors(name):
        _inspect_archive(content, name)
        pages = _load_workbook(content, data_only=True).worksheets
        return tuple(page.title for page in pages if page.sheet_state == "visible")


@contextmanager
def _translate_errors(name: str) -> Iterator[None]:
    """Convert the many exceptions of zipfile, zlib, XML and openpyxl to InputError."""
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # they concern styles
            yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"{name} is damaged or is not an .xlsx workbook. Save it again as .xlsx or CSV."
        ) from error


def _inspect_archive(content: bytes, name: str) -> _ArchiveSummary:
    """Check the limits and look for unsaved formulas in the raw XML, which is faster to search."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{name} unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB, the limit. "
                "Keep only the rows and columns that you need."
            )
        paths = archive.namelist()
        sheets = [archive.read(path) for path in paths if path.startswith("xl/worksheets/sheet")]
        settings = archive.read("xl/workbook.xml") if "xl/workbook.xml" in paths else b""
    row_counts = [xml.count(b"</row>") for xml in sheets]
    filled_counts = filter(None, (xml.count(b"</c></row>") for xml in sheets))
    cell_count = sum(xml.count(b"</c>") for xml in sheets)
    check_size(min(filled_counts, default=0) - MAX_EXTRA_ROWS, cell_count=cell_count)

    unsaved_results: tuple[int | None, ...] = ()
    with_formulas = [xml for xml in sheets if b"</f>" in xml]
    needs_calculation = with_formulas and b"fullCalcOnLoad" in settings
    if needs_calculation and not any(map(_NONZERO_RESULT.search, with_formulas)):
        unsaved_results = (None, 0)  # some libraries write 0 as a placeholder
    elif any(map(_ABSENT_RESULT.search, with_formulas)):
        unsaved_results = (None,)
    return _ArchiveSummary(max(row_counts, default=1), unsaved_results)


def _load_workbook(content: bytes, data_only: bool) -> Any:
    import openpyxl  # slow to import, and text files do not need it

    return openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=data_only)


def _iterate_rows(
    workbook: Any, formulas: Any, title: str, summary: _ArchiveSummary, name: str
) -> Iterator[SourceRow]:
    sheets = [book[title] for book in (workbook, formulas) if book]
    for sheet in sheets:
        sheet.reset_dimensions()  # some programs misstate them
    rows = enumerate(zip(*(sheet.iter_rows(values_only=True) for sheet in sheets), strict=True), 1)
    while True:
        with _translate_errors(name):
            batch = list(islice(rows, _PROGRESS_INTERVAL))
        if not batch:
            return
        # Outside the handler, so that a listener's cancellation is not reported as damage.
        progress.report(min(batch[0][0] / max(summary.row_count, 1), 1.0))
        for line, versions in batch:
            cells = [
                UNSAVED_FORMULA
                if value in summary.unsaved_results and source != value
                else _convert_value(value)
                for value, source in zip(versions[0], versions[-1], strict=True)
            ]
            yield SourceRow(line, cells)


def _convert_value(value: object) -> Cell:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return float(value) if abs(value) < 1e308 else str(value)
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return format_duration(value.total_seconds())
    return "" if value is None else str(value).strip()
