"""A result's tables as Parquet, which keeps their types and needs no guard against formulas."""

import io

import polars as pl


def as_parquet(table: pl.DataFrame) -> bytes:
    file = io.BytesIO()
    table.write_parquet(file)
    return file.getvalue()


def with_classes(table: pl.DataFrame, cast: pl.DataFrame) -> pl.DataFrame:
    """Add `cast`: the class of a reduced vocabulary that each row's entity falls under, if any."""
    chosen = table["entity"].cast(pl.String).replace_strict(cast["entity"], cast["cast"], default=None)
    return table.with_columns(cast=chosen.cast(pl.String))
