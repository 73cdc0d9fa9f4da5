"""The points of each typed string, by verdict, and by image.

A decision on a string then moves a few rows' points, however many those are.
"""

import hashlib
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl
import sqlalchemy as sa

from natvocab.disambiguate import Reason
from natvocab.result.overrides import text_key, text_keys
from natvocab.result.review import errors_in_thousandths
from natvocab.result.usage import MAY_BE_A_COMPOUND, is_category
from natvocab.settings import DOUBTFUL
from natvocab_vocab.store import documents
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.schema import counts, examples, strings, vertices
from natvocab_vocab.store.sql.bulk import among, fetch, fetch_among, fetch_many, upsert, upsert_rows

WORDING = ("phrase", "match", "is_category")
_ROW = ("text", *WORDING, "vertex", "entity")
# In `counts`, this row's revision is the last at which a string that may be a compound lost points.
LOST_COMPOUND = "+"
_MEANING = ("entity", "confidence", "reason")
_SUMS = ("points", "doubtful", "errors")
_IS_DOUBTFUL = (pl.col("confidence") < DOUBTFUL) & (pl.col("reason") != Reason.NO_ANSWER.value)
_COLUMNS = ("key", "id", *_ROW, *_SUMS)

_SIGN, _COUNTS_AS_DOUBTFUL = pl.col("sign"), ~pl.col("follows") & _IS_DOUBTFUL
_AS_TALLIED = {
    "vertex": pl.when("follows").then("vertex"),
    "entity": pl.when(~pl.col("follows")).then("entity"),
    "points": _SIGN,
    "doubtful": _SIGN * _COUNTS_AS_DOUBTFUL.cast(pl.Int64),
    "errors": _SIGN * pl.when(_COUNTS_AS_DOUBTFUL).then(errors_in_thousandths()).otherwise(0),
}
_FORGET_SPENT = (
    sa.delete(strings).filter_by(epoch=sa.bindparam("epoch"), points=0).where(among(strings.c.key))
)
_FORGET_EXAMPLE = sa.delete(examples).filter_by(
    **{name: sa.bindparam(name) for name in ("epoch", "string", "image")}
)


@dataclass(frozen=True)
class Tally:
    """`rows` has the columns of `strings`, and `images` has those of `examples`."""

    rows: pl.DataFrame
    images: pl.DataFrame


@dataclass(frozen=True)
class Change:
    """`rows` have _COLUMNS, and are sorted. `shrinking` has the keys of those that lose points."""

    rows: list[tuple[Any, ...]]
    shrinking: list[str]
    loses_a_compound: bool


@lru_cache(maxsize=2**14)  # every batch has the common strings
def stored_key(text: str) -> str:
    return documents.stored_name(text_key(text))


def stored_texts(texts: pl.Series) -> pl.DataFrame:
    """The `key` and `text` of each, as the table has them."""
    forms = {text: (stored_key(text), documents.whole_text(text)) for text in texts.unique().to_list()}
    rows = [forms[text] for text in texts.to_list()]
    return pl.DataFrame(
        [pl.Series(name, [row[at] for row in rows], pl.String) for at, name in enumerate(("key", "text"))]
    )


def whole_keys(rows: pl.DataFrame) -> pl.Series:
    """The `text_key` of each row's decoded `text`, which its stored `key` is unless that was cut short."""
    keys = rows["key"].str.json_decode(pl.String).alias("text")
    cut = keys.str.contains("…", literal=True).arg_true()
    return keys.scatter(cut, text_keys(rows["text"].gather(cut))) if len(cut) else keys


def wording(marks: pl.DataFrame, verdicts: pl.DataFrame) -> list[pl.Series]:
    """The columns of WORDING."""
    phrase = verdicts["phrase"].str.replace_all("\0", " ", literal=True)
    return [phrase, verdicts["match"].cast(pl.Int64), is_category(marks)]


def tally(marks: pl.DataFrame, verdicts: pl.DataFrame, *, taken: int = 0) -> Tally:
    """With the first marks `taken` away, `rows` has the differences, and `images` the rows that differ."""
    run, signs = marks["image"].rle_id(), np.repeat([-1, 1], [taken, len(marks) - taken])
    names = documents.stored_names(marks["image"].filter(run.is_first_distinct()))
    signed = verdicts.with_columns(
        marks["text"], *wording(marks, verdicts), pl.Series("sign", signs), image=run
    )
    grouped = signed.with_columns(**_AS_TALLIED).group_by(_ROW).agg(pl.sum(*_SUMS), "image", "sign")
    ids = pl.Series("id", [_id(row) for row in grouped[_ROW].rows()], pl.Int64)
    rows = grouped.with_columns(*stored_texts(grouped["text"]), ids)
    shown = (
        rows.lazy()
        .select("image", "sign", string="id")
        .explode("image", "sign")
        .drop_nulls()
        .group_by("string", image=pl.lit(names).gather("image"))
        .agg(_SIGN.sum(), points=_SIGN.clip(0).sum())
        .filter(_SIGN != 0)
        .drop("sign")
        .sort("string", "image")
        .collect(engine="in-memory")
    )
    return Tally(rows.drop("image", "sign"), shown)


