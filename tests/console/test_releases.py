import json
from xml.etree import ElementTree

import msgspec
import polars as pl
import pytest
import rdflib
from click.testing import CliRunner

import natvocab
from natvocab.classes.releases import check_name, freeze, read_release
from natvocab.cli import main
from natvocab.releases import add_to_series, diff, read_series
from tests.console.test_decisions import POODLE, decide
from tests.services.rig import said


def marks(**counts):
    texts = [text for text, count in counts.items() for _ in range(count)]
    return pl.DataFrame(
        {"image": [f"{number}.jpg" for number in range(len(texts))], "text": texts}
    ).with_columns(annotator=pl.lit("ann"), x=0.5, y=0.5)


def numbers(release):
    return {one.name: one.number for one in release.classes}


def run(*arguments, code=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def test_a_class_keeps_its_number_even_after_a_release_without_it_and_no_other_takes_it():
    first = freeze(natvocab.build(marks(dog=3, cat=2)).vocabulary, "v1")
    second = freeze(natvocab.build(marks(giraffe=5, dog=1)).vocabulary, "v2", earlier=[first])
    third = freeze(natvocab.build(marks(zebra=9, cat=1)).vocabulary, "v3", earlier=[first, second])

    assert [numbers(one) for one in (first, second, third)] == [
        {"dog": 1, "cat": 2}, {"dog": 1, "giraffe": 3}, {"cat": 2, "zebra": 4}
    ]  # fmt: skip


def test_a_diff_names_what_was_added_removed_and_moved_and_whose_points_changed():
    old = freeze(natvocab.build(marks(poodle=3, cat=2, zebra=1)).vocabulary, "v1")
    new = freeze(natvocab.build(marks(poodle=3, dog=4, zebra=2)).vocabulary, "v2", earlier=[old])

    assert diff(old, new).drop("entity").rows() == [
        ("added", 4, "dog", None, None, 0, 4),
        ("removed", 2, "cat", None, None, 2, 0),
        ("moved", 1, "poodle", None, "dog", 3, 3),
        ("points", 3, "zebra", None, None, 1, 2),
    ]
    assert diff(new, new).is_empty()


def test_new_numbers_follow_the_highest_even_where_a_release_is_missing():
    first = freeze(natvocab.build(marks(dog=3, cat=2)).vocabulary, "v1")
    second = freeze(natvocab.build(marks(cat=1)).vocabulary, "v2", earlier=[first])

    assert numbers(freeze(natvocab.build(marks(zebra=1)).vocabulary, "v3", earlier=[second])) == {"zebra": 3}


def test_a_class_whose_parent_was_only_renamed_has_not_moved():
    vocabulary = natvocab.build(marks(poodle=3, dog=4)).vocabulary
    renamed = vocabulary.with_columns(pl.col("name").replace("dog", "hound"))

    assert diff(freeze(vocabulary, "v1"), freeze(renamed, "v2")).is_empty()


@pytest.mark.parametrize("name", ["v1/../../v2", "v1\n", "v1.json", "v" * 65])
def test_a_name_that_could_pass_for_a_path_is_refused(name):
    with pytest.raises(natvocab.InputError, match="cannot be named"):
        check_name(name)


def test_a_series_is_in_the_order_it_was_made(tmp_path):
    vocabulary = natvocab.build(marks(dog=1)).vocabulary
    for when, name in enumerate(["v9", "v10"]):
        add_to_series(tmp_path, msgspec.structs.replace(freeze(vocabulary, name), created_time=when))

    assert [release.name for release in read_series(tmp_path)] == ["v9", "v10"]


def test_attributes_named_like_the_cast_columns_are_kept_beside_them():
    result = natvocab.build(marks(dog=1).with_columns(cast=pl.lit("extras"), class_number=pl.lit("7b")))

    points = result.cast(freeze(result.vocabulary, "v1")).points

    assert points["cast", "class_number", "input_cast", "input_class_number"].rows() == [
        ("n02084071", 1, "extras", "7b")
    ]


def test_a_reduced_release_counts_the_points_cast_to_each_class():
    release = freeze(natvocab.build(marks(dog=3, poodle=2, cat=1)).vocabulary, "v1", size=1)

    assert (release.table.select("name", "points").rows(), release.alpha) == ([("dog", 5)], 0.5)


@pytest.fixture
def released(tmp_path):
    """A build of new data, in a folder whose release v2 has dog as 2 and giraffe as 3."""
    out, file = tmp_path / "out", tmp_path / "marks.csv"
    for name, counts in (("v1", {"cat": 3, "dog": 2}), ("v2", {"dog": 1, "giraffe": 4})):
        marks(**counts).write_csv(file)
        run("build", file, "--out", out)
        run("release", "create", name, out)
    marks(poodle=2, zebra=1).write_csv(file)
    run("build", file, "--out", out, "--release", "v2")
    return out


def test_every_writer_casts_new_data_to_the_frozen_numbers(released):
    formats = [f"--to={name}" for name in ("coco", "parquet", "skos", "label-studio", "cvat")]
    run(
        "convert", released, "--release", released / "releases" / "v2.json", "--image-size", "10x10", *formats
    )
    frozen = {"dog": 2, "giraffe": 3}

    assert pl.read_csv(released / "release-classes.csv").select("number", "points").rows() == [(2, 2), (3, 0)]
    for table in ("points", "objects"):
        assert pl.read_csv(released / f"release-{table}.csv")["class_number"].to_list() == [2, 2, None]
        assert pl.read_parquet(released / f"{table}-v2.parquet")["class_number"].to_list() == [2, 2, None]
    coco = json.loads((released / "coco-v2.json").read_bytes())
    assert {one["name"]: one["id"] for one in coco["categories"]} == frozen
    assert [one["category_id"] for one in coco["annotations"]] == [2, 2]
    labels = ElementTree.parse(released / "label-studio-v2.xml").iter("Label")
    assert {one.get("value"): int(one.get("category")) for one in labels} == frozen
    cvat = json.loads((released / "cvat-labels-v2.json").read_bytes())
    assert {one["name"]: int(one["attributes"][0]["default_value"]) for one in cvat} == frozen
    notations = rdflib.Graph().parse(released / "vocabulary-v2.ttl").objects(predicate=rdflib.SKOS.notation)
    assert {2, 3} < {one.toPython() for one in notations}


def test_a_folders_releases_are_listed_compared_and_never_replaced(released):
    before = (released / "releases" / "v1.json").read_bytes()

    assert "never changes" in run("release", "create", "v1", released, code=1)
    assert "cannot be named" in run("release", "create", "../v1", released, code=1)
    assert "has no release v9" in run("convert", released, "--to", "skos", "--release", "v9", code=1)

    assert (released / "releases" / "v1.json").read_bytes() == before
    listed = pl.read_csv(run("release", "list", released, "--csv").encode())
    assert listed.select("name", "classes").rows() == [("v1", 2), ("v2", 2)]
    assert "removed 1 n02121620 cat" in " ".join(run("release", "diff", "v1", "v2", released).split())


@pytest.mark.parametrize("content", [b"", b"{}", b"\xff", b'{"name": "v", "created_time": 1, "classes": []}'])
def test_a_damaged_release_file_is_refused(tmp_path, content):
    (tmp_path / "v.json").write_bytes(content)
    with pytest.raises(natvocab.InputError, match=r"v\.json"):
        read_release(tmp_path / "v.json")


def test_a_servers_releases_see_decisions_stay_frozen_and_cast_an_export(rig, client, tmp_path):
    server = ("--server", rig.server)
    assert "empty" in run("release", "create", "v1", *server, code=1)
    client.submit([said("ann", "dog", "cat"), said("bob", "dog")])
    rig.settle()
    run("release", "create", "v1", *server)
    decide(client, text="dog", entity=POODLE)
    run("release", "create", "v2", *server)

    assert "never changes" in run("release", "create", "v1", *server, code=1)
    changes = pl.read_csv(run("release", "diff", "v1", "v2", "--csv", *server).encode())
    assert changes.select("change", "number", "name").rows() == [
        ("added", 3, "poodle"),
        ("removed", 1, "dog"),
    ]
    run("release", "get", "v1", "--out", tmp_path, *server)
    assert numbers(read_release(tmp_path / "v1.json")) == {"dog": 1, "cat": 2}
    run("export", "--out", tmp_path / "out", "--release", "v1", *server)
    points = pl.read_csv(tmp_path / "out" / "release-points.csv")
    assert sorted(points.select("name", "class_number").rows()) == [("cat", 2), ("poodle", 1), ("poodle", 1)]
