"""What one judged run adds to the step counts and to the marks."""

from functools import lru_cache
from itertools import compress
from typing import NamedTuple

from pydantic_core import from_json

from pilot.core.comparison.judge import Report
from pilot.core.comparison.steps import last_results, worst_of
from pilot.core.records.vocabulary import Origin
from pilot.core.statistics import histogram
from pilot.runs.counts.rates import rate_marks
from pilot.runs.models import MarkKind, SegmentCount, StepTally
from pilot.runs.models.measures import COMPARED, Measure
from pilot.runs.models.runs import decode_differences
from pilot.runs.models.state import RunState

StepItem = tuple[int, str, str, int]  # a reported version, a StepId, a metric and its bin

MARKED_MEASURES = {
    measure.value: measure.column
    for measure in (Measure.ANOMALY, Measure.CURRENT_FAILED, Measure.DERIVED, Measure.REFUSED)
}
NOT_OK_MARKS = {"blocked": MarkKind.STEP_BLOCKED, "failed": MarkKind.STEP_FAILED, "skipped": MarkKind.STEP_SKIPPED}
STEP_MARKS = NOT_OK_MARKS | {
    StepTally.FIRST_FAILURE: MarkKind.STEP_FIRST_FAILURE,
    StepTally.RETRIED: MarkKind.STEP_RETRIED,
}
bin_of = lru_cache(maxsize=8192)(histogram.bin_of)  # whole milliseconds repeat


class Mark(NamedTuple):
    kind: int
    ref: int
    key: str
    earlier_ns: int | None = None


def step_items(version_id: int | None, report: Report | None) -> list[StepItem]:
    """A step with several items counts once, by their worst status and their longest duration."""
    # A derived side's steps are pilot's own, not the workflow's.
    if version_id is None or report is None or "steps" not in report.document or report.origin == Origin.DERIVED:
        return []
    found, has_failed, steps = [], False, report.document["steps"]
    failed_tries = [(step["step_id"], step.get("item", "")) for step in steps if step["status"] == "failed"]
    ended = last_results(steps)
    recovered = {step_id for step_id, item in failed_tries if ended[step_id][item]["status"] == "ok"}
    for step_id, items in ended.items():
        worst = worst_of(items)
        found.append((version_id, step_id, worst["status"], 0))
        longest = worst if len(items) == 1 else max(items.values(), key=lambda item: item.get("duration_ms", -1))
        if "duration_ms" in longest:
            found.append((version_id, step_id, StepTally.DURATION, bin_of(longest["duration_ms"])))
        if worst["status"] == "failed" and not has_failed:
            found.append((version_id, step_id, StepTally.FIRST_FAILURE, 0))
            has_failed = True
        if step_id in recovered and worst["status"] == "ok":
            found.append((version_id, step_id, StepTally.RETRIED, 0))
    return found


@lru_cache(maxsize=1024)
def segment_columns(measures: int) -> list[str]:
    """Those of SegmentCount that such a run adds to."""
    has = Measure(measures)
    is_missing = Measure.MISSING_SHADOW in has and Measure.WAIVED_SHADOW not in has
    return list(compress(SegmentCount.COUNTS, (has & COMPARED, Measure.MISMATCH in has, is_missing)))


def rules_in(run: RunState) -> set[int]:
    if '"rule"' not in run.differences_json:
        return set()
    return {found.rule_id for found in decode_differences(run.differences_json) if found.rule_id}


def marks_of(run: RunState, steps: list[StepItem], rule_ids: set[int]) -> list[Mark]:
    marks = [
        Mark(STEP_MARKS[metric], version, step_id) for version, step_id, metric, _ in steps if metric in STEP_MARKS
    ]
    marks += [Mark(MarkKind.RULE, rule_id, "") for rule_id in rule_ids]
    marks += [Mark(MarkKind.FLAG, run.automation_id, key) for bit, key in MARKED_MEASURES.items() if run.measures & bit]
    if run.rates_json:
        marks += [Mark(*mark) for mark in rate_marks(run.rates_json)]
    if run.marks_json:
        marks += [Mark(kind, run.automation_id, *rest) for kind, *rest in from_json(run.marks_json)]
    return marks
