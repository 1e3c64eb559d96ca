from itertools import product

import pytest

from nngp_core.data.tables import read_table
from nngp_core.errors import InputError

COUNTRIES = """Entity,Code,Year,Rate
Northland,NOR,2000,1.0
Northland,NOR,2001,1.2
Northland,NOR,2002,
Northland,NOR,2003,1.6
Southland,SOU,2000,7.1
Southland,SOU,2001,7.3
Southland,SOU,2002,7.5
"""


def create_table(rows):
    """Return a table of (label, t) pairs, with the row's index as the column v."""
    lines = [f"{label},{t},{index}" for index, (label, t) in enumerate(rows)]
    return read_table("\n".join(["label,t,v", *lines]).encode())


def test_groups_are_pooled_with_a_note():
    series = read_table(COUNTRIES.encode()).series()
    assert (len(series.x), series.groups) == (6, ("Northland", "Southland"))
    assert series.notes[-1] == (
        "The 2 groups in 'Entity' are pooled in one curve: 'Northland', 'Southland'. "
        "To fit one, set “Group”."
    )


@pytest.mark.parametrize("group", ["Southland", " southland", "SOU", ["Southland", "SOU"]])
def test_selected_group(group):
    series = read_table(COUNTRIES.encode()).series(group=group)
    assert (series.y.tolist(), series.skipped_count, series.groups) == ([7.1, 7.3, 7.5], 0, ())


def test_skipped_rows_of_selected_group():
    series = read_table(COUNTRIES.encode()).series(group="Northland")
    assert series.skipped_count == 1
    assert series.notes[0] == "Only the rows in which 'Entity' is 'Northland' were read."


@pytest.mark.parametrize(
    ("labels", "t", "expected"),
    [
        ("ABABAB", [1, 1, 2, 2, 3, 3], [0, 2, 4]),
        ("BAABBA", [3, 1, 2, 1, 2, 3], [1, 2, 5]),
        ("AAABBB", [0, 2, 4, 1, 3, 5], [0, 1, 2]),
        ("AAABBB", [4, 2, 0, 5, 3, 1], [0, 1, 2]),
        ("AAAABBBB", [1, 1, 2, 2] * 2, [0, 1, 2, 3]),
        (["A", "", "", "B", "", ""], [1, 2, 3] * 2, [0, 1, 2]),
    ],
    ids=["by time", "shuffled", "own times", "descending", "replicated", "merged cells"],
)
def test_long_formats(labels, t, expected):
    table = create_table(zip(labels, t, strict=True))
    assert set(table.series().groups) == {"A", "B"}
    assert table.series(group="A").y.tolist() == expected


@pytest.mark.parametrize("group", ["102", 102])
def test_numeric_labels(group):
    table = create_table(product([101, 102], range(3)))
    assert table.series("t", "v").groups == ("101", "102")
    assert table.series("t", "v", group=group).y.tolist() == [3, 4, 5]


@pytest.mark.parametrize(
    ("labels", "t"),
    [
        (["Mon", "Tue", "Wed"] * 3, range(9)),
        (["Mon", "Mon", "Tue", "Tue", "Wed", "Wed"], [1, 1, 2, 2, 3, 3]),
        (["", "", "lid off", "", "", "redone"], [1, 2, 3] * 2),
        (["ok", "ok", "dim", "ok", "dim", "ok", "ok", "ok", "ok"], sorted([1, 2, 3] * 3)),
        ("abcdef", [1, 2, 3] * 2),
        ("AAABBB", range(6)),
        ("AAAAAA", [1, 2, 3] * 2),
        ([*range(5), *range(1, 5), 0], [*range(5)] * 2),
    ],
    ids=["weekday", "repeats", "sparse", "remark", "unique", "phase", "constant", "measurement"],
)
def test_other_columns_are_not_groups(labels, t):
    series = create_table(zip(labels, t, strict=True)).series("t", "v")
    assert (series.groups, series.notes) == ((), ())


def test_any_text_column_can_select_rows():
    table = create_table(zip(["Mon", "Tue"] * 2, range(4), strict=True))
    assert table.series(group="Tue").x.tolist() == [1, 3]


def test_exact_label_precedes_other_letter_case():
    assert create_table(product(["AA", "aa"], range(2))).series(group="aa").y.tolist() == [2, 3]


def test_group_named_total():
    assert create_table(product(["A", "Total"], range(2))).series(group="Total").y.tolist() == [
        2,
        3,
    ]


def test_second_group_column():
    rows = [f"{a},{b},{t},{i}" for i, (a, b, t) in enumerate(product("AB", "fm", range(2)))]
    table = read_table("\n".join(["land,sex,t,v", *rows]).encode())
    assert table.series(group="B").groups == ("f", "m")
    assert table.series(group=("B", "f")).y.tolist() == [4, 5]


@pytest.mark.parametrize(
    ("text", "message"),
    [(COUNTRIES, "'Entity' has 'Northland', 'Southland'"), ("t,v\n1,2", "no column holds labels")],
)
def test_unknown_group_error(text, message):
    with pytest.raises(InputError, match=f"no group 'Westland'.*{message}"):
        read_table(text.encode()).series(group="Westland")
