"""From the evidence on all marks to findings, with `mark`, `finding`, `column`, `confidence` and `sure`."""

import numpy as np
import polars as pl
from scipy.special import expit

from natvocab.arrays import Floats
from natvocab.result import Tables
from natvocab.vision import FINDINGS
from natvocab.vision.audit.calibration import PARTS, WHOLE_PHOTOS, calibrated
from natvocab.vision.audit.evidence import Evidence
from natvocab.vision.audit.labels import Labels

SENSE, MISMATCH, UNKNOWN_WORD = FINDINGS
# A correction is sure from this chance. Another sense keeps the name that was typed, and so risks less.
SURE, SURE_SENSE = 0.9, 0.55
_DOUBTED = 0.4  # a label is listed from this chance of being wrong, since a look costs little
_LEAST_GUESS = 0.2
_PRIOR_IMAGES = 3  # a word's prior counts as much as its use in so many other images
_ROUNDS = 6
_LEAST_INFORMATION = 0.3  # "bird" is a useful guess, and "structure" is not


def findings_of(result: Tables, labels: Labels, evidence: Evidence) -> pl.DataFrame:
    """At most one for a mark. It includes those on marks that an override has decided."""
    rows = evidence.fits["mark"].to_numpy()
    marks = evidence.fits.hstack(
        result.points[rows].select("image", "confidence", word="phrase", is_whole=pl.col("x").is_null())
    ).with_columns(own=labels.column[labels.of_mark[rows]], object=result.codes.object_row[rows])
    marks = marks.with_columns(is_unknown=np.diff(labels.support.indptr)[labels.of_mark[rows]] == 0)
    marks = pl.concat(_with_doubt(part) for part in marks.partition_by("is_whole"))
    information = result.ontology.graph.information[labels.entities]

    wrong = marks.filter(pl.col("wrong") > _DOUBTED).select("mark", confidence="wrong")
    better = _best_guesses(evidence.guesses.join(wrong, on="mark", how="semi"), labels, information)
    mismatches = wrong.join(better, on="mark").with_columns(
        finding=pl.lit(MISMATCH), sure=pl.col("confidence") * pl.col("chance") >= SURE
    )

    unknown = evidence.guesses.join(marks.filter("is_unknown"), on="mark")
    unknown = _pooled(unknown.with_columns(odds=pl.col("chance") / pl.col("prior")), keeping=pl.sum("chance"))
    shown = _best_guesses(unknown, labels, information).rename({"chance": "confidence"})
    shown = shown.filter(pl.col("confidence") >= _LEAST_GUESS).with_columns(
        finding=pl.lit(UNKNOWN_WORD), sure=pl.col("confidence") >= SURE
    )

    senses = _other_senses(evidence.senses.join(marks.join(mismatches, on="mark", how="anti"), on="mark"))
    columns = ("mark", "finding", "column", "confidence", "sure")
    return pl.concat(table.select(columns) for table in (senses, mismatches, shown))


def _with_doubt(marks: pl.DataFrame) -> pl.DataFrame:
    """Adds the chance that each label is `wrong`, and the `trust` that the model's odds deserve."""
    named = marks.filter(pl.col("own") >= 0)
    calibration = calibrated(
        WHOLE_PHOTOS if marks["is_whole"][0] else PARTS,
        *(named[name].drop_nans().to_numpy() for name in ("fit", "slip", "confusion")),
        classes=named["own"].n_unique(),
    )
    # Each further annotator who gave the object this name would have had to make the same mistake.
    seconded = marks.select(pl.len().over("object", "own") - 1).to_series().to_numpy()
    odds = calibration.log_odds_wrong(marks["fit"].to_numpy()) + seconded * np.log(1 - calibration.shares[0])
    return marks.with_columns(
        wrong=pl.when("is_unknown").then(0.0).otherwise(pl.Series(expit(odds))),
        trust=min(calibration.slope / WHOLE_PHOTOS.slope, 1.0) * (1 if marks["is_whole"][0] else PART_TRUST),
    )


PART_TRUST = 0.7
SENSE_WEIGHT = 0.8


def _other_senses(senses: pl.DataFrame) -> pl.DataFrame:
    is_own, prior, score = pl.col("column") == pl.col("own"), pl.col("prior"), pl.col("score")
    # The mark's own confidence has the words' prior, and what its object, image and corpus add to that.
    kept = pl.when(pl.col("own") >= 0).then(pl.col("confidence").clip(0.3, 0.995)).otherwise(0)
    others = pl.when(is_own).then(0).otherwise(prior)
    senses = senses.with_columns(
        prior=pl.when(is_own).then(kept).otherwise((1 - kept) * prior / others.sum().over("mark")),
        odds=(SENSE_WEIGHT * pl.col("trust") * (score - score.max().over("mark"))).exp(),
    )
    senses = _pooled(senses, keeping=pl.lit(1.0)).with_columns(
        own_chance=(pl.col("chance") * is_own).sum().over("mark")
    )
    best = senses.sort("chance", "column", descending=True).unique("mark", keep="first").remove(is_own)
    return best.with_columns(
        finding=pl.lit(SENSE),
        confidence=pl.col("chance") * (1 - pl.col("wrong")),
        sure=pl.col("chance") * (1 - pl.col("wrong"))
        >= SURE_SENSE * (pl.col("chance") + pl.col("own_chance")),
    )


def _pooled(options: pl.DataFrame, *, keeping: pl.Expr) -> pl.DataFrame:
    """The `chance` of each option from its `prior` and `odds`, and what its word shows in other images."""

    def chances(prior: pl.Expr) -> pl.Expr:
        return pl.col("total") * prior * pl.col("odds") / (prior * pl.col("odds")).sum().over("mark")

    options = options.with_columns(total=keeping.over("mark") if keeping.meta.root_names() else keeping)
    options = options.with_columns(
        chance=chances(pl.col("prior")), weight=1 / pl.col("mark").n_unique().over("word", "image")
    )
    for _ in range(_ROUNDS):
        votes = pl.col("chance") * pl.col("weight")
        elsewhere = votes.sum().over("word", "column") - votes.sum().over("word", "column", "image")
        options = options.with_columns(pooled=_PRIOR_IMAGES * pl.col("prior") + elsewhere.clip(0))
        options = options.with_columns(chance=chances(pl.col("pooled")))
    return options


def _best_guesses(guesses: pl.DataFrame, labels: Labels, information: Floats) -> pl.DataFrame:
    """For each mark the narrowest entity that is likelier than not, with its kinds; else the likeliest."""
    kinds = labels.is_a.tocoo()
    is_useful = (information[kinds.col] >= _LEAST_INFORMATION) | (kinds.row == kinds.col)
    above = pl.DataFrame({"column": kinds.row, "above": kinds.col}).filter(is_useful).cast(pl.Int64)
    summed = (
        guesses.join(above, on="column")
        .group_by("mark", "above")
        .agg(pl.sum("chance"), own=pl.col("chance").filter(pl.col("column") == pl.col("above")).sum())
        .rename({"above": "column"})
    )
    if len(summed):
        # What the label is a kind of would be no better a label.
        summed = summed.filter(
            labels.related[labels.of_mark[summed["mark"]], summed["column"].to_numpy()] == 0
        )
    depth = labels.is_a.sum(axis=1)[summed["column"]]
    rank = pl.when(pl.col("chance") > 0.5).then(pl.Series(1 + depth)).otherwise("own")
    best = summed.sort(rank, "chance", "column", descending=True).unique("mark", keep="first")
    return best.select("mark", "column", "chance")
