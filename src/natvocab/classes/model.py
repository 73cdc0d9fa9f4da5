"""The class list: the one type behind `--classes`, `--size`, a release and `compare --against`."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from natvocab.plurals import counted

MAX_CLASSES = 100_000

ROW_SCHEMA = pl.Schema(
    {
        "number": pl.Int64(),  # the user's own, else from 1 in the list's order
        "name": pl.String(),  # as the list spells it
        "entity": pl.String(),  # null where the name has to tell what the row means
        "parent": pl.String(),  # the name of the class above it, or of a heading that is no class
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
    """`rows` are in the user's order. Rows that have one name are one class, and share its number.

    `has_own_numbers` says that the numbers were given, and are not just the classes' places. With `by_tree`
    an entity goes to the nearest class at or above it and nowhere else, as in the paper. That is how a
    vocabulary and its release cast.
    """

    rows: pl.DataFrame
    has_own_numbers: bool = False
    by_tree: bool = False

    def __len__(self) -> int:
        return len(self.classes)

    def __repr__(self) -> str:
        return f"<natvocab.ClassList: {counted(len(self), 'class')}>"

    @classmethod
    def of_vocabulary(cls, table: pl.DataFrame) -> "ClassList":
        """A full or reduced vocabulary, or a release's table, which alone has numbers."""
        names = with_distinct_names(table)["name"]
        rows = table.select(
            number=pl.col("number") if "number" in table else pl.int_range(1, pl.len() + 1),
            name=names,
            entity="entity",
            parent=pl.col("parent").replace_strict(table["entity"], names, default=None),
            synonyms=pl.lit([], pl.List(pl.String)),
        )
        return cls(rows.cast(ROW_SCHEMA), has_own_numbers="number" in table, by_tree=True)

    @cached_property
    def classes(self) -> pl.DataFrame:
        """The first row of each class."""
        return self.rows.unique("name", keep="first", maintain_order=True)

    @property
    def table(self) -> pl.DataFrame:
        """The rows as a CSV file holds them."""
        return self.rows.with_columns(pl.col("synonyms").list.join("|").replace("", None))

    def has_same_names(self, other: "ClassList") -> bool:
        """Classes that people chose from one such list hold in the other."""
        return self._spellings.keys() == other._spellings.keys()

    def spelled(self, name: str) -> str | None:
        """The list's spelling of a name, in any case and spacing."""
        return self._spellings.get(name_key(name))

    def having_synonym(self, word: str) -> str | None:
        """The name of the first class that has this synonym, as it has a name that it had before."""
        return self._synonyms.get(name_key(word))

    @cached_property
    def _synonyms(self) -> dict[str, str]:
        pairs = self.classes.select("synonyms", "name").explode("synonyms").drop_nulls().reverse()
        return {name_key(word): name for word, name in pairs.iter_rows()}

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {name_key(name): name for name in self.classes["name"]}


def name_key(name: str) -> str:
    """Names that differ only in case or spacing are one. Punctuation counts, as in C and C++."""
    return " ".join(name.casefold().split())


def with_distinct_names(table: pl.DataFrame) -> pl.DataFrame:
    """Entities of a vocabulary that share a name get their ids too: `mouse (n02330245)`."""
    is_shared = pl.col("name").str.to_lowercase().is_duplicated()
    return table.with_columns(
        name=pl.when(is_shared).then(pl.format("{} ({})", "name", "entity")).otherwise("name")
    )
