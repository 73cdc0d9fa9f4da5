"""An analysis's table as text for people, the same in a terminal and in the report."""

from typing import Any, NamedTuple

import polars as pl

from natvocab.analysis.catalog import Analysis

# Ids and definitions are for programs, and stay in the CSV.
_HIDDEN = {
    "entity",
    "other_entity",
    "reference_entity",
    "parent",
    "wordnet",
    "entities",
    "depth",
    "cast",
    "phrase",
}


class Shown(NamedTuple):
    headers: list[str]
    numeric: list[bool]
    rows: list[tuple[str, ...]]
    total: int


def shown(analysis: Analysis, table: pl.DataFrame, *, rows: int) -> Shown:
    """The first `rows` rows, or that many of each vocabulary. A deviation follows its mean in brackets."""
    by_vocabulary = table.schema.get("vocabulary") == pl.String
    first = (
        table.filter(pl.int_range(pl.len()).over("vocabulary") < rows) if by_vocabulary else table.head(rows)
    )
    hidden = () if analysis.name == "mapping" else (*_HIDDEN, "gloss")
    columns = {}
    for column in first:
        if column.name not in hidden and (column.count() or first.is_empty()):
            columns[column.name] = [
                _cell(value, is_share=column.name in analysis.shares) for value in column.to_list()
            ]
    for name in [name for name in columns if f"{name}_std" in columns]:
        deviations = columns.pop(f"{name}_std")
        columns[name] = [
            f"{mean} ({std})" if std else mean for mean, std in zip(columns[name], deviations, strict=True)
        ]
    return Shown(
        [name.replace("_", " ").capitalize() for name in columns],
        [table.schema[name].is_numeric() for name in columns],
        list(zip(*columns.values(), strict=True)),
        len(table),
    )


def _cell(value: Any, *, is_share: bool) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.1%}" if is_share else f"{value:,.{2 if abs(value) < 100 else 0}f}"
    return f"{value:,}" if isinstance(value, int) else str(value)
