"""What the commands of all the services share. Each setting is a flag or a NATVOCAB_ variable."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from natvocab.cli.options.kinds import PATH, Command, secret, setting, together
from natvocab.rpc.defaults import (
    DEFAULT_HUNG_SECONDS,
    DEFAULT_RATE_LIMIT,
    DEFAULT_REDIS,
    EMBEDDER,
    GATEWAY,
    LOOPBACK,
    SERVICES,
    default_address,
    default_port,
)

if TYPE_CHECKING:
    from natvocab.rpc.serving.server import Listen, Warmable

PORT = click.IntRange(0, 65_535)
LOG_LEVELS = click.Choice(["debug", "info", "warning", "error"], case_sensitive=False)

plaintext_option = setting(
    "--plaintext", is_flag=True, help="Do without TLS beyond loopback, as inside a mesh."
)


def server_options(service: str) -> Callable[[Command], Command]:
    """The arguments of `listening`."""
    port = default_port(service) if service in (*SERVICES, GATEWAY, EMBEDDER) else 0
    return together(
        setting("--host", default=LOOPBACK, metavar="HOST",
                help="Where to listen. Beyond loopback it takes a token."),
        setting("--port", type=PORT, default=port, metavar="PORT", help="0 takes any free one."),
        setting("--metrics-port", type=PORT, metavar="PORT", help="Serve Prometheus metrics here."),
        setting("--health-port", type=PORT, metavar="PORT", help="Serve health checks here, without TLS."),
        setting("--status-host", metavar="HOST", help="Where those two ports listen, if not on --host."),
        setting("--drain-seconds", type=click.FloatRange(0, 600), default=0, metavar="SECONDS",
                help="On a stop, go on serving this long while not ready."),
        setting("--log-level", type=LOG_LEVELS, default="info", help="`info` logs every call."),
        secret("service-token", help="The secret that all the processes share. It turns authentication on."),
        setting("--rate-limit", type=click.IntRange(0, 1_000_000), default=DEFAULT_RATE_LIMIT, metavar="N",
                help="Calls a second for each token. 0 is no limit."),
        setting("--tls-cert", type=PATH, metavar="FILE", help="This process's certificate. It turns TLS on."),
        setting("--tls-key", type=PATH, metavar="FILE", help="The certificate's key."),
        setting("--tls-ca", type=PATH, metavar="FILE", help="Whose certificates to trust."),
        setting("--tls-name", metavar="NAME", help="Expect this name in the other services' certificates."),
        setting("--mutual-tls", is_flag=True, help="Demand a certificate of gRPC clients."),
        plaintext_option,
    )  # fmt: skip


def listening(
    service: str, *, log_level: str, service_token: str | None, admin_token: str | None = None,
    rate_limit: float, mutual_tls: bool, plaintext: bool, **options: Any,
) -> "Listen":  # fmt: skip
    """Start the logs, and check the address, tokens and certificates before anything slow is loaded."""
    from natvocab.rpc.security.credentials import Tls
    from natvocab.rpc.security.settings import Security, split_tokens
    from natvocab.rpc.serving.logs import log_as_json
    from natvocab.rpc.serving.server import Listen

    log_as_json(service, log_level)
    tls = Tls(
        plaintext=plaintext, **{name: options.pop(f"tls_{name}") for name in ("cert", "key", "ca", "name")}
    )
    security = Security(
        service_tokens=split_tokens(service_token),
        admin_tokens=split_tokens(admin_token),
        tls=tls,
        mutual_tls=mutual_tls,
        rate_limit=rate_limit,
    )
    return Listen(security=security, **options)


def _origin(context: click.Context, option: click.Parameter, url: str | None) -> str | None:
    if url and not re.fullmatch(r"https?://[^/?#@\s]+/?", url):
        raise click.BadParameter(
            "write a scheme and a host, with no path, such as https://labels.example.com."
        )
    return url and url.rstrip("/").lower()


console_url_option = setting(
    "--console-url", metavar="URL", callback=_origin, help="The console's address, if a proxy serves it."
)

hung_option = setting("--hung-seconds", type=click.FloatRange(min=1), default=DEFAULT_HUNG_SECONDS,
                      metavar="SECONDS", help="A process that stands still this long is hung.")  # fmt: skip

redis_option = setting(
    "--redis",
    default=DEFAULT_REDIS,
    metavar="URL",
    help="The Redis or Valkey server, or redis+sentinel://HOST,HOST/MASTER.",
)

# Kubernetes sets variables such as NATVOCAB_VOCAB_PORT for its Services, so ours end in _ADDRESS.
address_options = together(
    *(
        setting(f"--{service}", variable=f"{service}-address", default=default_address(service),
                metavar="HOST:PORT", help=f"The {service} service.")
        for service in SERVICES
    )
)  # fmt: skip

vocab_option = setting("--vocab", variable="vocab-address", default=default_address("vocab"),
                       metavar="HOST:PORT", help="The vocab service, which also checks tokens.")  # fmt: skip


def stateless_command(load: Callable[[], "Warmable"]) -> click.Command:
    """`natvocab serve NAME`, from a function of that name which imports the servicer and returns it."""
    name = load.__name__
    example = f"\b\nExample:\n  natvocab serve {name} --port {default_port(name)}"

    @click.command(name, help=f"{load.__doc__}\n\n{example}")
    @vocab_option
    @server_options(name)
    def serve(**options: Any) -> None:
        listen = listening(name, **options)
        from natvocab.rpc.serving.server import serve_stateless

        serve_stateless(load(), listen)

    return serve
