"""Making, listing, comparing and downloading releases."""

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from natvocab.rpc.releases import decode_release, summarize
from natvocab.v1 import releases_pb2 as pb
from natvocab_gateway.console.access import Reader, Reviewer
from natvocab_gateway.console.answers import as_download, as_json

router = APIRouter()


class NewRelease(BaseModel, extra="forbid"):
    name: str = Field(max_length=200)
    size: int | None = Field(None, ge=1, lt=2**31)
    alpha: float | None = None


@router.get("/releases")
def releases(visitor: Reader) -> Response:
    return as_json(visitor.client.ask(visitor.client.releases.ListReleases, pb.ListReleasesRequest()))


@router.post("/releases")
def create_release(body: NewRelease, visitor: Reviewer) -> Response:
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
