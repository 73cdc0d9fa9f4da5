import polars as pl
import pytest

import natvocab
from tests.clicks import (
    CAT,
    COMPUTER_MOUSE,
    DOG,
    DRINKING_GLASS,
    GLASSES,
    RODENT_MOUSE,
    answers,
    images,
    objects,
)


def test_one_corpus_holds_both_senses_of_a_word():
    cases = [
        (["mouse", "rodent"], RODENT_MOUSE),
        (["mouse", "computer mouse"], COMPUTER_MOUSE),
        (["bat", "animal"], "n02139199"),
        (["bat", "baseball bat"], "n02806379"),
        (["glasses", "spectacles"], GLASSES),
        (["glasses", "wine glasses", "cups"], DRINKING_GLASS),
        (["plant", "fern"], "n00017222"),
        (["plant", "factory"], "n03956922"),
    ]
    table = objects(*(texts for texts, _ in cases))

    found = table.with_columns(entity=pl.Series(answers(table))).filter(pl.col("id").str.ends_with("-0"))

    assert found["entity"].to_list() == [entity for _, entity in cases]


def test_the_scene_decides_when_one_annotator_works_alone():
    office = [["mouse"], ["keyboard"], ["monitor"], ["desk"]]
    barn = [["mouse"], ["cat"], ["owl"], ["hay"]]

    table = images(office, barn)

    assert answers(table)[::4] == [COMPUTER_MOUSE, RODENT_MOUSE]
    assert answers(table, "reason")[::4] == ["scene", "scene"]


@pytest.mark.parametrize(("mate", "entity"), [("rodent", RODENT_MOUSE), ("computer mouse", COMPUTER_MOUSE)])
def test_a_point_without_context_follows_the_corpus(mate, entity):
    table = objects(["mouse"], *[["mouse", mate]] * 4)

    assert (answers(table)[0], answers(table, "reason")[0]) == (entity, "corpus")


@pytest.mark.parametrize(
    ("typed", "meant"), [("billow", "pillow"), ("desert", "dessert"), ("plain", "plane")]
)
def test_a_typo_that_is_a_word_is_caught_by_what_others_typed(typed, meant):
    slip, right, *_, alone = answers(objects([typed, meant, meant, meant], [typed, "sand", "sea"]))[:5]

    assert slip == right
    assert alone != right


def test_a_word_that_sounds_like_another_needs_context_and_no_majority_for_itself():
    assert answers(objects(["plain", "airplane", "airplane"]), "name")[0] == "airplane"
    assert answers(objects(["flour", "flour", "flour", "flower"]), "name")[0] == "flour"
    assert answers(objects(["car", "cat", "dog"]), "name")[0] == "car"


def test_a_name_with_hundreds_of_senses_keeps_one_of_them():
    bottles = pl.DataFrame({"entity": [f"sku:{n}" for n in range(500)], "name": "bottle"})

    assert answers(objects(["soap bottle"]), ontology=bottles) == ["sku:0"]


@pytest.mark.parametrize("words", ["σκύλος γάτα pan", "pöytä käsi pää pan"])
def test_submissions_in_languages_without_a_lexicon_get_no_english_meanings(words):
    assert set(answers(images([[word] for word in words.split()]), "status")) == {"other-language"}


def test_a_similar_word_for_a_related_thing_is_no_typo():
    assert answers(objects(["biker", "bike", "bike", "bike"]), "reason")[0] != "slip"


def test_an_unknown_word_needs_several_objects_to_take_their_meaning():
    once, thrice = (
        natvocab.build(objects(*[["zorblax", "glasses", "spectacles"]] * times)) for times in (1, 3)
    )

    assert once.discovered.is_empty()
    assert thrice.discovered.rows() == [("zorblax", GLASSES, "glasses", 3)]


def test_an_unknown_word_on_all_sorts_of_objects_takes_no_meaning():
    table = objects(*(["zorblax", name] for name in ("dog", "dog", "car", "tree", "chair", "sky")))

    assert answers(table)[0] is None


def test_translations_are_synonyms():
    spanish = pl.DataFrame({"entity": [DOG, "n07679356"], "name": ["", ""], "synonyms": ["perro", "pan"]})

    assert answers(images([["pan"], ["perro"], ["silla"]]), ontology=spanish) == [
        "n07679356",
        DOG,
        "n03001627",
    ]


def test_one_foreign_word_among_english_ones_flags_nothing():
    assert answers(images([["pan"], ["stove"], ["sink"], ["perro"]]), "status")[:3] == ["resolved"] * 3


def test_a_plain_word_is_surer_than_an_ambiguous_one_or_a_guess():
    giraffe, crane, guess = (
        answers(objects([word]), "confidence")[0] for word in ("giraffe", "crane", "cair")
    )

    assert giraffe > 0.95 > 0.85 > max(crane, guess)


def test_a_name_read_by_its_head_is_less_sure_than_the_whole():
    whole, by_head = answers(objects(["giraffe"], ["tall spotty giraffe"]), "confidence")

    assert whole > by_head


def test_a_slip_that_keeps_coming_back_is_a_word_of_its_own():
    assert answers(objects(["plunk"]), "name") == ["plank"]
    assert set(answers(objects(*[["plunk"]] * 60), "name")) == {None}


@pytest.mark.parametrize(
    ("texts", "label", "support"),
    [
        (["dog", "Dog", "dogs", "puppy", "cat", "cat"], DOG, 0.667),
        (["animal", "dog", "dog"], DOG, 0.667),
        (["dog", "poodle"], DOG, 1.0),
        (["cat", "cat", "car seat", "blanket", "sofa"], CAT, 0.4),
        (["poodle", "beagle", "collie", "cat", "cat"], DOG, 0.6),
        (["dog", "", "don't know"], DOG, 1.0),
        (["", "?"], None, 0.0),
    ],
)
def test_an_object_takes_the_most_specific_entity_that_its_annotators_support(texts, label, support):
    assert natvocab.build(objects(texts)).objects.select("entity", "support").rows() == [(label, support)]


def test_an_unnamed_ancestor_is_a_label_only_if_it_is_an_everyday_word():
    assert natvocab.build(objects(["cow", "sheep", "goat"])).objects["name"].to_list() == ["animal"]


def test_an_object_lies_at_the_mean_of_its_marks():
    table = objects(["dog", "dog", "dog"]).with_columns(x=pl.Series([0.1, 0.2, 0.6]), y=0.5)

    assert natvocab.build(table).objects.select("x", "y").rows() == [(0.3, 0.5)]


def test_an_annotator_who_repeats_a_name_has_one_vote():
    table = objects(["cat", "cat", "cat", "dog", "dog"]).with_columns(annotator=pl.Series(list("aaabc")))

    row = natvocab.build(table).objects.row(0, named=True)

    assert (row["entity"], row["annotators"], row["names"]) == (DOG, 3, "cat (3); dog (2)")
