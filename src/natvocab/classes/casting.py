"""Casting: each string goes to the best class of a list, or to none."""

from collections.abc import Sequence

import polars as pl

from natvocab.classes.model import CAST_SCHEMA, ClassList
from natvocab.normalize import normalize
from natvocab.ontology import Ontology
from natvocab.ontology.lexicon import word_key
from natvocab.settings import Settings


class Caster:
    """`rows` are the list's rows, with `entity` filled in where the name can be read."""

    def __init__(self, classes: ClassList, ontology: Ontology) -> None:
        self._ontology = ontology
        read = _usual_senses(classes.rows["name"], ontology)
        self.rows = classes.rows.with_columns(entity=pl.coalesce("entity", read))

    def cast(self, words: pl.DataFrame) -> pl.DataFrame:
        """CAST_SCHEMA for each row of `text`, `entity` and `confidence`, all null where no class fits."""
        listed = list(self.rows.select("entity", "name", "synonyms").iter_rows())[::-1]
        by_word = {word_key(word): row[:2] for row in listed for word in (row[1], *(row[2] or ()))}
        entities = self._ontology.rows(self.rows["entity"]).tolist()[::-1]
        by_entity = {entity: row[:2] for entity, row in zip(entities, listed, strict=True)}
        parent = self._ontology.parent
        distinct = words.select("text", "entity").unique()
        casts = []
        for text, own in zip(distinct["text"], self._ontology.rows(distinct["entity"]).tolist(), strict=True):
            entity = own
            while entity >= 0 and entity not in by_entity:
                entity = parent[entity]
            if word_key(text or "") in by_word:
                casts.append((*by_word[word_key(text or "")], "same", 1.0))
            elif entity >= 0:
                casts.append((*by_entity[entity], "same" if entity == own else "narrower", 1.0))
            else:
                casts.append((None,) * 4)
        distinct = distinct.hstack(pl.DataFrame(casts, CAST_SCHEMA, orient="row"))
        joined = words.join(distinct, ["text", "entity"], "left", nulls_equal=True, maintain_order="left")
        return joined.with_columns(pl.col("cast_confidence") * pl.col("confidence")).select(*CAST_SCHEMA)


def cast_names(names: Sequence[str] | pl.Series, classes: ClassList, ontology: Ontology) -> pl.DataFrame:
    """Cast strings that have no build behind them, row for row."""
    texts = pl.Series("text", names, pl.String)
    words = texts.to_frame().with_columns(entity=_usual_senses(texts, ontology), confidence=1.0)
    return Caster(classes, ontology).cast(words)


def _usual_senses(texts: pl.Series, ontology: Ontology) -> pl.Series:
    readings = normalize(texts.fill_null("").to_list(), ontology, Settings())
    return ontology.column("entity", readings.candidates.likeliest())
