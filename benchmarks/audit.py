"""How well `audit` settles senses, finds planted errors, and leaves right labels alone.

Usage: python -m benchmarks.audit DATA_FOLDER [CASE...] [--half development|test]

Every setting was chosen on the development half: the homonyms whose word has an even CRC-32, grocery's
training photos, and the first, third and so on of Tiny ImageNet's ids and of the scenes.
"""

import argparse
import tarfile
import tempfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

import natvocab
from natvocab.marks import BOX
from natvocab.ontology import builtin_ontology
from natvocab.ontology.graph import NO_PARENT, is_a, shared_information
from natvocab.vision import IMAGE_MODELS
from natvocab.vision.audit import audit
from natvocab.vision.embedder import Embedder
from natvocab.vision.sources import ImageSources

HALVES = ("development", "test")
SEEDS = range(3)
IS_MISMATCH = pl.col("finding") == "mismatch"


@dataclass
class Bench:
    """Its tables of marks have the right entity as `truth`, where that is known."""

    data: Path
    folder: Path
    embedder: Embedder
    half: str | None = None

    def unpacked(self, name: str) -> Path:
        if not (self.folder / name).exists():
            with tarfile.open(self.data / f"{name}.tar") as photos:
                photos.extractall(self.folder / name, filter="data")
        return self.folder / name

    def halved(self, marks: pl.DataFrame, is_test: pl.Expr | pl.Series) -> pl.DataFrame:
        return marks.filter(is_test == (self.half == "test")) if self.half else marks

    @cached_property
    def grocery(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The marks and their ontology."""
        photos = sorted(self.unpacked("grocery").glob("*/*/*/*.jpg"))
        parents = {photo.parts[-3]: None for photo in photos} | {
            one.parts[-2]: one.parts[-3] for one in photos
        }
        ontology = pl.DataFrame({"entity": list(parents), "name": list(parents), "parent": parents.values()})
        marks = marks_of(photos).with_columns(text="truth")
        return self.halved(marks, pl.col("id").str.starts_with("test")), ontology

    @cached_property
    def tiny(self) -> pl.DataFrame:
        """Typed with each class's name, whatever else that may mean."""
        marks, ontology = marks_of(sorted(self.unpacked("tiny-imagenet").glob("*/*.jpg"))), builtin_ontology()
        marks = marks.with_columns(text=ontology.column("name", ontology.rows(marks["truth"])))
        return self.halved(marks, pl.col("truth").rank("dense") % 2 == 0)

    def findings(self, marks: pl.DataFrame, ontology: pl.DataFrame | None = None) -> pl.DataFrame:
        """The marks and their findings. A suggestion `is_true` if it is the right class or one above."""
        result = natvocab.build(marks.drop("truth", "is_planted", strict=False), ontology=ontology)
        found = audit(result, self.embedder).table.select("id", "finding", "suggested", "sure")
        found = marks.join(found, on="id", how="left").with_columns(pl.col("finding").fill_null(""))
        if "truth" not in marks:
            return found
        pairs = zip(*(result.ontology.rows(found[name]) for name in ("truth", "suggested")), strict=True)
        is_true = [min(pair) >= 0 and is_a(result.ontology.graph, *pair) for pair in pairs]
        return found.with_columns(is_true=pl.Series(is_true))


def marks_of(photos: Sequence[Path]) -> pl.DataFrame:
    names = ["/".join(photo.parts[-4:]) for photo in photos]
    truth = [photo.parent.name for photo in photos]
    return pl.DataFrame(
        {"id": names, "image": names, "image_uri": map(str, photos), "truth": truth}
    ).with_columns(annotator=pl.lit("a"))


def planted(marks: pl.DataFrame, seed: int, siblings: dict[str, list[str]] | None = None) -> pl.DataFrame:
    """A tenth of the marks get another class's name."""
    random, texts = np.random.default_rng(seed), marks["text"].to_list()
    names = sorted(set(texts))
    for row in random.permutation(len(texts))[: round(len(texts) / 10)]:
        others = siblings[texts[row]] if siblings else [name for name in names if name != texts[row]]
        texts[row] = others[random.integers(len(others))]
    return marks.with_columns(text=pl.Series(texts), is_planted=pl.Series(texts) != marks["text"])


def report(title: str, runs: Sequence[pl.DataFrame]) -> None:
    found, is_planted, is_true = pl.concat(runs), pl.col("is_planted"), pl.col("is_true")
    figures = {
        "F1": 2 * (IS_MISMATCH & is_planted).sum() / (IS_MISMATCH.sum() + is_planted.sum()),
        "precision": is_planted.filter(IS_MISMATCH).mean(),
        "recall": IS_MISMATCH.filter(is_planted).mean(),
    }
    if "truth" in found:
        figures["true suggestion"] = is_true.filter(IS_MISMATCH, is_planted).mean()
        figures["sure"] = pl.col("sure").filter(IS_MISMATCH).mean()
        figures["true when sure"] = is_true.filter(IS_MISMATCH, "sure").mean()
    show(title, found.select(**figures))


def show(title: str, figures: pl.DataFrame) -> None:
    cells = ((name, np.nan if one is None else one) for name, one in figures.row(0, named=True).items())
    print(
        f"{title}:",
        ", ".join(f"{name} {one:{'.3f' if isinstance(one, float) else ''}}" for name, one in cells),
    )


def homonyms(bench: Bench) -> None:
    marks = pl.read_csv(bench.data / "homonyms.csv")
    marks = marks.with_columns(image_uri=f"{bench.unpacked('homonyms')}/" + pl.col("image_uri"))
    marks = bench.halved(marks, pl.Series([zlib.crc32(text.encode()) % 2 == 1 for text in marks["text"]]))
    before = natvocab.build(marks)
    found = audit(before, bench.embedder)
    after = natvocab.build(marks, overrides=found.overrides)
    gold = pl.read_csv(bench.data / "homonyms.gold.csv")
    points = before.points.select("id", before="wordnet").with_columns(after=after.points["wordnet"])
    was, now = (
        pl.col("entity").str.split(" ").list.contains(pl.col(one)).fill_null(False)
        for one in ("before", "after")
    )
    figures = points.join(gold, on="id").select(
        photos=pl.len(),
        before=was.mean(),
        after=now.mean(),
        mended=(now & ~was).sum(),
        broken=(was & ~now).sum(),
        mismatches=len(found.table.filter(IS_MISMATCH)),
    )
    show("homonyms", figures)


def grocery(bench: Bench) -> None:
    marks, ontology = bench.grocery
    parent = dict(ontology.drop_nulls().select("name", "parent").iter_rows())
    siblings = {
        one: [other for other in parent if other != one and parent[other] == parent[one]] for one in parent
    }
    for title, among in (("any class's name", None), ("a sibling's name", siblings)):
        report(f"grocery, {title}", [bench.findings(planted(marks, seed, among), ontology) for seed in SEEDS])


def tiny(bench: Bench) -> None:
    """A class's sibling is the one that has the most specific ancestor in common with it."""
    ontology = builtin_ontology()
    rows = {name: ontology.row(entity) for name, entity in bench.tiny.select("text", "truth").iter_rows()}
    siblings = {
        one: [
            max(
                sorted(rows.keys() - {one}),
                key=lambda other: shared_information(ontology.graph, row, rows[other]),
            )
        ]
        for one, row in rows.items()
    }
    for title, among in (("any class's name", None), ("a sibling's name", siblings)):
        report(
            f"Tiny ImageNet, {title}", [bench.findings(planted(bench.tiny, seed, among)) for seed in SEEDS]
        )


def scenes(bench: Bench) -> None:
    """A click is a box's centre, which is not always on the thing."""
    boxes = pl.read_csv(bench.data / "scenes.csv").drop_nulls("image_uri").drop("scene")
    boxes = boxes.with_columns(image_uri=f"{bench.data.resolve()}/" + pl.col("image_uri"))
    boxes = bench.halved(boxes, pl.col("image").rank("dense") % 2 == 0)
    centres = {axis: (pl.col(f"{axis}_min") + pl.col(f"{axis}_max")) / 2 for axis in "xy"}
    for title, marks in (("boxes", boxes), ("clicks", boxes.with_columns(**centres).drop(BOX))):
        alone = pl.concat(bench.findings(photo) for photo in marks.partition_by("image"))
        figures = bench.findings(marks).select(
            marks=pl.len(),
            mismatch=IS_MISMATCH.mean(),
            sense=(pl.col("finding") == "sense").mean(),
            sure=pl.col("sure").fill_null(False).mean(),
            **{"mismatch, a photo at a time": alone.select(IS_MISMATCH.mean()).item()},
        )
        show(f"scenes, {title} with their own labels", figures)
        report(f"scenes, {title}, any class's name", [bench.findings(planted(marks, seed)) for seed in SEEDS])


def handfuls(bench: Bench) -> None:
    """Ten photos of ten classes, so that none has an example."""
    lots = (bench.tiny.sample(fraction=1, shuffle=True, seed=seed) for seed in range(60))
    tens = (lot.unique("text", keep="first", maintain_order=True).head(10) for lot in lots)
    report(
        "Ten photos of Tiny ImageNet", [bench.findings(planted(ten, seed)) for seed, ten in enumerate(tens)]
    )


def strangers(bench: Bench) -> None:
    """Photos of Tiny ImageNet under grocery's names, so that what they show is no class of the collection."""
    marks, ontology = bench.grocery
    others = bench.tiny.sample(len(marks) // 20, seed=0)
    others = others.with_columns(text=marks["text"].sample(len(others), seed=0), is_planted=True)
    mixed = pl.concat([marks.with_columns(is_planted=False), others], how="diagonal")
    report("grocery, with photos of other things", [bench.findings(mixed, ontology)])


def general(bench: Bench) -> None:
    """A quarter of the photos get a true name from above their class: dog, or animal."""
    ontology, random = builtin_ontology(), np.random.default_rng(0)

    def above(entity: str) -> str:
        row, names = ontology.row(entity), []
        while (row := ontology.parent[row]) != NO_PARENT:
            names += [ontology.entities["name"][int(row)]] * int(ontology.is_everyday[row])
        return str(random.choice(names)) if names else ""

    marks = bench.tiny.with_columns(above=pl.Series(map(above, bench.tiny["truth"])))
    is_general = (pl.int_range(pl.len()) % 4 == 0) & (pl.col("above") != "")
    marks = marks.with_columns(text=pl.when(is_general).then("above").otherwise("text"), above=is_general)
    figures = bench.findings(marks).select(
        **{
            "general": IS_MISMATCH.filter("above").mean(),
            "specific": IS_MISMATCH.filter(~pl.col("above")).mean(),
        }
    )
    show("True names called a mismatch", figures)


def unknown(bench: Bench) -> None:
    """Every fourth class is called by a made-up word."""
    number = pl.col("truth").rank("dense")
    word = "zorbu" + number.cast(pl.String).str.replace_many(
        list("0123456789"), [f"{one}o" for one in "bdfgklmnpv"]
    )
    marks = bench.tiny.with_columns(text=pl.when(number % 4 == 0).then(word).otherwise("text"))
    is_guessed, is_true = pl.col("finding") == "unknown-word", pl.col("is_true")
    figures = (
        bench.findings(marks)
        .filter(pl.col("text").str.starts_with("zorbu"))
        .select(
            guessed=is_guessed.mean(),
            true=is_true.filter(is_guessed).mean(),
            sure=pl.col("sure").fill_null(False).mean(),
            **{"true when sure": is_true.filter("sure").mean()},
        )
    )
    show("Unknown words", figures)


CASES = {
    case.__name__: case for case in (homonyms, grocery, tiny, scenes, handfuls, strangers, general, unknown)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)}; by default all")
    parser.add_argument("--half", choices=HALVES, help="by default both, as one collection")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        Embedder(ImageSources([folder, options.data]), model=IMAGE_MODELS["default"]) as embedder,
    ):
        for name in options.cases or CASES:
            CASES[name](Bench(options.data, Path(folder), embedder, options.half))


if __name__ == "__main__":
    main()
