"""The web console: its pages in `static`, the routes that they call, and the headers that guard it."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from natvocab_gateway.console import access, annotating, classes, pictures, routes

PREFIX = "/console"
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-cache",
    "Vary": "Cookie",  # another link may be to another dataset, whose images have the same names
}

_STATIC = Path(__file__).parent / "static"


def is_console(path: str) -> bool:
    return path == "/" or path.startswith(f"{PREFIX}/")


def add_console(app: FastAPI) -> None:
    for module in (access, annotating, classes, pictures, routes):
        app.include_router(module.router, prefix=f"{PREFIX}/api", tags=["console"])
    app.mount(f"{PREFIX}/static", StaticFiles(directory=_STATIC), name="static")

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(_STATIC / "index.html")
