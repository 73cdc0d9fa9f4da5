import json
import logging
import random
from itertools import repeat

import pytest

from benchmarks.inputs.clicks import Click
from benchmarks.inputs.exports import label_studio_result
from benchmarks.rigs.servers import until
from natvocab.cli.commands.connections import print_reconciliations
from natvocab.rpc.messages.records import Record
from natvocab_gateway.api import NewConnection
from tests.gateway.harness import texts
from tests.gateway.stand_ins import now


def annotation(id, *names, **more):
    result = label_studio_result(
        Click(place, "", 0, name, 100 * place, 100) for place, name in enumerate(names)
    )
    return {"id": id, "task": id, "completed_by": 1, "updated_at": now(), "result": result} | more


def task(one, image="a.jpg"):
    return {"id": one["task"], "project": 1, "data": {"image": image}, "annotations": [one]}


@pytest.fixture
def connect(gateway, label_studio):
    def connect(project=1, **options):
        label_studio.project["id"] = project
        return gateway.run("connect", "label-studio", label_studio.url, "--project", project, **options)

    return connect


@pytest.fixture
def event(label_studio):
    return lambda action, **more: json.dumps({"action": action, "project": label_studio.project} | more)


def test_repeated_and_reordered_webhooks_end_in_the_latest_state(connect, event, label_studio, client):
    connect()
    states = [annotation(1, "a"), annotation(1, "b"), annotation(2, "c"), annotation(2), annotation(3, "d"),
              annotation(4, "e"), annotation(4, "f", was_cancelled=True)]  # fmt: skip
    bodies = [event("ANNOTATION_UPDATED", annotation=one, task=task(one)) for one in states]
    bodies = 2 * [*bodies, event("ANNOTATIONS_DELETED", annotations=[{"id": 3}])]
    random.Random(0).shuffle(bodies)

    assert {label_studio.deliver(body).status_code for body in bodies} == {204}
    assert texts(client) == ["b"]


def test_a_webhook_needs_the_secret_and_the_right_project(connect, event, label_studio, client):
    connect()
    one = annotation(1, "dog")
    body = event("ANNOTATION_CREATED", annotation=one, task=task(one))

    assert label_studio.deliver(body, {"X-Natvocab-Secret": "wrong"}).status_code == 401
    assert label_studio.deliver(json.dumps(json.loads(body) | {"project": {"id": 2}})).status_code == 400
    assert label_studio.deliver(body[:-9]).status_code == 400
    assert texts(client) == []


@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
def test_secrets_in_a_payload_are_in_no_table_and_no_log(
    connect, event, label_studio, client, tmp_path, caplog
):
    caplog.set_level(logging.DEBUG)
    connect()
    label_studio.project |= {"token": "hush-1", "task_data_password": "hush-2"}
    one = annotation(1, "dog", completed_by={"email": "hush-3@example.com"})

    label_studio.deliver(
        event(
            "ANNOTATION_CREATED",
            annotation=one,
            task=task(one, "https://u:hush-4@example.com/a.jpg?sig=hush-5"),
        )
    )

    stored = b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    assert b"https://example.com/a.jpg" in stored and b"hush" not in stored
    assert "hush" not in str([vars(record) for record in caplog.records])


def test_a_failed_page_or_an_unreadable_task_deletes_nothing(connect, gateway, label_studio, client):
    label_studio.tasks = [task(annotation(id, f"dog {id}")) for id in range(1, 6)]
    connect()
    del label_studio.tasks[0]
    label_studio.faults[r"value%22%3A\+3"] = repeat(400)

    gateway.run("sync", code=1)
    assert len(texts(client)) == 5

    label_studio.faults.clear()
    label_studio.tasks[0]["annotations"][0]["result"][0]["value"]["x"] = "left"
    (problem,) = gateway.run("sync", code=1).splitlines()[1:]
    assert "task 2: this is not as Label Studio writes it" in problem
    assert texts(client) == ["dog 2", "dog 3", "dog 4", "dog 5"]


