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
from natvocab.vision.zero_shot.model import ZeroShotModel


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

    def suggestions(is_used: np.ndarray, called: np.ndarray = parent, **given: pl.DataFrame) -> pl.DataFrame:
        marks = marks_of(photos, np.where(is_test, called, child).tolist()).filter(is_used)
        result = natvocab.build(marks, method=options.method, **{"ontology": ontology} | given)
        return refine(result, embedder).table.with_columns(truth=pl.col("id").str.split("/").list.get(2))

    is_right = pl.col("suggested") == pl.col("truth")
    figures = {
        "accuracy": is_right.mean(),
        "accepted": pl.mean("accepted"),
        "precision": is_right.filter("accepted").mean(),
    }
    table = suggestions(np.ones(len(photos), bool))
    assert len(table) == is_test.sum()
    print(table.select(test_photos=pl.len(), **figures))
    parents, place = np.unique(parent, return_inverse=True)
    miscalled = suggestions(np.ones(len(photos), bool), np.roll(parents, 1)[place])
    print(f"Declined when the photo is typed with another parent: {1 - miscalled['accepted'].mean():.3f}")

    untaught = []
    for turn in range(3):
        missing = [str(np.unique(child[parent == name])[turn]) for name in parents]
        cases = {
            "nowhere": {"ontology": ontology.remove(pl.col("entity").is_in(missing))},
            "in the ontology": {},
            "in the class list": {"classes": ontology},
        }
        for named, given in cases.items():
            table = suggestions(is_test | ~np.isin(child, missing), **given)
            untaught.append(
                table.with_columns(has_examples=~pl.col("truth").is_in(missing), named=pl.lit(named))
            )
    print("When one variety of each parent has no examples:")
    by_case = pl.concat(untaught).group_by("named", "has_examples", maintain_order=True)
    print(by_case.agg(**figures, declined=1 - pl.mean("accepted")))
    print("With the class list and no examples at all:")
    print(suggestions(is_test, classes=ontology).select(**figures))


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

    is_seen, is_held = ~pl.col("text").is_in(unseen["entity"].implode()), pl.int_range(pl.len()) % 4 == 0

    def report(title: str, rows: pl.DataFrame, model: ZeroShotModel | None, among: list[str]) -> None:
        best = study(rows).predict(model, names=among).join(rows, on="id")
        for (was_seen,), some in best.group_by(is_seen.alias("seen"), maintain_order=True):
            ranks = some.filter(pl.col("class") == pl.col("text"))["rank"]
            hits = [f"hit@{k} {(ranks <= k).sum() / some['id'].n_unique():.3f}" for k in (1, 5)]
            print(f"{title}, {'seen' if was_seen else 'unseen'} classes among {len(among)}:", *hits)

    # A model could reach any figure among all classes by shunning the seen ones, so score those too.
    model = study(marks.filter(is_seen, ~is_held)).train()
    report("A held-out quarter of the photos", marks.filter(is_seen, is_held), model, ids)
    report("A held-out quarter, with all classes in one request", marks.filter(is_held), model, ids)
    if embedder.reads_text:
        for among in (unseen["entity"].to_list(), ids):
            report("With no training", marks.remove(is_seen), None, among)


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
