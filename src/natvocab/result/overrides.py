"""Overrides: a person pins a string, a string in one image, or a point, to an entity, a class or none."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from natvocab.classes.model import ClassList, name_key
from natvocab.errors import InputError
from natvocab.ontology import Ontology
from natvocab.ontology.compounds import is_entity
from natvocab.ontology.lexicon import word_key
from natvocab.parts import Parts, compacted
from natvocab.result.wording import wording_of
from natvocab.submissions.ids import GIVEN_ID

_TARGET = ("text", "image", "id")
OVERRIDE_COLUMNS = (*_TARGET, "entity")
NONE = "none"
NO_CLASS = "no class"

_Rows = Sequence[Sequence[str | None]]


def _sorted_table(rows: _Rows, last: str) -> pl.DataFrame:
    return pl.DataFrame(rows, schema=dict.fromkeys((*_TARGET, last), pl.String), orient="row").sort(pl.all())


@dataclass(frozen=True)
class Overrides:
    """`table` has OVERRIDE_COLUMNS, with texts cleaned, and entities as ids or "none".

    `casts` has `class` in place of `entity`, with a class's name or NO_CLASS.
    """

    table: pl.DataFrame
    casts: pl.DataFrame = field(default_factory=lambda: _sorted_table([], "class"))

    @classmethod
    def from_rows(cls, rows: _Rows, casts: _Rows = ()) -> "Overrides":
        return cls(_sorted_table(rows, "entity"), _sorted_table(casts, "class"))

    @classmethod
    def from_table(cls, table: pl.DataFrame) -> "Overrides":
        """The reverse of `as_table`."""
        rows = (
            table.select(*_TARGET, last).drop_nulls(last).rows() for last in table.columns[len(_TARGET) :]
        )
        return cls.from_rows(*rows)

    def as_table(self) -> pl.DataFrame:
        """As a file has them. It has a `class` only if one is pinned."""
        return pl.concat([self.table, self.casts], how="diagonal") if len(self.casts) else self.table

    @classmethod
    def check(
        cls,
        table: pl.DataFrame,
        ontology: Ontology,
        classes: ClassList | None = None,
        *,
        source: str = "the overrides",
    ) -> "Overrides":
        """A row that pins nothing is passed over, so that review.csv can be filled in here and there."""
        pinned: dict[str, dict[tuple[str | None, ...], tuple[str, str]]] = {"entity": {}, "class": {}}
        for index, row in enumerate(table.iter_rows(named=True)):
            place = f"{source}, row {row.get('row', index + 1)}"
            text, image, mark = row.get("text"), row.get("image"), row.get("id")
            for column, pin in _pins_of(
                row.get("entity"), row.get("class"), ontology, classes, place
            ).items():
                if not text and not mark:
                    raise InputError(
                        f"{place}: there is no text and no id.\nSay which string or point this pins."
                    )
                key = (None, image, mark) if mark else (text_key(text or ""), image, None)
                earlier, earlier_place = pinned[column].setdefault(key, (pin, place))
                if earlier != pin:
                    raise InputError(
                        f"{place}: {earlier_place} pins the same thing to {earlier}.\nRemove one of the two."
                    )
        return cls.from_rows(*([(*key, pin) for key, (pin, _) in pins.items()] for pins in pinned.values()))

    def located(self, marks: Parts) -> "Overrides":
        """With points named by their ids alone. Beside an image, an id may be one that had to give way."""
        return Overrides(_located(self.table, marks), _located(self.casts, marks))

    def of(self, marks: pl.DataFrame) -> pl.Series:
        """Each mark's pinned entity, "none", or null."""
        return self.of_keyed(_keyed(marks))

    def of_keyed(self, keyed: pl.DataFrame) -> pl.Series:
        """As `of`, for rows whose `text` is in this table's form, and which may lack `id` and `image`."""
        return _narrowest(self.table, keyed)

    def covering(self, keys: pl.Series, ontology: Ontology) -> "Overrides":
        """What the pins on strings' entities say of these other strings: bat covers bats and wooden bat."""
        pins = self.table.drop_nulls("text")
        # All but the ending, which a plural may change.
        stems = {last[: max(len(last) - 3, 1)] for key in pins["text"] for last in key.split()[-1:]}
        keys = keys.unique()
        near = keys.filter(keys.str.contains_any(list(stems))) if stems else keys.clear()
        broader, pinned = wording_of(ontology).broader, set(pins["text"])
        pairs = pl.DataFrame(
            [(key, one) for key in near.to_list() for one in broader(key) if one in pinned],
            dict.fromkeys(("covered", "text"), pl.String),
            orient="row",
        )
        found = pairs.join(pins, on="text", maintain_order="left").with_columns(text="covered")
        return Overrides(found.unique(_TARGET, keep="first").drop("covered").sort(pl.all()))

    def own_and_covered(self, marks: pl.DataFrame, ontology: Ontology) -> tuple[pl.Series, pl.Series]:
        """`of`; and the same, but where a mark has no pin of its own, any that covers its string."""
        keyed = _keyed(marks)
        own = self.of_keyed(keyed)
        return own, own.fill_null(self.covering(keyed["text"], ontology).of_keyed(keyed))

    def classes_of(self, marks: pl.DataFrame) -> pl.Series | None:
        """Each mark's pinned class, NO_CLASS, or null."""
        return self.classes_of_keyed(_keyed(marks)) if len(self.casts) else None

    def classes_of_keyed(self, keyed: pl.DataFrame) -> pl.Series:
        return _narrowest(self.casts, keyed)

    def within(self, classes: ClassList | None) -> "Overrides":
        """Without the pins on classes that the list lacks, and with the rest as it spells them."""
        pins = [(*row[:-1], class_named(row[-1], classes)) for row in self.casts.rows()] if classes else []
        return Overrides(self.table, _sorted_table([row for row in pins if row[-1]], "class"))

    def under(self, later: "Overrides | None") -> "Overrides":
        """Both sets together. Where they pin the same thing, `later` wins."""
        if later is None:
            return self
        return Overrides(_later_winning(self.table, later.table), _later_winning(self.casts, later.casts))

    def notes(self, marks: Parts, ontology: Ontology) -> list[str]:
        """A note on the rows that match no mark, which are often typos."""
        unused = self.as_table()
        for index in range(len(marks)):
            if len(unused):
                unused = self._unmatched(unused, marks.read(index, _TARGET), ontology)
        named = sorted(repr(text or mark) for text, mark in unused.select("text", "id").iter_rows())
        return (
            [f"Overrides that match no mark: {len(named)}, such as {', '.join(named[:3])}."] if named else []
        )

    def _unmatched(self, pins: pl.DataFrame, marks: pl.DataFrame, ontology: Ontology) -> pl.DataFrame:
        keyed = _keyed(marks)
        near = self.covering(keyed["text"], ontology).table["text"].unique()
        broader = {key: wording_of(ontology).broader(key) for key in near}
        covered = (
            keyed.drop("id")
            .filter(pl.col("text").is_in(near.implode()))
            .with_columns(
                pl.col("text").replace_strict(broader, default=None, return_dtype=pl.List(pl.String))
            )
        )
        keyed = pl.concat([keyed, covered.explode("text")], how="diagonal") if broader else keyed
        unused = pins.join(keyed, on="id", how="anti").join(keyed, on=["text", "image"], how="anti")
        return unused.filter(
            pl.col("image").is_not_null()
            | ~pl.col("text").is_in(keyed["text"].unique().implode()).fill_null(False)
        )


