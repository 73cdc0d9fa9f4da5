"""Stale images, and the batches that they are leased into until they are reflected or parked."""

import json
import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from typing import Any

import polars as pl
import sqlalchemy as sa

from natvocab.errors import InputError
from natvocab.rpc.errors import Superseded
from natvocab.rpc.serving.queue import LEASE_SECONDS
from natvocab.settings import MAX_MARKS_PER_IMAGE
from natvocab_vocab.limits import Limits
from natvocab_vocab.store import datasets, documents
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.schema import IS_PARKED, IS_WAITING, batches, images
from natvocab_vocab.store.schema import datasets as dataset_rows
from natvocab_vocab.store.sql.bulk import among
from natvocab_vocab.store.sql.database import hold
from natvocab_vocab.store.stream.reads import marks_as_of

LONGEST_LEASE_SECONDS = 60

_MOST_IMAGES = 2_000
_MOST_BYTES = 8 * 2**20
_PARKED_SHOWN = 100

# An update's parameters cannot have the names of its columns.
_DATASET, _BATCH = sa.bindparam("of_dataset", type_=sa.Integer), sa.bindparam("of_batch", type_=sa.Text)
_POSITION = sa.bindparam("as_of", type_=sa.BigInteger)
_LEASES = (
    sa.select(batches.c.id, batches.c.leased_time, batches.c.send_time)
    .filter_by(dataset=_DATASET)
    .order_by(batches.c.position)
)
_WAITING = (
    sa.select(images.c.image, images.c.marks, images.c.bytes, images.c.since_time)
    .where(images.c.dataset == _DATASET, IS_WAITING, images.c.batch.is_(None))
    .order_by(images.c.since, images.c.image)
    .limit(_MOST_IMAGES + 1)
)
_OPEN, _CLOSE = sa.insert(batches), sa.delete(batches).filter_by(id=_BATCH)
_FIND = sa.select(batches).filter_by(id=_BATCH, dataset=_DATASET)
_RENEW = sa.update(batches).filter_by(id=_BATCH)
_LEASE = sa.update(images).filter_by(dataset=_DATASET).where(among(images.c.image))
_LEASED = sa.select(images.c.image).filter_by(batch=_BATCH)
_IS_CURRENT = images.c.position <= _POSITION
_RELEASE = (
    sa.update(images)
    .filter_by(batch=_BATCH)
    .values(
        batch=None,
        since=sa.case((~_IS_CURRENT, _POSITION + 1)),
        since_time=sa.case((~_IS_CURRENT, sa.cast(sa.bindparam("leased_time"), sa.Double))),
        error=sa.case((_IS_CURRENT, sa.bindparam("cause", type_=sa.Text))),
    )
)
_PARKED_COUNT = sa.select(sa.func.count()).select_from(images).filter_by(dataset=_DATASET).where(IS_PARKED)


@dataclass(frozen=True)
class Batch:
    id: str
    dataset: int
    position: int
    leased_time: float
    send_time: float
    error: str | None


def behind(connection: sa.Connection, limits: Limits, now: float) -> dict[str, bool]:
    """Each dataset that has writes to reflect, and whether it is worth locking for `lease`."""
    return {name: bool(is_ready) for name, is_ready in connection.execute(_behind(limits), {"now": now})}


def waiting_since(*conditions: sa.ColumnElement[bool]) -> sa.ScalarSelect[float]:
    """For a query on datasets: when the first of each one's stale images became so."""
    stale = sa.select(images.c.since_time).where(
        images.c.dataset == dataset_rows.c.id, IS_WAITING, *conditions
    )
    return stale.order_by(images.c.since, images.c.image).limit(1).scalar_subquery()


def lease(connection: sa.Connection, dataset: Dataset, limits: Limits, now: float) -> list[str]:
    """Put stale images into batches, oldest first, and give every batch whose chain should now be sent.

    A batch that is not full waits to grow, but only while another is in flight, and only up to its age limit.
    """
    ours = {"of_dataset": dataset.id}
    leases, opened = connection.execute(_LEASES, ours).all(), list[str]()
    while (in_flight := len(leases) + len(opened)) < limits.batches_in_flight:
        if not (stale := connection.execute(_WAITING, ours).all()):
            break
        names, marks, sizes, since = zip(*stale, strict=True)
        sums = zip(accumulate(marks), accumulate(sizes), strict=True)
        fitting = sum(points <= limits.batch_points and size <= _MOST_BYTES for points, size in sums)
        count = min(max(fitting, 1), _MOST_IMAGES)
        if count == len(stale) and in_flight and now - since[0] < limits.batch_age:
            break
        times = {"leased_time": now, "send_time": now + LEASE_SECONDS}
        opened.append(_open(connection, dataset, names[:count], position=dataset.position, **times))
        if count == len(stale):
            break
    due = [one for one in leases if one.send_time <= now]
    for batch, leased_time, _ in due:
        # Less often as an outage goes on, or copies would pile up in a queue that nobody reads.
        seconds = min(max((now - leased_time) / 10, LEASE_SECONDS), LONGEST_LEASE_SECONDS)
        connection.execute(_RENEW, {"of_batch": batch, "send_time": now + seconds})
    return [one.id for one in due] + opened


