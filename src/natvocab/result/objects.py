"""One row for each object: its place, its consensus label and the names it was given."""

import numpy as np
import polars as pl

from natvocab.arrays import Bytes, Flags, Floats, Ints, Longs, starts_of
from natvocab.kernels import inner_kernel, kernel
from natvocab.marks import BOX, FULL_VOTE, votes_of
from natvocab.normalize import NO_ENTITY
from natvocab.ontology import Ontology
from natvocab.ontology.graph import NO_PARENT
from natvocab.result.codes import NO_NAME, Codes
from natvocab.result.points import entity_columns

_END = 0x1E  # the record separator


def objects_table(points: pl.DataFrame, codes: Codes, entity: Ints, ontology: Ontology) -> pl.DataFrame:
    """`points` is in canonical order."""
    by_object, starts = codes.by_object, codes.object_starts
    vote = votes_of(points)
    label, support, annotators = _consensus(
        starts, by_object, codes.annotator, vote, entity, ontology.graph.parent, ontology.is_everyday
    )

    def mean(name: str) -> pl.Series:
        return pl.Series(
            name, _means(points[name].to_numpy(writable=True), vote, by_object, starts), nan_to_null=True
        ).round(5)

    return pl.DataFrame(
        [
            *points.select("image", "object")[by_object[starts[:-1]]],
            mean("x"),
            mean("y"),
            *entity_columns(label, ontology),
            pl.Series("support", support.round(3)),
            pl.Series("annotators", annotators),
            pl.Series("points", np.diff(starts)),
            _names(codes),
            *(mean(name) for name in BOX if name in points),
        ]
    )


def _names(codes: Codes) -> pl.Series:
    """Each object's strings, lower-cased, most given first: `dog (3); puppy`."""
    names = codes.names.str.replace_all(chr(_END), " ", literal=True)
    letters = np.frombuffer(bytearray(names.str.join("").item(), "utf-8"), np.uint8)
    starts = starts_of(names.str.len_bytes().to_numpy())
    text = _list_names(codes.name, codes.by_object, codes.object_starts, letters, starts)
    listed = pl.Series("names", [text.tobytes().decode()]).str.split(chr(_END)).explode()
    return listed.head(codes.object_count).replace("", None)


@kernel
def _means(values: Floats, vote: Ints, by_object: Longs, starts: Longs) -> Floats:
    means = np.empty(len(starts) - 1)
    for object_row in range(len(means)):
        total, count = 0.0, 0.0
        for mark in by_object[starts[object_row] : starts[object_row + 1]]:
            if not np.isnan(values[mark]):
                weight = vote[mark] / FULL_VOTE
                total, count = total + weight * values[mark], count + weight
        means[object_row] = total / count
    return means


@kernel
def _list_names(name: Ints, by_object: Longs, starts: Longs, letters: Bytes, letter_starts: Longs) -> Bytes:
    """All the lists as one text, since joining strings group by group is many times slower."""
    room = len(starts)
    for row in name:
        room += letter_starts[row + 1] - letter_starts[row] + 4 if row != NO_NAME else 0
    text, end = np.empty(room, np.uint8), 0
    times, given = np.zeros(len(letter_starts), np.int64), np.empty(len(letter_starts), np.int64)
    for object_row in range(len(starts) - 1):
        count = 0
        for mark in by_object[starts[object_row] : starts[object_row + 1]]:
            if name[mark] != NO_NAME:
                given[count] = name[mark]
                count += times[name[mark]] == 0
                times[name[mark]] += 1
        for unsorted in range(1, count):
            row, place = given[unsorted], unsorted
            while place > 0 and (times[row], -row) > (times[given[place - 1]], -given[place - 1]):
                given[place] = given[place - 1]
                place -= 1
            given[place] = row
        for place, row in enumerate(given[:count]):
            if place:
                text[end], text[end + 1], end = ord(";"), ord(" "), end + 2
            for letter in letters[letter_starts[row] : letter_starts[row + 1]]:
                text[end], end = letter, end + 1
            if times[row] > 1:
                end = _append_count(text, end, times[row])
            times[row] = 0
        text[end], end = _END, end + 1
    return text[:end]


