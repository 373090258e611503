"""The evidence's verdicts over time, in few enough periods to draw."""

from collections import Counter

from pilot.core.times import DAY, HOUR
from pilot.runs.evidence.selectors import RunEvidence
from pilot.runs.models import Kind, Span, Tally

_MOST_PERIODS = 60


def timeline(automation_id: int, evidence: RunEvidence) -> list[tuple[int, Counter[str]]]:
    """Hours for short evidence, else whole days in UTC. The periods add up to readiness's own counts."""
    start_ns, now_ns = evidence.window.start_ns, evidence.facts.now_ns
    span, unit = (Span.HOUR, HOUR) if now_ns - start_ns < (_MOST_PERIODS - 1) * HOUR else (Span.DAY, DAY)
    first = start_ns // unit
    buckets = max(now_ns // unit - first, 0) + 1
    width = -(-buckets // _MOST_PERIODS)
    periods: list[Counter[str]] = [Counter() for _ in range(0, buckets, width)]

    later = Tally.objects.filter(automation_id=automation_id, kind=Kind.VERDICT, span=span, bucket__gt=first, n__gt=0)
    for bucket, verdict, n in later.values_list("bucket", "key", "n"):
        periods[min((bucket - first) // width, len(periods) - 1)][verdict] += n  # a clock may be ahead
    # The first bucket's tally also counts runs from before the start, so its share is what the others leave.
    periods[0] += evidence.verdicts - sum(periods, Counter())
    return [(max((first + place * width) * unit, start_ns), counts) for place, counts in enumerate(periods)]
