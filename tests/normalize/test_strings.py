import importlib.util
import random
import sys

import polars as pl
import pytest

from natvocab import InputError
from natvocab.normalize import Match, normalize, phrases
from natvocab.ontology import builtin_ontology
from natvocab.ontology.lexicon import regular_singulars
from natvocab.settings import Settings
from tests.clicks import CRANE_BIRD, CRANE_MACHINE, DOG, answers, name_of, objects

needs_spacy = pytest.mark.skipif(not importlib.util.find_spec("en_core_web_sm"), reason="needs spaCy's model")


def read(*texts, **settings):
    return normalize(texts, builtin_ontology(), Settings(**settings))


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("doog", "dog"),
        ("skiier", "skier"),
        ("kyeboard", "keyboard"),
        ("girrafes", "giraffe"),
        ("elefant", "elephant"),
        ("umbrela", "umbrella"),
        ("bisycle", "bicycle"),
        ("telivijan", "television"),
        ("toiled paper", "toilet paper"),
        ("wodden chiar", "chair"),
        ("fire extinguser", "fire extinguisher"),
    ],
)
def test_slips_of_hand_and_ear_are_corrected(typed, name):
    assert name_of(typed) == name


@pytest.mark.parametrize(
    ("clean", "variants"),
    [
        (
            "dog",
            [
                "DOG",
                " Dog ",
                "dogs",
                "dog.",
                "d\u200bog",
                "\uff44\uff4f\uff47",
                "dog?",
                "dog2",
                "dog 2",
                "a dog",
            ],
        ),
        ("fire truck", ["firetruck", "fire-truck", "fire_truck", "Fire  Trucks"]),
        ("bookshelf", ["book shelf", "bookshelves", "book shelves"]),
        ("child", ["children"]),
        ("tire", ["tyre", "grey tyres"]),
        ("airplane", ["aeroplane", "air plane"]),
        ("facade", ["façade"]),
        ("pizza box", ["pizzabox"]),
    ],
)
def test_case_number_spacing_and_british_forms_change_no_meaning(clean, variants):
    (meaning,) = set(answers(objects([clean], *([text] for text in variants))))

    assert meaning is not None


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("sea lion", "sea lion"),
        ("baby sea lion", "sea lion"),
        ("sliced cheese", "cheese"),
        ("blue bottle", "bottle"),
        ("black and white dog", "dog"),
        ("man feeding giraffe", "man"),
        ("woman in a red dress", "woman"),
        ("giraffe head", "head"),
        ("car occluded", "car"),
        ("maybe a fox", "fox"),
        ("not sure, looks like a goat", "goat"),
        ("cup or mug", "cup"),
        ("part of a chair", "chair"),
        ("slice of pizza", "pizza"),
        ("head of lettuce", "lettuce"),
        ("head of a dog", "head"),
        ("hoodie", "hoodie"),
        ("ham and cheese sandwich", "sandwich"),
        ("mouse (animal)", "mouse"),
        ("no parking sign", "sign"),
        ("bird flies", "bird"),
        ("side of a building", "building"),
        ("a photo of a cat", "cat"),
        ("the image shows two dogs and a cat", "dog"),
        ("a photo on the wall", "photo"),
        ("the cat sleeps", "cat"),
        ("the dog toys", "toy"),
        ("a truck carrying logs", "truck"),
        ("a person wearing a hoodie and carrying a backpack", "person"),
        ("a cat and a teddy bear", "cat"),
        ("a large, orange cat", "cat"),
        ("in the foreground, a cow is grazing", "cow"),
        ("on the left is a lamp", "lamp"),
        ("second bus from left", "bus"),
        ("bowl top right corner", "bowl"),
        ("the one on the left", None),
        ("zorblax on a table", None),
        ("man's ski poles", "ski pole"),
        ("pizza slice", "pizza"),
        ("lettuce head", "lettuce"),
        ("a glass of milk", "glass"),
        ("the candle flickers", "candle"),
        ("six pack rings", "ring"),
        ("brass buttons", "button"),
        ("handle bars", "handlebar"),
    ],
)
def test_a_phrase_names_its_subject(typed, name):
    assert name_of(typed) == name


@pytest.mark.parametrize(
    "text",
    [
        "",
        "  ",
        "?",
        "don't know",
        "N/A",
        "I have no idea what it is",
        "asdfgh",
        "jjjj",
        "=1+1",
        "not a dog",
        "can't make it out",
        "nothing in the box",
        "unable to tell",
        "image not loading",
    ],
)
def test_a_non_answer_gets_no_entity_even_beside_real_answers(text):
    table = objects(*[[text, "dog", "dog"]] * 4)

    assert answers(table, "status")[0] == "no-answer"


@pytest.mark.parametrize("text", ["endcap", "shelf talker", "nike", "doritos", "kallax", "zorblax"])
def test_brands_and_trade_words_are_not_made_into_english(text):
    assert answers(objects([text]), "status") == ["unrecognized"]


@pytest.mark.parametrize(
    ("typed", "name"),
    [("table legs", "furniture leg"), ("plane's wing", "airplane wing"), ("dog toy", "toy")],
)
def test_a_modifier_picks_the_sense_that_is_its_part(typed, name):
    assert name_of(typed) == name


