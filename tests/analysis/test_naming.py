from math import log2

import polars as pl
import pytest

import natvocab
from natvocab import analysis
from natvocab.errors import InputError
from tests.analysis.samples import DATA, answers, built, needs_data

MEASURES = ["names", "top_share", "entropy", "top_is_reference", "reference_share"]


@pytest.fixture(scope="module")
def pets():
    return built(
        answers("a", "dog, Dog ,DOG,puppy,puppy,cat,", reference="Puppy", domain="pets"),
        answers("b", "sofa,sofa,couch,couch", reference="sofa", domain="home"),
        answers("c", "bed,cot", reference="bed", domain="home"),
    )


def test_agreement_is_among_the_names_given_twice_and_a_tie_matches_the_reference(pets):
    table = analysis.naming(pets, by="domain", std=True)

    dog = -0.6 * log2(0.6) - 0.4 * log2(0.4)
    assert table["group", "objects"].rows() == [("all", 2), ("home", 1), ("pets", 1)]
    assert table[MEASURES].row(0) == pytest.approx((2, 0.55, (dog + 1) / 2, 0.5, 0.45), abs=1e-5)
    assert table["top_share_std"].to_list() == [pytest.approx(0.1 / 2**0.5, abs=1e-5), None, None]


def test_a_threshold_of_one_keeps_every_name(pets):
    assert analysis.naming(pets, min_count=1)["objects", "names"].row(0) == (3, 2.33333)


def test_objects_without_a_reference_stay_out_of_the_reference_columns():
    some = built(answers("a", "dog,dog", reference="dog"), answers("b", "cat,cat"))
    none = built(answers("b", "cat,cat"))

    assert analysis.naming(some)[MEASURES].row(0) == (1, 1, 0, 1, 1)
    assert analysis.naming(none)[MEASURES].row(0) == (1, 1, 0, None, None)


def test_no_name_given_twice_leaves_a_row_of_no_objects():
    assert analysis.naming(built(answers("a", "dog,cat"))).rows() == [
        ("all", 0, None, None, None, None, None)
    ]


@pytest.mark.parametrize(("names", "counts"), [("typed", [2, 1, 1]), ("corrected", [3, 1]), ("entity", [4])])
def test_names_are_counted_as_typed_respelled_or_by_meaning(names, counts):
    result = built(answers("a", "airplane,airplane,airplnae,aeroplane", reference="Airplane"))

    assert analysis.response_sets(result, names=names, min_count=1)["count"].to_list() == counts
    assert analysis.naming(result, names=names, min_count=1)["reference_share"][0] == counts[0] / 4


def test_statistics_count_every_answer(pets):
    assert analysis.statistics(pets).rows() == [("all", 3, 7, 4.0, 1.0, 2.33333)]


def test_an_object_with_one_name_does_not_count_as_having_several():
    result = built(answers("a", "dog,dog"), answers("b", "cat,kitten"))

    assert analysis.statistics(result)["several_names"][0] == 0.5


def test_a_non_answer_is_a_name_only_as_typed():
    result = built(answers("a", "dog,dog,don't know,don't know"))

    assert [len(analysis.response_sets(result, names=names)) for names in ("typed", "corrected")] == [2, 1]


def test_conditions_on_one_column_are_alternatives_and_on_two_must_both_hold(pets):
    def images(*where):
        return set(analysis.response_sets(pets, min_count=1, where=where)["image"])

    assert images("image=a", "image=b") == {"a", "b"}
    assert images("image=a", "image=b", "domain=home") == {"b"}


def test_only_the_wanted_number_of_top_names_is_given(pets):
    assert analysis.top_names(pets, top=1)["group", "name"].rows() == [("home", "bed"), ("pets", "dog")]


def test_a_response_set_lists_the_most_given_name_first(pets):
    assert analysis.response_sets(pets, where=["domain=pets"]).rows() == [
        ("a", "it", "dog", 3, 0.6, True),
        ("a", "it", "puppy", 2, 0.4, False),
    ]


