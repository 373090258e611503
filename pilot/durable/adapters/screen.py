"""Stands between a workflow and any adapter: checks what goes in and what comes out, and guards the sandbox."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel

from pilot.core.errors import RefusedError
from pilot.core.records import (
    DurableAttemptOutcome,
    SafeAutomationRunRef,
    SafeChainStagePlan,
    SafeStageCompileOutcome,
    SafeStageSnapshot,
    SafeTaskSnapshot,
    SafeWorkflowStageRef,
    SafeWorkTaskRef,
    validate_failure_category,
)
from pilot.core.records.keys import run_key
from pilot.core.records.reports import ShadowComparison
from pilot.core.records.vocabulary import KNOWN_FAILURE_CATEGORIES
from pilot.core.validation.base import Record
from pilot.core.validation.values import checked_ref
from pilot.durable.adapters.answers import CarriedTasks, Claim, CurrentChainRun, GitOps, Nothing, PlanStatus, Stages
from pilot.durable.adapters.connections import Connection
from pilot.durable.adapters.faults import Fault, PortError, ScreenError, StoreBusyError, log_fault
from pilot.durable.requests import AttemptOutcome, Snapshot
from pilot.outgoing.deadline import within

R = TypeVar("R", bound=Record)
T = TypeVar("T")

CHANGING_PORTS = frozenset(
    {
        "claim_run",
        "complete_attempt",
        "compile_stage",
        "release_compiled_tasks",
        "activate_work_plan",
        "carry_forward_outputs",
    }
)


class ScreenedPorts:
    """Every method returns a checked record, or raises a PortError with nothing of the adapter's chained to it.

    `categories` gives the failure categories that the project adds; None trusts them, as checked when posted.
    `release` frees what an adapter opened on the thread that called it.
    """

    def __init__(
        self,
        connection: Connection,
        categories: Callable[[], Collection[str]] | None,
        release: Callable[[], None] = lambda: None,
    ) -> None:
        self.connection = connection
        self._categories, self._release = categories, release

    def load_run_snapshot(self, ref: SafeAutomationRunRef) -> Snapshot:
        return self._snapshot_of(ref, self._call("load_run_snapshot", [ref], Snapshot))

    def load_task_status(self, ref: SafeWorkTaskRef) -> SafeTaskSnapshot:
        task = self._call("load_task_status", [ref], SafeTaskSnapshot)
        _same_subject(ref, task.ref, "project_id", "plan_id", "task_id")
        return task

    def load_stage_status(self, ref: SafeWorkflowStageRef) -> SafeStageSnapshot:
        stage = self._call("load_stage_status", [ref], SafeStageSnapshot)
        _same_subject(ref, stage.ref, "project_id", "chain_run_id", "stage_ref")
        return stage

    def claim_run(self, ref: SafeAutomationRunRef, runner_id: str) -> Claim:
        claim = self._call("claim_run", [ref, runner_id], Claim, "snapshot", "claim_token")
        self._snapshot_of(ref, claim.snapshot)
        return claim

    def complete_attempt(self, ref: SafeAutomationRunRef, outcome: DurableAttemptOutcome) -> Snapshot:
        checked = _screened(Fault.BAD_INPUT, lambda: AttemptOutcome.model_validate(_plain(outcome)))
        self._check_category(Fault.BAD_INPUT, checked.failure_category)
        return self._snapshot_of(ref, self._call("complete_attempt", [ref, checked], Snapshot))

    def resolve_chain_stages(self, project_id: str, chain_ref: str) -> Stages:
        return self._call("resolve_chain_stages", [project_id, chain_ref], Stages, "stages")

    def compile_stage(
        self, project_id: str, chain_ref: str, stage: SafeChainStagePlan, input_ref: str, carried: Sequence[str]
    ) -> SafeStageCompileOutcome:
        arguments = [project_id, chain_ref, stage, input_ref, list(carried)]
        return self._call("compile_stage", arguments, SafeStageCompileOutcome)

    def release_compiled_tasks(self, plan_id: str) -> Nothing:
        return self._call("release_compiled_tasks", [plan_id], Nothing)

    def activate_work_plan(self, plan_id: str) -> Nothing:
        return self._call("activate_work_plan", [plan_id], Nothing)

    def observe_stage_plan_status(self, plan_id: str) -> PlanStatus:
        return self._call("observe_stage_plan_status", [plan_id], PlanStatus, "status", "task_statuses")

    def carry_forward_outputs(self, from_plan_id: str, to_stage_ref: str) -> CarriedTasks:
        return self._call("carry_forward_outputs", [from_plan_id, to_stage_ref], CarriedTasks, "task_ids")

    def observe_git_ops(self, chain_ref: str, **subject: str) -> GitOps:
        parts = ("ready", "pr_ref", "recovery_status", "blocked_reason", "metadata")
        return self._call("observe_git_ops", [chain_ref], GitOps, *parts, **subject)

    def load_current_chain_run(self, project_id: str, chain_ref: str, **subject: str) -> CurrentChainRun:
        return self._call(
            "load_current_chain_run", [project_id, chain_ref], CurrentChainRun, "fields", "found", **subject
        )

    def write_shadow_comparison(self, run_ref: SafeAutomationRunRef, fields: Mapping[str, str]) -> Nothing:
        checked = _screened(Fault.BAD_INPUT, lambda: ShadowComparison(run=run_ref, fields=dict(fields)))
        return self._call("write_shadow_comparison", [run_ref, checked.fields], Nothing)

    def _call(self, port: str, arguments: list[Any], answer_type: type[R], *parts: str, **subject: str) -> R:
        """`parts` name the members of a tuple that the port returns, or its single bare value.

        `subject` has the optional keywords that say whose answer is wanted. A method gets those that it names.
        """
        if port in CHANGING_PORTS and not self.connection.sandbox:
            raise PortError(Fault.NOT_A_SANDBOX)
        checked = _screened(Fault.BAD_INPUT, lambda: [_checked_input(argument) for argument in arguments])
        subject = _screened(Fault.BAD_INPUT, lambda: {name: checked_ref(ref) for name, ref in subject.items()})
        answer = self._ask(port, checked, subject)
        if answer_type is Nothing:
            return answer_type()
        if len(parts) == 1:
            answer = {parts[0]: answer}
        elif parts:
            if not isinstance(answer, list) or len(answer) != len(parts):
                raise ScreenError(Fault.BAD_ANSWER, RefusedError("wrong_shape", "is not the documented tuple"))
            answer = dict(zip(parts, answer, strict=True))
        return _screened(Fault.BAD_ANSWER, lambda: answer_type.model_validate(answer))

    def _ask(self, port: str, arguments: list[Any], subject: Mapping[str, str]) -> Any:
        def call() -> Any:
            method = getattr(self.connection.adapter, port, None)
            if method is None:
                raise NotImplementedError
            named = list(inspect.signature(method).parameters)[len(arguments) :] if subject else ()
            return _plain(method(*arguments, **{name: ref for name, ref in subject.items() if name in named}))

        def call_and_release() -> Any:
            try:
                return call()
            finally:
                self._release()

        error: Exception
        try:
            limit = self.connection.limit_seconds
            return call() if limit is None else within(limit, call_and_release)
        except (ScreenError, StoreBusyError):
            raise
        except PortError as raised:
            error = PortError(raised.fault)
        except NotImplementedError:
            error = PortError(Fault.NOT_OFFERED)
        except BaseException as raised:  # sys.exit() in an adapter must not strand the workflow either
            log_fault("a port raised an error", raised, port=port)
            error = PortError(_fault_of(raised))
        raise error

    def _snapshot_of(self, ref: SafeAutomationRunRef, snapshot: Snapshot) -> Snapshot:
        if run_key(snapshot.run) != run_key(ref):
            raise PortError(Fault.WRONG_SUBJECT)
        self._check_category(Fault.BAD_ANSWER, snapshot.failure_category)
        return snapshot

    def _check_category(self, fault: Fault, category: str) -> None:
        if category not in KNOWN_FAILURE_CATEGORIES and self._categories:
            allowed = self._categories()
            _screened(fault, lambda: validate_failure_category(category, allowed, "failure_category"))


def _fault_of(raised: BaseException) -> Fault:
    if isinstance(raised, RefusedError):
        return Fault.BAD_ANSWER  # the adapter tried to build a record from unsafe values
    if isinstance(raised, TimeoutError):
        return Fault.TIMEOUT
    return Fault.UNAVAILABLE if isinstance(raised, ConnectionError) else Fault.RAISED


def _screened(fault: Fault, check: Callable[[], T]) -> T:
    try:
        return check()
    except RefusedError as refusal:
        error = ScreenError(fault, refusal)
    raise error


def _checked_input(argument: Any) -> Any:
    if isinstance(argument, Record):
        return argument.revalidated()
    if isinstance(argument, list):
        return [checked_ref(ref) for ref in argument]
    return argument if isinstance(argument, dict) else checked_ref(argument)


def _plain(value: Any) -> Any:
    """Bare data, so that a record built without validation is checked like any other answer."""
    if isinstance(value, str | int) or value is None:
        return value
    if isinstance(value, BaseModel):
        value = vars(value)
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value


def _same_subject(asked: Record, answered: Record, *names: str) -> None:
    if any(getattr(asked, name) != getattr(answered, name) for name in names):
        raise PortError(Fault.WRONG_SUBJECT)
