"""The dashboard's journal: executions hold the traces, and runs get the sides and comparisons."""

import time
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from django.db import connections
from django.db.models import Min, Q

from pilot.access.selectors import failure_categories_by_project
from pilot.core.records import SafeAutomationRunRef
from pilot.core.records.keys import RunKey, run_key
from pilot.core.records.reports import Observation
from pilot.core.records.vocabulary import Origin, RunnerShadowBoundary, Side
from pilot.core.times import to_ns
from pilot.durable.adapters.posted import Ask
from pilot.durable.models import Execution
from pilot.durable.outcomes import UNFINISHED, Outcome, Progress, State
from pilot.durable.requests import ChainShadowRequest
from pilot.durable.workflows.journal import JournalEntry, RunnerRecord
from pilot.runs.automations.services import ensure_and_lock_automations, mark_as_sandbox
from pilot.runs.ingest.selectors import events_and_settings, find_run
from pilot.runs.ingest.services import store_comparisons, store_observations
from pilot.storage import bulk
from pilot.storage.transactions import write_transaction

_READ_BOUNDARIES = (RunnerShadowBoundary.REPORTED, RunnerShadowBoundary.CLOSEOUT_FINISHED)  # all that a run shadow uses


class DatabaseJournal:
    def __init__(self, ask: Ask) -> None:
        self._ask = ask

    def runner_record(self, run: SafeAutomationRunRef) -> RunnerRecord:
        return self._ask(_runner_records, run_key(run))

    def failure_categories(self, project_id: str) -> Collection[str]:
        return self._ask(_failure_categories, project_id)

    def shares_its_chain(self, request: ChainShadowRequest) -> bool:
        return self._ask(_share_their_chains, request)

    def note_progress(self, workflow_id: str, progress: Progress) -> bool:
        return self._ask(_note_progress, (workflow_id, progress.model_dump_json(exclude_defaults=True)))

    def write(self, entry: JournalEntry) -> None:
        self._ask(_write, entry)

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


def _runner_records(keys: list[RunKey]) -> list[RunnerRecord]:
    return [RunnerRecord(events, settings) for events, settings in events_and_settings(keys, _READ_BOUNDARIES)]


def _failure_categories(project_refs: list[str]) -> list[list[str]]:
    listed = failure_categories_by_project(project_refs)
    return [listed.get(ref, []) for ref in project_refs]


def _share_their_chains(requests: list[ChainShadowRequest]) -> list[bool]:
    shared = []
    for request in requests:
        begun = Execution.objects.filter(
            automation_ref=request.run.automation_id, connection=request.connection, started_ns__isnull=False
        )
        own = Q(project__ref=request.project_id, run_ref=request.input_ref)
        since_ns = begun.filter(own).aggregate(first=Min("started_ns"))["first"] or time.time_ns()
        shared.append(begun.exclude(own).filter(Q(finished_ns=None) | Q(finished_ns__gte=since_ns)).exists())
    return shared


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


def _write(entries: list[JournalEntry]) -> list[None]:
    outcomes = {entry.workflow_id: entry.outcome.model_dump_json(exclude_defaults=True) for entry in entries}
    query = f"SELECT workflow_id, {', '.join(_Row._fields)} FROM durable_execution WHERE workflow_id IN ({{}})"
    with write_transaction():
        rows = {workflow_id: _Row(*rest) for workflow_id, *rest in bulk.select(query, list(outcomes))}
        # One that was pruned must not bring its run back, and one that was cancelled before it began did nothing.
        due = [
            (entry, row)
            for entry in entries
            if (row := rows.get(entry.workflow_id)) and (row.state != State.CANCELLED or row.started_ns)
        ]
        _store_on_runs([(entry, row) for entry, row in due if _belongs_on_a_run(entry, row)])
        now = time.time_ns()
        bulk.lock_rows(Execution, [row.id for _, row in due])
        bulk.update(
            Execution,
            ("state", "progress_json", "started_ns", "finished_ns"),
            [
                (e.outcome.state.value, outcomes[e.workflow_id], row.started_ns or _began(e.outcome), now, row.id)
                for e, row in due
            ],
        )
    return [None] * len(entries)


def _belongs_on_a_run(entry: JournalEntry, row: _Row) -> bool:
    # If the worker's settings disagree with the server's on what is a sandbox, neither kind of run is touched.
    if entry.outcome.comparison.run.automation_id != row.automation_ref:
        return False
    if row.is_sandbox:  # a failure to run is no result: it neither makes a run nor changes one
        return bool(entry.sides) and (entry.replaces or row.run_id is None)
    # Looking at a run that pilot has never heard of does not create it, unless there is a side to show.
    return bool(row.run_id or (row.files_sides and entry.sides))


def _store_on_runs(due: list[tuple[JournalEntry, _Row]]) -> None:
    if not due:
        return
    # All locks at once and in order: each call below would take only its own.
    ensure_and_lock_automations({run_key(entry.outcome.comparison.run)[:2] for entry, _ in due})

    sides: dict[tuple[Origin, int], list[Observation]] = defaultdict(list)
    for entry, row in due:
        for side in entry.sides if row.files_sides else ():
            origin = Origin.SANDBOX if row.is_sandbox and side.side is Side.CURRENT else entry.origin
            sides[origin, row.revision].append(side)
    for (origin, revision), observations in sides.items():
        store_observations(observations, origin=origin, revision=revision)
    store_comparisons([entry.outcome.comparison for entry, _ in due])

    for entry, row in due:
        if row.run_id is None and (run := find_run(run_key(entry.outcome.comparison.run))):
            named = {"project": run.automation.project, "automation_ref": run.automation.ref, "run_ref": run.ref}
            Execution.objects.filter(**named, run=None).update(run=run)
            if row.is_sandbox:
                mark_as_sandbox(run.automation_id)


def _began(outcome: Outcome) -> int:
    first = outcome.trace[0]
    return to_ns(first.completed_at) - (first.duration_ms or 0) * 10**6 if first.completed_at else time.time_ns()
