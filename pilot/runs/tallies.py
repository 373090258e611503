"""Reads the counts that ingest keeps. None of these queries grows with the number of runs."""

from collections import Counter, defaultdict
from collections.abc import Collection
from datetime import date, timedelta

from pilot.core.times import DAY, HOUR
from pilot.core.vocabulary import Verdict
from pilot.runs.models import Kind, Span
from pilot.storage import bulk

Counts = dict[Kind, Counter[tuple[int, str]]]  # by kind, then by ref and key

_EPOCH = date(1970, 1, 1)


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


def daily(
    automation_ids: Collection[int], kinds: Collection[Kind], first_day: int
) -> list[tuple[int, int, int, int, str, int]]:
    """Rows of automation id, kind, day (since 1970, in UTC), ref, key and count."""
    return bulk.select(
        "SELECT automation_id, kind, bucket, ref, key, n FROM runs_tally"
        " WHERE automation_id IN ({}) AND kind IN ({}) AND span = %s AND bucket >= %s AND n > 0",
        list(automation_ids),
        [kind.value for kind in kinds],
        Span.DAY.value,
        first_day,
    )


def day_label(day: int) -> str:
    return (_EPOCH + timedelta(days=day)).isoformat()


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
