"""What makes a mark unusable, whichever way it arrives."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from natvocab.errors import InputError
from natvocab.languages import KNOWN_CODES, LANGUAGE, code_of
from natvocab.marks import BOX, MARK_SCHEMA
from natvocab.parts import Sorter, summed
from natvocab.settings import MAX_ATTRIBUTES, MAX_MARKS_PER_IMAGE, MAX_TEXT_LENGTH

POINT = ("x", "y")
COORDINATES = (*POINT, *BOX)

# How far outside the image, in image sides, a mark may reach and still be clipped.
POINT_SLACK = 0.05
BOX_SLACK = 1.0

# Computed coordinates are rounded, so that they print as 0.3 and not 0.30000000000000004.
DECIMALS = 9

# What points.csv adds to a mark, so no attribute can have these names.
VERDICT_COLUMNS = ("entity", "wordnet", "name", "status", "confidence", "reason")
ADDED_COLUMNS = (*VERDICT_COLUMNS, "phrase")
CAST_COLUMNS = ("cast", "cast_name", "cast_relation", "cast_confidence")  # added under a class list

_FREE_CELLS, _CELLS_PER_FILLED = 20_000_000, 10
_MARKS_PER_BUCKET = 256
_FEWER_COLUMNS = "Leave out those that you do not need, or put their names and values in one column."
_CAUSE_SCHEMA = pl.Schema({"index": pl.Int64(), "cause": pl.String()})


class Rule(NamedTuple):
    broken: pl.Expr
    cause: pl.Expr  # with the fix


def check_marks(table: pl.DataFrame) -> pl.DataFrame:
    """The `index` and `cause` of each unusable row in a table of marks whose coordinates are fractions.

    Columns of MARK_SCHEMA may be absent, and ids null. Of the rows that share an id, one is usable.
    """
    if not set(MARK_SCHEMA) <= set(table.columns):
        table = table.with_columns(conforming(table, MARK_SCHEMA))
    crowded = on_crowded_images(table, crowded_images(lambda: [table["image"]], len(table)))
    rules = _fraction_rules(COORDINATES if any(table[name].count() for name in BOX) else POINT)
    found = pl.concat([breaches(table, rules), repeated_ids(table), crowded])
    return found if found.is_empty() else found.unique("index", keep="first").sort("index")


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


def check_attributes(source: str, names: int) -> None:
    if names > MAX_ATTRIBUTES:
        raise InputError(
            f"{source}: the marks have {names:,} differently named attributes, over the limit of "
            f"{MAX_ATTRIBUTES:,}. {_FEWER_COLUMNS}"
        )


def check_density(source: str, rows: int, columns: int, filled: Callable[[], int]) -> None:
    """Refuse a table that would be far larger than its content, since an empty cell takes memory too."""
    if rows * columns > _FREE_CELLS and rows * columns > _FREE_CELLS + _CELLS_PER_FILLED * filled():
        raise InputError(
            f"{source}: {rows:,} rows under {columns:,} columns or attributes make a table that is nearly "
            f"all empty. {_FEWER_COLUMNS}"
        )


def quoted(cells: pl.Expr) -> pl.Expr:
    """Cells made short and harmless enough for a message in a terminal."""
    short = cells.cast(pl.String).str.replace(r"(?s)^(.{40}).+", "${1}…")
    return pl.format("'{}'", short.str.replace_all(r"[\p{Cc}\p{Cf}]", "\ufffd"))


def conforming(table: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """The schema's columns, null where the table lacks them."""
    given = {column.name: column for column in table.get_columns()}
    return pl.DataFrame(
        [
            given[name].cast(kind)
            if name in given
            else pl.Series(name, [None], kind).new_from_index(0, len(table))
            for name, kind in schema.items()
        ]
    )


def breaches(table: pl.DataFrame, rules: Sequence[Rule]) -> pl.DataFrame:
    """The `index` of each row that breaks a rule, and the `cause` of the first one it breaks."""
    broken = table.select(pl.any_horizontal(rule.broken for rule in rules)).to_series()
    if not broken.any():
        return _CAUSE_SCHEMA.to_frame()
    causes = table.filter(broken).select(pl.coalesce(pl.when(rule.broken).then(rule.cause) for rule in rules))
    return _causes(broken.arg_true(), causes.to_series())


def content_rules() -> list[Rule]:
    length = pl.col("text").str.len_chars()
    return [
        *(
            Rule(
                pl.col(name).fill_null("") == "",
                pl.lit(f"the {name} is empty. Fill it in, or remove the row."),
            )
            for name in ("image", "annotator")
        ),
        Rule(
            length > MAX_TEXT_LENGTH,
            pl.format(
                f"the text has {{}} characters, over the limit of {MAX_TEXT_LENGTH:,}. Shorten it.", length
            ),
        ),
    ]


def unknown_languages(written: pl.Series) -> pl.DataFrame:
    """The `index` and `cause` of each mark in a language that has no lexicon."""
    unknown = [one for one in written.drop_nulls().cast(pl.String).unique() if code_of(one) is None]
    cause = pl.format(
        f"there is no lexicon for the language {{}}. {KNOWN_CODES} "
        "If the column says something else, rename it.",
        quoted(pl.col(LANGUAGE)),
    )
    return breaches(
        written.cast(pl.String).to_frame(LANGUAGE), [Rule(pl.col(LANGUAGE).is_in(unknown), cause)]
    )


