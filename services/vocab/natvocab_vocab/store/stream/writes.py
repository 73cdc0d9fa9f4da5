"""Submissions and deletions. The highest version of a key wins, and the images that it touches go stale."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
import sqlalchemy as sa

from natvocab.rpc.messages.submissions import HEADER_SCHEMA, Submissions, refusals
from natvocab.v1 import annotations_pb2 as pb
from natvocab_vocab.store import datasets, documents, identities
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.schema import images, replaced_submissions, submissions
from natvocab_vocab.store.sql.bulk import fetch_among, upsert
from natvocab_vocab.store.stream import totals


@dataclass(frozen=True)
class Write:
    """One request, checked and encoded outside any transaction.

    `rows` has index, key, version, image, annotator, marks and document, with each key once.
    A deletion has no document.
    """

    rows: pl.DataFrame
    refusals: Mapping[int, str]
    count: int


def submitting(given: Submissions) -> Write:
    refused = refusals(given)
    headers = _with_contenders(given.headers, refused)
    winners = given.only(headers["wins"])
    rows = headers.filter("wins").with_columns(
        image=documents.stored_names(winners.headers["image"]),
        document=documents.submission_documents(winners),
    )
    return Write(rows, refused, len(headers))


def deleting(deletions: Sequence[pb.Deletion]) -> Write:
    refused = {}
    for index, deletion in enumerate(deletions):
        if not (deletion.key or (deletion.image and deletion.annotator)):
            refused[index] = "it names no submission. Give a key, or an image and an annotator."
        elif deletion.version < 0:
            refused[index] = "the version is negative. Use microseconds since 1970, or 0 for now."
    given = [(one.key or None, one.version, one.image, one.annotator, 0) for one in deletions]
    headers = _with_contenders(pl.DataFrame(given, schema=HEADER_SCHEMA, orient="row"), refused)
    nothing = pl.lit(None, pl.String)
    return Write(headers.filter("wins").with_columns(image=nothing, document=nothing), refused, len(headers))


def superseding(keys: Sequence[str], version: int) -> Write:
    """The deletion of keys as they are stored."""
    rows = pl.DataFrame({"key": keys, "version": version}, {"key": pl.String, "version": pl.Int64})
    nothing = pl.lit(None, pl.String)
    return Write(
        rows.with_row_index().with_columns(
            image=nothing, annotator=nothing, document=nothing, marks=pl.lit(0, pl.Int64)
        ),
        {},
        len(rows),
    )


def commit(connection: sa.Connection, dataset: Dataset, write: Write) -> pb.Receipt:
    stored = sa.select(submissions).where(submissions.c.dataset == dataset.id)
    old = fetch_among(connection, stored, submissions.c.key, write.rows["key"])
    old = old.select("key", pl.exclude("key").name.prefix("old_"))
    erased = identities.erased_among(connection, dataset, write.rows["annotator"].drop_nulls())
    is_erased = write.rows["annotator"].is_in(list(erased)).fill_null(False)
    rows = (
        write.rows.filter(~is_erased)
        .join(old, on="key", how="left", maintain_order="left")
        .with_columns(
            is_newer=pl.col("version") > pl.col("old_version").fill_null(-1),
            is_same=pl.col("document").eq_missing(pl.col("old_document")),
        )
    )
    is_changed = pl.col("is_newer") & ~pl.col("is_same")
    refused = {**write.refusals, **totals.exceeding(connection, dataset, rows.filter(is_changed))}
    rows = rows.filter(~pl.col("index").is_in(list(refused)))
    changed = rows.filter(is_changed)
    position = dataset.position + int(
        changed.select(pl.max_horizontal("marks", "old_marks", 1)).to_series().sum()
    )

    # The same content takes the higher version too, or a version in between could still replace it.
    kept_position = pl.when("is_same").then("old_position").fill_null(position)
    newer = rows.filter("is_newer").with_columns(dataset=dataset.id, position=kept_position)
    upsert(connection, submissions, newer)
    if len(changed):
        _keep_replaced(connection, dataset, changed, position)
        _mark_stale(connection, dataset, changed, position)
        totals.count_attributes(connection, dataset, changed)
        datasets.update(connection, dataset, position=position)

    outcomes = np.full(write.count, pb.OUTCOME_STALE)
    outcomes[list(refused)] = pb.OUTCOME_REFUSED
    outcomes[write.rows["index"].filter(is_erased).to_numpy()] = pb.OUTCOME_ERASED
    outcomes[rows["index"].to_numpy()] = rows.select(_outcome()).to_series().to_numpy()
    return pb.Receipt(
        outcomes=outcomes.tolist(),
        refusals=[pb.Refusal(index=index, cause=cause) for index, cause in sorted(refused.items())],
        position=position,
    )


def _with_contenders(headers: pl.DataFrame, refused: Mapping[int, str]) -> pl.DataFrame:
    """Stamp missing versions in order, and say which row `wins` each key within the request."""
    stamp = time.time_ns() // 1000 - len(headers) + pl.col("index").cast(pl.Int64)
    stamped = headers.with_row_index().with_columns(
        key=documents.stored_keys(headers),
        version=pl.when(pl.col("version") == 0).then(stamp).otherwise("version"),
    )
    sound = stamped.filter(~pl.col("index").is_in(list(refused)))
    winners = sound.sort("version", descending=True, maintain_order=True).unique("key", keep="first")
    return stamped.with_columns(wins=pl.col("index").is_in(winners["index"].implode()))


def _outcome() -> pl.Expr:
    return (
        pl.when("is_same").then(pb.OUTCOME_UNCHANGED)
        .when(~pl.col("is_newer")).then(pb.OUTCOME_STALE)
        .when(pl.col("document").is_null()).then(pb.OUTCOME_DELETED)
        .when(pl.col("old_document").is_null()).then(pb.OUTCOME_NEW)
        .otherwise(pb.OUTCOME_REPLACED)
    )  # fmt: skip


def _keep_replaced(connection: sa.Connection, dataset: Dataset, changed: pl.DataFrame, position: int) -> None:
    old = {name: f"old_{name}" for name in ("image", "version", "position", "document")}
    rows = changed.drop_nulls("old_document").select("key", **old, dataset=dataset.id, replaced=position)
    upsert(connection, replaced_submissions, rows)


def _mark_stale(connection: sa.Connection, dataset: Dataset, changed: pl.DataFrame, position: int) -> None:
    """A submission that moved makes both its images stale. A parked image gets another try."""
    rows = totals.image_growth(changed).with_columns(
        dataset=dataset.id,
        position=position,
        since=dataset.position + 1,
        since_time=time.time(),
        error=pl.lit(None, pl.String),
    )
    upsert(connection, images, rows, adding=("marks", "bytes"), keeping=("since", "since_time"))
