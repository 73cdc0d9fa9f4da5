"""Fit the clusterer's weights, and print its F1 over pairs of marks, cross-validated by image.

Usage: python -m scripts.fit_clusterer DATA_FOLDER [--write]

The folder holds clicks.csv, centres.csv, boxes.csv and dense.csv, each beside a NAME.gold.csv of `id,object`.
`--write` replaces the shipped weights with those fitted on all images.
"""

import argparse
import json
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression

from natvocab.cluster import cluster
from natvocab.cluster.names import describe_names
from natvocab.cluster.odds import pair_odds
from natvocab.cluster.pairs import NEVER, ODDS_SCALE, WEIGHTS_FILE, Weights, fitted_weights, weights_from
from natvocab.formats import ReadOptions, read_marks
from natvocab.marks import BOX, Marks, as_arrays, in_canonical_order
from natvocab.normalize import normalize
from natvocab.normalize.readings import Candidates
from natvocab.ontology import builtin_ontology
from natvocab.settings import Settings

SETS = ("clicks", "centres", "boxes", "dense")
FOLDS = 5
# Unknown words are too rare here to fit. They weigh as much as kinship without similarity, which puts them
# between related and unrelated names.
TIED = {"doubt": "kinship"}
# Set by reasoning, at a small cost in F1: the sets have few images with two or three marks, and dense gives
# one object the names of its parts and neighbours.
PRIORS = {"beyond_reach": -4.0, "extent_gap": -3.0}
FITTED = [feature for feature in Weights._fields if feature not in TIED | PRIORS]


@dataclass(frozen=True)
class GoldSet:
    marks: Marks
    candidates: Candidates
    image: np.ndarray
    gold: np.ndarray  # -1 for a mark on no known object

    @classmethod
    def from_table(cls, table: pl.DataFrame) -> "GoldSet":
        ordered = in_canonical_order(table)
        marks, texts = as_arrays(ordered)
        return cls(
            marks,
            normalize(texts, builtin_ontology(), Settings()).candidates,
            ordered["image"].rle_id().to_numpy(),
            ordered["gold"].rank("dense").cast(pl.Int64).fill_null(-1).to_numpy(),
        )

    def objects(self, settings: Settings, weights: Weights | None = None) -> np.ndarray:
        return cluster(self.marks, self.candidates, builtin_ontology(), settings, weights=weights)

    def f1(self, objects: np.ndarray) -> float:
        def pairs(*labels: np.ndarray) -> int:
            _, sizes = np.unique(
                np.stack([self.image, *labels])[:, self.gold >= 0], axis=1, return_counts=True
            )
            return int((sizes * (sizes - 1) // 2).sum())

        return 2 * pairs(self.gold, objects) / (pairs(self.gold) + pairs(objects))


@dataclass(frozen=True)
class Pairs:
    features: np.ndarray
    is_same: np.ndarray
    fold: np.ndarray


def read_set(folder: Path, name: str) -> pl.DataFrame:
    gold = pl.read_csv(folder / f"{name}.gold.csv", infer_schema=False).rename({"object": "gold"})
    marks = read_marks([folder / f"{name}.csv"], ReadOptions()).marks
    return marks.join(gold, on="id", how="left", maintain_order="left")


def half_as_clicks(boxes: pl.DataFrame) -> pl.DataFrame:
    """No set mixes points and boxes, so simulate one: every other annotator clicks somewhere in the box."""
    across, down = np.random.default_rng(0).beta(3, 3, (2, len(boxes)))
    clicks = pl.col("annotator").rank("dense") % 2 == 0
    return boxes.with_columns(
        *(
            pl.when(clicks)
            .then(pl.col(low) + (pl.col(high) - pl.col(low)) * pl.Series(share))
            .otherwise(axis)
            .alias(axis)
            for axis, low, high, share in (("x", "x_min", "x_max", across), ("y", "y_min", "y_max", down))
        ),
        *(pl.when(~clicks).then(corner).alias(corner) for corner in BOX),
    )


def with_ties(values: dict[str, float]) -> dict[str, float]:
    return values | {tied: values[source] for tied, source in TIED.items() if source in values}


def labelled_pairs(data: GoldSet) -> Pairs:
    """The odds are linear in the weights, so a weight of 1 reads one feature from the product's own code."""
    ontology, marks = builtin_ontology(), data.marks
    names = describe_names(data.candidates, ontology)
    scratch = np.full(len(names.name), -1, np.int32), np.full(len(ontology.entities), -1, np.int32)
    probes = [weights_from(with_ties({feature: 1.0})) for feature in FITTED]
    features, is_same, fold = [], [], []
    for image, (first, stop) in enumerate(pairwise(marks.image_starts)):
        columns = marks.box[first:stop], marks.annotator[first:stop], marks.reading[first:stop]
        odds = np.stack([pair_odds(*columns, names, ontology.graph, probe, *scratch) for probe in probes], -1)
        gold = data.gold[first:stop]
        ours, theirs = np.nonzero(np.triu(odds[:, : len(gold), 0] != NEVER) & np.outer(gold >= 0, gold >= 0))
        features.append(odds[ours, theirs] / ODDS_SCALE)
        is_same.append(gold[ours] == gold[theirs])
        fold.append(np.full(len(ours), image % FOLDS))
    return Pairs(*map(np.concatenate, (features, is_same, fold)))


def fit(sets: list[Pairs], held_out: int | None = None) -> dict[str, float]:
    """Logistic regression in which each set's true pairs weigh the same in all."""
    features, is_same, importance = [], [], []
    for pairs in sets:
        kept = pairs.fold != held_out
        features.append(pairs.features[kept])
        is_same.append(pairs.is_same[kept])
        importance.append(np.full(kept.sum(), 10_000 / pairs.is_same[kept].sum()))
    model = LogisticRegression(fit_intercept=False, solver="newton-cholesky")
    model.fit(np.concatenate(features).astype(float), np.concatenate(is_same), np.concatenate(importance))
    return with_ties(dict(zip(FITTED, model.coef_[0].round(2).tolist(), strict=True))) | PRIORS


def report(folder: Path, *, write: bool = False) -> None:
    tables = {name: read_set(folder, name) for name in SETS}
    tables["mixed (simulated)"] = half_as_clicks(tables["boxes"])
    sets = {name: GoldSet.from_table(table) for name, table in tables.items()}
    pairs = [labelled_pairs(data) for data in sets.values()]
    if write:
        WEIGHTS_FILE.write_text(json.dumps(fit(pairs), indent=2) + "\n", encoding="utf-8")
    folds = [weights_from(fit(pairs, held_out=fold)) for fold in range(FOLDS)]

    print(f"{'F1':18} {'Eq. 1':>6} {'cross-validated':>16} {'shipped':>8}")
    for name, data in sets.items():
        held_out = np.choose(data.image % FOLDS, [data.objects(Settings(), weights) for weights in folds])
        paper, shipped = data.objects(Settings(method="paper")), data.objects(Settings(), fitted_weights())
        print(f"{name:18} {data.f1(paper):6.3f} {data.f1(held_out):16.3f} {data.f1(shipped):8.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()

    report(arguments.folder, write=arguments.write)


if __name__ == "__main__":
    main()
