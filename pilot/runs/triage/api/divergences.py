from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from pydantic import Field
from rest_framework.request import Request

from pilot.core.roles import Capability
from pilot.runs.models import Divergence
from pilot.runs.triage import selectors, services
from pilot.runs.triage.explaining import deltas_of, finding
from pilot.runs.triage.revisions import revision_of_divergence
from pilot.runs.triage.schemas import DivergenceDecision, DivergenceQuery, State
from pilot.runs.triage.summaries import Summary, summarize
from pilot.web.api import Answer, ApiView, Timestamp, answer, operation, page_of


class DivergenceCause(Answer):
    """`current` and `shadow` are given for a status or a failure category."""

    field: str
    key: str | None
    current: str | None = None
    shadow: str | None = None


class DivergenceDay(Answer):
    day: str
    mismatch: int
    excused: int


class TagExplanation(Answer):
    """`share` is among the divergence's runs, and `baseline_share` among the other compared ones."""

    key: str
    value: str
    runs: int
    share: float
    baseline_share: float


class FieldDeltas(Answer):
    """The shadow's value less the current side's, over the divergence's newest 1,000 runs."""

    key: str
    runs: int
    min: int | float
    median: int | float
    max: int | float
    higher: int
    lower: int


class DivergenceRow(Answer):
    id: int
    project_id: str
    automation_id: str
    state: State
    count: int
    cause: list[DivergenceCause]
    overflow: bool = Field(description="The group that an automation's causes share past the first 1,000.")
    first_step: str | None = Field(description="The StepId that diverged first in its newest run.")
    first_seen: Timestamp | None
    last_seen: Timestamp | None
    newest_run: int | None = Field(description="A run's id. `runs/?divergence=ID` lists them all.")
    recurrences: int
    reason: str | None = Field(description="Of the last decision, as are the next two.")
    decided_by: str | None
    decided_at: Timestamp | None
    revision: str
    trend: list[DivergenceDay] = Field(description="The last 14 days in UTC, oldest first.")
    explained_by: list[TagExplanation] = Field(description="Tags that stand out beyond chance, strongest first.")


class DivergenceDetail(DivergenceRow):
    deltas: list[FieldDeltas]
    finding: str | None


def _rows(divergences: list[Divergence]) -> list[DivergenceRow]:
    return [_row(summary) for summary in summarize(divergences)]


def _detail(divergence: Divergence) -> DivergenceDetail:
    [summary], deltas = summarize([divergence]), deltas_of(divergence)
    return DivergenceDetail.model_validate(
        dict(_row(summary))
        | {
            "deltas": [{"key": one.key, **one.figures} for one in deltas],
            "finding": finding(summary.explained_by, deltas) or None,
        }
    )


def _row(summary: Summary) -> DivergenceRow:
    divergence = summary.divergence
    return DivergenceRow.model_validate(
        {
            "id": divergence.pk,
            "project_id": divergence.automation.project.ref,
            "automation_id": divergence.automation.ref,
            "state": divergence.state,
            "count": divergence.count,
            "cause": divergence.cause,
            "overflow": summary.is_overflow,
            "first_step": summary.first_step,
            "first_seen": summary.first_ns,
            "last_seen": summary.last_ns,
            "newest_run": summary.newest_run_id,
            "recurrences": divergence.recurrences,
            "reason": divergence.reason or None,
            "decided_by": divergence.decided_by or None,
            "decided_at": divergence.decided_ns,
            "revision": revision_of_divergence(divergence),
            "explained_by": [
                {key: getattr(tag, key) for key in TagExplanation.model_fields} for tag in summary.explained_by
            ],
            "trend": [{"day": day, **counts} for day, counts in summary.trend],
        }
    )


class Divergences(ApiView):
    @operation(Capability.READ, query=DivergenceQuery, answers=page_of(DivergenceRow))
    def get(self, request: Request) -> HttpResponse:
        """List mismatches grouped by cause, largest first."""
        query = self.query(DivergenceQuery)
        return self.page(selectors.filter_divergences(self.actor, query), query, _rows)


class OneDivergence(ApiView):
    @operation(Capability.READ, answers=DivergenceDetail)
    def get(self, request: Request, pk: int) -> HttpResponse:
        """One divergence, also after its last run has left it."""
        return answer(_detail(get_object_or_404(selectors.visible_divergences(self.actor), pk=pk)))


class FixDivergence(ApiView):
    @operation(Capability.OPERATE, body=DivergenceDecision, answers=DivergenceRow)
    def post(self, request: Request, pk: int) -> HttpResponse:
        """Mark it fixed. Its runs stay mismatches, and a later run with this cause opens it again."""
        divergence = get_object_or_404(selectors.visible_divergences(self.actor), pk=pk)
        services.fix_divergence(self.actor, divergence, self.body(DivergenceDecision))
        return answer(_rows([divergence])[0])


class AcceptDivergence(ApiView):
    @operation(Capability.APPROVE, body=DivergenceDecision, answers=DivergenceRow)
    def post(self, request: Request, pk: int) -> HttpResponse:
        """Excuse its runs so far, or those of `revision`. Any other run opens it again; a lasting excuse is a rule."""
        divergence = get_object_or_404(selectors.visible_divergences(self.actor), pk=pk)
        services.accept_divergence(self.actor, divergence, self.body(DivergenceDecision))
        return answer(_rows([divergence])[0])
