"""The annotations as image-level labels of a predefined vocabulary, against reference labels (NV 4.5)."""

import polars as pl

from natvocab.analysis.aggregates import mean, ratio
from natvocab.analysis.classes.numbering import with_ancestors
from natvocab.analysis.comparison.listed import Predefined, for_each
from natvocab.analysis.inputs.class_lists import Sources
from natvocab.analysis.inputs.senses import as_typed, meanings_of
from natvocab.analysis.inputs.tables import name_of, read_labels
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
    if against is None:
        against = reference.select(name="label", vocabulary=pl.lit("labels")).unique(maintain_order=True)
    reference = reference.join(marks, on="image", how="semi")
    return for_each(result, against, lambda listed: _curve(result, listed, marks, reference))


def _curve(result: Result, listed: Predefined, marks: pl.DataFrame, reference: pl.DataFrame) -> pl.DataFrame:
    # A label that the vocabulary lists means what it means there.
    members = listed.members.drop_nulls("entity")
    by_name = dict(zip(as_typed(members["label"]), members["entity"], strict=True))
    meant = pl.Series(meanings_of(result, reference["label"]))
    entity = as_typed(reference["label"]).replace_strict(by_name, default=meant, return_dtype=pl.Int32)
    truth = _with_classes(result, listed, reference.select("image", entity=entity))
    named = _with_classes(result, listed, marks).join(
        truth.with_columns(is_true=True), on=["image", "number"], how="left"
    )
    present = marks.select("image", "annotator").unique()
    return pl.concat([_by_agreement(named, truth, present), _alone(named, truth, present)])


def _by_agreement(named: pl.DataFrame, truth: pl.DataFrame, present: pl.DataFrame) -> pl.DataFrame:
    votes = named.group_by("image", "number").agg(pl.first("is_true"), annotators=pl.len().cast(pl.Int64))
    counted = votes.group_by("annotators").agg(hits=pl.sum("is_true"), given=pl.len())
    every = pl.DataFrame({"annotators": range(1, present["image"].unique_counts().to_numpy().max() + 1)})
    hits, given = (pl.col(name).fill_null(0).cum_sum(reverse=True) for name in ("hits", "given"))
    return every.join(counted, on="annotators", how="left", maintain_order="left").select(
        pl.col("annotators").cast(pl.String),
        precision=ratio(hits, given),
        recall=ratio(hits, pl.repeat(len(truth), pl.len())),
    )


def _alone(named: pl.DataFrame, truth: pl.DataFrame, present: pl.DataFrame) -> pl.DataFrame:
    labels = truth.group_by("image").agg(wanted=pl.len())
    wanted = present.join(labels, on="image").group_by("annotator").agg(pl.sum("wanted"))
    given = named.group_by("annotator").agg(hits=pl.sum("is_true"), given=pl.len())
    return (
        wanted.join(given, on="annotator", how="full", coalesce=True)
        .fill_null(0)
        .select(
            annotators=pl.lit("mean"),
            precision=mean(ratio(pl.col("hits"), pl.col("given"))),
            recall=mean(ratio(pl.col("hits"), pl.col("wanted"))),
        )
    )


def _with_classes(result: Result, listed: Predefined, table: pl.DataFrame) -> pl.DataFrame:
    """In place of `entity`, a row for the `number` of each listed class at or above it."""
    entity = table["entity"].unique().to_numpy()
    row, above = with_ancestors(result.ontology.entities["parent"].to_numpy(), listed.has(result), entity)
    classes = pl.DataFrame({"entity": entity[row], "above": above}).join(
        listed.owners().select("number", above="entity"), on="above"
    )
    return table.join(classes.drop("above"), on="entity").drop("entity").unique()
