"""The way in for every report: validate outside the lock, then store in short transactions."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple

from pilot.access.selectors import named_project
from pilot.core.actor import Actor
from pilot.core.errors import RefusedError
from pilot.core.records import RunnerShadowEvent, validate_failure_category
from pilot.core.records.reports import IngestAnswer, Observation, RecordError, ShadowComparison
from pilot.core.records.vocabulary import KNOWN_FAILURE_CATEGORIES, Origin
from pilot.core.roles import Capability
from pilot.core.times import DAY
from pilot.core.validation.base import Record
from pilot.core.validation.leaks import find_leak
from pilot.runs.ingest import storing
from pilot.runs.ingest.storing import PreparedReport, prepare
from pilot.runs.judging.batch import BATCH
from pilot.runs.models import ReportCount
from pilot.storage import bulk
from pilot.storage.transactions import write_transaction

ReportKind = Literal["events", "observations", "comparisons"]

_KINDS: dict[ReportKind, tuple[type[Record], Callable[[Sequence[Any]], int]]] = {
    "events": (RunnerShadowEvent, storing.store_events),
    "observations": (Observation, storing.store_observations),
    "comparisons": (ShadowComparison, storing.store_comparisons),
}
_COUNT_KEY = ("day", "sender", "token_prefix", "project_ref", "kind", "outcome")


class _Checked(NamedTuple):
    batch: list[PreparedReport[Any]]
    errors: list[RecordError]
    refusals: Counter[tuple[str, str]]  # by known project and rule


def ingest(actor: Actor, kind: ReportKind, records: Sequence[Any], *, side: str = "") -> IngestAnswer:
    """`records` are parsed JSON; a RefusedError among them is reported at its index. `side` is for those with none."""
    store = _KINDS[kind][1]
    accepted = duplicates = 0
    errors: list[RecordError] = []
    for batch, batch_errors, refusals in _checked_batches(actor, kind, records, side):
        with write_transaction():
            new = store(batch) if batch else 0
            stored = {("", ReportCount.ACCEPTED): new, ("", ReportCount.DUPLICATE): len(batch) - new}
            _count(actor, kind, stored | refusals)
        accepted += new
        duplicates += len(batch) - new
        errors += batch_errors
    return IngestAnswer(accepted=accepted, duplicates=duplicates, errors=tuple(errors))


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
    batches = _checked_batches(actor, kind, records, side)
    errors = tuple(error for checked in batches for error in checked.errors)
    return IngestAnswer(accepted=len(records) - len(errors), duplicates=0, errors=errors)


def _checked_batches(actor: Actor, kind: ReportKind, records: Sequence[Any], side: str) -> Iterator[_Checked]:
    actor.require(Capability.REPORT)
    model, now = _KINDS[kind][0], time.time_ns()
    categories_of = cache(_failure_categories)
    for start in range(0, len(records), BATCH):
        batch, errors, refusals = checked = _Checked([], [], Counter())
        for index, raw in enumerate(records[start : start + BATCH], start):
            try:
                prepared = prepare(_validated(model, raw, side), now)
                _admit(prepared, actor, now, categories_of)
                batch.append(prepared)
            except RefusedError as refusal:
                errors.append(RecordError(index=index, field=refusal.field, rule=refusal.rule, message=refusal.message))
                named = _project_named_by(raw)
                is_known = bool(named) and actor.sees(named) and categories_of(named) is not None
                refusals[named if is_known else "", refusal.rule] += 1
        yield checked


def _validated(model: type[Record], raw: Any, side: str) -> Record:
    if isinstance(raw, RefusedError):
        raise raw
    if side and isinstance(raw, dict):
        if raw.get("side") not in (None, "", side):
            raise RefusedError("side_conflict", "is not the side that the request is for", "side")
        raw = {**raw, "side": side}
    return model.model_validate(raw)


def _admit(
    prepared: PreparedReport[Any], actor: Actor, now: int, categories_of: Callable[[str], list[str] | None]
) -> None:
    """The checks that need the server: its clock, the sender's projects, and the project's failure categories."""
    record = prepared.record
    project = prepared.key[0] if prepared.key else record.project_id
    if not actor.sees(project):
        raise RefusedError("project_not_allowed", "is not one of this token's projects", "run.project_id")
    if prepared.observed_ns > now + DAY:
        raise RefusedError("in_the_future", "is more than a day ahead; check the sender's clock", "observed_at")
    if isinstance(record, Observation) and '"failure_category"' in prepared.document_json:
        categories = {"": record.failure_category}
        categories |= {f"steps.{place}.": step.failure_category for place, step in enumerate(record.steps)}
        for path, category in categories.items():
            if category not in KNOWN_FAILURE_CATEGORIES:
                validate_failure_category(category, categories_of(project) or (), f"{path}failure_category")


def _failure_categories(project_ref: str) -> list[str] | None:
    """None for a project that does not exist."""
    project = named_project(project_ref)
    return project.failure_categories if project else None


def _project_named_by(raw: Any) -> str:
    """Empty unless it could be a project's ref: a refused value must not reach even a query."""
    if not isinstance(raw, dict):
        return ""
    run = raw.get("run")
    named = (run.get("project_id") if isinstance(run, dict) else None) or raw.get("project_id")
    is_a_ref = isinstance(named, str) and len(named) <= 200 and named.isprintable() and not find_leak(named)
    return str(named) if is_a_ref else ""


def store_observations(observations: Sequence[Observation], *, origin: Origin, revision: int = 0) -> int:
    """For the durable engine. A posted report beats these; among these, the higher revision wins."""
    salt = f"{origin}:{revision}".encode()
    prepared = [prepare(observation.revalidated(), time.time_ns(), salt) for observation in observations]
    return _in_batches(prepared, lambda batch: storing.store_observations(batch, origin, revision))


def store_comparisons(comparisons: Sequence[ShadowComparison]) -> int:
    prepared = [prepare(comparison.revalidated(), time.time_ns()) for comparison in comparisons]
    return _in_batches(prepared, storing.store_comparisons)


def _in_batches(prepared: list[PreparedReport[Any]], store: Callable[[Sequence[Any]], int]) -> int:
    new = 0
    for start in range(0, len(prepared), BATCH):
        with write_transaction():
            new += store(prepared[start : start + BATCH])
    return new
