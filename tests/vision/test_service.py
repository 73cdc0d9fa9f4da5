"""The embedder service, with real weights, beside the other four."""

import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from types import SimpleNamespace

import grpc
import numpy as np
import polars as pl
import psutil
import pytest

from benchmarks.rigs.servers import Suite, natvocab, until
from natvocab.formats import read_marks
from natvocab.rpc.channels import open_channel
from natvocab.rpc.client import Client
from natvocab.rpc.client.offers import add_images
from natvocab.rpc.serving.server import Listen, running
from natvocab.v1 import embedder_pb2 as pb
from natvocab.v1.common_pb2 import Mark, Submission
from natvocab.v1.embedder_pb2_grpc import EmbedderServiceStub
from natvocab.v1.review_pb2 import DecideRequest, Decision
from natvocab.vision import LOOK_MODEL
from natvocab.vision.sources import DatasetSources, UnusableImage
from natvocab_embedder.models import Batcher
from tests.services.rig import said
from tests.vision.pictures import ONTOLOGY, at, needs_extra


def send_tiles(client, tiles):
    client.configure_dataset(ontology=ONTOLOGY)
    client.send(read_marks([tiles / "marks.csv"]).marks)


def lightly(cache):
    """For a test of the suite's plumbing: the embedder starts with one small network, and does not audit."""
    return {"NATVOCAB_CACHE": str(cache), "NATVOCAB_IMAGE_MODEL": LOOK_MODEL}


def looked_at(fitted):
    """The entities of the points whose images a fit may read, and the images that it may not."""
    collection = fitted.refining.collection
    return collection.examples(collection.entity >= 0).entity, collection.skipped


@pytest.fixture
def service(rig, tiles, cache):
    from natvocab_embedder.datasets import FittedDatasets
    from natvocab_embedder.models import Models
    from natvocab_embedder.service import EmbedderServicer

    send_tiles(rig.client, tiles)
    rig.settle()
    with ExitStack() as stack:
        models = stack.enter_context(Models(images=[tiles], cache=cache))
        datasets = FittedDatasets(models)
        servicer = EmbedderServicer(models, datasets, vocab=rig.client, precision=0.95)
        address = stack.enter_context(running([servicer], Listen())).address
        stub = EmbedderServiceStub(stack.enter_context(open_channel(address)))
        patches = [
            pb.Patch(image_uri=str(tiles / f"{name}.png")) for name in ("dotted-12", "gone", "striped-12")
        ]
        yield SimpleNamespace(stub=stub, datasets=datasets, patches=patches)


def test_calls_that_arrive_during_a_batch_share_the_next():
    sizes, release = [], threading.Event()

    def embed(patches):
        sizes.append(len(patches))
        release.wait()
        return patches["image_uri"].to_list()

    batcher = Batcher(embed)
    with ThreadPoolExecutor(4) as pool:
        first = pool.submit(batcher.embed, at("first"))
        until(lambda: sizes, "the first batch")
        others = [pool.submit(batcher.embed, at(f"{n}a", f"{n}b")) for n in range(3)]
        until(lambda: len(batcher._groups.waiting()) == 3, "the other calls")
        release.set()

    assert sizes == [1, 6]
    assert [call.result() for call in (first, *others)] == [
        ["first"],
        ["0a", "0b"],
        ["1a", "1b"],
        ["2a", "2b"],
    ]


@needs_extra
def test_the_four_calls_answer_patch_by_patch(service):
    stub, patches = service.stub, service.patches

    embeddings = stub.Embed(pb.EmbedRequest(patches=patches)).embeddings
    refinements = stub.Refine(pb.RefineRequest(patches=patches, entities=["t:tile"] * 3)).refinements
    rankings = stub.Classify(
        pb.ClassifyRequest(patches=patches, classes=["striped tile", "t:dotted"])
    ).rankings
    neighbours = stub.Similar(pb.SimilarRequest(patches=patches, top=2)).neighbours

    assert [len(one.values) for one in embeddings] == [768, 0, 768]
    assert [one.name for one in refinements] == ["dotted tile", "", "striped tile"]
    assert [one.classes[0].key for one in rankings[::2]] == ["t:dotted", "t:striped"]
    assert [point.id.partition("-")[0] for point in neighbours[2].points] == ["striped", "striped"]
    assert np.isclose(neighbours[2].points[0].similarity, 1, atol=1e-3)
    assert {answers[1].error for answers in (embeddings, refinements, rankings, neighbours)} == {
        "There is no such file."
    }


