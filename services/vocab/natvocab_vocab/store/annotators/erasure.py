"""Taking one person's work out of a dataset, earlier versions included."""

import json
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from typing import Any

import polars as pl
import sqlalchemy as sa

from natvocab.rpc.errors import NotFound
from natvocab.v1 import annotators_pb2 as pb
from natvocab_vocab.store import documents, identities, schema
from natvocab_vocab.store.annotators import links, tasks
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.review import decisions
from natvocab_vocab.store.schema import replaced_submissions, submissions, suggestions
from natvocab_vocab.store.sql.bulk import execute_among, fetch_among
from natvocab_vocab.store.stream import writes

_HIGHEST = 2**63 - 1
_SEARCHED_CHARACTERS = 64  # fewer than make `stored_name` cut a name short


def check_known(connection: sa.Connection, dataset: Dataset, annotator: str) -> None:
    """Refuse a name that the dataset has never had, which is far more often mistyped than early."""
    key = identities.key_of(connection, dataset)
    known = people(connection, dataset)
    if known & {annotator, key and identities.pseudonym(key, annotator)}:
        return
    if not identities.erased_among(connection, dataset, [annotator]):
        spellings = {name.casefold(): name for name in known}
        close = get_close_matches(annotator.casefold()[:200], spellings, n=1)
        hint = f"Did you mean {spellings[close[0]][:80]!r}?" if close else "Check the name and --dataset."
        raise NotFound(
            f"The dataset {dataset.name} has nobody named {annotator[:80]!r}, so nothing was erased.\n{hint}"
        )


def people(connection: sa.Connection, dataset: Dataset) -> set[str]:
    """Every name that is stored, as an annotator, a reviewer or the owner of a link."""

    def values(column: sa.Column[str], *conditions: sa.ColumnElement[bool]) -> Iterable[str]:
        query = sa.select(column).where(column.table.c.dataset == dataset.id, *conditions)
        return connection.scalars(query.execution_options(yield_per=1_000))

    found = {*values(schema.links.c.name), *values(schema.assignments.c.annotator)}
    for table in (submissions, replaced_submissions):
        found.update(map(documents.annotator_of, values(table.c.document, table.c.document.is_not(None))))
    for key in values(submissions.c.key, submissions.c.document.is_(None)):
        found.update(json.loads(f"[{key}]")[1:])  # a deletion's key may be an image and an annotator
    for decision in decisions.every(connection, dataset):
        found |= {decision.decided_by, decision.undone_by}
    return found - {""}


def erase(
    connection: sa.Connection, dataset: Dataset, annotator: str, *, is_computed: bool = True
) -> pb.EraseResponse:
    key = identities.made_key(connection, dataset)
    names = {annotator, identities.pseudonym(key, annotator)}
    identities.mark_erased(connection, dataset, key, names)
    decisions.forget(connection, dataset, names)
    for name in filter(str.isprintable, names):  # no other can have had a link
        links.remove(connection, dataset, name)
        tasks.withdraw(connection, dataset, name)

    live = _versions_by(connection, dataset, submissions, names)
    position = dataset.position
    if live:
        # Nothing follows the highest version, so the work cannot come back under another name.
        # A client may have used that version itself.
        keys = pl.Series([row.key for row in live])
        lowered = (
            sa.update(submissions)
            .filter_by(dataset=dataset.id, version=_HIGHEST)
            .values(version=_HIGHEST - 1)
        )
        execute_among(connection, lowered, submissions.c.key, keys)
        write = writes.superseding(keys.to_list(), _HIGHEST)
        position = writes.commit(connection, dataset, write).position
    _drop_named_tombstones(connection, dataset, names)

    # An image's result is read with the marks that it was computed from, so those must outlive it.
    reflected = dataset.reflected if dataset.served == dataset.epoch else -1
    unneeded = reflected if is_computed else position
    earlier = _versions_by(connection, dataset, replaced_submissions, names)
    destroyed = [row for row in earlier if row.replaced <= unneeded]
    images = pl.Series([row.image for row in destroyed], dtype=pl.String)
    execute_among(
        connection, sa.delete(suggestions).filter_by(dataset=dataset.id), suggestions.c.image, images
    )
    for row in destroyed:
        place = {column.name: getattr(row, column.name) for column in replaced_submissions.primary_key}
        connection.execute(sa.delete(replaced_submissions).filter_by(**place))
    return pb.EraseResponse(
        submissions=len(live),
        versions=len(destroyed),
        position=position,
        complete=len(destroyed) == len(earlier),
    )


def erased_keys(connection: sa.Connection, dataset: Dataset, keys: Collection[str]) -> list[str]:
    given = {documents.stored_name(key): key for key in keys}
    closed = sa.select(submissions.c.key).filter_by(dataset=dataset.id, version=_HIGHEST, document=None)
    found = fetch_among(connection, closed, submissions.c.key, pl.Series(list(given), dtype=pl.String))
    return [given[key] for key in found["key"]]


def _versions_by(
    connection: sa.Connection, dataset: Dataset, table: sa.Table, names: Collection[str]
) -> list[sa.Row[*tuple[Any, ...]]]:
    """Erasure is too rare to be worth an index, so this searches the documents."""
    starts = [f'"annotator":{documents.stored_name(name[:_SEARCHED_CHARACTERS])[:-1]}' for name in names]
    mentions = sa.or_(*(table.c.document.contains(start, autoescape=True) for start in starts))
    rows = connection.execute(sa.select(table).where(table.c.dataset == dataset.id, mentions))
    return [row for row in rows if documents.annotator_of(row.document) in names]


def _drop_named_tombstones(connection: sa.Connection, dataset: Dataset, names: Collection[str]) -> None:
    """A key that is an image and an annotator holds the name. The marker now does its tombstone's job."""
    ours = submissions.c.dataset == dataset.id
    endings = tuple(f",{documents.stored_name(name)}" for name in names)
    keys = connection.scalars(sa.select(submissions.c.key).where(ours, submissions.c.document.is_(None)))
    named = pl.Series([key for key in keys if key.endswith(endings)], dtype=pl.String)
    execute_among(connection, sa.delete(submissions).where(ours), submissions.c.key, named)
