"""Submissions to and from messages and tables."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter

import numpy as np
import polars as pl

from natvocab.errors import InputError
from natvocab.marks import MARK_SCHEMA
from natvocab.rpc.messages.parts import PART_BYTES
from natvocab.rpc.messages.tables import decode_table, encode_table
from natvocab.settings import MAX_ATTRIBUTES
from natvocab.submissions.checking import completed, refusals
from natvocab.submissions.model import HEADER_SCHEMA, LISTING_SCHEMA, OWN_SCHEMA, Submissions
from natvocab.submissions.rules import check_attributes, check_marks, conforming
from natvocab.v1 import annotations_pb2
from natvocab.v1 import common_pb2 as pb

_NAMING = pl.Schema({name: HEADER_SCHEMA[name] for name in ("key", "version", "image", "annotator")})
_MARKS_PER_REQUEST = 25_000
# Attributes become columns, so many names that few marks share would take far more memory than the request.
_MAX_ATTRIBUTE_CELLS = 20_000_000
_MOST_NAMES = 5 * MAX_ATTRIBUTES  # more than pooled requests can hold, so none fails for another's sake


def from_messages(messages: Sequence[pb.Submission]) -> Submissions:
    marks = [mark for message in messages for mark in message.marks]
    attributes: dict[str, list[str | None]] = defaultdict(lambda: [None] * len(marks))
    most_names = min(_MAX_ATTRIBUTE_CELLS // max(len(marks), 1), _MOST_NAMES)
    for row, given in enumerate(map(attrgetter("attributes"), marks)):
        for name, text in given.items() if given else ():
            if name not in attributes and len(attributes) >= most_names:
                raise InputError("The request has too many differently named attributes. Send less at once.")
            attributes[name][row] = text
    return _assembled(
        _named(messages),
        [len(message.marks) for message in messages],
        pl.DataFrame({name: _column(marks, name) for name in OWN_SCHEMA}, schema=OWN_SCHEMA),
        {name: pl.Series(cells, dtype=pl.String) for name, cells in attributes.items()},
    )


def from_deletions(deletions: Sequence[annotations_pb2.Deletion]) -> Submissions:
    return _assembled(_named(deletions), [0] * len(deletions), OWN_SCHEMA.to_frame(), {})


def from_tables(request: annotations_pb2.SubmitTableRequest) -> Submissions:
    headers, table = decode_table(request.submissions), decode_table(request.marks)
    check_attributes("The table of marks", len(set(table.columns) - set(MARK_SCHEMA)))
    if lacking := [name for name in (*_NAMING, "marks") if name not in headers]:
        raise InputError(
            f"The table of submissions lacks {lacking[0]}.\nGive it {', '.join(_NAMING)} and marks."
        )
    if "" in table:
        raise InputError("A column in the table of marks has no name. Name it, or leave it out.")
    try:
        counts, headers = headers["marks"].cast(pl.Int64), conforming(headers, HEADER_SCHEMA)
        attributes = {one.name: one.alias("").cast(pl.String) for one in table if one.name not in MARK_SCHEMA}
        own = conforming(table, OWN_SCHEMA)
        listings = (
            conforming(decode_table(request.listings), LISTING_SCHEMA) if request.listings.parts else None
        )
    except pl.exceptions.PolarsError:
        raise InputError(
            "In the tables, coordinates, versions and counts must be numbers and the rest strings."
        ) from None
    if counts.has_nulls() or not counts.is_between(0, len(table)).all() or counts.sum() != len(table):
        raise InputError(f"The submissions' counts of marks must add up to the table's {len(table):,} rows.")
    given = _assembled(headers, counts.to_numpy(), own, attributes)
    return (
        given
        if listings is None
        else replace(given, listings=listings.drop_nulls(["task", "image", "version"]))
    )


def as_corpus(messages: Sequence[pb.Submission]) -> pl.DataFrame:
    """The marks, for a call that stores nothing and so refuses all or none."""
    given = from_messages(messages)
    if refused := refusals(given):
        raise InputError(f"Submission {min(refused)}: {refused[min(refused)]}")
    marks = completed(given).select(MARK_SCHEMA.names())
    if causes := check_marks(marks)["cause"].to_list():
        raise InputError(f"Across the submissions, {causes[0]}")
    return marks


def table_requests(grouped: Submissions) -> Iterator[annotations_pb2.SubmitTableRequest]:
    """An image's submissions and listings travel together, so the server computes it once."""
    headers = grouped.headers.drop("file").with_columns(grouped.counts)
    marks = grouped.marks.drop("image", "annotator")
    starts = _page_starts(grouped)
    first_images = headers["image"].gather(starts[1:])
    listings = grouped.listings.drop("file").with_columns(
        page=first_images.search_sorted(grouped.listings["image"], side="right")
    )
    listed = listings.partition_by("page", as_dict=True, include_key=False)
    first_mark = 0
    for number, (start, stop) in enumerate(zip(starts, [*starts[1:], len(headers)], strict=True)):
        page = headers.slice(start, stop - start)
        rows = marks.slice(first_mark, int(page["marks"].sum()))
        first_mark += len(rows)
        yield annotations_pb2.SubmitTableRequest(
            submissions=encode_table(page),
            marks=encode_table(rows),
            listings=encode_table(listed[number,]) if (number,) in listed else None,
        )


