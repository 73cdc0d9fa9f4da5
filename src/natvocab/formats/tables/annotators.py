"""Telling apart annotators whom platforms know only by a number, and keeping names out of a dataset."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import polars as pl

from natvocab.formats.tables.part import Part
from natvocab.formats.tables.versions import from_rival_servers

Pseudonyms = Callable[[set[str]], dict[str, str]]


def beside_others(platform: str, annotator: str) -> str:
    """An annotator's name where several platforms can meet. Label Studio's numbers alone stay bare."""
    is_open = annotator.isdecimal() and platform != "Label Studio"
    return f"{platform.lower()}-{annotator}" if is_open else annotator


def is_personal(annotator: str) -> bool:
    """Whether a platform's annotator needs a pseudonym: all but the bare number of an account do."""
    return not annotator.isdecimal()


def with_distinct_annotators(whole: Part, stand_ins: Sequence[str], pseudonyms: Pseudonyms | None) -> Part:
    """With `pseudonyms` the marks are bound for a dataset, where other platforms' may come later."""
    people = whole.works.filter(~pl.col("unsigned")).select("file", "platform", "annotator").unique()
    rivals = set(from_rival_servers(whole.works)["file"]) if people["file"].n_unique() > 1 else set()
    are_mixed = pseudonyms is not None or people["platform"].n_unique() > 1
    names = {}
    for file, platform, name in people.iter_rows():
        if file in rivals and name.isdecimal():
            names[file, name] = f"{stand_ins[file]}/{name}"
        else:
            names[file, name] = beside_others(platform, name) if are_mixed else name
    if changed := [(*given, name) for given, name in names.items() if name != given[1]]:
        renames = pl.DataFrame(changed, ["file", "annotator", "name"], orient="row")
        whole = _renamed(whole, lambda table: _looked_up(table, renames))
    if rivals:
        whole = whole.noting(
            "The inputs come from several Label Studio servers, so account numbers follow their file's name."
        )
    if pseudonyms and (personal := set(filter(is_personal, names.values()))):
        hidden = pseudonyms(personal)
        whole = _renamed(whole, lambda table: table["annotator"].replace(hidden))
    return whole


def _renamed(whole: Part, rename: Callable[[pl.DataFrame], pl.Series]) -> Part:
    marks = pl.DataFrame([whole.places["file"], whole.marks["annotator"]])
    return replace(whole.with_columns(rename(marks)), works=whole.works.with_columns(rename(whole.works)))


def _looked_up(table: pl.DataFrame, renames: pl.DataFrame) -> pl.Series:
    found = table.join(renames, on=["file", "annotator"], how="left", maintain_order="left")
    return found["name"].fill_null(found["annotator"]).alias("annotator")
