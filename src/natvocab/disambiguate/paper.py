"""NV 3.4 and 3.5 as written: one meaning for each vertex of the co-occurrence graph."""

import numpy as np
import polars as pl

from natvocab.arrays import Ints, Longs, ragged_rows
from natvocab.disambiguate.tables import (
    AnyEvidence,
    Evidence,
    EvidenceRows,
    Meaning,
    Reason,
    SlotEvidence,
    Sums,
    Verdicts,
)
from natvocab.kernels import kernel
from natvocab.marks import Marks
from natvocab.normalize import NO_ENTITY, Candidates, Match, Readings
from natvocab.ontology import Ontology
from natvocab.ontology.graph import Graph, is_a
from natvocab.ontology.lexicon import word_key


def weigh(
    marks: Marks, objects: Ints, readings: Readings, ontology: Ontology
) -> tuple[Verdicts, list[AnyEvidence]]:
    candidates = readings.candidates
    senses = np.diff(candidates.starts)[marks.reading]
    answered = candidates.match[marks.reading] != Match.NO_ANSWER
    verdicts = Verdicts(
        follows=answered & (senses != 1),
        entity=np.where(
            senses == 1, np.append(candidates.entity, 0)[candidates.starts[marks.reading]], NO_ENTITY
        ),
        confidence=(senses == 1).astype(np.float64),
        reason=np.where(answered, Reason.ONLY_SENSE, Reason.NO_ANSWER).astype(np.uint8),
    )

    ours, theirs = _edges(marks, objects, candidates)
    unrecognized = senses[ours] == 0
    neighbour = marks.reading[theirs[unrecognized]]
    edge, edge_slot = ragged_rows(candidates.starts, marks.reading[ours])
    kinship = _kinship(candidates.entity[edge_slot], marks.reading[theirs[edge]], candidates, ontology.graph)

    everyone = np.arange(len(objects))
    lost = np.flatnonzero(answered & (senses == 0))
    return verdicts, [
        SlotEvidence(Evidence.PRIOR, everyone, np.ones(len(candidates.entity), np.int64)),
        EvidenceRows(Evidence.PRIOR, lost, np.full_like(lost, NO_ENTITY), np.ones_like(lost)),
        SlotEvidence(Evidence.NAMED, everyone, _is_named(readings, ontology)),
        EvidenceRows(Evidence.KINSHIP, ours[edge], candidates.entity[edge_slot], kinship),
        EvidenceRows(Evidence.NEIGHBOUR, ours[unrecognized], neighbour, np.ones_like(neighbour)),
    ]


def _edges(marks: Marks, objects: Ints, candidates: Candidates) -> tuple[Longs, Longs]:
    """One pair of marks for each two vertices that share an object, where the first has a choice to make."""
    members = (
        pl.DataFrame(
            {
                "object": np.repeat(marks.image_starts[:-1], np.diff(marks.image_starts)) + objects,
                "vertex": candidates.vertex[marks.reading],
                "senses": np.diff(candidates.starts)[marks.reading],
                "mark": np.arange(len(objects)),
            }
        )
        .filter(pl.Series(candidates.match[marks.reading] != Match.NO_ANSWER))
        .unique(["object", "vertex"])
    )
    pairs = members.filter(pl.col("senses") != 1).join(members.filter(pl.col("senses") > 0), on="object")
    pairs = pairs.filter(pl.col("vertex") != pl.col("vertex_right"))
    return pairs["mark"].to_numpy(), pairs["mark_right"].to_numpy()


@kernel
def _kinship(entities: Ints, neighbours: Ints, candidates: Candidates, graph: Graph) -> Longs:
    """The inner sum of Eq. 2, for each entity and the reading at the other end of its edge."""
    weights = np.zeros(len(entities), np.int64)
    for row, entity in enumerate(entities):
        for other in candidates.entity[
            candidates.starts[neighbours[row]] : candidates.starts[neighbours[row] + 1]
        ]:
            weights[row] += int(is_a(graph, entity, other)) + int(is_a(graph, other, entity))
    return weights


def _is_named(readings: Readings, ontology: Ontology) -> Longs:
    candidates = readings.candidates
    heads = np.repeat(np.array(readings.head, object), np.diff(candidates.starts))
    names = ontology.column("name", candidates.entity)
    return np.array([word_key(name) == head for name, head in zip(names, heads, strict=True)], np.int64)


def resolve(vertices: dict[int, Sums], ontology: Ontology) -> dict[int, Meaning]:
    settled = {vertex: meaning for vertex, sums in vertices.items() if (meaning := _by_co_occurrence(sums))}
    open_ids = sorted(
        {entity for v, sums in vertices.items() if v not in settled for entity in sums[Evidence.PRIOR]}
    )
    rows = dict(zip(open_ids, ontology.rows(pl.Series(open_ids, dtype=pl.String)).tolist(), strict=True))
    return {
        vertex: settled.get(vertex)
        or (
            _by_neighbours(sums, settled)
            if "" in sums[Evidence.PRIOR]
            else _by_name(sums, rows, ontology.graph)
        )
        for vertex, sums in vertices.items()
    }


def _by_co_occurrence(sums: Sums) -> Meaning | None:
    """Eq. 3."""
    candidates, weights = sums[Evidence.PRIOR], sums[Evidence.KINSHIP]
    if len(candidates) == 1 and "" not in candidates:
        return Meaning(next(iter(candidates)), 1.0, Reason.ONLY_SENSE)
    return _heaviest(weights, Reason.CO_OCCURRENCE) if weights else None


def _by_neighbours(sums: Sums, settled: dict[int, Meaning]) -> Meaning:
    """An unrecognized vertex takes the meaning of its strongest unambiguous neighbour."""
    edges = [
        (weight, settled[int(v)].entity)
        for v, weight in sums[Evidence.NEIGHBOUR].items()
        if int(v) in settled
    ]
    if not edges:
        return Meaning("", 0.0, Reason.UNKNOWN_WORD)
    weight, entity = min(edges, key=lambda edge: (-edge[0], edge[1]))
    return Meaning(entity, round(weight / sum(weight for weight, _ in edges), 3), Reason.DISCOVERED)


def _by_name(sums: Sums, rows: dict[str, int], graph: Graph) -> Meaning:
    """An ambiguous vertex drops its more specific meanings, and then keeps the one that was typed exactly."""
    candidates = list(sums[Evidence.PRIOR])
    confidence = round(1 / len(candidates), 3)

    def is_specific(entity: str) -> bool:
        above = graph.ancestors[graph.ancestor_starts[rows[entity]] : graph.ancestor_starts[rows[entity] + 1]]
        return not {rows[other] for other in candidates if other != entity}.isdisjoint(above.tolist())

    general = [entity for entity in candidates if not is_specific(entity)]
    if len(general) == 1:
        return Meaning(general[0], confidence, Reason.MOST_GENERAL)
    named = [entity for entity in general if entity in sums[Evidence.NAMED]]
    if len(named) == 1:
        return Meaning(named[0], confidence, Reason.EXACT_NAME)
    return Meaning("", 0.0, Reason.AMBIGUOUS)


def _heaviest(weights: dict[str, int], reason: Reason) -> Meaning:
    entity = max(weights, key=weights.__getitem__)
    return Meaning(entity, round(weights[entity] / sum(weights.values()), 3), reason)
