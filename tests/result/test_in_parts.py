"""Whatever the size of a part, every file has the same bytes."""

import polars as pl
import pytest

import natvocab
from natvocab import embedded
from natvocab.errors import InputError
from tests.clicks import COMPUTER_MOUSE, EXAMPLE, RODENT_MOUSE, objects

FORMATS = ["coco", "yolo", "parquet", "skos", "cvat"]


def untidy():
    """Out of order, in two languages, with cells that need quotes or a guard."""
    clicks = pl.read_csv(EXAMPLE, infer_schema=False)
    copies = [clicks.with_columns(pl.col("id", "image") + copy) for copy in ("", "-b", "-c")]
    marks = pl.concat(copies).with_row_index("row").sample(fraction=1, shuffle=True, seed=1)
    is_spanish = pl.col("row") % 17 == 0
    return marks.with_columns(
        text=pl.when(is_spanish).then(pl.lit("perro")).otherwise("text"),
        language=pl.when(is_spanish).then(pl.lit("es")),
        note=pl.when(pl.col("row") % 5 == 0).then(pl.lit('=a "b"\nc,')),
        iscrowd=pl.when(pl.col("row") > 280).then(pl.lit("1")),
    ).drop("row")


def written(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "paper"},
        {"classes": EXAMPLE.with_name("classes.txt"), "overrides": EXAMPLE.with_name("overrides.csv")},
    ],
    ids=["default", "paper", "classes"],
)
def test_building_loading_and_converting(tmp_path, monkeypatch, options):
    found = []
    for size in ("1000000", "110"):
        monkeypatch.setenv("NATVOCAB_PART_POINTS", size)
        monkeypatch.chdir(tmp_path)
        folder = tmp_path / size
        built = natvocab.build(untidy(), **options)
        built.write(folder, sizes=[8])
        loaded = natvocab.load(folder)
        done = natvocab.convert(loaded, FORMATS, folder / "converted", image_size=(640, 480))
        loaded.write(folder / "again")
        found.append((written(folder), done.left_out, len(list(built.parts())), len(list(loaded.parts()))))

    (whole, left_out, *one), (parted, also_left_out, *several) = found
    assert max(one) == 1 < min(several)
    assert [name for name in whole | parted if whole.get(name) != parted.get(name)] == []
    assert left_out == also_left_out
    assert whole["points.csv"] == whole["again/points.csv"]


@pytest.mark.parametrize("size", ["1000000", "2"])
def test_a_result_with_no_class_converts(tmp_path, monkeypatch, size):
    monkeypatch.setenv("NATVOCAB_PART_POINTS", size)
    result = natvocab.build(objects(*[["zzqx"]] * 5))

    done = natvocab.convert(result, "coco", tmp_path, image_size=(640, 480))

    assert done.left_out == {"objects with no class": 5}


def test_an_explanation_counts_other_images_part_by_part(monkeypatch):
    monkeypatch.setenv("NATVOCAB_PART_POINTS", "6")
    result = natvocab.build(objects(*[["mouse", "rodent"]] * 7, *[["mouse", "computer mouse"]] * 3))

    candidates = natvocab.explain_point(result, "0-0-0").candidates

    elsewhere = dict(candidates.select("entity", "elsewhere").rows())
    assert (elsewhere[RODENT_MOUSE], elsewhere[COMPUTER_MOUSE]) == (6, 3)
    assert "whole" not in vars(result)


def test_a_vocabulary_is_loaded_without_the_points(tmp_path, monkeypatch):
    built = natvocab.build(untidy())
    built.write(tmp_path)
    monkeypatch.setattr(embedded, "read_points", lambda *_, **__: pytest.fail("the points were parsed"))

    loaded = natvocab.load(tmp_path)
    natvocab.convert(loaded, ["skos", "cvat", "label-studio"], tmp_path, size=5)

    assert loaded.vocabulary.equals(built.vocabulary)


def test_edited_points_are_counted_afresh(tmp_path):
    natvocab.build(EXAMPLE).write(tmp_path)
    points = pl.read_csv(tmp_path / "points.csv", infer_schema=False)
    points.filter(name="dog").write_csv(tmp_path / "points.csv")

    assert natvocab.load(tmp_path).vocabulary["name"].to_list() == ["dog"]

    (tmp_path / "points.csv").write_text("")
    with pytest.raises(InputError, match="not as natvocab wrote it"):
        natvocab.load(tmp_path)


def test_a_loaded_result_outlasts_the_next_build_in_its_folder(tmp_path):
    built = natvocab.build(EXAMPLE)
    built.write(tmp_path)
    loaded = natvocab.load(tmp_path)

    natvocab.build(untidy()).write(tmp_path)

    assert loaded.points["id"].equals(built.points["id"])
