"""The one way that a run changes: open it under its automation's lock, add reports, then settle."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

from pilot.config.priority import giving_way
from pilot.core.records.keys import RunKey
from pilot.core.records.vocabulary import Origin
from pilot.jobs.kinds import DERIVE_SHADOWS, DeriveShadows
from pilot.jobs.services import enqueue
from pilot.runs.counts.changes import CountChanges
from pilot.runs.judging.criteria import ensure_automations, lock_criteria
from pilot.runs.judging.fixes import note_tries
from pilot.runs.judging.grouping import DivergenceGrouper, close_where_covered
from pilot.runs.judging.reports import read_reports
from pilot.runs.judging.rows import RowBuilder
from pilot.runs.models import (
    Acceptance,
    ImportedReport,
    RefusedReport,
    Run,
    StoredComparison,
    StoredEvent,
    StoredObservation,
)
from pilot.runs.models.state import COLUMNS, OpenRun, RunState, row_of
from pilot.storage import bulk

BATCH = 500
_SELECT = f"SELECT {', '.join(COLUMNS)} FROM runs_run"


class RunBatch:
    """Lives for one write transaction, and holds at most BATCH runs."""

    def __init__(self, automation_ids: Collection[int]) -> None:
        self.criteria = lock_criteria(automation_ids)
        self.entries: list[OpenRun] = []

    @classmethod
    def for_keys(cls, keys: Iterable[RunKey]) -> tuple["RunBatch", dict[RunKey, OpenRun]]:
        """Projects, automations and runs that do not exist yet come into being."""
        in_order = dict.fromkeys(keys)  # new runs get their ids as they came, which keeps one time's rows together
        refs: dict[tuple[str, str], list[str]] = defaultdict(list)
        for project, automation, run in in_order:
            refs[project, automation].append(run)
        ids = ensure_automations(refs.keys())
        run_batch = cls(ids.values())
        if len(run_batch.criteria) < len(ids):  # a withdrawal took one away while this waited for its lock
            return cls.for_keys(in_order)
        rows = [
            row
            for automation, runs in refs.items()
            for row in bulk.select(f"{_SELECT} WHERE ref IN ({{}}) AND automation_id + 0 = %s", runs, ids[automation])
        ]  # `+ 0`: or SQLite, which has no statistics, may walk all of the automation's runs
        known = {(entry.run.automation_id, entry.run.ref): entry for entry in run_batch._open(rows)}
        owned = {key: (ids[key[:2]], key[2]) for key in in_order}
        entries = {key: known.get(run) or OpenRun(RunState(*run)) for key, run in owned.items()}
        run_batch.entries = list(entries.values())
        return run_batch, entries

    def open(self, run_ids: Collection[int]) -> None:
        """Runs of the locked automations."""
        self.entries = self._open(bulk.select(f"{_SELECT} WHERE id IN ({{}})", list(run_ids)))

    def _open(self, rows: list[tuple[Any, ...]]) -> list[OpenRun]:
        reports = read_reports([row[-1] for row in rows])
        return [OpenRun.of(row, reports[row[-1]]) for row in rows]

    def settle(self, *, derive: bool = False) -> None:
        """Judges the open runs, stores them, and applies new-minus-old to every count.

        With `derive`, runs whose shadow side the durable engine owes are handed to it.
        """
        now_ns = time.time_ns()
        divergences = DivergenceGrouper(now_ns, [entry.run.id for entry in self.entries if entry.stored])
        rows = RowBuilder(now_ns, divergences)
        for entry in giving_way(self.entries):
            rows.build(entry, self.criteria[entry.run.automation_id])
        if changed := [entry for entry in self.entries if entry.run != entry.stored]:
            _insert([entry.run for entry in changed if not entry.stored])
            _update([entry for entry in changed if entry.stored])
            divergences.write()
            _count(changed, changed)
            _reconsider_divergences(changed, changed)
        if derive and (owed := [entry.run.id for entry in self.entries if self._needs_derived_shadow(entry)]):
            enqueue(DERIVE_SHADOWS, DeriveShadows(run_ids=owed))

    def remove(self, entries: list[OpenRun], *, as_if_never: bool) -> None:
        """Removes open runs with all that belongs to them. Pruned runs did happen, so they decide no divergence."""
        if not (run_ids := [entry.run.id for entry in entries]):
            return
        for model in (StoredObservation, StoredEvent, StoredComparison, ImportedReport, RefusedReport, Acceptance):
            bulk.execute(f"DELETE FROM {model._meta.db_table} WHERE run_id IN ({{}})", run_ids)
        bulk.execute("DELETE FROM runs_run WHERE id IN ({})", run_ids)
        _count(entries, [])
        if as_if_never:
            _reconsider_divergences(entries, [])
        gone = set(run_ids)
        self.entries = [entry for entry in self.entries if entry.run.id not in gone]

    def _needs_derived_shadow(self, entry: OpenRun) -> bool:
        criteria, current = self.criteria[entry.run.automation_id], entry.sides[0]
        if not criteria.derives_shadow or entry.run.shadow_origin in (Origin.POSTED, Origin.SANDBOX):
            return False
        return current is not None and criteria.judge.is_final(current)


def _count(before: list[OpenRun], after: list[OpenRun]) -> None:
    counts = CountChanges()
    for entry in before:
        if entry.stored:
            counts.subtract(entry.stored, entry.stored_sides)
    for entry in giving_way(after):
        counts.add(entry.run, entry.sides)
    counts.write()
    automation_ids = {entry.run.automation_id for entry in before}
    bulk.execute("UPDATE runs_automation SET changes = changes + 1 WHERE id IN ({})", automation_ids)


def _reconsider_divergences(before: list[OpenRun], after: list[OpenRun]) -> None:
    if were_in := {entry.stored.divergence_id for entry in before if entry.stored and entry.stored.divergence_id}:
        close_where_covered(were_in)
    if paired := [entry for entry in before if all(entry.sides) or all(entry.stored_sides)]:
        note_tries({entry.run.automation_id for entry in paired}, after, [entry.run.id for entry in paired])


def _insert(runs: list[RunState]) -> None:
    if not runs:
        return
    bulk.insert(Run, COLUMNS[:-1], [row_of(run)[:-1] for run in runs])
    by_automation: dict[int, dict[str, RunState]] = defaultdict(dict)
    for run in runs:
        by_automation[run.automation_id][run.ref] = run
    for automation_id, by_ref in by_automation.items():
        query = "SELECT ref, id FROM runs_run WHERE ref IN ({}) AND automation_id + 0 = %s"
        for ref, pk in bulk.select(query, list(by_ref), automation_id):
            by_ref[ref].id = pk


def _update(entries: list[OpenRun]) -> None:
    """Only the columns that changed in some run: SQLite rewrites the index of every column that is named."""
    pairs = [(row_of(entry.stored), row_of(entry.run)) for entry in entries]
    places = [place for place in range(len(COLUMNS)) if any(old[place] != new[place] for old, new in pairs)]
    rows = [[*(new[place] for place in places), new[-1]] for _, new in pairs]
    bulk.update(Run, [COLUMNS[place] for place in places], rows)
