"""Making, listing, reconciling and removing connections."""

import re
from datetime import datetime
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import APIRouter
from pydantic import AfterValidator, BaseModel, Field

from natvocab.errors import InputError, NatvocabError
from natvocab.rpc.defaults import DEFAULT_DATASET, DEFAULT_PROJECT_TITLE, DEFAULT_SYNC_SECONDS
from natvocab_gateway.api.dependencies import Gateway
from natvocab_gateway.connections import Connection, Platform
from natvocab_gateway.follower import CONNECTORS
from natvocab_gateway.reconciliation import Report
from natvocab_gateway.state import State

router = APIRouter(prefix="/v1/connections", tags=["connections"])


def _base_url(url: str) -> str:
    parts = urlsplit(url)
    if (
        parts.scheme not in ("http", "https")
        or not parts.hostname
        or parts.port == 0
        or re.search(r"[@?#\s]", url)
    ):
        raise ValueError("give an address like https://example.com, with no login or query")
    # One spelling for each server, or its project could be connected twice.
    host = parts.netloc.lower().removesuffix(":443" if parts.scheme == "https" else ":80")
    return f"{parts.scheme}://{host}{parts.path.rstrip('/')}"


BaseUrl = Annotated[str, AfterValidator(_base_url)]


class NewConnection(BaseModel, extra="forbid"):
    platform: Platform
    dataset: str = Field(DEFAULT_DATASET, pattern=r"^[\w.-]+$")
    name: str = Field("", pattern=r"^[A-Za-z0-9_-]{0,64}$", description="It starts the submissions' keys.")
    url: BaseUrl | None = None
    token: str = Field("", pattern=r"^[!-~]*$", repr=False, json_schema_extra={"writeOnly": True})
    project: int = Field(0, ge=0, lt=2**63, description="0 finds or makes a Label Studio project by `title`.")
    title: str = Field(DEFAULT_PROJECT_TITLE, min_length=3, max_length=50)
    text_fields: tuple[Annotated[str, Field(min_length=1)], ...] = ()
    every: float = Field(DEFAULT_SYNC_SECONDS, ge=1, le=10**7, description="Seconds between reconciliations.")
    public_url: BaseUrl | None = Field(
        None, description="The gateway as the platform sees it, for a webhook."
    )


class Described(BaseModel):
    name: str
    platform: Platform
    dataset: str
    url: str
    project: int
    synced_at: datetime | None = None
    error: str | None = None


class Connected(Described):
    webhook_path: str = Field(description="For Caesar it ends in the secret.")


class Removed(BaseModel):
    warning: str | None = None


@router.post("")
def connect(body: NewConnection, gateway: Gateway) -> Connected:
    """Back-fill afterwards with `sync`."""
    if body.platform in CONNECTORS and not (body.url and body.token):
        raise InputError(f"A connection to {body.platform} needs its url and a token.")
    fields = body.model_dump(exclude={"title", "public_url"}, exclude_none=True)
    connection = gateway.connect(
        Connection(**fields, secret=""), title=body.title, public_url=body.public_url
    )
    path = connection.webhook_path + f"/{connection.secret}" * (connection.platform == "caesar")
    return Connected(**_described(gateway, connection).model_dump(), webhook_path=path)


@router.get("")
def list_connections(gateway: Gateway) -> list[Described]:
    return [_described(gateway, connection) for connection in gateway.connections.values()]


@router.post("/{name}/sync")
def sync(name: str, gateway: Gateway, check: bool = False) -> Report:
    """Reconcile now. With `check`, only list the differences."""
    return gateway.follower(name).sync(check=check)


@router.delete("/{name}")
def disconnect(name: str, gateway: Gateway) -> Removed:
    """Its submissions stay."""
    connection = gateway.disconnect(name)
    if connector := CONNECTORS.get(connection.platform):
        try:
            connector(connection).unregister()
        except NatvocabError as error:
            return Removed(warning=f"Remove its webhook on the platform yourself. {error}")
    return Removed()


def _described(gateway: State, connection: Connection) -> Described:
    described = Described.model_validate(connection, from_attributes=True)
    if follower := gateway.followers.get(connection.name):
        described.synced_at, described.error = follower.synced_at, follower.error
    return described
