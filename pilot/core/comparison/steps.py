"""How each step of an observation ended, with its retries and its items taken together."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

StepDocument = dict[str, Any]

_WORST_FIRST = ("failed", "blocked", "ok", "skipped")  # a step that skips some items and does the others is ok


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


def worst_of(items: dict[str, StepDocument]) -> StepDocument:
    if len(items) == 1:
        return next(iter(items.values()))
    return min(items.values(), key=_severity)


def _severity(result: StepDocument) -> tuple[int, str]:
    return _WORST_FIRST.index(result["status"]), result.get("failure_category", "")


def step_outcomes(document: dict[str, Any]) -> dict[str, StepOutcome]:
    """By StepId, in the order that each first finished."""
    steps = document.get("steps", ())
    ok_results: dict[str, int] = {}
    for step in steps:
        ok_results[step["step_id"]] = ok_results.get(step["step_id"], 0) + (step["status"] == "ok")
    ended = last_results(steps)
    return {step_id: _outcome(ended[step_id], count) for step_id, count in ok_results.items()}


def _outcome(items: dict[str, StepDocument], ok_results: int) -> StepOutcome:
    worst = worst_of(items)
    ends = dict(Counter(map(_ending, sorted(items.values(), key=_severity)))) if len(items) > 1 else None
    return StepOutcome(worst["status"], worst.get("failure_category", ""), ok_results, ends)


def _ending(result: StepDocument) -> str:
    return f"{result['status']}/{result['failure_category']}" if "failure_category" in result else result["status"]


def outline(document: dict[str, Any]) -> list[tuple[str, str, str | None, str | None]]:
    """All that is compared of each result, as it was sent."""
    return [
        (step["step_id"], step["status"], step.get("failure_category"), step.get("item"))
        for step in document.get("steps", ())
    ]
