"""Takes an import back: its runs are judged as if it had never come."""

import time
from collections import Counter, defaultdict
from contextlib import suppress

from django.db.models import ProtectedError

from pilot.audit import services as audit
from pilot.core.actor import Actor
from pilot.core.errors import ConflictError
from pilot.core.records.vocabulary import MISSING, Origin
from pilot.core.roles import Capability
from pilot.jobs.kinds import RUNS_REMOVED, WITHDRAW_IMPORT, RunsRemoved, WithdrawImport
from pilot.jobs.services import enqueue
from pilot.runs.imports.effects import add_effects, lost_a_mismatch
from pilot.runs.imports.schemas import Withdrawal
from pilot.runs.judging.batch import BATCH, RunBatch
from pilot.runs.judging.locks import lock_automation
from pilot.runs.judging.reports import read_reports
from pilot.runs.models import (
    Automation,
    Import,
    ImportedReport,
    RefusedReport,
    Run,
    StepTally,
    StoredComparison,
)
from pilot.runs.models.state import OpenRun
from pilot.storage import bulk
from pilot.storage.transactions import write_transaction


def withdraw_import(actor: Actor, import_id: int, withdrawal: Withdrawal) -> None:
    """A short one is done within the request. Until a long one is, its automations' readiness waits."""
    actor.require(Capability.OPERATE)
    with write_transaction():
        source = Import.objects.select_for_update(no_key=True).get(pk=import_id)
        parts = list(source.parts.order_by("pk"))
        for part in parts:
            actor.require(Capability.OPERATE, part.project_ref)
        if source.withdrawn_ns is not None:
            raise ConflictError("already_withdrawn", f"{source.withdrawn_by} has withdrawn this import already")
        bulk.lock_rows(Automation, [part.automation_id for part in parts if part.automation_id])
        source.withdrawn_ns, source.withdrawn_by, source.reason = time.time_ns(), actor.name, withdrawal.reason
        source.save()
        source.parts.update(is_being_withdrawn=True)
        enqueue(WITHDRAW_IMPORT, WithdrawImport(import_id=import_id), inline=True)
        for project, automation, rows in [
            (part.project_ref, part.automation_ref, part.current_rows + part.shadow_rows) for part in parts
        ] or [("", "", 0)]:
            named = {"project": project, "automation": automation}
            audit.record(actor, "import.withdraw", f"import:{import_id}", **named, reason=source.reason, rows=rows)


def withdraw_a_batch(import_id: int) -> bool:
    """True if more remains."""
    held = ImportedReport.objects.filter(source_id=import_id).order_by("run").values_list("run", "run__automation")
    refused = RefusedReport.objects.filter(source_id=import_id).values_list("run", "run__automation")
    found = dict(held[:BATCH]) or dict(refused[:BATCH])
    if found:
        with write_transaction():
            runs = RunBatch(set(found.values()))
            runs.open(found)
            _take_out(import_id, runs)
    if len(found) < BATCH and not (held.exists() or refused.exists()):
        _finish(import_id)
        return False
    return True


def _take_out(import_id: int, runs: RunBatch) -> None:
    run_ids = [entry.run.id for entry in runs.entries]
    for table in ("runs_importedreport", "runs_refusedreport"):
        bulk.execute(f"DELETE FROM {table} WHERE source_id = %s AND run_id IN ({{}})", import_id, run_ids)
    bulk.execute(
        "DELETE FROM runs_observation WHERE run_id IN ({}) AND only_imported AND NOT EXISTS (SELECT 1"
        " FROM runs_importedreport r WHERE r.run_id = runs_observation.run_id AND r.digest = runs_observation.digest)",
        run_ids,
    )
    bulk.execute(  # a shadow that was derived for a current side goes with it
        "DELETE FROM runs_observation WHERE run_id IN ({}) AND origin = %s AND NOT EXISTS (SELECT 1"
        " FROM runs_observation o WHERE o.run_id = runs_observation.run_id AND o.side = 'current')",
        *(run_ids, Origin.DERIVED.value),
    )
    left = read_reports(run_ids)
    with_comparisons = set(StoredComparison.objects.filter(run__in=run_ids).values_list("run", flat=True))
    opened, empty = runs.entries, []
    for entry in opened:
        if entry.run.id not in left and entry.run.last_event_ns is None and entry.run.id not in with_comparisons:
            empty.append(entry)
        entry.reports = left[entry.run.id]
    runs.remove(empty, as_if_never=True)
    runs.settle(derive=True)
    _keep_effects(import_id, opened, set(empty))
    if empty:
        enqueue(RUNS_REMOVED, RunsRemoved(run_ids=[entry.run.id for entry in empty]), inline=True)


def _keep_effects(import_id: int, opened: list[OpenRun], removed: set[OpenRun]) -> None:
    effects: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for entry in opened:
        was_missing = entry.stored is not None and entry.stored.verdict in MISSING
        effects[entry.run.automation_id].update(
            mismatches_withdrawn=int(lost_a_mismatch(entry, is_removed=entry in removed)),
            missing_withdrawn=int(was_missing and entry in removed),
        )
    add_effects(import_id, effects)


def _finish(import_id: int) -> None:
    for part in Import.objects.get(pk=import_id).parts.filter(is_being_withdrawn=True):
        with write_transaction():
            if part.automation_id:
                with suppress(Automation.DoesNotExist):
                    _remove_if_empty(lock_automation(part.automation_id))
                bulk.execute("UPDATE runs_automation SET changes = changes + 1 WHERE id = %s", part.automation_id)
            part.is_being_withdrawn = False
            part.save(update_fields=["is_being_withdrawn"])


def _remove_if_empty(automation: Automation) -> None:
    if (
        automation.overrides
        or automation.planned_ns
        or automation.owner
        or automation.due
        or Run.objects.filter(automation=automation).exists()
    ):
        return
    with suppress(ProtectedError), write_transaction():  # it stays for a rule or a decision
        StepTally.objects.filter(version__automation=automation).delete()
        automation.reported_versions.all().delete()
        automation.divergences.all().delete()
        automation.delete()
