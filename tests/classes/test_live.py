"""A class list on a server."""

import random

import polars as pl
import pytest
import requests

import natvocab
from natvocab.classes.releases import read_release
from natvocab.errors import InputError
from natvocab.rpc.errors import NotFound
from natvocab_vocab.store.stream import snapshots
from tests.console.test_releases import numbers, run
from tests.gateway.harness import Gateway
from tests.seeds import seeds
from tests.services.rig import assert_exports_what_build_writes, said

CLASSES = ["Dog", "animal", "mouse", "keyboard", "sports gear", "glass bottle", "other"]
WORDS = [
    *("dog", "Dog!", "puppy", "mouse", "mice", "bat", "rodent", "cat", "laptop", "monitor", "keyboard"),
    *("ball", "bottle", "green glass bottle", "zorblat", "", "unknown", "perro", "a\0b"),
]


def counts(client):
    counted = client.class_counts()
    return {one.name: one.points for one in counted.classes} | {None: counted.points_without_class}


def exported_counts(result):
    left = result.summary["class_list"]["points_without_class"]
    return dict(result.class_counts["name", "points"].rows()) | {None: left}


@seeds(3)
@pytest.mark.slow
def test_counts_and_doubts_follow_edits_and_decisions_as_the_export_does(rig, client, seed):
    chance = random.Random(seed)
    client.set_classes(CLASSES[: len(CLASSES) - seed])
    for _ in range(4):
        client.submit(
            said(annotator, *chance.choices(WORDS, k=3), image=f"{image}.jpg")
            for image in chance.sample(range(30), 15)
            for annotator in chance.sample(["ann", "bob", "eve"], 2)
        )
        rig.settle()
        points = client.snapshot().result().points.select("id", "image").rows()
        pins = [{"class_name": name} for name in ("dog", "none", "Mouse")]
        pins += [{"entity": entity} for entity in ("none", "n02330245")]
        client.decide(text=chance.choice([word for word in WORDS if word]), by="ida", **chance.choice(pins))
        for point, image in chance.sample(points, 3):
            for pin in chance.sample(pins, 2):
                last = client.decide(point=point, image=image, by="ida", **pin)
        client.undo(last.number, by="ida")

        result = client.snapshot().result()

        assert counts(client) == exported_counts(result)
        doubts = sorted(one.points for one in client.list_doubts())
        assert doubts == sorted(result.review["points"])


def test_an_export_is_the_build_with_the_list_and_the_decisions(rig, client, tmp_path):
    marks = pl.DataFrame(
        {"id": list("abc"), "image": list("xyz"), "annotator": "ann", "text": ["poodle", "bat", "sky"]}
    )
    client.send(marks)
    rig.settle()
    client.set_classes(CLASSES)
    client.decide(text="bat", class_name="SPORTS GEAR", by="ida")
    client.decide(point="c", image="z", class_name="none", by="ida")
    (tmp_path / "decisions.csv").write_text(client.call("ExportDecisions").overrides)

    built = assert_exports_what_build_writes(
        client, marks, tmp_path, classes=CLASSES, overrides=tmp_path / "decisions.csv"
    )

    assert built.points["cast_name"].to_list() == ["Dog", "sports gear", None]
    assert client.call("GetImage", image="y").objects[0].cast_name == "sports gear"
    other = client.export(tmp_path / "other", classes=["sky"]).result
    assert other.points["cast_name"].to_list() == [None, None, "sky"]


def test_counting_reads_no_image(rig, client, monkeypatch):
    client.submit([said("ann", "poodle", "sky")])
    rig.settle()
    client.set_classes(["dog"])
    for name in ("judged_marks", "every_image"):
        monkeypatch.delattr(snapshots, name)

    assert counts(client) == {"dog": 1, None: 1}


def test_a_decision_on_a_class_rests_while_the_list_lacks_it(rig, client):
    client.submit([said("ann", "giraffe")])
    rig.settle()
    with pytest.raises(InputError, match="no class list"):
        client.decide(text="giraffe", class_name="toy", by="ida")
    client.set_classes(["toy", "animal"])
    with pytest.raises(InputError, match="has no 'tyo'"):
        client.decide(text="giraffe", class_name="tyo", by="ida")
    client.decide(text="giraffe", class_name="toy", by="ida")

    client.set_classes(["animal"])
    assert counts(client) == {"animal": 1, None: 0}
    client.set_classes(["animal", "Toy"])
    assert counts(client) == {"animal": 0, "Toy": 1, None: 0}


