"""The points of each typed string, by verdict, and by image.

A decision on a string then moves a few rows' points, however many those are.
"""

import hashlib
from dataclasses import dataclass, replace
from functools import lru_cache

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
from natvocab_vocab.store.sql.bulk import execute_among, fetch, fetch_among, fetch_many, upsert
from natvocab_vocab.store.stream import ledger, snapshots
from natvocab_vocab.store.stream.ledger import Batch

WORDING = ("phrase", "match", "is_category")
_ROW = ("text", *WORDING, "vertex", "entity")
# In `counts`, this row's revision is the last at which a string that may be a compound lost points.
LOST_COMPOUND = "+"
_MEANING = ("entity", "confidence", "reason")
_SUMS = ("points", "doubtful", "errors")
_IS_DOUBTFUL = (pl.col("confidence") < DOUBTFUL) & (pl.col("reason") != Reason.NO_ANSWER.value)


@dataclass(frozen=True)
class Tally:
    """`rows` has the columns of `strings`, and `images` has those of `examples`."""

    rows: pl.DataFrame
    images: pl.DataFrame


@lru_cache(maxsize=2**14)  # every batch has the common strings
def stored_key(text: str) -> str:
    return documents.stored_name(text_key(text))


def stored_texts(texts: pl.Series) -> pl.DataFrame:
    """The `key` and `text` of each, as the table has them."""
    forms = {text: (stored_key(text), documents.whole_text(text)) for text in texts.unique().to_list()}
    rows = [forms[text] for text in texts.to_list()]
    return pl.DataFrame(rows, {"key": pl.String, "text": pl.String}, orient="row")


def whole_keys(rows: pl.DataFrame) -> pl.Series:
    """The `text_key` of each row's decoded `text`, which its stored `key` is unless that was cut short."""
    keys = rows["key"].str.json_decode(pl.String).alias("text")
    cut = keys.str.contains("…", literal=True).arg_true()
    return keys.scatter(cut, text_keys(rows["text"].gather(cut))) if len(cut) else keys


def wording(marks: pl.DataFrame, verdicts: pl.DataFrame) -> list[pl.Series]:
    """The columns of WORDING."""
    phrase = verdicts["phrase"].str.replace_all("\0", " ", literal=True)
    return [phrase, verdicts["match"].cast(pl.Int64), is_category(marks)]


def tally(marks: pl.DataFrame, verdicts: pl.DataFrame) -> Tally:
    doubtful = ~pl.col("follows") & _IS_DOUBTFUL
    names = marks["image"].unique(maintain_order=True)
    grouped = (
        verdicts.select(
            marks["text"],
            *wording(marks, verdicts),
            image=marks["image"].rle_id(),
            vertex=pl.when("follows").then("vertex"),
            entity=pl.when(~pl.col("follows")).then("entity"),
            points=pl.lit(1, pl.Int64),
            doubtful=doubtful.cast(pl.Int64),
            errors=pl.when(doubtful).then(errors_in_thousandths()).otherwise(0),
        )
        .group_by(_ROW)
        .agg(pl.sum(*_SUMS), "image")
    )
    ids = pl.Series([_id(row) for row in grouped.select(_ROW).iter_rows()], dtype=pl.Int64)
    rows = grouped.with_columns(*stored_texts(grouped["text"]), id=ids)
    shown = rows.select("image", string="id").explode("image").drop_nulls()
    shown = shown.group_by("string", "image").agg(points=pl.len().cast(pl.Int64))
    return Tally(rows.drop("image"), shown.with_columns(documents.stored_names(names).gather(shown["image"])))


def apply(connection: sa.Connection, dataset: Dataset, batch: Batch, new: Tally) -> None:
    """Call this before the batch's results are replaced, since it reads what they contributed."""
    epoch, change, shown = dataset.epoch, new.rows, new.images
    names = ledger.images_of(connection, batch)["image"]
    if earlier := snapshots.judged_if_any(connection, replace(dataset, served=epoch), names):
        old = tally(*earlier)
        _forget_examples(connection, epoch, old.images.join(shown, on=["string", "image"], how="anti"))
        shown = shown.join(old.images, on=shown.columns, how="anti")
        both = pl.concat([change, old.rows.with_columns(-pl.col(_SUMS))])
        change = both.group_by("id", "key", *_ROW).agg(pl.sum(*_SUMS))
        change = change.filter(pl.any_horizontal(pl.col(_SUMS) != 0))
    upsert(connection, strings, change.sort("key", "id").with_columns(epoch=epoch), adding=_SUMS)
    spent = sa.delete(strings).filter_by(epoch=epoch, points=0)
    execute_among(connection, spent, strings.c.key, change.filter(pl.col("points") < 0)["key"])
    upsert(connection, examples, shown.sort("string", "image").with_columns(epoch=epoch))
    if len(change.filter(pl.col("points") < 0, MAY_BE_A_COMPOUND)):
        lost = {"epoch": epoch, "entity": LOST_COMPOUND, "points": 0, "revision": dataset.revision + 1}
        upsert(connection, counts, pl.DataFrame([lost]))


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


def _forget_examples(connection: sa.Connection, epoch: int, gone: pl.DataFrame) -> None:
    if len(gone):
        statement = sa.delete(examples).filter_by(
            epoch=epoch, string=sa.bindparam("s"), image=sa.bindparam("i")
        )
        connection.execute(statement, gone.select(s="string", i="image").to_dicts())
