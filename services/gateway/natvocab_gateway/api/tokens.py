"""The routes under /v1/datasets/{dataset}, and the bearer tokens that they take."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPBearer

from natvocab.rpc.client import Client
from natvocab.rpc.security.policy import Scope, need_of
from natvocab_gateway.api.dependencies import Admission, AdmittingRoute, peer_of
from natvocab_gateway.state import State


async def _described(dataset: str, _: Annotated[object, Depends(HTTPBearer(auto_error=False))]) -> None:
    """For OpenAPI only."""


def dataset_router(tag: str) -> APIRouter:
    return APIRouter(
        prefix="/v1/datasets/{dataset}",
        tags=[tag],
        route_class=AdmittingRoute,
        dependencies=[Depends(_described)],
    )


def _needing(scope: Scope) -> Any:
    def caller(request: Request, gateway: State) -> Client:
        """With the caller's own token, so the vocab service has the last word."""
        header, dataset = request.headers.get("authorization", ""), request.path_params["dataset"]
        gateway.authenticator.authenticate(header, peer_of(request)).require(scope, dataset)
        client = gateway.client.of(dataset)
        return client.with_token(header.partition(" ")[2]) if gateway.authenticates else client

    return Depends(Admission(lambda request, gateway: run_in_threadpool(caller, request, gateway)))


Submitter = Annotated[Client, _needing(need_of("AnnotationsService/Submit").scope)]
Deleter = Annotated[Client, _needing(need_of("AnnotationsService/Delete").scope)]
Admin = Annotated[Client, _needing(Scope.ADMIN)]
