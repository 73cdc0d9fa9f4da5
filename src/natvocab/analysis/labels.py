"""The annotations as image-level labels of a predefined vocabulary, against reference labels (NV 4.5)."""

import numpy as np
import polars as pl

from natvocab.analysis.common import mean, ratio
from natvocab.analysis.comparison import Predefined, predefined
from natvocab.analysis.lists import Sources, name_of, read_labels
from natvocab.analysis.senses import as_typed, meanings_of
from natvocab.errors import InputError
from natvocab.formats import Source
from natvocab.result import Result


def precision_recall(result: Result, *, labels: Source, against: Sources | None = None) -> pl.DataFrame:
    """NV Fig. 7: a row for each number of annotators who must agree, then the `mean` of single annotators.

    Only images with both labels and annotations count, and only classes of the vocabulary, which is by
    default that of the labels. A point or a label stands for every listed class at or above its entity.
    """
    reference = read_labels(labels).with_columns(label=pl.coalesce("entity", "name"))
    marks = result.marks.select("image", "annotator").with_columns(entity=result.entity_rows)
    marks = marks.join(reference, on="image", how="semi").unique()
    if marks.is_empty():
        raise InputError(
            f"{name_of(labels)}: none of its images, such as {reference['image'][0][:40]!r}, is annotated.\n"
            "Name the images as the annotations do."
        )
    reference = (
        reference.join(marks, on="image", how="semi", maintain_order="left")
        if against is not None
        else reference
    )
    if against is None:
        against = reference.select(name="label", vocabulary=pl.lit("labels")).unique(maintain_order=True)
    return pl.concat(_curve(result, listed, marks, reference) for listed in predefined(result, against))


def _curve(result: Result, listed: Predefined, marks: pl.DataFrame, reference: pl.DataFrame) -> pl.DataFrame:
    owners = listed.members.drop_nulls("entity")
    by_name = dict(zip(as_typed(owners["label"]), owners["entity"], strict=True))
    meant = pl.Series(meanings_of(result, reference["label"]))
    truth = reference.select(
        "image",
        entity=as_typed(reference["label"]).replace_strict(by_name, default=meant, return_dtype=pl.Int32),
    )
    truth = _with_classes(result, listed, truth.join(marks, on="image", how="semi")).with_columns(
        is_true=True
    )
    named = _with_classes(result, listed, marks).join(truth, on=["image", "number"], how="left")
    hits = pl.col("is_true").sum()

    votes = named.group_by("image", "number").agg(pl.first("is_true"), votes=pl.len())
    present = marks.select("image", "annotator").unique()
    rows = [
        votes.filter(pl.col("votes") >= least).select(
            annotators=pl.lit(str(least)),
            precision=ratio(hits, pl.len()),
            recall=ratio(hits, pl.lit(len(truth))),
        )
        for least in range(1, int(present["image"].unique_counts().to_numpy().max()) + 1)
    ]
    alone = (
        present.join(truth, on="image")
        .group_by("annotator")
        .agg(wanted=pl.len())
        .join(
            named.group_by("annotator").agg(hits=hits, given=pl.len()),
            on="annotator",
            how="full",
            coalesce=True,
        )
        .fill_null(0)
        .select(
            annotators=pl.lit("mean"),
            precision=mean(ratio(pl.col("hits"), pl.col("given"))),
            recall=mean(ratio(pl.col("hits"), pl.col("wanted"))),
        )
    )
    return pl.concat([*rows, alone]).select(pl.lit(listed.name).alias("vocabulary"), pl.all())


def _with_classes(result: Result, listed: Predefined, table: pl.DataFrame) -> pl.DataFrame:
    """In place of `entity`, a row for the `number` of each listed class at or above it."""
    cast = np.append(listed.cast(result), -1)
    parent = np.append(result.ontology.entities["parent"].to_numpy(), -1)
    entity = table["entity"].unique().to_numpy()
    above = cast[entity]
    steps: list[pl.DataFrame] = []
    while not steps or (above >= 0).any():
        steps.append(pl.DataFrame({"entity": entity, "above": above.astype(np.int32)}))
        above = cast[parent[above]]
    classes = pl.concat(steps).join(listed.owners().select("number", above="entity"), on="above")
    return table.join(classes, on="entity").drop("entity", "above").unique()
