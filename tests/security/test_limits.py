import queue
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import grpc
import pytest
import sqlalchemy as sa

from benchmarks.rigs.servers import until
from natvocab.errors import InputError
from natvocab.rpc.channels import natvocab_errors, open_channel
from natvocab.rpc.errors import Busy, RateLimited, Superseded, Unauthenticated, Unavailable
from natvocab.rpc.messages.parts import joined
from natvocab.rpc.security import authentication, calls
from natvocab.rpc.security.credentials import Credentials
from natvocab.rpc.security.limits import RateLimiter
from natvocab.rpc.serving.server import Listen, running
from natvocab.v1.annotations_pb2 import GetStatusRequest, SubmitStreamRequest
from natvocab.v1.annotations_pb2_grpc import AnnotationsServiceStub
from natvocab.v1.common_pb2 import Table
from natvocab.v1.normalizer_pb2 import NormalizeBatchRequest, NormalizeBatchResponse
from natvocab.v1.normalizer_pb2_grpc import NormalizerServiceServicer, NormalizerServiceStub
from natvocab.v1.pipeline_pb2 import ReadBatchRequest
from natvocab.v1.pipeline_pb2_grpc import PipelineServiceStub
from natvocab_vocab.api.tokens import token_finder
from tests.security.harness import Vocab, counted

STATUS = "AnnotationsService/GetStatus"


def test_a_bucket_gives_two_seconds_worth_at_once_and_then_its_rate():
    now = [100.0]
    limiter = RateLimiter(4, clock=lambda: now[0])
    for _ in range(8):
        limiter.take("ann")

    with pytest.raises(RateLimited) as limited:
        limiter.take("ann")
    limiter.take("bob")
    now[0] += 0.25
    limiter.take("ann")

    assert limited.value.retry_after == limiter.wait("ann") == 0.25


def test_a_token_over_its_rate_is_told_when_to_return_and_others_are_served(tmp_path):
    with Vocab(str(tmp_path / "db"), rate_limit=0.001) as vocab:
        first, second = (vocab.mint("read", "default").secret for _ in range(2))
        before = counted(STATUS, "RESOURCE_EXHAUSTED")
        vocab.client(first).status()

        with (
            open_channel(vocab.address, Credentials(first)) as channel,
            pytest.raises(grpc.RpcError) as failure,
        ):
            AnnotationsServiceStub(channel).GetStatus(GetStatusRequest())
        for client in (vocab.client(second), vocab.service, vocab.service):
            client.status()

        assert failure.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
        assert 900_000 < int(dict(failure.value.trailing_metadata())["retry-after-ms"]) <= 1_000_000
        until(lambda: counted(STATUS, "RESOURCE_EXHAUSTED") == before + 1, "the refusal to be counted", 10)


def test_the_client_waits_as_long_as_it_is_asked_to(tmp_path):
    with Vocab(str(tmp_path / "db"), rate_limit=1) as vocab:
        client = vocab.client(vocab.mint("read", "default").secret, patience=60)
        before = counted(STATUS, "RESOURCE_EXHAUSTED")

        while counted(STATUS, "RESOURCE_EXHAUSTED") == before:
            client.status()

        assert counted(STATUS, "RESOURCE_EXHAUSTED") == before + 1


def test_the_messages_of_a_stream_count_and_are_slowed_rather_than_refused(tmp_path, monkeypatch):
    waits, requests = [], queue.SimpleQueue()
    clock = SimpleNamespace(
        monotonic=time.monotonic, sleep=lambda span: (waits.append(span), time.sleep(span))
    )
    monkeypatch.setattr(calls, "time", clock)
    with Vocab(str(tmp_path / "db"), rate_limit=2) as vocab:
        channel = vocab.enter_context(
            open_channel(vocab.address, Credentials(vocab.mint("write", "default").secret))
        )
        receipts = AnnotationsServiceStub(channel).SubmitStream(iter(requests.get, None))

        until(lambda: (requests.put(SubmitStreamRequest()), next(receipts)) and waits, "a wait", 30)

        requests.put(None)
        assert list(receipts) == []


def test_a_token_cannot_take_all_of_a_servers_threads(vocab, monkeypatch):
    monkeypatch.setattr(calls, "MOST_OPEN_CALLS", 2)
    client = vocab.client(vocab.mint("read", "default").secret)
    watches = [client.watch(), client.watch()]
    for watch in watches:
        next(watch)

    with pytest.raises(RateLimited, match="2 calls open"):
        client.status()
    vocab.service.status()