def find(connection: sa.Connection, dataset: Dataset, batch: str) -> Batch:
    wanted = {"of_batch": batch, "of_dataset": dataset.id}
    if not batch.isalnum() or (row := connection.execute(_FIND, wanted).first()) is None:
        raise Superseded("The batch is finished or withdrawn.")
    return Batch(*row)


def claim(connection: sa.Connection, batch: Batch) -> None:
    """Make the batch's other chains wait until the transaction ends. No other batch has its images."""
    hold(connection, int(batch.id[:15], 16))


def images_of(connection: sa.Connection, batch: Batch) -> Sequence[str]:
    return connection.scalars(_LEASED, {"of_batch": batch.id}).all()


def marks_of(connection: sa.Connection, dataset: Dataset, batch: Batch) -> pl.DataFrame:
    names = () if batch.error else images_of(connection, batch)
    wanted = pl.DataFrame(
        [pl.Series("image", names, pl.String), pl.Series("as_of", [batch.position] * len(names))]
    )
    marks = marks_as_of(connection, dataset, wanted, with_attributes=False)
    most = marks["image"].unique_counts().max()
    if isinstance(most, int) and most > MAX_MARKS_PER_IMAGE:
        raise InputError(
            f"The image has {most:,} marks, over the limit of {MAX_MARKS_PER_IMAGE:,}. "
            "Delete some of its submissions, or split the image."
        )
    return marks


def finish(connection: sa.Connection, dataset: Dataset, batch: Batch) -> None:
    """An image that was written to after the batch's position stays stale from there on."""
    facts = {"as_of": batch.position, "leased_time": batch.leased_time, "cause": batch.error}
    connection.execute(_RELEASE, {"of_batch": batch.id, **facts})
    connection.execute(_CLOSE, {"of_batch": batch.id})
    datasets.note_progress(connection, dataset)


def fail(connection: sa.Connection, dataset: Dataset, batch: Batch, cause: str) -> None:
    """Halve the batch. One image goes round once more as empty, which takes away what it contributed."""
    if batch.error:
        return
    names = sorted(images_of(connection, batch))
    connection.execute(_CLOSE, {"of_batch": batch.id})
    half, error = len(names) // 2, json.dumps(cause) if len(names) == 1 else None
    times = {"leased_time": batch.leased_time, "send_time": 0}
    for part in filter(None, (names[:half], names[half:])):
        _open(connection, dataset, part, position=batch.position, error=error, **times)


def parked(connection: sa.Connection, dataset: Dataset) -> dict[str, Any]:
    """Their `count`, and the first few `images`."""
    if not (count := connection.execute(_PARKED_COUNT, {"of_dataset": dataset.id}).scalar_one()):
        return {"count": 0, "images": []}
    query = sa.select(images.c.image, images.c.error).where(images.c.dataset == dataset.id, IS_PARKED)
    shown = [
        {"image": documents.shown_name(image), "cause": json.loads(error)}
        for image, error in connection.execute(query.order_by(images.c.image).limit(_PARKED_SHOWN))
    ]
    return {"count": count, "images": shown}


def status(connection: sa.Connection, dataset: Dataset) -> dict[str, Any]:
    live, points, stale, oldest = connection.execute(
        sa.select(
            sa.func.count().filter(images.c.marks > 0),
            sa.func.sum(images.c.marks),
            sa.func.count(images.c.since),
            sa.func.min(images.c.since_time),
        ).where(images.c.dataset == dataset.id)
    ).one()
    return {
        "images": live,
        "points": int(points or 0),
        "position": dataset.position,
        "reflected": dataset.reflected,
        "stale_images": stale,
        "oldest_stale_seconds": max(time.time() - oldest, 0) if oldest else 0,
        "recomputing": dataset.served != dataset.epoch,
        "parked": parked(connection, dataset),
    }


@cache
def _behind(limits: Limits) -> sa.Select[str, bool]:
    """Built once, since it runs many times a second."""
    held, due = sa.func.count().label("held"), sa.func.min(batches.c.send_time).label("due")
    leases = sa.select(batches.c.dataset, held, due).group_by(batches.c.dataset).subquery()
    backlog, now = dataset_rows.c.position - dataset_rows.c.reflected, sa.bindparam("now", type_=sa.Double)
    old_enough = sa.case((backlog >= limits.batch_points, now), else_=now - limits.batch_age)
    has_work = sa.case(
        (leases.c.held.is_(None) | (leases.c.due <= now), True),
        (leases.c.held >= limits.batches_in_flight, False),
        else_=waiting_since(images.c.batch.is_(None)) <= old_enough,
    )
    query = sa.select(dataset_rows.c.name, has_work).outerjoin(leases, leases.c.dataset == dataset_rows.c.id)
    return query.where(backlog > 0)


def _open(connection: sa.Connection, dataset: Dataset, names: Sequence[str], **values: object) -> str:
    batch = uuid.uuid4().hex
    connection.execute(_OPEN, {"id": batch, "dataset": dataset.id, **values})
    connection.execute(_LEASE, {"of_dataset": dataset.id, "among": names, "batch": batch})
    return batch
