"""The counts of an automation's evidence. A busy job has thousands of runs in the hour that no tally can split."""

from collections import Counter

from pilot.core.records.vocabulary import COMPARED, Side
from pilot.core.statistics.histogram import bin_of
from pilot.runs.counts.contributions import run_items
from pilot.runs.counts.selectors import Counts, first_whole_hour, from_hour
from pilot.runs.models import Kind
from pilot.runs.models.state import RunState
from pilot.storage import bulk

_KINDS = (Kind.VERDICT, Kind.FLAG, Kind.DIVERGENCE, Kind.DURATION, Kind.STEP_OK)
_TRAITS = ("verdict", "status_only", "current_failed", "shadow_origin", "divergence_id")
_IN_THE_EDGE = "FROM runs_run WHERE automation_id = %s AND time_ns >= %s AND time_ns < %s"


def evidence_counts(automation_id: int, start_ns: int) -> Counts:
    """Exact for verdicts, divergences, durations and the flags of compared runs. STEP_OK lacks the edge hour."""
    edge = (automation_id, start_ns, first_whole_hour(start_ns))
    counts = from_hour(automation_id, _KINDS, edge[-1])

    # Runs that are alike are counted by the database, and looked at once.
    traits = ", ".join(_TRAITS)
    groups = bulk.select(f"SELECT {traits}, COUNT(*) {_IN_THE_EDGE} GROUP BY verdict || '', {traits}", *edge)
    for *values, n in groups:
        for kind, ref, key in run_items(RunState(automation_id, "", **dict(zip(_TRAITS, values, strict=True)))):
            counts[kind][ref, key] += n

    if groups:
        timed = bulk.select(
            f"SELECT current_duration_ms, shadow_duration_ms {_IN_THE_EDGE} AND verdict || '' IN ({{}})"
            " AND current_duration_ms IS NOT NULL AND shadow_duration_ms IS NOT NULL",
            *edge,
            [verdict.value for verdict in COMPARED],
        )
        for side, durations in zip((Side.CURRENT, Side.SHADOW), zip(*timed, strict=True), strict=False):
            counts[Kind.DURATION].update({(ref, side.value): n for ref, n in Counter(map(bin_of, durations)).items()})
    return counts
