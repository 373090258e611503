"""Reads the counts that ingest keeps. None of these queries grows with the number of runs."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from pilot.core.records.vocabulary import Verdict
from pilot.runs.models import RuleCount, Span
from pilot.storage import bulk

_VERDICTS = ", ".join(f'SUM("{verdict}")' for verdict in Verdict)


def no_verdicts() -> dict[str, int]:
    """Zero for each verdict, in the order that a chart stacks them."""
    return dict.fromkeys((verdict.value for verdict in Verdict), 0)


def _by_verdict(counts: Collection[int]) -> Counter[str]:
    return Counter({verdict.value: int(n) for verdict, n in zip(Verdict, counts, strict=True) if n})


def verdict_totals(automation_ids: Collection[int]) -> dict[int, Counter[str]]:
    """For each automation, all its runs by verdict."""
    rows = bulk.select(
        f"SELECT automation_id, {_VERDICTS} FROM runs_runcount"
        " WHERE automation_id IN ({}) AND span = %s GROUP BY automation_id",
        *(list(automation_ids), Span.ALL.value),
    )
    return defaultdict(Counter, {automation_id: _by_verdict(counts) for automation_id, *counts in rows})


def run_count(automation_id: int) -> int:
    return verdict_totals([automation_id])[automation_id].total()


def runs_by_rule(automation_ids: Collection[int]) -> dict[int, Counter[str]]:
    """For each rule's id, the runs in which it excuses a difference now, by their verdict."""
    touched: dict[int, Counter[str]] = defaultdict(Counter)
    rows = RuleCount.objects.filter(automation__in=automation_ids, span=Span.ALL)
    for rule_id, excused, mismatch in rows.values_list("rule_id", "excused", "mismatch"):
        touched[rule_id] += Counter(excused=excused, mismatch=mismatch)
    return touched


@dataclass
class DayCounts:
    verdicts: Counter[str] = field(default_factory=Counter)
    anomalies: int = 0
    current_only: int = 0
    shadow_only: int = 0


def counts_by_day(automation_ids: Collection[int], first_day: int) -> dict[tuple[int, int], DayCounts]:
    """By automation id and day (since 1970, in UTC)."""
    rows = bulk.select(
        f"SELECT automation_id, bucket, SUM(anomaly), SUM(current_only), SUM(shadow_only), {_VERDICTS}"
        " FROM runs_runcount WHERE automation_id IN ({}) AND span = %s AND bucket >= %s GROUP BY automation_id, bucket",
        *(list(automation_ids), Span.DAY.value, first_day),
    )
    return {(row[0], row[1]): DayCounts(_by_verdict(row[5:]), *map(int, row[2:5])) for row in rows if any(row[5:])}