def test_name_counts_accumulate_at_each_threshold(pets):
    assert analysis.name_counts(pets, min_count=2).rows() == [
        (1, 2, 2, 0.66667, 1.0),
        (1, 3, 1, 1.0, 0.33333),
        (2, 2, 2, 1.0, 1.0),
    ]


def test_top_names_fall_into_the_papers_domains_without_a_column():
    result = built(
        answers("a", "dog,dog,cat"), answers("b", "dog"), answers("c", "pizza"), answers("d", "sky")
    )

    assert analysis.top_names(result)["group", "name", "objects"].rows() == [
        ("animals_plants", "dog", 2),
        ("(none)", "sky", 1),
        ("food", "pizza", 1),
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "country"}, "no column 'country'"),
        ({"min_count": 0}, "`min_count` is 0"),
        ({"where": ["domain"]}, "such as domain=food"),
        ({"where": ["domain=toys"]}, "No mark has domain=toys"),
        ({"names": "stemmed"}, "typed, corrected, entity"),
    ],
)
def test_bad_options_say_what_to_do(pets, options, message):
    with pytest.raises(InputError, match=message):
        analysis.naming(pets, **options)


def test_variants_are_related_to_the_reference_as_in_table_4():
    result = built(
        answers("a", "jacket,parka,clothing,clothing,raincoat,outdoor vest,dog", reference="jacket")
    )

    first = dict(analysis.variants(result, min_count=1)["name", "first_sense"].rows())
    table = analysis.relations(result, min_count=1).filter(senses="first", relation="hypernym")

    assert first == {
        "parka": "hyponym",
        "clothing": "hypernym",
        "raincoat": "co-hyponym",
        "outdoor vest": "word-not-covered",
        "dog": "rel-not-covered",
    }
    assert table["types", "tokens"].row(0) == (0.2, 0.33333)


def test_each_reference_counts_the_same_however_many_variants_it_has():
    result = built(answers("a", "couch", reference="sofa"), answers("b", "pizza,hat,sky", reference="dog"))

    table = analysis.relations(result, min_count=1).filter(pl.col("types") > 0, senses="resolved")

    assert table["relation", "types", "tokens"].rows() == [
        ("synonym", 0.5, 0.5),
        ("rel-not-covered", 0.5, 0.5),
    ]


def test_co_hyponyms_share_a_parent_and_not_just_an_ancestor():
    parents = {"zorb": None, "blick": "zorb", "quon": "zorb", "frell": "quon", "snarp": "quon"}
    ontology = pl.DataFrame(
        {"entity": list(parents), "name": list(parents), "parent": list(parents.values())}
    )
    result = built(answers("a", "zorb,blick,snarp", reference="frell"), ontology=ontology)

    assert dict(analysis.variants(result, min_count=1)["name", "resolved"].rows()) == {
        "zorb": "hypernym",
        "snarp": "co-hyponym",
        "blick": "rel-not-covered",
    }


def test_a_resolved_entity_finds_the_relation_that_the_first_sense_misses():
    result = built(answers("a", "desk,desk,table,table", reference="desk"))

    assert analysis.variants(result)["first_sense", "resolved"].rows() == [("rel-not-covered", "hypernym")]


def test_without_a_reference_variants_are_of_the_top_name():
    table = analysis.variants(built(answers("a", "sofa,sofa,sofa,couch,couch")))

    assert table["reference", "name", "resolved"].rows() == [("sofa", "couch", "synonym")]


@pytest.mark.parametrize(
    ("reference", "name", "estimate"),
    [
        ("toast", "dessert", "another view"),
        ("car", "tractor", "another view"),
        ("burger", "basket", "part or container"),
        ("truck", "wheel", "part or container"),
        ("bed", "book", "another object"),
        ("jacket", "man", "another object"),
    ],
)
def test_unrelated_names_are_another_view_a_part_or_another_object(reference, name, estimate):
    result = built(answers("a", f"{reference},{reference},{name},{name}", reference=reference))

    assert analysis.variants(result)["estimate"].to_list() == [estimate]
    assert analysis.variation(result).filter(types=1)["estimate"].to_list() == [estimate]


