"""What the commands of all the services share. Each setting is a flag or a NATVOCAB_ variable."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from natvocab.cli.options import Command, together
from natvocab.rpc.defaults import (
    DEFAULT_DATASET,
    DEFAULT_REDIS,
    EMBEDDER,
    GATEWAY,
    LOOPBACK,
    SERVICES,
    default_address,
    default_port,
)

if TYPE_CHECKING:
    from natvocab.rpc.server import Listen

PORT = click.IntRange(0, 65_535)
LOG_LEVELS = click.Choice(["debug", "info", "warning", "error"], case_sensitive=False)


def setting(flag: str, *, variable: str | None = None, **attributes: Any) -> Callable[[Command], Command]:
    """An option that can also be set in the environment: --batch-age as NATVOCAB_BATCH_AGE."""
    name = f"NATVOCAB_{variable or flag.removeprefix('--')}".upper().replace("-", "_")
    return click.option(flag, envvar=name, show_envvar=True, show_default=True, **attributes)


def server_options(service: str) -> Callable[[Command], Command]:
    """The arguments of `listening`."""
    port = default_port(service) if service in (*SERVICES, GATEWAY, EMBEDDER) else 0
    return together(
        setting("--host", default=LOOPBACK, help="The loopback address to listen on."),
        setting("--port", type=PORT, default=port, metavar="PORT", help="0 takes any free one."),
        setting("--metrics-port", type=PORT, metavar="PORT", help="Serve Prometheus metrics here."),
        setting("--log-level", type=LOG_LEVELS, default="info", help="`info` logs every call."),
    )  # fmt: skip


def listening(service: str, *, host: str, port: int, metrics_port: int | None, log_level: str) -> "Listen":
    """Start the logs, and check the address before anything slow is loaded."""
    from natvocab.rpc.logs import log_as_json
    from natvocab.rpc.server import Listen

    log_as_json(service, log_level)
    return Listen(host=host, port=port, metrics_port=metrics_port)


def _origin(context: click.Context, option: click.Parameter, url: str | None) -> str | None:
    if url and not re.fullmatch(r"https?://[^/?#@\s]+/?", url):
        raise click.BadParameter(
            "write a scheme and a host, with no path, such as https://labels.example.com."
        )
    return url and url.rstrip("/").lower()


console_url_option = setting(
    "--console-url", metavar="URL", callback=_origin, help="The console's address, if a proxy serves it."
)

redis_option = setting("--redis", default=DEFAULT_REDIS, metavar="URL", help="The Redis or Valkey server.")

# Kubernetes sets variables such as NATVOCAB_VOCAB_PORT for its Services, so ours end in _ADDRESS.
address_options = together(
    *(
        setting(f"--{service}", variable=f"{service}-address", default=default_address(service),
                metavar="HOST:PORT", help=f"The {service} service.")
        for service in SERVICES
    )
)  # fmt: skip

server_option = setting(
    "--server", default=default_address("vocab"), metavar="HOST:PORT", help="The vocab service."
)

dataset_option = setting(
    "--dataset", default=DEFAULT_DATASET, metavar="NAME", help="Any other must be created first."
)

# The arguments of `Client`.
client_options = together(server_option, dataset_option)
