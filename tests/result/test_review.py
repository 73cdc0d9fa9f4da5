"""The loop from doubt to decision: review.csv, overrides, the draft ontology and explanations."""

import polars as pl
import pytest

import natvocab
from natvocab import InputError
from tests.clicks import CAT, COMPUTER_MOUSE, DOG, RODENT_MOUSE, answers, objects


def overrides(*rows):
    return pl.DataFrame(
        list(rows), schema=dict.fromkeys(["text", "image", "id", "entity"], pl.String), orient="row"
    )


def test_review_ranks_strings_by_the_points_that_a_decision_would_fix():
    table = objects(
        *[["sunglasses"]] * 50, *[["Mouse"], ["mouse "]] * 5, ["zorblax"], ["zorblax"], ["crane"], [""]
    )

    review = natvocab.build(table).review

    assert review.select("text", "points").rows() == [("mouse", 10), ("zorblax", 2), ("crane", 1)]
    assert RODENT_MOUSE in review["candidates"][0]
    assert COMPUTER_MOUSE in review["candidates"][0]


def test_a_filled_in_review_file_is_an_overrides_file(tmp_path):
    table = objects(["mouse"], ["mouse"], ["zorblax"], ["crane"])
    review = natvocab.build(table).review
    decisions = {"mouse": COMPUTER_MOUSE, "zorblax": "none"}
    review.with_columns(entity=pl.col("text").replace_strict(decisions, default=None)).write_csv(
        tmp_path / "mine.csv"
    )

    result = natvocab.build(table, overrides=tmp_path / "mine.csv")

    assert result.points["status"].to_list() == ["resolved", "resolved", "excluded", "resolved"]
    assert result.review["text"].to_list() == ["crane"]


def test_the_narrowest_override_wins():
    table = objects(["Pet", "pet"], ["pet", "pet"])
    pins = overrides(("PET", None, None, "dog"), ("pet", "image-1", None, CAT), (None, None, "1-0-1", "None"))

    assert answers(table, overrides=pins) == [DOG, DOG, CAT, None]
    assert natvocab.build(table, overrides=pins).vocabulary["points"].to_list() == [2, 1]


def test_an_override_that_matches_nothing_is_noted():
    pins = overrides(("pet", None, None, DOG), ("pet", "image-9", None, DOG), (None, None, "p9", DOG))

    assert natvocab.build(objects(["Pet"]), overrides=pins).notes == (
        "Overrides that match no mark: 2, such as 'p9', 'pet'.",
    )


def test_an_override_feeds_no_evidence():
    table = objects(["mouse", "thingamajig"], ["mouse"])
    pinned = answers(table, "confidence", overrides=overrides(("thingamajig", None, None, "rodent")))

    assert pinned[::2] == answers(table, "confidence")[::2]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("pet", None, None, "n99999999")], "neither an entity's id"),
        ([("pet", None, None, "mouse")], "several meanings"),
        ([(None, "image-0", None, DOG)], "no text and no id"),
        ([("pet", None, None, DOG), ("Pet", None, None, CAT)], "pins the same thing"),
    ],
)
def test_a_bad_override_is_refused_with_its_row(rows, message):
    with pytest.raises(InputError, match=rf"row \d.*{message}"):
        natvocab.build(objects(["pet"]), overrides=overrides(*rows))


def test_trade_words_become_a_draft_ontology_that_builds(tmp_path):
    table = objects(["endcap", "shelf"], ["End caps", "shelf"], ["endcap"], ["shelf talker", "label"])
    natvocab.build(table).write(tmp_path)

    draft = pl.read_csv(tmp_path / "draft-ontology.csv")

    assert draft.select("name", "parent_name", "points").rows() == [
        ("endcap", "shelf", 3),
        ("shelf talker", "label", 1),
    ]
    assert answers(table, ontology=tmp_path / "draft-ontology.csv")[::5] == [
        "draft:endcap",
        "draft:shelf_talker",
    ]


def test_an_explanation_shows_the_evidence_that_decided():
    result = natvocab.build(objects(["mouse", "rodent"]))

    explained = natvocab.explain_point(result, "0-0-0")

    by_entity = explained.candidates.rows_by_key("entity", named=True, unique=True)
    assert (explained.point["reason"], explained.others) == ("object", ["rodent"])
    assert by_entity[RODENT_MOUSE]["object"] > by_entity[COMPUTER_MOUSE]["object"] + 2
    assert by_entity[RODENT_MOUSE]["probability"] > 0.95 > by_entity[RODENT_MOUSE]["prior"]


def test_an_explanation_by_the_papers_method_shows_equation_2():
    result = natvocab.build(objects(["mouse", "rodent"]), method="paper")

    candidates = natvocab.explain_point(result, "0-0-0").candidates

    assert candidates.filter(pl.col("kinship") > 0).select("entity", "kinship").rows() == [(RODENT_MOUSE, 1)]
