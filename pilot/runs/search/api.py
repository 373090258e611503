"""GET runs/."""

from typing import Any, Self

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from pydantic import Field, RootModel
from rest_framework.request import Request

from pilot.core.comparison.anomalies import AnomalyKind
from pilot.core.comparison.differences import Excuse
from pilot.core.comparison.reruns import RerunKind
from pilot.core.records import RunnerShadowEvent
from pilot.core.records.reports import Observation
from pilot.core.records.vocabulary import Origin, Side, Verdict
from pilot.core.roles import Capability
from pilot.runs.ingest.selectors import (
    anomalies_of,
    filled_event,
    filled_observation,
    judged_observations,
    listed_events,
)
from pilot.runs.models import Run
from pilot.runs.search.events import oldest_first
from pilot.runs.search.history import RunHistory, history_of_run
from pilot.runs.search.schemas import RunQuery
from pilot.runs.search.selectors import filter_runs, visible_runs
from pilot.web.api import Answer, ApiView, Stored, Timestamp, answer, operation, page_of
from pilot.web.paging import PageQuery


class RunRow(Answer):
    id: int
    project_id: str
    automation_id: str
    run_id: str
    verdict: Verdict
    time: Timestamp
    current_status: str | None
    shadow_status: str | None
    shadow_origin: Origin | None
    divergence: int | None
    tags: dict[str, str]
    waived: bool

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
            "tags": run.tags,
            "waived": run.is_waived,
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
    kind: AnomalyKind | RerunKind
    attempt_count: int
    claim_ids: list[str] = []
    side: Side


class JudgedObservation(Observation):
    origin: Origin


class EarlierObservation(Answer):
    observation: Stored[JudgedObservation]
    corrected: bool = Field(description="A later import has taken its place.")
    differences: list[RunDifference] | None = Field(description="From the other side's last result, if both are final.")


class RefusedSide(Answer):
    side: Side
    rule: str
    received_at: Timestamp


class RunComparison(Answer):
    received_at: Timestamp
    fields: dict[str, str]


class RunDetail(RunRow):
    sandbox: bool
    status_only: bool
    current: Stored[JudgedObservation] | None
    shadow: Stored[JudgedObservation] | None
    differences: list[RunDifference]
    events: list[Stored[RunnerShadowEvent]]
    anomalies: list[RunAnomaly]
    earlier: list[EarlierObservation] = Field(description="Up to 50: results first, and then newest first.")
    refused: list[RefusedSide]
    shadow_comparisons: list[RunComparison]


class RunEvent(RootModel[Stored[RunnerShadowEvent]]):
    pass


def _rerun_anomalies(history: RunHistory) -> list[dict[str, Any]]:
    attempts = {(one.kind, one.side): one.earlier.attempt for one in history.reruns if one.kind}
    return [{"kind": kind, "side": side, "attempt_count": attempt} for (kind, side), attempt in attempts.items()]


class Runs(ApiView):
    @operation(Capability.READ, query=RunQuery, answers=page_of(RunRow))
    def get(self, request: Request) -> HttpResponse:
        """List runs, newest first."""
        query = self.query(RunQuery)
        return self.page(filter_runs(self.actor, query), query, lambda rows: map(RunRow.of, rows))


class OneRun(ApiView):
    @operation(Capability.READ, answers=RunDetail)
    def get(self, request: Request, pk: int) -> HttpResponse:
        """A run with both sides, their differences, and the runner's events."""
        runs = visible_runs(self.actor).prefetch_related("events")  # the anomalies need them too
        run = get_object_or_404(runs, pk=pk)
        sides = {side: filled_observation(found.report) for side, found in judged_observations(run).items()}
        history = history_of_run(run)
        detail = RunDetail.of(
            run,
            sandbox=run.automation.is_sandbox,
            status_only=run.status_only,
            current=sides.get(Side.CURRENT),
            shadow=sides.get(Side.SHADOW),
            differences=[difference._asdict() for difference in run.differences],
            events=[filled_event(event) for event in oldest_first(run.events.all())],
            anomalies=[anomaly._asdict() for anomaly in anomalies_of(run)] + _rerun_anomalies(history),
            earlier=[
                {
                    "observation": filled_observation(one.report),
                    "corrected": one.is_corrected,
                    "differences": None if one.differences is None else [found._asdict() for found in one.differences],
                }
                for one in history.earlier
            ],
            refused=[{"side": one.side, "rule": one.rule, "received_at": one.received_ns} for one in history.refusals],
            shadow_comparisons=[
                {"received_at": stored.observed_ns, "fields": stored.document.get("fields", {})}
                for stored in run.comparisons.order_by("pk")
            ],
        )
        return answer(detail)


class EventsOfRun(ApiView):
    @operation(Capability.READ, query=PageQuery, answers=page_of(RunEvent))
    def get(self, request: Request, pk: int) -> HttpResponse:
        """List the runner's events of a run, newest first."""
        events = listed_events(get_object_or_404(visible_runs(self.actor), pk=pk))
        return self.page(
            events, self.query(PageQuery), lambda rows: map(RunEvent.model_validate, map(filled_event, rows))
        )
