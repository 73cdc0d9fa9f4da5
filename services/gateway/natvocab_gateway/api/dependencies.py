"""What a route can ask for. Above all its caller, who is checked before the body is read."""

from collections.abc import Awaitable, Callable, Coroutine
from typing import Annotated, Any

from fastapi import Depends, Request, Response
from fastapi.routing import APIRoute

from natvocab_gateway.state import State


class Admission:
    """A dependency that gives what `admit` gave. FastAPI would run an ordinary one only after the body."""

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
