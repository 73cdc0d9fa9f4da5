"""The Compose file as Compose reads it, and its services run from the slim image."""

import json
import os
import secrets
from pathlib import Path

import pytest

from benchmarks.rigs.servers import NATVOCAB, differing_files, natvocab
from tests.clicks import EXAMPLE
from tests.deploy.cluster import run
from tests.deploy.containers import Host
from tests.deploy.images import ROOT
from tests.deploy.variables import unread

pytestmark = pytest.mark.deploy

SECRETS = {
    name: secrets.token_hex(24)
    for name in (
        "NATVOCAB_ADMIN_TOKEN", "NATVOCAB_CONNECTIONS_KEY", "NATVOCAB_SERVICE_TOKEN",
        "POSTGRES_PASSWORD", "REDIS_PASSWORD",
    )
}  # fmt: skip


def services(*options, env=SECRETS):
    compose = [
        "docker-compose",
        "--file",
        ROOT / "deploy" / "compose.yaml",
        "--env-file",
        os.devnull,
        *options,
    ]
    config = run(*compose, "config", "--format", "json", env={"PATH": os.environ["PATH"], **env})
    return json.loads(config.replace("$$", "$"))["services"]


@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_has_a_default(missing):
    with pytest.raises(AssertionError, match=f"required variable {missing} is missing"):
        services(env={name: value for name, value in SECRETS.items() if name != missing})


def test_every_part_is_authenticated_and_published_only_on_loopback():
    every = services("--profile", "vision")
    parts = {name: service for name, service in every.items() if "build" in service}

    assert len(parts) == 7
    for service in parts.values():
        assert Path(service["build"]["context"], service["build"]["dockerfile"]).is_file()
        assert service["environment"]["NATVOCAB_SERVICE_TOKEN"] == SECRETS["NATVOCAB_SERVICE_TOKEN"]
        assert unread(service["command"], service["environment"]) == []
    assert {port["host_ip"] for service in every.values() for port in service.get("ports", ())} == {
        "127.0.0.1"
    }


def test_the_services_stream_what_a_build_gives(images, tmp_path):
    every = services()
    with Host(tmp_path, images) as host:
        for name in every:
            host.add_name(name, name)
        for name in every:
            _start(host, name, every)
        for name in every:
            _wait_until_healthy(host.containers[name], every[name])
        env = {
            "NATVOCAB_SERVER": f"{host.address('vocab')}:7070",
            "NATVOCAB_TOKEN": SECRETS["NATVOCAB_ADMIN_TOKEN"],
        }
        run(*NATVOCAB, "send", EXAMPLE, env=env)
        run(*NATVOCAB, "export", "--out", tmp_path / "streamed", env=env)

    natvocab("build", EXAMPLE, "--out", tmp_path / "built")
    assert differing_files(tmp_path / "streamed", tmp_path / "built") == []


def _start(host, name, every):
    service = every[name]
    if name in host.containers:
        return
    for other, needed in service.get("depends_on", {}).items():
        _start(host, other, every)
        if needed["condition"] == "service_healthy":
            _wait_until_healthy(host.containers[other], every[other])
    paths = [one.partition(":")[0] for one in service["tmpfs"]]
    paths += [one["target"] for one in service.get("volumes", ())]
    host.start(
        name, service.get("image", "natvocab"), args=service.get("command") or ["postgres"],
        env={key: value for key, value in service["environment"].items() if value is not None},
        writable={path: host.new_folder() for path in paths}, readable={},
    )  # fmt: skip


def _wait_until_healthy(running, service):
    if "healthcheck" in service:
        check = [word.replace("127.0.0.1", running.address) for word in service["healthcheck"]["test"][1:]]
        running.wait_until(lambda: running.succeeds(check), "health check")
