"""A dataset's class list, stored as its caller encoded it."""

import sqlalchemy as sa

from natvocab_vocab.store import datasets
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.schema import class_lists


def find(connection: sa.Connection, dataset: Dataset) -> bytes | None:
    encoded: bytes | None = connection.scalar(sa.select(class_lists.c.message).filter_by(dataset=dataset.id))
    return encoded


def replace(connection: sa.Connection, dataset: Dataset, encoded: bytes | None) -> None:
    connection.execute(sa.delete(class_lists).filter_by(dataset=dataset.id))
    if encoded is not None:
        connection.execute(sa.insert(class_lists).values(dataset=dataset.id, message=encoded))
    datasets.update(connection, dataset, revision=dataset.revision + 1)
