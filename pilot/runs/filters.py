"""The filters of a run list. One record serves the page, the API and the export, and each filter has an index."""

import json
from typing import Annotated, Any, Literal

from django.db.models import Exists, F, OuterRef, Q, QuerySet, TextField, Value
from django.db.models.functions import StrIndex, Substr
from django.db.models.lookups import Exact
from pydantic import AfterValidator, Field

from pilot.access.actor import Actor
from pilot.core.base import Record
from pilot.core.errors import RefusedError
from pilot.core.times import parse_time, to_ns
from pilot.core.values import OptionalRef, OptionalStepId, list_of_at_most
from pilot.core.vocabulary import Side, Verdict
from pilot.runs.contributions import STEP_MARKS
from pilot.runs.models import Automation, Kind, ReportedVersion, Run, RunMark, StoredObservation
from pilot.storage.keyset import Listing

_FEW_MATCHES = 2000
Id = Annotated[int, Field(ge=1, lt=2**63)]
Stream = QuerySet[Run, Any]


def moment_ns(text: str) -> int:
    """A date, or a time in UTC unless it has an offset."""
    if len(text) == len("2026-06-10"):
        text += "T00:00"
    has_offset = text[-1] in "Zz" or "+" in text or "-" in text[10:]
    return to_ns(time) if (time := parse_time(text if has_offset else text + "Z")) else 0


def _checked_moment(text: str) -> str:
    if text:
        moment_ns(text)
    return text


Moment = Annotated[str, AfterValidator(_checked_moment)]


class RunFilter(Record):
    project_id: OptionalRef = ""
    automation_id: OptionalRef = ""
    run_id: OptionalRef = ""
    sandbox: Annotated[bool | None, Field(description="Only runs of sandbox automations, or none of them.")] = None
    q: Annotated[OptionalRef, Field(description="The start of a run id, or a whole input ref.")] = ""
    verdict: Annotated[tuple[Verdict, ...], list_of_at_most(len(Verdict))] = ()
    since: Annotated[Moment, Field(description="From this date or time on; UTC unless it has an offset.")] = ""
    until: Annotated[Moment, Field(description="Before this date or time.")] = ""
    input_ref: OptionalRef = ""
    divergence: Id | None = None
    rule: Annotated[Id | None, Field(description="Runs in which this rule excuses a difference.")] = None
    flag: Literal["anomaly", "current_failed", "derived"] | None = None
    workflow: OptionalRef = ""
    workflow_version: OptionalRef = ""
    step: Annotated[OptionalStepId, Field(description="Runs that reported this StepId.")] = ""
    step_status: Literal["ok", "blocked", "failed", "skipped", "first_failure"] | None = None
    side: Annotated[Side | None, Field(description="The side that the workflow and step filters look at.")] = None


def filter_runs(actor: Actor, wanted: RunFilter) -> Listing[Run]:
    """Newest first. Rows come with their automation and project."""
    if wanted.step_status and not wanted.step:
        raise RefusedError("required", "is required with step_status", "step")
    automations = actor.scope(Automation.objects.all())
    if wanted.project_id:
        automations = automations.filter(project__ref=wanted.project_id)
    if wanted.automation_id:
        automations = automations.filter(ref=wanted.automation_id)
    if wanted.sandbox is not None:
        automations = automations.filter(is_sandbox=wanted.sandbox)
    is_narrowed = wanted.project_id or wanted.automation_id or wanted.sandbox is not None or actor.projects is not None
    automation_ids = list(automations.values_list("pk", flat=True)) if is_narrowed or wanted.flag else None

    marks = _marks(wanted, automation_ids or [])
    streams = _by_version(wanted, automation_ids, marks)
    if wanted.q:
        streams = [(runs.filter(match), found) for runs, found in streams for match in _search(wanted.q)]
    # Without statistics, SQLite may choose the automation's or verdict's index over a far narrower one.
    has_own_index = bool(marks or wanted.run_id or wanted.input_ref or wanted.divergence or wanted.q)
    has_own_index |= bool(wanted.workflow or wanted.workflow_version or wanted.step)
    sources = [
        _in_order(_narrowed(runs, wanted, automation_ids, has_own_index), found, wanted) for runs, found in streams
    ]
    return Listing([runs.prefetch_related("automation__project") for runs in sources], by="position", tie="tie")


Mark = dict[str, Any]


def _marks(wanted: RunFilter, automation_ids: list[int]) -> list[Mark]:
    marks: list[Mark] = [{"kind": Kind.RULE, "ref": wanted.rule, "key": ""}] if wanted.rule else []
    return [*marks, {"kind": Kind.FLAG, "ref__in": automation_ids, "key": wanted.flag}] if wanted.flag else marks


