import grpc
import polars as pl
import pytest

from natvocab.rpc.channels import open_channel
from natvocab.rpc.messages.batches import STAGE_SCHEMA
from natvocab.rpc.messages.recipes import decode_ontology
from natvocab.rpc.messages.tables import encode_table
from natvocab.v1.clusterer_pb2 import ClusterBatchRequest, ClusterRequest
from natvocab.v1.clusterer_pb2_grpc import ClustererServiceStub
from natvocab.v1.common_pb2 import Mark, Ontology, OntologyEntry, Recipe, Submission
from natvocab.v1.disambiguator_pb2 import DisambiguateRequest
from natvocab.v1.disambiguator_pb2_grpc import DisambiguatorServiceStub
from natvocab.v1.normalizer_pb2 import NormalizeBatchRequest, NormalizeRequest
from natvocab.v1.normalizer_pb2_grpc import NormalizerServiceStub
from tests.services.rig import said


@pytest.fixture
def normalizer(stateless):
    with open_channel(stateless["normalizer"]) as channel:
        yield NormalizerServiceStub(channel)


@pytest.fixture
def clusterer(stateless):
    with open_channel(stateless["clusterer"]) as channel:
        yield ClustererServiceStub(channel)


@pytest.fixture
def disambiguator(stateless):
    with open_channel(stateless["disambiguator"]) as channel:
        yield DisambiguatorServiceStub(channel)


def failure_of(method, request):
    with pytest.raises(grpc.RpcError) as failure:
        method(request)
    return f"{failure.value.code().name}: {failure.value.details()}"


def test_the_normalizer_reads_strings_in_the_order_given(normalizer):
    readings = normalizer.Normalize(NormalizeRequest(texts=["Big Dogs", "", "girafe"])).readings

    assert [(one.text, one.match) for one in readings] == [
        ("Big Dogs", "head"),
        ("", "no_answer"),
        ("girafe", "respelled"),
    ]
    assert [one.candidates[0].name for one in readings if one.candidates] == ["dog", "giraffe"]


def test_the_clusterer_groups_clicks(clusterer):
    def clicks(annotator, shift):
        marks = [Mark(text="dog", x=0.2 + shift, y=0.2), Mark(text="cat", x=0.8, y=0.8 - shift)]
        return Submission(image="one.jpg", annotator=annotator, marks=marks)

    clusters = clusterer.Cluster(ClusterRequest(submissions=[clicks("ann", 0), clicks("bob", 0.01)])).clusters

    assert [[member.text for member in one.members] for one in clusters] == [["dog", "dog"], ["cat", "cat"]]


def test_the_disambiguator_reads_a_word_by_its_company(disambiguator):
    request = DisambiguateRequest(
        submissions=[said("ann", "mouse"), said("bob", "rodent"), said("eve", "rodent")]
    )

    answer = disambiguator.Disambiguate(request)

    assert {point.annotator: point.entity for point in answer.points}["ann"] == "n02330245"
    assert [one.name for one in answer.objects] == ["rodent"]


def test_an_empty_request_gets_an_empty_answer(normalizer, clusterer, disambiguator):
    answers = [
        normalizer.Normalize(NormalizeRequest()),
        clusterer.Cluster(ClusterRequest()),
        disambiguator.Disambiguate(DisambiguateRequest()),
    ]

    assert [answer.ByteSize() for answer in answers] == [0, 0, 0]


def test_an_ontology_is_known_by_its_digest_once_it_has_been_sent(normalizer):
    ontology = Ontology(entries=[OntologyEntry(entity="lab:flask", name="wobbler")])
    by_digest = NormalizeRequest(
        texts=["wobblers"], recipe=Recipe(ontology_digest=decode_ontology(ontology).digest)
    )
    assert failure_of(normalizer.Normalize, by_digest).startswith("NOT_FOUND")

    normalizer.Normalize(NormalizeRequest(recipe=Recipe(ontology=ontology)))

    assert normalizer.Normalize(by_digest).readings[0].candidates[0].entity == "lab:flask"


@pytest.mark.parametrize(
    "recipe", [Recipe(algorithm_version=999), Recipe(ontology_digest="0", ontology=Ontology())]
)
def test_work_for_another_release_is_refused(normalizer, recipe):
    assert failure_of(normalizer.Normalize, NormalizeRequest(recipe=recipe)).startswith("FAILED_PRECONDITION")


def test_bad_input_is_an_invalid_argument_that_names_its_place(normalizer, clusterer):
    off_the_image = Submission(image="a", annotator="b", marks=[Mark(text="dog", x=412, y=7)])

    too_long = failure_of(normalizer.Normalize, NormalizeRequest(texts=["dog", "x" * 1001]))
    in_pixels = failure_of(clusterer.Cluster, ClusterRequest(submissions=[said("ann", "dog"), off_the_image]))

    assert too_long.startswith("INVALID_ARGUMENT: Text 1 is over the limit")
    assert in_pixels.startswith("INVALID_ARGUMENT: Submission 1: mark 0: x is 412")


def test_readings_of_other_marks_never_reach_a_kernel(normalizer, clusterer):
    def table(*texts):
        rows = [{"image": "a", "annotator": "b", "text": text} for text in texts]
        return encode_table(pl.DataFrame(rows, schema=STAGE_SCHEMA))

    readings = normalizer.NormalizeBatch(iter([NormalizeBatchRequest(marks=table("dog"))])).readings
    request = ClusterBatchRequest(marks=table("cat", "dog"), readings=readings)

    assert "not those of these marks" in failure_of(clusterer.ClusterBatch, iter([request]))
