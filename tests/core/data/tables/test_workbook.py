import io
import zipfile
from datetime import datetime, time, timedelta

import pytest

from nngp_core.data.tables import read_table
from nngp_core.errors import InputError
from nngp_core.runtime import progress

ROWS = [["Cooling"], [], ["t", "v"], [0, 1.234], [1, 2.5], [2, 4]]
COVER = [["Issued", datetime(2024, 1, 5), 3], ["Revised", datetime(2024, 2, 5), 4]]
FORMULAS = [["t", "v", "other"], *([row, f"=A{row}*2", 7 * row] for row in (2, 3, 4))]


def replace_in_archive(content, old, new):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(file, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new))
    return file.getvalue()


@pytest.mark.parametrize("first", [[], COVER])
def test_sheet_without_table_skipped(create_workbook, first):
    table = read_table(create_workbook({"First": first, "Data": ROWS}))
    assert (table.sheet, table.sheets, table.header_line) == ("Data", ("First", "Data"), 3)
    assert table.series().y.tolist() == [1.234, 2.5, 4]


def test_active_sheet(create_workbook):
    table = read_table(create_workbook({"Cover": 3 * COVER, "Data": ROWS}, active=1))
    assert "from sheet 'Data', lines 4 to 6" in table.series().description
    assert "also has 'Cover'" in table.notes[0]


def test_sheet_option(create_workbook):
    content = create_workbook({"Cover": COVER, "Data": ROWS}, active=1)
    assert read_table(content, sheet="cover").series().y.tolist() == [3, 4]
    with pytest.raises(InputError, match=r"no sheet 'Other'. Choose from: Cover, Data"):
        read_table(content, sheet="Other")


@pytest.mark.parametrize("placeholder", [b"", b"<v>0</v>"])
def test_unsaved_formula_error(create_workbook, placeholder):
    content = replace_in_archive(
        create_workbook({"Data": FORMULAS}), b"</f>", b"</f>" + placeholder
    )
    table = read_table(content)
    with pytest.raises(InputError, match=r"'v' holds formulas without saved values.*line 2"):
        table.series()
    assert table.series(y="other").y.tolist() == [14, 21, 28]


def test_saved_formula(create_workbook):
    content = replace_in_archive(create_workbook({"Data": FORMULAS}), b"</f>", b"</f><v>5</v>")
    assert read_table(content).series(y="v").y.tolist() == [5, 5, 5]


def test_unsaved_formula_among_saved(create_workbook):
    content = create_workbook({"Data": FORMULAS})
    content = replace_in_archive(content, b"A2*2</f>", b"A2*2</f><v>4</v>")
    with pytest.raises(InputError, match=r"without saved values.*line 3"):
        read_table(content).series()


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (datetime(2024, 2, 1), "2024-02-01"),
        (time(9, 30), "09:30:00"),
        (timedelta(hours=26, seconds=1.5), "26:00:01.5"),
    ],
)
def test_date_and_time_cells(create_workbook, value, expected):
    series = read_table(create_workbook({"Data": [[value, 1.234]]})).series()
    assert series.format_x(series.x) == [expected]


def test_damaged_workbook_error(create_workbook):
    with pytest.raises(InputError, match=r"book.xlsx is damaged or is not an \.xlsx"):
        read_table(create_workbook({"Data": ROWS})[:500], "book.xlsx")


def test_cancellation_propagates(create_workbook):
    def cancel(fraction):
        raise TimeoutError("cancelled")

    with progress.listen(cancel), pytest.raises(TimeoutError, match="cancelled"):
        read_table(create_workbook({"Data": ROWS}))
