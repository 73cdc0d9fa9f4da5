"""The console's links."""

import secrets
from collections.abc import Sequence

import sqlalchemy as sa

from natvocab.errors import InputError
from natvocab.languages import AUTO, checked_code
from natvocab.rpc.defaults import ROLES
from natvocab.rpc.errors import NotFound
from natvocab.rpc.security.policy import digest_of
from natvocab_vocab import limits
from natvocab_vocab.store import identities
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.schema import assignments, datasets, links
from natvocab_vocab.store.sql.bulk import count

_LONGEST_NAME = 64
_DESCRIBED = sa.select(datasets.c.name.label("dataset"), links.c.name, links.c.role, links.c.language).join(
    datasets, datasets.c.id == links.c.dataset
)


def check_name(connection: sa.Connection, dataset: Dataset, name: str) -> None:
    if not (0 < len(name) <= _LONGEST_NAME and name.isprintable() and name == name.strip()):
        raise InputError(
            f"A person cannot be named {name[:80]!r}.\n"
            f"Use from 1 to {_LONGEST_NAME} printable characters, with no space at either end."
        )
    if identities.erased_among(connection, dataset, [identities.person(name, None)]):
        raise InputError("That person was erased, so nothing is stored under their name.\nChoose another.")


def create(connection: sa.Connection, dataset: Dataset, name: str, role: str, language: str = "") -> str:
    language = checked_code(language).replace(AUTO, "")
    check_name(connection, dataset, name)
    if role not in ROLES:
        raise InputError(f"There is no role {role[:80]!r}.\nChoose one of {', '.join(ROLES)}.")
    token = secrets.token_urlsafe(32)
    if not remove(connection, dataset, name):
        limits.LINKS.check(count(connection, links, dataset=dataset.id) + 1)
    connection.execute(
        sa.insert(links).values(
            dataset=dataset.id, name=name, role=role, language=language, digest=digest_of(token)
        )
    )
    return token


def find(connection: sa.Connection, token: str) -> sa.RowMapping:
    if row := connection.execute(_DESCRIBED.where(links.c.digest == digest_of(token))).mappings().first():
        return row
    raise NotFound("This link is not valid, or no longer.\nAsk for a new one.")


def every(connection: sa.Connection, dataset: Dataset, after: str, most: int) -> Sequence[sa.RowMapping]:
    """In the order of their names, each with how many tasks its owner has `finished`."""
    theirs = (assignments.c.dataset == links.c.dataset) & (assignments.c.annotator == links.c.name)
    finished = sa.select(sa.func.count()).where(theirs, assignments.c.finished).label("finished")
    query = _DESCRIBED.add_columns(finished).where(links.c.dataset == dataset.id, links.c.name > after)
    return connection.execute(query.order_by(links.c.name).limit(most)).mappings().all()


def remove(connection: sa.Connection, dataset: Dataset, name: str) -> bool:
    """Whether there was one."""
    return connection.execute(sa.delete(links).filter_by(dataset=dataset.id, name=name)).rowcount > 0
