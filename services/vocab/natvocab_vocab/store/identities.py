"""Pseudonyms, and the markers that keep an erased person out. Both are hashes under a dataset's own key."""

import hmac
import secrets
from collections.abc import Iterable

import sqlalchemy as sa

from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.schema import erasures, identity_keys


def key_of(connection: sa.Connection, dataset: Dataset) -> bytes | None:
    key: bytes | None = connection.scalar(sa.select(identity_keys.c.secret).filter_by(dataset=dataset.id))
    return key


def made_key(connection: sa.Connection, dataset: Dataset) -> bytes:
    """The key, which the first caller makes. The dataset must be locked."""
    if (key := key_of(connection, dataset)) is None:
        key = secrets.token_bytes(32)
        connection.execute(sa.insert(identity_keys).values(dataset=dataset.id, secret=key))
    return key


def pseudonym(key: bytes, name: str) -> str:
    return f"p-{_hashed(key, 'pseudonym', name)[:16]}"


def mark_erased(connection: sa.Connection, dataset: Dataset, key: bytes, annotators: Iterable[str]) -> None:
    for marker in {_hashed(key, "erased", one) for one in annotators} - _markers(connection, dataset):
        connection.execute(sa.insert(erasures).values(dataset=dataset.id, marker=marker))


def erased_among(connection: sa.Connection, dataset: Dataset, annotators: Iterable[str]) -> set[str]:
    """Those who were erased, under that name or under its pseudonym."""
    if not (markers := _markers(connection, dataset)) or (key := key_of(connection, dataset)) is None:
        return set()
    return {
        one
        for one in set(annotators)
        if any(_hashed(key, "erased", alias) in markers for alias in (one, pseudonym(key, one)))
    }


def _markers(connection: sa.Connection, dataset: Dataset) -> set[str]:
    return set(connection.scalars(sa.select(erasures.c.marker).filter_by(dataset=dataset.id)))


def _hashed(key: bytes, purpose: str, name: str) -> str:
    return hmac.new(key, f"{purpose}:{name}".encode(), "sha256").hexdigest()
