"""Every RPC in the descriptors, against who may call it as stated here, apart from the server's table."""

import pkgutil
from contextlib import suppress
from importlib import import_module

import grpc
import pytest
from google.protobuf.message_factory import GetMessageClass

import natvocab.v1
from natvocab.errors import InputError
from natvocab.rpc.channels import open_channel, sending_token
from natvocab.rpc.errors import Forbidden, NotFound
from natvocab.rpc.security import policy
from natvocab.rpc.security.credentials import Credentials
from natvocab.v1.embedder_pb2_grpc import EmbedderServiceServicer
from natvocab_clusterer.service import Clusterer
from natvocab_disambiguator.service import Disambiguator
from natvocab_normalizer.service import Normalizer
from tests.security.harness import SERVICE_TOKEN, Quiet, call

METHODS = [
    method
    for module in pkgutil.iter_modules(natvocab.v1.__path__)
    if module.name.endswith("_pb2")
    for service in import_module(f"natvocab.v1.{module.name}").DESCRIPTOR.services_by_name.values()
    for method in service.methods
]

SCOPES = ["read", "write", "admin", "service"]
# An RPC that is not named here is expected to take the service token alone.
STATED = {
    ("read", "its dataset"): """
        ListSubmissions GetStatus Wait GetDataset GetRound ListSuggestions LocateImage GetProgress
        ListStranded SearchVocabulary
        GetRevision GetEntity GetString FindSenses ListImages GetFrontier GetRelease ListReleases DiffReleases
        ListDoubts ListRefinements ListFindings
        ListDecisions ExportDecisions
        GetClasses CountClasses DescribeClasses GetCasts DraftClasses ConvertObjects
        GetVocabulary Reduce GetImage Watch Export Analyze""",
    ("write", "its dataset"): """
        Submit SubmitStream SubmitTable Delete Identify Decide Undo CreateRelease TakeTask FinishTask
        SaveTask SkipTask StartSend FinishSend""",
    ("admin", "its dataset"): """
        CreateDataset ConfigureDataset DeleteDataset Erase CreateLink ListLinks RevokeLink
        CreateToken RevokeToken SetClasses EditClasses Backup Verify Recompute""",
    ("read", "any dataset"): "Normalize Cluster Disambiguate ListAnalyses ListDatasets",
    ("admin", "any dataset"): "ListTokens",
    ("read", "all datasets"): "Embed Refine Classify Similar",
    ("admin", "all datasets"): "AddImages Restore Purge",
}
EXPECTED = {name: need for need, names in STATED.items() for name in names.split()}

Code = grpc.StatusCode
# What a servicer says to a request that names a dataset and nothing more.
ANSWERED = {Code.OK, Code.INVALID_ARGUMENT, Code.NOT_FOUND, Code.ALREADY_EXISTS, Code.ABORTED}


class Eyeless(EmbedderServiceServicer):
    """The real one needs torch."""

    def Embed(self, request, context):
        raise InputError("There are no patches.")

    Refine = Classify = Similar = Embed


@pytest.fixture(scope="module")
def channel_for(vocab):
    others = [Normalizer(), Clusterer(), Disambiguator(), Eyeless()]
    elsewhere = {type(one).__mro__[-2].__name__.removesuffix("Servicer") for one in others}
    with open_channel(vocab.address) as here, open_channel(vocab.beside(*others)) as there:
        yield lambda method: there if method.containing_service.name in elsewhere else here


@pytest.fixture(scope="module")
def stranger(vocab):
    return vocab.mint("admin", vocab.new_dataset()).secret


def status(channel, method, token, dataset):
    """On the wire every call is a stream both ways, and its first answer tells enough."""
    fields = {"dataset": dataset} if "dataset" in method.input_type.fields_by_name else {}
    body = GetMessageClass(method.input_type)(**fields).SerializeToString()
    path = f"/{method.containing_service.full_name}/{method.name}"
    answers = (sending_token(channel, token) if token else channel).stream_stream(path)(
        iter([body]), timeout=120
    )
    try:
        next(answers, None)
    except grpc.RpcError as error:
        return error.code()
    answers.cancel()
    return Code.OK


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)
def test_an_rpc_takes_the_right_token_and_no_other(vocab, channel_for, stranger, method):
    scope, reach = EXPECTED.get(method.name, ("service", "all datasets"))
    dataset = vocab.new_dataset()

    def with_token(token, named=dataset):
        return status(channel_for(method), method, token, named)

    assert with_token(None) == Code.UNAUTHENTICATED
    for smaller in SCOPES[: SCOPES.index(scope)]:
        assert with_token(vocab.mint(smaller, None).secret) == Code.PERMISSION_DENIED
    if reach != "any dataset":
        assert with_token(stranger) == with_token(stranger, "") == Code.PERMISSION_DENIED
    if reach == "all datasets":
        assert with_token(vocab.mint("admin", dataset).secret) == Code.PERMISSION_DENIED

    right = vocab.mint(scope.replace("service", "admin"), None if reach == "all datasets" else dataset)
    if scope == "service":
        assert with_token(right.secret) == Code.PERMISSION_DENIED
    assert with_token(SERVICE_TOKEN if scope == "service" else right.secret) in ANSWERED

    with suppress(NotFound):  # DeleteDataset took it along
        vocab.revoke(right.token)
    assert with_token(right.secret) == Code.UNAUTHENTICATED


def test_both_tables_name_only_rpcs_that_exist():
    listed = {f"{method.containing_service.name}/{method.name}" for method in METHODS}

    assert len({method.name for method in METHODS}) == len(METHODS) > 60
    assert set(EXPECTED) <= {method.name for method in METHODS}
    assert set(policy.NEEDS) == listed | {"ServerReflection/ServerReflectionInfo"}


def test_an_rpc_missing_from_the_policy_is_refused_to_everybody(vocab, monkeypatch):
    monkeypatch.delitem(policy.NEEDS, "NormalizerService/Normalize")

    with open_channel(vocab.beside(Quiet()), Credentials(SERVICE_TOKEN)) as channel, pytest.raises(Forbidden):
        call(channel)
