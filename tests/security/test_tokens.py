import hashlib
import logging
import queue
import re
import threading
import time
from pathlib import Path

import grpc
import pytest
from click.testing import CliRunner
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from benchmarks.rigs.servers import free_ports, until
from natvocab.cli import main
from natvocab.errors import InputError
from natvocab.rpc.channels import natvocab_errors, open_channel
from natvocab.rpc.errors import AlreadyExists, Forbidden, NotFound, Unauthenticated, Unavailable
from natvocab.rpc.security import calls
from natvocab.rpc.security.credentials import Credentials
from natvocab.rpc.serving.server import Listen, running
from natvocab.v1.annotations_pb2 import SubmitRequest, SubmitStreamRequest
from natvocab.v1.annotations_pb2_grpc import AnnotationsServiceStub
from natvocab.v1.common_pb2 import Ontology, OntologyEntry, Recipe
from natvocab.v1.normalizer_pb2 import NormalizeRequest
from natvocab.v1.normalizer_pb2_grpc import NormalizerServiceStub
from natvocab.v1.tokens_pb2 import CreateTokenRequest, ListTokensRequest
from natvocab.v1.vocabulary_pb2 import AnalyzeRequest
from natvocab.v1.vocabulary_pb2_grpc import VocabularyServiceStub
from natvocab_normalizer.service import Normalizer
from tests.security.harness import ADMIN_TOKEN, SERVICE_TOKEN, Quiet, Vocab, call
from tests.services.rig import said


def connect(vocab, token):
    return vocab.enter_context(open_channel(vocab.address, Credentials(token)))


def test_a_token_revoked_on_one_replica_is_refused_by_another_at_once(location):
    with Vocab(location) as first, Vocab(location) as second:
        for dataset in ("default", None):
            made = first.mint("read", dataset, name="ann")
            client = second.client(made.secret, patience=300)
            assert client.status().points == 0
            with pytest.raises(AlreadyExists):
                second.mint("write", dataset, name="ann")

            first.revoke(made.token)

            with pytest.raises(Unauthenticated, match="revoked"):
                client.status()


def test_a_new_dataset_of_an_old_name_is_closed_to_the_old_tokens(location):
    with Vocab(location) as vocab:
        vocab.service.of("pets").create_dataset()
        old = {name: vocab.client(vocab.mint("admin", name).secret, name) for name in ("pets", "default")}
        lasting = vocab.client(vocab.mint("read", None).secret, "pets")

        for client in old.values():
            client.delete_dataset()
        vocab.service.of("pets").create_dataset()

        for client in old.values():
            with pytest.raises(Unauthenticated):
                client.status()
        assert lasting.status().points == 0


def test_revoking_ends_a_watch(tmp_path, monkeypatch):
    monkeypatch.setattr(calls, "RECHECK_SECONDS", 0.05)
    with Vocab(str(tmp_path / "db")) as vocab:
        made = vocab.mint("read", "default")
        changes = vocab.client(made.secret).watch()
        assert next(changes).reset

        vocab.revoke(made.token)

        with pytest.raises(Unauthenticated):
            next(changes)


@pytest.mark.parametrize("second", ["another dataset", "no dataset", "after revoking"])
def test_every_message_of_a_stream_is_checked(vocab, second):
    ours, theirs, requests = vocab.new_dataset(), vocab.new_dataset(), queue.SimpleQueue()
    made = vocab.mint("write", ours)
    receipts = AnnotationsServiceStub(connect(vocab, made.secret)).SubmitStream(iter(requests.get, None))
    requests.put(SubmitStreamRequest(dataset=ours, submissions=[said("ann", "dog")]))
    next(receipts)

    if second == "after revoking":
        vocab.revoke(made.token)
    named = {"another dataset": theirs, "no dataset": "", "after revoking": ours}[second]
    requests.put(SubmitStreamRequest(dataset=named, submissions=[said("bob", "cat")]))
    requests.put(None)

    with pytest.raises(grpc.RpcError):
        next(receipts)
    assert [vocab.service.of(name).status().points for name in (ours, theirs, "default")] == [1, 0, 0]


def test_a_later_part_of_a_request_cannot_name_another_dataset(vocab):
    ours, theirs = vocab.new_dataset(), vocab.new_dataset()
    analyze = VocabularyServiceStub(connect(vocab, vocab.mint("read", ours).secret)).Analyze

    with pytest.raises(Forbidden), natvocab_errors("vocab"):
        analyze(iter([AnalyzeRequest(dataset=ours, analysis="funnel"), AnalyzeRequest(dataset=theirs)]))
    with pytest.raises(InputError, match="nonsense"), natvocab_errors("vocab"):
        analyze(iter([AnalyzeRequest(dataset=ours), AnalyzeRequest(analysis="nonsense")]))


