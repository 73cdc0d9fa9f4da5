"""The audit's logic, on a stand-in model that sees in a picture just what its file's name says."""

import re
import zlib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import natvocab
from natvocab.ontology import builtin_ontology
from natvocab.vision import collection
from natvocab.vision.audit import audit
from natvocab.vision.audit.descriptions import by_kind, everyday_things
from natvocab.vision.features import PROBLEM_SCHEMA, Embeddings, Features, unit

WIDTH = 256
BIRD, MACHINE, DOG, BANANA = "n02012849", "n03126707", "n02084071", "n07753592"


def direction(word):
    return np.random.default_rng(zlib.crc32(word.encode())).normal(size=WIDTH) / WIDTH**0.5


class Model:
    """The picture "dog/3" is near descriptions of a dog, and "crane bird/3" nearest the bird's."""

    reads_text, logit_scale, weights = True, 30.0, SimpleNamespace(digest="", name="stand-in")

    def __init__(self):
        self.most_at_once = 0

    def encode(self, texts):
        parts = (
            re.fullmatch(r"a photo of a (.+?)(?:, a type of (.+)|, .*)?\.", text).groups("") for text in texts
        )
        vectors = [direction(name) + 0.7 * direction(kind) for name, kind in parts]
        return unit(np.array(vectors, np.float32).reshape(-1, WIDTH))

    def embed(self, marks, **options):
        self.most_at_once = max(self.most_at_once, len(marks))
        uris = marks["image_uri"].fill_null("lost/0").to_list()
        vectors = [
            sum(map(direction, Path(uri).parent.name.split())) + 0.4 * direction(Path(uri).name)
            for uri in uris
        ]
        problems = [(uri, "It is lost.", False) if "lost/" in uri else (None,) * 3 for uri in uris]
        return Embeddings(
            Features(np.array(vectors, np.float16).reshape(-1, WIDTH), (WIDTH, 0, 0)),
            pl.DataFrame(problems, PROBLEM_SCHEMA, orient="row"),
        )


def photos(*pairs, **columns):
    """For each pair of what a photo shows and what it is called, a mark with the id p0, p1 and so on."""
    uris = [f"{shown}/{number}" for number, (shown, _) in enumerate(pairs)]
    ids, texts = [f"p{number}" for number in range(len(pairs))], [text for _, text in pairs]
    marks = {"id": ids, "image": uris, "annotator": "ann", "text": texts, "image_uri": uris}
    return pl.DataFrame(marks | columns)


def findings(marks, **options):
    return audit(natvocab.build(marks, **options), Model()).table.select("id", "finding", "suggested").rows()


RIGHT = [("dog", "dog"), ("banana", "banana"), ("guitar", "guitar")]


@pytest.mark.parametrize(
    "place", [{}, {"x": 0.5, "y": 0.5}, {"x_min": 0.1, "y_min": 0.1, "x_max": 0.6, "y_max": 0.6}]
)
def test_a_label_that_does_not_fit_gets_a_better_one(place):
    assert findings(photos(("dog", "banana"), *RIGHT, **place)) == [("p0", "mismatch", DOG)]


def test_one_photo_is_enough():
    assert findings(photos(("dog", "banana"))) == [("p0", "mismatch", DOG)]


def test_a_true_but_general_name_is_no_mismatch():
    assert findings(photos(("dog", "animal"), ("banana", "fruit"), ("guitar", "animal"), *RIGHT))[0][:2] == (
        "p2",
        "mismatch",
    )
    assert findings(photos(("dog", "animal"), ("banana", "fruit"), *RIGHT * 5)) == []


def test_the_overrides_give_each_crane_the_sense_of_its_photo(tmp_path):
    marks = photos(("crane bird", "crane"), ("crane machine", "crane"), id=["=bird", "007"])

    audit(natvocab.build(marks), Model()).write(tmp_path)

    points = natvocab.build(marks, overrides=tmp_path / "audit-overrides.csv").points
    assert dict(points.select("id", "entity").rows()) == {"=bird": BIRD, "007": MACHINE}
    assert pl.read_csv(tmp_path / "audit.csv")["finding"].to_list() == ["sense"]


