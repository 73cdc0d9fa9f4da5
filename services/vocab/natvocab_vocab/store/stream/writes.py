"""Storing submissions and deletions. The highest version of a key wins, and its image goes stale."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl
import sqlalchemy as sa

from natvocab.submissions.model import CONNECTION, FILE, UNNAMED, Submissions
from natvocab.submissions.sends import Outcome, Overlap, Receipt, Send, now
from natvocab_vocab.store import datasets, documents, identities
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.schema import images, replaced_submissions, submissions
from natvocab_vocab.store.sql.bulk import among, fetch_among, upsert_rows
from natvocab_vocab.store.stream import replacement, totals
from natvocab_vocab.store.stream.rows import NOT_STORED, Row, Stored

# Versions above any that a caller may give close a key for good.
TAKEN_OVER, ERASED = 2**62, 2**63 - 1

_ROW_SCHEMA = pl.Schema(
    {
        **dict.fromkeys(("index", "version", "marks"), pl.Int64()),
        **dict.fromkeys(("key", "image", "annotator", "source", "replaces", "document"), pl.String()),
    }
)
_HAS_CONTENT = (pl.col("marks") > 0) | pl.col("source").is_null() | pl.col("empty").is_not_null()
_GIVEN = Row.__struct_fields__[:-1]
_OURS = (submissions.c.dataset == sa.bindparam("of_dataset"), among(submissions.c.key))
_STORED = sa.select(*submissions.c["key", *Stored._fields]).where(*_OURS)
_MENTION = (
    sa.update(submissions)
    .where(*_OURS, submissions.c.sent < sa.bindparam("time"))
    .values(sent=sa.bindparam("time"))
)


@dataclass(frozen=True)
class Write:
    """One request of `count` submissions, checked and encoded outside any transaction.

    `rows` has _ROW_SCHEMA, with names as they are stored. `index` is the place in the request, and a deletion
    has no document.
    """

    rows: pl.DataFrame
    count: int
    refusals: Mapping[int, str] = field(default_factory=dict)
    listings: pl.DataFrame | None = None

    @property
    def only_deletes(self) -> bool:
        return not self.rows["document"].count()


def prepare(
    given: Submissions, refusals: Mapping[int, str], *, send: Send | None = None, deleting: bool = False
) -> Write:
    """Of a key that comes twice, the highest version goes on. Each file's marks under it are kept apart."""
    count = len(given.headers)
    first, step = (send.time, 0) if send else (now() - count, 1)
    versions = [
        version or first + step * index for index, version in enumerate(given.headers["version"].to_list())
    ]
    headers = given.headers.drop("version").hstack(
        [
            given.counts,
            documents.stored_keys(given.headers).alias("stored"),
            pl.Series("index", range(count), pl.Int64),
            pl.Series("version", versions, pl.Int64),
        ]
    )
    kept = pl.Series([index not in refusals for index in range(count)], dtype=pl.Boolean)
    if headers["stored"].n_unique() < count:
        ranked = headers.filter(kept).sort("version", descending=True, maintain_order=True)
        winners = ranked.unique(["stored", pl.col("source").str.extract(f"(?s)^({FILE}.*)")], keep="first")
        kept = headers["index"].is_in(winners["index"].implode())
    rows = headers if kept.all() else headers.filter(kept)
    rows = rows.with_columns(
        documents.stored_names(rows["image"]),
        documents.stored_names(rows["replaces"]),
        key="stored",
        document=pl.when(False if deleting else _HAS_CONTENT).then(
            documents.submission_documents(given.only(kept))
        ),
    )
    return Write(rows[_ROW_SCHEMA.names()], count, refusals, given.listings)


def closing(keys: pl.Series, versions: pl.Series | int) -> Write:
    """The deletion of keys as they are stored."""
    rows = keys.to_frame("key").with_columns(version=versions, marks=0, index=pl.int_range(len(keys)))
    return Write(pl.concat([_ROW_SCHEMA.to_frame(), rows], how="diagonal_relaxed"), len(keys))


