"""Running a gRPC server: warming up, security, health checks, reflection, metrics and a graceful stop."""

import fcntl
import gc
import logging
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Protocol, get_args

import grpc
from grpc_health.v1.health import SERVICE_NAME as HEALTH_SERVICE
from grpc_reflection.v1alpha import reflection
from prometheus_client import start_http_server

from natvocab.errors import InputError
from natvocab.rpc.channels import KEEPALIVE, natvocab_errors, open_channel
from natvocab.rpc.defaults import LOOPBACK, MAX_REQUEST_BYTES, default_address, joined_address
from natvocab.rpc.security.authentication import Authenticator, FindToken
from natvocab.rpc.security.calls import THREADS, OpenCalls
from natvocab.rpc.security.credentials import Certificates, Tls
from natvocab.rpc.security.settings import Security
from natvocab.rpc.serving.health import Health
from natvocab.rpc.serving.interceptor import Interceptor
from natvocab.settings import Method
from natvocab.v1 import common_pb2 as pb
from natvocab.v1.tokens_pb2 import FindTokenRequest, Token
from natvocab.v1.tokens_pb2_grpc import TokensServiceStub

log = logging.getLogger("natvocab.server")

# An older connection takes no new calls, so its client looks for new replicas. Its open calls go on.
CONNECTION_SECONDS = 60
_GRACE_SECONDS = 10
_FIND_SECONDS = 10
_PROBE_BYTES = 1024
_OBJECTS_PER_COLLECTION = 20_000
# Left on, port sharing would let a second suite take half the calls of the first.
_OWN_PORT = ("grpc.so_reuseport", 0)

# What a service computes before it says that it is ready, so that its kernels and indexes are loaded:
# clicks and boxes, with a word that is ambiguous, one that is misspelt, one that is unknown, and an idiom.
TEXTS = ("mouse", "rodent", "black mouze", "qwxzzy", "blue jeans")
SAMPLE = [
    pb.Submission(image=image, annotator=text, marks=[mark])
    for text in TEXTS
    for image, mark in (
        ("clicks", pb.Mark(text=text, x=0.5, y=0.5)),
        ("boxes", pb.Mark(text=text, x_min=0.1, y_min=0.1, x_max=0.4, y_max=0.4)),
    )
]
RECIPES = [pb.Recipe(settings=pb.Settings(method=method)) for method in get_args(Method)]


@dataclass(frozen=True, kw_only=True)
class Listen:
    """Port 0 takes any free one, and a port of None is not opened. `vocab` is asked about callers' tokens."""

    host: str = LOOPBACK
    port: int = 0
    metrics_port: int | None = None
    health_port: int | None = None
    status_host: str | None = None  # of those two ports, if it is not `host`
    drain_seconds: float = 0
    vocab: str = default_address("vocab")
    security: Security = field(default_factory=Security)

    def __post_init__(self) -> None:
        for host in (self.host, self.status_host or self.host):
            self.security.check_host(host)

    def address(self, port: int) -> str:
        return joined_address(self.host, port)


@dataclass(frozen=True)
class Running:
    address: str
    set_healthy: Callable[[bool], None]
    drain: Callable[[], None]


class Warmable(Protocol):
    def warm(self) -> None: ...


@contextmanager
def running(
    servicers: Sequence[object],
    listen: Listen,
    *,
    healthy: bool = True,
    is_alive: Callable[[], bool] = lambda: True,
    find_token: FindToken | None = None,
) -> Iterator[Running]:
    """Serve subclasses of generated servicers. On leaving it drains, and then lets open calls finish."""
    with ExitStack() as cleanup:
        find_token = find_token or cleanup.enter_context(remote_tokens(listen.vocab, listen.security))
        calls = OpenCalls(Authenticator(listen.security, find_token))
        cleanup.enter_context(calls.cancelling())
        server = _server(calls)
        names = [_register(servicer, server) for servicer in servicers]
        reflection.enable_server_reflection([*names, HEALTH_SERVICE, reflection.SERVICE_NAME], server)
        cleanup.enter_context(serving_metrics(listen))
        health = cleanup.enter_context(serving_health(listen, names, is_alive=is_alive))
        health.add_to(server)
        address = _bind(server, listen)
        server.start()
        health.set_ready(healthy)
        cleanup.callback(lambda: server.stop(_GRACE_SECONDS).wait())
        cleanup.callback(health.drain)
        log.info("Serving", extra={"address": address})
        yield Running(address, health.set_ready, health.drain)


