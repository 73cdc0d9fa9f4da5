"""The gateways' sealed connections, and the lease that lets one gateway at a time reconcile each.

A lease changes in one conditional statement, so it needs no lock on the dataset.
"""

import re
import time
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from natvocab.errors import InputError
from natvocab.rpc.defaults import CONNECTION_NAME
from natvocab.rpc.errors import NotFound, Superseded
from natvocab_vocab import limits
from natvocab_vocab.store import documents
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.schema import connections, datasets
from natvocab_vocab.store.sql.bulk import count

_LONGEST_ERROR = 1_000


def save(
    connection: sa.Connection,
    dataset: Dataset,
    name: str,
    sealed: bytes,
    *,
    replaces: bytes,
    due_seconds: float | None,
) -> None:
    """The dataset must be locked."""
    if not re.fullmatch(CONNECTION_NAME, name):
        raise InputError("A connection's name has up to 64 letters, digits, dashes and underscores.")
    if (connection.scalar(sa.select(connections.c.sealed).where(_named(dataset, name))) or b"") != replaces:
        raise Superseded(f"Someone else has just changed {name}.\nRun `natvocab connect` again.")
    remove(connection, dataset, name)
    limits.CONNECTIONS.check(count(connection, connections, dataset=dataset.id) + 1)
    now = time.time()
    connection.execute(
        sa.insert(connections).values(
            dataset=dataset.id,
            name=name,
            sealed=sealed,
            saved_time=now,
            due_time=None if due_seconds is None else now + due_seconds,
            hinted=False,
            busy_until=0,
        )
    )


def find(connection: sa.Connection, dataset: Dataset, name: str) -> dict[str, Any]:
    if not (found := list(_select(connection, _named(dataset, name), 1))):
        raise NotFound(f"There is no connection {name[:64]!r}.\nSee them with `natvocab connect list`.")
    return found[0]


def every(
    connection: sa.Connection, dataset: Dataset | None, after: tuple[str, str], most: int
) -> Iterator[dict[str, Any]]:
    """In the order of their dataset's name and their own."""
    ours = connections.c.dataset == dataset.id if dataset else sa.true()
    return _select(connection, ours & (sa.tuple_(datasets.c.name, connections.c.name) > after), most)


def remove(connection: sa.Connection, dataset: Dataset, name: str) -> None:
    connection.execute(sa.delete(connections).where(_named(dataset, name)))


def hint(connection: sa.Connection, dataset: Dataset, name: str) -> None:
    _update(connection, _named(dataset, name), hinted=True)


def take_lease(
    connection: sa.Connection, dataset: Dataset, name: str, holder: str, seconds: float, *, only_if_due: bool
) -> bool:
    now = time.time()
    is_free = connections.c.holder.is_(None) | (connections.c.busy_until <= now)
    # A call that is repeated, because its answer was lost, finds the lease its own.
    may = (_is_due(now) if only_if_due else is_free) | (connections.c.holder == holder)
    which = _named(dataset, name) & may
    return _update(connection, which, holder=holder, busy_until=now + seconds, hinted=False)


def renew_lease(connection: sa.Connection, holder: str, seconds: float) -> None:
    if not _update(connection, connections.c.holder == holder, busy_until=time.time() + seconds):
        raise Superseded("The connection was changed or removed meanwhile, or another gateway took it over.")


def end_lease(
    connection: sa.Connection,
    holder: str,
    *,
    synced: bool,
    error: str | None,
    due_seconds: float,
    rest_seconds: float,
) -> None:
    now = time.time()
    values: dict[str, object] = {"due_time": now + due_seconds, "busy_until": now + rest_seconds}
    if synced:
        values["synced_time"] = now
    if error is not None:
        values["error"] = documents.whole_text(error[:_LONGEST_ERROR])
    _update(connection, connections.c.holder == holder, holder=None, **values)


def _is_due(now: float) -> sa.ColumnElement[bool]:
    """A holder who is no longer busy has died."""
    row = connections.c
    return (row.busy_until <= now) & (row.holder.is_not(None) | row.hinted | (row.due_time <= now))


def _named(dataset: Dataset, name: str) -> sa.ColumnElement[bool]:
    if not re.fullmatch(CONNECTION_NAME, name):
        return sa.false()  # PostgreSQL would refuse a NUL
    return (connections.c.dataset == dataset.id) & (connections.c.name == name)


def _update(connection: sa.Connection, which: sa.ColumnElement[bool], **values: object) -> bool:
    return connection.execute(sa.update(connections).where(which).values(values)).rowcount > 0


def _select(connection: sa.Connection, which: sa.ColumnElement[bool], most: int) -> Iterator[dict[str, Any]]:
    own = connections.c["name", "sealed", "saved_time", "synced_time", "error"]
    query = sa.select(*own, datasets.c.name.label("dataset"), _is_due(time.time()).label("due"))
    joined = query.join(datasets, datasets.c.id == connections.c.dataset).where(which)
    for row in connection.execute(joined.order_by(datasets.c.name, connections.c.name).limit(most)).all():
        yield row._asdict() | {"error": row.error and documents.shown_name(row.error)}
