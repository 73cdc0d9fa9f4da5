"""Tables, for people or as CSV."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from natvocab.cli.terminal.text import printable

if TYPE_CHECKING:
    import polars as pl
    from rich.console import Console
    from rich.table import Table

    from natvocab.analysis.display import Shown

csv_option = click.option("--csv", is_flag=True, help="Print the whole table as CSV.")


def print_table(table: "pl.DataFrame", *, csv: bool, shares: Sequence[str] = (), empty: str = "") -> None:
    """`shares` are the columns that run from 0 to 1, and `empty` is said in place of no rows."""
    from natvocab.analysis.display import as_csv, as_text

    if csv:
        click.echo(as_csv(table), nl=False)
    elif table.is_empty():
        click.echo(empty)
    else:
        print_grid(as_text(table, shares))


def print_rows(
    columns: Sequence[str], rows: Sequence[Sequence[object]], *, csv: bool, empty: str = ""
) -> None:
    import polars as pl

    print_table(pl.DataFrame(rows, columns, orient="row", infer_schema_length=None), csv=csv, empty=empty)


def print_grid(text: "Shown", widest_cell: int = 200) -> None:
    from rich.text import Text

    console, grid = new_console(), new_grid()
    cells = [[printable(cell) for cell in row] for row in text.rows]
    needed = 2
    for header, is_numeric, column in zip(text.headers, text.numeric, zip(*cells, strict=True), strict=True):
        # A header may take two lines, so that a number is never cut to make room for it.
        width = min(max(Text(cell).cell_len for cell in (*column, *printable(header).split())), widest_cell)
        grid.add_column(printable(header), justify="right" if is_numeric else "left", width=width)
        needed += width + 2
    for row in cells:
        grid.add_row(*(Text(cell, no_wrap=True) for cell in row))
    console.width = max(console.width, needed)
    console.print(grid)


def new_console() -> "Console":
    """One that takes no text for markup."""
    from rich.console import Console

    return Console(markup=False, highlight=False, emoji=False)


def new_grid(*headers: str) -> "Table":
    from rich import box
    from rich.table import Table

    return Table(*headers, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