def test_a_sense_is_not_offered_just_for_fitting_less_badly_than_the_others():
    apples = [("apple apple apple cocktail", "Pink Lady")] * 12

    assert "sense" not in [finding for _, finding, _ in findings(photos(*apples, *RIGHT * 6))]


@pytest.mark.parametrize("word", ["zorbulo", "Royal Gala", "blorft"])
def test_an_unknown_word_gets_what_it_shows_even_if_it_has_far_fetched_senses(word):
    assert findings(photos(("banana", word), ("dog", "dog"))) == [("p0", "unknown-word", BANANA)]


def test_names_in_another_language_are_described_in_english():
    marks = photos(("dog", "Hund"), ("banana", "Banane"), ("banana", "Hund"))

    assert findings(marks, language="de") == [("p2", "mismatch", BANANA)]


def test_the_examples_tell_apart_classes_whose_names_say_nothing():
    ontology = pl.DataFrame({"entity": ["s:1", "s:2", "s:3"], "name": ["XQ 1", "XQ 2", "XQ 3"]})
    right = [("apple first", "XQ 1"), ("apple second", "XQ 2"), ("apple third", "XQ 3")]

    assert findings(photos(("apple first", "XQ 2"), *right * 15), ontology=ontology) == [
        ("p0", "mismatch", "s:1")
    ]
    assert findings(photos(*right), ontology=ontology) == []


def test_a_label_is_not_doubted_for_what_another_mark_covers_it_with():
    marks = photos(
        ("dog", "sofa"), ("dog", "dog"), image="one", x_min=0.1, y_min=0.1, x_max=[0.9, 0.7], y_max=0.9
    )

    assert findings(marks) == []
    assert findings(marks.head(1)) == [("p0", "mismatch", DOG)]


@pytest.mark.parametrize("pin", [{"id": "p0"}, {"text": "banana", "image": "dog/0"}])
def test_a_reviewers_decision_on_a_point_stands_and_is_kept(pin):
    marks, pins = (
        photos(("dog", "banana"), ("banana", "dog"), *RIGHT * 4),
        pl.DataFrame(pin | {"entity": BANANA}),
    )

    found = audit(natvocab.build(marks, overrides=pins), Model())

    assert found.table["id"].to_list() == ["p1"]
    points = natvocab.build(marks, overrides=found.overrides).points.filter(reason="override")
    assert sorted(points.select("id", "entity").rows()) == [("p0", BANANA), ("p1", BANANA)]


def test_a_pinned_string_keeps_its_sense_but_may_still_be_a_mismatch():
    marks = photos(("crane bird", "crane"), ("dog", "crane"))

    assert findings(marks, overrides=pl.DataFrame({"text": "crane", "entity": MACHINE})) == [
        ("p1", "mismatch", DOG)
    ]


def test_features_are_fetched_in_chunks_and_the_findings_are_the_same(monkeypatch):
    marks, model = photos(("dog", "banana"), *RIGHT * 40), Model()
    monkeypatch.setattr(collection, "CHUNK", 25)
    monkeypatch.setattr("natvocab.vision.audit._MOST_EXAMPLES", 24)

    found = audit(natvocab.build(marks), model)

    assert (found.checked, model.most_at_once) == (121, 25)
    assert found.table.select("id", "suggested").rows() == [("p0", DOG)]


def test_an_unusable_image_costs_only_its_marks_unless_all_are():
    found = audit(natvocab.build(photos(("lost", "dog"), ("dog", "banana"), ("dog", ""))), Model())

    assert (found.checked, found.skipped["points"].to_list(), len(found.table)) == (1, [1], 1)
    with pytest.raises(natvocab.InputError, match="No image can be used"):
        findings(photos(("dog", "dog")).drop("image_uri"))


@pytest.mark.parametrize("text", ["", "zorbulo", "17", "crane", "glass bottle", "thing"])
def test_any_lone_string_can_be_audited(text):
    assert all(finding != "mismatch" for _, finding, _ in findings(photos(("crane bottle", text))))


def test_the_shipped_descriptions_are_those_of_the_ontology():
    """If not, run scripts/embed_descriptions.py."""
    shipped, ontology = everyday_things(), builtin_ontology()

    assert by_kind(ontology.rows(shipped["entity"]), ontology) == shipped["text"].to_list()
