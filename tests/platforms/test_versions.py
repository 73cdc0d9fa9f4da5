"""Exports give the same marks built together, sent together, and sent one after another."""

# ruff: noqa: F811  (the fixtures are imported)

import json

import pytest
from click.testing import CliRunner

from benchmarks.inputs.exports import FORMATS
from natvocab.cli import main
from natvocab.formats import read_marks
from tests.platforms.histories import annotation, caesar, classifications, cvat_export, short, task
from tests.seeds import cases
from tests.services.conftest import client, rig, stateless  # noqa: F401


@pytest.fixture
def location(tmp_path):
    return str(tmp_path / "natvocab.db")


@pytest.fixture
def send(rig):
    def send(*arguments, code=0):
        arguments = ["send", *map(str, arguments), "--server", rig.server]
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result.output

    return send


def held(client):
    """Each annotator's texts."""
    return by_annotator((one.annotator, mark.text) for one in client.submissions() for mark in one.marks)


def by_annotator(pairs):
    texts = {}
    for annotator, text in sorted(pairs):
        texts.setdefault(annotator, []).append(text)
    return sorted(" ".join(said) for said in texts.values())


DOG, CAT, BOBS = annotation(1, "dog"), annotation(2, "cat"), annotation(3, "fox", by=2)
PUG = annotation(1, "pug", updated=9)
# Exports from the oldest to the newest, and what each annotator has said in the end.
MERGED = cvat_export(["merged"], dumped=9).replace("<points ", '<points source="consensus" ')
HISTORIES = {
    "two projects with one image and person": ([[task(1, DOG)], [task(2, CAT)]], ["cat dog"]),
    "two projects' short exports": ([short(task(1, DOG)), short(task(2, CAT))], ["cat dog"]),
    "one person's two annotations": ([[task(1, DOG)], [task(1, DOG, CAT)]], ["cat dog"]),
    "an edit": ([[task(1, DOG, BOBS)], [task(1, PUG, BOBS)]], ["fox", "pug"]),
    "an edit in a short export": ([[task(1, DOG)], short(task(1, PUG))], ["pug"]),
    "one moment in two formats": ([short(task(1, annotation(1, "short"))), [task(1, DOG)]], ["dog"]),
    "an edit that leaves no shape": ([[task(1, DOG)], [task(1, annotation(1, updated=9), BOBS)]], ["fox"]),
    "a cancellation": ([[task(1, DOG)], [task(1, PUG | {"was_cancelled": True}, BOBS)]], ["fox"]),
    "an image done afresh": ([short(task(1, DOG)), short(task(1, CAT))], ["cat"]),
    "a short export split by person": ([short(task(1, DOG)), short(task(1, BOBS))], ["dog", "fox"]),
    "a deletion": ([[task(1, DOG, BOBS)], [task(1, DOG, updated=9)]], ["dog"]),
    "a task left empty": ([[task(1, DOG)], [task(1, updated=9), task(2, BOBS)]], ["fox"]),
    "a move to another task": ([[task(1, DOG)], [task(2, DOG, updated=9)]], ["dog"]),
    "a move, in short exports": ([short(task(1, DOG)), short(task(2, DOG))], ["dog"]),
    "one number on two platforms": ([[task(1, DOG)], caesar(1, 1, "cat")], ["cat", "dog"]),
    "a volunteer's second try": ([classifications((1, 7, "dog")), caesar(2, 7, "pug")], ["pug"]),
    "a stranger's second try": (
        [classifications((1, None, "dog")), classifications((1, None, "dog"), (2, None, "pug"))],
        ["pug"],
    ),
    "a volunteer in two workflows": (
        [classifications((1, 7, "dog"), workflow=1), classifications((2, 7, "cat"), workflow=2)],
        ["cat dog"],
    ),
    "a CVAT job and then its task": (
        [cvat_export(["dog"], ["cat"], kind="job"), cvat_export(["pug"], [], dumped=9)],
        ["pug"],
    ),
    "two CVAT jobs on one frame": ([cvat_export(["dog"]), cvat_export(["cat"], job=2)], ["cat", "dog"]),
    "a CVAT merge and its replicas": (
        [
            MERGED,
            cvat_export(["dog"], job=2, kind="job", assignee="ann"),
            cvat_export(["pug"], job=3, kind="job", assignee="bob"),
        ],
        ["dog", "pug"],
    ),
    "a CVAT job before and after its merge": ([cvat_export(["cat"]), MERGED], ["merged"]),
    "two CVAT servers": ([cvat_export(["dog"]), cvat_export(["cat"], created=2)], ["cat", "dog"]),
}


