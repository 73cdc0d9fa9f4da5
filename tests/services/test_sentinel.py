"""Real Sentinels, with a failover, and a real Cluster node."""

import shutil
import subprocess
from contextlib import ExitStack, suppress

import pytest
from click.testing import CliRunner
from kombu.exceptions import OperationalError
from redis import Redis, RedisError

from benchmarks.rigs.servers import Suite, free_ports, until
from natvocab.cli import main
from natvocab.errors import InputError
from natvocab.rpc.client import Client
from natvocab.rpc.serving.queue import QUEUE, celery_app, send_chain
from natvocab.rpc.serving.redis_address import check_redis, redis_client, sentinels_in
from tests.security.authority import Authority
from tests.services.rig import said


class Servers(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.processes = folder, {}

    def start(self, *lines, sentinel=False, tls=None):
        port = free_ports(2)
        listening = [f"port {port}"]
        if tls:
            listening = ["port 0", f"tls-port {port}", f"tls-cert-file {tls.cert}", f"tls-key-file {tls.key}"]
            listening += [f"tls-ca-cert-file {tls.ca}", "tls-auth-clients no", "tls-replication yes"]
        (home := self.folder / str(port)).mkdir()
        own = (line.replace("NEXT_PORT", str(port + 1)) for line in lines)
        (home / "conf").write_text("\n".join(["bind 127.0.0.1", "logfile log", *listening, *own]))
        program = shutil.which("redis-server") or "valkey-server"
        process = subprocess.Popen([program, home / "conf", *["--sentinel"] * sentinel], cwd=home)
        self.processes[port] = self.enter_context(process)
        self.callback(process.kill)
        ready = "Sentinel ID" if sentinel else "Ready to accept"
        until(lambda: ready in self.log(port), "Redis to start", 60)
        return port

    def log(self, port):
        with suppress(FileNotFoundError):
            return (self.folder / str(port) / "log").read_text()
        return ""

    def watch(self, master, *lines, **options):
        watching = (
            f"sentinel monitor queue 127.0.0.1 {master} 1",
            "sentinel down-after-milliseconds queue 1000",
        )
        return self.start(*watching, "sentinel failover-timeout queue 3000", *lines, sentinel=True, **options)


@pytest.fixture
def servers(tmp_path):
    with Servers(tmp_path) as servers:
        yield servers


@pytest.mark.servers
def test_a_suite_streams_on_through_a_failover(servers, tmp_path):
    login = 'requirepass "hun/ter"', 'masterauth "hun/ter"', 'save ""', "repl-diskless-sync-delay 0"
    master = servers.start(*login)
    replica = servers.start(*login, f"replicaof 127.0.0.1 {master}")
    until(lambda: "Finished with success" in servers.log(replica), "the replica", 60)
    lost, *others = (
        servers.watch(master, 'sentinel auth-pass queue "hun/ter"', "requirepass watch+word")
        for _ in range(3)
    )
    hosts = ",".join(f"127.0.0.1:{port}" for port in (lost, *others))
    url = f"redis+sentinel://:hun%2Fter@{hosts}/queue/2?sentinel_password=watch+word"

    with Suite(tmp_path / "data", "--redis", url) as suite, Client(suite.server) as client:
        client.wait(client.submit([said("ann", "dog")]).position, timeout=120)
        before = suite.pids()
        for port in (master, lost):
            servers.processes[port].kill()
        client.wait(client.submit([said("bob", "cat", image="b.jpg")]).position, timeout=120)

        assert suite.pids() == before
        with Redis("127.0.0.1", replica, password="hun/ter") as promoted:
            assert promoted.info()["role"] == "master" and "db2" in promoted.info("keyspace")
    assert not any(secret in suite.output() for secret in ("hun/ter", "hun%2Fter", "watch+word"))


@pytest.mark.servers
def test_sentinels_and_their_master_are_verified_over_tls(servers, tmp_path):
    authority = Authority(tmp_path / "authority")
    tls = authority.issue("redis")
    sentinel = servers.watch(servers.start('save ""', tls=tls), tls=tls)
    unknown = f"rediss+sentinel://127.0.0.1:{sentinel}/queue"
    trusted = f"{unknown}?ssl_ca_certs={authority.ca}"

    assert check_redis(trusted)
    send_chain(celery_app(trusted), "default", "batch")
    assert redis_client(trusted).llen(QUEUE) == 1
    with pytest.raises(OperationalError, match="certificate verify failed"):
        send_chain(celery_app(unknown), "default", "batch")
    with pytest.raises(RedisError, match="certificate verify failed"):
        redis_client(unknown).ping()


@pytest.mark.servers
def test_an_address_that_can_never_work_is_refused_with_its_cause(servers):
    master = servers.start('save ""')
    sentinel, locked = servers.watch(master), servers.watch(master, "requirepass word")

    for url, cause in {
        f"redis://127.0.0.1:{sentinel}/1": "is a Sentinel's",
        f"redis+sentinel://127.0.0.1:{master}/queue": "no Sentinel",
        f"redis+sentinel://127.0.0.1:{sentinel}/other": "no master of the name",
        f"redis+sentinel://127.0.0.1:{locked}/queue": "another password",
    }.items():
        with pytest.raises(InputError, match=cause):
            check_redis(url)
    assert not check_redis(f"redis+sentinel://127.0.0.1:{free_ports()}/queue")


@pytest.mark.servers
@pytest.mark.parametrize(
    "command", [["up", "--data", "data"], ["serve", "vocab", "--database", "db"], ["worker"]], ids=str
)
def test_a_cluster_is_refused(servers, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("natvocab.rpc.serving.logs.log_as_json", lambda *_: None)
    node = servers.start("cluster-enabled yes", "cluster-port NEXT_PORT")

    result = CliRunner().invoke(main, [*command, "--redis", f"redis://127.0.0.1:{node}/1"])

    assert result.exit_code == 1 and "Redis Cluster cannot be used" in result.output


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("redis+cluster://:hunter@127.0.0.1:1", "Cluster cannot"),
        ("rediscluster://127.0.0.1:1", "Cluster cannot"),
        ("redis://:hunter@127.0.0.1:1,127.0.0.1:2", "only be Sentinels"),
        ("sentinel://:hunter@127.0.0.1:1;sentinel://127.0.0.1:2", r"Write redis\+sentinel"),
        ("redis+sentinel://:hunter@127.0.0.1:1", "name of their master"),
        ("redis+sentinel://:1/hunter@127.0.0.1:1/queue", "Sentinels cannot"),
        ("redis+sentinel://127.0.0.1:1/queue?ssl_ca_certs=ca.pem", "for TLS"),
        ("rediss+sentinel://127.0.0.1:1/queue?ssl_cert_reqs=none", "Sentinels cannot"),
    ],
)
def test_another_spelling_is_answered_with_the_right_one(url, cause):
    with pytest.raises(InputError, match=cause) as failure:
        sentinels_in(url)

    assert "hunter" not in str(failure.value)