def class_named(name: str, classes: ClassList) -> str | None:
    """The class that has this name or synonym, NO_CLASS for a word that says none, or else None."""
    says_none = name_key(name) in (NONE, NO_CLASS)
    return classes.spelled(name) or (NO_CLASS if says_none else classes.having_synonym(name))


def _pins_of(
    entity: str | None, name: str | None, ontology: Ontology, classes: ClassList | None, place: str
) -> dict[str, str]:
    """What a row pins, by column. A class's name under `entity` is taken for what it must mean."""
    meant = class_named(entity, classes) if entity and classes and not name else None
    if (
        entity
        and meant
        and entity.lower() != NONE
        and not is_entity(entity, ontology)
        and len(ontology.named(entity)) != 1
    ):
        return {"class": meant}
    pins = (
        {"entity": entity if is_entity(entity, ontology) else _by_name(entity, ontology, place)}
        if entity
        else {}
    )
    if name and classes and not class_named(name, classes):
        raise InputError(
            f"{place}: the class list has no {name[:80]!r}.\nUse one of its names, or the word none."
        )
    return pins | ({"class": (classes and class_named(name, classes)) or name} if name else {})


def _located(pins: pl.DataFrame, marks: Parts) -> pl.DataFrame:
    placed = pins.drop_nulls(["image", "id"])
    if placed.is_empty():
        return pins
    if GIVEN_ID in marks.columns:
        each = (part.select("image", id=GIVEN_ID, unique="id") for part in marks)
        renamed = pl.concat(compacted(ids.join(placed, on=["image", "id"], how="semi")) for ids in each)
        placed = placed.join(renamed, on=["image", "id"], how="left", maintain_order="left")
        placed = placed.with_columns(id=pl.coalesce("unique", "id")).drop("unique")
    rest = pins.filter(pl.col("image").is_null() | pl.col("id").is_null())
    return _later_winning(placed.with_columns(image=pl.lit(None, pl.String)), rest)


def _later_winning(earlier: pl.DataFrame, later: pl.DataFrame) -> pl.DataFrame:
    return pl.concat([earlier, later]).unique(_TARGET, keep="last").sort(pl.all())


def _narrowest(pins: pl.DataFrame, keyed: pl.DataFrame) -> pl.Series:
    """The narrowest override wins: a point's, then a string's in one image, then a string's everywhere."""
    last = pins.columns[-1]
    scopes = ((pins, ["id"]), (pins, ["text", "image"]), (pins.filter(pl.col("image").is_null()), ["text"]))
    found = (
        keyed.join(rows.select(*key, last), on=key, how="left", maintain_order="left")[last]
        for rows, key in scopes
        if set(key) <= set(keyed.columns)
    )
    return pl.select(pl.coalesce(found)).to_series()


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
