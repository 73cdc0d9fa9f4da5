"""Running a Celery worker inside a service's process."""

import warnings
from collections.abc import Callable
from typing import Any

from celery import Celery, bootsteps, signals
from celery.exceptions import SecurityWarning

# With a thread pool, Celery acknowledges and fetches only when its event loop wakes.
_WAKE_SECONDS = 0.05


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
    class Connection(bootsteps.StartStopStep):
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

    return Connection
