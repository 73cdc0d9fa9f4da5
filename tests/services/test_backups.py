import gzip
import io
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory

import msgspec
import polars as pl
import pytest
import sqlalchemy as sa

from benchmarks.inputs.traffic import live_marks, traffic
from benchmarks.rigs.servers import differing_files, until
from natvocab.errors import InputError
from natvocab.rpc import backup_file
from natvocab.rpc.client import Client
from natvocab.rpc.errors import (
    AlreadyExists,
    Busy,
    Forbidden,
    Incompatible,
    NotFound,
    Unauthenticated,
    Unavailable,
)
from natvocab.rpc.messages.suggestions import ROUND_SCHEMA
from natvocab.rpc.security.credentials import Credentials
from natvocab.rpc.security.settings import Security
from natvocab.rpc.serving.server import Listen, running
from natvocab.v1 import connections_pb2, releases_pb2, review_pb2, tasks_pb2, tokens_pb2
from natvocab.v1.annotations_pb2 import Deletion
from natvocab.v1.common_pb2 import Ontology, Submission
from natvocab.v1.vocabulary_pb2 import ExportRequest
from natvocab.vision.features import SKIPPED_SCHEMA
from natvocab_vocab.api.tokens import token_finder
from natvocab_vocab.server import servicers
from natvocab_vocab.store import datasets, schema
from natvocab_vocab.store.backup import backups, restores
from tests.platforms.histories import annotation
from tests.platforms.histories import task as exported_task
from tests.services.rig import Rig, assert_exports_what_build_writes, said

SHOP = pl.DataFrame({"entity": "shop:endcap", "name": "Endcap", "parent": "furniture"})
ROOT = token_hex()


@pytest.fixture
def file(tmp_path):
    return tmp_path / "backup.jsonl.gz"


@pytest.fixture
def local(tmp_path, stateless):
    """On SQLite, for what is alike in both databases, and as the other end of a move."""
    with Rig(str(tmp_path / "local.db"), stateless) as rig:
        yield rig


@pytest.fixture
def small_pages(monkeypatch):
    monkeypatch.setattr(backups, "_PAGE_BYTES", 500)
    monkeypatch.setattr(backups, "_ROWS_A_FETCH", 2)
    monkeypatch.setattr(restores, "_ROWS_A_DELETION", 7)


def write(client, writes):
    for one in writes:
        (client.submit if isinstance(one, Submission) else client.delete)([one])


def fill(rig, client):
    """Something of every kind that users can store. Gives the secrets of a link and of a token."""
    client.configure_dataset(method="paper", ontology=SHOP, classes=["animal", "endcap"])
    client.submit([said("ann", "cat", version=1), said("eve", "dog"), said("bob", "cow", version=1)])
    (noted := said("cy", "rodent")).marks[0].attributes["note"] = "grey"
    client.submit([said("ann", "mouse", "endcap", "n\0l \N{POTTED PLANT}", version=5), noted])
    client.delete([Deletion(image="one.jpg", annotator="bob", version=5)])
    with TemporaryDirectory() as folder:  # for its listing
        (path := Path(folder, "export.json")).write_text(json.dumps([exported_task(1, annotation(1, "fox"))]))
        client.send_files([path])
    client.delete(Deletion(key=one.key) for one in client.submissions(key_prefix="label-studio/"))
    client.erase("eve")
    rig.settle()
    assert client.erase("eve").complete
    for decision in (
        {"text": "mouse", "entity": "none"},
        {"text": "rodent", "name": "Pest", "parent": "n00015388"},
    ):
        client.ask(
            client.review.Decide, review_pb2.DecideRequest(decision={**decision, "decided_by": "rita"})
        )
    client.ask(client.review.Undo, review_pb2.UndoRequest(number=1, undone_by="rita"))
    client.ask(client.releases.CreateRelease, releases_pb2.CreateReleaseRequest(name="v1"))
    task = {"image": "two.jpg", "image_uri": "/photos/two.jpg"}
    client.ask(
        client.tasks.AddImages, tasks_pb2.AddImagesRequest(folder="/photos", tasks=[task], annotators=2)
    )
    client.ask(client.tasks.TakeTask, tasks_pb2.TakeTaskRequest(annotator="ann"))
    suggested = {"id": "1", "image": "one.jpg", "text": "cat", "suggested": "n02123597", "pinned": False}
    rows = pl.DataFrame([suggested | {"reason": "unsure"}], schema=ROUND_SCHEMA)
    client.call(
        "StoreRound", basis=client.suggestion_round().now, suggestions=rows, skipped=SKIPPED_SCHEMA.to_frame()
    )
    client.ask(
        client.connections.SaveConnection, connections_pb2.SaveConnectionRequest(name="ls", sealed=b"\0\xff")
    )
    link = client.ask(client.tasks.CreateLink, tasks_pb2.CreateLinkRequest(name="rita", role="reviewer"))
    return link.token, new_token(client, "old")


