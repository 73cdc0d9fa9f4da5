"""Data frames as Table messages, and as repeated messages."""

import struct
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

import polars as pl
from google.protobuf.message import Message

from natvocab.errors import InputError
from natvocab.rpc.messages.parts import MAX_JOINED_BYTES, PART_BYTES
from natvocab.v1.common_pb2 import Table

M = TypeVar("M", bound=Message)

_MOST_CELLS = 30_000_000
_DICTIONARY_BATCH, _RECORD_BATCH = 2, 3


def encode_table(frame: pl.DataFrame) -> Table:
    data = frame.write_ipc_stream(None, compat_level=pl.CompatLevel.oldest()).getvalue()
    return Table(parts=[data[start : start + PART_BYTES] for start in range(0, len(data), PART_BYTES)])


def decode_table(table: Table, schema: Mapping[str, pl.DataType] | None = None) -> pl.DataFrame:
    """With a schema, just those columns, as those types."""
    data = b"".join(table.parts)
    try:
        _check_unpacked(*_declared_size(data), packed=len(data))
        frame = pl.read_ipc_stream(data)
        # Many cells can refer to one long text.
        coded = (one for one in frame.get_columns() if isinstance(one.dtype, pl.Categorical | pl.Enum))
        texts = sum(one.cat.len_bytes().cast(pl.Int64).sum() for one in coded)
        _check_unpacked(0, frame.estimated_size() + float(texts), packed=2 * len(data))
        if schema is None or frame.schema == schema:
            return frame
        return frame.select(list(schema)).cast(pl.Schema(schema))
    except (
        pl.exceptions.PolarsError,
        pl.exceptions.PanicException,
        OSError,
        OverflowError,
        struct.error,
    ) as error:
        columns = f" with the columns {', '.join(schema)}" if schema else ""
        cause = str(error).partition("\n")[0]
        raise InputError(f"A table cannot be read: {cause}.\nSend an Arrow IPC stream{columns}.") from None


def as_messages(frame: pl.DataFrame, kind: type[M]) -> list[M]:
    """A message a row, from the columns that are named like its fields."""
    return [kind(**fields) for fields in as_fields(frame, kind)]


def as_fields(frame: pl.DataFrame, kind: type[Message]) -> list[Any]:
    """The same as dictionaries, which another message's constructor takes in half the time."""
    return frame.select(name for name in kind.DESCRIPTOR.fields_by_name if name in frame).to_dicts()


def _check_unpacked(cells: int, size: float, *, packed: int) -> None:
    """A table may be of any size, as long as it is not far larger than what was sent."""
    if cells > max(_MOST_CELLS, packed // 2) or size > max(MAX_JOINED_BYTES, packed):
        raise InputError(
            f"A table unpacks to over {_MOST_CELLS:,} cells or {MAX_JOINED_BYTES >> 20} MB.\n"
            "Send less at once, and leave out empty columns."
        )


def _declared_size(stream: bytes) -> tuple[int, int]:
    """The cells and bytes that an Arrow stream's headers announce. Polars would allocate them unchecked.

    The headers are flatbuffers, laid out by Message.fbs of the Arrow format.
    """

    def number(kind: str, place: int | None) -> int:
        return 0 if place is None else int(struct.unpack_from(f"<{kind}", stream, place)[0])

    def field(table: int, index: int) -> int | None:
        slots = table - number("i", table)
        offset = number("H", slots + 4 + 2 * index) if 4 + 2 * index < number("H", slots) else 0
        return table + offset if offset else None

    def follow(place: int | None) -> int:
        return (place or 0) + number("I", place)

    def pairs(place: int | None) -> Iterator[tuple[int, int]]:
        first, count = follow(place) + 4, number("I", place and follow(place))
        return struct.iter_unpack("<QQ", stream[first : first + 16 * count])

    cells = size = start = 0
    while start < len(stream):
        start += 8 if number("i", start) == -1 else 4  # older writers have no continuation marker
        if not (length := number("I", start - 4)):
            break
        message, body = follow(start), start + length
        kind, header = number("B", field(message, 1)), follow(field(message, 2))
        if kind in (_DICTIONARY_BATCH, _RECORD_BATCH):
            batch = follow(field(header, 1)) if kind == _DICTIONARY_BATCH else header
            cells += sum(rows for rows, _ in pairs(field(batch, 1))) or number("Q", field(batch, 0))
            for offset, stored in pairs(field(batch, 2)):
                # A compressed buffer starts with its full length.
                size += max(stored, number("q", body + offset) if stored and field(batch, 3) else 0)
        start = body + number("Q", field(message, 3))
    if start > len(stream):  # Polars would drop the rest without a word
        raise OSError("it is cut short")
    return cells, size
