from itertools import groupby
from typing import Any

from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from pilot.access.selectors import project_refs
from pilot.core.records.vocabulary import DurableFailureCategory
from pilot.core.roles import Capability
from pilot.core.validation.base import Record
from pilot.durable import selectors, services
from pilot.durable.outcomes import State
from pilot.durable.requests import CHAIN_PREFIX, AttemptOutcome, Kind
from pilot.durable.schemas import ExecutionQuery, NewExecution
from pilot.intake.selectors import visible_intakes
from pilot.runs.automations.selectors import visible_automations
from pilot.runs.search.selectors import visible_runs
from pilot.web.filters import Id
from pilot.web.inputs import query_string, read_record, typed_values
from pilot.web.pages import PageRequest, done, page
from pilot.web.paging import paginate

_CHOICES = 200
_STAGE_TONES = {"done": "good", "blocked": "warn", "failed": "bad", "timed_out": "bad", "interrupted": "bad"}


class _Start(Record):
    """What the form to start an execution begins with."""

    kind: Kind = Kind.RUN_SHADOW
    intake: Id | None = None
    run: Id | None = None


@page(Capability.READ)
def execution_list(request: PageRequest) -> HttpResponse:
    query = read_record(ExecutionQuery, request.GET)
    found = paginate(selectors.filter_executions(request.actor, query), query)
    context = {
        "page": found,
        "query": query,
        "filters": query_string(query, cursor="", page_size=""),
        "refresh": query_string(query),
        "is_live": any(execution.is_unfinished for execution in found.rows),
    }
    if request.htmx:
        return render(request, "durable/list.html#results", context)
    choices = {"projects": project_refs(request.actor), "kinds": list(Kind), "states": list(State)}
    return render(request, "durable/list.html", {**context, **choices, "enabled": settings.PILOT.durable_enabled})


@page(Capability.READ)
def execution_detail(request: PageRequest, pk: int) -> HttpResponse:
    execution = get_object_or_404(selectors.executions(request.actor), pk=pk)
    progress = execution.progress
    context = {
        "execution": execution,
        "progress": progress,
        "fields": progress.get("comparison", {}).get("fields", {}).items(),
        "run": execution.run,
        "stages": [_stage(stage) for stage in progress.get("stages", ())],
        "sections": [
            (name, list(steps)) for name, steps in groupby(progress.get("trace", ()), lambda s: s.get("stage"))
        ],
        # A cancelled workflow goes on for a moment, to write its comparison.
        "is_live": execution.is_unfinished or "active_step" in progress,
    }
    if execution.kind == Kind.CHAIN_SHADOW:
        context["intake"] = (
            visible_intakes(request.actor).filter(project=execution.project, input_ref=execution.run_ref).first()
        )
    return render(request, "durable/detail.html#execution" if request.htmx else "durable/detail.html", context)


@page(Capability.OPERATE, post=Capability.OPERATE)
def execution_new(request: PageRequest) -> HttpResponse:
    if request.method == "POST":
        outcome = typed_values(AttemptOutcome, request.POST) or None
        execution = services.start_execution(request.actor, read_record(NewExecution, request.POST, outcome=outcome))
        return done(request, reverse("execution", args=[execution.pk]), "The execution is queued.")
    start = read_record(_Start, request.GET)
    intake = get_object_or_404(visible_intakes(request.actor), pk=start.intake) if start.intake else None
    run = get_object_or_404(visible_runs(request.actor), pk=start.run) if start.run else None
    project = intake.project if intake else run.automation.project if run else None
    usable = selectors.connections_for(request.actor, project.ref if project else "")
    chains = visible_automations(request.actor).filter(ref__startswith=CHAIN_PREFIX).order_by("ref").values_list("ref")
    context = {
        "kind": start.kind,
        "kinds": list(Kind),
        "intake": intake,
        "run": run,
        "project": project,
        "projects": project_refs(request.actor),
        "connections": [
            (name, permissions) for name, permissions in usable if permissions.sandbox or start.kind is Kind.RUN_SHADOW
        ],
        "chains": list(dict.fromkeys(ref.removeprefix(CHAIN_PREFIX) for (ref,) in chains[:_CHOICES])),
        "input_refs": visible_intakes(request.actor).order_by("-pk").values_list("input_ref", flat=True)[:_CHOICES],
        "categories": [category for category in DurableFailureCategory if category],
        "enabled": settings.PILOT.durable_enabled,
    }
    return render(request, "durable/new.html", context)


@page(post=Capability.OPERATE)
def execution_cancel(request: PageRequest, pk: int) -> HttpResponse:
    services.cancel_execution(request.actor, get_object_or_404(selectors.executions(request.actor), pk=pk))
    return done(request, reverse("execution", args=[pk]))


@page(post=Capability.OPERATE)
def execution_retry(request: PageRequest, pk: int) -> HttpResponse:
    again = services.retry_execution(request.actor, get_object_or_404(selectors.executions(request.actor), pk=pk))
    return done(request, reverse("execution", args=[again.pk]), f"This is a new try of execution {pk}.")


def _stage(stage: dict[str, Any]) -> dict[str, Any]:
    state = stage.get("state", "waiting")
    return {**stage, "state": state, "tone": _STAGE_TONES.get(state, "idle")}