def store_examples(connection: sa.Connection, epoch: int, tally: Tally) -> None:
    shown = tally.images.with_columns(epoch=epoch)
    if (is_gone := shown["points"] == 0).any():
        connection.execute(_FORGET_EXAMPLE, shown.filter(is_gone).to_dicts())
    upsert(connection, examples, shown.filter(~is_gone))


def change_of(tally: Tally) -> Change:
    rows = sorted(row for row in tally.rows[_COLUMNS].rows() if any(row[-len(_SUMS) :]))
    shrinking = tally.rows.filter(pl.col("points") < 0).select("key", is_compound=MAY_BE_A_COMPOUND)
    return Change(rows, shrinking["key"].to_list(), bool(shrinking["is_compound"].any()))


def apply(connection: sa.Connection, dataset: Dataset, change: Change) -> None:
    epoch = dataset.epoch
    upsert_rows(connection, strings, _COLUMNS, change.rows, adding=_SUMS, epoch=epoch)
    if change.shrinking:
        connection.execute(_FORGET_SPENT, {"epoch": epoch, "among": change.shrinking})
    if change.loses_a_compound:
        lost = [(LOST_COMPOUND, 0, dataset.revision + 1)]
        upsert_rows(connection, counts, ("entity", "points", "revision"), lost, epoch=epoch)


def by_doubt(connection: sa.Connection, dataset: Dataset) -> pl.DataFrame:
    """All the points, with the columns of `as_tallies`. A string's doubtful ones have rows of their own."""
    own = sa.select(*strings.c["id", "key", *_ROW, *_SUMS]).filter_by(epoch=dataset.served)
    rows = fetch_many(connection, own)
    meanings = fetch(connection, sa.select(*vertices.c["vertex", *_MEANING]).filter_by(epoch=dataset.served))
    decided = rows.filter(pl.col("vertex").is_null())
    followers = rows.drop_nulls("vertex").drop("entity").join(meanings, on="vertex", how="left")
    named = ("id", "key", "text", *WORDING, "entity")
    # A point without an entity is doubtful, unless it is no answer at all.
    sure = decided.select(
        *named,
        points=pl.col("points") - pl.col("doubtful"),
        errors=0,
        is_doubtful=False,
        is_blank=pl.col("entity").is_null(),
    )
    doubtful = decided.select(*named, points="doubtful", errors="errors", is_doubtful=True, is_blank=False)
    return pl.concat([as_tallies(followers), sure, doubtful], how="vertical_relaxed").filter(
        pl.col("points") > 0
    )


def as_tallies(rows: pl.DataFrame) -> pl.DataFrame:
    """From rows of `points` that share a `confidence` and a `reason`. One that `is_blank` is no answer."""
    is_doubtful = _IS_DOUBTFUL.fill_null(False)
    return rows.select(
        "id",
        "key",
        "text",
        *WORDING,
        "entity",
        "points",
        errors=is_doubtful * pl.col("points") * errors_in_thousandths().fill_null(0),
        is_doubtful=is_doubtful,
        is_blank=pl.col("entity").is_null() & ~is_doubtful,
    )


def published(connection: sa.Connection, dataset: Dataset, verdicts: pl.DataFrame) -> list[pl.Series]:
    """The `entity`, `confidence` and `reason` under which the stored counts have each point."""
    query = sa.select(*vertices.c["vertex", *_MEANING]).filter_by(epoch=dataset.served)
    known = fetch_among(connection, query, vertices.c.vertex, verdicts["vertex"])
    followed = verdicts.select("vertex").join(known, on="vertex", how="left", maintain_order="left")
    return [
        followed[name].cast(verdicts[name].dtype).zip_with(verdicts["follows"], verdicts[name])
        for name in _MEANING
    ]


def _id(row: tuple[object, ...]) -> int:
    return int.from_bytes(hashlib.blake2b(ascii(row).encode(), digest_size=8).digest(), signed=True)
