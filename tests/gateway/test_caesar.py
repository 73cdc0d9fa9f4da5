import csv
import json
import logging

import pytest
import requests

from natvocab.formats import read_marks
from natvocab.rpc.client import Client
from natvocab.rpc.errors import Unavailable
from tests.gateway.harness import texts
from tests.platforms.histories import caesar, classifications


@pytest.fixture
def extractor(gateway):
    """Posts as Caesar does, for which an empty 200 is a failure."""
    url = gateway.run("connect", "caesar").split()[-1]

    def post(**arguments):
        answer = requests.post(url, headers={"Host": "tunnel.example.com"}, timeout=60, **arguments)
        assert answer.status_code == 204, answer.text

    post.url = url
    return post


def classification(id, user, text):
    return {
        "id": id,
        "subject_id": 5,
        "user_id": user,
        "created_at": f"2027-01-02T10:00:{id:02}Z",
        "annotations": {
            "T0": [
                {"task": "T0", "value": [{"toolIndex": 0, "x": 50, "y": 25, "details": [{"task": "T0.0.0"}]}]}
            ],
            "T0.0.0": [{"task": "T0.0.0", "markIndex": 0, "value": text}],
        },
        "metadata": {"subject_dimensions": [{"naturalWidth": 200, "naturalHeight": 100}]},
    }


def test_a_volunteers_last_classification_counts_once_in_any_order(extractor, client):
    for given in [
        (2, 1, "later"),
        (1, 1, "earlier"),
        (2, 1, "later"),
        (3, 2, "other"),
        (4, None, "a"),
        (5, None, "b"),
    ]:
        extractor(json=classification(*given))

    assert texts(client) == ["a", "b", "later", "other"]


def test_the_secret_is_needed_and_never_logged(extractor, client, caplog):
    caplog.set_level(logging.INFO)
    secret = extractor.url.rpartition("/")[2]

    statuses = [
        requests.post(url, data=content, timeout=60).status_code
        for url, content in [
            (extractor.url[:-1], b"{}"),
            (extractor.url, b'{"id": "x"}'),
            (f"{extractor.url}/", b"{}"),
        ]
    ]

    assert (statuses, texts(client)) == ([401, 204, 404], [])
    assert caplog.records and not any(secret in str(vars(record)) for record in caplog.records)


@pytest.mark.parametrize(
    ("name", "count", "reading"),
    [
        ("caesar-extractor.json", 1, ("", 0.4511, 0.3897)),
        ("caesar-extractor.v2-assembled.json", 3, ("Eyes", 0.438, 0.2851)),
    ],
)
def test_caesars_own_payloads_give_their_stated_reading(samples, extractor, client, name, count, reading):
    extractor(data=(samples / "zooniverse" / name).read_bytes())

    (submission,) = client.submissions()
    volunteer = client.identify(["zooniverse-1"])["zooniverse-1"].pseudonym
    assert (submission.annotator, len(submission.marks)) == (volunteer, count)
    assert reading in [(mark.text, round(mark.x, 4), round(mark.y, 4)) for mark in submission.marks]


@pytest.mark.parametrize("body", [b"<html>", b'{"id": 1, "subject_id": 5, "annotations": 7}'])
def test_a_classification_that_can_never_be_stored_is_accepted_and_reported(extractor, gateway, client, body):
    extractor(data=body)
    extractor(json=classification(1, 1, "dog"))

    assert texts(client) == ["dog"]
    assert "A classification was dropped" in gateway.run("connect", "list")


def test_one_that_meets_an_outage_is_refused_so_that_it_comes_again(extractor, monkeypatch):
    def fail(*_):
        raise Unavailable("The database is away.")

    monkeypatch.setattr(Client, "store", fail)

    assert requests.post(extractor.url, json=classification(1, 1, "dog"), timeout=60).status_code == 503


def drawn(id, version, *marks):
    value = [{"x": 20 * place + 10, "y": 25, "details": []} | mark for place, mark in enumerate(marks)]
    drawing = {"annotations": {"T0": [{"task": "T0", "value": value}]}}
    return classification(id, id, "") | {"workflow_id": 9, "workflow_version": version} | drawing


def write_workflows(path):
    """Version 3 has a new first tool, which asks for a kind."""
    options = {"*": [{"label": "T0.tools.0.details.0.selects.0.options.*.0.label", "value": "c6e0d98477ec8"}]}
    menu = {"type": "dropdown", "selects": [{"options": options}]}
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["workflow_id", "version", "minor_version", "tasks", "strings"])
        for version, minor, labels in [
            (1, 1, ["Zebar"]),
            (1, 2, ["Zebra"]),
            (2, 2, ["Zebra"]),
            (3, 3, ["Bird", "Zebra"]),
        ]:
            strings = {f"T0.tools.{number}.label": label for number, label in enumerate(labels)}
            tools = [{"label": key, "details": [menu] * (label == "Bird")} for key, label in strings.items()]
            strings[options["*"][0]["label"]] = "Ostrich"
            tasks = {"T0": {"type": "drawing", "tools": tools}, "T1": {"type": "single"}}
            writer.writerow([9, version, minor, json.dumps(tasks), json.dumps(strings)])
    return path


def test_tools_are_named_by_the_workflows_export(extractor, gateway, client, tmp_path):
    extractor(json=drawn(1, "1.1", {"tool": 0}))
    assert texts(client) == [""] and "--workflows FILE" in gateway.run("connect", "list")

    assert extractor.url in gateway.run(
        "connect", "caesar", "--workflows", write_workflows(tmp_path / "w.csv")
    )
    extractor(json=drawn(2, "1.1", {"tool": 0}))
    extractor(json=drawn(3, "3.3", {"toolIndex": 1}, {"tool": 0}))
    extractor(
        json=drawn(
            4, "3.3", {"tool": 0, "details": [{"value": [{"value": "c6e0d98477ec8", "option": True}]}]}
        )
    )
    assert texts(client) == ["", "Bird", "Ostrich", "Zebra", "Zebra"]
    assert gateway.connections()[0]["error"] == ""

    extractor(json=drawn(5, "4.3", {"tool": 0}))
    assert texts(client)[:2] == ["", ""] and "version 4.3" in gateway.connections()[0]["error"]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("milliseconds", ["000", "250", "999"])
def test_the_csv_names_what_caesar_could_not(extractor, gateway, client, save, order, milliseconds):
    streamed = caesar(1, 7, "") | {"created_at": f"2027-01-02T10:00:01.{milliseconds}Z"}
    path = save(classifications((1, 7, "dog")), "classifications.csv")

    for step in [lambda: extractor(json=streamed), lambda: gateway.run("send", path)][::order]:
        step()

    assert texts(client) == ["dog"]
    assert read_marks([path, save([streamed])][::order]).marks["text"].to_list() == ["dog"]
