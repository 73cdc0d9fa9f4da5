"""The sums over images, kept exact as images come, change and go.

A point is decided by its image or follows its vertex. A vertex counts its followers, so a change of meaning
rewrites one row however many they are, and an update's cost does not grow with the corpus.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl
import sqlalchemy as sa

from natvocab.disambiguate import COLLECTION, EVIDENCE_SCHEMA, MEANING_SCHEMA, Evidence, subject_of
from natvocab_vocab.store import datasets, documents
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.schema import IS_NEIGHBOUR, IS_STALE, counts, evidence, vertices
from natvocab_vocab.store.sql.bulk import among, fetch, upsert_rows

_EVIDENCE_KEY = ("vertex", "kind", "target")
_MEANING = ("entity", "confidence", "reason")

_EVIDENCE, _VERTICES = (table.c.epoch == sa.bindparam("epoch") for table in (evidence, vertices))
_EVIDENCE_OF = sa.select(*evidence.c[*EVIDENCE_SCHEMA]).where(_EVIDENCE, among(evidence.c.vertex))
_NEIGHBOURS_OF = sa.select(evidence.c.vertex).where(_EVIDENCE, IS_NEIGHBOUR, among(evidence.c.target))
_VOTES = sa.select(evidence.c.target, evidence.c.weight).where(_EVIDENCE, evidence.c.vertex == COLLECTION)
_FORGET_SPENT = sa.delete(evidence).where(_EVIDENCE, evidence.c.weight == 0, among(evidence.c.vertex))
_EVERY_VERTEX = sa.select(vertices.c.vertex).where(_VERTICES)
_STALE_VERTICES = _EVERY_VERTEX.where(IS_STALE)
_KNOWN_VERTICES = sa.select(*vertices.c["vertex", "followers", "revision", "published", "entity"]).where(
    _VERTICES, among(vertices.c.vertex)
)
_FORGET_VERTICES = sa.delete(vertices).where(_VERTICES, among(vertices.c.vertex))


@dataclass(frozen=True)
class Contribution:
    """What a batch adds, encoded outside any transaction. `results` has a row an image."""

    results: pl.DataFrame
    evidence: pl.DataFrame


@dataclass(frozen=True)
class Change:
    """What the sums gain, or lose. `evidence` is sorted, since a B-tree takes rows in order much faster."""

    evidence: list[tuple[int, int, str, int]]
    followers: dict[int, int]  # by vertex
    decided: Counter[str | None]  # points, by entity


def contribution(image_of_mark: pl.Series, verdicts: pl.DataFrame, by_image: pl.DataFrame) -> Contribution:
    names, rows = image_of_mark.unique(maintain_order=True), by_image[EVIDENCE_SCHEMA.names()]
    packed = {
        "image": documents.stored_names(names),
        "verdicts": documents.pack_rows(verdicts, image_of_mark.rle_id(), len(names)),
        "evidence": documents.pack_rows(rows, by_image["image"], len(names)),
    }
    return Contribution(pl.DataFrame(packed), rows)


def change_of(weights: pl.DataFrame, points: pl.DataFrame) -> Change:
    """From rows of evidence, and of `points` that follow a `vertex` or else have their `entity`."""
    followers, decided = Counter[int](), Counter[str | None]()
    for vertex, entity, count in points["vertex", "entity", "points"].rows():
        if vertex is None:
            decided[entity] += count
        else:
            followers[vertex] += count
    net = weights.group_by(_EVIDENCE_KEY).sum().filter(pl.col("weight") != 0).sort(_EVIDENCE_KEY)
    return Change(net.rows(), {vertex: count for vertex, count in followers.items() if count}, decided)


def apply(connection: sa.Connection, dataset: Dataset, change: Change) -> None:
    epoch, revision = dataset.epoch, dataset.revision + 1
    stale = _add_evidence(connection, epoch, change.evidence)
    points = _add_followers(connection, epoch, revision, change.followers, stale)
    points.update(change.decided)
    _add_counts(connection, epoch, revision, points)
    datasets.update(connection, dataset, revision=revision)


def unresolved(connection: sa.Connection, epoch: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The stale vertices, and their evidence."""
    stale = stale_vertices(connection, epoch)
    return stale, evidence_for(connection, epoch, stale)


def stale_vertices(connection: sa.Connection, epoch: int) -> pl.DataFrame:
    """Every one, whichever batch made it so."""
    return fetch(connection, _STALE_VERTICES, epoch=epoch)