def commit(
    connection: sa.Connection,
    dataset: Dataset,
    write: Write,
    send: Send | None = None,
    *,
    check: bool = False,
) -> Receipt:
    """With `check`, only say what would happen. Raises InputError where the sender has to choose."""
    outcomes, allowed = [Outcome.STALE.value] * write.count, write.rows
    if identities.has_erasures(connection, dataset):
        is_erased = _erased(connection, dataset, allowed)
        for index in allowed["index"].filter(is_erased):
            outcomes[index] = Outcome.ERASED.value
        allowed = allowed.filter(~is_erased)
    plan = replacement.plan(connection, dataset, allowed, write.listings, send)
    for index in plan.unchanged:
        outcomes[index] = Outcome.UNCHANGED.value

    others = [Row(key, TAKEN_OVER) for key in write.rows["replaces"].to_list() if key is not None]
    others += (Row(key, version + 1) for key, version in plan.displaced.rows())
    given = map(Row, *(plan.rows[name].to_list() for name in _GIVEN))
    rows = _beside_stored(connection, dataset, [*given, *others], send)
    changed = [row for row in rows if row.is_newer and not row.is_same]
    growth = totals.image_growth(changed)
    refusals = {**write.refusals, **totals.exceeding(connection, dataset, changed, growth)}
    if len(refusals) > len(write.refusals):  # what these would have taken the place of must stay too
        sound = write.rows.filter(~pl.col("index").is_in(list(refusals)))
        return commit(
            connection, dataset, Write(sound, write.count, refusals, write.listings), send, check=check
        )

    for row in rows:
        if row.index is not None:
            outcomes[row.index] = int(_outcome(row))
    for index in refusals:
        outcomes[index] = Outcome.REFUSED.value
    receipt = Receipt(outcomes, dict(refusals), dataset.position, dataset.id)
    if others:
        _credit_successors(receipt, changed)
    if send:
        receipt.removed_marks = _removed_marks(changed)
    if not check:
        receipt.position += sum(max(row.marks, row.old.marks, 1) for row in changed)
        _store(connection, dataset, rows, plan.later, receipt.position, send)
        if changed:
            _make_stale(connection, dataset, changed, growth, receipt.position)
        plan.store_listings(connection, dataset)
    return receipt


def _erased(connection: sa.Connection, dataset: Dataset, rows: pl.DataFrame) -> pl.Series:
    """An erased person's work, and work under a key that an erasure closed, or taking over from one."""
    people = pl.Series(
        [identities.person(*row) for row in rows.select(pl.col("annotator").fill_null(""), "source").rows()],
        dtype=pl.String,
    )
    query = sa.select(submissions.c.key).filter_by(dataset=dataset.id, version=ERASED)
    closed = fetch_among(connection, query, submissions.c.key, pl.concat([rows["key"], rows["replaces"]]))[
        "key"
    ].implode()
    is_closed = (rows["key"].is_in(closed) | rows["replaces"].is_in(closed)).fill_null(False)
    return people.is_in(list(identities.erased_among(connection, dataset, people))) | (
        is_closed & rows["document"].is_not_null()
    )


def _beside_stored(
    connection: sa.Connection, dataset: Dataset, given: Sequence[Row], send: Send | None
) -> list[Row]:
    """The first row of each key, with what that key holds."""
    rows: dict[str, Row] = {}
    for row in given:
        rows.setdefault(row.key, row)
    for key, *stored in connection.execute(_STORED, {"of_dataset": dataset.id, "among": rows}).all():
        row = rows[key]
        row.old = Stored(*stored)
        if _overrules(row, send) and not row.is_same and row.old.version < TAKEN_OVER:
            row.version = max(row.version, row.old.version + 1)
    return list(rows.values())


def _overrules(row: Row, send: Send | None) -> bool:
    """Whether a row replaces what is stored even without a higher version."""
    is_live = row.old.document is not None
    if row.source is None:
        return False
    if send and send.overlap == Overlap.REPLACE:
        return True
    # `replacement` has let through only the exports' work that is as new as what is stored, which may be the
    # same version read with other options.
    if not row.source.startswith((FILE, CONNECTION)):
        return is_live
    # A pull asked the platform after its start, so it knows better than all that was stored before, even
    # where the platform's own time did not move. A webhook that came meanwhile is judged by its version.
    # A table has no time but its send's, so the same holds for it, whatever clock stamped what is stored.
    return send is not None and (
        row.old.position <= send.position if is_live else row.old.version < send.time
    )


