"""How marks and verdicts are kept: one JSON document for a whole submission, or a whole image's result.

JSON escapes the NUL that PostgreSQL refuses in text, and Polars reads it a column at a time.
"""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from itertools import islice, repeat
from operator import attrgetter
from typing import Any

import msgspec
import polars as pl

from natvocab.marks import MARK_SCHEMA, STAGE_ATTRIBUTES
from natvocab.submissions.checking import completed
from natvocab.submissions.model import OWN_SCHEMA, Submissions

# Two names of this many characters fit in a PostgreSQL index, even when each character is escaped.
_LONGEST_NAME = 128
PART_SUFFIX = r"\+[0-9a-f]{16}$"  # after the key, for a further file's part of a submission
_ATTRIBUTES = pl.List(pl.List(pl.String))

_encode = msgspec.json.Encoder().encode
_Mark, _Submission = (
    msgspec.defstruct(name, [(field, object, None) for field in fields], omit_defaults=True, gc=False)
    for name, fields in (
        ("Mark", (*OWN_SCHEMA, "attributes")),
        ("Submission", ("key", "image", "annotator", "marks", "empty")),
    )
)


class _Attributed(msgspec.Struct, gc=False):
    attributes: list[tuple[str, msgspec.Raw]] = []


class _Authored(msgspec.Struct, gc=False):
    annotator: str


class _Marked(msgspec.Struct, gc=False):
    marks: list[_Attributed]


def annotator_of(document: str) -> str:
    return msgspec.json.decode(document, type=_Authored).annotator


def attribute_names(document: str | None) -> set[str]:
    """As they are stored."""
    if not document or '"attributes":' not in document:
        return set()
    marks = msgspec.json.decode(document, type=_Marked).marks
    return set(map(stored_name, {name for mark in marks for name, _ in mark.attributes}))


def stored_name(name: str) -> str:
    """The form in which an image or key is indexed. A long one is cut short, and told apart by its hash."""
    if len(name) > _LONGEST_NAME:
        name = f"{name[:80]}…{hashlib.sha256(name.encode()).hexdigest()}"
    return _encode(name).decode()


def stored_names(names: pl.Series) -> pl.Series:
    return pl.Series(
        names.name, [None if name is None else stored_name(name) for name in names.to_list()], pl.String
    )


def whole_text(text: str) -> str:
    """The form of a text that is not indexed, which `shown_name` gives back in full."""
    return _encode(text).decode()


def shown_name(stored: str) -> str:
    return str(json.loads(stored))


def stored_keys(headers: pl.DataFrame) -> pl.Series:
    """One JSON string for a platform's key and two for an image and annotator, so the kinds never collide."""
    keys = [
        stored_name(key) if key else f"{stored_name(image)},{stored_name(annotator)}"
        for key, image, annotator in _names(headers)
    ]
    return pl.Series("key", keys, pl.String)


def submission_documents(submissions: Submissions) -> pl.Series:
    """Equal content gives an equal document, whatever the order of the marks or the rest of the request."""
    table, headers = completed(submissions), submissions.headers
    names = sorted(set(table.columns) - set(MARK_SCHEMA))
    values = zip(*(table[name].to_list() for name in names), strict=True)
    attributes = [[pair for pair in zip(names, row, strict=True) if pair[1]] or None for row in values]
    marks = map(_Mark, *(table[name].to_list() for name in OWN_SCHEMA), attributes or repeat(None))
    documents = [
        _encode(_Submission(*header, sorted(islice(marks, count), key=attrgetter("id")), empty)).decode()
        for header, count, empty in zip(
            _names(headers), submissions.counts, headers["empty"].to_list(), strict=True
        )
    ]
    return pl.Series("document", documents, pl.String)


def marks_in(documents: pl.Series, *, with_attributes: bool) -> pl.DataFrame:
    """Without the other attributes, marks still have STAGE_ATTRIBUTES."""
    attributed = documents.filter(documents.str.contains('"attributes":', literal=True))
    present = [
        name
        for name in STAGE_ATTRIBUTES
        if len(attributed) and attributed.str.contains(f'["{name}",', literal=True).any()
    ]
    has_pairs = with_attributes or present
    mark = pl.Struct({**OWN_SCHEMA, **({"attributes": _ATTRIBUTES} if has_pairs else {})})
    document = pl.Struct({"image": pl.String, "annotator": pl.String, "marks": pl.List(mark)})
    rows = documents.str.json_decode(document).struct.unnest().explode("marks").unnest("marks")
    marks = rows[MARK_SCHEMA.names()]
    if not with_attributes:
        pair, pairs_of = pl.element().list, pl.col("attributes").list
        return marks.with_columns(
            rows.select(pairs_of.eval(pair.last().filter(pair.first() == name)).list.first().alias(name))[
                name
            ]
            if name in present
            else pl.lit(None, pl.String).alias(name)
            for name in STAGE_ATTRIBUTES
        )
    pairs = rows.select("attributes").with_row_index().drop_nulls().explode("attributes")
    named = pairs.select(
        "index", name=pl.col("attributes").list.first(), value=pl.col("attributes").list.last()
    )
    return marks.hstack(
        [
            pl.repeat(None, len(marks), dtype=pl.String, eager=True)
            .scatter(part["index"], part["value"])
            .alias(name)  # last, as the name could pass for a pattern
            for (name,), part in named.partition_by("name", as_dict=True).items()
        ]
    )


def as_fields(document: str, version: int) -> dict[str, Any]:
    """The fields of a submission, as the API names them."""
    fields = json.loads(document)
    fields.pop("empty", None)
    marks = [mark | {"attributes": dict(mark.get("attributes", ()))} for mark in fields["marks"]]
    return {**fields, "marks": marks, "version": version}


def without_key(document: str) -> str:
    return document[document.index('"image":') :]


def annotator_in(key: str) -> str | None:
    """The annotator, if a stored key is an image and an annotator."""
    return next(iter(json.loads(f"[{re.sub(PART_SUFFIX, '', key)}]")[1:]), None)


def pack_rows(rows: pl.DataFrame, groups: pl.Series, count: int) -> pl.Series:
    """A document for each group from 0 to `count`, holding its rows as a list a column."""
    grouped = rows.group_by(groups.alias("group")).agg(pl.all())
    documents = grouped[rows.columns].to_struct().struct.json_encode()
    return pl.Series(["{}"] * count, dtype=pl.String).scatter(grouped["group"], documents)


def unpack_rows(documents: pl.Series, schema: Mapping[str, pl.DataType]) -> pl.DataFrame:
    lists = pl.Struct({name: pl.List(kind) for name, kind in schema.items()})
    return documents.filter(documents != "{}").str.json_decode(lists).struct.unnest().explode(list(schema))


def _names(headers: pl.DataFrame) -> Iterator[tuple[str | None, str, str]]:
    return zip(
        headers["key"].to_list(), headers["image"].to_list(), headers["annotator"].to_list(), strict=True
    )
