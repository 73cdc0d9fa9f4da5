"""Checking a route's caller before the body is read, and the bearer tokens that the routes under /v1 take."""

from collections.abc import Awaitable, Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer

from natvocab.rpc.client import Client
from natvocab.rpc.security.policy import Scope, need_of
from natvocab_gateway.state import State


class Admission:
    """A dependency that checks the caller with `admit`, and gives the route its result.

    FastAPI runs an ordinary dependency only after it has read the body, which a stranger could make large.
    """

    def __init__(self, admit: Callable[[Request, State], Awaitable[object]]) -> None:
        self.admit = admit

    async def __call__(self, request: Request) -> object:
        return request.state.admitted


class AdmittingRoute(APIRoute):
    """A route must have exactly one Admission, or it cannot be made."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        (admission,) = (one.call for one in self.dependant.dependencies if isinstance(one.call, Admission))

        async def admit_first(request: Request) -> Response:
            request.state.admitted = await admission.admit(request, await _state(request))
            return await handle(request)

        return admit_first


def peer_of(request: Request) -> str:
    return request.client.host if request.client else ""


async def _state(request: Request) -> State:
    state: State = request.app.state.gateway
    return state


async def _body(request: Request) -> bytes:
    return await request.body()


Gateway = Annotated[State, Depends(_state)]
RawBody = Annotated[bytes, Depends(_body)]


async def _described(dataset: str, _: Annotated[object, Depends(HTTPBearer(auto_error=False))]) -> None:
    """For OpenAPI only."""


def dataset_router() -> APIRouter:
    return APIRouter(
        prefix="/v1/datasets/{dataset}",
        tags=["datasets"],
        route_class=AdmittingRoute,
        dependencies=[Depends(_described)],
    )


def _needing(scope: Scope) -> Any:
    def caller(request: Request, gateway: State) -> Client:
        """A client with the caller's own token, so that the vocab service checks it too."""
        header, dataset = request.headers.get("authorization", ""), request.path_params["dataset"]
        gateway.authenticator.authenticate(header, peer_of(request)).require(scope, dataset)
        client = gateway.client.of(dataset)
        return client.with_token(header.partition(" ")[2]) if gateway.authenticates else client

    return Depends(Admission(lambda request, gateway: run_in_threadpool(caller, request, gateway)))


Submitter = Annotated[Client, _needing(need_of("AnnotationsService/Submit").scope)]
Deleter = Annotated[Client, _needing(need_of("AnnotationsService/Delete").scope)]
Reader = Annotated[Client, _needing(Scope.READ)]
Admin = Annotated[Client, _needing(Scope.ADMIN)]
