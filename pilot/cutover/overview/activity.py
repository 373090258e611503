"""What each automation's runs came to over the last days, read from the daily counts."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from urllib.parse import urlencode

from pilot.core.times import DAY
from pilot.core.vocabulary import COMPARED, MISSING, Verdict
from pilot.runs import tallies
from pilot.runs.contributions import CURRENT_ONLY, SHADOW_ONLY
from pilot.runs.models import Automation, Kind


@dataclass
class Activity:
    """Verdicts by UTC day, for one automation or for several together."""

    first_day: int
    days: int
    automation: Automation | None = None
    by_day: dict[int, Counter[str]] = field(default_factory=dict)
    flags: Counter[str] = field(default_factory=Counter)
    all_time: int = 0

    @property
    def since(self) -> str:
        return tallies.day_label(self.first_day)

    @property
    def counts(self) -> dict[str, int]:
        """Every verdict, with `missing` for both kinds and `all`."""
        total: Counter[str] = sum(self.by_day.values(), Counter())
        missing = sum(total[verdict] for verdict in MISSING)
        return {**tallies.no_verdicts(), **total, "missing": missing, "all": total.total()}

    @property
    def trend(self) -> list[tuple[str, dict[str, int]]]:
        days = range(self.first_day, self.first_day + self.days)
        return [(tallies.day_label(day), {**tallies.no_verdicts(), **self.by_day.get(day, {})}) for day in days]

    @property
    def refs(self) -> str:
        """The query string that names its automation."""
        automation = self.automation
        return urlencode({"project_id": automation.project.ref, "automation_id": automation.ref}) if automation else ""

    @property
    def never_pairs(self) -> bool:
        """Both sides report, and no run has both."""
        counts = self.counts
        one_sided = self.flags[CURRENT_ONLY], self.flags[SHADOW_ONLY]
        return all(one_sided) and not any(counts[verdict] for verdict in COMPARED)

    @property
    def shadow_is_silent(self) -> bool:
        """On the latest day that has a settled run, the shadow reported none of them."""
        for day in sorted(self.by_day, reverse=True):
            verdicts = self.by_day[day]
            if any(verdicts[verdict] for verdict in (*COMPARED, Verdict.MISSING_CURRENT, Verdict.UNPAIRED)):
                return False
            if verdicts[Verdict.MISSING_SHADOW]:
                return True
        return False


def activities(automations: Sequence[Automation], days: int) -> list[Activity]:
    first_day = time.time_ns() // DAY - days + 1
    found = {automation.pk: Activity(first_day, days, automation) for automation in automations}
    for automation_id, kind, day, _, key, n in tallies.daily(found, (Kind.VERDICT, Kind.FLAG), first_day):
        activity = found[automation_id]
        if kind == Kind.FLAG:
            activity.flags[key] += n
        else:  # a sender's clock may be a little ahead, across midnight
            activity.by_day.setdefault(min(day, first_day + days - 1), Counter())[key] += n
    for automation_id, verdicts in tallies.all_time(found, Kind.VERDICT).items():
        found[automation_id].all_time = verdicts.total()
    return list(found.values())


def together(parts: Iterable[Activity], days: int) -> Activity:
    whole = Activity(time.time_ns() // DAY - days + 1, days)
    for part in parts:
        for day, verdicts in part.by_day.items():
            whole.by_day.setdefault(day, Counter()).update(verdicts)
    return whole
