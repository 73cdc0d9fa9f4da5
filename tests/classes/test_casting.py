import random

import polars as pl
import pytest

import natvocab
from natvocab.classes.casting import Caster

CAR, DOG, CAT, DEVICE, RODENT = "n02958343", "n02084071", "n02121620", "n03793489", "n02330245"
ANIMALS = ["dog", "cat", "horse", "cow", "sheep", "bird", "elephant", "bear", "zebra", "giraffe"]


def casts(texts, classes, column="cast_name"):
    return natvocab.map_names(texts, classes)[column].to_list()


def class_of(text, entity, confidence, classes):
    words = pl.DataFrame({"text": [text], "entity": [entity], "confidence": [confidence]})
    return Caster(natvocab.read_classes(classes), natvocab.load_ontology()).cast(words)["cast_name"].item()


def meaning_of(name, classes):
    rows = Caster(natvocab.read_classes(classes), natvocab.load_ontology()).rows
    return rows.filter(name=name)["entity"].item()


def test_a_string_is_the_same_as_its_class_or_narrower_or_related():
    texts, classes = ["Sofas", "poodle", "red car", "window frame"], ["couch", "dog", "car", "window"]

    assert casts(texts, classes) == classes
    assert casts(texts, classes, "cast_relation") == ["same", "narrower", "narrower", "related"]


def test_what_a_list_does_not_cover_gets_no_class():
    texts = ["table", "tree", "goat", "animal", "hot dog", "dog bed", "saddle", "qzxv"]

    assert casts(texts, ANIMALS) == [None] * len(texts)
    assert casts(["giraffe"], ["pan", "knife", "spoon", "onion", "bread", "fridge"]) == [None]


@pytest.mark.parametrize("rest", ["other", "Misc.", "objects", "everything else"])
def test_a_catch_all_takes_what_is_left_but_no_blank(rest):
    assert casts(["puppy", "table", "qzxv", ""], ["dog", rest]) == ["dog", rest, rest, None]


def test_other_plastic_is_no_catch_all():
    assert casts(["giraffe", "plastic"], ["bottle", "other plastic"]) == [None, "other plastic"]


def test_a_list_is_the_context_of_its_names():
    assert meaning_of("mouse", ["keyboard", "mouse", "laptop"]) == DEVICE
    assert meaning_of("mouse", ["cat", "dog", "mouse"]) == RODENT
    assert casts(["piano"], ["keyboard", "mouse", "laptop"]) == [None]


def test_a_parent_or_a_word_in_brackets_tells_the_sense():
    assert meaning_of("mouse (animal)", ["mouse (animal)"]) == RODENT
    assert meaning_of("mouse", pl.DataFrame({"name": ["mouse"], "parent": ["rodent"]})) == RODENT


def test_the_classes_of_a_list_are_distinct():
    classes = ["Mouse", "Computer mouse", "Panda", "Red panda"]

    assert meaning_of("Mouse", classes) == RODENT
    assert meaning_of("Panda", classes) != meaning_of("Red panda", classes)
    assert casts(classes, classes) == classes
    assert casts(["panda", "red panda"], classes) == ["Panda", "Red panda"]


def test_classes_with_one_head_are_told_apart_by_their_other_words():
    classes = ["glass bottle", "plastic bottle"]

    assert casts(["green glass bottle", "crushed plastic bottle"], classes) == classes


def test_a_heading_covers_more_than_the_tree_puts_under_it():
    assert casts(["cheddar", "bagel", "apple"], ["dairy", "bakery"]) == ["dairy", "bakery", None]


def test_a_string_that_spells_a_class_goes_to_it_unless_it_surely_means_another_thing():
    office = ["keyboard", "mouse", "laptop"]

    assert class_of("Mice", RODENT, 0.6, office) == "mouse"
    assert class_of("mouse", RODENT, 0.95, office) is None
    assert class_of("field mouse", RODENT, 0.95, [*office, "animal"]) == "animal"


def test_names_that_are_no_words_and_synonyms_are_matched_by_their_spelling():
    classes = pl.DataFrame({"name": ["VEH_2", "C", "C++"], "synonyms": ["truck|hgv", None, None]})

    assert casts(["veh 2", "HGV", "pickup truck", "C++", "c"], classes) == [
        "VEH_2",
        "VEH_2",
        "VEH_2",
        "C++",
        "C",
    ]


def test_a_row_that_states_an_entity_means_it_whatever_its_name():
    classes = pl.DataFrame({"name": ["banana"], "entity": [CAR]})

    assert casts(["taxi", "banana", "truck", "car door"], classes) == ["banana", None, None, None]


def test_a_stated_entity_takes_its_near_synonyms():
    classes = pl.DataFrame({"name": ["Computer keyboard"], "entity": ["n03085013"]})

    assert casts(["keyboard", "piano"], classes, "cast_relation") == ["related", None]


def test_a_pinned_entity_outweighs_the_spelling():
    assert class_of("dog", CAT, 1.0, ["dog", "cat"]) == "cat"
    assert class_of("dog", CAR, 1.0, ["dog", "cat"]) is None
    assert class_of("cat", DOG, 1.0, ["animal"]) == "animal"


def test_a_cast_is_the_same_in_any_batch():
    ontology = natvocab.load_ontology()
    things = ontology.words.filter(pl.col("cost") < 100)["word"].to_list()
    pick = random.Random(0)
    words = natvocab.map_names([" ".join(pick.sample(things, 2)) for _ in range(2_500)])
    classes = natvocab.read_classes(pick.sample(sorted({word[:3]: word for word in things}.values()), 60))

    together = Caster(classes, ontology).cast(words)

    assert 0 < together["cast_name"].count() < len(words)
    assert Caster(classes, ontology).cast(words.reverse()).reverse().equals(together)
    for row in range(0, len(words), 125):
        assert Caster(classes, ontology).cast(words[row : row + 1]).equals(together[row : row + 1])


@pytest.mark.parametrize("classes", [["other"], ["qzxv"], ["犬", "猫"], ["?"], ["of the"], ["dog " * 200]])
def test_an_odd_list_or_no_rows_are_no_error(classes):
    caster = Caster(natvocab.read_classes(classes), natvocab.load_ontology())
    words = natvocab.map_names([classes[0], "a", "the", "red " * 200 + "car", "", None])

    assert caster.cast(words)["cast_name"][0] == classes[0].strip()
    assert caster.cast(words.clear()).is_empty()


def test_a_general_word_goes_to_its_everyday_kind_and_not_to_a_rare_sense():
    mapped = natvocab.map_names(["keyboard"], ["Musical keyboard", "Computer keyboard", "Piano", "Laptop"])

    assert mapped["cast_name"].to_list() == ["Computer keyboard"]


@pytest.mark.parametrize("kinds", [["Beer bottle", "Wine bottle"], ["Glass bottle", "Plastic bottle"]])
def test_a_general_word_is_not_cast_to_a_guess_among_its_kinds(kinds):
    texts = ["bottle", "empty bottles", kinds[1].lower()]

    assert natvocab.map_names(texts, kinds)["cast_name"].to_list() == [None, None, kinds[1]]
    assert natvocab.map_names(["bottle"], [kinds[0], "chair"])["cast_confidence"].item() < 0.8


def test_a_string_that_lacks_a_classs_modifier_is_in_doubt():
    classes = ["plastic bucket", "plastic bottle", "metal chair", "plastic cup"]

    mapped = natvocab.map_names(["wooden chair", "bottle", "small plastic bottles"], classes)

    assert (mapped["cast_confidence"].fill_null(0) > 0.8).to_list() == [False, False, True]