def new_token(client, name):
    request = tokens_pb2.CreateTokenRequest(name=name, scope=tokens_pb2.SCOPE_ADMIN)
    return client.ask(client.tokens.CreateToken, request).secret


def stored(rig, tables):
    """Every row of a server that has one dataset, but for that dataset's number."""
    with rig.database.reading() as connection:
        return {
            table.name: connection.execute(
                sa.select(*(column for column in table.c if column.name != "dataset")).order_by(
                    *table.primary_key
                )
            ).all()
            for table in tables
        }


def export(client, folder):
    client.snapshot().result().write(folder)
    return folder


def rewritten(file, *, header=None, page=lambda page: page):
    """A file that is sound by its checksums."""
    old, pages = backup_file.decode(io.BytesIO(file.read_bytes()))
    changed = filter(None, map(page, pages))
    file.write_bytes(b"".join(backup_file.encode(msgspec.structs.replace(old, **header or {}), changed)))
    return file


def with_columns(file, table, **columns):
    def changed(page):
        return backup_file.Page(table, page.columns | columns) if page.table == table else page

    return rewritten(file, page=changed)


@contextmanager
def secured(rig):
    """Gives a function from a token and a dataset to a client of a server that checks tokens."""
    find = token_finder(rig.state, [ROOT])
    listen = Listen(security=Security(service_tokens=(token_hex(),)))
    with running(servicers(rig.state, find), listen, find_token=find) as server:
        yield lambda token, dataset: rig.enter_context(
            Client(server.address, dataset=dataset, credentials=Credentials(token), patience=0)
        )


def test_every_table_is_either_backed_up_or_derived():
    classed = [*backups.SETTINGS, *backups.CONTENT, *backups.CREDENTIALS, *backups.DERIVED]
    classed += backups.OF_THE_SERVER

    assert sorted(table.name for table in classed) == sorted(schema.metadata.tables)


@pytest.mark.slow
def test_all_that_was_stored_moves_to_another_database_and_back(local, rig, tmp_path):
    tables = (*backups.CONTENT, *backups.CREDENTIALS)
    fill(local, local.client)
    rows, exported = stored(local, tables), export(local.client, tmp_path / "first")
    assert [name for name in rows if not rows[name]] == []

    for step, (source, target) in enumerate([(local, rig), (rig, local)]):
        source.client.backup(tmp_path / f"{step}.gz")
        source.client.delete_dataset()
        restored = target.client.restore(tmp_path / f"{step}.gz", with_credentials=True)
        target.settle()

        assert (restored.points, restored.left_out) == (4, {})
        assert target.client.wait(restored.position).parked.count == 0
        assert stored(target, tables) == rows
        assert differing_files(exported, export(target.client, tmp_path / str(step))) == []
        assert target.client.suggestions()["suggested"].to_list() == ["n02123597"]
        assert not target.client.verify().drifts


@pytest.mark.slow
def test_late_deliveries_and_erased_people_stay_out_under_another_name(local, file):
    fill(local, local.client)
    local.client.backup(file)
    copy = local.connect("copy")
    copy.restore(file)

    late = [said("ann", "cat", version=4), said("bob", "cow", version=4), said("eve", "dog", image="new.jpg")]

    assert copy.submit(late).counts == {"stale": 2, "erased": 1}
    assert copy.identify(["ann"]) == local.client.identify(["ann"])
    assert copy.submit([said("bob", "cow", version=6)]).counts == {"new": 1}


