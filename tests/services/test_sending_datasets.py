from pathlib import Path

from benchmarks.inputs.clicks import Click
from benchmarks.inputs.exports import write_export
from tests.services.rig import assert_exports_what_build_writes
from tests.services.test_backup_commands import rig, run  # noqa: F401

# ruff: noqa: F811  (the fixture is imported)

CLICKS = [Click(1, "a.jpg", 1, "dog", 200, 150), Click(2, "b.jpg", 2, "cat", 400, 300)]


def test_an_edited_folder_replaces_what_its_yaml_sent(rig, tmp_path):
    run("dataset", "create", "pets")
    run("send", str(write_export("yolo", CLICKS, Path("pets")) / "data.yaml"), "--dataset", "pets")
    Path("pets/labels/a.txt").write_text("1 0.5 0.5 0.1 0.1\n")

    run("send", "pets", "--dataset", "pets")
    rig.settle()

    built = assert_exports_what_build_writes(rig.connect("pets"), "pets", tmp_path)
    assert built.points["text"].to_list() == ["cat", "cat"]


def test_a_later_mturk_download_withdraws_what_was_rejected(rig):
    run("dataset", "create", "crowd")
    path = write_export("mturk", CLICKS, Path("batch"))
    path.write_text(early := path.read_text().replace("Approved", "Submitted"))
    run("send", str(path), "--dataset", "crowd")

    path.write_text(early.replace("Submitted", "Rejected", 1))
    run("send", str(path), "--dataset", "crowd")

    assert [mark.text for one in rig.connect("crowd").submissions() for mark in one.marks] == ["cat"]
