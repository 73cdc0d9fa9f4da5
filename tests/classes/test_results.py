"""Building with a class list: the columns, the folder, review and releases."""

import json

import polars as pl
import pytest

import natvocab
from natvocab import InputError
from natvocab.classes.releases import read_release
from natvocab.series import FolderSeries
from tests.clicks import DOG, objects
from tests.console.test_releases import marks, numbers, run

CAST = ["cast", "cast_name", "cast_relation", "cast_confidence"]


def classes_by_text(result):
    return dict(result.points["text", "cast_name"].rows())


@pytest.fixture
def out(tmp_path):
    marks(poodle=2, dog=1, sky=1).write_csv(tmp_path / "marks.csv")
    (tmp_path / "data.yaml").write_text("names: [Zebra, Dog]")
    said = run(
        "build", tmp_path / "marks.csv", "--classes", tmp_path / "data.yaml", "--out", tmp_path / "out"
    )
    assert "No class: 1 point (25.0%) and 1 object (25.0%), most often sky 1" in said
    return tmp_path / "out"


def test_points_and_objects_have_their_class_or_empty_cells(out):
    for name in ("points.csv", "objects.csv"):
        table = pl.read_csv(out / name)
        assert table[CAST[:3]].rows()[1:] == [(DOG, "Dog", "narrower"), (DOG, "Dog", "same"), (None,) * 3]
        assert table["cast_confidence"].is_null().to_list() == [False, False, False, True]
    assert pl.read_csv(out / "class-counts.csv")["number", "name", "points", "objects"].rows() == [
        (0, "Zebra", 0, 0), (1, "Dog", 3, 3)
    ]  # fmt: skip
    about = json.loads((out / "summary.json").read_bytes())["class_list"]
    assert (about["points_without_class"], about["objects_without_class"], about["empty_classes"]) == (
        1,
        1,
        1,
    )


def test_a_folder_opens_with_its_list_and_writes_the_same_files(out, tmp_path):
    (tmp_path / "data.yaml").unlink()

    natvocab.load(out).write(tmp_path / "again")

    for name in ("points.csv", "objects.csv", "class-counts.csv", "used-classes.csv", "summary.json"):
        assert (tmp_path / "again" / name).read_bytes() == (out / name).read_bytes()


def test_a_rebuild_without_the_list_leaves_nothing_of_it(out, tmp_path):
    run("build", out / "points.csv", "--out", tmp_path / "again")
    run("build", tmp_path / "marks.csv", "--out", out)

    assert natvocab.load(out).classes is None and not list(out.glob("*class*"))
    assert not set(CAST) & set(pl.read_csv(tmp_path / "again" / "points.csv").columns)


def test_an_attribute_called_cast_is_kept():
    result = natvocab.build(marks(dog=1).with_columns(cast=pl.lit("extras")), classes=["dog"])

    assert result.points["input_cast", "cast"].rows() == [("extras", DOG)]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["poodle", "poodle", "dog"], "poodle"),
        (["poodle", "beagle", "collie"], "dog"),
        (["sky", "sky", "dog"], None),
    ],
)
def test_an_object_takes_the_class_of_its_label(names, expected):
    result = natvocab.build(objects(names), classes=["poodle", "beagle", "collie", "dog"])

    assert result.objects["cast_name"].to_list() == [expected]


def test_a_decision_in_review_holds_for_points_and_objects_and_leaves_review(tmp_path):
    table, listed = objects(["bat"], ["mouse"], ["sky"]), ["Animal", "Gear"]
    review = natvocab.build(table, classes=listed).review
    assert {"bat", "mouse"} <= set(review["text"])
    chosen = pl.col("text").replace_strict({"bat": "gear", "mouse": "none"}, default=None)

    natvocab.build(table, classes=listed, overrides=review.with_columns(chosen.alias("class"))).write(
        tmp_path
    )

    result = natvocab.load(tmp_path)
    for rows in (result.points, result.objects):
        assert rows["cast_name", "cast_confidence"].rows()[:2] == [("Gear", 1.0), (None, None)]
    assert not {"bat", "mouse"} & set(result.review["text"])
    assert classes_by_text(result.with_classes(natvocab.read_classes(["mouse"])))["mouse"] == "mouse"