@pytest.mark.slow
def test_a_backup_during_writes_holds_a_prefix_of_them(rig, local, file, tmp_path, small_pages, monkeypatch):
    writes = traffic(3, images=6)
    write(rig.client, done := list(islice(writes, 20)))
    before, page = len(done), backups._page

    def page_after_a_write(table, rows):
        done.append(next(writes))
        write(rig.client, done[-1:])
        return page(table, rows)

    monkeypatch.setattr(backups, "_page", page_after_a_write)
    rig.client.backup(file)
    local.client.restore(file)
    local.settle()

    assert len(done) > before + 5
    assert_exports_what_build_writes(local.client, live_marks(done[:before]), tmp_path / "then")
    write(local.client, done)
    local.settle()
    assert_exports_what_build_writes(local.client, live_marks(done), tmp_path / "now")


def test_a_restore_is_unseen_and_lets_others_write_until_it_ends(rig, client, file, small_pages, monkeypatch):
    client.submit(said("ann", "dog", image=str(number)) for number in range(20))
    client.backup(file)
    add, seen = restores.Staged.add, []

    def add_and_look(*arguments, **options):
        add(*arguments, **options)
        client.submit([said(f"other-{len(seen)}", "cat")])
        seen.append([one.name for one in client.list_datasets()])

    monkeypatch.setattr(restores.Staged, "add", add_and_look)

    assert rig.connect("copy").restore(file).points == 20
    assert len(seen) > 3
    assert seen == [["default"]] * len(seen)


def test_a_damaged_file_is_refused_and_leaves_nothing(rig, client, file, small_pages):
    client.submit(said("ann", "dog", image=str(number)) for number in range(20))
    client.backup(file)
    client.delete_dataset()
    empty, whole = stored(rig, schema.metadata.tables.values()), file.read_bytes()
    lines = gzip.decompress(whole).splitlines(keepends=True)
    middle = len(whole) // 2

    for damaged in (
        b"",
        b"image,annotator,text\n",
        whole[:middle],
        whole[:-1],
        whole[:middle] + bytes(9) + whole[middle + 9 :],
        whole + whole,
        gzip.compress(b"".join(lines[:-1])),
        gzip.compress(b"".join(lines[:4] + lines[5:])),
        gzip.compress(b"".join(lines).replace(b"dog", b"cat")),
        gzip.compress(b"".join(lines).replace(rb"\"1\"", rb"\"0\"")),
    ):
        file.write_bytes(damaged)
        with pytest.raises(InputError, match=r"not a backup|nothing was restored"):
            client.restore(file)
        assert stored(rig, schema.metadata.tables.values()) == empty


@pytest.mark.parametrize(
    ("table", "columns"),
    [
        ("submissions", {"version": ["new"]}),
        ("submissions", {"version": [2**63]}),
        ("submissions", {"key": [None]}),
        ("submissions", {"marks": [1, 2]}),
        ("submissions", {"colour": ["red"]}),
        ("epochs", {"ontology": [b"\xff"]}),
    ],
)
def test_rows_that_do_not_fit_the_schema_are_refused(local, file, table, columns):
    local.client.submit([said("ann", "dog")])
    local.client.backup(file)
    with_columns(file, table, **columns)

    with pytest.raises(InputError, match="not laid out as its schema says"):
        local.connect("copy").restore(file)


@pytest.mark.parametrize("newer", [{"natvocab_backup": 2}, {"schema": "9999"}])
def test_a_backup_from_a_newer_release_is_refused(local, file, newer):
    local.client.backup(file)

    with pytest.raises(Incompatible, match=r"newer natvocab, 7\.0"):
        local.client.restore(rewritten(file, header={**newer, "release": "7.0"}))


def test_a_server_that_an_upgrade_has_overtaken_makes_no_backup(local, file):
    with local.database.writing() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))

    with pytest.raises(Unavailable, match="after the upgrade"):
        local.client.backup(file)


@pytest.mark.slow
def test_a_backup_of_an_older_schema_goes_through_the_migrations(local, file, tmp_path):
    """Migration 0004 makes older results void, and with them the suggestions."""
    fill(local, local.client)
    local.client.backup(file)
    then = ("datasets", "epochs", "submissions", "images", "identity_keys", "erasures", "suggestions")

    def as_it_was(page):
        added = {
            "submissions": ("source", "sent", "number"),
            "epochs": ("language",),
            "datasets": ("changes",),
            "suggestions": ("findings",),
        }
        for column in added.get(page.table, ()):
            del page.columns[column]
        return page.table in then and page

    rewritten(file, header={"schema": "0003"}, page=as_it_was)
    copy = local.connect("copy")

    copy.restore(file)
    local.settle()

    assert list(copy.submissions()) == list(local.client.submissions())
    assert "Endcap" in local.counts(copy)
    assert copy.identify(["eve"])["eve"].erased
    assert copy.suggestions().is_empty()


