"""Ids for marks that came without one. Stored results refer to them, so the recipe must never change."""

from collections.abc import Sequence
from hashlib import blake2b

import numpy as np
import polars as pl
from numpy.typing import NDArray

from natvocab.formats.tables.part import Part, with_file_names
from natvocab.formats.tables.rules import COORDINATES, content_order, repeated_ids

Words = NDArray[np.uint64]

_NAMES = ("image", "annotator", "text", "object", "flag", "reference")
_GRID = 1e9


def with_distinct_ids(whole: Part, names: Sequence[str]) -> Part:
    """Reject the rows that repeat an id. Every export counts from 1, so its ids are derived instead."""
    exports = whole.works.drop_nulls("platform")["file"].unique()
    if len(exports) and len(repeated_ids(whole.marks)):
        exported = whole.places["file"].is_in(exports.implode())
        whole = whole.with_columns(pl.when(~(whole.marks["id"].is_duplicated() & exported)).then("id"))
    whole = whole.with_columns(with_mark_ids(whole.marks)["id"])
    if (repeats := repeated_ids(whole.marks)).is_empty():
        return whole
    kept = whole.rejecting(repeats)
    holders = with_file_names(kept.places, names).with_columns(kept.marks["id"])
    located = repeats.with_columns(whole.marks["id"].gather(repeats["index"])).join(holders, on="id")
    cause = pl.format("{} It is also in {}, row {}.", "cause", "file", "row")
    return whole.rejecting(located.select("index", cause=cause))


def with_mark_ids(table: pl.DataFrame, submission_key: pl.Expr | None = None) -> pl.DataFrame:
    """Fill null ids from each mark's submission and content. The table must hold whole submissions.

    `submission_key` is the platform's id for the submission; where it is absent or null, the image and the
    annotator are the key. Marks that are alike get `-2`, `-3` and so on, in the order of their other columns.
    """
    if not table["id"].has_nulls():
        return table
    lacking = table["id"].is_null()
    marks = table.filter(lacking)
    key = pl.lit(None) if submission_key is None else submission_key
    keys = marks.with_columns(id=key.cast(pl.String))["id"]
    fields = [keys, *(marks.get_column(name, default=None) for name in (*_NAMES, *COORDINATES))]

    digests = np.zeros(marks.height, np.uint64)
    for place, field in enumerate(fields):
        if field is not None and field.null_count() < len(field):
            words = _string_words(field) if field.dtype == pl.String else _number_words(field)
            mixed = _mix(_mix(digests + np.uint64(place + 1)) ^ words)
            digests = np.where(field.is_null().to_numpy(), digests, mixed) if field.has_nulls() else mixed

    hexadecimal = np.frombuffer(digests.astype(">u8").tobytes().hex().encode(), "S16")
    ids = _kept_apart("m" + pl.Series(hexadecimal).cast(pl.String), digests, marks)
    return table.with_columns(
        id=ids if lacking.all() else table["id"].clone().scatter(lacking.arg_true(), ids)
    )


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


def _kept_apart(ids: pl.Series, digests: Words, marks: pl.DataFrame) -> pl.Series:
    ascending = np.sort(digests)
    shared = ascending[1:][ascending[1:] == ascending[:-1]]
    if not len(shared):
        return ids
    alike = pl.Series(digests).is_in(pl.Series(shared).implode()).arg_true()
    ordered = alike.gather(content_order(marks[alike]))
    copy = pl.int_range(1, pl.len() + 1).over("id")
    numbered = pl.when(copy > 1).then(pl.format("{}-{}", "id", copy)).otherwise("id")
    return ids.scatter(ordered, ids.gather(ordered).to_frame("id").select(numbered).to_series())