def evidence_for(connection: sa.Connection, epoch: int, stale: pl.DataFrame) -> pl.DataFrame:
    """All that resolving these vertices takes."""

    def evidence_of(some: set[int]) -> list[sa.Row[int, int, str, int]]:
        return list(connection.execute(_EVIDENCE_OF, {"epoch": epoch, "among": some}).all() if some else ())

    own = {*stale["vertex"].to_list(), COLLECTION} if len(stale) else set()
    rows = evidence_of(own)
    rows += evidence_of({int(target) for _, kind, target, _ in rows if kind == Evidence.NEIGHBOUR} - own)
    columns = (
        pl.Series(name, [row[at] for row in rows], kind)
        for at, (name, kind) in enumerate(EVIDENCE_SCHEMA.items())
    )
    return pl.DataFrame(list(columns))


def publish(
    connection: sa.Connection, dataset: Dataset, as_of: int, stale: pl.DataFrame, meanings: pl.DataFrame
) -> None:
    """Store meanings that come from the evidence at revision `as_of`, unless later ones are already there."""
    epoch, revision = dataset.epoch, dataset.revision + 1
    meant = {row[0]: row[1:] for row in meanings[MEANING_SCHEMA.names()].rows()}
    known = connection.execute(_KNOWN_VERTICES, {"epoch": epoch, "among": stale["vertex"].to_list()})
    gone, rows, moved = [], [], Counter[str | None]()
    for vertex, followers, changed, published, was in known.all():
        if published >= as_of:
            continue
        entity, confidence, reason = meant.get(vertex, (None, None, None))
        moved[entity] += followers
        moved[was] -= followers
        if reason is None and changed <= as_of and not followers:
            gone.append(vertex)
        else:
            rows.append((vertex, followers, changed, entity, confidence, reason))
    if gone:
        connection.execute(_FORGET_VERTICES, {"epoch": epoch, "among": gone})
    names = ("vertex", "followers", "revision", *_MEANING)
    upsert_rows(connection, vertices, names, rows, epoch=epoch, published=as_of)
    _add_counts(connection, epoch, revision, moved)
    datasets.update(connection, dataset, revision=revision)


def _add_evidence(connection: sa.Connection, epoch: int, change: list[tuple[int, int, str, int]]) -> set[int]:
    """Gives the vertices whose meaning may change: these, and those that have one of them as a neighbour.

    If the collection's subject changes, which is rare, it gives them all.
    """
    votes = {target: weight for vertex, _, target, weight in change if vertex == COLLECTION}
    is_another_subject = bool(votes) and _changes_subject(connection, epoch, votes)
    upsert_rows(connection, evidence, EVIDENCE_SCHEMA.names(), change, adding=["weight"], epoch=epoch)
    if shrinking := {vertex for vertex, _, _, weight in change if weight < 0}:
        connection.execute(_FORGET_SPENT, {"epoch": epoch, "among": shrinking})
    changed = {row[0] for row in change} - {COLLECTION}
    if is_another_subject:
        return changed.union(connection.scalars(_EVERY_VERTEX, {"epoch": epoch}))
    return changed.union(connection.scalars(_NEIGHBOURS_OF, {"epoch": epoch, "among": [*map(str, changed)]}))


def _changes_subject(connection: sa.Connection, epoch: int, change: Mapping[str, int]) -> bool:
    votes = Counter(dict(map(tuple, connection.execute(_VOTES, {"epoch": epoch}))))
    before = subject_of(votes)
    votes.update(change)
    return subject_of(votes) != before


def _add_followers(
    connection: sa.Connection, epoch: int, revision: int, change: Mapping[int, int], stale: set[int]
) -> Counter[str | None]:
    """Also marks vertices stale. Gives the points that this adds to each vertex's present entity."""
    touched = sorted(stale | change.keys())
    found = connection.execute(_KNOWN_VERTICES, {"epoch": epoch, "among": touched})
    known, rows, points = {row[0]: row[1:] for row in found.all()}, [], Counter[str | None]()
    for vertex in touched:
        followers, changed, published, entity = known.get(vertex, (0, revision, 0, None))
        gain = change.get(vertex, 0)
        rows.append((vertex, followers + gain, revision if vertex in stale else changed, published))
        points[entity] += gain
    upsert_rows(connection, vertices, ("vertex", "followers", "revision", "published"), rows, epoch=epoch)
    return points


def _add_counts(connection: sa.Connection, epoch: int, revision: int, points: Counter[str | None]) -> None:
    rows = sorted((entity, count) for entity, count in points.items() if count and entity is not None)
    upsert_rows(
        connection, counts, ("entity", "points"), rows, adding=["points"], epoch=epoch, revision=revision
    )
