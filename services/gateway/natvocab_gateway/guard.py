"""What happens around every request: other sites are kept out, its size is limited, and it is logged."""

import logging
import time
from http import HTTPStatus
from urllib.parse import urlsplit

from fastapi import HTTPException
from fastapi.responses import JSONResponse
from prometheus_client import Counter, Histogram
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from natvocab.rpc.defaults import MAX_REQUEST_BYTES
from natvocab.rpc.security.credentials import host_of, is_loopback
from natvocab_gateway import console
from natvocab_gateway.api import webhooks
from natvocab_gateway.console.access import COOKIE_PREFIX

log = logging.getLogger("natvocab.http")

_REQUESTS = Counter("natvocab_http_requests", "Finished requests.", ["route", "status"])
_SECONDS = Histogram("natvocab_http_seconds", "How long requests took.", ["route"])
_TOO_LARGE = f"The request is over the limit of {MAX_REQUEST_BYTES >> 20} MB. Send less at once."


class Guard:
    """`console_url` is the origin at which a proxy serves the console, if one does."""

    def __init__(self, app: ASGIApp, *, console_url: str | None, authenticates: bool) -> None:
        self._app, self._console_url, self._authenticates = app, console_url, authenticates

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, size, status = time.perf_counter(), 0, int(HTTPStatus.INTERNAL_SERVER_ERROR)
        path, headers = scope["path"], Headers(scope=scope)

        async def limited() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if max(size, int(headers.get("content-length", 0))) > MAX_REQUEST_BYTES:
                raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, _TOO_LARGE)
            return message

        async def noted(message: Message) -> None:
            nonlocal status
            status = int(message.get("status", status))
            if message["type"] == "http.response.start" and console.is_console(path):
                for name, value in console.HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        cause = self._why_foreign(path, headers) or self._why_unprotected(path, headers)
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

    def _why_foreign(self, path: str, headers: Headers) -> str | None:
        """Any page in the user's browser can send requests here, but cannot choose these headers."""
        host = headers.get("host", "")
        # A proxy may end TLS, and may put its own name for the gateway in place of the host.
        own = (
            None,
            f"http://{host}",
            f"https://{host}",
            self._console_url if console.is_console(path) else None,
        )
        # People follow their links from mail and chat. The page itself holds no data and cannot be framed.
        is_own_page = path == "/" or headers.get("sec-fetch-site", "none") in ("none", "same-origin")
        return (
            None
            if is_own_page and headers.get("origin") in own
            else "Other web sites may not use the gateway."
        )

    def _why_unprotected(self, path: str, headers: Headers) -> str | None:
        """Without tokens, /v1 is only for loopback. A site can point its name there, so Host is checked."""
        if self._authenticates or path.startswith(f"{webhooks.PREFIX}/"):
            return None
        if path.startswith("/v1/") and COOKIE_PREFIX in headers.get("cookie", ""):
            return "A link to the console does not reach beyond the console."
        host = headers.get("host", "")
        is_proxied = (
            self._console_url and console.is_console(path) and host == urlsplit(self._console_url).netloc
        )
        if not (is_loopback(host_of(host)) or is_proxied):
            return (
                "Only webhooks, and the console at --console-url, may come by another name than loopback's."
            )
        return None