def test_the_commands_set_count_release_back_up_and_drop_a_list(rig, tmp_path):
    server, pets = ("--server", rig.server), rig.connect("pets")
    (tmp_path / "data.yaml").write_text("names: {0: zorblat, 7: Dog}")
    (tmp_path / "bad.csv").write_text("name,entity\ndog,n99\n")
    assert "row 2" in run("dataset", "create", "pets", "--classes", tmp_path / "bad.csv", *server, code=1)
    run("dataset", "create", "pets", "--classes", tmp_path / "data.yaml", *server)
    pets.submit([said("ann", "poodle", "sky")])
    rig.settle()

    assert "7,Dog,n02084071,,1" in run("dataset", "classes", "pets", "--csv", *server)
    run("release", "create", "v1", "--dataset", "pets", *server)
    rig.connect("copy").restore(pets.backup(tmp_path))
    rig.settle()
    run("dataset", "configure", "pets", "--drop-classes", *server)

    assert counts(rig.connect("copy")) == {"zorblat": 0, "Dog": 1, None: 1}
    with pytest.raises(NotFound, match="has no class list"):
        pets.class_counts()
    release = read_release(pets.series.save("v1", tmp_path))
    assert (numbers(release), release.points) == ({"zorblat": 0, "Dog": 7}, 1)
    assert pets.snapshot().result().cast(release).points["class_number"].to_list() == [7, None]
    assert numbers(pets.series.create("v2", classes=["sky", "dog"])) == {"dog": 7, "sky": 8}


@pytest.mark.slow
def test_a_list_may_have_the_ids_of_an_ontology_that_comes_with_it(rig, client):
    client.submit([said("ann", "endcap")])
    rig.settle()
    own = pl.DataFrame({"entity": ["shop:endcap"], "name": ["endcap"]})
    with pytest.raises(InputError, match="'shop:endcap' is not an entity's id"):
        client.set_classes(own)

    client.configure_dataset(ontology=own, classes=own.with_columns(name=pl.lit("display")))
    assert sum(counts(client).values()) == 1
    rig.settle()

    assert counts(client) == {"display": 1, None: 0}


def test_http_sets_reads_counts_and_drops_a_list(rig, client):
    client.submit([said("ann", "poodle", "sky")])
    rig.settle()
    with Gateway(rig.server) as gateway:
        url = f"{gateway.url}/v1/datasets/default"

        for rows, cause in (
            ([], "lists no classes"),
            ([{"name": "a", "parent": "a"}], "row 1: the parents form"),
        ):
            refused = requests.put(f"{url}/classes", json={"rows": rows}, timeout=60)
            assert refused.status_code == 400 and cause in refused.text
        requests.put(
            f"{url}/classes", json={"rows": [{"name": "Dog", "number": 0}]}, timeout=60
        ).raise_for_status()
        listed = requests.get(f"{url}/classes", timeout=60).json()["classes"]
        counted = requests.get(f"{url}/class-counts", timeout=60).json()

        assert (listed["rows"][0]["name"], listed["may_renumber"]) == ("Dog", False)
        assert (counted["classes"][0]["points"], counted["points_without_class"]) == (1, 1)
        assert requests.put(f"{url}/classes", json=listed, timeout=60).json()["classes"] == listed
        requests.delete(f"{url}/classes", timeout=60).raise_for_status()
        assert requests.get(f"{url}/class-counts", timeout=60).status_code == 404


def test_a_class_depends_on_a_confidence_only_by_whether_it_is_doubtful():
    """A server's tallies know no more."""
    from natvocab.classes.casting import Caster

    ontology = natvocab.load_ontology()
    words = [
        (text, ontology.entities["entity"][sense])
        for text in ("mouse", "keyboard", "bat", "glass", "grey mouse", "bottle", "monitor")
        for sense in ontology.lexicon.noun(text.split()[-1]).entities
    ]
    table = pl.DataFrame(words, ["text", "entity"], orient="row")
    caster = Caster(natvocab.read_classes(CLASSES), ontology)

    for alike in ([0.0, 0.4, 0.799], [0.8, 0.89, 0.93, 0.97, 0.999]):
        casts = {tuple(caster.cast(table.with_columns(confidence=one))["cast_name"]) for one in alike}
        assert len(casts) == 1
