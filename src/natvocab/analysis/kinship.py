"""How entities relate to each other and to domains, for many pairs at once (MN 4.1, 5.2)."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from natvocab.analysis.inputs import name_of, read_domains
from natvocab.analysis.lookups import meanings_of, remembered
from natvocab.arrays import Flags, Ints, Longs, ragged_rows, starts_of
from natvocab.formats import Source, row_error
from natvocab.ontology import Ontology
from natvocab.ontology.graph import shared_information, similarity
from natvocab.ontology.lexicon import regular_singulars, word_key
from natvocab.ontology.model import DATA
from natvocab.result import Tables
from natvocab.vocabulary.forest import nearest_kept

NOT_COVERED, SYNONYM, HYPONYM, CO_HYPONYM, HYPERNYM, UNRELATED = RELATIONS = (
    "word-not-covered", "synonym", "hyponym", "co-hyponym", "hypernym", "rel-not-covered",
)  # fmt: skip

PLAIN_WORDNET = DATA / "plain-wordnet.parquet"

_PAPER_DEPTH = 10  # MN, footnote 5

SAME_THING, PART_OR_CONTAINER, OTHER_OBJECT = ESTIMATES = (
    "another view", "part or container", "another object",
)  # fmt: skip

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

MANYNAMES_DOMAINS = Path(__file__).parent / "domains.csv"


class Hierarchy:
    """Edges from entities to the ones above them. Entities are rows of an ontology, and -1 is none."""

    def __init__(self, entity: Ints, above: Ints, *, count: int, depth: int | None = None) -> None:
        edges = np.flatnonzero(above >= 0)
        edges = edges[np.argsort(entity[edges], kind="stable")]
        self._entity, self._above = entity[edges], above[edges]
        self._starts = starts_of(np.bincount(self._entity, minlength=count))
        self._count, self._depth = count, count if depth is None else depth

    def parents(self, entities: Ints) -> tuple[Longs, Ints]:
        """Pairs of an index into `entities` and a parent of that entity, for every parent."""
        known = np.flatnonzero(entities >= 0)
        place, edge = ragged_rows(self._starts, entities[known])
        return known[place], self._above[edge]

    def is_a(self, lower: Ints, upper: Ints, *, steps: int | None = None) -> Flags:
        """For each pair, whether `upper` is `lower`, or at most `steps` above it."""
        is_upper = np.isin(np.arange(self._count), upper)
        entity = above = np.unique(lower[lower >= 0])
        found = [_keys(entity, above)]
        while len(entity) and len(found) <= (steps or self._depth):
            place, above = self.parents(above)
            entity = entity[place]
            found.append(_keys(entity, above)[is_upper[above]])
        return pl.Series(_keys(lower, upper)).is_in(pl.Series(np.concatenate(found)).implode()).to_numpy()

    def nearest(self, seeds: Ints) -> Longs:
        """For every entity, the index of the nearest seed at or above it, or len(seeds) if there is none.

        Of seeds that are equally near, the earlier wins. An extra last cell serves the entity -1.
        """
        none = len(seeds)
        found = np.full(self._count + 1, none)
        np.minimum.at(found, seeds, np.arange(none))
        entity, above = self._entity, self._above
        while (reached := (found[entity] == none) & (found[above] != none)).any():
            np.minimum.at(found, entity[reached], found[above[reached]])
            entity, above = entity[~reached], above[~reached]
        return found

    def relations(self, variant: Ints, anchor: Ints) -> pl.Series:
        """What each variant is to its anchor, the reference's entity, in the words of MN Table 4."""
        pair, parent = self.parents(variant)
        cases = {
            NOT_COVERED: (variant < 0) | (anchor < 0),
            SYNONYM: variant == anchor,
            HYPERNYM: self.is_a(anchor, variant),
            HYPONYM: self.is_a(variant, anchor),
            CO_HYPONYM: np.isin(np.arange(len(variant)), pair[self.is_a(anchor[pair], parent, steps=1)]),
            UNRELATED: np.ones(len(variant), np.bool_),
        }
        return pl.Series(list(cases)).gather(np.argmax(list(cases.values()), axis=0))


