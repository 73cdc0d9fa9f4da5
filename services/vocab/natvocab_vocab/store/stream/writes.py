"""Storing submissions and deletions. The highest version of a key wins, and its image goes stale."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl
import sqlalchemy as sa

from natvocab.submissions.model import CONNECTION, FILE, UNNAMED, Submissions
from natvocab.submissions.sends import Outcome, Overlap, Receipt, Send, now
from natvocab_vocab.store import datasets, documents, identities
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.schema import images, replaced_submissions, submissions
from natvocab_vocab.store.sql.bulk import execute_among, fetch_among, upsert
from natvocab_vocab.store.stream import replacement, totals

# Versions above any that a caller may give close a key for good.
TAKEN_OVER, ERASED = 2**62, 2**63 - 1

_ROW_SCHEMA = pl.Schema(
    {
        **dict.fromkeys(("index", "version", "marks"), pl.Int64()),
        **dict.fromkeys(("key", "image", "annotator", "source", "replaces", "document"), pl.String()),
    }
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
    index = pl.int_range(pl.len(), dtype=pl.Int64)
    stamp = pl.lit(send.time) if send else now() - len(given.headers) + index
    headers = given.headers.with_columns(
        given.counts,
        index=index,
        key=documents.stored_keys(given.headers),
        version=pl.when(pl.col("version") == 0).then(stamp).otherwise("version"),
    )
    kept = ~headers["index"].is_in(list(refusals))
    if headers["key"].is_duplicated().any():
        ranked = headers.filter(kept).sort("version", descending=True, maintain_order=True)
        winners = ranked.unique(["key", pl.col("source").str.extract(f"(?s)^({FILE}.*)")], keep="first")
        kept = headers["index"].is_in(winners["index"].implode())
    rows = headers.filter(kept)
    has_content = (pl.col("marks") > 0) | pl.col("source").is_null() | pl.col("empty").is_not_null()
    has_content &= pl.lit(not deleting)
    rows = rows.with_columns(
        documents.stored_names(rows["image"]),
        documents.stored_names(rows["replaces"]),
        document=pl.when(has_content).then(documents.submission_documents(given.only(kept))),
    )
    return Write(rows.select(_ROW_SCHEMA.names()), len(headers), refusals, given.listings)


def closing(keys: pl.Series, versions: pl.Series | int) -> Write:
    """The deletion of keys as they are stored."""
    return Write(
        _deletions(keys, versions).with_columns(index=pl.int_range(len(keys), dtype=pl.Int64)), len(keys)
    )


def commit(
    connection: sa.Connection,
    dataset: Dataset,
    write: Write,
    send: Send | None = None,
    *,
    check: bool = False,
) -> Receipt:
    """With `check`, only say what would happen. Raises InputError where the sender has to choose."""
    outcomes = np.full(write.count, Outcome.STALE.value)
    is_erased = _erased(connection, dataset, write.rows)
    outcomes[write.rows["index"].filter(is_erased).to_numpy()] = Outcome.ERASED
    plan = replacement.plan(connection, dataset, write.rows.filter(~is_erased), write.listings, send)
    outcomes[plan.unchanged] = Outcome.UNCHANGED

    taken = write.rows["replaces"].drop_nulls().unique()
    others = [_deletions(taken, TAKEN_OVER)] if len(taken) else []
    if len(plan.displaced):
        others.append(_deletions(plan.displaced["key"], plan.displaced["version"] + 1))
    rows = _beside_stored(
        connection,
        dataset,
        pl.concat([plan.rows, *others]).unique("key", keep="first", maintain_order=True),
        send,
    )
    is_changed = pl.col("is_newer") & ~pl.col("is_same")
    refusals = {**write.refusals, **totals.exceeding(connection, dataset, rows.filter(is_changed))}
    if len(refusals) > len(write.refusals):  # what these would have taken the place of must stay too
        sound = write.rows.filter(~pl.col("index").is_in(list(refusals)))
        return commit(
            connection, dataset, Write(sound, write.count, refusals, write.listings), send, check=check
        )

    changed, asked = rows.filter(is_changed), rows.drop_nulls("index")
    outcomes[asked["index"].to_numpy()] = asked.select(_outcome()).to_series().to_numpy()
    outcomes[list(refusals)] = Outcome.REFUSED
    receipt = Receipt(outcomes.tolist(), dict(refusals), dataset.position, dataset.id)
    if others:
        _credit_successors(receipt, changed)
    if send:
        receipt.removed_marks = _removed_marks(changed)
    if not check:
        receipt.position += int(changed.select(pl.max_horizontal("marks", "old_marks", 1)).to_series().sum())
        _store(connection, dataset, rows, changed, plan.later, receipt.position, send)
        plan.store_listings(connection, dataset)
    return receipt


def _deletions(keys: pl.Series, versions: pl.Series | int) -> pl.DataFrame:
    rows = keys.to_frame("key").with_columns(version=versions, marks=0)
    return pl.concat([_ROW_SCHEMA.to_frame(), rows], how="diagonal_relaxed")


def _erased(connection: sa.Connection, dataset: Dataset, rows: pl.DataFrame) -> pl.Series:
    """An erased person's work, and work under a key that an erasure closed, or taking over from one."""
    if not identities.has_erasures(connection, dataset):
        return pl.repeat(False, len(rows), eager=True)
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
    connection: sa.Connection, dataset: Dataset, rows: pl.DataFrame, send: Send | None
) -> pl.DataFrame:
    """Each row with what its key holds, in `old_` columns, and whether it `is_newer` or `is_same`."""
    old = fetch_among(
        connection, sa.select(submissions).filter_by(dataset=dataset.id), submissions.c.key, rows["key"]
    )
    rows = rows.join(
        old.select("key", pl.exclude("key").name.prefix("old_")), on="key", how="left", maintain_order="left"
    )
    rows = rows.with_columns(is_same=pl.col("document").eq_missing(pl.col("old_document")))
    version, old_version = pl.col("version"), pl.col("old_version")
    if rows["source"].count():
        passes = _overrules(send) & ~pl.col("is_same") & (old_version < TAKEN_OVER)
        rows = rows.with_columns(
            version=pl.when(passes).then(pl.max_horizontal(version, old_version + 1)).otherwise(version)
        )
    return rows.with_columns(is_newer=version > old_version.fill_null(-1))


