"""Review and verifier state: an attempt that ends in `verifying` is complete only once it has both."""

from pilot.core.records import DurableRunSnapshot
from pilot.core.records.vocabulary import DurableFailureCategory as Category
from pilot.durable.adapters.faults import Advice
from pilot.durable.workflows.flow import Flow

GATE_STEPS = ("observe_review", "observe_verifier")


def observe_gates(flow: Flow, snapshot: DurableRunSnapshot, *, required: bool) -> dict[str, str]:
    """Records both steps, and returns their comparison fields."""
    gates = {"review": snapshot.review_result_refs, "verifier": snapshot.verifier_result_refs}
    for step, (gate, refs) in zip(GATE_STEPS, gates.items(), strict=True):
        if refs:
            flow.ok(step, f"The system recorded a {gate} result", refs)
        elif required:
            reason = f"The attempt ended in verifying, and the system recorded no {gate} result"
            next_action = f"Have the system record the {gate} result, or find out how the run got past that gate."
            flow.block(step, Advice(reason, next_action, Category.VERIFICATION_REQUIRED))
        else:
            flow.ok(step, f"No {gate} result, and none was required")
    return {f"{gate}_results": str(len(refs)) for gate, refs in gates.items()}


def after_verifying(snapshot: DurableRunSnapshot) -> tuple[str, str]:
    """The status and failure category that `verifying` leads to."""
    if snapshot.review_result_refs and snapshot.verifier_result_refs:
        return "completed", ""
    return "blocked", Category.VERIFICATION_REQUIRED.value
