import random
import unicodedata
from pathlib import Path

import polars as pl
import pytest

import natvocab
from benchmarks.rigs.servers import differing_files
from natvocab.v1.common_pb2 import Mark, Submission
from natvocab.v1.tasks_pb2 import Task
from tests.services.rig import assert_exports_what_build_writes, said
from tests.services.test_backup_commands import rig, run  # noqa: F401

# ruff: noqa: F811  (the fixture is imported)

NFC, NFD = (unicodedata.normalize(form, "café.jpg") for form in ("NFC", "NFD"))


def detections(seed):
    rng = random.Random(seed)
    names = ["crane", "bird", "truck", "mouse", "rodent", "keyboard", "qwxzzy"]
    rows = [
        (f"{image}.jpg", model, rng.choice(names), left + rng.randrange(2) / 100, left + 0.3, rng.random())
        for image in range(12)
        for model in ("owl", "dino", "yolo")
        for left in (0.1, 0.1, 0.6)
    ]
    table = pl.DataFrame(rows, ["file_name", "model", "label", "x1", "x2", "confidence"], orient="row")
    return table.with_columns(y1=0.1, y2=0.5)


@pytest.mark.slow
def test_scored_files_give_a_builds_result_through_send_backup_and_verify(rig, tmp_path):
    run("dataset", "create", "models")
    first = detections(0)
    for table in (first, first.with_columns(detections(1)["confidence"])):  # then only the scores change
        table.write_csv("found.csv")
        run("send", "found.csv", "--min-score", "0.05", "--dataset", "models")
        rig.settle()
        built = assert_exports_what_build_writes(rig.connect("models"), "found.csv", tmp_path, min_score=0.05)

    assert not built.objects["name"].equals(natvocab.build(table.drop("confidence")).objects["name"])
    run("verify", "--dataset", "models")
    run("backup", "--dataset", "models", "--out", "one.gz")
    run("restore", "one.gz", "--dataset", "copy")
    run("export", "--out", "copied", "--dataset", "copy")
    assert differing_files(Path("built"), Path("copied")) == []


def test_a_marks_attribute_is_its_score(rig):
    guesses = {"owl": ("horse", "0.9"), "dino": ("cow", "0.1"), "yolo": ("cow", "0.1")}
    rig.client.submit(
        Submission(
            image="b", annotator=model, marks=[Mark(text=text, x=0.5, y=0.5, attributes={"score": score})]
        )
        for model, (text, score) in guesses.items()
    )
    rig.settle()

    assert [one.name for one in rig.client.call("GetImage", image="b").objects] == ["horse"]


def test_either_spelling_of_an_accent_names_one_image(rig, tmp_path):
    rig.client.submit([said("ann", "cat", image=NFC), said("bob", "cat", image=NFD)])
    rig.client.submit([said("ann", "fox", image=NFD)])
    rig.settle()
    added = rig.client.call("AddImages", folder=str(tmp_path), tasks=[Task(image=NFC), Task(image=NFD)])

    for name in (NFC, NFD):
        points = rig.client.call("GetImage", image=name).points
        assert sorted((one.image, one.text) for one in points) == [(NFC, "cat"), (NFC, "fox")]
        assert len(rig.client.call("ListSubmissions", image=name).submissions) == 2
    assert added.new_images == 1
