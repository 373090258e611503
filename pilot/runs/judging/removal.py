"""Removes whole runs, with their reports and their part of every count."""

from collections.abc import Collection

from django.db.models import Q

from pilot.runs.counts.changes import CountChanges
from pilot.runs.judging.batch import RunBatch
from pilot.runs.models import ReportedVersion
from pilot.storage import bulk
from pilot.storage.transactions import write_transaction


def remove_runs(automation_id: int, run_ids: Collection[int], *, before_ns: int) -> list[int]:
    """Takes up to a batch of one automation's runs, and returns those removed.

    A run that a late report has moved to `before_ns` or later stays.
    """
    with write_transaction():
        run_batch = RunBatch([automation_id])
        run_batch.open(run_ids)
        old = [entry for entry in run_batch.entries if entry.run.time_ns < before_ns]
        counts = CountChanges()
        began: dict[int | None, int] = {}
        for entry in old:
            counts.subtract(entry)
            version_id = entry.run.shadow_version_id
            began[version_id] = min(entry.run.time_ns, began.get(version_id, before_ns))
        counts.write()
        # Evidence starts at a version's first run. That moment must not move when the run is gone.
        for version_id, first_ns in began.items():
            is_later = Q(pruned_first_ns=None) | Q(pruned_first_ns__gt=first_ns)
            ReportedVersion.objects.filter(is_later, pk=version_id or 0).update(pruned_first_ns=first_ns)
        removed = [entry.run.id for entry in old]
        for table in ("runs_observation", "runs_event", "runs_comparison"):
            bulk.execute(f"DELETE FROM {table} WHERE run_id IN ({{}})", removed)
        bulk.execute("DELETE FROM runs_run WHERE id IN ({})", removed)
    return removed
