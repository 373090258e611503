"""Every port over HTTP: `POST {url}/{method name}`, with the arguments as one JSON object."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar
from urllib.parse import quote

from pydantic_core import to_json

from pilot.core.backoff import Backoff
from pilot.core.errors import RefusedError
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
from pilot.core.records.reports import ShadowComparison
from pilot.core.validation.base import Record
from pilot.durable.adapters.answers import CarriedTasks, Claim, CurrentChainRun, GitOps, PlanStatus, Stages
from pilot.durable.adapters.faults import Fault, PortError, ScreenError
from pilot.durable.adapters.timeouts import HTTP_TIMEOUT_SECONDS, SelfTimed
from pilot.durable.requests import Snapshot
from pilot.formats.wire import parse_json
from pilot.outgoing.calls import fetch, with_retries
from pilot.outgoing.clients import http_client
from pilot.outgoing.faults import WORTH_A_RETRY, CallFault

R = TypeVar("R", bound=Record)

_BACKOFF = Backoff(first_seconds=0.2, longest_seconds=5)


class HttpAdapter(SelfTimed):
    """Follows no redirect, uses no proxy, and never reads the body of an error. Safe to share between threads."""

    def __init__(
        self,
        url: str,
        token: str = "",
        *,
        timeout_seconds: float = HTTP_TIMEOUT_SECONDS,
        retries: int = 2,
        max_answer_bytes: int = 2**20,
    ) -> None:
        self._retries, self._max_answer_bytes = retries, max_answer_bytes
        headers = {"Accept": "application/json", "Content-Type": "application/json"}
        self._client = http_client(url, token, timeout_seconds=timeout_seconds, direct=True, headers=headers)

    def close(self) -> None:
        self._client.close()

    def load_run_snapshot(self, ref: SafeAutomationRunRef) -> DurableRunSnapshot:
        return self._ask(Snapshot, "load_run_snapshot", ref=ref)

    def load_task_status(self, ref: SafeWorkTaskRef) -> SafeTaskSnapshot:
        return self._ask(SafeTaskSnapshot, "load_task_status", ref=ref)

    def load_stage_status(self, ref: SafeWorkflowStageRef) -> SafeStageSnapshot:
        return self._ask(SafeStageSnapshot, "load_stage_status", ref=ref)

    def claim_run(self, ref: SafeAutomationRunRef, runner_id: str) -> tuple[DurableRunSnapshot, str]:
        claim = self._ask(Claim, "claim_run", ref=ref, runner_id=runner_id)
        return claim.snapshot, claim.claim_token

    def complete_attempt(self, ref: SafeAutomationRunRef, outcome: DurableAttemptOutcome) -> DurableRunSnapshot:
        return self._ask(Snapshot, "complete_attempt", ref=ref, outcome=outcome)

    def resolve_chain_stages(self, project_id: str, chain_ref: str) -> Sequence[SafeChainStagePlan]:
        return self._ask(Stages, "resolve_chain_stages", project_id=project_id, chain_ref=chain_ref).stages

    def compile_stage(
        self,
        project_id: str,
        chain_ref: str,
        stage: SafeChainStagePlan,
        input_ref: str,
        carried_task_ids: Sequence[str],
    ) -> SafeStageCompileOutcome:
        return self._ask(
            SafeStageCompileOutcome,
            "compile_stage",
            project_id=project_id,
            chain_ref=chain_ref,
            stage=stage,
            input_ref=input_ref,
            carried_task_ids=list(carried_task_ids),
        )

    def release_compiled_tasks(self, plan_id: str) -> None:
        self._post("release_compiled_tasks", plan_id=plan_id)

    def activate_work_plan(self, plan_id: str) -> None:
        self._post("activate_work_plan", plan_id=plan_id)

    def observe_stage_plan_status(self, plan_id: str) -> tuple[str, Mapping[str, str]]:
        plan = self._ask(PlanStatus, "observe_stage_plan_status", plan_id=plan_id)
        return plan.status, plan.task_statuses

    def carry_forward_outputs(self, from_plan_id: str, to_stage_ref: str) -> Sequence[str]:
        arguments = {"from_plan_id": from_plan_id, "to_stage_ref": to_stage_ref}
        return self._ask(CarriedTasks, "carry_forward_outputs", **arguments).task_ids

    def observe_git_ops(
        self, chain_ref: str, project_id: str = "", input_ref: str = ""
    ) -> tuple[bool, str, str, str, Mapping[str, str]]:
        seen = self._ask(GitOps, "observe_git_ops", _whose(project_id, input_ref), chain_ref=chain_ref)
        return seen.ready, seen.pr_ref, seen.recovery_status, seen.blocked_reason, seen.metadata

    def load_current_chain_run(
        self, project_id: str, chain_ref: str, input_ref: str = ""
    ) -> tuple[Mapping[str, str], bool]:
        current = self._ask(
            CurrentChainRun,
            "load_current_chain_run",
            _whose(project_id, input_ref),
            project_id=project_id,
            chain_ref=chain_ref,
        )
        return current.fields, current.found

    def write_shadow_comparison(self, run_ref: SafeAutomationRunRef, fields: Mapping[str, str]) -> None:
        comparison = ShadowComparison(run=run_ref, fields=dict(fields))
        self._post("write_shadow_comparison", run_ref=comparison.run, fields=comparison.fields)

    def record_runner_shadow_event(self, event: RunnerShadowEvent) -> None:
        self._post("record_runner_shadow_event", event=event.revalidated())

    def _ask(
        self, answer_type: type[R], route: str, headers: Mapping[str, str] | None = None, /, **arguments: Any
    ) -> R:
        body = self._post(route, headers, **arguments)
        try:
            return answer_type.model_validate(parse_json(body))
        except RefusedError as refusal:
            error = ScreenError(Fault.BAD_ANSWER, refusal)
        raise error

    def _post(self, route: str, headers: Mapping[str, str] | None = None, /, **arguments: Any) -> bytes:
        # Any port may be called again after a crash, so each is idempotent, and safe to retry here too.
        content = to_json(arguments)
        answer = with_retries(
            lambda: fetch(
                self._client, "POST", route, content=content, headers=headers, max_bytes=self._max_answer_bytes
            ),
            again_if=lambda answer: answer in WORTH_A_RETRY,
            retries=self._retries,
            backoff=_BACKOFF,
        )
        if isinstance(answer, CallFault):
            raise PortError(Fault(answer.value))
        return answer


def _whose(project_id: str, input_ref: str) -> dict[str, str]:
    """As headers, because a system may refuse a key in the body that it does not know."""
    refs = {"Pilot-Project-Id": project_id, "Pilot-Input-Ref": input_ref}
    return {header: quote(ref, safe=":") for header, ref in refs.items() if ref}