def _by_version(
    wanted: RunFilter, automation_ids: list[int] | None, marks: list[Mark]
) -> list[tuple[Stream, list[Mark]]]:
    """One stream of runs for each side that may match, with the marks that its runs must have."""
    if not (wanted.workflow or wanted.workflow_version or wanted.step):
        return [(Run.objects.all(), marks)]
    versions = ReportedVersion.objects.all()
    if automation_ids is not None:
        versions = versions.filter(automation__in=automation_ids)
    if wanted.workflow:
        versions = versions.filter(workflow=wanted.workflow)
    if wanted.workflow_version:
        versions = versions.filter(label=wanted.workflow_version)
    if wanted.step:
        metrics = [wanted.step_status] if wanted.step_status else ["ok", *STEP_MARKS]
        counted = {"step_tallies__step_id": wanted.step, "step_tallies__metric__in": metrics, "step_tallies__n__gt": 0}
        versions = versions.filter(**counted).distinct()
    found = list(versions.values_list("side", "pk"))

    streams = []
    for side in [wanted.side] if wanted.side else list(Side):
        ids = [pk for its_side, pk in found if its_side == side]
        if wanted.step_status in STEP_MARKS:
            mark = {"kind": STEP_MARKS[wanted.step_status], "ref__in": ids, "key": wanted.step}
            streams.append((Run.objects.all(), [mark, *marks]))
            continue
        runs = Run.objects.filter(**{f"{side}_version__in": ids})
        if wanted.step:
            runs = runs.filter(_reported_step(side, wanted.step))
        if wanted.step_status:  # ok: the one status that has no mark
            runs = runs.exclude(_has_mark({"kind__in": STEP_MARKS.values(), "ref__in": ids, "key": wanted.step}))
        streams.append((runs, marks))
    return streams


def _reported_step(side: Side, step_id: str) -> Exists:
    as_stored = Value(f',"step_id":{json.dumps(step_id, ensure_ascii=False)}', output_field=TextField())
    judged = StoredObservation.objects.filter(run=OuterRef("pk"), digest=OuterRef(f"{side}_digest"))
    return Exists(judged.alias(place=StrIndex("document_json", as_stored)).filter(place__gt=0))


def _has_mark(mark: Mark) -> Exists:
    # `+ 0` leaves the run's own index as the only choice.
    return Exists(RunMark.objects.alias(sort=F("kind") + 0).filter(_renamed(mark, "kind", "sort"), run=OuterRef("pk")))


def _renamed(mark: Mark, old: str, new: str) -> Q:
    return Q(**{name.replace(old, new, 1) if name.startswith(old) else name: value for name, value in mark.items()})


def _search(text: str) -> list[Q]:
    """Few matches are read from the index of refs. Many are common enough to meet while walking back in time."""
    in_range = Run.objects.filter(ref__gte=text, ref__lt=text + "\U0010ffff").values_list("pk", flat=True)
    few = list(in_range[:_FEW_MATCHES])
    by_prefix = Q(pk__in=few) if len(few) < _FEW_MATCHES else Q(Exact(Substr("ref", 1, len(text)), text))
    return [by_prefix, Q(input_ref=text)]


def _narrowed(runs: Stream, wanted: RunFilter, automation_ids: list[int] | None, has_own_index: bool) -> Stream:
    exact = {"ref": wanted.run_id, "input_ref": wanted.input_ref, "divergence": wanted.divergence}
    runs = runs.filter(**{column: value for column, value in exact.items() if value})
    if has_own_index:
        runs = runs.alias(owner=F("automation_id") + 0, outcome=Substr("verdict", 1))
    else:
        runs = runs.alias(owner=F("automation_id"), outcome=F("verdict"))
    if automation_ids is not None:
        runs = runs.filter(owner__in=automation_ids)
    return runs.filter(outcome__in=wanted.verdict) if wanted.verdict else runs


def _in_order(runs: Stream, marks: list[Mark], wanted: RunFilter) -> Stream:
    """The first mark's index gives the order, if there is one."""
    if marks:
        runs = runs.filter(*map(_has_mark, marks[1:]), **{f"marks__{name}": value for name, value in marks[0].items()})
        runs = runs.annotate(position=F("marks__time_ns"), tie=F("marks__run_id"))
    else:
        runs = runs.annotate(position=F("time_ns"), tie=F("pk"))
    if wanted.since:
        runs = runs.filter(position__gte=moment_ns(wanted.since))
    return runs.filter(position__lt=moment_ns(wanted.until)) if wanted.until else runs
