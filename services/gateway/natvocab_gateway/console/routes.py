"""What readers and reviewers ask for. Most routes are an RPC, made on the link's dataset."""

from typing import Annotated, Any, Literal

import polars as pl
from fastapi import Query, Response
from google.protobuf import descriptor_pool
from google.protobuf.message_factory import GetMessageClass

from natvocab.analysis.display import as_csv
from natvocab.rpc.defaults import ANNOTATOR
from natvocab.rpc.messages.records import Record
from natvocab.rpc.messages.releases import decode_release
from natvocab.rpc.messages.suggestions import as_table
from natvocab.v1.releases_pb2 import CreateReleaseRequest, CreateReleaseResponse
from natvocab.vocabulary import VOCABULARY_SCHEMA
from natvocab_gateway.access import Gateway
from natvocab_gateway.api import describe
from natvocab_gateway.console.access import Anyone, Reader, Reviewer, Visitor, visitors_router
from natvocab_gateway.messages import answer_of, as_json, body_of, query_of
from natvocab_gateway.state import State

# The method and path, the RPC, and who may call it. A POST has the request's fields in its body, and the
# others in the query.
_RPCS = (
    ("GET /vocabulary", "VocabularyService/GetVocabulary", Reader),
    ("GET /reduced", "VocabularyService/Reduce", Reader),
    ("GET /image", "VocabularyService/GetImage", Reader),
    ("GET /images", "BrowseService/ListImages", Reader),
    ("GET /entity", "BrowseService/GetEntity", Reader),
    ("GET /string", "BrowseService/GetString", Reader),
    ("GET /senses", "BrowseService/FindSenses", Reader),
    ("GET /search", "BrowseService/SearchVocabulary", Reader),
    ("GET /frontier", "BrowseService/GetFrontier", Reader),
    ("GET /progress", "TasksService/GetProgress", Reader),
    ("GET /stranded", "TasksService/ListStranded", Reader),
    ("GET /links", "TasksService/ListLinks", Reader),
    ("GET /releases", "ReleasesService/ListReleases", Reader),
    ("GET /diff", "ReleasesService/DiffReleases", Reader),
    ("GET /classes", "ClassesService/GetClasses", Reader),
    ("GET /class-list", "ClassesService/DescribeClasses", Reader),
    ("GET /casts", "ClassesService/GetCasts", Reader),
    ("GET /doubts", "ReviewService/ListDoubts", Reader),
    ("GET /refinements", "ReviewService/ListRefinements", Reader),
    ("GET /findings", "ReviewService/ListFindings", Reader),
    ("GET /decisions", "ReviewService/ListDecisions", Reader),
    ("POST /decisions", "ReviewService/Decide", Reviewer),
    ("DELETE /decisions", "ReviewService/Undo", Reviewer),
)
_CATCH_UP_SECONDS = 20  # less than a page waits for an answer
_REDUCED_SCHEMA = pl.Schema({**VOCABULARY_SCHEMA, "cast_points": pl.Int64()})
_FOR_ADMINS = "An admin sees the cause with `natvocab connect list`."

router = visitors_router()


def _add_route(route: str, rpc: str, allowed: Any) -> None:
    method, path = route.split()
    found = descriptor_pool.Default().FindMethodByName(f"natvocab.v1.{rpc.replace('/', '.')}")
    request, response = GetMessageClass(found.input_type), GetMessageClass(found.output_type)
    given: Any = body_of(request) if method == "POST" else Annotated[query_of(request), Query()]

    def forward(fields: given, visitor: allowed) -> Response:
        asked = dict(fields)
        # A decision is made and undone under the link's name.
        if found.name == "Decide":
            asked["decision"] = {**(asked.get("decision") or {}), "decided_by": visitor.name}
        elif found.name == "Undo":
            asked["undone_by"] = visitor.name
        return as_json(visitor.client.call(found.name, **asked))

    router.add_api_route(path, forward, methods=[method], name=found.name, response_model=answer_of(response))


for _row in _RPCS:
    _add_route(*_row)


@router.get("/pulse")
def pulse(visitor: Anyone, gateway: Gateway) -> Response:
    """Open pages ask for this again and again, and fetch their content only when `revision` changes."""
    revision = visitor.client.call("GetRevision").revision
    if visitor.role == ANNOTATOR:
        return as_json({"revision": revision})
    connectors = [
        describe(stored, gateway.registry).model_dump(include={"name", "platform", "synced_at", "error"})
        for stored in gateway.registry.listed(visitor.client.dataset)
    ]
    if gateway.authenticates:  # an error names the platform's address
        connectors = [one | {"error": one["error"] and _FOR_ADMINS} for one in connectors]
    status = visitor.client.call("GetStatus")
    return as_json({"revision": revision, "status": status, "connectors": connectors})


@router.get("/class-count")
def class_count(visitor: Reader) -> int:
    return len(visitor.client.call("GetVocabulary").terms)


_NewRelease: Any = body_of(CreateReleaseRequest)


@router.post("/releases", response_model=answer_of(CreateReleaseResponse))
def create_release(fields: _NewRelease, visitor: Reviewer, gateway: Gateway) -> Response:
    catch_up(visitor, gateway)
    return as_json(visitor.client.call("CreateRelease", **fields))


@router.get("/release.json")
def release_file(name: str, visitor: Reader) -> Response:
    found = visitor.client.call("GetRelease", name=name).release
    return download(f"{found.name}.json", decode_release(found).as_json())


@router.get("/reduced.csv")
def reduced_file(size: int, alpha: float, visitor: Reader) -> Response:
    return download(f"vocabulary-{size}.csv", as_csv(reduced_table(size, alpha, visitor)))


@router.get("/decisions/{file}.csv")
def decisions_file(file: Literal["overrides", "ontology"], visitor: Reader) -> Response:
    return download(f"{file}.csv", getattr(visitor.client.call("ExportDecisions"), file))


def reduced_table(size: int, alpha: float, visitor: Visitor) -> pl.DataFrame:
    terms = visitor.client.call("Reduce", size=size, alpha=alpha).terms
    # A gloss may be empty, which a CSV tells from a missing parent.
    return as_table(terms, _REDUCED_SCHEMA).with_columns(pl.col("gloss").fill_null(""))


def catch_up(visitor: Visitor, gateway: State) -> Record:
    """What is made to last first waits for the annotations that were sent before it."""
    with gateway.waits.taken(visitor.client.dataset):
        return visitor.client.wait(timeout=_CATCH_UP_SECONDS)


def download(name: str, content: bytes | str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, media_type="application/octet-stream", headers=headers)
