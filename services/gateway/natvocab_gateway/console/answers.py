"""Messages as JSON, and files as downloads."""

from typing import Annotated, Any

import msgspec
from fastapi import Query, Response
from google.protobuf.message import Message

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
            field.name: None
            if field.has_presence and not value.HasField(field.name)
            else getattr(value, field.name)
            for field in value.DESCRIPTOR.fields
        }
    return dict(value) if hasattr(value, "keys") else list(value)
