"""The worker, wired together."""

import time
from collections.abc import Mapping
from contextlib import ExitStack, closing
from functools import partial

from redis import Redis, RedisError

from natvocab.rpc.serving.health import probe_on
from natvocab.rpc.serving.presence import ANSWER_SECONDS, STAGES, WORKER, vouching
from natvocab.rpc.serving.queue import QUEUE, celery_app, consume
from natvocab.rpc.serving.redis_address import check_redis, redis_client
from natvocab.rpc.serving.repeating import repeating
from natvocab.rpc.serving.server import Listen, running
from natvocab_worker.steps import Services
from natvocab_worker.tasks import Claims, register_tasks

_LOOK_SECONDS = 1


class Liveness:
    """Whether the worker hangs: its event loop has stood still for `hung_seconds`.

    A restart does not help while Redis is away, so only the time in which Redis answers counts.
    """

    def __init__(self, redis: Redis, *, hung_seconds: float) -> None:
        self._redis, self._hung_seconds = redis, hung_seconds
        self.beat()

    def beat(self) -> None:
        self._last = time.monotonic()

    def still_seconds(self) -> float:
        return time.monotonic() - self._last

    def is_alive(self) -> bool:
        return self.still_seconds() < self._hung_seconds

    def beat_if_redis_is_down(self) -> float:
        """For a thread of its own, since a probe cannot wait for a ping. Gives the seconds to rest."""
        try:
            self._redis.ping()
        except RedisError:
            self.beat()
        return _LOOK_SECONDS


def work(
    listen: Listen, *, redis: str, addresses: Mapping[str, str], threads: int, hung_seconds: float
) -> None:
    """Returns after Ctrl-C or SIGTERM, once the running steps are done."""
    check_redis(redis)
    app, client = celery_app(redis), redis_client(redis)
    claims, liveness = Claims(client), Liveness(client, hung_seconds=hung_seconds)
    with (
        repeating("claims", claims.renew),
        repeating("liveness", liveness.beat_if_redis_is_down),
        closing(Services(addresses, listen.security.credentials)) as services,
        running([], listen, healthy=False, is_alive=liveness.is_alive) as server,
        vouching(client, WORKER, lambda: liveness.still_seconds() < ANSWER_SECONDS),
        ExitStack() as probes,
    ):
        for stage in STAGES:
            is_up = partial(probe_on, services.channels[stage], seconds=ANSWER_SECONDS)
            probes.enter_context(vouching(client, stage, is_up))
        register_tasks(app, services, client, claims)
        consume(app, QUEUE, threads=threads, on_connection=server.set_healthy, on_wake=liveness.beat)
