"""What typed names say about sameness: how big such things are, and how alike two names are."""

import math
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from natvocab.arrays import Floats, Ints, Longs
from natvocab.cluster.pairs import ODDS_SCALE, Odds, Singles, Weights
from natvocab.kernels import kernel
from natvocab.normalize.readings import NO_ENTITY, PENALTY_PER_NAT, Candidates, Match
from natvocab.ontology import Ontology
from natvocab.ontology.graph import Graph, similarity

EXTENTS_FILE = Path(__file__).parent / "extents.csv"

NO_NAME = -1
_USUAL_EXTENT = 0.16
_HARMLESS_GAP = 2.0  # log extents may differ by this much over both axes, since the table is a rough guide
_UNLIKELY = 4 * PENALTY_PER_NAT  # a pair of candidates this far behind the likeliest says nothing


class NameFeatures(NamedTuple):
    """One row a reading. `starts`, `entity` and `penalty` are those of its candidates."""

    starts: Longs
    entity: Ints
    penalty: Ints
    alias: Ints  # the first reading of the same vertex
    name: Ints  # the likeliest entity, else a code for the string, else NO_NAME
    doubt: Singles  # the chance that it means nothing in the ontology
    extent: Singles  # the usual width and height, as shares of the image
    log_extent: Singles


def describe_names(candidates: Candidates, ontology: Ontology) -> NameFeatures:
    starts, entity, penalty = candidates.starts, candidates.entity, candidates.penalty
    graph = ontology.graph
    likeliest = candidates.likeliest()
    is_no_answer = candidates.match == Match.NO_ANSWER
    _, first, inverse = np.unique(candidates.vertex * ~is_no_answer, return_index=True, return_inverse=True)
    alias = first[inverse].astype(np.int32)
    name = np.where(likeliest == NO_ENTITY, len(graph.parent) + alias, likeliest).astype(np.int32)
    name[is_no_answer] = NO_NAME
    doubt, log_extent = _doubts_and_extents(starts, entity, penalty, graph, *_extent_table(ontology))
    return NameFeatures(starts, entity, penalty, alias, name, doubt, np.exp(log_extent), log_extent)


def usual_extents(entity: Ints, ontology: Ontology) -> Singles:
    """The geometric mean of each entity's usual width and height, as a share of the image."""
    distinct, inverse = np.unique(entity.astype(np.int32), return_inverse=True)
    starts, penalty = np.arange(len(distinct) + 1), np.zeros_like(distinct)
    _, log_extent = _doubts_and_extents(starts, distinct, penalty, ontology.graph, *_extent_table(ontology))
    extents: Singles = np.exp(log_extent.mean(axis=1))[inverse]
    return extents


@lru_cache(maxsize=8)
def _extent_table(ontology: Ontology) -> tuple[Ints, Floats]:
    """Each entity's row of the table, or -1 for the last row, which is that of a thing of unknown size."""
    table = pl.read_csv(EXTENTS_FILE)
    row = np.full(len(ontology.entities) + 1, -1, np.int32)
    row[ontology.rows(table["entity"])] = np.arange(len(table))
    shares = table.select("width", "height").to_numpy() / 100
    return row[:-1], np.ascontiguousarray(np.log(np.vstack([shares, [_USUAL_EXTENT] * 2])))


