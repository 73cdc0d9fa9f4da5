"""What an analysis is given beside the annotations: checks of its options, and readers of its files.

Each reader also accepts the table that it returns, which is what a client sends to a server.
"""

import csv
import json
import os
import re
from collections.abc import Callable, Sequence
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import polars as pl

from natvocab.analysis.catalog import flag
from natvocab.errors import InputError
from natvocab.formats import Source, decoded, read_table, row_error
from natvocab.settings import MAX_TEXT_LENGTH

NO_GROUP = "(none)"

Sources = Source | Sequence[Source]

_CLASS_SCHEMA = dict.fromkeys(("name", "entity"), pl.String)
_HEADERS = {"name", "entity", "displayname"}
_OPEN_IMAGES_ROW = re.compile(r"/[mg]/\w+,")
_ID_AND_NAME = re.compile(r"(n\d{8})(?:[\s,]+(.*))?")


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


def column_of(marks: pl.DataFrame, name: str) -> pl.Series:
    """A column of the marks as text, to group or filter by. Its name may be in any case."""
    used = [column for column in marks.columns if marks[column].count() or marks.is_empty()]
    found = [name] if name in used else [column for column in used if column.lower() == name.strip().lower()]
    if not found:
        raise InputError(f"The annotations have no column {name[:40]!r}.\nUse one of {', '.join(used)}.")
    # Renamed, since Polars would read a header like ^a$ as a pattern.
    return marks[found[0]].alias("group").cast(pl.String).fill_null(NO_GROUP)


def matching(marks: pl.DataFrame, where: Sequence[str]) -> pl.Series:
    """Conditions are COLUMN=VALUE. Those on one column are alternatives."""
    values: dict[str, list[str]] = {}
    for condition in where:
        column, equals, value = condition.partition("=")
        if not equals:
            raise InputError(
                f"--where is {condition[:40]!r}.\nWrite a column, =, and a value, such as domain=food."
            )
        values.setdefault(column, []).append(value)
    matches = pl.repeat(True, len(marks), eager=True)
    for column, wanted in values.items():
        matches &= column_of(marks, column).is_in(wanted)
    if where and not matches.any():
        raise InputError(f"No mark has {' and '.join(where)[:100]}.\nCheck the value's spelling and case.")
    return matches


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
    """A row a class: `vocabulary`, `name`, and `entity` with any ids given, separated by spaces.

    A file is a list of names or ids, a table with `name` or `entity`, COCO JSON, or Open Images' class list.
    """
    tables: dict[str, pl.DataFrame] = {}
    for source in sources if isinstance(sources, Sequence) and not isinstance(sources, str) else [sources]:
        if isinstance(source, str | os.PathLike):
            label, classes = Path(source).stem, _read_class_file(Path(source))
        else:
            label, classes = "predefined", _read_class_table(source)
        classes = classes.filter(pl.coalesce("name", "entity").is_not_null())
        if classes.is_empty():
            raise InputError(
                f"{name_of(source)} lists no classes.\n"
                "Give one name or id a line, or a table with a `name` or `entity` column."
            )
        check_lengths(classes["name"], source)
        label = f"{label} {len(tables) + 1}" if label in tables else label
        given = pl.col("vocabulary") if "vocabulary" in classes else pl.lit(None, pl.String)
        tables[label] = classes.select(given.fill_null(label).alias("vocabulary"), "name", "entity")
    if not tables:
        raise InputError("There is no vocabulary to compare.\nGive one with --against.")
    return pl.concat(tables.values())


def _read_class_table(source: Source) -> pl.DataFrame:
    table = read_table(source, required=[], optional=["name", "display_name", "entity", "vocabulary"])
    return table.with_columns(name=pl.coalesce("name", "display_name"))


def _read_class_file(path: Path) -> pl.DataFrame:
    if path.suffix.lower() in (".gz", ".parquet", ".jsonl"):
        return _read_class_table(path)
    try:
        text = decoded(path.read_bytes(), str(path))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.\nCheck the path.") from None
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    first = lines[0] if lines else ""
    rows: list[tuple[str | None, str | None]]
    if first.startswith(("{", "[")):
        rows = [(name, None) for name in _json_names(text, path)]
    elif _HEADERS & set(re.split(r"[,;\t]", re.sub(r'[" _]', "", first.lower()))):
        return _read_class_table(path)
    elif _OPEN_IMAGES_ROW.match(first):
        rows = [(cells[-1], None) for cells in csv.reader(line[:MAX_TEXT_LENGTH] for line in lines)]
    else:
        rows = [
            (found[2], found[1]) if (found := _ID_AND_NAME.fullmatch(line)) else (line, None)
            for line in lines
        ]
        # In a list with ids, a line without one would get no entity. So a mixed list is read as names.
        if any(entity is None for _, entity in rows):
            rows = [(entity or name, None) for name, entity in rows]
    return pl.DataFrame(rows, schema=_CLASS_SCHEMA, orient="row")


def _json_names(text: str, path: Path) -> list[str]:
    try:
        content = json.loads(text)
        entries = content["categories"] if isinstance(content, dict) else content
        return [(entry if isinstance(entry, str) else entry["name"]).replace("_", " ") for entry in entries]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise InputError(
            f"{path}: this is neither COCO JSON nor a JSON list of names.\n"
            "It needs `categories`, each with a `name`."
        ) from None


# The options that name files, each with its reader. A client reads them before it calls a server.
READERS: dict[str, Callable[[Any], pl.DataFrame]] = {
    "against": read_vocabularies,
    "labels": read_labels,
    "domains": read_domains,
    "predictions": read_predictions,
}
