"""Tokens, by the hash of their secrets. No dataset means all datasets."""

import re
import secrets
import time

import sqlalchemy as sa

from natvocab.errors import InputError
from natvocab.rpc.errors import AlreadyExists, NotFound
from natvocab.rpc.security.policy import digest_of
from natvocab.v1.tokens_pb2 import Token
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.schema import datasets, tokens

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._@-]{0,63}")
_MOST = 10_000
# It lets a secret scanner, or a person, tell what the string is.
_PREFIX = "nvt_"

_FIELDS = ("name", "scope", "created", "created_by", "expires")
_DESCRIBED = (
    sa.select(*(tokens.c[field] for field in _FIELDS), datasets.c.name.label("dataset"))
    .outerjoin_from(tokens, datasets, datasets.c.id == tokens.c.dataset)
    # A row that outlived its dataset must not pass for a token of all datasets.
    .where(tokens.c.dataset.is_(None) | datasets.c.id.is_not(None))
)
_BY_DIGEST = _DESCRIBED.where(tokens.c.digest == sa.bindparam("digest"))


def create(connection: sa.Connection, dataset: Dataset | None, token: Token) -> str:
    """Gives the secret."""
    _check_name(token.name)
    owner = dataset and dataset.id
    if connection.scalar(sa.select(sa.func.count()).where(tokens.c.dataset == owner)) >= _MOST:  # type: ignore[operator]
        raise InputError(f"There are {_MOST:,} tokens for {_reach(dataset)} already.\nRevoke some.")
    secret = _PREFIX + secrets.token_hex(32)
    row = {field: getattr(token, field) or None for field in _FIELDS}
    try:
        connection.execute(sa.insert(tokens).values(digest=digest_of(secret), dataset=owner, **row))
    except sa.exc.IntegrityError:
        raise AlreadyExists(
            f"There already is a token {token.name!r} for {_reach(dataset)}.\n"
            "Revoke it, or choose another name."
        ) from None
    return secret


def find(connection: sa.Connection, digest: str) -> Token | None:
    """None if it is unknown or expired."""
    row = connection.execute(_BY_DIGEST, {"digest": digest}).mappings().first()
    if row is None or (row["expires"] and row["expires"] <= time.time()):
        return None
    return Token(**row)


def every(connection: sa.Connection, only_of: str | None, after: tuple[str, str], most: int) -> list[Token]:
    """In the order of their dataset's name and their own."""
    query = _DESCRIBED if only_of is None else _DESCRIBED.where(datasets.c.name == only_of)
    key = (sa.func.coalesce(datasets.c.name, ""), tokens.c.name)
    in_order = query.where(sa.tuple_(*key) > after).order_by(*key).limit(most)
    return [Token(**row) for row in connection.execute(in_order).mappings()]


def makers(connection: sa.Connection) -> set[str]:
    """The names of the tokens that made the stored ones."""
    return set(connection.scalars(sa.select(tokens.c.created_by).distinct()))


def revoke(connection: sa.Connection, dataset: Dataset | None, name: str) -> None:
    _check_name(name)
    if not connection.execute(
        sa.delete(tokens).filter_by(dataset=dataset and dataset.id, name=name)
    ).rowcount:
        raise NotFound(
            f"There is no token {name!r} for {_reach(dataset)}.\n"
            "See `natvocab token list`, and pass its --dataset, or --all-datasets."
        )


def _check_name(name: str) -> None:
    """The message does not repeat it, since it may be a secret given by mistake."""
    if not _NAME.fullmatch(name):
        raise InputError(
            "That is not a token's name.\n"
            "A name has up to 64 letters, digits and the signs . _ @ -, and starts with a letter or digit."
        )


def _reach(dataset: Dataset | None) -> str:
    return f"the dataset {dataset.name!r}" if dataset else "all datasets"
