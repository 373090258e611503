"""Starts, cancels and forgets executions. Only rows are written here; a worker hands them to the engine."""

import time
import uuid
from collections.abc import Collection

from django.conf import settings
from django.db.models import Max

from pilot.access.models import Project
from pilot.access.services.projects import ensure_project
from pilot.core.actor import Actor
from pilot.core.errors import ConflictError, RefusedError
from pilot.core.records import validate_failure_category
from pilot.core.roles import Capability
from pilot.core.settings import resolved
from pilot.durable.connections import check_request
from pilot.durable.journal import run_key
from pilot.durable.models import Execution
from pilot.durable.orders import NewExecution
from pilot.durable.outcomes import UNFINISHED, State
from pilot.durable.requests import POSTED, ChainShadowRequest, Request, TestExecutionRequest, in_sandbox
from pilot.durable.selectors import connection_terms, find_run
from pilot.intake.models import Intake
from pilot.jobs.services import enqueue
from pilot.runs.models import Automation
from pilot.storage import bulk
from pilot.storage.transactions import delete_in_batches, write_transaction

__all__ = ["cancel_execution", "forget_runs", "retry_execution", "start_execution"]

_BATCH = 500


def start_execution(actor: Actor, order: NewExecution) -> Execution:
    actor.require(Capability.OPERATE, order.project_ref)
    _require_enabled()
    return _start(actor, order.request(connection_terms()))


def retry_execution(actor: Actor, execution: Execution) -> Execution:
    """The same request as a new execution. The old one keeps its trace."""
    actor.require(Capability.OPERATE, execution.project.ref)
    _require_enabled()
    return _start(actor, execution.request)


def cancel_execution(actor: Actor, execution: Execution) -> None:
    """One that has begun stops before its next step, and still writes its comparison."""
    actor.require(Capability.OPERATE, execution.project.ref)
    now = time.time_ns()
    with write_transaction():
        unfinished = Execution.objects.filter(pk=execution.pk, state__in=UNFINISHED)
        if not unfinished.update(state=State.CANCELLED, cancelled_by=actor.name, finished_ns=now):
            raise ConflictError("already_finished", "this execution has ended")


def forget_runs(run_pks: Collection[int]) -> None:
    """For retention: drops the executions of these runs, and has a worker drop their history from the engine."""
    pks = list(run_pks)
    for start in range(0, len(pks), _BATCH):
        with write_transaction():
            gone = bulk.select(
                "DELETE FROM durable_execution WHERE run_id IN ({}) RETURNING workflow_id", pks[start : start + _BATCH]
            )
            if gone:
                enqueue("durable.forget", {"workflow_ids": [workflow_id for (workflow_id,) in gone]})


def _require_enabled() -> None:
    if not settings.PILOT.durable_enabled:
        raise ConflictError("durable_disabled", "durable workflows are off; see PILOT_DURABLE_ENABLED")


def _start(actor: Actor, request: Request) -> Execution:
    terms = connection_terms()
    check_request(request, terms)
    is_sandbox = terms[request.connection].sandbox
    target = in_sandbox(request.run) if is_sandbox and not isinstance(request, ChainShadowRequest) else request.run
    with write_transaction():
        project = ensure_project(request.project_id)
        _check_subject(request, project)
        bulk.lock_rows(Project, [project.pk])  # so that a double click starts one execution
        automation = Automation.objects.filter(project=project, ref=target.automation_id).first()
        if automation:
            bulk.lock_rows(Automation, [automation.pk])  # reports number their executions under this lock
        earlier = Execution.objects.filter(project=project, automation_ref=target.automation_id, run_ref=target.run_id)
        if earlier.filter(state__in=UNFINISHED).exists():
            raise ConflictError("already_running", "this run has an unfinished execution; wait for it, or cancel it")
        source = (automation.settings if automation else resolved(project.defaults)).shadow_source
        return Execution.objects.create(
            project=project,
            kind=request.kind,
            connection=request.connection,
            workflow_id=f"{request.kind}-{uuid.uuid4().hex}",
            request_json=request.model_dump_json(exclude_defaults=True),
            automation_ref=target.automation_id,
            run_ref=target.run_id,
            run=find_run(*run_key(target)),
            is_sandbox=is_sandbox,
            # Where the shadow is posted, a derived side would hide that the new system never reported.
            files_sides=is_sandbox or source == "durable",
            revision=(earlier.aggregate(last=Max("revision"))["last"] or 0) + 1,
            started_by=actor.name,
        )


def _check_subject(request: Request, project: Project) -> None:
    if isinstance(request, ChainShadowRequest):
        if not Intake.objects.filter(project=project, input_ref=request.input_ref).exists():
            raise RefusedError("unknown_intake", "is not an intake of this project; record it first", "input_ref")
    elif isinstance(request, TestExecutionRequest):
        category = request.outcome.failure_category
        validate_failure_category(category, project.failure_categories, "outcome.failure_category")
    elif request.connection == POSTED:
        run = find_run(*run_key(request.run))
        if run is None or run.current_digest is None:
            raise RefusedError("unknown_run", "has no current side yet, so there is nothing to observe", "run_id")
        if run.automation.is_sandbox:
            raise RefusedError("sandbox_run", "is a sandbox run, whose sides its own workflow wrote", "run_id")


def prune_runless_executions(cutoff: int, project_ref: str | None, *, dry_run: bool) -> int:
    executions = Execution.objects.filter(run=None, finished_ns__lt=cutoff)
    executions = executions.filter(project__ref=project_ref) if project_ref else executions
    return executions.count() if dry_run else delete_in_batches(executions)