def takes_several_requests(grouped: Submissions) -> bool:
    return len(grouped.content) > _MARKS_PER_REQUEST or len(_page_starts(grouped)) > 1


def _page_starts(grouped: Submissions) -> list[int]:
    """The first header of each request. Short marks count as longer, which limits their number."""
    content, least = grouped.content, PART_BYTES // _MARKS_PER_REQUEST
    sizes = pl.sum_horizontal(pl.col(pl.String).exclude("image", "annotator").str.len_bytes()) + 8 * (
        content.width - 4
    )
    costs = np.bincount(content["owner"], content.select(sizes.clip(least)).to_series(), len(grouped.headers))
    pages = pl.Series(np.maximum(costs, least).cumsum() // PART_BYTES)
    # A crowded image is cut too, so that no request grows past what a server takes.
    paged, page = grouped.headers.select("image", page=pages), pl.col("page")
    with_its_image = paged.select(pl.max_horizontal(page.first().over("image"), page - 8)).to_series()
    return with_its_image.is_first_distinct().arg_true().to_list() or [0]


def _named(messages: Sequence[pb.Submission] | Sequence[annotations_pb2.Deletion]) -> pl.DataFrame:
    return pl.DataFrame(list(map(attrgetter(*_NAMING), messages)), schema=_NAMING, orient="row")


def _column(marks: list[pb.Mark], name: str) -> list[object]:
    if OWN_SCHEMA[name] == pl.String:
        return list(map(attrgetter(name), marks))
    return [getattr(mark, name) if mark.HasField(name) else None for mark in marks]  # type: ignore[arg-type]


def _assembled(
    headers: pl.DataFrame,
    counts: "Sequence[int] | np.ndarray",
    marks: pl.DataFrame,
    attributes: Mapping[str, pl.Series],
) -> Submissions:
    """As in a file, an empty cell is null, except in the text."""
    headers = headers.with_columns(
        pl.col("key").replace("", None),
        pl.col("version").fill_null(0),
        pl.col("image", "annotator").fill_null(""),
    )
    marks = marks.with_columns(
        pl.col(pl.String).exclude("text").replace("", None), pl.col("text").fill_null("")
    )
    owners = pl.Series(np.repeat(np.arange(len(headers)), np.asarray(counts, np.int64)))
    return Submissions.of(
        headers, marks, owners, {name: one.replace("", None) for name, one in attributes.items()}
    )
