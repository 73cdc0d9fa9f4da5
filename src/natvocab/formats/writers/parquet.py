"""A result's tables as Parquet, which keeps their types and needs no guard against formulas."""

import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain

import polars as pl
from polars.io.plugins import register_io_source

_GROUP_ROWS = 250_000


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

    with tempfile.TemporaryFile() as file:
        register_io_source(rows, schema=schema).sink_parquet(
            file, row_group_size=_GROUP_ROWS, metadata=metadata
        )
        if failure:
            raise failure[0]
        file.seek(0)
        yield from iter(lambda: file.read(2**22), b"")
