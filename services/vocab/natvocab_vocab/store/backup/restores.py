"""A restore fills a hidden dataset in short transactions, and one last gives it its name.

So it is all or nothing, and yet holds up no other dataset's writes.
"""

import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import polars as pl
import sqlalchemy as sa

from natvocab.errors import NatvocabError
from natvocab.rpc.backup_file import damaged
from natvocab.rpc.errors import AlreadyExists, Unavailable
from natvocab_vocab.store import datasets, identities, schema
from natvocab_vocab.store.backup import backups
from natvocab_vocab.store.datasets import HIDDEN, Configuration, Dataset
from natvocab_vocab.store.sql.bulk import insert_new, upsert
from natvocab_vocab.store.sql.database import Database

Rows = list[dict[str, Any]]

# The services make these by themselves, even for a dataset that nobody has written to.
_INCIDENTAL = (schema.identity_keys, schema.suggestion_rounds)
_ROWS_A_DELETION = 2_000


@dataclass(frozen=True)
class Staged:
    """`position` is one past the backup's. Every image is stale from there, as in a new epoch."""

    database: Database
    name: str
    position: int

    def add(self, table: sa.Table, columns: Mapping[str, list[Any]], *, same_algorithms: bool) -> None:
        rows = pl.DataFrame(columns).with_columns(dataset=0)
        if rows.select(key.name for key in table.primary_key).is_duplicated().any():
            raise damaged("damaged")
        if table is schema.images:
            rows = rows.drop("batch", "error").with_columns(since=self.position, since_time=time.time())
            if not same_algorithms:  # which withdraws the suggestions
                rows = rows.with_columns(position=self.position)
        with self._writing() as (connection, hidden):
            upsert(connection, table, rows.with_columns(dataset=hidden.id))

    @contextmanager
    def finishing(
        self, name: str, credentials: Mapping[sa.Table, Rows]
    ) -> Iterator[tuple[sa.Connection, Dataset]]:
        """The last transaction, in which the dataset already has its name.

        An empty dataset of that name gives way, and hands on its credentials, which win over these.
        """
        with self._writing() as (connection, hidden):
            if empty := empty_dataset(connection, name, lock=True):
                for table in backups.CREDENTIALS:
                    connection.execute(sa.update(table).filter_by(dataset=empty.id).values(dataset=hidden.id))
                datasets.remove(connection, empty)
            for table, rows in credentials.items():
                insert_new(connection, table, [row | {"dataset": hidden.id} for row in rows])
            datasets.rename(connection, hidden, name)
            yield connection, datasets.update(connection, hidden, position=self.position)
            dataset = datasets.find(connection, name)
            identities.remember_erasures(connection, dataset)
            datasets.note_progress(connection, dataset)

    @contextmanager
    def _writing(self) -> Iterator[tuple[sa.Connection, Dataset]]:
        with self.database.writing() as connection:
            if (hidden := datasets.named(connection, self.name, lock=True)) is None:
                raise Unavailable("Another vocab service started, and undid the restore.\nRun it again.")
            yield connection, hidden


@contextmanager
def staging(database: Database, configuration: Configuration, position: int) -> Iterator[Staged]:
    name = _hidden_name()
    try:
        with database.writing() as connection:
            datasets.add(connection, name, configuration)
        yield Staged(database, name, position + 1)
    finally:
        with suppress(NatvocabError):  # the next start discards it then
            _discard(database, name)


def empty_dataset(connection: sa.Connection, name: str, *, lock: bool = False) -> Dataset | None:
    """The empty dataset of that name, if there is one. One that holds data is refused."""
    datasets.check_name(name)
    if (dataset := datasets.named(connection, name, lock=lock)) is None:
        return None
    for table in set(backups.CONTENT) - set(_INCIDENTAL):
        if connection.scalar(sa.select(sa.exists().where(table.c.dataset == dataset.id))):
            raise AlreadyExists(
                f"The dataset {name} already holds data, so nothing was restored.\n"
                f"Give another name with --dataset, or first run `natvocab dataset delete {name}`."
            )
    return dataset


def discard_unfinished(database: Database) -> None:
    """What a crash left behind. A restore that another replica still runs notices, and starts again."""
    names = sa.select(schema.datasets.c.name).where(schema.datasets.c.name.startswith(HIDDEN))
    with database.reading() as connection:
        unfinished = connection.scalars(names).all()
    for name in unfinished:
        _discard(database, name)


def _discard(database: Database, name: str) -> None:
    with database.writing() as connection:
        if (hidden := datasets.named(connection, name, lock=True)) is None:
            return
        datasets.rename(connection, hidden, _hidden_name())  # so that it cannot be finished half deleted
    for table in backups.CONTENT:
        some = sa.select(*table.primary_key).filter_by(dataset=hidden.id).limit(_ROWS_A_DELETION)
        deletion = sa.delete(table).where(sa.tuple_(*table.primary_key).in_(some.correlate(None)))
        deleted = _ROWS_A_DELETION
        while deleted == _ROWS_A_DELETION:
            with database.writing() as connection:
                deleted = connection.execute(deletion).rowcount
            time.sleep(0.001)  # or this thread would take SQLite's write lock again before another woke
    with database.writing() as connection:
        datasets.remove(connection, hidden)


def _hidden_name() -> str:
    return f"{HIDDEN}{uuid.uuid4().hex}"
