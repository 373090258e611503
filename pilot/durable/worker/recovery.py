"""Takes over from dead workers and threads, mends executions that the engine lost, and drops old history."""

from __future__ import annotations

import logging
import time
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from pilot.core.times import SECOND
from pilot.durable.engine.status import EngineStatus
from pilot.durable.models import Execution
from pilot.durable.options import durable_options
from pilot.durable.outcomes import UNFINISHED
from pilot.durable.services import mark_broken
from pilot.jobs.selectors import living_workers
from pilot.storage.keyset import Listing
from pilot.storage.transactions import write_transaction

if TYPE_CHECKING:
    from pilot.durable.engine.engine import Engine

logger = logging.getLogger("pilot.durable")

_QUIET_FOR = 20 * SECOND
_FORGOTTEN_AT_ONCE = 100


def take_over(engine: Engine) -> None:
    if taken := engine.take_over(living_workers):
        logger.info("took over the workflows of a worker that is gone", extra={"facts": {"workflows": taken}})
    if resumed := engine.resume_stranded():
        logger.info("resumed workflows that a fault had stopped", extra={"facts": {"workflows": resumed}})


def reconcile(engine: Engine) -> None:
    """Mends executions that wait for a workflow which is not under way, as after a fault or a restored backup."""
    unfinished = Execution.objects.filter(state__in=UNFINISHED)
    quiet = unfinished.filter(handed_ns__lt=time.time_ns() - _QUIET_FOR).only("workflow_id")
    for batch in Listing([quiet]).batches():
        ids = [execution.workflow_id for execution in batch]
        statuses = engine.statuses(ids)
        ended = [workflow_id for workflow_id in ids if statuses.get(workflow_id) is not EngineStatus.UNDER_WAY]
        # Read again: a workflow writes its outcome before it ends, so one that ended just now is no longer among these.
        stranded = list(unfinished.filter(workflow_id__in=ended).values_list("workflow_id", flat=True))
        if not stranded:
            continue
        broken = [workflow_id for workflow_id in stranded if statuses.get(workflow_id) is EngineStatus.BROKEN]
        lost = [workflow_id for workflow_id in stranded if workflow_id not in broken]
        engine.forget(lost)
        with write_transaction():
            mark_broken(Execution.objects.filter(workflow_id__in=broken))
            unfinished.filter(workflow_id__in=lost).update(handed_ns=None)


def forget_old_history(engine: Engine) -> bool:
    """Executions keep their traces, so a finished workflow's history serves only to look into a fault."""
    before = datetime.now(UTC) - timedelta(days=durable_options().durable_history_days)
    return engine.forget_finished(before, limit=_FORGOTTEN_AT_ONCE) == _FORGOTTEN_AT_ONCE
