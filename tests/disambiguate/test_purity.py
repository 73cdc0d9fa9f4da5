"""What streaming rests on: an image's answers are its own, and evidence adds up."""

import random

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import natvocab
from natvocab.cluster import cluster
from natvocab.disambiguate import weigh
from natvocab.formats import ReadOptions, read_marks
from natvocab.marks import as_arrays, in_canonical_order
from natvocab.normalize import normalize
from natvocab.ontology import builtin_ontology
from natvocab.settings import Settings

WORDS = (
    *("mouse", "Mouse", "rodent", "keyboard", "bat", "doog", "dog", "bun", "bread", "zorblax"),
    *("cat", "car", "crane", "bird", "pan", "perro", "?", "cup/mug"),
)


def random_clicks(seed, count):
    """Coordinates are on a coarse grid, so that there are many ties to break."""
    rng = random.Random(seed)
    rows = [
        (
            f"p{n}",
            f"i{rng.randrange(count // 12)}",
            f"a{rng.randrange(4)}",
            rng.choice(WORDS),
            rng.randrange(5) / 4,
            rng.randrange(3) / 8,
        )
        for n in range(count)
    ]
    return pl.DataFrame(rows, schema=["id", "image", "annotator", "text", "x", "y"], orient="row")


def weighed(table, settings):
    marks, texts = as_arrays(in_canonical_order(read_marks([table], ReadOptions()).marks))
    readings = normalize(texts, builtin_ontology(), settings)
    objects = cluster(marks, readings.candidates, builtin_ontology(), settings)
    return weigh(marks, objects, readings, builtin_ontology(), settings)


@pytest.mark.parametrize("method", ["default", "paper"])
def test_shuffled_rows_give_the_same_files(method, tmp_path):
    clicks = random_clicks(0, 6000)

    for name, table in {"plain": clicks, "shuffled": clicks.sample(fraction=1, shuffle=True, seed=1)}.items():
        natvocab.build(table, method=method).write(tmp_path / name, sizes=[3])

    for file in (tmp_path / "plain").iterdir():
        assert file.read_bytes() == (tmp_path / "shuffled" / file.name).read_bytes(), file.name


@pytest.mark.parametrize("method", ["default", "paper"])
def test_renaming_annotators_changes_no_answer(method):
    clicks = random_clicks(1, 1200)
    renamed = clicks.with_columns(pl.col("annotator").replace({"a0": "z", "a3": "A"}))

    plain, other = (natvocab.build(table, method=method) for table in (clicks, renamed))

    assert_frame_equal(plain.points.drop("annotator"), other.points.drop("annotator"))
    assert_frame_equal(plain.objects, other.objects)


@pytest.mark.parametrize("method", ["default", "paper"])
def test_images_weighed_one_by_one_add_up_to_the_batch(method):
    clicks, settings = random_clicks(2, 360), Settings(method=method)

    batch = weighed(clicks, settings)
    single = [weighed(image, settings) for image in clicks.sort("image").partition_by("image")]

    assert_frame_equal(batch.verdicts, pl.concat(one.verdicts for one in single))
    apart = pl.concat(
        one.evidence().select(pl.lit(row, pl.Int32).alias("image"), pl.all())
        for row, one in enumerate(single)
    )
    assert_frame_equal(batch.evidence(by_image=True), apart, check_row_order=False)
    summed = apart.group_by("vertex", "kind", "target").agg(pl.sum("weight"))
    assert_frame_equal(batch.evidence(), summed, check_row_order=False)
