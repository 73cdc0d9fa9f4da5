"""Each feature, as the library call and as every other way to ask for the same."""

import json
from collections.abc import Iterator
from itertools import count

import click
import polars as pl
import requests

import natvocab
from benchmarks.inputs.shapes import small_datasets
from benchmarks.interfaces.bench import Bench
from benchmarks.rigs import servers
from natvocab.analysis import ANALYSES
from natvocab.analysis.catalog import flag
from natvocab.classes.releases import freeze
from natvocab.marks import distinct_texts
from natvocab.normalize import normalize
from natvocab.pipeline import find_objects
from natvocab.rpc.channels import open_channel
from natvocab.rpc.messages.recipes import encode_ontology
from natvocab.v1 import classes_pb2_grpc, clusterer_pb2_grpc, disambiguator_pb2_grpc, normalizer_pb2_grpc
from natvocab.v1.classes_pb2 import ConvertObjectsRequest, CountClassesRequest, DraftClassesRequest
from natvocab.v1.clusterer_pb2 import ClusterRequest
from natvocab.v1.common_pb2 import Recipe
from natvocab.v1.disambiguator_pb2 import DisambiguateRequest
from natvocab.v1.normalizer_pb2 import NormalizeRequest
from natvocab.v1.releases_pb2 import CreateReleaseRequest
from natvocab.v1.review_pb2 import ListDoubtsRequest
from natvocab.v1.vocabulary_pb2 import GetImageRequest, GetVocabularyRequest, ReduceRequest
from natvocab.v1.vocabulary_pb2_grpc import VocabularyServiceStub
from natvocab.vocabulary import natural_vocabulary, reduce_vocabulary

_MARKS_PER_REQUEST = 50_000


def building(bench: Bench) -> None:
    file, ontology, out = bench.input.file, bench.input.ontology, bench.scratch / "out"
    size = _size(bench)
    bench.library(
        "build",
        lambda: natvocab.build(file, ontology=ontology).write(out, sizes=[size]),
        bare=lambda: bench.read_and_write([bench.result.points, bench.result.objects]),
    )
    bench.command(
        "build", file, "--out", out, "--size", size, *(["--ontology", ontology] if ontology else [])
    )


def streaming(bench: Bench) -> None:
    """Into a new dataset, until the vocabulary reflects it. The transport includes a commit and a chain."""
    table, bare = bench.table, bench.bare
    bench.library("send", lambda: natvocab.build(bench.input.file, ontology=bench.input.ontology).vocabulary)

    def store(_: object) -> None:
        bare.grpc_table(0, table)
        bare.commit(table)
        bare.chain()

    def by_command() -> None:
        where = ("--server", bench.suite.server, "--dataset", bench.new_dataset().dataset)
        servers.natvocab("send", bench.input.file, "--wait", *where)

    def by_grpc() -> None:
        vars(bench).pop("client", None)
        _ = bench.client

    bodies = [json.dumps({"submissions": part}).encode() for part in _submissions(table)]

    def by_http() -> None:
        client = bench.new_dataset()
        for body in bodies:
            _post(bench, client.dataset, body)
        client.wait()

    bench.compare("command", by_command, lambda _: (bare.process("polars", "grpc"), store(_)))
    bench.compare("HTTP", by_http, lambda _: ([bare.http(body, b"") for body in bodies], store(_)))
    bench.compare("gRPC", by_grpc, store)


def exporting(bench: Bench) -> None:
    out, client, marks = bench.scratch / "out", bench.client, bench.result.points
    bench.prepare()

    def fetched(_: object) -> None:
        bench.bare.grpc_table(0, marks)

    def as_tables() -> None:
        bench.read_and_write([marks, bench.result.objects])

    bench.library("export", lambda: natvocab.load(bench.folder).write(out), bare=as_tables)
    bench.compare("gRPC", lambda: client.snapshot().result().write(out), fetched)
    where = ("--server", bench.suite.server, "--dataset", client.dataset)
    bench.compare(
        "command",
        lambda: servers.natvocab("export", "--out", out, *where),
        lambda _: (bench.bare.process("polars", "numba", "grpc"), fetched(_)),
    )

    def as_parquet() -> None:
        natvocab.convert(natvocab.load(bench.folder), "parquet", out)

    bench.library("convert", as_parquet, bare=as_tables)
    bench.command("convert", bench.folder, "--to", "parquet", "--out", out)


