"""A Celery task for each step. A message holds only the dataset's name and the batch's id.

Handing a small batch from task to task costs more than its steps. So a task goes on with the next steps while
their outputs are small, and the rest of its chain passes over them.
"""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, cast

from celery import Celery, Task
from celery.exceptions import Ignore
from prometheus_client import Counter, Histogram
from redis import Redis, RedisError

from natvocab.errors import NatvocabError
from natvocab.rpc.errors import Superseded
from natvocab.rpc.serving.logs import current_batch
from natvocab.rpc.serving.queue import LEASE_SECONDS, STEPS, task_name
from natvocab_worker.steps import Chain, Services

_KEPT_SECONDS = 600
_SMALL_BYTES = 2**20
log = logging.getLogger("natvocab.worker")

_STEPS_RUN = Counter("natvocab_steps", "Finished steps.", ["step", "outcome"])
_SECONDS = Histogram("natvocab_step_seconds", "How long steps took.", ["step"])

# Retries outlast a service's restart. After a longer outage, the vocab service sends the chain again.
_RETRIES = 4
_RETRY_SECONDS = 1


class Claims:
    """Which steps are running. A slow chain is sent again, and its copy stops at the claim, to save the work.

    A claim lasts while `renew` is called, so a slow worker keeps its own and a dead one soon loses them.
    """

    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._held: set[str] = set()

    @contextmanager
    def holding(self, batch: str, step: str) -> Iterator[None]:
        key = f"natvocab:claim:{batch}:{step}"
        if not self._redis.set(key, b"", nx=True, ex=LEASE_SECONDS):
            raise Superseded("Another chain is running this step.")
        self._held.add(key)
        try:
            yield
        finally:
            self._held.discard(key)
            self._redis.delete(key)

    def renew(self) -> float:
        """Gives the seconds until it should be called again."""
        for key in self._held.copy():
            self._redis.expire(key, LEASE_SECONDS)
        return LEASE_SECONDS / 5


class Outputs:
    """Steps' outputs, kept in Redis under the batch's id once they are saved. Losing them costs only time."""

    def __init__(self, redis: Redis, batch: str) -> None:
        self._redis, self._key = redis, f"natvocab:batch:{batch}"
        self.unsaved: dict[str, bytes] = {}

    def has(self, step: str) -> bool:
        return bool(self._redis.hexists(self._key, step))

    def get(self, step: str) -> bytes | None:
        if step in self.unsaved:
            return self.unsaved[step]
        return cast(bytes | None, self._redis.hget(self._key, step))

    def save(self) -> None:
        together = self._redis.pipeline()
        for step, output in self.unsaved.items():
            together.hset(self._key, step, output)
        together.expire(self._key, _KEPT_SECONDS)
        together.execute()

    def clear(self) -> None:
        self._redis.delete(self._key)


def register_tasks(app: Celery, services: Services, redis: Redis, claims: Claims) -> None:
    for step in STEPS:
        _register(app, step, services, redis, claims)


def _register(app: Celery, step: str, services: Services, redis: Redis, claims: Claims) -> None:
    @app.task(name=task_name(step), bind=True, max_retries=None, shared=False)
    def run(task: "Task[Any, None]", dataset: str, batch: str) -> None:
        current_batch.set(batch)
        outputs = Outputs(redis, batch)
        try:
            with claims.holding(batch, step):
                if run_from(step, Chain(services, dataset, batch, outputs.get).run, outputs):
                    task.request.chain = None
        except Superseded:
            raise Ignore from None
        except (NatvocabError, RedisError) as error:
            # A retry is a message, so it needs Redis.
            if task.request.retries < _RETRIES and not isinstance(error, RedisError):
                raise task.retry(countdown=_RETRY_SECONDS) from None
            log.warning("The batch waits to be sent again", extra={"step": step, "cause": str(error)})
            raise Ignore from None


def run_from(first: str, run: Callable[[str], bytes], outputs: Outputs) -> bool:
    """Gives whether the batch is published. A step that is done is passed over."""
    if outputs.has(first):
        return False
    try:
        for step in STEPS[STEPS.index(first) :]:
            if sum(map(len, outputs.unsaved.values())) > _SMALL_BYTES:
                outputs.save()
                return False
            with _observed(step):
                outputs.unsaved[step] = run(step)
    except Superseded:
        outputs.clear()  # they hold marks, perhaps of a dataset that was deleted
        raise
    except NatvocabError:
        outputs.save()
        raise
    outputs.clear()
    return True


@contextmanager
def _observed(step: str) -> Iterator[None]:
    started, outcome = time.perf_counter(), "failed"
    try:
        yield
        outcome = "done"
    except Superseded:
        outcome = "superseded"
        raise
    finally:
        seconds = time.perf_counter() - started
        _STEPS_RUN.labels(step, outcome).inc()
        _SECONDS.labels(step).observe(seconds)
        log.info("step", extra={"step": step, "outcome": outcome, "seconds": round(seconds, 4)})