def test_one_datasets_tokens_cannot_take_all_threads_nor_all_users_those_of_the_suite(tmp_path, monkeypatch):
    monkeypatch.setattr(calls, "MOST_OF_A_DATASET", 2)
    monkeypatch.setattr(calls, "MOST_OF_USERS", 3)
    with Vocab(str(tmp_path / "db")) as vocab:
        other = vocab.new_dataset()
        ours, theirs = (
            [vocab.client(vocab.mint("read", name).secret, name) for _ in range(3)]
            for name in ("default", other)
        )
        watches = [client.watch() for client in (*ours[:2], theirs[0])]

        next(watches[0]), next(watches[1])
        with pytest.raises(Busy, match="too many open calls"):
            ours[2].status()
        next(watches[2])
        with pytest.raises(Busy, match="too many open calls"):
            theirs[1].status()
        with pytest.raises(Superseded), natvocab_errors(vocab.address):  # a worker's call gets its answer
            channel = vocab.enter_context(open_channel(vocab.address, vocab.security.credentials))
            PipelineServiceStub(channel).ReadBatch(ReadBatchRequest(dataset="default"))


def test_bad_tokens_from_a_proxy_are_slowed_and_lock_out_no_good_one(vocab, monkeypatch):
    monkeypatch.setattr(authentication, "FAILURES_PER_SECOND", 0.001)
    authenticator = authentication.Authenticator(vocab.security, token_finder(vocab.state))
    with pytest.raises(Unauthenticated):
        authenticator.authenticate("Bearer stale", "proxy")
    with pytest.raises(RateLimited):
        authenticator.authenticate("Bearer mistyped", "proxy")

    assert (
        authenticator.authenticate(f"Bearer {vocab.mint('read', 'default', name='ann').secret}", "proxy").name
        == "ann"
    )
    with pytest.raises(Unauthenticated):
        authenticator.authenticate("Bearer other", "elsewhere")


def test_an_outage_lets_nobody_in_and_tells_no_stranger_where_the_database_is(vocab, monkeypatch, caplog):
    client = vocab.client(vocab.mint("read", "default").secret)
    monkeypatch.setattr("natvocab_vocab.store.access.tokens._BY_DIGEST", sa.text("SELECT * FROM gone"))

    for caller in (client, vocab.client("stranger")):
        with pytest.raises(Unavailable) as failure:
            caller.status()
        assert str(failure.value) == "Nobody can be let in just now. The server's log has the cause."
    assert any("natvocab.db" in getattr(record, "cause", "") for record in caplog.records)


def test_a_client_stuck_on_one_bad_token_keeps_getting_the_reason_and_is_counted(vocab):
    client, before = vocab.client("stale"), counted(STATUS, "UNAUTHENTICATED")

    for _ in range(50):
        with pytest.raises(Unauthenticated):
            client.status()

    vocab.client(vocab.mint("read", "default").secret).status()
    until(lambda: counted(STATUS, "UNAUTHENTICATED") == before + 50, "the refusals to be counted", 10)


@pytest.fixture
def joining(monkeypatch):
    """A call that takes a request in parts, and the requests that it took for whole."""
    monkeypatch.setattr("natvocab.rpc.serving.server.MAX_REQUEST_BYTES", 2**20)
    taken = []

    class Joining(NormalizerServiceServicer):
        def NormalizeBatch(self, requests, context):
            taken.append(joined(requests))
            return NormalizeBatchResponse()

    with running([Joining()], Listen()) as server, open_channel(server.address) as channel:
        yield NormalizerServiceStub(channel).NormalizeBatch, taken


@pytest.mark.slow
def test_a_stream_with_a_part_over_the_limit_is_not_taken_without_it(joining):
    method, taken = joining
    parts = [NormalizeBatchRequest(), NormalizeBatchRequest(marks=Table(parts=[bytes(2**20)]))]
    before = counted("NormalizerService/NormalizeBatch", "CANCELLED")

    def attempt(_):
        with pytest.raises(InputError, match="16 MB"), natvocab_errors("the server"):
            method(iter(parts))

    with ThreadPoolExecutor(25) as pool:
        list(pool.map(attempt, range(100)))  # gRPC hides the break only at times

    until(
        lambda: taken or counted("NormalizerService/NormalizeBatch", "CANCELLED") == before + 100,
        "the end",
        30,
    )
    assert taken == []


def test_the_parts_of_a_request_have_a_limit_together(joining, monkeypatch):
    monkeypatch.setattr("natvocab.rpc.messages.parts.MAX_JOINED_BYTES", 2**20)
    method, taken = joining

    with pytest.raises(InputError, match="1 MB together"), natvocab_errors("the server"):
        method(iter([NormalizeBatchRequest(marks=Table(parts=[bytes(600_000)]))] * 2))
    assert taken == []
