"""Casting by the tree alone, as the paper does, and choosing the caster for a list."""

from functools import lru_cache

import polars as pl

from natvocab.classes.casting import Caster
from natvocab.classes.model import CAST_SCHEMA, ClassList
from natvocab.ontology import Ontology
from natvocab.vocabulary import nearest_classes


class TreeCaster:
    """Each entity takes the nearest class at or above it, as surely as the point has that entity."""

    def __init__(self, classes: ClassList, ontology: Ontology) -> None:
        self.rows, self._ontology = classes.rows, ontology

    def cast(self, words: pl.DataFrame) -> pl.DataFrame:
        cast = nearest_classes(self.rows["entity"], words["entity"], self._ontology)
        found = words.select("entity", "confidence", cast=cast).join(
            self.rows.select(cast="entity", cast_name="name"), on="cast", how="left", maintain_order="left"
        )
        relation = (
            pl.when(pl.col("cast") == pl.col("entity")).then(pl.lit("same")).otherwise(pl.lit("narrower"))
        )
        has_class = pl.when(pl.col("cast").is_not_null())
        return found.with_columns(
            cast_relation=has_class.then(relation), cast_confidence=has_class.then("confidence")
        ).select(*CAST_SCHEMA)


@lru_cache(maxsize=8)  # reading a list's names takes longer than casting an image
def caster_for(classes: ClassList, ontology: Ontology) -> Caster | TreeCaster:
    """Use this and not `Caster` itself for a list that may be a vocabulary or its release."""
    return TreeCaster(classes, ontology) if classes.by_tree else Caster(classes, ontology)
