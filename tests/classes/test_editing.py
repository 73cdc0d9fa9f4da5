"""Edits of a class list, and what they do to casts and releases."""

import random

import polars as pl
import pytest

import natvocab
from natvocab.classes import editing
from natvocab.classes.releases import freeze_classes
from natvocab.errors import InputError
from natvocab.result.overrides import class_named

DOG, POODLE, RODENT, DEVICE = "n02084071", "n02113335", "n02330245", "n03793489"


def listed(*rows, columns=("name", "parent")):
    return natvocab.read_classes(pl.DataFrame(list(rows), columns, orient="row"))


def casts(classes, *texts):
    return natvocab.map_names(list(texts), classes)["cast_name"].to_list()


def tree(classes):
    return dict(classes.classes["name", "parent"].rows())


def released(classes, name, *earlier):
    counts = natvocab.build(pl.DataFrame({"text": ["dog"]}), classes=classes).class_counts
    return freeze_classes(classes, counts, name, earlier=earlier)


@pytest.fixture(scope="module")
def pets():
    return listed(
        ("animal", "life"), ("dog", "animal"), ("poodle", "dog"), ("cat", "animal"), ("couch", None)
    )


def test_the_kinds_of_a_dropped_class_move_up(pets):
    assert tree(editing.drop(pets, ["Dog", "animal"])) == {"poodle": "life", "cat": "life", "couch": None}
    assert tree(editing.keep(pets, ["poodle", "animal"])) == {"animal": "life", "poodle": "animal"}
    assert casts(editing.drop(pets, ["dog"]), "beagle") == ["animal"]


def test_a_renamed_class_keeps_its_points_its_kinds_its_decisions_and_its_number(pets):
    renamed = editing.merge(editing.merge(pets, ["dog"], "c17"), ["c17"], "c18")

    assert casts(renamed, "dogs", "beagle") == ["c18", "c18"]
    assert tree(renamed)["poodle"] == class_named("dog", renamed) == "c18"
    second = released(editing.drop(renamed, ["animal"]), "v2", released(pets, "v1"))
    assert {one.name: one.number for one in second.classes} == {"c18": 2, "poodle": 3, "cat": 4, "couch": 5}


def test_a_renamed_heading_still_covers_what_people_file_under_it():
    classes = natvocab.read_classes(["lighting", "floor"])

    assert casts(editing.merge(classes, ["lighting"], "c17"), "chandelier", "lamp") == ["c17"] * 2


def test_merged_classes_take_each_ones_points_and_the_parent_above_them_all(pets):
    merged = editing.merge(pets, ["poodle", "animal"], "beast")

    assert tree(merged) == {"dog": "beast", "beast": "life", "cat": "beast", "couch": None}
    assert casts(merged, "poodle", "horse", "beagle") == ["beast", "beast", "dog"]
    assert tree(editing.merge(pets, ["dog", "couch"], "Life"))["Life"] is None
    assert list(tree(editing.merge(pets, ["couch"], "CAT"))) == ["animal", "dog", "poodle", "CAT"]


def test_a_meaning_or_an_unknown_word_is_filed_under_a_class_and_can_become_one(pets):
    filed = editing.file_under(editing.file_under(pets, "couch", "zorblat"), "couch", "mouse", DEVICE)
    assert casts(filed, "zorblat", "computer mouse", "sofa") == ["couch"] * 3

    apart = editing.add(editing.add(filed, "zorblat"), "pointer", DEVICE)
    assert casts(apart, "zorblat", "computer mouse", "sofa") == ["zorblat", "pointer", "couch"]


def test_a_name_can_be_given_another_sense():
    classes = editing.define(natvocab.read_classes(["mouse", "keyboard"]), "mouse", RODENT)

    assert casts(classes, "field mouse", "computer mouse") == ["mouse", None]


def test_a_lists_own_numbers_stay_until_they_are_forgotten():
    own = listed((7, "dog"), (3, "cat"), (9, "cow"), columns=("number", "name"))
    edited = editing.add(editing.merge(own, ["cow", "cat"], "other"), "hen")

    assert edited.classes["name", "number"].rows() == [("dog", 7), ("other", 9), ("hen", 10)]
    assert editing.without_numbers(edited).classes["number"].to_list() == [1, 2, 3]


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda one: editing.drop(one, ["dog", "cat"]), "at least one class"),
        (lambda one: editing.drop(one, ["cow"]), "has no 'cow'"),
        (lambda one: editing.keep(one, []), "No class is named"),
        (lambda one: editing.merge(one, ["dog"], " "), "name is empty"),
        (lambda one: editing.merge(one, ["dog"], "a\0b"), "control character"),
        (lambda one: editing.merge(one, ["dog"], "```"), "cannot start"),
        (lambda one: editing.add(one, "DOG"), "already has 'dog'"),
        (lambda one: editing.add(one, "hound", DOG), "all that the class 'dog' stands for"),
        (lambda one: editing.file_under(one, "dog", "cat"), "a class itself"),
    ],
)
def test_an_edit_that_cannot_be_meant_is_refused(edit, cause):
    with pytest.raises(InputError, match=cause):
        edit(listed(("dog", DOG), ("cat", None), columns=("name", "entity")))


@pytest.mark.parametrize("seed", range(5))
def test_after_any_edits_the_lists_file_reads_as_the_same_list(pets, seed, tmp_path):
    chance, classes = random.Random(seed), pets
    for step in range(25):
        names = chance.sample(list(tree(classes)), min(chance.randint(1, 2), len(classes)))
        word = chance.choice(["mouse", "life", "a|b", *names, f"new {step}"])
        entity = chance.choice([None, DOG, POODLE, RODENT, DEVICE])
        edit, *given = chance.choice(
            [
                (editing.drop, names[:1]),
                (editing.merge, names, word),
                *[(editing.add, word, entity)] * 2,
                (editing.file_under, names[0], word, entity),
            ]
        )
        try:
            classes = edit(classes, *given)
        except InputError as error:
            assert "cycle" not in str(error)
        classes.table.write_csv(file := tmp_path / "classes.csv")
        assert natvocab.read_classes(file).table.equals(classes.table)
