"""Restarts the evidence, and keeps each automation's last known readiness."""

import time

from django.db import transaction

from pilot.audit import services as audit
from pilot.core.actor import SYSTEM, Actor
from pilot.core.errors import ConflictError
from pilot.core.revisions import require_unchanged
from pilot.core.roles import Capability
from pilot.cutover.models import LastReadiness
from pilot.cutover.readiness.last_known import find_due, values_to_store
from pilot.cutover.readiness.loosenings.left_out import RESTART
from pilot.cutover.readiness.schemas import Justification
from pilot.cutover.readiness.selectors import readiness_of, shown_of_readiness
from pilot.runs.automations.selectors import visible_automations
from pilot.runs.automations.services import start_evidence_anew
from pilot.runs.judging.locks import lock_automation
from pilot.runs.models import Automation
from pilot.storage.transactions import write_transaction

_SECONDS_A_QUEUE = 0.5


def refresh_due() -> None:
    """A worker's turn, of a bounded time, so that many automations cannot hog a core.

    Those that have just changed go first. The others have as long, so that busy ones cannot starve them.
    """
    for queue in find_due(time.time_ns()):
        deadline = time.monotonic() + _SECONDS_A_QUEUE
        for automation_id in queue:
            refresh(automation_id)
            if time.monotonic() > deadline:
                break


def refresh_all() -> None:
    for automation_id in visible_automations(SYSTEM).values_list("pk", flat=True):
        refresh(automation_id)


def refresh(automation_id: int) -> None:
    started_ns = time.time_ns()
    try:
        values = values_to_store(automation_id)
    except Automation.DoesNotExist:  # its only import was withdrawn
        return
    with write_transaction():
        # Another worker may have stored a later reading meanwhile. That one stays, but not one from the future.
        stored = LastReadiness.objects.filter(pk=automation_id)
        if not stored.exclude(as_of_ns__gt=started_ns, as_of_ns__lte=time.time_ns()).update(**values):
            LastReadiness.objects.bulk_create([LastReadiness(pk=automation_id, **values)], ignore_conflicts=True)


def restart_evidence(actor: Actor, automation: Automation, why: Justification) -> None:
    actor.require(Capability.APPROVE, automation.project.ref)
    with write_transaction():
        automation = lock_automation(automation.pk)
        if automation.stage == Automation.Stage.CUT_OVER:
            raise ConflictError("already_cut_over", "every run since the cutover counts; a rollback starts anew")
        dropped = readiness_of(automation)
        require_unchanged(why.revision, shown_of_readiness(dropped))
        start_evidence_anew(automation)
        refresh_after_commit(automation)
        audit.record(
            actor,
            RESTART,
            f"automation:{automation.pk}",
            project=automation.project.ref,
            automation=automation.ref,
            reason=why.reason,
            compared=dropped.compared,
            mismatches=dropped.mismatches,
            reruns=dropped.reruns,
            missing=dropped.missing_shadow + dropped.missing_current,
        )


def refresh_after_commit(automation: Automation) -> None:
    transaction.on_commit(lambda: refresh(automation.pk), robust=True)
