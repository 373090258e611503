"""GET workflows/{id}/steps/."""

from typing import Any, Self

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from pydantic import Field
from rest_framework.request import Request

from pilot.core.records.vocabulary import ActivityStatus, Side
from pilot.core.roles import Capability
from pilot.core.statistics.worsening import Way
from pilot.overview.schemas import CreditQuery
from pilot.overview.selectors.credit import UNLABELLED, Results, StepCredit, step_credit
from pilot.versions import selectors
from pilot.web.api import Answer, ApiView, answer, operation


class StepResults(Answer):
    step_id: str
    runs: int
    ok: int
    blocked: int
    failed: int
    skipped: int
    first_failures: int
    retried: int = Field(description="Runs in which it ended ok after a failed try.")
    failure_rate: float | None
    p50_ms: float | None
    p95_ms: float | None

    @classmethod
    def of(cls, step_id: str, results: Results, **more: Any) -> Self:
        names = ("runs", "first_failures", "retried", "failure_rate", "p50_ms", "p95_ms")
        figures = {name: getattr(results, name) for name in names}
        return cls(
            step_id=step_id, **{status.value: results.counts[status] for status in ActivityStatus}, **figures, **more
        )


class StepInVersion(StepResults):
    rose_since: str | None = Field(description="The version since which its failure rate rose beyond chance.")


class StepCreditRow(StepResults):
    versions: list[str] = Field(description="The labels of the versions that have this step, oldest first.")
    by_version: dict[str, StepInVersion] = Field(description='By label; "" holds the runs that reported none.')
    worse: list[Way] = Field(description="How the newest version that ran it is worse than an earlier one.")
    worse_than: dict[Way, str] = Field(description="For each of those, the earlier version's label.")


class StepCreditList(Answer):
    next: None = None
    previous: None = None
    side: Side
    results: list[StepCreditRow]
    unrecorded_versions: dict[str, int] = Field(description="Runs that are credited once their label is recorded.")


def _credit_row(step: StepCredit) -> StepCreditRow:
    cells = [(label, step_id, step.in_version(label)) for label, step_id in step.history.ids.items()]
    if step.unlabelled.runs:
        cells.append((UNLABELLED, step.history.step_id, step.unlabelled))
    by_version = {
        label: StepInVersion.of(step_id, results, rose_since=results.rose_since) for label, step_id, results in cells
    }
    more = {"versions": list(step.history.ids), "by_version": by_version}
    return StepCreditRow.of(step.history.step_id, step.total, **more, worse=list(step.worse), worse_than=step.worse)


class WorkflowSteps(ApiView):
    @operation(Capability.READ, query=CreditQuery, answers=StepCreditList)
    def get(self, request: Request, pk: int) -> HttpResponse:
        """Step credit, unpaged: each run's last result for a step, over all versions, under the step's newest id."""
        side = self.query(CreditQuery).side
        credit = step_credit(get_object_or_404(selectors.visible_workflows(self.actor), pk=pk), side)
        rows = [_credit_row(step) for step in credit.steps]
        return answer(StepCreditList(side=side, results=rows, unrecorded_versions=credit.unrecorded))