def training_set(bench: Bench) -> None:
    """From a draft of the classes to labels to train on. The server keeps the result that it has read."""
    bench.prepare()
    file, client, size, out = bench.input.file, bench.client, _size(bench), bench.scratch / "training"
    listed, sizing = bench.scratch / "classes.csv", {"image_width": 640, "image_height": 480}
    own = ["--ontology", bench.input.ontology] if bench.input.ontology else []
    stub = classes_pb2_grpc.ClassesServiceStub(open_channel(bench.suite.server))

    bench.library("draft of a folder", lambda: natvocab.draft_classes(natvocab.load(bench.folder), size))
    bench.command("classes", bench.folder, "--size", size, "--out", listed)
    bench.library("draft", lambda: natvocab.draft_classes(bench.result, size))
    client.call("DraftClasses", size=size)
    bench.grpc(lambda: client.ask(stub.DraftClasses, DraftClassesRequest(size=size)))

    classes = natvocab.read_classes(listed, bench.ontology)
    texts = bench.table["text"].unique()
    bench.library("map_names", lambda: natvocab.map_names(texts, classes, ontology=bench.ontology))

    def recounted() -> object:
        client.set_classes(classes)
        return client.ask(stub.CountClasses, CountClassesRequest())

    bench.library("class counts", lambda: bench.result.with_classes(classes).class_counts)
    bench.grpc(recounted)
    bench.page("class-list")

    def as_tables() -> None:
        bench.read_and_write([bench.result.points, bench.result.objects])

    bench.library(
        "build with classes",
        lambda: natvocab.build(file, ontology=bench.input.ontology, classes=listed).write(out),
        bare=as_tables,
    )
    bench.command("build", file, "--classes", listed, "--out", out, *own)

    for target in ("coco", "yolo"):
        bench.library(
            f"convert to {target}",
            lambda target=target: natvocab.convert(natvocab.load(out), target, out, image_size=(640, 480)),
            bare=as_tables,
        )
        bench.command("convert", out, "--to", target, "--image-size", "640x480")
        request = ConvertObjectsRequest(format=target, **sizing)
        try:
            bench.grpc(lambda request=request: client.ask(stub.ConvertObjects, request))
            if target == "coco":  # the bare transport echoes JSON
                bench.page("objects", format=target, **sizing)
        except natvocab.InputError as error:  # a download's size is limited
            click.echo(f"{bench.input.name}: {error}")
    client.set_classes(None)

    relabelled = bench.scratch / "relabelled.csv"
    bench.library(
        "relabel",
        lambda: natvocab.relabel(file, relabelled, classes=listed, ontology=bench.input.ontology),
        bare=lambda: bench.read_and_write([bench.table]),
    )
    bench.command("relabel", file, "--classes", listed, "--out", relabelled, *own)


def backing_up(bench: Bench) -> None:
    """The library has no backup, so each is compared with the build that would make the same state."""
    client, file = bench.client, bench.scratch / "dataset.backup"
    client.backup(file, overwrite=True)
    size = file.stat().st_size
    bench.bare.commit(bench.table)

    def restore() -> None:
        target = bench.new_dataset(create=False)
        target.wait(target.restore(file).position)

    bench.library("rebuild", lambda: natvocab.build(bench.input.file, ontology=bench.input.ontology).points)
    for feature, call, transport in (
        ("backup", lambda: client.backup(file, overwrite=True), lambda _: bench.bare.grpc(0, size)),
        ("verify", client.verify, lambda _: bench.bare.select()),
        ("restore", restore, lambda _: (bench.bare.commit(bench.table), bench.bare.chain())),
    ):
        bench.compare("gRPC", call, transport, feature=feature)


