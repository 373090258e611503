"""Plain SQL for the ingest path, where building model instances would cost more than the database does.

Table and column names come from our own code. Values are always parameters.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain
from typing import Any

from django.db import connection
from django.db.models import Model
from pydantic_core import to_json

Row = Sequence[Any]

# Python gives up the interpreter for each SQLite statement, and beside a busy thread waits to get it back. So a
# statement takes many rows. Few sizes keep the prepared statements few.
_ROWS_A_STATEMENT = (50, 7, 1)
# PostgreSQL takes a whole batch as one JSON array, which saves planning and a round trip for each row.
_GIVEN = "jsonb_array_elements(%s::jsonb) AS given"
_FEW_ROWS = 10


@contextmanager
def keeping_plans(rows: int) -> Iterator[None]:
    """Inside a transaction. For a few rows, PostgreSQL takes longer to plan a statement than to run it."""
    if connection.vendor != "postgresql" or rows > _FEW_ROWS:
        yield
        return
    from django.db.backends.postgresql.base import ServerBindingCursor  # only such a cursor prepares what it repeats

    driver = connection.connection
    usual, driver.cursor_factory = driver.cursor_factory, ServerBindingCursor
    try:
        yield
    finally:
        driver.cursor_factory = usual


def select(sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
    """A list or set among the parameters fills one `{}` of the SQL with its placeholders."""
    statement, values = _expanded(sql, parameters)
    with connection.cursor() as cursor:
        cursor.execute(statement, values)
        rows: list[tuple[Any, ...]] = cursor.fetchall()
    return rows


def execute(sql: str, *parameters: Any) -> None:
    with connection.cursor() as cursor:
        cursor.execute(*_expanded(sql, parameters))


def _expanded(sql: str, parameters: Iterable[Any]) -> tuple[str, list[Any]]:
    values: list[Any] = []
    lists = []
    for parameter in parameters:
        if isinstance(parameter, list | set):
            lists.append(_placeholders(parameter) or "NULL")
            values += parameter
        else:
            values.append(parameter)
    return sql.format(*lists), values


def insert(model: type[Model], columns: Sequence[str], rows: Sequence[Row], *, on_conflict: str = "") -> int:
    """Writes the rows in their order, and returns how many it wrote."""
    if not rows:
        return 0
    into = f"INSERT INTO {model._meta.db_table}"
    conflict = f"ON CONFLICT {on_conflict}" if on_conflict else ""
    if connection.vendor == "postgresql":
        if _goes_as_json(rows):
            given = f"SELECT {', '.join(_given_values(model, tuple(columns)))} FROM {_GIVEN}"
            return execute_many(f"{into} ({_names(columns)}) {given} {conflict}", [[to_json(rows).decode()]])
        return execute_many(f"{into} ({_names(columns)}) VALUES ({_placeholders(columns)}) {conflict}", rows)

    # SQLite's driver is slow to bind a None, and Django to respell each %s.
    filled = {name: values for name, values in zip(columns, zip(*rows, strict=True), strict=True) if _is_filled(values)}
    values, written = list(chain.from_iterable(zip(*filled.values(), strict=True))), 0
    with connection.cursor() as cursor:
        for size in _ROWS_A_STATEMENT:
            each = size * len(filled)
            if whole := len(values) - len(values) % each:
                marks = ",".join([f"({','.join('?' * len(filled))})"] * size)
                statements = [values[start : start + each] for start in range(0, whole, each)]
                cursor.executemany(f"{into} ({_names(filled)}) VALUES {marks} {conflict}", statements)
                values, written = values[whole:], written + cursor.rowcount
    return written


def _is_filled(values: Sequence[Any]) -> bool:
    return values[0] is not None or values.count(None) < len(values)


def insert_new(model: type[Model], columns: Sequence[str], rows: Sequence[Row]) -> int:
    """Skips rows that break a unique constraint. Unlike SQLite's OR IGNORE, it hides no other fault."""
    return insert(model, columns, rows, on_conflict="DO NOTHING")


def add_counts(
    model: type[Model], key_columns: Sequence[str], rows: Sequence[Row], counts: Sequence[str] = ("n",)
) -> None:
    """Each row is a key and then numbers, which are added to the columns `counts`. No key may come twice."""
    sums = ", ".join(f'"{name}" = {model._meta.db_table}."{name}" + excluded."{name}"' for name in counts)
    insert(model, (*key_columns, *counts), rows, on_conflict=f"({_names(key_columns)}) DO UPDATE SET {sums}")


def update(model: type[Model], columns: Sequence[str], rows: Sequence[Row]) -> None:
    """Each row is the values of `columns` and then the id."""
    as_json = _goes_as_json(rows)
    *values, pk = _given_values(model, (*columns, "id")) if as_json else ["%s"] * (len(columns) + 1)
    assignments = ", ".join(f'"{column}" = {value}' for column, value in zip(columns, values, strict=True))
    sql = f"UPDATE {model._meta.db_table} SET {assignments} {f'FROM {_GIVEN}' if as_json else ''} WHERE id = {pk}"
    execute_many(sql, [[to_json(rows).decode()]] if as_json else rows)


def _goes_as_json(rows: Sequence[Row]) -> bool:
    return len(rows) > 1 and connection.vendor == "postgresql"


@lru_cache(maxsize=256)
def _given_values(model: type[Model], columns: tuple[str, ...]) -> list[str]:
    types = {field.column: field.cast_db_type(connection) for field in model._meta.fields}
    return [f"(given.value ->> {place})::{types[column]}" for place, column in enumerate(columns)]


def lock_rows(model: type[Model], ids: Collection[int]) -> bool:
    """Locks rows in id order until the transaction ends. False on SQLite, whose transaction already locks all."""
    if connection.vendor == "sqlite":
        return False
    select(f"SELECT id FROM {model._meta.db_table} WHERE id IN ({{}}) ORDER BY id FOR NO KEY UPDATE", list(ids))
    return True


def execute_many(sql: str, rows: Sequence[Row]) -> int:
    if not rows:
        return 0
    with connection.cursor() as cursor:
        if len(rows) == 1:
            cursor.execute(sql, rows[0])
        else:
            cursor.executemany(sql, rows)
        return int(cursor.rowcount)


def _names(columns: Iterable[str]) -> str:
    return ", ".join(f'"{column}"' for column in columns)


def _placeholders(values: Collection[Any]) -> str:
    return ",".join(["%s"] * len(values))
