"""Data frames and rows to and from SQL, many rows a statement.

Building a statement costs several times as much as running a small one. So those that every edit runs are
constants of their modules, with parameters.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import repeat
from typing import Any

import msgspec
import polars as pl
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

_TYPES: dict[type, pl.DataType] = {bool: pl.Boolean(), int: pl.Int64(), float: pl.Float64(), str: pl.String()}
_POSTGRESQL = sa.make_url("postgresql+psycopg://").get_dialect()()


def fetch(
    connection: sa.Connection, query: sa.Select[*tuple[Any, ...]], **parameters: object
) -> pl.DataFrame:
    columns = list(zip(*connection.execute(query, parameters).all(), strict=True))
    kinds = _schema(query).items()
    return pl.DataFrame(
        [
            pl.Series(name, values, kind)
            for (name, kind), values in zip(kinds, columns or repeat(()), strict=False)
        ]
    )


def fetch_many(connection: sa.Connection, query: sa.Select[*tuple[Any, ...]]) -> pl.DataFrame:
    """As `fetch`, in half the time for thousands of rows, since each column comes as one JSON list.

    The rows are in no order. It is not for floats, which SQLite would round.
    """
    listed = sa.func.json_group_array if connection.dialect.name == "sqlite" else sa.func.json_agg
    lists = sa.select(*(sa.cast(listed(column), sa.Text) for column in query.subquery().c))
    columns = zip(_schema(query).items(), connection.execute(lists).one(), strict=True)
    return pl.DataFrame(
        [pl.Series(name, msgspec.json.decode(values or "[]")).cast(kind) for (name, kind), values in columns]
    )


def count(connection: sa.Connection, table: sa.Table, **values: object) -> int:
    return connection.execute(sa.select(sa.func.count()).select_from(table).filter_by(**values)).scalar_one()


def among(column: sa.Column[Any], values: Iterable[object] | None = None) -> sa.ColumnElement[bool]:
    """That `column` has one of the values. Without them, they are the statement's parameter `among`."""
    kind = _Listed(column.type.python_type)
    return _Among(column, sa.bindparam("among", type_=kind) if values is None else sa.literal(values, kind))


def fetch_among(
    connection: sa.Connection, query: sa.Select[*tuple[Any, ...]], column: sa.Column[Any], values: pl.Series
) -> pl.DataFrame:
    """The rows of `query` whose `column` has one of the values."""
    if values.count() == 0:
        return pl.DataFrame(schema=_schema(query))
    return fetch(connection, query.where(among(column, values.to_list())))


def execute_among(
    connection: sa.Connection, statement: sa.Update | sa.Delete, column: sa.Column[Any], values: pl.Series
) -> None:
    if values.count():
        connection.execute(statement.where(among(column, values.to_list())))


def upsert(
    connection: sa.Connection,
    table: sa.Table,
    rows: pl.DataFrame,
    *,
    adding: Sequence[str] = (),
    keeping: Sequence[str] = (),
) -> None:
    """Insert rows, or overwrite the given columns of those that exist.

    Columns in `adding` are added to instead, and those in `keeping` are written only where they are null.
    Those that the table lacks are left out.
    """
    if len(rows):
        _upsert(connection, table, rows.to_dict(as_series=False), adding, keeping)


def upsert_rows(
    connection: sa.Connection,
    table: sa.Table,
    names: Sequence[str],
    rows: Sequence[Sequence[object]],
    *,
    adding: Sequence[str] = (),
    keeping: Sequence[str] = (),
    are_new: bool = False,
    **constants: object,
) -> None:
    """As `upsert`, for rows that have the columns `names`. `constants` are further columns.

    Rows that `are_new` cost PostgreSQL less.
    """
    if rows:
        given: dict[str, Sequence[object]] = dict(zip(names, zip(*rows, strict=True), strict=True))
        given |= {name: [value] * len(rows) for name, value in constants.items()}
        _upsert(connection, table, given, adding, keeping, are_new=are_new)


def insert_new(connection: sa.Connection, table: sa.Table, rows: Sequence[dict[str, Any]]) -> None:
    """Leave out the rows that would repeat any unique key."""
    insert = sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)
    if rows:
        connection.execute(insert.on_conflict_do_nothing(), rows)


