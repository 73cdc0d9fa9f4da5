"""What a program can do after `from natvocab import Client`, with no other import."""

import json
import subprocess
import sys

import polars as pl
import pytest

from natvocab import Client, InputError
from natvocab.v1.review_pb2 import ListDecisionsRequest
from tests.services.rig import said

DOG, POODLE = "n02084071", "n02113335"


def click(annotator, text, image="one.jpg"):
    return {"image": image, "annotator": annotator, "marks": [{"text": text, "x": 0.4, "y": 0.6}]}


def test_dictionaries_and_messages_are_submitted_alike(rig):
    sent = rig.client.submit([click("ann", "dog"), said("bob", "dog"), click("eve", "cat")])
    deleted = rig.client.delete([{"image": "one.jpg", "annotator": "eve"}])

    assert (sent.counts, deleted.counts) == ({"new": 3}, {"deleted": 1})
    assert rig.client.submit(rig.client.submissions()).counts == {"unchanged": 2}


def test_every_answer_is_plain_data(rig, tmp_path):
    client = rig.client
    client.submit([click("ann", "dog"), click("bob", "poodle")])
    rig.settle()
    client.add_link("ann")
    client.backup(tmp_path / "backup")

    answers = [
        client.status(), client.wait(), client.vocabulary(), client.reduce(1), client.image("one.jpg"),
        next(client.watch()), list(client.submissions()), client.identify(["ann"]), client.snapshot().parked,
        client.dataset_info(), client.list_datasets(), client.list_links(), client.list_doubts(),
        client.suggestion_round(), client.verify(), client.of("copy").restore(tmp_path / "backup"),
    ]  # fmt: skip

    assert json.loads(json.dumps(answers)) == answers
    assert sorted(pl.DataFrame(client.vocabulary().terms)["entity"]) == [DOG, POODLE]
    assert client.image("one.jpg").points[0].x_min is None


@pytest.mark.slow
def test_a_dataset_takes_its_ontology_from_a_frame_and_exports_it(rig, tmp_path):
    shops = rig.client.of("shops")
    ontology = pl.DataFrame({"entity": "shop:endcap", "name": "endcap", "parent": "furniture"})
    assert shops.create_dataset(method="paper", ontology=ontology).recipe.settings.method == "paper"
    shops.submit([click("ann", "endcap")])
    rig.settle()

    exported = shops.export(str(tmp_path / "out"), sizes=[1])

    assert exported.result.points["entity"].to_list() == ["shop:endcap"]
    assert pl.read_csv(tmp_path / "out" / "vocabulary-1.csv")["name"].to_list() == ["endcap"]


def test_decisions_and_releases_are_made_and_listed(rig, tmp_path):
    client = rig.client
    client.submit([click("ann", "dog")])
    rig.settle()
    client.series.create("v1")

    decision = client.decide(POODLE, text="dog", by="ida")
    client.series.create("v2")
    undone = client.undo(decision.number, by="max")

    assert (undone.decided_by, undone.undone_by) == ("ida", "max")
    assert client.list_decisions() == [undone]
    assert client.ask(client.review.ListDecisions, ListDecisionsRequest()).decisions[0].entity == POODLE
    changes = client.series.diff("v1", str(client.series.save("v2", tmp_path)))
    assert changes.select("change", "entity").rows() == [("added", POODLE), ("removed", DOG)]


def test_a_tokens_scope_is_a_word(rig):
    made = rig.client.create_token("uploader", "write", expires_in=60)

    assert made.secret
    assert [(one.name, one.scope, one.dataset) for one in rig.client.list_tokens()] == [
        ("uploader", "write", "default")
    ]
    rig.client.revoke_token("uploader")
    assert rig.client.list_tokens() == []


def test_a_list_has_the_items_of_every_page(rig):
    rig.client.submit(click("ann", "dog", f"{number}.jpg") for number in range(5))
    rig.settle()

    assert len(rig.client.call("ListImages", page_size=2).images) == 2
    assert [one.name for one in rig.client.items("ListImages", page_size=2)] == [f"{n}.jpg" for n in range(5)]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda client: client.submit([{"imgae": "a.jpg"}]), "no field 'imgae'.\nUse key, version, image"),
        (lambda client: client.submit([{"marks": [{"label": "dog"}]}]), "label"),
        (lambda client: client.submit([{"marks": [{"x": "left"}]}]), "Check its type"),
        (lambda client: client.submit(click("ann", "dog")), "a list of"),
        (lambda client: client.reduce(2**40), "Check its type and size"),
        (lambda client: client.image("caf\udce9.jpg"), "not UTF-8"),
        (lambda client: client.create_token("ann", "root"), "cannot be 'root'.\nUse read, write, admin"),
        (lambda client: client.configure_dataset(ontology="a.csv", builtin_ontology=True), "not both"),
        (lambda client: client.call("GetEverything"), "no call 'GetEverything'"),
        (lambda client: client.call("Watch"), "stream"),
        (lambda client: list(client.items("GetStatus")), "no List call"),
    ],
)
def test_a_mistake_is_named_before_anything_is_sent(mistake, message, rig):
    with Client(rig.server, patience=0) as client, pytest.raises(InputError, match=message):
        mistake(client)

    assert rig.client.status().position == rig.client.status().reflected == 1


def test_asking_for_the_status_loads_nothing_slow(rig):
    script = (
        f"import sys; from natvocab import Client; Client({rig.server!r}).status(); "
        "print(*{'numpy', 'polars', 'numba', 'requests'} & {*sys.modules})"
    )

    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.split() == []
    )
