"""Searching, an entity's kinds and images, and what a reviewer knew."""

import pytest

from natvocab.rpc.errors import Superseded
from natvocab.v1.annotations_pb2 import Deletion
from natvocab.v1.common_pb2 import Mark, Submission
from tests.console.test_decisions import CAT, DOG, POODLE, decide
from tests.services.rig import said

ANIMAL = "n00015388"


def found(client, text):
    return [hit.sense.name for hit in client.call("SearchVocabulary", text=text).hits]


def images_of(client, entity, **more):
    listed = client.call("ListImages", entity=entity, **more)
    return {one.name: one.points for one in listed.images}, listed.total


@pytest.mark.slow
def test_a_search_finds_what_was_typed_what_it_means_and_what_has_no_entity(rig, client):
    english = ["couch", "chair", "armchair", "television", "atv", "café table", "zorblat"]
    client.submit([said("ann", *english), said("bob", "couch", "chair", image="two.jpg")])
    client.submit([said("uwe", "Kühlschrank", "Fahrrad", "Schreibtisch", image="de.jpg")])
    client.submit([said("li", "自行车", "猫", image="zh.jpg")])
    rig.settle()

    def entity_of(text):
        return client.call("GetString", text=text).senses[0].entity

    for text, typed in {
        "sofa": "couch",
        "CHAIRS": "chair",
        "tv": "television",
        "cafe": "café table",
        "kuhlschrank": "Kühlschrank",
        "fridge": "Kühlschrank",
        "自行": "自行车",
        "кошка": "猫",
        "armch": "armchair",
        CAT: "猫",
    }.items():
        assert client.call("SearchVocabulary", text=text).hits[0].sense.entity == entity_of(typed), text
    assert len(found(client, "tv")) == 1
    assert found(client, "chair")[:2] == ["chair", "armchair"]
    assert found(client, "giraffe") == found(client, "(.*") == found(client, "#&~-") == []
    furniture = client.call("SearchVocabulary", text="furniture").hits[0].sense
    assert (furniture.points, furniture.total_points) == (0, 7)
    assert [one.name for one in client.call("SearchVocabulary", text="zorb").unknown] == ["zorblat"]
    assert client.call("FindSenses", text="Fahrrad").senses[0].entity == entity_of("Fahrrad")


def test_an_entity_has_its_total_its_kinds_and_every_image_as_edits_and_decisions_leave_them(rig, client):
    client.submit(said("ann", "dog", "cat", image=f"{number:02}.jpg") for number in range(70))
    client.submit([said("ann", "poodle", "poodle", image="poodles.jpg")])
    rig.settle()

    dog, animal = (client.call("GetEntity", entity=one) for one in (DOG, ANIMAL))
    assert (dog.sense.points, dog.sense.total_points) == (70, 72)
    assert [(kind.name, kind.total_points) for kind in animal.kinds] == [("dog", 72), ("cat", 70)]
    assert animal.examples
    assert client.call("GetEntity", entity=POODLE).above.entity == DOG
    first = client.call("ListImages", entity=DOG)
    rest, total = images_of(client, DOG, page_token=first.next_page_token)
    assert (len(first.images), len(rest), total, rest["poodles.jpg"]) == (50, 21, 71, 2)

    client.delete([Deletion(image="00.jpg", annotator="ann")])
    client.submit([said("ann", "cat", image="01.jpg"), said("bob", "dog", image="02.jpg")])
    rig.settle()
    point = next(one for one in client.image("03.jpg").points if one.entity == DOG)
    decide(client, point=point.id, image="03.jpg", entity=CAT)
    dogs, total = images_of(client, DOG, page_size=2)
    assert (dogs, total) == ({"02.jpg": 2, "04.jpg": 1}, 68)
    assert images_of(client, CAT, containing="03.JPG") == ({"03.jpg": 2}, 1)
    assert not client.verify().drifts


def test_examples_that_have_a_picture_come_first(rig, client, tmp_path):
    client.submit(said("ann", "bat", image=f"{number:03}.jpg") for number in range(100))
    mark = Mark(text="bat", x=0.5, y=0.5, image_uri=str(tmp_path / "named.jpg"))
    client.submit([Submission(image="named.jpg", annotator="ann", marks=[mark])])
    client.call("AddImages", folder=str(tmp_path), tasks=[{"image": "099.jpg", "image_uri": "99.jpg"}])
    rig.settle()

    examples = client.call("GetString", text="bat").examples
    assert [point.image for point in examples[:3]] == ["099.jpg", "named.jpg", "000.jpg"]


def test_a_decision_is_refused_if_one_holds_that_its_maker_has_not_seen(rig, client):
    client.submit([said("ann", "dog")])
    rig.settle()
    first = client.call("Decide", decision={"text": "Dog", "entity": CAT, "decided_by": "ida"}, seen=0)
    mine = {"text": "dog", "entity": POODLE, "decided_by": "joe"}

    with pytest.raises(Superseded, match="ida has just decided"):
        client.call("Decide", decision=mine, seen=0)
    assert rig.counts() == {"cat": 1}

    client.call("Decide", decision=mine, seen=first.decision.number)
    decide(client, text="cat", entity=CAT)
    assert [one.decided_by for one in client.call("ListDecisions", text="DOG").decisions] == ["joe"]
