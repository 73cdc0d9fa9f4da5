"""The service, wired together."""

import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from http import HTTPStatus
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from natvocab import __version__
from natvocab.errors import NatvocabError
from natvocab.rpc.errors import AlreadyExists, NotFound, ServerBug, StorageFull, Unavailable
from natvocab.rpc.server import Listen, port_errors, serving_metrics, wait_for_signal
from natvocab_gateway.api import connections, submissions, webhooks
from natvocab_gateway.console.site import add_console
from natvocab_gateway.guard import Guard
from natvocab_gateway.state import State

log = logging.getLogger("natvocab.server")

_GRACE_SECONDS = 10
_STATUSES: dict[type[NatvocabError], HTTPStatus] = {
    NotFound: HTTPStatus.NOT_FOUND,
    AlreadyExists: HTTPStatus.CONFLICT,
    StorageFull: HTTPStatus.INSUFFICIENT_STORAGE,
    ServerBug: HTTPStatus.INTERNAL_SERVER_ERROR,
    Unavailable: HTTPStatus.SERVICE_UNAVAILABLE,
}


def create_app(state: State, console_url: str | None = None) -> FastAPI:
    # FastAPI's documentation pages load scripts from another host, so only /openapi.json is served.
    app = FastAPI(
        title="natvocab gateway", version=__version__, docs_url=None, redoc_url=None, redirect_slashes=False
    )
    app.state.gateway = state
    app.add_middleware(Guard, console_url=console_url)
    for module in (submissions, webhooks, connections):
        app.include_router(module.router)
    add_console(app)

    @app.get("/health", tags=["health"], status_code=HTTPStatus.NO_CONTENT)
    async def health() -> None:
        """Whether the gateway itself is up."""

    @app.exception_handler(NatvocabError)
    async def refuse(request: Request, error: NatvocabError) -> JSONResponse:
        status = next(
            (code for kind, code in _STATUSES.items() if isinstance(error, kind)), HTTPStatus.BAD_REQUEST
        )
        return JSONResponse(
            {"detail": str(error)}, status, {"Retry-After": "1"} if isinstance(error, Unavailable) else None
        )

    @app.exception_handler(RequestValidationError)
    async def refuse_shape(request: Request, error: RequestValidationError) -> JSONResponse:
        """FastAPI's own answer repeats the input, token and all."""
        causes = [
            {"loc": [ascii(step).strip("'") for step in one["loc"]], "msg": one["msg"], "type": one["type"]}
            for one in error.errors()[:10]
        ]
        return JSONResponse({"detail": causes}, HTTPStatus.UNPROCESSABLE_ENTITY)

    return app


@contextmanager
def running(listen: Listen, *, vocab: str, folder: Path, console_url: str | None = None) -> Iterator[str]:
    """Gives the address. On leaving, requests in progress get time to finish."""
    with ExitStack() as cleanup:
        state = cleanup.enter_context(closing(State(vocab, folder)))
        cleanup.enter_context(serving_metrics(listen))
        with port_errors(listen.address(listen.port)):
            family = socket.AF_INET6 if ":" in listen.host else socket.AF_INET
            listener = cleanup.enter_context(socket.create_server((listen.host, listen.port), family=family))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        logging.getLogger("uvicorn.access").disabled = True  # it would show Caesar's secret
        config = uvicorn.Config(
            create_app(state, console_url), log_config=None, lifespan="off", ws="none",
            proxy_headers=False, timeout_graceful_shutdown=_GRACE_SECONDS,
        )  # fmt: skip
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), name="http")
        state.start()
        thread.start()
        address = listen.address(listener.getsockname()[1])
        log.info("Serving", extra={"address": address})
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


def serve(listen: Listen, *, vocab: str, folder: Path, console_url: str | None = None) -> None:
    with running(listen, vocab=vocab, folder=folder, console_url=console_url):
        wait_for_signal()
