"""A predefined vocabulary's classes as entities."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from natvocab.analysis.classes.numbering import class_rows
from natvocab.analysis.inputs.class_lists import Sources, read_vocabularies
from natvocab.analysis.inputs.senses import meanings_of
from natvocab.arrays import Flags, Ints
from natvocab.errors import InputError
from natvocab.result import Result
from natvocab.vocabulary.forest import nearest_kept


class Predefined(NamedTuple):
    """`members` has a row for each `entity` of each class, which has a `number` and a `label`."""

    name: str
    size: int
    members: pl.DataFrame

    def has(self, result: Result) -> Flags:
        """For every row of the ontology, whether it is listed."""
        return np.isin(np.arange(len(result.ontology.entities)), self.members["entity"].drop_nulls())

    def cast(self, result: Result) -> Ints:
        """For every class of the natural vocabulary, the nearest listed entity at or above it, or -1."""
        return nearest_kept(result.ontology.entities["parent"].to_numpy(), self.has(result))[
            class_rows(result)
        ]

    def owners(self) -> pl.DataFrame:
        """Each listed entity with the first class that has it."""
        return self.members.drop_nulls("entity").unique("entity", keep="first", maintain_order=True)


def predefined(result: Result, against: Sources) -> Iterator[Predefined]:
    """Where a list gives ids, a class without one has no entity. Otherwise its names are read."""
    for (name,), classes in read_vocabularies(against).group_by("vocabulary", maintain_order=True):
        has_ids = classes["entity"].count() > 0
        labels = classes["name"].fill_null(classes["entity"])
        labels = result.ontology.column("name", result.ontology.rows(labels)).fill_null(labels)
        words = _ids(result, classes["entity"]) if has_ids else pl.concat_list("name")
        members = (
            classes.with_row_index("number")
            .select("number", label=labels, word=words)
            .explode("word", empty_as_null=True, keep_nulls=True)
        )
        entity = result.ontology.rows(members["word"]) if has_ids else meanings_of(result, members["word"])
        if has_ids and len(unknown := members["word"].filter(entity < 0).drop_nulls()):
            raise InputError(
                f"{name}: {unknown[0][:40]!r} is not an entity's id.\n"
                "Use ids such as n02084071, or give names alone."
            )
        yield Predefined(name, len(classes), members.with_columns(entity=pl.Series(entity).replace(-1, None)))


def for_each(
    result: Result, against: Sources, table_of: Callable[[Predefined], pl.DataFrame]
) -> pl.DataFrame:
    """The vocabularies' tables, one under the other, each with its name in a first column."""
    return pl.concat(
        table_of(listed).select(pl.lit(listed.name).alias("vocabulary"), pl.all())
        for listed in predefined(result, against)
    )


def _ids(result: Result, cells: pl.Series) -> pl.Expr:
    """A cell has one id or several. An id from the user's own ontology may hold a space or a comma."""
    is_one = pl.Series(result.ontology.rows(cells) >= 0)
    cell = pl.lit(cells)
    return pl.when(is_one).then(pl.concat_list(cell)).otherwise(cell.str.extract_all(r"[^\s,;|]+"))
