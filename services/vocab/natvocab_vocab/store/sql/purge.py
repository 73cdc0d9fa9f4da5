"""Rewriting the database's files, so that deleted rows are gone from them and not only from its tables.

Both databases leave deleted text in the unused parts of pages, SQLite even with `secure_delete`.
"""

import time
from collections.abc import Callable

import sqlalchemy as sa

from natvocab.errors import NatvocabError
from natvocab_vocab.store.schema import metadata
from natvocab_vocab.store.sql.database import POSTGRESQL_LOCK_TIMEOUT, Database

# Rewriting stops every dataset's writes, for a few seconds at this size.
LARGEST_UNASKED_BYTES = 256 * 2**20

# An attempt holds up writers while it waits for readers, so each is short, with a pause after it.
_ATTEMPT_MILLISECONDS, _PAUSE_SECONDS = 100, 0.3
_READ_UNDER_WAY = (
    "A backup, an export or another long read that may need them is under way. "
    "Once it has ended, run `natvocab purge`."
)
_OLDER_SNAPSHOTS = sa.text(
    """SELECT count(*) FROM (
        SELECT backend_xmin AS horizon FROM pg_stat_activity
            WHERE (datname = current_database() OR datname IS NULL)
            AND backend_type IS DISTINCT FROM 'autovacuum worker'
        UNION ALL SELECT xmin FROM pg_replication_slots
    ) AS readers WHERE age(horizon) >= age(CAST(:transaction AS xid))"""
)


class _Postponed(NatvocabError):
    pass


def purge(database: Database, *, patience: float, largest: float = float("inf")) -> str:
    """Gives nothing once it is done, and otherwise the cause and what is still to be done."""
    deadline = time.monotonic() + patience

    def repeat(attempt: Callable[[], bool]) -> None:
        while not attempt():
            if time.monotonic() > deadline:
                raise _Postponed(_READ_UNDER_WAY)
            time.sleep(_PAUSE_SECONDS)

    try:
        with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.detach()  # its settings change, so it must not go back to the pool
            if (size := _size(connection)) > largest:
                raise _Postponed(
                    f"Rewriting {size >> 20:,} MB stops the writes of every dataset meanwhile. "
                    "At a quiet hour, run `natvocab purge`."
                )
            if database.is_sqlite:
                _purge_sqlite(database, connection, repeat)
            else:
                _purge_postgresql(connection, repeat)
    except _Postponed as error:
        return str(error)
    except sa.exc.SQLAlchemyError as error:
        cause = str(getattr(error, "orig", error)).partition("\n")[0]
        return f"Rewriting them failed: {cause}. It needs room for a second copy. Then run `natvocab purge`."
    return ""


def _size(connection: sa.Connection) -> int:
    if connection.dialect.name == "sqlite":
        query = """SELECT (page_count - freelist_count) * page_size
            FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
    else:
        query = "SELECT " + " + ".join(f"pg_total_relation_size('{name}')" for name in metadata.tables)
    return int(connection.exec_driver_sql(query).scalar_one())


def _purge_sqlite(
    database: Database, connection: sa.Connection, repeat: Callable[[Callable[[], bool]], None]
) -> None:
    def empty_log() -> bool:
        with database.write_lock:
            return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()

    connection.exec_driver_sql(f"PRAGMA busy_timeout = {_ATTEMPT_MILLISECONDS}")
    repeat(empty_log)  # first, or a long read would keep a whole second copy in the log
    with database.write_lock:
        connection.exec_driver_sql("VACUUM")
    repeat(empty_log)


def _purge_postgresql(connection: sa.Connection, repeat: Callable[[Callable[[], bool]], None]) -> None:
    def run(statement: str) -> None:
        def attempt() -> bool:
            try:
                connection.exec_driver_sql(statement)
            except sa.exc.OperationalError as error:
                if getattr(error.orig, "sqlstate", None) != POSTGRESQL_LOCK_TIMEOUT:
                    raise
                return False
            return True

        repeat(attempt)

    connection.exec_driver_sql(f"SET lock_timeout = {_ATTEMPT_MILLISECONDS}")
    # The planner's statistics hold samples of the rows. ANALYZE replaces them unless the table is empty,
    # and then giving a column its type again drops them.
    for table in metadata.tables.values():
        run(f"ANALYZE {table.name}")
        texts = [one for one in table.c if isinstance(one.type, sa.Text | sa.LargeBinary)]
        if texts and not connection.scalar(sa.select(sa.exists().select_from(table))):
            types = (f'ALTER "{one.name}" TYPE {one.type.compile(connection.dialect)}' for one in texts)
            run(f"ALTER TABLE {table.name} {', '.join(types)}")
    # A rewrite copies every deleted row that an older snapshot could still see.
    now = {"transaction": connection.exec_driver_sql("SELECT pg_current_xact_id()::xid::text").scalar()}
    repeat(lambda: not connection.scalar(_OLDER_SNAPSHOTS, now))
    for name in (*metadata.tables, "pg_statistic"):
        file = sa.select(sa.func.pg_relation_filenode(sa.literal_column(f"'{name}'")))
        before = connection.scalar(file)
        run(f"VACUUM FULL {name}")
        if connection.scalar(file) == before:  # without the right, it only warns
            raise _Postponed(
                f"natvocab's role may not rewrite {name}. "
                "Make it the owner of the database and its tables, and run `natvocab purge`."
            )
