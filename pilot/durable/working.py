"""The engine inside a worker: hands it the outbox, takes over from dead workers, and tidies up."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from django.conf import settings
from django.db.models import QuerySet

from pilot.core.errors import RefusedError
from pilot.core.times import SECOND
from pilot.durable.adapters.posted import PostedAdapter
from pilot.durable.conf import load_settings
from pilot.durable.connections import Connection
from pilot.durable.deriving import derives_its_shadow
from pilot.durable.desk import Desk
from pilot.durable.filing import DatabaseJournal
from pilot.durable.models import Execution
from pilot.durable.outcomes import UNFINISHED, Progress, Standing, State, Stop
from pilot.durable.requests import POSTED
from pilot.durable.selectors import living_workers
from pilot.runs.models import Automation
from pilot.storage import bulk
from pilot.storage.keyset import Listing
from pilot.storage.transactions import write_transaction

if TYPE_CHECKING:
    from pilot.durable.engine import Engine, Options

logger = logging.getLogger("pilot.durable")

ENGINE_FILE = "engine.sqlite3"
BATCH = 100
# A backfill waits in the outbox rather than in the engine, so what a person starts never queues behind all of it.
WINDOW = 500
_QUIET_FOR = 20 * SECOND
_BROKE = Progress(
    stop=Stop(
        step="engine",
        reason="The workflow ended without an outcome",
        next_action="The worker's log names the place. Retry once that is mended.",
    )
).model_dump_json(exclude_defaults=True)


@contextmanager
def open_engine(worker_name: str) -> Iterator[Engine]:
    from pilot.durable.engine import Engine  # DBOS is large, and only a worker needs it

    with closing(Desk()) as desk:
        options: Options = {
            "connections": {POSTED: Connection(PostedAdapter(desk.ask))},
            "journal": DatabaseJournal(desk.ask),
            "worker_id": worker_name,
        }
        url, home = settings.PILOT.database_url, settings.PILOT.home
        with Engine.postgres(url, **options) if url else Engine.sqlite(home / ENGINE_FILE, **options) as engine:
            yield engine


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
        bulk.lock_rows(Execution, pks)  # in order, as the first of them may be filing already
        Execution.objects.filter(pk__in=pks).update(handed_ns=time.time_ns())
        if unwanted:
            Execution.objects.filter(pk__in=unwanted).delete()
        _mark_broken(Execution.objects.filter(pk__in=unreadable))
    return len(batch) == BATCH


def take_over(engine: Engine) -> None:
    if taken := engine.take_over(living_workers):
        logger.info("took over the workflows of a worker that is gone", extra={"facts": {"workflows": taken}})


def reconcile(engine: Engine) -> None:
    """Mends executions that wait for a workflow which is not under way, as after a fault or a restored backup."""
    unfinished = Execution.objects.filter(state__in=UNFINISHED)
    quiet = unfinished.filter(handed_ns__lt=time.time_ns() - _QUIET_FOR).only("workflow_id")
    for batch in Listing([quiet]).batches():
        ids = [execution.workflow_id for execution in batch]
        standings = engine.standings(ids)
        ended = [workflow_id for workflow_id in ids if standings.get(workflow_id) is not Standing.UNDER_WAY]
        # Read again: a workflow files before it ends, so one that ended just now is no longer among these.
        stranded = list(unfinished.filter(workflow_id__in=ended).values_list("workflow_id", flat=True))
        if not stranded:
            continue
        broken = [workflow_id for workflow_id in stranded if standings.get(workflow_id) is Standing.BROKEN]
        lost = [workflow_id for workflow_id in stranded if workflow_id not in broken]
        engine.forget(lost)
        with write_transaction():
            _mark_broken(Execution.objects.filter(workflow_id__in=broken))
            unfinished.filter(workflow_id__in=lost).update(handed_ns=None)


def forget_old_history(engine: Engine) -> bool:
    """Executions keep their traces, so a finished workflow's history serves only to look into a fault."""
    before = datetime.now(UTC) - timedelta(days=load_settings().durable_history_days)
    return engine.forget_finished(before, limit=BATCH) == BATCH


def _is_full(first_waiting: int) -> bool:
    handed = Execution.objects.filter(state=State.QUEUED, pk__lt=first_waiting, connection=POSTED)
    return handed[WINDOW - 1 : WINDOW].exists()


def _no_longer_wanted(batch: list[Execution]) -> set[int]:
    """Executions that reports started, of automations whose `shadow_source` has since been switched back."""
    automatic = [execution for execution in batch if execution.input_digest is not None]
    automations = Automation.objects.select_related("project").filter(
        project__in={execution.project_id for execution in automatic},
        ref__in={execution.automation_ref for execution in automatic},
    )
    deriving = {(automation.project_id, automation.ref) for automation in automations if derives_its_shadow(automation)}
    return {one.pk for one in automatic if (one.project_id, one.automation_ref) not in deriving}


def _mark_broken(executions: QuerySet[Execution]) -> None:
    executions.filter(state__in=UNFINISHED).update(state=State.FAILED, progress_json=_BROKE, finished_ns=time.time_ns())
