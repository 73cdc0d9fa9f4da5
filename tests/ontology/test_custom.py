import json

import polars as pl
import pytest

import natvocab
from natvocab import InputError
from natvocab.ontology import builtin_ontology, extend_ontology
from natvocab.ontology.model import DATA
from scripts.pack_ontology import curation_digest
from tests.clicks import DOG, answers, objects


def ontology(*rows):
    return pl.DataFrame(
        list(rows), schema=dict.fromkeys(["entity", "name", "parent", "synonyms"], pl.String), orient="row"
    )


SHOP = ontology(
    ("shop:fixture", "shop fixture", "furniture", None),
    ("shop:endcap", "endcap", "shop:fixture", "gondola end|end display"),
    ("shop:dog", "dog", "Shop Fixture", None),
)


def test_the_pack_is_made_from_the_current_curation():
    assert json.loads((DATA / "digests.json").read_text())["curation"] == curation_digest(), (
        "run `make ontology`"
    )


def test_every_depictable_entity_has_a_vector():
    graph, depictable = builtin_ontology().graph, builtin_ontology().entities["depictable"].to_numpy()

    assert graph.vectors[graph.vector_row[depictable]].any(axis=1).all()


def test_own_names_match_in_any_form_and_win_over_built_in_ones():
    table = objects(["Endcaps"], ["end cap"], ["endcpa"], ["gondola-end"], ["metal endcap"], ["dogs"])

    assert answers(table, ontology=SHOP) == ["shop:endcap"] * 5 + ["shop:dog"]


def test_own_entities_join_the_hierarchy_and_name_their_wordnet_ancestor():
    result = natvocab.build(objects(["endcap"], ["furniture"]), ontology=SHOP)

    assert result.vocabulary.select("entity", "parent", "wordnet").rows() == [
        ("n03405725", None, "n03405725"),
        ("shop:endcap", "n03405725", "n03405725"),
    ]


def test_a_built_in_entity_can_be_renamed_and_moved():
    pets = ontology(("pets", "companion", None, None), (DOG, "pooch", "pets", None))

    vocabulary = natvocab.build(objects(["dog"], ["poodle"], ["companion"]), ontology=pets).vocabulary

    assert dict(vocabulary["name", "parent"].rows()) == {"companion": None, "pooch": "pets", "poodle": DOG}


def test_the_order_of_rows_does_not_matter():
    assert natvocab.load_ontology(SHOP).digest == natvocab.load_ontology(SHOP.reverse()).digest
    assert natvocab.load_ontology(SHOP).digest != builtin_ontology().digest


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("a", "a", "b", None), ("b", "b", "a", None)], "cycle, [ab] -> [ab] -> [ab]"),
        ([("a", "a", "a", None)], "cycle"),
        ([("n00015388", None, DOG, None)], "cycle"),
        ([("a", "a", "nowhere", None)], "neither an entity's id nor its name"),
        ([("a", "a", "mouse", None)], "several meanings"),
        ([("a", "a", None, None), ("a", "b", None, None)], "also in"),
        ([(None, None, "a", None)], "has no name"),
    ],
)
def test_a_broken_ontology_is_refused_with_its_row(rows, message):
    with pytest.raises(InputError, match=rf"row \d.*{message}"):
        natvocab.load_ontology(ontology(*rows))


def test_a_chain_of_parents_past_the_limit_is_refused():
    def chain(length):
        ids = [f"shop:{row}" for row in range(length)]
        return pl.DataFrame({"entity": ids, "name": ids, "parent": [None, *ids[:-1]]})

    assert len(extend_ontology(builtin_ontology(), chain(100)).custom) == 100
    with pytest.raises(InputError, match="row 101: the entity lies 101 levels deep, but the limit is 100"):
        extend_ontology(builtin_ontology(), chain(101))
