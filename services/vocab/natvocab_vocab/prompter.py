"""Asks the embedder for rounds of suggestions, on a thread and a queue that ingest does not share."""

from collections.abc import Iterator
from contextlib import contextmanager

from natvocab.rpc.serving.queue import EMBEDDER_QUEUE, SUGGEST_TASK, celery_app, redis_client
from natvocab.rpc.serving.repeating import repeating
from natvocab_vocab.state import State
from natvocab_vocab.store import datasets
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.review import suggestions

_LOOK_SECONDS = 1.0


def due_rounds(state: State, settled: set[Dataset] | None = None) -> list[str]:
    """`settled` remembers the datasets that need no round, which holds until their row changes."""
    settled = set() if settled is None else settled
    with state.database.reading() as connection:
        every = datasets.every(connection)
        due = [one for one in every if one not in settled and suggestions.last_round(connection, one).due]
    settled.clear()
    settled.update(set(every) - set(due))
    return [one.name for one in due]


@contextmanager
def prompting(state: State, redis_url: str) -> Iterator[None]:
    app, redis, settled = celery_app(redis_url), redis_client(redis_url), set[Dataset]()

    def prompt() -> float:
        """Nothing is added while a message waits, so an embedder that is slow or down builds no backlog."""
        if not redis.llen(EMBEDDER_QUEUE):
            for dataset in due_rounds(state, settled):
                app.send_task(SUGGEST_TASK, args=(dataset,), queue=EMBEDDER_QUEUE)
        return _LOOK_SECONDS

    with redis, repeating("prompter", prompt):
        yield
