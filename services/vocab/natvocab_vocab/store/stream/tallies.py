"""The sums over images, kept exact as images come, change and go.

A point is decided by its image or follows its vertex. A vertex counts its followers, so a change of meaning
rewrites one row however many they are, and an update's cost does not grow with the corpus.
"""

from collections import Counter
from dataclasses import dataclass

import polars as pl
import sqlalchemy as sa

from natvocab.disambiguate import (
    COLLECTION,
    EVIDENCE_SCHEMA,
    MEANING_SCHEMA,
    VERDICT_SCHEMA,
    Evidence,
    subject_of,
)
from natvocab_vocab.store import datasets, documents
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.schema import IS_NEIGHBOUR, IS_STALE, counts, evidence, results, vertices
from natvocab_vocab.store.sql.bulk import execute_among, fetch, fetch_among, upsert
from natvocab_vocab.store.stream import ledger
from natvocab_vocab.store.stream.ledger import Batch

_EVIDENCE_KEY = ("vertex", "kind", "target")
_COUNTED = {name: VERDICT_SCHEMA[name] for name in ("vertex", "follows", "entity")}


@dataclass(frozen=True)
class Contribution:
    """What a batch adds, encoded outside any transaction. `results` has a row an image."""

    results: pl.DataFrame
    verdicts: pl.DataFrame
    evidence: pl.DataFrame


def contribution(image_of_mark: pl.Series, verdicts: pl.DataFrame, by_image: pl.DataFrame) -> Contribution:
    names, rows = image_of_mark.unique(maintain_order=True), by_image.select(EVIDENCE_SCHEMA.names())
    packed = {
        "image": documents.stored_names(names),
        "verdicts": documents.pack_rows(verdicts, image_of_mark.rle_id(), len(names)),
        "evidence": documents.pack_rows(rows, by_image["image"], len(names)),
    }
    summed = rows.group_by(_EVIDENCE_KEY).sum()
    return Contribution(pl.DataFrame(packed), verdicts.select(list(_COUNTED)), summed)


def apply(connection: sa.Connection, dataset: Dataset, batch: Batch, new: Contribution) -> int:
    """Take away what the batch's images contributed, add `new`, and give the revision that this makes."""
    epoch, revision = dataset.epoch, dataset.revision + 1
    ours = results.c.epoch == epoch
    names = ledger.images_of(connection, batch)["image"]
    old = fetch_among(connection, sa.select(results).where(ours), results.c.image, names)
    emptied = old.join(new.results, on="image", how="anti")["image"]
    execute_among(connection, sa.delete(results).where(ours), results.c.image, emptied)
    upsert(connection, results, new.results.with_columns(epoch=epoch, position=batch.position))

    taken = documents.unpack_rows(old["evidence"], EVIDENCE_SCHEMA).with_columns(-pl.col("weight"))
    stale = _add_evidence(connection, epoch, _net(pl.concat([new.evidence, taken]), _EVIDENCE_KEY, "weight"))
    points = pl.concat(
        [
            new.verdicts.with_columns(points=pl.lit(1, pl.Int64)),
            documents.unpack_rows(old["verdicts"], _COUNTED).with_columns(points=pl.lit(-1, pl.Int64)),
        ]
    )
    followed = _add_followers(connection, epoch, revision, _net(points.filter("follows"), ["vertex"]), stale)
    decided = points.filter(~pl.col("follows")).select("entity", "points")
    _add_counts(connection, epoch, revision, pl.concat([decided, followed]))
    datasets.update(connection, dataset, revision=revision)
    return revision


