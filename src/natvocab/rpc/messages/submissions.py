"""Submissions in columns, whether they came as messages or as tables, and the checking of each by itself."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter

import numpy as np
import polars as pl

from natvocab.arrays import starts_of
from natvocab.errors import InputError
from natvocab.formats import ADDED_COLUMNS, check_marks, quoted, settle_geometry, with_mark_ids
from natvocab.formats.sheet import check_attributes
from natvocab.marks import MARK_SCHEMA
from natvocab.rpc.messages.tables import decode_table
from natvocab.settings import MAX_ATTRIBUTES, MAX_MARKS_PER_IMAGE
from natvocab.v1 import common_pb2 as pb

HEADER_SCHEMA = pl.Schema(
    {
        "key": pl.String(),
        "version": pl.Int64(),
        "image": pl.String(),
        "annotator": pl.String(),
        "marks": pl.Int64(),
    }
)
# What a mark does not take from its submission.
OWN_SCHEMA = pl.Schema({name: kind for name, kind in MARK_SCHEMA.items() if name not in HEADER_SCHEMA})

# Attributes become columns, so many names that few marks share would take far more memory than the request.
_MAX_ATTRIBUTE_CELLS = 20_000_000
_MOST_NAMES = 5 * MAX_ATTRIBUTES  # more than pooled requests can hold, so none fails for another's sake
_NO_ATTRIBUTE = ""  # the one column name that no attribute can have


@dataclass(frozen=True)
class Submissions:
    """`headers` has a row a submission, and `marks` has the marks of each in turn.

    `refusals` gives the cause for each submission that is already known to be bad.
    """

    headers: pl.DataFrame
    marks: pl.DataFrame
    refusals: dict[int, str] = field(default_factory=dict)

    @property
    def owners(self) -> pl.Series:
        """Each mark's row in `headers`."""
        return pl.Series("owner", np.repeat(np.arange(len(self.headers)), self.headers["marks"].to_numpy()))

    def only(self, kept: pl.Series) -> "Submissions":
        if kept.all():
            return Submissions(self.headers, self.marks)
        return Submissions(self.headers.filter(kept), self.marks.filter(kept.gather(self.owners)))

    def completed(self) -> pl.DataFrame:
        """The marks as `build` would have read them. No two submissions may share a key."""
        keys = self.headers["key"].gather(self.owners).alias(_NO_ATTRIBUTE)
        keyed = settle_geometry(self.marks).with_columns(keys)
        return with_mark_ids(keyed, pl.col(_NO_ATTRIBUTE)).drop(_NO_ATTRIBUTE)


