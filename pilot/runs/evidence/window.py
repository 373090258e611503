"""Where an automation's evidence begins, and why there."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from pilot.core.records.vocabulary import Side
from pilot.core.times import DAY
from pilot.runs.automations.selectors import cutover_ns
from pilot.runs.models import Automation
from pilot.storage import bulk

Cause = Literal["window", "restart", "rollback", "version", "cutover"]


class Reported(NamedTuple):
    """A workflow and label that a side has reported, with the times of its runs. Only the shadow's has a first."""

    pk: int
    side: str
    workflow: str
    label: str
    first_ns: int | None
    last_ns: int | None


@dataclass(frozen=True)
class Window:
    start_ns: int
    cause: Cause
    earliest_ns: int  # where `window_days` alone would begin it
    reported: list[Reported]
    label: str | None = None  # of the version that began it


def window_of(automation: Automation, now_ns: int) -> Window:
    earliest_ns = max(now_ns - round(automation.settings.policy.window_days * DAY), 0)
    reported = _reported(automation.pk)
    if (since_ns := cutover_ns(automation)) is not None:
        return Window(since_ns, "cutover", earliest_ns, reported)
    starts: list[tuple[int, Cause, str | None]] = [
        (earliest_ns, "window", None),
        (automation.evidence_restarted_ns, "restart", None),
    ]
    starts += [(end_ns, "rollback", None) for _, end_ns in automation.cutover_periods]
    starts += [(found.first_ns, "version", found.label) for found in reported if found.label and found.first_ns]
    start_ns, cause, label = max(starts, key=lambda start: start[0])
    return Window(start_ns, cause, earliest_ns, reported, label)


def _reported(automation_id: int) -> list[Reported]:
    def one_end(side: Side, direction: str) -> str:
        return f"(SELECT time_ns FROM runs_run WHERE {side}_version_id = v.id ORDER BY time_ns {direction} LIMIT 1)"

    rows = bulk.select(
        f"SELECT v.id, v.side, v.workflow, v.label, v.pruned_first_ns, {one_end(Side.SHADOW, 'ASC')},"
        f" COALESCE({one_end(Side.SHADOW, 'DESC')}, {one_end(Side.CURRENT, 'DESC')})"
        " FROM runs_reportedversion v WHERE v.automation_id = %s",
        automation_id,
    )
    return [
        Reported(pk, side, workflow, label, min(filter(None, (pruned_ns, first_ns)), default=None), last_ns)
        for pk, side, workflow, label, pruned_ns, first_ns, last_ns in sorted(rows)
    ]


def shadow_workflows(automation: Automation, window: Window) -> list[str]:
    """Those that the shadow ran in the evidence; else those that it ever ran; else the one that it would default to."""
    ever = [found for found in window.reported if found.side == Side.SHADOW and found.first_ns]
    lately = [found for found in ever if (found.last_ns or 0) >= window.start_ns]
    return list(dict.fromkeys(found.workflow for found in lately or ever)) or [automation.ref]


def all_workflows(automation: Automation, window: Window) -> set[str]:
    return {found.workflow for found in window.reported} | set(shadow_workflows(automation, window))
