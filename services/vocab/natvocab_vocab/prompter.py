"""Asks the embedder for rounds of suggestions, on a thread and a queue that ingest does not share."""

import logging
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

from celery import Celery
from kombu.exceptions import OperationalError
from redis import Redis, RedisError

from natvocab.errors import NatvocabError
from natvocab.rpc.queue import EMBEDDER_QUEUE, REDIS_TIMEOUTS, SUGGEST_TASK, celery_app
from natvocab_vocab.state import State
from natvocab_vocab.store import datasets, suggestions

log = logging.getLogger("natvocab.prompter")

_LOOK_SECONDS = 1.0


def due_rounds(state: State) -> list[str]:
    with state.database.reading() as connection:
        return [one.name for one in datasets.every(connection) if suggestions.last_round(connection, one).due]


@contextmanager
def prompting(state: State, redis_url: str) -> Iterator[None]:
    stopping = threading.Event()

    def run() -> None:
        app = celery_app(redis_url)
        with closing(Redis.from_url(redis_url, **REDIS_TIMEOUTS)) as redis:
            while not stopping.wait(_LOOK_SECONDS):
                _prompt(state, app, redis)

    thread = threading.Thread(target=run, name="prompter")
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


def _prompt(state: State, app: Celery, redis: Redis) -> None:
    """Nothing is added while a message waits, so an embedder that is slow or down builds no backlog."""
    try:
        if not redis.llen(EMBEDDER_QUEUE):
            for dataset in due_rounds(state):
                app.send_task(SUGGEST_TASK, args=(dataset,), queue=EMBEDDER_QUEUE)
    except (NatvocabError, OperationalError, RedisError) as error:
        log.warning("Cannot ask for suggestions now", extra={"cause": str(error)})