def from_messages(messages: Sequence[pb.Submission]) -> Submissions:
    marks = [mark for message in messages for mark in message.marks]
    own = {name: _column(marks, name) for name in OWN_SCHEMA}
    attributes: dict[str, list[str | None]] = defaultdict(lambda: [None] * len(marks))
    refusals: dict[int, str] = {}
    most_names = min(_MAX_ATTRIBUTE_CELLS // max(len(marks), 1), _MOST_NAMES)
    owners = np.repeat(np.arange(len(messages)), [len(message.marks) for message in messages])
    for row, given in enumerate(map(attrgetter("attributes"), marks)):
        for name, text in given.items() if given else ():
            if name in MARK_SCHEMA or name == _NO_ATTRIBUTE:
                cause = f"an attribute is named {name!r}. Use the field itself, or another name."
                refusals[int(owners[row])] = cause
            elif name not in attributes and len(attributes) >= most_names:
                raise InputError("The request has too many differently named attributes. Send less at once.")
            else:
                attributes[name][row] = text
    headers = [(one.key, one.version, one.image, one.annotator, len(one.marks)) for one in messages]
    schema = {**OWN_SCHEMA, **dict.fromkeys(attributes, pl.String())}
    return _assembled(
        pl.DataFrame(headers, schema=HEADER_SCHEMA, orient="row"),
        pl.DataFrame({**own, **attributes}, schema=schema),
        refusals,
    )


def from_tables(submissions: pb.Table, marks: pb.Table) -> Submissions:
    headers, table = decode_table(submissions, HEADER_SCHEMA), decode_table(marks)
    counts = headers["marks"]
    if counts.has_nulls() or not counts.is_between(0, len(table)).all() or counts.sum() != len(table):
        raise InputError(f"The submissions' counts of marks must add up to the table's {len(table):,} rows.")
    if _NO_ATTRIBUTE in table:
        raise InputError("A column in the table of marks has no name. Name it, or leave it out.")
    check_attributes("The table of marks", len(set(table.columns) - set(MARK_SCHEMA)))
    try:
        typed = [column.cast(MARK_SCHEMA.get(column.name, pl.String())) for column in table]
    except pl.exceptions.PolarsError:
        raise InputError("In the table of marks, coordinates must be numbers and the rest strings.") from None
    absent = [pl.repeat(None, len(table), dtype=kind, eager=True).alias(name)
              for name, kind in OWN_SCHEMA.items() if name not in table]  # fmt: skip
    return _assembled(headers, pl.DataFrame([*typed, *absent]), {})


def refusals(submissions: Submissions) -> dict[int, str]:
    """The cause for each bad submission.

    A submission is judged alone. A rule that looked at others would make the result depend on their order.
    """
    headers, owners = submissions.headers, submissions.owners
    alone = submissions.marks.select(OWN_SCHEMA.names()).with_columns(
        id=pl.lit(None, pl.String), image=owners.cast(pl.String), annotator=pl.lit("anyone")
    )
    counts, firsts = headers["marks"], starts_of(headers["marks"].to_numpy())
    found: dict[int, str] = {}
    for index, cause in check_marks(alone).iter_rows():
        found.setdefault(owners[index], f"mark {index - firsts[owners[index]]}: {cause}")
    ids = pl.DataFrame([owners, submissions.marks["id"]]).drop_nulls()
    if ids["id"].n_unique() < len(ids):
        for owner, shown in ids.filter(ids.is_duplicated()).select("owner", quoted(pl.col("id"))).iter_rows():
            found[owner] = f"the id {shown} is repeated. Give each mark its own id, or none."
    for name in ADDED_COLUMNS:
        if name in submissions.marks:
            cause = f"an attribute is named {name!r}, like a column of the result. Name it 'input_{name}'."
            found |= dict.fromkeys(owners.filter(submissions.marks[name].is_not_null()), cause)
    for name in ("image", "annotator"):  # a file's are trimmed, so `build` would read another name
        is_padded = headers[name] != headers[name].str.strip_chars()
        found |= dict.fromkeys(is_padded.arg_true(), f"the {name} has spaces around it. Remove them.")
    for cause, is_broken in {
        f"it has over {MAX_MARKS_PER_IMAGE:,} marks. Split the image.": counts > MAX_MARKS_PER_IMAGE,
        "the version is negative. Use microseconds since 1970, or 0 for now.": headers["version"] < 0,
        "the annotator is empty. Fill it in.": headers["annotator"] == "",
        "the image is empty. Fill it in.": headers["image"] == "",
    }.items():
        found |= dict.fromkeys(is_broken.arg_true(), cause)
    return found | submissions.refusals


def as_corpus(messages: Sequence[pb.Submission]) -> pl.DataFrame:
    """The marks, for a call that stores nothing and so refuses all or none."""
    submissions = from_messages(messages)
    if refused := refusals(submissions):
        raise InputError(f"Submission {min(refused)}: {refused[min(refused)]}")
    marks = submissions.completed().select(MARK_SCHEMA.names())
    if causes := check_marks(marks)["cause"].to_list():
        raise InputError(f"Across the submissions, {causes[0]}")
    return marks


def _column(marks: list[pb.Mark], name: str) -> list[object]:
    if OWN_SCHEMA[name] == pl.String:
        return list(map(attrgetter(name), marks))
    return [getattr(mark, name) if mark.HasField(name) else None for mark in marks]  # type: ignore[arg-type]


def _assembled(headers: pl.DataFrame, marks: pl.DataFrame, refused: dict[int, str]) -> Submissions:
    """As in a file, an empty cell is null, except in the text."""
    headers = headers.with_columns(
        pl.col("key").replace("", None),
        pl.col("version").fill_null(0),
        pl.col("image", "annotator").fill_null(""),
    )
    owners = Submissions(headers, marks).owners
    columns = {column.name: _emptied(column) if column.dtype == pl.String else column for column in marks}
    columns |= {name: headers[name].gather(owners) for name in ("image", "annotator")}
    columns["text"] = marks["text"].fill_null("")
    return Submissions(headers, pl.DataFrame(dict.fromkeys(MARK_SCHEMA) | columns), refused)


def _emptied(strings: pl.Series) -> pl.Series:
    # Polars would take an attribute's name for a pattern if it looked like one.
    return strings.alias("cell").replace("", None) if (strings == "").any() else strings
