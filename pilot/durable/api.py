from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from pydantic import Field
from rest_framework.request import Request

from pilot.core.records.vocabulary import Verdict
from pilot.core.roles import Capability
from pilot.core.validation.base import Record
from pilot.durable import selectors, services
from pilot.durable.models import Execution
from pilot.durable.outcomes import Stage, State, Stop, TraceStep
from pilot.durable.requests import Kind
from pilot.durable.schemas import ExecutionQuery, NewExecution
from pilot.web.api import Answer, ApiView, Refusal, Stored, Timestamp, answer, operation, page_of


class ExecutionRow(Answer):
    """The refs are those of the run that it files under, and `run` is that run's id once there is one."""

    id: int
    kind: Kind
    state: State
    project_id: str
    automation_id: str
    run_id: str
    run: int | None
    verdict: Verdict | None = Field(description="The run's. A `completed` workflow may well have found a mismatch.")
    connection: str
    sandbox: bool
    started_by: str | None = Field(description="Null if reports started it.")
    cancelled_by: str | None
    created_at: Timestamp
    started_at: Timestamp | None
    finished_at: Timestamp | None
    stop: Stored[Stop] | None


class ExecutionDetail(ExecutionRow):
    active_step: str | None
    trace: list[Stored[TraceStep]]
    stages: list[Stored[Stage]]
    comparison: dict[str, str] | None


def _filled(model: type[Record], stored: dict[str, Any]) -> Any:
    return {name: stored.get(name, field.default) for name, field in model.model_fields.items()}


def _values(execution: Execution) -> dict[str, Any]:
    stop = execution.progress.get("stop")
    return {
        "id": execution.pk,
        "kind": execution.kind,
        "state": execution.state,
        "project_id": execution.project.ref,
        "automation_id": execution.automation_ref,
        "run_id": execution.run_ref,
        "run": execution.run_id,
        "verdict": execution.run.verdict if execution.run else None,
        "connection": execution.connection,
        "sandbox": execution.is_sandbox,
        "started_by": execution.started_by or None,
        "cancelled_by": execution.cancelled_by or None,
        "created_at": execution.created_ns,
        "started_at": execution.started_ns,
        "finished_at": execution.finished_ns,
        "stop": stop and _filled(Stop, stop),
    }


def _detail(execution: Execution) -> ExecutionDetail:
    progress = execution.progress
    return ExecutionDetail(
        **_values(execution),
        active_step=progress.get("active_step") if execution.is_unfinished else None,
        trace=[_filled(TraceStep, step) for step in progress.get("trace", ())],
        stages=[_filled(Stage, stage) for stage in progress.get("stages", ())],
        comparison=progress.get("comparison", {}).get("fields"),
    )


class Executions(ApiView):
    @operation(Capability.READ, query=ExecutionQuery, answers=page_of(ExecutionRow))
    def get(self, request: Request) -> HttpResponse:
        """List executions of durable workflows, newest first."""
        query = self.query(ExecutionQuery)
        listing = selectors.filter_executions(self.actor, query)
        return self.page(listing, query, lambda rows: (ExecutionRow(**_values(row)) for row in rows))

    @operation(Capability.OPERATE, body=NewExecution, answers={201: ExecutionDetail})
    def post(self, request: Request) -> HttpResponse:
        """Start a workflow. It is `queued` until a worker takes it. 409 if its run has an unfinished execution."""
        return answer(_detail(services.start_execution(self.actor, self.body(NewExecution))), 201)


class OneExecution(ApiView):
    @operation(Capability.READ, answers=ExecutionDetail)
    def get(self, request: Request, pk: int) -> HttpResponse:
        """One execution, with its state, trace and stages."""
        return answer(_detail(get_object_or_404(selectors.executions(self.actor), pk=pk)))


class CancelExecution(ApiView):
    @operation(Capability.OPERATE, answers={200: ExecutionDetail, 409: Refusal})
    def post(self, request: Request, pk: int) -> HttpResponse:
        """Stop an execution before its next step. What a sandbox already did is not undone."""
        executions = selectors.executions(self.actor)
        services.cancel_execution(self.actor, get_object_or_404(executions, pk=pk))
        return answer(_detail(get_object_or_404(executions, pk=pk)))


class RetryExecution(ApiView):
    @operation(Capability.OPERATE, answers={201: ExecutionDetail, 409: Refusal})
    def post(self, request: Request, pk: int) -> HttpResponse:
        """Start the same request again, as a new execution."""
        execution = get_object_or_404(selectors.executions(self.actor), pk=pk)
        return answer(_detail(services.retry_execution(self.actor, execution)), 201)
