"""`nngp regress`: fit a curve to two columns of a file."""

import json
from typing import Any, BinaryIO

import click

from nngp_core.cli.options import json_option, setting_options
from nngp_core.cli.progress_bar import show_progress
from nngp_core.errors import InputError
from nngp_core.network import Network
from nngp_core.runtime import progress
from pages.model import settings
lazy from nngp_core.data import tables
lazy from nngp_core.experiments import regress as regression

# Messages name an option by its label on the page.
FLAGS_BY_LABEL = {
    "Column for x": "--x",
    "Column for y": "--y",
    "Group": "--group",
    "Sheet": "--sheet",
    "Header line": "--header-line",
    "Decimal mark": "--decimal",
    "Encoding": "--encoding",
    "Logarithmic x": "--log-x",
}


@click.command()
@click.argument("file", type=click.File("rb"))
@click.option("--x", metavar="COLUMN", help="The input column: numbers, dates or times.")
@click.option("--y", metavar="COLUMN", help="The output column.")
@click.option(
    "--group",
    metavar="VALUE",
    multiple=True,
    help="Fit only the rows with this label. Repeat it for another column.  [default: all rows]",
)
@click.option("--sheet", metavar="NAME", help="The workbook's sheet.  [default: the active one]")
@click.option(
    "--header-line",
    type=click.IntRange(min=0),
    metavar="N",
    help="The line of the columns' names, or 0 for none.  [default: detected]",
)
@click.option(
    "--decimal", type=click.Choice([".", ","]), help="The decimal mark.  [default: detected]"
)
@click.option(
    "--encoding",
    metavar="NAME",
    help="A text file's encoding, such as cp949.  [default: UTF-8, or else Windows-1252]",
)
@click.option("--log-x", is_flag=True, help="Fit against the logarithm of x.")
@setting_options(*settings.NETWORK, sigma_b=1.0)
@json_option
def regress(
    file: BinaryIO,
    x: str | None,
    y: str | None,
    group: tuple[str, ...],
    sheet: str | None,
    header_line: int | None,
    decimal: str | None,
    encoding: str | None,
    log_x: bool,
    as_json: bool,
    **network: Any,
) -> None:
    """Fit a curve to two columns of a CSV or xlsx FILE."""
    content, name = file.read(tables.MAX_BYTES + 1), getattr(file, "name", "")
    try:
        with show_progress("Fitting"):
            with progress.span(0.0, 0.7):
                table = tables.read_table(
                    content,
                    name,
                    sheet=sheet,
                    header_line=header_line,
                    decimal=decimal,
                    encoding=encoding,
                )
            with progress.span(0.7, 1.0):
                series = table.series(x, y, group=group)
            result = regression.regress(Network(**network), series, log_x)
    except InputError as error:
        raise InputError(_replace_labels(str(error))) from error
    for note in (series.description, *series.notes, result.summary, *result.notes):
        click.echo(_replace_labels(note), err=True)
    grid = {"x": series.format_x(result.x), "mean": result.mean.tolist(), "sd": result.sd.tolist()}
    if as_json:
        counts = {"rows": result.row_count, "skipped": series.skipped_count}
        names = {"x_column": series.x_name, "y_column": series.y_name}
        click.echo(json.dumps(grid | counts | names))
    else:
        # The output holds no text from the file, so nothing needs quoting or escaping.
        for row in (grid, *zip(*grid.values(), strict=True)):
            click.echo(",".join(str(value).removesuffix(".0") for value in row))


def _replace_labels(message: str) -> str:
    for label, flag in FLAGS_BY_LABEL.items():
        message = message.replace(f"“{label}”", flag)
    return message
