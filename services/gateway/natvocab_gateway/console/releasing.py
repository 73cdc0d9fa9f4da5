"""Making, listing, comparing and downloading releases."""

from fastapi import Response
from pydantic import BaseModel, Field

from natvocab.rpc.messages.releases import decode_release, summarize
from natvocab.v1 import releases_pb2 as pb
from natvocab_gateway.api.dependencies import Gateway
from natvocab_gateway.console.access import Reader, Reviewer, visitors_router
from natvocab_gateway.console.answers import as_download, as_json, merged

_CATCH_UP_SECONDS = 20  # less than a page waits for an answer

router = visitors_router()


class NewRelease(BaseModel, extra="forbid"):
    name: str = Field(max_length=200)
    size: int | None = Field(None, ge=1, lt=2**31)
    alpha: float | None = None


@router.get("/releases")
def releases(visitor: Reader) -> Response:
    return as_json(
        merged(visitor.client.pages(visitor.client.releases.ListReleases, pb.ListReleasesRequest()))
    )


@router.post("/releases")
def create_release(body: NewRelease, visitor: Reviewer, gateway: Gateway) -> Response:
    """A release never changes, so it must not miss what was sent before it."""
    with gateway.waits.taken(visitor.client.dataset):
        visitor.client.wait(timeout=_CATCH_UP_SECONDS)
    created = visitor.client.ask(
        visitor.client.releases.CreateRelease, pb.CreateReleaseRequest(**body.model_dump())
    )
    return as_json(summarize(decode_release(created.release)))


@router.get("/release.json")
def release_file(name: str, visitor: Reader) -> Response:
    found = visitor.client.ask(visitor.client.releases.GetRelease, pb.GetReleaseRequest(name=name)).release
    return as_download(f"{found.name}.json", decode_release(found).as_json())


@router.get("/diff")
def diff(old: str, new: str, visitor: Reader) -> Response:
    request = pb.DiffReleasesRequest(old_name=old, new_name=new)
    return as_json(visitor.client.ask(visitor.client.releases.DiffReleases, request))
