"""GET runs/."""

from typing import Any, Self

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from rest_framework.request import Request

from pilot.core.anomalies import AnomalyKind
from pilot.core.differences import Excuse
from pilot.core.records import RunnerShadowEvent
from pilot.core.reports import Observation
from pilot.core.roles import Capability
from pilot.core.vocabulary import Origin, Side, Verdict
from pilot.runs import selectors
from pilot.runs.filters import RunFilter, filter_runs
from pilot.runs.models import Run
from pilot.web.api import Answer, ApiView, Stamp, Stored, answer, operation, page_of
from pilot.web.paging import PageQuery


class RunQuery(PageQuery, RunFilter):
    pass


class RunRow(Answer):
    id: int
    project_id: str
    automation_id: str
    run_id: str
    verdict: Verdict
    time: Stamp
    current_status: str | None
    shadow_status: str | None
    shadow_origin: Origin | None
    divergence: int | None

    @classmethod
    def of(cls, run: Run, **more: Any) -> Self:
        row = {
            "id": run.pk,
            "project_id": run.automation.project.ref,
            "automation_id": run.automation.ref,
            "run_id": run.ref,
            "verdict": run.verdict,
            "time": run.time_ns,
            "current_status": run.current_status or None,
            "shadow_status": run.shadow_status or None,
            "shadow_origin": run.shadow_origin or None,
            "divergence": run.divergence_id,
        }
        return cls.model_validate(row | more)


class RunDifference(Answer):
    field: str
    key: str | None
    current: Any
    shadow: Any
    excused_by: Excuse | None
    rule_id: int | None


class RunAnomaly(Answer):
    kind: AnomalyKind
    attempt_count: int
    claim_ids: list[str]


class JudgedObservation(Observation):
    origin: Origin


class RunComparison(Answer):
    received_at: Stamp
    fields: dict[str, str]


class RunDetail(RunRow):
    sandbox: bool
    status_only: bool
    current: Stored[JudgedObservation] | None
    shadow: Stored[JudgedObservation] | None
    differences: list[RunDifference]
    events: list[Stored[RunnerShadowEvent]]
    anomalies: list[RunAnomaly]
    shadow_comparisons: list[RunComparison]


class Runs(ApiView):
    @operation(Capability.READ, query=RunQuery, answers=page_of(RunRow))
    def get(self, request: Request) -> HttpResponse:
        """List runs, newest first."""
        query = self.query(RunQuery)
        return self.page(filter_runs(self.actor, query), query, RunRow.of)


class OneRun(ApiView):
    @operation(Capability.READ, answers=RunDetail)
    def get(self, request: Request, pk: int) -> HttpResponse:
        """A run with both sides, their differences, and the runner's events."""
        run = get_object_or_404(selectors.runs(self.actor), pk=pk)
        sides = {
            side: selectors.filled_observation(found) for side, found in selectors.judged_observations(run).items()
        }
        events = selectors.events_of(run)
        detail = RunDetail.of(
            run,
            sandbox=run.automation.is_sandbox,
            status_only=run.status_only,
            current=sides.get(Side.CURRENT),
            shadow=sides.get(Side.SHADOW),
            differences=[difference._asdict() for difference in run.differences],
            events=[selectors.filled_event(event) for event in events],
            anomalies=[anomaly._asdict() for anomaly in selectors.anomalies_of(run, events)],
            shadow_comparisons=[
                {"received_at": stored.observed_ns, "fields": stored.document.get("fields", {})}
                for stored in run.comparisons.order_by("pk")
            ],
        )
        return answer(detail)
