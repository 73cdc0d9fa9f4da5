"""Senses that the scene, or the collection's subject, settles."""

import polars as pl
import pytest

import natvocab
from natvocab.disambiguate import subject_of
from natvocab.ontology.graph import SUBJECTS
from tests.clicks import COMPUTER_MOUSE, DOG, RODENT_MOUSE, answers, images, objects

ANIMALS = ["zebra", "owl", "fox", "deer", "lion", "warthog"]


def in_a_list(name, others):
    points = natvocab.build(pl.DataFrame({"text": [name, *others]})).points
    return points.filter(text=name).row(0, named=True)


def test_a_tank_beside_a_toilet_is_its_tank():
    table = images([["tank"], ["toilet"]], [["tank"], ["soldier"]])

    assert answers(table)[::2] == ["nv:toilet_tank", "n04389033"]
    assert answers(table, "reason")[::2] == ["scene", "scene"]


@pytest.mark.parametrize(
    ("name", "others", "entity"),
    [
        ("mouse", ANIMALS, RODENT_MOUSE),
        ("mouse", ["laptop", "desk", "stapler", "whiteboard"], COMPUTER_MOUSE),
        ("bat", ANIMALS, "n02139199"),
        ("bat", ["umpire", "baseball glove", "home plate", "helmet"], "n02806379"),
        (
            "keyboard",
            ["guitar", "violin", "trumpet", "cymbal", "cello", "harp", "tuba", "banjo"],
            "nv:musical_keyboard",
        ),
        ("batter", ["whisk", "spatula", "oven", "frying pan", "colander", "ladle"], "n07860805"),
    ],
)
def test_a_list_of_names_is_read_by_what_it_is_about(name, others, entity):
    point = in_a_list(name, others)

    assert (point["entity"], point["reason"]) == (entity, "subject")


def test_a_mixed_list_has_no_subject():
    mixed = ["zebra", "stapler", "violin", "whisk", "locomotive", "sofa", "scalpel", "necklace"]

    assert in_a_list("mouse", mixed)["confidence"] == in_a_list("mouse", [])["confidence"]


def test_what_is_seen_anywhere_keeps_its_sense():
    assert in_a_list("dog", ["hamburger", "pizza", "ketchup", "sandwich", "taco"] * 9)["entity"] == DOG


def test_a_doubtful_name_does_not_make_its_own_subject():
    once, often = (answers(objects(*[["bat"]] * times), "confidence")[0] for times in (1, 200))

    assert once == often


def test_a_points_own_object_outweighs_the_subject():
    table = objects(["mouse", "computer mouse"], *([name] for name in ANIMALS))

    assert answers(table)[0] == COMPUTER_MOUSE


def test_a_few_more_votes_leave_the_subject_as_it_is():
    def subject(kitchen, total):
        return subject_of({"0": kitchen, "1": 100, str(SUBJECTS): total})

    assert subject(750, 1000) == subject(770, 1020) == {0: 5}
