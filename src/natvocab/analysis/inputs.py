"""What an analysis is given beside the annotations: checks of its options, and readers of its files.

Each reader also accepts the table that it returns, which is what a client sends to a server.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import polars as pl

from natvocab.analysis.catalog import flag
from natvocab.classes.files import open_listing
from natvocab.classes.model import ClassList
from natvocab.classes.reading import checked
from natvocab.errors import InputError
from natvocab.formats import Source, read_table, row_error
from natvocab.settings import MAX_TEXT_LENGTH

Sources = Source | Sequence[Source]

_VOCABULARIES = pl.Schema(
    {**dict.fromkeys(("vocabulary", "name", "entity"), pl.String()), "is_final": pl.Boolean()}
)


def as_tuple(strings: Sequence[str]) -> tuple[str, ...]:
    """A lone string is one item."""
    return (strings,) if isinstance(strings, str) else tuple(strings)


def check_counts(least: int = 1, /, **options: object) -> None:
    for name, value in options.items():
        if not isinstance(value, Integral) or not least <= int(value) < 2**31:
            raise InputError(f"{flag(name)} is {value!r}.\nUse a whole number from {least} to {2**31 - 1:,}.")


def check_shares(**options: object) -> None:
    for name, value in options.items():
        if not isinstance(value, Real) or not 0 <= float(value) <= 1:
            raise InputError(f"{flag(name)} is {value!r}.\nUse a share from 0 to 1.")


def read_labels(source: Source) -> pl.DataFrame:
    """Reference labels: `image`, and a class as `name` or `entity`."""
    return _filled(
        read_table(source, required=["image"], optional=["name", "entity"]),
        source,
        ["image"],
        ["name", "entity"],
    )


def read_domains(source: Source) -> pl.DataFrame:
    """Each `domain` with its seeds, as `entity` or `name`."""
    table = read_table(source, required=["domain"], optional=["name", "entity"])
    return _filled(table, source, ["domain"], ["name", "entity"])


def read_predictions(source: Source) -> pl.DataFrame:
    """`image`, `name` (or `text`), and optionally `object` and either `rank` or `score`."""
    table = read_table(source, required=["image"], optional=["object", "name", "text", "rank", "score"])
    table = _filled(table, source, ["image"], ["name", "text"])
    for column in ("rank", "score"):
        is_number = pl.col(column).cast(pl.Float64, strict=False).is_not_nan().fill_null(False)
        if table[column].count() and len(bad := table.filter(~is_number)):
            raise row_error(
                name_of(source), bad["row"][0], f"the {column} is not a number.\nGive every row one."
            )
    return table.select(
        "image", "object", pl.coalesce("name", "text"), pl.col("rank", "score").cast(pl.Float64), "row"
    )


def name_of(source: Source) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "the table"


def _filled(table: pl.DataFrame, source: Source, *alternatives: list[str]) -> pl.DataFrame:
    """Refuse a table unless every row has one column of each list."""
    if table.is_empty():
        raise InputError(f"{name_of(source)}: there are no rows under the header.\nExport it again.")
    for columns in alternatives:
        if len(empty := table.filter(pl.coalesce(columns).is_null())):
            cause = f"there is no {' or '.join(columns)}.\nFill in a column with that header."
            raise row_error(name_of(source), empty["row"][0], cause)
        check_lengths(table.select(pl.coalesce(columns)).to_series(), source)
    return table


def check_lengths(names: pl.Series, source: Source) -> None:
    if (names.str.len_chars() > MAX_TEXT_LENGTH).any():
        raise InputError(
            f"{name_of(source)}: a name has over {MAX_TEXT_LENGTH:,} characters.\n"
            "Check that it is the right file."
        )


def read_vocabularies(sources: Sources) -> pl.DataFrame:
    """The rows of class lists: each one's `vocabulary`, `name`, `entity` and whether that `is_final`.

    Where a person's table gives ids, a class without one has no entity.
    """
    if isinstance(sources, pl.DataFrame) and sources.schema == _VOCABULARIES:
        check_lengths(sources["name"], sources)
        return sources
    tables: dict[str, pl.DataFrame] = {}
    for source in sources if isinstance(sources, Sequence) and not isinstance(sources, str) else [sources]:
        stem = Path(source).stem if isinstance(source, str | os.PathLike) else "predefined"
        for given, classes, is_final in _class_lists(source):
            label = given or stem
            label = f"{label} {len(tables) + 1}" if label in tables else label
            tables[label] = classes.rows.select(
                pl.lit(label).alias("vocabulary"), "name", "entity", is_final=is_final
            )
    if not tables:
        raise InputError("There is no vocabulary to compare.\nGive one with --against.")
    return pl.concat(tables.values())


def _class_lists(source: Source) -> Iterator[tuple[str | None, ClassList, bool]]:
    listing = open_listing(source)
    for name in dict.fromkeys(entry.vocabulary for entry in listing.entries) or [None]:
        entries = [entry._replace(number=None) for entry in listing.entries if entry.vocabulary == name]
        # Published lists repeat names, and a measurement loses nothing by taking those as one class.
        classes = checked(listing._replace(entries=entries), merges_all=True)
        is_edited = listing.is_ours or listing.is_vocabulary
        yield name, classes, not is_edited and classes.rows["entity"].count() > 0


# The options that name files, each with its reader. A client reads them before it calls a server.
READERS: dict[str, Callable[[Any], pl.DataFrame]] = {
    "against": read_vocabularies,
    "labels": read_labels,
    "domains": read_domains,
    "predictions": read_predictions,
}
