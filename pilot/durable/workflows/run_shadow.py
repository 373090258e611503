"""Observes one run, and derives its shadow side from what its runner reported. It changes no system."""

from pilot.core.records import RunnerShadowEvent, SafeAutomationRunRef, SafeWorkTaskRef
from pilot.core.records.reports import Observation
from pilot.core.records.vocabulary import Origin, Side
from pilot.core.times import to_ns
from pilot.durable.adapters.faults import Advice
from pilot.durable.outcomes import Outcome
from pilot.durable.requests import POSTED, RunShadowRequest, in_sandbox
from pilot.durable.workflows import activities
from pilot.durable.workflows.activities import NO_STATUS, ObservedTask, RunEvidence
from pilot.durable.workflows.flow import Flow, phrase
from pilot.durable.workflows.gates import GATE_STEPS, after_verifying, observe_gates

STEPS = ("load_snapshot", "classify", "observe_task", "observe_attempt", "observe_closeout", *GATE_STEPS)


def run_shadow(flow: Flow, request: RunShadowRequest) -> Outcome:
    flow.expect(STEPS)
    fields: dict[str, str] = {}
    sides: list[Observation] = []
    evidence = None
    with flow.until_failure():
        evidence = flow.call(
            "load_snapshot", RunEvidence, lambda ports: activities.load_run_evidence(ports, flow.journal, request.run)
        )
        snapshot = evidence.snapshot
        flow.ok("load_snapshot", phrase("The system says {}, attempt {}", snapshot.status, snapshot.attempt_count))
        fields |= _classify(flow, evidence)
        fields |= _observe_task(flow, request, snapshot.run.task_id or request.run.task_id)
        fields |= _observe_attempt(flow, evidence.report)
        fields |= _observe_closeout(flow, evidence.closeout)
        fields |= observe_gates(flow, snapshot, required=evidence.report_is_verifying)

    from_sandbox = evidence.from_sandbox if evidence else flow.connection_is_a_sandbox()
    run = in_sandbox(request.run) if from_sandbox else request.run
    if evidence and evidence.final and not flow.failed:
        if request.connection != POSTED:
            sides.append(_current_side(flow, run, evidence))
        if evidence.report:
            sides.append(derive_shadow(run, evidence, evidence.report))
            fields["derived_status"] = sides[-1].status
    return flow.finish(run, fields, sides, Origin.DERIVED)


def derive_shadow(run: SafeAutomationRunRef, evidence: RunEvidence, report: RunnerShadowEvent) -> Observation:
    """Everything that is judged comes from the report. The snapshot only says whether the gates were passed."""
    status, category = report.status or NO_STATUS, report.failure_category
    if evidence.report_is_verifying:
        status, category = after_verifying(evidence.snapshot)
    times = [time for time in (report.observed_at, evidence.snapshot.observed_at) if time]
    reported = report.run or run
    return Observation(
        side=Side.SHADOW,
        run=run.model_copy(update={"task_id": reported.task_id, "trace_id": reported.trace_id}),
        status=status,
        failure_category=category,
        safe_summary=report.safe_summary,
        attempt_count=report.attempt_count,
        claim_id=report.claim_id,
        runner_id=report.runner_id,
        evidence_refs=report.evidence_refs,
        observed_at=max(times, key=to_ns, default=None),
    )


def _current_side(flow: Flow, run: SafeAutomationRunRef, evidence: RunEvidence) -> Observation:
    snapshot = evidence.snapshot
    named = {**vars(snapshot.run), "automation_id": run.automation_id}
    return Observation(
        **{**vars(snapshot), "run": named, "observed_at": snapshot.observed_at or flow.now}, side=Side.CURRENT
    )


def _classify(flow: Flow, evidence: RunEvidence) -> dict[str, str]:
    if evidence.final:
        flow.ok("classify", "The run is over, so it is not executable, and its shadow can be derived")
    else:
        reason = "The run is executable, and waits for a runner" if evidence.executable else "The run is in flight"
        flow.block("classify", Advice(reason, "Nothing is derived until the run is over. Retry then."))
    return {"current_status": evidence.snapshot.status, "executable": str(evidence.executable).lower()}


def _observe_task(flow: Flow, request: RunShadowRequest, task_id: str) -> dict[str, str]:
    if not task_id:
        flow.ok("observe_task", "The run names no task")
        return {}
    if request.plan_id:
        ref = SafeWorkTaskRef(
            project_id=request.project_id, plan_id=request.plan_id, task_id=task_id, task_ref=request.run.run_id
        )
        if task := flow.call("observe_task", ObservedTask, lambda ports: activities.observe_task(ports, ref)).task:
            flow.ok("observe_task", phrase("The task is {}", task.status), [task_id])
            return {"task_id": task_id, "task_status": task.status}
    why = "the connection does not offer tasks" if request.plan_id else "no plan was given"
    flow.ok("observe_task", f"The run names a task, which was not looked up: {why}", [task_id])
    return {"task_id": task_id}


def _observe_attempt(flow: Flow, report: RunnerShadowEvent | None) -> dict[str, str]:
    if report is None:
        next_action = "Have the runner post runner_reported. The shadow side is missing until it does."
        flow.block("observe_attempt", Advice("No runner reported on this run", next_action))
        return {"reported_status": ""}
    summary = phrase("The runner reported {}, attempt {}", report.status or "no status", report.attempt_count)
    flow.ok("observe_attempt", summary, report.evidence_refs)
    return {"reported_status": report.status}


def _observe_closeout(flow: Flow, closeout: RunnerShadowEvent | None) -> dict[str, str]:
    if closeout is None:
        flow.ok("observe_closeout", "The runner sent no closeout for this attempt")
    else:
        flow.ok("observe_closeout", "The runner finished its closeout", closeout.evidence_refs)
    return {"closeout": "finished" if closeout else "none"}
