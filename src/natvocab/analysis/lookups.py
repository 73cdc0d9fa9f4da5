"""What several analyses look up in a result: its classes as arrays, and what a name means in it.

In the arrays a class is its row in `result.vocabulary`, and -1 is none.
"""

from collections.abc import Callable, Hashable
from functools import wraps
from threading import Lock
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from natvocab.arrays import Flags, Ints, Longs
from natvocab.normalize import NO_ENTITY, Match, normalize
from natvocab.parts import summed
from natvocab.result import Tables
from natvocab.result.codes import as_typed
from natvocab.result.part import Part
from natvocab.settings import Settings
from natvocab.vocabulary.forest import nearest_kept, restricted_to

F = TypeVar("F", bound=Callable[..., Any])

_REMEMBERED = 8  # answers for each owner


def remembered(function: F) -> F:
    """Cache a function's last few answers, for as long as its first argument, such as a result, lives."""
    kept: WeakKeyDictionary[Any, dict[Hashable, Any]] = WeakKeyDictionary()
    lock = Lock()

    @wraps(function)
    def wrapper(owner: Any, *arguments: Hashable) -> Any:
        with lock:  # so that threads wait for one answer instead of each working it out
            answers = kept.setdefault(owner, {})
            if arguments not in answers:
                if len(answers) >= _REMEMBERED:
                    answers.clear()
                answers[arguments] = function(owner, *arguments)
            return answers[arguments]

    return cast(F, wrapper)


@remembered
def class_rows(result: Tables) -> Ints:
    """Each class of the vocabulary as a row of the ontology."""
    return result.ontology.rows(result.vocabulary["entity"])


@remembered
def class_parents(result: Tables) -> Ints:
    """Each class's parent as a row of the vocabulary."""
    return restricted_to(result.ontology.parent, class_rows(result))


def point_classes(result: Tables, part: Part) -> Ints:
    """Each point's class as a row of the vocabulary, or -1."""
    place = np.full(len(result.ontology.entities) + 1, -1, np.int32)
    place[class_rows(result)] = np.arange(len(result.vocabulary))
    return place[part.entity_rows]


def typed_names(result: Tables) -> pl.Series:
    """The `codes.names` of all the parts, sorted."""
    return summed((part.codes.names.to_frame("name") for part in result.parts()), "name")["name"].sort()


def with_ancestors(parent: Ints, kept: Flags, nodes: Ints) -> tuple[Longs, Ints]:
    """Pairs of an index into `nodes` and a kept node at or above that one in the forest, for all such."""
    nearest = np.append(nearest_kept(parent, kept), np.int32(-1))
    place, above = np.arange(len(nodes)), nearest[nodes]
    places, ancestors = [place[:0]], [above[:0]]
    while len(place := place[above >= 0]):
        above = above[above >= 0]
        places.append(place)
        ancestors.append(above)
        above = nearest[parent[above]]
    return np.concatenate(places), np.concatenate(ancestors)


def meanings_of(result: Tables, names: pl.Series, *, respell: bool = False) -> Ints:
    """Each name's entity, as a row of the ontology or NO_ENTITY.

    An id stands for itself. A name means what it most often means in the annotations, else its usual sense.
    """
    entity = typed_meanings(result, names)
    unseen = as_typed(names).fill_null("").filter(entity < 0)
    texts = unseen.unique().to_list()
    if texts:
        found = normalize(texts, result.ontology, Settings()).candidates
        usual = np.where(respell | (found.match != Match.RESPELLED), found.likeliest(), NO_ENTITY)
        entity[entity < 0] = unseen.replace_strict(texts, pl.Series(usual)).to_numpy()
    return entity.astype(np.int32)


def typed_meanings(result: Tables, names: pl.Series) -> Ints:
    """As `meanings_of`, but NO_ENTITY for a name that nobody typed."""
    entity = result.ontology.rows(names)
    if (entity >= 0).all():
        return np.array(entity)
    known = (
        as_typed(names)
        .to_frame("name")
        .join(_commonest_meanings(result), on="name", how="left", maintain_order="left")
    )
    return np.where(entity >= 0, entity, known["entity"].fill_null(NO_ENTITY).to_numpy())


def corrected(result: Tables, names: pl.Series) -> pl.Series:
    """Names cleaned and respelled, as the annotations' were."""
    texts = names.unique().to_list()
    phrases = normalize(texts, result.ontology, Settings(method=result.settings.method)).phrase
    return names.replace_strict(texts, phrases, return_dtype=pl.String) if texts else names


@remembered
def _commonest_meanings(result: Tables) -> pl.DataFrame:
    def counted(part: Part) -> pl.DataFrame:
        points = pl.DataFrame({"name": part.codes.name, "entity": part.entity_rows})
        table = points.filter(pl.all_horizontal(pl.all() >= 0)).group_by("name", "entity").len()
        return table.with_columns(name=part.codes.names.gather(table["name"]))

    counts = summed(map(counted, result.parts()), "name", "entity")
    return counts.sort("len", "entity", descending=[True, False]).unique("name", keep="first").drop("len")
