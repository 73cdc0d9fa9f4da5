"""Corpora of unusual shapes, each made from an ordinary table of id, image, annotator, text, x and y."""

import random
import string
from collections.abc import Callable

import numpy as np
import polars as pl


def distinct_strings(corpus: pl.DataFrame, seed: int, count: int = 200_000) -> pl.DataFrame:
    """Every mark has a string of its own: phrases, slips of the hand and invented words."""
    rng, names = random.Random(seed), _names(corpus)

    def phrase() -> str:
        return f"{rng.choice(names)} {rng.choice(names)}"

    def slip() -> str:
        name = rng.choice(names)
        place = rng.randrange(len(name))
        return name[:place] + rng.choice(string.ascii_lowercase) + name[place + rng.randrange(2) :]

    texts: dict[str, None] = {}
    while len(texts) < count:
        texts[rng.choices((phrase, slip, lambda: _invented(rng)), (6, 3, 1))[0]()] = None
    return corpus.head(count).with_columns(text=pl.Series(list(texts)))


def crowded_image(corpus: pl.DataFrame, seed: int, count: int = 5_000) -> pl.DataFrame:
    """The marks of a hundred images or so, laid over one another."""
    start = random.Random(seed).randrange(len(corpus) - count)
    return corpus.slice(start, count).with_columns(image=pl.lit("crowd"))


def one_annotator(corpus: pl.DataFrame, seed: int) -> pl.DataFrame:
    return corpus.with_columns(annotator=pl.lit(f"alone-{seed}"))


def boxes_only(corpus: pl.DataFrame, seed: int) -> pl.DataFrame:
    reach = np.random.default_rng(seed).uniform(0.02, 0.15, (2, len(corpus)))
    corners = {
        f"{axis}_{end}": (pl.col(axis) + sign * reach[row]).clip(0, 1).round(4)
        for end, sign in (("min", -1), ("max", 1))
        for row, axis in enumerate("xy")
    }
    return corpus.with_columns(**corners).drop("x", "y")


def large_ontology(seed: int, count: int = 50_000) -> pl.DataFrame:
    """A catalogue as a random tree about ten levels deep, each entity with a name and a synonym."""
    rng = random.Random(seed)
    names: dict[str, None] = {}
    while len(names) < 2 * count:
        names[" ".join(_invented(rng) for _ in range(rng.randint(1, 2)))] = None
    return pl.DataFrame(
        {
            "entity": [f"shop:{row}" for row in range(count)],
            "name": list(names)[:count],
            "parent": ["n00021939", *(f"shop:{rng.randrange(row)}" for row in range(1, count))],
            "synonyms": list(names)[count:],
        }
    )


def named_from(corpus: pl.DataFrame, ontology: pl.DataFrame, seed: int) -> pl.DataFrame:
    """Every other image has its strings exchanged for names of the ontology."""
    pick = pl.struct("image", "text").hash(seed) % len(ontology)
    is_exchanged = pl.col("image").hash(seed) % 2 == 0
    return corpus.with_columns(
        text=pl.when(is_exchanged).then(pl.lit(ontology["name"]).gather(pick)).otherwise("text")
    )


def small_datasets(corpus: pl.DataFrame, count: int = 1_000, points: int = 100) -> list[pl.DataFrame]:
    return list(corpus.head(count * points).iter_slices(points))


SHAPES: dict[str, Callable[[pl.DataFrame, int], pl.DataFrame]] = {
    "strings": distinct_strings,
    "crowded": crowded_image,
    "one-annotator": one_annotator,
    "boxes": boxes_only,
}


def _names(corpus: pl.DataFrame) -> list[str]:
    return sorted(filter(None, corpus["text"].unique()))


def _invented(rng: random.Random) -> str:
    return "".join(rng.choice("bcdfgklmnprstvz") + rng.choice("aeiou") for _ in range(rng.randint(2, 5)))
