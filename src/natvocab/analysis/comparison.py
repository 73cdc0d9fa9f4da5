"""A predefined vocabulary, such as COCO's, measured on the annotations (NV 4.3, 4.5)."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from natvocab.analysis.aggregates import first_few, mean, ratio
from natvocab.analysis.classes import frontier
from natvocab.analysis.inputs import Sources, name_of, read_labels, read_vocabularies
from natvocab.analysis.lookups import class_parents, class_rows, meanings_of, typed_meanings, with_ancestors
from natvocab.analysis.sources import stored
from natvocab.arrays import Flags, Ints
from natvocab.classes.casting import Caster
from natvocab.classes.files import Entry, Listing
from natvocab.classes.reading import checked
from natvocab.errors import InputError
from natvocab.formats import Source
from natvocab.parts import Parts, summed
from natvocab.result import Tables
from natvocab.result.codes import as_typed
from natvocab.result.part import Part
from natvocab.settings import DEFAULT_ALPHA
from natvocab.vocabulary.forest import nearest_kept, subtree_sums

_POINTS = pl.col("points")
_SPECIFICITY = ratio((_POINTS * pl.col("is_exact")).sum(), _POINTS.sum())


class Predefined(NamedTuple):
    """A class list as read for one result. `members` has each class's `number`, `label` and `entity`."""

    name: str
    size: int
    members: pl.DataFrame

    def has(self, result: Tables) -> Flags:
        """For every row of the ontology, whether it is listed."""
        return np.isin(np.arange(len(result.ontology.entities)), self.members["entity"].drop_nulls())

    def cast(self, result: Tables) -> Ints:
        """For every class of the natural vocabulary, the nearest listed entity at or above it, or -1."""
        return nearest_kept(result.ontology.parent, self.has(result))[class_rows(result)]

    def owners(self) -> pl.DataFrame:
        """Each listed entity with the first class that has it."""
        return self.members.drop_nulls("entity").unique("entity", keep="first", maintain_order=True)


def predefined(result: Tables, against: Sources) -> Iterator[Predefined]:
    """A name without an id means what it most often means in the annotations, or else in its list."""
    for (name,), rows in read_vocabularies(against).group_by("vocabulary", maintain_order=True):
        entries = [Entry(f"class {label!r}", label, entity) for _, label, entity, _ in rows.iter_rows()]
        classes = checked(Listing(name, entries), result.ontology, merges_all=True)
        entity = result.ontology.rows(classes.rows["entity"])
        if not rows["is_final"].any() and (entity < 0).any():
            typed = typed_meanings(result, classes.rows["name"])
            read = result.ontology.rows(Caster(classes, result.ontology).rows["entity"])
            entity = np.select([entity >= 0, typed >= 0], [entity, typed], read)
        members = classes.rows.select("number", label="name", entity=pl.Series(entity).replace(-1, None))
        yield Predefined(name, len(classes), members)


def _for_each(
    result: Tables, against: Sources, table_of: Callable[[Predefined], pl.DataFrame]
) -> pl.DataFrame:
    """The vocabularies' tables, one under the other, each with its name in a first column."""
    return pl.concat(
        table_of(listed).select(pl.lit(listed.name).alias("vocabulary"), pl.all())
        for listed in predefined(result, against)
    )


def compare(
    result: Tables, *, against: Sources, size: int | None = None, alpha: float = DEFAULT_ALPHA
) -> pl.DataFrame:
    """Each vocabulary's coverage and specificity (NV Eq. 5, 6), beside the best natural one's.

    That has as many classes, unless `size` says otherwise. `matched` counts the classes with an entity.
    """

    def beside_natural(listed: Predefined) -> pl.DataFrame:
        best = result.reduce(min(listed.size, len(result.vocabulary)) if size is None else size, alpha)
        return _scores(result, listed).with_columns(
            natural_classes=len(best.table),
            natural_coverage=round(best.coverage, 5),
            natural_specificity=round(best.specificity, 5),
        )

    return _for_each(result, against, beside_natural)


