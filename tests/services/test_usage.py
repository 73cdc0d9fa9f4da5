"""Compounds, people's names and decisions that cover other strings are the same live as in a build."""

import random

import polars as pl
import pytest

import natvocab
from natvocab.v1.common_pb2 import Mark, Submission
from tests.result.test_usage import BOTTLE, CLUB, GLASS_BOTTLE, coco, pins
from tests.seeds import seeds
from tests.services.rig import Rig, assert_exports_what_build_writes, said
from tests.services.test_stream_equals_batch import deliver_in_disorder

TEXTS = [
    "bottle", "glass bottle", "Glass bottles", "red bottle", "plastic bottle", "small vehicle", "couch",
    "sofa", "leather couch", "bat", "bats", "wooden bat", "counter", "zorblax",
]  # fmt: skip


def terms(client):
    return [(one.entity, one.name, one.parent or None, one.points) for one in client.vocabulary().terms]


def assert_live_is(built, client):
    assert terms(client) == built.vocabulary.select("entity", "name", "parent", "points").rows()
    doubts = client.call("ListDoubts").doubts
    assert [(one.text.lower(), one.points) for one in doubts] == built.review.select("text", "points").rows()


@seeds(2)
@pytest.mark.slow
def test_stream_equals_batch_with_compounds(location, stateless, tmp_path, seed):
    rng, writes, latest = random.Random(seed), [], {}
    for version in range(1, 61):
        image, annotator = f"{rng.randrange(8)}.jpg", rng.choice("abc")
        marks = [
            {
                "id": f"{version}-{n}",
                "text": text,
                "x": n / 5,
                "y": 0.5,
                "fixed_label": rng.choice("1" + "0" * 9),
            }
            for n, text in enumerate(rng.choices(TEXTS, k=4))
        ]
        latest[image, annotator] = [{"image": image, "annotator": annotator, **mark} for mark in marks]
        sent = [Mark(attributes={"fixed_label": mark.pop("fixed_label")}, **mark) for mark in marks]
        writes.append(Submission(image=image, annotator=annotator, version=version, marks=sent))
    table = pl.DataFrame([mark for marks in latest.values() for mark in marks])
    with Rig(location, stateless, batch_points=20, batches_in_flight=3) as rig:
        deliver_in_disorder(rig, writes, rng)

        built = assert_exports_what_build_writes(rig.client, table, tmp_path)
        assert GLASS_BOTTLE in built.vocabulary["entity"]
        assert_live_is(built, rig.client)
        assert not rig.client.verify().drifts
        shown = built.points.filter(image="0.jpg").select("entity", "name").fill_null("").rows()
        assert [(one.entity, one.name) for one in rig.client.image("0.jpg").points] == shown

        rig.client.decide(text="bat", entity=CLUB, by="ida")
        rig.client.decide(text="zorblax", entity=GLASS_BOTTLE, by="ida")
        decided = pins(bat=CLUB, zorblax=GLASS_BOTTLE)
        built = assert_exports_what_build_writes(rig.client, table, tmp_path / "pins", overrides=decided)
        assert_live_is(built, rig.client)

        rig.client.set_classes(built.vocabulary.head(8))
        counts = [one.points for one in rig.client.class_counts().classes]
        assert counts == rig.client.snapshot().result().class_counts["points"].to_list()


def test_a_sent_files_categories_stay_apart(rig, client, tmp_path):
    path = coco(tmp_path / "coco.json", "small vehicle", "large vehicle")
    client.send_files([path])
    rig.settle()

    assert rig.counts() == {"small vehicle": 1, "large vehicle": 1}
    assert_live_is(natvocab.build(path), client)


def test_a_watcher_learns_that_a_compound_has_gone(rig, client):
    client.submit([said("ann", *["glass bottle"] * 5)])
    rig.settle()
    first = next(client.watch())
    assert [(one.entity, one.name) for one in first.counts] == [(GLASS_BOTTLE, "glass bottle")]
    assert client.call("GetEntity", entity=GLASS_BOTTLE).sense.points == 5

    client.submit([said("ann", "bottle")])
    rig.settle()

    resumed = next(client.watch(cursor=first.cursor))
    assert (resumed.reset, [(one.entity, one.points) for one in resumed.counts]) == (True, [(BOTTLE, 1)])
