"""Any message as plain Python and back, by its descriptor. Polars is loaded only for a `Table`."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, TypeVar

from google.protobuf.message import Message

from natvocab.errors import InputError
from natvocab.v1.common_pb2 import Table

M = TypeVar("M", bound=Message)


class Record(dict[str, Any]):
    """A dictionary whose keys can also be read as attributes."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"There is no field {name!r}, only {', '.join(self)}.") from None


def as_record(message: Message) -> Record:
    """An absent field is None, an enum is a word such as "admin", and a `Table` is a data frame."""
    record = Record()
    for name, is_optional, decode in _decoders(message.DESCRIPTOR):
        record[name] = None if is_optional and not message.HasField(name) else decode(getattr(message, name))
    return record


def as_message(kind: type[M], fields: Mapping[str, Any]) -> M:
    """The reverse of `as_record`. A field may also be left out, or be given as a message."""
    known = kind.DESCRIPTOR.fields_by_name
    if unknown := [name for name in fields if name not in known]:
        raise InputError(f"{kind.__name__} has no field {unknown[0][:80]!a}.\nUse {', '.join(known)}.")
    encoded = {name: _encoded(known[name], value) for name, value in fields.items() if value is not None}
    try:
        return kind(**encoded)
    except UnicodeEncodeError as error:
        raise InputError(
            f"{error.object[:200]!a} is not UTF-8.\nCorrect the text, or rename the file."
        ) from None
    except (TypeError, ValueError) as error:
        raise InputError(f"A value cannot be used: {str(error)[:200]!a}.\nCheck its type and size.") from None


@cache
def _decoders(descriptor: Any) -> list[tuple[str, bool, Callable[[Any], Any]]]:
    return [(field.name, field.has_presence, _decoder(field)) for field in descriptor.fields]


def _decoder(field: Any) -> Callable[[Any], Any]:
    decode: Callable[[Any], Any]
    if field.message_type is Table.DESCRIPTOR:
        from natvocab.rpc.messages.tables import decode_table as decode
    elif field.message_type:
        if field.message_type.GetOptions().map_entry:
            return dict
        decode = as_record
    elif field.enum_type:
        decode = {number: word for word, number in enum_words(field.enum_type).items()}.get
    else:
        return list if field.is_repeated else lambda value: value
    return (lambda values: list(map(decode, values))) if field.is_repeated else decode


def _encoded(field: Any, value: Any) -> Any:
    if field.message_type is Table.DESCRIPTOR and not isinstance(value, Table):
        from natvocab.rpc.messages.tables import encode_table

        return encode_table(value)
    if field.enum_type and isinstance(value, str):
        if value not in (words := enum_words(field.enum_type)):
            raise InputError(f"The {field.name} cannot be {value!r}.\nUse {', '.join(words)}.")
        return words[value]
    return [value] if field.is_repeated and isinstance(value, str) else value


def enum_words(enum: Any) -> dict[str, int]:
    """SCOPE_READ is "read". The first value, SCOPE_UNSPECIFIED, has no word."""
    unspecified, *values = enum.values
    prefix = unspecified.name.removesuffix("UNSPECIFIED")
    return {value.name.removeprefix(prefix).lower(): value.number for value in values}
