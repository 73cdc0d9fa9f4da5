"""Class lists that are tables, or a name a line."""

import csv
import io
import re
from collections.abc import Iterable
from contextlib import suppress

import polars as pl

from natvocab.classes.files.entries import Entry, Listing, is_number
from natvocab.errors import InputError
from natvocab.formats import Source, read_table
from natvocab.formats.files.headers import HEAD_ROWS
from natvocab.ontology.custom import WORDNET_ID, split_synonyms

# Each column's headers, the likeliest first.
_NAME = ("name", "display_name", "class_name", "class", "category", "label")
_PARENT = ("parent", "parent_name", "parent_id", "supercategory")
_NUMBER = ("number", "class_number", "class_id", "category_id")
_KEY = ("mid", "label_name", "id")
_COUNTS = ("points", "objects")

_HEADERS = {header.replace("_", "") for header in (*_NAME, "entity")}
_PLURALS = ("names", "classes", "labels", "categories")
_ID_AND_NAME = re.compile(rf"({WORDNET_ID})(?:[\s,]+(.*))?")
_KEY_AND_NAME = re.compile(r'"?(/[mg]/\w+|[0-9]+)"?[,;\t] *(.*)')  # Open Images' ids, or numbers


def read_rows(source: Source, name: str) -> Listing:
    columns = [*_NAME, "entity", *_PARENT, *_NUMBER, *_KEY, *_COUNTS, "synonyms", "depth", "vocabulary"]
    table = read_table(source, required=[], optional=columns, short_rows=True)

    def first(headers: Iterable[str]) -> pl.Series:
        return next(
            (table[header] for header in headers if table[header].count()), table["number"].clear(len(table))
        )

    # A spreadsheet's row of sums has counts, which a class that a person added does not.
    table = table.filter(
        table["entity"].is_not_null()
        | first(_COUNTS).is_null()
        | first(_NAME).str.to_lowercase().ne_missing("total")
    )
    has_numeric_ids = all(map(is_number, table["id"].drop_nulls()))
    rows = table.select(
        place=pl.format("row {}", "row"),
        name=first(_NAME),
        entity="entity",
        parent=first(_PARENT),
        number=first([*_NUMBER, "id"] if has_numeric_ids else _NUMBER),
        key=first(_KEY),
        synonyms="synonyms",
        vocabulary="vocabulary",
    )
    if len(rows) and not rows["name"].count() and not rows["entity"].count():
        raise InputError(
            f"{name}, {rows['place'][0]}: it has no name, and nor has any other row.\n"
            "Head the classes' column `name`, and fill it in."
        )
    entries = [
        Entry._make((*cells, tuple(split_synonyms(synonyms or "")), vocabulary))
        for *cells, synonyms, vocabulary in rows.iter_rows()
    ]
    is_ours = bool(table["entity"].count() and first(_COUNTS).count())
    # Of natvocab's tables, only a vocabulary has `depth`, and a list of bare ids is as good as one.
    return Listing(
        name, entries, is_ours, is_vocabulary=bool(table["depth"].count()) or not rows["name"].count()
    )


def has_header(start: str, is_table: bool) -> bool:
    """Whether a row of several cells is a header. `read_lines` finds that of a single column."""
    lines = [line for line in start.splitlines()[:HEAD_ROWS] if line.strip()]
    for place, line in enumerate(lines):
        cells = set(re.split(r"[,;\t|]", _bare(line))) - {""}
        # Further down a text file, `label, tag` is more likely a class than a header under a title.
        telling = _HEADERS if is_table or not place else {"name", "entity"}
        if len(cells) > 1 and cells & telling and not _KEY_AND_NAME.fullmatch(line):
            return True
    return False


def read_lines(text: str, source: str, is_table: bool) -> Listing:
    """A name a line, perhaps after its id or number."""
    numbered = enumerate(io.StringIO(text, newline=None), 1)
    lines = [(row, line.strip()) for row, line in numbered if line.strip(' ,;"\t\n') and line[:2] != "# "]
    # In a text file only the first line can be a header, and `label` may well be a class.
    for place, (_, line) in enumerate(lines[: HEAD_ROWS if is_table else 1]):
        if (
            _bare(_cell(line)) in ({*_HEADERS, *_PLURALS} if is_table and not place else ("name", "entity"))
            and place < 3
        ):
            lines = lines[place + 1 :]
            break
    if "\0" in text:
        raise InputError(f"{source}: this is not a list of classes.\nSave it as text or CSV, in UTF-8.")
    found = [_KEY_AND_NAME.fullmatch(line) for _, line in lines]
    keyed = [(row, one[1], _cell(one[2])) for (row, _), one in zip(lines, found, strict=True) if one]
    if len(keyed) == len(lines):
        entries = [
            Entry(f"row {row}", name or None, key=key, number=key if is_number(key) else None)
            for row, key, name in keyed
        ]
        return Listing(source, entries)
    if is_table:
        if len(lines) > 1 and all(
            re.search(r"[,;\t] *[^\s,;]", re.sub(r'"[^"]*"', "_", line)) for _, line in lines
        ):
            raise InputError(
                f"{source}, row {lines[0][0]}: no column is headed `name` or `entity`.\n"
                "Start the file with a header, such as name,parent."
            )
        if unclosed := [row for row, line in lines if line.startswith('"') and line.count('"') % 2]:
            raise InputError(
                f"{source}, row {unclosed[0]}: a quote is not closed.\nKeep each name on one line."
            )
        lines = [(row, _cell(line)) for row, line in lines]
    return read_names(lines, source, "row")


def read_names(lines: Iterable[tuple[int, str]], source: str, unit: str) -> Listing:
    """A name may be an entity's id, or follow one."""
    entries = []
    for row, line in lines:
        found = _ID_AND_NAME.fullmatch(line.strip())
        entity, name = found.groups() if found else (None, line.strip())
        entries.append(Entry(f"{unit} {row}", name or None, entity))
    return Listing(source, entries, is_vocabulary=True, is_plain=True)


def _bare(line: str) -> str:
    return re.sub(r'["_ \-\ufeff]', "", line.lower())


def _cell(line: str) -> str:
    """A line's one cell, without its quotes and the empty cells that a spreadsheet adds."""
    line = line.rstrip(",;\t ")
    with suppress(csv.Error):
        if line.startswith('"') and len(cells := next(csv.reader([line]))) == 1:
            return cells[0].strip()
    return line
