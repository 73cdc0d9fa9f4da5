"""Finding replicas by DNS, noticing a dead one, and leaving in good order. All on loopback."""

import socket
import socketserver
import struct
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from types import SimpleNamespace

import grpc
import pytest

from benchmarks.rigs.servers import free_ports, until
from natvocab.rpc import channels
from natvocab.rpc.channels import open_channel
from natvocab.rpc.serving.health import LIVENESS, probe
from natvocab.rpc.serving.server import Listen, running
from natvocab.v1.normalizer_pb2 import NormalizeRequest, NormalizeResponse, Reading
from natvocab.v1.normalizer_pb2_grpc import NormalizerServiceServicer, NormalizerServiceStub


class Replica(NormalizerServiceServicer):
    """Answers with its name. A request with a text waits until it is released."""

    def __init__(self, name=""):
        self.name, self.began, self.released = name, threading.Event(), threading.Event()

    def Normalize(self, request, context):
        if request.texts:
            self.began.set()
            self.released.wait(60)
        return NormalizeResponse(readings=[Reading(text=self.name)])


def ask(channel, *texts):
    answer = NormalizerServiceStub(channel).Normalize(
        NormalizeRequest(texts=texts), timeout=60, wait_for_ready=True
    )
    return answer.readings[0].text


@contextmanager
def serving(server):
    with server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


def dns(hosts):
    """Gives `hosts`, as they are at the time, for every name."""

    class Answer(socketserver.BaseRequestHandler):
        def handle(self):
            query, sender = self.request
            question = query[12 : query.index(0, 12) + 5]
            found = list(hosts) if question.endswith(b"\0\1\0\1") else []  # type A, class IN
            records = b"".join(
                struct.pack("!HHHIH", 0xC00C, 1, 1, 0, 4) + socket.inet_aton(host) for host in found
            )
            header = query[:2] + struct.pack("!5H", 0x8580, 1, len(found), 0, 0)
            sender.sendto(header + question + records, self.client_address)

    return serving(socketserver.UDPServer(("127.0.0.1", 0), Answer))


@pytest.mark.slow
def test_a_client_finds_a_new_replica_by_dns_while_its_long_call_goes_on(monkeypatch):
    monkeypatch.setattr("natvocab.rpc.serving.server.CONNECTION_SECONDS", 0.5)
    port, hosts, first = free_ports(), ["127.0.0.2"], Replica("127.0.0.2")
    with ExitStack() as stack:
        stack.enter_context(running([first], Listen(host=first.name, port=port)))
        channel = stack.enter_context(
            open_channel(f"dns://{stack.enter_context(dns(hosts))}/vocab.test.:{port}")
        )
        long_call = stack.enter_context(ThreadPoolExecutor(1)).submit(ask, channel, "wait")
        stack.callback(first.released.set)
        first.began.wait(60)

        stack.enter_context(running([Replica("127.0.0.3")], Listen(host="127.0.0.3", port=port)))
        hosts.append("127.0.0.3")
        halves = {"127.0.0.2": 5, "127.0.0.3": 5}
        until(lambda: Counter(ask(channel) for _ in range(10)) == halves, "calls to take turns", 20)

        hosts.remove("127.0.0.2")
        until(lambda: {ask(channel) for _ in range(10)} == {"127.0.0.3"}, "the old one to be dropped", 20)
        first.released.set()
        assert long_call.result() == "127.0.0.2"


def test_a_peer_that_falls_silent_is_noticed(monkeypatch):
    quick = [(name, value // 50 if name.endswith("_ms") else value) for name, value in channels.KEEPALIVE]
    monkeypatch.setattr(channels, "KEEPALIVE", quick)
    replica = Replica()

    def pump(source, target):
        with suppress(OSError):
            while data := source.recv(65_536):
                if not replica.began.is_set():
                    target.sendall(data)

    class Wire(socketserver.BaseRequestHandler):
        """Loses every byte once the call has begun."""

        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as far:
                threading.Thread(target=pump, args=(far, self.request), daemon=True).start()
                pump(self.request, far)
                far.shutdown(socket.SHUT_RDWR)

    with (
        running([replica], Listen(port=(port := free_ports()))),
        serving(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Wire)) as address,
        open_channel(address) as channel,
    ):
        with pytest.raises(grpc.RpcError) as failure:
            ask(channel, "wait")
        replica.released.set()

    assert failure.value.code() == grpc.StatusCode.UNAVAILABLE


def test_the_health_port_tells_readiness_from_liveness_and_serves_nothing_else():
    address, alive = f"127.0.0.1:{(port := free_ports())}", [True]
    with running([Replica()], Listen(health_port=port), healthy=False, is_alive=lambda: alive[0]) as server:
        assert (probe(address, ""), probe(address, LIVENESS)) == (False, True)

        server.set_healthy(True)
        alive[0] = False

        assert (probe(address, ""), probe(address, LIVENESS)) == (True, False)
        with open_channel(address) as channel, pytest.raises(grpc.RpcError) as failure:
            ask(channel)
    assert failure.value.code() == grpc.StatusCode.UNIMPLEMENTED


def test_a_stopping_server_is_first_not_ready_while_it_still_serves(monkeypatch):
    address, seen = f"127.0.0.1:{(port := free_ports())}", []

    def while_draining(seconds):
        server.set_healthy(True)
        with open_channel(server.address) as channel:
            seen.append((seconds, probe(address, ""), probe(address, LIVENESS), ask(channel)))

    with running([Replica("here")], Listen(health_port=port, drain_seconds=5)) as server:
        monkeypatch.setattr("natvocab.rpc.serving.health.time", SimpleNamespace(sleep=while_draining))

    assert seen == [(5, False, True, "here")]
