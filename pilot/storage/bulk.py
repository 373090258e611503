"""Plain SQL for the ingest path, where building model instances would cost more than the database does.

Table and column names come from our own code. Values are always parameters.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from django.db import connection
from django.db.models import Model

Row = Sequence[Any]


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
    """Returns the number of rows written."""
    sql = f"INSERT INTO {model._meta.db_table} ({_names(columns)}) VALUES ({_placeholders(columns)})"
    return _execute_many(f"{sql} ON CONFLICT {on_conflict}" if on_conflict else sql, rows)


def insert_new(model: type[Model], columns: Sequence[str], rows: Sequence[Row]) -> int:
    """Skips rows that break a unique constraint. Unlike SQLite's OR IGNORE, it hides no other fault."""
    return insert(model, columns, rows, on_conflict="DO NOTHING")


def add_counts(model: type[Model], key_columns: Sequence[str], rows: Sequence[Row]) -> None:
    """Each row is a key and then a number, which is added to the column `n` of that key."""
    addition = f"({_names(key_columns)}) DO UPDATE SET n = {model._meta.db_table}.n + excluded.n"
    insert(model, (*key_columns, "n"), rows, on_conflict=addition)


def update(model: type[Model], columns: Sequence[str], rows: Sequence[Row]) -> None:
    """Each row is the values of `columns` and then the id."""
    assignments = ", ".join(f'"{column}" = %s' for column in columns)
    _execute_many(f"UPDATE {model._meta.db_table} SET {assignments} WHERE id = %s", rows)


def lock_rows(model: type[Model], ids: Collection[int]) -> bool:
    """Locks rows in id order until the transaction ends. False on SQLite, whose transaction already locks all."""
    if connection.vendor == "sqlite":
        return False
    select(f"SELECT id FROM {model._meta.db_table} WHERE id IN ({{}}) ORDER BY id FOR NO KEY UPDATE", list(ids))
    return True


def _execute_many(sql: str, rows: Sequence[Row]) -> int:
    if not rows:
        return 0
    with connection.cursor() as cursor:
        cursor.executemany(sql, rows)
        return int(cursor.rowcount)


def _names(columns: Iterable[str]) -> str:
    return ", ".join(f'"{column}"' for column in columns)


def _placeholders(values: Collection[Any]) -> str:
    return ",".join(["%s"] * len(values))
