"""Reads stored reports, and the counts of refused ones."""

import time
from typing import Any

from django.db.models import Max, Q, Sum

from pilot.core.actor import Actor
from pilot.core.comparison.anomalies import Anomaly, examine
from pilot.core.records import RunnerShadowEvent
from pilot.core.records.reports import Observation, StepResult
from pilot.core.records.vocabulary import RunnerShadowBoundary, Side
from pilot.core.times import DAY, HOUR, format_time, from_ns
from pilot.core.validation.base import Record
from pilot.runs.models import ReportCount, Run, StoredEvent, StoredObservation

_BOUNDARIES: list[str] = list(RunnerShadowBoundary)


def _defaults(model: type[Record]) -> dict[str, Any]:
    return {name: None if field.is_required() else field.default for name, field in model.model_fields.items()}


_OBSERVATION = _defaults(Observation)
_EVENT = _defaults(RunnerShadowEvent)
_STEP = _defaults(StepResult)
_RUN_REF = {"task_id": "", "trace_id": ""}


def judged_observations(run: Run) -> dict[Side, StoredObservation]:
    """The observation that each side is judged by; a side that has not reported is absent."""
    digests = [digest for digest in (run.current_digest, run.shadow_digest) if digest is not None]
    return {Side(stored.side): stored for stored in run.observations.filter(digest__in=digests)}


def filled_observation(stored: StoredObservation) -> dict[str, Any]:
    """An Observation as JSON, with its defaults filled in and its `origin`."""
    document = stored.document
    return {
        **_OBSERVATION,
        "workflow": document["run"]["automation_id"],
        **document,
        "run": document["run"] | {**_RUN_REF, **document["run"]},
        "observed_at": format_time(from_ns(stored.observed_ns)),
        "steps": [{**_STEP, **step} for step in document.get("steps", ())],
        "origin": stored.origin,
    }


def events_of(run: Run) -> list[StoredEvent]:
    """In time order; events of one instant stand in the order that a runner passes them."""
    return sorted(
        run.events.all(),
        key=lambda event: (event.observed_ns, event.attempt_count, _BOUNDARIES.index(event.boundary), event.digest),
    )


def filled_event(stored: StoredEvent) -> dict[str, Any]:
    filled = {**_EVENT, **stored.document, "observed_at": format_time(from_ns(stored.observed_ns))}
    if run := filled["run"]:
        filled |= {"run": run | {**_RUN_REF, **run}, "project_id": run["project_id"]}
    return filled


def anomalies_of(run: Run, events: list[StoredEvent]) -> list[Anomaly]:
    findings = examine((event.boundary, event.attempt_count, event.claim_id, event.observed_ns) for event in events)
    stalled_before = time.time_ns() - run.automation.settings.policy.max_run_hours * HOUR
    stalled = [attempt for attempt, claimed_ns in findings.open_claims.items() if claimed_ns <= stalled_before]
    return [*findings.anomalies, *(Anomaly("stalled", attempt) for attempt in stalled)]


def refused_reports(actor: Actor, since_ns: int, project_ref: str | None = None) -> list[dict[str, Any]]:
    """Refused reports from the day of `since_ns` on, by sender, project and rule, most first."""
    counts = ReportCount.objects.filter(day__gte=since_ns // DAY)
    counts = counts.exclude(outcome__in=ReportCount.TAKEN)
    if actor.projects is not None:
        counts = counts.filter(Q(project_ref__in=actor.projects) | Q(sender=actor.name, project_ref=""))
    if project_ref is not None:
        counts = counts.filter(project_ref=project_ref)
    grouped = counts.values("sender", "token_prefix", "project_ref", "kind", "outcome")
    return [dict(row) for row in grouped.annotate(count=Sum("n"), last_day=Max("day")).order_by("-count", "outcome")]


def taken_totals() -> dict[tuple[str, str], int]:
    """Records that were accepted or duplicates, by kind and outcome."""
    counts = ReportCount.objects.filter(outcome__in=ReportCount.TAKEN).values_list("kind", "outcome")
    return {(kind, outcome): n for kind, outcome, n in counts.annotate(total=Sum("n"))}


def refused_totals(actor: Actor) -> dict[tuple[str, str, str], int]:
    """By project, kind and rule."""
    counts = actor.scope(ReportCount.objects.exclude(outcome__in=ReportCount.TAKEN), "project_ref")
    totals = counts.values_list("project_ref", "kind", "outcome").annotate(total=Sum("n"))
    return {(project, kind, rule): n for project, kind, rule, n in totals}
