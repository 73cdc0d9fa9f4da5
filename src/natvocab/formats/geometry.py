"""Coordinates: from cells in any units to fractions of the image."""

import polars as pl

from natvocab.errors import InputError
from natvocab.formats.image_sizes import header_sizes
from natvocab.formats.options import SIZE, ReadOptions, Units
from natvocab.formats.rules import BOX_SLACK, COORDINATES, POINT, Rule, geometry_rules
from natvocab.formats.sheet import quoted
from natvocab.marks import BOX

# Computed coordinates are rounded, so that they print as 0.3 and not 0.30000000000000004.
DECIMALS = 9

# Up to this share of a file's rows may look like the other units without raising a doubt.
_STRAY_SHARE = 0.02

_SIZE_FIX = (
    "Add image_width and image_height columns, an image_uri that leads to the image file, "
    "or --image-size WIDTHxHEIGHT."
)


def settle_geometry(table: pl.DataFrame) -> pl.DataFrame:
    """Order each box's corners, clip marks to the image, and put each box's centre in x and y."""
    if table[BOX[0]].null_count() == table.height:
        return table.with_columns(_clipped(pl.col(POINT)))
    corners = table.with_columns(
        _clipped(pick(f"{axis}_min", f"{axis}_max")).alias(f"{axis}_{end}")
        for axis in POINT
        for end, pick in (("min", pl.min_horizontal), ("max", pl.max_horizontal))
    )
    centres = {axis: (pl.col(f"{axis}_min") + pl.col(f"{axis}_max")) / 2 for axis in POINT}
    return corners.with_columns(
        pl.coalesce(centre.round(DECIMALS), _clipped(pl.col(axis))).alias(axis)
        for axis, centre in centres.items()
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
    if (options.units or _guess_units(table, present, rows, source, options)) == "fractions":
        outside = f"but coordinates run from 0 to 1. If these are pixels, pass --units pixels. {_SIZE_FIX}"
        return table, geometry_rules(present, outside=outside)

    placed = pl.any_horizontal(pl.col(present).is_not_null())
    table = _with_sizes(table, placed, options)
    sized = pl.all_horizontal(pl.col("width", "height").is_not_null())
    if table.select(placed.any() & ~(placed & sized).any()).item():
        first = table.select(_reach(present).arg_max()).item() or 0
        name = max(present, key=lambda name: table[name][first] or 0)
        raise InputError(
            f"{source}, row {rows[first]}: {name} is {table[name][first] or 0:g}, so coordinates are in pixels, "
            f"but the image's size is unknown. {_SIZE_FIX}"
        )
    rules = [
        *_size_rules(table, placed),
        Rule(
            placed & ~sized,
            pl.lit(f"coordinates are in pixels, but the image's size is unknown. {_SIZE_FIX}"),
        ),
        *_thousands_rules(cells, [name for name in (*present, *SIZE) if name in cells]),
        *geometry_rules(present, outside="which is outside the image. Check the value and the image's size."),
    ]
    sides = {"x": "width", "y": "height"}
    return table.with_columns(
        (pl.col(name) / pl.col(sides[name[0]])).round(DECIMALS) for name in present
    ), rules


def _clipped(fractions: pl.Expr) -> pl.Expr:
    return fractions.clip(0.0, 1.0).abs()  # -0.0 too becomes 0.0


def _numbers(cells: pl.Series) -> pl.Series:
    """Null for an empty cell, and NaN for one that holds no number."""
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count() == cells.null_count():
        return numbers
    typed = cells.str.strip_chars().str.replace_many([",", "\N{MINUS SIGN}"], [".", "-"])
    numbers = typed.cast(pl.Float64, strict=False).fill_null(float("nan"))
    return pl.select(pl.when(typed != "").then(numbers).alias(cells.name)).to_series()


def _reach(present: list[str]) -> pl.Expr:
    return pl.max_horizontal(pl.when(pl.col(name).is_finite()).then(name) for name in present)


def _guess_units(
    table: pl.DataFrame, present: list[str], rows: pl.Series, source: str, options: ReadOptions
) -> Units:
    limit = 1 + BOX_SLACK
    if not table.select(pl.any_horizontal(pl.col(present).max() > limit)).item():
        return "fractions"
    broken = pl.any_horizontal(pl.col(present) % 1 > 0)
    large, small = table.select(large=_reach(present) > limit, small=(_reach(present) <= limit) & broken)
    pixels, fractions = int(large.sum()), int(small.sum())
    sizes_offered = options.image_size or any(
        name in table and table[name].null_count() < table.height for name in (*SIZE, "image_uri")
    )
    if sizes_offered and min(pixels, fractions) > _STRAY_SHARE * (pixels + fractions):
        raise InputError(
            f"{source}: row {rows.filter(large)[0]} looks like pixels, but row {rows.filter(small)[0]} like "
            "fractions of the image. Use one kind in a file, and say which with --units pixels or "
            "--units fractions."
        )
    return "pixels" if pixels > fractions else "fractions"


def _with_sizes(table: pl.DataFrame, placed: pl.Expr, options: ReadOptions) -> pl.DataFrame:
    """Add `width` and `height`: from the row, else the image's header, else the options."""
    unknown = pl.lit(None, pl.Float64)
    width, height = (_numbers(table[name]) if name in table else unknown for name in SIZE)
    table = table.with_columns(width=width, height=height)
    if "image_uri" in table:
        needed = placed & pl.any_horizontal(pl.col("width", "height").is_null())
        table = _or_else(table, *header_sizes(table.select(pl.when(needed).then("image_uri")).to_series()))
    return _or_else(table, *options.image_size) if options.image_size else table


def _or_else(table: pl.DataFrame, width: pl.Series | int, height: pl.Series | int) -> pl.DataFrame:
    return table.with_columns(pl.col("width").fill_null(width), pl.col("height").fill_null(height))


def _size_rules(table: pl.DataFrame, placed: pl.Expr) -> list[Rule]:
    return [
        Rule(
            placed & ~(side.is_finite() & (side > 0)),
            pl.format(f"{name} is {{}}. Give a number of pixels above 0.", quoted(pl.col(name))),
        )
        for name, side in zip(SIZE, (pl.col("width"), pl.col("height")), strict=True)
        if name in table
    ]


def _thousands_rules(cells: pl.DataFrame, names: list[str]) -> list[Rule]:
    """In pixels, 1,234 could be either number, unless another cell shows that commas are decimal."""
    grouped = r"^\s*[1-9]\d?,\d{3}\s*$"
    texts = [name for name in names if cells[name].dtype == pl.String]
    with_commas = [cells[name].filter(cells[name].str.contains(",", literal=True)) for name in texts]
    if not all(column.str.contains(grouped).all() for column in with_commas):
        return []
    rules = []
    for column in filter(len, with_commas):
        typed = pl.col(column.name if column.name in SIZE else f"typed_{column.name}")
        cause = (
            f"{column.name} is {{}}, where the comma could mark thousands or decimals. Write 1234 or 1.234."
        )
        rules.append(Rule(typed.str.contains(grouped), pl.format(cause, quoted(typed))))
    return rules