def test_a_source_that_ends_in_the_dataset_keeps_each_to_its_own(tmp_path):
    for file in ("own/shops/one", "own/farms/one", "shared/one"):
        (tmp_path / file).parent.mkdir(parents=True)
        (tmp_path / file).write_text(file)
    sources = DatasetSources([tmp_path / "own/{dataset}", tmp_path / "shared", "s3://photos/{dataset}/"])

    assert sources.of("shops").read(f"{tmp_path}/own/shops/one") == b"own/shops/one"
    assert sources.of("new").read(f"{tmp_path}/shared/one") == b"shared/one"
    assert sources.of_all.read(f"{tmp_path}/own/farms/one") == b"own/farms/one"
    for uri in (f"{tmp_path}/own/farms/one", f"{tmp_path}/own/shops/../farms/one"):
        with pytest.raises(UnusableImage, match="outside"):
            sources.of("shops").read(uri)
    assert [one.segments for one in sources.of("shops")._remotes] == [("shops",)]


@needs_extra
@pytest.mark.servers
def test_on_a_secured_suite_a_dataset_reads_only_what_was_granted_to_it(tiles, cache, tmp_path, monkeypatch):
    def suggested(dataset):
        out = tmp_path / "out" / dataset
        natvocab("export", "--dataset", dataset, "--out", out, "--suggestions", "--timeout", 120)
        return len(pl.read_csv(out / "refinements.csv"))

    secrets, environment = tmp_path / "data/secrets", lightly(cache)
    with Suite(tmp_path / "data", "--secure", "--images", tmp_path, environment=environment) as suite:
        monkeypatch.setenv("NATVOCAB_SERVER", suite.server)
        monkeypatch.setenv("NATVOCAB_TOKEN", (secrets / "admin.token").read_text())
        monkeypatch.setenv("NATVOCAB_TLS_CA", str(secrets / "cert.pem"))
        natvocab("images", "add", tiles)
        with Client(suite.server) as ours:
            send_tiles(ours, tiles)
            assert suggested("default") == 4
            ours.of("other").create_dataset()
            send_tiles(ours.of("other"), tiles)

        assert suggested("other") == 0
        assert "natvocab images add" in (tmp_path / "out/other/skipped-images.csv").read_text()
        natvocab("images", "add", tiles.as_uri(), "--dataset", "other")
        assert suggested("other") == 4


@needs_extra
def test_a_dataset_does_not_inherit_what_a_deleted_one_of_its_name_had_read(rig, tiles, cache):
    from natvocab_embedder.datasets import FittedDatasets
    from natvocab_embedder.models import Models

    client, seen = rig.connect("shops"), []
    with Models(images=[tiles], cache=cache, secured=True) as models:
        datasets = FittedDatasets(models)
        for is_granted in (True, False):
            client.create_dataset()
            if is_granted:
                add_images(client, tiles)
            send_tiles(client, tiles)
            rig.settle()
            seen.append(len(looked_at(datasets.recent(client, seconds=0))[0]))
            client.delete_dataset()

    assert seen[0] > 0 == seen[1]


@needs_extra
def test_a_file_that_is_replaced_is_seen_by_the_next_round(rig, tiles, cache):
    from natvocab_embedder.datasets import FittedDatasets
    from natvocab_embedder.models import Models

    send_tiles(rig.client, tiles)
    rig.settle()
    with Models(images=[tiles], cache=cache) as models:
        learn = partial(FittedDatasets(models).fit, rig.client, rig.client.suggestion_round().now)
        assert looked_at(learn())[1].is_empty()
        (tiles / "dotted-12.png").write_text("no longer a picture")

        assert len(looked_at(learn())[1]) == 1