def stages(bench: Bench) -> None:
    """The stateless services, on one request's worth of the input. Making its messages is transport."""
    ontology, settings = bench.ontology, bench.result.settings
    marks = bench.result.marks.head(_MARKS_PER_REQUEST)
    table = marks.select(bench.table.columns)
    submissions, texts = next(_submissions(table)), distinct_texts(marks)
    recipe = Recipe(ontology_digest=ontology.digest)

    def objects() -> pl.DataFrame:
        return pl.DataFrame({"object": find_objects(marks, ontology, settings).objects})

    def disambiguated() -> pl.DataFrame:
        result = natvocab.build(table, ontology=ontology)
        return pl.concat([result.points, result.objects], how="diagonal_relaxed")

    for feature, library, service, stub, request in (
        ("Normalize", lambda: pl.DataFrame(normalize(texts, ontology, settings).phrase), "normalizer",
         normalizer_pb2_grpc.NormalizerServiceStub, lambda: NormalizeRequest(texts=texts, recipe=recipe)),
        ("Cluster", objects, "clusterer", clusterer_pb2_grpc.ClustererServiceStub,
         lambda: ClusterRequest(submissions=submissions, recipe=recipe)),
        ("Disambiguate", disambiguated, "disambiguator", disambiguator_pb2_grpc.DisambiguatorServiceStub,
         lambda: DisambiguateRequest(submissions=submissions, recipe=recipe)),
    ):  # fmt: skip
        with open_channel(bench.address(service)) as channel:
            method = getattr(stub(channel), feature)
            method(type(request())(recipe=Recipe(ontology=encode_ontology(ontology))))
            bench.library(feature.lower(), library)
            bench.compare(
                "gRPC",
                lambda method=method, request=request: method(request()),
                lambda answer, request=request: bench.bare.grpc(request().ByteSize(), answer.ByteSize()),
            )


def reading(bench: Bench) -> None:
    """What is asked of a live dataset again and again."""
    result, client, size = bench.result, bench.client, _size(bench)
    image, names = result.marks["image"][-1], (f"v{number}" for number in count())
    stub = VocabularyServiceStub(open_channel(bench.suite.server))

    def vocabulary() -> pl.DataFrame:
        return natural_vocabulary(result.vocabulary.select("entity", "points"), result.ontology)

    bench.library("vocabulary", vocabulary)
    bench.grpc(lambda: client.ask(stub.GetVocabulary, GetVocabularyRequest()))
    bench.page("vocabulary")

    bench.library("best classes", lambda: reduce_vocabulary(vocabulary(), size=size).table)
    bench.grpc(lambda: client.ask(stub.Reduce, ReduceRequest(size=size)))
    bench.page("reduced", size=size, alpha=0.5)

    marks = bench.table.filter(image=image)
    bench.library("one image", lambda: natvocab.build(marks, ontology=bench.ontology).objects)
    bench.grpc(lambda: client.ask(stub.GetImage, GetImageRequest(image=image)))
    bench.page("image", image=image)

    bench.library("doubts", lambda: type(result).review.func(result))
    bench.grpc(lambda: client.ask(client.review.ListDoubts, ListDoubtsRequest()))
    bench.page("doubts")

    bench.library(
        "release",
        lambda: pl.DataFrame({"json": [freeze(vocabulary(), "v", size=size).as_json()]}).cast(pl.String),
    )
    bench.grpc(
        lambda: client.ask(client.releases.CreateRelease, CreateReleaseRequest(name=next(names), size=size))
    )

    options = ["--ontology", bench.input.ontology] if bench.input.ontology else []
    bench.library(
        "explain", lambda: natvocab.explain_text("black mouze", ontology=bench.input.ontology).candidates
    )
    bench.command("explain", "black mouze", *options)


