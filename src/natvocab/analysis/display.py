"""An analysis's table as text for people, the same in a terminal and in the report, or as CSV.

Also what plots and graphs need of a table, and of the `plot` extra.
"""

import io
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, islice
from typing import NamedTuple

import polars as pl

from natvocab.analysis.catalog import Analysis
from natvocab.errors import NatvocabError
from natvocab.formats import write_csv
from natvocab.parts import Parts, joined

# Ids and definitions are for programs, and stay in the CSV.
_HIDDEN = {
    "entity", "other_entity", "reference_entity", "parent", "wordnet", "entities", "cast", "gloss", "phrase",
}  # fmt: skip

_SCORE = "A score above 3 is unlikely to be chance."
_LEGENDS = {
    "annotators": "Exhaustiveness: of the objects that peers marked, those the annotator marked too. "
    "Agreement: answers for which a peer gave the object the same class, or a broader or narrower one.",
    "specialists": f"Specific: of the points at or below the class, those that name a kind of it. {_SCORE}",
    "word-choice": f"Shares are of the class's points, in the group and outside it. {_SCORE}",
    "naming": "Means over objects, with standard deviations in brackets. Entropy is 0 where everyone agrees.",
    "relations": "Types are distinct names, and tokens are answers.",
    "compare": "Coverage: points at or below a class. Specificity: those that are exactly that class. "
    "A name without an id may be read too broadly, so check --table mapping.",
    "evaluate": "An alternative is a valid name too; a plausible mistake is one that a person might make.",
}

_NOT_IN_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]"


class Shown(NamedTuple):
    headers: list[str]
    numeric: list[bool]
    rows: list[tuple[str, ...]]
    notes: list[str]


def shown(analysis: Analysis, tables: Parts, *, rows: int) -> Shown:
    """The first `rows` rows, or that many of each vocabulary. A deviation follows its mean in brackets."""
    table, total = _leading(tables, rows), sum(tables.heights)
    if analysis.name in ("hierarchy", "reduce"):
        kind_of = table["parent"].replace_strict(table["entity"], table["name"], default=None)
        table = table.select("name", kind_of.alias("kind_of"), pl.exclude("name"))
    by_vocabulary = analysis.command == "compare"
    first = (
        table.filter(pl.int_range(pl.len()).over("vocabulary") < rows) if by_vocabulary else table.head(rows)
    )
    columns = {
        column.name: _cells(column, is_share=column.name in analysis.shares)
        for column in first
        if column.count() and (column.name not in _HIDDEN or analysis.name == "mapping")
    }
    for name in [name for name in columns if f"{name}_std" in columns]:
        pairs = zip(columns[name], columns.pop(f"{name}_std"), strict=True)
        columns[name] = [f"{mean} ({std})" if std else mean for mean, std in pairs]
    notes = [_LEGENDS[analysis.name]] if analysis.name in _LEGENDS else []
    if analysis.name == "naming" and not table["objects"][0]:
        notes = ["No object was given any name often enough. --min-count 1 counts every name."]
    if len(first) < total:
        notes.append(f"{len(first):,} of {total:,} rows; --csv gives all.")
    return _titled(columns, table, notes)


def _leading(tables: Parts, rows: int) -> pl.DataFrame:
    """As many whole parts as have the first rows."""
    count = bisect_left(list(accumulate(tables.heights)), rows) + 1
    return joined(list(islice(tables, count)))


def as_text(table: pl.DataFrame, shares: Sequence[str] = ()) -> Shown:
    """Any other table, whole, but for its empty columns."""
    columns = {one.name: _cells(one, is_share=one.name in shares) for one in table if one.count()}
    return _titled(columns, table, [])


def as_csv(table: pl.DataFrame, *, header: bool = True) -> bytes:
    write_csv(table, buffer := io.BytesIO(), header=header)
    return buffer.getvalue()


def _titled(columns: dict[str, list[str]], table: pl.DataFrame, notes: list[str]) -> Shown:
    return Shown(
        [name.replace("_", " ").capitalize() for name in columns],
        [table.schema[name].is_numeric() for name in columns],
        list(zip(*columns.values(), strict=True)),
        notes,
    )


def _cells(column: pl.Series, *, is_share: bool) -> list[str]:
    style = "," if column.dtype.is_integer() else ""
    if column.dtype.is_float():
        style = ".1%" if is_share else ",.1f" if (column.abs() >= 100).any() else ".2f"
    elif column.dtype == pl.Boolean:
        column = column.replace_strict({True: "yes", False: "no"})
    return ["" if value is None else format(value, style) for value in column.to_list()]


@contextmanager
def needs_plot_extra(purpose: str) -> Iterator[None]:
    """Around an import: say what to install when it fails."""
    try:
        yield
    except ImportError as error:
        raise NatvocabError(
            f"{purpose} need {error.name}, which is not installed.\n"
            'In natvocab\'s folder, run: pip install ".[plot]"'
        ) from error


def fit_for_xml(table: pl.DataFrame) -> pl.DataFrame:
    """GraphML and SVG cannot hold most control characters, even escaped."""
    return table.with_columns(pl.col(pl.String).str.replace_all(_NOT_IN_XML, "\ufffd"))
