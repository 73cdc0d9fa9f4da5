import random

import psycopg
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from benchmarks.inputs.traffic import live_marks
from benchmarks.rigs.servers import until
from natvocab.errors import InputError
from natvocab.rpc.errors import Incompatible, StorageFull, Unavailable
from natvocab_vocab.store import schema
from natvocab_vocab.store.sql.database import Database
from tests.services.rig import Rig, assert_exports_what_build_writes, said


def test_the_migrations_make_the_schema(rig):
    with rig.database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


def test_a_database_from_a_newer_release_is_refused(rig, location):
    with rig.database.writing() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))

    with pytest.raises(Incompatible, match="newer release"):
        Database(location)


def test_work_in_flight_survives_a_restart(location, stateless, tmp_path):
    work = [said("ann", "mouse", "dog", "qwzx")]
    with Rig(location, stateless) as rig:
        rig.client.submit(work)
        (chain,) = rig.chains()
        while next(chain) != "apply":
            pass

    with Rig(location, stateless) as restarted:
        restarted.settle()

        built = assert_exports_what_build_writes(restarted.client, live_marks(work), tmp_path)
        assert restarted.counts() == dict(built.vocabulary["name", "points"].rows())


def test_a_full_disk_gives_an_error_and_keeps_nothing_of_the_request(tmp_path, stateless):
    room = {"pages": 60}
    many = [said(f"annotator-{number}", "dog") for number in range(3_000)]
    with Rig(str(tmp_path / "natvocab.db"), stateless) as rig:
        # SQLite then fails just as it does when the file system is full.
        sa.event.listen(
            rig.database.engine,
            "checkout",
            lambda raw, *_: raw.execute(f"PRAGMA max_page_count = {room['pages']}"),
        )
        rig.client.submit([said("ann", "cat", image="first.jpg")])

        with pytest.raises(StorageFull, match="nothing of this request was kept"):
            rig.client.submit(many)
        assert rig.client.status().points == 1

        room["pages"] = 10**6
        assert rig.client.submit(many).counts == {"new": 3_000}


def test_replaced_versions_are_kept(rig, client):
    for version, text in enumerate(["dog", "cat", "cow"], start=1):
        client.submit([said("ann", text, version=version)])

    with rig.database.reading() as connection:
        kept = connection.scalars(sa.select(schema.replaced_submissions.c.version))
        assert sorted(kept) == [1, 2]


def test_an_update_reads_no_table_from_end_to_end(tmp_path, stateless):
    """So its cost does not grow with the corpus. SQLite has no statistics, and plans alike for any size."""
    statements = []
    with Rig(str(tmp_path / "natvocab.db"), stateless) as rig:

        @sa.event.listens_for(rig.database.engine, "before_cursor_execute")
        def note(connection, cursor, statement, parameters, context, many):
            if not statement.startswith(("BEGIN", "INSERT", "EXPLAIN")):
                statements.append((statement, parameters))

        for images, texts in ((1, ("mouse", "bat")), (300, ("crane", "dog")), (300, ())):
            sent = rig.client.submit(
                said("ann", *texts, *[f"qq{n}zz"] * bool(texts), image=str(n)) for n in range(images)
            )
            rig.settle()
            rig.client.wait(sent.position)
        with rig.database.reading() as connection:
            plans = {
                step.detail
                for statement, parameters in statements
                for step in connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {statement}", parameters)
            }

    small = ("datasets", "batches", "erasures", "CONSTANT ROW", "VIRTUAL TABLE")  # the last is a given list
    partial = ("images_waiting", "images_parked", "vertices_stale")
    whole = [plan for plan in plans if plan.startswith("SCAN") or plan.endswith(("(dataset=?)", "(epoch=?)"))]
    assert [plan for plan in whole if not any(name in plan for name in small + partial)] == []
    assert len(plans) > 10


@pytest.mark.parametrize("url", ["mysql://host/name", "postgresql://host:port/name", "sqlite://"])
def test_a_url_that_cannot_be_used_is_refused(url):
    with pytest.raises(InputError, match="postgresql://USER@HOST:PORT/NAME"):
        Database(url)


@pytest.mark.servers
def test_an_error_does_not_show_the_password(postgresql):
    url = postgresql.new_database().replace("natvocab@", "natvocab:hunter2@") + "_missing"

    with pytest.raises(Unavailable, match="does not exist") as failure:
        Database(url)

    assert "hunter2" not in str(failure.value)


@pytest.mark.servers
def test_an_update_does_not_read_again_what_a_bulk_load_left_in_an_index(postgresql, stateless):
    """Vacuum comes only once a fifth of a table is dead, so that cost would grow with the corpus."""
    url, rng = postgresql.new_database(), random.Random(0)
    words = ("".join(rng.choice("bdgklmnprst") + rng.choice("aeiou") for _ in range(5)) for _ in range(3_000))
    with Rig(url, stateless) as rig, psycopg.connect(url, autocommit=True) as observer:
        observer.execute("ALTER TABLE vertices SET (autovacuum_enabled = false)")

        def entries_read(work):
            rig.client.submit(work)
            rig.settle()
            rig.database.close()  # a connection reports its counts as it ends
            others = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND usename IS NOT NULL"
            until(lambda: observer.execute(others).rowcount == 1, "the connections to end", 30)
            query = "SELECT idx_tup_read FROM pg_stat_user_indexes WHERE indexrelname = 'vertices_stale'"
            return observer.execute(query).fetchone()[0]

        loaded = entries_read(said("ann", word, image=word) for word in words)
        first, second = (entries_read([said(name, "mouse")]) for name in ("bob", "eve"))

    assert loaded < first <= second < first + 100
