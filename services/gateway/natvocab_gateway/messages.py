"""The gateway's one dialect of JSON, to and from the messages of the gRPC API.

Fields keep their names in the protos, counts are numbers, and an enum's value is a word such as "new". An
unknown field is refused, and a number is accepted where a name is expected. Protobuf's own JSON differs: it
writes 64-bit counts as strings and enums as OUTCOME_NEW, and refuses numbers for names.
"""

from functools import cache
from typing import Any, Literal, NotRequired

import msgspec
from fastapi import Response
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message
from pydantic import BaseModel, ConfigDict, create_model, with_config
from typing_extensions import TypedDict  # pydantic refuses that of Python 3.11

from natvocab.rpc.messages.records import as_record, enum_words

_DIALECT = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
# The gateway fills these in from the caller's link or from the path, so a request cannot give them.
_SET_BY_GATEWAY = {"dataset", "all_datasets", "changed_by", "decided_by", "undone_by"}
# Protobuf requires nothing, but a submission whose marks were forgotten would erase the earlier ones.
_REQUIRED = {
    "SubmitRequest": {"submissions"},
    "DeleteRequest": {"deletions"},
    "Submission": {"image", "annotator", "marks"},
}
_SCALARS = {
    FieldDescriptor.CPPTYPE_STRING: str,
    FieldDescriptor.CPPTYPE_BOOL: bool,
    FieldDescriptor.CPPTYPE_DOUBLE: float,
    FieldDescriptor.CPPTYPE_FLOAT: float,
}


class Body(BaseModel):
    """A request that is no message of the gRPC API."""

    model_config = _DIALECT


def body_of(kind: type[Message]) -> Any:
    """The type of a request's body, which FastAPI checks and describes in /openapi.json."""
    return _json_type(kind.DESCRIPTOR, is_request=True)


def query_of(kind: type[Message]) -> Any:
    """As `body_of`, for a request whose fields are in the URL."""
    fields: Any = {name: (one, None) for name, one in _field_types(kind.DESCRIPTOR, is_request=True).items()}
    return create_model(kind.__name__, **fields)


def answer_of(kind: type[Message]) -> Any:
    """The type of what `as_json` makes of a message, for /openapi.json."""
    return _json_type(kind.DESCRIPTOR, is_request=False)


def as_json(content: object) -> Response:
    """`content` may hold messages."""
    return Response(msgspec.json.encode(content, enc_hook=_plain), media_type="application/json")


def _plain(value: Any) -> object:
    return as_record(value) if isinstance(value, Message) else list(value)


@cache
def _json_type(message: Any, *, is_request: bool) -> Any:
    """Dictionaries and not models, which take five times as long to make and to turn into messages."""
    name, fields = message.name, _field_types(message, is_request=is_request)
    if is_request:
        required = _REQUIRED.get(name, ())
        fields = {field: kind if field in required else NotRequired[kind] for field, kind in fields.items()}
    make: Any = TypedDict
    return with_config(_DIALECT)(make(f"{name.removesuffix('Request')}Input" if is_request else name, fields))


def _field_types(message: Any, *, is_request: bool) -> dict[str, Any]:
    def type_of(field: Any) -> Any:
        kind: Any = _SCALARS.get(field.cpp_type, int)
        if field.enum_type:
            kind = Literal[tuple(enum_words(field.enum_type))]
        elif (inner := field.message_type) and inner.GetOptions().map_entry:
            return dict[str, type_of(inner.fields_by_name["value"])]  # type: ignore[misc]
        elif inner:
            kind = _json_type(inner, is_request=is_request)
        return list[kind] if field.is_repeated else kind | None if field.has_presence else kind

    return {
        one.name: type_of(one) for one in message.fields if not (is_request and one.name in _SET_BY_GATEWAY)
    }