def analyses(bench: Bench) -> None:
    """Every table, of a result that is loaded or that the server has kept, and each command on a folder."""
    bench.prepare()
    named, options = bench.result.objects.drop_nulls("name"), {"by": "annotator"}
    for name, table in {
        "against": bench.result.vocabulary.select("entity", "name").gather_every(3).head(600),
        "labels": named.select("image", "entity"),
        "predictions": named.select("image", "object", pl.col("name").shuffle(0)),
    }.items():
        options[name] = bench.scratch / f"{name}.csv"
        table.write_csv(options[name])

    def fresh_funnel() -> pl.DataFrame:
        bench.client.configure_dataset()
        return bench.client.analyze("funnel")

    bench.library("first analysis", lambda: natvocab.load(bench.folder).funnel)
    bench.bare.commit(bench.table)
    bench.compare("gRPC", fresh_funnel, lambda _: (bench.bare.select(), bench.bare.grpc(0, 0)))
    for one in ANALYSES.values():
        if one.name == "sample" and "x_min" not in bench.table:
            continue
        given = {name: options[name] for name in one.required}
        sent = sum(value.stat().st_size for value in given.values() if not isinstance(value, str))
        bench.library(one.name, lambda one=one, given=given: one.run(bench.result, given))
        bench.grpc(lambda one=one, given=given: bench.client.analyze(one.name, **given), sent=sent)
        if one.name in (one.command, "annotators"):
            bench.library(
                f"{one.name} of a folder", lambda o=one, g=given: o.run(natvocab.load(bench.folder), g)
            )
            flags = [word for name, value in given.items() for word in (flag(name), value)]
            bench.command(*one.invocation.split()[1:], bench.folder, *flags, "--csv")


def many_datasets(bench: Bench) -> None:
    """A thousand datasets of 100 points, each created, sent and reflected."""
    tables, bare = small_datasets(bench.table), bench.bare
    bodies = [json.dumps({"submissions": next(_submissions(table))}).encode() for table in tables]

    def store(_: object) -> None:
        for table in tables:
            bare.commit(table)
            bare.chain()

    def by_grpc() -> None:
        clients = [bench.new_dataset() for _ in tables]
        for client, table in zip(clients, tables, strict=True):
            client.send(table)
        for client in clients:
            client.wait()

    def by_http() -> None:
        clients = [bench.new_dataset() for _ in tables]
        for client, body in zip(clients, bodies, strict=True):
            _post(bench, client.dataset, body)
        for client in clients:
            client.wait()

    bench.library("1,000 datasets", lambda: pl.concat(natvocab.build(table).vocabulary for table in tables))
    bench.compare("gRPC", by_grpc, store)
    bench.compare("HTTP", by_http, lambda _: ([bare.http(body, b"") for body in bodies], store(_)))


FEATURES = {
    one.__name__: one
    for one in (building, streaming, exporting, training_set, backing_up, stages, reading, analyses)
}


def _size(bench: Bench) -> int:
    return min(80, len(bench.result.vocabulary) // 2)


def _submissions(table: pl.DataFrame) -> Iterator[list[dict]]:
    """As JSON has them, a request's worth at a time."""
    grouped = table.group_by("image", "annotator").agg(marks=pl.struct(pl.exclude("image", "annotator")))
    page = (pl.col("marks").list.len().cum_sum() - 1) // _MARKS_PER_REQUEST
    for part in grouped.sort("image").with_columns(page=page).partition_by("page", include_key=False):
        yield part.to_dicts()


def _post(bench: Bench, dataset: str, body: bytes) -> None:
    url, headers = bench.url(f"/v1/datasets/{dataset}/submissions"), {"Content-Type": "application/json"}
    while (response := requests.post(url, data=body, headers=headers)).status_code in (429, 503):
        bench.client.of(dataset).wait()
    response.raise_for_status()
