"""Which of an automation's runs are its evidence: from when, and of which version of the shadow."""

from dataclasses import dataclass
from typing import Literal

from pilot.core.records.vocabulary import Side
from pilot.core.times import DAY
from pilot.runs.automations.selectors import cutover_ns
from pilot.runs.counts.periods import FoundRun, Period
from pilot.runs.models import Automation
from pilot.runs.models.measures import Measure
from pilot.storage import bulk

Cause = Literal["window", "restart", "rollback", "version", "cutover"]


@dataclass(frozen=True)
class Window:
    automation_id: int
    start_ns: int
    cause: Cause
    earliest_ns: int  # where `window_days` alone would begin it
    first_ns: int  # pending and missing runs count from here: the start, or the version's first run if that is later
    label: str | None = None  # None: the shadow has no result, or all its versions count
    version_ids: list[int] | None = None
    newest_result: FoundRun | None = None
    follows_another_label: bool = False

    @property
    def compared(self) -> Period:
        """Its compared runs are the evidence's."""
        return Period(self.automation_id, self.start_ns, versions=self.version_ids, dated=True)

    @property
    def shown_start(self) -> tuple[int, Cause]:
        is_of_a_version = self.first_ns > self.start_ns and (self.label or self.follows_another_label)
        return (self.first_ns, "version") if is_of_a_version else (self.start_ns, self.cause)


def window_of(automation: Automation, now_ns: int) -> Window:
    if (since_ns := cutover_ns(automation)) is not None:
        return Window(automation.pk, since_ns, "cutover", _earliest_ns(automation, now_ns), since_ns)
    return window_of_the_shadow(automation, now_ns)


def _earliest_ns(automation: Automation, now_ns: int) -> int:
    return max(now_ns - round(automation.settings.policy.window_days * DAY), 0)


def window_of_the_shadow(automation: Automation, now_ns: int) -> Window:
    """As if it were not cut over."""
    earliest_ns = _earliest_ns(automation, now_ns)
    starts: list[tuple[int, Cause]] = [(earliest_ns, "window"), (automation.evidence_restarted_ns, "restart")]
    starts += [(end_ns, "rollback") for _, end_ns in automation.cutover_periods if end_ns]
    start_ns, cause = max(starts, key=lambda start: start[0])
    begins = (automation.pk, start_ns, cause, earliest_ns)

    newest = next(iter(Period(automation.pk, 0).runs_with(Measure.SHADOW_RESULT)), None)
    if newest is None:
        return Window(*begins, start_ns)
    if automation.settings.evidence_versions == "all":
        return Window(*begins, max(start_ns, _first_run_of_any_version(automation.pk)), newest_result=newest)
    rows = bulk.select(
        "SELECT v.id, v.label, v.pruned_first_ns,"
        " (SELECT MIN(time_ns) FROM runs_run WHERE shadow_version_id = v.id),"
        " EXISTS (SELECT 1 FROM runs_reportedversion o"
        " WHERE o.automation_id = v.automation_id AND o.side = v.side AND o.label <> v.label)"
        " FROM runs_reportedversion v WHERE v.automation_id = %s AND v.side = %s"
        " AND v.label = (SELECT label FROM runs_reportedversion WHERE id = %s)",
        *(automation.pk, Side.SHADOW.value, newest.shadow_version_id),
    )
    first_ns = min(time_ns for row in rows for time_ns in row[2:4] if time_ns is not None)
    return Window(*begins, max(start_ns, first_ns), rows[0][1], [row[0] for row in rows], newest, bool(rows[0][4]))


def _first_run_of_any_version(automation_id: int) -> int:
    [(pruned_ns,)] = bulk.select(
        "SELECT MIN(pruned_first_ns) FROM runs_reportedversion WHERE automation_id = %s", automation_id
    )
    [oldest] = Period(automation_id, 0).runs_with(Measure.SHADOW_RESULT, newest_first=False)
    return min(oldest.time_ns, pruned_ns or oldest.time_ns)
