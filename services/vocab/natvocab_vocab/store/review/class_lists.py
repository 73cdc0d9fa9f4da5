"""A dataset's class list and its latest changes. A list is stored as its caller encoded it."""

import time
from typing import NamedTuple

import sqlalchemy as sa

from natvocab.rpc.errors import NotFound, Superseded
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.review import suggestions
from natvocab_vocab.store.schema import class_list_changes, class_lists

_KEPT_CHANGES, _KEPT_BYTES = 100, 32_000_000


class Change(NamedTuple):
    version: int
    summary: str
    changed_by: str
    changed_time: float


def find(connection: sa.Connection, dataset: Dataset) -> bytes | None:
    encoded: bytes | None = connection.scalar(sa.select(class_lists.c.message).filter_by(dataset=dataset.id))
    return encoded


def changes(connection: sa.Connection, dataset: Dataset) -> list[Change]:
    """The latest first."""
    query = sa.select(*class_list_changes.c[Change._fields]).filter_by(dataset=dataset.id)
    return list(map(Change._make, connection.execute(query.order_by(sa.desc("version")))))


def version(connection: sa.Connection, dataset: Dataset) -> int:
    query = sa.select(sa.func.max(class_list_changes.c.version)).filter_by(dataset=dataset.id)
    return connection.scalar(query) or 0


def check_version(connection: sa.Connection, dataset: Dataset, seen: int) -> None:
    latest = next(iter(changes(connection, dataset)), Change(0, "it was made anew", "", 0))
    if latest.version != seen:
        raise Superseded(
            f"{latest.changed_by or 'Somebody'} changed the class list meanwhile: {latest.summary}.\n"
            "Nothing was done. Look at the list as it is now, and try again."
        )


def before(connection: sa.Connection, dataset: Dataset, version: int) -> tuple[bytes | None, str]:
    """The list before the change that made this version, and the change's summary."""
    query = sa.select(*class_list_changes.c["earlier", "summary"])
    if not (row := connection.execute(query.filter_by(dataset=dataset.id, version=version)).first()):
        raise NotFound(f"The class list has no change {version} to undo.\nOnly the latest ones are kept.")
    return row.earlier or None, row.summary


def replace(
    connection: sa.Connection, dataset: Dataset, encoded: bytes | None, summary: str, changed_by: str = ""
) -> Change:
    size = sa.func.length(class_list_changes.c.earlier)
    query = sa.select(class_list_changes.c.version, size).filter_by(dataset=dataset.id)
    stored = connection.execute(query.order_by(sa.desc("version"))).all()
    change = Change(stored[0][0] + 1 if stored else 1, summary, changed_by, time.time())
    earlier = find(connection, dataset) or b""
    connection.execute(
        sa.insert(class_list_changes).values(dataset=dataset.id, earlier=earlier, **change._asdict())
    )
    total = len(earlier)
    for newer, (version, length) in enumerate(stored, 1):
        if newer >= _KEPT_CHANGES or (total := total + length) > _KEPT_BYTES:
            old = sa.delete(class_list_changes).where(class_list_changes.c.version <= version)
            connection.execute(old.filter_by(dataset=dataset.id))
            break

    connection.execute(sa.delete(class_lists).filter_by(dataset=dataset.id))
    if encoded is not None:
        connection.execute(sa.insert(class_lists).values(dataset=dataset.id, message=encoded))
    suggestions.outdate(connection, dataset)  # which is a new revision too
    return change


def forget_editor(connection: sa.Connection, dataset: Dataset, name: str) -> None:
    theirs = sa.update(class_list_changes).filter_by(dataset=dataset.id, changed_by=name)
    connection.execute(theirs.values(changed_by=""))
