"""A file's own synsets say what its names mean."""

import json

import polars as pl

import natvocab
from tests.clicks import COMPUTER_MOUSE, CRANE_BIRD, CRANE_MACHINE, DOG, RODENT_MOUSE

BOX = {"x": 1, "y": 1, "w": 5, "h": 5}


def meanings(source, **options):
    return natvocab.build(source, **options).points.sort("id").select("text", "entity").rows()


def test_lvis_categories_mean_their_synsets_unless_wordnet_lacks_them(tmp_path):
    named = [("crane", "crane.n.05"), ("crane", "crane.n.04"), ("dog", "pet_dog.n.01"), ("dog", None)]
    document = {
        "images": [{"id": 1, "file_name": "a.jpg", "width": 100, "height": 100}],
        "categories": [{"id": n, "name": name, "synset": one} for n, (name, one) in enumerate(named)],
        "annotations": [{"id": n, "image_id": 1, "category_id": n, "bbox": [n, 1, 9, 9]} for n in range(4)],
    }
    (tmp_path / "lvis.json").write_text(json.dumps(document))

    assert meanings(tmp_path / "lvis.json") == [
        ("crane", CRANE_BIRD),
        ("crane", CRANE_MACHINE),
        ("dog", DOG),
        ("dog", DOG),
    ]


def test_visual_genomes_synsets_are_guesses_that_a_scene_or_the_name_can_overturn(tmp_path):
    def image(number, *named):
        found = [
            {"object_id": 10 * number + n, "names": [name], "synsets": synsets, **BOX, "x": 20 * n}
            for n, (name, synsets) in enumerate(named)
        ]
        return {"image_id": number, "width": 100, "height": 10, "objects": found}

    def first(*named):
        (tmp_path / "objects.json").write_text(json.dumps([image(1, *named)]))
        return meanings(tmp_path / "objects.json")[0][1]

    mouse = ("mouse", ["mouse.n.01"])
    assert first(mouse) == RODENT_MOUSE
    assert first(mouse, ("laptop", []), ("keyboard", []), ("desk", [])) == COMPUTER_MOUSE
    assert first(("dog", ["cad.n.01"])) == first(("park dog", ["park.n.01", "dog.n.01"])) == DOG


def test_a_column_of_synsets_yields_to_the_users_ontology():
    table = pl.DataFrame({"id": ["a", "b"], "image": "i", "annotator": "ann", "text": ["grue", "jib"]})
    table = table.with_columns(synset=pl.Series([CRANE_BIRD, "crane.n.04"]))
    own = pl.DataFrame({"entity": ["site:jib"], "name": ["jib"]})

    assert meanings(table, ontology=own) == [("grue", CRANE_BIRD), ("jib", "site:jib")]
    assert natvocab.build(table).points.sort("id")["phrase"].to_list() == ["grue", "jib"]