@inner_kernel
def _append_count(text: Bytes, end: int, count: int) -> int:
    text[end], text[end + 1], end = ord(" "), ord("("), end + 2
    unit = 1
    while 10 * unit <= count:
        unit *= 10
    while unit:
        text[end], end, unit = ord("0") + count // unit % 10, end + 1, unit // 10
    text[end] = ord(")")
    return end + 1


@kernel
def _consensus(
    starts: Longs,
    by_object: Longs,
    annotator: Ints,
    vote: Ints,
    entity: Ints,
    parent: Ints,
    is_everyday: Flags,
) -> tuple[Ints, Floats, Ints]:
    """Each object's entity, the share of its voters who named that or a kind of it, and its annotators.

    An object's marks are a ragged row of `by_object`. The deepest entity with a majority wins, of those
    that somebody named and the everyday ones above them: three breeds make a dog, but a dog and a cat no
    carnivore. Without a majority the best supported name wins. An annotator who named no entity has no vote.
    A model's vote for an entity is its best score for that or a kind of it.
    """
    count = len(starts) - 1
    labels, shares, annotators = np.empty(count, np.int32), np.empty(count), np.zeros(count, np.int32)
    support, named = np.zeros(len(parent), np.int64), np.zeros(len(parent), np.int64)
    last_voter, last_vote = np.full(len(parent), -1, np.int64), np.zeros(len(parent), np.int64)
    # Each annotator's marks on the object are a linked list.
    latest, earlier = np.full(len(annotator), -1, np.int64), np.empty(len(annotator), np.int64)
    voter = 0
    for object_row in range(count):
        marks, first_voter, votes = by_object[starts[object_row] : starts[object_row + 1]], voter, 0
        for mark in marks:
            earlier[mark], latest[annotator[mark]] = latest[annotator[mark]], mark
        for own in marks:
            mark, heaviest = latest[annotator[own]], 0
            annotators[object_row] += mark >= 0
            latest[annotator[own]] = -1
            while mark >= 0:
                node, weight, mark = entity[mark], vote[mark], earlier[mark]
                if node != NO_ENTITY:
                    named[node], heaviest = named[node] + weight, max(heaviest, weight)
                while node != NO_PARENT and (last_voter[node] != voter or last_vote[node] < weight):
                    if last_voter[node] < first_voter:
                        support[node] = 0
                    support[node] += weight - (last_vote[node] if last_voter[node] == voter else 0)
                    last_voter[node], last_vote[node], node = voter, weight, parent[node]
            voter, votes = voter + (heaviest > 0), votes + heaviest
        label = labels[object_row] = _best_label(marks, entity, parent, is_everyday, support, named, votes)
        shares[object_row] = 0 if label == NO_ENTITY else support[label] / votes
        for mark in marks:
            if entity[mark] != NO_ENTITY:
                named[entity[mark]] = 0
    return labels, shares, annotators


@inner_kernel
def _best_label(
    marks: Longs, entity: Ints, parent: Ints, is_everyday: Flags, support: Longs, named: Longs, votes: int
) -> int:
    label, best = NO_ENTITY, (0, 0, 0, 0)
    for mark in marks:
        candidate = int(entity[mark])
        while candidate != NO_ENTITY and candidate != label:
            has_majority = 2 * support[candidate] > votes
            if named[candidate] or (has_majority and is_everyday[candidate]):
                depth, node = 0, candidate
                while node != NO_PARENT and has_majority:
                    depth, node = depth + 1, parent[node]
                rank = (depth, support[candidate], named[candidate], -np.int64(candidate))
                if rank > best:
                    label, best = candidate, rank  # type: ignore[assignment]
                if has_majority:
                    break
            candidate = int(parent[candidate])
    return label
