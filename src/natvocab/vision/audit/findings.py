"""From the evidence on all marks to findings, with `mark`, `finding`, `column`, `confidence` and `sure`."""

import numpy as np
import polars as pl
from scipy.special import expit, logit

from natvocab.arrays import Floats
from natvocab.marks import string_codes
from natvocab.result import Tables
from natvocab.vision import FINDINGS
from natvocab.vision.audit.calibration import PARTS, WHOLE_PHOTOS, calibrated
from natvocab.vision.audit.evidence import Evidence
from natvocab.vision.audit.labels import Labels

SENSE, MISMATCH, UNKNOWN_WORD = FINDINGS

_DOUBTED = 0.5  # a label is a mismatch from this chance of being wrong
_LEAST_GUESS = 0.2  # and an unknown word gets a guess from this chance of being right
_SURE = 0.9
# On a whole photo, another sense that is likelier than the present one is right far more often than not.
_SURE_SENSE = 0.55
_WHOLE_TRUST, _PART_TRUST = 0.8, 0.55  # the weight of the model's log odds between senses
_PRIOR_IMAGES = 3  # a word's prior counts as much as its use in so many other images
_ROUNDS = 6
_LEAST_INFORMATION = 0.3  # "bird" is a useful guess, and "structure" is not


def findings_of(result: Tables, labels: Labels, evidence: Evidence) -> pl.DataFrame:
    """At most one for a mark. It includes those on marks that an override has decided."""
    rows = evidence.fits["mark"].to_numpy()
    points, label = result.points.select("image", "phrase", "confidence", "x")[rows], labels.of_mark[rows]
    marks = evidence.fits.with_columns(
        points["confidence"],
        image=string_codes(points["image"]),
        object=result.whole.codes.object_row[rows],
        word=string_codes(points["phrase"]),
        own=labels.column[label],
        is_whole=points["x"].is_null(),
        is_unknown=np.diff(labels.support.indptr)[label] == 0,
    )
    marks = pl.concat(_with_doubt(part) for part in marks.partition_by("is_whole"))
    information = result.ontology.graph.information[labels.entities]

    # A name without an entity, none of whose rare senses fits, is unknown rather than wrong: Royal Gala.
    is_doubted, is_named = pl.col("wrong") > _DOUBTED, pl.col("own") >= 0
    marks = marks.with_columns(pl.col("is_unknown") | is_doubted & ~is_named)
    wrong = marks.filter(is_doubted, is_named).select("mark", confidence="wrong")
    better = _best_guesses(evidence.guesses.join(wrong, on="mark", how="semi"), labels, information)
    mismatches = wrong.join(better, on="mark").with_columns(
        finding=pl.lit(MISMATCH), sure=pl.col("confidence") * pl.col("chance") >= _SURE
    )

    unknown = evidence.guesses.join(marks.filter("is_unknown").select("mark", "image", "word"), on="mark")
    shown = _best_guesses(_pooled(unknown), labels, information).rename({"chance": "confidence"})
    shown = shown.filter(pl.col("confidence") >= _LEAST_GUESS).with_columns(
        finding=pl.lit(UNKNOWN_WORD), sure=pl.col("confidence") >= _SURE
    )

    others = marks.remove("is_unknown").join(mismatches, on="mark", how="anti")
    senses = _other_senses(evidence.senses, others)
    columns = ("mark", "finding", "column", "confidence", "sure")
    return pl.concat(table.select(columns) for table in (senses, mismatches, shown))


