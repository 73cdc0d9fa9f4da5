"""Coordinates: from cells in any units to fractions of the image."""

from collections.abc import Mapping, Sequence
from functools import partial

import polars as pl

from natvocab.formats.files.sources import Origin
from natvocab.formats.files.usual_headers import plain
from natvocab.formats.messages import row_error
from natvocab.formats.options import SIZE, BoxFormat, ReadOptions
from natvocab.formats.sheet import as_numbers
from natvocab.formats.table import Blocks, Column, mapped, side_by_side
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
    cells: Mapping[str, Column], places: Places, rows: Column, origin: Origin, options: ReadOptions
) -> tuple[Blocks[pl.DataFrame] | None, list[Rule], list[str]]:
    """Any points and corners as fractions, with what their rules look at; those rules; and notes."""
    if not (present := [name for name in COORDINATES if name in cells]):
        return None, [], []
    blocks, rules = _divided(cells, present, rows, origin, options.allowing(origin.folder))
    notes, box_format = [], fitting_format(blocks, places.formats, places.headers, origin.name)
    if box_format != "xyxy" or len(places.formats) > 1:
        notes.append(f"read the boxes as {MEANINGS[box_format]}.")
    rules = [rule._replace(cause=_under_headers(rule.cause, places)) for rule in rules]
    return mapped(partial(_as_corners, box_format, present), blocks), rules, notes


def _as_corners(box_format: BoxFormat, present: Sequence[str], table: pl.DataFrame) -> pl.DataFrame:
    if box_format != "xyxy":
        table = table.with_columns(edge.round(DECIMALS) for edge in corners(box_format))
    return table.with_columns(pl.col(present).round(DECIMALS)) if "placed" in table else table


def _under_headers(cause: pl.Expr, places: Places) -> pl.Expr:
    """A cause starts with the column that it is about, which the file may head otherwise."""
    for name, header in places.headers.items():
        if plain(header) != plain(name):
            cause = cause.str.replace(f"^{name} ", header.replace("$", "$$") + " ")
    if BOX[0] in places.headers and places.headers[BOX[0]] == places.headers[BOX[1]]:
        return cause.str.replace("not a number. Give a number, .*", "not one box. Give each box a row.")
    return cause


def _divided(
    cells: Mapping[str, Column], present: Sequence[str], rows: Column, origin: Origin, options: ReadOptions
) -> tuple[Blocks[pl.DataFrame], list[Rule]]:
    """Where the coordinates were pixels, the tables have the column `placed`."""
    source = origin.name
    numbers = {name: cells[name].map(as_numbers) for name in present}
    columns = numbers | {f"typed_{name}": cells[name] for name in present}
    coordinates, of_sizes = side_by_side(numbers), {name: cells[name] for name in _SIZED_BY if name in cells}
    sizes_offered = bool(options.image_size) or any(one.count() for each in of_sizes.values() for one in each)
    if (options.units or guess_units(coordinates, rows, source, sizes_offered=sizes_offered)) == "fractions":
        outside = "but coordinates run from 0 to 1. If these are pixels, pass --units pixels"
        return side_by_side(columns), geometry_rules(
            present, outside=outside + ("." if sizes_offered else " and --image-size.")
        )

    if not sizes_offered:
        of_sizes["image_uri"] = cells["image"].map(partial(files_named, folder=origin.folder))
    blocks = mapped(partial(_with_sides, present, options), side_by_side(columns | of_sizes))
    placed = pl.col("placed")
    sized = pl.all_horizontal(pl.col("width", "height").is_not_null())
    no_size = _NO_SIZE.format("" if options.image_folders is None else " in a folder that --images allows")
    if not any(one.select((placed & sized).any()).item() for one in blocks) and any(
        one.count() for one in numbers.values()
    ):
        raise row_error(source, _farthest_row(coordinates, rows), no_size)
    if options.units is None:
        refuse_percentages(blocks, present, source)
    rules = [
        *_size_rules([name for name in SIZE if name in cells], placed),
        *_thousands_rules({name: cells[name] for name in present}),
        Rule(placed & ~sized, pl.lit(no_size)),
        *geometry_rules(present, outside="which is outside the image. Check the value and the image's size."),
    ]
    fractions = [pl.col(name) / pl.col(_SIDE[name[0]]) for name in present]
    return mapped(lambda table: table.with_columns(fractions), blocks), rules


def _with_sides(present: Sequence[str], options: ReadOptions, table: pl.DataFrame) -> pl.DataFrame:
    # A column of its own, because the rules run after division by an unknown size has emptied the row.
    table = table.with_columns(placed=pl.any_horizontal(pl.col(present).is_not_null()))
    width, height = (as_numbers(table[name]) if name in table else pl.lit(None, pl.Float64) for name in SIZE)
    table = table.with_columns(width=width, height=height)
    uris = pl.when("placed").then("image_uri") if "image_uri" in table else pl.lit(None, pl.String)
    return table.with_columns(with_sizes(table.select("width", "height", image_uri=uris), options)[:, :2])


def _farthest_row(coordinates: Blocks[pl.DataFrame], rows: Column) -> int:
    farthest = pl.col("reach").arg_max().fill_null(0)
    tables = (
        pl.DataFrame({"reach": reach_of(one), "row": row}) for one, row in zip(coordinates, rows, strict=True)
    )
    each = pl.concat(table.select(pl.all().get(farthest)) for table in tables if len(table))
    return int(each.select(pl.col("row").get(farthest)).item())


def _size_rules(given: Sequence[str], placed: pl.Expr) -> list[Rule]:
    return [
        Rule(
            placed & (~side.is_finite() | (side <= 0) | pl.col(name).str.contains(_grouped_by(",."))),
            pl.format(
                f"{name} is {{}}. Give a plain number of pixels above 0, like 1600.", quoted(pl.col(name))
            ),
        )
        for name, side in zip(SIZE, (pl.col("width"), pl.col("height")), strict=True)
        if name in given
    ]


def _thousands_rules(cells: Mapping[str, Column]) -> list[Rule]:
    """Refuse pixels like 1,234 or 1.234, unless another cell or the image's size shows a decimal."""
    rules = []
    for sign in ",.":
        for name in _always_grouped(cells, sign):
            typed = pl.col(f"typed_{name}")
            doubtful = typed.str.contains(_grouped_by(sign)) & (pl.col(name) * 1000 <= 1)
            cause = f"{name} is {{}}, which may be thousands or decimals. Write it as 1234, or as 1.2340."
            rules.append(Rule(doubtful, pl.format(cause, quoted(typed))))
    return rules


def _always_grouped(cells: Mapping[str, Column], sign: str) -> list[str]:
    """The columns that have the sign, if it may mark thousands wherever it is."""
    names = []
    for name, column in cells.items():
        for block in column:
            if block.dtype != pl.String:
                break
            signed = block.filter(block.str.contains(sign, literal=True))
            if not signed.str.contains(_grouped_by(sign)).all():
                return []
            names += [name] * (len(signed) > 0 and name not in names)
    return names


def _grouped_by(signs: str) -> str:
    return rf"^\s*[1-9][0-9]?[{signs}][0-9]{{3}}\s*$"
