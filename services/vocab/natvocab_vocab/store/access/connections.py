"""The gateways' sealed connections, and the lease that lets one gateway at a time reconcile each.

A lease changes in one conditional statement, so it needs no lock on the dataset.
"""

import re
import time

import sqlalchemy as sa

from natvocab.errors import InputError
from natvocab.rpc.defaults import CONNECTION_NAME
from natvocab.rpc.errors import NotFound, Superseded
from natvocab.v1 import connections_pb2 as pb
from natvocab_vocab.store import documents
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.schema import connections, datasets

_MOST_IN_A_DATASET = 100
_LONGEST_ERROR = 1_000


def save(connection: sa.Connection, dataset: Dataset, request: pb.SaveConnectionRequest) -> None:
    """The dataset must be locked."""
    if not re.fullmatch(CONNECTION_NAME, request.name):
        raise InputError("A connection's name has up to 64 letters, digits, dashes and underscores.")
    sealed = {one.name: one.sealed for one in every(connection, dataset)}
    if sealed.pop(request.name, b"") != request.replaces:
        raise Superseded(f"Someone else has just changed {request.name}.\nRun `natvocab connect` again.")
    if len(sealed) >= _MOST_IN_A_DATASET:
        raise InputError(f"A dataset has {_MOST_IN_A_DATASET} connections at most.\nRemove one first.")
    now = time.time()
    connection.execute(sa.delete(connections).where(_named(dataset, request.name)))
    connection.execute(
        sa.insert(connections).values(
            dataset=dataset.id,
            name=request.name,
            sealed=request.sealed,
            saved_time=now,
            due_time=now + request.due_seconds if request.HasField("due_seconds") else None,
            hinted=False,
            busy_until=0,
        )
    )


def find(connection: sa.Connection, dataset: Dataset, name: str) -> pb.StoredConnection:
    if not (found := _select(connection, _named(dataset, name))):
        raise NotFound(f"There is no connection {name[:64]!r}.\nSee them with `natvocab connect list`.")
    return found[0]


def every(
    connection: sa.Connection,
    dataset: Dataset | None,
    after: tuple[str, str] = ("", ""),
    most: int | None = None,
) -> list[pb.StoredConnection]:
    """In the order of their dataset's name and their own."""
    is_later = sa.tuple_(datasets.c.name, connections.c.name) > after
    return _select(
        connection, is_later & (connections.c.dataset == dataset.id) if dataset else is_later, most
    )


def remove(connection: sa.Connection, dataset: Dataset, name: str) -> None:
    connection.execute(sa.delete(connections).where(_named(dataset, name)))


def hint(connection: sa.Connection, dataset: Dataset, name: str) -> None:
    _update(connection, _named(dataset, name), hinted=True)


def take_lease(connection: sa.Connection, dataset: Dataset, request: pb.TakeLeaseRequest) -> bool:
    now = time.time()
    is_free = connections.c.holder.is_(None) | (connections.c.busy_until <= now)
    # A call that is repeated, because its answer was lost, finds the lease its own.
    may = (_is_due(now) if request.only_if_due else is_free) | (connections.c.holder == request.holder)
    which = _named(dataset, request.name) & may
    return _update(connection, which, holder=request.holder, busy_until=now + request.seconds, hinted=False)


def renew_lease(connection: sa.Connection, request: pb.RenewLeaseRequest) -> None:
    if not _update(
        connection, connections.c.holder == request.holder, busy_until=time.time() + request.seconds
    ):
        raise Superseded("The connection was changed or removed meanwhile, or another gateway took it over.")


def end_lease(connection: sa.Connection, request: pb.EndLeaseRequest) -> None:
    now = time.time()
    values: dict[str, object] = {
        "due_time": now + request.due_seconds,
        "busy_until": now + request.rest_seconds,
    }
    if request.synced:
        values["synced_time"] = now
    if request.HasField("error"):
        values["error"] = documents.whole_text(request.error[:_LONGEST_ERROR])
    _update(connection, connections.c.holder == request.holder, holder=None, **values)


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


def _select(
    connection: sa.Connection, which: sa.ColumnElement[bool], most: int | None = 1
) -> list[pb.StoredConnection]:
    query = sa.select(connections, datasets.c.name.label("owner"), _is_due(time.time()).label("due"))
    joined = query.join(datasets, datasets.c.id == connections.c.dataset)
    return [
        pb.StoredConnection(
            dataset=row.owner,
            name=row.name,
            sealed=row.sealed,
            due=row.due,
            saved_time=row.saved_time,
            synced_time=row.synced_time,
            error=row.error and documents.shown_name(row.error),
        )
        for row in connection.execute(
            joined.where(which).order_by(datasets.c.name, connections.c.name).limit(most)
        )
    ]
