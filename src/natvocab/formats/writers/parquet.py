"""A result's tables as Parquet, which keeps their types and needs no guard against formulas."""

import io
import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO, Any, cast

import polars as pl
from polars.io.plugins import register_io_source

from natvocab.parts import write_all, writing_working_files

_GROUP_ROWS = 250_000


class _Sink(io.RawIOBase):
    """Notes why a write failed. Given the file itself, Polars may blame the format for a full disk."""

    def __init__(self, file: IO[bytes], failure: list[Exception]) -> None:
        self._file, self._failure = file, failure

    def write(self, data: Any) -> int:
        try:
            write_all(self._file, data)
        except OSError as error:
            self._failure.append(error)
            raise
        return len(data)


def as_parquet(parts: Iterable[pl.DataFrame], metadata: dict[str, str] | None = None) -> Iterator[bytes]:
    """The bytes do not depend on where the parts end."""
    parts = iter(parts)
    first = [next(parts)]
    schema, failure = first[0].schema, list[Exception]()

    def rows(*_: object) -> Iterator[pl.DataFrame]:
        try:
            yield from chain((first.pop() for _ in range(1)), parts)
        except Exception as error:  # which Polars would reword
            failure.append(error)

    with writing_working_files(), tempfile.TemporaryFile(buffering=0) as file:
        try:
            register_io_source(rows, schema=schema).sink_parquet(
                cast(IO[bytes], _Sink(file, failure)), row_group_size=_GROUP_ROWS, metadata=metadata
            )
        except (pl.exceptions.PolarsError, OSError):
            if not failure:
                raise
        if failure:
            raise failure[0]
        file.seek(0)
        yield from iter(lambda: file.read(2**22), b"")