def placement(
    result: Tables, *, against: Sources, size: int | None = None, top: int | None = 40
) -> pl.DataFrame:
    """NV Fig. 6: a row for each vocabulary, then `top` natural ones along the frontier of each size."""
    columns = ("vocabulary", "kind", "classes", "coverage", "specificity")
    table = _for_each(result, against, partial(_scores, result)).with_columns(kind=pl.lit("predefined"))
    sizes = table["classes"].clip(None, len(result.vocabulary)).unique().sort() if size is None else [size]
    natural = {
        "vocabulary": pl.format("natural {}", "size"),
        "kind": pl.lit("natural"),
        "classes": pl.col("size"),
    }
    curves = (frontier(result, size=classes, top=top).with_columns(**natural) for classes in sizes)
    return pl.concat(part.select(columns) for part in (table, *curves))


def missed(result: Tables, *, against: Sources) -> pl.DataFrame:
    """The uncovered classes with no uncovered class above them, by the points that adding one would cover."""
    return _for_each(result, against, partial(_missed, result))


def too_coarse(result: Tables, *, against: Sources) -> pl.DataFrame:
    """The classes that stand for more specific ones, by the `finer_points` that lose their detail."""
    return _for_each(result, against, partial(_too_coarse, result))


def mapping(result: Tables, *, against: Sources) -> pl.DataFrame:
    """Each class with its entities. Correct it, and give it back as the vocabulary."""
    return _for_each(result, against, partial(_mapping, result))


def _missed(result: Tables, listed: Predefined) -> pl.DataFrame:
    parent, points = class_parents(result), result.vocabulary["points"].to_numpy()
    is_missed, is_root = listed.cast(result) < 0, parent < 0
    table = result.vocabulary.with_columns(
        points=subtree_sums(parent, points * is_missed), root=nearest_kept(parent, is_root)
    )
    kinds = table.filter(is_missed & ~is_root).group_by("root").agg(kinds=first_few(pl.col("name")))
    return (
        table.filter(is_missed & is_root)
        .join(kinds, on="root", how="left")
        .select("entity", "name", "points", ratio(_POINTS, pl.lit(int(points.sum()))).alias("share"), "kinds")
        .sort("points", "entity", descending=[True, False])
    )


def _too_coarse(result: Tables, listed: Predefined) -> pl.DataFrame:
    is_finer = ~pl.col("is_exact")
    return (
        _covered(result, listed)
        .join(listed.owners().select("number", "label", cast="entity"), on="cast", maintain_order="left")
        .group_by("number", pl.col("label").alias("class"))
        .agg(
            _POINTS.sum(),
            finer_points=(_POINTS * is_finer).sum(),
            specificity=_SPECIFICITY,
            kinds=first_few(pl.col("name").filter(is_finer), 5),
        )
        .filter(pl.col("finer_points") > 0)
        .sort("finer_points", "number", descending=[True, False])
        .drop("number")
    )


def _mapping(result: Tables, listed: Predefined) -> pl.DataFrame:
    rows = listed.members["entity"].fill_null(-1).to_numpy()
    return (
        listed.members.with_columns(
            result.ontology.column(name, rows) for name in ("entity", "name", "gloss")
        )
        .group_by("number", maintain_order=True)
        .agg(
            name=pl.first("label"),
            entity=pl.col("entity").str.join(" "),
            read_as=pl.col("name").str.join(" | "),
            gloss=pl.col("gloss").str.join(" | "),
        )
        .select("name", pl.col("entity", "read_as", "gloss").replace("", None))
    )


def _covered(result: Tables, listed: Predefined) -> pl.DataFrame:
    cast = listed.cast(result)
    return result.vocabulary.with_columns(cast=cast, is_exact=cast == class_rows(result)).filter(cast >= 0)


def _scores(result: Tables, listed: Predefined) -> pl.DataFrame:
    return _covered(result, listed).select(
        classes=listed.size,
        matched=listed.members.drop_nulls("entity")["number"].n_unique(),
        coverage=ratio(_POINTS.sum(), pl.lit(result.vocabulary["points"].sum())),
        specificity=_SPECIFICITY,
    )


