"""Coordinates: from cells in any units to fractions of the image."""

import polars as pl

from natvocab.formats.messages import row_error
from natvocab.formats.options import SIZE, ReadOptions
from natvocab.formats.tables.image_sizes import with_sizes
from natvocab.formats.tables.units import guess_units, reach_of, refuse_percentages
from natvocab.submissions.rules import COORDINATES, DECIMALS, Rule, geometry_rules, quoted

_SIDE = {"x": "width", "y": "height"}

_SIZED_BY = (*SIZE, "image_uri")
_NO_SIZE = (
    "the coordinates are pixels, but the image's size is unknown. Add image_width and image_height columns, "
    "an image_uri that leads to the image file{}, or --image-size WIDTHxHEIGHT."
)


def in_fractions(
    cells: pl.DataFrame, rows: pl.Series, source: str, options: ReadOptions
) -> tuple[pl.DataFrame, list[Rule]]:
    """One file's cells with coordinates as fractions, and the rules that they have yet to pass."""
    present = [name for name in COORDINATES if name in cells]
    if not present:
        return cells, []
    table = cells.with_columns(
        *(cells[name].alias(f"typed_{name}") for name in present),
        *(_numbers(cells[name]) for name in present),
    )
    coordinates = table[present]
    sizes_offered = bool(options.image_size) or any(
        cells[name].count() for name in _SIZED_BY if name in cells
    )
    if (options.units or guess_units(coordinates, rows, source, sizes_offered=sizes_offered)) == "fractions":
        outside = "but coordinates run from 0 to 1. If these are pixels, pass --units pixels"
        return table, geometry_rules(
            present, outside=outside + ("." if sizes_offered else " and --image-size.")
        )

    # A column of its own, because the rules run after division by an unknown size has emptied the row.
    table = table.with_columns(placed=pl.any_horizontal(pl.col(present).is_not_null()))
    placed = pl.col("placed")
    sized = pl.all_horizontal(pl.col("width", "height").is_not_null())
    width, height = (_numbers(table[name]) if name in table else pl.lit(None, pl.Float64) for name in SIZE)
    table = table.with_columns(width=width, height=height)
    uris = pl.when(placed).then("image_uri") if "image_uri" in table else pl.lit(None, pl.String)
    table = table.with_columns(with_sizes(table.select("width", "height", image_uri=uris), options)[:, :2])
    no_size = _NO_SIZE.format("" if options.image_folders is None else " in a folder that --images allows")
    if table.select(placed.any() & ~(placed & sized).any()).item():
        raise row_error(source, rows[reach_of(coordinates).arg_max() or 0], no_size)
    if options.units is None:
        refuse_percentages(coordinates, table["width", "height"], source)
    rules = [
        *_size_rules(table, placed),
        *_thousands_rules(cells[present]),
        Rule(placed & ~sized, pl.lit(no_size)),
        *geometry_rules(present, outside="which is outside the image. Check the value and the image's size."),
    ]
    fractions = [(pl.col(name) / pl.col(_SIDE[name[0]])).round(DECIMALS) for name in present]
    return table.with_columns(fractions), rules


def _numbers(cells: pl.Series) -> pl.Series:
    """Null for an empty cell, and NaN for one that holds no number."""
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count() == cells.null_count():
        return numbers
    typed = cells.str.strip_chars().str.replace_many([",", "\N{MINUS SIGN}"], [".", "-"])
    numbers = typed.cast(pl.Float64, strict=False).fill_null(float("nan"))
    return pl.select(pl.when(typed != "").then(numbers).alias(cells.name)).to_series()


def _size_rules(table: pl.DataFrame, placed: pl.Expr) -> list[Rule]:
    return [
        Rule(
            placed & (~side.is_finite() | (side <= 0) | pl.col(name).str.contains(_grouped_by(",."))),
            pl.format(
                f"{name} is {{}}. Give a plain number of pixels above 0, like 1600.", quoted(pl.col(name))
            ),
        )
        for name, side in zip(SIZE, (pl.col("width"), pl.col("height")), strict=True)
        if name in table
    ]


def _thousands_rules(cells: pl.DataFrame) -> list[Rule]:
    """Refuse pixels like 1,234 or 1.234, unless another cell or the image's size shows a decimal."""
    columns = [column for column in cells if column.dtype == pl.String]
    rules = []
    for sign in ",.":
        signed = [column.filter(column.str.contains(sign, literal=True)) for column in columns]
        if not all(column.str.contains(_grouped_by(sign)).all() for column in signed):
            continue
        for name in (column.name for column in signed if len(column)):
            typed = pl.col(f"typed_{name}")
            doubtful = typed.str.contains(_grouped_by(sign)) & (pl.col(name) * 1000 <= 1)
            cause = f"{name} is {{}}, which may be thousands or decimals. Write it as 1234, or as 1.2340."
            rules.append(Rule(doubtful, pl.format(cause, quoted(typed))))
    return rules


def _grouped_by(signs: str) -> str:
    return rf"^\s*[1-9][0-9]?[{signs}][0-9]{{3}}\s*$"
