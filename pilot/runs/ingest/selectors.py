"""Reads stored reports, and the counts of refused ones."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from django.db.models import Max, Q, Sum
from pydantic_core import from_json

from pilot.core.actor import Actor
from pilot.core.comparison.anomalies import Anomaly, EventSummary, examine
from pilot.core.comparison.judge import Report
from pilot.core.records import RunnerShadowEvent
from pilot.core.records.keys import AutomationKey, RunKey
from pilot.core.records.reports import Observation, StepResult
from pilot.core.records.vocabulary import Origin, RunnerShadowBoundary, Side
from pilot.core.settings import ComparisonSettings, resolved
from pilot.core.times import DAY, HOUR, format_time, from_ns
from pilot.core.validation.base import Record
from pilot.runs.models import Automation, ReportCount, Run, StoredEvent, StoredObservation
from pilot.runs.models.runs import decode_events
from pilot.storage import bulk
from pilot.storage.keyset import Listing


def _defaults(model: type[Record]) -> dict[str, Any]:
    return {
        name: None if field.is_required() else field.get_default(call_default_factory=True)
        for name, field in model.model_fields.items()
    }


_OBSERVATION = _defaults(Observation)
_EVENT = _defaults(RunnerShadowEvent)
_STEP = _defaults(StepResult)
_RUN_REF = {"task_id": "", "trace_id": ""}


def judged_observations(run: Run) -> dict[Side, StoredObservation]:
    """The observation that each side is judged by; a side that has not reported is absent."""
    digests = [digest for digest in (run.current_digest, run.shadow_digest) if digest is not None]
    return {Side(stored.side): stored for stored in run.observations.filter(digest__in=digests)}


def filled_observation(stored: Report) -> dict[str, Any]:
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


def listed_events(run: Run, sides: Iterable[Side] = Side) -> Listing[StoredEvent]:
    return Listing([run.events.filter(side=None if side is Side.CURRENT else side) for side in sides], by="observed_ns")


def filled_event(stored: StoredEvent) -> dict[str, Any]:
    filled = {**_EVENT, **stored.document, "observed_at": format_time(from_ns(stored.observed_ns))}
    if run := filled["run"]:
        filled |= {"run": run | {**_RUN_REF, **run}, "project_id": run["project_id"]}
    return filled


def anomalies_of(run: Run) -> list[Anomaly]:
    if not run.anomaly_kinds and run.open_claim_ns is None:
        return []
    condensed = decode_events(run.condensed_events_json)
    findings = examine(condensed or (EventSummary.of(event.document, event.observed_ns) for event in run.events.all()))
    stalled_before = time.time_ns() - run.automation.settings.policy.max_run_hours * HOUR
    stalled = [claim for claim, claimed_ns in findings.open_claims.items() if claimed_ns <= stalled_before]
    return [*findings.anomalies, *(Anomaly("stalled", attempt, side) for side, attempt in stalled)]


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


def find_run(key: RunKey) -> Run | None:
    project_ref, automation_ref, run_ref = key
    runs = Run.objects.select_related("automation__project")
    return runs.filter(ref=run_ref, automation__ref=automation_ref, automation__project__ref=project_ref).first()


class RunSides(NamedTuple):
    id: int
    automation_id: int
    ref: str
    current_digest: int | None
    shadow_origin: str | None


def sides_of_runs(run_ids: list[int]) -> list[RunSides]:
    query = f"SELECT {', '.join(RunSides._fields)} FROM runs_run WHERE id IN ({{}})"
    return [RunSides(*row) for row in bulk.select(query, run_ids)]


def event_digests(run_ids: list[int], boundary: RunnerShadowBoundary) -> dict[int, list[int]]:
    """Of the current side's, by run, in ascending order. A run with no such event is left out."""
    digests: dict[int, list[int]] = {}
    query = "SELECT run_id, digest, document_json FROM runs_event WHERE run_id IN ({}) AND boundary = %s ORDER BY 1, 2"
    for run_id, digest, document in bulk.select(query, run_ids, boundary.value):
        if _is_of_current_side(document):
            digests.setdefault(run_id, []).append(digest)
    return digests