@kernel
def _doubts_and_extents(
    starts: Longs, entity: Ints, penalty: Ints, graph: Graph, row: Ints, table: Floats
) -> tuple[Singles, Singles]:
    """Means over each reading's candidates. An entity is as large as its most specific listed ancestor."""
    doubt = np.empty(len(starts) - 1, np.float32)
    extent = np.empty((len(starts) - 1, 2), np.float32)
    for reading in range(len(doubt)):
        mass = unknown = 1.0 if starts[reading] == starts[reading + 1] else 0.0
        width, height = mass * table[-1, 0], mass * table[-1, 1]
        for slot in range(starts[reading], starts[reading + 1]):
            prior = math.exp((penalty[starts[reading]] - penalty[slot]) / PENALTY_PER_NAT)
            listed, most = -1, -1.0
            if entity[slot] == NO_ENTITY:
                unknown += prior
            else:
                for above in range(
                    graph.ancestor_starts[entity[slot]], graph.ancestor_starts[entity[slot] + 1]
                ):
                    ancestor = graph.ancestors[above]
                    if row[ancestor] >= 0 and graph.information[ancestor] > most:
                        listed, most = row[ancestor], graph.information[ancestor]
            mass += prior
            width += prior * table[listed, 0]
            height += prior * table[listed, 1]
        doubt[reading], extent[reading, 0], extent[reading, 1] = unknown / mass, width / mass, height / mass
    return doubt, extent


@kernel
def affinities(readings: Ints, names: NameFeatures, graph: Graph, weights: Weights, latest: Ints) -> Odds:
    """The part of the log-odds that depends on names alone, for each pair of an image's distinct readings.

    `latest` is scratch space: -1 for every entity, before and after.
    """
    count = len(readings)
    affinity = _kinships(readings, names, graph, latest)
    for first in range(count):
        ours = readings[first]
        for second in range(first + 1):
            theirs = readings[second]
            our_name, their_name = names.name[ours], names.name[theirs]
            if our_name == their_name:
                odds = weights.namesakes * 1.0
            else:
                kinship = max(affinity[first, second], affinity[second, first]) / _UNLIKELY
                doubt = max(names.doubt[ours], names.doubt[theirs])
                odds = weights.kinship * kinship + weights.doubt * doubt * (1 - kinship)
                if min(our_name, their_name) >= 0 and max(our_name, their_name) < len(graph.parent):
                    gap = abs(names.log_extent[ours, 0] - names.log_extent[theirs, 0])
                    gap += abs(names.log_extent[ours, 1] - names.log_extent[theirs, 1])
                    odds += weights.extent_gap * max(gap - _HARMLESS_GAP, 0.0) * (1 - kinship)
                    odds += weights.similarity * similarity(graph, our_name, their_name)
                    odds += weights.same_kind * (graph.kind[our_name] == graph.kind[their_name])
            affinity[first, second] = affinity[second, first] = np.int16(odds * ODDS_SCALE)
    return affinity


@kernel
def _kinships(readings: Ints, names: NameFeatures, graph: Graph, latest: Ints) -> Odds:
    """For each two readings, from 0 to _UNLIKELY: how likely it is that the first is a kind of the second.

    Candidates are chained by entity, so each looks up its few ancestors instead of meeting all the others.
    """
    slots = 0
    for reading in readings:
        slots += names.starts[reading + 1] - names.starts[reading]
    chain = np.empty((slots, 4), np.int32)  # entity, owner, penalty, and the entity's previous row
    used = 0
    for owner in range(len(readings)):
        first, stop = names.starts[readings[owner]], names.starts[readings[owner] + 1]
        for slot in range(first, stop):
            entity, behind = names.entity[slot], names.penalty[slot] - names.penalty[first]
            if entity != NO_ENTITY and behind < _UNLIKELY:
                chain[used, 0], chain[used, 1], chain[used, 2] = entity, owner, behind
                chain[used, 3], latest[entity] = latest[entity], used
                used += 1
    kinship = np.zeros((len(readings), len(readings)), np.int16)
    for row in range(used):
        entity, owner = chain[row, 0], chain[row, 1]
        for above in range(graph.ancestor_starts[entity], graph.ancestor_starts[entity + 1]):
            other = latest[graph.ancestors[above]]
            while other >= 0:
                strength = _UNLIKELY - chain[row, 2] - chain[other, 2]
                kinship[owner, chain[other, 1]] = max(kinship[owner, chain[other, 1]], strength)
                other = chain[other, 3]
    for row in range(used):
        latest[chain[row, 0]] = -1
    return kinship
