"""Datasets and their epochs."""

import re
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from functools import cache
from typing import Any

import sqlalchemy as sa

from natvocab.errors import InputError
from natvocab.ontology import builtin_ontology
from natvocab.rpc.defaults import DEFAULT_DATASET
from natvocab.rpc.errors import AlreadyExists, NotFound
from natvocab.settings import ALGORITHM_VERSION, Settings
from natvocab_vocab import limits
from natvocab_vocab.store.schema import (
    IS_PARKED,
    IS_WAITING,
    OF_A_DATASET,
    OF_AN_EPOCH,
    batches,
    datasets,
    epochs,
    image_folders,
    images,
)
from natvocab_vocab.store.sql.bulk import count
from natvocab_vocab.store.sql.database import hold

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
HIDDEN = "~"  # starts the name of a dataset that is being restored, which no caller can give


@dataclass(frozen=True)
class Dataset:
    id: int
    name: str
    position: int
    reflected: int
    revision: int
    epoch: int
    served: int


# Not `changes`: what is kept for an equal Dataset need not be computed again when, say, a link is added.
_COLUMNS = [datasets.c[field.name] for field in fields(Dataset)]
_NAMED = sa.select(*_COLUMNS).filter_by(name=sa.bindparam("name"))
_NAMED_AND_LOCKED = _NAMED.with_for_update()
_UPDATE = sa.update(datasets).filter_by(id=sa.bindparam("dataset")).returning(*_COLUMNS)
_OLDEST_WAITING = (
    sa.select(images.c.since)
    .where(images.c.dataset == sa.bindparam("dataset"), IS_WAITING)
    .order_by(images.c.since)
    .limit(1)
)
_COUNT_A_CHANGE = (
    sa.update(datasets).filter_by(id=sa.bindparam("dataset")).values(changes=datasets.c.changes + 1)
)


@dataclass(frozen=True)
class Configuration:
    settings: Settings
    ontology: bytes  # encoded by the caller, and empty for the built-in one
    ontology_digest: str


def default_configuration() -> Configuration:
    return Configuration(Settings(), b"", builtin_ontology().digest)


def find(connection: sa.Connection, name: str, *, lock: bool = False) -> Dataset:
    """An empty name means the default dataset. With `lock`, other writers wait until the transaction ends."""
    name = name or DEFAULT_DATASET
    if not _NAME.fullmatch(name) or (dataset := named(connection, name, lock=lock)) is None:
        raise NotFound(f"There is no dataset {name[:64]!r}.\nCreate it with `natvocab dataset create NAME`.")
    return dataset


def named(connection: sa.Connection, name: str, *, lock: bool) -> Dataset | None:
    row = connection.execute(_NAMED_AND_LOCKED if lock else _NAMED, {"name": name}).first()
    if row is None and lock:  # PostgreSQL overlooks a row that took the place of the one it waited for
        row = connection.execute(_NAMED_AND_LOCKED, {"name": name}).first()
    return None if row is None else Dataset(*row)


def hold_epochs(connection: sa.Connection, name: str, *, shared: bool) -> None:
    """Before the turn: batches that are being applied share this, and whoever drops their epoch does not."""
    hold(connection, ~zlib.crc32((name or DEFAULT_DATASET).encode()), shared=shared)  # others are positive


def every(connection: sa.Connection) -> list[Dataset]:
    query = sa.select(*_COLUMNS).where(~datasets.c.name.startswith(HIDDEN)).order_by(datasets.c.name)
    return [Dataset(*row) for row in connection.execute(query)]


def image_sources(connection: sa.Connection, dataset: Dataset) -> list[str]:
    """The folders and URLs that were granted to it."""
    return sorted(connection.scalars(sa.select(image_folders.c.folder).filter_by(dataset=dataset.id)))


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise InputError(
            f"A dataset cannot be named {name[:80]!r}.\n"
            "Use up to 64 letters, digits, dots, dashes and underscores, starting with a letter or digit."
        )


def create(connection: sa.Connection, name: str, configuration: Configuration) -> None:
    check_name(name)
    if name != DEFAULT_DATASET:
        limits.DATASETS.check(count(connection, datasets) + 1)
    add(connection, name, configuration)


def add(connection: sa.Connection, name: str, configuration: Configuration) -> None:
    """Like `create`, under any name."""
    empty = sa.insert(datasets).values(name=name, position=0, reflected=0, revision=0, epoch=0, served=0)
    with _refusing_a_taken(name):
        dataset = Dataset(*connection.execute(empty.returning(*_COLUMNS)).one())
    start_epoch(connection, dataset, configuration)


def rename(connection: sa.Connection, dataset: Dataset, name: str) -> None:
    with _refusing_a_taken(name):
        update(connection, dataset, name=name)


def configure(connection: sa.Connection, dataset: Dataset, configuration: Configuration) -> None:
    """Start a new epoch. If nothing that the result depends on has changed, only try parked images again."""
    current = sa.select(epochs.c.id).filter_by(id=dataset.epoch, **identity(configuration))
    if connection.scalar(current) is None:
        start_epoch(connection, dataset, configuration)
    else:
        _make_stale(connection, dataset, IS_PARKED)


