import time
from contextlib import contextmanager

import polars as pl
import pytest

import natvocab
from natvocab.errors import InputError
from natvocab.rpc.client import Client
from natvocab.rpc.defaults import MAX_REQUEST_BYTES
from natvocab.rpc.errors import Busy, StorageFull, Unavailable
from natvocab.rpc.messages.parts import in_parts, joined
from natvocab.rpc.messages.submissions import table_requests
from natvocab.rpc.messages.tables import decode_table, encode_table
from natvocab.rpc.serving.server import Listen, running
from natvocab.submissions.model import Submissions
from natvocab.v1 import annotations_pb2 as pb
from natvocab.v1.annotations_pb2_grpc import AnnotationsServiceServicer
from natvocab.v1.common_pb2 import Mark, Submission


class Flaky(AnnotationsServiceServicer):
    """Fails in the given ways, then refuses the last submission of each request."""

    def __init__(self, *failures):
        self.failures, self.requests = list(failures), []

    def Submit(self, request, context):
        self.requests.append(request)
        if self.failures:
            raise self.failures.pop(0)
        last = len(request.submissions) - 1
        outcomes = [pb.OUTCOME_NEW] * last + [pb.OUTCOME_REFUSED]
        return pb.SubmitResponse(receipt=pb.Receipt(outcomes=outcomes, refusals=[pb.Refusal(index=last)]))


@contextmanager
def client_of(servicer):
    with running([servicer], Listen()) as server, Client(server.address) as client:
        yield client


def test_a_retry_repeats_the_very_same_request():
    server = Flaky(Unavailable("Down."), Busy("Full."))
    with client_of(server) as client:
        client.submit([Submission(image="a"), Submission(image="b", version=7)])

    first, *retries = server.requests
    assert retries == [first, first]
    assert first.submissions[0].version > 10**15
    assert first.submissions[1].version == 7


@pytest.mark.parametrize("error", [StorageFull("Full disk."), InputError("Bad.")])
def test_an_error_that_would_repeat_is_not_retried(error):
    server = Flaky(error)
    with client_of(server) as client, pytest.raises(type(error)):
        client.submit([Submission()])

    assert len(server.requests) == 1


def test_submissions_are_cut_into_requests_and_keep_their_indices():
    server, large = Flaky(), Submission(marks=[Mark(text="x" * 1000)] * 1500)
    with client_of(server) as client:
        sent = client.submit([large] * 13)

    assert [len(request.submissions) for request in server.requests] == [2] * 6 + [1]
    assert list(sent.refusals) == [1, 3, 5, 7, 9, 11, 12]


def test_a_call_that_breaks_after_longer_than_the_patience_is_still_sent_again():
    class Slow(Flaky):
        def Submit(self, request, context):
            time.sleep(0.2 * len(self.failures))
            return super().Submit(request, context)

    server = Slow(Unavailable("Restarting."))
    with running([server], Listen()) as served, natvocab.Client(served.address, patience=0.1) as client:
        client.submit([Submission()])

    assert len(server.requests) == 2


def test_a_server_that_never_answered_is_reported_with_its_address():
    with running([Flaky()], Listen()) as gone:
        pass

    with Client(gone.address, patience=0.2) as client, pytest.raises(Unavailable, match=gone.address):
        client.status()


def test_a_table_is_cut_between_submissions_and_keeps_images_together():
    rows = pl.int_range(75_000, eager=True)
    marks = pl.DataFrame({"image": rows % 100, "annotator": rows % 7, "text": rows}).cast(pl.String)

    requests = list(table_requests(Submissions.of_frame(marks).grouped()))

    headers = pl.concat(decode_table(request.submissions) for request in requests)
    assert len(requests) > 2
    assert (len(headers), headers["marks"].sum(), headers["image"].rle().len()) == (700, 75_000, 100)


def test_a_table_larger_than_a_request_travels_in_parts():
    frame = pl.DataFrame({"text": [f"{number:01000}" for number in range(20_000)]})
    request = pb.SubmitTableRequest(dataset="shops", marks=encode_table(frame))

    parts = list(in_parts(request))

    assert max(part.ByteSize() for part in parts) < MAX_REQUEST_BYTES < request.ByteSize()
    whole = joined(parts)
    assert whole.dataset == "shops"
    assert decode_table(whole.marks).equals(frame)
