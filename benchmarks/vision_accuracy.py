"""Accuracy of refinement on grocery.tar and of zero-shot learning on tiny-imagenet.tar.

Usage: python -m benchmarks.vision_accuracy grocery|zero-shot DATA_FOLDER [--method paper] [--vocabulary FILE]
"""

import argparse
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import natvocab
from natvocab.vision import IMAGE_MODELS
from natvocab.vision.embedder import Embedder
from natvocab.vision.refinement import refine
from natvocab.vision.sources import ImageSources
from natvocab.vision.zero_shot import Study


def marks_of(photos: list[Path], texts: list[str]) -> pl.DataFrame:
    names = ["/".join(photo.parts[-4:]) for photo in photos]
    return pl.DataFrame(
        {"id": names, "image": names, "annotator": "a", "text": texts, "image_uri": map(str, photos)}
    )


def grocery(folder: Path, embedder: Embedder, options: argparse.Namespace) -> None:
    """Training photos are typed with their variety, and test photos with its parent."""
    photos = sorted(folder.glob("*/*/*/*.jpg"))
    split, parent, child = (np.array([photo.parts[level] for photo in photos]) for level in (-4, -3, -2))
    kinds = {**dict.fromkeys(parent.tolist()), **dict(zip(child.tolist(), parent.tolist(), strict=True))}
    ontology = pl.DataFrame({"entity": list(kinds), "name": list(kinds), "parent": list(kinds.values())})
    is_test = split == "test"

    def suggestions(is_used: np.ndarray, called: np.ndarray = parent) -> pl.DataFrame:
        marks = marks_of(photos, np.where(is_test, called, child).tolist()).filter(is_used)
        table = refine(natvocab.build(marks, ontology=ontology, method=options.method), embedder).table
        return table.with_columns(truth=pl.col("id").str.split("/").list.get(2))

    table = suggestions(np.ones(len(photos), bool))
    is_right = pl.col("suggested") == pl.col("truth")
    print(
        table.select(
            test_photos=is_test.sum(),
            accuracy=is_right.sum() / is_test.sum(),
            accepted=pl.sum("accepted") / is_test.sum(),
            precision=is_right.filter("accepted").mean(),
        )
    )
    parents, place = np.unique(parent, return_inverse=True)
    miscalled = suggestions(np.ones(len(photos), bool), np.roll(parents, 1)[place])
    print(f"Declined when the photo is typed with another parent: {1 - miscalled['accepted'].mean():.3f}")
    untaught = []
    for turn in range(3):
        missing = [str(np.unique(child[parent == name])[turn]) for name in parents]
        untaught.append(
            suggestions(is_test | ~np.isin(child, missing)).filter(pl.col("truth").is_in(missing))
        )
    print(
        f"Declined when the photo's variety has no examples: {1 - pl.concat(untaught)['accepted'].mean():.3f}"
    )


def zero_shot(folder: Path, embedder: Embedder, options: argparse.Namespace) -> None:
    """Every fourth id in sorted order is unseen."""
    photos = sorted(folder.glob("*/*.jpg"))
    labels = [photo.parent.name for photo in photos]
    ids = sorted(set(labels))
    pins = pl.DataFrame({"text": ids, "entity": ids})
    marks = marks_of(photos, labels)

    def study(rows: pl.DataFrame) -> Study:
        return Study(natvocab.build(rows, overrides=pins, method=options.method), embedder)

    unseen = pl.DataFrame({"entity": ids[options.first_unseen :: 4]})
    print(study(marks).compare(unseen=unseen, vocabulary=options.vocabulary))

    # A model could reach any figure among all classes by shunning the seen ones, so score those too.
    seen = marks.filter(~pl.col("text").is_in(unseen["entity"].implode()))
    is_held = pl.int_range(pl.len()) % 4 == 0
    model = study(seen.filter(~is_held)).train()
    best = study(seen.filter(is_held)).predict(model, names=ids).join(seen, on="id")
    ranks = best.filter(pl.col("class") == pl.col("text"))["rank"]
    hits = [f"hit@{k} {(ranks <= k).sum() / best['id'].n_unique():.3f}" for k in (1, 5)]
    print("A held-out quarter of the seen classes' photos, among all classes:", *hits)


def main() -> None:
    benchmarks = {"grocery": ("grocery.tar", grocery), "zero-shot": ("tiny-imagenet.tar", zero_shot)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("data", type=Path)
    parser.add_argument("--method", choices=IMAGE_MODELS, default="default")
    parser.add_argument(
        "--vocabulary", type=Path, help="zero-shot: also train on labels cast to these classes"
    )
    parser.add_argument("--first-unseen", type=int, choices=range(4), default=0)
    options = parser.parse_args()
    archive, run = benchmarks[options.benchmark]
    with tempfile.TemporaryDirectory() as folder, tarfile.open(options.data / archive) as photos:
        photos.extractall(folder, filter="data")
        with Embedder(ImageSources([folder]), model=IMAGE_MODELS[options.method]) as embedder:
            run(Path(folder), embedder, options)


if __name__ == "__main__":
    main()
