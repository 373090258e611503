"""Whether background work is being done."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, Exists, Q, QuerySet

from pilot.core.times import SECOND
from pilot.jobs.kinds import JobKind
from pilot.jobs.models import Job, Worker
from pilot.jobs.registry import BACKLOGS, HANDLERS
from pilot.storage import bulk

HEARTBEAT_SECONDS = 2
DEAD_AFTER = 12 * SECOND
_MISSED_AFTER = (HEARTBEAT_SECONDS + 1) * SECOND
_LAGGING_AFTER_SECONDS = 60


@dataclass(frozen=True)
class WorkHealth:
    live_workers: int
    lag_seconds: float
    is_beating: bool  # no heartbeat has been missed

    @property
    def is_lagging(self) -> bool:
        return self.lag_seconds > _LAGGING_AFTER_SECONDS


def work_health() -> WorkHealth:
    """`lag_seconds` is how long the oldest due work has waited. Every page asks, so this is one query."""
    now = time.time_ns()
    [(workers, seen_ns, *waiting_since)] = bulk.select(
        "SELECT (SELECT COUNT(*) FROM jobs_worker WHERE seen_ns > %s AND NOT stopped),"
        " (SELECT MAX(seen_ns) FROM jobs_worker WHERE NOT stopped),"
        " (SELECT due_ns FROM jobs_job WHERE name || '' IN ({}) ORDER BY due_ns LIMIT 1)"
        + "".join(f", ({backlog})" for backlog in BACKLOGS),
        now - DEAD_AFTER,
        list(HANDLERS),
    )
    lag_seconds = (now - min([now, *filter(None, waiting_since)])) / SECOND
    return WorkHealth(workers, lag_seconds, is_beating=now - (seen_ns or 0) < _MISSED_AFTER)


def is_owed(kind: JobKind[Any], keys: Collection[str]) -> bool:
    return Job.objects.filter(name=kind.name, key__in=keys).exists()


def job_counts() -> tuple[int, int]:
    """The jobs that are owed, and those of them whose last try failed."""
    counts = Job.objects.aggregate(waiting=Count("pk"), failing=Count("pk", filter=Q(failures__gt=0)))
    return counts["waiting"], counts["failing"]


def living_workers() -> list[str]:
    return list(_alive().values_list("name", flat=True))


def a_worker_lives() -> Exists:
    return Exists(_alive())


def _alive() -> QuerySet[Worker]:
    return Worker.objects.filter(stopped=False, seen_ns__gt=time.time_ns() - DEAD_AFTER)


def latest_workers(limit: int) -> list[Worker]:
    """Those that have not stopped come first."""
    return list(Worker.objects.order_by("stopped", "-seen_ns")[:limit])
