"""Why two names that no hierarchy relates were given to one object (MN 5.2). Only the words are looked at."""

import polars as pl

from natvocab.analysis.kinship import curated_hierarchy, plain_hierarchy
from natvocab.ontology import Ontology
from natvocab.ontology.graph import shared_information, similarity

SAME_THING, PART_OR_CONTAINER, OTHER_OBJECT = ESTIMATES = (
    "another view",
    "part or container",
    "another object",
)

_KINDS = {
    "food": "n00021265 n07555863",
    "holder": "n03094503 n04381994 n04476259 n03101986",  # container, tableware, tray, cookware
    "plant": "n00017222 n11669921 n02879087",  # with flower and bouquet
    "body part": "n05220461",
    "animal": "n00015388",
    "person": "n00007846",
    "clothing": "n03051540 n03380867",  # with footwear
    "furniture": "n03405725",
    "vehicle": "n04524313",
    "building": "n02913152",
}
_PARTS = [{"holder", "food"}, {"holder", "plant"}, {"body part", "animal"}, {"body part", "person"}]
_CLOSE_IN_TREE = 0.35
_CLOSE_IN_TEXT = 0.4


class Estimator:
    """Rules over WordNet's parts, broad kinds of things, and the entities' sentence embeddings."""

    def __init__(self, ontology: Ontology) -> None:
        self._graph = ontology.graph
        self._hierarchy, self._wholes = curated_hierarchy(ontology), plain_hierarchy(ontology, "wholes")
        self._tops = {
            int(row): kind for kind, ids in _KINDS.items() for row in ontology.rows(pl.Series(ids.split()))
        }

    def __call__(self, one: int, other: int) -> str:
        kinds = {self._kind(one), self._kind(other)}
        if kinds in _PARTS or self._is_part(one, other) or self._is_part(other, one):
            return PART_OR_CONTAINER
        if None not in kinds:
            return SAME_THING if len(kinds) == 1 else OTHER_OBJECT
        is_close = (
            shared_information(self._graph, one, other) >= _CLOSE_IN_TREE
            or similarity(self._graph, one, other) >= _CLOSE_IN_TEXT
        )
        return SAME_THING if is_close else OTHER_OBJECT

    def _kind(self, entity: int) -> str | None:
        return next(
            (self._tops[above] for above in self._hierarchy.ancestors(entity) if above in self._tops), None
        )

    def _is_part(self, part: int, whole: int) -> bool:
        """A part is inherited: a wheel is a part of a wheeled vehicle, and so of a truck."""
        wholes = self._hierarchy.ancestors(whole)
        near = [
            above
            for above, steps in self._hierarchy.ancestors(part).items()
            if steps <= 1 and above not in wholes
        ]
        return any(found in wholes for above in near for found in self._wholes.parents(above))
