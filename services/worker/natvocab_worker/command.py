"""`natvocab worker`."""

from typing import Any

import click

from natvocab.cli.serving import address_options, listening, redis_option, server_options, setting
from natvocab.rpc.defaults import SERVICES


@click.command()
@redis_option
@address_options
@setting("--threads", type=click.IntRange(min=1), default=8, help="Steps run at once.")
@server_options("worker")
def worker(redis: str, threads: int, **options: Any) -> None:
    """Run batches of stale images through the services.

    Start as many as you like. A worker's own port only answers health checks.
    """
    addresses = {service: options.pop(service) for service in SERVICES}
    listen = listening("worker", vocab=addresses["vocab"], **options)
    from natvocab_worker.server import work

    work(listen, redis=redis, addresses=addresses, threads=threads)
