"""Claims and completes one run in a sandbox, then compares what was reported with what the sandbox recorded."""

import hashlib
from typing import Any

from pilot.core.records.keys import run_key
from pilot.core.records.reports import Observation, StepResult
from pilot.core.records.vocabulary import Origin, Side
from pilot.durable.adapters.answers import Claim
from pilot.durable.outcomes import Outcome
from pilot.durable.requests import AttemptOutcome, Snapshot, TestExecutionRequest, in_sandbox
from pilot.durable.workflows.activities import VERIFYING
from pilot.durable.workflows.flow import Flow, phrase
from pilot.durable.workflows.gates import GATE_STEPS, after_verifying, observe_gates

STEPS = ("load_snapshot", "claim_run", "complete_attempt", *GATE_STEPS)


def execute_test(flow: Flow, request: TestExecutionRequest) -> Outcome:
    flow.expect(STEPS)
    ref = request.run
    # The same id after a crash or a retry, so that the sandbox can hand back the claim that it already made.
    runner_id = "pilot-" + hashlib.sha256(" ".join(run_key(ref)).encode()).hexdigest()[:12]
    verifying = request.outcome.status.casefold() == VERIFYING
    fields = {"reported_status": request.outcome.status, "runner_id": runner_id}
    run = in_sandbox(ref)
    recorded = None
    sides: list[Observation] = []  # none, unless the attempt was completed
    with flow.until_failure():
        recorded = flow.call("load_snapshot", Snapshot, lambda ports: ports.load_run_snapshot(ref))
        flow.ok("load_snapshot", phrase("The sandbox says {}, attempt {}", recorded.status, recorded.attempt_count))

        claim = flow.call("claim_run", Claim, lambda ports: ports.claim_run(ref, runner_id))
        recorded = claim.snapshot
        flow.ok("claim_run", f"Claimed attempt {recorded.attempt_count}", [claim.claim_token])

        outcome = AttemptOutcome(**{**vars(request.outcome), "claim_id": claim.claim_token, "runner_id": runner_id})
        recorded = flow.call("complete_attempt", Snapshot, lambda ports: ports.complete_attempt(ref, outcome))
        summary = phrase("Reported {}, and the sandbox recorded {}", outcome.status, recorded.status)
        flow.ok("complete_attempt", summary, outcome.evidence_refs)

        fields |= observe_gates(flow, recorded, required=verifying)
        expected: dict[str, Any] = {**vars(outcome), "attempt_count": claim.snapshot.attempt_count}
        if verifying:
            expected["status"], expected["failure_category"] = after_verifying(recorded)
        steps = tuple(StepResult(**step.model_dump(exclude={"stage"})) for step in flow.trace)
        filed: dict[str, Any] = {"run": run, "observed_at": flow.now}
        sides = [
            Observation(**expected, **filed, side=Side.SHADOW, steps=steps, duration_ms=flow.duration_ms),
            Observation(**{**vars(recorded), **filed}, side=Side.CURRENT),
        ]

    if recorded:
        fields["current_status"] = recorded.status
    return flow.finish(run, fields, sides, Origin.SANDBOX)
