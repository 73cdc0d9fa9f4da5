"""One row for each object: its place, its consensus label and the names it was given."""

import numpy as np
import polars as pl

from natvocab.arrays import Bytes, Floats, Ints, Longs, starts_of
from natvocab.disambiguate.consensus import consensus
from natvocab.kernels import inner_kernel, kernel
from natvocab.marks import BOX
from natvocab.ontology import Ontology
from natvocab.result.codes import NO_NAME, Codes
from natvocab.result.points import entity_columns

_END = 0x1E  # the record separator


def objects_table(points: pl.DataFrame, codes: Codes, entity: Ints, ontology: Ontology) -> pl.DataFrame:
    """`points` is in canonical order."""
    by_object, starts = codes.by_object, codes.object_starts
    label, support, annotators = consensus(
        starts, by_object, codes.annotator, entity, ontology.graph.parent, ontology.is_everyday
    )

    def mean(name: str) -> pl.Series:
        return pl.Series(
            name, _means(points[name].to_numpy(writable=True), by_object, starts), nan_to_null=True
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
    return listed.head(len(codes.object_starts) - 1).replace("", None)


@kernel
def _means(values: Floats, by_object: Longs, starts: Longs) -> Floats:
    means = np.empty(len(starts) - 1)
    for thing in range(len(means)):
        total, count = 0.0, 0
        for mark in by_object[starts[thing] : starts[thing + 1]]:
            if not np.isnan(values[mark]):
                total, count = total + values[mark], count + 1
        means[thing] = total / count
    return means


@kernel
def _list_names(name: Ints, by_object: Longs, starts: Longs, letters: Bytes, letter_starts: Longs) -> Bytes:
    """All the lists as one text, since joining strings group by group is many times slower."""
    room = len(starts)
    for row in name:
        room += letter_starts[row + 1] - letter_starts[row] + 4 if row != NO_NAME else 0
    text, end = np.empty(room, np.uint8), 0
    times, given = np.zeros(len(letter_starts), np.int64), np.empty(len(letter_starts), np.int64)
    for thing in range(len(starts) - 1):
        count = 0
        for mark in by_object[starts[thing] : starts[thing + 1]]:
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
