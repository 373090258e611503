"""Write transactions. Reads stay outside them: on SQLite, a transaction holds the only write lock."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import OperationalError, connection, transaction

# SQLite polls for its lock and keeps no queue. Threads of one process wait here instead, and take over at once.
_sqlite_writer = threading.Lock()


class _Held(threading.local):
    seconds = 0.0


_held = _Held()


@contextmanager
def write_transaction() -> Iterator[None]:
    """`atomic()` for anything that writes. It may be nested."""
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        with transaction.atomic():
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
        with transaction.atomic():
            transaction.on_commit(release)  # first, because later callbacks may write
            yield
    finally:
        release()


def give_way() -> None:
    """For background work, between batches: pauses as long as this thread has held SQLite's lock since it last did."""
    seconds, _held.seconds = _held.seconds, 0.0
    time.sleep(min(seconds, 1))
