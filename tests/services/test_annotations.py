import threading

import grpc
import polars as pl
import pytest

from natvocab.errors import InputError
from natvocab.rpc.errors import Busy, NotFound, TimedOut
from natvocab.rpc.messages.tables import encode_table
from natvocab.v1 import annotations_pb2 as pb
from natvocab.v1.annotations_pb2_grpc import AnnotationsServiceStub
from natvocab.v1.common_pb2 import Mark, Submission, Table
from tests.services.rig import Rig, said


def stub(rig):
    return AnnotationsServiceStub(rig.services.channels["vocab"])


def outcome(sent):
    (name,) = sent.counts
    return name


def test_the_reply_says_what_became_of_a_submission(client):
    versions = [("dog", 10), ("dog", 10), ("cat", 20), ("cow", 15), ("cow", 20), ("cat", 30)]

    outcomes = [outcome(client.submit([said("ann", text, version=version)])) for text, version in versions]

    assert outcomes == ["new", "unchanged", "replaced", "stale", "stale", "unchanged"]
    assert [(one.version, one.marks[0].text) for one in client.submissions()] == [(30, "cat")]


def test_a_repeat_with_a_higher_version_shuts_out_the_versions_in_between(client):
    client.submit([said("ann", "dog", version=1)])
    client.submit([said("ann", "dog", version=3)])

    assert outcome(client.submit([said("ann", "cat", version=2)])) == "stale"


def test_a_repeat_sent_beside_new_work_leaves_its_image_readable(rig, client):
    client.submit([said("ann", "dog")])
    rig.settle()

    client.submit([said("ann", "dog"), said("ann", "cat", image="two.jpg")])

    assert [point.name for point in client.image("one.jpg").points] == ["dog"]


def test_the_highest_version_in_one_request_wins(rig, client):
    sent = client.submit([said("ann", "dog", version=2), said("ann", "cat", version=1), said("bob", "cow")])
    rig.settle()

    assert sent.outcomes == [pb.OUTCOME_NEW, pb.OUTCOME_STALE, pb.OUTCOME_NEW]
    assert rig.counts() == {"dog": 1, "cow": 1}


def test_without_versions_the_later_submission_wins(rig, client):
    stub(rig).Submit(pb.SubmitRequest(submissions=[said("ann", "dog"), said("ann", "cat")]))

    assert [one.marks[0].text for one in client.submissions()] == ["cat"]


def test_the_order_of_marks_and_the_form_of_the_request_are_no_change(client):
    client.submit([said("ann", "dog", "cat")])
    table = pl.DataFrame({"image": "one.jpg", "annotator": "ann", "text": ["cat", "dog"], "x": [0.2, 0.1]})

    assert outcome(client.send(table.with_columns(y="x"))) == "unchanged"


def test_a_late_delivery_does_not_undo_a_deletion(rig, client):
    client.submit([said("ann", "dog", version=1)])

    deleted = client.delete(
        [pb.Deletion(image="one.jpg", annotator="ann", version=5), pb.Deletion(key="unseen", version=5)]
    )
    late = client.submit([said("ann", "dog", version=4), said("bob", "cat", key="unseen", version=4)])
    rig.settle()

    assert deleted.outcomes == [pb.OUTCOME_DELETED, pb.OUTCOME_UNCHANGED]
    assert late.counts == {"stale": 2}
    assert rig.counts() == {}
    assert outcome(client.submit([said("ann", "dog", version=6)])) == "new"


def test_a_submission_that_moves_leaves_its_old_image(rig, client):
    client.submit([said("ann", "dog", key="task-1", image="old.jpg")])
    rig.settle()

    client.submit([said("ann", "cat", key="task-1", image="new.jpg")])
    rig.settle()

    assert rig.counts() == {"cat": 1}
    assert client.status().images == 1
    with pytest.raises(NotFound):
        client.image("old.jpg")


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"marks": [Mark(text="dog"), Mark(text="dog", x=412, y=0.5)]}, "mark 1: x is 412"),
        ({"marks": [Mark(text="dog", x=0.5)]}, "mark 0: y is empty"),
        ({"marks": [Mark(text="dog", x=float("nan"), y=0.5)]}, "not a number"),
        ({"marks": [Mark(text="x" * 1001)]}, "1001 characters"),
        ({"marks": [Mark(id="a", text="dog"), Mark(id="a", text="cat")]}, "the id 'a' is repeated"),
        ({"marks": [Mark(text="dog")] * 10_001}, "over 10,000 marks"),
        ({"marks": [Mark(text="dog", attributes={"image": "other"})]}, "an attribute is named 'image'"),
        ({"marks": [Mark(text="dog", attributes={"status": "done"})]}, "an attribute is named 'status'"),
        ({"marks": [Mark(text="dog", attributes={"outline": "0" * 17_000_000})]}, "over 16 MB"),
        ({"image": ""}, "the image is empty"),
        ({"annotator": ""}, "the annotator is empty"),
        ({"version": -1}, "the version is negative"),
    ],
)
def test_a_bad_submission_is_refused_by_itself(client, bad, cause):
    refused = Submission(**{"image": "one.jpg", "annotator": "bob"} | bad)

    sent = client.submit([said("ann", "dog"), refused, said("eve", "cat")])

    assert sent.outcomes == [pb.OUTCOME_NEW, pb.OUTCOME_REFUSED, pb.OUTCOME_NEW]
    assert list(sent.refusals) == [1]
    assert cause in sent.refusals[1]
    assert [one.annotator for one in client.submissions()] == ["ann", "eve"]


