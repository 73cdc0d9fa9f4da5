"""One input with the library, the command and a running suite at hand, and the timing of each."""

import io
import statistics
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
import requests
from google.protobuf.message import Message

import natvocab
from benchmarks.inputs.corpora import Input
from benchmarks.interfaces.transport import Transport
from benchmarks.rigs import servers
from natvocab.rpc.client import Client
from natvocab.rpc.defaults import DEFAULT_PORT, LOOPBACK, REVIEWER, default_port
from natvocab.v1.tasks_pb2 import CreateLinkRequest

Call = Callable[[], Any]

_ENOUGH_SECONDS, _MOST_RUNS = 0.6, 9


class Row(NamedTuple):
    """The baseline of the library is bare input and output; that of the rest, its call and transport."""

    input: str
    feature: str
    interface: str
    seconds: float
    baseline: float


def timed(call: Call) -> tuple[float, Any]:
    """The median seconds, and the last answer. Quick calls are repeated."""
    times: list[float] = []
    while sum(times) < _ENOUGH_SECONDS and len(times) < _MOST_RUNS:
        started = time.perf_counter()
        answer = call()
        times.append(time.perf_counter() - started)
    return statistics.median_low(times), answer


@dataclass
class Bench:
    """`library` times a feature's call, and the other interfaces that follow are compared with that."""

    input: Input
    suite: servers.Suite
    bare: Transport
    scratch: Path
    report: Callable[[Row], None]
    _feature: tuple[str, float] = ("", 0.0)
    _datasets: list[Client] = field(default_factory=list)

    @cached_property
    def table(self) -> pl.DataFrame:
        return pl.read_csv(self.input.file)

    @cached_property
    def ontology(self) -> natvocab.Ontology:
        return natvocab.load_ontology(self.input.ontology)

    @cached_property
    def result(self) -> natvocab.Result:
        return natvocab.build(self.input.file, ontology=self.ontology)

    @cached_property
    def folder(self) -> Path:
        self.result.write(self.scratch / "built")
        return self.scratch / "built"

    @cached_property
    def client(self) -> Client:
        """Of a dataset that holds the input."""
        client = self.new_dataset()
        client.wait(client.send(self.table).position)
        return client

    @cached_property
    def console(self) -> requests.Session:
        link = CreateLinkRequest(name="benchmark", role=REVIEWER)
        token, session = self.client.ask(self.client.tasks.CreateLink, link).token, requests.Session()
        session.post(self.url("/console/api/session"), json={"token": token}).raise_for_status()
        return session

    def prepare(self) -> None:
        """Make the folder and the dataset now, and not inside the first call that is timed."""
        _ = self.folder, self.client

    def address(self, service: str) -> str:
        return f"{LOOPBACK}:{self.suite.port + default_port(service) - DEFAULT_PORT}"

    def url(self, path: str) -> str:
        return f"http://{self.address('gateway')}{path}"

    def new_dataset(self, *, create: bool = True) -> Client:
        name = f"{self.input.name}-{len(self._datasets)}"
        client = self._datasets[0].of(name) if self._datasets else Client(self.suite.server, dataset=name)
        self._datasets.append(client)
        if create:
            client.create_dataset(ontology=self.ontology)
        return client

    def library(self, feature: str, call: Call, *, bare: Call | None = None) -> Any:
        """The bare cost is that of reading the input and writing the table that the call gives."""
        seconds, answer = timed(call)
        self._feature = feature, seconds
        floor = timed(bare or (lambda: self.read_and_write([answer])))[0]
        self.report(Row(self.input.name, feature, "library", seconds, floor))
        return answer

    def compare(
        self, interface: str, call: Call, transport: Callable[[Any], object], feature: str = ""
    ) -> Any:
        """`transport` is given the call's answer, and moves as much."""
        (seconds, answer), (last, library) = timed(call), self._feature
        moving = timed(lambda: transport(answer))[0]
        self.report(Row(self.input.name, feature or last, interface, seconds, library + moving))
        return answer

    def command(self, *arguments: object) -> None:
        self.compare(
            "command", lambda: servers.natvocab(*arguments), lambda _: self.bare.process("polars", "numba")
        )

    def grpc(self, call: Call, *, sent: int = 0) -> Any:
        def transport(answer: Message | pl.DataFrame) -> None:
            if isinstance(answer, Message):
                self.bare.grpc(sent, answer.ByteSize())
            else:
                self.bare.grpc_table(sent, answer)

        return self.compare("gRPC", call, transport)

    def page(self, route: str, **query: object) -> None:
        """A call of the console, whose transport is HTTP and then gRPC."""

        def call() -> bytes:
            response = self.console.get(self.url(f"/console/api/{route}"), params=query)
            response.raise_for_status()
            response.json()
            return response.content

        self.compare("HTTP", call, lambda body: (self.bare.http(b"", body), self.bare.grpc(0, len(body))))

    def read_and_write(self, tables: Iterable[pl.DataFrame]) -> None:
        pl.read_csv(self.input.file)
        for table in tables:
            table.select(pl.exclude(pl.List(pl.String))).write_csv(io.BytesIO())
