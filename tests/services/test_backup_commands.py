import gzip
import json
import socket
from contextlib import chdir
from pathlib import Path

import pytest
import sqlalchemy as sa
from click.testing import CliRunner

from benchmarks.rigs.servers import differing_files
from natvocab.cli import main
from natvocab.rpc.client import Client
from natvocab.v1.tasks_pb2 import CreateLinkRequest
from natvocab_vocab.store.sql.database import known_migrations
from tests.services.rig import Rig, said


@pytest.fixture
def rig(tmp_path, stateless, monkeypatch):
    """Whatever a command waits for is computed at that moment."""
    with Rig(str(tmp_path / "natvocab.db"), stateless) as rig, chdir(tmp_path):
        wait = Client.wait
        monkeypatch.setattr(Client, "wait", lambda *given, **options: rig.settle() or wait(*given, **options))
        monkeypatch.setenv("NATVOCAB_SERVER", rig.server)
        rig.client.submit([said("ann", "dog", "mouse"), said("bob", "dog", "rodent")])
        yield rig


def run(*arguments, code=0):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def test_a_copy_exports_the_same_bytes_and_says_what_it_lacks(rig):
    rig.client.ask(rig.client.tasks.CreateLink, CreateLinkRequest(name="rita", role="reader"))

    assert "Backed up default to one.gz" in run("backup", "--out", "one.gz")
    restored = run("restore", "one.gz", "--dataset", "copy")

    assert ": 4 points" in restored and "links: 1" in restored
    assert rig.connect("copy").status().stale_images == 0
    run("export", "--out", "first")
    run("export", "--out", "second", "--dataset", "copy")
    assert differing_files(Path("first"), Path("second")) == []


def test_all_datasets_go_into_a_folder_and_come_back_under_their_names(rig):
    run("dataset", "create", "shops", "--method", "paper")
    listed = run("dataset", "list")

    run("backup", "--all-datasets", "--out", "backups")
    for name in ("default", "shops"):
        run("dataset", "delete", name, "--yes")
    files = sorted(map(str, Path("backups").iterdir()))

    assert "would both become copy" in run("restore", *files, "--dataset", "copy", code=2)
    run("restore", *files)
    assert (run("dataset", "list"), rig.client.status().points) == (listed, 4)
    with gzip.open(files[1]) as lines:
        assert json.loads(next(lines))["dataset"] == "shops"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("backup", "--out", "nowhere/one.gz"), "nowhere/one.gz cannot be written"),
        (("backup", "--out", "natvocab.db"), "natvocab.db exists"),
        (("backup", "--out", "natvocab.db", "--all-datasets"), "cannot be made a folder"),
        (("restore", "missing.gz"), "missing.gz cannot be read"),
        (("restore", "."), "not a plain file"),
        (("restore", "natvocab.db"), "natvocab.db: The file is not a backup"),
    ],
)
def test_a_wrong_path_is_explained(rig, arguments, words):
    assert words in run(*arguments, code=1)


def test_verify_fails_on_drift_and_names_the_repair(rig):
    rig.settle()
    assert run("verify") == "No drift in 4 points.\n"
    with rig.database.writing() as connection:
        connection.execute(sa.text("UPDATE counts SET points = 7 WHERE entity = 'n02084071'"))

    report = run("verify", code=1)

    assert "dog (n02084071): points 7 should be 2" in report
    assert "natvocab verify --dataset default --repair" in report
    assert run("verify", "--repair").endswith("No drift in 4 points.\n")


def test_migrate_makes_the_tables_and_is_no_service(location):
    assert "is up to date" in run("migrate", "--database", location)

    url = (
        location.replace("postgresql:", "postgresql+psycopg:")
        if "://" in location
        else f"sqlite:///{location}"
    )
    with sa.create_engine(url, poolclass=sa.NullPool).connect() as connection:
        assert connection.scalar(sa.text("SELECT * FROM alembic_version")) == known_migrations()[0]
    assert "migrate" not in run("serve", "--help")


@pytest.mark.slow
def test_migrate_tries_again_until_its_timeout():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"postgresql://natvocab:hunter2@127.0.0.1:{closed.getsockname()[1]}/natvocab"

        output = run("migrate", "--database", url, "--timeout", "1", code=1)

    assert output.count("is unavailable") > 1
    assert "hunter2" not in output
