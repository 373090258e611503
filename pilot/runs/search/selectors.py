"""Finds runs. Each filter has an index."""

import json
from collections.abc import Collection
from typing import Any

from django.db.models import Exists, Max, Min, OuterRef, Prefetch, Q, QuerySet, TextField, Value
from django.db.models.functions import Concat, StrIndex
from django.db.models.lookups import LessThan

from pilot.core.actor import Actor
from pilot.core.errors import RefusedError
from pilot.core.records.intake import input_refs_meant
from pilot.core.records.vocabulary import Side
from pilot.runs.automations.selectors import named_automation
from pilot.runs.counts.contributions import NOT_OK_MARKS, STEP_MARKS
from pilot.runs.models import Automation, MarkKind, ReportedVersion, Run, StepTally, StoredObservation
from pilot.runs.models.runs import IN_ANY_AUTOMATION
from pilot.runs.search.figures import behind
from pilot.runs.search.rate_figures import behind_rate
from pilot.runs.search.schemas import RunFilter
from pilot.runs.search.streams import UNINDEXED_TIME, Mark, Stream, finds_one, has_mark, in_time_order
from pilot.runs.search.tags import tagged
from pilot.storage.keyset import Listing
from pilot.web.list_filters import time_bounds

_FEW_MATCHES = 2000
_SAMPLE = 100
_AFTER_THE_STEPS = ("fields", "tags")
_MOST_SPANNED = 50_000  # finding the times of more would take longer than walking back to them


def filter_runs(actor: Actor, wanted: RunFilter) -> Listing[Run]:
    """Newest first. Rows come with their automation and project."""
    if wanted.step_status and not wanted.step:
        raise RefusedError("required", "is required with step_status", "step")
    if (wanted.evidence or wanted.rate) and not (wanted.project_id and wanted.automation_id):
        raise RefusedError("required", "is required with evidence or rate, as is project_id", "automation_id")
    automations = actor.scope(Automation.objects.all())
    if wanted.project_id:
        automations = automations.filter(project__ref=wanted.project_id)
    if wanted.automation_id:
        automations = automations.filter(ref=wanted.automation_id)
    if wanted.sandbox is not None:
        automations = automations.filter(is_sandbox=wanted.sandbox)
    is_narrowed = wanted.project_id or wanted.automation_id or wanted.sandbox is not None or actor.projects is not None
    needs_ids = is_narrowed or wanted.flag or wanted.tag or wanted.input_ref or wanted.q
    automation_ids = list(automations.values_list("pk", flat=True)) if needs_ids else []
    columns: dict[str, Collection[Any]] = {"divergence_id": [wanted.divergence]} if wanted.divergence else {}
    if is_narrowed:
        columns["automation_id"] = automation_ids
    if wanted.verdict:
        columns["verdict"] = {verdict.value for verdict in wanted.verdict}
    marks = [Mark(MarkKind.RULE, [wanted.rule], "")] if wanted.rule else []
    marks += [Mark(MarkKind.FLAG, automation_ids, wanted.flag)] if wanted.flag else []
    times = time_bounds(wanted.since, wanted.until)
    streams = [Stream(columns, marks, few=Q(ref=wanted.run_id) if wanted.run_id else None, times=times)]
    if wanted.tag:
        streams = [tagged(wanted.tag, automation_ids, streams[0])]
    if wanted.rate:
        automation = named_automation(actor, wanted.project_id, wanted.automation_id)
        streams = behind_rate(wanted.rate, wanted.step, automation, streams[0])
        if not wanted.step_status:  # the step has named the figure, and a side may have left it out
            wanted = wanted.model_copy(update={"step": ""})
    if wanted.workflow or wanted.workflow_version or wanted.step:
        streams = [found for stream in streams for found in _by_version(stream, wanted)]
    if wanted.evidence:
        automation = named_automation(actor, wanted.project_id, wanted.automation_id)
        streams = [found for stream in streams for found in behind(wanted.evidence, automation, stream)]
    if wanted.input_ref:
        streams = _naming(streams, wanted.input_ref, automation_ids)
    if wanted.q:
        # An input ref that is searched for counts only where no filter names one already.
        streams = _searched(streams, wanted.q) + _naming(streams * (not wanted.input_ref), wanted.q, automation_ids)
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
        tests = [*stream.tests, _reported_step(side, wanted.step)] if wanted.step else [*stream.tests]
        if wanted.step_status:  # ok: the one status that has no mark
            tests.append(~has_mark(NOT_OK_MARKS.values(), ids, wanted.step))
        streams.append(stream._replace(columns={**stream.columns, f"{side}_version_id": ids}, tests=tests))
    return streams


def _reported_step(side: Side, step_id: str) -> Q:
    """Steps are stored before a report's mappings, in which `step_id` could be a key too."""
    judged = StoredObservation.objects.filter(run=OuterRef("pk"), digest=OuterRef(f"{side}_digest"))

    def place_of(text: str) -> StrIndex:
        """Past the end, if the report does not have it."""
        needle = Value(text, output_field=TextField())
        return StrIndex(Concat("document_json", needle, output_field=TextField()), needle)

    step = place_of(f',"step_id":{json.dumps(step_id, ensure_ascii=False)}')
    return finds_one(judged.filter(*(LessThan(step, place_of(f',"{name}":{{')) for name in _AFTER_THE_STEPS)))


def _searched(streams: list[Stream], text: str) -> list[Stream]:
    """Few matches are read from the index of refs. Many are common enough to meet while walking back in time."""
    begins = Q(ref__gte=text, ref__lt=text + "\U0010ffff")
    if _has_fewer(begins, _FEW_MATCHES):
        return [stream._replace(few=begins & (stream.few or Q())) for stream in streams]
    span = _span_of(text, begins)
    return [one._replace(tests=[*one.tests, begins], times=[*one.times, *span]) for one in streams]


def _naming(streams: list[Stream], typed: str, automation_ids: list[int]) -> list[Stream]:
    """A run's row has one of its input refs, and a mark has each of the others."""
    refs = input_refs_meant(typed)
    in_the_row = [one._replace(columns={**one.columns, "input_ref": refs}) for one in streams]
    marks = [Mark(MarkKind.INPUT, automation_ids, ref) for ref in refs]
    return in_the_row + [one._replace(marks=[mark, *one.marks]) for one in streams for mark in marks]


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
