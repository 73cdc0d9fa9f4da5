"""Reading labels, domains and predictions. Each reader also takes its own output."""

import os

import polars as pl

from natvocab.errors import InputError
from natvocab.formats import Source, read_table, row_error
from natvocab.settings import MAX_TEXT_LENGTH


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
