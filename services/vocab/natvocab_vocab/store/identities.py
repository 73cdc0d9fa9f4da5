"""Pseudonyms, and the markers that keep an erased person out. Both are hashes under a dataset's own key."""

import secrets
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable

import polars as pl
import sqlalchemy as sa

from natvocab.submissions.annotators import keyed_hash, pseudonym
from natvocab.submissions.model import EXPORT, FILE
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.schema import erasures, identity_keys, past_erasures
from natvocab_vocab.store.sql.bulk import fetch_among, insert_new

ORIGINS = ("platform", "own")

_AN_ERASURE = sa.select(erasures.c.marker).filter_by(dataset=sa.bindparam("dataset")).limit(1)


def key_of(connection: sa.Connection, dataset: Dataset) -> bytes | None:
    key: bytes | None = connection.scalar(sa.select(identity_keys.c.secret).filter_by(dataset=dataset.id))
    return key


def made_key(connection: sa.Connection, dataset: Dataset) -> bytes:
    """The key, which the first caller makes. The dataset must be locked."""
    if (key := key_of(connection, dataset)) is None:
        key = secrets.token_bytes(32)
        connection.execute(sa.insert(identity_keys).values(dataset=dataset.id, secret=key))
    return key


def person(annotator: str, source: str | None) -> str:
    """A bare number can be two people: a platform's account, and an annotator in the user's own tables."""
    if not annotator.isdecimal():
        return annotator
    return f"{ORIGINS[not source or source.startswith(FILE)]}\0{annotator}"


def namesakes(annotator: str) -> dict[str, str]:
    """Whom a name can stand for, by their origin."""
    return dict(zip(ORIGINS, (person(annotator, EXPORT), person(annotator, FILE)), strict=True))


def name_of(who: str) -> str:
    return next((who.removeprefix(f"{one}\0") for one in ORIGINS if who.startswith(f"{one}\0")), who)


def aliases(key: bytes, who: str) -> set[str]:
    """A number in the user's own tables has no pseudonym: that would be a platform's namesake."""
    return {who} if who.startswith(f"{ORIGINS[1]}\0") else {who, pseudonym(key, name_of(who))}


def has_erasures(connection: sa.Connection, dataset: Dataset) -> bool:
    return connection.scalar(_AN_ERASURE, {"dataset": dataset.id}) is not None


def mark_erased(connection: sa.Connection, dataset: Dataset, key: bytes, annotators: Iterable[str]) -> None:
    markers = [keyed_hash(key, "erased", one) for one in annotators]
    insert_new(connection, erasures, [{"dataset": dataset.id, "marker": one} for one in markers])
    remember_erasures(connection, dataset)


def remember_erasures(connection: sa.Connection, dataset: Dataset) -> None:
    """Copy the dataset's markers to where deleting it leaves them, for the restore of an older backup."""
    about = {"name": dataset.name, "secret": key_of(connection, dataset)}
    markers = connection.scalars(sa.select(erasures.c.marker).filter_by(dataset=dataset.id))
    insert_new(connection, past_erasures, [about | {"marker": marker} for marker in markers])


def erased_among(connection: sa.Connection, dataset: Dataset, annotators: Iterable[str]) -> set[str]:
    """Those who were erased, under that name or under its pseudonym. Each is as `person` gives it."""
    query = sa.select(erasures.c.marker).filter_by(dataset=dataset.id)
    if not has_erasures(connection, dataset) or (key := key_of(connection, dataset)) is None:
        return set()
    names = _by_marker(key, annotators)
    found = fetch_among(connection, query, erasures.c.marker, pl.Series(list(names), dtype=pl.String))
    return {name for marker in found["marker"] for name in names[marker]}


def inherit_erasures(
    connection: sa.Connection, restored: Dataset, names: Collection[str], people: Callable[[], set[str]]
) -> set[str]:
    """Give a dataset from a backup the markers made since, and say which of its `people` they are for.

    A backup is known by its key. One from before its dataset had a key is known by `names` instead.
    """
    key = key_of(connection, restored)
    is_related = past_erasures.c.name.in_(names) if key is None else past_erasures.c.secret == key
    past = connection.execute(sa.select(past_erasures).where(is_related)).all()
    if not past:
        return set()
    if key is None:
        key = past[0].secret
        connection.execute(sa.insert(identity_keys).values(dataset=restored.id, secret=key))
    insert_new(
        connection,
        erasures,
        [{"dataset": restored.id, "marker": one.marker} for one in past if one.secret == key],
    )
    markers, present = {one.marker for one in past}, people()
    marked = (_by_marker(secret, present) for secret in {one.secret for one in past})
    return {
        name for by_marker in marked for marker in markers & by_marker.keys() for name in by_marker[marker]
    }


def _by_marker(key: bytes, annotators: Iterable[str]) -> dict[str, list[str]]:
    names = defaultdict(list)
    for one in set(annotators):
        for alias in {*aliases(key, one), name_of(one)}:  # 0.1.0 marked a number without its origin
            names[keyed_hash(key, "erased", alias)].append(one)
    return names
