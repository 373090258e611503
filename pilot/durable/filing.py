"""The dashboard's journal: executions hold the traces, and runs get the sides and comparisons."""

import time
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from django.db import connections

from pilot.access.models import Project
from pilot.core.records import SafeAutomationRunRef
from pilot.core.records.reports import Observation
from pilot.core.records.vocabulary import Origin, Side
from pilot.core.times import to_ns
from pilot.durable.adapters.posted import load_runner_records
from pilot.durable.desk import Ask
from pilot.durable.journal import Filing, RunnerRecord, run_key
from pilot.durable.models import Execution
from pilot.durable.outcomes import UNFINISHED, Outcome, Progress, State
from pilot.durable.selectors import find_run
from pilot.runs.ingest.services import store_comparisons, store_observations
from pilot.runs.judging.criteria import ensure_automations
from pilot.runs.models import Automation
from pilot.storage import bulk
from pilot.storage.transactions import write_transaction


class DatabaseJournal:
    def __init__(self, ask: Ask) -> None:
        self._ask = ask

    def runner_record(self, run: SafeAutomationRunRef) -> RunnerRecord:
        return self._ask(load_runner_records, run_key(run))

    def failure_categories(self, project_id: str) -> Collection[str]:
        return self._ask(_failure_categories, project_id)

    def note_progress(self, workflow_id: str, progress: Progress) -> bool:
        return self._ask(_note_progress, (workflow_id, progress.model_dump_json(exclude_defaults=True)))

    def file(self, filing: Filing) -> None:
        self._ask(_file, filing)

    def end_step(self) -> None:
        connections.close_all()  # a user's adapter may have opened one


class _Row(NamedTuple):
    id: int
    automation_ref: str
    run_id: int | None
    revision: int
    is_sandbox: bool
    files_sides: bool
    state: str
    started_ns: int | None


def _failure_categories(project_refs: list[str]) -> list[list[str]]:
    listed = dict(Project.objects.filter(ref__in=project_refs).values_list("ref", "failure_categories"))
    return [listed.get(ref, []) for ref in project_refs]


def _note_progress(notes: list[tuple[str, str]]) -> list[bool]:
    wanted = []
    for workflow_id, progress_json in notes:
        unfinished = Execution.objects.filter(workflow_id=workflow_id, state__in=UNFINISHED)
        found = unfinished.values_list("progress_json", "started_ns").first()
        if found and found[0] != progress_json:  # most polls have nothing new to say
            with write_transaction():
                started_ns = found[1] or time.time_ns()
                unfinished.update(state=State.RUNNING, progress_json=progress_json, started_ns=started_ns)
        wanted.append(found is not None)
    return wanted


def _file(filings: list[Filing]) -> list[None]:
    outcomes = {filing.workflow_id: filing.outcome.model_dump_json(exclude_defaults=True) for filing in filings}
    query = f"SELECT workflow_id, {', '.join(_Row._fields)} FROM durable_execution WHERE workflow_id IN ({{}})"
    with write_transaction():
        rows = {workflow_id: _Row(*rest) for workflow_id, *rest in bulk.select(query, list(outcomes))}
        # One that was pruned must not bring its run back, and one that was cancelled before it began did nothing.
        due = [
            (filing, row)
            for filing in filings
            if (row := rows.get(filing.workflow_id)) and (row.state != State.CANCELLED or row.started_ns)
        ]
        _store_on_runs([(filing, row) for filing, row in due if _belongs_on_a_run(filing, row)])
        now = time.time_ns()
        bulk.lock_rows(Execution, [row.id for _, row in due])
        bulk.update(
            Execution,
            ("state", "progress_json", "started_ns", "finished_ns"),
            [
                (f.outcome.state.value, outcomes[f.workflow_id], row.started_ns or _began(f.outcome), now, row.id)
                for f, row in due
            ],
        )
    return [None] * len(filings)


def _belongs_on_a_run(filing: Filing, row: _Row) -> bool:
    # If the worker's settings disagree with the server's on what is a sandbox, neither kind of run is touched.
    if filing.outcome.comparison.run.automation_id != row.automation_ref:
        return False
    # Looking at a run that pilot has never heard of does not create it, unless there is a side to show.
    return bool(row.run_id or row.is_sandbox or (row.files_sides and filing.sides))


def _store_on_runs(due: list[tuple[Filing, _Row]]) -> None:
    if not due:
        return
    # All locks at once and in order: each call below would take only its own.
    automation_ids = ensure_automations({run_key(filing.outcome.comparison.run)[:2] for filing, _ in due})
    bulk.lock_rows(Automation, automation_ids.values())

    sides: dict[tuple[Origin, int], list[Observation]] = defaultdict(list)
    for filing, row in due:
        for side in filing.sides if row.files_sides else ():
            origin = Origin.SANDBOX if row.is_sandbox and side.side is Side.CURRENT else filing.origin
            sides[origin, row.revision].append(side)
    for (origin, revision), observations in sides.items():
        store_observations(observations, origin=origin, revision=revision)
    store_comparisons([filing.outcome.comparison for filing, _ in due])

    for filing, row in due:
        if row.run_id is None and (run := find_run(*run_key(filing.outcome.comparison.run))):
            named = {"project": run.automation.project, "automation_ref": run.automation.ref, "run_ref": run.ref}
            Execution.objects.filter(**named, run=None).update(run=run)
            if row.is_sandbox:
                Automation.objects.filter(pk=run.automation_id).update(is_sandbox=True)


def _began(outcome: Outcome) -> int:
    first = outcome.trace[0]
    return to_ns(first.completed_at) - (first.duration_ms or 0) * 10**6 if first.completed_at else time.time_ns()
