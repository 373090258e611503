"""How many automations had started, were cut over and were due, over time."""

from collections import Counter
from datetime import date

from django.db.models import Count, F, QuerySet

from pilot.core.actor import SYSTEM
from pilot.core.times import DAY, day_label
from pilot.cutover.decisions.selectors import visible_decisions
from pilot.cutover.models import Decision
from pilot.runs.automations.selectors import first_run_ns
from pilot.runs.models import Automation

_EPOCH = date(1970, 1, 1)
_LEAST_DAYS = 14
_MOST_DAYS = 26 * 7  # either way from today
_MOST_POINTS = 60


def progress(automations: QuerySet[Automation], today: date) -> list[tuple[str, dict[str, int]]]:
    """Running totals, by day or by week. Only `due` goes on past today."""
    first_days = automations.annotate(day=first_run_ns() / DAY).values_list("day").annotate(n=Count("pk"))
    dues = automations.exclude(due=None).values_list("due").annotate(n=Count("pk"))
    changes = {
        "started": Counter({day: n for day, n in first_days if day is not None}),
        "cut_over": _cutovers(automations),
        "due": Counter({(due - _EPOCH).days: n for due, n in dues}),
    }
    if not (days := [day for by_day in changes.values() for day in by_day]):
        return []
    now = (today - _EPOCH).days
    back, ahead = min(max(now - min(days) + 1, _LEAST_DAYS), _MOST_DAYS), min(max(max(days) - now, 0), _MOST_DAYS)
    step = 1 if back + ahead < _MOST_POINTS else 7
    points = range(now - back - -back % step, now + ahead + step, step)
    columns: list[tuple[str, dict[str, int]]] = [(day_label(day), {}) for day in points]
    for name, by_day in changes.items():
        total, waiting = 0, sorted(by_day.items(), reverse=True)
        for day, (_, totals) in zip(points, columns, strict=True):
            while waiting and waiting[-1][0] <= day:
                total += waiting.pop()[1]
            if bool(by_day) if name == "due" else day <= now:
                totals[name] = total
    return columns


def _cutovers(automations: QuerySet[Automation]) -> Counter[int]:
    """By day, less the rollbacks."""
    taken = visible_decisions(SYSTEM).filter(automation__in=automations, state=Decision.State.APPROVED)
    by_day: Counter[int] = Counter()
    for day, action, n in (
        taken.annotate(day=F("decided_ns") / DAY).values_list("day", "action").annotate(n=Count("pk"))
    ):
        by_day[day] += n if action == Decision.Action.CUT_OVER else -n
    return by_day
