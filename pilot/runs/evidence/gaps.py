"""The runs of the evidence that were not compared: those that miss a side, and those that are still pending."""

from typing import NamedTuple

from django.db.models import Count, Q, QuerySet

from pilot.core.facts import COUNTED_UP_TO
from pilot.core.records.vocabulary import Verdict
from pilot.core.times import DAY, HOUR
from pilot.runs.counts.periods import Period, together
from pilot.runs.evidence.window import Window
from pilot.runs.models import Automation, MarkKind, RunMark
from pilot.runs.models.measures import Measure
from pilot.storage import bulk


class SkippedDates(NamedTuple):
    """Runs from before the evidence that it has no result for, though it compared runs on either side of them."""

    missing: int = 0
    refused: int = 0  # of those
    mismatched: int = 0  # what an earlier shadow got wrong, and the backfill did not run again
    waived: int = 0  # and so not among the missing


def backfilled_times(window: Window) -> tuple[int, int] | None:
    """The earliest and the latest of the compared current sides, if the earliest is from before the evidence."""
    times = None if window.cause == "cutover" else window.compared.current_times()
    return times if times and times[0] < window.first_ns else None


def backfilled_period(window: Window, times: tuple[int, int]) -> Period:
    return Period(window.automation_id, times[0], min(times[1] + 1, window.first_ns))


def skipped_dates(window: Window) -> SkippedDates:
    if (times := backfilled_times(window)) is None:
        return SkippedDates()
    among = backfilled_period(window, times)
    counted = together(among.by_version().values())
    # A refused run is dated at receipt, and goes here by its current side's time like the others.
    [(by_receipt, by_current)] = bulk.select(
        "SELECT COUNT(CASE WHEN m.time_ns >= %s AND m.time_ns < %s THEN 1 END),"
        " COUNT(CASE WHEN r.current_ns >= %s AND r.current_ns <= %s THEN 1 END)"
        " FROM runs_runmark m JOIN runs_run r ON r.id = m.run_id"
        " WHERE m.kind = %s AND m.ref = %s AND m.key = %s AND m.time_ns < %s AND r.verdict || '' = %s",
        *(among.start_ns, among.end_ns, *times),
        *(MarkKind.FLAG.value, window.automation_id, Measure.REFUSED.column, window.first_ns),
        Verdict.MISSING_SHADOW.value,
    )
    [(mismatched,)] = bulk.select(
        "SELECT COUNT(*) FROM runs_run WHERE automation_id = %s AND verdict = %s AND time_ns >= %s AND time_ns < %s"
        " AND current_ns >= %s AND current_ns <= %s",
        *(window.automation_id, Verdict.MISMATCH.value, times[0] - DAY, window.first_ns, *times),
    )
    waived = counted.of(Measure.WAIVED_SHADOW)
    missing = counted.of(Measure.MISSING_SHADOW) - waived - by_receipt + by_current
    # Excused one by one, but leaving them out would flatter the shadow's failure rate.
    [(failed,)] = bulk.select(
        "SELECT COUNT(*) FROM runs_run WHERE automation_id = %s AND verdict = %s AND time_ns >= %s AND time_ns < %s"
        " AND current_ns >= %s AND current_ns <= %s AND (measures & %s) <> 0",
        *(window.automation_id, Verdict.EXCUSED.value, times[0], window.first_ns, *times),
        Measure.EXCUSED_SHADOW_FAILED.value,
    )
    return SkippedDates(missing, by_current, mismatched + failed, waived)


def runs_by_waiver(window: Window) -> dict[int, int]:
    """The evidence's waived runs."""
    counts = Q(time_ns__gte=window.first_ns)
    if times := backfilled_times(window):
        counts |= Q(time_ns__range=times, run__verdict=Verdict.MISSING_SHADOW)
    marks = RunMark.objects.filter(counts, kind=MarkKind.WAIVED, ref=window.automation_id)
    return {int(key): runs for key, runs in marks.values_list("key").annotate(runs=Count("pk"))}


def unconfirmed_marks(automation_id: int, since_ns: int) -> QuerySet[RunMark]:
    """By when the refusal came. In a backfill, the result that stands is from before the evidence."""
    return RunMark.objects.filter(kind=MarkKind.UNCONFIRMED, ref=automation_id, earlier_ns__gte=since_ns)


def hung_before_ns(automation: Automation, now_ns: int) -> int:
    return now_ns - round(automation.settings.policy.max_run_hours * HOUR)


def late_runs(automation: Automation, window: Window, now_ns: int) -> tuple[int, int]:
    """Pending runs past their grace, and those pending for too long. A heartbeat moves a run's time, not its first."""
    before_ns = hung_before_ns(automation, now_ns)
    first_times = bulk.select(
        "SELECT COALESCE(first_ns, time_ns) FROM runs_run WHERE automation_id = %s AND verdict = %s AND time_ns >= %s"
        " AND (deadline_ns + 0 <= %s OR COALESCE(first_ns, time_ns) < %s) ORDER BY time_ns LIMIT %s",
        *(automation.pk, Verdict.PENDING.value, window.first_ns, now_ns, before_ns, COUNTED_UP_TO),
    )
    hung = sum(first_ns < before_ns for (first_ns,) in first_times)
    return len(first_times) - hung, hung
