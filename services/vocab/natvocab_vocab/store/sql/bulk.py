"""Data frames to and from SQL, many rows a statement."""

from collections.abc import Sequence
from functools import cache
from itertools import repeat
from typing import Any

import msgspec
import polars as pl
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

_TYPES: dict[type, pl.DataType] = {bool: pl.Boolean(), int: pl.Int64(), float: pl.Float64(), str: pl.String()}


def fetch(connection: sa.Connection, query: sa.Select[*tuple[Any, ...]]) -> pl.DataFrame:
    columns = list(zip(*connection.execute(query).all(), strict=True))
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


def fetch_among(
    connection: sa.Connection, query: sa.Select[*tuple[Any, ...]], column: sa.Column[Any], values: pl.Series
) -> pl.DataFrame:
    """The rows of `query` whose `column` has one of the values."""
    if values.count() == 0:
        return _schema(query).to_frame()
    return fetch(connection, query.where(_among(connection, column, values)))


def execute_among(
    connection: sa.Connection, statement: sa.Update | sa.Delete, column: sa.Column[Any], values: pl.Series
) -> None:
    if values.count():
        connection.execute(statement.where(_among(connection, column, values)))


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
    """
    if rows.is_empty():
        return
    names = tuple(name for name in table.c.keys() if name in rows)  # noqa: SIM118
    shape = (table, names, tuple(adding), tuple(keeping))
    columns = [rows[name].to_list() for name in names]
    if connection.dialect.name == "sqlite":
        # Tuples straight to the driver take half the time of SQLAlchemy's dictionaries.
        connection.exec_driver_sql(_sqlite_upsert(*shape), list(zip(*columns, strict=True)))
    else:
        arrays = {
            f"all_{name}": msgspec.json.encode(column).decode() if _is_text(table.c[name]) else column
            for name, column in zip(names, columns, strict=True)
        }
        connection.execute(_postgresql_upsert(*shape), arrays)


def insert_new(connection: sa.Connection, table: sa.Table, rows: Sequence[dict[str, Any]]) -> None:
    """Leave out the rows that would repeat any unique key."""
    insert = sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)
    if rows:
        connection.execute(insert.on_conflict_do_nothing(), rows)


def _schema(query: sa.Select[*tuple[Any, ...]]) -> pl.Schema:
    return pl.Schema({column.name: _TYPES[column.type.python_type] for column in query.selected_columns})


def _among(connection: sa.Connection, column: sa.Column[Any], values: pl.Series) -> sa.ColumnElement[bool]:
    """The values travel as one JSON list, since a parameter for each costs more than the query."""
    listed = msgspec.json.encode(sorted(set(values.to_list()) - {None})).decode()
    if connection.dialect.name == "sqlite":
        return column.in_(sa.select(sa.func.json_each(listed).table_valued("value")))
    texts = _rows_of_json(sa.literal(listed, sa.Text))
    # As an array and not a join, so that the planner always looks them up in the index.
    array = sa.func.array(sa.select(sa.cast(texts, type(column.type))).scalar_subquery())
    return column == sa.any_(array)


@cache
def _sqlite_upsert(
    table: sa.Table, names: tuple[str, ...], adding: tuple[str, ...], keeping: tuple[str, ...]
) -> str:
    statement = _on_conflict(sqlite.insert(table), table, names, adding, keeping)
    return str(statement.compile(dialect=sqlite.dialect(), column_keys=list(names)))


@cache
def _postgresql_upsert(
    table: sa.Table, names: tuple[str, ...], adding: tuple[str, ...], keeping: tuple[str, ...]
) -> sa.Insert:
    """An array a column makes one round trip, where a statement a row makes thousands."""
    insert = postgresql.insert(table).from_select(names, sa.select(*(_unnested(table.c[n]) for n in names)))
    return _on_conflict(insert, table, names, adding, keeping)


def _unnested(column: sa.Column[Any]) -> sa.ColumnElement[Any]:
    """Text goes as JSON, since the driver is very slow to escape the quotes in an array of it."""
    name = f"all_{column.name}"
    if _is_text(column):
        return _rows_of_json(sa.bindparam(name, type_=sa.Text))
    return sa.func.unnest(sa.bindparam(name, type_=sa.ARRAY(type(column.type))))


def _rows_of_json(listed: sa.BindParameter[str]) -> sa.ColumnElement[Any]:
    """On PostgreSQL, a row of text for each value of a JSON list."""
    return sa.func.json_array_elements_text(sa.cast(listed, sa.JSON))


def _is_text(column: sa.Column[Any]) -> bool:
    return isinstance(column.type, sa.Text)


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
