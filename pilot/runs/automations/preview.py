"""What a change of settings would do to the verdicts of the newest runs. It writes nothing."""

import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache

from pilot.core.comparison.judge import cause_of
from pilot.core.records.vocabulary import Verdict
from pilot.core.settings import AutomationSettings
from pilot.runs.judging.criteria import read_criteria
from pilot.runs.judging.reports import read_reports
from pilot.runs.judging.rows import bridge_for
from pilot.runs.judging.verdicts import judge_run
from pilot.runs.models import Automation, Run

NEWEST = 1000


@dataclass(frozen=True)
class SettingsPreview:
    of: int  # runs looked at
    changes: list[tuple[Verdict, Verdict, int]]  # from, to and how many; most first
    regrouped: int  # mismatches that would stay so, with another cause

    @property
    def changed(self) -> int:
        return sum(runs for _, _, runs in self.changes)


def preview_settings(proposed: Mapping[Automation, AutomationSettings]) -> SettingsPreview:
    """Acceptances are left aside, before and after."""
    affected = {one.pk: settings for one, settings in proposed.items() if settings != one.settings}
    now_ns, find_bridge = time.time_ns(), cache(bridge_for)
    verdicts: Counter[tuple[Verdict, Verdict]] = Counter()
    regrouped = 0
    for pk, criteria in read_criteria(list(affected)[:NEWEST]).items():
        changed = replace(criteria, judge=criteria.judge.under(affected[pk]))
        newest = Run.objects.filter(automation_id=pk).order_by("-time_ns").values_list("pk", flat=True)
        for reports in read_reports(newest[: max(NEWEST // len(affected), 1)]).values():
            before, after = (judge_run(reports, one, now_ns, find_bridge).comparison for one in (criteria, changed))
            verdicts[before.verdict, after.verdict] += 1
            if before.verdict is after.verdict is Verdict.MISMATCH:
                regrouped += cause_of(before.differences)[0] != cause_of(after.differences)[0]
    changes = [(old, new, runs) for (old, new), runs in verdicts.most_common() if old is not new]
    return SettingsPreview(verdicts.total(), changes, regrouped)
