import json
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.request import ProxyHandler, build_opener

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from benchmarks.rigs.servers import free_ports, until
from natvocab.errors import InputError
from natvocab.rpc.channels import BATCH_HEADER, STATUS_CODES, natvocab_errors, open_channel
from natvocab.rpc.errors import ServerBug, Unavailable
from natvocab.rpc.serving.logs import log_as_json
from natvocab.rpc.serving.server import Listen, running
from natvocab.v1.normalizer_pb2 import NormalizeRequest, NormalizeResponse
from natvocab.v1.normalizer_pb2_grpc import NormalizerServiceServicer, NormalizerServiceStub


@contextmanager
def serving(behaviour=lambda: None, **listen):
    class Scripted(NormalizerServiceServicer):
        def Normalize(self, request, context):
            behaviour()
            return NormalizeResponse()

    with running([Scripted()], Listen(**listen)) as server, open_channel(server.address) as channel:
        yield channel


def call(channel, *texts, **options):
    with natvocab_errors("the server"):
        return NormalizerServiceStub(channel).Normalize(NormalizeRequest(texts=texts), **options)


def raising(error):
    def behaviour():
        raise error

    return behaviour


@pytest.mark.parametrize(("kind", "code"), STATUS_CODES.items())
def test_an_error_has_its_status_code_and_comes_back_as_itself(kind, code):
    with serving(raising(kind("The cause.\nThe fix."))) as channel:
        with pytest.raises(grpc.RpcError) as failure:
            NormalizerServiceStub(channel).Normalize(NormalizeRequest())
        with pytest.raises(kind, match=r"The cause\.\nThe fix\."):
            call(channel)

    assert failure.value.code() == code


@pytest.mark.parametrize(
    ("error", "kind"), [(KeyError("secret"), ServerBug), (MemoryError("secret"), Unavailable)]
)
def test_an_unexpected_error_says_whether_to_retry_and_no_more(error, kind):
    with serving(raising(error)) as channel, pytest.raises(kind) as failure:
        call(channel)

    assert "secret" not in str(failure.value)


def test_a_request_over_the_limit_is_refused():
    with serving() as channel, pytest.raises(InputError, match="16 MB"):
        call(channel, "x" * 17_000_000)


def test_health_and_reflection_know_the_service():
    name = "natvocab.v1.NormalizerService"
    with serving() as channel:
        health = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=name))

        assert health.status == health_pb2.HealthCheckResponse.SERVING
        assert name in ProtoReflectionDescriptorDatabase(channel).get_services()


def test_metrics_count_calls_by_method_and_code():
    port = free_ports()
    with serving(raising(InputError("No.")), metrics_port=port) as channel:
        with pytest.raises(InputError):
            call(channel)
        page = build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/metrics").read().decode()

    assert 'natvocab_rpc_calls_total{code="INVALID_ARGUMENT",method="NormalizerService/Normalize"}' in page


def test_logs_are_json_and_carry_the_batch(capsys, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    log_as_json("normalizer", "info")

    with serving() as channel:
        call(channel, metadata=[(BATCH_HEADER, "b42")])

    logging.getLogger("natvocab").setLevel(logging.NOTSET)
    lines = [json.loads(line) for line in capsys.readouterr().err.splitlines()]
    (logged,) = [line for line in lines if line["message"] == "call"]
    assert (logged["service"], logged["batch"], logged["code"]) == ("normalizer", "b42", "OK")


def test_stopping_lets_a_call_in_progress_finish():
    began, released = threading.Event(), threading.Event()

    class Slow(NormalizerServiceServicer):
        def Normalize(self, request, context):
            began.set()
            released.wait()
            return NormalizeResponse()

    with ThreadPoolExecutor(1) as pool:
        with running([Slow()], Listen()) as server:
            answer = pool.submit(call, open_channel(server.address))
            began.wait()
            threading.Timer(0.2, released.set).start()

        assert answer.result() == NormalizeResponse()


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1", "example.org", ""])
def test_only_loopback_addresses_are_listened_on(host):
    with pytest.raises(InputError, match="without authentication"):
        Listen(host=host)


def test_a_port_in_use_is_not_shared():
    port = free_ports()
    with (
        serving(port=port),
        pytest.raises(InputError, match=f"Cannot listen on 127.0.0.1:{port}"),
        serving(port=port),
    ):
        pass


def test_calls_take_turns_among_replicas_and_outlive_one():
    answered = []

    class Replica(NormalizerServiceServicer):
        def Normalize(self, request, context):
            answered.append(self)
            return NormalizeResponse()

    with running([Replica()], Listen()) as first:
        with running([Replica()], Listen()) as second:
            channel = open_channel(f"ipv4:{first.address},{second.address}")
            until(lambda: call(channel) and len(set(answered)) == 2, "both replicas to answer", 10)

        assert call(channel, wait_for_ready=True, timeout=10) == NormalizeResponse()
