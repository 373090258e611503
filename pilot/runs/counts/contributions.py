"""What one judged run adds to the counts. The batch adds this for the new state, and subtracts it for the old."""

from functools import lru_cache
from typing import Any

from pilot.core.comparison.judge import Report
from pilot.core.records.vocabulary import COMPARED, Origin
from pilot.core.statistics import histogram
from pilot.runs.models import Kind, StepTally
from pilot.runs.models.runs import decode_differences
from pilot.runs.models.state import RunState

Item = tuple[Kind, int, str]  # a kind, its ref and its key
StepItem = tuple[int, str, str, int]  # a reported version, a StepId, a metric and its bin

# Flags of compared runs.
STATUS_ONLY = "status_only"
CURRENT_FAILED = "current_failed"
DERIVED = "derived"  # the shadow side was not posted
# Flags of any run.
ANOMALY = "anomaly"
CURRENT_ONLY = "current_only"
SHADOW_ONLY = "shadow_only"

MARKED_FLAGS = (CURRENT_FAILED, DERIVED, ANOMALY)
STEP_MARKS = {
    "blocked": Kind.STEP_BLOCKED,
    "failed": Kind.STEP_FAILED,
    "skipped": Kind.STEP_SKIPPED,
    StepTally.FIRST_FAILURE: Kind.STEP_FIRST_FAILURE,
}
_COMPARED = frozenset(COMPARED)
_bin_of = lru_cache(maxsize=8192)(histogram.bin_of)  # whole milliseconds repeat


def run_items(run: RunState) -> list[Item]:
    """Everything that follows from the row alone."""
    items: list[Item] = [(Kind.VERDICT, 0, run.verdict)]
    if run.anomaly_kinds:
        items.append((Kind.FLAG, 0, ANOMALY))
    sides = [(Kind.VERSION, pk, "") for pk in (run.current_version_id, run.shadow_version_id) if pk]
    items += sides
    if len(sides) == 1:
        items.append((Kind.FLAG, 0, CURRENT_ONLY if run.current_version_id else SHADOW_ONLY))
    if run.verdict not in _COMPARED:
        return items

    if run.status_only:
        items.append((Kind.FLAG, 0, STATUS_ONLY))
    if run.current_failed:
        items.append((Kind.FLAG, 0, CURRENT_FAILED))
    if run.shadow_origin != Origin.POSTED:
        items.append((Kind.FLAG, 0, DERIVED))
    if run.current_duration_ms is not None and run.shadow_duration_ms is not None:
        items.append((Kind.DURATION, _bin_of(run.current_duration_ms), "current"))
        items.append((Kind.DURATION, _bin_of(run.shadow_duration_ms), "shadow"))
    if run.divergence_id:
        items.append((Kind.DIVERGENCE, run.divergence_id, run.verdict))
    if '"rule"' in run.differences_json:
        rule_ids = {difference.rule_id for difference in decode_differences(run.differences_json)}
        items += [(Kind.RULE, rule_id, run.verdict) for rule_id in rule_ids if rule_id]
    return items


def step_items(version_id: int | None, report: Report | None) -> list[StepItem]:
    # A derived side's steps are pilot's own, not the workflow's.
    if version_id is None or report is None or "steps" not in report.document or report.origin == Origin.DERIVED:
        return []
    last_results: dict[str, dict[str, Any]] = {}
    for step in report.document["steps"]:
        last_results.pop(step["step_id"], None)  # so that they stand in the order that they ended
        last_results[step["step_id"]] = step
    items, has_failed = [], False
    for step_id, step in last_results.items():
        items.append((version_id, step_id, step["status"], 0))
        if "duration_ms" in step:
            items.append((version_id, step_id, StepTally.DURATION, _bin_of(step["duration_ms"])))
        if step["status"] == "failed" and not has_failed:
            items.append((version_id, step_id, StepTally.FIRST_FAILURE, 0))
            has_failed = True
    return items


def proven_steps(run: RunState, shadow_steps: list[StepItem]) -> list[Item]:
    if run.verdict not in _COMPARED:
        return []
    return [(Kind.STEP_OK, version, step_id) for version, step_id, metric, _ in shadow_steps if metric == "ok"]


def marks(run: RunState, items: list[Item], steps: list[StepItem]) -> list[Item]:
    """A flag's mark has the automation as its ref, and a rule's has no key."""
    found = [(STEP_MARKS[metric], version, step_id) for version, step_id, metric, _ in steps if metric in STEP_MARKS]
    for kind, ref, key in items:
        if kind is Kind.RULE:
            found.append((kind, ref, ""))
        elif kind is Kind.FLAG and key in MARKED_FLAGS:
            found.append((kind, run.automation_id, key))
    return found
