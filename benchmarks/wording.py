"""Accuracy on this project's model-labelled phrases, class lists and scenes, in benchmarks/labelled/.

Usage: python -m benchmarks.wording [--errors] [--tagger spacy] [FILE...]
"""

import argparse

import polars as pl

import natvocab
from natvocab.settings import Tagger
from scripts.labelled import LABELLED, collections


def answers(name: str, tagger: Tagger = "lexicon") -> pl.DataFrame:
    parts = collections(name)
    points = pl.concat(natvocab.build(one.drop("section", "gold"), tagger=tagger).points for one in parts)
    found = (
        pl.concat(parts)
        .select("id", "section", "gold")
        .drop_nulls()
        .join(points, on="id", maintain_order="left")
    )
    return found.with_columns(right=pl.col("gold").list.contains(pl.col("wordnet").fill_null("none")))


def report(names: tuple[str, ...] = LABELLED, tagger: Tagger = "lexicon", *, errors: bool = False) -> None:
    print(f"{'Model-labelled':32} points    right  from 0.9    right")
    for name in names:
        found = answers(name, tagger)
        for title, part in [
            (name, found),
            *((f"  {s}", p) for (s,), p in found.group_by("section", maintain_order=True)),
        ]:
            right, sure = part["right"].to_numpy(), part.filter(pl.col("confidence") >= 0.9)["right"]
            shares = (right.mean(), len(sure) / len(part), sure.sum() / max(len(sure), 1))
            print(f"{title:32} {len(part):6}", *(f"{share:8.3f}" for share in shares))
        for row in found.filter(~pl.col("right")).iter_rows(named=True) if errors else []:
            print(
                f"    {row['text']!r}: {row['name']} {row['wordnet']} {row['confidence']} {row['reason']}",
                row["gold"][:2],
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="*", default=LABELLED)
    parser.add_argument("--errors", action="store_true")
    parser.add_argument("--tagger", default="lexicon")
    arguments = parser.parse_args()
    report(arguments.files, arguments.tagger, errors=arguments.errors)


if __name__ == "__main__":
    main()
