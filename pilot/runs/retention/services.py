"""In short transactions. It may be interrupted, repeated, or run by several workers at once."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from pilot.core.records.vocabulary import Verdict
from pilot.core.times import DAY, HOUR
from pilot.runs.evidence.gaps import unconfirmed_marks
from pilot.runs.evidence.rates import first_run_ns
from pilot.runs.evidence.window import window_of
from pilot.runs.judging.batch import RunBatch
from pilot.runs.judging.locks import lock_automation
from pilot.runs.models import (
    Automation,
    Divergence,
    DivergenceCount,
    DurationCount,
    ReportCount,
    ReportedVersion,
    RuleCount,
    Run,
    RunCount,
    SegmentCount,
    Span,
    StepOkCount,
    StoredEvent,
)
from pilot.storage import bulk
from pilot.storage.transactions import delete_in_batches, pause_for_other_writers, write_transaction

BATCH = 200
_KEPT_OF_A_DIVERGENCE = 10
_LONG_AGO = 0  # the day into which old report counts are summed
_COUNT_KEY = ("sender", "token_prefix", "project_ref", "kind", "outcome")


Release = Callable[[list[int]], object]  # lets go of runs that are about to be removed, in their transaction


class PrunedRuns(NamedTuple):
    removed: int
    kept_as_evidence: int  # past retention, but still evidence
    kept_from_ns: int


def prune_runs(automation: Automation, cutoff: int, now: int, release: Release, *, dry_run: bool) -> PrunedRuns:
    limit = _limit(automation, cutoff, now)
    removed = _older(automation.pk, limit).count() if dry_run else _prune_runs(automation.pk, cutoff, now, release)
    kept = Run.objects.filter(automation=automation, time_ns__gte=limit, time_ns__lt=cutoff).count()
    kept += len(_holding_the_gate(automation.pk, limit))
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
    """The whole of `window_days` stays even after a restart, and so does everything since a cutover.

    So do the dates that a backfill covers: those that it missed must go on counting.
    """
    if automation.is_rejudging:  # the counts cannot yet say what is evidence
        return 0
    window = window_of(automation, now)
    if automation.settings.comparison == "rates" and window.cause != "cutover":  # rates know no window
        cutoff = min(cutoff, first_run_ns(automation, window))
    return min(cutoff, window.start_ns, window.earliest_ns, *(window.compared.current_times() or ()))


def _older(automation_id: int, limit: int) -> QuerySet[Run]:
    """By the later side."""
    runs = Run.objects.filter(automation_id=automation_id, time_ns__lt=limit)
    runs = runs.exclude(last_event_ns__gte=limit).exclude(current_ns__gte=limit).exclude(shadow_ns__gte=limit)
    return runs.exclude(pk__in=_holding_the_gate(automation_id, limit))


def _holding_the_gate(automation_id: int, limit: int) -> set[int]:
    """The newest runs of each divergence that is open, or whose fix is untried. Without them, it would be gone.

    Also old runs whose result a recent refusal leaves unconfirmed.
    """
    unconfirmed = unconfirmed_marks(automation_id, limit).filter(time_ns__lt=limit).values_list("run", flat=True)
    unsettled = Q(state=Divergence.State.OPEN) | Q(state=Divergence.State.FIXED, tried_by_run=None)
    divergences = Divergence.objects.filter(unsettled, automation_id=automation_id, count__gt=0)
    return {*unconfirmed} | {
        run_id
        for divergence_id in divergences.values_list("pk", flat=True)
        for run_id, time_ns in bulk.select(
            "SELECT id, time_ns FROM runs_run WHERE divergence_id = %s AND verdict || '' = %s"
            " ORDER BY time_ns DESC, id DESC LIMIT %s",
            *(divergence_id, Verdict.MISMATCH.value, _KEPT_OF_A_DIVERGENCE),
        )
        if time_ns < limit
    }


def _prune_runs(automation_id: int, cutoff: int, now: int, release: Release) -> int:
    removed = 0
    while True:
        with write_transaction():
            # Under the lock each time: someone may widen the window while a long prune is under way.
            limit = _limit(lock_automation(automation_id), cutoff, now)
            batch = list(_older(automation_id, limit).order_by("time_ns").values_list("pk", flat=True)[:BATCH])
            if batch:
                release(batch)
                remove_runs(automation_id, batch)
                removed += len(batch)
        pause_for_other_writers()
        if len(batch) < BATCH:
            break
    if removed:
        _forget_empty_counts(automation_id, limit)
    return removed


def remove_runs(automation_id: int, run_ids: list[int]) -> None:
    """Up to a batch of one automation's runs, with their reports and their part of every count."""
    with write_transaction():
        runs = RunBatch([automation_id])
        runs.open(run_ids)
        began: dict[int | None, int] = {}
        for run in (entry.run for entry in runs.entries):
            began[run.shadow_version_id] = min(run.time_ns, began.get(run.shadow_version_id, run.time_ns))
        # Missing runs count from a version's first run. That moment must not move when the run is gone.
        for version_id, first_ns in began.items():
            is_later = Q(pruned_first_ns=None) | Q(pruned_first_ns__gt=first_ns)
            ReportedVersion.objects.filter(is_later, pk=version_id or 0).update(pruned_first_ns=first_ns)
        runs.remove(runs.entries, as_if_never=False)


def _forget_empty_counts(automation_id: int, limit: int) -> None:
    counts: dict[Any, Iterable[str]] = {
        RunCount: Verdict,
        DivergenceCount: ("excused", "mismatch"),
        RuleCount: ("excused", "mismatch"),
        DurationCount: ("current", "shadow"),
        StepOkCount: ("n",),
        SegmentCount: SegmentCount.COUNTS,
    }
    before = Q(span=Span.HOUR, bucket__lt=limit // HOUR) | Q(span=Span.DAY, bucket__lt=limit // DAY)
    for model, columns in counts.items():
        empty = model.objects.filter(before, automation_id=automation_id, **dict.fromkeys(map(str, columns), 0))
        delete_in_batches(empty, lock=lambda: lock_automation(automation_id))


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
