"""Reads the counts that ingest keeps. None of these queries grows with the number of runs."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from pilot.core.records.vocabulary import Verdict
from pilot.core.times import DAY, HOUR
from pilot.runs.counts.contributions import ANOMALY, CURRENT_ONLY, SHADOW_ONLY
from pilot.runs.models import Kind, Span
from pilot.storage import bulk

Counts = dict[Kind, Counter[tuple[int, str]]]  # by kind, then by ref and key


def all_time(automation_ids: Collection[int], kind: Kind) -> dict[int, Counter[tuple[int, str]]]:
    """For each automation, by ref and key. VERDICT, RULE and VERSION are kept for all time."""
    totals: dict[int, Counter[tuple[int, str]]] = defaultdict(Counter)
    for automation_id, ref, key, n in bulk.select(
        "SELECT automation_id, ref, key, n FROM runs_tally"
        " WHERE automation_id IN ({}) AND kind = %s AND span = %s AND n > 0",
        list(automation_ids),
        kind.value,
        Span.ALL.value,
    ):
        totals[automation_id][ref, key] = n
    return totals


def run_count(automation_id: int) -> int:
    return all_time([automation_id], Kind.VERDICT)[automation_id].total()


def no_verdicts() -> dict[str, int]:
    """Zero for each verdict, in the order that a chart stacks them."""
    return dict.fromkeys((verdict.value for verdict in Verdict), 0)


def first_whole_hour(start_ns: int) -> int:
    """In nanoseconds."""
    return -(-start_ns // HOUR) * HOUR


def from_hour(automation_id: int, kinds: Collection[Kind], hour_ns: int) -> Counts:
    """The counts from a whole hour on: whole days, and the hours before the first of them."""
    counts: Counts = {kind: Counter() for kind in kinds}
    first_day = -(-hour_ns // DAY)
    rows = "SELECT kind, ref, key, n FROM runs_tally WHERE automation_id = %s AND kind IN ({}) AND span = %s"
    chosen = (automation_id, [kind.value for kind in kinds])
    for kind, ref, key, n in bulk.select(
        f"SELECT kind, ref, key, SUM(n)"
        f" FROM ({rows} AND bucket >= %s AND bucket < %s UNION ALL {rows} AND bucket >= %s)"
        " AS spans GROUP BY kind, ref, key HAVING SUM(n) > 0",
        *(*chosen, Span.HOUR.value, hour_ns // HOUR, first_day * 24),
        *(*chosen, Span.DAY.value, first_day),
    ):
        counts[Kind(kind)][ref, key] = int(n)
    return counts


def verdict_totals(automation_ids: Collection[int]) -> dict[int, Counter[str]]:
    """For each automation, all its runs by verdict."""
    totals: dict[int, Counter[str]] = defaultdict(Counter)
    for automation_id, counted in all_time(automation_ids, Kind.VERDICT).items():
        totals[automation_id].update({verdict: n for (_, verdict), n in counted.items()})
    return totals


def runs_by_version(automation_ids: Collection[int]) -> Counter[int]:
    """By the id of a reported version."""
    totals = all_time(automation_ids, Kind.VERSION).values()
    return Counter({version_id: n for counted in totals for (version_id, _), n in counted.items()})


@dataclass
class DayCounts:
    verdicts: Counter[str] = field(default_factory=Counter)
    anomalies: int = 0
    current_only: int = 0
    shadow_only: int = 0


def counts_by_day(automation_ids: Collection[int], first_day: int) -> dict[tuple[int, int], DayCounts]:
    """By automation id and day (since 1970, in UTC)."""
    days: dict[tuple[int, int], DayCounts] = defaultdict(DayCounts)
    flags = {ANOMALY: "anomalies", CURRENT_ONLY: "current_only", SHADOW_ONLY: "shadow_only"}
    for automation_id, kind, day, key, n in bulk.select(
        "SELECT automation_id, kind, bucket, key, n FROM runs_tally"
        " WHERE automation_id IN ({}) AND kind IN ({}) AND span = %s AND bucket >= %s AND n > 0",
        list(automation_ids),
        [Kind.VERDICT.value, Kind.FLAG.value],
        Span.DAY.value,
        first_day,
    ):
        if kind == Kind.VERDICT:
            days[automation_id, day].verdicts[key] = n
        elif key in flags:
            setattr(days[automation_id, day], flags[key], n)
    return days
