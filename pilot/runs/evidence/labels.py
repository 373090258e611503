"""The workflows and version labels that an automation's sides have reported."""

from collections.abc import Collection
from typing import NamedTuple

from pilot.core.records.vocabulary import Side
from pilot.core.times import HOUR, SECOND
from pilot.runs.counts.periods import Period
from pilot.runs.evidence.window import Window
from pilot.runs.models import Automation, ReportedVersion, Span
from pilot.runs.models.measures import Measure
from pilot.storage import bulk

_MOST_RECENT = 50


class Reported(NamedTuple):
    pk: int
    side: str
    workflow: str
    label: str


def reported_among(automation: Automation, version_ids: Collection[int]) -> list[Reported]:
    wanted, versions = set(version_ids), ReportedVersion.objects.filter(automation=automation, side=Side.SHADOW)
    if not wanted:
        return []
    found = versions.filter(pk__gte=min(wanted)).order_by("pk").values_list(*Reported._fields)
    return [Reported(*row) for row in found if row[0] in wanted]  # there may be too many to name in a query


def reported_since(automation: Automation, start_ns: int) -> list[Reported]:
    """By either side."""
    rows = bulk.select(
        "SELECT v.id, v.side, v.workflow, v.label FROM runs_reportedversion v WHERE v.automation_id = %s AND ("
        + " OR ".join(
            f"EXISTS (SELECT 1 FROM runs_run WHERE {side}_version_id = v.id AND time_ns >= %s)" for side in Side
        )
        + ") ORDER BY v.id",
        *(automation.pk, start_ns, start_ns),
    )
    return [Reported(*row) for row in rows]


def workflows_by_side(automation: Automation) -> dict[str, list[str]]:
    workflows: dict[str, list[str]] = {side: [] for side in Side}
    reported = ReportedVersion.objects.filter(automation=automation, run_count__gt=0)
    for side, workflow in reported.values_list("side", "workflow").distinct():
        workflows[side].append(workflow)
    return workflows


def recent_labels(
    automation: Automation, window: Window, now_ns: int, with_pending: Collection[int]
) -> tuple[str, ...]:
    """Of the shadow's results in the last grace period, and of the versions that have pending runs in the evidence."""
    if window.label is None or window.newest_result is None or not window.follows_another_label:
        return ()
    labels = _of_recent_results(automation, window.newest_result.time_ns, now_ns)
    # A report that a run has begun often has no label, and is then no sign of another version.
    if begun := {found.label for found in reported_among(automation, with_pending)} - {"", window.label}:
        labels |= {window.label, *begun}
    return tuple(sorted(labels))


def _of_recent_results(automation: Automation, newest_ns: int, now_ns: int) -> set[str]:
    since_ns = now_ns - automation.settings.grace_seconds * SECOND
    if newest_ns > now_ns:  # a clock that is ahead must not hide what is really the latest
        for latest in Period(automation.pk, 0, now_ns).runs_with(Measure.SHADOW_RESULT):
            since_ns = min(since_ns, latest.time_ns)
    rows = bulk.select(
        "SELECT DISTINCT v.label FROM runs_reportedversion v WHERE v.id IN (SELECT version FROM runs_runcount"
        " WHERE automation_id = %s AND span = %s AND bucket >= %s AND shadow_result > 0) AND EXISTS (SELECT 1"
        " FROM runs_run WHERE shadow_version_id = v.id AND time_ns >= %s AND measures & %s <> 0) ORDER BY 1 LIMIT %s",
        *(automation.pk, Span.HOUR.value, since_ns // HOUR, since_ns, Measure.SHADOW_RESULT.value, _MOST_RECENT),
    )
    return {label for (label,) in rows}
