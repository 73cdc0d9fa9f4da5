"""`natvocab worker`."""

from typing import Any

import click

from natvocab.cli.options.kinds import setting
from natvocab.cli.options.services import (
    address_options,
    hung_option,
    listening,
    redis_option,
    server_options,
)
from natvocab.rpc.defaults import SERVICES


@click.command()
@redis_option
@address_options
@setting("--threads", type=click.IntRange(min=1), default=8, metavar="N", help="Steps run at once.")
@hung_option
@server_options("worker")
def worker(redis: str, threads: int, hung_seconds: float, **options: Any) -> None:
    """Run batches of stale images through the services.

    Start as many as you like. A worker's own port only answers health checks.

    \b
    Example:
      natvocab worker --redis redis://localhost:6379
    """
    addresses = {service: options.pop(service) for service in SERVICES}
    listen = listening("worker", vocab=addresses["vocab"], **options)
    from natvocab_worker.server import work

    work(listen, redis=redis, addresses=addresses, threads=threads, hung_seconds=hung_seconds)
