"""The processes of `natvocab up`, their ports and how they find each other."""

import os
import shutil
import socket
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from natvocab.errors import InputError
from natvocab.rpc.defaults import EMBEDDER, GATEWAY, LOOPBACK, SERVICES

REDIS = "redis"


@dataclass(frozen=True)
class Part:
    """Settings travel in `environment`, where other users cannot see the passwords in them."""

    name: str
    command: Sequence[str]
    port: int
    metrics_port: int | None = None
    environment: Mapping[str, str] = field(default_factory=dict)

    @property
    def address(self) -> str:
        return f"{LOOPBACK}:{self.port}"


def lay_out(
    data: Path,
    *,
    port: int,
    database: str | None,
    redis: str | None,
    workers: int,
    log_level: str,
    images: Sequence[str] = (),
) -> list[Part]:
    """The services take the first ports, then workers, Redis and metrics. `images` brings the embedder."""
    ports = count(port)
    names = [
        *SERVICES,
        GATEWAY,
        *[EMBEDDER] * bool(images),
        *(f"worker-{number + 1}" for number in range(workers)),
    ]
    own = {name: next(ports) for name in names}
    broker = [] if redis else [_redis(data, next(ports))]
    shared = {
        # By default glibc keeps what each thread has freed apart, which adds up over dozens of threads.
        "MALLOC_ARENA_MAX": "2",
        "NATVOCAB_HOST": LOOPBACK,
        "NATVOCAB_LOG_LEVEL": log_level,
        "NATVOCAB_REDIS": redis or f"redis://{broker[0].address}",
        **{f"NATVOCAB_{service.upper()}_ADDRESS": f"{LOOPBACK}:{own[service]}" for service in SERVICES},
    }
    private = {
        "vocab": {"NATVOCAB_DATABASE": database or str(data / "natvocab.db")},
        GATEWAY: {"NATVOCAB_CONNECTIONS": str(data / GATEWAY)},
    }
    flags = {"vocab": ["--suggest"], EMBEDDER: [f"--images={source}" for source in images]} if images else {}
    return broker + [
        Part(
            name,
            # -P, since a folder named natvocab in the working directory would hide the package.
            [sys.executable, "-P", "-m", "natvocab", "serve", name.partition("-")[0],
             "--port", str(own[name]), "--metrics-port", str(metrics_port), *flags.get(name, ())],
            own[name],
            metrics_port,
            shared | private.get(name, {}),
        )
        for name, metrics_port in zip(names, ports, strict=False)
    ]  # fmt: skip


def check_ports(parts: Sequence[Part]) -> None:
    ports = sorted(port for part in parts for port in (part.port, part.metrics_port) if port)
    for port in ports:
        try:
            socket.create_server((LOOPBACK, port)).close()
        except OSError as error:
            raise InputError(
                f"Cannot listen on port {port}: {os.strerror(error.errno or 0).lower()}.\n"
                f"The suite takes {len(ports)} ports in a row. Choose where they start with --port."
            ) from None


def _redis(data: Path, port: int) -> Part:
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
        "logfile": "redis.log",
    }
    return Part(
        REDIS, [server, *(str(word) for key, value in settings.items() for word in (f"--{key}", value))], port
    )
