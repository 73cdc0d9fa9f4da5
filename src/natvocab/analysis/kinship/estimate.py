"""Why two names that no hierarchy relates were given to one object (MN 5.2). Only the words are looked at."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from natvocab.analysis.kinship.hierarchy import curated_hierarchy
from natvocab.analysis.kinship.wordnet import plain_hierarchy
from natvocab.arrays import Flags, Ints
from natvocab.ontology import Ontology
from natvocab.ontology.graph import shared_information, similarity

SAME_THING, PART_OR_CONTAINER, OTHER_OBJECT = ESTIMATES = (
    "another view",
    "part or container",
    "another object",
)

# Of kinds that are equally near, the earlier wins: WordNet has a wheeled vehicle as a container too.
_KINDS = {
    "food": "n00021265 n07555863",
    "plant": "n00017222 n11669921 n02879087",  # with flower and bouquet
    "body part": "n05220461",
    "animal": "n00015388",
    "person": "n00007846",
    "clothing": "n03051540 n03380867",  # with footwear
    "furniture": "n03405725",
    "vehicle": "n04524313",
    "building": "n02913152",
    "holder": "n03094503 n04381994 n04476259 n03101986",  # container, tableware, tray, cookware
}
_PARTS = {"holder": ["food", "plant"], "body part": ["animal", "person"]}
_CLOSE_IN_TREE = 0.35
_CLOSE_IN_TEXT = 0.4


def estimates(ontology: Ontology, first: Ints, second: Ints, *, wanted: pl.Series) -> pl.Series:
    """One of ESTIMATES for each wanted pair of entities, and null for the others.

    The rules go by WordNet's parts, then by broad kinds of things, then by how close the entities are.
    """
    pairs = pl.DataFrame({"first": first, "second": second})
    distinct = pairs.filter(wanted).unique()
    one, other = distinct["first"].to_numpy(), distinct["second"].to_numpy()
    kind, other_kind = _kinds(ontology, one), _kinds(ontology, other)
    is_part = _is_part(ontology, one, other) | _is_part(ontology, other, one)
    for part, wholes in _PARTS.items():
        is_part |= (kind == part) & np.isin(other_kind, wholes) | (other_kind == part) & np.isin(kind, wholes)
    is_same, is_open = kind == other_kind, ~is_part & ((kind == "") | (other_kind == ""))
    is_same[is_open] = [_are_close(ontology, *pair) for pair in distinct.filter(is_open).iter_rows()]
    found = np.select([is_part, is_same], [PART_OR_CONTAINER, SAME_THING], OTHER_OBJECT)
    table = pairs.join(
        distinct.with_columns(estimate=found), on=pairs.columns, how="left", maintain_order="left"
    )
    return table["estimate"].set(~wanted, None)


def _kinds(ontology: Ontology, entities: Ints) -> NDArray[np.str_]:
    """Empty for an entity of none of the kinds."""
    tops = {entity: kind for kind, ids in _KINDS.items() for entity in ids.split()}
    nearest = curated_hierarchy(ontology).nearest(ontology.rows(pl.Series(list(tops))))
    return np.array([*tops.values(), ""])[nearest[entities]]


def _is_part(ontology: Ontology, part: Ints, whole: Ints) -> Flags:
    """A part is inherited: a wheel is a part of a wheeled vehicle, and so of a truck.

    A kind of a part counts too, unless the whole is of that kind itself.
    """
    hierarchy, every = curated_hierarchy(ontology), np.arange(len(part))
    pair, parent = hierarchy.parents(part)
    pair, near = np.concatenate([every, pair]), np.concatenate([part, parent])
    is_apart = ~hierarchy.is_a(whole[pair], near)
    place, holder = plain_hierarchy(ontology, "wholes").parents(near[is_apart])
    pair = pair[is_apart][place]
    return np.isin(every, pair[hierarchy.is_a(whole[pair], holder)])


def _are_close(ontology: Ontology, one: int, other: int) -> bool:
    graph = ontology.graph
    return (
        similarity(graph, one, other) >= _CLOSE_IN_TEXT
        or shared_information(graph, one, other) >= _CLOSE_IN_TREE
    )