def test_a_doubtful_cast_of_a_sure_meaning_goes_to_review(monkeypatch):
    from natvocab.classes.casting import Caster

    cast = Caster.cast
    monkeypatch.setattr(Caster, "cast", lambda *given: cast(*given).with_columns(cast_confidence=0.4))

    review = natvocab.build(objects(["giraffe"]), classes=["animal"]).review

    assert review["text", "class", "current_class", "expected_errors"].rows() == [
        ("giraffe", None, "animal", 0.6)
    ]


def test_the_narrowest_pin_on_a_class_wins_and_an_excluded_point_has_none():
    table = marks(dog=3, cat=1).with_columns(id=pl.Series(list("abcd")))
    pins = [{"text": "dog", "class": "cat"}, {"id": "b", "class": "no class"}, {"id": "d", "entity": "none"}]

    result = natvocab.build(table, classes=["dog", "cat"], overrides=pl.DataFrame(pins))

    assert result.points["cast_name"].to_list() == ["cat", None, "cat", None]


def test_a_pin_on_a_class_that_the_list_lacks_is_refused():
    with pytest.raises(InputError, match="row 1: the class list has no 'dgo'"):
        natvocab.build(
            marks(dog=1), classes=["dog"], overrides=pl.DataFrame({"text": ["dog"], "class": ["dgo"]})
        )


def test_a_release_freezes_the_folders_list_with_its_numbers_and_casts_as_it_did(out, tmp_path):
    run("release", "create", "v1", out)
    run("build", tmp_path / "marks.csv", "--release", out / "releases" / "v1.json", "--out", tmp_path / "new")

    assert numbers(read_release(out / "releases" / "v1.json")) == {"Zebra": 0, "Dog": 1}
    cast = pl.read_csv(tmp_path / "new" / "release-points.csv")
    assert cast[CAST].equals(pl.read_csv(out / "points.csv")[CAST])
    assert cast["class_number"].to_list() == [1, 1, 1, None]


def test_numbers_outlive_reordering_dropping_and_renaming(out):
    series = FolderSeries(out)
    lists = [
        pl.DataFrame({"name": ["dog", "glass bottle", "cat"], "entity": [DOG, None, None]}),
        pl.DataFrame({"name": ["cat", "plastic bottle", "hound"], "entity": [None, None, DOG]}),
        ["Glass Bottle", "cat"],
    ]

    made = [series.create(f"v{place}", classes=classes) for place, classes in enumerate(lists)]

    assert [numbers(one) for one in made] == [
        {"dog": 1, "glass bottle": 2, "cat": 3},
        {"hound": 1, "cat": 3, "plastic bottle": 4},
        {"Glass Bottle": 2, "cat": 3},
    ]
    assert numbers(series.create("best", size=3)) == {"dog": 1, "poodle": 5, "sky": 6}
    assert series.diff("v0", "v1")["change", "name"].rows() == [
        ("added", "plastic bottle"), ("removed", "glass bottle"), ("renamed", "hound")
    ]  # fmt: skip


def test_a_list_whose_own_numbers_contradict_the_series_is_refused(out, tmp_path):
    run("release", "create", "v1", out)
    (tmp_path / "data.yaml").write_text("names: [Dog, Zebra]")

    said = run("release", "create", "v2", out, "--classes", tmp_path / "data.yaml", code=1)

    assert "gives 'Dog' the number 0, but an earlier release gave it 1" in said
    assert "not both" in run("release", "create", "v2", out, "--classes", "x", "--size", 1, code=1)


def test_a_vocabularys_release_casts_by_the_tree_alone_also_as_a_list(out, tmp_path):
    run("release", "create", "v1", out, "--size", 3)
    table = objects(["beagle"], ["dog bowl"], ["wolf"])

    natvocab.build(table, classes=out / "releases" / "v1.json").write(tmp_path / "new")

    assert classes_by_text(natvocab.load(tmp_path / "new")) == {
        "beagle": "dog",
        "dog bowl": None,
        "wolf": None,
    }