def test_an_annotation_that_answers_to_its_id_stays_though_its_task_omits_it(
    connect, gateway, label_studio, client
):
    one = annotation(1, "dog")
    label_studio.tasks = [task(one)]
    connect()
    answer = label_studio.get
    label_studio.tasks[0]["annotations"] = []
    label_studio.get = lambda route, query: one if route[0] == "annotations" else answer(route, query)

    assert "no difference" in gateway.run("sync")
    assert texts(client) == ["dog"]


def test_a_mistyped_text_field_is_refused_before_it_can_blank_every_name(
    connect, gateway, label_studio, client
):
    label_studio.tasks = [task(annotation(1, "dog"))]
    connect()

    refusal = gateway.run(
        "connect", "label-studio", label_studio.url, "--project", 1, "--text-field", "nmae", code=1
    )

    assert "no field 'nmae'" in refusal and "one of 'label', 'name'" in refusal
    assert texts(client) == ["dog"]


def test_a_personal_access_token_is_exchanged_for_a_short_lived_one(connect, label_studio):
    label_studio.authorization = "Bearer short-lived"

    assert "no difference" in connect(token="a.personal.token")


def test_a_refused_webhook_says_how_to_allow_it(connect, label_studio):
    label_studio.faults["POST /api/webhooks"] = repeat(403)

    assert "SSRF_PROTECTION_ENABLED=false" in connect(code=1)


def test_captured_webhooks_give_their_stated_readings_line_by_line(samples, connect, label_studio, client):
    connect()
    counts = []
    # The first line, like the last, is only a hint.
    *lines, last = (samples / "label-studio/points.webhooks.jsonl").read_bytes().splitlines()[1:]
    for line in lines:
        assert label_studio.deliver(line).status_code == 204
        names = texts(client)
        counts.append((len(names), names.count(""), "wooden fence" in names))
    assert counts[-3:] == [(10, 1, False), (10, 1, True), (8, 1, True)]

    label_studio.tasks = json.loads((samples / "label-studio/points.export.json").read_bytes())
    assert label_studio.deliver(last).status_code == 202
    until(lambda: len(texts(client)) == 6, "the reconciliation", 30)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("concurrent.webhooks.jsonl", ["v7"]),
        ("bulk-created.webhook.json", ["", "Orange shirt", "wooden fence"]),
        ("boxes.webhooks.jsonl", ["guy", "man", "rocks", "roller coaster", "rollercoaster"]),
    ],
)
def test_captured_webhooks_end_in_their_stated_readings(
    samples, connect, label_studio, client, name, expected
):
    text = (samples / "label-studio" / name).read_text()
    events = [json.loads(body) for body in (text.splitlines() if name.endswith("l") else [text])]
    connect(events[0]["project"]["id"])

    for one in events:
        if "annotation" in one:
            assert label_studio.deliver(json.dumps(one)).status_code == 204

    assert texts(client) == expected


def test_two_spellings_of_a_url_are_one_connection(gateway, label_studio):
    url = label_studio.url.replace("127.0.0.1", "localhost")
    for spelling in (url, url.upper() + "/"):
        gateway.run("connect", "label-studio", spelling, "--project", label_studio.project["id"])

    assert [one["url"] for one in gateway.connections()] == [url]


def test_a_dataset_follows_one_server_which_may_move(connect, gateway, label_studio):
    name = connect().splitlines()[1].partition(":")[0]
    elsewhere = (
        "connect",
        "label-studio",
        label_studio.url.replace("127.0.0.1", "localhost"),
        "--project",
        1,
    )

    assert "a dataset of its own" in gateway.run(*elsewhere, code=1)
    assert f"{name}: 0 submissions" in gateway.run(*elsewhere, "--name", name)


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("https://Example.com:443/A/", "https://example.com/A"),
        ("http://example.com:443", "http://example.com:443"),
    ],
)
def test_only_a_default_port_is_dropped_from_a_url(given, kept):
    assert NewConnection(platform="label-studio", url=given).url == kept


def test_one_submission_is_reported_in_the_singular(capsys):
    report = Record(submissions=1, differences=[], problems=[], left_out={})

    print_reconciliations({"one": report})

    assert capsys.readouterr().out == "one: 1 submission, no difference\n"
