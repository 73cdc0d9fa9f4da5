"""The built-in tree reads as people who label images expect. Each word stands for its likeliest sense."""

from graphlib import TopologicalSorter

import polars as pl
import pytest

from natvocab.ontology import builtin_ontology
from natvocab.ontology.graph import NO_PARENT, is_a
from natvocab.ontology.lexicon import word_key

CATEGORIES = {
    "food": "apple, carrot, pizza, bread, cheese, egg, rice, ketchup, cake, almond, coffee, beer",
    "fruit": "apple, banana, strawberry, coconut",
    "dessert": "cake, donut, cookie, ice cream",
    "person": "man, woman, boy, girl, baby, player, surfer, people, crowd",
    "man": "guy, gentleman",
    "woman": "lady, bride",
    "child": "boy, girl, baby",
    "player": "tennis player, baseball player",
    "animal": "dog, giraffe, duck, fish, butterfly",
    "dog": "puppy",
    "cat": "kitten",
    "sheep": "lamb",
    "plant": "grass, bush, flower, moss",
    "vehicle": "car, bus, train, bicycle, airplane, boat, trailer",
    "boat": "ship, sailboat, kayak",
    "furniture": "chair, table, bed, shelf, cupboard, mattress",
    "clothing": "shirt, jeans, shoe, boot, hat, helmet, glove, tie",
    "hat": "cap, baseball cap",
    "tableware": "plate, bowl, cup, mug, wineglass, fork, knife",
    "appliance": "oven, refrigerator, microwave, blender",
    "electronic equipment": "laptop, television, cell phone, keyboard, camera, remote",
    "toy": "doll, teddy bear, kite",
    "sports equipment": "ball, tennis racket, skateboard, surfboard, ski, frisbee",
    "body part": "head, hand, hair, tail, beak",
    "building": "house, tower, store, church",
    "light": "lamp, street light, traffic light, headlight",
    "sign": "street sign, poster, billboard",
    "text": "letter, number, word",
    "water": "ocean, river, wave",
    "ground": "dirt, sand, gravel",
    "road": "street, highway",
}


def sense(word):
    return builtin_ontology().lexicon.noun(word_key(word)).entities[0]


def ancestors_in_the_tree(word):
    parents = builtin_ontology().entities["parent"]
    entity = sense(word)
    while (entity := parents[entity]) != NO_PARENT:
        yield entity


@pytest.mark.parametrize("category", CATEGORIES)
def test_things_lie_under_their_everyday_category(category):
    members = CATEGORIES[category].split(", ")

    assert [word for word in members if sense(category) not in ancestors_in_the_tree(word)] == []


@pytest.mark.parametrize(
    ("word", "category"),
    [
        ("car", "container"),
        ("bathtub", "container"),
        ("pocket", "container"),
        ("traffic light", "signal"),
        ("person", "animal"),
        ("flag", "decoration"),
        ("frosting", "decoration"),
        ("hay", "food"),
        ("eye", "organism"),
    ],
)
def test_a_category_that_would_surprise_is_not_an_ancestor(word, category):
    assert sense(category) not in ancestors_in_the_tree(word)


@pytest.mark.parametrize(
    "word",
    [
        "object",
        "thing",
        "device",
        "structure",
        "covering",
        "part",
        "area",
        "surface",
        "unit",
        "group",
        "equipment",
    ],
)
def test_nothing_lies_under_a_vague_word(word):
    assert sense(word) not in builtin_ontology().entities["parent"]


@pytest.mark.parametrize(("word", "kin"), [("car", "container"), ("laptop", "device")])
def test_a_parent_that_the_tree_drops_is_still_kin(word, kin):
    assert is_a(builtin_ontology().graph, sense(word), sense(kin))


def test_no_entity_is_its_own_ancestor_through_any_parent():
    rows = builtin_ontology().entities.select("parent", "other_parents").rows()
    parents = {entity: [parent, *others] for entity, (parent, others) in enumerate(rows)}

    assert set(TopologicalSorter(parents).static_order()) == {NO_PARENT, *parents}


@pytest.mark.parametrize(
    "word",
    [
        "T-shirt",
        "glasses",
        "boy",
        "girl",
        "bicycle",
        "motorcycle",
        "animal",
        "sidewalk",
        "trash can",
        "photo",
    ],
)
def test_an_entity_is_shown_by_its_everyday_name(word):
    assert builtin_ontology().entities["name"][sense(word)] == word


def test_the_senses_of_a_word_are_shown_apart():
    ontology = builtin_ontology()

    def names(word):
        return set(ontology.entities["name"].gather(ontology.lexicon.noun(word).entities))

    assert names("mouse") >= {"mouse", "computer mouse"}
    assert names("wing") >= {"wing", "airplane wing"}


@pytest.mark.parametrize(
    "word",
    [
        "traffic light",
        "street sign",
        "poster",
        "coin",
        "logo",
        "people",
        "herd",
        "shadow",
        "smoke",
        "unicorn",
        "beer",
    ],
)
def test_what_can_be_pointed_at_is_depictable(word):
    assert builtin_ontology().entities["depictable"][sense(word)]


@pytest.mark.parametrize("name", ["helium", "enzyme", "electron", "streptococcus", "neutrino"])
def test_what_cannot_be_seen_is_not_depictable(name):
    named = builtin_ontology().entities.filter(pl.col("name") == name)

    assert set(named["depictable"]) == {False}