def test_a_caller_without_a_token_is_refused_before_its_body_comes(vocab):
    path, sent = "/natvocab.v1.AnnotationsService/Submit", threading.Event()

    with pytest.raises(Unauthenticated), natvocab_errors("vocab"):
        connect(vocab, "").stream_unary(path)(iter(sent.wait, True), timeout=30)
    sent.set()
    with pytest.raises(InputError, match="not this call's message"), natvocab_errors("vocab"):
        connect(vocab, ADMIN_TOKEN).unary_unary(path)(b"\xff\xff")


@pytest.mark.parametrize(
    "header", ["", "Bearer", "Bearer ", f"Basic {ADMIN_TOKEN}", ADMIN_TOKEN, "Bearer a b"]
)
def test_only_a_bearer_token_counts(vocab, header):
    with pytest.raises(Unauthenticated), natvocab_errors("vocab"):
        AnnotationsServiceStub(connect(vocab, "")).Submit(
            SubmitRequest(), metadata=[("authorization", header)]
        )


def test_a_client_with_another_token_never_falls_back_on_the_first(vocab):
    with pytest.raises(Unauthenticated):
        vocab.service.with_token("").status()


def test_a_token_learns_nothing_of_other_datasets(vocab):
    ours, theirs = vocab.new_dataset(), vocab.new_dataset()
    vocab.mint("read", theirs), vocab.mint("read", None)
    client = vocab.client(vocab.mint("admin", ours, name="boss").secret, ours)

    def refusal(dataset):
        with pytest.raises(Forbidden) as failure:
            client.of(dataset).create_dataset()
        return str(failure.value)

    assert [one.name for one in client.list_datasets()] == [ours]
    assert [one.name for one in client.ask(client.tokens.ListTokens, ListTokensRequest()).tokens] == ["boss"]
    assert refusal(theirs) == refusal("no-such-dataset")


@pytest.mark.slow
def test_a_digest_does_not_call_up_another_datasets_ontology(vocab):
    ontology = Ontology(entries=[OntologyEntry(entity="shop:1", name="zorblat", parent="furniture")])
    digest = vocab.service.of(vocab.new_dataset(ontology=ontology)).dataset_info().recipe.ontology_digest
    address, outsider = vocab.beside(Normalizer()), vocab.mint("admin", vocab.new_dataset()).secret

    def entity(token, **recipe):
        request = NormalizeRequest(texts=["zorblat"], recipe=Recipe(ontology_digest=digest, **recipe))
        with open_channel(address, Credentials(token)) as channel, natvocab_errors("normalizer"):
            return NormalizerServiceStub(channel).Normalize(request).readings[0].candidates[0].entity

    assert entity(SERVICE_TOKEN, ontology=ontology) == entity(SERVICE_TOKEN) == "shop:1"
    with pytest.raises(NotFound):
        entity(outsider)


def test_a_datasets_admin_manages_the_tokens_of_that_dataset_only(vocab):
    ours, theirs = vocab.new_dataset(), vocab.new_dataset()
    boss = vocab.mint("admin", ours).secret

    vocab.revoke(vocab.mint("admin", ours, by=boss).token, by=boss)
    for dataset in (theirs, None):
        with pytest.raises(Forbidden):
            vocab.mint("read", dataset, by=boss)
        with pytest.raises(Forbidden):
            vocab.revoke(vocab.mint("read", dataset).token, by=boss)


@pytest.mark.parametrize("fields", [{"scope": 4}, {"scope": 0}, {"name": "a\0b"}, {"lifetime_seconds": -1}])
def test_a_token_that_makes_no_sense_is_not_made(vocab, fields):
    request = CreateTokenRequest(**{"name": "ann", "scope": "SCOPE_READ", **fields})

    with pytest.raises(InputError):
        vocab.service.ask(vocab.service.tokens.CreateToken, request)


def test_a_token_expires_and_so_do_those_that_it_made(vocab, monkeypatch):
    first = vocab.mint("admin", "default", lifetime_seconds=3_600)
    second = vocab.mint("read", "default", by=first.secret)
    assert second.token.expires == first.token.expires == first.token.created + 3_600
    vocab.client(second.secret).status()

    monkeypatch.setattr(time, "time", lambda: first.token.expires)

    for made in (first, second):
        with pytest.raises(Unauthenticated, match="expired"):
            vocab.client(made.secret).status()


