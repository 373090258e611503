"""The way in for every report: validate outside the lock, then store in short transactions."""

import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from pilot.access.selectors import named_project
from pilot.core.actor import Actor
from pilot.core.records import RunnerShadowEvent
from pilot.core.records.refusals import RunSide
from pilot.core.records.reports import IngestAnswer, Observation, RecordError, ShadowComparison
from pilot.core.records.vocabulary import Origin
from pilot.core.times import DAY
from pilot.runs.ingest import observations, storing
from pilot.runs.ingest.checking import Checked, checked_batches
from pilot.runs.ingest.prepared import PreparedReport, Reported, prepare
from pilot.runs.judging.batch import BATCH
from pilot.runs.models import ReportCount
from pilot.storage import bulk
from pilot.storage.transactions import write_transaction

ReportKind = Literal["events", "observations", "comparisons"]
Store = Callable[[Sequence[PreparedReport]], int]

_KINDS: dict[ReportKind, tuple[type[Reported], Store]] = {
    "events": (RunnerShadowEvent, storing.store_events),
    "observations": (Observation, observations.store_observations),
    "comparisons": (ShadowComparison, storing.store_comparisons),
}
_COUNT_KEY = ("day", "sender", "token_prefix", "project_ref", "kind", "outcome")


def ingest(actor: Actor, kind: ReportKind, records: Sequence[Any], *, side: str = "") -> IngestAnswer:
    """`records` are parsed JSON; a RefusedError among them is reported at its index. `side` is for those with none."""
    model, store = _KINDS[kind]
    accepted = duplicates = 0
    errors: list[RecordError] = []
    refused: list[tuple[dict[RunSide, str], set[RunSide]]] = []
    for checked in checked_batches(actor, model, records, side):
        with write_transaction(), bulk.keeping_plans(len(checked.batch)):
            new = store(checked.batch) if checked.batch else 0
            count_reports(actor, kind, checked, new)
        accepted += new
        duplicates += len(checked.batch) - new
        errors += checked.errors
        if checked.refused_sides:
            refused.append((checked.refused_sides, checked.last_refused))
    for rules, last_refused in refused:  # last, as a later record may be the first to name their automation
        with write_transaction():
            observations.store_refusals(rules, last_refused, time.time_ns())
    return IngestAnswer(accepted=accepted, duplicates=duplicates, errors=tuple(errors))


def count_reports(actor: Actor, kind: ReportKind, checked: Checked, new: int) -> None:
    stored = {("", ReportCount.ACCEPTED): new, ("", ReportCount.DUPLICATE): len(checked.batch) - new}
    _count(actor, kind, stored | checked.refusals)


def count_observations(actor: Actor, accepted: int, duplicates: int, refusals: Mapping[tuple[str, str], int]) -> None:
    """For a source that checks its own. `refusals` are by project and rule."""
    outcomes = Counter({("", ReportCount.ACCEPTED): accepted, ("", ReportCount.DUPLICATE): duplicates})
    for (project, rule), n in refusals.items():
        outcomes[project if project and actor.sees(project) and named_project(project) else "", rule] += n
    _count(actor, "observations", outcomes)


def count_unreadable(actor: Actor, kind: ReportKind, rule: str) -> None:
    """A request whose records could not even be told apart counts as one refusal."""
    with write_transaction():
        _count(actor, kind, {("", rule): 1})


def _count(actor: Actor, kind: ReportKind, outcomes: dict[tuple[str, str], int]) -> None:
    sender = (time.time_ns() // DAY, actor.name, actor.token_prefix)
    rows = [(*sender, project, kind, outcome, n) for (project, outcome), n in outcomes.items() if n]
    bulk.add_counts(ReportCount, _COUNT_KEY, sorted(rows))


def check(actor: Actor, kind: ReportKind, records: Sequence[Any], *, side: str = "") -> IngestAnswer:
    """What `ingest` would refuse, with nothing written. Duplicates count as accepted."""
    batches = checked_batches(actor, _KINDS[kind][0], records, side)
    errors = tuple(error for checked in batches for error in checked.errors)
    return IngestAnswer(accepted=len(records) - len(errors), duplicates=0, errors=errors)


def store_observations(records: Sequence[Observation], *, origin: Origin, revision: int = 0) -> int:
    """For the durable engine. A posted report beats these; among these, the higher revision wins."""
    salt = f"{origin}:{revision}".encode()
    prepared = [prepare(observation.revalidated(), time.time_ns(), salt) for observation in records]
    return _in_batches(prepared, lambda batch: observations.store_observations(batch, origin, revision))


class Telling(NamedTuple):
    """What a report that arrives in parts comes to so far."""

    named: RunSide
    result: Observation | str  # screened already; or the rule that refuses it
    digest: int
    earlier_digest: int | None  # of the telling whose place it takes, which is therefore no rerun
    received_ns: int  # of its first part


def retell(tellings: Sequence[Telling]) -> None:
    """Inside a write transaction, whose caller has checked the sender's projects."""
    if not tellings:
        return
    batch = [
        prepare(one.result, one.received_ns)._replace(digest=one.digest)
        for one in tellings
        if isinstance(one.result, Observation)
    ]
    rules = {one.named: one.result for one in tellings if isinstance(one.result, str)}
    outdated = [(one.named, one.earlier_digest) for one in tellings if one.earlier_digest is not None]
    observations.store_retold(batch, rules, outdated, time.time_ns())


def store_comparisons(comparisons: Sequence[ShadowComparison]) -> int:
    prepared = [prepare(comparison.revalidated(), time.time_ns()) for comparison in comparisons]
    return _in_batches(prepared, storing.store_comparisons)


def _in_batches(prepared: list[PreparedReport], store: Store) -> int:
    new = 0
    for start in range(0, len(prepared), BATCH):
        with write_transaction():
            new += store(prepared[start : start + BATCH])
    return new
