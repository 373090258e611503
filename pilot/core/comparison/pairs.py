"""What rates count of a run: each side's first result, which no rerun, rule or acceptance can take away."""

from collections.abc import Collection, Sequence
from enum import IntEnum

from pilot.core.comparison.differences import Document, VersionBridge, exact_number, under_new_ids
from pilot.core.comparison.history import SideHistory, tells_more_fully
from pilot.core.comparison.judge import Judge, Report
from pilot.core.comparison.steps import worst_results
from pilot.core.records.vocabulary import Origin

WHOLE_RUN = ""  # no StepId is empty
_LARGEST_NUMBER = 10**100


class Ending(IntEnum):
    NOT_REACHED = 0
    OK = 1
    FAILED = 2


_ENDINGS = {"skipped": Ending.NOT_REACHED.value, "ok": Ending.OK.value}
_FAILED = Ending.FAILED.value


def first_pairs(current: SideHistory, shadow: SideHistory, since_ns: int, judge: Judge) -> list[tuple[Report, Report]]:
    """One for each label of the shadow that has a result from `since_ns` on, oldest first."""
    if not (current.results and shadow.results) or (first := _first(current.results, judge)).is_undated:
        return []
    by_label: dict[str, list[Report]] = {}
    for result in shadow.results:
        if result.observed_ns >= since_ns and result.origin == Origin.POSTED and not result.is_undated:
            by_label.setdefault(result.label, []).append(result)
    return [(first, _first(results, judge)) for results in by_label.values()]


def _first(results: Sequence[Report], judge: Judge) -> Report:
    """In its fullest telling."""
    first = results[0]
    for later in results[1:]:
        if not tells_more_fully(later, first, judge):
            break
        first = later
    return first


def endings_of(current: Report, shadow: Report, judge: Judge, bridge: VersionBridge | None) -> dict[str, int]:
    """For the whole run and each step: the current side's Ending times ten, plus the shadow's."""
    whole = 10 * (_FAILED - judge.is_success(current)) + _FAILED - judge.is_success(shadow)
    if "steps" not in current.document and "steps" not in shadow.document:
        return {WHOLE_RUN: whole}
    had = under_new_ids(_step_endings(current.document), judge.paired(bridge, shadow))
    got = _step_endings(shadow.document)
    return {WHOLE_RUN: whole} | {step_id: 10 * had.get(step_id, 0) + got.get(step_id, 0) for step_id in had | got}


def _step_endings(document: Document) -> dict[str, int]:
    ended = worst_results(document.get("steps", ()))
    return {step_id: _ENDINGS.get(result["status"], _FAILED) for step_id, result in ended.items()}


def numbers_of(current: Report, shadow: Report, keys: Collection[str]) -> dict[str, list[float | None]]:
    """Those of these fields that are a number on either side."""
    sides = [report.document.get("fields", {}) for report in (current, shadow)]
    numbers = {key: [_number(fields.get(key)) for fields in sides] for key in keys}
    return {key: values for key, values in numbers.items() if values != [None, None]}


def _number(value: object) -> float | None:
    number = exact_number(value)
    return float(number) if number is not None and abs(number) < _LARGEST_NUMBER else None
