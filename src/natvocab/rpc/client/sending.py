"""A table of marks, cut into requests."""

from collections.abc import Iterator

import polars as pl

from natvocab.errors import InputError
from natvocab.rpc.messages.parts import PART_BYTES
from natvocab.rpc.messages.tables import encode_table
from natvocab.v1.annotations_pb2 import SubmitTableRequest

# A table may give each mark's submission as a struct of `key` and `version`, under the one name that no
# attribute can have.
SUBMISSION = ""

_MARKS_PER_REQUEST = 25_000
_OWNER = ("image", "annotator")


def table_requests(marks: pl.DataFrame, dataset: str, version: int) -> Iterator[SubmitTableRequest]:
    """Requests of whole submissions.

    An image's submissions travel together, so the server computes the image once.
    """
    if missing := [name for name in (*_OWNER, "text") if name not in marks]:
        raise InputError(
            f"The table has no column {missing[0]!r}.\nGive it image, annotator and text at least."
        )
    owners = marks.select(*_OWNER, key=pl.lit(""), version=pl.lit(version, pl.Int64))
    if isinstance(marks.schema.get(SUBMISSION), pl.Struct):
        given = marks[SUBMISSION].struct.unnest()
        owners = owners.with_columns(column.fill_null(owners[column.name]) for column in given)
        marks = marks.drop(SUBMISSION)
    order = owners.select(pl.arg_sort_by(*_OWNER, "key")).to_series()
    ordered = marks[order]
    runs = owners[order].to_struct().rle().struct.unnest()
    headers = runs["value"].struct.unnest().with_columns(marks=runs["len"].cast(pl.Int64))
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
