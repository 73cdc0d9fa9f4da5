"""The worker, wired together."""

from collections.abc import Mapping
from contextlib import closing

from redis import Redis

from natvocab.rpc.consuming import consume
from natvocab.rpc.queue import QUEUE, REDIS_TIMEOUTS, celery_app
from natvocab.rpc.server import Listen, running
from natvocab_worker.steps import Services
from natvocab_worker.tasks import register_tasks


def work(listen: Listen, *, redis: str, addresses: Mapping[str, str], threads: int) -> None:
    """Returns after Ctrl-C or SIGTERM, once the running steps are done."""
    app = celery_app(redis)
    with closing(Services(addresses)) as services, running([], listen, healthy=False) as server:
        register_tasks(app, services, Redis.from_url(redis, **REDIS_TIMEOUTS))
        consume(app, QUEUE, threads=threads, on_connection=server.set_healthy)
