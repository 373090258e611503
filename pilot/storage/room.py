"""Whether there is room to write. On a full disk a heartbeat may still fit, as it only rewrites its own row."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import Error, connection

from pilot.config.faults import Cause, cause_of

_LEAST_FREE_BYTES = 2**20
_REMEMBERED_SECONDS = 10

_failed_for: Cause | None = None
_failed_at = 0.0


@contextmanager
def noting_faults() -> Iterator[None]:
    global _failed_for, _failed_at
    try:
        yield
    except Error as fault:
        if (cause := cause_of(fault)) in (Cause.FULL, Cause.DISK_ERROR):
            _failed_for, _failed_at = cause, time.monotonic()
        raise


def lack_of_room() -> Cause | None:
    """SQLite's disk can be measured. A quota, and PostgreSQL's disk, show only when a write of this process fails."""
    if connection.vendor == "sqlite" and shutil.disk_usage(settings.PILOT.home).free < _LEAST_FREE_BYTES:
        return Cause.FULL
    return _failed_for if time.monotonic() - _failed_at < _REMEMBERED_SECONDS else None
