"""Stores checked records. Each function takes one batch, inside a write transaction, and returns how many were new."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

from pydantic_core import from_json

from pilot.access.projects import ensure_projects
from pilot.core.anomalies import Passage, examine
from pilot.core.base import Record
from pilot.core.compare import Report, digest_of
from pilot.core.records import RunnerShadowEvent, SafeAutomationRunRef
from pilot.core.reports import Observation, ShadowComparison
from pilot.core.times import to_ns
from pilot.core.vocabulary import Origin
from pilot.runs.ledger import Ledger, RunKey
from pilot.runs.models import Automation, StoredComparison, StoredEvent, StoredObservation
from pilot.runs.state import Entry
from pilot.storage import bulk

R = TypeVar("R", bound=Record)

_REPORT_COLUMNS = ("run_id", "digest", "observed_ns", "document_json")


class Sealed(NamedTuple, Generic[R]):
    """A record with all that can be worked out before the lock is taken."""

    record: R
    key: RunKey | None
    digest: int
    observed_ns: int
    has_time: bool
    document_json: str


def seal(record: R, received_ns: int, salt: bytes = b"") -> Sealed[R]:
    content = record.__pydantic_serializer__.to_json(record, exclude_defaults=True)
    values = vars(record)
    run: SafeAutomationRunRef | None = values["run"]
    time = values.get("observed_at")
    return Sealed(
        record,
        (run.project_id, run.automation_id, run.run_id) if run else None,
        digest_of(content + salt),
        to_ns(time) if time else received_ns,
        time is not None,
        content.decode(),
    )


def store_observations(batch: Sequence[Sealed[Observation]], origin: Origin = Origin.POSTED, revision: int = 0) -> int:
    ledger, entries = Ledger.for_keys(sealed.key for sealed in batch if sealed.key)
    fresh = _not_yet_stored("runs_observation", batch, entries)
    for entry, sealed in fresh:
        report = Report(from_json(sealed.document_json), sealed.observed_ns, sealed.digest, origin.value, revision)
        getattr(entry, sealed.record.side).append(report)
        entry.run.saw(sealed.observed_ns)
    ledger.settle(derive=origin is Origin.POSTED)
    if origin is Origin.SANDBOX:
        Automation.objects.filter(pk__in=ledger.criteria, is_sandbox=False).update(is_sandbox=True)
    rows = [(*_report_row(entry, sealed), sealed.record.side.value, origin.value, revision) for entry, sealed in fresh]
    return bulk.insert_new(StoredObservation, (*_REPORT_COLUMNS, "side", "origin", "revision"), rows)


def store_events(batch: Sequence[Sealed[RunnerShadowEvent]]) -> int:
    # Every project of the batch at once: new ones must be created before any lock is taken.
    projects = ensure_projects({sealed.key[0] if sealed.key else sealed.record.project_id for sealed in batch})
    ledger, entries = Ledger.for_keys(sealed.key for sealed in batch if sealed.key)
    fresh = _not_yet_stored("runs_event", batch, entries)
    _examine_events(fresh)
    ledger.settle(derive=True)

    def row(sealed: Sealed[RunnerShadowEvent], run_id: int | None) -> tuple[object, ...]:
        event = sealed.record
        project_id = projects[sealed.key[0] if sealed.key else event.project_id]
        stored = (run_id, sealed.digest, sealed.observed_ns, sealed.document_json)
        return (*stored, project_id, event.boundary.value, event.attempt_count, event.claim_id)

    # Events with no run are under no automation's lock. One order keeps two overlapping batches from deadlocking.
    runless = sorted((sealed for sealed in batch if not sealed.key), key=lambda sealed: sealed.digest)
    rows = [row(sealed, entry.run.id) for entry, sealed in fresh] + [row(sealed, None) for sealed in runless]
    return bulk.insert_new(StoredEvent, (*_REPORT_COLUMNS, "project_id", "boundary", "attempt_count", "claim_id"), rows)


def store_comparisons(batch: Sequence[Sealed[ShadowComparison]]) -> int:
    ledger, entries = Ledger.for_keys(sealed.key for sealed in batch if sealed.key)
    ledger.settle()
    rows = [_report_row(entries[sealed.key], sealed) for sealed in batch if sealed.key]
    return bulk.insert_new(StoredComparison, _REPORT_COLUMNS, rows)


def _report_row(entry: Entry, sealed: Sealed[R]) -> tuple[int, int, int, str]:
    return entry.run.id, sealed.digest, sealed.observed_ns, sealed.document_json


def _not_yet_stored(
    table: str, batch: Sequence[Sealed[R]], entries: dict[RunKey, Entry]
) -> list[tuple[Entry, Sealed[R]]]:
    """Drops a resent record that has no time of its own, which would otherwise look newer than it is.

    A resent record that has one changes nothing, and the insert skips it.
    """
    pairs = [(entries[sealed.key], sealed) for sealed in batch if sealed.key]
    doubtful = {entry.run.id for entry, sealed in pairs if entry.stored and not sealed.has_time}
    if not doubtful:
        return pairs
    stored = set(bulk.select(f"SELECT run_id, digest FROM {table} WHERE run_id IN ({{}})", doubtful))
    return [(entry, sealed) for entry, sealed in pairs if (entry.run.id, sealed.digest) not in stored]


def _examine_events(fresh: list[tuple[Entry, Sealed[RunnerShadowEvent]]]) -> None:
    passages: dict[Entry, list[Passage]] = defaultdict(list)
    for entry, sealed in fresh:
        event = sealed.record
        passages[entry].append((event.boundary, event.attempt_count, event.claim_id, sealed.observed_ns))
    if known := {entry.run.id: entry for entry in passages if entry.run.last_event_ns is not None}:
        query = "SELECT run_id, boundary, attempt_count, claim_id, observed_ns FROM runs_event WHERE run_id IN ({})"
        for row in bulk.select(query, list(known)):
            passages[known[row[0]]].append(row[1:])

    for entry, passed in passages.items():
        findings, run = examine(passed), entry.run
        times = [passage[3] for passage in passed]
        run.saw(min(times))
        run.last_event_ns = max(times)
        run.open_claim_ns = min(findings.open_claims.values(), default=None)
        run.anomaly_kinds = " ".join(dict.fromkeys(anomaly.kind for anomaly in findings.anomalies))
