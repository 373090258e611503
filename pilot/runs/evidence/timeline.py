"""The evidence's verdicts over time, in few enough periods to draw."""

from collections import Counter

from django.db.models import F
from django.db.models.expressions import Combinable

from pilot.core.records.vocabulary import COMPARED, MISSING, Verdict
from pilot.core.times import DAY, HOUR
from pilot.runs.evidence.selectors import RunEvidence
from pilot.runs.models import RunCount, Span
from pilot.runs.models.measures import UNDATED_VERSION

_MOST_PERIODS = 60
_DRAWN = [verdict.value for verdict in (*COMPARED, *MISSING, Verdict.PENDING)]


def timeline(evidence: RunEvidence) -> list[tuple[int, Counter[str]]]:
    """Hours for short evidence, else whole days in UTC. The periods add up to readiness's own counts."""
    window, now_ns = evidence.window, evidence.facts.now_ns
    start_ns = window.shown_start[0]
    span, unit = (Span.HOUR, HOUR) if now_ns - start_ns < (_MOST_PERIODS - 1) * HOUR else (Span.DAY, DAY)
    first = start_ns // unit
    buckets = max(now_ns // unit - first, 0) + 1
    width = -(-buckets // _MOST_PERIODS)
    periods: list[Counter[str]] = [Counter() for _ in range(0, buckets, width)]

    later = RunCount.objects.filter(automation_id=window.automation_id, span=span, bucket__gt=first)
    for bucket, version, *counts in later.values_list("bucket", "version", *map(_runs_of, _DRAWN)):
        is_own = version != UNDATED_VERSION and (window.version_ids is None or version in window.version_ids)
        period = periods[min((bucket - first) // width, len(periods) - 1)]  # a clock may be ahead
        for verdict, n in zip(_DRAWN, counts, strict=True):
            if n and (is_own if verdict in COMPARED else bucket * unit >= window.first_ns):
                period[verdict] += n
    # The first bucket also counts runs from before the start, so its share is what the others leave.
    periods[0] += evidence.verdicts - sum(periods, Counter())
    return [(max((first + place * width) * unit, start_ns), counts) for place, counts in enumerate(periods)]


def _runs_of(verdict: str) -> Combinable:
    """Waived runs are no evidence."""
    return F(verdict) - F(verdict.replace("missing", "waived")) if verdict in MISSING else F(verdict)
