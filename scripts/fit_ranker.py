"""Fit the ranker's weights and its calibration, and print accuracy cross-validated by string.

Usage: python -m scripts.fit_ranker DATA_FOLDER [--write]

The folder holds the inputs of SETS, and for each set a NAME.gold.csv of `id,entity`.
`--write` replaces the shipped model with the one fitted on all points.
"""

import argparse
import json
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl
from scipy.optimize import minimize
from scipy.special import expit, logit, logsumexp

from natvocab.disambiguate import Reason, ranker, resolve, weigh
from natvocab.disambiguate.context import prior_senses
from natvocab.disambiguate.model import FEATURES, MODEL_FILE, Model
from natvocab.formats import ReadOptions, read_marks
from natvocab.normalize import Match
from natvocab.ontology import builtin_ontology
from natvocab.ontology.lexicon import word_key
from natvocab.pipeline import find_objects
from natvocab.result.points import final_meanings
from natvocab.settings import Settings
from scripts.labelled import collections

SETS = {
    "manynames.csv.gz": ("manynames-common", "manynames-tail"),
    "scenes.csv": ("scenes",),
    "things.csv": ("things",),
    "names.csv": ("names",),
    "typos.csv": ("typos",),
}
FOLDS = 5

# Gold is scarce, so each weight is drawn toward a plausible value. `prior` stays at 1, since the corpus
# step mixes priors with posteriors; the gold has no brands, so it says nothing of `none` and `repeated`.
EXPECTED = dict(zip(FEATURES, (1, 0, 0, 2, 1, 1, 1, 1, 1, 3, 2, 8, 6, 4), strict=True))
HELD = ("prior", "none", "repeated")
PULL = 0.5
CALIBRATED = (Match.WHOLE, Match.HEAD, Match.RESPELLED)


class Corpus:
    """One input, read and clustered once, with its gold points."""

    def __init__(self, source: Path | pl.DataFrame, gold: pl.DataFrame, settings: Settings) -> None:
        """`gold` has `id`, `set` and a list of the ids that are `accepted`."""
        self.ontology, self.settings = builtin_ontology(), settings
        found = find_objects(read_marks([source], ReadOptions()).marks, self.ontology, settings)
        self.table, self.marks = found.table, found.marks
        self.readings, self.objects = found.readings, found.objects
        gold = gold.join(
            self.table.select("id", "text").with_row_index("mark"), on="id", maintain_order="left"
        )
        folds = [zlib.crc32(word_key(text).encode()) % FOLDS for text in gold["text"]]
        self.gold = gold.with_columns(fold=pl.Series(folds))

    def answers(self, model: Model | None = None) -> pl.DataFrame:
        """The gold points as the whole method answers them."""
        weighing = weigh(self.marks, self.objects, self.readings, self.ontology, self.settings, model=model)
        meanings = resolve(weighing.evidence(), self.ontology, self.settings, model=model)
        marks = self.gold["mark"]
        verdicts = weighing.verdicts[marks]
        answers = final_meanings(verdicts, meanings, self.ontology, None)
        return self.gold.with_columns(
            right=pl.col("accepted").list.contains(
                self.ontology.column("wordnet", answers.entity).fill_null("none")
            ),
            confidence=answers.confidence,
            reason=answers.reason,
            match=np.where(answers.reason == Reason.SLIP, Match.RESPELLED, verdicts["match"]),
        )

    def choices(self) -> "Choices":
        candidates, graph = self.readings.candidates, self.ontology.graph
        marks, unweighted = self.gold["mark"].to_numpy().astype(np.int64), np.zeros(len(FEATURES))
        senses = prior_senses(candidates, graph)
        _, trace = ranker.score(self.marks, self.objects, candidates, senses, graph, unweighted, traced=marks)
        offered = np.arange(trace.options.shape[1]) < trace.offered[:, None]
        ids = self.ontology.column("wordnet", trace.options.ravel()).fill_null("none").to_numpy()
        accepted = [
            np.isin(row, gold)
            for row, gold in zip(ids.reshape(offered.shape), self.gold["accepted"].to_list(), strict=True)
        ]
        return Choices(trace.features, offered, offered & accepted, self.gold["fold"].to_numpy())


def public_corpora(folder: Path, settings: Settings, sets: dict[str, tuple[str, ...]] = SETS) -> list[Corpus]:
    def gold(name: str) -> pl.DataFrame:
        rows = pl.read_csv(folder / f"{name}.gold.csv")
        return rows.select("id", set=pl.lit(name), accepted=pl.col("entity").str.split(" "))

    return [Corpus(folder / source, pl.concat(map(gold, names)), settings) for source, names in sets.items()]


