"""Ids for marks that came without one. Stored results refer to them, so the recipe must never change."""

from collections.abc import Iterator
from hashlib import blake2b

import numpy as np
import polars as pl
from numpy.typing import NDArray

from natvocab.parts import Parts, Sorter
from natvocab.submissions.rules import COORDINATES, content_order, has_equal_hashes, has_repeats

Words = NDArray[np.uint64]

_NAMES = ("image", "annotator", "text", "object", "flag", "reference")
_GRID = 1e9

GIVEN_ID = "input_id"  # the attribute that keeps an id which had to give way
DERIVED = r"^(m[0-9a-f]{16})(?:-\d+)?$"
_FAMILY = pl.coalesce(pl.col("id").str.extract(DERIVED), "id")  # marks that are alike give way together


def with_mark_ids(
    table: pl.DataFrame, keys: pl.Series | None = None, owners: pl.Series | None = None
) -> pl.DataFrame:
    """Fill null ids from each mark's content, and from its submission's key where `keys` has one.

    Marks that are alike get `-2`, `-3` and so on, in the order of their other columns. Given `owners`, only
    marks of one submission count as alike, so that its ids do not depend on what came with it.
    """
    if not table["id"].has_nulls():
        return table
    lacking = table["id"].is_null()
    marks = table.filter(lacking)
    fields = [None if keys is None else keys.filter(lacking)]
    fields += [marks.get_column(name, default=None) for name in (*_NAMES, *COORDINATES)]

    digests = np.zeros(marks.height, np.uint64)
    for place, field in enumerate(fields):
        if field is not None and field.null_count() < len(field):
            words = _string_words(field) if field.dtype == pl.String else _number_words(field)
            mixed = _mix(_mix(digests + np.uint64(place + 1)) ^ words)
            digests = np.where(field.is_null().to_numpy(), digests, mixed) if field.has_nulls() else mixed

    hexadecimal = np.frombuffer(digests.astype(">u8").tobytes().hex().encode(), "S16")
    ids = "m" + pl.Series(hexadecimal).cast(pl.String)
    ids = _kept_apart(ids, digests, marks, None if owners is None else owners.filter(lacking))
    return table.with_columns(
        id=ids if lacking.all() else table["id"].clone().scatter(lacking.arg_true(), ids)
    )


def with_unique_ids(marks: Parts) -> Parts:
    """Derive the ids that several marks share, as those of files that each count from 1 do.

    This happens when a result is read, since it depends on the whole corpus. It gives `marks` itself if it
    can.
    """

    def ids() -> Iterator[pl.DataFrame]:
        return (marks.read(index, ["id"]) for index in range(len(marks)))

    if not has_equal_hashes(one["id"].hash() for one in ids()):
        return marks
    placed = (
        one.with_row_index().with_columns(family=_FAMILY, part=pl.lit(part, pl.UInt32))
        for part, one in enumerate(ids())
    )
    shared = (one.filter(_is_shared()).select("part", "index") for one in Sorter("family", placed))
    rows = (rows for some in Sorter("part", shared) for rows in some.sort("part").partition_by("part"))
    renamed, waiting = Parts(), next(rows, None)
    for part, table in enumerate(marks):
        is_shared = pl.repeat(False, len(table), eager=True)
        if waiting is not None and waiting["part"][0] == part:
            is_shared, waiting = is_shared.scatter(waiting["index"].sort(), True), next(rows, None)
        renamed.append(_renamed(table, is_shared))
    return renamed.aligned()


def _is_shared(*within: str) -> pl.Expr:
    return (pl.len().over("id", *within) > 1).any().over(_FAMILY, *within)


def _renamed(table: pl.DataFrame, shared: pl.Series) -> pl.DataFrame:
    given = table.select(given=pl.when(shared & ~pl.col("id").str.contains(DERIVED)).then("id")).to_series()
    renamed = with_mark_ids(table.with_columns(id=pl.when(~shared).then("id")))
    if not given.count():
        return renamed
    return renamed.with_columns(given.fill_null(table.get_column(GIVEN_ID, default=given)).alias(GIVEN_ID))


def ids_in_results(table: pl.DataFrame) -> pl.DataFrame:
    """The two ids that a result may give each mark, whatever other images it has: `id` and `derived`."""
    given = ~pl.col("id").str.contains(DERIVED)
    own = (
        _renamed(table, table.select(_is_shared("image")).to_series()) if has_repeats(table["id"]) else table
    )
    derived = with_mark_ids(own.with_columns(id=pl.when(~given).then("id")))
    return own.select("id", derived=derived["id"])


def _string_words(strings: pl.Series) -> Words:
    runs = strings.rle().struct.unnest()  # an image's or a person's marks mostly come in a row
    distinct = runs["value"].drop_nulls().unique()
    hashed = b"".join([blake2b(text.encode(), digest_size=8).digest() for text in distinct.to_list()])
    codes = runs["value"].cast(pl.Enum(distinct)).to_physical().fill_null(0).to_numpy()
    return np.frombuffer(hashed, "<u8").take(codes).repeat(runs["len"].to_numpy())


def _number_words(numbers: pl.Series) -> Words:
    on_grid = (numbers * _GRID).round().cast(pl.Int64, strict=False)
    return on_grid.fill_null(0).to_numpy().view(np.uint64)


def _mix(words: Words) -> Words:
    """The finaliser of SplitMix64."""
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> np.uint64(31))


def _kept_apart(ids: pl.Series, digests: Words, marks: pl.DataFrame, owners: pl.Series | None) -> pl.Series:
    ascending = np.sort(digests)
    shared = ascending[1:][ascending[1:] == ascending[:-1]]
    if not len(shared):
        return ids
    alike = pl.Series(digests).is_in(pl.Series(shared).implode()).arg_true()
    ordered = alike.gather(content_order(marks[alike]))
    copy = pl.int_range(1, pl.len() + 1).over("id", *([] if owners is None else [owners.gather(ordered)]))
    numbered = pl.when(copy > 1).then(pl.format("{}-{}", "id", copy)).otherwise("id")
    return ids.scatter(ordered, ids.gather(ordered).to_frame("id").select(numbered).to_series())