def test_settings_that_the_server_cannot_use_can_be_left_behind(local, file):
    local.client.submit([said("ann", "dog")])
    local.client.backup(file)
    orphan = Ontology(entries=[{"entity": "a:b", "name": "B", "parent": "n0"}])
    with_columns(file, "epochs", ontology=[orphan.SerializeToString()])
    copy = local.connect("copy")

    with pytest.raises(InputError, match="keep_settings=True"):
        copy.restore(file)
    created = copy.create_dataset(ontology=SHOP)

    assert copy.restore(file, keep_settings=True).points == 1
    assert copy.dataset_info() == created


def test_a_dataset_that_holds_data_is_refused_even_if_that_came_meanwhile(rig, client, file, monkeypatch):
    client.submit([said("ann", "dog")])
    client.backup(file)
    with pytest.raises(AlreadyExists, match=r"--dataset.*natvocab dataset delete default"):
        client.restore(file)

    client.delete_dataset()
    finish = restores.Staged.finishing

    def finish_after_a_write(*given):
        client.submit([said("bob", "cat")])
        return finish(*given)

    monkeypatch.setattr(restores.Staged, "finishing", finish_after_a_write)
    with pytest.raises(AlreadyExists):
        client.restore(file)

    assert [one.annotator for one in client.submissions()] == ["bob"]
    assert len(stored(rig, [schema.submissions])["submissions"]) == 1


def test_a_start_clears_an_unfinished_restore_which_then_cannot_finish(
    rig, location, stateless, file, monkeypatch
):
    rig.client.submit([said("ann", "dog")])
    rig.client.backup(file)
    rig.client.delete_dataset()
    finish, left = restores.Staged.finishing, []

    def finish_after_a_start(*given):
        with Rig(location, stateless) as other:
            left.append(stored(other, [schema.submissions, schema.images]))
        return finish(*given)

    monkeypatch.setattr(restores.Staged, "finishing", finish_after_a_start)
    with pytest.raises(Unavailable, match="undid the restore"):
        rig.connect("copy").restore(file)

    assert left == [{"submissions": [], "images": []}]
    assert [one.name for one in rig.client.list_datasets()] == ["default"]


def test_a_new_client_sends_a_restore_again_that_a_start_undid(local, file, monkeypatch):
    local.client.submit([said("ann", "dog")])
    local.client.backup(file)
    monkeypatch.setattr("natvocab.rpc.client.connection._FIRST_CONTACT_SECONDS", 0)
    finish = restores.Staged.finishing

    def undone_once(*given):
        monkeypatch.setattr(restores.Staged, "finishing", finish)
        restores.discard_unfinished(local.database)
        return finish(*given)

    monkeypatch.setattr(restores.Staged, "finishing", undone_once)
    with Client(local.server, dataset="copy") as client:
        assert client.restore(file).points == 1


@pytest.mark.slow
def test_only_an_admin_of_all_restores_and_credentials_only_on_request_under_the_same_name(local, file):
    shops = local.connect("shops")
    shops.create_dataset()
    link, old = fill(local, shops)
    shops.backup(file)
    shops.delete_dataset()
    shops.create_dataset()
    own = new_token(shops, "own")

    with secured(local) as connect:
        with pytest.raises(Forbidden, match="--all-datasets"):
            connect(own, "shops").restore(file)
        with pytest.raises(InputError, match="given for shops, and not for copy"):
            connect(ROOT, "copy").restore(file, with_credentials=True)

        restored = connect(ROOT, "shops").restore(file)

        assert restored.left_out == {table.name: 1 for table in backups.CREDENTIALS}
        assert connect(own, "shops").status().points == 4
        with pytest.raises(Unauthenticated):
            connect(old, "shops").status()
        with pytest.raises(NotFound):
            shops.ask(shops.tasks.FindLink, tasks_pb2.FindLinkRequest(token=link))


@pytest.mark.parametrize("column", [[[]], [0] * (2**18 + 1)], ids=["nested", "long"])
def test_a_page_that_would_take_far_more_memory_than_its_text_is_not_read(local, file, column):
    local.client.backup(file)
    _, pages = backup_file.decode(io.BytesIO(with_columns(file, "datasets", id=column).read_bytes()))

    with pytest.raises(InputError, match="damaged"):
        next(pages)