def unresolved(connection: sa.Connection, epoch: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Every stale vertex, whichever batch made it so, and the evidence that resolving them takes."""
    stale = fetch(connection, sa.select(vertices.c.vertex).where(vertices.c.epoch == epoch, IS_STALE))
    rows = sa.select(*(evidence.c[name] for name in EVIDENCE_SCHEMA)).where(evidence.c.epoch == epoch)
    own = fetch_among(connection, rows, evidence.c.vertex, stale["vertex"])
    neighbours = own.filter(pl.col("kind") == Evidence.NEIGHBOUR).select(
        vertex=pl.col("target").cast(pl.Int64)
    )
    others = neighbours.join(stale, on="vertex", how="anti")["vertex"]
    theirs = fetch_among(
        connection, rows, evidence.c.vertex, others.extend_constant(COLLECTION, min(len(stale), 1))
    )
    return stale, pl.concat([own, theirs]).cast(EVIDENCE_SCHEMA)


def publish(
    connection: sa.Connection, dataset: Dataset, as_of: int, stale: pl.DataFrame, meanings: pl.DataFrame
) -> None:
    """Store meanings that come from the evidence at revision `as_of`, unless later ones are already there."""
    epoch, revision = dataset.epoch, dataset.revision + 1
    ours = vertices.c.epoch == epoch
    columns = (vertices.c.vertex, vertices.c.followers, vertices.c.revision, vertices.c.entity.label("was"))
    older = sa.select(*columns).where(ours, vertices.c.published < as_of)
    rows = fetch_among(connection, older, vertices.c.vertex, stale["vertex"]).join(
        meanings.select(MEANING_SCHEMA.names()), on="vertex", how="left", maintain_order="left"
    )
    is_gone = pl.col("reason").is_null() & (pl.col("revision") <= as_of) & (pl.col("followers") == 0)
    execute_among(
        connection, sa.delete(vertices).where(ours), vertices.c.vertex, rows.filter(is_gone)["vertex"]
    )
    upsert(connection, vertices, rows.filter(~is_gone).with_columns(epoch=epoch, published=as_of))
    moved = [
        rows.select("entity", points="followers"),
        rows.select(entity="was", points=-pl.col("followers")),
    ]
    _add_counts(connection, epoch, revision, pl.concat(moved))
    datasets.update(connection, dataset, revision=revision)


def _net(rows: pl.DataFrame, key: tuple[str, ...] | list[str], amount: str = "points") -> pl.DataFrame:
    """Sorted, since a B-tree takes rows in order much faster."""
    return rows.group_by(key).agg(pl.col(amount).sum()).filter(pl.col(amount) != 0).sort(key)


def _add_evidence(connection: sa.Connection, epoch: int, change: pl.DataFrame) -> pl.Series:
    """Gives the vertices whose meaning may change: these, and those that have one of them as a neighbour.

    If the collection's subject changes, which is rare, it gives them all.
    """
    ours = evidence.c.epoch == epoch
    is_vote = pl.col("vertex") == COLLECTION
    is_another_subject = _changes_subject(connection, epoch, change.filter(is_vote))
    upsert(connection, evidence, change.with_columns(epoch=epoch), adding=["weight"])
    spent = sa.delete(evidence).where(ours, evidence.c.weight == 0)
    execute_among(connection, spent, evidence.c.vertex, change.filter(pl.col("weight") < 0)["vertex"])
    changed = change.filter(~is_vote)["vertex"].unique()
    if is_another_subject:
        every = fetch(connection, sa.select(vertices.c.vertex).where(vertices.c.epoch == epoch))
        return pl.concat([changed, every["vertex"]]).unique()
    edges = sa.select(evidence.c.vertex).where(ours, IS_NEIGHBOUR)
    dependent = fetch_among(connection, edges, evidence.c.target, changed.cast(pl.String))["vertex"]
    return pl.concat([changed, dependent]).unique()


def _changes_subject(connection: sa.Connection, epoch: int, change: pl.DataFrame) -> bool:
    if change.is_empty():
        return False
    query = sa.select(evidence.c.target, evidence.c.weight).filter_by(epoch=epoch, vertex=COLLECTION)
    votes = Counter(dict(fetch(connection, query).iter_rows()))
    before = subject_of(votes)
    votes.update(dict(change.select("target", "weight").iter_rows()))
    return subject_of(votes) != before


def _add_followers(
    connection: sa.Connection, epoch: int, revision: int, change: pl.DataFrame, stale: pl.Series
) -> pl.DataFrame:
    """Also marks vertices stale. Gives the points that this adds to each vertex's present entity."""
    touched = change.join(stale.to_frame().with_columns(now=revision), on="vertex", how="full", coalesce=True)
    columns = (vertices.c[name] for name in ("vertex", "followers", "revision", "published", "entity"))
    known = fetch_among(
        connection, sa.select(*columns).where(vertices.c.epoch == epoch), vertices.c.vertex, touched["vertex"]
    )
    rows = touched.join(known, on="vertex", how="left").sort("vertex").with_columns(
        epoch=epoch,
        followers=pl.sum_horizontal("followers", "points"),
        revision=pl.coalesce("now", "revision", revision),
        published=pl.col("published").fill_null(0),
    )  # fmt: skip
    upsert(connection, vertices, rows)
    return rows.select("entity", "points")


def _add_counts(connection: sa.Connection, epoch: int, revision: int, points: pl.DataFrame) -> None:
    change = _net(points.drop_nulls(), ["entity"]).with_columns(epoch=epoch, revision=revision)
    upsert(connection, counts, change, adding=["points"])
