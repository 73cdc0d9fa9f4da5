"""Messages as JSON, and files as downloads."""

from collections.abc import Iterator
from functools import cache
from typing import Annotated, Any, TypeVar

import msgspec
from fastapi import Query, Response
from google.protobuf.message import Message

M = TypeVar("M", bound=Message)
Size = Annotated[int, Query(ge=1, lt=2**31)]


def as_json(content: object) -> Response:
    """Unlike protobuf's own JSON, counts stay numbers and fields keep their names."""
    return Response(msgspec.json.encode(content, enc_hook=_plain), media_type="application/json")


def as_download(name: str, content: bytes | str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, media_type="application/octet-stream", headers=headers)


def _plain(value: Any) -> object:
    if isinstance(value, Message):
        return {
            name: None if is_optional and not value.HasField(name) else getattr(value, name)
            for name, is_optional in _fields(value.DESCRIPTOR)
        }
    return dict(value) if hasattr(value, "keys") else list(value)


@cache
def _fields(descriptor: Any) -> list[tuple[str, bool]]:
    return [(field.name, field.has_presence) for field in descriptor.fields]


def merged(pages: Iterator[M]) -> M:
    """Every page of a List call, as one."""
    whole = next(pages)
    for page in pages:
        whole.MergeFrom(page)
    whole.ClearField("next_page_token")
    return whole
