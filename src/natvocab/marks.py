"""A table of marks, and the arrays that the per-image stages work on."""

from typing import NamedTuple

import numpy as np
import polars as pl

from natvocab.arrays import Floats, Ints, Longs, starts_of
from natvocab.languages import AUTO, LANGUAGE

BOX = ("x_min", "y_min", "x_max", "y_max")

# Every table of marks starts with these columns; attributes follow as strings. The first four are never
# null. Coordinates are fractions of the image, and a box also has its centre in x and y.
MARK_SCHEMA = pl.Schema(
    {
        **dict.fromkeys(("id", "image", "annotator", "text"), pl.String()),
        **dict.fromkeys(("x", "y", *BOX), pl.Float64()),
        **dict.fromkeys(("object", "image_uri", "flag", "reference"), pl.String()),
    }
)

# Attributes that are 1 where a mark's box is around a crowd, or around a polygon or a mask.
CROWD, OUTLINE = "iscrowd", "outlined"

# The attribute in which a file says what its text means, as a synset's name or id. A guess ends in "?".
SYNSET = "synset"
FIXED = "fixed_label"  # 1 where the text was chosen from its source's labels, and not typed
SCORE = "score"  # how sure a model is of its mark, from 0 to 1
STAGE_ATTRIBUTES = (FIXED, LANGUAGE, SCORE, SYNSET)  # those that a result depends on
# Images that are known to hold nothing. A mark has the same facts about its image, where they are known.
EMPTY_IMAGE_SCHEMA = pl.Schema(
    dict.fromkeys(("image", "image_width", "image_height", "image_uri"), pl.String())
)

NO_OBJECT = -1
FULL_VOTE = 1000  # a person's. Scores are rounded to such parts, so that votes add up exactly in any order.

# The annotator of the rows of a list of names. Each stands for as many points as its attribute COUNT says.
LISTED, COUNT = "(list of names)", "count"


class Marks(NamedTuple):
    """Whole images in canonical order. Annotator and object codes mean nothing but same or different."""

    image_starts: Longs
    annotator: Ints
    reading: Ints  # a row of the batch's Readings
    box: Floats  # one row of BOX a mark: a point is a box without extent, and no geometry is NaN
    given_object: Ints  # or NO_OBJECT
    vote: Ints  # see `votes_of`


def in_canonical_order(table: pl.DataFrame) -> pl.DataFrame:
    return table[canonical_order(table)]


def canonical_order(table: pl.DataFrame) -> pl.Series:
    """The rows of marks by image and then by content, so that no tie breaks on arrival.

    The annotator, who may have a pseudonym, decides only between marks that share an id too.
    """
    image, text = (_ranks(table[column]) for column in ("image", "text"))
    keys = table.select("x", "y", "x_min", "y_min", "id", "annotator", image=image, text=text)
    return keys.select(
        pl.arg_sort_by("image", "x", "y", "text", "x_min", "y_min", "id", "annotator")
    ).to_series()


def with_language(table: pl.DataFrame, code: str) -> pl.DataFrame:
    """With the attribute LANGUAGE filled in where it is empty, and in its place among the others by name."""
    if code == AUTO:
        return table
    if LANGUAGE in table:
        return table.with_columns(pl.col(LANGUAGE).fill_null(code))
    place = sum(name in MARK_SCHEMA or name < LANGUAGE for name in table.columns)
    return table.clone().insert_column(place, pl.repeat(code, len(table), eager=True).alias(LANGUAGE))


def as_arrays(ordered: pl.DataFrame) -> tuple[Marks, list[str]]:
    """The arrays of a table in one language, and the distinct texts that `Marks.reading` points into."""
    return arrays_of(ordered, string_codes(ordered["text"])), distinct_texts(ordered)


def arrays_of(ordered: pl.DataFrame, reading: Ints) -> Marks:
    """The arrays of a table in canonical order."""
    corners = [pl.coalesce(corner, centre) for corner, centre in zip(BOX, ("x", "y", "x", "y"), strict=True)]
    return Marks(
        image_starts=starts_of(ordered["image"].rle().struct.field("len").to_numpy()),
        annotator=string_codes(ordered["annotator"]),
        reading=reading,
        box=np.require(ordered.select(corners).to_numpy(order="c"), np.float64, ("C", "W")),
        given_object=string_codes(ordered["object"]),
        vote=votes_of(ordered),
    )


def votes_of(table: pl.DataFrame) -> Ints:
    """What each mark's vote weighs: FULL_VOTE, or where it has a score from 0 to 1, a part of that."""
    if SCORE not in table or not table[SCORE].count():
        return np.full(len(table), FULL_VOTE, np.int32)
    score = pl.col(SCORE).cast(pl.Float64, strict=False)
    part = pl.when(score.is_between(0, 1)).then((score * FULL_VOTE).round().clip(1))
    return table.select(part.fill_null(FULL_VOTE).cast(pl.Int32)).to_series().to_numpy(writable=True)


def weights_of(table: pl.DataFrame) -> Longs | None:
    """How many points each mark stands for, or None if each is one."""
    if COUNT not in table or not (is_listed := table["annotator"] == LISTED).any():
        return None
    counts = pl.when(is_listed).then(table[COUNT].cast(pl.UInt32, strict=False)).fill_null(1)
    return pl.select(counts.cast(pl.Int64)).to_series().to_numpy()


def weighed(table: pl.DataFrame, *columns: str) -> pl.DataFrame:
    """Some columns of marks or points, and in `weight` how many points each row stands for."""
    weights = weights_of(table)
    return table.select(*columns, weight=pl.lit(1, pl.Int64) if weights is None else weights)


def distinct_texts(table: pl.DataFrame) -> list[str]:
    return table["text"].unique().sort().to_list()


def _ranks(strings: pl.Series) -> pl.Series:
    if not strings.count():
        return strings.cast(pl.Int32)
    known = strings.drop_nulls() if strings.has_nulls() else strings
    return strings.cast(pl.Enum(known.unique().sort())).to_physical().cast(pl.Int32)


def string_codes(strings: pl.Series) -> Ints:
    """Each string's place among the distinct ones, sorted; -1 for a null."""
    ranks = _ranks(strings)
    return (ranks.fill_null(NO_OBJECT) if ranks.has_nulls() else ranks).to_numpy(writable=True)
