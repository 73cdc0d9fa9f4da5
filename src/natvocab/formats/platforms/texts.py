"""Which of a shape's fields is its text."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import polars as pl

from natvocab.errors import InputError
from natvocab.formats.platforms.work import Shape

LABEL = "label"
USUAL_FIELDS = ("name", "text", "label")


def chosen_fields(typed: Collection[str], asked: Sequence[str], source: str) -> Sequence[str]:
    """The fields to try in turn, given those that people type into and those that the user asked for."""
    if asked:
        return asked
    if len(typed) <= 1:
        return list(typed) or [LABEL]
    for usual in USUAL_FIELDS:
        if named := sorted(field for field in typed if field.strip().lower() == usual):
            return named
    raise InputError(
        f"{source}: any of the fields {listed(typed)} could be the text. Say which with --text-field NAME, "
        f"or use the shapes' labels with --text-field {LABEL}."
    )


def text_columns(shapes: Sequence[Shape], fields: Sequence[str]) -> tuple[pl.Series, pl.Series]:
    """What the first of the fields that is filled in holds for each shape, and its further names."""
    field, *later = fields
    texts = [shape.texts.get(field) for shape in shapes]
    if field == LABEL:
        texts = [text or shape.label for text, shape in zip(texts, shapes, strict=True)]
    text = column_of(texts, pl.String()).fill_null("")
    others = column_of([shape.others and shape.others.get(field) for shape in shapes], pl.String())
    if not later:
        return text, others
    later_text, later_others = text_columns(shapes, later)
    return text.zip_with(text != "", later_text), others.zip_with(text != "", later_others)


def column_of(values: list[Any], kind: pl.DataType) -> pl.Series:
    """Many columns are empty throughout, which is far quicker to see than to convert."""
    if values and values[0] is None and values.count(None) == len(values):
        return pl.repeat(None, len(values), dtype=kind, eager=True)
    return pl.Series(values, dtype=kind)


def listed(fields: Iterable[str]) -> str:
    return ", ".join(repr(field[:40]) for field in sorted(fields)[:20])