def test_predictions_are_judged_against_the_response_set():
    result = built(answers("a", "bed,bed,bed,bed,couch,couch,book,book,lamp"), answers("b", "dog,dog"))
    names = ["Bed", "couch", "furniture", "book", "lamp", "bunk bed", "zebra", "qzxv"]

    table = analysis.verdicts(result, predictions=pl.DataFrame({"image": "a", "name": names}))

    assert table["verdict"].to_list() == [
        "top_name",
        *["alternative"] * 2,
        *["plausible"] * 3,
        "wrong",
        "wrong",
    ]


def test_a_prediction_is_judged_by_whichever_tied_top_name_suits_it():
    result = built(answers("a", "bed,bed,dog,dog"))
    predictions = pl.DataFrame({"image": "a", "name": ["furniture", "animal", "poodle", "dog"]})

    assert analysis.verdicts(result, predictions=predictions)["rank", "verdict", "top"].rows() == [
        (1, "alternative", "bed"),
        (2, "alternative", "dog"),
        (3, "plausible", "dog"),
        (4, "top_name", "dog"),
    ]


def judged(names, predicted):
    predictions = pl.DataFrame({"image": ["a"], "name": [predicted]})
    return analysis.verdicts(built(answers("a", names)), predictions=predictions)["verdict"].item()


def test_a_name_that_enough_people_gave_in_any_words_is_an_alternative():
    assert judged("dog,dog,dog,poodle,poodle", "poodle") == "alternative"
    assert judged("dog,dog,dog,poodle,poodles", "poodle") == "alternative"
    assert judged("dog,dog,dog,poodle", "poodle") == "plausible"


def test_a_name_for_anything_at_all_is_no_alternative():
    assert judged("dog,dog", "object") == "plausible"


def test_a_rank_comes_before_the_order_of_the_rows(pets):
    predictions = pl.DataFrame({"image": "a", "name": ["hat", "dog"], "rank": [10, 9]})

    assert analysis.verdicts(pets, predictions=predictions)["rank", "name"].rows() == [(1, "dog"), (2, "hat")]


def test_an_object_gets_the_best_verdict_of_its_first_k_predictions():
    result = built(answers("a", "dog,dog"), answers("b", "cat,cat"), answers("c", "cow,cow"))
    predictions = pl.DataFrame(
        {"image": ["a", "a", "b", "b"], "name": ["dog", "hat", "animal", "pizza"], "score": [0.1, 0.9, 10, 9]}
    )

    assert analysis.evaluate(result, predictions=predictions).rows() == [
        (1, 2, 0, 0.5, 0, 0.5, 0.5, 1),
        (2, 2, 0.5, 0.5, 0, 0, 0.5, 1),
    ]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("image,name\na,dog\nz,cat\n", "row 3: the image 'z' is not annotated"),
        ("image,object,name\na,other,dog\n", "has no object 'other'"),
        ("image,name,rank\na,dog,first\n", "row 2: the rank is not a number"),
        ("image,label\na,dog\n", "no name or text"),
    ],
)
def test_a_bad_prediction_is_named_by_its_row(pets, tmp_path, lines, message):
    (tmp_path / "model.csv").write_text(lines)

    with pytest.raises(InputError, match=message):
        analysis.evaluate(pets, predictions=tmp_path / "model.csv")


@needs_data
@pytest.mark.slow
def test_table_3_is_reproduced_on_manynames():
    result = natvocab.build(DATA / "manynames.csv.gz")

    table = analysis.naming(result, by="domain", where=["in_v1=1"])

    marks = result.marks.filter(in_v1="1").with_columns(pl.col("text").str.strip_chars().str.to_lowercase())
    counts = marks.filter(pl.col("text") != "").group_by("image", "text").len().filter(pl.col("len") >= 2)
    shares = counts.group_by("image").agg(names=pl.len(), top_share=pl.max("len") / pl.sum("len"))
    assert len(table) == 8
    assert table["names", "top_share"].row(0) == pytest.approx(shares.drop("image").mean().row(0), abs=1e-5)
    assert table[MEASURES].row(0) == pytest.approx((2.285, 0.781, 0.744, 0.734, 0.649), abs=0.001)
