"""Restarts the evidence, and keeps each automation's last known readiness."""

import time
from itertools import chain

from django.db import transaction

from pilot.audit import services as audit
from pilot.core.actor import SYSTEM, Actor
from pilot.core.errors import ConflictError
from pilot.core.revisions import require_unchanged
from pilot.core.roles import Capability
from pilot.core.times import SECOND
from pilot.cutover.models import LastReadiness
from pilot.cutover.readiness.last_known import find_due, stored_values
from pilot.cutover.readiness.loosenings.left_out import RESTART
from pilot.cutover.readiness.schemas import Justification
from pilot.cutover.readiness.selectors import readiness_from, readiness_of, shown_of_readiness
from pilot.runs.automations.selectors import visible_automations
from pilot.runs.automations.services import start_evidence_anew
from pilot.runs.evidence.selectors import read_evidence
from pilot.runs.judging.locks import lock_automation
from pilot.runs.models import Automation
from pilot.storage.transactions import write_transaction

_UNTOUCHED_FOR = 120 * SECOND
_SECONDS_A_QUEUE = 0.5


def refresh_due() -> None:
    """A worker's turn, of a bounded time, so that many automations cannot hog a core.

    Those that have just changed go first. The others have as long, so that busy ones cannot starve them.
    """
    for queue in find_due(visible_automations(SYSTEM), time.time_ns() - _UNTOUCHED_FOR):
        deadline = time.monotonic() + _SECONDS_A_QUEUE
        for due in queue:
            refresh(due.pk, due.fingerprint, due.changes)
            if time.monotonic() > deadline:
                break


def refresh_all() -> None:
    for due in chain(*find_due(visible_automations(SYSTEM), time.time_ns())):
        refresh(due.pk, due.fingerprint, due.changes)


def refresh(automation_id: int, fingerprint: int = 0, changes: int = 0) -> None:
    """The fingerprint must be older than this reading, so that a change between the two is noticed next time."""
    started_ns = time.time_ns()
    try:
        readiness = readiness_from(read_evidence(automation_id, started_ns))
    except Automation.DoesNotExist:  # its only import was withdrawn
        return
    values = stored_values(readiness) | {"fingerprint": fingerprint, "changes": changes}
    with write_transaction():
        # Another worker may have stored a later reading meanwhile. That one stays.
        if not LastReadiness.objects.filter(pk=automation_id, as_of_ns__lt=started_ns).update(**values):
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
