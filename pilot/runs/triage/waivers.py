"""Takes runs that miss a side out of coverage, and puts them back."""

from pilot.audit import services as audit
from pilot.core.actor import Actor
from pilot.core.errors import ConflictError, RefusedError
from pilot.core.phrases import counted
from pilot.core.records.vocabulary import MISSING
from pilot.core.revisions import Shown, require_unchanged
from pilot.core.roles import Capability
from pilot.runs.judging.batch import BATCH, RunBatch
from pilot.runs.judging.locks import lock_automation
from pilot.runs.models import Automation, Run, Waiver
from pilot.runs.search.schemas import RunFilter
from pilot.runs.search.selectors import filter_runs
from pilot.runs.triage.schemas import NewWaiver, WaivedRuns
from pilot.storage.transactions import write_transaction

MOST_AT_ONCE = 5000


def waive_run(actor: Actor, run: Run, reason: str) -> None:
    actor.require(Capability.APPROVE, run.automation.project.ref)
    with write_transaction():
        automation = lock_automation(run.automation_id)
        run.refresh_from_db()
        if run.verdict not in MISSING or run.is_waived:
            raise ConflictError("not_missing", "only a run that misses a side, and is not waived yet, can be waived")
        _waive(actor, automation, [run.pk], reason, f"run:{run.pk}")


def count_again(actor: Actor, run: Run) -> None:
    actor.require(Capability.APPROVE, run.automation.project.ref)
    with write_transaction():
        automation = lock_automation(run.automation_id)
        run.refresh_from_db()
        if run.waiver_id is not None:
            _set_waiver(automation, [run.pk], None)
            audit.record(
                actor, "run.count_again", f"run:{run.pk}", project=automation.project.ref, automation=automation.ref
            )


def runs_to_waive(actor: Actor, automation: Automation, wanted: WaivedRuns) -> list[Run]:
    """Those that coverage counts as missing."""
    named = {"project_id": automation.project.ref, "automation_id": automation.ref}
    narrowed = RunFilter(**named, evidence="missing", since=wanted.since, until=wanted.until, tag=wanted.tag)
    runs = filter_runs(actor, narrowed).after(None, MOST_AT_ONCE + 1)
    if len(runs) > MOST_AT_ONCE:
        raise RefusedError("too_many", f"leaves more than {MOST_AT_ONCE:,} runs; waive a shorter stretch", "until")
    return runs


def shown_of_runs(runs: list[Run]) -> list[Shown]:
    return [Shown(f"it would waive {counted(len(runs), 'run')}", sorted(run.pk for run in runs))]


def waive_runs(actor: Actor, automation: Automation, request: NewWaiver) -> int:
    actor.require(Capability.APPROVE, automation.project.ref)
    with write_transaction():
        automation = lock_automation(automation.pk)
        runs = runs_to_waive(actor, automation, request)
        require_unchanged(request.revision, shown_of_runs(runs))
        if not runs:
            raise ConflictError("not_missing", "no run of that stretch counts as missing a side")
        _waive(actor, automation, [run.pk for run in runs], request.reason, f"automation:{automation.pk}")
    return len(runs)


def _waive(actor: Actor, automation: Automation, run_ids: list[int], reason: str, subject: str) -> None:
    waiver = Waiver.objects.create(automation=automation, reason=reason, author=actor.name)
    _set_waiver(automation, run_ids, waiver.pk)
    named = {"project": automation.project.ref, "automation": automation.ref}
    audit.record(actor, "run.waive", subject, **named, reason=reason, runs=len(run_ids))


def _set_waiver(automation: Automation, run_ids: list[int], waiver_id: int | None) -> None:
    for start in range(0, len(run_ids), BATCH):
        runs = RunBatch([automation.pk])
        runs.open(run_ids[start : start + BATCH])
        for entry in runs.entries:
            entry.run.waiver_id = waiver_id
        runs.settle()
