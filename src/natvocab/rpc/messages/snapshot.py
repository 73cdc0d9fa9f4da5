"""An Export stream, turned into the same Result that `build` gives."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from natvocab.classes.model import ClassList
from natvocab.classes.reading import Classes, read_classes
from natvocab.disambiguate import MEANING_SCHEMA, VERDICT_SCHEMA
from natvocab.embedded import load_overrides
from natvocab.formats import Source
from natvocab.marks import EMPTY_IMAGE_SCHEMA, MARK_SCHEMA
from natvocab.output import Result
from natvocab.parts import Parts, Sorter, in_order_of
from natvocab.progress import report
from natvocab.result.overrides import Overrides
from natvocab.rpc.messages.classes import decode_classes
from natvocab.rpc.messages.recipes import Recipes
from natvocab.rpc.messages.records import Record, as_record
from natvocab.rpc.messages.tables import decode_table
from natvocab.v1.common_pb2 import Recipe
from natvocab.v1.vocabulary_pb2 import ExportResponse


@dataclass(frozen=True)
class Snapshot:
    """A dataset at one moment, without its `parked` images."""

    recipe: Recipe
    marks: Parts
    verdicts: Parts
    meanings: pl.DataFrame
    parked: Record
    decisions: pl.DataFrame | None = None
    dataset: str = ""
    empty_images: pl.DataFrame | None = None
    classes: ClassList | None = None

    def result(self, *, overrides: Source | None = None, classes: Classes | None = None) -> Result:
        """`classes` replaces the dataset's list, and `overrides` any decisions on the same things."""
        ontology, settings = Recipes().open(self.recipe)
        listed = self.classes if classes is None else read_classes(classes, ontology)
        pinned = load_overrides(overrides, ontology, listed)
        if self.decisions is not None:
            decided = Overrides.from_table(self.decisions)
            holds = self.classes and listed and listed.has_same_names(self.classes)
            pinned = decided.within(listed if holds else None).under(pinned)
        return Result(
            self.marks,
            self.verdicts,
            self.meanings,
            ontology=ontology,
            settings=settings,
            overrides=pinned,
            classes=listed,
            empty_images=self.empty_images,
            dataset=self.dataset,
        )


def read_snapshot(responses: Iterator[ExportResponse], dataset: str = "", points: int = 0) -> Snapshot:
    """`points` is about how many will come, to report progress by."""
    first = next(responses)
    unmarked, fetched = [EMPTY_IMAGE_SCHEMA.to_frame()], 0
    # Each image is in canonical order already, but pages follow the order of the database.
    # Equal keys give equal parts, so the marks and their verdicts stay side by side.
    given = Sorter("image", [MARK_SCHEMA.to_frame()])
    judged = Sorter("image", [pl.DataFrame(schema={"image": pl.String, **VERDICT_SCHEMA})])
    for page in responses:
        if page.HasField("empty_images"):
            unmarked.append(decode_table(page.empty_images, EMPTY_IMAGE_SCHEMA))
            continue
        given.add(table := decode_table(page.marks))
        judged.add(decode_table(page.verdicts, VERDICT_SCHEMA).insert_column(0, table["image"]))
        if (fetched := fetched + len(table)) < points:
            report(fetched / points)
    marks = Parts(in_order_of(part, "image") for part in given)
    verdicts = Parts(in_order_of(part, "image").drop("image") for part in judged)
    empty = pl.concat(unmarked).sort("image")
    meanings = decode_table(first.meanings, MEANING_SCHEMA)
    decisions = decode_table(first.overrides) if first.HasField("overrides") else None
    classes = decode_classes(first.classes) if first.HasField("classes") else None
    return Snapshot(
        first.recipe,
        marks,
        verdicts,
        meanings,
        as_record(first.parked),
        decisions,
        dataset,
        empty,
        classes,
    )
