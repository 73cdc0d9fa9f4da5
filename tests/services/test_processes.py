"""The suite as users run it: real processes, Redis and Celery."""

import json
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.rigs.servers import Suite, differing_files, free_ports, is_alive, natvocab, until
from natvocab.rpc.client import Client
from natvocab.rpc.defaults import DEFAULT_PORT, SERVICES
from tests.services.rig import said

pytestmark = pytest.mark.servers

ROOT = Path(__file__).parents[2]
MANYNAMES = ROOT.parent / "shared" / "data" / "manynames.csv.gz"


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    with Suite(tmp_path_factory.mktemp("suite") / "data", "--log-level", "info") as suite:
        yield suite


def transcripts(suite):
    """The console blocks of the API page, with the suite's ports for the default ones."""
    page = re.sub(
        r"localhost:(\d+)",
        lambda port: f"127.0.0.1:{int(port[1]) - DEFAULT_PORT + suite.port}",
        (ROOT / "docs" / "reference" / "api.md").read_text(encoding="utf-8"),
    )
    return re.findall(r"```console\n(.*?)```", page, re.DOTALL)


def test_the_grpcurl_examples_in_the_docs_give_what_they_show(suite):
    examples = "".join(transcripts(suite)).split("$ ")[1:]

    assert len(examples) > 10
    wrong = []
    for example in examples:
        command, shown = re.fullmatch(
            r"(grpcurl .*? (?:natvocab|grpc)\.[\w./]+)\n(.*)", example, re.DOTALL
        ).groups()
        done = subprocess.run(command, shell=True, capture_output=True, text=True, timeout=60)
        pattern = ".*".join(re.escape("".join(part.split())) for part in shown.split("..."))
        if not re.fullmatch(pattern, output := "".join((done.stdout + done.stderr).split())):
            wrong.append(f"{shown}but it gave {output}")
    assert not wrong, "\n".join(wrong)


def test_one_batch_can_be_followed_through_every_log(suite):
    with Client(suite.server, dataset="logged") as client:
        client.create_dataset()
        client.wait(client.submit([said("ann", "dog")]).position)

    lines = [json.loads(line) for line in suite.output().splitlines() if line.startswith("{")]
    batch = next(line["batch"] for line in lines if line.get("dataset") == "logged")
    services = {line["service"] for line in lines if line.get("batch") == batch}
    assert services == {"vocab", "worker", "normalizer", "clusterer", "disambiguator"}


@pytest.mark.skipif(not MANYNAMES.exists(), reason="needs ../shared/data")
def test_manynames_streams_to_the_files_of_a_build(suite, tmp_path):
    target = ("--server", suite.server, "--dataset", "manynames")
    natvocab("dataset", "create", "manynames", "--server", suite.server)

    natvocab("send", MANYNAMES, "--wait", *target)

    natvocab("export", "--out", tmp_path / "exported", "--size", 80, *target)
    natvocab("build", MANYNAMES, "--out", tmp_path / "built", "--size", 80)
    assert differing_files(tmp_path / "built", tmp_path / "exported") == []


def test_a_second_suite_takes_neither_the_folder_nor_the_ports(suite, tmp_path):
    same_folder = natvocab("up", "--data", suite.data, "--port", free_ports(30), check=False)
    same_ports = natvocab("up", "--data", tmp_path, "--port", suite.port, check=False)

    assert "Another `natvocab up` is using" in same_folder.stderr
    assert f"Cannot listen on port {suite.port}" in same_ports.stderr


def test_a_service_that_cannot_start_stops_the_suite_with_its_reason(tmp_path):
    port = free_ports(30)

    done = natvocab("up", "--data", tmp_path, "--port", port, "--database", "mysql://host/name", check=False)

    assert done.returncode == 1
    assert "postgresql://USER@HOST:PORT/NAME" in done.stderr
    assert "Traceback" not in done.stderr
    for taken in range(port, port + 11):
        socket.create_server(("127.0.0.1", taken)).close()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_stopping_leaves_no_process_and_loses_nothing(tmp_path, number):
    if number == signal.SIGKILL and sys.platform != "linux":
        pytest.skip("only Linux tells a process that its parent died")
    with Suite(tmp_path / "data") as first, Client(first.server) as client:
        processes = first.processes()
        client.submit([said("ann", "dog")])

        first.process.send_signal(number)

        assert first.process.wait() == (0 if number == signal.SIGINT else -number)
        until(lambda: not any(map(is_alive, processes)), "the processes to end", 10)
    assert len(processes) >= 7

    with Suite(tmp_path / "data") as second, Client(second.server) as client:
        client.wait(timeout=60)
        assert [term.name for term in client.vocabulary().terms] == ["dog"]


def test_existing_servers_are_used_when_given(suite, postgresql, tmp_path):
    redis = re.search(r"redis +(\S+)", suite.output())[1]
    options = ("--redis", f"redis://{redis}/1", "--database", postgresql.new_database())

    with Suite(tmp_path / "data", *options) as other, Client(other.server) as client:
        client.wait(client.submit([said("ann", "dog")]).position, timeout=60)

        assert "redis" not in other.pids()
        assert not (tmp_path / "data" / "natvocab.db").exists()
        assert [term.name for term in client.vocabulary().terms] == ["dog"]


def test_a_kill_of_every_part_in_mid_stream_loses_nothing():
    command = [sys.executable, "-m", "benchmarks.endurance.chaos", "--kills", "9", "--outage", "12"]

    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr
    killed = set(re.findall(r"Killed ([a-z]+)", done.stdout))
    assert killed >= {"database", "redis", "worker", *SERVICES}