def saved(name, save):
    contents, expected = HISTORIES[name]
    return [save(content, f"export-{number}") for number, content in enumerate(contents)], expected


@pytest.mark.parametrize("name", HISTORIES)
def test_the_latest_state_counts_once_in_whichever_order_the_exports_are_read(name, save):
    paths, expected = saved(name, save)

    for order in (paths, paths[::-1]):
        assert by_annotator(read_marks(order).marks.select("annotator", "text").rows()) == expected


@cases("name", HISTORIES, quick=4)
def test_the_latest_state_counts_once_however_the_exports_arrive(name, save, send, rig):
    paths, expected = saved(name, save)
    singly = [[path] for path in paths]
    ways = {"together": [paths], "in-turn": singly * 2, "backwards": singly[::-1]}

    for way, sends in ways.items():
        (dataset := rig.connect(way)).create_dataset()
        for files in sends:
            send(*files, "--dataset", way)
        assert held(dataset) == expected, way


def test_sending_says_what_became_of_each_submission(save, send):
    old, new = save([task(1, DOG, BOBS)], "old"), save([task(1, PUG, annotation(4, "cow"))], "new")
    send(old)

    assert "1 new, 1 replaced, 0 unchanged, 1 deleted" in send(new)
    assert "0 new, 0 replaced, 2 unchanged\n" in send(new)
    assert "2 stale\nThe dataset has a later version" in send(old)


def test_an_export_can_be_sent_again_with_another_text_field(save, send, client):
    labelled = annotation(1, "pug")
    labelled["result"][0]["value"]["keypointlabels"] = ["animal"]
    path = save([task(1, labelled)])

    for field, text in [("name", "pug"), ("label", "animal"), ("name", "pug")]:
        send(path, "--text-field", field)
        assert held(client) == [text]


def test_a_log_of_webhooks_withdraws_what_it_deletes(save, send, client):
    given = task(1, DOG, BOBS)
    events = [{"action": "ANNOTATIONS_CREATED", "annotation": given["annotations"], "task": [given]},
              {"action": "ANNOTATIONS_DELETED", "annotations": [{"id": 1}]}]  # fmt: skip
    send(save([given]))

    send(save("\n".join(json.dumps(event | {"project": {"id": 1}}) for event in events), "log.jsonl"))

    assert held(client) == ["fox"]


def test_two_label_studio_servers_are_built_apart_and_never_sent_to_one_dataset(save, send, client):
    ours, theirs = save([task(1, DOG)], "ours"), save([task(1, annotation(1, "cat", created=5))], "theirs")

    assert read_marks([ours, theirs]).marks["annotator"].to_list() == ["ours/1", "theirs/1"]
    assert "two servers" in send(ours, theirs, code=1)
    send(ours)
    assert "a dataset of its own" in send(theirs, code=1)
    assert held(client) == ["dog"]


@pytest.mark.parametrize("is_table", [False, True])
def test_a_file_that_only_its_folder_tells_from_an_earlier_one_is_refused(
    clicks, save, send, client, is_table
):
    content = "image,text\na,dog\nb,cat\n" if is_table else FORMATS["coco"](clicks)["instances.json"]
    ann, bob = (save(content, f"{name}/instances") for name in ("ann", "bob"))
    send(ann)

    assert "rename the file" in send(bob, code=1)
    assert "2 unchanged" in send(ann)
    send(ann, bob)
    assert sorted(one.annotator for one in client.submissions()) == 2 * ["ann/instances"] + 2 * [
        "bob/instances"
    ]


def test_an_id_that_one_export_gives_to_two_peoples_work_is_refused(save, send):
    assert "not merged" in send(save([task(1, DOG, DOG | {"completed_by": 2})]), code=1)


@pytest.mark.slow
def test_every_sample_is_sent_whole(samples, send, rig):
    patterns = ("*/*.xml", "label-studio/*.export*", "zooniverse/*", "via/*", "coco/*", "*/objects.json")
    paths = [path for pattern in patterns for path in samples.glob(pattern) if ".config" not in path.name]
    for number, path in enumerate(paths):
        (dataset := rig.connect(f"d{number}")).create_dataset()

        send(path, "--dataset", dataset.dataset)

        sent = [mark.text for one in dataset.submissions() for mark in one.marks]
        assert sorted(sent) == sorted(read_marks([path]).marks["text"]), path
