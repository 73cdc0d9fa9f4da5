"""Stale images, and the batches that they are leased into until they are reflected or parked."""

import json
import time
import uuid
from dataclasses import dataclass
from functools import cache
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
from natvocab_vocab.store.sql.bulk import execute_among, fetch
from natvocab_vocab.store.stream.reads import marks_as_of

LONGEST_LEASE_SECONDS = 60

_MOST_IMAGES = 2_000
_MOST_BYTES = 8 * 2**20
_PARKED_SHOWN = 100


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
    ours = batches.c.dataset == dataset.id
    in_flight = connection.execute(sa.select(sa.func.count()).where(ours)).scalar_one()
    waiting = (
        sa.select(images.c.image, images.c.marks, images.c.bytes, images.c.since_time)
        .where(images.c.dataset == dataset.id, IS_WAITING, images.c.batch.is_(None))
        .order_by(images.c.since, images.c.image)
        .limit(_MOST_IMAGES + 1)
    )
    while in_flight < limits.batches_in_flight and len(stale := fetch(connection, waiting)):
        fits = (stale["marks"].cum_sum() <= limits.batch_points) & (stale["bytes"].cum_sum() <= _MOST_BYTES)
        count = min(max(int(fits.sum()), 1), _MOST_IMAGES)
        if count == len(stale) and in_flight and now - stale["since_time"][0] < limits.batch_age:
            break
        _open(connection, dataset, stale["image"].head(count), position=dataset.position, leased_time=now)
        in_flight += 1
    due = connection.execute(
        sa.select(batches.c.id, batches.c.leased_time)
        .where(ours, batches.c.send_time <= now)
        .order_by(batches.c.position)
    ).all()
    for batch, leased_time in due:
        # Less often as an outage goes on, or copies would pile up in a queue that nobody reads.
        seconds = min(max((now - leased_time) / 10, LEASE_SECONDS), LONGEST_LEASE_SECONDS)
        connection.execute(sa.update(batches).where(batches.c.id == batch).values(send_time=now + seconds))
    return [batch for batch, _ in due]


def find(connection: sa.Connection, dataset: Dataset, batch: str) -> Batch:
    query = sa.select(batches).where(batches.c.id == batch, batches.c.dataset == dataset.id)
    if not batch.isalnum() or (row := connection.execute(query).first()) is None:
        raise Superseded("The batch is finished or withdrawn.")
    return Batch(*row)


def images_of(connection: sa.Connection, batch: Batch) -> pl.DataFrame:
    return fetch(connection, sa.select(images.c.image, images.c.marks).where(images.c.batch == batch.id))


def marks_of(connection: sa.Connection, dataset: Dataset, batch: Batch) -> pl.DataFrame:
    wanted = images_of(connection, batch).select("image", as_of=pl.lit(batch.position, pl.Int64))
    marks = marks_as_of(connection, dataset, wanted.clear() if batch.error else wanted, with_attributes=False)
    most = marks["image"].unique_counts().max()
    if isinstance(most, int) and most > MAX_MARKS_PER_IMAGE:
        raise InputError(
            f"The image has {most:,} marks, over the limit of {MAX_MARKS_PER_IMAGE:,}. "
            "Delete some of its submissions, or split the image."
        )
    return marks


def finish(connection: sa.Connection, dataset: Dataset, batch: Batch) -> None:
    """An image that was written to after the batch's position stays stale from there on."""
    is_current = images.c.position <= batch.position
    connection.execute(
        sa.update(images)
        .where(images.c.batch == batch.id)
        .values(
            batch=None,
            since=sa.case((~is_current, batch.position + 1)),
            since_time=sa.case((~is_current, batch.leased_time)),
            error=sa.case((is_current, batch.error)) if batch.error else None,
        )
    )
    connection.execute(sa.delete(batches).where(batches.c.id == batch.id))
    datasets.note_progress(connection, dataset)


def fail(connection: sa.Connection, dataset: Dataset, batch: Batch, cause: str) -> None:
    """Halve the batch. One image goes round once more as empty, which takes away what it contributed."""
    if batch.error:
        return
    names = images_of(connection, batch)["image"].sort()
    connection.execute(sa.delete(batches).where(batches.c.id == batch.id))
    half, error = len(names) // 2, json.dumps(cause) if len(names) == 1 else None
    for part in (names[:half], names[half:]):
        if len(part):
            _open(
                connection, dataset, part, position=batch.position, leased_time=batch.leased_time, error=error
            )


def parked(connection: sa.Connection, dataset: Dataset) -> dict[str, Any]:
    """Their `count`, and the first few `images`."""
    ours = (images.c.dataset == dataset.id, IS_PARKED)
    count = connection.execute(sa.select(sa.func.count()).select_from(images).where(*ours)).scalar_one()
    query = (
        sa.select(images.c.image, images.c.error).where(*ours).order_by(images.c.image).limit(_PARKED_SHOWN)
    )
    shown = [
        {"image": documents.shown_name(image), "cause": json.loads(error)}
        for image, error in (connection.execute(query) if count else ())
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


def _open(connection: sa.Connection, dataset: Dataset, names: pl.Series, **values: object) -> None:
    batch = uuid.uuid4().hex
    connection.execute(sa.insert(batches).values(id=batch, dataset=dataset.id, send_time=0, **values))
    leased = sa.update(images).where(images.c.dataset == dataset.id).values(batch=batch)
    execute_among(connection, leased, images.c.image, names)
