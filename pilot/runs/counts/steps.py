"""Reads how each step of a workflow ended, by the label that its runs reported."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from django.db.models import QuerySet

from pilot.core.records.vocabulary import Side
from pilot.runs.models import ReportedVersion, StepTally
from pilot.versions.models import Workflow

FIRST_FAILURE = StepTally.FIRST_FAILURE
RETRIED = StepTally.RETRIED


@dataclass
class StepCounts:
    counts: Counter[str] = field(default_factory=Counter)  # by status, with first failures and retries beside them
    durations: Counter[int] = field(default_factory=Counter)  # by bin


def runs_by_label(workflow: Workflow, side: Side) -> Counter[str]:
    runs: Counter[str] = Counter()
    for label, count in _reported(workflow, side).order_by("pk").values_list("label", "run_count"):
        runs[label] += count
    return +runs


def step_counts(workflow: Workflow, side: Side) -> dict[tuple[str, str], StepCounts]:
    """By label and StepId."""
    found: defaultdict[tuple[str, str], StepCounts] = defaultdict(StepCounts)
    rows = StepTally.objects.filter(version__in=_reported(workflow, side), n__gt=0)
    for label, step_id, metric, bin_number, n in rows.values_list("version__label", "step_id", "metric", "bin", "n"):
        if metric == StepTally.DURATION:
            found[label, step_id].durations[bin_number] += n
        else:
            found[label, step_id].counts[metric] += n
    return found


def _reported(workflow: Workflow, side: Side) -> QuerySet[ReportedVersion]:
    return ReportedVersion.objects.filter(
        automation__project_id=workflow.project_id, automation__is_sandbox=False, workflow=workflow.ref, side=side
    )
