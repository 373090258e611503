"""Validates records outside any lock, and says what may be kept of those that are refused."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from pilot.access.selectors import named_project
from pilot.config.priority import giving_way
from pilot.core.actor import Actor
from pilot.core.errors import RefusedError
from pilot.core.records.admission import check_categories, check_time
from pilot.core.records.refusals import RunSide, refusal_in, side_named_by
from pilot.core.records.reports import Observation, RecordError
from pilot.core.roles import Capability
from pilot.core.validation.values import checked_ref
from pilot.runs.ingest.prepared import PreparedReport, Reported, prepare
from pilot.runs.judging.batch import BATCH


@dataclass
class Checked:
    """One batch. `places` says where each valid record stood among all that were sent."""

    batch: list[PreparedReport] = field(default_factory=list)
    places: list[int] = field(default_factory=list)
    errors: list[RecordError] = field(default_factory=list)
    refusals: Counter[tuple[str, str]] = field(default_factory=Counter)  # by known project and rule
    refused_sides: dict[RunSide, str] = field(default_factory=dict)  # each with its rule
    last_refused: set[RunSide] = field(default_factory=set)  # sides that end in a refusal. A request has one set


def checked_batches(
    actor: Actor, model: type[Reported], records: Sequence[Any], side: str = "", *, are_rows: bool = False
) -> Iterator[Checked]:
    """A RefusedError among the records is reported at its index, and so is an import's row that was refused already."""
    actor.require(Capability.REPORT)
    now, categories_of = time.time_ns(), cache(_failure_categories)
    last_refused: set[RunSide] = set()
    for start in range(0, len(records), BATCH):
        checked = Checked(last_refused=last_refused)
        for index, raw in enumerate(giving_way(records[start : start + BATCH]), start):
            try:
                if are_rows and (earlier := refusal_in(raw)):
                    raise earlier
                record = _validated(model, raw, side)
                prepared = prepare(record, now)
                _admit(record, prepared, actor, categories_of)
            except RefusedError as refusal:
                checked.errors.append(RecordError.of(index, refusal))
                project = _project_named_by(raw)
                is_known = bool(project) and actor.sees(project) and categories_of(project) is not None
                checked.refusals[project if is_known else "", refusal.rule] += 1
                if model is Observation and (named := side_named_by(raw, side)) and actor.sees(named.key[0]):
                    checked.refused_sides[named] = refusal.rule
                    last_refused.add(named)
            else:
                checked.batch.append(prepared)
                checked.places.append(index)
                if last_refused and prepared.key:
                    last_refused.discard(RunSide(prepared.key, prepared.document["side"]))
        yield checked


def _validated(model: type[Reported], raw: Any, side: str) -> Reported:
    if isinstance(raw, RefusedError):
        raise raw
    if side and isinstance(raw, dict):
        if raw.get("side") not in (None, "", side):
            raise RefusedError("side_conflict", "is not the side that the request is for", "side")
        raw = {**raw, "side": side}
    return model.model_validate(raw)


def _admit(
    record: Reported, prepared: PreparedReport, actor: Actor, categories_of: Callable[[str], list[str] | None]
) -> None:
    """The checks that need the server: its clock, the sender's projects, and the project's failure categories."""
    if not actor.sees(prepared.project):
        raise RefusedError("project_not_allowed", "is not one of this token's projects", "run.project_id")
    check_time(prepared.observed_ns, prepared.received_ns)
    if '"failure_category"' in prepared.document_json and isinstance(record, Observation):
        check_categories(record, lambda: categories_of(prepared.project) or ())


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
    try:
        return checked_ref(named) if isinstance(named, str) else ""
    except RefusedError:
        return ""
