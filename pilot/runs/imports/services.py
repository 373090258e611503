"""Starts an import, and stores its rows."""

import time
from collections import Counter, defaultdict

from django.db.models import F

from pilot.audit import services as audit
from pilot.core.actor import Actor
from pilot.core.comparison.history import history_of
from pilot.core.comparison.judge import ImportedRow, Judge, digest_of
from pilot.core.errors import ConflictError, ForbiddenError
from pilot.core.records.reports import IngestAnswer, Observation, RecordError
from pilot.core.roles import Capability
from pilot.runs.imports.effects import add_effects, lost_a_mismatch
from pilot.runs.imports.schemas import ImportRows
from pilot.runs.ingest.checking import Checked, checked_batches
from pilot.runs.ingest.observations import ObservationBatch, store_refusals
from pilot.runs.ingest.services import count_reports
from pilot.runs.models import Import
from pilot.runs.models.state import OpenRun
from pilot.storage.transactions import write_transaction


def start_import(actor: Actor) -> Import:
    actor.require(Capability.REPORT)
    with write_transaction():
        return Import.objects.create(author=actor.name)


def add_rows(actor: Actor, import_id: int, rows: ImportRows) -> IngestAnswer:
    accepted = duplicates = 0
    errors: list[RecordError] = []
    for checked in checked_batches(actor, Observation, rows.rows, are_rows=True):
        with write_transaction():
            new = _store(actor, _lock(actor, import_id), rows, checked)
        if checked.refused_sides:
            with write_transaction():
                runs = store_refusals(
                    checked.refused_sides, checked.last_refused, time.time_ns(), _lock(actor, import_id).pk
                )
                add_effects(import_id, {automation_id: Counter() for automation_id in runs.criteria})
        accepted += new
        duplicates += len(checked.batch) - new
        errors += checked.errors
    return IngestAnswer(accepted=accepted, duplicates=duplicates, errors=tuple(errors))


def _lock(actor: Actor, import_id: int) -> Import:
    """Before any other lock, so that a withdrawal sees either all of a batch or none."""
    source = Import.objects.select_for_update(no_key=True).filter(pk=import_id, author=actor.name).first()
    if source is None:
        raise ForbiddenError("not_the_author", "only whoever started an import can add to it")
    if source.withdrawn_ns is not None:
        raise ConflictError("withdrawn", "this import has been withdrawn; start another")
    return source


def _store(actor: Actor, source: Import, rows: ImportRows, checked: Checked) -> int:
    observations = ObservationBatch(checked.batch)
    judges = {entry: observations.runs.criteria[entry.run.automation_id].judge for entry in observations.runs.entries}
    corrected_before = {entry: _corrected(entry, judge) for entry, judge in judges.items() if entry.stored}
    effects: defaultdict[int, Counter[str]] = defaultdict(Counter)
    stored_so_far = source.accepted + source.duplicates
    for position, (prepared, place) in enumerate(zip(checked.batch, checked.places, strict=True), stored_so_far):
        row_digest = digest_of(f"{rows.file}:{rows.first_row + place}".encode())
        observations.add_imported(prepared, ImportedRow(source.pk, source.created_ns, position, row_digest))
        its_effects = effects[observations.run_of(prepared).run.automation_id]
        its_effects.update({f"{prepared.document['side']}_rows": 1, "undated_rows": int(not prepared.has_time)})
    new = observations.store()
    for entry, before in corrected_before.items():
        if _corrected(entry, judges[entry]) - before:
            effects[entry.run.automation_id].update(corrected_runs=1, mismatches_corrected=int(lost_a_mismatch(entry)))

    totals = {"accepted": new, "duplicates": len(checked.batch) - new, "rejected": len(checked.errors)}
    Import.objects.filter(pk=source.pk).update(**{name: F(name) + n for name, n in totals.items()})
    parts = add_effects(source.pk, effects)
    count_reports(actor, "observations", checked, new)
    for part in parts:
        if runs := (its_effects := effects[part.automation_id or 0])["corrected_runs"]:
            named = {"project": part.project_ref, "automation": part.automation_ref}
            removed = its_effects["mismatches_corrected"]
            audit.record(actor, "import.correct", f"import:{source.pk}", **named, runs=runs, mismatches_removed=removed)
    return new


def _corrected(entry: OpenRun, judge: Judge) -> set[int]:
    """The digests of its results whose place an import has taken."""
    sides = (history_of(reports, judge) for reports in (entry.reports.current, entry.reports.shadow))
    return {report.digest for side in sides for report in side.corrected if judge.is_final(report)}
