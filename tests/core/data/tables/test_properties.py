from contextlib import suppress

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from nngp_core.data.tables import read_table
from nngp_core.errors import InputError

PREAMBLES = [
    [],
    ["Cooling of tea"],
    ["# Measured in the hall, as parts per million", "# by two observers"],
    ["Operator|Ann", "Run|7", ""],
    ["latitude|longitude|elevation", "50|8|112", ""],
    ["Date|2024-01-05|Run|2", ""],
]
FOOTERS = [[], ["", "Source: the laboratory"], ["", "low|high", "1|2"], ["# end"]]
NAMES = [("time", "mass"), ("time (s)", "height (m)"), ("Länge", "°C_außen")]
HUNDREDTHS = st.integers(-90_000, 90_000).filter(lambda value: "99" not in str(value))


@settings(max_examples=100)
@given(
    points=st.lists(st.tuples(HUNDREDTHS, HUNDREDTHS), min_size=3, max_size=8, unique=True),
    dialect=st.sampled_from([",.", ";,", ";.", "\t.", "\t,", "|.", " .", " ,"]),
    preamble=st.sampled_from(PREAMBLES),
    footer=st.sampled_from(FOOTERS),
    names=st.sampled_from(NAMES),
    decoration=st.sampled_from(["", "comment", "units", "rule", "counter", "row names", "remark"]),
    newline=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_generated_layouts(points, dialect, preamble, footer, names, decoration, newline, encoding):
    delimiter, mark = dialect
    header = ["|".join(names)]
    body = [f"{x / 100:.2f}|{y / 100:.2f}".replace(".", mark) for x, y in points]
    match decoration:
        case "comment":
            header = [f"# {header[0]}"]
        case "units":
            header.append("s|kg")
        case "rule":
            header.append("----|----")
        case "counter":
            header, body = [f"Index|{header[0]}"], [f"{i}|{row}" for i, row in enumerate(body)]
        case "row names":
            body = [f'"{i}"|{row}' for i, row in enumerate(body, 1)]
        case "remark":
            header, body = [f"{header[0]}|remark"], [f"{row}|ok" for row in body]
    text = newline.join([*preamble, *header, *body, *footer]).replace("|", delimiter)

    table = read_table(text.encode(encoding))
    series = table.series()
    assert table.header_line == len(preamble) + 1
    assert (series.x_name, series.y_name) == names
    np.testing.assert_array_equal(np.column_stack([series.x, series.y]), np.divide(points, 100))


CELLS = ["1", "2.5", "3,5", "-99", "2020", "jan", "Jan-24", "1/2/24", "12:30", "year", "month", ""]
CELLS += ["#", '"', "(s)", "---", "2024-01-05", "1e308", "-1e308", "20240105", "Total", "²"]
GRIDS = st.builds(
    lambda rows, delimiter: "\n".join(map(delimiter.join, rows)).encode(),
    st.lists(st.lists(st.sampled_from(CELLS), max_size=5), max_size=6),
    st.sampled_from([",", ";", " ", "  ", "\t"]),
)


@settings(max_examples=200)
@given(st.binary() | GRIDS | GRIDS | GRIDS, st.sampled_from([None, None, 0, 1, 2]))
def test_arbitrary_content_finite_or_input_error(content, header_line):
    with suppress(InputError):
        series = read_table(content, header_line=header_line).series()
        assert np.isfinite([series.x, series.y]).all()
        assert series.x_name in series.description
