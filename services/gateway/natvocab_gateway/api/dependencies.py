"""What a route can ask for."""

from typing import Annotated

from fastapi import Depends, Request

from natvocab_gateway.state import State


async def _state(request: Request) -> State:
    state: State = request.app.state.gateway
    return state


async def _body(request: Request) -> bytes:
    return await request.body()


Gateway = Annotated[State, Depends(_state)]
RawBody = Annotated[bytes, Depends(_body)]
