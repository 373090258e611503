"""In short transactions. It may be interrupted, repeated, or run by several workers at once."""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

from django.db.models import QuerySet

from pilot.core.times import DAY, HOUR
from pilot.runs.evidence.window import window_of
from pilot.runs.judging.locks import lock_automation
from pilot.runs.judging.removal import remove_runs
from pilot.runs.models import Automation, ReportCount, Run, Span, StoredEvent, Tally
from pilot.storage import bulk
from pilot.storage.transactions import delete_in_batches, pause_for_other_writers, write_transaction

BATCH = 200
_LONG_AGO = 0  # the day into which old report counts are summed
_COUNT_KEY = ("sender", "token_prefix", "project_ref", "kind", "outcome")


Release = Callable[[list[int]], object]  # lets go of runs that are about to be removed, in their transaction


class PrunedRuns(NamedTuple):
    removed: int
    kept_as_evidence: int  # past retention, but inside the evidence window
    kept_from_ns: int


def prune_runs(automation: Automation, cutoff: int, now: int, release: Release, *, dry_run: bool) -> PrunedRuns:
    limit = _limit(automation, cutoff, now)
    removed = _older(automation.pk, limit).count() if dry_run else _prune_runs(automation.pk, cutoff, now, release)
    kept = Run.objects.filter(automation=automation, time_ns__gte=limit, time_ns__lt=cutoff).count()
    return PrunedRuns(removed, kept, limit)


def prune_runless_events(cutoff: int, project_ref: str | None, *, dry_run: bool) -> int:
    events = StoredEvent.objects.filter(run=None, observed_ns__lt=cutoff)
    events = events.filter(project__ref=project_ref) if project_ref else events
    return events.count() if dry_run else delete_in_batches(events)


def prune_report_counts(cutoff: int, project_ref: str | None, *, dry_run: bool) -> int:
    counts = ReportCount.objects.filter(day__gt=_LONG_AGO, day__lt=cutoff // DAY)
    counts = counts.filter(project_ref=project_ref) if project_ref else counts
    return counts.count() if dry_run else _sum_up(counts)


def _limit(automation: Automation, cutoff: int, now: int) -> int:
    """The whole of `window_days` stays even after a restart, and so does everything since a cutover."""
    window = window_of(automation, now)
    return min(cutoff, window.start_ns, window.earliest_ns)


def _older(automation_id: int, limit: int) -> QuerySet[Run]:
    return Run.objects.filter(automation_id=automation_id, time_ns__lt=limit).exclude(last_event_ns__gte=limit)


def _prune_runs(automation_id: int, cutoff: int, now: int, release: Release) -> int:
    removed = 0
    while True:
        with write_transaction():
            # Under the lock each time: someone may widen the window while a long prune is under way.
            limit = _limit(lock_automation(automation_id), cutoff, now)
            batch = list(_older(automation_id, limit).order_by("time_ns").values_list("pk", flat=True)[:BATCH])
            if batch:
                release(batch)
                removed += len(remove_runs(automation_id, batch, before_ns=limit))
        pause_for_other_writers()
        if len(batch) < BATCH:
            break
    if removed:
        for span, length in ((Span.HOUR, HOUR), (Span.DAY, DAY)):
            empty = Tally.objects.filter(automation_id=automation_id, span=span, bucket__lt=limit // length, n=0)
            delete_in_batches(empty, lock=lambda: lock_automation(automation_id))
    return removed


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
        pause_for_other_writers()
        summed += len(rows)
    return summed
