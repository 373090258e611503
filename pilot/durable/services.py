"""Starts, cancels and forgets executions. Only rows are written here; a worker hands them to the engine."""

import time
import uuid
from collections.abc import Collection

from django.conf import settings
from django.db.models import Max, QuerySet

from pilot.access.models import Project
from pilot.access.services.projects import ensure_project, lock_projects
from pilot.audit import services as audit
from pilot.core.actor import Actor
from pilot.core.errors import ConflictError, RefusedError
from pilot.core.records import validate_failure_category
from pilot.core.records.keys import run_key
from pilot.core.roles import Capability
from pilot.core.settings import resolved
from pilot.durable.adapters.connections import check_request
from pilot.durable.models import Execution
from pilot.durable.outcomes import UNFINISHED, Progress, State, Stop
from pilot.durable.requests import POSTED, ChainShadowRequest, Request, TestExecutionRequest, in_sandbox
from pilot.durable.schemas import NewExecution
from pilot.durable.selectors import connection_permissions
from pilot.intake.selectors import has_intake
from pilot.jobs.kinds import FORGET_HISTORY, ForgetHistory
from pilot.jobs.services import enqueue
from pilot.runs.automations.selectors import automations_named
from pilot.runs.ingest.selectors import find_run
from pilot.runs.judging.locks import lock_automation
from pilot.storage import bulk
from pilot.storage.transactions import delete_in_batches, write_transaction

_BATCH = 500
_BROKE = Progress(
    stop=Stop(
        step="engine",
        reason="The workflow ended without an outcome",
        next_action="The worker's log names the place. Retry once that is mended.",
    )
).model_dump_json(exclude_defaults=True)


def start_execution(actor: Actor, new: NewExecution) -> Execution:
    actor.require(Capability.OPERATE, new.project_ref)
    _require_enabled()
    return _start(actor, new.request(connection_permissions()))


def retry_execution(actor: Actor, execution: Execution) -> Execution:
    """The same request as a new execution. The old one keeps its trace."""
    actor.require(Capability.OPERATE, execution.project.ref)
    _require_enabled()
    return _start(actor, execution.request, retry_of=execution.pk)


def cancel_execution(actor: Actor, execution: Execution) -> None:
    """One that has begun stops before its next step, and still writes its comparison."""
    actor.require(Capability.OPERATE, execution.project.ref)
    now = time.time_ns()
    with write_transaction():
        unfinished = Execution.objects.filter(pk=execution.pk, state__in=UNFINISHED)
        if not unfinished.update(state=State.CANCELLED, cancelled_by=actor.name, finished_ns=now):
            raise ConflictError("already_finished", "this execution has ended")
        _audit(actor, "execution.cancel", execution)


def forget_runs(run_pks: Collection[int]) -> None:
    """Drops the executions of runs that are removed, and has a worker drop their history from the engine."""
    pks = list(run_pks)
    for start in range(0, len(pks), _BATCH):
        with write_transaction():
            gone = bulk.select(
                "DELETE FROM durable_execution WHERE run_id IN ({}) RETURNING workflow_id", pks[start : start + _BATCH]
            )
            if gone:
                enqueue(FORGET_HISTORY, ForgetHistory(workflow_ids=[workflow_id for (workflow_id,) in gone]))


def mark_broken(executions: QuerySet[Execution]) -> None:
    """Fails those that are unfinished, as no workflow will ever end them."""
    executions.filter(state__in=UNFINISHED).update(state=State.FAILED, progress_json=_BROKE, finished_ns=time.time_ns())


def _require_enabled() -> None:
    if not settings.PILOT.durable_enabled:
        raise ConflictError("durable_disabled", "durable workflows are off; see PILOT_DURABLE_ENABLED")


def _start(actor: Actor, request: Request, **details: int) -> Execution:
    permissions = connection_permissions()
    check_request(request, permissions)
    is_sandbox = permissions[request.connection].sandbox
    target = in_sandbox(request.run) if is_sandbox and not isinstance(request, ChainShadowRequest) else request.run
    with write_transaction():
        project = ensure_project(request.project_id)
        _check_subject(request, project)
        lock_projects([project.pk])  # so that a double click starts one execution
        automation = automations_named([project.pk], [target.automation_id]).first()
        if automation:
            automation = lock_automation(automation.pk)  # reports number their executions under this lock
        earlier = Execution.objects.filter(project=project, automation_ref=target.automation_id, run_ref=target.run_id)
        if earlier.filter(state__in=UNFINISHED).exists():
            raise ConflictError("already_running", "this run has an unfinished execution; wait for it, or cancel it")
        source = (automation.settings if automation else resolved(project.defaults)).shadow_source
        execution = Execution.objects.create(
            project=project,
            kind=request.kind,
            connection=request.connection,
            workflow_id=f"{request.kind}-{uuid.uuid4().hex}",
            request_json=request.model_dump_json(exclude_defaults=True),
            automation_ref=target.automation_id,
            run_ref=target.run_id,
            run=find_run(run_key(target)),
            is_sandbox=is_sandbox,
            # Where the shadow is posted, a derived side would hide that the new system never reported.
            files_sides=is_sandbox or source == "durable",
            revision=(earlier.aggregate(last=Max("revision"))["last"] or 0) + 1,
            started_by=actor.name,
        )
        _audit(actor, "execution.start", execution, **details)
    return execution


def _audit(actor: Actor, action: str, execution: Execution, **details: int) -> None:
    audit.record(
        actor,
        action,
        f"execution:{execution.pk}",
        project=execution.project.ref,
        automation=execution.automation_ref,
        kind=execution.kind,
        connection=execution.connection,
        run_id=execution.run_ref,
        **details,
    )


def _check_subject(request: Request, project: Project) -> None:
    if isinstance(request, ChainShadowRequest):
        if not has_intake(project.pk, request.input_ref):
            raise RefusedError("unknown_intake", "is not an intake of this project; record it first", "input_ref")
    elif isinstance(request, TestExecutionRequest):
        category = request.outcome.failure_category
        validate_failure_category(category, project.failure_categories, "outcome.failure_category")
    elif request.connection == POSTED:
        run = find_run(run_key(request.run))
        if run is None or run.current_digest is None:
            raise RefusedError("unknown_run", "has no current side yet, so there is nothing to observe", "run_id")
        if run.automation.is_sandbox:
            raise RefusedError("sandbox_run", "is a sandbox run, whose sides its own workflow wrote", "run_id")


def prune_runless_executions(cutoff: int, project_ref: str | None, *, dry_run: bool) -> int:
    executions = Execution.objects.filter(run=None, finished_ns__lt=cutoff)
    executions = executions.filter(project__ref=project_ref) if project_ref else executions
    return executions.count() if dry_run else delete_in_batches(executions)
