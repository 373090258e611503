"""Hands queued executions to the engine."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from pilot.core.errors import RefusedError
from pilot.durable.models import Execution
from pilot.durable.outcomes import State
from pilot.durable.requests import POSTED
from pilot.durable.services import mark_broken
from pilot.durable.worker.deriving import derives_its_shadow
from pilot.runs.automations.selectors import automations_named
from pilot.storage import bulk
from pilot.storage.transactions import write_transaction

if TYPE_CHECKING:
    from pilot.durable.engine.engine import Engine

BATCH = 100
# A backfill waits in the outbox rather than in the engine, so what a person starts never queues behind all of it.
WINDOW = 500


def hand_over(engine: Engine) -> bool:
    """Moves a batch from the outbox to the engine; True if it was a full one. After a crash, the ids make it safe."""
    [(first,)] = bulk.select("SELECT MIN(id) FROM durable_execution WHERE handed_ns IS NULL")
    if first is None:
        return False
    outbox = Execution.objects.filter(handed_ns=None).order_by("pk")
    batch = list(outbox.filter(input_digest=None)[:BATCH]) or ([] if _is_full(first) else list(outbox[:BATCH]))
    if not batch:
        return False

    unwanted = _no_longer_wanted(batch)
    requests, unreadable = {}, []
    for execution in batch:
        try:
            if execution.is_unfinished and execution.pk not in unwanted:
                requests[execution.workflow_id] = execution.request
        except RefusedError:  # stored under an earlier release's rules; it must not hold up the outbox
            unreadable.append(execution.pk)
    engine.enqueue(requests)
    pks = [execution.pk for execution in batch]
    with write_transaction():
        bulk.lock_rows(Execution, pks)  # in order, as the first of them may be writing its outcome already
        Execution.objects.filter(pk__in=pks).update(handed_ns=time.time_ns())
        if unwanted:
            Execution.objects.filter(pk__in=unwanted).delete()
        mark_broken(Execution.objects.filter(pk__in=unreadable))
    return len(batch) == BATCH


def _is_full(first_waiting: int) -> bool:
    handed = Execution.objects.filter(state=State.QUEUED, pk__lt=first_waiting, connection=POSTED)
    return handed[WINDOW - 1 : WINDOW].exists()


def _no_longer_wanted(batch: list[Execution]) -> set[int]:
    """Executions that reports started, of automations whose `shadow_source` has since been switched back."""
    automatic = [execution for execution in batch if execution.input_digest is not None]
    automations = automations_named(
        {execution.project_id for execution in automatic}, {execution.automation_ref for execution in automatic}
    )
    deriving = {(automation.project_id, automation.ref) for automation in automations if derives_its_shadow(automation)}
    return {one.pk for one in automatic if (one.project_id, one.automation_ref) not in deriving}
