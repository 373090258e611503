"""The divergences that hold the gate: the open ones, and the fixed ones that no run has tried."""

from typing import NamedTuple

from django.db.models import Exists, OuterRef

from pilot.runs.counts.periods import Period
from pilot.runs.evidence.window import Window
from pilot.runs.models import Divergence, Run
from pilot.runs.models.measures import Measure


class Unsettled(NamedTuple):
    open: list[int]
    untried: list[int]


def unsettled_divergences(window: Window) -> Unsettled:
    found = Divergence.objects.filter(automation_id=window.automation_id, count__gt=0)
    if window.cause == "cutover":
        found = found.filter(Exists(Run.objects.filter(divergence=OuterRef("pk"), time_ns__gte=window.start_ns)))
    rows = list(found.only("state", "decided_ns", "tried_by_run"))
    fixes = [row for row in rows if row.state == Divergence.State.FIXED]
    untried = [fix for fix in fixes if fix.tried_by_run is None]
    if fixes and window.cause == "cutover":  # there may be no current side left to compare a run with
        successes = Period(window.automation_id, window.start_ns).runs_with(Measure.SHADOW_SUCCESS)
        untried = [fix for fix in fixes if not successes or successes[0].time_ns <= (fix.decided_ns or 0)]
    return Unsettled([row.pk for row in rows if row.state == Divergence.State.OPEN], [fix.pk for fix in untried])
