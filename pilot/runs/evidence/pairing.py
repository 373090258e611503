"""Looks at the newest runs that one side alone has reported, for why they do not pair."""

from collections import Counter
from dataclasses import dataclass

from pilot.core.pairing import Mismatched, a_day_apart, why_unpaired
from pilot.core.records.vocabulary import Verdict
from pilot.core.times import DAY, HOUR
from pilot.runs.counts.periods import Period
from pilot.runs.models import Automation, Run
from pilot.runs.models.measures import COMPARED, Measure

_LOOKED_AT = 100
_FEWEST_A_DAY_APART = 3
_MOST_NEIGHBOURS = 50


@dataclass(frozen=True)
class Pairing:
    current: list[Run]  # newest first
    shadow: list[Run]
    cause: Mismatched | None


def pairing_of(automation: Automation) -> Pairing:
    current, shadow = (_newest(automation, alone) for alone in (Measure.CURRENT_ONLY, Measure.SHADOW_ONLY))
    cause = why_unpaired([run.ref for run in current], [run.ref for run in shadow])
    return Pairing(
        current, shadow, cause or _by_the_clock(automation) or _under_another_name(automation, current, shadow)
    )


def _newest(automation: Automation, measures: Measure) -> list[Run]:
    found = Period(automation.pk, 0).runs_with(measures, _LOOKED_AT)
    return list(Run.objects.filter(pk__in=[run.id for run in found]).order_by("-time_ns", "-pk"))


def _by_the_clock(automation: Automation) -> Mismatched | None:
    """A nightly job whose ids are a day out pairs all the same, but with the wrong night."""
    runs = _newest(automation, COMPARED)
    gaps = [(run.shadow_ns or 0) - (run.current_ns or 0) for run in runs if run.divergence_id]
    for sign in (1, -1):
        if sum(abs(gap - sign * DAY) < 4 * HOUR for gap in gaps) >= max(0.8 * len(runs), _FEWEST_A_DAY_APART):
            return a_day_apart(shadow_is_later=sign > 0)
    return None


def _under_another_name(automation: Automation, current: list[Run], shadow: list[Run]) -> Mismatched | None:
    if bool(current) == bool(shadow):
        return None
    refs = [run.ref for run in (current or shadow)[:_MOST_NEIGHBOURS]]
    others = Run.objects.filter(ref__in=refs, automation__project_id=automation.project_id).exclude(
        automation=automation
    )
    lacking = others.filter(**{"current_digest" if current else "shadow_digest": None}).exclude(
        verdict=Verdict.UNPAIRED
    )
    # Nightly jobs all have dates for ids, so a neighbour that lost one night is no sign.
    [(name, shared)] = Counter(lacking.values_list("automation__ref", flat=True)).most_common(1) or [("", 0)]
    if shared * 2 > len(refs):
        side = "shadow" if current else "current side"
        advice = "Have both sides report one automation_id. A source's file renames one under `automations`."
        return Mismatched(f"The same run ids have only a {side} under the automation “{name}”.", advice)
    return None
