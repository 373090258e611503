"""Tells a fault of the database from a fault of the worker."""

import logging
import time
from dataclasses import dataclass
from typing import Literal

from django.conf import settings
from django.db import Error, connection, transaction

from pilot.config.faults import Cause, cause_of
from pilot.jobs.selectors import work_health
from pilot.storage import bulk
from pilot.storage.room import lack_of_room

__all__ = ["Health", "health"]

logger = logging.getLogger(__name__)

_PROBE_MS = 3000
_GLANCE_MS = 50
_PROBE = (
    "INSERT INTO upkeep_writeprobe (id, time_ns) VALUES (1, %s)"
    " ON CONFLICT (id) DO UPDATE SET time_ns = excluded.time_ns"
)


@dataclass(frozen=True)
class Health:
    database: Literal["ok", "unwritable", "unreachable"]
    worker: Literal["ok", "lagging", "down", "unknown"] = "unknown"
    workers: int | None = None
    queue_lag_seconds: float | None = None
    cause: str | None = None


def health() -> Health:
    try:
        work = work_health()
    except Error as fault:
        _report(fault)
        return Health("unreachable", cause=_word(cause_of(fault)))
    if cause := lack_of_room():
        return Health("unwritable", cause=_word(cause))
    if not work.is_beating:
        # A heartbeat proves that writes work. With none, either the worker or the database may be the cause.
        try:
            _write(_GLANCE_MS if work.live_workers else _PROBE_MS)
        except Error as fault:
            cause = cause_of(fault)
            if cause is not Cause.LOCKED or not work.live_workers:  # a busy moment delays a heartbeat too
                _report(fault)
                return Health("unwritable", cause=_word(cause))
    lag_seconds = round(work.lag_seconds, 3)
    if not work.live_workers:
        return Health("ok", "down", 0, lag_seconds)
    return Health("ok", "lagging" if work.is_lagging else "ok", work.live_workers, lag_seconds)


def _word(cause: Cause | None) -> str:
    return cause.name.lower() if cause else "unknown"


def _write(wait_ms: int) -> None:
    """Waits less for a lock than a report does, because a monitor gives up early. So, no `write_transaction`."""
    usual_ms = round(settings.PILOT.lock_timeout_seconds * 1000)
    short_ms = min(usual_ms, wait_ms)
    if connection.vendor == "postgresql":
        with transaction.atomic():
            bulk.execute(f"SET LOCAL lock_timeout = {short_ms}")
            bulk.execute(_PROBE, time.time_ns())
        return
    bulk.execute(f"PRAGMA busy_timeout = {short_ms}")
    try:
        bulk.execute(_PROBE, time.time_ns())
    finally:
        bulk.execute(f"PRAGMA busy_timeout = {usual_ms}")


def _report(fault: Exception) -> None:
    logger.warning("the database is unavailable", exc_info=fault)
    if not connection.in_atomic_block:
        connection.close()  # the next request connects afresh
