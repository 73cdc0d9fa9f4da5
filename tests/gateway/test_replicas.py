"""Two gateways on one vocab service behave as one."""

import gzip
import json
import logging
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import repeat
from urllib.request import urlopen

import pytest
import sqlalchemy as sa
from grpc_health.v1 import health_pb2, health_pb2_grpc
from prometheus_client import REGISTRY

from benchmarks.rigs.servers import free_ports, until
from natvocab.rpc.channels import open_channel
from natvocab.rpc.errors import Superseded
from natvocab_gateway import following
from natvocab_gateway.connections import Registry
from natvocab_vocab.store import schema
from tests.gateway.harness import KEY, TOKEN, Gateway, texts
from tests.gateway.test_caesar import classification
from tests.gateway.test_erasure import every_table

ONCE = pytest.mark.parametrize("location", ["sqlite"], indirect=True)
SYNC = "/v1/datasets/default/connections/one/sync"
WITH_A_SHORT_LEASE = """
from natvocab.cli import main
from natvocab_gateway import following
following.LEASE_SECONDS, following.ROUND_SECONDS = 1, 0.1
main(["serve", "gateway"])
"""


@pytest.fixture(autouse=True)
def quick_rounds(monkeypatch):
    monkeypatch.setattr(following, "ROUND_SECONDS", 0.1)


@pytest.fixture
def other(rig):
    with Gateway(rig.server) as other:
        yield other


def connect(gateway, cvat, *options):
    cvat.draw(1, ["dog"])
    gateway.run("connect", "cvat", cvat.url, "--project", 7, "--name", "one", *options)


def deliver_to(gateway, cvat, event="update:job", **resource):
    cvat.webhook["target_url"] = f"{gateway.url}/webhooks/cvat/default/one"
    return cvat.deliver(event, **resource)


@contextmanager
def held_up(cvat, listings=1):
    """The platform does not answer so many listings until the block ends. Gives a list of all that began."""
    began, let_go, answer = [], threading.Event(), cvat.get

    def get(route, query):
        if route == ["jobs"]:
            began.append(query)
            if len(began) <= listings:
                let_go.wait(60)
        return answer(route, query)

    cvat.get = get
    try:
        yield began
    finally:
        let_go.set()


def some_rounds(number=6):
    """Returns once the gateways have looked for work so many times."""

    def rounds():
        labels = {"method": "ConnectionsService/ListConnections", "code": "OK"}
        return REGISTRY.get_sample_value("natvocab_rpc_calls_total", labels)

    enough = rounds() + number
    until(lambda: rounds() >= enough, "more rounds", 30)


def test_a_connection_made_on_one_works_at_once_on_the_other_until_it_is_removed(
    gateway, other, cvat, client
):
    connect(gateway, cvat)
    cvat.draw(1, ["cat"])

    assert (deliver_to(other, cvat, job={"id": 1}), texts(client)) == (204, ["cat"])
    assert other.connections()[0]["reconciled"].startswith("2")

    webhook = cvat.webhook
    other.run("connect", "remove", "one")
    cvat.webhooks[1] = webhook
    assert [deliver_to(each, cvat, job={"id": 1}) for each in (gateway, other)] == [401, 401]


@pytest.mark.slow
def test_one_reconciles_at_a_time_and_a_hint_that_came_meanwhile_is_not_lost(gateway, other, cvat, client):
    connect(gateway, cvat)
    with ThreadPoolExecutor() as pool, held_up(cvat) as began:
        first = pool.submit(gateway.post, SYNC)
        until(lambda: began, "the first listing", 30)
        assert deliver_to(other, cvat, "delete:task") == 202
        some_rounds()
        assert len(began) == 1
    assert first.result().ok
    until(lambda: len(began) == 2, "the hinted listing", 30)

    with ThreadPoolExecutor() as pool, held_up(cvat) as began:
        both = [pool.submit(each.post, SYNC) for each in (gateway, other)]
        until(lambda: began, "a listing", 30)
        some_rounds()
        assert len(began) == 1
    assert ([each.result().status_code for each in both], len(began)) == ([200, 200], 2)


@ONCE
@pytest.mark.slow
def test_another_takes_over_from_a_gateway_that_is_killed(rig, cvat, client, tmp_path):
    port, log = free_ports(2), tmp_path / "log"
    settings = {"PORT": port, "HEALTH_PORT": port + 1, "VOCAB_ADDRESS": rig.server, "CONNECTIONS_KEY": KEY}
    environment = os.environ | {f"NATVOCAB_{name}": str(value) for name, value in settings.items()}
    with Gateway(rig.server) as first:
        connect(first, cvat)
    cvat.draw(1, ["cat"])

    with held_up(cvat) as began, log.open("w") as output:
        doomed = subprocess.Popen([sys.executable, "-c", WITH_A_SHORT_LEASE], env=environment, stderr=output)
        try:
            until(lambda: began or doomed.poll(), "its reconciliation at the start", 120)
            assert began, log.read_text()
            with open_channel(f"127.0.0.1:{port + 1}") as channel:
                for service in ("", "liveness"):
                    answer = health_pb2_grpc.HealthStub(channel).Check(
                        health_pb2.HealthCheckRequest(service=service)
                    )
                    assert answer.status == answer.SERVING
        finally:
            doomed.kill()
            doomed.wait()
        assert texts(client) == ["dog"]
        until(lambda: Registry(client, KEY).listed()[0].due, "its lease to lapse", 30)
        with Gateway(rig.server):
            until(lambda: texts(client) == ["cat"], "the other's reconciliation", 30)


