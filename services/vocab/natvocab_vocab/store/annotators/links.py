"""The console's links."""

import secrets

import sqlalchemy as sa

from natvocab.errors import InputError
from natvocab.rpc.defaults import ROLES
from natvocab.rpc.errors import NotFound
from natvocab.rpc.security.policy import digest_of
from natvocab.v1.tasks_pb2 import Link
from natvocab_vocab.store import identities
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.schema import assignments, datasets, links

_LONGEST_NAME = 64


def check_name(connection: sa.Connection, dataset: Dataset, name: str) -> None:
    if not (0 < len(name) <= _LONGEST_NAME and name.isprintable() and name == name.strip()):
        raise InputError(
            f"A person cannot be named {name[:80]!r}.\n"
            f"Use from 1 to {_LONGEST_NAME} printable characters, with no space at either end."
        )
    if identities.erased_among(connection, dataset, [identities.person(name, None)]):
        raise InputError("That person was erased, so nothing is stored under their name.\nChoose another.")


def create(connection: sa.Connection, dataset: Dataset, name: str, role: str) -> str:
    check_name(connection, dataset, name)
    if role not in ROLES:
        raise InputError(f"There is no role {role[:80]!r}.\nChoose one of {', '.join(ROLES)}.")
    token = secrets.token_urlsafe(32)
    remove(connection, dataset, name)
    connection.execute(
        sa.insert(links).values(dataset=dataset.id, name=name, role=role, digest=digest_of(token))
    )
    return token


def find(connection: sa.Connection, token: str) -> Link:
    query = sa.select(datasets.c.name, links.c.name, links.c.role).join(
        datasets, datasets.c.id == links.c.dataset
    )
    if (row := connection.execute(query.where(links.c.digest == digest_of(token))).first()) is None:
        raise NotFound("This link is not valid, or no longer.\nAsk for a new one.")
    return Link(dataset=row[0], name=row[1], role=row[2])


def every(connection: sa.Connection, dataset: Dataset, after: str, most: int) -> list[Link]:
    theirs = (assignments.c.dataset == links.c.dataset) & (assignments.c.annotator == links.c.name)
    finished = sa.select(sa.func.count()).where(theirs, assignments.c.finished).scalar_subquery()
    query = sa.select(links.c.name, links.c.role, finished).where(
        links.c.dataset == dataset.id, links.c.name > after
    )
    return [
        Link(dataset=dataset.name, name=name, role=role, finished=count)
        for name, role, count in connection.execute(query.order_by(links.c.name).limit(most))
    ]


def remove(connection: sa.Connection, dataset: Dataset, name: str) -> bool:
    """Whether there was one."""
    return connection.execute(sa.delete(links).filter_by(dataset=dataset.id, name=name)).rowcount > 0
