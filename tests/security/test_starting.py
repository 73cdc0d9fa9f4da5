"""What a server refuses to start with, and `natvocab up --secure`. Nothing here listens beyond loopback."""

import os
import stat
from contextlib import closing

import pytest
from click.testing import CliRunner

from benchmarks.rigs.servers import Suite, natvocab
from natvocab.cli import main
from natvocab.errors import InputError
from natvocab.rpc.security.credentials import Tls
from natvocab.rpc.security.settings import Security, split_tokens
from natvocab.rpc.serving.redis_address import check_redis
from natvocab.rpc.serving.server import Listen
from natvocab.suite.layout import lay_out
from natvocab_vocab.store.sql.database import Database
from tests.security.harness import ADMIN_TOKEN, SERVICE_TOKEN, Vocab

UP = {"port": 7070, "database": None, "redis": "redis://127.0.0.1", "workers": 1, "log_level": "info"}


def open_to_others(folder):
    return sorted(file.name for file in folder.rglob("*") if file.is_file() and file.stat().st_mode & 0o077)


@pytest.mark.parametrize(
    "service", ["vocab", "normalizer", "clusterer", "disambiguator", "worker", "gateway"]
)
def test_a_service_refuses_the_network_without_a_token(service, tmp_path, monkeypatch):
    monkeypatch.setattr("natvocab.rpc.serving.logs.log_as_json", lambda *_: None)
    monkeypatch.setattr("natvocab.rpc.security.settings.is_loopback", lambda host: False)
    environment = {"NATVOCAB_DATABASE": str(tmp_path / "db"), "NATVOCAB_CONNECTIONS_KEY": ADMIN_TOKEN}

    done = CliRunner().invoke(main, ["serve", service, "--port", "0"], env=environment)

    assert done.exit_code == 1
    assert "without authentication" in done.stderr


def test_the_network_also_takes_tls_or_the_word_that_it_is_private(authority):
    def listen(tls):
        return Listen(host="0.0.0.0", security=Security(service_tokens=(SERVICE_TOKEN,), tls=tls))

    listen(authority.issue("vocab.test"))
    listen(Tls(plaintext=True))
    with pytest.raises(InputError, match="without TLS"):
        listen(Tls())


@pytest.mark.parametrize(
    ("service", "admin", "message"),
    [
        ("changeme", None, "SERVICE_TOKEN is too weak"),
        ("a" * 64, None, "SERVICE_TOKEN is too weak"),
        (" ", None, "SERVICE_TOKEN is too weak"),
        (f"{SERVICE_TOKEN},", None, "SERVICE_TOKEN is too weak"),
        (SERVICE_TOKEN, ADMIN_TOKEN[:31], "ADMIN_TOKEN is too weak"),
        (SERVICE_TOKEN, SERVICE_TOKEN, "must be another"),
        (None, ADMIN_TOKEN, "authentication is off"),
    ],
)
def test_secrets_that_would_not_protect_are_refused(service, admin, message):
    with pytest.raises(InputError, match=message):
        Security(service_tokens=split_tokens(service), admin_tokens=split_tokens(admin))


def test_a_secret_is_not_taken_as_a_flag():
    done = CliRunner().invoke(main, ["serve", "normalizer", "--service-token", SERVICE_TOKEN])

    assert done.exit_code == 2
    assert SERVICE_TOKEN not in done.output


def test_up_beyond_loopback_plans_tokens_and_tls_and_keeps_them(tmp_path):
    parts = lay_out(tmp_path, host="0.0.0.0", **UP)

    assert {part.name for part in parts if part.host != "127.0.0.1"} == {"vocab", "gateway"}
    assert {part.name for part in parts if "NATVOCAB_ADMIN_TOKEN" in part.environment} == {"vocab"}
    for part in parts:
        assert {"NATVOCAB_SERVICE_TOKEN", "NATVOCAB_TLS_CERT"} <= set(part.environment)
        assert part.environment["NATVOCAB_STATUS_HOST"] == "127.0.0.1"
    assert {stat.S_IMODE(file.stat().st_mode) for file in (tmp_path / "secrets").iterdir()} == {0o600}
    assert lay_out(tmp_path, host="0.0.0.0", **UP) == parts


def test_a_folder_that_was_secured_by_variables_alone_stays_secured(tmp_path, monkeypatch):
    assert "NATVOCAB_SERVICE_TOKEN" not in lay_out(tmp_path, **UP)[0].environment
    with monkeypatch.context() as patched:
        for name, value in {
            "SERVICE_TOKEN": SERVICE_TOKEN,
            "ADMIN_TOKEN": ADMIN_TOKEN,
            "PLAINTEXT": "1",
        }.items():
            patched.setenv(f"NATVOCAB_{name}", value)
        lay_out(tmp_path, **UP)

    for part in lay_out(tmp_path, **UP):
        assert {"NATVOCAB_SERVICE_TOKEN", "NATVOCAB_TLS_CERT"} <= set(part.environment)


