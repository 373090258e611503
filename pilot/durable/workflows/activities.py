"""The work that workflows checkpoint, where it is more than one call of one port. Each may safely run twice."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import TypeVar

from pilot.core.comparison.judge import Judge, Meaning
from pilot.core.records import (
    RunnerShadowEvent,
    SafeAutomationRunRef,
    SafeTaskSnapshot,
    SafeWorkflowStageRef,
    SafeWorkTaskRef,
)
from pilot.core.records.statuses import folded_status
from pilot.core.records.vocabulary import RunnerShadowBoundary
from pilot.core.validation.base import Record
from pilot.core.validation.values import Count, OptionalRef, SafeRef, SafeSummary
from pilot.durable.adapters.answers import CurrentChainRun, GitOps
from pilot.durable.adapters.faults import Fault, PortError
from pilot.durable.adapters.screen import ScreenedPorts
from pilot.durable.outcomes import StageState
from pilot.durable.requests import ChainShadowRequest, Snapshot
from pilot.durable.workflows.journal import Journal, last_event

T = TypeVar("T")

VERIFYING = "verifying"
NO_STATUS = "no_status_reported"
_EXECUTABLE = frozenset({"queued", "scheduled", "pending", "retry"})  # a runner could claim it
_STAGE_STATES = {
    **dict.fromkeys(("done", "completed", "succeeded", "success", "ok"), StageState.DONE),
    "blocked": StageState.BLOCKED,
    **dict.fromkeys(("failed", "error", "cancelled", "canceled", "superseded"), StageState.FAILED),
    **dict.fromkeys(("timeout", "timed_out"), StageState.TIMED_OUT),
}


class RunEvidence(Record):
    """A run as its system and its runners tell it. The flags read statuses by the automation's own vocabulary."""

    snapshot: Snapshot
    final: bool
    executable: bool
    report: RunnerShadowEvent | None = None
    report_is_verifying: bool = False
    closeout: RunnerShadowEvent | None = None
    from_sandbox: bool = False


class ObservedTask(Record):
    task: SafeTaskSnapshot | None = None


class ObservedStage(Record):
    """One poll. Tasks are counted rather than listed, since a long stage leaves many of these in the history."""

    state: StageState
    plan_status: SafeRef
    stage_status: OptionalRef = ""
    blocked_reason: SafeSummary = ""
    next_action: SafeSummary = ""
    tasks: Count = 0
    tasks_done: Count = 0


class ObservedGitOps(Record):
    git_ops: GitOps | None = None
    is_in_doubt: bool = False  # the answer may be about another intake, so it was left out


class ObservedChainRun(CurrentChainRun):
    is_in_doubt: bool = False


def stage_state(status: str) -> StageState:
    """A word that is not known means "still running", never "done"."""
    return _STAGE_STATES.get(folded_status(status), StageState.RUNNING)


def is_final(judge: Judge, status: str) -> bool:
    return judge.meaning(status) is not Meaning.IN_FLIGHT


def load_run_evidence(ports: ScreenedPorts, journal: Journal, run: SafeAutomationRunRef) -> RunEvidence:
    snapshot = ports.load_run_snapshot(run)
    record = journal.runner_record(run)
    report = last_event(record.events, RunnerShadowBoundary.REPORTED)
    attempt = [event for event in record.events if report is None or event.attempt_count == report.attempt_count]
    judge = Judge(record.settings)
    return RunEvidence(
        snapshot=snapshot,
        final=is_final(judge, snapshot.status),
        executable=judge.translated(snapshot.status) in _EXECUTABLE,
        report=report,
        report_is_verifying=report is not None and judge.translated(report.status) == VERIFYING,
        closeout=last_event(attempt, RunnerShadowBoundary.CLOSEOUT_FINISHED),
        from_sandbox=ports.connection.sandbox,
    )


def observe_task(ports: ScreenedPorts, ref: SafeWorkTaskRef) -> ObservedTask:
    return ObservedTask(task=_if_offered(lambda: ports.load_task_status(ref)))


def observe_stage(ports: ScreenedPorts, ref: SafeWorkflowStageRef, plan_id: str) -> ObservedStage:
    plan = ports.observe_stage_plan_status(plan_id)
    stage = _if_offered(lambda: ports.load_stage_status(ref))
    states = {stage_state(plan.status), stage_state((stage or plan).status)}
    # Either one may stop the stage, but it is done only when both say so.
    worst_first = (StageState.FAILED, StageState.TIMED_OUT, StageState.BLOCKED, StageState.RUNNING, StageState.DONE)
    return ObservedStage(
        state=next(state for state in worst_first if state in states),
        plan_status=plan.status,
        stage_status=stage.status if stage else "",
        blocked_reason=stage.blocked_reason if stage else "",
        next_action=stage.next_action if stage else "",
        tasks=len(plan.task_statuses),
        tasks_done=Counter(map(stage_state, plan.task_statuses.values()))[StageState.DONE],
    )


def observe_git_ops(ports: ScreenedPorts, journal: Journal, request: ChainShadowRequest) -> ObservedGitOps:
    subject = {"project_id": request.project_id, "input_ref": request.input_ref}
    seen = _if_offered(lambda: ports.observe_git_ops(request.chain_ref, **subject))
    if seen and _is_in_doubt(seen.metadata, journal, request):
        return ObservedGitOps(is_in_doubt=True)
    return ObservedGitOps(git_ops=seen)


def load_current_chain_run(ports: ScreenedPorts, journal: Journal, request: ChainShadowRequest) -> ObservedChainRun:
    named = (request.project_id, request.chain_ref)
    seen = _if_offered(lambda: ports.load_current_chain_run(*named, input_ref=request.input_ref))
    if seen is None or not seen.found:
        return ObservedChainRun(found=False)
    return ObservedChainRun(found=True, fields=seen.fields, is_in_doubt=_is_in_doubt(seen.fields, journal, request))


def _is_in_doubt(answer: Mapping[str, str], journal: Journal, request: ChainShadowRequest) -> bool:
    """An answer that names no intake is taken for this one's only while no other has used the chain."""
    return answer["input_ref"] != request.input_ref if "input_ref" in answer else journal.shares_its_chain(request)


def _if_offered(call: Callable[[], T]) -> T | None:
    try:
        return call()
    except PortError as error:
        if error.fault is not Fault.NOT_OFFERED:
            raise
        return None
