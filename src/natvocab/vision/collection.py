"""A dataset's points, whose features are fetched a bounded number at a time."""

import zlib
from collections.abc import Callable, Iterator
from typing import Self

import numpy as np
import polars as pl

from natvocab.arrays import Flags, Ints, Longs
from natvocab.cluster.names import usual_extents
from natvocab.errors import InputError
from natvocab.marks import string_codes
from natvocab.result import Tables
from natvocab.settings import Method
from natvocab.vision.features import (
    PROBLEM_SCHEMA,
    Embeddings,
    Features,
    Points,
    Vectors,
    count_skipped,
    unit,
)

# A point's features take about 3 kB. More examples of one entity cost time and add little.
CHUNK, MOST_OF_AN_ENTITY, MOST_EXAMPLES = 8_192, 500, 50_000


class Collection:
    """`entity` has each mark's row of the ontology. A mark without an `image_uri` takes its image's.

    Points whose images cannot be used are left out of what is returned, and are noted in `skipped`.
    """

    def __init__(
        self, marks: pl.DataFrame, entity: Ints, embed: Callable[[pl.DataFrame], Embeddings]
    ) -> None:
        uri = pl.col("image_uri")
        self.marks = marks.with_columns(uri.fill_null(uri.min().over("image")))
        self.entity = entity
        self._image = string_codes(marks["image"])
        self._embed = embed
        self._problems = [pl.DataFrame(schema={"row": pl.Int64, **PROBLEM_SCHEMA})]
        self._was_tried = np.zeros(len(marks), bool)

    @classmethod
    def of(
        cls, result: Tables, embed: Callable[[pl.DataFrame], Embeddings], entity: Ints | None = None
    ) -> Self:
        """A result's marks, with patches that suit what each was called. `entity` replaces its entities."""
        marks = result.marks.with_columns(extent=usual_extents(result.whole.entity_rows, result.ontology))
        return cls(marks, result.whole.entity_rows if entity is None else entity, embed)

    def examples(self, wanted: Flags, method: Method = "default", *, most: int = MOST_EXAMPLES) -> Points:
        """A sample of each entity's wanted points. The paper's methods learn from all."""
        return self._points(np.flatnonzero(wanted) if method == "paper" else self._sample(wanted, most))[1]

    def any_of(self, wanted: Flags) -> Points:
        """A chunk's worth of the wanted points, whatever their entities."""
        rows = np.flatnonzero(wanted)
        return self._points(np.sort(rows[np.argsort(self._lots(rows), kind="stable")[:CHUNK]]))[1]

    def chunks(self, wanted: Flags) -> Iterator[tuple[Longs, Points]]:
        """All the wanted points in their order, with their rows of `marks`. There is at least one chunk."""
        rows = np.flatnonzero(wanted)
        for first in range(0, max(len(rows), 1), CHUNK):
            yield self._points(rows[first : first + CHUNK])

    def most_similar(self, asked: Features, wanted: Flags, *, top: int) -> tuple[Longs, Vectors]:
        """For each asked patch, the rows of the `top` nearest by cosine, nearest first, and their cosines."""
        ours = unit(asked.last_layer)
        nearest, cosines = np.empty((len(ours), 0), np.int64), np.empty((len(ours), 0), np.float32)
        for rows, points in self.chunks(wanted):
            nearest = np.hstack([nearest, np.tile(rows, (len(ours), 1))])
            cosines = np.hstack([cosines, ours @ unit(points.features.last_layer).T])
            best = np.argsort(-cosines, axis=1, kind="stable")[:, :top]
            nearest, cosines = np.take_along_axis(nearest, best, 1), np.take_along_axis(cosines, best, 1)
        return nearest, cosines

    @property
    def skipped(self) -> pl.DataFrame:
        """A row for each image that was needed and could not be used."""
        return count_skipped(pl.concat(self._problems).drop("row"))

    def require_some(self) -> None:
        """Raise if every image was skipped, since the fault is then in the set-up and not in an image."""
        if 0 < sum(map(len, self._problems)) == self._was_tried.sum():
            uri, cause = self.skipped.select("image_uri", "cause").row(0)
            raise InputError("No image can be used.\n" + (f"{uri}: {cause}" if uri else cause))

    def _sample(self, wanted: Flags, most: int) -> Longs:
        rows = np.flatnonzero(wanted)
        entity = self.entity[rows]
        order = np.lexsort((self._lots(rows), entity))
        place = np.arange(len(rows)) - np.searchsorted(entity[order], entity[order])
        room = np.searchsorted(np.bincount(place).cumsum(), most, side="right")
        return np.sort(rows[order[place < np.clip(room, 1, MOST_OF_AN_ENTITY)]])

    def _lots(self, rows: Longs) -> Longs:
        """A hash of the ids, so that new points displace few cached ones. Those with no image come last."""
        marks = self.marks.select("id", "image_uri")[rows]
        lots = np.fromiter((zlib.crc32(one.encode()) for one in marks["id"]), np.int64, len(rows))
        return np.asarray(lots + 2**32 * marks["image_uri"].is_null().to_numpy())

    def _points(self, rows: Longs) -> tuple[Longs, Points]:
        embedded = self._embed(self.marks[rows])
        is_news = ~embedded.found & ~self._was_tried[rows]
        if is_news.any():
            self._problems.append(embedded.problems.select(pl.Series("row", rows), pl.all()).filter(is_news))
        self._was_tried[rows] = True
        points = Points(embedded.features, self.entity[rows], self._image[rows])
        return rows[embedded.found], points.at(embedded.found)
