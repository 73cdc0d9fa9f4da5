"""The worker, wired together."""

from collections.abc import Mapping
from contextlib import closing

from natvocab.rpc.serving.queue import QUEUE, celery_app, consume, redis_client
from natvocab.rpc.serving.repeating import repeating
from natvocab.rpc.serving.server import Listen, running
from natvocab_worker.claims import Claims
from natvocab_worker.liveness import Liveness
from natvocab_worker.steps import Services
from natvocab_worker.tasks import register_tasks


def work(
    listen: Listen, *, redis: str, addresses: Mapping[str, str], threads: int, hung_seconds: float
) -> None:
    """Returns after Ctrl-C or SIGTERM, once the running steps are done."""
    app, client = celery_app(redis), redis_client(redis)
    claims, liveness = Claims(client), Liveness(client, hung_seconds=hung_seconds)
    with (
        repeating("claims", claims.renew),
        repeating("liveness", liveness.excuse_outage),
        closing(Services(addresses, listen.security.credentials)) as services,
        running([], listen, healthy=False, is_alive=liveness.is_alive) as server,
    ):
        register_tasks(app, services, client, claims)
        consume(app, QUEUE, threads=threads, on_connection=server.set_healthy, on_wake=liveness.beat)
