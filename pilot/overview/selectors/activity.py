"""What each automation's runs came to over the last days, read from the daily counts."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import urlencode

from pilot.core.records.vocabulary import COMPARED, MISSING, Verdict
from pilot.core.times import DAY, day_label
from pilot.runs.counts.selectors import counts_by_day, no_verdicts
from pilot.runs.models import Automation

RECENT_DAYS = 14
_UNLIKELY = 0.01


@dataclass
class Activity:
    """One automation's verdicts, by UTC day."""

    first_day: int
    days: int
    automation: Automation
    by_day: dict[int, Counter[str]] = field(default_factory=dict)
    anomalies: int = 0
    current_only: int = 0
    shadow_only: int = 0

    @property
    def since(self) -> str:
        return day_label(self.first_day)

    @property
    def counts(self) -> dict[str, int]:
        """Every verdict, with `missing` for both kinds and `all`."""
        total: Counter[str] = sum(self.by_day.values(), Counter())
        missing = sum(total[verdict] for verdict in MISSING)
        return {**no_verdicts(), **total, "missing": missing, "all": total.total()}

    @property
    def trend(self) -> list[tuple[str, dict[str, int]]]:
        days = range(self.first_day, self.first_day + self.days)
        return [(day_label(day), {**no_verdicts(), **self.by_day.get(day, {})}) for day in days]

    @property
    def refs(self) -> str:
        """The query string that names its automation."""
        return urlencode({"project_id": self.automation.project.ref, "automation_id": self.automation.ref})

    @property
    def never_pairs(self) -> bool:
        """Both sides report, and no run has both."""
        counts = self.counts
        one_sided = self.current_only, self.shadow_only
        return all(one_sided) and not any(counts[verdict] for verdict in COMPARED)

    @property
    def shadow_is_silent(self) -> bool:
        """It reported none of the latest days' settled runs, and those are more than its sample would pass over."""
        missed = 0
        for day in sorted(self.by_day, reverse=True):
            verdicts = self.by_day[day]
            if any(verdicts[verdict] for verdict in (*COMPARED, Verdict.MISSING_CURRENT, Verdict.UNPAIRED)):
                return False
            missed += verdicts[Verdict.MISSING_SHADOW]
            if missed and (1 - self.automation.settings.sample_rate) ** missed < _UNLIKELY:
                return True
        return False


def first_of_the_last(days: int) -> int:
    return time.time_ns() // DAY - days + 1


def activities(automations: Sequence[Automation], days: int) -> list[Activity]:
    first_day = first_of_the_last(days)
    found = {automation.pk: Activity(first_day, days, automation) for automation in automations}
    for (automation_id, day), counted in counts_by_day(found, first_day).items():
        activity = found[automation_id]
        # A sender's clock may be a little ahead, across midnight.
        activity.by_day.setdefault(min(day, first_day + days - 1), Counter()).update(counted.verdicts)
        activity.anomalies += counted.anomalies
        activity.current_only += counted.current_only
        activity.shadow_only += counted.shadow_only
    return list(found.values())
