"""The routes under /v1/datasets/NAME: submissions, deletions, classes and connections."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any
from urllib.parse import urlsplit

from fastapi import Response
from pydantic import AfterValidator, BaseModel, Field

from natvocab.errors import InputError
from natvocab.formats.platforms.zooniverse_workflows import Workflow
from natvocab.rpc.defaults import CONNECTION_NAME, DEFAULT_PROJECT_TITLE, DEFAULT_SYNC_SECONDS
from natvocab.rpc.errors import Unavailable
from natvocab.rpc.messages.receipts import encode_receipt
from natvocab.rpc.messages.records import Record, as_message
from natvocab.submissions import sends
from natvocab.v1.annotations_pb2 import DeleteRequest, Receipt, SubmitRequest
from natvocab.v1.classes_pb2 import CountClassesResponse, GetClassesResponse, SetClassesResponse
from natvocab.v1.common_pb2 import ClassList
from natvocab.vision.sources import Unreachable
from natvocab_gateway import connectors
from natvocab_gateway.access import Admin, Deleter, Gateway, Reader, Submitter, dataset_router
from natvocab_gateway.connections import Connection, Platform, Registry, WrongKey
from natvocab_gateway.messages import Body, answer_of, as_json, body_of
from natvocab_gateway.platform_pictures import platform_picture
from natvocab_gateway.reconciliation import Report

_Submissions: Any = body_of(SubmitRequest)
_Deletions: Any = body_of(DeleteRequest)
_Classes: Any = body_of(ClassList)
router = dataset_router()


@router.post("/submissions", response_model=answer_of(Receipt))
def submit(body: _Submissions, client: Submitter) -> Response:
    """A submission is one annotator's whole work on one image. One with a bad mark is refused by itself.

    `key` is your id for it; without one, the image and annotator are the key. The highest `version` wins:
    give microseconds since 1970, or none for now. A click has `x` and `y`, and a box the four corners, as
    fractions of the image from its top left. The answer comes once the submissions are on disk.
    """
    return _receipt(client.submit(as_message(SubmitRequest, body).submissions))


@router.post("/deletions", response_model=answer_of(Receipt))
def delete(body: _Deletions, client: Deleter) -> Response:
    """Each names a submission by its key or, if it has none, by its image and annotator."""
    return _receipt(client.delete(as_message(DeleteRequest, body).deletions))


def _receipt(sent: sends.Receipt) -> Response:
    """The client cuts a large body into several RPCs, so this is the receipt for all of them."""
    return as_json(encode_receipt(sent))


@router.put("/classes", response_model=answer_of(SetClassesResponse))
def set_classes(body: _Classes, client: Admin) -> Response:
    """Replace the dataset's class list. A row needs only a `name`, and rows of one name are one class."""
    return as_json(client.call("SetClasses", classes=body))


@router.get("/classes", response_model=answer_of(GetClassesResponse))
def get_classes(client: Reader) -> Response:
    return as_json(client.call("GetClasses"))


@router.delete("/classes", response_model=answer_of(SetClassesResponse))
def delete_classes(client: Admin) -> Response:
    return as_json(client.call("SetClasses"))


@router.get("/class-counts", response_model=answer_of(CountClassesResponse))
def count_classes(client: Reader) -> Response:
    """Each class of the list with its points, of all that has been computed."""
    return as_json(client.class_counts())


def _base_url(url: str) -> str:
    parts = urlsplit(url)
    if (
        parts.scheme not in ("http", "https")
        or not (parts.hostname or "").encode("idna")
        or parts.port == 0
        or re.search(r"[@?#\\\s]", url)
    ):
        raise ValueError("give an address like https://example.com, with no login or query")
    # One spelling for each server, or its project could be connected twice.
    host = parts.netloc.lower().removesuffix(":443" if parts.scheme == "https" else ":80")
    return f"{parts.scheme}://{host}{parts.path.rstrip('/')}"


BaseUrl = Annotated[str, AfterValidator(_base_url)]


