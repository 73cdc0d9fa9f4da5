"""Requests whose tables may be larger than one message."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from google.protobuf.message import Message

from natvocab.errors import InputError
from natvocab.rpc.defaults import MAX_REQUEST_BYTES
from natvocab.v1.common_pb2 import Table

M = TypeVar("M", bound=Message)

PART_BYTES = MAX_REQUEST_BYTES // 4
# An image at every stated limit, with four bytes a character, makes about half of this.
MAX_JOINED_BYTES = 256 * 2**20


def in_parts(request: M) -> Iterator[M]:
    """Messages that merge into `request`, each small enough to send."""
    if request.ByteSize() <= PART_BYTES:
        yield request
        return
    fields = {field.name: value for field, value in request.ListFields()}
    tables = {name: value for name, value in fields.items() if isinstance(value, Table)}
    yield type(request)(**{name: value for name, value in fields.items() if name not in tables})
    for name, table in tables.items():
        for part in table.parts:
            yield type(request)(**{name: Table(parts=[part])})


def joined(requests: Iterable[M]) -> M:
    whole, size = None, 0
    for request in requests:
        size += request.ByteSize()
        if size > MAX_JOINED_BYTES:
            raise InputError(f"The tables are over {MAX_JOINED_BYTES >> 20} MB together. Send less at once.")
        if whole is None:
            whole = request
        else:
            whole.MergeFrom(request)
    if whole is None:
        raise InputError("The stream is empty. Send at least one request.")
    return whole
