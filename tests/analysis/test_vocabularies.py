import json

import polars as pl
import pytest

import natvocab
from natvocab import analysis
from natvocab.errors import InputError
from tests.analysis.samples import DATA, built, needs_data, work

DOG, CHAIR = "n02084071", "n03001627"


@pytest.fixture(scope="module")
def room():
    return built(work("a", "ann", "dog,dog,dog,dog,puppy,puppy,chair,sky,sky,sky,"))


def test_any_size_is_chosen_with_classes_kept_or_barred(room):
    def chosen(**options):
        return analysis.reduce(room, size=2, **options)["name"].to_list()

    assert chosen() == ["dog", "sky"]
    assert chosen(keep=["Chair"]) == chosen(bar=["sky"], keep=[CHAIR]) == ["dog", "chair"]
    assert chosen(bar=["dogs", "zebra"]) == ["sky", "puppy"]
    assert analysis.scores(room, size=2).rows() == [(2, 0.5, 0.9, 0.77778, 3)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep": ["n02391049"]}, r"No point is 'zebra' \(n02391049\)"),
        ({"keep": [DOG], "bar": ["dogs"]}, r"'dog' \(n02084071\) is both kept and barred"),
        ({"bar": ["qzxv"]}, "no class 'qzxv'"),
    ],
)
def test_a_class_that_cannot_be_kept_or_barred_is_called_by_its_name(room, options, message):
    with pytest.raises(InputError, match=message):
        analysis.reduce(room, **options)


def test_the_frontier_runs_from_exact_to_wide(room):
    assert analysis.frontier(room, size=1)["coverage", "specificity"].rows() == [(0.3, 1), (0.6, 0.66667)]


def test_every_point_and_object_is_cast(room):
    points, objects = (cast(room, size=2) for cast in (analysis.cast_points, analysis.cast_objects))

    assert dict(points["text", "cast_name"].rows()) == {
        "dog": "dog",
        "puppy": "dog",
        "sky": "sky",
        "chair": None,
        "": None,
    }
    assert len(points) == len(objects) == 11 and (objects["cast"] == DOG).sum() == 6


def test_a_reduced_class_counts_the_points_cast_to_it(room):
    table = analysis.class_frequency(room, sizes=[2])

    assert table["vocabulary", "rank", "points"].rows() == [
        *(("full", rank, points) for rank, points in enumerate([4, 3, 2, 1], 1)),
        ("best 2", 1, 6),
        ("best 2", 2, 3),
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("names.txt", "Dog\r\n\r\nchair\r\nzebra\r\n"),
        ("ids.txt", f"\ufeff{DOG}\n{CHAIR} chair, seat\nn02391049\n"),
        ("mixed.txt", f"{DOG}\nchair\nzebra\n"),
        ("table.csv", f"name,entity,note\nhound,{DOG} n02121620,x\nseat,{CHAIR},y\nzebra,n02391049,z\n"),
        ("names.csv", "id,Name\n1,dog\n2,chair\n3,zebra\n"),
        (
            "coco.json",
            json.dumps({"categories": [{"id": 1, "name": name} for name in ("dog", "chair", "zebra")]}),
        ),
        ("boxable.csv", '/m/01,Dog\n/m/02,Chair\n/m/03,"Zebra"\n'),
        ("boxable-v7.csv", "LabelName,DisplayName\n/m/01,Dog\n/m/02,Chair\n/m/03,Zebra\n"),
    ],
)
def test_a_predefined_vocabulary_is_read_in_each_format(room, tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())

    table = analysis.compare(room, against=tmp_path / name)

    assert table.rows() == [(name.partition(".")[0], 3, 3, 0.7, 0.71429, 3, 0.9, 1.0)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("empty.txt", b"\n", "lists no classes"),
        ("other.json", b'{"images": []}', "neither COCO JSON"),
        ("ids.csv", b"name,entity\ndog,n99\n", "'n99' is not an entity's id"),
        ("latin.txt", b"caf\xe9\n", "UTF-8"),
        ("long.txt", b"a" * 2000, "over 1,000 characters"),
    ],
)
def test_an_unusable_vocabulary_is_refused(room, tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)

    with pytest.raises(InputError, match=message):
        analysis.compare(room, against=tmp_path / name)


