"""The class list: the one type behind `--classes`, `--size`, a release and `compare --against`."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

ROW_SCHEMA = pl.Schema(
    {
        "number": pl.Int64(),  # the user's own, else from 1 in the list's order
        "name": pl.String(),  # as the list spells it
        "entity": pl.String(),  # null where the name has to tell what the row means
        "parent": pl.String(),  # the name of the class above it, if the list says
        "synonyms": pl.List(pl.String()),
    }
)
CAST_SCHEMA = pl.Schema(
    {
        "cast": pl.String(),  # the entity that the class stands for
        "cast_name": pl.String(),
        "cast_relation": pl.String(),  # same, narrower or related
        "cast_confidence": pl.Float64(),
    }
)


@dataclass(frozen=True, eq=False)
class ClassList:
    """`rows` are in the user's order. Rows that have one name are one class, and share its number."""

    rows: pl.DataFrame

    @cached_property
    def classes(self) -> pl.DataFrame:
        """The first row of each class."""
        return self.rows.unique("name", keep="first", maintain_order=True)
