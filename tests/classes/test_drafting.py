import polars as pl
import pytest
from click.testing import CliRunner

import natvocab
from natvocab.cli import main

STREET = {
    "man": 50, "guy": 8, "people": 12, "person": 30, "sky": 25, "blue sky": 5, "background": 90, "edge": 70,
    "hand": 40, "hair": 35, "nose": 9, "sofas": 20, "couch": 3, "jeans": 15, "table": 14, "coffee table": 11,
    "pillow": 10, "dog": 7, "giraffe": 1,
}  # fmt: skip
NAMES = pl.DataFrame({"text": STREET.keys(), "count": STREET.values()})


@pytest.fixture(scope="module")
def street():
    return natvocab.build(NAMES)


def classes_by_text(draft):
    return dict(natvocab.build(NAMES, classes=draft).points.select("text", "cast_name").rows())


def test_a_draft_folds_near_synonyms_and_leaves_out_what_is_no_thing(street):
    draft = natvocab.draft_classes(street, 6)

    assert draft.select("name", "parent", "objects", "folded").rows() == [
        ("man", "person", 58, "guy"),
        ("person", None, 42, "people"),
        ("hand", None, 40, None),
        ("hair", None, 35, None),
        ("sky", None, 30, "blue sky"),
        ("sofa", None, 23, None),
    ]


def test_classes_have_the_annotators_names(street):
    assert {"sofa", "jeans"} <= set(natvocab.draft_classes(street, 20)["name"])


def test_classes_are_chosen_by_objects_and_not_by_points():
    one_horse = [("i", f"a{number}", "horse", "o") for number in range(9)]
    three_cups = [(f"i{number}", "a", "cup", "o") for number in range(3)]
    table = pl.DataFrame(one_horse + three_cups, ["image", "annotator", "text", "object"], orient="row")

    draft = natvocab.draft_classes(natvocab.build(table), 1)

    assert draft.select("name", "objects", "points").rows() == [("cup", 3, 3)]


def test_a_class_needs_the_minimum_count_unless_it_is_kept(street):
    assert natvocab.draft_classes(street, 20, min_count=10)["objects"].min() == 10
    kept = natvocab.draft_classes(street, 4, min_count=10, keep=["giraffe", "edge", "man", "guy"])
    assert set(kept["name"]) == {"giraffe", "edge", "man", "guy"}


def test_what_is_barred_gets_no_other_class(street):
    draft = natvocab.draft_classes(street, 20, bar=["pillow"], bar_under=["body parts"], keep=["nose"])

    found = classes_by_text(draft)

    assert [found[text] for text in ("pillow", "hand", "hair", "nose")] == [None, None, None, "nose"]


@pytest.mark.parametrize("deleted", ["table", "pillow", "sofa", "hand"])
def test_a_deleted_class_does_not_come_back_as_related(street, deleted):
    draft = natvocab.draft_classes(street, 20)
    before = classes_by_text(draft)

    shorter = draft.filter(pl.col("name") != deleted)
    with_a_new_row = pl.concat([shorter, pl.DataFrame({"name": ["forklift"]})], how="diagonal")

    expected = {text: None if name == deleted else name for text, name in before.items()}
    assert classes_by_text(shorter) == classes_by_text(with_a_new_row) == expected


def test_two_senses_of_a_word_are_two_classes_with_two_names():
    table = pl.DataFrame({"id": ["a", "b"], "image": ["1", "2"], "annotator": "ann", "text": "mouse"})
    pins = pl.DataFrame({"id": ["a", "b"], "entity": ["n03793489", "n02330245"]})

    draft = natvocab.draft_classes(natvocab.build(table, overrides=pins), 2)

    assert len(natvocab.read_classes(draft)) == 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"keep": ["dog"], "bar": ["dog"]}, "both kept and barred"),
        ({"keep": ["zebra"]}, "No object is 'zebra'"),
        ({"keep": ["dog", "man", "sky"]}, "3 classes are kept"),
        ({"bar_under": ["qzxv"]}, "no class 'qzxv'"),
        ({"min_count": 1_000}, "Lower `min_count`"),
        ({"min_count": 0}, "`min_count` is 0"),
    ],
)
def test_steering_that_cannot_be_met_is_refused(street, options, cause):
    with pytest.raises(natvocab.InputError, match=cause):
        natvocab.draft_classes(street, 2, **options)


def test_the_file_reads_back_as_the_same_list_with_the_same_counts_and_an_edit_is_safe(tmp_path, street):
    NAMES.write_csv(names := tmp_path / "names.csv")
    command = ["classes", str(names), "--size", "50", "--out", str(out := tmp_path / "classes.csv")]

    done = CliRunner().invoke(main, command)

    assert done.exit_code == 0, done.output
    assert "Only 13 classes of 50" in done.output
    draft = natvocab.draft_classes(street, 50)
    assert natvocab.read_classes(out).rows.equals(natvocab.read_classes(draft).rows)
    counts = natvocab.build(NAMES, classes=out).class_counts
    assert counts["name", "parent", "objects"].equals(pl.read_csv(out)["name", "parent", "objects"])

    out.write_text(edited := out.read_text().replace("sofa,", "settee,"))
    assert CliRunner().invoke(main, command).exit_code == 1
    assert out.read_text() == edited


def test_a_draft_in_a_builds_folder_replaces_none_of_its_tables_and_outlives_the_next_build(tmp_path, street):
    street.write(tmp_path)
    points = (tmp_path / "points.csv").read_bytes()

    def draft(name):
        return CliRunner().invoke(main, ["classes", str(tmp_path), "--out", str(tmp_path / name)])

    assert "is not a draft" in draft("points.csv").output
    assert (tmp_path / "points.csv").read_bytes() == points
    assert draft("classes.csv").exit_code == draft("classes.csv").exit_code == 0
    natvocab.build(NAMES.head(3)).write(tmp_path)
    assert (tmp_path / "classes.csv").exists()


def test_a_live_dataset_is_drafted_as_its_files_are(tmp_path, rig, client):
    marks = pl.DataFrame({"image": list("xyz"), "annotator": "ann", "text": ["man", "guy", "edge"]})
    client.send(marks)
    rig.settle()

    options = ["--server", rig.server, "--dataset", client.dataset, "--out", str(tmp_path / "classes.csv")]
    done = CliRunner().invoke(main, ["classes", *options])

    assert done.exit_code == 0, done.output
    assert (tmp_path / "classes.csv").read_text() == natvocab.draft_classes(
        natvocab.build(marks), 80
    ).write_csv()
