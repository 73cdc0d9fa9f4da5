"""A corpus's own classes and names, and what a decision on a string covers."""

import json

import polars as pl
import pytest

import natvocab
from natvocab.classes.releases import freeze
from tests.clicks import COMPUTER_MOUSE, DATA, RODENT_MOUSE, answers, objects

BOTTLE, GLASS_BOTTLE = "n02876657", "n02876657+glass"
CLUB, MAMMAL = "n02806379", "n02139199"


def typed(**counts):
    return objects(*([text.replace("_", " ")] for text, count in counts.items() for _ in range(count)))


def classes(result):
    return dict(result.vocabulary.select("name", "points").rows())


def pins(**entities):
    return pl.DataFrame({"text": [text.replace("_", " ") for text in entities], "entity": entities.values()})


def coco(path, *names):
    document = {
        "images": [{"id": n, "file_name": f"{n}.jpg", "width": 9, "height": 9} for n in range(len(names))],
        "categories": [{"id": n, "name": name} for n, name in enumerate(names)],
        "annotations": [
            {"id": n, "image_id": n, "category_id": n, "bbox": [1, 1, 4, 4]} for n in range(len(names))
        ],
    }
    path.write_text(json.dumps(document))
    return path


def test_a_compound_that_people_keep_using_is_a_class_under_its_head():
    result = natvocab.build(
        typed(bottle=3, glass_bottle=3, Glass_Bottles=1, green_glass_bottle=1, metal_bottle=4)
    )

    assert result.vocabulary.select("entity", "name", "parent", "wordnet", "points").rows() == [
        (BOTTLE, "bottle", None, BOTTLE, 7),
        (GLASS_BOTTLE, "glass bottle", BOTTLE, BOTTLE, 5),
    ]
    assert result.reduce(1, alpha=1).table["cast_points"].to_list() == [12]


@pytest.mark.parametrize(
    "text",
    ["red car", "two cars", "left car", "parked car", "broken car", "small car", "shiny car", "car on road"],
)
def test_a_typed_description_makes_no_class(text):
    assert classes(natvocab.build(objects(*[[text]] * 9))) == {"car": 9}


def test_a_compound_is_one_class_in_any_of_its_heads_names():
    assert classes(natvocab.build(typed(leather_couch=3, leather_sofa=2))) == {"leather couch": 5}


def test_a_compound_is_one_class_in_any_of_its_modifiers_spellings():
    assert classes(natvocab.build(typed(wooden_bench=3, wood_bench=2))) == {"wooden bench": 5}


def test_a_list_that_is_given_later_gets_its_rare_compounds():
    marks = typed(bottle=3, glass_bottle=1, metal_bottle=5)
    listed = natvocab.read_classes(pl.DataFrame({"name": ["a", "b"], "entity": [BOTTLE, GLASS_BOTTLE]}))

    later = natvocab.build(marks).with_classes(listed)

    assert dict(later.class_counts.select("name", "points").rows()) == {"a": 8, "b": 1}
    assert later.points.equals(natvocab.build(marks, classes=listed).points)


def test_the_papers_method_has_no_compounds():
    assert len(natvocab.build(typed(giraffe=5, baby_giraffe=5), method="paper").vocabulary) == 1


def test_an_object_with_two_kinds_of_name_has_their_head():
    result = natvocab.build(objects(*[["glass bottle", "plastic bottle"]] * 5))

    assert set(result.objects["entity"]) == {BOTTLE}


def test_categories_stay_apart_unless_they_are_spellings_or_synonyms(tmp_path):
    names = ["small-vehicle", "Small Vehicles", "large vehicle", "vehicle", "sofa", "couch", "red car"]
    (tmp_path / "names.txt").write_text("\n".join(names))

    for source in (coco(tmp_path / "coco.json", *names), tmp_path / "names.txt"):
        result = natvocab.build(source)
        entity = dict(result.points.select("text", "entity").rows())
        assert entity["small-vehicle"] == entity["Small Vehicles"] == entity["vehicle"] + "+small"
        assert (entity["sofa"], len(result.vocabulary)) == (entity["couch"], 5)
    assert len(natvocab.build(pl.DataFrame({"text": names, "count": 9})).vocabulary) == 3


