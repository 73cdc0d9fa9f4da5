import random

import polars as pl
import pytest
import sqlalchemy as sa

import natvocab
from natvocab.ontology import builtin_ontology
from natvocab.v1.common_pb2 import Mark, Submission
from natvocab_vocab.store import schema
from tests.clicks import meant
from tests.seeds import seeds
from tests.services.rig import Rig, assert_exports_what_build_writes, said
from tests.services.test_stream_equals_batch import deliver_in_disorder

WORDS = {
    "de": ["Boot", "Schloss", "Hund", "Küchentisch", "Rock", "Maus"],
    "ca": ["gat", "vaixell", "un gos", "taules", "pa"],
    "en": ["boot", "castle", "rock", "mouse", "pan", "doog"],
    "zh": ["一只猫", "鼠标", "船"],
}


def meanings(client):
    return meant(client.snapshot().result())["name"].to_list()


@seeds(2)
@pytest.mark.slow
def test_mixed_languages_in_any_order_end_in_the_files_of_a_build(location, stateless, tmp_path, seed):
    rng, writes, live = random.Random(seed), [], {}
    for version in range(1, 90):
        image, annotator, code = f"i{rng.randrange(8)}", f"a{rng.randrange(5)}", rng.choice(list(WORDS))
        # Chinese and half of the English are left to be detected.
        declared = {} if code == "zh" or (code == "en" and version % 2) else {"language": code}
        marks = [
            {"id": f"{version}-{place}", "text": rng.choice(WORDS[code]), "x": place / 4, "y": 0.5}
            for place in range(rng.randint(1, 4))
        ]
        sent = [Mark(**mark, attributes=declared) for mark in marks]
        writes.append(Submission(image=image, annotator=annotator, version=version, marks=sent))
        live[image, annotator] = [
            {"image": image, "annotator": annotator, **one, **declared} for one in marks
        ]
    table = pl.DataFrame([mark for marks in live.values() for mark in marks], infer_schema_length=None)
    with Rig(location, stateless, batch_points=20) as rig:
        deliver_in_disorder(rig, writes, rng)

        built = assert_exports_what_build_writes(rig.client, table, tmp_path)

    assert {"boat", "boot", "cat"} <= set(meant(built)["name"])


@pytest.mark.slow
def test_a_datasets_language_and_a_sends_both_equal_a_builds(rig, client, tmp_path):
    table = pl.DataFrame({"image": ["a", "b"], "annotator": "uwe", "text": ["Boot", "Hut"], "shift": "day"})
    client.send_files([table])
    rig.settle()
    assert meanings(client) == ["boot", "hut"]

    client.configure_dataset(language="de-DE")
    rig.settle()
    assert meanings(client) == ["boat", "hat"]
    assert_exports_what_build_writes(client, table, tmp_path / "dataset", language="de")

    client.configure_dataset(language="auto")
    client.send_files([table], language="de")
    rig.settle()
    assert_exports_what_build_writes(client, table, tmp_path / "send", language="de")


def test_a_send_stops_where_a_build_would(client):
    texts = ["Hund", "Katze", "Fahrrad", "Löffel", "Boot"]

    with pytest.raises(natvocab.InputError, match="looks like German"):
        client.send_files([pl.DataFrame({"image": texts, "annotator": "uwe", "text": texts})])

    assert client.status().points == 0


def test_a_server_refuses_an_unknown_code(client):
    marks = [Mark(text="koira", attributes={"language": "fi"})]

    assert "ar, ca, cs" in client.submit([Submission(image="a", annotator="b", marks=marks)]).refusals[0]
    with pytest.raises(natvocab.InputError, match="ar, ca, cs"):
        client.configure_dataset(language="fi")


def test_what_was_stored_as_a_plain_attribute_still_computes(rig, client):
    work = said("ann", "dog")
    work.marks[0].attributes["language"] = "en"
    client.submit([work])
    with rig.state.database.writing() as connection:
        document = sa.func.replace(schema.submissions.c.document, '"en"', '"fluent"')
        connection.execute(sa.update(schema.submissions).values(document=document))
    rig.settle()

    assert client.snapshot().result().points.select("name", "language").rows() == [("dog", "fluent")]


def test_a_reviewer_is_offered_the_senses_of_a_word_in_its_language(rig, client):
    work = said("uwe", "Schloss")
    work.marks[0].attributes["language"] = "de"
    client.submit([work])
    rig.settle()

    senses = [one.entity for one in client.call("GetString", text="Schloss").senses]
    assert {"castle", "lock"} <= set(
        builtin_ontology().column("name", builtin_ontology().rows(pl.Series(senses)))
    )
