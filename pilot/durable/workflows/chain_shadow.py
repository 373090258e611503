"""Drives a chain's stages in a sandbox, one after the other, then compares with the current system's chain run."""

from collections.abc import Mapping
from itertools import islice

from pilot.core.phrases import counted
from pilot.core.records import SafeChainStagePlan, SafeStageCompileOutcome, SafeWorkflowStageRef
from pilot.core.records.reports import Observation
from pilot.core.records.statuses import folded_status
from pilot.core.records.vocabulary import DurableFailureCategory as Category
from pilot.core.records.vocabulary import Origin
from pilot.core.settings import ComparisonSettings
from pilot.core.validation.leaks import find_leak
from pilot.core.validation.shapes import MAX_REF_LENGTH
from pilot.durable.adapters.answers import CarriedTasks, GitOps, Nothing, Stages
from pilot.durable.adapters.faults import Advice, Fault
from pilot.durable.outcomes import Outcome, Stage, StageState
from pilot.durable.requests import ChainShadowRequest
from pilot.durable.workflows import activities
from pilot.durable.workflows.activities import ObservedChainRun, ObservedGitOps, ObservedStage
from pilot.durable.workflows.flow import Failure, Flow, phrase
from pilot.durable.workflows.sides import GIT_OPS_KEY, chain_sides

STAGE_STEPS = ("compile_stage", "release_tasks", "activate_plan", "await_stage")
FIRST_POLL_SECONDS = 0.1
SLOWEST_POLL_SECONDS = 3  # a sleeping workflow holds its thread, so this also bounds a worker's shutdown
MISSED_POLLS = 5
WORKFLOW_ERROR = "workflow_error"  # the chain was cut short, by a port or a person, and has no result
_SHOWN_FIELDS = 40
_IN_FLIGHT = (*ComparisonSettings().in_flight_statuses, "active", "planned")
_CHAIN_STATUSES = {StageState.BLOCKED: "blocked", StageState.FAILED: "failed", StageState.TIMED_OUT: "timeout"}


def chain_shadow(flow: Flow, request: ChainShadowRequest) -> Outcome:
    flow.expect(["resolve_stages"])
    observed, current = ObservedGitOps(), None
    status = WORKFLOW_ERROR
    with flow.until_failure():
        plans = _resolve(flow, request)
        carried: tuple[str, ...] = ()
        for index, plan in enumerate(plans):
            flow.stage = plan.stage_ref
            plan_id = _start_stage(flow, request, index, plan, carried)
            if not _await_stage(flow, request, index, plan_id):
                break
            if index + 1 < len(plans):
                carried = _carry_forward(flow, plan_id, plans[index + 1])
        flow.stage = ""
        flow.skip_the_rest(keep="observe_gitops")
        observed = _observe_git_ops(flow, request)
        status = "blocked" if flow.stop else "completed"

    for index, stage in enumerate(flow.stages):
        if stage.state in (StageState.WAITING, StageState.RUNNING):
            _update(
                flow, index, state=StageState.SKIPPED if stage.state is StageState.WAITING else StageState.INTERRUPTED
            )
        elif stage.state in (StageState.FAILED, StageState.TIMED_OUT):
            status = _CHAIN_STATUSES[stage.state]

    sides: list[Observation] = []
    with flow.until_failure():
        current = _load_current(flow, request)
        if status != WORKFLOW_ERROR:
            sides = chain_sides(request, status, flow.stages, observed, current, flow.now, flow.duration_ms)
    fields = _fields(flow, status, observed.git_ops, current)
    # Beside an earlier current side, a shadow that lacks only GitOps would differ for no reason.
    replaces = current is not None or not observed.is_in_doubt
    return flow.finish(request.run, fields, sides, Origin.SANDBOX, replaces=replaces)


