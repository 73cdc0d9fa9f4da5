"""Puts work on the queues: a chain for each batch until it is published, and rounds of suggestions."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from redis import ResponseError

from natvocab.rpc.errors import Busy, NotFound
from natvocab.rpc.serving.queue import (
    EMBEDDER_QUEUE,
    QUEUE,
    SUGGEST_TASK,
    celery_app,
    send_chain,
)
from natvocab.rpc.serving.redis_address import check_redis, redis_client
from natvocab.rpc.serving.repeating import repeating
from natvocab_vocab.api.suggestions import last_round
from natvocab_vocab.state import State
from natvocab_vocab.store import datasets
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.stream import ledger

log = logging.getLogger("natvocab.dispatcher")

# How often it looks for batches that have aged or whose chain has vanished, if no write wakes it sooner.
_BUSY_SECONDS = 0.05
_IDLE_SECONDS = 1.0
# Work waits in the ledger, not in Redis. In a long queue leases would run out, and be sent again.
_LONG_QUEUE = 8
# A dataset that is locked for long, as while it is deleted, must not hold up the others.
_LOCK_SECONDS = 1.0


def due_batches(state: State, now: float, *, after: str = "") -> list[tuple[str, str]] | None:
    """The dataset and id of each batch to send, or None if every dataset is up to date.

    Only a few datasets are served, beginning with the first whose name comes `after` that one.
    """
    with state.database.reading() as connection:
        behind = ledger.behind(connection, state.limits, now)
    ready = sorted((name for name in behind if behind[name]), key=lambda name: (name <= after, name))
    due = []
    for name in ready[:_LONG_QUEUE]:
        turn = state.writing(name, patience=_LOCK_SECONDS, work="lease")
        with suppress(Busy, NotFound), turn as (connection, dataset):
            due += [(name, batch) for batch in ledger.lease(connection, dataset, state.limits, now)]
    return due if behind else None


@contextmanager
def dispatching(state: State, redis_url: str) -> Iterator[None]:
    app, redis, last = celery_app(redis_url), redis_client(redis_url), ""

    def dispatch() -> float:
        """Whatever fails here is safe in the ledger, and comes due again."""
        nonlocal last
        try:
            if redis.llen(QUEUE) >= _LONG_QUEUE:
                return _BUSY_SECONDS
        except ResponseError:
            check_redis(redis_url)  # for a plain cause, if the server was away when this service started
            raise
        due = due_batches(state, time.time(), after=last)
        for last, batch in due or ():
            send_chain(app, last, batch)
            log.info("Sent", extra={"dataset": last, "batch": batch})
        return _IDLE_SECONDS if due is None else _BUSY_SECONDS

    with redis, repeating("dispatcher", dispatch, state.work), state.presence.watching(redis):
        yield


def due_rounds(state: State, settled: set[Dataset] | None = None) -> list[str]:
    """`settled` remembers the datasets that need no round, which holds until their row changes."""
    settled = set() if settled is None else settled
    with state.database.reading() as connection:
        every = datasets.every(connection)
        due = [one for one in every if one not in settled and last_round(connection, one).due]
    settled.clear()
    settled.update(set(every) - set(due))
    return [one.name for one in due]


@contextmanager
def requesting_suggestions(state: State, redis_url: str) -> Iterator[None]:
    """On a thread and a queue of their own, so that they never hold up batches."""
    app, redis, settled = celery_app(redis_url), redis_client(redis_url), set[Dataset]()

    def request() -> float:
        """Nothing is added while a message waits, so an embedder that is slow or down builds no backlog."""
        if not redis.llen(EMBEDDER_QUEUE):
            for dataset in due_rounds(state, settled):
                app.send_task(SUGGEST_TASK, args=(dataset,), queue=EMBEDDER_QUEUE)
        return _IDLE_SECONDS

    with redis, repeating("suggestions", request):
        yield
