"""Removes what is past retention, in short transactions. Decisions, versions, intakes and the audit log stay."""

import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.utils import timezone

from pilot.access.models import LoginAttempt
from pilot.access.sign_in import COOL_OFF_MINUTES
from pilot.core.times import DAY, HOUR, SECOND
from pilot.cutover.window import window_of
from pilot.durable.models import Execution
from pilot.durable.services import forget_runs
from pilot.runs.models import Automation, ReportCount, Run, Span, StoredEvent, Tally
from pilot.runs.rejudging import lock_automation
from pilot.runs.removal import remove_runs
from pilot.storage import bulk
from pilot.storage.transactions import give_way, write_transaction

__all__ = ["Pruned", "PrunedAutomation", "forget_sign_ins", "prune"]

BATCH = 200
_LONG_AGO = 0  # the day into which old report counts are summed
_COUNT_KEY = ("sender", "token_prefix", "project_ref", "kind", "outcome")


@dataclass(frozen=True)
class PrunedAutomation:
    project_id: str
    automation_id: str
    runs: int
    kept_as_evidence: int  # past retention, but inside the evidence window


@dataclass
class Pruned:
    runs: int = 0
    kept_as_evidence: int = 0
    events_without_run: int = 0
    executions_without_run: int = 0
    daily_report_counts: int = 0
    automations: list[PrunedAutomation] = field(default_factory=list)


def prune(days: float, *, project_ref: str | None = None, dry_run: bool = False) -> Pruned:
    """With `dry_run`, it only counts. It may be interrupted, repeated, or run by several workers at once."""
    now = time.time_ns()
    cutoff = earliest_kept = max(now - round(days * DAY), 0)
    scope = {"project__ref": project_ref} if project_ref else {}
    pruned = Pruned()
    for automation in Automation.objects.filter(**scope).select_related("project").order_by("project__ref", "ref"):
        limit = _limit(automation, cutoff, now)
        earliest_kept = min(earliest_kept, limit)
        runs = _older(automation.pk, limit).count() if dry_run else _prune_runs(automation.pk, cutoff, now)
        kept = Run.objects.filter(automation=automation, time_ns__gte=limit, time_ns__lt=cutoff).count()
        if runs or kept:
            pruned.automations.append(PrunedAutomation(automation.project.ref, automation.ref, runs, kept))
            pruned.runs += runs
            pruned.kept_as_evidence += kept

    events = StoredEvent.objects.filter(run=None, observed_ns__lt=cutoff, **scope)
    executions = Execution.objects.filter(run=None, finished_ns__lt=cutoff, **scope)
    pruned.events_without_run = events.count() if dry_run else _delete(events)
    pruned.executions_without_run = executions.count() if dry_run else _delete(executions)
    # A decision's evidence lists the reports that were refused in its window.
    counts = ReportCount.objects.filter(day__gt=_LONG_AGO, day__lt=earliest_kept // DAY)
    counts = counts.filter(project_ref=project_ref) if project_ref else counts
    pruned.daily_report_counts = counts.count() if dry_run else _sum_up(counts)
    return pruned


def forget_sign_ins() -> None:
    """Expired sessions and failed attempts go whether or not retention is on."""
    _delete(Session.objects.filter(expire_date__lt=timezone.now()))
    _delete(LoginAttempt.objects.filter(time_ns__lt=time.time_ns() - COOL_OFF_MINUTES * 60 * SECOND))


def _limit(automation: Automation, cutoff: int, now: int) -> int:
    """The whole of `window_days` stays even after a restart, and so does everything since a cutover."""
    window = window_of(automation, now)
    return min(cutoff, window.start_ns, window.earliest_ns)


def _older(automation_id: int, limit: int) -> QuerySet[Run]:
    return Run.objects.filter(automation_id=automation_id, time_ns__lt=limit).exclude(last_event_ns__gte=limit)


def _prune_runs(automation_id: int, cutoff: int, now: int) -> int:
    removed = 0
    while True:
        with write_transaction():
            # Under the lock each time: someone may widen the window while a long prune is under way.
            limit = _limit(lock_automation(automation_id), cutoff, now)
            batch = list(_older(automation_id, limit).order_by("time_ns").values_list("pk", flat=True)[:BATCH])
            if batch:
                forget_runs(batch)
                removed += len(remove_runs(automation_id, batch, before_ns=limit))
        give_way()
        if len(batch) < BATCH:
            break
    if removed:
        for span, length in ((Span.HOUR, HOUR), (Span.DAY, DAY)):
            empty = Tally.objects.filter(automation_id=automation_id, span=span, bucket__lt=limit // length, n=0)
            _delete(empty, locking=automation_id)
    return removed


def _delete(rows: QuerySet[Any], *, locking: int | None = None) -> int:
    deleted = 0
    while found := list(rows.values_list("pk", flat=True)[: 100 * BATCH]):  # one search serves many batches
        for start in range(0, len(found), BATCH):
            with write_transaction():
                if locking:
                    lock_automation(locking)
                deleted += rows.filter(pk__in=found[start : start + BATCH]).delete()[0]
            give_way()
    return deleted


def _sum_up(counts: QuerySet[ReportCount]) -> int:
    """Days are dropped and totals kept: to a monitor, a counter that falls looks like a restart and then a burst."""
    summed = 0
    while batch := list(counts.values_list("pk", flat=True)[:BATCH]):
        with write_transaction():
            query = f"DELETE FROM runs_reportcount WHERE id IN ({{}}) RETURNING {', '.join(_COUNT_KEY)}, n"
            rows = bulk.select(query, batch)
            totals: Counter[tuple[Any, ...]] = Counter()
            for *key, n in rows:
                totals[_LONG_AGO, *key] += n
            bulk.add_counts(ReportCount, ("day", *_COUNT_KEY), sorted((*key, n) for key, n in totals.items()))
        give_way()
        summed += len(rows)
    return summed