@needs_extra
def test_a_dataset_learns_nothing_from_anothers_image_even_once_it_is_cached(rig, tiles, cache, tmp_path):
    from natvocab_embedder.datasets import FittedDatasets
    from natvocab_embedder.models import Models

    (tmp_path / "default").mkdir()
    mark = Mark(text="dog", image_uri=str(shutil.copy(tiles / "dotted-12.png", tmp_path / "default")))
    clients = [rig.client, rig.connect("other")]
    clients[1].create_dataset()
    for client in clients:
        client.submit([Submission(image="one", annotator="ann", marks=[mark])])
    rig.settle()

    with Models(images=[tmp_path / "{dataset}"], cache=cache) as models:
        datasets = FittedDatasets(models)
        (ours, _), (theirs, skipped) = (looked_at(datasets.recent(client, seconds=0)) for client in clients)

    assert (len(ours), len(theirs)) == (1, 0)
    assert skipped["cause"].item().startswith("It is outside")


@needs_extra
def test_bad_requests_get_a_status_and_a_cause(service):
    stub, patches = service.stub, service.patches
    bad = [
        (stub.Embed, pb.EmbedRequest(), "INVALID_ARGUMENT"),
        (stub.Embed, pb.EmbedRequest(patches=patches * 400), "INVALID_ARGUMENT"),
        (stub.Embed, pb.EmbedRequest(patches=[pb.Patch(image_uri="a", x=412, y=0.5)]), "INVALID_ARGUMENT"),
        (
            stub.Embed,
            pb.EmbedRequest(patches=[pb.Patch(image_uri="a", x=float("nan"), y=0.5)]),
            "INVALID_ARGUMENT",
        ),
        (stub.Refine, pb.RefineRequest(patches=patches, entities=["tile"] * 3), "INVALID_ARGUMENT"),
        (stub.Similar, pb.SimilarRequest(patches=patches, top=-1), "INVALID_ARGUMENT"),
        (stub.Similar, pb.SimilarRequest(patches=patches, dataset="other"), "NOT_FOUND"),
    ]

    for call, request, code in bad:
        with pytest.raises(grpc.RpcError) as failure:
            call(request)
        assert failure.value.code().name == code, failure.value.details()


@needs_extra
def test_a_dataset_without_points_or_without_images_has_a_round_of_nothing(service, rig):
    from natvocab_embedder.server import run_round

    client = rig.connect("new")
    client.create_dataset()
    run_round(client, service.datasets, 0.95)
    client.submit([said("ann", "dog", "poodle")])
    rig.settle()
    run_round(client, service.datasets, 0.95)

    state = client.suggestion_round()
    assert (state.due, state.skipped[0].points, len(client.suggestions())) == (False, 2, 0)
    asked = pb.ClassifyRequest(dataset="new", patches=service.patches, classes=["stripes", "polka dots"])
    assert [one.classes[0].name for one in service.stub.Classify(asked).rankings[::2]] == [
        "polka dot",
        "stripe",
    ]
    assert (
        not service.stub.Similar(pb.SimilarRequest(dataset="new", patches=service.patches))
        .neighbours[0]
        .points
    )


@needs_extra
def test_a_round_offers_the_classes_of_the_datasets_present_list(service, rig, tiles):
    from natvocab_embedder.server import run_round

    client = rig.connect("listed")
    client.create_dataset()
    client.configure_dataset(ontology=ONTOLOGY)
    client.send(read_marks([tiles / "marks.csv"]).marks.filter(text="tile"))
    rig.settle()
    suggested = []
    for classes in (None, ONTOLOGY, None):
        client.set_classes(classes)
        run_round(client, service.datasets, 0.95)
        suggested.append(client.suggestions()["suggested"].to_list())

    assert suggested == [[], ["t:dotted"] * 2 + ["t:striped"] * 2, []]