def _overrules(send: Send | None) -> pl.Expr:
    """Whether a row replaces what is stored even without a higher version."""
    source, is_live = pl.col("source"), pl.col("old_document").is_not_null()
    # `replacement` has let through only the exports' work that is as new as what is stored, which may be the
    # same version read with other options.
    is_exported = ~source.str.starts_with(FILE) & ~source.str.starts_with(CONNECTION) & is_live
    if send is None:
        return is_exported
    # A pull asked the platform after its start, so it knows better than all that was stored before, even
    # where the platform's own time did not move. A webhook that came meanwhile is judged by its version.
    # A table has no time but its send's, so the same holds for it, whatever clock stamped what is stored.
    is_from_before = (
        pl.when(is_live)
        .then(pl.col("old_position") <= send.position)
        .otherwise(pl.col("old_version") < send.time)
    )
    is_fresh = (source.str.starts_with(CONNECTION) | source.str.starts_with(FILE)) & is_from_before
    return is_exported | is_fresh | (source.is_not_null() & (send.overlap == Overlap.REPLACE))


def _outcome() -> pl.Expr:
    return (
        pl.when("is_same").then(Outcome.UNCHANGED.value)
        .when(~pl.col("is_newer")).then(Outcome.STALE.value)
        .when(pl.col("document").is_null()).then(Outcome.DELETED.value)
        .when(pl.col("old_document").is_null()).then(Outcome.NEW.value)
        .otherwise(Outcome.REPLACED.value)
    )  # fmt: skip


