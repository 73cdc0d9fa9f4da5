"""How marks and verdicts are kept: one JSON document for a whole submission, or a whole image's result.

JSON escapes the NUL that PostgreSQL refuses in text, and Polars writes and reads it a column at a time.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping

import polars as pl

from natvocab.marks import MARK_SCHEMA
from natvocab.rpc.submissions import OWN_SCHEMA, Submissions
from natvocab.v1 import common_pb2 as pb

# Two names of this many characters fit in a PostgreSQL index, even when each character is escaped.
_LONGEST_NAME = 128
_ATTRIBUTES = pl.List(pl.List(pl.String))


def stored_names(names: pl.Series) -> pl.Series:
    """The form in which an image or key is indexed. A long one is cut short, and told apart by its hash."""
    long = (names.str.len_chars() > _LONGEST_NAME).arg_true()
    if len(long):
        hashed = [f"{name[:80]}…{hashlib.sha256(name.encode()).hexdigest()}" for name in names.gather(long)]
        names = names.clone().scatter(long, hashed)
    return _as_json(names).alias(names.name)


def stored_name(name: str) -> str:
    return str(stored_names(pl.Series([name])).item())


def shown_name(stored: str) -> str:
    return str(json.loads(stored))


def stored_keys(headers: pl.DataFrame) -> pl.Series:
    """One JSON string for a platform's key and two for an image and annotator, so the kinds never collide."""
    key, image, annotator = (stored_names(headers[name]) for name in ("key", "image", "annotator"))
    return key.fill_null(image + "," + annotator)


def submission_documents(submissions: Submissions) -> pl.Series:
    """Equal content gives an equal document, whatever the order of the marks or the rest of the request."""
    marks = submissions.completed()
    members = [_member(marks[name]) for name in OWN_SCHEMA if marks[name].null_count() < len(marks)]
    if names := sorted(set(marks.columns) - set(MARK_SCHEMA)):
        pairs = _listed(f"[{json.dumps(name)}," + _as_json(marks[name]) + "]" for name in names)
        members.append('"attributes":[' + pairs.replace("", None) + "]")
    texts = "{" + _listed(members) + "}" if members else pl.Series(dtype=pl.String)
    by_owner = (
        pl.DataFrame({"owner": submissions.owners, "text": texts})
        .sort("owner", "text")
        .group_by("owner", maintain_order=True)
        .agg(pl.col("text").str.join(","))
    )
    lists = pl.repeat("", len(submissions.headers), eager=True).scatter(by_owner["owner"], by_owner["text"])
    headers = [_member(submissions.headers[name]) for name in ("key", "image", "annotator")]
    return "{" + _listed([*headers, '"marks":[' + lists + "]"]) + "}"


def marks_in(documents: pl.Series, *, with_attributes: bool) -> pl.DataFrame:
    mark = pl.Struct({**OWN_SCHEMA, **({"attributes": _ATTRIBUTES} if with_attributes else {})})
    document = pl.Struct({"image": pl.String, "annotator": pl.String, "marks": pl.List(mark)})
    rows = documents.str.json_decode(document).struct.unnest().explode("marks").unnest("marks")
    marks = rows.select(MARK_SCHEMA.names())
    if not with_attributes:
        return marks
    pairs = rows.select("attributes").with_row_index().drop_nulls().explode("attributes")
    named = pairs.select(
        "index", name=pl.col("attributes").list.first(), value=pl.col("attributes").list.last()
    )
    return marks.hstack(
        [
            pl.Series(name, dtype=pl.String)
            .extend_constant(None, len(marks))
            .scatter(part["index"], part["value"])
            for (name,), part in named.partition_by("name", as_dict=True).items()
        ]
    )


def as_message(document: str, version: int) -> pb.Submission:
    fields = json.loads(document)
    marks = [pb.Mark(**mark | {"attributes": dict(mark.get("attributes", ()))}) for mark in fields["marks"]]
    return pb.Submission(**fields | {"marks": marks}, version=version)


def pack_rows(rows: pl.DataFrame, groups: pl.Series, count: int) -> pl.Series:
    """A document for each group from 0 to `count`, holding its rows as a list a column."""
    grouped = rows.group_by(groups.alias("group")).agg(pl.all())
    documents = grouped.drop("group").to_struct().struct.json_encode()
    return pl.repeat("{}", count, eager=True).scatter(grouped["group"], documents)


def unpack_rows(documents: pl.Series, schema: Mapping[str, pl.DataType]) -> pl.DataFrame:
    lists = pl.Struct({name: pl.List(kind) for name, kind in schema.items()})
    return documents.filter(documents != "{}").str.json_decode(lists).struct.unnest().explode(list(schema))


def _as_json(values: pl.Series) -> pl.Series:
    """Null stays null."""
    encoded = (
        values.to_frame("v").to_struct().struct.json_encode().str.slice(len('{"v":')).str.strip_suffix("}")
    )
    return encoded.replace("null", None) if values.has_nulls() else encoded


def _member(values: pl.Series) -> pl.Series:
    return f'"{values.name}":' + _as_json(values)


def _listed(items: Iterable[pl.Series]) -> pl.Series:
    return pl.select(pl.concat_str(map(pl.lit, items), separator=",", ignore_nulls=True)).to_series()
