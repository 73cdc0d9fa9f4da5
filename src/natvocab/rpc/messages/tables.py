"""Data frames as Table messages, and as repeated messages."""

from collections.abc import Mapping
from typing import Any, TypeVar

import polars as pl
from google.protobuf.message import Message

from natvocab.errors import InputError
from natvocab.rpc.messages.parts import PART_BYTES
from natvocab.v1.common_pb2 import Table

M = TypeVar("M", bound=Message)


def encode_table(frame: pl.DataFrame) -> Table:
    data = frame.write_ipc_stream(None, compat_level=pl.CompatLevel.oldest()).getvalue()
    return Table(parts=[data[start : start + PART_BYTES] for start in range(0, len(data), PART_BYTES)])


def decode_table(table: Table, schema: Mapping[str, pl.DataType] | None = None) -> pl.DataFrame:
    """With a schema, just those columns, as those types."""
    try:
        frame = pl.read_ipc_stream(b"".join(table.parts))
        if schema is None or frame.schema == schema:
            return frame
        return frame.select(list(schema)).cast(pl.Schema(schema))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        columns = f" with the columns {', '.join(schema)}" if schema else ""
        cause = str(error).partition("\n")[0]
        raise InputError(f"A table cannot be read: {cause}.\nSend an Arrow IPC stream{columns}.") from None


def as_messages(frame: pl.DataFrame, kind: type[M]) -> list[M]:
    """A message a row, from the columns that are named like its fields."""
    return [kind(**fields) for fields in as_fields(frame, kind)]


def as_fields(frame: pl.DataFrame, kind: type[Message]) -> list[Any]:
    """The same as dictionaries, which another message's constructor takes in half the time."""
    return frame.select(name for name in kind.DESCRIPTOR.fields_by_name if name in frame).to_dicts()
