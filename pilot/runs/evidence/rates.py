"""Reads rates: all pairs of the shadow's version since the last restart or rollback, whatever the window."""

from collections import Counter, defaultdict
from typing import Any

from django.db.models import Min, QuerySet, Sum

from pilot.core.comparison.pairs import WHOLE_RUN
from pilot.core.rates import FailureCounts, Rates, VaryingNumber
from pilot.runs.counts.rates import decode_pairs
from pilot.runs.evidence.window import Window
from pilot.runs.judging.criteria import read_criteria
from pilot.runs.models import Automation, RateCount, ReportedVersion
from pilot.runs.models.state import CountedPair
from pilot.storage import bulk
from pilot.versions.selectors import active_version

NEWEST_PAIRS = 2000
_MOST_READ = 5 * NEWEST_PAIRS
_SUMS: list[Any] = [Sum(name) for name in RateCount.COUNTS]
_HAS_NUMBERS = "%]}]%"  # how a stored pair ends that has some


def rate_counts(automation: Automation, window: Window) -> QuerySet[RateCount]:
    counts = RateCount.objects.filter(automation=automation, since_ns=automation.started_anew_ns)
    return counts.filter(is_first=1) if window.version_ids is None else counts.filter(version__in=window.version_ids)


def read_whole_rate(automation: Automation, window: Window) -> Rates:
    return Rates(_whole(rate_counts(automation, window)))


def _whole(counts: QuerySet[RateCount]) -> FailureCounts:
    found = counts.filter(step_id=WHOLE_RUN).aggregate(*_SUMS)
    sums: dict[str, Any] = {name: int(found[f"{name}__sum"] or 0) for name in RateCount.COUNTS}
    return FailureCounts(None, **sums)


def read_rates(automation: Automation, window: Window) -> Rates:
    """With each step, and each varying number."""
    summed = rate_counts(automation, window).values_list("step_id").annotate(*_SUMS, first=Min("pk"))
    rows: dict[str, dict[str, Any]] = {
        step_id: dict(zip(RateCount.COUNTS, map(int, counts), strict=True))
        for step_id, *counts, _ in summed.order_by("first")
        if any(counts)
    }
    whole = FailureCounts(None, **rows.pop(WHOLE_RUN, {}))
    judge = read_criteria([automation.pk])[automation.pk].judge
    steps = [
        FailureCounts(step_id, **rows[step_id], may_be_left_out=judge.ignores("steps", step_id))
        for step_id in dict.fromkeys([*_in_workflow_order(automation, window), *rows] if rows else ())
        if step_id in rows
    ]
    return Rates(whole, steps, _numbers(automation, window) if judge.varying and whole.pairs else ())


def _in_workflow_order(automation: Automation, window: Window) -> list[str]:
    """The steps of the shadow's active version. Others stand in the order that they were first counted."""
    reported_id = window.newest_result.shadow_version_id if window.newest_result else None
    reported = ReportedVersion.objects.filter(pk=reported_id or 0).first()
    version = active_version(automation.project_id, reported.workflow) if reported else None
    return list(version.step_ids) if version else []


def _numbers(automation: Automation, window: Window) -> list[VaryingNumber]:
    values: defaultdict[str, list[tuple[float, float]]] = defaultdict(list)
    alone: Counter[tuple[str, bool]] = Counter()
    for pair in _newest_with_numbers(automation, window):
        for key, (current, shadow) in pair.numbers.items():
            if current is None or shadow is None:
                alone[key, shadow is None] += 1
            else:
                values[key].append((current, shadow))
    return [
        VaryingNumber(key, values[key], alone[key, True], alone[key, False])
        for key in dict.fromkeys(automation.settings.varying)
        if values[key] or alone[key, True]
    ]


def _newest_with_numbers(automation: Automation, window: Window) -> list[CountedPair]:
    since_ns, versions = automation.started_anew_ns, window.version_ids
    rows = bulk.select(
        "SELECT rates_json FROM (SELECT rates_json, time_ns FROM runs_run WHERE automation_id = %s AND time_ns >= %s"
        " ORDER BY time_ns DESC LIMIT %s) AS newest WHERE rates_json LIKE %s ORDER BY time_ns DESC LIMIT %s",
        *(automation.pk, first_run_ns(automation, window), _MOST_READ, _HAS_NUMBERS, 2 * NEWEST_PAIRS),
    )
    pairs = (pair for (rates_json,) in rows for pair in decode_pairs(rates_json) if pair.numbers)
    return [
        pair
        for pair in pairs
        if pair.since_ns == since_ns and (pair.is_first if versions is None else pair.version_id in versions)
    ][:NEWEST_PAIRS]


def first_run_ns(automation: Automation, window: Window) -> int:
    """No pair that counts is older."""
    if not window.version_ids:
        return automation.started_anew_ns
    firsts = " UNION ALL ".join(
        ["SELECT MIN(time_ns) AS first_ns FROM runs_run WHERE shadow_version_id = %s"] * len(window.version_ids)
    )
    [(first_ns,)] = bulk.select(f"SELECT MIN(first_ns) FROM ({firsts}) AS firsts", *window.version_ids)
    return max(automation.started_anew_ns, int(first_ns or 0))


def rate_of_other_versions(automation: Automation, window: Window) -> FailureCounts:
    """The pairs since the last restart or rollback that a new label has left behind."""
    counts = RateCount.objects.filter(automation=automation, since_ns=automation.started_anew_ns)
    return _whole(counts.exclude(version__in=window.version_ids)) if window.version_ids else FailureCounts()
