"""Adds jobs and runs them, at least once each."""

import json
import logging
import time

from django.db import transaction
from django.db.models import QuerySet

from pilot.core.backoff import Backoff
from pilot.core.times import SECOND
from pilot.jobs.kinds import JobKind, Payload
from pilot.jobs.models import Job
from pilot.jobs.registry import HANDLERS
from pilot.storage import bulk
from pilot.storage.transactions import write_transaction

logger = logging.getLogger(__name__)

LEASE = 20 * SECOND
_INLINE_SECONDS = 0.5
_HEAD_START_SECONDS = 1  # or a worker could take an inline job first, and the request end before it is done
_BACKOFF = Backoff(first_seconds=1, longest_seconds=600)


def enqueue(
    kind: JobKind[Payload], payload: Payload, *, key: str | None = None, delay: float = 0, inline: bool = False
) -> None:
    """Call it inside the transaction that causes the job.

    A job with the same kind and `key` is replaced, and keeps its place. With `inline`, the caller works on the job for
    a moment after the commit, so a short job is done before the request ends; a worker does the rest.
    """
    [(job_id,)] = bulk.select(
        "INSERT INTO jobs_job (name, key, payload, due_ns, leased_until_ns, failures, revision)"
        " VALUES (%s, %s, %s, %s, 0, 0, 0) ON CONFLICT (name, key)"
        " DO UPDATE SET payload = excluded.payload, revision = jobs_job.revision + 1 RETURNING id",
        kind.name,
        key,
        json.dumps(payload),
        time.time_ns() + round((delay + _HEAD_START_SECONDS * inline) * SECOND),
    )
    if inline:
        transaction.on_commit(lambda: _run_first(_unleased().filter(pk=job_id), _INLINE_SECONDS), robust=True)


def run_next() -> bool:
    """Does one step of the job that has waited longest. False if none is due."""
    return _run_first(_unleased().filter(due_ns__lte=time.time_ns()), seconds=0)


def _unleased() -> QuerySet[Job]:
    # A job that nothing handles here, such as one for a disabled engine, waits.
    return Job.objects.filter(name__in=HANDLERS, leased_until_ns__lte=time.time_ns())


def _run_first(jobs: QuerySet[Job], seconds: float) -> bool:
    """Does one step, and more while `seconds` last."""
    if not jobs.exists():  # an idle worker takes no write lock
        return False
    with write_transaction():
        job = jobs.select_for_update(skip_locked=True).order_by("due_ns").first()
        if job is None:
            return False
        Job.objects.filter(pk=job.pk).update(leased_until_ns=time.time_ns() + LEASE)
    deadline = time.monotonic() + seconds
    try:
        following = HANDLERS[job.name](job.payload)
        while following is not None and time.monotonic() < deadline:
            following = HANDLERS[job.name](following)
    except Exception:
        logger.exception("a job failed and will be tried again", extra={"facts": {"job": job.name}})
        _release(job, failures=job.failures + 1, pause=_BACKOFF.pause(job.failures))
        return True
    with write_transaction():
        unchanged = Job.objects.filter(pk=job.pk, revision=job.revision)
        if following is None:
            unchanged.delete()
        else:
            unchanged.update(payload=following)
        _release(job, failures=0, pause=0)
    return True


def _release(job: Job, failures: int, pause: float) -> None:
    with write_transaction():
        due = time.time_ns() + round(pause * SECOND)
        Job.objects.filter(pk=job.pk).update(leased_until_ns=0, failures=failures, due_ns=due)
