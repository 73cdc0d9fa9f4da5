"""An analysis's table in a terminal."""

import click
import polars as pl
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from natvocab.analysis.catalog import Analysis
from natvocab.analysis.display import shown
from natvocab.cli.text import printable

_WIDEST_CELL = 44


def print_table(analysis: Analysis, table: pl.DataFrame, rows: int) -> None:
    console, text = Console(markup=False, highlight=False, emoji=False), shown(analysis, table, rows=rows)
    console.print(Text.assemble((analysis.title, "bold"), (f" ({analysis.paper})", "dim")))
    if table.is_empty():
        console.print("The annotations give no rows for this table.\n")
        return
    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    cells = [[printable(cell) for cell in row] for row in text.rows]
    needed = 2
    for header, is_numeric, column in zip(text.headers, text.numeric, zip(*cells, strict=True), strict=True):
        # A header may take two lines, so that a number is never cut to make room for it.
        width = min(max(Text(cell).cell_len for cell in (*column, *printable(header).split())), _WIDEST_CELL)
        grid.add_column(printable(header), justify="right" if is_numeric else "left", width=width)
        needed += width + 2
    for row in cells:
        grid.add_row(*(Text(cell, no_wrap=True) for cell in row))
    console.width = max(console.width, needed)
    console.print(grid)
    for note in text.notes:
        click.secho(click.wrap_text(note), dim=True)
    if text.notes:
        click.echo()
