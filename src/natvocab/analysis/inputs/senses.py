"""What a name from outside the annotations means: a class of a list, a reference, a model's prediction."""

import numpy as np
import polars as pl

from natvocab.analysis.memory import remembered
from natvocab.arrays import Ints
from natvocab.normalize import NO_ENTITY, Match, normalize
from natvocab.result import Result
from natvocab.settings import Settings


def as_typed(texts: pl.Series) -> pl.Series:
    return texts.str.strip_chars().str.to_lowercase()


def meanings_of(result: Result, names: pl.Series, *, respell: bool = False) -> Ints:
    """Each name's entity, as a row of the ontology or NO_ENTITY.

    An id stands for itself. A name means what it most often means in the annotations, else its usual sense.
    """
    entity = result.ontology.rows(names)
    typed = as_typed(names).fill_null("")
    known = typed.to_frame("name").join(
        _commonest_meanings(result), on="name", how="left", maintain_order="left"
    )
    entity = np.where(entity >= 0, entity, known["entity"].fill_null(NO_ENTITY).to_numpy())
    unseen = typed.filter(entity < 0)
    texts = unseen.unique().to_list()
    if texts:
        found = normalize(texts, result.ontology, Settings()).candidates
        usual = np.append(found.entity, NO_ENTITY)[found.starts[:-1]]
        is_read = (np.diff(found.starts) > 0) & (respell | (found.match != Match.RESPELLED))
        entity[entity < 0] = unseen.replace_strict(
            texts, pl.Series(np.where(is_read, usual, NO_ENTITY))
        ).to_numpy()
    return entity.astype(np.int32)


def corrected(result: Result, names: pl.Series) -> pl.Series:
    """Names cleaned and respelled, as the annotations' were."""
    texts = names.unique().to_list()
    phrases = normalize(texts, result.ontology, Settings(method=result.settings.method)).phrase
    return names.replace_strict(texts, phrases, return_dtype=pl.String) if texts else names


@remembered
def _commonest_meanings(result: Result) -> pl.DataFrame:
    points = pl.DataFrame({"name": result.codes.name, "entity": result.entity_rows})
    counted = points.filter(pl.all_horizontal(pl.all() >= 0)).group_by("name", "entity").len()
    commonest = counted.sort("len", "entity", descending=[True, False]).unique("name", keep="first")
    return commonest.select(result.codes.names.gather(commonest["name"]).alias("name"), "entity")
