"""Accuracy on the public sets, where they are at hand. `make eval` gives the cross-validated figures."""

import polars as pl
import pytest

import natvocab
from tests.clicks import DATA

pytestmark = pytest.mark.skipif(not DATA.exists(), reason="needs the public data")


def accuracy(points, name):
    gold = pl.read_csv(DATA / f"{name}.gold.csv").join(points, on="id", suffix="_found")
    return gold.select(
        pl.col("entity").str.split(" ").list.contains(pl.col("wordnet").fill_null("none")).mean()
    ).item()


@pytest.mark.parametrize(
    ("name", "floor"), [("scenes", 0.90), ("things", 0.86), ("names", 0.83), ("typos", 0.85)]
)
def test_meanings_stay_accurate(name, floor):
    assert accuracy(natvocab.build(DATA / f"{name}.csv").points, name) >= floor


@pytest.mark.slow
def test_manynames_is_accurate_and_nearly_all_its_answers_get_an_entity():
    points = natvocab.build(DATA / "manynames.csv.gz").points

    assert accuracy(points, "manynames-common") >= 0.93
    assert accuracy(points, "manynames-tail") >= 0.81
    assert points.filter(pl.col("text").str.strip_chars() != "")["entity"].is_not_null().mean() >= 0.99
