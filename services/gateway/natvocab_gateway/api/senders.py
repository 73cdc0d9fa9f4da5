"""How each platform's webhook proves which connection it is for."""

import hmac
from collections.abc import Awaitable, Callable
from typing import Annotated, Any

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool

from natvocab.rpc.errors import NotFound
from natvocab_gateway.access import Admission, peer_of
from natvocab_gateway.connections import Connection, Platform
from natvocab_gateway.connectors.label_studio import SECRET_HEADER
from natvocab_gateway.state import State

_REFUSAL = "The connection or its secret is wrong.\nRun `natvocab connect` again."


def _sent_by(platform: Platform, knows: Callable[[Request, str], Awaitable[bool]]) -> Any:
    async def sender(request: Request, gateway: State) -> Connection:
        dataset, name = request.path_params["dataset"], request.path_params["name"]
        with gateway.secret_limits.checking(f"{dataset}/{name}", peer_of(request), _REFUSAL):
            connection = gateway.registry.open(await run_in_threadpool(gateway.registry.get, dataset, name))
            if connection.platform != platform or not await knows(request, connection.secret):
                raise NotFound
        return connection

    return Depends(Admission(sender))


async def _in_a_header(request: Request, secret: str) -> bool:
    return _is_same(request.headers.get(SECRET_HEADER, ""), secret)


async def _as_a_signature(request: Request, secret: str) -> bool:
    signature = hmac.new(secret.encode(), await request.body(), "sha256").hexdigest()
    return _is_same(request.headers.get("X-Signature-256", ""), f"sha256={signature}")


async def _in_the_path(request: Request, secret: str) -> bool:
    return _is_same(request.path_params["secret"], secret)


def _is_same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())


FromLabelStudio = Annotated[Connection, _sent_by("label-studio", _in_a_header)]
FromCvat = Annotated[Connection, _sent_by("cvat", _as_a_signature)]
FromCaesar = Annotated[Connection, _sent_by("caesar", _in_the_path)]
