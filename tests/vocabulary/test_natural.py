import polars as pl
import pytest

from natvocab.errors import InputError
from natvocab.ontology import builtin_ontology, extend_ontology
from natvocab.vocabulary import VOCABULARY_SCHEMA, natural_vocabulary, reduce_vocabulary

MAMMAL, DOLPHIN, DOG, CHIHUAHUA, CAR = "n01861778", "n02068974", "n02084071", "n02085620", "n02958343"


def counts_of(*rows):
    return pl.DataFrame(list(rows), schema={"entity": pl.String, "points": pl.UInt32}, orient="row")


def test_a_dolphin_is_directly_a_mammal_when_nobody_named_what_lies_between():
    counts = counts_of((MAMMAL, 1), (DOLPHIN, 4), (CHIHUAHUA, 2), (DOG, 9), (CAR, 4))

    vocabulary = natural_vocabulary(counts, builtin_ontology())

    assert vocabulary.schema == VOCABULARY_SCHEMA
    assert vocabulary.select("entity", "parent", "points", "total_points", "depth").rows() == [
        (DOG, MAMMAL, 9, 11, 1),
        (DOLPHIN, MAMMAL, 4, 4, 1),
        (CAR, None, 4, 4, 0),
        (CHIHUAHUA, DOG, 2, 2, 2),
        (MAMMAL, None, 1, 16, 0),
    ]
    assert vocabulary["name"][0] == "dog"


def test_repeated_entities_are_summed_and_empty_ones_left_out():
    counts = counts_of((DOG, 2), (None, 5), (DOG, 3), (MAMMAL, 0))

    vocabulary = natural_vocabulary(counts, builtin_ontology())

    assert vocabulary.select("entity", "parent", "points").rows() == [(DOG, None, 5)]


def test_no_points_give_an_empty_vocabulary():
    vocabulary = natural_vocabulary(counts_of(), builtin_ontology())

    assert vocabulary.is_empty()
    assert vocabulary.schema == VOCABULARY_SCHEMA


def test_an_entity_from_another_ontology_is_refused():
    with pytest.raises(InputError, match="'shop:endcap' is not in the ontology"):
        natural_vocabulary(counts_of(("shop:endcap", 1)), builtin_ontology())


def test_a_deep_ontology_keeps_its_depths_and_totals():
    ids = [f"x:{level:04}" for level in range(90)]
    ontology = extend_ontology(builtin_ontology(), pl.DataFrame({"entity": ids, "parent": [DOG, *ids[:-1]]}))

    vocabulary = natural_vocabulary(counts_of(*((entity, 1) for entity in ids[::2])), ontology)

    assert vocabulary["depth"].to_list() == list(range(45))
    assert vocabulary["total_points"].to_list() == list(range(45, 0, -1))
    assert set(vocabulary["wordnet"]) == {DOG}


def test_a_reduced_vocabulary_has_the_same_columns_and_the_points_cast_to_each_class():
    vocabulary = natural_vocabulary(counts_of((DOG, 9), (CHIHUAHUA, 2), (CAR, 1)), builtin_ontology())

    table = reduce_vocabulary(vocabulary, size=1, alpha=0.5).table

    assert table.schema == pl.Schema({**VOCABULARY_SCHEMA, "cast_points": pl.Int64})
    assert table.select("entity", "points", "cast_points").rows() == [(DOG, 9, 11)]
