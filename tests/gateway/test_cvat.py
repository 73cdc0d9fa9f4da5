import json
import time
from itertools import repeat

import pytest
from msgspec.structs import replace

from benchmarks.rigs.servers import until
from natvocab_gateway.connections import Registry
from tests.gateway.harness import KEY, texts


@pytest.fixture
def connected(gateway, cvat):
    for job in range(1, 6):
        cvat.draw(job, [f"dog {job}"], assignee=f"person-{job}")
    return gateway.run("connect", "cvat", cvat.url, "--project", 7)


@pytest.fixture
def short_rounds(monkeypatch):
    monkeypatch.setattr("natvocab_gateway.following.ROUND_SECONDS", 0.1)


DOGS = [f"dog {job}" for job in range(1, 6)]


def test_connecting_back_fills_every_page_under_pseudonyms(connected, client):
    assert "5 submissions, 5 new" in connected
    assert texts(client) == DOGS
    annotators = {one.annotator for one in client.submissions()}
    assert len(annotators) == 5 and all(name.startswith("p-") for name in annotators)


def test_connecting_again_leaves_one_webhook_and_one_copy(connected, gateway, cvat, client):
    assert "no difference" in gateway.run("connect", "cvat", f"{cvat.url}/", "--project", 7)
    assert (len(cvat.webhooks), texts(client)) == (1, DOGS)


def test_a_signed_webhook_pulls_the_job_before_it_answers(connected, cvat, client):
    cvat.draw(1, [], ["cat", "cow"])

    assert cvat.deliver("update:job", secret="wrong", job={"id": 1}) == 401
    assert texts(client) == DOGS
    assert [cvat.deliver("update:job", job={"id": 1}) for _ in range(2)] == [204, 204]
    assert texts(client) == ["cat", "cow", *DOGS[1:]]
    assert cvat.deliver("ping") == 204


def test_a_late_deletion_event_deletes_nothing_that_is_there(connected, cvat, client):
    del cvat.jobs[2]

    assert [cvat.deliver("delete:job", job={"id": job}) for job in (1, 2)] == [204, 204]
    assert texts(client) == [DOGS[0], *DOGS[2:]]


@pytest.mark.slow
def test_a_deleted_task_is_a_hint_to_reconcile(short_rounds, connected, cvat, client):
    cvat.jobs.clear()

    assert cvat.deliver("delete:task", task={"id": 1}) == 202
    until(lambda: not texts(client), "the reconciliation", 30)


@pytest.mark.slow
def test_check_lists_silent_changes_and_sync_mends_them(connected, gateway, cvat, client):
    cvat.jobs[1][1]["shapes"][0]["attributes"][0]["value"] = "wolf"  # and the job's time stays
    del cvat.jobs[2]
    cvat.draw(6, ["fox"])

    listed = [line.split() for line in gateway.run("sync", "--check", code=1).splitlines()[1:]]

    assert [(kind, key.partition("/")[2]) for kind, key, _ in listed] == [
        ("changed", "1.0"),
        ("new", "6.0"),
        ("deleted", "2.0"),
    ]
    assert texts(client) == DOGS
    gateway.run("sync")
    assert texts(client) == [*DOGS[2:], "fox", "wolf"]
    assert "no difference" in gateway.run("sync", "--check")


def test_a_listing_that_misses_a_job_deletes_nothing(connected, gateway, cvat, client):
    cvat.unlisted = {2, 3}

    assert "no difference" in gateway.run("sync")
    assert texts(client) == DOGS


@pytest.mark.parametrize(
    ("pattern", "status"),
    [
        (r"/jobs\?page=2", 400),
        (r"/jobs\?", 404),
        (r"/jobs/5$", 404),
        (r"/jobs/5$", 403),
        (".", 302),
        (".", 200),
    ],
)
@pytest.mark.slow
def test_a_failure_or_a_proxys_page_deletes_nothing(connected, gateway, cvat, client, pattern, status):
    del cvat.jobs[5]
    cvat.faults[pattern] = repeat(status)

    assert f"answered {status}" in gateway.run("sync", code=1)
    assert texts(client) == DOGS
    assert f"answered {status}" in gateway.run("connect", "list")


@pytest.mark.slow
def test_an_outage_is_retried_and_a_rate_limit_waited_out(connected, gateway, cvat):
    cvat.faults[r"/jobs\?"] = iter([503, 429])
    started = time.monotonic()

    assert "no difference" in gateway.run("sync")
    assert time.monotonic() - started >= 1


@pytest.mark.slow
def test_a_deleted_project_empties_the_dataset_and_a_restored_one_fills_it_again(
    connected, gateway, cvat, client
):
    jobs, cvat.jobs, cvat.has_project = cvat.jobs, {}, False
    assert "5 deleted" in gateway.run("sync")

    cvat.jobs, cvat.has_project = jobs, True
    gateway.run("sync")

    assert texts(client) == DOGS


@pytest.mark.slow
def test_it_reconciles_by_itself_at_intervals_and_after_a_restart(
    short_rounds, connected, gateway, cvat, client
):
    gateway.close()
    cvat.draw(1, ["cat"])
    gateway.start()
    until(lambda: "cat" in texts(client), "the reconciliation at the start", 30)

    gateway.run("connect", "cvat", cvat.url, "--project", 7, "--every", 1)
    cvat.draw(1, ["cow"])
    until(lambda: "cow" in texts(client), "the next reconciliation", 30)


def test_removing_a_connection_takes_its_webhook_and_leaves_its_submissions(connected, gateway, cvat, client):
    gateway.run("connect", "remove", gateway.connections()[0]["name"])

    assert (cvat.webhooks, texts(client)) == ({}, DOGS)
    assert "no connections" in gateway.run("connect", "list")


def test_a_wrong_token_connects_nothing(gateway, cvat):
    assert "refuses the token" in gateway.run(
        "connect", "cvat", cvat.url, "--project", 7, token="wrong", code=1
    )
    assert "no connections" in gateway.run("connect", "list")


def test_cvats_own_replies_give_their_stated_reading(samples, gateway, cvat, client):
    job, drawing, labels = (
        json.loads((samples / f"cvat/job-27{part}.json").read_bytes())
        for part in ("", ".annotations", ".labels")
    )
    cvat.jobs[27], cvat.labels = (job | {"project_id": 7, "task_id": 1}, drawing), labels["results"]
    cvat.frames[0] = {"name": "30.png", "width": 810, "height": 399}

    gateway.run("connect", "cvat", cvat.url, "--project", 7)

    (submission,) = client.submissions()
    read = {mark.id: (mark.text, round(mark.x, 4), round(mark.y, 4)) for mark in submission.marks}
    assert len({id.split("-")[1] for id in read}) == 7
    assert (read["27-65"], read["27-90"]) == (("yz", 0.1607, 0.3113), ("yy", 0.0751, 0.7574))


def test_cvats_own_webhook_passes_with_its_stated_signature(samples, connected, gateway, client):
    registry = Registry(client, KEY)
    (stored,) = registry.listed()
    connection = replace(registry.open(stored), secret="example")
    registry.save(connection, replaces=stored.sealed)

    answer = gateway.post(
        connection.webhook_path,
        data=(samples / "cvat/update-task.webhook.json").read_bytes(),
        headers={
            "X-Signature-256": "sha256=25249057de198dcee27f90bddd2d2dcc07e92d381b953003523497902cc86a1c"
        },
    )

    assert answer.status_code == 202
