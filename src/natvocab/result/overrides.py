"""Overrides: a person pins a string, a string in one image, or a point, to an entity or to none."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from natvocab.errors import InputError
from natvocab.ontology import Ontology
from natvocab.ontology.lexicon import word_key
from natvocab.submissions.ids import GIVEN_ID

OVERRIDE_COLUMNS = ("text", "image", "id", "entity")
NONE = "none"


@dataclass(frozen=True)
class Overrides:
    """`table` has OVERRIDE_COLUMNS, with texts cleaned, and entities as ids or "none"."""

    table: pl.DataFrame

    @classmethod
    def from_rows(cls, rows: Sequence[Sequence[str | None]]) -> "Overrides":
        schema = dict.fromkeys(OVERRIDE_COLUMNS, pl.String)
        return cls(pl.DataFrame(rows, schema=schema, orient="row").sort(OVERRIDE_COLUMNS))

    @classmethod
    def check(cls, table: pl.DataFrame, ontology: Ontology, *, source: str = "the overrides") -> "Overrides":
        """A row without an entity is passed over, so that review.csv can be filled in here and there."""
        rows = table.filter(pl.col("entity").is_not_null())
        is_id = ontology.rows(rows["entity"]) >= 0
        pinned: dict[tuple[str | None, ...], tuple[str, str]] = {}
        for index, row in enumerate(rows.iter_rows(named=True)):
            place = f"{source}, row {row.get('row', index + 1)}"
            text, image, mark = row.get("text"), row.get("image"), row.get("id")
            if not text and not mark:
                raise InputError(
                    f"{place}: there is no text and no id.\nSay which string or point this pins."
                )
            entity = row["entity"] if is_id[index] else _by_name(row["entity"], ontology, place)
            key = (None, image, mark) if mark else (text_key(text or ""), image, None)
            earlier, earlier_place = pinned.setdefault(key, (entity, place))
            if earlier != entity:
                raise InputError(
                    f"{place}: {earlier_place} pins the same thing to {earlier}.\nRemove one of the two."
                )
        return cls.from_rows([(*key, entity) for key, (entity, _) in pinned.items()])

    def located(self, marks: pl.DataFrame) -> "Overrides":
        """With points named by their ids alone. Beside an image, an id may be one that had to give way."""
        placed = self.table.drop_nulls(["image", "id"])
        if placed.is_empty():
            return self
        if GIVEN_ID in marks:
            renamed = marks.select("image", id=GIVEN_ID, unique="id")
            placed = placed.join(renamed, on=["image", "id"], how="left", maintain_order="left")
            placed = placed.with_columns(id=pl.coalesce("unique", "id")).drop("unique")
        rest = self.table.filter(pl.col("image").is_null() | pl.col("id").is_null())
        return Overrides(placed.with_columns(image=pl.lit(None, pl.String))).under(Overrides(rest))

    def of(self, marks: pl.DataFrame) -> pl.Series:
        """Each mark's pinned entity, "none", or null."""
        return self.of_keyed(_keyed(marks))

    def of_keyed(self, keyed: pl.DataFrame) -> pl.Series:
        """As `of`, for rows whose `text` is in this table's form, and which may lack `id` and `image`.

        The narrowest override wins: a point's, then a string's in one image, then a string's everywhere.
        """
        anywhere = self.table.filter(pl.col("image").is_null())
        scopes = ((self.table, ["id"]), (self.table, ["text", "image"]), (anywhere, ["text"]))
        pins = (
            keyed.join(rows.select(*key, "entity"), on=key, how="left", maintain_order="left")["entity"]
            for rows, key in scopes
            if set(key) <= set(keyed.columns)
        )
        return pl.select(pl.coalesce(pins)).to_series()

    def under(self, later: "Overrides | None") -> "Overrides":
        """Both sets together. Where they pin the same thing, `later` wins."""
        both = self.table.vstack(later.table) if later else self.table
        return Overrides(both.unique(OVERRIDE_COLUMNS[:-1], keep="last").sort(OVERRIDE_COLUMNS))

    def notes(self, marks: pl.DataFrame) -> list[str]:
        """A note on the rows that match no mark, which are often typos."""
        keyed = _keyed(marks)
        unused = self.table.join(keyed, on="id", how="anti").join(keyed, on=["text", "image"], how="anti")
        unused = unused.filter(
            pl.col("image").is_not_null()
            | ~pl.col("text").is_in(keyed["text"].unique().implode()).fill_null(False)
        )
        named = sorted(repr(text or mark) for text, mark in unused.select("text", "id").iter_rows())
        return (
            [f"Overrides that match no mark: {len(named)}, such as {', '.join(named[:3])}."] if named else []
        )


def _keyed(marks: pl.DataFrame) -> pl.DataFrame:
    return marks.select("id", "image", text=text_keys(marks["text"]))


def text_key(text: str) -> str:
    """Strings that differ in case, spacing or punctuation are one string to review and to override."""
    return word_key(text) or text.strip()


def text_keys(texts: pl.Series) -> pl.Series:
    keys = {text: text_key(text) for text in texts.unique()}
    return texts.replace_strict(keys, return_dtype=pl.String) if keys else texts


def _by_name(name: str, ontology: Ontology, place: str) -> str:
    if name.lower() == NONE:
        return NONE
    senses = ontology.named(name)
    if len(senses) != 1:
        cause = "has several meanings" if senses else "is neither an entity's id nor its name"
        raise InputError(
            f"{place}: the entity {name!r} {cause}.\n"
            "Use an id from `natvocab explain WORD` or from your ontology file, or the word none."
        )
    return str(ontology.entities["entity"][senses[0]])
