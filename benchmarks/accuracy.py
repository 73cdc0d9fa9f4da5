"""Every accuracy figure in one table, beside the baselines, with an ablation.

Usage: python -m benchmarks.accuracy DATA_FOLDER

The baseline script is looked for beside the data folder, at baseline/pipeline.py.
"""

import argparse
import importlib.util
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

import natvocab
from benchmarks import wording
from natvocab.disambiguate import model
from natvocab.settings import Settings
from scripts import fit_clusterer, fit_ranker
from scripts.fit_ranker import SETS, accuracy, held_out_answers, own_corpora, public_corpora, when_sure

PHRASES: dict[str, tuple[str, ...]] = {"phrases.csv": ("phrases",)}  # measured, and never fitted on

TARGETS = {
    "manynames-common": 0.93,
    "manynames-tail": 0.81,
    "scenes": 0.90,
    "things": 0.86,
    "names": 0.87,
    "typos": 0.85,
    "phrases": 0.95,
}
ABLATIONS = {
    "no scene": slice(model.SCENE_KIND, None),
    "no object": slice(model.REPEATED, model.SCENE_KIND),
    "no embeddings": [model.SIMILAR, model.SCENE_SIMILAR, model.SCENE_NEAREST],
    "no context": slice(model.REPEATED, None),
}


def baseline(folder: Path, method: str) -> dict[str, float]:
    answers = []
    with tempfile.TemporaryDirectory() as scratch:
        for source, names in SETS.items():
            out = Path(scratch) / "points.csv"
            script = folder.parent / "baseline" / "pipeline.py"
            subprocess.run([sys.executable, "-B", script, method, folder / source, out], check=True)
            found = pl.read_csv(out, infer_schema=False).select("id", found="entity")
            for name in names:
                gold = pl.read_csv(folder / f"{name}.gold.csv").join(found, on="id", how="left")
                right = pl.col("entity").str.split(" ").list.contains(pl.col("found").fill_null("none"))
                answers.append(gold.select(set=pl.lit(name), right=right))
    return accuracy(pl.concat(answers))


def shipped(folder: Path, settings: Settings) -> dict[str, float]:
    return accuracy(
        pl.concat(corpus.answers() for corpus in public_corpora(folder, settings, SETS | PHRASES))
    )


def without(fitted: model.Model, features: slice | list[int]) -> model.Model:
    weights = fitted.weights.copy()
    weights[features] = 0
    if isinstance(features, slice) and features.start == model.REPEATED:
        weights[model.SLIP] = -100  # a slip is read from the object too
    return replace(fitted, weights=weights)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder

    fitted_on = public_corpora(folder, Settings()) + own_corpora(Settings())
    choices = [corpus.choices() for corpus in fitted_on]
    models = [fit_ranker.fit(fitted_on, choices, fold) for fold in range(fit_ranker.FOLDS)]
    corpora = fitted_on + public_corpora(folder, Settings(), PHRASES)
    answers = held_out_answers(corpora, models)
    rows = {
        "baseline: first sense": baseline(folder, "first-sense"),
        "baseline: paper": baseline(folder, "paper"),
        "--method paper": shipped(folder, Settings(method="paper")),
        "default, cross-validated": accuracy(answers),
        "  right from 0.9": when_sure(answers),
        "target": TARGETS,
        **{
            f"  {name}": accuracy(held_out_answers(corpora, [without(fitted, features) for fitted in models]))
            for name, features in ABLATIONS.items()
        },
        "default, as shipped": shipped(folder, Settings()),
    }
    if importlib.util.find_spec("en_core_web_sm"):
        rows["  with --tagger spacy"] = shipped(folder, Settings(tagger="spacy"))
    names = [*TARGETS, "own domains", "own scenes"]
    print(f"{'Meaning':26}", *(f"{name.removeprefix('manynames-'):>11}" for name in names))
    for title, shares in rows.items():
        print(f"{title:26}", *(f"{shares.get(name, np.nan):11.3f}" for name in names))

    public = answers.filter(pl.col("set").is_in(list(TARGETS)))
    print("\nConfidence     share    right")
    for low, high in ((0, 0.5), (0.5, 0.7), (0.7, 0.9), (0.9, np.inf)):
        band = public.filter(pl.col("confidence").is_between(low, high, closed="left"))
        print(f"{low:.1f} to {min(high, 1):.1f}  {len(band) / len(public):8.3f} {band['right'].mean():8.3f}")
    typed = natvocab.build(folder / "manynames.csv.gz").points.filter(pl.col("text").str.strip_chars() != "")
    print(f"\nManyNames' typed answers with an entity: {typed['entity'].is_not_null().mean():.4f}\n")
    wording.report()
    if importlib.util.find_spec("en_core_web_sm"):
        print("\nWith --tagger spacy")
        wording.report(("phrases",), "spacy")
    print()
    fit_clusterer.report(folder)


if __name__ == "__main__":
    main()
