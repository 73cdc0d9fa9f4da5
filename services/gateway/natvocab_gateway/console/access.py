"""Who is asking. A link's token becomes a cookie and is looked up each time, so revoking is instant."""

import hashlib
import re
from dataclasses import dataclass
from http import HTTPStatus
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from natvocab.rpc.client import Client
from natvocab.rpc.defaults import ANNOTATOR, READER, REVIEWER, ROLES
from natvocab.rpc.errors import Forbidden, Unauthenticated
from natvocab.rpc.security.policy import digest_of
from natvocab_gateway.access import Admission, AdmittingRoute, Gateway, peer_of
from natvocab_gateway.messages import Body
from natvocab_gateway.state import State

COOKIE_PREFIX = "natvocab-link-"
_COOKIE_SECONDS = 90 * 24 * 3600
_REFUSAL = "This link is not valid, or no longer.\nAsk for a new one."

router = APIRouter()


@dataclass(frozen=True)
class Visitor:
    """`client` is of the link's dataset, which no request can change."""

    name: str
    role: str
    client: Client
    language: str = ""

    @property
    def id(self) -> str:
        """No secret. It stays the same when a person's link is replaced by one with the same role."""
        return hashlib.sha256(f"{self.client.dataset} {self.role} {self.name}".encode()).hexdigest()[:16]


class Joining(Body):
    token: str = Field(max_length=200)


def visitors_router() -> APIRouter:
    """Each of its routes must name the visitors whom it allows."""
    return APIRouter(route_class=AdmittingRoute)


def _allowing(*roles: str) -> Any:
    async def visitor(request: Request, gateway: State) -> Visitor:
        found = await run_in_threadpool(_visitor, request, gateway, request.cookies.get(_cookie(request), ""))
        # A browser's tabs share the cookie, so each says whose page it shows.
        if request.query_params.get("visitor", found.id) != found.id:
            raise Unauthenticated("Another link was opened in this browser.\nOpen your own again.")
        if found.role not in roles:
            raise Forbidden(f"Your link is for the role {found.role}, which may not do this.")
        return found

    return Depends(Admission(visitor))


Anyone = Annotated[Visitor, _allowing(*ROLES)]
Annotator = Annotated[Visitor, _allowing(ANNOTATOR)]
Reader = Annotated[Visitor, _allowing(READER, REVIEWER)]
Reviewer = Annotated[Visitor, _allowing(REVIEWER)]


@router.post("/session", status_code=HTTPStatus.NO_CONTENT, max_body_size=2**14)
def join(body: Joining, request: Request, response: Response, gateway: Gateway) -> None:
    _visitor(request, gateway, body.token)
    response.set_cookie(
        _cookie(request),
        body.token,
        max_age=_COOKIE_SECONDS,
        httponly=True,
        samesite="strict",
        # The browser's own scheme, whatever a proxy speaks to the gateway.
        secure=request.headers.get("origin", request.scope["scheme"]).startswith("https"),
    )


def session(visitor: Anyone) -> dict[str, str]:
    return {"id": visitor.id, "name": visitor.name, "role": visitor.role, "dataset": visitor.client.dataset}


router.add_api_route("/session", session, route_class_override=AdmittingRoute)


@router.delete("/session", status_code=HTTPStatus.NO_CONTENT)
def leave(request: Request, response: Response) -> None:
    response.delete_cookie(_cookie(request))


def _visitor(request: Request, gateway: State, token: str) -> Visitor:
    with gateway.secret_limits.checking(digest_of(token), peer_of(request), _REFUSAL):
        link = gateway.client.call("FindLink", token=token).link
    return Visitor(link.name, link.role, gateway.client.of(link.dataset), link.language)


def _cookie(request: Request) -> str:
    """Cookies ignore ports, and two suites on one machine must not sign each other's users out.

    It is the port that the browser sees, which is the same for every replica.
    """
    return COOKIE_PREFIX + "".join(re.findall(r":(\d{1,5})$", request.headers.get("host", "")))
