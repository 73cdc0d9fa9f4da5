"""Annotations small enough to check by eye."""

from pathlib import Path

import polars as pl
import pytest

import natvocab

DATA = Path(__file__).parents[3] / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.exists(), reason="the public data is not here")


def answers(image, names, **columns):
    """One object, named by one annotator for each of the comma-separated names."""
    return [
        {"image": image, "object": "it", "annotator": f"a{place}", "text": text, **columns}
        for place, text in enumerate(names.split(","))
    ]


def work(image, annotator, names, **columns):
    """One annotator's names for an image's objects, in their order. A dash passes an object over."""
    return [
        {"image": image, "object": f"o{place}", "annotator": annotator, "text": text, **columns}
        for place, text in enumerate(names.split(","))
        if text != "-"
    ]


def frame(*groups):
    return pl.DataFrame([row for group in groups for row in group], infer_schema_length=None)


def built(*groups, **options):
    return natvocab.build(frame(*groups), **options)


def rich_marks():
    """Enough of everything for each analysis to have rows: boxes, references, flags, groups and peers."""
    box = {"x_min": 0.1, "y_min": 0.1, "x_max": 0.8, "y_max": 0.7}
    kinds = [
        ("dog", "animals", "dog,dog,puppy,puppy,Dog,zorblat,animal"),
        ("sandwich", "food", "sandwich,sandwich,basket,basket,sandwich,food,food"),
        ("bed", "home", "bed,book,book,bed,bed,bed,mouse"),
        ("sofa", "home", "sofa,couch,sofa,couch,sofa,couch,"),
    ]
    marks = frame(
        *(
            answers(f"{name}{copy}.jpg", names, reference=name, domain=domain, **box)
            for name, domain, names in kinds
            for copy in range(6)
        )
    )
    return marks.with_columns(
        flag=pl.when(pl.col("text") == "").then(pl.lit("occluded")),
        country=pl.when(pl.col("annotator").is_in(["a1", "a3", "a5"]))
        .then(pl.lit("US"))
        .otherwise(pl.lit("IN")),
    )


def side_tables():
    """A table for each option that names a file."""
    return {
        "against": pl.DataFrame({"name": ["animal", "sofa", "zebra"]}),
        "labels": pl.DataFrame({"image": ["dog0.jpg", "sofa0.jpg"], "name": ["animal", "sofa"]}),
        "predictions": pl.DataFrame({"image": ["dog0.jpg", "bed0.jpg"], "name": ["puppy", "zebra"]}),
        "domains": pl.DataFrame({"domain": ["pets", "rest"], "name": ["dog", "furniture"]}),
    }