def own_corpora(settings: Settings) -> list[Corpus]:
    """The public sets have no unknown words and hardly a scene that matters, so these are fitted on too."""
    return [
        Corpus(
            marks.drop("section", "gold"),
            marks.drop_nulls("gold").select("id", set=pl.lit(f"own {name}"), accepted="gold"),
            settings,
        )
        for name in ("unknown", "domains", "scenes")
        for marks in collections(name)
    ]


@dataclass(frozen=True)
class Choices:
    """For each gold point, its options' features, which options exist, and which are right."""

    features: np.ndarray
    offered: np.ndarray
    right: np.ndarray
    fold: np.ndarray


def fit_weights(sets: list[Choices], held_out: int | None) -> np.ndarray:
    kept = [(choices, (choices.fold != held_out) & choices.right.any(axis=1)) for choices in sets]
    features, offered, right = (
        np.concatenate([getattr(choices, name)[rows] for choices, rows in kept])
        for name in ("features", "offered", "right")
    )
    expected = np.array(list(EXPECTED.values()), float)

    def loss(weights: np.ndarray) -> float:
        scores = features @ weights
        surprise = logsumexp(scores, axis=1, b=offered) - logsumexp(scores, axis=1, b=right)
        return float(surprise.sum() + PULL * ((weights - expected) ** 2 / np.maximum(expected, 1)).sum())

    bounds = [
        (value, value) if name in HELD else (None if name == "slip" else 0, None)
        for name, value in EXPECTED.items()
    ]
    return np.round(minimize(loss, expected, bounds=bounds).x, 2)


def calibrated(weights: np.ndarray, corpora: list[Corpus], held_out: int | None) -> Model:
    raw = Model(weights, 1.0, np.zeros(len(Match)))
    answers = pl.concat(corpus.answers(raw) for corpus in corpora).filter(
        pl.col("fold").ne_missing(held_out), pl.col("confidence") > 0, pl.col("reason") != Reason.DISCOVERED
    )
    match, right = answers["match"].to_numpy(), answers["right"].to_numpy()
    is_unaided = (answers["reason"] == Reason.USUAL_SENSE).to_numpy()
    design = np.column_stack(
        [logit(answers["confidence"].to_numpy()), is_unaided, *(match == kind for kind in CALIBRATED)]
    )

    def loss(parameters: np.ndarray) -> float:
        chance = expit(design @ parameters)
        return float(-np.log(np.where(right, chance, 1 - chance)).sum() + PULL * (parameters**2).sum())

    slope, unaided, *fitted = np.round(minimize(loss, np.zeros(design.shape[1])).x, 2)
    offsets = np.full(len(Match), fitted[-1])  # an unknown word that context reads is a respelling
    offsets[list(CALIBRATED)] = fitted
    offsets[Match.CUSTOM] = max(fitted) + 1  # the user has said what it means
    return replace(raw, slope=float(slope), offsets=offsets, unaided=float(unaided))


def fit(corpora: list[Corpus], choices: list[Choices], held_out: int | None = None) -> Model:
    return calibrated(fit_weights(choices, held_out), corpora, held_out)


def held_out_answers(corpora: list[Corpus], models: list[Model]) -> pl.DataFrame:
    """Each gold point as answered by the model that was fitted without its fold."""
    return pl.concat(
        corpus.answers(model).filter(pl.col("fold") == fold)
        for fold, model in enumerate(models)
        for corpus in corpora
    )


def accuracy(answers: pl.DataFrame) -> dict[str, float]:
    return dict(answers.group_by("set", maintain_order=True).agg(pl.mean("right")).iter_rows())


def when_sure(answers: pl.DataFrame) -> dict[str, float]:
    return accuracy(answers.filter(pl.col("confidence") >= 0.9))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()

    corpora = public_corpora(arguments.folder, Settings()) + own_corpora(Settings())
    choices = [corpus.choices() for corpus in corpora]
    if arguments.write:
        model = fit(corpora, choices)
        content = {
            "weights": dict(zip(FEATURES, model.weights.tolist(), strict=True)),
            "slope": model.slope,
            "offsets": {match.name.lower(): round(float(model.offsets[match]), 2) for match in Match},
            "unaided": model.unaided,
        }
        MODEL_FILE.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")
    answers = held_out_answers(corpora, [fit(corpora, choices, fold) for fold in range(FOLDS)])
    for name, share in accuracy(answers).items():
        print(f"{name:18} {share:.3f}, and from confidence 0.9 {when_sure(answers).get(name, np.nan):.3f}")
    sure = answers.filter(pl.col("confidence") >= 0.9)
    print(f"confidence from 0.9: {len(sure) / len(answers):.3f} of points, {sure['right'].mean():.3f} right")


if __name__ == "__main__":
    main()
