"""What a dataset's labels mean, from a build on a sample of its images.

A category has one meaning throughout, and a few dozen images show its company as well as a million do.
"""

from collections.abc import Sequence

import polars as pl

from natvocab.marks import FIXED
from natvocab.output import Result
from natvocab.relabelling.editing import Annotations
from natvocab.result.overrides import Overrides, text_keys
from natvocab.settings import MAX_TEXT_LENGTH
from natvocab.submissions.model import Submissions

_IMAGES_PER_LABEL = 20
_LABELS_PER_IMAGE = 1_000


def sample(given: Annotations, overrides: Overrides | None) -> Submissions:
    """Marks with their `label`'s place. One that an override singles out has its `annotation`'s place too."""
    texts = _strings(given.labels).str.head(MAX_TEXT_LENGTH)
    images = _strings(given.images)
    table = pl.DataFrame(
        {"label": given.label, "picture": given.image}, dict.fromkeys(("label", "picture"), pl.Int64)
    )
    described = {"text": pl.lit(texts).gather("label"), "image": pl.lit(images).gather("picture")}

    pins = (
        overrides.as_table().filter(pl.col("image").is_not_null() | pl.col("id").is_not_null())
        if overrides
        else None
    )
    singled = table.clear().with_columns(annotation=pl.lit(None, pl.Int64), id=pl.lit(None, pl.String))
    if pins is not None and len(pins):
        ids = _strings([None if one is None else str(one) for one in given.ids]) if len(given.ids) else None
        keyed = table.with_columns(
            annotation=pl.int_range(pl.len()), id=pl.lit(ids, pl.String), image=described["image"],
            text=pl.lit(text_keys(texts)).gather("label"),
        )  # fmt: skip
        matches = (keyed.join(pins, on=key, how="semi") for key in ("id", ["text", "image"]))
        singled = pl.concat(matches).unique("annotation").sort("annotation").drop("text", "image")

    pairs = table.unique(maintain_order=True)
    chosen = pairs.filter(pl.int_range(pl.len()).over("label") < _IMAGES_PER_LABEL)["picture"]
    seen = pairs.filter(
        pl.col("picture").is_in(chosen.implode()), pl.int_range(pl.len()).over("picture") < _LABELS_PER_IMAGE
    )
    unused = pl.DataFrame({"label": range(len(texts))}, {"label": pl.Int64}).join(
        seen, on="label", how="anti"
    )
    # These marks' images have other names, so that only an override of a whole label reaches them.
    general = pl.concat([seen, unused], how="diagonal").with_columns(
        text=described["text"],
        image=pl.coalesce(pl.format("#{}", "picture"), pl.format("#label {}", "label")),
    )
    marks = pl.concat([general, singled.with_columns(**described)], how="diagonal")
    own = pl.format("#{}", pl.int_range(pl.len()))
    marks = marks.with_columns(annotator=pl.lit("anyone"), object=own, id=pl.coalesce("id", own))
    marks = marks.with_columns(pl.lit("1").alias(FIXED))
    return Submissions.of_table(marks, {name: marks[name] for name in ("label", "annotation", FIXED)})


def representatives(given: Annotations, result: Result) -> tuple[pl.Series, pl.Series]:
    """For each label and for each annotation, the row of the result's point that stands for it.

    A label's point has what most of its points have, with their median confidence.
    """
    if not given.labels:
        return (pl.Series(dtype=pl.UInt32),) * 2
    outcome, confidence = ("cast_name", "cast_confidence") if result.classes else ("entity", "confidence")
    points = result.points.with_columns(point=pl.int_range(pl.len()))
    is_singled = pl.col("annotation").is_not_null() if "annotation" in points else pl.lit(False)
    of_labels = (
        points.filter(~is_singled)
        .group_by("label", outcome)
        .agg(pl.col("point").sort_by(confidence, "point").get(pl.len() // 2), votes=pl.len())
        .sort("label", "votes", outcome, nulls_last=False)
        .unique("label", keep="last")
        .sort("label")["point"]
    )
    own = of_labels.gather(pl.Series(given.label, dtype=pl.Int64))
    if len(singled := points.filter(is_singled)):
        singled = singled.sort("annotation")
        own = own.scatter(singled["annotation"], singled["point"])
    return of_labels, own


def _strings(values: Sequence[str | None]) -> pl.Series:
    return pl.Series(values, dtype=pl.String)
