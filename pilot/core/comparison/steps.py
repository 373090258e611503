"""How each step of an observation ended, with its retries and its items taken together."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from pilot.core.validation.values import MAX_STEPS

StepDocument = dict[str, Any]

_WORST_FIRST = ("failed", "blocked", "ok", "skipped")  # a step that skips some items and does the others is ok
_FOLDED = re.compile(r"folded:\d+:items:([1-9]\d{0,8}):ok:(\d{1,9})", re.ASCII)


class StepOutcome(NamedTuple):
    """A step's last result, and how often it ended ok. A retry changes neither; doing it twice changes the count.

    A step with several items has their worst status, and `items` says how many ended in each `STATUS[/CATEGORY]`.
    """

    status: str
    failure_category: str
    ok_results: int
    items: dict[str, int] | None = None

    @property
    def repeats(self) -> int:
        """The ok results that were not an item's last."""
        last_ok = sum(n for end, n in self.items.items() if end.partition("/")[0] == "ok") if self.items else None
        return self.ok_results - ((self.status == "ok") if last_ok is None else last_ok)

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if value is not None}


def last_results(steps: Iterable[StepDocument]) -> dict[str, dict[str, StepDocument]]:
    """By StepId and item. Steps stand in the order that they ended."""
    found: dict[str, dict[str, StepDocument]] = {}
    for step in steps:
        items = found[step["step_id"]] = found.pop(step["step_id"], {})
        items[step.get("item", "")] = step
    return found


def worst_results(steps: Sequence[StepDocument]) -> dict[str, StepDocument]:
    """By StepId, in the order that they ended: the worst of its items' last results."""
    by_id = {step["step_id"]: step for step in steps}
    if len(by_id) == len(steps):  # nearly always
        return by_id
    return {step_id: worst_of(items) for step_id, items in last_results(steps).items()}


def worst_of(items: dict[str, StepDocument]) -> StepDocument:
    return min(items.values(), key=_severity)


def _severity(result: StepDocument) -> tuple[int, str]:
    return _WORST_FIRST.index(result["status"]), result.get("failure_category", "")


def step_outcomes(document: dict[str, Any]) -> dict[str, StepOutcome]:
    """By StepId, in the order that each first finished."""
    steps = document.get("steps", ())
    ok_results: dict[str, int] = {}
    for step in steps:
        ok_results[step["step_id"]] = ok_results.get(step["step_id"], 0) + _stands_for(step)[1]
    ended = last_results(steps)
    return {step_id: _outcome(ended[step_id], count) for step_id, count in ok_results.items()}


def _outcome(items: dict[str, StepDocument], ok_results: int) -> StepOutcome:
    worst = worst_of(items)
    ends: Counter[str] | None = None
    if len(items) > 1 or _stands_for(worst)[0] > 1:
        ends = Counter()
        for result in sorted(items.values(), key=_severity):
            ends[_ending(result)] += _stands_for(result)[0]
    return StepOutcome(worst["status"], worst.get("failure_category", ""), ok_results, dict(ends) if ends else None)


def _stands_for(result: StepDocument) -> tuple[int, int]:
    """How many items, and how many ok results."""
    if "item" in result and (folded := _FOLDED.fullmatch(result["item"])):
        return int(folded[1]), int(folded[2])
    return 1, int(result["status"] == "ok")


def folded_to_fit(steps: list[StepDocument]) -> list[StepDocument]:
    """Of more results than an observation holds, one for each way that a step's items ended, with the same outcomes.

    Its `item` says how many it stands for. It has their longest duration, and their last time.
    """
    if len(steps) <= MAX_STEPS:
        return steps
    ended = last_results(steps)
    groups: dict[tuple[str, str], list[StepDocument]] = {}
    for step in steps:
        key = step["step_id"], _ending(ended[step["step_id"]][step.get("item", "")])
        groups[key] = groups.pop(key, [])
        groups[key].append(step)
    return [_folded(place, group) if len(group) > 1 else group[0] for place, group in enumerate(groups.values())]


def _folded(place: int, results: list[StepDocument]) -> StepDocument:
    items, ok = len({one.get("item", "") for one in results}), sum(one["status"] == "ok" for one in results)
    longest = max((one["duration_ms"] for one in results if one.get("duration_ms") is not None), default=None)
    return results[-1] | {"item": f"folded:{place}:items:{items}:ok:{ok}", "duration_ms": longest}


def _ending(result: StepDocument) -> str:
    return f"{result['status']}/{result['failure_category']}" if "failure_category" in result else result["status"]


def outline(document: dict[str, Any]) -> list[tuple[str, str, str | None, str | None]]:
    """All that is compared of each result, as it was sent."""
    return [
        (step["step_id"], step["status"], step.get("failure_category"), step.get("item"))
        for step in document.get("steps", ())
    ]
