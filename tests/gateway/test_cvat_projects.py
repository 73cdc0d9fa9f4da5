"""Projects with several tasks, consensus, ground truth, detections and tracks, live and exported."""

from itertools import repeat

import pytest

from natvocab.formats import read_marks
from tests.gateway.cvat_stand_in import point
from tests.gateway.harness import TOKEN, texts


@pytest.fixture
def connect(gateway, cvat):
    return lambda **options: gateway.run("connect", "cvat", cvat.url, "--project", 7, **options)


def held(client):
    return sorted((one.image, mark.text) for one in client.submissions() for mark in one.marks)


def people(client):
    return len({one.annotator for one in client.submissions()})


def batches(cvat):
    """One person's eight marks: two tasks that number their images alike, with two jobs each."""
    for task in (1, 2):
        cvat.add_task(task, [f"{number}.png" for number in range(4)], first=3 * task, step=task)
        for job, frames in ((2 * task, range(2)), (2 * task + 1, range(2, 4))):
            shapes = [point(frame, f"dog {task}.{frame}") for frame in frames]
            cvat.save(job, shapes, task=task, frames=frames)


@pytest.mark.slow
def test_a_projects_export_and_its_connection_count_once(
    cvat, client, gateway, connect, save, in_either_order
):
    batches(cvat)
    path = save(cvat.export(), "annotations.xml")

    said = in_either_order(lambda: gateway.run("send", path), connect)

    assert held(client) == sorted(read_marks([path]).marks.select("image", "text").rows())
    assert (len(held(client)), people(client), "stray" in str(said)) == (8, 1, False)
    assert "no difference" in gateway.run("sync", "--check")


def test_so_do_those_of_videos(cvat, client, gateway, connect, save):
    for task in (1, 2):
        cvat.add_task(task, [f"{task}.mp4"], video_frames=6, first=10, step=5)
        cvat.save(task, [point(4, f"dog {task}")], task=task, frames=range(3, 6))
    connect()

    gateway.run("send", save(cvat.export(), "annotations.xml"))

    assert held(client) == [("1.mp4#4", "dog 1"), ("2.mp4#4", "dog 2")]


def test_a_check_sees_exported_work_that_counts_twice_or_is_gone(cvat, client, gateway, connect, save):
    batches(cvat)
    export = cvat.export()
    cvat.save(5, [point(2, "dog 2.2")], task=2, frames=range(2, 4))
    connect()
    gateway.run("send", save(export.replace('name="0.png"', 'name="renamed.png"'), "annotations.xml"))
    gateway.run("send", save(export.replace("2027-01-02 10", "2026-01-02 10"), "elsewhere.xml"))
    before = held(client)

    listed = gateway.run("sync", "--check", code=1)

    assert "3 stray" in listed and "renamed.png" in listed and held(client) == before
    gateway.run("sync")
    assert len(held(client)) == 7 + 8
    assert "no difference" in gateway.run("sync", "--check")


@pytest.mark.parametrize(
    ("assignee", "width", "second"), [("bob", 200, "0.png"), ("bob", 300, "0_1.png"), ("ann", 200, "0_1.png")]
)
def test_a_task_copied_for_another_person_has_the_same_images(cvat, client, connect, assignee, width, second):
    cvat.draw(1, ["dog"])
    connect()
    cvat.add_task(2, ["0.png"], width=width)
    cvat.draw(2, ["pug"], task=2, assignee=assignee)

    assert cvat.deliver("create:job", job={"id": 2}) == 204
    assert held(client) == [("0.png", "dog"), (second, "pug")]


@pytest.mark.parametrize(
    ("count", "kind"), [("replicas_count", "replica"), ("consensus_replicas", "consensus_replica")]
)
def test_a_merge_and_the_ground_truth_are_no_annotators(
    cvat, client, gateway, connect, save, in_either_order, count, kind
):
    cvat.save(1, [point(0, "merged", source="consensus")], assignee="lead", **{count: 2})
    for job, name in ((2, "ann"), (3, "bob")):
        cvat.draw(job, ["dog"], assignee=name, type=kind, parent_job_id=1)
    cvat.draw(4, ["truth"], assignee="lead", type="ground_truth")

    said = in_either_order(lambda: gateway.run("send", save(cvat.export(), "annotations.xml")), connect)

    assert [cvat.deliver("update:job", job={"id": job}) for job in (1, 4)] == [204, 204]
    assert (texts(client), people(client)) == (["dog", "dog"], 2)
    assert "ground-truth jobs: 1" in str(said) and "merge of several people's" in str(said)


def test_a_detection_counts_once_someone_has_named_it(cvat, client, connect, save):
    cvat.labels[0]["attributes"][0]["default_value"] = "?"
    typed = ("pug", "?", "", "0.93")
    cvat.save(1, [point(0, text, 20 * place, source="auto") for place, text in enumerate(typed)])

    assert "model predictions: 3" in connect()
    assert texts(client) == read_marks([save(cvat.export(), "a.xml")]).marks["text"].to_list() == ["pug"]


def test_a_track_has_a_mark_on_each_frame_where_it_shows(cvat, client, gateway, connect):
    def key(frame, left, **more):
        return {"type": "rectangle", "frame": frame, "points": [left, 0.0, left + 20, 50.0]} | more

    cvat.add_task(1, [f"{number}.png" for number in range(8)])
    renamed = [{"spec_id": 13, "value": "pug"}]
    keys = [
        key(0, 0, attributes=[{"spec_id": 13, "value": "dog"}]),
        key(4, 80, outside=True),
        key(6, 100, attributes=renamed),
    ]
    cvat.save(1, tracks=[{"id": 1, "frame": 0, "label_id": 67, "shapes": keys}])
    connect()
    cvat.delete_frame(1, 2)
    gateway.run("sync")

    assert sorted((one.image, mark.text, mark.x) for one in client.submissions() for mark in one.marks) == [
        ("0.png", "dog", 0.05),
        ("1.png", "dog", 0.15),
        ("3.png", "dog", 0.35),
        ("6.png", "pug", 0.55),
        ("7.png", "pug", 0.55),
    ]


def test_a_reconciliation_asks_only_about_jobs_that_changed(cvat, client, gateway, connect):
    def asked():
        cvat.requests.clear()
        gateway.run("sync")
        return sorted(line.split("/api/")[1] for line in cvat.requests if "?" not in line)

    batches(cvat)
    connect()
    assert asked() == ["projects/7"]

    cvat.save(2, [point(0, "cat"), point(1, "cat")], frames=range(2))
    assert asked() == ["jobs/2/annotations/", "jobs/2/data/meta", "projects/7", "tasks/1/data/meta"]
    assert "cat" in texts(client)

    client.delete({"key": one.key} for one in list(client.submissions()))
    assert (asked(), len(texts(client))) == (["projects/7"], 8)


@pytest.mark.parametrize(
    ("answer", "shown"),
    [
        ({"target_url": ["Enter a valid URL."]}, "target_url: Enter a valid URL."),
        (["Too many\x1b webhooks."], "Too many webhooks."),
        ({"detail": f"Bad header {TOKEN}"}, "Bad header"),
    ],
)
def test_a_refusal_is_explained_in_cvats_words(cvat, connect, answer, shown):
    cvat.faults["POST"] = repeat((400, answer))

    said = " ".join(connect(code=1).split())

    assert shown in said and TOKEN not in said and "front page" not in said