@pytest.mark.skipif(not (DATA / "taco.json.gz").exists(), reason="needs the public data")
def test_tacos_categories_stay_distinct():
    pairs = natvocab.build(DATA / "taco.json.gz").points.select("text", "entity").unique()

    assert pairs["entity"].is_unique().all()


def test_a_folder_loads_as_it_was_written(tmp_path):
    built = natvocab.build(typed(glass_bottle=5, hippo=1, wooden_bat=5), overrides=pins(bat=CLUB))
    built.write(tmp_path)

    loaded = natvocab.load(tmp_path)

    assert classes(loaded) == {"glass bottle": 5, "wooden bat": 5, "hippo": 1}
    assert loaded.points.equals(built.points)
    assert loaded.objects.equals(built.objects)


def test_a_class_takes_its_compounds_unless_the_list_has_them(tmp_path):
    table = typed(bottle=2, glass_bottle=5, plastic_bottle=5)
    natvocab.build(table).write(tmp_path)

    def counts(listed):
        return natvocab.build(table, classes=listed).class_counts["points"].to_list()

    assert counts(["bottle"]) == [12]
    assert counts(["bottle", "glass bottle"]) == [7, 5]
    assert counts(tmp_path / "vocabulary.csv") == [5, 5, 2]
    assert counts(natvocab.draft_classes(natvocab.build(table), 3)) == [5, 5, 2]


def test_a_release_keeps_its_compounds_however_rare_they_become():
    release = freeze(natvocab.build(typed(bottle=6, glass_bottle=5)).vocabulary, "v1")

    cast = natvocab.build(typed(glass_bottle=1, plastic_bottle=5)).cast(release)

    assert cast.classes.select("name", "points").rows() == [("bottle", 5), ("glass bottle", 1)]


def test_an_override_ends_a_compound_or_adds_to_one():
    table = typed(glass_bottle=5, zorblax=1)

    assert classes(natvocab.build(table, overrides=pins(glass_bottle=BOTTLE))) == {"bottle": 5}
    assert classes(natvocab.build(table, overrides=pins(zorblax=GLASS_BOTTLE))) == {"glass bottle": 6}


def test_a_class_has_the_name_that_its_annotators_use():
    assert classes(natvocab.build(typed(hippopotamus=2, big_hippos=1, couches=2, sofa=1))) == {
        "hippopotamus": 3,
        "couch": 3,
    }


def test_a_class_has_its_name_in_the_annotators_language():
    result = natvocab.build(typed(Löwe=2, löwe=1, großer_Löwe=1, Boot=1), language="de")

    assert classes(result) == {"Löwe": 4, "Boot": 1}


def test_a_decision_keeps_peoples_name_but_makes_no_misnomer():
    decided = pins(hippo="hippopotamus", pet="giraffe")

    assert classes(natvocab.build(typed(hippo=1, pet=1), overrides=decided)) == {"hippo": 1, "giraffe": 1}


def test_the_users_ontology_names_a_class_whatever_people_type():
    ontology = pl.DataFrame({"entity": ["n04256520"], "name": ["Settee"]})

    assert classes(natvocab.build(typed(couch=2), ontology=ontology)) == {"Settee": 2}


def test_two_senses_of_a_word_keep_two_names():
    result = natvocab.build(objects(["mouse", "mouse", "rodent"], ["mouse", "mouse", "computer mouse"]))

    names = dict(result.vocabulary.select("entity", "name").rows())
    assert (names[RODENT_MOUSE], names[COMPUTER_MOUSE]) == ("mouse", "computer mouse")


def test_review_puts_far_senses_before_near_ones():
    review = natvocab.build(typed(counter=40, bat=10)).review

    assert review["text"].to_list() == ["bat", "counter"]
    assert review["expected_errors"].is_sorted()


def test_a_decision_covers_plurals_and_qualified_names_that_have_none_of_their_own():
    texts = [
        "Bats",
        "wooden bat",
        "two old bats",
        "toy bat",
        "fruit bat",
        "man with a bat",
        "man holding bat",
    ]
    table = objects(*([text] for text in texts))
    decided = pins(bat="giraffe", toy_bat=MAMMAL)

    names = answers(table, "name", overrides=decided)

    assert names == ["giraffe"] * 3 + ["bat", "fruit bat", "man", "man"]
    assert natvocab.build(table, overrides=decided).notes == ()