def _with_doubt(marks: pl.DataFrame) -> pl.DataFrame:
    """Adds the chance that each label is `wrong`, and the `trust` that the model's odds deserve."""
    default, trust = (WHOLE_PHOTOS, _WHOLE_TRUST) if marks["is_whole"][0] else (PARTS, _PART_TRUST)
    named = marks.filter(pl.col("own") >= 0)
    fits = (named[name].drop_nans().to_numpy() for name in ("fit", "slip", "confusion"))
    calibration = calibrated(default, *fits, classes=named["own"].n_unique())
    # Each further annotator who gave the object this name would have had to make the same mistake.
    seconded = marks.select(pl.len().over("object", "own") - 1).to_series().to_numpy()
    odds = calibration.log_odds_wrong(marks["fit"].to_numpy()) + seconded * np.log(1 - calibration.shares[0])
    # Senses that the build has refused, such as a far-fetched spelling, start from even odds.
    odds -= (marks["own"] < 0).to_numpy() * logit(1 - calibration.shares[0])
    return marks.with_columns(
        wrong=pl.when("is_unknown").then(0.0).otherwise(pl.Series(expit(odds))),
        trust=trust * min(calibration.slope / WHOLE_PHOTOS.slope, 1.0),
    )


def _other_senses(senses: pl.DataFrame, marks: pl.DataFrame) -> pl.DataFrame:
    senses = senses.join(marks.select("mark", "image", "word", "own", "confidence", "trust"), on="mark")
    is_own, chance, score = pl.col("column") == pl.col("own"), pl.col("chance"), pl.col("score")
    # The mark's own confidence has the words' prior, and what its object, image and corpus add to that.
    kept = pl.when(pl.col("own") >= 0).then(pl.col("confidence").clip(0.3, 0.995)).otherwise(0)
    others = pl.when(is_own).then(0).otherwise("prior")
    prior = pl.when(is_own).then(kept).otherwise((1 - kept) * others / others.sum().over("mark"))
    senses = senses.with_columns(
        prior=prior, odds=(pl.col("trust") * (score - score.max().over("mark"))).exp()
    )
    senses = senses.select(
        "mark", "image", "word", "own", "column", "prior", "can_be", chance=pl.col("prior") * pl.col("odds")
    )
    senses = _pooled(senses.with_columns(chance / chance.sum().over("mark")))
    senses = senses.with_columns(own_chance=(chance * is_own).sum().over("mark"))
    best = senses.sort("chance", "column", descending=True).unique("mark", keep="first").remove(is_own)
    # The best sense may be no fit either: Pink Lady apples are no more the cocktail than a lady.
    best = best.filter("can_be")
    confidence = chance * (1 - pl.col("wrong"))
    enough = pl.when("is_whole").then(_SURE_SENSE * (chance + pl.col("own_chance"))).otherwise(_SURE)
    return best.join(marks.select("mark", "wrong", "is_whole"), on="mark").with_columns(
        finding=pl.lit(SENSE), confidence=confidence, sure=confidence >= enough
    )


def _pooled(options: pl.DataFrame) -> pl.DataFrame:
    """Raise the `chance` of an option that its word shows in other images more often than its `prior` says.

    A mark's chances keep their sum, which is less than 1 where its unlikely options are left out.
    """
    options = options.with_columns(
        alone="chance",
        total=pl.sum("chance").over("mark"),
        expected=pl.mean("prior").over("word", "column"),
        weight=1 / pl.col("mark").n_unique().over("word", "image"),
    )
    votes = pl.col("chance") * pl.col("weight")
    elsewhere = votes.sum().over("word", "column") - votes.sum().over("word", "column", "image")
    raised = pl.col("alone") * (1 + elsewhere.clip(0) / (_PRIOR_IMAGES * pl.col("expected")))
    for _ in range(_ROUNDS):
        options = options.with_columns(chance=raised)
        options = options.with_columns(pl.col("chance") * pl.col("total") / pl.sum("chance").over("mark"))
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
        label = labels.of_mark[summed["mark"]]
        summed = summed.filter(labels.related[label, summed["column"].to_numpy()] == 0)
    depth = labels.is_a.sum(axis=1)[summed["column"]]
    rank = pl.when(pl.col("chance") > 0.5).then(pl.Series(1 + depth)).otherwise("own")
    best = summed.sort(rank, "chance", "column", descending=True).unique("mark", keep="first")
    return best.select("mark", "column", "chance")