def test_slow_exports_and_backups_leave_connections_for_everybody_else(rig, client, file):
    other = rig.connect("other")
    other.create_dataset()
    _, vocabulary, *_ = servicers(rig.state)
    stalled = [vocabulary.Export(ExportRequest(), None) for _ in range(5)]
    for export in stalled:
        next(export)

    with Client(rig.server, patience=0) as hasty:
        for call in (hasty.snapshot, hasty.suggestions, lambda: hasty.backup(file)):
            with pytest.raises(Busy, match="exports and backups"):
                call()
        assert hasty.submit([said("ann", "dog")]).counts == {"new": 1}
        hasty.of("other").backup(file)
        stalled.pop().close()
        hasty.backup(file, overwrite=True)
    for export in stalled:
        export.close()


@pytest.mark.servers
def test_a_writer_who_waited_for_a_restore_to_end_finds_the_dataset(postgresql, stateless):
    blocked = sa.text("SELECT count(*) FROM pg_locks WHERE NOT granted")
    with Rig(postgresql.new_database(), stateless) as rig, ThreadPoolExecutor() as pool:
        with rig.database.writing() as connection:
            datasets.delete(connection, datasets.find(connection, "default", lock=True))  # another row too
            sent = pool.submit(rig.client.submit, [said("ann", "dog")])
            until(lambda: connection.scalar(blocked), "the writer to wait")

        assert sent.result().counts == {"new": 1}


def test_a_token_in_a_file_can_only_be_for_the_dataset_that_it_becomes(local, file):
    new_token(local.client, "old")
    local.client.backup(file)
    local.client.delete_dataset()
    with_columns(file, "tokens", dataset=[None])

    local.client.restore(file, with_credentials=True)

    listed = local.client.ask(local.client.tokens.ListTokens, tokens_pb2.ListTokensRequest())
    assert [(token.name, token.dataset) for token in listed.tokens] == [("old", "default")]


def test_a_backup_overwrites_nothing_but_a_backup(local, tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    (tmp_path / "link.gz").symlink_to("elsewhere.gz")

    for name in ("thesis.txt", "link.gz"):
        with pytest.raises(InputError, match="is a link or is no backup"):
            local.client.backup(tmp_path / name, overwrite=True)

    assert (tmp_path / "thesis.txt").read_text() == "mine" and (tmp_path / "link.gz").is_symlink()


def test_the_file_is_private_and_never_partial_or_overwritten_by_accident(local, file):
    folder = file.parent / "backups"
    folder.mkdir()
    path = folder / file.name
    local.client.backup(path)
    first = path.read_bytes()
    local.client.submit([said("ann", "dog")])

    with pytest.raises(InputError, match="overwrite=True"):
        local.client.backup(path)
    with pytest.raises(NotFound):
        local.connect("missing").backup(path, overwrite=True)
    assert (list(folder.iterdir()), path.read_bytes()) == ([path], first)

    local.client.backup(path, overwrite=True)
    assert b"dog" in gzip.decompress(path.read_bytes())
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_backup_from_the_first_release_still_opens(rig, client, tmp_path):
    """It has examples/clicks.csv, and a row in every table of its day. Never write it again."""
    client.restore(Path(__file__).with_name("backup-format-1.jsonl.gz"), with_credentials=True)
    rig.settle()

    assert_exports_what_build_writes(client, Path(__file__).parents[2] / "examples/clicks.csv", tmp_path)
    late = [said(name, "cat", image="gone.jpg", version=4) for name in ("ann", "eve")]
    assert client.submit(late).counts == {"stale": 1, "erased": 1}
    (decision,) = client.ask(client.review.ListDecisions, review_pb2.ListDecisionsRequest()).decisions
    assert (decision.text, decision.undone_by) == ("mouse", "rita")
    assert client.ask(
        client.releases.GetRelease, releases_pb2.GetReleaseRequest(name="v1")
    ).release.ByteSize()
    assert (
        client.ask(client.tasks.TakeTask, tasks_pb2.TakeTaskRequest(annotator="ann")).task.image == "new.jpg"
    )
    assert client.ask(client.tasks.ListLinks, tasks_pb2.ListLinksRequest()).links[0].name == "rita"
    assert client.ask(client.tokens.ListTokens, tokens_pb2.ListTokensRequest()).tokens[0].name == "old"
