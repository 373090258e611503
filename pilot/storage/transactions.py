"""Write transactions. Reads stay outside them: on SQLite, a transaction holds the only write lock."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.db import OperationalError, connection, transaction
from django.db.models import QuerySet

from pilot.storage.room import noting_faults

_DELETED_AT_ONCE = 200
# SQLite polls for its lock and keeps no queue. Threads of one process wait here instead, and take over at once.
_sqlite_writer = threading.Lock()


class _Held(threading.local):
    seconds = 0.0


_held = _Held()


@contextmanager
def write_transaction() -> Iterator[None]:
    """`atomic()` for anything that writes. It may be nested."""
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        with noting_faults(), transaction.atomic():
            yield
        return
    if not _sqlite_writer.acquire(timeout=settings.PILOT.lock_timeout_seconds):
        raise OperationalError("database is locked")
    started, is_held = time.monotonic(), True

    def release() -> None:
        nonlocal is_held
        if is_held:
            is_held = False
            _held.seconds += time.monotonic() - started
            _sqlite_writer.release()

    try:
        with noting_faults(), transaction.atomic():
            transaction.on_commit(release)  # first, because later callbacks may write
            yield
    finally:
        release()


def pause_for_other_writers() -> None:
    """For background work, between batches: pauses as long as this thread has held SQLite's lock since it last did."""
    seconds, _held.seconds = _held.seconds, 0.0
    time.sleep(min(seconds, 1))


def delete_in_batches(rows: QuerySet[Any], *, lock: Callable[[], object] = lambda: None) -> int:
    """In short transactions, each of which first calls `lock`."""
    deleted = 0
    while found := list(rows.values_list("pk", flat=True)[: 100 * _DELETED_AT_ONCE]):  # one search serves many batches
        for start in range(0, len(found), _DELETED_AT_ONCE):
            with write_transaction():
                lock()
                deleted += rows.filter(pk__in=found[start : start + _DELETED_AT_ONCE]).delete()[0]
            pause_for_other_writers()
    return deleted


@contextmanager
def read_snapshot() -> Iterator[None]:
    """Its queries all see one moment, and hold up no writer. In a transaction, the caller's locks must see to that."""
    if connection.in_atomic_block or (connection.vendor == "sqlite" and _is_reading()):
        yield
    elif connection.vendor == "sqlite":
        _execute("BEGIN DEFERRED")  # `atomic()` would take the write lock
        try:
            yield
        finally:
            connection.connection.rollback()
    else:
        with transaction.atomic():
            _execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield


def _is_reading() -> bool:
    return bool(connection.connection and connection.connection.in_transaction)


def _execute(sql: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute(sql)
