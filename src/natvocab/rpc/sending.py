"""A table of marks, cut into requests."""

from collections.abc import Iterator

import polars as pl

from natvocab.errors import InputError
from natvocab.rpc.parts import PART_BYTES
from natvocab.rpc.tables import encode_table
from natvocab.v1.annotations_pb2 import SubmitTableRequest

_MARKS_PER_REQUEST = 10_000
_OWNER = ("image", "annotator")


def table_requests(marks: pl.DataFrame, dataset: str, version: int) -> Iterator[SubmitTableRequest]:
    """Requests of whole submissions.

    An image's submissions travel together, so the server computes the image once.
    """
    if missing := [name for name in (*_OWNER, "text") if name not in marks]:
        raise InputError(
            f"The table has no column {missing[0]!r}.\nGive it image, annotator and text at least."
        )
    ordered = marks.sort(_OWNER)
    runs = ordered.select(pl.struct(_OWNER).rle().alias("run")).unnest("run").unnest("value")
    headers = runs.select(
        *_OWNER, key=pl.lit(""), version=pl.lit(version, pl.Int64), marks=pl.col("len").cast(pl.Int64)
    )
    stops = headers["marks"].cum_sum()
    pages = (_costs(ordered).cum_sum().gather(stops - 1) // PART_BYTES).alias("page")
    start = 0
    for page in headers.with_columns(pages).partition_by("page", include_key=False):
        rows = ordered.slice(start, int(page["marks"].sum())).drop(_OWNER)
        start += len(rows)
        yield SubmitTableRequest(dataset=dataset, submissions=encode_table(page), marks=encode_table(rows))


def _costs(marks: pl.DataFrame) -> pl.Series:
    """Each mark's bytes, but no fewer than make a request full at its most marks."""
    # Under another name, as an attribute's own could pass for a pattern.
    strings = [column.alias("cells") for column in marks if column.dtype == pl.String]
    lengths = [column.str.len_bytes().fill_null(0).cast(pl.Int64) for column in strings]
    return (sum(lengths[1:], lengths[0]) + 8 * marks.width).clip(lower_bound=PART_BYTES // _MARKS_PER_REQUEST)
