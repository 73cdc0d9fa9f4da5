"""Fit the scorer that casts strings to a class list, and report its held-out accuracy.

Usage: python -m scripts.fit_caster DATA_FOLDER [--write]

It learns from `kitchen` and `rooms` in the data folder, and from curation/casts.txt.
"""

import argparse
import json
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

import natvocab
from natvocab.classes.casting import Caster, Word
from natvocab.classes.casting.evidence import FEATURES, NO_ALIAS
from natvocab.classes.casting.scorer import MODEL_FILE, Scorer
from natvocab.classes.casting.senses import ancestors
from natvocab.classes.casting.terms import Name
from natvocab.classes.model import ClassList
from natvocab.ontology import builtin_ontology
from natvocab.ontology.graph import VECTOR_SCALE
from natvocab.ontology.lexicon import Role
from natvocab.ontology.word_vectors import word_vectors

CASES = Path(__file__).parents[1] / "curation" / "casts.txt"
PUBLISHED = ("kitchen", "rooms")
FOLDS = 5
DRAWN_LISTS, DRAWN_CASES = 50, 50
SYNONYMS = 0.72  # words so alike may well be one class, whatever the tree says

NETWORKS, UNITS = 3, 16  # the mean of several small networks is one wider network
STEPS, RATE, DECAY = 200, 0.02, 2e-3


def read_alone(texts: Sequence[str]) -> pl.DataFrame:
    return natvocab.map_names(texts).select("text", "entity", "confidence")


