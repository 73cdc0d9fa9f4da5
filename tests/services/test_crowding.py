"""However many calls one dataset's callers leave open, the other datasets and the workers are served."""

import queue
from contextlib import ExitStack, closing

import grpc
import pytest

from benchmarks.rigs.servers import until
from natvocab.rpc.channels import open_channel
from natvocab.rpc.errors import Busy
from natvocab.rpc.security.credentials import Credentials
from natvocab.v1.annotations_pb2 import SubmitStreamRequest, WaitRequest
from natvocab.v1.annotations_pb2_grpc import AnnotationsServiceStub
from natvocab.v1.common_pb2 import Ontology
from natvocab.v1.vocabulary_pb2 import WatchRequest
from natvocab.v1.vocabulary_pb2_grpc import VocabularyServiceStub
from tests.security.harness import Vocab
from tests.services.rig import Rig, said

pytestmark = pytest.mark.slow

CROWD, MOST_OF_A_KIND = 1_100, 192
WAVE = 550  # gRPC itself cancels calls at random once 1,000 wait to be taken up


@pytest.fixture
def rig(tmp_path, stateless):
    with Rig(str(tmp_path / "natvocab.db"), stateless) as rig:
        rig.connect("other").create_dataset()
        yield rig


def held(stack, *requests):
    """A stream of requests that stays open until the stack closes."""
    ending = queue.SimpleQueue()
    stack.callback(ending.put, None)
    return (request for part in (requests, iter(ending.get, None)) for request in part)


OPENERS = {
    "Watch": lambda channel, _: VocabularyServiceStub(channel).Watch(WatchRequest()),
    "Wait": lambda channel, _: AnnotationsServiceStub(channel).Wait.future(WaitRequest()),
    "SubmitStream": lambda channel, stack: AnnotationsServiceStub(channel).SubmitStream(
        held(stack, SubmitStreamRequest())
    ),
}


def refusals(calls, kept):
    until(lambda: sum(not call.done() for call in calls) <= kept, "the calls past the limit to end", 60)
    return [call.code() for call in calls if call.done()]


def assert_serves_another_dataset(rig):
    other = rig.connect("other")
    other.submit([said("ann", "dog")])
    rig.settle()
    other.wait(timeout=30)
    with closing(other.watch()) as watch:
        assert [count.name for count in next(watch).counts] == ["dog"]


@pytest.mark.parametrize("kind", OPENERS)
def test_a_crowd_on_one_dataset_is_cut_to_the_limit(rig, kind):
    rig.client.submit([said("ann", "cat")])
    with ExitStack() as stack, open_channel(rig.server) as channel:
        calls = []
        for _ in range(CROWD // WAVE):
            calls += (wave := [OPENERS[kind](channel, stack) for _ in range(WAVE)])
            if kind != "Wait":  # a stream is done only once it has been read
                for call in wave:
                    first(call)
            refusals(calls, MOST_OF_A_KIND)

        assert refusals(calls, MOST_OF_A_KIND) == [grpc.StatusCode.RESOURCE_EXHAUSTED] * (
            CROWD - MOST_OF_A_KIND
        )
        assert rig.client.status().points == 1
        assert_serves_another_dataset(rig)
        assert rig.counts() == {"cat": 1}


def first(stream):
    try:
        return next(stream)
    except grpc.RpcError:
        return None


def test_streams_that_never_name_a_dataset_make_room(rig):
    with ExitStack() as stack, open_channel(rig.server) as channel:
        calls = [AnnotationsServiceStub(channel).SubmitStream(held(stack)) for _ in range(CROWD)]

        assert refusals(calls, 128) == [grpc.StatusCode.CANCELLED] * (CROWD - 128)
        assert_serves_another_dataset(rig)


def test_tokens_for_all_datasets_are_counted_under_the_dataset_that_they_ask_for(tmp_path):
    with Vocab(str(tmp_path / "natvocab.db")) as vocab:
        tokens = [vocab.mint("read", None).secret for _ in range(5)]
        channels = [vocab.enter_context(open_channel(vocab.address, Credentials(token))) for token in tokens]
        calls = [OPENERS["Watch"](channel, vocab) for channel in channels[1:] for _ in range(120)]

        assert sum(first(call) is not None for call in calls) == MOST_OF_A_KIND
        with pytest.raises(Busy, match="too many calls of Watch"):
            next(vocab.client(tokens[0]).watch())
        assert next(vocab.client(tokens[0], vocab.new_dataset()).watch()).reset


def test_the_workers_serve_a_dataset_that_has_no_room_left(rig):
    ontology = Ontology(entries=[{"entity": "shop:crowd", "name": "throng"}])
    crowded = rig.connect("crowded")
    crowded.call("CreateDataset", ontology=ontology)
    crowded.submit([said("ann", "throng")])
    with open_channel(rig.server) as channel:
        watches = [VocabularyServiceStub(channel).Watch(WatchRequest(dataset="crowded")) for _ in range(190)]
        assert all(map(first, watches))
        waits = [
            AnnotationsServiceStub(channel).Wait.future(WaitRequest(dataset="crowded")) for _ in range(100)
        ]
        refusals(waits, 256 - 190)

        rig.settle()

        assert sum(wait.exception(60) is None for wait in waits) == 256 - 190
