"""A result's tables as Parquet, which keeps their types and needs no guard against formulas."""

import io

import polars as pl


def as_parquet(table: pl.DataFrame) -> bytes:
    file = io.BytesIO()
    table.write_parquet(file)
    return file.getvalue()