@dataclass(eq=False)
class Task:
    """A list, and `cases` with `text`, `entity`, `confidence`, `fold` and the right `class`, or null."""

    name: str
    classes: ClassList
    cases: pl.DataFrame

    @cached_property
    def examples(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Of the cases that no rule settles: features, filled slots, the right slot or none, folds."""
        ontology = builtin_ontology()
        caster, entity = Caster(self.classes, ontology), ontology.rows(self.cases["entity"])
        cut = list(map(caster.by_rule, map(Word, self.cases["text"], entity.tolist())))
        left = [place for place, name in enumerate(cut) if isinstance(name, Name)]
        shortlists, features = caster.matcher.shortlists([cut[place] for place in left], entity[left])
        right = self.cases["class"].gather(left).to_numpy()
        is_right = (np.array(caster.alias_names, object)[shortlists] == right[:, None]) & (
            shortlists != NO_ALIAS
        )
        # Where the right class is not on the shortlist, no class is the best answer left.
        target = np.column_stack([is_right, ~is_right.any(axis=1)])
        return features, shortlists != NO_ALIAS, target, self.cases["fold"].gather(left).to_numpy()

    def answers(self, scorer: Scorer | None, fold: int | None = None) -> pl.DataFrame:
        cases = self.cases if fold is None else self.cases.filter(fold=fold)
        casts = Caster(self.classes, builtin_ontology(), scorer).cast(cases)
        right = pl.col("class").eq_missing(pl.col("cast_name"))
        return cases.hstack(casts).with_columns(task=pl.lit(self.name), right=right)


def published(folder: Path, name: str) -> Task:
    """As a build reads it, in folds by string."""
    gold = pl.read_csv(folder / f"{name}.gold.csv")
    cases = natvocab.build(folder / f"{name}.csv").points.join(gold, on="id")
    fold = pl.Series([zlib.crc32(one.encode()) % FOLDS for one in cases["text"]])
    names = (folder / f"{name}.classes.txt").read_text(encoding="utf-8").splitlines()
    return Task(
        name, natvocab.read_classes(names), cases.select("text", "entity", "confidence", "class", fold=fold)
    )


def labelled() -> Iterator[Task]:
    """The lists of curation/casts.txt. All the cases of one list share a fold."""
    for number, block in enumerate(CASES.read_text(encoding="utf-8").split("\n= ")[1:]):
        title, *lines = block.strip().splitlines()
        names, cases = [], {}
        for line in lines:
            name, _, texts = line.partition(": ")
            names += [] if name == "(none)" else name.split(", ")
            cases |= dict.fromkeys(filter(None, texts.split(", ")), None if name == "(none)" else name)
        words = read_alone(list(cases))
        yield Task(
            title,
            natvocab.read_classes(names),
            words.with_columns(pl.Series("class", cases.values()), fold=pl.lit(number % FOLDS, pl.Int64)),
        )


def drawn() -> Iterator[Task]:
    """Random lists of everyday things, with words near them that the tree labels.

    They teach what the published lists cannot, since those file every string: that goat is not sheep.
    """
    ontology, random = builtin_ontology(), np.random.default_rng(0)
    words = ontology.words.filter(
        pl.col("cost") <= 110, pl.col("penalties").list.first() <= 3, pl.col("spaced").is_null()
    )
    entity = words["entities"].list.first().to_numpy()
    vectors = word_vectors().vectors[word_vectors().rows(words["word"])] / np.float32(VECTOR_SCALE)
    is_everyday = (words["roles"] & Role.EVERYDAY != 0).to_numpy()
    everyday = np.flatnonzero(is_everyday & (ontology.graph.information[entity] > 0.55))

    def some(rows: np.ndarray, count: int, log_weights: np.ndarray) -> np.ndarray:
        return rows[np.argsort(-log_weights - random.gumbel(size=len(rows)))[:count]]

    for number in range(DRAWN_LISTS):
        size, focus = [(8, 14), (15, 10), (30, 7), (60, 3), (100, 0)][number // FOLDS % 5]
        listed = some(everyday, size, focus * vectors[everyday] @ vectors[random.choice(everyday)])
        listed = listed[np.unique(entity[listed], return_index=True)[1]]
        nearness = (vectors @ vectors[listed].T).max(axis=1)
        classes = natvocab.read_classes(words["word"].gather(listed).to_list())
        names = dict(zip(entity[listed].tolist(), classes.rows["name"], strict=True))
        cases = {}
        for row in some(np.arange(len(words)), DRAWN_CASES, 7 * nearness + 1.5 * is_everyday).tolist():
            above = ancestors(ontology.graph, entity[row]) & names.keys()
            if len(above) == 1 or (not above and nearness[row] < SYNONYMS):
                cases[words["word"][row]] = names[above.pop()] if above else None
        labels = pl.Series("class", cases.values(), pl.String)
        read = read_alone(list(cases)).with_columns(labels, fold=pl.lit(number % FOLDS, pl.Int64))
        yield Task("drawn", classes, read)


def fit(tasks: Sequence[Task], left_out: int | None = None) -> Scorer:
    """Maximum likelihood with weight decay, by Adam."""
    features, is_filled, target, fold = map(
        np.concatenate, zip(*(task.examples for task in tasks), strict=True)
    )
    features, is_filled, target = (values[fold != left_out] for values in (features, is_filled, target))
    flat = features.reshape(-1, len(FEATURES))
    mean, spread = flat.mean(axis=0), np.maximum(flat.std(axis=0), 0.2)
    flat = (flat - mean) / spread
    networks = [_network(flat, is_filled, target, np.random.default_rng(seed)) for seed in range(NETWORKS)]
    weights, offsets, output, bias = (np.concatenate(part, axis=-1) for part in zip(*networks, strict=True))
    weights /= spread[:, None]
    return Scorer(weights, offsets - mean @ weights, output / NETWORKS, float(bias.mean()))


def _network(
    flat: np.ndarray, is_filled: np.ndarray, target: np.ndarray, random: np.random.Generator
) -> list[np.ndarray]:
    shapes = (len(FEATURES), UNITS), UNITS, UNITS, 1
    weights, offsets, output, bias = values = [
        random.normal(0, 0.1, one).astype(np.float32) for one in shapes
    ]
    means, squares = ([np.zeros_like(value) for value in values] for _ in range(2))
    for step in range(1, STEPS + 1):
        hidden = np.maximum(flat @ weights + offsets, 0)
        odds = np.exp(np.clip(hidden @ output + bias, -20, 30)).reshape(is_filled.shape) * is_filled
        error = (odds / (1 + odds.sum(axis=1, keepdims=True)) - target[:, :-1]).ravel() / len(target)
        back = (hidden > 0) * error[:, None]
        slopes = (
            flat.T @ back * output + DECAY * weights,
            back.sum(axis=0) * output,
            error @ hidden + DECAY * output,
            error.sum(),
        )
        for value, slope, mean, square in zip(values, slopes, means, squares, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            value -= RATE * (mean / (1 - 0.9**step)) / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
            value[np.abs(value) < 1e-6] = 0  # smaller numbers make the processor crawl
    return values


def held_out(tasks: Sequence[Task]) -> pl.DataFrame:
    scorers = [fit(tasks, fold) for fold in range(FOLDS)]
    return pl.concat(
        task.answers(scorers[fold], fold)
        for task in tasks
        if task.name != "drawn"
        for fold in task.cases["fold"].unique()
    )


def all_tasks(folder: Path) -> list[Task]:
    return [*(published(folder, name) for name in PUBLISHED), *labelled(), *drawn()]


def accuracy(answers: pl.DataFrame) -> dict[str, float]:
    is_own, is_covered = ~pl.col("task").is_in([*PUBLISHED, "drawn"]), pl.col("class").is_not_null()
    groups = {name: pl.col("task") == name for name in PUBLISHED}
    groups |= {"covered": is_own & is_covered, "uncovered": is_own & ~is_covered}
    return {name: answers.filter(rows)["right"].mean() for name, rows in groups.items()}


def write(scorer: Scorer) -> None:
    def line(values: np.ndarray) -> str:
        return json.dumps(values.astype(float).round(4).tolist())

    weights = ",\n".join(
        f'    "{name}": {line(row)}' for name, row in zip(FEATURES, scorer.weights, strict=True)
    )
    MODEL_FILE.write_text(
        f'{{\n  "weights": {{\n{weights}\n  }},\n  "offsets": {line(scorer.offsets)},\n'
        f'  "output": {line(scorer.output)},\n  "bias": {scorer.bias:.4f}\n}}\n',
        encoding="utf-8",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--write", action="store_true", help="Replace the shipped scorer.")
    arguments = parser.parse_args()
    tasks = all_tasks(arguments.folder)
    print(*(f"{name} {share:.3f}" for name, share in accuracy(held_out(tasks)).items()), sep="\n")
    if arguments.write:
        write(fit(tasks))


if __name__ == "__main__":
    main()
