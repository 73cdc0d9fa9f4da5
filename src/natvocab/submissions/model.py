"""Submissions in columns. A submission is one annotator's whole work on one image."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from natvocab.errors import InputError
from natvocab.languages import LANGUAGE
from natvocab.marks import EMPTY_IMAGE_SCHEMA, MARK_SCHEMA
from natvocab.submissions.rules import conforming

# A `source` starts with one of these. Work that came through the API by itself has none.
FILE = "file:"  # then its folder and name. For work that no platform has an id for.
EXPORT = "export:"  # then the platform. A slash and the project follow if it holds a whole one.
CONNECTION = "connection:"  # then its name
UNNAMED = "/?"  # starts a project that its export does not name. A hash of one of its keys follows.

HEADER_SCHEMA = pl.Schema(
    {
        "key": pl.String(),  # null where the image and the annotator identify it
        "version": pl.Int64(),  # microseconds since 1970, or 0 for the time of storing it
        "image": pl.String(),
        "annotator": pl.String(),
        "source": pl.String(),
        "platform": pl.String(),  # whose name for a person the annotator is
        "replaces": pl.String(),  # for a connection, the key that the same work has in exports
        "empty": pl.String(),  # where it says that the image holds nothing: see `as_emptiness`
        "file": pl.Int64(),  # its place among the inputs
    }
)
# An export's word that at the time `version` a task had no work on an image but that in the export:
# by one `annotator`, or where that is null, by anyone. `created` tells two servers' tasks apart.
LISTING_SCHEMA = pl.Schema(
    {
        **dict.fromkeys(("task", "created", "image", "annotator", "platform"), pl.String()),
        **dict.fromkeys(("version", "file"), pl.Int64()),
    }
)
REJECTED_SCHEMA = pl.Schema({"file": pl.Int64(), "row": pl.Int64(), "cause": pl.String()})
# What a mark does not take from its submission.
OWN_SCHEMA = pl.Schema({name: kind for name, kind in MARK_SCHEMA.items() if name not in HEADER_SCHEMA})

# Users choose the names of attributes, so those could be a column of ours, or a pattern to Polars.
_ATTRIBUTE = "attribute:"


@dataclass(frozen=True)
class Submissions:
    """`content` has a row a mark: MARK_SCHEMA, its `owner` in `headers`, its `row` in its file, attributes.

    A table that is not sorted has several headers for one submission, until it is `grouped`. A header with a
    source and no marks withdraws its earlier versions, unless it is `empty`. `rejected` has the rows that
    were left out, and `notes` what the readers assumed.
    """

    headers: pl.DataFrame
    content: pl.DataFrame
    listings: pl.DataFrame = field(default_factory=LISTING_SCHEMA.to_frame)
    rejected: pl.DataFrame = field(default_factory=REJECTED_SCHEMA.to_frame)
    notes: Sequence[str] = ()

    @classmethod
    def of(
        cls,
        headers: pl.DataFrame,
        marks: pl.DataFrame,
        owners: pl.Series,
        attributes: Mapping[str, pl.Series],
        rows: pl.Series | None = None,
    ) -> Self:
        """Columns of the schemas that are absent are null, and `marks` may have others, which are dropped."""
        headers = conforming(headers, HEADER_SCHEMA)
        if (composed := with_composed_images(headers)) is not headers:
            headers, marks = composed, marks.drop("image", strict=False)
        inherited = [headers[name][owners] for name in ("image", "annotator") if name not in marks]
        own = conforming(marks.with_columns(inherited), MARK_SCHEMA)
        places = [
            owners.cast(pl.Int64).alias("owner"),
            (owners if rows is None else rows).cast(pl.Int64).alias("row"),
        ]
        return cls(
            headers,
            own.hstack([*places, *(cells.alias(_ATTRIBUTE + name) for name, cells in attributes.items())]),
        )

    @classmethod
    def of_table(
        cls, marks: pl.DataFrame, attributes: Mapping[str, pl.Series], rows: pl.Series | None = None
    ) -> Self:
        """Marks that each name their image and annotator."""
        image, annotator = pl.col("image"), pl.col("annotator")
        starts = marks.select(
            image.ne_missing(image.shift())
            | annotator.ne_missing(annotator.shift())
            | (pl.int_range(pl.len()) == 0)
        ).to_series()
        headers = marks.select(image, annotator).filter(starts).with_columns(version=0)
        return cls.of(headers, marks, starts.cum_sum().cast(pl.Int64) - 1, attributes, rows)

    @classmethod
    def of_frame(cls, table: pl.DataFrame) -> Self:
        """A program's table of the input columns, in which any other column is an attribute."""
        if missing := [name for name in ("image", "annotator", "text") if name not in table]:
            raise InputError(
                f"The table has no column {missing[0]!r}.\nGive it image, annotator and text at least."
            )
        try:
            marks = conforming(table, MARK_SCHEMA)
        except pl.exceptions.PolarsError:
            raise InputError(
                "In the table of marks, coordinates must be numbers and the rest strings."
            ) from None
        return cls.of_table(marks, {one.name: one for one in table if one.name not in MARK_SCHEMA})

    @classmethod
    def joined(cls, parts: Sequence["Submissions"]) -> "Submissions":
        """Their headers and marks."""
        if len(parts) == 1:
            return parts[0]
        firsts = np.cumsum([0, *(len(part.headers) for part in parts[:-1])])
        marks = (
            part.content.with_columns(pl.col("owner") + int(first))
            for part, first in zip(parts, firsts, strict=True)
        )
        return cls(pl.concat(part.headers for part in parts), pl.concat(marks, how="diagonal"))

    @property
    def attributes(self) -> dict[str, pl.Series]:
        return {name: self.content[_ATTRIBUTE + name] for name in attribute_names(self.content.columns)}

    @property
    def counts(self) -> pl.Series:
        """How many marks each header has."""
        return pl.Series("marks", np.bincount(self.content["owner"].to_numpy(), minlength=len(self.headers)))

    @property
    def sources(self) -> list[str]:
        return self.headers["source"].drop_nulls().unique().sort().to_list()

    @cached_property
    def marks(self) -> pl.DataFrame:
        return as_marks(self.content)

    def each(self, column: str) -> pl.Series:
        """A column of the headers, for each mark."""
        return self.headers[column].gather(self.content["owner"])

    def with_marks(self, *columns: pl.Series | pl.Expr) -> Self:
        return replace(self, content=self.content.with_columns(columns))

    def in_language(self, code: str) -> Self:
        """With this language on the marks that have none."""
        given = self.attributes.get(LANGUAGE)
        return self.with_marks(
            (pl.lit(code) if given is None else given.fill_null(code)).alias(_ATTRIBUTE + LANGUAGE)
        )

    def with_headers(self, **columns: object) -> Self:
        return replace(self, headers=self.headers.with_columns(**columns).cast(HEADER_SCHEMA))  # type: ignore[arg-type]

    def renamed(self, column: str, rename: Callable[[pl.DataFrame], pl.Series]) -> Self:
        """With other names for the images or annotators. `rename` is given the headers, and the listings."""
        headers, listings = (
            table.with_columns(rename(table).alias(column)) for table in (self.headers, self.listings)
        )
        renamed = replace(self, headers=headers, listings=listings)
        return renamed.with_marks(renamed.each(column))

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=[*self.notes, *notes])

    def only(self, kept: pl.Series) -> Self:
        """The headers for which `kept` is true, with their marks."""
        if kept.all():
            return self
        marks = self.content.filter(kept.gather(self.content["owner"]))
        owners = (kept.cum_sum().cast(pl.Int64) - 1).gather(marks["owner"])
        return replace(self, headers=self.headers.filter(kept), content=marks.with_columns(owner=owners))

    def rejecting(self, found: pl.DataFrame) -> Self:
        """Without some marks: `found` has the `index` and `cause` of each."""
        if found.is_empty():
            return self
        bad = self.content[found["index"]]
        rejected = pl.DataFrame([self.headers["file"].gather(bad["owner"]), bad["row"], found["cause"]])
        marks = self.content.filter(all_but(found["index"], len(self.content)))
        left = replace(self, content=marks, rejected=pl.concat([self.rejected, rejected]))
        return left.only((left.counts > 0) | (self.counts == 0))  # a bad row withdraws nothing

    def grouped(self) -> Self:
        """A header for each submission, sorted by image and annotator, and the marks of each in turn."""
        identity = ("image", "annotator", "key", "source")
        ordered = self.headers.with_row_index().sort(*identity, "version", "index")
        numbers = ordered.select(pl.struct(identity).rle_id().cast(pl.Int64)).to_series()
        owners = numbers.gather(ordered["index"].arg_sort()).gather(self.content["owner"])
        marks = self.content.with_columns(owner=owners)
        return replace(
            self,
            headers=ordered.filter(numbers.is_last_distinct()).drop("index"),
            content=marks if owners.is_sorted() else marks.sort("owner", maintain_order=True),
        )


