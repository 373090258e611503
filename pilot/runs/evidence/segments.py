"""The evidence, by tag."""

from collections import Counter

from pilot.core.segments import SegmentCounts
from pilot.runs.counts.periods import Period
from pilot.runs.evidence.gaps import backfilled_period, backfilled_times
from pilot.runs.evidence.window import Window
from pilot.runs.models import Segment


def read_segments(window: Window) -> list[SegmentCounts]:
    """Those that have a compared run or a missing shadow. By key, and then the most mismatches and runs first."""
    in_use = Segment.objects.filter(automation_id=window.automation_id, run_count__gt=0)
    if not (segments := list(in_use.values_list("pk", "key", "value"))):
        return []
    compared, missing = window.compared.by_segment(), Counter[int]()
    periods = [Period(window.automation_id, window.first_ns)]
    periods += [backfilled_period(window, times)] if (times := backfilled_times(window)) else []
    for period in periods:
        missing.update({pk: counts["missing_shadow"] for pk, counts in period.by_segment().items()})
    found = [
        SegmentCounts(key, value, compared[pk]["compared"], compared[pk]["mismatches"], missing[pk])
        for pk, key, value in segments
        if compared[pk]["compared"] or missing[pk]
    ]
    return sorted(found, key=lambda one: (one.key, -one.mismatches, -one.compared, -one.missing_shadow, one.value))
