"""What one judged run adds to the step counts and to the marks."""

from functools import lru_cache
from itertools import compress

from pydantic_core import from_json

from pilot.core.comparison.judge import Report
from pilot.core.comparison.steps import StepDocument, last_results, worst_results
from pilot.core.records.vocabulary import Origin
from pilot.core.statistics import histogram
from pilot.runs.counts.rates import rate_marks
from pilot.runs.models import MarkKind, SegmentCount, StepTally
from pilot.runs.models.measures import COMPARED, Measure
from pilot.runs.models.runs import decode_differences
from pilot.runs.models.state import RunState

StepItem = tuple[int, str, str, int]  # a reported version, a StepId, a metric and its bin
Mark = tuple[int, int, str, int | None]  # a RunMark's kind, ref, key and earlier_ns

MARKED_MEASURES = {
    measure.value: measure.column
    for measure in (Measure.ANOMALY, Measure.CURRENT_FAILED, Measure.DERIVED, Measure.REFUSED)
}
NOT_OK_MARKS = {"blocked": MarkKind.STEP_BLOCKED, "failed": MarkKind.STEP_FAILED, "skipped": MarkKind.STEP_SKIPPED}
STEP_MARKS = NOT_OK_MARKS | {
    StepTally.FIRST_FAILURE: MarkKind.STEP_FIRST_FAILURE,
    StepTally.RETRIED: MarkKind.STEP_RETRIED,
}
_DURATION = StepTally.DURATION
_ANY_MARKED = sum(MARKED_MEASURES)
bin_of = lru_cache(maxsize=8192)(histogram.bin_of)  # whole milliseconds repeat


def step_items(version_id: int | None, report: Report | None) -> list[StepItem]:
    """A step with several items counts once, by their worst status and their longest duration."""
    # A derived side's steps are pilot's own, not the workflow's.
    if version_id is None or report is None or "steps" not in report.document or report.origin == Origin.DERIVED:
        return []
    steps = report.document["steps"]
    ended = worst_results(steps)
    longest = steps if len(ended) == len(steps) else _longest_items(steps)
    found = [(version_id, step_id, result["status"], 0) for step_id, result in ended.items()]
    found += [(version_id, s["step_id"], _DURATION, bin_of(s["duration_ms"])) for s in longest if "duration_ms" in s]
    if failed_tries := [(step["step_id"], step.get("item", "")) for step in steps if step["status"] == "failed"]:
        last = last_results(steps)
        recovered = dict.fromkeys(step_id for step_id, item in failed_tries if last[step_id][item]["status"] == "ok")
        failed = [step_id for step_id, result in ended.items() if result["status"] == "failed"]
        found += [(version_id, step_id, StepTally.FIRST_FAILURE, 0) for step_id in failed[:1]]
        found += [(version_id, one, StepTally.RETRIED, 0) for one in recovered if ended[one]["status"] == "ok"]
    return found


def _longest_items(steps: list[StepDocument]) -> list[StepDocument]:
    return [max(items.values(), key=lambda item: item.get("duration_ms", -1)) for items in last_results(steps).values()]


@lru_cache(maxsize=1024)
def segment_columns(measures: int) -> list[str]:
    """Those of SegmentCount that such a run adds to."""
    has = Measure(measures)
    is_missing = Measure.MISSING_SHADOW in has and Measure.WAIVED_SHADOW not in has
    return list(compress(SegmentCount.COUNTS, (has & COMPARED, Measure.MISMATCH in has, is_missing)))


def rules_in(differences_json: str) -> set[int]:
    if '"rule"' not in differences_json:
        return set()
    return {found.rule_id for found in decode_differences(differences_json) if found.rule_id}


def marks_of(run: RunState, steps: list[StepItem]) -> list[Mark]:
    marks: list[Mark] = [
        (STEP_MARKS[metric], version, step_id, None) for version, step_id, metric, _ in steps if metric in STEP_MARKS
    ]
    if run.differences_json:
        marks += [(MarkKind.RULE, rule_id, "", None) for rule_id in rules_in(run.differences_json)]
    if run.measures & _ANY_MARKED:
        flags = [key for bit, key in MARKED_MEASURES.items() if run.measures & bit]
        marks += [(MarkKind.FLAG, run.automation_id, key, None) for key in flags]
    if run.rates_json:
        marks += rate_marks(run.rates_json)
    if run.marks_json:
        marks += [(kind, run.automation_id, key, earlier_ns) for kind, key, earlier_ns in from_json(run.marks_json)]
    return marks
