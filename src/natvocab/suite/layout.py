"""The processes of `natvocab up`, their ports and how they find each other."""

import os
import shutil
import socket
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from natvocab.errors import InputError
from natvocab.rpc.defaults import DEFAULT_HUNG_SECONDS, EMBEDDER, GATEWAY, LOOPBACK, SERVICES, joined_address
from natvocab.rpc.security.credentials import is_loopback
from natvocab.suite.secrets import ADMIN_TOKEN, Secrets

REDIS, REDIS_LOG = "redis", "redis.log"


@dataclass(frozen=True)
class Part:
    """Settings travel in `environment`, where other users cannot see the passwords in them."""

    name: str
    command: Sequence[str]
    port: int
    metrics_port: int | None = None
    health_port: int | None = None
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)
    host: str = LOOPBACK

    @property
    def address(self) -> str:
        """Where this machine reaches it."""
        return _address(self.host, self.port)


def lay_out(
    data: Path,
    *,
    port: int,
    database: str | None,
    redis: str | None,
    workers: int,
    log_level: str,
    images: Sequence[str] = (),
    host: str = LOOPBACK,
    secure: bool = False,
    hung_seconds: float = DEFAULT_HUNG_SECONDS,
) -> list[Part]:
    """The services take the first ports, then workers, Redis, metrics and health checks.

    `images` brings the embedder. Only the vocab service and the gateway listen on `host`.
    """
    secrets, hosts = Secrets(data), defaultdict(lambda: LOOPBACK, {"vocab": host, GATEWAY: host})
    secure |= secrets.ran_secured() or not is_loopback(host) or bool(os.environ.get("NATVOCAB_SERVICE_TOKEN"))
    ports = count(port)
    names = [
        *SERVICES,
        GATEWAY,
        *[EMBEDDER] * bool(images),
        *(f"worker-{number + 1}" for number in range(workers)),
    ]
    own = {name: next(ports) for name in names}
    broker = []
    if not redis:
        password, settings = secrets.redis() if secure else ("", None)
        broker = [_redis(data, next(ports), settings)]
        redis = f"redis://{f':{password}@' * secure}{broker[0].address}"
    metrics, health = ({name: next(ports) for name in names} for _ in range(2))
    shared = {
        # By default glibc keeps what each thread has freed apart, which adds up over dozens of threads.
        "MALLOC_ARENA_MAX": "2",
        "NATVOCAB_STATUS_HOST": LOOPBACK,
        "NATVOCAB_LOG_LEVEL": log_level,
        "NATVOCAB_REDIS": redis,
        "NATVOCAB_HUNG_SECONDS": str(hung_seconds),
        **{
            f"NATVOCAB_{service.upper()}_ADDRESS": _address(hosts[service], own[service])
            for service in SERVICES
        },
    }
    private = {
        "vocab": {"NATVOCAB_DATABASE": database or str(data / "natvocab.db")},
        GATEWAY: secrets.variable("NATVOCAB_CONNECTIONS_KEY", "connections.key"),
    }
    if secure:
        shared |= secrets.service_token() | secrets.tls(host)
        private["vocab"] |= secrets.variable("NATVOCAB_ADMIN_TOKEN", ADMIN_TOKEN)
    elif not os.environ.get("NATVOCAB_TLS_CERT"):  # these may be set for a client of some other server
        shared |= {"NATVOCAB_TLS_CA": "", "NATVOCAB_TLS_NAME": ""}
    sources = [f"--images={source}" for source in images]
    gateway = f"--gateway={_address(hosts[GATEWAY], own[GATEWAY])}"
    flags = {"vocab": ["--suggest"], GATEWAY: sources, EMBEDDER: [*sources, gateway]} if images else {}
    return broker + [
        Part(
            name,
            # -P, since a folder named natvocab in the working directory would hide the package.
            [sys.executable, "-P", "-m", "natvocab", "serve", name.partition("-")[0],
             "--host", hosts[name], "--port", str(own[name]), "--metrics-port", str(metrics[name]),
             "--health-port", str(health[name]), *flags.get(name, ())],
            own[name],
            metrics[name],
            health[name],
            shared | private.get(name, {}),
            hosts[name],
        )
        for name in names
    ]  # fmt: skip


def check_ports(parts: Sequence[Part]) -> None:
    ports = sorted(
        port for part in parts for port in (part.port, part.metrics_port, part.health_port) if port
    )
    for port in ports:
        try:
            socket.create_server((LOOPBACK, port)).close()
        except OSError as error:
            raise InputError(
                f"Cannot listen on port {port}: {os.strerror(error.errno or 0).lower()}.\n"
                f"The suite takes {len(ports)} ports in a row. Choose where they start with --port."
            ) from None


def _address(host: str, port: int) -> str:
    return joined_address({"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host), port)


def _redis(data: Path, port: int, file: Path | None) -> Part:
    server = shutil.which("redis-server") or shutil.which("valkey-server")
    if server is None:
        raise InputError(
            "Neither redis-server nor valkey-server is on PATH.\n"
            "Install one, with `apt install redis-server`, `brew install redis` or "
            "`conda install -c conda-forge redis-server`, or pass --redis redis://HOST:PORT."
        )
    # It holds nothing that matters, so it saves nothing.
    settings = {
        "bind": LOOPBACK,
        "port": port,
        "save": "",
        "appendonly": "no",
        "dir": data,
        "logfile": REDIS_LOG,
    }
    flags = (str(word) for key, value in settings.items() for word in (f"--{key}", value))
    return Part(REDIS, [server, *([str(file)] if file else []), *flags], port)