def _schema(query: sa.Select[*tuple[Any, ...]]) -> dict[str, pl.DataType]:
    return {column.name: _TYPES[column.type.python_type] for column in query.selected_columns}


class _Listed(sa.TypeDecorator[Iterable[Any]]):
    """Values as one text, since a parameter for each costs more than the query."""

    impl, cache_ok = sa.Text, True

    def __init__(self, kind: type) -> None:
        super().__init__()
        self.kind = kind

    def process_bind_param(self, value: Iterable[Any] | None, dialect: sa.Dialect) -> str:
        values = sorted(set(value or ()) - {None})
        return msgspec.json.encode(values).decode() if dialect.name == "sqlite" else _array(values, self.kind)


class _Among(FunctionElement[bool]):
    inherit_cache = True


@compiles(_Among)
def _compile_among(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, listed = (compiler.process(part, **options) for part in element.clauses)
    if compiler.dialect.name == "sqlite":
        return f"{column} IN (SELECT value FROM json_each({listed}))"
    kind = type(element.clauses.clauses[0].type)().compile(compiler.dialect)
    # As an array of unknown length and not a join, so that the planner always looks them up in the index.
    return f"{column} = ANY (ARRAY(SELECT unnest(CAST({listed} AS {kind}[]))))"


def _array(values: Sequence[Any], kind: type) -> str:
    """PostgreSQL's text for an array. The driver takes many times as long to make it."""
    if kind is bytes:
        values = [None if value is None else f"\\x{value.hex()}" for value in values]
    elif kind is not str:
        return f"{{{msgspec.json.encode(values).decode()[1:-1]}}}"
    cells = [
        "NULL" if value is None else '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'
        for value in values
    ]
    return f"{{{','.join(cells)}}}"


def _upsert(
    connection: sa.Connection,
    table: sa.Table,
    given: Mapping[str, Sequence[object]],
    adding: Sequence[str],
    keeping: Sequence[str],
    *,
    are_new: bool = False,
) -> None:
    columns = {column.name: given[column.name] for column in table.c if column.name in given}
    shape = (table, tuple(columns), tuple(adding), tuple(keeping))
    if connection.dialect.name == "sqlite":
        # Tuples straight to the driver take half the time of SQLAlchemy's dictionaries.
        connection.exec_driver_sql(_sqlite_upsert(*shape), list(zip(*columns.values(), strict=True)))
    else:
        arrays = {
            f"all_{name}": _array(values, table.c[name].type.python_type) for name, values in columns.items()
        }
        connection.exec_driver_sql(_postgresql_upsert(*shape, are_new), arrays)


@cache
def _sqlite_upsert(
    table: sa.Table, names: tuple[str, ...], adding: tuple[str, ...], keeping: tuple[str, ...]
) -> str:
    statement = _on_conflict(sqlite.insert(table), table, names, adding, keeping)
    return str(statement.compile(dialect=sqlite.dialect(), column_keys=list(names)))


@cache
def _postgresql_upsert(
    table: sa.Table, names: tuple[str, ...], adding: tuple[str, ...], keeping: tuple[str, ...], are_new: bool
) -> str:
    """An array a column makes one round trip, where a statement a row makes thousands."""
    arrays = (
        sa.cast(sa.bindparam(f"all_{n}", type_=sa.Text), sa.ARRAY(type(table.c[n].type))) for n in names
    )
    insert = postgresql.insert(table).from_select(names, sa.select(*map(sa.func.unnest, arrays)))
    statement = insert if are_new else _on_conflict(insert, table, names, adding, keeping)
    return str(statement.compile(dialect=_POSTGRESQL))


def _on_conflict(
    insert: sqlite.Insert | postgresql.Insert,
    table: sa.Table,
    names: tuple[str, ...],
    adding: tuple[str, ...],
    keeping: tuple[str, ...],
) -> sa.Insert:
    old, new = table.c, insert.excluded
    values: dict[str, Any] = {name: new[name] for name in names if not old[name].primary_key}
    values |= {name: old[name] + new[name] for name in adding}
    values |= {name: sa.func.coalesce(old[name], new[name]) for name in keeping}
    if not values:
        return insert.on_conflict_do_nothing()
    return insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=values)
