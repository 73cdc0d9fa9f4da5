"""Reading predefined vocabularies, in the forms that they are published in."""

import csv
import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from natvocab.analysis.inputs.tables import check_lengths, name_of
from natvocab.errors import InputError
from natvocab.formats import Source, decoded, read_table
from natvocab.settings import MAX_TEXT_LENGTH

Sources = Source | Sequence[Source]

_CLASS_SCHEMA = dict.fromkeys(("name", "entity"), pl.String)
_HEADERS = {"name", "entity", "displayname"}
_OPEN_IMAGES_ROW = re.compile(r"/[mg]/\w+,")
_ID_AND_NAME = re.compile(r"(n\d{8})(?:[\s,]+(.*))?")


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
        # Beside ids, a name alone would have no entity. An id read as a name stands for itself.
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
