"""Proposes and decides. Each step holds its automation's lock, so nothing is judged beside it."""

import time
from typing import Any

from django.conf import settings

from pilot.audit import services as audit
from pilot.core.actor import Actor
from pilot.core.errors import ConflictError, ForbiddenError, Problem
from pilot.core.facts import CheckName, CheckState
from pilot.core.revisions import require_unchanged
from pilot.core.roles import Capability
from pilot.core.statistics.chance import Failures
from pilot.cutover.decisions.evidence import assemble, freeze, keep, shown_of_decision
from pilot.cutover.decisions.schemas import NewDecision
from pilot.cutover.models import Decision
from pilot.cutover.readiness.documents import Readiness
from pilot.cutover.readiness.schemas import Justification
from pilot.cutover.readiness.selectors import readiness_of, shown_of_readiness
from pilot.cutover.readiness.services import refresh_after_commit
from pilot.runs.automations.selectors import named_automation
from pilot.runs.automations.services import cut_over, roll_back
from pilot.runs.judging.locks import lock_automation
from pilot.runs.models import Automation
from pilot.storage.transactions import write_transaction

Stage, State = Automation.Stage, Decision.State


def submit_decision(actor: Actor, request: NewDecision) -> Decision:
    """Proposes a cutover, or rolls one back at once."""
    actor.require(Capability.OPERATE, request.project_id)
    automation_id = named_automation(actor, request.project_id, request.automation_id).pk
    with write_transaction():
        decision = Decision(
            automation=lock_automation(automation_id),
            action=request.action,
            reason=request.reason,
            override=[name.value for name in CheckName if name in request.override],
            proposed_by=actor.name,
            proposed_ns=time.time_ns(),
        )
        if decision.action == Decision.Action.CUT_OVER:
            _propose(actor, decision, request.revision)
        else:  # nothing holds up a rollback, not even a page that is out of date
            _roll_back(actor, decision)
    return decision


def _propose(actor: Actor, decision: Decision, revision: str) -> None:
    automation = decision.automation
    if automation.stage == Stage.CUT_OVER:
        raise ConflictError("already_cut_over", "this automation is cut over already")
    if waiting := automation.decisions.filter(state=State.PROPOSED).values_list("pk", flat=True).first():
        raise ConflictError("already_proposed", f"decision {waiting} is waiting; decide or withdraw that one first")
    readiness = readiness_of(automation)
    require_unchanged(revision, shown_of_readiness(readiness))
    _require_ready(decision, readiness)
    decision.save()
    _record(actor, "decision.propose", decision, override=decision.override, unmet=readiness.unmet)


def _roll_back(actor: Actor, decision: Decision) -> None:
    automation = decision.automation
    if automation.stage != Stage.CUT_OVER:
        raise ConflictError("not_cut_over", "this automation is not cut over, so there is nothing to roll back")
    decision.state, decision.decided_by, decision.decided_ns = State.APPROVED, actor.name, decision.proposed_ns
    decision.save()  # its evidence names its id
    freeze(decision, assemble(decision))
    decision.save()
    roll_back(automation, decision.proposed_ns)
    refresh_after_commit(automation)
    _record(actor, "decision.roll_back", decision, evidence_sha256=decision.evidence_sha256)


def approve_decision(actor: Actor, decision_id: int, why: Justification) -> Decision:
    with write_transaction():
        decision, now_ns = _close(actor, Capability.APPROVE, decision_id, State.APPROVED, why)
        decision.self_approved = actor.require_second_person(
            decision.proposed_by, self_approval=settings.PILOT.self_approval
        )
        automation = decision.automation
        grounds = assemble(decision)
        require_unchanged(why.revision, shown_of_decision(grounds))
        _require_ready(decision, grounds.readiness)
        freeze(decision, grounds)
        decision.save()
        cut_over(automation, now_ns, Failures(grounds.readiness.shadow_failed, grounds.readiness.compared))
        refresh_after_commit(automation)
        facts = {"overridden": grounds.decision.overridden, "self_approved": decision.self_approved}
        _record(actor, "decision.approve", decision, evidence_sha256=decision.evidence_sha256, **facts)
    return decision


def decline_decision(actor: Actor, decision_id: int, why: Justification) -> Decision:
    with write_transaction():
        decision, _ = _close(actor, Capability.APPROVE, decision_id, State.DECLINED, why)
        keep(decision, assemble(decision))
        decision.save()
        _record(actor, "decision.decline", decision)
    return decision


def withdraw_decision(actor: Actor, decision_id: int, why: Justification) -> Decision:
    with write_transaction():
        decision, _ = _close(actor, Capability.OPERATE, decision_id, State.WITHDRAWN, why)
        if actor.name != decision.proposed_by:
            raise ForbiddenError("not_the_proposer", "only its proposer can withdraw this; an approver can decline it")
        keep(decision, assemble(decision))
        decision.save()
        _record(actor, "decision.withdraw", decision)
    return decision


def _close(actor: Actor, needs: Capability, decision_id: int, state: str, why: Justification) -> tuple[Decision, int]:
    """The proposal as it is under the lock, with its outcome filled in but not saved; and the time of that."""
    found = Decision.objects.filter(pk=decision_id)
    automation = lock_automation(found.values_list("automation_id", flat=True).get())
    actor.require(needs, automation.project.ref)
    decision, now_ns = found.get(), time.time_ns()
    if decision.state != State.PROPOSED:
        raise ConflictError("already_decided", f"this proposal was {decision.state} by {decision.decided_by}")
    decision.automation = automation
    decision.state, decision.decided_by, decision.decided_ns = state, actor.name, now_ns
    decision.decision_reason = why.reason
    return decision, now_ns


def _require_ready(decision: Decision, readiness: Readiness) -> None:
    if decision.automation.is_sandbox:
        raise ConflictError("sandbox", "a sandbox automation's runs are not real evidence, and it cannot be cut over")
    unmet = [c for c in readiness.checks if c.state is not CheckState.PASS and c.name not in decision.override]
    if unmet:
        raise ConflictError.of(
            [
                Problem(None, "check_unmet", f"the {c.name} check is unmet, and not overridden. {c.detail}")
                for c in unmet
            ]
        )


def _record(actor: Actor, action: str, decision: Decision, **details: Any) -> None:
    named = {"project": decision.automation.project.ref, "automation": decision.automation.ref}
    reason = decision.decision_reason or decision.reason
    audit.record(actor, action, f"decision:{decision.pk}", **named, reason=reason, **details)
