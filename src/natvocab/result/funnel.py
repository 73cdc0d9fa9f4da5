"""NV Table 1: how many answers have one meaning after each step."""

import polars as pl

from natvocab.disambiguate import Reason
from natvocab.normalize import NO_ENTITY
from natvocab.result.points import Answers

# Each step, with the reasons that it gives. Overrides stand for the paper's manual annotation.
_STEPS = {
    "matching": [Reason.ONLY_SENSE],
    "disambiguation": [Reason.OBJECT, Reason.SCENE, Reason.SLIP, Reason.CORPUS, Reason.CO_OCCURRENCE],
    "unrecognized": [Reason.DISCOVERED],
    "ambiguous": [Reason.USUAL_SENSE, Reason.MOST_GENERAL, Reason.EXACT_NAME, Reason.OVERRIDE],
}
_UNRECOGNIZED = [Reason.DISCOVERED, Reason.UNKNOWN_WORD, Reason.OTHER_LANGUAGE]


def funnel_table(answers: Answers) -> pl.DataFrame:
    """Shares, from 0 to 1, are of the marks that are answers and that nobody pinned to none."""
    entity, reason = pl.col("entity"), pl.col("reason")
    counts = (
        pl.DataFrame({"entity": answers.entity, "reason": answers.reason}).group_by("entity", "reason").len()
    )
    counts = counts.filter(reason != Reason.NO_ANSWER, (reason != Reason.OVERRIDE) | (entity != NO_ENTITY))
    total = max(int(counts["len"].sum()), 1)
    rows, done = [], []
    for step, reasons in _STEPS.items():
        done += [int(reason) for reason in reasons]
        settled = counts.filter(reason.is_in(done))
        points = int(settled["len"].sum())
        lost = int(counts.filter(reason.is_in([int(r) for r in _UNRECOGNIZED if r not in done]))["len"].sum())
        rows.append(
            {
                "step": step,
                "unambiguous": round(points / total, 5),
                "ambiguous": round((int(counts["len"].sum()) - points - lost) / total, 5),
                "unrecognized": round(lost / total, 5),
                "points": points,
                "classes": settled["entity"].n_unique(),
            }
        )
    return pl.DataFrame(rows)
