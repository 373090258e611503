"""The runs of the evidence that hide an earlier result."""

from typing import NamedTuple

from django.db.models import Count, Max, Q, QuerySet

from pilot.runs.evidence.window import Window
from pilot.runs.models import MarkKind, RunMark


class Reruns(NamedTuple):
    runs: int
    under_other_labels: int  # of those
    newest_ns: int | None


def rerun_marks(window: Window) -> QuerySet[RunMark]:
    marks = RunMark.objects.filter(ref=window.automation_id, time_ns__gte=window.start_ns)
    marks = marks.filter(earlier_ns__gte=window.start_ns)
    if window.label is None:
        return marks.filter(kind=MarkKind.RERUN)
    return marks.filter(kind__in=(MarkKind.RERUN, MarkKind.REPLACED), key=window.label)


def reruns_in(window: Window) -> Reruns:
    found = rerun_marks(window).aggregate(
        runs=Count("run", distinct=True),
        under_other_labels=Count("run", filter=Q(kind=MarkKind.REPLACED)),
        newest_ns=Max("time_ns"),
    )
    return Reruns(**found)