def test_a_vocabulary_shows_what_it_misses_and_where_it_is_coarse(room):
    against = pl.DataFrame({"name": ["animal", "chair", "qzxv"]})

    assert analysis.missed(room, against=against)["name", "points", "share"].rows() == [("sky", 3, 0.3)]
    assert analysis.too_coarse(room, against=against).rows() == [
        ("predefined", "animal", 6, 6, 0, "dog, puppy")
    ]
    assert analysis.mapping(room, against=against)["entity"].to_list() == ["n00015388", CHAIR, None]
    assert analysis.placement(room, against=against).row(0) == ("predefined", "predefined", 3, 0.7, 0.14286)


def test_a_missed_class_counts_its_kinds_and_an_exact_one_is_not_coarse(room):
    against = pl.DataFrame({"name": ["chair", "sky"]})

    assert analysis.missed(room, against=against)["name", "points", "kinds"].rows() == [("dog", 6, "puppy")]
    assert analysis.too_coarse(room, against=against).is_empty()


def test_alpha_chooses_the_natural_vocabulary_to_compare_with(room):
    def natural(alpha):
        table = analysis.compare(room, against=pl.DataFrame({"name": ["chair"]}), alpha=alpha)
        return table["natural_coverage", "natural_specificity"].row(0)

    assert (natural(0), natural(1)) == ((0.3, 1), (0.6, 0.66667))


def test_a_listed_name_means_what_it_mostly_means_in_the_annotations():
    marks = pl.DataFrame({"id": list("pqr"), "image": list("abc"), "annotator": "ann", "text": "mouse"})
    rodent, device = "n02330245", "n03793489"

    for meanings in ([rodent, rodent, device], [device, device, rodent]):
        result = natvocab.build(marks, overrides=pl.DataFrame({"id": list("pqr"), "entity": meanings}))
        assert analysis.mapping(result, against=pl.DataFrame({"name": ["mouse"]}))["entity"][0] == meanings[0]


def test_a_point_stands_for_every_listed_class_above_it():
    labels, against = (
        pl.DataFrame({"image": ["a"], "name": ["dog"]}),
        pl.DataFrame({"name": ["animal", "dog", "cat"]}),
    )

    table = analysis.precision_recall(built(work("a", "ann", "cat")), labels=labels, against=against)

    assert table["precision", "recall"].row(0) == (0.5, 0.5)


def test_a_class_given_by_id_is_shown_by_name(room):
    assert analysis.too_coarse(room, against=pl.DataFrame({"entity": [DOG]}))["class"].to_list() == ["dog"]


def test_the_mapping_shows_a_name_that_was_read_by_its_head(room):
    table = analysis.mapping(room, against=pl.DataFrame({"name": ["purple chair", "qzxv"]}))

    assert table["name", "read_as"].rows() == [("purple chair", "chair"), ("qzxv", None)]


def test_an_id_from_a_custom_ontology_may_hold_a_space():
    ontology = pl.DataFrame({"entity": ["end cap"], "name": ["endcap"]})
    result = built(work("a", "ann", "endcap,dog,sky,sky"), ontology=ontology)
    against = pl.DataFrame({"entity": ["end cap", f"{DOG} {CHAIR}"]})

    assert analysis.compare(result, against=against)["matched", "coverage"].rows() == [(2, 0.5)]


def test_a_vocabulary_that_covers_nothing_has_no_specificity(room):
    table = analysis.compare(room, against=pl.DataFrame({"name": ["zebra"]}))

    assert table["coverage", "specificity"].rows() == [(0, None)]


def test_agreement_buys_precision_with_recall():
    result = built(
        work("a", "ann", "puppy,chair,sky"), work("a", "bob", "dog,zebra"), work("unlabelled", "ann", "zebra")
    )
    labels = pl.DataFrame({"image": ["a", "a", "a", "elsewhere"], "name": ["dog", "chair", "cat", "zebra"]})

    table = analysis.precision_recall(result, labels=labels)

    assert table.drop("vocabulary").rows() == [
        ("1", 0.66667, 0.66667),
        ("2", 1, 0.33333),
        ("mean", 0.75, 0.5),
    ]
    with pytest.raises(InputError, match="none of its images"):
        analysis.precision_recall(result, labels=labels.tail(1))


@needs_data
def test_eighty_natural_classes_beat_cocos_on_real_scenes():
    result = natvocab.build(DATA / "scenes.csv")

    (row,) = analysis.compare(result, against=DATA / "vocabularies" / "coco.csv").to_dicts()

    assert row["classes"] == row["natural_classes"] == 80
    assert row["natural_coverage"] > row["coverage"] and row["natural_specificity"] > row["specificity"]
