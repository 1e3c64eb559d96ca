import pytest

from nngp_core.data.tables import read_table
from nngp_core.errors import InputError


def read_x(cells):
    series = read_table("\n".join(["x;y", *(f"{cell};1" for cell in cells)]).encode()).series()
    return series.format_x(series.x)


def read_y(cells, **options):
    rows = (f"{index}\t{cell}" for index, cell in enumerate(cells))
    return read_table("\n".join(["x\ty", *rows]).encode(), **options).series().y.tolist()


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1\u202f234,5", 1234.5),
        ("1'234.5", 1234.5),
        ("12,34,567", 1234567),
        ("$1,234.50", 1234.5),
        ("\u22122,5E3", -2500),
        ("(12.5)", -12.5),
        ("12.5-", -12.5),
        ("\uff11\uff0e\uff15", 1.5),
        ("0,125", 0.125),
        ("14.7*", 14.7),
        ("14.7[a]", 14.7),
    ],
)
def test_number_formats(cell, expected):
    assert read_y([cell]) == [expected]


def test_decimal_mark_from_other_cells():
    assert read_y(["1,234", "2,5"]) == [1.234, 2.5]
    assert read_y(["1,234", "2.5"]) == [1234, 2.5]
    assert read_table(b"1,1.234\n2,2.345").series().y.tolist() == [1.234, 2.345]


@pytest.mark.parametrize(("decimal", "expected"), [(".", [1.841, 2.909]), (",", [1841, 2909])])
def test_decimal_option(decimal, expected):
    assert read_y(["1.841", "2.909"], decimal=decimal) == expected


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1.841", "2.909"], r"Line 2: '1.841' is ambiguous.*Set “Decimal mark”"),
        (["1.5", "2,5"], "Line 2 has '1.5' and line 3 has '2,5'"),
        (["5%", "$6"], "different units"),
    ],
)
def test_number_errors(cells, message):
    with pytest.raises(InputError, match=message):
        read_y(cells)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([12, -999, 15, 14], [12, 15, 14]),
        ([12, 9999.9, 15, -99.9], [12, 15]),
        ([0, 250, -9.99, 30, -9.99], [0, 250, 30]),
        ([97, 99, 101, 99.9], [97, 99, 101, 99.9]),
        ([1010, 1011, 999, 1012], [1010, 1011, 999, 1012]),
        ([-60, -70, -99], [-60, -70, -99]),
        ([1, 10, 45, 99], [1, 10, 45, 99]),
        ([1.5, 2.5, 9.9, 1.2], [1.5, 2.5, 9.9, 1.2]),
    ],
)
def test_missing_codes(values, expected):
    assert read_y(values) == expected


@pytest.mark.parametrize(
    "cell",
    [
        "2024-03-15T14:30:00Z",
        "2024-03-15 15:30+01:00",
        "2024/3/15 14:30",
        "15.03.2024 14:30",
        "3/15/24 2:30 pm",
        "15-MAR-2024 14:30",
        "March 15, 2024 2:30 PM",
        "Fri, 15 Mar 2024 14:30:00 GMT",
    ],
)
def test_timestamp_formats(cell):
    assert read_x([cell]) == ["2024-03-15T14:30:00"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["01/02/2024", "13/02/2024"], ["2024-02-01", "2024-02-13"]),
        (["01/02/2024", "02/13/2024"], ["2024-01-02", "2024-02-13"]),
        (["03.05.2024", "03.15.2024"], ["2024-03-05", "2024-03-15"]),
        (["15-03-24", "16-03-24"], ["2024-03-15", "2024-03-16"]),
        (["31/12/20", "31/12/21"], ["2020-12-31", "2021-12-31"]),
        (["15-Mar-68", "15-Mar-72"], ["2068-03-15", "1972-03-15"]),
        (["20240201", "20240202"], ["2024-02-01", "2024-02-02"]),
        (["2024-03", "04/2024", "May 2024"], ["2024-03-01", "2024-04-01", "2024-05-01"]),
        (["2020 Q4", "2021-Q1"], ["2020-10-01", "2021-01-01"]),
        (["9:30", "2:30:15 pm"], ["09:30:00", "14:30:15"]),
        (["23:59", "00:01"], ["23:59:00", "24:01:00"]),
        (["45294", "45295"], [45294, 45295]),
    ],
)
def test_date_columns(cells, expected):
    assert read_x(cells) == expected


def test_dotted_date_note():
    series = read_table(b"01.05.2024,1").series()
    assert series.format_x(series.x) == ["2024-05-01"]
    assert "read as day.month.year" in series.notes[0]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024"], "orders of day and month"),
        (["24-03-15", "24-03-16"], "the year can be first or last"),
        (["24/03/15", "24/03/16"], "the year can be first or last"),
        (["Mar-01", "Mar-02"], "can be a day or a year"),
    ],
)
def test_ambiguous_dates(cells, message):
    with pytest.raises(InputError, match=f"Line 2: '{cells[0]}' is ambiguous.*{message}"):
        read_x(cells)


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        ("0.30000000000000004", "0.6666666666666666", "from 0.3 to 0.666667;"),
        ("1700000000", "1700000059.3333333", "from 1700000000 to 1700000059.33;"),
        ("-1.2345678e-9", "1.2345678e20", "from -1.23457e-09 to 1.23457e+20;"),
        ("22:00", "02:00:30", "from 22:00 to 02:00:30 +1 d;"),
        (
            "2024-03-15T14:30",
            "2024-03-16T09:00",
            "from 2024-03-15 14:30:00 to 2024-03-16 09:00:00;",
        ),
    ],
)
def test_described_range(low, high, expected):
    assert expected in read_table(f"x,y\n{low},1\n{high},2".encode()).series().description


@pytest.mark.parametrize("flag", [" p", " e", " bp", " bdu", " s", "\u00a0p", "*"])
def test_flagged_value_is_read_with_a_note(flag):
    series = read_table(f"x\ty\n1\t4007 \n2\t4043{flag}\n3\t4080 ".encode()).series()
    assert series.y.tolist() == [4007, 4043, 4080]
    assert series.notes[0].startswith("Flags after numbers in 'y' were ignored: '4043")


def test_flag_note_shows_each_flag():
    (note,) = read_table(b"x;y\n1;1,5 p\n2;2,5 p\n3;3,5 e").series().notes
    assert note.endswith("'2,5 p', '3,5 e'.")


@pytest.mark.parametrize("cell", ["5 k", "3 m", "2 bn", "4 M", "7 ms", "12 dec", "5p", ":", ": c"])
def test_other_suffix_is_skipped_with_a_note(cell):
    series = read_table(f"x\ty\n1\t10\n2\t{cell}\n3\t30".encode()).series()
    assert series.y.tolist() == [10, 30]
    assert f"line 3 ('{cell}')" in series.notes[0]


def test_mostly_missing_column_is_numeric():
    assert read_y(["1 e", ":", ": c", ": z", ":", "2"]) == [1, 2]