@pytest.mark.parametrize(
    ("typed", "entity"),
    [
        ("wool coat", "n03057021"),
        ("a crane wading in a marsh", CRANE_BIRD),
        ("a crane lifting steel beams", CRANE_MACHINE),
        ("chicken_(animal)", "n01791625"),
        ("bow_(weapon)", "n02879718"),
        ("file_(tool)", "n03336839"),
        ("salmon_(fish)", "n02534734"),
        ("salmon_(food)", "n07795751"),
        ("Animals > Birds > Crane", CRANE_BIRD),
        ("machine/crane", CRANE_MACHINE),
        ("images/val/dog/0001.jpg", DOG),
        ("object--animal--dog", DOG),
        ("dog/animal", DOG),
        ("smallBrownDog", DOG),
        ("crane.n.05", CRANE_BIRD),
        ("Synset('crane.n.04')", CRANE_MACHINE),
        ("n02084071", DOG),
        ("02012849-n", CRANE_BIRD),
        ("n02012849 crane", CRANE_BIRD),
        ("nv:hoodie", "nv:hoodie"),
        ("zorblax (animal)", None),
    ],
)
def test_a_string_says_which_sense_it_means(typed, entity):
    assert answers(objects([typed])) == [entity]


def test_codes_are_called_so_and_take_no_entity():
    codes = ["/m/0bt9lr", "17", "class_3", "B2", "m", "#ff0000", "n99999999", "crane.n.99", "IMG_0042.jpg"]

    assert answers(objects(*([code] for code in codes)), "status") == ["code"] * len(codes)
    assert answers(objects(["cat 2"], ["tv_1"]), "status") == ["resolved"] * 2


def test_a_code_means_what_the_users_ontology_or_other_annotators_say():
    own = pl.DataFrame({"entity": [DOG], "name": [""], "synonyms": ["17|/m/0bt9lr"]})

    assert answers(objects(["17"], ["/m/0bt9lr"]), ontology=own) == [DOG, DOG]
    assert answers(objects(*[["17", "dog", "dog"]] * 3))[0] == DOG


@pytest.mark.parametrize("text", ["sad", "green", "light blue", "black and white", "empty", "parked", "two"])
def test_a_bare_adjective_or_number_names_nothing(text):
    assert name_of(text) is None


@pytest.mark.parametrize("text", ["zorilla", "grasper", "raclette", "needle driver", "cable puller"])
def test_a_rare_word_or_a_tool_named_for_its_work_is_not_taken_for_another_thing(text):
    (confidence,) = answers(objects([text]), "confidence")

    assert confidence < 0.5


def test_a_correction_of_several_slips_is_never_sure():
    one, several = (answers(objects([text]), "confidence")[0] for text in ("umbrela", "telivijan"))

    assert one > 0.9 > several


def test_a_line_break_parts_two_names():
    assert (name_of("sea lion"), name_of("sea\nlion")) == ("sea lion", "sea lion")
    assert (name_of("cup table"), name_of("cup\ntable")) == ("table", "cup")


def test_a_double_s_is_no_plural():
    assert regular_singulars("boxes") == ["boxe", "box"]
    assert regular_singulars("glass") == []


def test_nan_and_null_are_strings():
    assert read("nan", "null").phrase == ["nan", "null"]
    assert Match.NO_ANSWER not in read("nan", "null").candidates.match


@pytest.mark.parametrize("tagger", ["lexicon", pytest.param("spacy", marks=needs_spacy)])
@pytest.mark.parametrize("method", ["default", "paper"])
def test_head_modifiers_and_number_are_kept(method, tagger):
    readings = read("Sliced cheese", "sea lions", "two small doogs on grass", method=method, tagger=tagger)

    assert readings.head == ["cheese", "sea lion", "dog"]
    assert readings.modifiers[:2] == ["sliced", ""]
    assert readings.modifiers[2].endswith("small")
    assert readings.candidates.plural.tolist() == [False, True, True]


@needs_spacy
def test_spacy_knows_a_verb_that_the_lexicon_takes_for_a_thing():
    assert read("the old dog slowly drinks").head == ["drink"]
    assert read("the old dog slowly drinks", tagger="spacy").head == ["dog"]


def test_a_missing_spacy_is_explained(monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy", None)
    phrases._spacy_model.cache_clear()

    with pytest.raises(InputError, match="spacy extra"):
        read("red car", tagger="spacy")


@pytest.mark.parametrize("method", ["default", "paper"])
def test_any_string_is_read_and_reads_the_same_in_any_company(method):
    rng = random.Random(0)
    pieces = [
        "dog",
        "of",
        "or",
        "a",
        "not",
        "red",
        "mise",
        "/",
        ",",
        "(",
        "9",
        "é",
        "犬",
        "\0",
        "🐶",
        "ing",
        "z" * 50,
    ]
    texts = [rng.choice(["", " "]).join(rng.choices(pieces, k=rng.randint(1, 6))) for _ in range(600)]
    texts += ["dog " * 250, "x" * 1000, "a " * 500]

    together = read(*texts, method=method)

    for row in range(0, len(texts), 7):
        alone = read(texts[row], method=method)
        assert (alone.phrase[0], alone.candidates.vertex[0]) == (
            together.phrase[row],
            together.candidates.vertex[row],
        )
