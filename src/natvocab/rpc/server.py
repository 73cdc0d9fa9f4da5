"""Running a gRPC server: health checks, reflection, metrics and a graceful stop."""

import ipaddress
import logging
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import Protocol

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection
from prometheus_client import start_http_server

from natvocab.errors import InputError
from natvocab.rpc.defaults import LOOPBACK, MAX_REQUEST_BYTES
from natvocab.rpc.interceptor import Interceptor
from natvocab.rpc.warming import one_process_at_a_time

log = logging.getLogger("natvocab.server")

# Threads start only when needed. A call that waits for a change holds one.
THREADS = 256
_GRACE_SECONDS = 10


@dataclass(frozen=True, kw_only=True)
class Listen:
    """Port 0 takes any free one. Without a metrics port, no metrics are served."""

    host: str = LOOPBACK
    port: int = 0
    metrics_port: int | None = None

    def __post_init__(self) -> None:
        if not is_loopback(self.host):
            raise InputError(
                f"Cannot listen on {self.host}: the services do not authenticate their callers.\n"
                f"Use {LOOPBACK}, and an SSH tunnel to reach it from elsewhere."
            )

    def address(self, port: int) -> str:
        return f"[{self.host}]:{port}" if ":" in self.host else f"{self.host}:{port}"


@dataclass(frozen=True)
class Running:
    address: str
    set_healthy: Callable[[bool], None]


class Warmable(Protocol):
    def warm(self) -> None: ...


@contextmanager
def running(servicers: Sequence[object], listen: Listen, *, healthy: bool = True) -> Iterator[Running]:
    """Serve subclasses of generated servicers. On leaving, calls in progress get time to finish."""
    server = grpc.server(
        ThreadPoolExecutor(THREADS),
        interceptors=[Interceptor()],
        # Left on, port sharing would let a second suite take half the calls of the first.
        options=[("grpc.max_receive_message_length", MAX_REQUEST_BYTES), ("grpc.so_reuseport", 0)],
    )
    names = [_register(servicer, server) for servicer in servicers]
    checks = health.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    reflection.enable_server_reflection([*names, health.SERVICE_NAME, reflection.SERVICE_NAME], server)

    def set_healthy(is_healthy: bool) -> None:
        status = health_pb2.HealthCheckResponse
        for name in (health.OVERALL_HEALTH, *names):
            checks.set(name, status.SERVING if is_healthy else status.NOT_SERVING)

    with ExitStack() as cleanup:
        cleanup.enter_context(serving_metrics(listen))
        with port_errors(listen.address(listen.port)):
            address = listen.address(server.add_insecure_port(listen.address(listen.port)))
        set_healthy(healthy)
        server.start()
        cleanup.callback(lambda: server.stop(_GRACE_SECONDS).wait())
        cleanup.callback(checks.enter_graceful_shutdown)
        log.info("Serving", extra={"address": address})
        yield Running(address, set_healthy)


@contextmanager
def serving_metrics(listen: Listen) -> Iterator[None]:
    with ExitStack() as cleanup:
        if listen.metrics_port is not None:
            with port_errors(listen.address(listen.metrics_port)):
                metrics, _ = start_http_server(listen.metrics_port, listen.host)
            cleanup.callback(metrics.server_close)
            cleanup.callback(metrics.shutdown)
        yield


def serve_stateless(servicer: Warmable, listen: Listen) -> None:
    with one_process_at_a_time():
        servicer.warm()
    with running([servicer], listen):
        wait_for_signal()


def wait_for_signal() -> None:
    """Return on Ctrl-C or SIGTERM."""
    signalled = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: signalled.set())
    # Handlers run in this thread, which a signal that lands on another does not wake.
    while not signalled.wait(0.2):
        pass
    log.info("Stopping")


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
            f"Cannot listen on {address}.\nStop what is using it, or choose another port."
        ) from None


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
