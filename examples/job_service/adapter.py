"""The ports as a Python class that works on the service's file: a model for an adapter of your own.

PILOT_CONNECTIONS='{"jobs": {"adapter": "job_service.adapter.JobServiceAdapter", "options": {"db": "jobs.db"}}}'
"""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic_core import to_jsonable_python

from pilot.core.records import (
    DurableAttemptOutcome,
    DurableRunSnapshot,
    RunnerShadowEvent,
    SafeAutomationRunRef,
    SafeChainStagePlan,
    SafeStageCompileOutcome,
    SafeStageSnapshot,
    SafeTaskSnapshot,
    SafeWorkflowStageRef,
    SafeWorkTaskRef,
)
from pilot.durable import Fault, PortError

from .routes import ROUTES
from .store import Json, ServiceError, Store


class JobServiceAdapter:
    def __init__(self, db: str) -> None:
        self._store = Store(db)

    def load_run_snapshot(self, ref: SafeAutomationRunRef) -> DurableRunSnapshot:
        return DurableRunSnapshot(**self._call("load_run_snapshot", ref))

    def load_task_status(self, ref: SafeWorkTaskRef) -> SafeTaskSnapshot:
        return SafeTaskSnapshot(**self._call("load_task_status", ref))

    def load_stage_status(self, ref: SafeWorkflowStageRef) -> SafeStageSnapshot:
        return SafeStageSnapshot(**self._call("load_stage_status", ref))

    def claim_run(self, ref: SafeAutomationRunRef, runner_id: str) -> tuple[DurableRunSnapshot, str]:
        claim = self._call("claim_run", ref, runner_id)
        return DurableRunSnapshot(**claim["snapshot"]), claim["claim_token"]

    def complete_attempt(self, ref: SafeAutomationRunRef, outcome: DurableAttemptOutcome) -> DurableRunSnapshot:
        return DurableRunSnapshot(**self._call("complete_attempt", ref, outcome))

    def resolve_chain_stages(self, project_id: str, chain_ref: str) -> Sequence[SafeChainStagePlan]:
        stages = self._call("resolve_chain_stages", project_id, chain_ref)["stages"]
        return [SafeChainStagePlan(**stage) for stage in stages]

    def compile_stage(
        self,
        project_id: str,
        chain_ref: str,
        stage: SafeChainStagePlan,
        input_ref: str,
        carried_task_ids: Sequence[str],
    ) -> SafeStageCompileOutcome:
        compiled = self._call("compile_stage", project_id, chain_ref, stage, input_ref, carried_task_ids)
        return SafeStageCompileOutcome(**compiled)

    def release_compiled_tasks(self, plan_id: str) -> None:
        self._call("release_compiled_tasks", plan_id)

    def activate_work_plan(self, plan_id: str) -> None:
        self._call("activate_work_plan", plan_id)

    def observe_stage_plan_status(self, plan_id: str) -> tuple[str, Mapping[str, str]]:
        plan = self._call("observe_stage_plan_status", plan_id)
        return plan["status"], plan["task_statuses"]

    def carry_forward_outputs(self, from_plan_id: str, to_stage_ref: str) -> Sequence[str]:
        return list(self._call("carry_forward_outputs", from_plan_id, to_stage_ref)["task_ids"])

    def observe_git_ops(
        self, chain_ref: str, project_id: str = "", input_ref: str = ""
    ) -> tuple[bool, str, str, str, Mapping[str, str]]:
        seen = self._call("observe_git_ops", chain_ref, project_id, input_ref)
        pr_ref, recovery, reason = (seen.get(key, "") for key in ("pr_ref", "recovery_status", "blocked_reason"))
        return seen["ready"], pr_ref, recovery, reason, seen.get("metadata", {})

    def load_current_chain_run(
        self, project_id: str, chain_ref: str, input_ref: str = ""
    ) -> tuple[Mapping[str, str], bool]:
        current = self._call("load_current_chain_run", project_id, chain_ref, input_ref)
        return current.get("fields", {}), current["found"]

    def write_shadow_comparison(self, run_ref: SafeAutomationRunRef, fields: Mapping[str, str]) -> None:
        self._call("write_shadow_comparison", run_ref, fields)

    def record_runner_shadow_event(self, event: RunnerShadowEvent) -> None:
        self._call("record_runner_shadow_event", event)

    def _call(self, route: str, *arguments: Any) -> Json:
        try:
            with self._store.transaction() as db:
                return ROUTES[route](db, *to_jsonable_python(arguments))
        except ServiceError as error:
            raise PortError(Fault.NOT_FOUND if error.status == 404 else Fault.REFUSED) from None