@pytest.mark.parametrize("file", ["service.token", "admin.token", "redis.conf", "key.pem"])
def test_any_secret_that_only_a_secured_suite_makes_keeps_it_secured(file, tmp_path):
    (tmp_path / "secrets").mkdir()
    (tmp_path / "secrets" / file).touch()

    assert "NATVOCAB_SERVICE_TOKEN" in lay_out(tmp_path, **UP)[0].environment


def test_a_database_whose_tokens_were_made_under_authentication_is_not_served_without(tmp_path, monkeypatch):
    monkeypatch.setattr("natvocab.rpc.serving.logs.log_as_json", lambda *_: None)
    monkeypatch.setattr("natvocab_vocab.server.State", lambda *_: pytest.fail("It went on to serve."))
    with Vocab(str(tmp_path / "db")) as vocab:
        vocab.mint("read", "default", by=ADMIN_TOKEN)

    done = CliRunner().invoke(main, ["serve", "vocab", "--port", "0", "--database", str(tmp_path / "db")])

    assert done.exit_code == 1
    assert "has run secured" in done.stderr


def test_a_database_and_its_log_are_closed_to_other_users_whether_new_or_old(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "db")
    assert CliRunner().invoke(main, ["migrate", "--database", str(tmp_path / "link")]).exit_code == 0
    with closing(Database(str(tmp_path / "db"))):
        assert open_to_others(tmp_path) == []
        for name in ("db", "db-wal", "db-shm"):
            (tmp_path / name).chmod(0o644)

        Database(f"sqlite:///{tmp_path}/link").close()

        assert open_to_others(tmp_path) == []


@pytest.mark.servers
def test_an_old_folder_stays_secured_and_only_natvocabs_files_in_it_are_closed(tmp_path):
    data = tmp_path / "data"
    data.mkdir()
    data.chmod(0o755)
    lay_out(data, **UP | {"redis": None}, secure=True)
    for name in ("natvocab.db", "redis.log", "up.lock", "notes.txt", "secrets/admin.token"):
        (data / name).touch()
        (data / name).chmod(0o644)

    with Suite(data) as suite:
        assert "stays secured" in suite.output()
        assert natvocab("status", "--server", suite.server, check=False).returncode
        assert open_to_others(data) == ["notes.txt"]
    assert stat.S_IMODE(data.stat().st_mode) == 0o755


@pytest.mark.servers
def test_a_secure_suite_streams_with_a_token_over_mutual_tls_and_shows_no_secret(tmp_path, monkeypatch):
    (tmp_path / "marks.csv").write_text("image,annotator,text\npark.jpg,ann,dog\n")
    secrets, options = (
        tmp_path / "data" / "secrets",
        ("--secure", "--host", "127.0.0.2", "--log-level", "debug"),
    )
    with Suite(tmp_path / "data", *options, environment={"NATVOCAB_MUTUAL_TLS": "true"}) as suite:
        environment = {"SERVER": f"127.0.0.2:{suite.port}", "TLS_KEY": secrets / "key.pem"}
        for name, value in (
            environment | dict.fromkeys(("TLS_CA", "TLS_CERT"), secrets / "cert.pem")
        ).items():
            monkeypatch.setenv(f"NATVOCAB_{name}", str(value))
        assert "needs a token" in natvocab("status", check=False).stderr
        monkeypatch.setenv("NATVOCAB_TOKEN", (secrets / "admin.token").read_text())
        monkeypatch.setenv("NATVOCAB_TOKEN", natvocab("token", "create", "ann", "--scope", "write").stdout)

        assert "reflects" in natvocab("send", tmp_path / "marks.csv", "--wait").stdout

        shown = suite.output() + repr([process.cmdline() for process in suite.processes()])
    kept = [file.read_text().split()[-1] for file in secrets.iterdir() if file.suffix != ".pem"]
    assert len(kept) == 4
    assert [secret for secret in (*kept, os.environ["NATVOCAB_TOKEN"].strip()) if secret in shown] == []


def test_a_secret_that_was_blanked_is_made_again_and_does_not_turn_authentication_off(tmp_path):
    (tmp_path / "secrets").mkdir()
    for file in ("service.token", "admin.token"):
        (tmp_path / "secrets" / file).write_text("\n")

    vocab, *_ = lay_out(
        tmp_path, port=7070, database=None, redis="redis://host", workers=1, log_level="info", secure=True
    )

    assert [len(vocab.environment[f"NATVOCAB_{kind}_TOKEN"]) for kind in ("SERVICE", "ADMIN")] == [64, 64]


@pytest.mark.parametrize(
    ("use", "address"),
    [
        *(
            (check_redis, f"redis://:{one}@127.0.0.1:1")
            for one in ("hun/ter", "1/hunter", "1?hunter", "[hun]")
        ),
        (Database, "postgresql://ann:x@hunter@127.0.0.1:1/natvocab"),
        (Database, "postgresql:/ann:hunter@127.0.0.1:1/natvocab"),
        (Database, "host=127.0.0.1 password=hunter"),
    ],
)
def test_a_password_that_breaks_its_url_is_refused_and_not_shown(use, address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    with pytest.raises(InputError, match="URL") as failure:
        use(address)

    assert "hun" not in str(failure.value)
