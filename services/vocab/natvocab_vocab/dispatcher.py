"""Sends a chain for each batch of stale images, and sends it again until the batch is published."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from natvocab.rpc.errors import Busy, NotFound
from natvocab.rpc.serving.queue import QUEUE, celery_app, redis_client, send_chain
from natvocab.rpc.serving.repeating import repeating
from natvocab_vocab.state import State
from natvocab_vocab.store.stream import ledger

log = logging.getLogger("natvocab.dispatcher")

# Without news, it looks this often for batches that have aged or whose chain has vanished.
_BUSY_SECONDS = 0.05
_IDLE_SECONDS = 1.0
# Work waits in the ledger, not in Redis. In a long queue leases would run out, and copies lengthen it more.
_LONG_QUEUE = 8
# A dataset that is locked for long, as while it is deleted, must not hold up the others.
_LOCK_SECONDS = 1.0


def due_batches(state: State, now: float, *, after: str = "") -> list[tuple[str, str]] | None:
    """The dataset and id of each batch to send, or None if every dataset is up to date.

    Only a few datasets get a turn, beginning with the first whose name comes `after` that one.
    """
    with state.database.reading() as connection:
        behind = ledger.behind(connection, state.limits, now)
    ready = sorted((name for name in behind if behind[name]), key=lambda name: (name <= after, name))
    due = []
    for name in ready[:_LONG_QUEUE]:
        with suppress(Busy, NotFound), state.writing(name, patience=_LOCK_SECONDS) as (connection, dataset):
            due += [(name, batch) for batch in ledger.lease(connection, dataset, state.limits, now)]
    return due if behind else None


@contextmanager
def dispatching(state: State, redis_url: str) -> Iterator[None]:
    app, redis, last = celery_app(redis_url), redis_client(redis_url), ""

    def dispatch() -> float:
        """Whatever fails here is safe in the ledger, and comes due again."""
        nonlocal last
        if redis.llen(QUEUE) >= _LONG_QUEUE:
            return _BUSY_SECONDS
        due = due_batches(state, time.time(), after=last)
        for last, batch in due or ():
            send_chain(app, last, batch)
            log.info("Sent", extra={"dataset": last, "batch": batch})
        return _IDLE_SECONDS if due is None else _BUSY_SECONDS

    with redis, repeating("dispatcher", dispatch, state.work):
        yield
