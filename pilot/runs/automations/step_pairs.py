"""Proposes pairs for the steps that only one side reports. A StepId is opaque, so names play no part in it."""

import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any, NamedTuple

from pilot.core.comparison.differences import Difference
from pilot.core.validation.leaks import find_leak
from pilot.runs.judging.criteria import read_criteria
from pilot.runs.judging.reports import read_reports
from pilot.runs.judging.rows import bridge_for
from pilot.runs.judging.verdicts import judge_run
from pilot.runs.models import Automation, Run

NEWEST = 200
MOST_STEPS = 100

Outcomes = dict[str, Any]  # by StepId, in the order that they ended


class Proposal(NamedTuple):
    current: str
    together: int  # the runs that have both steps
    alike: int  # those of them in which both ended the same way


@dataclass(frozen=True)
class LoneSteps:
    current: list[str]
    shadow: list[str]
    proposals: dict[str, Proposal]  # by the shadow's id


def may_be_renamed(differences: Iterable[Difference]) -> bool:
    """Whether all that differs is that each side has steps of its own."""
    kinds = {(one.field, one.current is None, one.shadow is None) for one in differences if not one.excused_by}
    return kinds == {("steps", True, False), ("steps", False, True)}


def lone_steps(automation: Automation) -> LoneSteps:
    runs = _lone_by_run(automation)
    current = list(dict.fromkeys(step_id for had, _ in runs for step_id in had))[:MOST_STEPS]
    shadow = list(dict.fromkeys(step_id for _, got in runs for step_id in got))[:MOST_STEPS]
    together, alike, in_place = (Counter[tuple[str, str]]() for _ in range(3))
    seen = Counter[str]()
    for had, got in runs:
        olds, news = [one for one in had if one in current], [one for one in got if one in shadow]
        seen.update([*olds, *news])
        together.update(product(news, olds))
        alike.update((new, old) for new, old in product(news, olds) if got[new] == had[old])
        in_place.update(zip(news, olds, strict=False))

    def likeness(pair: tuple[str, str]) -> tuple[float, int]:
        """Ending alike counts for more than order, which parallel steps do not keep."""
        return alike[pair] / (seen[pair[0]] + seen[pair[1]] - together[pair]), in_place[pair]

    proposals: dict[str, Proposal] = {}
    taken = set()
    for new, old in sorted(alike, key=likeness, reverse=True):
        if new not in proposals and old not in taken and 2 * alike[new, old] >= together[new, old]:
            proposals[new] = Proposal(old, together[new, old], alike[new, old])
            taken.add(old)
    return LoneSteps(current, shadow, proposals)


def _lone_by_run(automation: Automation) -> list[tuple[Outcomes, Outcomes]]:
    """A step that the other side has reported in any of these runs, or that is paired already, is not alone."""
    criteria = read_criteria([automation.pk])[automation.pk]
    newest = Run.objects.filter(automation=automation).order_by("-time_ns").values_list("pk", flat=True)
    now_ns, find_bridge = time.time_ns(), cache(bridge_for)
    reported: tuple[set[str], set[str]] = set(), set()
    found = []
    for reports in read_reports(newest[:NEWEST]).values():
        judged = judge_run(reports, criteria, now_ns, find_bridge)
        for step_ids, report in zip(reported, (judged.current.judged, judged.shadow.judged), strict=True):
            step_ids.update(step["step_id"] for step in (report.document.get("steps", ()) if report else ()))
        found.append([d for d in judged.comparison.differences if d.field == "steps" and d.excused_by != "version"])
    step_map = automation.settings.step_map
    paired = {*step_map, *step_map.values()}
    # An id that an earlier, looser screen let in cannot be saved in a map.
    lone = {step_id for step_id in (reported[0] ^ reported[1]) - paired if not find_leak(step_id)}
    only_current, only_shadow = reported[0] & lone, reported[1] & lone
    return [
        (
            {one.key: one.current for one in differences if one.key and one.key in only_current and one.current},
            {one.key: one.shadow for one in differences if one.key and one.key in only_shadow and one.shadow},
        )
        for differences in found
    ]
