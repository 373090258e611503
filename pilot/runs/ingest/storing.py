"""Stores events and shadow comparisons. Each function takes a batch in a write transaction, and counts the new."""

from collections import defaultdict
from collections.abc import Sequence

from pilot.access.services.projects import ensure_projects
from pilot.core.comparison.anomalies import EventSummary
from pilot.core.records.keys import RunKey
from pilot.runs.ingest.prepared import PreparedReport
from pilot.runs.judging.batch import RunBatch
from pilot.runs.judging.events import examine_events
from pilot.runs.models import StoredComparison, StoredEvent
from pilot.runs.models.state import OpenRun
from pilot.storage import bulk

_REPORT_COLUMNS = ("run_id", "digest", "observed_ns", "document_json")
_EVENT_COLUMNS = (*_REPORT_COLUMNS, "project_id", "boundary", "attempt_count", "claim_id", "side")


def store_events(batch: Sequence[PreparedReport]) -> int:
    # Every project of the batch at once: new ones must be created before any lock is taken.
    projects = ensure_projects({prepared.project for prepared in batch})
    runs, entries = RunBatch.for_keys(prepared.key for prepared in batch if prepared.key)
    fresh = _not_yet_stored(batch, entries)
    _examine_events(fresh)
    runs.settle(derive=True)

    def row(prepared: PreparedReport, run_id: int | None) -> tuple[object, ...]:
        event = prepared.document
        stored = (run_id, prepared.digest, prepared.observed_ns, prepared.document_json, projects[prepared.project])
        return *stored, event["boundary"], event.get("attempt_count", 0), event.get("claim_id", ""), event.get("side")

    # Events with no run are under no automation's lock. One order keeps two overlapping batches from deadlocking.
    runless = sorted((prepared for prepared in batch if not prepared.key), key=lambda prepared: prepared.digest)
    rows = [row(prepared, entry.run.id) for entry, prepared in fresh] + [row(prepared, None) for prepared in runless]
    return bulk.insert_new(StoredEvent, _EVENT_COLUMNS, rows)


def store_comparisons(batch: Sequence[PreparedReport]) -> int:
    runs, entries = RunBatch.for_keys(prepared.key for prepared in batch if prepared.key)
    runs.settle()
    rows = [_report_row(entries[prepared.key], prepared) for prepared in batch if prepared.key]
    return bulk.insert_new(StoredComparison, _REPORT_COLUMNS, rows)


def _report_row(entry: OpenRun, prepared: PreparedReport) -> tuple[int, int, int, str]:
    return entry.run.id, prepared.digest, prepared.observed_ns, prepared.document_json


def _not_yet_stored(
    batch: Sequence[PreparedReport], entries: dict[RunKey, OpenRun]
) -> list[tuple[OpenRun, PreparedReport]]:
    """Drops a resent record that has no time of its own, which would otherwise look newer than it is.

    A resent record that has one changes nothing, and the insert skips it.
    """
    pairs = [(entries[prepared.key], prepared) for prepared in batch if prepared.key]
    doubtful = {entry.run.id for entry, prepared in pairs if entry.stored and not prepared.has_time}
    if not doubtful:
        return pairs
    stored = set(bulk.select("SELECT run_id, digest FROM runs_event WHERE run_id IN ({})", doubtful))
    return [(entry, prepared) for entry, prepared in pairs if (entry.run.id, prepared.digest) not in stored]


def _examine_events(fresh: list[tuple[OpenRun, PreparedReport]]) -> None:
    summaries: dict[OpenRun, list[EventSummary]] = defaultdict(list)
    for entry, prepared in fresh:
        summaries[entry].append(EventSummary.of(prepared.document, prepared.observed_ns))
    examine_events(summaries)
