"""The routes put together, and the HTTP status of each error."""

import math
from http import HTTPStatus

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from natvocab import __version__
from natvocab.errors import NatvocabError
from natvocab.rpc import errors
from natvocab_gateway import api
from natvocab_gateway.api import webhooks
from natvocab_gateway.console import add_console
from natvocab_gateway.guard import Guard

# An error gets the status of the first class that it is an instance of.
_STATUSES: dict[type[NatvocabError], HTTPStatus] = {
    errors.Unauthenticated: HTTPStatus.UNAUTHORIZED,
    errors.Forbidden: HTTPStatus.FORBIDDEN,
    errors.NotFound: HTTPStatus.NOT_FOUND,
    errors.AlreadyExists: HTTPStatus.CONFLICT,
    errors.Superseded: HTTPStatus.CONFLICT,
    errors.RateLimited: HTTPStatus.TOO_MANY_REQUESTS,
    errors.StorageFull: HTTPStatus.INSUFFICIENT_STORAGE,
    errors.ServerBug: HTTPStatus.INTERNAL_SERVER_ERROR,
    errors.Unavailable: HTTPStatus.SERVICE_UNAVAILABLE,
    NatvocabError: HTTPStatus.BAD_REQUEST,
}


def create_app(*, console_url: str | None = None, authenticates: bool = False) -> FastAPI:
    """It answers once `app.state.gateway` is a State."""
    # FastAPI's documentation pages load scripts from another host, so only /openapi.json is served.
    app = FastAPI(
        title="natvocab gateway", version=__version__, docs_url=None, redoc_url=None, redirect_slashes=False
    )
    app.add_middleware(Guard, console_url=console_url, authenticates=authenticates)
    app.exception_handler(NatvocabError)(_refuse)
    app.exception_handler(RequestValidationError)(_refuse_shape)
    for module in (api, webhooks):
        app.include_router(module.router)
    add_console(app)

    @app.get("/health", tags=["health"], status_code=HTTPStatus.NO_CONTENT)
    async def health() -> None:
        """Whether the gateway itself is up."""

    return app


async def _refuse(request: Request, error: NatvocabError) -> JSONResponse:
    status = next(code for kind, code in _STATUSES.items() if isinstance(error, kind))
    headers = {}
    if isinstance(error, errors.Unavailable):
        headers["Retry-After"] = str(math.ceil(error.retry_after) if isinstance(error, errors.Busy) else 1)
    if isinstance(error, errors.Unauthenticated) and request.scope["path"].startswith("/v1/"):
        headers["WWW-Authenticate"] = "Bearer"
    return JSONResponse({"detail": str(error)}, status, headers)


async def _refuse_shape(request: Request, error: RequestValidationError) -> JSONResponse:
    """FastAPI's own answer repeats the input, token and all."""
    causes = [
        {"loc": [ascii(step).strip("'") for step in one["loc"]], "msg": one["msg"], "type": one["type"]}
        for one in error.errors()[:10]
    ]
    return JSONResponse({"detail": causes}, HTTPStatus.UNPROCESSABLE_ENTITY)
