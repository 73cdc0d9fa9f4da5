"""The service, wired together."""

import logging
import socket
import ssl
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

import uvicorn
from fastapi import FastAPI

from natvocab.errors import InputError
from natvocab.rpc.client import Client
from natvocab.rpc.security.authentication import Authenticator
from natvocab.rpc.security.credentials import Certificates, Tls
from natvocab.rpc.serving.server import (
    Listen,
    port_errors,
    remote_tokens,
    serving_health,
    serving_metrics,
    wait_for_signal,
)
from natvocab.vision.sources import DatasetSources, is_within_reach
from natvocab_gateway.app import create_app
from natvocab_gateway.connections import Registry
from natvocab_gateway.connectors.hosts import AllowedHosts
from natvocab_gateway.following import Follower
from natvocab_gateway.state import SecretLimits, State

log = logging.getLogger("natvocab.server")

_GRACE_SECONDS = 10
# How long to wait for the vocab service: a request until another replica answers, a reconciliation longer.
_PATIENCE_SECONDS, _LONG_PATIENCE_SECONDS = 1, 60
# Longer than proxies keep an idle connection, or one could send a request on a connection being closed.
_IDLE_SECONDS = 75
_SHORTEST_KEY = 32


@dataclass(frozen=True, kw_only=True)
class Options:
    connections_key: str = field(repr=False)
    console_url: str | None = None
    images: Sequence[str] = ()
    platform_hosts: Sequence[str] = ()
    trusted_proxies: Sequence[str] = ()

    def __post_init__(self) -> None:
        if len(self.connections_key) < _SHORTEST_KEY:
            raise InputError(
                f"NATVOCAB_CONNECTIONS_KEY takes at least {_SHORTEST_KEY} random characters, the same on "
                "every gateway.\nMake them with `openssl rand -hex 32`, and keep them."
            )


def serve(listen: Listen, options: Options) -> None:
    with running(listen, options):
        wait_for_signal()


@contextmanager
def running(listen: Listen, options: Options) -> Iterator[str]:
    """Gives the address. On leaving it drains, and then lets requests in progress finish."""
    app = create_app(console_url=options.console_url, authenticates=listen.security.authenticates)
    with ExitStack() as cleanup:
        state = app.state.gateway = cleanup.enter_context(_state(listen, options))
        cleanup.enter_context(serving_metrics(listen))
        with port_errors(listen.address(listen.port)):
            family = socket.AF_INET6 if ":" in listen.host else socket.AF_INET
            listener = cleanup.enter_context(socket.create_server((listen.host, listen.port), family=family))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address = listen.address(listener.getsockname()[1])
        server = _http_server(app, listen.security.tls, options.trusted_proxies)
        thread = threading.Thread(target=server.run, args=([listener],), name="http")
        health = cleanup.enter_context(
            serving_health(listen, is_alive=lambda: not thread.ident or thread.is_alive())
        )
        cleanup.enter_context(state.follower.following())
        thread.start()
        health.set_ready(True)
        log.info("Serving", extra={"address": address})
        try:
            yield address
        finally:
            health.drain()
            server.should_exit = True
            thread.join()


@contextmanager
def _state(listen: Listen, options: Options) -> Iterator[State]:
    security, vocab = listen.security, listen.vocab
    # Without tokens, whoever connects a platform is on this machine, and can call any address already.
    hosts = AllowedHosts(options.platform_hosts if security.authenticates or options.platform_hosts else None)
    with (
        Client(vocab, patience=_PATIENCE_SECONDS, credentials=security.credentials) as client,
        Client(vocab, patience=_LONG_PATIENCE_SECONDS, credentials=security.credentials) as patient,
        remote_tokens(vocab, security) as find_grant,
    ):
        registry = Registry(client, options.connections_key)
        yield State(
            authenticates=security.authenticates,
            client=client,
            authenticator=Authenticator(security, find_grant),
            secret_limits=SecretLimits(security),
            registry=registry,
            hosts=hosts,
            follower=Follower(registry, hosts, client=client, patient=patient),
            images=DatasetSources(
                [one for one in options.images if is_within_reach(one)], secured=security.authenticates
            ),
        )


def _http_server(app: FastAPI, tls: Tls, trusted_proxies: Sequence[str]) -> uvicorn.Server:
    logging.getLogger("uvicorn.access").disabled = True  # it would show Caesar's secret
    config = uvicorn.Config(
        app,
        log_config=None,
        lifespan="off",
        ws="none",
        forwarded_allow_ips=list(trusted_proxies),
        timeout_keep_alive=_IDLE_SECONDS,
        timeout_graceful_shutdown=_GRACE_SECONDS,
        ssl_certfile=tls.cert,
        ssl_keyfile=tls.key,
        ssl_context_factory=(lambda _, make: _renewing(make, Certificates(tls))) if tls.cert else None,
    )
    return uvicorn.Server(config)


def _renewing(make: Callable[[], ssl.SSLContext], certificates: Certificates) -> ssl.SSLContext:
    """Each new connection gets the certificate that is in the files then."""
    latest = first = make()

    def choose(connection: ssl.SSLSocket | ssl.SSLObject, *_: object) -> None:
        nonlocal latest
        if certificates.renew():
            latest = make()
        connection.context = latest

    first.sni_callback = choose
    return first