class NewConnection(Body, str_max_length=4_000):
    platform: Platform
    name: str = Field("", pattern=f"^({CONNECTION_NAME})?$", description="It starts the submissions' keys.")
    url: BaseUrl | None = None
    token: str = Field("", pattern=r"^[!-~]*$", repr=False, json_schema_extra={"writeOnly": True})
    project: int = Field(0, ge=0, lt=2**63, description="0 finds or makes a Label Studio project by `title`.")
    title: str = Field(DEFAULT_PROJECT_TITLE, min_length=3, max_length=50)
    text_fields: tuple[Annotated[str, Field(min_length=1, max_length=200)], ...] = Field((), max_length=20)
    every: float = Field(DEFAULT_SYNC_SECONDS, ge=1, le=10**7, description="Seconds between reconciliations.")
    workflows: tuple[Workflow, ...] = Field((), description="For Caesar, which gives tools only by number.")
    public_url: BaseUrl | None = Field(
        None, description="The gateway as the platform sees it, for a webhook."
    )


class Described(BaseModel):
    name: str
    platform: Platform | None = Field(default=None, description="Absent if it is sealed with another key.")
    url: str = ""
    project: int = 0
    synced_at: datetime | None = None
    error: str | None = None


class Connected(BaseModel):
    name: str
    url: str
    project: int
    webhook_path: str = Field(description="For Caesar it ends in the secret.")


class Removed(BaseModel):
    warning: str | None = None


@router.post("/connections")
def connect(dataset: str, body: NewConnection, _: Admin, gateway: Gateway) -> Connected:
    """Follow a project. Call `sync` afterwards, to fetch the work that it already has."""
    if body.platform in connectors.CONNECTORS and not (body.url and body.token):
        raise InputError(f"A connection to {body.platform} needs its url and a token.")
    fields = body.model_dump(exclude={"title", "public_url", "workflows"}, exclude_none=True)
    wanted = Connection(**fields, dataset=dataset, secret="", workflows=body.workflows)
    with gateway.platform_calls.taken(dataset):
        made = connectors.connect(
            wanted, gateway.registry, gateway.hosts, title=body.title, public_url=body.public_url
        )
    path = made.webhook_path + f"/{made.secret}" * (made.platform == "caesar")
    return Connected(name=made.name, url=made.url, project=made.project, webhook_path=path)


@router.get("/connections")
def list_connections(dataset: str, _: Admin, gateway: Gateway) -> list[Described]:
    return [describe(stored, gateway.registry) for stored in gateway.registry.listed(dataset)]


class WantedPicture(Body):
    uri: str = Field(min_length=1, max_length=10_000)


@router.post("/connections/picture", response_class=Response)
def picture(dataset: str, body: WantedPicture, _: Admin, gateway: Gateway) -> Response:
    """The file of an image in a connected project, for the embedder. It is empty if no project has it."""
    try:
        content = platform_picture(gateway, dataset, body.uri)
    except Unreachable as error:
        raise Unavailable(str(error)) from None
    return Response(content, media_type="application/octet-stream")


@router.post("/connections/{name}/sync")
def sync(dataset: str, name: str, _: Admin, gateway: Gateway, check: bool = False) -> Report:
    """Reconcile now. With `check`, only list the differences."""
    connection = gateway.registry.open(gateway.registry.get(dataset, name))
    with gateway.platform_calls.taken(dataset):
        return gateway.follower.sync(connection, check=check)


@router.delete("/connections/{name}")
def disconnect(dataset: str, name: str, _: Admin, gateway: Gateway) -> Removed:
    """Stop following a project. Its submissions stay."""
    with gateway.platform_calls.taken(dataset):
        return Removed(warning=connectors.disconnect(dataset, name, gateway.registry, gateway.hosts))


def describe(stored: Record, registry: Registry) -> Described:
    try:
        described = Described.model_validate(registry.open(stored), from_attributes=True)
    except WrongKey as error:
        return Described(name=stored.name, error=str(error))
    described.synced_at = datetime.fromtimestamp(stored.synced_time, UTC) if stored.synced_time else None
    described.error = stored.error or None
    return described