@contextmanager
def serving_health(
    listen: Listen, names: Sequence[str] = (), *, is_alive: Callable[[], bool] = lambda: True
) -> Iterator[Health]:
    """Not ready at first. The port has no TLS, which the kubelet's probes lack, and threads of its own."""
    health = Health(names, is_alive=is_alive, drain_seconds=listen.drain_seconds)
    with ExitStack() as cleanup:
        if listen.health_port is not None:
            options = [("grpc.max_receive_message_length", _PROBE_BYTES), _OWN_PORT]
            server = grpc.server(ThreadPoolExecutor(8), options=options)
            health.add_to(server)
            with port_errors(
                address := joined_address(listen.status_host or listen.host, listen.health_port)
            ):
                server.add_insecure_port(address)
            server.start()
            cleanup.callback(lambda: server.stop(0).wait())
        yield health


@contextmanager
def serving_metrics(listen: Listen) -> Iterator[None]:
    with ExitStack() as cleanup:
        if listen.metrics_port is not None:
            host = listen.status_host or listen.host
            with port_errors(joined_address(host, listen.metrics_port)):
                metrics, _ = start_http_server(listen.metrics_port, host)
            cleanup.callback(metrics.server_close)
            cleanup.callback(metrics.shutdown)
        yield


def serve_stateless(servicer: Warmable, listen: Listen) -> None:
    warm_up(servicer.warm)
    with running([servicer], listen):
        wait_for_signal()


def warm_up(warm: Callable[[], None]) -> None:
    """One process at a time, so that on a first run each kernel is compiled once."""
    with Path(__file__).open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        warm()
    # What is loaded by now stays, and a batch's many rows would have the collector walk it again and again.
    gc.freeze()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)


def wait_for_signal() -> None:
    """Return on Ctrl-C or SIGTERM."""
    signalled = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: signalled.set())
    # Handlers run in this thread, which a signal that lands on another does not wake.
    while not signalled.wait(0.2):
        pass
    log.info("Stopping")


def _server(calls: OpenCalls) -> grpc.Server:
    options = [
        ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
        ("grpc.max_connection_age_ms", int(CONNECTION_SECONDS * 1000)),
        ("grpc.http2.min_ping_interval_without_data_ms", 1_000),
        ("grpc.server_handshake_timeout_ms", 20_000),
        *KEEPALIVE,
        _OWN_PORT,
    ]
    return grpc.server(ThreadPoolExecutor(THREADS), interceptors=[Interceptor(calls)], options=options)


def _bind(server: grpc.Server, listen: Listen) -> str:
    address, security = listen.address(listen.port), listen.security
    with port_errors(address):
        if security.tls.cert:
            credentials = _server_credentials(security.tls, mutual=security.mutual_tls)
            return listen.address(server.add_secure_port(address, credentials))
        return listen.address(server.add_insecure_port(address))


def _register(servicer: object, server: grpc.Server) -> str:
    generated = type(servicer).__mro__[-2]
    getattr(import_module(generated.__module__), f"add_{generated.__name__}_to_server")(servicer, server)
    return f"natvocab.v1.{generated.__name__.removesuffix('Servicer')}"


@contextmanager
def port_errors(address: str) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError):
        raise InputError(
            f"Cannot listen on {address}.\nStop what is using it, or choose another port or host."
        ) from None


def _server_credentials(tls: Tls, *, mutual: bool) -> grpc.ServerCredentials:
    """Each new connection gets the certificate that is in the files then."""
    certificates = Certificates(tls)

    def configuration() -> grpc.ServerCertificateConfiguration:
        ca, key, cert = certificates.pems
        assert key and cert
        return grpc.ssl_server_certificate_configuration([(key, cert)], ca if mutual else None)

    return grpc.dynamic_ssl_server_credentials(
        configuration(),
        lambda: configuration() if certificates.renew() else None,  # type: ignore[arg-type,return-value]
        require_client_authentication=mutual,
    )


@contextmanager
def remote_tokens(vocab: str, security: Security) -> Iterator[FindToken]:
    """Look tokens up at the vocab service."""

    def find(digest: str) -> Token | None:
        with natvocab_errors(vocab):
            answer = stub.FindToken(FindTokenRequest(digest=digest), timeout=_FIND_SECONDS)
        return answer.token if answer.HasField("token") else None

    with open_channel(vocab, security.credentials) as channel:
        stub = TokensServiceStub(channel)
        yield find
