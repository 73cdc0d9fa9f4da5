"""What a reader sees of the vocabulary, its entities and images, and the suite's state."""

import polars as pl
from fastapi import Response

from natvocab.analysis.display import as_csv
from natvocab.rpc.messages.suggestions import as_table
from natvocab.v1 import browse_pb2 as pb
from natvocab.v1 import tasks_pb2
from natvocab.vocabulary import VOCABULARY_SCHEMA
from natvocab_gateway.api.connections import describe
from natvocab_gateway.api.dependencies import Gateway
from natvocab_gateway.console.access import Reader, visitors_router
from natvocab_gateway.console.answers import Size, as_download, as_json, merged

_REDUCED_SCHEMA = pl.Schema({**VOCABULARY_SCHEMA, "cast_points": pl.Int64()})
_FOR_ADMINS = "An admin sees the cause with `natvocab connect list`."

router = visitors_router()


@router.get("/pulse")
def pulse(visitor: Reader, gateway: Gateway) -> Response:
    """Open pages ask for this again and again, and fetch their content only when `revision` changes."""
    client = visitor.client
    connectors = [
        describe(stored, gateway.registry).model_dump(include={"name", "platform", "synced_at", "error"})
        for stored in gateway.registry.listed(client.dataset)
    ]
    if gateway.authenticates:  # an error names the platform's address
        connectors = [one | {"error": one["error"] and _FOR_ADMINS} for one in connectors]
    revision = client.ask(client.browse.GetRevision, pb.GetRevisionRequest()).revision
    return as_json({"revision": revision, "status": client.status(), "connectors": connectors})


@router.get("/team")
def team(visitor: Reader) -> Response:
    client = visitor.client
    return as_json(
        {
            "progress": client.ask(client.tasks.GetProgress, tasks_pb2.GetProgressRequest()),
            "links": merged(client.pages(client.tasks.ListLinks, tasks_pb2.ListLinksRequest())).links,
        }
    )


@router.get("/vocabulary")
def vocabulary(visitor: Reader) -> Response:
    return as_json(visitor.client.vocabulary())


@router.get("/class-count")
def class_count(visitor: Reader) -> int:
    return len(visitor.client.vocabulary().terms)


@router.get("/entity")
def entity(entity: str, visitor: Reader) -> Response:
    return as_json(visitor.client.ask(visitor.client.browse.GetEntity, pb.GetEntityRequest(entity=entity)))


@router.get("/images")
def images(visitor: Reader, containing: str = "", after: str = "") -> Response:
    request = pb.ListImagesRequest(containing=containing, page_token=after)
    return as_json(visitor.client.ask(visitor.client.browse.ListImages, request))


@router.get("/image")
def image(image: str, visitor: Reader) -> Response:
    return as_json(visitor.client.image(image))


@router.get("/frontier")
def frontier(size: Size, visitor: Reader) -> Response:
    return as_json(visitor.client.ask(visitor.client.browse.GetFrontier, pb.GetFrontierRequest(size=size)))


@router.get("/reduced")
def reduced(size: Size, alpha: float, visitor: Reader) -> Response:
    return as_json(visitor.client.reduce(size, alpha=alpha))


@router.get("/reduced.csv")
def reduced_file(size: Size, alpha: float, visitor: Reader) -> Response:
    table = as_table(visitor.client.reduce(size, alpha=alpha).terms, _REDUCED_SCHEMA)
    # A gloss may be empty, which a CSV tells from a missing parent.
    return as_download(f"vocabulary-{size}.csv", as_csv(table.with_columns(pl.col("gloss").fill_null(""))))
