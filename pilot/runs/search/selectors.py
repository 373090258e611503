"""Finds runs. Each filter has an index."""

import json
from collections.abc import Collection
from typing import Any

from django.db.models import Exists, Max, Min, OuterRef, Prefetch, Q, QuerySet, Subquery, TextField, Value
from django.db.models.functions import StrIndex
from django.db.models.lookups import GreaterThan

from pilot.core.actor import Actor
from pilot.core.errors import RefusedError
from pilot.core.records.vocabulary import Side
from pilot.runs.automations.selectors import named_automation
from pilot.runs.counts.contributions import STEP_MARKS
from pilot.runs.models import Automation, MarkKind, ReportedVersion, Run, StepTally, StoredObservation
from pilot.runs.models.runs import IN_ANY_AUTOMATION
from pilot.runs.search.figures import behind
from pilot.runs.search.schemas import RunFilter
from pilot.runs.search.streams import UNINDEXED_TIME, Mark, Stream, has_mark, in_time_order
from pilot.storage.keyset import Listing
from pilot.web.filters import moment_ns

_FEW_MATCHES = 2000
_SAMPLE = 100
_MOST_SPANNED = 50_000  # finding the times of more would take longer than walking back to them


def filter_runs(actor: Actor, wanted: RunFilter) -> Listing[Run]:
    """Newest first. Rows come with their automation and project."""
    if wanted.step_status and not wanted.step:
        raise RefusedError("required", "is required with step_status", "step")
    if wanted.evidence and not (wanted.project_id and wanted.automation_id):
        raise RefusedError("required", "is required with evidence, as is project_id", "automation_id")
    automations = actor.scope(Automation.objects.all())
    if wanted.project_id:
        automations = automations.filter(project__ref=wanted.project_id)
    if wanted.automation_id:
        automations = automations.filter(ref=wanted.automation_id)
    if wanted.sandbox is not None:
        automations = automations.filter(is_sandbox=wanted.sandbox)
    is_narrowed = wanted.project_id or wanted.automation_id or wanted.sandbox is not None or actor.projects is not None
    automation_ids = list(automations.values_list("pk", flat=True)) if is_narrowed or wanted.flag else None

    exact = {"input_ref": wanted.input_ref, "divergence_id": wanted.divergence}
    columns: dict[str, Collection[Any]] = {column: [value] for column, value in exact.items() if value}
    if is_narrowed:
        columns["automation_id"] = automation_ids or []
    if wanted.verdict:
        columns["verdict"] = {verdict.value for verdict in wanted.verdict}
    marks = [Mark(MarkKind.RULE, [wanted.rule], "")] if wanted.rule else []
    marks += [Mark(MarkKind.FLAG, automation_ids or [], wanted.flag)] if wanted.flag else []
    times = [(how, moment_ns(text)) for how, text in (("gte", wanted.since), ("lt", wanted.until)) if text]
    streams = [Stream(columns, marks, few=Q(ref=wanted.run_id) if wanted.run_id else None, times=times)]
    if wanted.workflow or wanted.workflow_version or wanted.step:
        streams = _by_version(streams[0], wanted)
    if wanted.evidence:
        automation = named_automation(actor, wanted.project_id, wanted.automation_id)
        streams = [found for stream in streams for found in behind(wanted.evidence, automation, stream)]
    if wanted.q:
        streams = _searched(streams, wanted.q)
    runs = Run.objects.prefetch_related(Prefetch("automation", Automation.objects.select_related("project")))
    return Listing([in_time_order(stream, runs) for stream in streams if not stream.is_empty], "position", "tie")


def _by_version(stream: Stream, wanted: RunFilter) -> list[Stream]:
    """One stream for each side that may match."""
    versions = ReportedVersion.objects.all()
    if "automation_id" in stream.columns:
        versions = versions.filter(automation__in=stream.columns["automation_id"])
    if wanted.workflow:
        versions = versions.filter(workflow=wanted.workflow)
    if wanted.workflow_version:
        versions = versions.filter(label=wanted.workflow_version)
    if wanted.step:
        metrics = [wanted.step_status] if wanted.step_status else ["ok", *STEP_MARKS]
        counted = StepTally.objects.filter(version=OuterRef("pk"), step_id=wanted.step, metric__in=metrics, n__gt=0)
        versions = versions.filter(Exists(counted))
    found = list(versions.values_list("side", "pk"))

    streams = []
    for side in [wanted.side] if wanted.side else list(Side):
        ids = [pk for its_side, pk in found if its_side == side]
        if wanted.step_status in STEP_MARKS:
            mark = Mark(STEP_MARKS[wanted.step_status], ids, wanted.step)
            streams.append(stream._replace(marks=[mark, *stream.marks]))
            continue
        tests = [_reported_step(side, wanted.step)] if wanted.step else []
        if wanted.step_status:  # ok: the one status that has no mark
            tests.append(~has_mark(STEP_MARKS.values(), ids, wanted.step))
        streams.append(stream._replace(columns={**stream.columns, f"{side}_version_id": ids}, tests=tests))
    return streams


def _reported_step(side: Side, step_id: str) -> Q:
    as_stored = Value(f',"step_id":{json.dumps(step_id, ensure_ascii=False)}', output_field=TextField())
    judged = StoredObservation.objects.filter(run=OuterRef("pk"), digest=OuterRef(f"{side}_digest"))
    return Q(GreaterThan(StrIndex(Subquery(judged.values("document_json")), as_stored), 0))


def _searched(streams: list[Stream], text: str) -> list[Stream]:
    """Few matches are read from the index of refs. Many are common enough to meet while walking back in time."""
    begins = Q(ref__gte=text, ref__lt=text + "\U0010ffff")
    if _has_fewer(begins, _FEW_MATCHES):
        by_prefix = [stream._replace(few=begins & (stream.few or Q())) for stream in streams]
    else:
        span = _span_of(text, begins)
        by_prefix = [one._replace(tests=[*one.tests, begins], times=[*one.times, *span]) for one in streams]
    by_input = [one for one in streams if text in one.columns.get("input_ref", [text])]
    return by_prefix + [one._replace(columns={**one.columns, "input_ref": [text]}) for one in by_input]


def _has_fewer(begins: Q, runs: int) -> bool:
    return Run.objects.filter(begins).order_by("ref").values("ref")[:runs].count() < runs


def _span_of(prefix: str, begins: Q) -> list[tuple[str, int]]:
    """Ids often begin with a date or a counter. An old one's runs must not be sought among all the later ones."""
    newest = Run.objects.filter(IN_ANY_AUTOMATION).order_by("-time_ns").values_list("ref", flat=True)[:_SAMPLE]
    if any(ref.startswith(prefix) for ref in newest) or not _has_fewer(begins, _MOST_SPANNED):
        return []
    ends = Run.objects.filter(begins).aggregate(gte=Min(UNINDEXED_TIME), lte=Max(UNINDEXED_TIME))
    return [(how, time_ns) for how, time_ns in ends.items() if time_ns is not None]


def visible_runs(actor: Actor) -> QuerySet[Run]:
    return actor.scope(Run.objects.select_related("automation__project"), "automation__project__ref")
