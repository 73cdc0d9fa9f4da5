"""What happens around every request: other sites are kept out, its size is limited, and it is logged."""

import logging
import time
from http import HTTPStatus

from fastapi import HTTPException
from fastapi.responses import JSONResponse
from prometheus_client import Counter, Histogram
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from natvocab.rpc.defaults import MAX_REQUEST_BYTES
from natvocab.rpc.server import is_loopback
from natvocab_gateway.api import webhooks

log = logging.getLogger("natvocab.http")

_REQUESTS = Counter("natvocab_http_requests", "Finished requests.", ["route", "status"])
_SECONDS = Histogram("natvocab_http_seconds", "How long requests took.", ["route"])
_TOO_LARGE = f"The request is over the limit of {MAX_REQUEST_BYTES >> 20} MB. Send less at once."


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, size, status = time.perf_counter(), 0, int(HTTPStatus.INTERNAL_SERVER_ERROR)

        async def limited() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > MAX_REQUEST_BYTES:
                raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, _TOO_LARGE)
            return message

        async def noted(message: Message) -> None:
            nonlocal status
            status = int(message.get("status", status))
            await send(message)

        cause = _why_foreign(scope["path"], Headers(scope=scope))
        try:
            await (JSONResponse({"detail": cause}, HTTPStatus.FORBIDDEN) if cause else self._app)(
                scope, limited, noted
            )
        finally:
            # The route's name and never the path, which may hold a secret.
            route, seconds = getattr(scope.get("route"), "name", "none"), time.perf_counter() - started
            _REQUESTS.labels(route, status).inc()
            _SECONDS.labels(route).observe(seconds)
            log.info("request", extra={"route": route, "status": status, "seconds": round(seconds, 4)})


def _why_foreign(path: str, headers: Headers) -> str | None:
    """Any page in the user's browser can send requests to loopback, but cannot choose these headers."""
    host = headers.get("host", "")
    is_own_page = headers.get("sec-fetch-site", "none") in ("none", "same-origin")
    if not is_own_page or headers.get("origin", f"http://{host}") != f"http://{host}":
        return "Other web sites may not use the gateway."
    # A site can point its own name at loopback. Webhooks come through tunnels, and have their secrets.
    name = host.removeprefix("[").partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    if not is_loopback(name) and not path.startswith(f"{webhooks.PREFIX}/"):
        return "Only webhooks may come by another name than the loopback address."
    return None
