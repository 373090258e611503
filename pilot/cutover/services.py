"""Decisions, and restarts of the evidence. Each holds its automation's lock, so nothing is judged beside it."""

import time
from typing import Any

from django.db import transaction

from pilot.access import audit
from pilot.access.actor import Actor
from pilot.core.errors import ConflictError, ForbiddenError, Problem
from pilot.core.facts import CheckName, CheckState
from pilot.core.roles import Capability
from pilot.cutover import evidence, snapshots
from pilot.cutover.documents import Readiness
from pilot.cutover.loosenings import RESTART
from pilot.cutover.models import Decision
from pilot.cutover.requests import Justification, NewDecision
from pilot.cutover.selectors import named_automation, readiness_of
from pilot.runs.ledger import BATCH
from pilot.runs.models import Automation, Run
from pilot.runs.rejudging import judge_again, lock_automation, start_rejudging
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
        )
        (_propose if decision.action == Decision.Action.CUT_OVER else _roll_back)(actor, decision)
    return decision


def _propose(actor: Actor, decision: Decision) -> None:
    automation = decision.automation
    if automation.stage == Stage.CUT_OVER:
        raise ConflictError("already_cut_over", "this automation is cut over already")
    if waiting := automation.decisions.filter(state=State.PROPOSED).values_list("pk", flat=True).first():
        raise ConflictError("already_proposed", f"decision {waiting} is waiting; decide or withdraw that one first")
    readiness = readiness_of(automation)
    _require_ready(decision, readiness)
    decision.save()
    _record(actor, "decision.propose", decision, override=decision.override, unmet=readiness.unmet)


def _roll_back(actor: Actor, decision: Decision) -> None:
    automation = decision.automation
    if automation.stage != Stage.CUT_OVER:
        raise ConflictError("not_cut_over", "this automation is not cut over, so there is nothing to roll back")
    decision.state, decision.decided_by, decision.decided_ns = State.APPROVED, actor.name, decision.proposed_ns
    decision.save()  # its evidence names its id
    evidence.freeze(decision, evidence.assemble(decision, automation))
    decision.save()
    automation.cutover_periods[-1][1] = decision.proposed_ns
    _enter_stage(automation, Stage.ROLLED_BACK, decision.proposed_ns)
    _record(actor, "decision.roll_back", decision, evidence_sha256=decision.evidence_sha256)


def approve_decision(actor: Actor, decision_id: int, why: Justification) -> Decision:
    with write_transaction():
        decision, now_ns = _close(actor, Capability.APPROVE, decision_id, State.APPROVED, why)
        decision.self_approved = actor.require_second_person(decision.proposed_by)
        automation = decision.automation
        grounds = evidence.assemble(decision, automation)
        _require_ready(decision, grounds.readiness)
        evidence.freeze(decision, grounds)
        decision.save()
        automation.cutover_periods.append([now_ns, None])
        _enter_stage(automation, Stage.CUT_OVER, now_ns)
        facts = {"overridden": grounds.decision.overridden, "self_approved": decision.self_approved}
        _record(actor, "decision.approve", decision, evidence_sha256=decision.evidence_sha256, **facts)
    return decision


def decline_decision(actor: Actor, decision_id: int, why: Justification) -> Decision:
    with write_transaction():
        decision, _ = _close(actor, Capability.APPROVE, decision_id, State.DECLINED, why)
        decision.save()
        _record(actor, "decision.decline", decision)
    return decision


def withdraw_decision(actor: Actor, decision_id: int, why: Justification) -> Decision:
    with write_transaction():
        decision, _ = _close(actor, Capability.OPERATE, decision_id, State.WITHDRAWN, why)
        if actor.name != decision.proposed_by:
            raise ForbiddenError("not_the_proposer", "only its proposer can withdraw this; an approver can decline it")
        decision.save()
        _record(actor, "decision.withdraw", decision)
    return decision


def restart_evidence(actor: Actor, automation: Automation, why: Justification) -> None:
    actor.require(Capability.APPROVE, automation.project.ref)
    with write_transaction():
        automation = lock_automation(automation.pk)
        if automation.stage == Stage.CUT_OVER:
            raise ConflictError("already_cut_over", "every run since the cutover counts; a rollback starts anew")
        dropped = readiness_of(automation)
        Automation.objects.filter(pk=automation.pk).update(evidence_restarted_ns=time.time_ns())
        _refresh_after_commit(automation)
        audit.record(
            actor,
            RESTART,
            f"automation:{automation.pk}",
            project=automation.project.ref,
            automation=automation.ref,
            reason=why.reason,
            compared=dropped.compared,
            mismatches=dropped.mismatches,
            missing=dropped.missing_shadow + dropped.missing_current,
        )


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


def _enter_stage(automation: Automation, stage: str, now_ns: int) -> None:
    automation.stage = stage
    automation.save(update_fields=["stage", "cutover_periods"])
    # Whether a lone shadow is `unpaired` depends on the stage at its time. A clock that is ahead puts runs past now.
    if judge_again(Run.objects.filter(automation=automation, time_ns__gte=now_ns)) == BATCH:
        start_rejudging([automation])
    _refresh_after_commit(automation)


def _refresh_after_commit(automation: Automation) -> None:
    transaction.on_commit(lambda: snapshots.refresh(automation.pk), robust=True)


def _record(actor: Actor, action: str, decision: Decision, **details: Any) -> None:
    named = {"project": decision.automation.project.ref, "automation": decision.automation.ref}
    reason = decision.decision_reason or decision.reason
    audit.record(actor, action, f"decision:{decision.pk}", **named, reason=reason, **details)
