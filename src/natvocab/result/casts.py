"""Points and objects under a class list: each one's class, and each class's counts."""

from collections.abc import Collection
from functools import cached_property, lru_cache

import numpy as np
import polars as pl

from natvocab.arrays import Floats, Ints, Longs
from natvocab.classes.model import CAST_SCHEMA, ClassList
from natvocab.classes.tree import caster_for
from natvocab.marks import votes_of
from natvocab.ontology import Ontology
from natvocab.ontology.compounds import grown, nearest_known

_CONFIDENCE = pl.col("cast_confidence")
_UNPINNED = 0.99  # a confidence of 1 would say that a person chose the entity


class Casts:
    """The one rule for a build's points and a live dataset's strings."""

    def __init__(self, classes: ClassList, ontology: Ontology) -> None:
        self.classes, self._ontology = classes, _with_compounds_of(classes, ontology)
        self._caster = caster_for(classes, self._ontology)

    @cached_property
    def described(self) -> pl.DataFrame:
        """A row a class: `number`, `name`, `entity`, the `parent`'s name, `wordnet` and `gloss`."""
        first = self._caster.rows.unique("name", keep="first", maintain_order=True)
        rows = self._ontology.rows(first["entity"])
        return first.select("number", "name", "entity", "parent").with_columns(
            self._ontology.column("wordnet", rows), self._ontology.column("gloss", rows).replace("", None)
        )

    def of_points(self, points: pl.DataFrame, decided: pl.Series | None = None) -> pl.DataFrame:
        """CAST_SCHEMA for rows of `text`, `entity`, `confidence` and `status`.

        `decided` has the class that a person chose for each row, NO_CLASS, or null.
        """
        casts = self._cast(points.select("text", "entity", "confidence"))
        # "Unknown" is no answer, unless the list has it.
        is_blank = (points["status"] == "excluded") | (
            (points["status"] == "no-answer") & casts["cast_relation"].ne_missing("same")
        )
        if is_blank.any():
            casts = casts.select(pl.when(~is_blank).then(pl.all()))
        if decided is None or not decided.count():
            return casts
        chosen = decided.to_frame("cast_name").join(
            self.described.select(cast="entity", cast_name="name", is_class=True),
            on="cast_name",
            how="left",
            maintain_order="left",
        )
        relation = (
            pl.when(casts["cast_name"] == decided).then(casts["cast_relation"]).otherwise(pl.lit("related"))
        )
        chosen = chosen.with_columns(cast_relation=relation, cast_confidence=1.0)
        return pl.select(
            pl.when(decided.is_null())
            .then(casts[name])
            .when(chosen["is_class"])
            .then(chosen[name])
            .alias(name)
            for name in CAST_SCHEMA
        )

    def of_objects(
        self, objects: pl.DataFrame, points: pl.DataFrame, casts: pl.DataFrame, object_row: Longs
    ) -> pl.DataFrame:
        """CAST_SCHEMA for each object, given that of each point and its row in `objects`.

        An object takes the class that most of the points with its own label have. A label that nobody typed,
        as dog for three breeds, is cast by itself.
        """
        is_voter = points["entity"].eq_missing(objects["entity"].gather(object_row)) & (
            (points["status"] != "no-answer") | casts["cast_name"].is_not_null()
        )
        voters = np.flatnonzero(is_voter.to_numpy())
        number = casts["cast_name"].cast(pl.Enum(self.described["name"])).to_physical().cast(pl.Int32)
        chosen = _best_voters(
            voters,
            object_row[voters],
            number.fill_null(-1).to_numpy()[voters],
            casts["cast_confidence"].fill_null(0).to_numpy()[voters],
            votes_of(points)[voters],
            len(objects),
        )
        untyped = np.flatnonzero(chosen < 0)
        own = self._cast(
            objects[untyped].select("entity", text="name", confidence=pl.col("support").clip(None, _UNPINNED))
        )
        chosen[untyped] = len(casts) + np.arange(len(untyped))
        has_label, support = objects["entity"].is_not_null(), objects["support"]
        found = pl.concat([casts, own])[chosen].select(
            pl.when(has_label | pl.Series(chosen < len(casts))).then(pl.all())
        )
        # Without a majority, the label itself is no surer than its share of the votes.
        split = pl.when(has_label & (support <= 0.5)).then((_CONFIDENCE * support).round(3))
        return found.with_columns(split.otherwise(_CONFIDENCE))

    def _cast(self, words: pl.DataFrame) -> pl.DataFrame:
        """A compound that the list lacks goes where its head does."""
        known = nearest_known(words["entity"], self._ontology)
        casts = self._caster.cast(words.with_columns(known))
        if not self.classes.by_tree:
            return casts
        is_kind = known.ne_missing(words["entity"]) & casts["cast"].is_not_null()
        return casts.with_columns(
            cast_relation=pl.when(is_kind).then(pl.lit("narrower")).otherwise("cast_relation")
        )

    def counted(self, **counts: pl.DataFrame) -> pl.DataFrame:
        """`described`, with a column for each keyword, whose table has `cast_name` and `count`."""
        table = self.described
        for column, rows in counts.items():
            summed = rows.group_by(name="cast_name").agg(pl.sum("count").cast(pl.Int64).alias(column))
            table = table.join(summed, on="name", how="left", maintain_order="left")
        return table.select(
            "number", "name", "entity", "parent", pl.col(list(counts)).fill_null(0), "wordnet", "gloss"
        )


@lru_cache(maxsize=8)  # one object, by which its caster is remembered
def _with_compounds_of(classes: ClassList, ontology: Ontology) -> Ontology:
    lacking = {one for one in classes.rows["entity"].drop_nulls() if ontology.row(one) < 0}
    return _grown(ontology, frozenset(lacking))


_grown = lru_cache(maxsize=8)(grown)  # most edits of a list leave its compounds as they are


def _best_voters(
    voters: Longs, row: Longs, number: Ints, confidence: Floats, vote: Ints, objects: int
) -> Longs:
    """For each object, the surest voter for the class `number` with the most votes, or -1 if it has none."""
    # Votes need counting only on the few objects whose voters differ.
    anyone = np.zeros(objects, number.dtype)
    anyone[row] = number
    is_split = np.zeros(objects, np.bool_)
    is_split[row[number != anyone[row]]] = True
    split, votes = np.flatnonzero(is_split[row]), np.ones(len(row))
    _, place = np.unique(row[split] << 32 | (number[split] + 1), return_inverse=True)
    votes[split] = np.bincount(place, vote[split])[place]
    rank = votes + confidence / 2
    best = np.zeros(objects)
    np.maximum.at(best, row, rank)
    # The voters are in canonical order, so the last of equals is the same one in any run.
    chosen = np.full(objects, -1)
    np.maximum.at(chosen, row[rank == best[row]], voters[rank == best[row]])
    return chosen


def with_entity_parents(counts: pl.DataFrame) -> pl.DataFrame:
    """A table of classes as a vocabulary has them: `parent` is an entity and not a name."""
    return counts.with_columns(
        pl.col("parent").replace_strict(counts["name"], counts["entity"], default=None)
    )


def making_room(table: pl.DataFrame, added: Collection[str]) -> pl.DataFrame:
    """An attribute that is named like an added column becomes input_NAME."""
    for name in sorted(set(added) & set(table.columns)):
        free = name
        while free in table:
            free = f"input_{free}"
        table = table.rename({name: free})
    return table
