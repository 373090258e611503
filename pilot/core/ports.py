"""The nine ports between pilot and the system that it watches. Only metadata crosses them; failure is an exception."""

from collections.abc import Mapping, Sequence
from typing import Protocol, runtime_checkable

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


@runtime_checkable
class AutomationRunObserver(Protocol):
    def load_run_snapshot(self, ref: SafeAutomationRunRef) -> DurableRunSnapshot: ...


@runtime_checkable
class WorkTaskObserver(Protocol):
    def load_task_status(self, ref: SafeWorkTaskRef) -> SafeTaskSnapshot: ...


@runtime_checkable
class ChainStageObserver(Protocol):
    def load_stage_status(self, ref: SafeWorkflowStageRef) -> SafeStageSnapshot: ...


@runtime_checkable
class WorkTaskClaimPort(Protocol):
    def claim_run(self, ref: SafeAutomationRunRef, runner_id: str) -> tuple[DurableRunSnapshot, str]:
        """The snapshot after the claim, and the claim's token. Raises if some other run was claimed."""
        ...


@runtime_checkable
class AttemptCompletionPort(Protocol):
    def complete_attempt(self, ref: SafeAutomationRunRef, outcome: DurableAttemptOutcome) -> DurableRunSnapshot: ...


@runtime_checkable
class ChainPipelinePort(Protocol):
    def resolve_chain_stages(self, project_id: str, chain_ref: str) -> Sequence[SafeChainStagePlan]: ...

    def compile_stage(
        self,
        project_id: str,
        chain_ref: str,
        stage: SafeChainStagePlan,
        input_ref: str,
        carried_task_ids: Sequence[str],
    ) -> SafeStageCompileOutcome:
        """Compile-or-get: a repeat returns the first outcome, because a resumed workflow calls it again."""
        ...

    def release_compiled_tasks(self, plan_id: str) -> None: ...

    def activate_work_plan(self, plan_id: str) -> None: ...

    def observe_stage_plan_status(self, plan_id: str) -> tuple[str, Mapping[str, str]]:
        """The plan's status, and each task's."""
        ...

    def carry_forward_outputs(self, from_plan_id: str, to_stage_ref: str) -> Sequence[str]:
        """The ids of the tasks that the next stage starts from."""
        ...

    def observe_git_ops(self, chain_ref: str) -> tuple[bool, str, str, str, Mapping[str, str]]:
        """Whether it is ready, the pull request's ref, the recovery status, why it is blocked, and more metadata.

        A method that also takes `project_id` and `input_ref` is told which intake is meant. The metadata's `input_ref`
        says which one the answer is about.
        """
        ...


@runtime_checkable
class ChainRunComparator(Protocol):
    def load_current_chain_run(self, project_id: str, chain_ref: str) -> tuple[Mapping[str, str], bool]:
        """The current chain run's fields, and whether there is one.

        A method that also takes `input_ref` is told which intake is meant. The field `input_ref` says which one the
        answer is about.
        """
        ...


@runtime_checkable
class ShadowComparisonWriter(Protocol):
    def write_shadow_comparison(self, run_ref: SafeAutomationRunRef, fields: Mapping[str, str]) -> None: ...


@runtime_checkable
class RunnerShadowRecorder(Protocol):
    def record_runner_shadow_event(self, event: RunnerShadowEvent) -> None:
        """A failure here must never change what the runner does."""
        ...
