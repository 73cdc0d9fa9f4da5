"""Two replicas of every process, with tokens on, on PostgreSQL. Only the workers reach Redis by a proxy."""

import os
import secrets
import signal
import subprocess
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.rigs.proxy import Proxy
from benchmarks.rigs.servers import NATVOCAB, PostgreSQL, free_ports, redis_server, until
from natvocab.rpc.client import Client
from natvocab.rpc.defaults import EMBEDDER, GATEWAY, LOOPBACK, SERVICES
from natvocab.rpc.security.credentials import Credentials
from natvocab.rpc.serving.health import probe


@dataclass
class Replica:
    """Its port is followed by those for health and metrics."""

    component: str
    port: int
    log: Path
    environment: dict[str, str] = field(default_factory=dict)

    @property
    def health_address(self) -> str:
        return f"{LOOPBACK}:{self.port + 1}"

    @property
    def metrics_address(self) -> str:
        return f"{LOOPBACK}:{self.port + 2}"

    def start(self) -> None:
        ports = (f"--{name}port={self.port + n}" for n, name in enumerate(("", "health-", "metrics-")))
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [*NATVOCAB, "serve", self.component, *ports],
                env=os.environ | self.environment,
                stdout=log,
                stderr=log,
            )

    def is_ready(self) -> bool:
        if self.process.poll() is not None:
            raise RuntimeError(f"{self.component} exited:\n{self.log.read_text(encoding='utf-8')}")
        return bool(probe(self.health_address))

    def stop(self, number: signal.Signals = signal.SIGKILL) -> int:
        self.process.send_signal(number)
        return self.process.wait(300)


class Cluster(ExitStack):
    """`images` is a folder of pictures, and brings the embedders."""

    def __init__(self, folder: Path, *, images: Path | None = None) -> None:
        super().__init__()
        self.folder, self.images, self.admin_token = folder, images, secrets.token_hex(32)
        components = [*SERVICES, GATEWAY, "worker", *[EMBEDDER] * bool(images)] * 2
        first = free_ports(3 * len(components))
        self.replicas = [
            Replica(component, first + 3 * number, folder / f"{component}-{number}.log")
            for number, component in enumerate(components)
        ]

    def __enter__(self) -> "Cluster":
        with ExitStack() as started:
            self.postgresql = started.enter_context(PostgreSQL())
            redis_port = started.enter_context(redis_server())
            self.proxy = started.enter_context(Proxy(redis_port))
            self._configure(redis_port)
            for replica in self.replicas:
                replica.start()
                started.callback(replica.stop)
            for replica in self.replicas:
                until(replica.is_ready, f"{replica.component} to start")
            self.push(started.pop_all())
        return self

    def of(self, component: str) -> Sequence[Replica]:
        return [replica for replica in self.replicas if replica.component == component]

    def address(self, component: str) -> str:
        return "ipv4:" + ",".join(f"{LOOPBACK}:{replica.port}" for replica in self.of(component))

    def client(self, dataset: str, token: str | None = None) -> Client:
        credentials = Credentials(token or self.admin_token)
        return self.enter_context(Client(self.address("vocab"), dataset=dataset, credentials=credentials))

    def logs(self) -> str:
        return "".join(replica.log.read_text(encoding="utf-8") for replica in self.replicas)

    def _configure(self, redis_port: int) -> None:
        shared = {
            "SERVICE_TOKEN": secrets.token_hex(32),
            "LOG_LEVEL": "warning",
            "REDIS": f"redis://{LOOPBACK}:{redis_port}",
            **{f"{service.upper()}_ADDRESS": self.address(service) for service in SERVICES},
        }
        own = {
            "vocab": {
                "DATABASE": self.postgresql.new_database(),
                "ADMIN_TOKEN": self.admin_token,
                "SUGGEST": bool(self.images),
            },
            # Shorter than the cut, which must still not count as a hang.
            "worker": {"REDIS": f"redis://{LOOPBACK}:{self.proxy.port}", "HUNG_SECONDS": 25},
            GATEWAY: {
                "CONNECTIONS_KEY": secrets.token_hex(32),
            },
            EMBEDDER: {"IMAGES": self.images, "CACHE": self.folder / "features"},
        }
        for replica in self.replicas:
            settings = shared | own.get(replica.component, {})
            replica.environment = {f"NATVOCAB_{name}": str(value) for name, value in settings.items()}
