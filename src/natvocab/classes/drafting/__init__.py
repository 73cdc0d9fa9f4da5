"""Drafting: from what was annotated to a class list that a person would train on."""

from collections import Counter, defaultdict
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import polars as pl

from natvocab.classes.casting.senses import ancestors
from natvocab.classes.drafting.folding import fold, is_thing
from natvocab.errors import InputError
from natvocab.ontology import Ontology
from natvocab.ontology.lexicon import regular_singulars, word_key
from natvocab.vocabulary import natural_vocabulary, reduce_vocabulary

# WordNet files hair, fur and skin apart from the body's parts, but a person who bars those means these too.
_BODY_PART, _BODY_COVERING, _BODY_KIND = "n05220461", "n05237755", 8


class Steering(NamedTuple):
    """Entities as rows of the ontology. What is kept is a class whatever else is said of it."""

    keep: Collection[int] = ()
    bar: Collection[int] = ()
    bar_under: Collection[int] = ()


def choose_classes(
    objects: Counter[int],
    phrases: pl.DataFrame,
    ontology: Ontology,
    *,
    size: int,
    min_count: int,
    alpha: float,
    steering: Steering,
) -> pl.DataFrame:
    """At most `size` rows of `name`, `entity`, `parent` and `folded`, by Eq. 7 over objects.

    `objects` counts each entity's own. `phrases` has `entity`, `phrase` and `points`, to name classes by.
    """
    words = _words_for(phrases, ontology)
    order = sorted(objects.keys() | words.keys(), key=lambda entity: (-objects[entity], entity))
    names = {entity: _commonest(words[entity], entity, ontology) for entity in order}
    groups = fold(names, {*steering.keep, *steering.bar}, ontology)
    classes = {_widest(group, steering.keep, ontology): group for group in groups}
    counts = {entity: sum(objects[one] for one in group) for entity, group in classes.items()}
    called = {
        entity: _commonest(sum((words[one] for one in group), Counter()), entity, ontology)
        for entity, group in classes.items()
    }

    if absent := [entity for entity in steering.keep if not counts.get(entity)]:
        raise InputError(
            f"No object is {ontology.entities['name'][absent[0]]!r}, so it cannot be kept.\n"
            "Leave it out here, and add it to the draft as a row of its own."
        )
    allowed = {
        entity
        for entity, group in classes.items()
        if counts[entity] >= min_count
        and is_thing(entity, called[entity], ontology)
        and not any(one in steering.bar for one in group)
        and not _lies_under(entity, steering.bar_under, ontology)
    }
    chosen = _best(counts, allowed | set(steering.keep), steering.keep, size, alpha, ontology)

    class_of = {one: entity for entity in chosen for one in classes[entity]}
    named = _told_apart({entity: called[entity] for entity in chosen}, ontology)
    rows = []
    for entity in chosen:
        # What lies under the class's entity needs no id of its own, unless another class lies between.
        ids = [one for one in classes[entity] if one != entity and _above(one, class_of, ontology) != entity]
        folded = dict.fromkeys(names[one] for one in classes[entity] if names[one] != called[entity])
        parent = _above(entity, {one: top for one, top in class_of.items() if top != entity}, ontology)
        rows.append(
            (
                named[entity],
                " ".join(ontology.entities["entity"].gather([entity, *ids])),
                named.get(parent),
                "|".join(folded) or None,
            )
        )
    return _without_cycles(
        pl.DataFrame(rows, dict.fromkeys(("name", "entity", "parent", "folded"), pl.String), orient="row")
    )


def _best(
    counts: dict[int, int],
    allowed: set[int],
    keep: Collection[int],
    size: int,
    alpha: float,
    ontology: Ontology,
) -> list[int]:
    if not allowed:
        raise InputError(
            "No class is left to choose: each has too few objects, is barred, or is not a thing.\n"
            "Lower --min-count or bar less, or see in review.csv what was not understood."
        )
    ids = ontology.column("entity", np.array(list(counts), np.int32))
    id_of = dict(zip(counts, ids, strict=True))
    vocabulary = natural_vocabulary(pl.DataFrame({"entity": ids, "points": counts.values()}), ontology)
    best = reduce_vocabulary(
        vocabulary,
        size=min(size, len(allowed)),
        alpha=alpha,
        keep=[id_of[entity] for entity in keep],
        bar=[id_of[entity] for entity in counts.keys() - allowed],
    )
    return list(ontology.rows(best.table["entity"]).tolist())


def _words_for(phrases: pl.DataFrame, ontology: Ontology) -> dict[int, Counter[str]]:
    """How often each entity was called by each of its own words, in the number that its name has."""
    words: dict[int, Counter[str]] = defaultdict(Counter)
    for entity, phrase, points in phrases.select("entity", "phrase", "points").rows():
        if (entry := ontology.lexicon.noun(phrase or "")) and entity in entry.entities:
            own = word_key(ontology.entities["name"][entity])
            is_plural_of_own = entry.plural and entry.word == phrase  # teeth, which has an entry of its own
            words[entity][
                own if is_plural_of_own or entry.word in regular_singulars(own) else entry.word
            ] += points
    return words


def _commonest(words: Counter[str], entity: int, ontology: Ontology) -> str:
    """Spelled as the ontology does, if it is the entity's name: T-shirt."""
    own: str = ontology.entities["name"][entity]
    word = min(words, key=lambda one: (-words[one], one), default=own)
    return own if word.replace(" ", "") == word_key(own).replace(" ", "") else word


def _widest(group: list[int], keep: Collection[int], ontology: Ontology) -> int:
    """The entity that stands for a group: one that is kept, else the highest at or above the commonest."""
    line = [group[0]]
    while (above := int(ontology.graph.parent[line[-1]])) >= 0:
        line.append(above)
    return next(entity for entity in (*keep, *reversed(line)) if entity in group)


def _above(entity: int, class_of: dict[int, int], ontology: Ontology) -> int:
    """The class of the nearest ancestor that has one, or -1."""
    while (entity := int(ontology.graph.parent[entity])) >= 0 and entity not in class_of:
        pass
    return class_of.get(entity, -1)


def _lies_under(entity: int, tops: Collection[int], ontology: Ontology) -> bool:
    above = ancestors(ontology.graph, entity)
    if ontology.row(_BODY_PART) in tops and (
        ontology.row(_BODY_COVERING) in above or ontology.graph.kind[entity] == _BODY_KIND
    ):
        return True
    return not above.isdisjoint(tops)


def _told_apart(names: dict[int, str], ontology: Ontology) -> dict[int, str]:
    """Of classes with one name, all but the first take the ontology's name, or else their parent's too."""
    taken, distinct = {name.casefold() for name in names.values()}, {}
    first = {name.casefold(): entity for entity, name in reversed(names.items())}
    for entity, name in names.items():
        if first[name.casefold()] != entity:
            own, above = ontology.column("name", np.array([entity, ontology.graph.parent[entity]]))
            choices = (own, f"{name} ({above or own})", f"{name} ({ontology.entities['entity'][entity]})")
            name = next(one for one in choices if one.casefold() not in taken)
            taken.add(name.casefold())
        distinct[entity] = name
    return distinct


def _without_cycles(table: pl.DataFrame) -> pl.DataFrame:
    """Two folded classes can each have an entity under the other. The commoner then has no parent."""
    parents: dict[str, str | None] = {}
    for name, parent in reversed(table.select("name", "parent").rows()):
        above = parent
        while above not in (None, name):
            above = parents.get(above)
        parents[name] = parent if above is None else None
    return table.with_columns(parent=pl.Series([parents[name] for name in table["name"]], dtype=pl.String))
