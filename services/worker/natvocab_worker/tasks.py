"""A Celery task for each step. A message holds only the dataset's name and the batch's id."""

import logging
import time
from typing import Any

from celery import Celery, Task
from celery.exceptions import Ignore
from prometheus_client import Counter, Histogram
from redis import Redis, RedisError

from natvocab.errors import NatvocabError
from natvocab.rpc.errors import Superseded
from natvocab.rpc.serving.logs import current_batch
from natvocab.rpc.serving.queue import STEPS, task_name
from natvocab_worker.claims import Claims
from natvocab_worker.outputs import Outputs
from natvocab_worker.steps import Chain, Services

log = logging.getLogger("natvocab.worker")

_STEPS_RUN = Counter("natvocab_steps", "Finished steps.", ["step", "outcome"])
_SECONDS = Histogram("natvocab_step_seconds", "How long steps took.", ["step"])

# These bridge a restart. A longer outage is left to the ledger, which sends the chain again for ever.
_RETRIES = 4
_RETRY_SECONDS = 1


def register_tasks(app: Celery, services: Services, redis: Redis, claims: Claims) -> None:
    for step in STEPS:
        _register(app, step, services, redis, claims)


def _register(app: Celery, step: str, services: Services, redis: Redis, claims: Claims) -> None:
    @app.task(name=task_name(step), bind=True, max_retries=None, shared=False)
    def run(task: "Task[Any, None]", dataset: str, batch: str) -> None:
        current_batch.set(batch)
        started, outcome = time.perf_counter(), "failed"
        try:
            with claims.holding(batch, step):
                _run_once(step, services, Outputs(redis, batch), dataset, batch)
            outcome = "done"
        except Superseded:
            outcome = "superseded"
            raise Ignore from None
        except (NatvocabError, RedisError) as error:
            # A retry is a message, so it needs Redis.
            if task.request.retries < _RETRIES and not isinstance(error, RedisError):
                raise task.retry(countdown=_RETRY_SECONDS) from None
            log.warning("The batch waits to be sent again", extra={"step": step, "cause": str(error)})
            raise Ignore from None
        finally:
            seconds = time.perf_counter() - started
            _STEPS_RUN.labels(step, outcome).inc()
            _SECONDS.labels(step).observe(seconds)
            log.info("step", extra={"step": step, "outcome": outcome, "seconds": round(seconds, 4)})


def _run_once(step: str, services: Services, outputs: Outputs, dataset: str, batch: str) -> None:
    """A chain that is sent again passes over the steps that are done."""
    if outputs.has(step):
        return
    try:
        output = Chain(services, dataset, batch, outputs.get).run(step)
    except Superseded:
        outputs.clear()  # they hold marks, perhaps of a dataset that was deleted
        raise
    if step == STEPS[-1]:
        outputs.clear()
    else:
        outputs.put(step, output)