def _credit_successors(receipt: Receipt, changed: pl.DataFrame) -> None:
    """Work that takes the place of its annotator's on its image is not new, even if its key is."""
    gone = changed.filter(pl.col("index").is_null()).select("old_image", "old_document").rows()
    earlier = {(image, documents.annotator_of(document)): document for image, document in gone}
    receipt.withdrawn = len(gone)
    for index, image, annotator, document in changed.select("index", "image", "annotator", "document").rows():
        if (image, annotator) in earlier and index is not None:
            before, receipt.withdrawn = earlier.pop((image, annotator)), receipt.withdrawn - 1
            if receipt.outcomes[index] == Outcome.NEW:
                is_same = documents.without_key(before) == documents.without_key(document)
                receipt.outcomes[index] = Outcome.UNCHANGED if is_same else Outcome.REPLACED


def _removed_marks(changed: pl.DataFrame) -> int:
    """The marks that go and have no like among those that come. An edited mark counts."""
    if not changed["old_document"].count():
        return 0
    sides = (
        documents.marks_in(changed[side].drop_nulls(), with_attributes=False).select(
            "image", "text", "x", "y", count=pl.lit(count)
        )
        for side, count in (("old_document", 1), ("document", -1))
    )
    return int(pl.concat(sides).group_by("image", "text", "x", "y").sum()["count"].clip(0).sum())


def _store(
    connection: sa.Connection,
    dataset: Dataset,
    rows: pl.DataFrame,
    changed: pl.DataFrame,
    later: pl.Series,
    position: int,
    send: Send | None,
) -> None:
    source, is_live = pl.col("source"), pl.col("document").is_not_null()
    # An export that does not name its project leaves the project as it was known.
    known = pl.when(source.str.contains(UNNAMED, literal=True)).then(source.str.extract("^([^/]*/)"))
    source = (
        pl.when(~source.str.starts_with(FILE) & pl.col("old_source").str.starts_with(known.otherwise(source)))
        .then("old_source")
        .otherwise(source)
    )
    # The same content takes the higher version too, or a version in between could still replace it.
    is_written = pl.col("is_newer") | (
        pl.col("is_same") & is_live & (source != pl.col("old_source").fill_null(""))
    )
    written = rows.filter(is_written).with_columns(
        dataset=dataset.id,
        version=pl.max_horizontal("version", "old_version"),
        position=pl.when("is_same").then("old_position").fill_null(position),
        image=pl.when(is_live).then("image"),
        source=pl.when(is_live).then(source),
        sent=pl.max_horizontal("old_sent", send.time if send else 0),
    )
    upsert(connection, submissions, written.with_columns(replacement.numbers_in(written["key"])))
    if send and send.sources:
        replacement.follow_sources(connection, dataset, written, send)
        unwritten = pl.concat([rows["key"], later]).to_frame().join(written, on="key", how="anti")["key"]
        mentioned = sa.update(submissions).filter_by(dataset=dataset.id).where(submissions.c.sent < send.time)
        execute_among(connection, mentioned.values(sent=send.time), submissions.c.key, unwritten)
    if changed.is_empty():
        return
    old = {name: f"old_{name}" for name in ("image", "version", "position", "source", "document")}
    replaced = changed.drop_nulls("old_document").select("key", **old, dataset=dataset.id, replaced=position)
    upsert(connection, replaced_submissions, replaced)
    # A submission that moved makes both its images stale. A parked image gets another try.
    stale = totals.image_growth(changed).with_columns(
        dataset=dataset.id,
        position=position,
        since=dataset.position + 1,
        since_time=time.time(),
        error=pl.lit(None, pl.String),
    )
    upsert(connection, images, stale, adding=("marks", "bytes"), keeping=("since", "since_time"))
    totals.count_attributes(connection, dataset, changed)
    datasets.update(connection, dataset, position=position)