def attribute_names(columns: Iterable[str]) -> list[str]:
    """Of the columns of `Submissions.content`."""
    return sorted(name.removeprefix(_ATTRIBUTE) for name in columns if name.startswith(_ATTRIBUTE))


def as_marks(content: pl.DataFrame) -> pl.DataFrame:
    """The marks as the stages and the result take them: MARK_SCHEMA, and then attributes by name."""
    # One that is named like a field belongs to a submission that is refused for it.
    names = [name for name in attribute_names(content.columns) if name not in MARK_SCHEMA]
    return content.select(MARK_SCHEMA.names()).hstack(
        [content[_ATTRIBUTE + name].alias(name) for name in names]
    )


def with_composed_images(table: pl.DataFrame) -> pl.DataFrame:
    """`addresses.composed` for a column. Gives `table` itself if it can."""
    names = table["image"]
    accented = names.filter(names.str.len_bytes() != names.str.len_chars())  # normalising is slow
    if accented.is_empty():
        return table
    accented = accented.unique()
    if (composed := accented.str.normalize("NFC")).equals(accented):
        return table
    return table.with_columns(names.replace(accented, composed))


def as_emptiness(images: pl.DataFrame) -> pl.Series:
    """What marks would say of each image, for one that has none: `640x480 URI`, less what is not known."""
    facts = (images[name].fill_null("") for name in EMPTY_IMAGE_SCHEMA.names()[1:])
    return pl.select(pl.format("{}x{} {}", *facts)).to_series()


def empty_images(headers: pl.DataFrame) -> pl.DataFrame:
    """EMPTY_IMAGE_SCHEMA for the rows that have an `image` and an `empty`, one row an image."""
    facts = pl.col("empty").str.extract_groups(
        r"(?s)^(?<image_width>[\d.]+)?x(?<image_height>[\d.]+)? (?<image_uri>.+)?"
    )
    told = headers.drop_nulls("empty").group_by("image").agg(pl.max("empty"))
    return told.select("image", facts.struct.unnest()).sort("image")


def all_but(indices: pl.Series, length: int) -> pl.Series:
    return pl.repeat(True, length, eager=True).scatter(indices.sort(), False)
