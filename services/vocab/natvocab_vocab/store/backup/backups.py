"""A dataset's rows as pages of a backup, and those of an older release brought up to date."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any

import msgspec
import sqlalchemy as sa

from natvocab.rpc.backup_file import Page, damaged
from natvocab_vocab.store import schema
from natvocab_vocab.store.sql.database import migrate

# Every table is in one of these. The first two have one row each, and lead a backup.
SETTINGS = (schema.datasets, schema.epochs)
CONTENT = (
    schema.submissions,
    schema.replaced_submissions,
    schema.images,
    schema.listings,
    schema.attributes,
    schema.identity_keys,
    schema.erasures,
    schema.decisions,
    schema.class_lists,
    schema.class_list_changes,
    schema.releases,
    schema.tasks,
    schema.assignments,
    schema.suggestions,
    schema.suggestion_rounds,
)
# These let somebody in, or let the suite reach something. They are restored only on request.
CREDENTIALS = (schema.tokens, schema.links, schema.connections, schema.image_folders)
DERIVED = (schema.batches, *schema.OF_AN_EPOCH)
OF_THE_SERVER = (schema.past_erasures,)

_PAGE_BYTES = 2**20
_ROWS_A_FETCH = 500


def pages(connection: sa.Connection, dataset: int) -> Iterator[Page]:
    epoch = sa.select(schema.datasets.c.epoch).filter_by(id=dataset).scalar_subquery()
    yield from _pages_of(connection, schema.datasets, schema.datasets.c.id == dataset)
    yield from _pages_of(connection, schema.epochs, schema.epochs.c.id == epoch)
    for table in (*CONTENT, *CREDENTIALS):
        yield from _pages_of(connection, table, table.c.dataset == dataset)


def typed(page: Page, tables: Iterable[sa.Table]) -> tuple[sa.Table, dict[str, list[Any]]]:
    """The page's table, and its columns as that table's types, which SQLite would not insist on."""
    table = next((table for table in tables if table.name == page.table), None)
    lengths = {len(values) for values in page.columns.values()}
    if table is None or set(page.columns) != set(table.c.keys()) or len(lengths) > 1 or 0 in lengths:
        raise damaged("not laid out as its schema says")
    columns = {}
    for name, values in page.columns.items():
        kind: Any = table.c[name].type.python_type
        columns[name] = msgspec.convert(values, list[kind | None] if table.c[name].nullable else list[kind])
    return table, columns


def as_rows(columns: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def migrated(old: Iterable[Page], revision: str) -> Iterator[Page]:
    """The rows go into a scratch database of their own schema, and through the migrations that came after."""
    with _scratch_database() as scratch:
        migrate(scratch, revision)
        then = sa.MetaData()
        then.reflect(scratch)
        for page in old:
            table, columns = typed(page, then.tables.values())
            scratch.execute(sa.insert(table), as_rows(columns))
        migrate(scratch)
        yield from pages(scratch, scratch.execute(sa.select(schema.datasets.c.id)).scalar_one())


def _pages_of(connection: sa.Connection, table: sa.Table, ours: sa.ColumnElement[bool]) -> Iterator[Page]:
    query = sa.select(table).where(ours).order_by(*table.primary_key)
    rows: list[sa.Row[*tuple[Any, ...]]] = []
    size = 0
    with connection.execute(query.execution_options(yield_per=_ROWS_A_FETCH)) as found:
        for row in found:
            rows.append(row)
            size += sum(len(value) if isinstance(value, str | bytes) else 8 for value in row)
            if size >= _PAGE_BYTES:
                yield _page(table, rows)
                rows, size = [], 0
    if rows:
        yield _page(table, rows)


def _page(table: sa.Table, rows: list[sa.Row[*tuple[Any, ...]]]) -> Page:
    names = [str(column.name) for column in table.c]
    return Page(str(table.name), dict(zip(names, map(list, zip(*rows, strict=True)), strict=True)))


@contextmanager
def _scratch_database() -> Iterator[sa.Connection]:
    """With no name, SQLite keeps it in a temporary file that not even a crash leaves behind."""
    with (
        closing(sqlite3.connect("")) as raw,
        sa.create_engine("sqlite://", creator=lambda: raw, hide_parameters=True).connect() as connection,
    ):
        yield connection