def _keys(first: Ints, second: Ints) -> Longs:
    return first.astype(np.int64) * 2**32 + second


@remembered
def curated_hierarchy(ontology: Ontology) -> Hierarchy:
    parent, others = ontology.parent, ontology.entities["other_parents"]
    rows = np.arange(len(parent), dtype=np.int32)
    entity = np.concatenate([rows, np.repeat(rows, others.list.len().to_numpy())])
    return Hierarchy(
        entity, np.concatenate([parent, others.explode().drop_nulls().to_numpy()]), count=len(rows)
    )


@remembered
def tree_roots(ontology: Ontology) -> Ints:
    parent = ontology.parent
    return nearest_kept(parent, parent < 0)


@remembered
def plain_hierarchy(ontology: Ontology, column: str) -> Hierarchy:
    """The `parents` (hypernyms) or `wholes` (holonyms) of WordNet as published, which MN Table 4 uses."""
    edges = _plain_wordnet().select("row", column).explode(column).drop_nulls()
    return Hierarchy(
        edges["row"].to_numpy(), edges[column].to_numpy(), count=len(ontology.entities), depth=_PAPER_DEPTH
    )


def first_senses(names: pl.Series) -> Ints:
    """Each name's first noun sense in WordNet, visible or not, or -1."""
    first = dict(_plain_wordnet().select("first_sense_of", "row").explode("first_sense_of").iter_rows())

    def sense(key: str) -> int:
        return next((first[form] for form in (key, *regular_singulars(key)) if form in first), -1)

    senses = {name: sense(word_key(name)) for name in names.unique()}
    return names.replace_strict(senses, return_dtype=pl.Int32).cast(pl.Int32).to_numpy()


@cache
def _plain_wordnet() -> pl.DataFrame:
    """A row a synset, by id. Every ontology starts with the same rows."""
    return pl.read_parquet(PLAIN_WORDNET).with_columns(row=pl.int_range(pl.len(), dtype=pl.Int32))


def estimates(ontology: Ontology, first: Ints, second: Ints, *, wanted: pl.Series) -> pl.Series:
    """Why two unrelated names were given to one object: one of ESTIMATES for each wanted pair, else null.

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
    # As kernels pass them: other types would be compiled anew.
    pair: Any = (ontology.graph, np.int32(one), np.int32(other))
    return similarity(*pair) >= _CLOSE_IN_TEXT or shared_information(*pair) >= _CLOSE_IN_TREE


class Domains:
    """Domains of things, each given by its seed entities (MN Table 2). Entities are rows of the ontology.

    Of two seeds that are equally near, the earlier row wins.
    """

    def __init__(self, result: Tables, source: Source | None = None) -> None:
        source = MANYNAMES_DOMAINS if source is None else source
        table = read_domains(source).with_columns(seed=pl.coalesce("entity", "name"))
        seeds = meanings_of(result, table["seed"])
        if len(unknown := table.filter(seeds < 0)):
            cause = f"{unknown['seed'][0][:40]!r} is no entity.\nUse an id from `natvocab explain WORD`."
            raise row_error(name_of(source), unknown["row"][0], cause)
        self._domains = table["domain"].extend_constant(None, 1)
        self._nearest = curated_hierarchy(result.ontology).nearest(seeds)
        self._seeds, self._root = seeds, tree_roots(result.ontology)

    def seeded(self, entities: pl.Series) -> pl.Series:
        """The domain of the nearest seed at or above each entity, or null."""
        return self._domains.gather(self._nearest[entities.to_numpy()])

    def names(self, entities: pl.Series) -> pl.Series:
        """As `seeded`; else that of the first seed in the same tree, so that `person` has a domain too."""
        first = np.full(len(self._root), len(self._seeds))
        np.minimum.at(first, self._root[self._seeds], np.arange(len(self._seeds)))
        in_tree = np.append(first[self._root], len(self._seeds))
        return self.seeded(entities).fill_null(self._domains.gather(in_tree[entities.to_numpy()]))