def delete(connection: sa.Connection, dataset: Dataset) -> None:
    remove(connection, dataset)
    if dataset.name == DEFAULT_DATASET:
        create(connection, DEFAULT_DATASET, default_configuration())


def remove(connection: sa.Connection, dataset: Dataset) -> None:
    """Like `delete`, but even the default dataset is gone."""
    for table in OF_A_DATASET:
        connection.execute(sa.delete(table).where(table.c.dataset == dataset.id))
    for epoch in {dataset.epoch, dataset.served}:
        _drop_epoch(connection, epoch)
    connection.execute(sa.delete(datasets).where(datasets.c.id == dataset.id))


def epoch_row(connection: sa.Connection, epoch: int, *, with_ontology: bool) -> sa.Row[*tuple[Any, ...]]:
    return connection.execute(_epoch_query(with_ontology), {"epoch": epoch}).one()


def is_of_this_release(connection: sa.Connection, epoch: int) -> bool:
    return connection.scalar(sa.select(epochs.c.id).filter_by(id=epoch, **_release())) is not None


def update(connection: sa.Connection, dataset: Dataset, **values: int | str) -> Dataset:
    """Gives it as it now is."""
    return Dataset(*connection.execute(_UPDATE, {"dataset": dataset.id, **values}).one())


@contextmanager
def counting_changes(connection: sa.Connection, dataset: Dataset) -> Iterator[None]:
    """If the block changes any row, of whichever table, the dataset's `changes` grows."""
    has_written = False

    @sa.event.listens_for(connection, "after_cursor_execute")
    def note(_connection: sa.Connection, cursor: Any, statement: str, *_: object) -> None:
        nonlocal has_written
        # SQLite does not count the rows that a statement returns until they are fetched.
        if not statement.startswith("SELECT") and (cursor.rowcount or cursor.description):
            has_written = True

    yield
    if has_written:
        connection.execute(_COUNT_A_CHANGE, {"dataset": dataset.id})


def changes(connection: sa.Connection, dataset: Dataset) -> int:
    return int(connection.execute(sa.select(datasets.c.changes).filter_by(id=dataset.id)).scalar_one())


def note_progress(connection: sa.Connection, dataset: Dataset) -> None:
    """Move `reflected` up to the oldest stale image, and serve a new epoch once it is complete."""
    oldest = connection.scalar(_OLDEST_WAITING, {"dataset": dataset.id})
    reflected, served = dataset.position if oldest is None else oldest - 1, dataset.served
    if served != dataset.epoch:
        started = connection.execute(
            sa.select(epochs.c.started).where(epochs.c.id == dataset.epoch)
        ).scalar_one()
        if reflected >= started:
            _drop_epoch(connection, served)
            served = dataset.epoch
    update(connection, dataset, reflected=reflected, served=served)


def start_epoch(connection: sa.Connection, dataset: Dataset, configuration: Configuration) -> None:
    values = {
        "dataset": dataset.id,
        "started": dataset.position + 1,
        "ontology": configuration.ontology,
    }
    inserted = sa.insert(epochs).values(**values, **identity(configuration)).returning(epochs.c.id)
    update(connection, dataset, epoch=connection.execute(inserted).scalar_one())
    if dataset.epoch != dataset.served:
        _drop_epoch(connection, dataset.epoch)
    connection.execute(sa.delete(batches).where(batches.c.dataset == dataset.id))
    _make_stale(connection, dataset)


def identity(configuration: Configuration) -> dict[str, object]:
    """The columns of an epoch that its results depend on."""
    return {**asdict(configuration.settings), "ontology_digest": configuration.ontology_digest, **_release()}


@contextmanager
def _refusing_a_taken(name: str) -> Iterator[None]:
    try:
        yield
    except sa.exc.IntegrityError:
        raise AlreadyExists(
            f"There already is a dataset {name!r}.\nConfigure it, or choose another name."
        ) from None


def _make_stale(connection: sa.Connection, dataset: Dataset, *conditions: sa.TextClause) -> None:
    position = dataset.position + 1
    dataset = update(connection, dataset, position=position)
    connection.execute(
        sa.update(images)
        .where(images.c.dataset == dataset.id, *conditions)
        .values(
            position=position,
            since=sa.func.coalesce(images.c.since, position),
            since_time=sa.func.coalesce(images.c.since_time, time.time()),
            batch=None,
            error=None,
        )
    )
    note_progress(connection, dataset)


@cache
def _epoch_query(with_ontology: bool) -> sa.Select[*tuple[Any, ...]]:
    columns = (column for column in epochs.c if with_ontology or column is not epochs.c.ontology)
    return sa.select(*columns).filter_by(id=sa.bindparam("epoch"))


def _drop_epoch(connection: sa.Connection, epoch: int) -> None:
    for table in OF_AN_EPOCH:
        connection.execute(sa.delete(table).where(table.c.epoch == epoch))
    connection.execute(sa.delete(epochs).where(epochs.c.id == epoch))


def _release() -> dict[str, object]:
    return {"algorithm_version": ALGORITHM_VERSION, "builtin_digest": builtin_ontology().digest}