@ONCE
def test_a_gateway_that_stops_hands_its_work_over_at_once(gateway, cvat, client):
    connect(gateway, cvat)
    with held_up(cvat) as began:
        deliver_to(gateway, cvat, "delete:task")
        until(lambda: began, "the listing", 30)
        assert not Registry(client, KEY).listed()[0].due

        gateway.close()

        assert Registry(client, KEY).listed()[0].due


def test_deleting_a_dataset_ends_its_connections_even_in_the_middle_of_a_pull(gateway, other, cvat, client):
    connect(gateway, cvat)
    cvat.draw(1, ["cat"])
    with ThreadPoolExecutor() as pool, held_up(cvat) as began:
        pull = pool.submit(gateway.post, SYNC)
        until(lambda: began, "the listing", 30)
        client.delete_dataset()

    assert (pull.result().status_code, texts(client)) == (409, [])
    assert "no connections" in other.run("connect", "list")
    assert deliver_to(other, cvat, job={"id": 1}) == 401


@pytest.mark.slow
def test_errors_and_lag_are_shared_and_measured(gateway, other, cvat, monkeypatch):
    def measured(name):
        return REGISTRY.get_sample_value(f"natvocab_{name}", {"platform": "cvat"})

    connect(gateway, cvat, "--every", 1)
    errors, cvat.faults["."] = measured("connector_errors_total"), repeat(400)
    gateway.run("sync", code=1)

    assert "answered 400" in other.run("connect", "list")
    assert measured("connector_errors_total") > errors
    until(lambda: measured("connectors_failing") == 1 and measured("connector_lag_seconds") > 0, "lag", 30)
    cvat.faults.clear()
    connect(other, cvat)
    until(lambda: measured("connectors_failing") == measured("connector_lag_seconds") == 0, "health", 30)
    assert "answered" not in gateway.run("connect", "list")


def test_no_secret_is_readable_in_a_table_a_backup_or_a_log(gateway, rig, cvat, client, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    connect(gateway, cvat)
    caesars = gateway.run("connect", "caesar").split()[-1]
    urlopen(caesars, json.dumps(classification(1, 1, "cow")).encode()).close()  # requests would log the URL
    deliver_to(gateway, cvat, job={"id": 1})
    client.backup(tmp_path / "backup")
    client.delete_dataset()
    client.restore(tmp_path / "backup", with_credentials=True)

    everything = every_table(rig) + str([vars(record) for record in caplog.records])
    everything += str([file.read_bytes() for file in tmp_path.iterdir()])
    everything += gzip.decompress((tmp_path / "backup").read_bytes()).decode()
    for secret in (TOKEN, cvat.webhook["secret"], caesars.rpartition("/")[2]):
        assert secret not in everything
    assert "no difference" in gateway.run("sync")


@ONCE
def test_a_wrong_key_says_so_and_loses_nothing(gateway, rig, cvat, client):
    connect(gateway, cvat)
    with Gateway(rig.server, connections_key=KEY[::-1]) as wrong:
        answers = [
            wrong.run("connect", "list"),
            wrong.run("sync", code=1),
            wrong.run("connect", "cvat", cvat.url, "--project", 7, "--name", "one", code=1),
        ]
        assert all("sealed with another NATVOCAB_CONNECTIONS_KEY" in answer for answer in answers)
        assert deliver_to(wrong, cvat, job={"id": 1}) == 503
        assert deliver_to(gateway, cvat, job={"id": 1}) == 204
        gateway.close()
        until(lambda: REGISTRY.get_sample_value("natvocab_connections_unreadable") == 1, "the metric", 30)

        assert "yourself" in wrong.run("connect", "remove", "one")
        assert "no difference" in wrong.run("connect", "cvat", cvat.url, "--project", 7, "--name", "one")


@ONCE
def test_a_connection_that_is_copied_into_another_dataset_does_not_open(gateway, rig, cvat):
    connect(gateway, cvat)
    rig.connect("shops").create_dataset()
    with rig.database.writing() as connection:
        shops = sa.select(schema.datasets.c.id).filter_by(name="shops").scalar_subquery()
        connection.execute(sa.update(schema.connections).values(dataset=shops))

    assert "sealed with another" in gateway.run("sync", "--dataset", "shops", code=1)


@ONCE
def test_of_two_changes_at_once_the_later_is_told(gateway, cvat, client):
    connect(gateway, cvat)
    registry = Registry(client, KEY)
    (stored,) = registry.listed()
    connect(gateway, cvat)

    with pytest.raises(Superseded, match="just changed"):
        registry.save(registry.open(stored), replaces=stored.sealed)
