"""Adds and deletes rules, and marks divergences fixed or accepted."""

import time

from pilot.audit import services as audit
from pilot.core.actor import Actor
from pilot.core.comparison.rules import ComparisonRule
from pilot.core.errors import ConflictError
from pilot.core.records.vocabulary import Verdict
from pilot.core.roles import Capability
from pilot.runs.judging.batch import BATCH
from pilot.runs.judging.fixes import keys_to_try
from pilot.runs.judging.locks import lock_automation, lock_project
from pilot.runs.judging.services import judge_again, start_rejudging
from pilot.runs.models import Automation, Divergence, Rule
from pilot.runs.triage.revisions import shown_through_ns
from pilot.runs.triage.schemas import DivergenceDecision, NewRule, RuleRemoval
from pilot.runs.triage.selectors import scope_of
from pilot.storage import bulk
from pilot.storage.transactions import write_transaction

MAX_RULES = 1000  # in one project


def add_rule(actor: Actor, request: NewRule) -> tuple[Rule, bool]:
    """Returns the rule, and whether it is new. One that the same scope already has is not added again."""
    actor.require(Capability.APPROVE, request.project_id)
    project, automation = scope_of(request)
    with write_transaction():
        affected = _lock_scope(project.pk, automation.pk if automation else None)
        for rule in project.rules.filter(automation=automation):
            if rule.definition == request.definition:
                return rule, False
        if project.rules.count() >= MAX_RULES:
            raise ConflictError("too_many_rules", f"a project holds at most {MAX_RULES:,} rules; delete some first")
        rule = Rule.objects.create(
            project=project,
            automation=automation,
            definition=request.definition,
            reason=request.reason,
            author=actor.name,
        )
        start_rejudging(affected, rule=ComparisonRule.from_stored(rule.definition))
        _record_rule(actor, "rule.add", rule, reason=rule.reason)
    return rule, True


def delete_rule(actor: Actor, rule: Rule, why: RuleRemoval) -> None:
    actor.require(Capability.APPROVE, rule.project.ref)
    with write_transaction():
        affected = _lock_scope(rule.project_id, rule.automation_id)
        deleted, _ = Rule.objects.filter(pk=rule.pk).delete()
        if deleted:
            start_rejudging(affected, rule=ComparisonRule.from_stored(rule.definition))
            _record_rule(actor, "rule.delete", rule, reason=why.reason, added_by=rule.author)


def _lock_scope(project_id: int, automation_id: int | None) -> list[Automation]:
    return [lock_automation(automation_id)] if automation_id else lock_project(project_id)


def _record_rule(actor: Actor, action: str, rule: Rule, **details: str) -> None:
    audit.record(
        actor,
        action,
        f"rule:{rule.pk}",
        project=rule.project.ref,
        automation=rule.automation.ref if rule.automation else "",
        rule=rule.definition,
        **details,
    )


def fix_divergence(actor: Actor, divergence: Divergence, decision: DivergenceDecision) -> None:
    """Its runs stay mismatches. Updates `divergence` in place."""
    actor.require(Capability.OPERATE, divergence.automation.project.ref)
    with write_transaction():
        _lock(divergence)
        shown_through_ns(divergence, decision.revision)
        if divergence.state != Divergence.State.OPEN:
            raise ConflictError("not_open", f"this divergence is {divergence.state} already")
        differences = divergence.runs.order_by("-time_ns", "-pk")[0].differences
        # The causes of the overflow group are many, and no one run could have them all.
        divergence.fix_keys = [] if divergence.signature == Divergence.OVERFLOW else keys_to_try(differences)
        _decide(actor, divergence, Divergence.State.FIXED, decision)
        divergence.save()
        _record_decision(actor, "divergence.fix", divergence, divergence.count)


def accept_divergence(actor: Actor, divergence: Divergence, decision: DivergenceDecision) -> None:
    """The runs that were shown become excused. Any others keep it open. Updates `divergence` in place."""
    actor.require(Capability.APPROVE, divergence.automation.project.ref)
    with write_transaction():
        _lock(divergence)
        through_ns = shown_through_ns(divergence, decision.revision)
        if divergence.signature == Divergence.OVERFLOW:
            raise ConflictError("overflow", "this group mixes many causes, so it cannot be accepted; add rules instead")
        if divergence.state == Divergence.State.ACCEPTED:
            raise ConflictError("not_open", "this divergence is accepted already")
        bulk.execute(
            "INSERT INTO runs_acceptance (run_id, divergence_id, shadow_digest) SELECT id, divergence_id, shadow_digest"
            " FROM runs_run WHERE divergence_id = %s AND joined_ns <= %s ON CONFLICT DO NOTHING",
            *(divergence.pk, through_ns),
        )
        left_out = divergence.runs.filter(joined_ns__gt=through_ns, verdict=Verdict.MISMATCH).count()
        _decide(actor, divergence, Divergence.State.ACCEPTED, decision)
        if left_out:
            divergence.state = Divergence.State.OPEN.value
        divergence.save()
        if divergence.count <= BATCH:  # no other run can change, so the rest of the history is left alone
            judge_again(divergence.runs.all())
        else:
            start_rejudging([divergence.automation])
        _record_decision(actor, "divergence.accept", divergence, divergence.count - left_out)


def _lock(divergence: Divergence) -> None:
    automation = lock_automation(divergence.automation_id)
    divergence.refresh_from_db()
    divergence.automation = automation
    if not divergence.count:
        raise ConflictError("no_runs", "no run has this cause any more")


def _decide(actor: Actor, divergence: Divergence, state: Divergence.State, decision: DivergenceDecision) -> None:
    # Never before a run joined, whatever this machine's clock says: one that is here already has not come back.
    divergence.decided_ns = max(time.time_ns(), divergence.last_joined_ns)
    divergence.state = divergence.decision = state.value
    divergence.reason, divergence.decided_by, divergence.tried_by_run = decision.reason, actor.name, None


def _record_decision(actor: Actor, action: str, divergence: Divergence, runs: int) -> None:
    audit.record(
        actor,
        action,
        f"divergence:{divergence.pk}",
        project=divergence.automation.project.ref,
        automation=divergence.automation.ref,
        reason=divergence.reason,
        runs=runs,
        cause=divergence.cause,
    )
