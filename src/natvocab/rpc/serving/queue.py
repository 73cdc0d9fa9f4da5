"""The Celery side of the pipeline: sending chains of tasks, and running a worker in a service's process."""

import os
import warnings
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from celery import Celery, bootsteps, chain, signals
from celery.exceptions import SecurityWarning

from natvocab.rpc.serving.redis_address import TIMEOUTS, VERIFIED, sentinels_in

QUEUE = "natvocab"
STEPS = ("read", "normalize", "cluster", "weigh", "apply", "resolve", "publish")

# The embedder has a queue to itself, so that no chain ever waits behind a network.
EMBEDDER_QUEUE = "natvocab-embedder"
SUGGEST_TASK = "natvocab.suggest"

# How long a chain may go unheard of before it is sent again.
LEASE_SECONDS = 5
# With a thread pool, Celery acknowledges and fetches only when its event loop wakes.
_WAKE_SECONDS = 0.05


def celery_app(redis_url: str) -> Celery:
    sentinels = sentinels_in(redis_url)
    # These are some other program's. Celery puts them above every setting, and has no switch for that.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    app = Celery(
        "natvocab", broker=";".join(sentinels.celery_urls) if sentinels else redis_url, set_as_current=False
    )
    transport = dict(TIMEOUTS)
    if sentinels:
        transport |= {"master_name": sentinels.master, "sentinel_kwargs": sentinels.options}
        app.conf.broker_use_ssl = sentinels.tls or None
    elif urlsplit(redis_url).scheme == "rediss":
        app.conf.broker_use_ssl = dict(VERIFIED)
    app.conf.update(
        task_default_queue=QUEUE,
        task_acks_late=True,
        task_ignore_result=True,
        task_publish_retry=False,
        # With emulated acknowledgements, a worker exits about every other time that Redis is killed.
        # Without them nothing is redelivered, which is the ledger's job anyway.
        broker_transport_options={"ack_emulation": False, **transport},
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        worker_enable_remote_control=False,
        worker_prefetch_multiplier=1,
    )
    return app


def task_name(step: str) -> str:
    return f"natvocab.{step}"


def send_chain(app: Celery, dataset: str, batch: str) -> None:
    steps = (app.signature(task_name(step), args=(dataset, batch), immutable=True) for step in STEPS)
    chain(*steps, app=app).apply_async()


def consume(
    app: Celery,
    queue: str,
    *,
    threads: int,
    on_connection: Callable[[bool], None],
    on_wake: Callable[[], None] = lambda: None,
) -> None:
    """Returns after Ctrl-C or SIGTERM, once the running tasks are done.

    `on_wake` is called many times a second, however busy the threads, while connected to Redis.
    """
    signals.setup_logging.connect(lambda **_: None, weak=False)  # keeps Celery from replacing our logs
    # Running as root is unwise with pickled messages. Ours are JSON.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    app.steps["consumer"].add(_while_consuming(on_connection, on_wake))
    app.Worker(
        queues=[queue],
        pool_cls="threads",
        concurrency=threads,
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    ).start()


def _while_consuming(
    on_connection: Callable[[bool], None], on_wake: Callable[[], None]
) -> type[bootsteps.StartStopStep]:
    class Consuming(bootsteps.StartStopStep):
        """Says whether the worker is connected to Redis."""

        requires = ("celery.worker.consumer.tasks:Tasks",)
        _waking: Any = None

        def start(self, parent: Any) -> None:
            self._waking = parent.timer.call_repeatedly(_WAKE_SECONDS, on_wake)
            on_connection(True)

        def stop(self, parent: Any) -> None:
            on_connection(False)
            if self._waking:
                self._waking.cancel()

    return Consuming