@needs_extra
def test_a_point_that_a_reviewer_made_specific_needs_no_suggestion(service, rig):
    from natvocab_embedder.server import run_round

    for point, entity in (("dotted-12", "t:dotted"), ("dotted-0", "t:tile")):
        decision = Decision(point=point, image=point, entity=entity, decided_by="ida")
        rig.client.ask(rig.client.review.Decide, DecideRequest(decision=decision))

    run_round(rig.client, service.datasets, 0.95)

    assert rig.client.suggestions()["id"].to_list() == ["dotted-0", "dotted-13", "striped-12", "striped-13"]


@needs_extra
def test_a_round_finds_a_wrong_label_which_a_reviewer_can_accept(service, rig, tiles):
    from natvocab_embedder.server import run_round

    client, mark = rig.client, Mark(text="striped tile", image_uri=str(tiles / "dotted-0.png"))
    client.submit([Submission(image="dotted-0", annotator="ann", marks=[mark])])
    rig.settle()

    run_round(client, service.datasets, 0.95)

    [found] = client.items("ListFindings")
    assert (found.finding, found.point.image, found.suggested.entity) == ("mismatch", "dotted-0", "t:dotted")
    client.decide(found.suggested.entity, by="ida", point=found.point.id, image=found.point.image)
    run_round(client, service.datasets, 0.95)
    assert (client.image("dotted-0").points[0].entity, client.call("ListFindings").total) == ("t:dotted", 0)


@needs_extra
def test_a_service_that_cannot_use_its_device_stops_before_it_listens(tiles, cache):
    arguments = [
        "serve",
        "embedder",
        "--images",
        tiles,
        "--cache",
        cache,
        "--no-follow",
        "--device",
        "cuda:99",
    ]

    ended = subprocess.run(
        [sys.executable, "-m", "natvocab", *arguments], capture_output=True, text=True, timeout=300
    )

    assert ended.returncode != 0
    assert "'cuda:99' cannot be used here: " in ended.stderr


@needs_extra
def test_export_has_the_suggestions_that_refine_gives(service, rig, tiles, cache, tmp_path):
    from click.testing import CliRunner

    from natvocab.cli import main
    from natvocab_embedder.server import run_round

    run_round(rig.client, service.datasets, 0.95)
    for line in (
        f"export --server {rig.server} --suggestions --out {tmp_path}/exported",
        f"refine {tiles}/marks.csv --ontology {tiles}/ontology.csv --cache {cache} --out {tmp_path}/refined",
    ):
        assert CliRunner().invoke(main, line.split(), catch_exceptions=False).exit_code == 0

    exported, refined = (pl.read_csv(tmp_path / name / "refinements.csv") for name in ("exported", "refined"))
    assert len(exported) == 4
    assert exported.equals(refined)


@needs_extra
@pytest.mark.servers
def test_the_suite_follows_the_stream_and_ingest_does_not_miss_the_embedder(tiles, cache, tmp_path):
    environment = lightly(cache)
    with (
        Suite(tmp_path / "data", "--images", tiles, environment=environment) as suite,
        Client(suite.server) as client,
    ):
        send_tiles(client, tiles)
        natvocab(
            "export", "--server", suite.server, "--out", tmp_path / "out", "--suggestions", "--timeout", 120
        )
        assert len(pl.read_csv(tmp_path / "out/refinements.csv")) == 4

        embedder = psutil.Process(suite.pids()["embedder"])
        embedder.suspend()
        client.wait(client.submit([said("bob", "tile", image="dotted-12")]).position, timeout=60)
        assert client.suggestions()["image"].to_list() == ["dotted-13", "striped-12", "striped-13"]

        embedder.send_signal(signal.SIGKILL)
        until(lambda: len(client.suggestions()) == 5, "the restarted embedder's round", 120)
