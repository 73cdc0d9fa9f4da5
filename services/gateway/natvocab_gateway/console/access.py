"""Who is asking. A link's token becomes a cookie and is looked up each time, so revoking is instant."""

from dataclasses import dataclass
from http import HTTPStatus
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from pydantic import BaseModel, Field

from natvocab.rpc.client import Client
from natvocab.rpc.defaults import ANNOTATOR, DEFAULT_DATASET, READER, REVIEWER, ROLES
from natvocab.rpc.errors import NotFound
from natvocab.v1.tasks_pb2 import FindLinkRequest
from natvocab_gateway.api.dependencies import Gateway
from natvocab_gateway.state import State

COOKIE_PREFIX = "natvocab-link-"
_COOKIE_SECONDS = 90 * 24 * 3600

router = APIRouter()


@dataclass(frozen=True)
class Visitor:
    """`client` is of the link's dataset, which no request can change."""

    name: str
    role: str
    client: Client


class Joining(BaseModel):
    token: str = Field(max_length=200)


def _allowing(*roles: str) -> Any:
    def visitor(request: Request, gateway: Gateway) -> Visitor:
        found = _holder(gateway, request.cookies.get(_cookie_name(request), ""))
        if found.role not in roles:
            raise HTTPException(
                HTTPStatus.FORBIDDEN, f"Your link is for the role {found.role}, which may not do this."
            )
        return found

    return Depends(visitor)


Anyone = Annotated[Visitor, _allowing(*ROLES)]
Annotator = Annotated[Visitor, _allowing(ANNOTATOR)]
Reader = Annotated[Visitor, _allowing(READER, REVIEWER)]
Reviewer = Annotated[Visitor, _allowing(REVIEWER)]


@router.post("/session", status_code=HTTPStatus.NO_CONTENT)
def join(body: Joining, request: Request, response: Response, gateway: Gateway) -> None:
    _holder(gateway, body.token)
    response.set_cookie(
        _cookie_name(request),
        body.token,
        max_age=_COOKIE_SECONDS,
        httponly=True,
        samesite="strict",
        secure=request.headers.get("origin", "").startswith("https:"),
    )


@router.get("/session")
def session(visitor: Anyone) -> dict[str, str]:
    return {"name": visitor.name, "role": visitor.role, "dataset": visitor.client.dataset}


@router.delete("/session", status_code=HTTPStatus.NO_CONTENT)
def leave(request: Request, response: Response) -> None:
    response.delete_cookie(_cookie_name(request))


def _holder(gateway: State, token: str) -> Visitor:
    client = gateway.client(DEFAULT_DATASET)
    try:
        link = client.ask(client.tasks.FindLink, FindLinkRequest(token=token)).link
    except NotFound as error:
        raise HTTPException(HTTPStatus.UNAUTHORIZED, str(error)) from None
    return Visitor(link.name, link.role, gateway.client(link.dataset))


def _cookie_name(request: Request) -> str:
    """Cookies ignore ports, and two suites on one machine must not sign each other's users out."""
    return f"{COOKIE_PREFIX}{request.scope['server'][1]}"