def test_an_attribute_named_like_a_column_of_the_result_cannot_spoil_the_export(rig, client):
    marks = {"image": "one.jpg", "annotator": ["ann", "bob"], "text": "dog", "confidence": [None, "high"]}

    sent = client.send(pl.DataFrame(marks))
    rig.settle()

    assert sent.outcomes == [pb.OUTCOME_NEW, pb.OUTCOME_REFUSED]
    assert client.snapshot().result().points["annotator"].to_list() == ["ann"]


def test_a_deletion_that_names_nothing_is_refused(client):
    assert "names no submission" in client.delete([pb.Deletion(image="one.jpg")]).refusals[0]


@pytest.mark.parametrize(
    ("marks", "cause"),
    [
        (Table(parts=[b"not arrow"]), "cannot be read"),
        (encode_table(pl.DataFrame({"text": ["dog", "cat"]})), "must add up"),
        (encode_table(pl.DataFrame({"text": ["dog"], "x": ["left"]})), "must be numbers"),
    ],
)
def test_a_malformed_table_is_an_invalid_argument(rig, marks, cause):
    header = encode_table(
        pl.DataFrame({"key": "", "version": 1, "image": "a", "annotator": "b", "marks": [1]})
    )

    with pytest.raises(grpc.RpcError) as failure:
        stub(rig).SubmitTable(iter([pb.SubmitTableRequest(submissions=header, marks=marks)]))

    assert failure.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert cause in failure.value.details()


def test_requests_with_nothing_in_them_change_nothing(rig, client):
    before = client.status().position

    receipts = [stub(rig).Submit(pb.SubmitRequest()).receipt, stub(rig).Delete(pb.DeleteRequest()).receipt]

    assert receipts == [pb.Receipt(position=before, dataset_id=1)] * 2


def test_a_submission_reads_back_as_it_was_given(client):
    mark = Mark(id="m", text="dog", x=0.25, y=0.0, object="o", flag="blurred", attributes={"^tool$": "pen"})
    given = [
        Submission(key="task-1", version=7, image="one.jpg", annotator="ann", marks=[mark]),
        Submission(version=8, image="two.jpg", annotator="bob"),
    ]
    client.submit(given)

    assert [Submission(**one) for one in client.submissions(key="task-1")] == given[:1]
    assert [Submission(**one) for one in client.submissions(image="two.jpg")] == given[1:]


def test_reading_back_goes_through_every_page(client):
    client.submit(said(f"annotator-{number:04}", "dog") for number in range(2_100))

    assert [one.annotator for one in client.submissions()] == [f"annotator-{n:04}" for n in range(2_100)]


def test_waiting_ends_when_the_write_is_published_and_no_sooner(rig, client):
    position = client.submit([said("ann", "dog")]).position
    (chain,) = rig.chains()
    while next(chain) != "resolve":
        pass

    with pytest.raises(TimedOut):
        client.wait(position, timeout=0.05)
    threading.Timer(0.05, next, [chain]).start()

    assert client.wait(position, timeout=60).reflected == position
    assert rig.counts() == {"dog": 1}


def test_an_image_that_keeps_changing_still_gets_reflected(rig, client):
    first = client.submit([said("ann", "dog")]).position
    (chain,) = rig.chains()
    second = client.submit([said("ann", "cat")]).position

    list(chain)

    assert first <= client.status().reflected < second
    assert [point.name for point in client.image("one.jpg").points] == ["dog"]


def test_a_write_is_not_reflected_merely_because_its_image_was_written_again(rig, client):
    computed = client.submit([said("ann", "cow", image="other.jpg")]).position
    (chain,) = rig.chains()
    client.submit([said("ann", "dog")])
    client.submit([said("bob", "dog")])

    list(chain)

    assert client.status().reflected == computed


def test_waiting_for_a_position_that_was_never_given_is_an_error(client):
    with pytest.raises(InputError, match="not 999"):
        client.wait(999)


def test_a_backlog_over_its_limit_holds_submissions_back_until_it_drains(location, stateless):
    with Rig(location, stateless, backlog_points=2) as rig:
        rig.client.submit([said("ann", "dog", "cat", "cow")])

        with pytest.raises(Busy, match="3 points are waiting"):
            rig.client.submit([said("bob", "dog")])
        requests = [pb.SubmitStreamRequest(submissions=[said("bob", "dog")])] * 2
        replies = stub(rig).SubmitStream(iter(requests))
        assert rig.client.status().points == 3
        rig.settle()

        assert [reply.receipt.outcomes for reply in replies] == [[pb.OUTCOME_NEW], [pb.OUTCOME_UNCHANGED]]


def test_a_backlog_over_its_limit_does_not_hold_deletions_back(location, stateless):
    with Rig(location, stateless, backlog_points=2) as rig:
        rig.client.submit([said("ann", "dog", "cat", "cow")])

        assert outcome(rig.client.delete([pb.Deletion(image="one.jpg", annotator="ann")])) == "deleted"
