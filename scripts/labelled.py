"""The model-labelled phrases, unknown words, class lists and scenes in benchmarks/labelled/, as marks."""

import re
from pathlib import Path

import polars as pl

from natvocab.ontology import builtin_ontology

FOLDER = Path(__file__).parent.parent / "benchmarks" / "labelled"
LABELLED = ("phrases", "unknown", "domains", "scenes")


def collections(name: str) -> list[pl.DataFrame]:
    """What is built together: each class list by itself, and each other file whole."""
    marks = labelled(name)
    return marks.partition_by("section") if name == "domains" else [marks]


def accepted(names: str) -> list[str]:
    ontology = builtin_ontology()
    rows = [
        row
        for name in names.split("|")
        for row in ([ontology.synset(name.replace(" ", "_"))] if ".n." in name else ontology.named(name))
    ]
    ids = [ontology.entities["wordnet"][row] for row in rows if row >= 0]
    return ids + ["none"] * ("none" in names.split("|"))


def labelled(name: str) -> pl.DataFrame:
    """A mark a name. A line is an image, whose names " ; " parts; only the first has gold."""
    rows, section = [], ""
    for number, line in enumerate((FOLDER / f"{name}.txt").read_text(encoding="utf-8").splitlines()):
        if heading := re.fullmatch(r"\[([a-z ]+)\]", line):
            section = heading[1]
        elif line and not line.startswith("# "):
            texts, _, names = line.partition(" => ")
            gold = accepted(names or texts.split("*")[1])
            for place, text in enumerate(texts.replace("*", "").split(" ; ")):
                rows.append((f"{number}-{place}", str(number), "a", text, section, None if place else gold))
    return pl.DataFrame(rows, ["id", "image", "annotator", "text", "section", "gold"], orient="row")
