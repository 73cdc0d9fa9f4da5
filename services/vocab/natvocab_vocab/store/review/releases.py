"""A dataset's releases. Rows are only ever added."""

import msgspec
import sqlalchemy as sa

from natvocab.classes.releases import Release, check_name
from natvocab.rpc.errors import AlreadyExists, NotFound
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.schema import releases


def add(connection: sa.Connection, dataset: Dataset, release: Release, summary: bytes) -> None:
    """`summary` is any bytes that describe it in a list."""
    if connection.scalar(sa.select(releases.c.name).filter_by(dataset=dataset.id, name=release.name)):
        raise AlreadyExists(
            f"There already is a release {release.name}, and it never changes.\nChoose another name."
        )
    row = {"summary": summary, "document": msgspec.json.encode(release)}
    connection.execute(sa.insert(releases).values(dataset=dataset.id, name=release.name, **row))


def find(connection: sa.Connection, dataset: Dataset, name: str) -> Release:
    check_name(name)
    document = connection.scalar(sa.select(releases.c.document).filter_by(dataset=dataset.id, name=name))
    if document is None:
        raise NotFound(f"There is no release {name}.\nSee them with `natvocab release list`.")
    return msgspec.json.decode(document, type=Release)


def summaries(connection: sa.Connection, dataset: Dataset) -> list[bytes]:
    return list(connection.scalars(sa.select(releases.c.summary).filter_by(dataset=dataset.id)))
