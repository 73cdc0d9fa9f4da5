"""Tokens, by the hash of their secrets. No dataset means all datasets."""

import re
import secrets
import time
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from natvocab.errors import InputError
from natvocab.rpc.errors import AlreadyExists, NotFound
from natvocab.rpc.security.policy import digest_of
from natvocab_vocab import limits
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.schema import datasets, tokens
from natvocab_vocab.store.sql.bulk import count

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._@-]{0,63}")
# It lets a secret scanner, or a person, tell what the string is.
_PREFIX = "nvt_"

_DESCRIBED = (
    sa.select(
        *tokens.c["name", "scope", "created", "created_by", "expires"], datasets.c.name.label("dataset")
    )
    .outerjoin_from(tokens, datasets, datasets.c.id == tokens.c.dataset)
    # A row that outlived its dataset must not pass for a token of all datasets.
    .where(tokens.c.dataset.is_(None) | datasets.c.id.is_not(None))
)
_BY_DIGEST = _DESCRIBED.where(tokens.c.digest == sa.bindparam("digest"))


def create(connection: sa.Connection, dataset: Dataset | None, name: str, **fields: Any) -> str:
    """Gives the secret. `fields` are the other columns."""
    _check_name(name)
    owner = dataset and dataset.id
    limits.TOKENS.check(count(connection, tokens, dataset=owner) + 1)
    secret = _PREFIX + secrets.token_hex(32)
    try:
        connection.execute(
            sa.insert(tokens).values(digest=digest_of(secret), dataset=owner, name=name, **fields)
        )
    except sa.exc.IntegrityError:
        raise AlreadyExists(
            f"There already is a token {name!r} for {_covered(dataset)}.\nRevoke it, or choose another name."
        ) from None
    return secret


def find(connection: sa.Connection, digest: str) -> sa.RowMapping | None:
    """None if it is unknown or expired."""
    row = connection.execute(_BY_DIGEST, {"digest": digest}).mappings().first()
    if row is None or (row["expires"] and row["expires"] <= time.time()):
        return None
    return row


def every(
    connection: sa.Connection, only_of: str | None, after: tuple[str, str], most: int
) -> Sequence[sa.RowMapping]:
    """In the order of their dataset's name and their own."""
    query = _DESCRIBED if only_of is None else _DESCRIBED.where(datasets.c.name == only_of)
    key = (sa.func.coalesce(datasets.c.name, ""), tokens.c.name)
    in_order = query.where(sa.tuple_(*key) > after).order_by(*key).limit(most)
    return connection.execute(in_order).mappings().all()


def makers(connection: sa.Connection) -> set[str]:
    """The names of the tokens that made the stored ones."""
    return set(connection.scalars(sa.select(tokens.c.created_by).distinct()))


def revoke(connection: sa.Connection, dataset: Dataset | None, name: str) -> None:
    _check_name(name)
    if not connection.execute(
        sa.delete(tokens).filter_by(dataset=dataset and dataset.id, name=name)
    ).rowcount:
        raise NotFound(
            f"There is no token {name!r} for {_covered(dataset)}.\n"
            "See `natvocab token list`, and pass its --dataset, or --all-datasets."
        )


def _check_name(name: str) -> None:
    """The message does not repeat it, since it may be a secret given by mistake."""
    if not _NAME.fullmatch(name):
        raise InputError(
            "That is not a token's name.\n"
            "A name has up to 64 letters, digits and the signs . _ @ -, and starts with a letter or digit."
        )


def _covered(dataset: Dataset | None) -> str:
    return f"the dataset {dataset.name!r}" if dataset else "all datasets"
