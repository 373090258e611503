"""The one way that a run changes: open it under its automation's lock, add reports, then settle."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

from pydantic_core import from_json

from pilot.core.comparison.judge import Report
from pilot.core.records.keys import RunKey
from pilot.jobs.kinds import DERIVE_SHADOWS, DeriveShadows
from pilot.jobs.services import enqueue
from pilot.runs.counts.changes import CountChanges
from pilot.runs.judging.criteria import ensure_automations, lock_criteria
from pilot.runs.judging.verdicts import BatchJudge, needs_derived_shadow
from pilot.runs.models import Run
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
        entries = {row[-1]: OpenRun(RunState(*row), RunState(*row)) for row in rows}
        observed = [pk for pk, entry in entries.items() if entry.run.current_version_id or entry.run.shadow_version_id]
        if observed:
            # A posted report that is older than the judged one can never be the latest, whatever the settings.
            for run_id, side, document, *rest in bulk.select(
                "SELECT o.run_id, o.side, o.document_json, o.observed_ns, o.digest, o.origin, o.revision"
                " FROM runs_run r JOIN runs_observation o ON o.run_id = r.id WHERE r.id IN ({})"
                " AND (o.origin <> 'posted'"
                " OR o.observed_ns >= CASE o.side WHEN 'current' THEN r.current_ns ELSE r.shadow_ns END)",
                observed,
            ):
                getattr(entries[run_id], side).append(Report(from_json(document), *rest))
        return list(entries.values())

    def settle(self, *, derive: bool = False) -> None:
        """Judges the open runs, stores them, and applies new-minus-old to every count.

        With `derive`, runs whose shadow side the durable engine owes are handed to it.
        """
        judge = BatchJudge(time.time_ns())
        changed = []
        for entry in self.entries:
            judge.judge(entry, self.criteria[entry.run.automation_id])
            if entry.run != entry.stored:
                changed.append(entry)

        _insert([entry.run for entry in changed if not entry.stored])
        _update([entry for entry in changed if entry.stored])
        counts = CountChanges()
        for entry in changed:
            counts.subtract(entry)
            counts.add(entry)
        counts.write()

        if derive:
            owed = [e.run.id for e in self.entries if needs_derived_shadow(e, self.criteria[e.run.automation_id])]
            if owed:
                enqueue(DERIVE_SHADOWS, DeriveShadows(run_ids=owed))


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
