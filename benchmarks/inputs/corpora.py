"""The inputs: three sizes of an ordinary corpus, and the shapes that nothing was tuned to."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from benchmarks.inputs import shapes

PAPER_IMAGES = 15_100
SEED = 7  # tuning is done on 0 and 1
NAMES = ("small", "paper", *shapes.SHAPES, "catalogue", "tenfold")


@dataclass(frozen=True)
class Input:
    name: str
    file: Path
    ontology: Path | None = None


def _corpus(data: Path, work: Path, images: int, seed: int) -> Path:
    """From the generator beside the data folder. A file that is already in `work` is used again."""
    file = work / f"corpus-{images}-{seed}.csv"
    if not file.exists():
        subprocess.run(
            [sys.executable, data.parent / "make-corpus", file, str(images), str(seed)], check=True
        )
    return file


def make(name: str, data: Path, work: Path, seed: int) -> Input:
    source = _corpus(data, work, PAPER_IMAGES * (10 if name == "tenfold" else 1), seed)
    if name in ("paper", "tenfold"):
        return Input(name, source)
    table, file = pl.read_csv(source), work / f"{name}.csv"
    if name == "catalogue":
        ontology = shapes.large_ontology(seed)
        ontology.write_csv(work / "ontology.csv")
        shapes.named_from(table, ontology, seed).write_csv(file)
        return Input(name, file, work / "ontology.csv")
    (table.head(100) if name == "small" else shapes.SHAPES[name](table, seed)).write_csv(file)
    return Input(name, file)