def geometry_rules(present: Sequence[str], *, outside: str) -> list[Rule]:
    """Rules for the coordinates present, as fractions. `outside` ends the cause of a mark off the image.

    A message shows the value in the column `typed_x` for `x`, and so on, if there is one.
    """
    typed = {name: pl.coalesce(pl.col(f"^typed_{name}$"), pl.col(name).cast(pl.String)) for name in present}
    shapes = [shape for shape in (POINT, BOX) if shape[0] in present]
    rules = [
        Rule(
            ~pl.col(name).is_finite(),
            pl.format(
                f"{name} is {{}}, which is not a number. Give a number, or leave it empty.",
                quoted(typed[name]),
            ),
        )
        for name in present
    ]
    for shape in shapes:
        some = pl.any_horizontal(pl.col(name).is_not_null() for name in shape)
        fix = (
            f"Give {' and '.join(shape) if shape == POINT else 'all four corners'}, or leave them all empty."
        )
        rules += [Rule(some & pl.col(name).is_null(), pl.lit(f"{name} is empty. {fix}")) for name in shape]
    for name in present:
        slack = BOX_SLACK if name in BOX else POINT_SLACK
        off = ~pl.col(name).is_between(-slack, 1 + slack)
        if name in BOX:
            low, high = pl.col(f"{name[0]}_min"), pl.col(f"{name[0]}_max")
            off |= ((low > 1) & (high > 1)) | ((low < 0) & (high < 0))
        elif BOX in shapes:
            off &= pl.col(BOX[0]).is_null()  # a box's centre replaces x and y
        rules.append(Rule(off, pl.format(f"{name} is {{}}, {outside}", typed[name].str.strip_chars())))
    return rules


def repeated_ids(table: pl.DataFrame, *within: pl.Series) -> pl.DataFrame:
    """All but one of the rows that share an id and the values `within`. Content decides, not order."""
    if not table["id"].count() or not has_repeats(table["id"]):
        return _CAUSE_SCHEMA.to_frame()
    scoped = pl.DataFrame({str(at): column for at, column in enumerate((table["id"], *within))})
    is_complete = scoped.select(pl.all_horizontal(pl.all().is_not_null())).to_series()
    shared = (scoped.is_duplicated() & is_complete).arg_true()
    ordered = shared.gather(content_order(table[shared]))
    losers = ordered.filter(~scoped[ordered].to_struct().is_first_distinct())
    cause = pl.format("the id {} is repeated. Give each mark its own id, or none.", quoted(pl.col("id")))
    return _causes(losers, table[losers].select(cause).to_series())


def has_repeats(ids: pl.Series) -> bool:
    """Several times as quick as counting the distinct strings, and at worst true once too often."""
    return _has_equal_neighbours(np.sort(ids.drop_nulls().hash().to_numpy()))


def has_equal_hashes(hashes: Iterable[pl.Series]) -> bool:
    """The same for more hashes than fit in memory."""
    runs = (pl.DataFrame({"hash": np.sort(some.to_numpy())}) for some in hashes)
    return any(_has_equal_neighbours(np.sort(part["hash"].to_numpy())) for part in Sorter("hash", runs))


def _has_equal_neighbours(ascending: NDArray[np.uint64]) -> bool:
    return bool((ascending[1:] == ascending[:-1]).any())


def crowded_images(images: Callable[[], Iterable[pl.Series]], count: int) -> pl.DataFrame:
    """Each `image` that has too many `marks`. `images` gives that of each of `count` marks, in pieces."""
    none = pl.DataFrame(schema={"image": pl.String, "marks": pl.Int64})
    if count <= MAX_MARKS_PER_IMAGE:
        return none
    # Counting by bucket is several times quicker than by name, and seldom leaves a doubt.
    size = count // _MARKS_PER_BUCKET

    def buckets(some: pl.Series) -> NDArray[np.int64]:
        return np.asarray(some.hash().to_numpy() % np.uint64(size), np.int64)

    is_full = (
        np.asarray(sum(np.bincount(buckets(some), minlength=size) for some in images())) > MAX_MARKS_PER_IMAGE
    )
    if not is_full.any():
        return none
    doubtful = (some.filter(is_full[buckets(some)]).alias("image") for some in images())
    counts = summed((some.value_counts(name="marks").cast({"marks": pl.Int64}) for some in doubtful), "image")
    return counts.filter(pl.col("marks") > MAX_MARKS_PER_IMAGE)


def on_crowded_images(table: pl.DataFrame, crowded: pl.DataFrame) -> pl.DataFrame:
    """The `index` and `cause` of every row on one of those images."""
    if crowded.is_empty():
        return _CAUSE_SCHEMA.to_frame()
    cause = pl.format(
        f"the image {{}} has {{}} marks, over the limit of {MAX_MARKS_PER_IMAGE:,}. "
        "Check that the image column names single images, or split the image.",
        quoted(pl.col("image")),
        "marks",
    )
    counted = table.select("image").join(crowded, "image", "left", nulls_equal=True, maintain_order="left")
    return breaches(counted, [Rule(pl.col("marks").is_not_null(), cause)])


def content_order(table: pl.DataFrame) -> pl.Series:
    """The row numbers sorted by every column, whatever order the columns are in."""
    # By position, as an attribute's name could pass for a pattern.
    columns = {str(place): table[name] for place, name in enumerate(sorted(table.columns))}
    return pl.DataFrame(columns).select(pl.arg_sort_by(list(columns), maintain_order=True)).to_series()


@cache
def _fraction_rules(present: tuple[str, ...]) -> list[Rule]:
    outside = "but coordinates run from 0 to 1. Divide pixels by the image's width and height."
    return content_rules() + geometry_rules(present, outside=outside)


def _clipped(fractions: pl.Expr) -> pl.Expr:
    return fractions.clip(0.0, 1.0).abs()  # -0.0 too becomes 0.0


def _causes(indices: pl.Series, causes: pl.Series) -> pl.DataFrame:
    return pl.DataFrame({"index": indices, "cause": causes}, schema=_CAUSE_SCHEMA)
