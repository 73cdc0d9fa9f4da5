"""The state of all datasets at once, in a few queries whose cost does not grow with the corpus."""

import sqlalchemy as sa

from natvocab_vocab.limits import Limits
from natvocab_vocab.store.schema import IS_PARKED, IS_WAITING, datasets, images
from natvocab_vocab.store.stream import ledger

# A new epoch makes every image stale, so counting stops here.
MOST_COUNTED = 50_000

_SIZE = {
    "postgresql": sa.text("SELECT pg_database_size(current_database())"),
    "sqlite": sa.text("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"),
}


def read(connection: sa.Connection, limits: Limits, now: float) -> dict[str, float]:
    backlog, is_recomputing = (
        datasets.c.position - datasets.c.reflected,
        datasets.c.served != datasets.c.epoch,
    )
    every, recomputing, full, written, oldest = connection.execute(
        sa.select(
            sa.func.count(),
            sa.func.count().filter(is_recomputing),
            sa.func.count().filter(backlog > limits.backlog_points),
            sa.func.sum(backlog),
            sa.func.min(sa.case((sa.and_(backlog > 0, ~is_recomputing), ledger.waiting_since()))),
        ).select_from(datasets)
    ).one()
    stale, stale_points = _some_images(connection, IS_WAITING, images.c.since)
    return {
        # A new epoch's work is not written, so it shows only in the images.
        "backlog_points": max(int(written or 0), stale_points),
        "stale_images": stale,
        "oldest_stale_seconds": max(now - (oldest or now), 0),
        "parked_images": _some_images(connection, IS_PARKED, images.c.error)[0],
        "datasets": every,
        "recomputing_datasets": recomputing,
        "full_datasets": full,
        "database_bytes": connection.execute(_SIZE[connection.dialect.name]).scalar_one(),
    }


def _some_images(
    connection: sa.Connection, condition: sa.TextClause, indexed: sa.ColumnElement[object]
) -> tuple[int, int]:
    """How many, and their marks. The order keeps the planner to the condition's partial index."""
    query = sa.select(images.c.marks).where(condition).order_by(images.c.dataset, indexed)
    some = query.limit(MOST_COUNTED).subquery()
    count, marks = connection.execute(sa.select(sa.func.count(), sa.func.sum(some.c.marks))).one()
    return count, int(marks or 0)
