"""Coordinates: from cells in any units to fractions of the image."""

from collections.abc import Sequence

import polars as pl

from natvocab.formats.files.sources import Origin
from natvocab.formats.files.usual_headers import plain
from natvocab.formats.messages import row_error
from natvocab.formats.options import SIZE, ReadOptions
from natvocab.formats.sheet import as_numbers
from natvocab.formats.tables.box_formats import MEANINGS, corners, fitting_format
from natvocab.formats.tables.image_sizes import files_named, with_sizes
from natvocab.formats.tables.place_columns import Places
from natvocab.formats.tables.units import guess_units, reach_of, refuse_percentages
from natvocab.marks import BOX
from natvocab.submissions.rules import COORDINATES, DECIMALS, Rule, geometry_rules, quoted

_SIDE = {"x": "width", "y": "height"}

_SIZED_BY = (*SIZE, "image_uri")
_NO_SIZE = (
    "the coordinates are pixels, but the image's size is unknown. Add image_width and image_height columns, "
    "an image_uri that leads to the image file{}, or --image-size WIDTHxHEIGHT. "
    "If other columns hold it, pass --column image_width=HEADER and --column image_height=HEADER."
)


def in_fractions(
    cells: pl.DataFrame, places: Places, rows: pl.Series, origin: Origin, options: ReadOptions
) -> tuple[pl.DataFrame, list[Rule], list[str]]:
    """One file's cells with points and corners as fractions, the rules yet to be passed, and notes."""
    if not (present := [name for name in COORDINATES if name in cells]):
        return cells, [], []
    table, rules = _divided(cells, present, rows, origin, options.allowing(origin.folder))
    notes = []
    if BOX[0] in present:
        box_format = fitting_format(table, places.formats, places.headers, origin.name)
        if box_format != "xyxy":
            table = table.with_columns(edge.round(DECIMALS) for edge in corners(box_format))
        if box_format != "xyxy" or len(places.formats) > 1:
            notes.append(f"read the boxes as {MEANINGS[box_format]}.")
    if "placed" in table:
        table = table.with_columns(pl.col(present).round(DECIMALS))
    return table, [rule._replace(cause=_under_headers(rule.cause, places)) for rule in rules], notes


def _under_headers(cause: pl.Expr, places: Places) -> pl.Expr:
    """A cause starts with the column that it is about, which the file may head otherwise."""
    for name, header in places.headers.items():
        if plain(header) != plain(name):
            cause = cause.str.replace(f"^{name} ", header.replace("$", "$$") + " ")
    if BOX[0] in places.headers and places.headers[BOX[0]] == places.headers[BOX[1]]:
        return cause.str.replace("not a number. Give a number, .*", "not one box. Give each box a row.")
    return cause


def _divided(
    cells: pl.DataFrame, present: Sequence[str], rows: pl.Series, origin: Origin, options: ReadOptions
) -> tuple[pl.DataFrame, list[Rule]]:
    """Where the coordinates were pixels, the table has the column `placed`."""
    source = origin.name
    table = cells.with_columns(
        *(cells[name].alias(f"typed_{name}") for name in present),
        *(as_numbers(cells[name]) for name in present),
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

    if not sizes_offered:
        table = table.with_columns(image_uri=files_named(table["image"], origin.folder))
    # A column of its own, because the rules run after division by an unknown size has emptied the row.
    table = table.with_columns(placed=pl.any_horizontal(pl.col(present).is_not_null()))
    placed = pl.col("placed")
    sized = pl.all_horizontal(pl.col("width", "height").is_not_null())
    width, height = (as_numbers(table[name]) if name in table else pl.lit(None, pl.Float64) for name in SIZE)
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
    return table.with_columns(pl.col(name) / pl.col(_SIDE[name[0]]) for name in present), rules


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