def _resolve(flow: Flow, request: ChainShadowRequest) -> tuple[SafeChainStagePlan, ...]:
    answer = flow.attempt(
        "resolve_stages", Stages, lambda ports: ports.resolve_chain_stages(request.project_id, request.chain_ref)
    )
    plans = () if isinstance(answer, Failure) else answer.stages
    for plan in plans:
        flow.stages.append(Stage(stage_ref=plan.stage_ref, workflow_ref=plan.workflow_ref))
        flow.expect(STAGE_STEPS if plan is plans[-1] else (*STAGE_STEPS, "carry_forward"), plan.stage_ref)
    flow.expect(["observe_gitops"])
    if isinstance(answer, Failure):
        flow.fail("resolve_stages", answer)
    if not plans:
        flow.fail("resolve_stages", Advice("The chain has no stages", "Check the chain's ref and its definition."))
    flow.ok("resolve_stages", f"The chain has {counted(len(plans), 'stage')}", [plan.stage_ref for plan in plans])
    return plans


def _start_stage(
    flow: Flow, request: ChainShadowRequest, index: int, plan: SafeChainStagePlan, carried: tuple[str, ...]
) -> str:
    _update(flow, index, state=StageState.RUNNING)
    compiled = flow.call(
        "compile_stage",
        SafeStageCompileOutcome,
        lambda ports: ports.compile_stage(request.project_id, request.chain_ref, plan, request.input_ref, carried),
    )
    plan_id = compiled.plan_id
    if any(stage.plan_id == plan_id for stage in flow.stages):
        # That plan is done already, so this stage would pass without having run.
        next_action = "Have the system keep one plan for each stage, then retry."
        flow.fail("compile_stage", Advice("The system gave an earlier stage's plan", next_action), [plan_id])
    _update(flow, index, plan_id=plan_id, tasks=len(compiled.task_ids))
    flow.ok("compile_stage", f"The plan has {counted(len(compiled.task_ids), 'task')}", [plan_id])
    flow.call("release_tasks", Nothing, lambda ports: ports.release_compiled_tasks(plan_id))
    flow.ok("release_tasks", "Released the plan's tasks", compiled.task_ids)
    flow.call("activate_plan", Nothing, lambda ports: ports.activate_work_plan(plan_id))
    flow.ok("activate_plan", "Activated the plan")
    return plan_id


def _await_stage(flow: Flow, request: ChainShadowRequest, index: int, plan_id: str) -> bool:
    """Polls until the stage ends. True if it is done, False if it is blocked."""
    stage = flow.stages[index]
    ref = SafeWorkflowStageRef(
        project_id=request.project_id,
        chain_run_id=request.input_ref,
        stage_ref=stage.stage_ref,
        workflow_ref=stage.workflow_ref,
        stage_index=index,
    )
    began, pause, missed = flow.now, FIRST_POLL_SECONDS, 0
    while True:
        seen = flow.attempt("await_stage", ObservedStage, lambda ports: activities.observe_stage(ports, ref, plan_id))
        # The clock is read after the poll, so a stage that finished while no worker was up still counts as done.
        left = request.stage_timeout_seconds - (flow.now - began).total_seconds()
        if isinstance(seen, Failure):
            missed += 1
            if seen.fault not in (Fault.UNAVAILABLE, Fault.TIMEOUT) or missed >= MISSED_POLLS or left <= 0:
                flow.fail("await_stage", seen)
        else:
            missed = 0
            state = StageState.TIMED_OUT if seen.state is StageState.RUNNING and left <= 0 else seen.state
            _update(flow, index, state=state, tasks=seen.tasks, tasks_done=seen.tasks_done)
            if state is not StageState.RUNNING:
                return _end_stage(flow, state, seen)
        flow.sleep(min(pause, left))
        pause = min(pause * 1.5, SLOWEST_POLL_SECONDS)