def _is_of_current_side(event_json: str) -> bool:
    return bool(from_json(event_json).get("side", Side.CURRENT) == Side.CURRENT)


def newest_posted_current_side(project_ref: str, prefix: str, name: str, run_ref: str) -> dict[str, Any] | None:
    """As JSON, among the automations whose ref is `prefix` and then `name`. An empty `name` or `run_ref` means any."""
    automations = Automation.objects.filter(project__ref=project_ref, ref__startswith=prefix)
    automations = automations.filter(ref=prefix + name) if name else automations
    posted = StoredObservation.objects.filter(run__automation__in=automations, side=Side.CURRENT, origin=Origin.POSTED)
    posted = posted.filter(run__ref=run_ref) if run_ref else posted
    newest = posted.order_by("-observed_ns", "-digest").first()
    return newest.document if newest else None


def events_and_settings(
    keys: list[RunKey], boundaries: Collection[RunnerShadowBoundary]
) -> list[tuple[list[RunnerShadowEvent], ComparisonSettings]]:
    """For each run: its current side's events at these boundaries, and the settings that give statuses meaning."""
    events: dict[RunKey, list[RunnerShadowEvent]] = defaultdict(list)
    settings: dict[AutomationKey, ComparisonSettings] = defaultdict(ComparisonSettings)
    for names, automation_id, layers, refs in _automations(keys):
        settings[names] = resolved(*map(from_json, layers))
        for ref, document, observed_ns in bulk.select(
            "SELECT r.ref, e.document_json, e.observed_ns FROM runs_run r JOIN runs_event e ON e.run_id = r.id"
            " WHERE r.ref IN ({}) AND r.automation_id + 0 = %s AND e.boundary IN ({})",
            *(refs, automation_id, [boundary.value for boundary in boundaries]),
        ):
            if _is_of_current_side(document):
                events[*names, ref].append(RunnerShadowEvent.from_stored(_dated(document, observed_ns)))
    return [(events[key], settings[key[:2]]) for key in keys]


def current_sides(keys: list[RunKey]) -> list[dict[str, Any] | None]:
    """For each run: the observation that its current side is judged by, as JSON."""
    sides = {}
    for names, automation_id, _, refs in _automations(keys):
        for ref, document, observed_ns in bulk.select(
            "SELECT r.ref, o.document_json, o.observed_ns FROM runs_run r"
            " JOIN runs_observation o ON o.run_id = r.id AND o.digest = r.current_digest"
            " WHERE r.ref IN ({}) AND r.automation_id + 0 = %s",  # `+ 0` keeps SQLite on the index of refs
            *(refs, automation_id),
        ):
            sides[*names, ref] = _dated(document, observed_ns)
    return [sides.get(key) for key in keys]


def _automations(keys: list[RunKey]) -> Iterator[tuple[AutomationKey, int, list[str], list[str]]]:
    """Each that exists: its names, its id, its layers of settings as JSON, and the run refs that are asked of it."""
    refs = defaultdict(list)
    for project, automation, run in keys:
        refs[project, automation].append(run)
    for names, run_refs in refs.items():
        for automation_id, *layers in bulk.select(
            "SELECT a.id, CAST(p.defaults AS text), CAST(a.overrides AS text)"
            " FROM runs_automation a JOIN access_project p ON a.project_id = p.id WHERE p.ref = %s AND a.ref = %s",
            *names,
        ):
            yield names, automation_id, layers, run_refs


def _dated(document_json: str, observed_ns: int) -> dict[str, Any]:
    """A report that was sent with no time has the time of its receipt."""
    return {**from_json(document_json), "observed_at": from_ns(observed_ns)}