def test_old_and_new_secrets_both_work_while_one_replaces_the_other(tmp_path):
    new_service, new_admin = SERVICE_TOKEN[::-1], ADMIN_TOKEN[::-1]
    both = {"service_tokens": (new_service, SERVICE_TOKEN), "admin_tokens": (new_admin, ADMIN_TOKEN)}
    with Vocab(str(tmp_path / "db"), **both) as vocab:
        for token in (new_service, SERVICE_TOKEN, new_admin, ADMIN_TOKEN):
            vocab.client(token).status()

    with Vocab(str(tmp_path / "db"), service_tokens=(new_service,), admin_tokens=(new_admin,)) as vocab:
        for token in (SERVICE_TOKEN, ADMIN_TOKEN):
            with pytest.raises(Unauthenticated):
                vocab.client(token).status()


def test_without_the_vocab_service_only_the_service_token_passes(vocab):
    listen = Listen(security=vocab.security, vocab=f"127.0.0.1:{free_ports()}")
    with running([Quiet()], listen) as server:
        with open_channel(server.address, Credentials(SERVICE_TOKEN)) as channel:
            call(channel)
        with open_channel(server.address, Credentials(ADMIN_TOKEN)) as channel, pytest.raises(Unavailable):
            call(channel)


def test_health_is_open_and_reflection_is_not(vocab):
    health = health_pb2_grpc.HealthStub(connect(vocab, "")).Check(health_pb2.HealthCheckRequest())
    reader = connect(vocab, vocab.mint("read", "default").secret)

    assert health.status == health_pb2.HealthCheckResponse.SERVING
    assert "natvocab.v1.TokensService" in ProtoReflectionDescriptorDatabase(reader).get_services()
    with pytest.raises(Unauthenticated), natvocab_errors("vocab"):
        ProtoReflectionDescriptorDatabase(connect(vocab, "")).get_services()


def test_no_secret_reaches_the_database_a_log_or_an_error(vocab, caplog):
    caplog.set_level(logging.DEBUG)
    secret, errors = vocab.mint("read", "default", by=ADMIN_TOKEN).secret, []
    for attempt in (
        lambda: vocab.client(secret).delete_dataset(),
        lambda: vocab.client(secret + "x").status(),
        lambda: vocab.mint("read", "default", name=secret),
        lambda: Credentials(secret + " "),
    ):
        with pytest.raises((Forbidden, Unauthenticated, InputError)) as failure:
            attempt()
        errors.append(failure.value)
    until(lambda: "PERMISSION_DENIED" in repr([vars(record) for record in caplog.records]), "the log", 10)

    stored = b"".join(file.read_bytes() for file in Path(vocab.location).parent.iterdir()).decode("latin-1")
    shown = repr([errors, vocab.security, vocab.security.credentials, *map(vars, caplog.records)])
    assert hashlib.sha256(secret.encode()).hexdigest() in stored
    for token in (secret, ADMIN_TOKEN, SERVICE_TOKEN):
        assert token not in stored + shown


def test_the_command_creates_lists_and_revokes(vocab):
    dataset = vocab.new_dataset()

    def run(token, *words):
        environment = {"NATVOCAB_TOKEN": token, "NATVOCAB_SERVER": vocab.address, "NATVOCAB_DATASET": dataset}
        return CliRunner().invoke(main, words, env=environment)

    boss = run(ADMIN_TOKEN, "token", "create", "boss", "--scope", "admin", "--expires-in", "90d").stdout
    everywhere = run(ADMIN_TOKEN, "token", "create", "all", "--scope", "read", "--all-datasets").stdout

    _, line = run(boss, "token", "list", "--csv").stdout.splitlines()
    assert re.fullmatch(rf"boss,admin,{dataset},2\S+Z,NATVOCAB_ADMIN_TOKEN,2\S+Z,false", line)
    assert run(everywhere, "status", "--dataset", "default").exit_code == 0
    assert f"Pass --dataset {dataset}" in run(boss, "status", "--dataset", "default").stderr
    assert run(boss, "token", "revoke", "boss").stdout == "Revoked boss\n"
    assert "revoked" in run(boss, "status").stderr
    assert "Set NATVOCAB_TOKEN" in run(None, "status").stderr
