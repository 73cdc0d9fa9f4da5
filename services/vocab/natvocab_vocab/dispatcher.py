"""Sends a chain for each batch of stale images, and sends it again until the batch is published."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from celery import Celery
from kombu.exceptions import OperationalError

from natvocab.errors import NatvocabError
from natvocab.rpc.queue import send_chain
from natvocab_vocab.state import State
from natvocab_vocab.store import datasets, ledger

log = logging.getLogger("natvocab.dispatcher")

# Without news, it looks this often for batches that have aged or whose chain has vanished.
_BUSY_SECONDS = 0.05
_IDLE_SECONDS = 1.0


def due_batches(state: State, now: float) -> list[tuple[str, str]] | None:
    """The dataset and id of each batch to send, or None if every dataset is up to date."""
    with state.database.reading() as connection:
        behind = datasets.every(connection, behind=True)
    due = []
    for name in (dataset.name for dataset in behind):
        with state.writing(name) as (connection, dataset):
            due += [(name, batch) for batch in ledger.lease(connection, dataset, state.limits, now)]
    return due if behind else None


@contextmanager
def dispatching(state: State, app: Celery) -> Iterator[None]:
    stopping = threading.Event()

    def run() -> None:
        while not stopping.is_set():
            state.work.clear()
            state.work.wait(_dispatch(state, app))

    thread = threading.Thread(target=run, name="dispatcher")
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        state.work.set()
        thread.join()


def _dispatch(state: State, app: Celery) -> float:
    """Gives the seconds to rest. Whatever fails here is safe in the ledger, and comes due again."""
    try:
        due = due_batches(state, time.time())
        for dataset, batch in due or ():
            send_chain(app, dataset, batch)
            log.info("Sent", extra={"dataset": dataset, "batch": batch})
    except (NatvocabError, OperationalError) as error:
        log.warning("Cannot send batches now", extra={"cause": str(error)})
    except Exception:
        log.exception("Cannot send batches")
    else:
        return _IDLE_SECONDS if due is None else _BUSY_SECONDS
    return _IDLE_SECONDS