def _end_stage(flow: Flow, state: StageState, seen: ObservedStage) -> bool:
    if state is StageState.DONE:
        flow.ok("await_stage", f"Done, with {seen.tasks_done} of {counted(seen.tasks, 'task')} complete")
        return True
    told = phrase("the plan is {} and the stage is {}", seen.plan_status, seen.stage_status or seen.plan_status)
    if state is StageState.TIMED_OUT:
        next_action = "Check that the sandbox's runners are up, or allow more time, then retry."
        flow.fail("await_stage", Advice(phrase("Out of time: {}", told), next_action, Category.TIMEOUT))
    advice = Advice(
        seen.blocked_reason or phrase("Stopped: {}", told),
        seen.next_action or "Look at the plan's tasks in the sandbox, mend the cause, then retry.",
    )
    if state is StageState.FAILED:
        flow.fail("await_stage", advice)
    flow.block("await_stage", advice)
    return False


def _carry_forward(flow: Flow, plan_id: str, following: SafeChainStagePlan) -> tuple[str, ...]:
    carried = flow.call(
        "carry_forward", CarriedTasks, lambda ports: ports.carry_forward_outputs(plan_id, following.stage_ref)
    ).task_ids
    flow.ok("carry_forward", f"Carried {counted(len(carried), 'task')} to the next stage", carried)
    return carried


def _observe_git_ops(flow: Flow, request: ChainShadowRequest) -> ObservedGitOps:
    observed = flow.call(
        "observe_gitops", ObservedGitOps, lambda ports: activities.observe_git_ops(ports, flow.journal, request)
    )
    if observed.is_in_doubt:
        flow.ok("observe_gitops", "Not judged: the answer does not name this intake, and may be about another")
    elif (seen := observed.git_ops) is None:
        flow.ok("observe_gitops", "Not observed: the connection does not offer GitOps")
    elif seen.ready:
        flow.ok("observe_gitops", "GitOps is ready", [seen.pr_ref])
    else:
        advice = Advice(seen.blocked_reason or "GitOps is not ready", "Mend GitOps in the sandbox, then retry.")
        flow.block("observe_gitops", advice, [seen.pr_ref, seen.recovery_status])
    return observed


def _load_current(flow: Flow, request: ChainShadowRequest) -> Mapping[str, str] | None:
    step = "load_current_chain_run"
    answer = flow.call(
        step, ObservedChainRun, lambda ports: activities.load_current_chain_run(ports, flow.journal, request)
    )
    if not answer.found:
        flow.ok(step, "The connection has no current run of this chain")
    elif answer.fields.get("input_ref", request.input_ref) != request.input_ref:
        flow.ok(step, "The current run of this chain is for another intake, so it is not compared")
    elif answer.is_in_doubt:
        flow.ok(step, "Not compared: the answer does not name this intake, and may be about another")
    elif folded_status(answer.fields.get("status", "")) in _IN_FLIGHT:
        # Nothing would ever bring that side up to date, so it would turn into a mismatch.
        flow.block(step, Advice("The current run of this chain is still in flight", "Retry once it has ended."))
    else:
        flow.ok(step, f"The current run has {counted(len(answer.fields), 'field')}")
        return answer.fields
    return None


def _fields(flow: Flow, status: str, git_ops: GitOps | None, current: Mapping[str, str] | None) -> dict[str, str]:
    fields = {
        "status": status,
        "stages": str(len(flow.stages)),
        "stages_done": str(sum(stage.state is StageState.DONE for stage in flow.stages)),
        "current_found": str(current is not None).lower(),
    }
    if stop := flow.stop:
        fields |= {"stop_stage": stop.stage, "stop_step": stop.step, "next_action": stop.next_action}
    if git_ops:
        fields |= {GIT_OPS_KEY: str(git_ops.ready).lower(), "pr_ref": git_ops.pr_ref}
        fields |= {"recovery_status": git_ops.recovery_status, **_prefixed("gitops.", git_ops.metadata)}
    return fields | _prefixed("current.", current or {})


def _prefixed(prefix: str, fields: Mapping[str, str]) -> dict[str, str]:
    renamed = ((prefix + key, value) for key, value in islice(fields.items(), _SHOWN_FIELDS))
    return {key: value for key, value in renamed if len(key) <= MAX_REF_LENGTH and not find_leak(key)}


def _update(flow: Flow, index: int, **changes: object) -> None:
    flow.stages[index] = flow.stages[index].model_copy(update=changes)
