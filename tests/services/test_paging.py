"""Every List call, a few items at a time."""

import base64

import pytest

from natvocab.errors import InputError
from natvocab.rpc.channels import open_channel
from natvocab.rpc.security.credentials import Credentials
from natvocab.rpc.security.policy import NEEDS
from natvocab.v1 import (
    annotations_pb2,
    annotations_pb2_grpc,
    browse_pb2,
    connections_pb2,
    datasets_pb2,
    datasets_pb2_grpc,
    releases_pb2,
    review_pb2,
    tasks_pb2,
    tokens_pb2,
    vocabulary_pb2,
    vocabulary_pb2_grpc,
)
from tests.services.rig import pages_of, said

NAMES = ["b", "Z", "a", "a-1", "a_1"]
AMBIGUOUS = ["bat", "mouse", "crane", "seal", "bass", "tank", "pitcher"]


@pytest.fixture
def calls(rig, client):
    """Each call by the field that it lists, on a dataset that has some of everything."""
    client.submit([said("ann", text, image=text * 60) for text in AMBIGUOUS])
    rig.settle()
    client.call("AddImages", folder="/photos", tasks=[{"image": name} for name in NAMES], annotators=2)
    for name in NAMES:
        rig.connect(name).create_dataset()
        client.call("TakeTask", annotator=name)
        client.ask(client.tasks.CreateLink, tasks_pb2.CreateLinkRequest(name=name, role="reader"))
        client.ask(client.releases.CreateRelease, releases_pb2.CreateReleaseRequest(name=name))
        client.ask(client.connections.SaveConnection, connections_pb2.SaveConnectionRequest(name=name))
        decision = review_pb2.Decision(text=name, entity="none", decided_by="ann")
        client.ask(client.review.Decide, review_pb2.DecideRequest(decision=decision))
        for reach in ({"all_datasets": True}, {"dataset": name}):
            client.tokens.CreateToken(tokens_pb2.CreateTokenRequest(name=name, scope="SCOPE_READ", **reach))
    channel = rig.enter_context(open_channel(rig.server, Credentials()))
    return {
        "datasets": (
            datasets_pb2_grpc.DatasetsServiceStub(channel).ListDatasets,
            datasets_pb2.ListDatasetsRequest,
        ),
        "analyses": (
            vocabulary_pb2_grpc.VocabularyServiceStub(channel).ListAnalyses,
            vocabulary_pb2.ListAnalysesRequest,
        ),
        "submissions": (
            annotations_pb2_grpc.AnnotationsServiceStub(channel).ListSubmissions,
            annotations_pb2.ListSubmissionsRequest,
        ),
        "tokens": (client.tokens.ListTokens, tokens_pb2.ListTokensRequest),
        "links": (client.tasks.ListLinks, tasks_pb2.ListLinksRequest),
        "stranded": (client.tasks.ListStranded, tasks_pb2.ListStrandedRequest),
        "releases": (client.releases.ListReleases, releases_pb2.ListReleasesRequest),
        "connections": (client.connections.ListConnections, connections_pb2.ListConnectionsRequest),
        "decisions": (client.review.ListDecisions, review_pb2.ListDecisionsRequest),
        "doubts": (client.review.ListDoubts, review_pb2.ListDoubtsRequest),
        "images": (client.browse.ListImages, browse_pb2.ListImagesRequest),
    }


def test_the_pages_of_each_list_add_up_to_it(client, calls):
    listing = {name.partition("/List")[2].lower() for name in NEEDS if "/List" in name}
    assert listing - set(calls) == {"suggestions", "refinements", "findings"}  # a stream, and the embedder's

    for field, (method, request) in calls.items():
        (whole,) = (list(getattr(page, field)) for page in pages_of(client, method, request()))
        pages = [getattr(page, field) for page in pages_of(client, method, request(page_size=2))]

        assert len(whole) > 2 and [one for page in pages for one in page] == whole, field
        assert {len(page) for page in pages[:-1]} == {2} and pages[-1], field
    assert [one.name for one in whole] == sorted(text * 60 for text in AMBIGUOUS)


def test_a_bad_size_or_token_is_refused(client, calls):
    tokens = ["é", "abc", *(base64.b64encode(one) for one in (b"[]", b'["\\u0000"]', b"[[1]]", b"[" * 9_999))]
    del calls["submissions"]
    for method, request in calls.values():
        for bad in ({"page_size": -1}, {"page_size": 10_001}, *({"page_token": one} for one in tokens)):
            with pytest.raises(InputError, match="page"):
                client.ask(method, request(**bad))


def test_items_that_come_and_go_meanwhile_disturb_no_others(client, calls):
    pages = pages_of(client, client.tasks.ListLinks, tasks_pb2.ListLinksRequest(page_size=2))
    assert [one.name for one in next(pages).links] == ["Z", "a"]

    for name in ("Z", "a"):
        client.ask(client.tasks.RevokeLink, tasks_pb2.RevokeLinkRequest(name=name))
    client.ask(client.tasks.CreateLink, tasks_pb2.CreateLinkRequest(name="A", role="reader"))

    assert [one.name for page in pages for one in page.links] == ["a-1", "a_1", "b"]


def test_a_page_of_large_items_is_shorter(client):
    for name in "abc":
        request = connections_pb2.SaveConnectionRequest(name=name, sealed=bytes(900_000))
        client.ask(client.connections.SaveConnection, request)

    pages = pages_of(client, client.connections.ListConnections, connections_pb2.ListConnectionsRequest())

    assert [len(page.connections) for page in pages] == [2, 1]