def precision_recall(result: Tables, *, labels: Source, against: Sources | None = None) -> pl.DataFrame:
    """NV Fig. 7: a row for each number of annotators who must agree, then the `mean` of single annotators.

    Only images with both labels and annotations count, and only classes of the vocabulary, which is by
    default that of the labels. A point or a label stands for every listed class at or above its entity.
    """
    reference = read_labels(labels).with_columns(label=pl.coalesce("entity", "name"))

    def labelled(part: Part) -> pl.DataFrame:
        marks = part.marks_with("image", "annotator").with_columns(entity=part.entity_rows)
        return marks.join(reference, on="image", how="semi").unique()

    marks = stored(result, map(labelled, result.parts()))
    if not any(marks.heights):
        raise InputError(
            f"{name_of(labels)}: none of its images, such as {reference['image'][0][:40]!r}, is annotated.\n"
            "Name the images as the annotations do."
        )
    if against is None:
        against = reference.select(name="label", vocabulary=pl.lit("labels")).unique(maintain_order=True)
    return _for_each(result, against, lambda listed: _curve(result, listed, marks, reference))


def _curve(result: Tables, listed: Predefined, marks: Parts, reference: pl.DataFrame) -> pl.DataFrame:
    # A label that the vocabulary lists means what it means there.
    members = listed.members.drop_nulls("entity")
    by_name = dict(zip(as_typed(members["label"]), members["entity"], strict=True))
    by_agreement, labels, most = [], 0, 0

    def counted(marks: pl.DataFrame) -> pl.DataFrame:
        """Adds to the sums by agreement, and gives those of each annotator."""
        nonlocal labels, most
        own = reference.join(marks, on="image", how="semi")
        meant = pl.Series(meanings_of(result, own["label"]))
        entity = as_typed(own["label"]).replace_strict(by_name, default=meant, return_dtype=pl.Int32)
        truth = _with_classes(result, listed, own.select("image", entity=entity))
        named = _with_classes(result, listed, marks).join(
            truth.with_columns(is_true=True), on=["image", "number"], how="left"
        )
        present = marks.select("image", "annotator").unique()
        labels, most = labels + len(truth), present["image"].unique_counts().to_numpy().max(initial=most)
        votes = named.group_by("image", "number").agg(pl.first("is_true"), annotators=pl.len().cast(pl.Int64))
        by_agreement.append(votes.group_by("annotators").agg(hits=pl.sum("is_true"), given=pl.len()))
        return _by_annotator(named, truth, present)

    alone = summed((counted(table) for table in marks if len(table)), "annotator").select(
        annotators=pl.lit("mean"),
        precision=mean(ratio(pl.col("hits"), pl.col("given"))),
        recall=mean(ratio(pl.col("hits"), pl.col("wanted"))),
    )
    return pl.concat([_by_agreement(summed(by_agreement, "annotators"), labels, most), alone])


def _by_agreement(counted: pl.DataFrame, labels: int, most: int) -> pl.DataFrame:
    every = pl.DataFrame({"annotators": range(1, most + 1)})
    hits, given = (pl.col(name).fill_null(0).cum_sum(reverse=True) for name in ("hits", "given"))
    return every.join(counted, on="annotators", how="left", maintain_order="left").select(
        pl.col("annotators").cast(pl.String),
        precision=ratio(hits, given),
        recall=ratio(hits, pl.repeat(labels, pl.len())),
    )


def _by_annotator(named: pl.DataFrame, truth: pl.DataFrame, present: pl.DataFrame) -> pl.DataFrame:
    labels = truth.group_by("image").agg(wanted=pl.len())
    wanted = present.join(labels, on="image").group_by("annotator").agg(pl.sum("wanted"))
    given = named.group_by("annotator").agg(hits=pl.sum("is_true"), given=pl.len())
    return wanted.join(given, on="annotator", how="full", coalesce=True).fill_null(0)


def _with_classes(result: Tables, listed: Predefined, table: pl.DataFrame) -> pl.DataFrame:
    """In place of `entity`, a row for the `number` of each listed class at or above it."""
    entity = table["entity"].unique().to_numpy()
    row, above = with_ancestors(result.ontology.parent, listed.has(result), entity)
    classes = pl.DataFrame({"entity": entity[row], "above": above}).join(
        listed.owners().select("number", above="entity"), on="above"
    )
    return table.join(classes.drop("above"), on="entity").drop("entity").unique()
