"""The worker, wired together."""

import warnings
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Any

from celery import bootsteps, signals
from celery.exceptions import SecurityWarning
from redis import Redis

from natvocab.rpc.queue import REDIS_TIMEOUTS, celery_app
from natvocab.rpc.server import Listen, running
from natvocab_worker.steps import Services
from natvocab_worker.tasks import register_tasks

# With a thread pool, Celery acknowledges and fetches only when its event loop wakes.
_WAKE_SECONDS = 0.05


def work(listen: Listen, *, redis: str, addresses: Mapping[str, str], threads: int) -> None:
    """Returns after Ctrl-C or SIGTERM, once the running steps are done."""
    app = celery_app(redis)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # keeps Celery from replacing our logs
    # Running as root is unwise with pickled messages. Ours are JSON.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    with closing(Services(addresses)) as services, running([], listen, healthy=False) as server:
        register_tasks(app, services, Redis.from_url(redis, **REDIS_TIMEOUTS))
        app.steps["consumer"].add(_while_consuming(server.set_healthy))
        app.Worker(
            pool_cls="threads",
            concurrency=threads,
            quiet=True,
            redirect_stdouts=False,
            without_gossip=True,
            without_heartbeat=True,
            without_mingle=True,
        ).start()


def _while_consuming(set_healthy: Callable[[bool], None]) -> type[bootsteps.StartStopStep]:
    class Health(bootsteps.StartStopStep):
        """The worker is healthy while it is connected to Redis."""

        requires = ("celery.worker.consumer.tasks:Tasks",)
        _waking: Any = None

        def start(self, parent: Any) -> None:
            self._waking = parent.timer.call_repeatedly(_WAKE_SECONDS, lambda: None)
            set_healthy(True)

        def stop(self, parent: Any) -> None:
            set_healthy(False)
            if self._waking:
                self._waking.cancel()

    return Health