def _outcome(row: Row) -> Outcome:
    if row.is_same:
        return Outcome.UNCHANGED
    if not row.is_newer:
        return Outcome.STALE
    if row.document is None:
        return Outcome.DELETED
    return Outcome.NEW if row.old.document is None else Outcome.REPLACED


def _credit_successors(receipt: Receipt, changed: Sequence[Row]) -> None:
    """Work that takes the place of its annotator's on its image is not new, even if its key is."""
    gone = [(row.old.image, row.old.document) for row in changed if row.index is None and row.old.document]
    earlier: dict[tuple[str | None, str | None], str] = {
        (image, documents.annotator_of(document)): document for image, document in gone
    }
    receipt.withdrawn = len(gone)
    for row in changed:
        if (row.image, row.annotator) in earlier and row.index is not None:
            before, receipt.withdrawn = earlier.pop((row.image, row.annotator)), receipt.withdrawn - 1
            if row.document and receipt.outcomes[row.index] == Outcome.NEW:
                is_same = documents.without_key(before) == documents.without_key(row.document)
                receipt.outcomes[row.index] = Outcome.UNCHANGED if is_same else Outcome.REPLACED


def _removed_marks(changed: Sequence[Row]) -> int:
    """The marks that go and have no like among those that come. An edited mark counts."""
    if not (going := [row.old.document for row in changed if row.old.document]):
        return 0
    coming = [row.document for row in changed if row.document]
    sides = (
        documents.marks_in(pl.Series(side, dtype=pl.String), with_attributes=False).select(
            "image", "text", "x", "y", count=pl.lit(count)
        )
        for side, count in ((going, 1), (coming, -1))
    )
    return int(pl.concat(sides).group_by("image", "text", "x", "y").sum()["count"].clip(0).sum())


def _source_to_store(row: Row) -> str | None:
    """An export that does not name its project leaves the project as it was known."""
    source, old = row.source, row.old.source
    if source is None or row.document is None:
        return None
    if old is None or source.startswith(FILE):
        return source
    return old if old.startswith(source.partition("/")[0] + "/" if UNNAMED in source else source) else source


def _store(
    connection: sa.Connection,
    dataset: Dataset,
    rows: Sequence[Row],
    later: pl.Series,
    position: int,
    send: Send | None,
) -> None:
    written, unwritten, sources = [], [], set()
    for row, number in zip(rows, replacement.numbers_of([row.key for row in rows]), strict=True):
        old, source = row.old, _source_to_store(row)
        # The same content takes the higher version too, or a version in between could still replace it.
        if not row.is_newer and not (row.is_same and source not in (None, old.source)):
            unwritten.append(row.key)
            continue
        since = old.position if row.is_same and old is not NOT_STORED else position
        image, sent = row.image if row.document else None, max(old.sent, send.time if send else 0)
        version = max(row.version, old.version)
        written.append((row.key, version, since, image, row.marks, row.document, source, sent, number))
        if source and old.source:
            sources.add((old.source, source))
    names, are_new = ("key", *Stored._fields, "number"), all(row.old is NOT_STORED for row in rows)
    upsert_rows(connection, submissions, names, written, are_new=are_new, dataset=dataset.id)
    if send and send.sources:
        replacement.follow_sources(connection, dataset, sources, send)
        if mentioned := [*unwritten, *later]:
            connection.execute(_MENTION, {"of_dataset": dataset.id, "among": mentioned, "time": send.time})


def _make_stale(
    connection: sa.Connection,
    dataset: Dataset,
    changed: Sequence[Row],
    growth: dict[str, list[int]],
    position: int,
) -> None:
    replaced = [(row.key, *row.old) for row in changed if row.old.document]
    names = ("key", *Stored._fields)
    upsert_rows(connection, replaced_submissions, names, replaced, dataset=dataset.id, replaced=position)
    upsert_rows(
        connection,
        images,
        ("image", "marks", "bytes"),
        [(image, *gain) for image, gain in sorted(growth.items())],
        adding=("marks", "bytes"),
        keeping=("since", "since_time"),
        dataset=dataset.id,
        position=position,
        since=dataset.position + 1,
        since_time=time.time(),
        error=None,  # a parked image gets another try
    )
    totals.count_attributes(connection, dataset, changed)
    datasets.update(connection, dataset, position=position)
