"""Stores checked records. Each function takes one batch, inside a write transaction, and returns how many were new."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

from pydantic_core import from_json

from pilot.access.services.projects import ensure_projects
from pilot.core.comparison.anomalies import EventSummary, examine
from pilot.core.comparison.judge import Report, digest_of
from pilot.core.records import RunnerShadowEvent, SafeAutomationRunRef
from pilot.core.records.keys import RunKey
from pilot.core.records.reports import Observation, ShadowComparison
from pilot.core.records.vocabulary import Origin
from pilot.core.times import to_ns
from pilot.core.validation.base import Record
from pilot.runs.judging.batch import RunBatch
from pilot.runs.models import Automation, StoredComparison, StoredEvent, StoredObservation
from pilot.runs.models.state import OpenRun
from pilot.storage import bulk

R = TypeVar("R", bound=Record)

_REPORT_COLUMNS = ("run_id", "digest", "observed_ns", "document_json")


class PreparedReport(NamedTuple, Generic[R]):
    """A record with all that can be worked out before the lock is taken."""

    record: R
    key: RunKey | None
    digest: int
    observed_ns: int
    has_time: bool
    document_json: str


def prepare(record: R, received_ns: int, salt: bytes = b"") -> PreparedReport[R]:
    content = record.__pydantic_serializer__.to_json(record, exclude_defaults=True)
    values = vars(record)
    run: SafeAutomationRunRef | None = values["run"]
    time = values.get("observed_at")
    return PreparedReport(
        record,
        (run.project_id, run.automation_id, run.run_id) if run else None,
        digest_of(content + salt),
        to_ns(time) if time else received_ns,
        time is not None,
        content.decode(),
    )


def store_observations(
    batch: Sequence[PreparedReport[Observation]], origin: Origin = Origin.POSTED, revision: int = 0
) -> int:
    runs, entries = RunBatch.for_keys(prepared.key for prepared in batch if prepared.key)
    fresh = _not_yet_stored("runs_observation", batch, entries)
    for entry, prepared in fresh:
        report = Report(
            from_json(prepared.document_json), prepared.observed_ns, prepared.digest, origin.value, revision
        )
        getattr(entry, prepared.record.side).append(report)
        entry.run.saw(prepared.observed_ns)
    runs.settle(derive=origin is Origin.POSTED)
    if origin is Origin.SANDBOX:
        Automation.objects.filter(pk__in=runs.criteria, is_sandbox=False).update(is_sandbox=True)
    rows = [
        (*_report_row(entry, prepared), prepared.record.side.value, origin.value, revision) for entry, prepared in fresh
    ]
    return bulk.insert_new(StoredObservation, (*_REPORT_COLUMNS, "side", "origin", "revision"), rows)


def store_events(batch: Sequence[PreparedReport[RunnerShadowEvent]]) -> int:
    # Every project of the batch at once: new ones must be created before any lock is taken.
    projects = ensure_projects({prepared.key[0] if prepared.key else prepared.record.project_id for prepared in batch})
    runs, entries = RunBatch.for_keys(prepared.key for prepared in batch if prepared.key)
    fresh = _not_yet_stored("runs_event", batch, entries)
    _examine_events(fresh)
    runs.settle(derive=True)

    def row(prepared: PreparedReport[RunnerShadowEvent], run_id: int | None) -> tuple[object, ...]:
        event = prepared.record
        project_id = projects[prepared.key[0] if prepared.key else event.project_id]
        stored = (run_id, prepared.digest, prepared.observed_ns, prepared.document_json)
        return (*stored, project_id, event.boundary.value, event.attempt_count, event.claim_id)

    # Events with no run are under no automation's lock. One order keeps two overlapping batches from deadlocking.
    runless = sorted((prepared for prepared in batch if not prepared.key), key=lambda prepared: prepared.digest)
    rows = [row(prepared, entry.run.id) for entry, prepared in fresh] + [row(prepared, None) for prepared in runless]
    return bulk.insert_new(StoredEvent, (*_REPORT_COLUMNS, "project_id", "boundary", "attempt_count", "claim_id"), rows)


def store_comparisons(batch: Sequence[PreparedReport[ShadowComparison]]) -> int:
    runs, entries = RunBatch.for_keys(prepared.key for prepared in batch if prepared.key)
    runs.settle()
    rows = [_report_row(entries[prepared.key], prepared) for prepared in batch if prepared.key]
    return bulk.insert_new(StoredComparison, _REPORT_COLUMNS, rows)


def _report_row(entry: OpenRun, prepared: PreparedReport[R]) -> tuple[int, int, int, str]:
    return entry.run.id, prepared.digest, prepared.observed_ns, prepared.document_json


def _not_yet_stored(
    table: str, batch: Sequence[PreparedReport[R]], entries: dict[RunKey, OpenRun]
) -> list[tuple[OpenRun, PreparedReport[R]]]:
    """Drops a resent record that has no time of its own, which would otherwise look newer than it is.

    A resent record that has one changes nothing, and the insert skips it.
    """
    pairs = [(entries[prepared.key], prepared) for prepared in batch if prepared.key]
    doubtful = {entry.run.id for entry, prepared in pairs if entry.stored and not prepared.has_time}
    if not doubtful:
        return pairs
    stored = set(bulk.select(f"SELECT run_id, digest FROM {table} WHERE run_id IN ({{}})", doubtful))
    return [(entry, prepared) for entry, prepared in pairs if (entry.run.id, prepared.digest) not in stored]


def _examine_events(fresh: list[tuple[OpenRun, PreparedReport[RunnerShadowEvent]]]) -> None:
    summaries: dict[OpenRun, list[EventSummary]] = defaultdict(list)
    for entry, prepared in fresh:
        event = prepared.record
        summaries[entry].append((event.boundary, event.attempt_count, event.claim_id, prepared.observed_ns))
    if known := {entry.run.id: entry for entry in summaries if entry.run.last_event_ns is not None}:
        query = "SELECT run_id, boundary, attempt_count, claim_id, observed_ns FROM runs_event WHERE run_id IN ({})"
        for row in bulk.select(query, list(known)):
            summaries[known[row[0]]].append(row[1:])

    for entry, passed in summaries.items():
        findings, run = examine(passed), entry.run
        times = [summary[3] for summary in passed]
        run.saw(min(times))
        run.last_event_ns = max(times)
        run.open_claim_ns = min(findings.open_claims.values(), default=None)
        run.anomaly_kinds = " ".join(dict.fromkeys(anomaly.kind for anomaly in findings.anomalies))
