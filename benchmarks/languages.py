"""Accuracy in other languages, with the `language` column and without it.

Usage: python -m benchmarks.languages DATA_FOLDER
"""

import argparse
from pathlib import Path

import polars as pl

from natvocab.formats import read_marks
from natvocab.languages import LANGUAGE
from natvocab.ontology import builtin_ontology
from natvocab.parts import Parts
from natvocab.pipeline import find_meanings
from natvocab.result import Tables
from natvocab.settings import Settings

SETS = ("languages", "manynames-zh", "manynames-ca")


def answers(folder: Path, name: str, *, declared: bool) -> pl.DataFrame:
    """As a server gives them, which unlike `build` never stops at text with no language."""
    marks, ontology, settings = read_marks([folder / f"{name}.csv"]).marks, builtin_ontology(), Settings()
    found = find_meanings(Parts([marks if declared else marks.drop(LANGUAGE)]), ontology, settings)
    points = Tables(*found, ontology=ontology, settings=settings).points
    gold = pl.read_csv(folder / f"{name}.gold.csv").join(marks.select("id", LANGUAGE), on="id")
    return gold.join(points.select("id", "wordnet", "confidence"), on="id").with_columns(
        right=pl.col("entity").str.split(" ").list.contains(pl.col("wordnet").fill_null("none"))
    )


def report(folder: Path) -> None:
    right, confidence = pl.col("right"), pl.col("confidence")
    print(f"\n{'Languages':26}   right  from 0.9  of those right  wrong from 0.8")
    for name in SETS:
        for declared in (True, False):
            found = answers(folder, name, declared=declared)
            figures = found.select(
                all=right.mean(),
                sure=(confidence >= 0.9).mean(),
                sure_right=right.filter(confidence >= 0.9).mean().fill_null(float("nan")),
                sure_wrong=(~right & (confidence >= 0.8)).mean(),
            ).row(0)
            print(
                "{:26} {:7.3f} {:9.3f} {:15.3f} {:15.3f}".format(
                    name if declared else "  undeclared", *figures
                )
            )
            if declared and found[LANGUAGE].n_unique() > 1:
                shares = found.group_by(LANGUAGE).agg(right.mean()).sort(LANGUAGE)
                print("   ", *(f"{code} {share:.3f}" for code, share in shares.rows()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    report(parser.parse_args().folder)
