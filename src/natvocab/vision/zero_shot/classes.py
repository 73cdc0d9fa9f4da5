"""What is known of a class without any picture of it."""

from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from natvocab.arrays import Ints
from natvocab.ontology import Ontology
from natvocab.ontology.graph import NO_PARENT


class Class(NamedTuple):
    """`key` is an entity's id, or a name that the ontology lacks. `ancestors` has how specific each is."""

    key: str
    name: str
    description: str
    ancestors: dict[str, float]


def classes_of(entities: Ints, ontology: Ontology) -> list[Class]:
    return [_described(entity, ontology) for entity in entities.tolist()]


def classes_named(names: Iterable[str], ontology: Ontology) -> list[Class]:
    """An id is its entity, and a word its usual sense. Any other text is a class known by its words alone."""
    given = pl.Series(list(names), dtype=pl.String)
    classes = {}
    for name, row in zip(given, ontology.rows(given).tolist(), strict=True):
        senses = [row] if row >= 0 else ontology.named(name)
        found = _described(senses[0], ontology) if senses else Class(name, name, name, {})
        classes[found.key] = found
    return list(classes.values())


def _described(entity: int, ontology: Ontology) -> Class:
    graph = ontology.graph
    ids, names, glosses = (ontology.entities[column] for column in ("entity", "name", "gloss"))
    broader: list[str] = []
    above = entity
    while len(broader) < 2 and (above := int(graph.parent[above])) != NO_PARENT:
        broader.append(names[above])
    description = names[entity] + (f" ({', '.join(broader)})" if broader else "")
    description += f": {glosses[entity]}" if glosses[entity] else ""
    ancestors = graph.ancestors[graph.ancestor_starts[entity] : graph.ancestor_starts[entity + 1]].tolist()
    return Class(
        ids[entity], names[entity], description, {ids[row]: graph.information[row] for row in ancestors}
    )
