"""The tabs of an automation's home that join several apps: its summary, steps, versions, and owner."""

import time

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from pilot.core.revisions import revision_of
from pilot.core.roles import Capability
from pilot.cutover.coverage.selectors import most_telling, segment_rows
from pilot.cutover.readiness.display import live_charts
from pilot.cutover.readiness.marks import marks_of
from pilot.cutover.readiness.selectors import readiness_from
from pilot.overview.pages.credit import credit_context
from pilot.overview.pages.programme import choices
from pilot.overview.schemas import CreditPageQuery, SummaryQuery
from pilot.overview.selectors.activity import activities
from pilot.overview.selectors.attention import hints
from pilot.runs.automations.schemas import Tracking
from pilot.runs.automations.selectors import reported_versions, shown_of_automation, visible_automations
from pilot.runs.automations.services import configure_automation
from pilot.runs.counts.selectors import run_count
from pilot.runs.evidence.selectors import read_evidence
from pilot.runs.models import Automation
from pilot.runs.search.schemas import RunFilter
from pilot.runs.search.selectors import filter_runs
from pilot.runs.triage.selectors import open_divergences
from pilot.runs.triage.wording import cause_text
from pilot.versions.models import Workflow
from pilot.versions.selectors import visible_versions, visible_workflows
from pilot.web.inputs import read_record, sent_revision
from pilot.web.pages import PageRequest, done, page

_RANGES = (14, 30, 90)
_FEW = 5
_MOST_VERSIONS = 50


@page(Capability.READ)
def summary(request: PageRequest, pk: int) -> HttpResponse:
    automation, query = _find(request, pk), read_record(SummaryQuery, request.GET)
    evidence = read_evidence(pk, time.time_ns())
    [activity], charts = activities([automation], query.days), live_charts(evidence)
    named = RunFilter.model_construct(project_id=automation.project.ref, automation_id=automation.ref)
    divergences = open_divergences().filter(automation=automation).order_by("-count", "pk")
    judged = readiness_from(evidence)
    context = {
        "automation": automation,
        "judged": judged,
        "finding": next((one.detail for one in judged.checks if one.name == judged.next_check), judged.summary),
        "query": query,
        "ranges": _RANGES,
        "activity": activity,
        "all_time": run_count(pk),
        "charts": charts,
        "marks": charts["marks"] if charts else marks_of(automation),
        "hints": [*hints([activity])],
        "divergences": [(one, cause_text(one)) for one in divergences[:_FEW]],
        "segments": most_telling(segment_rows(automation))[:_FEW],
        "runs": filter_runs(request.actor, named).after(None, _FEW),
    }
    return render(request, "overview/automation.html", context)


@page(Capability.READ)
def steps(request: PageRequest, pk: int) -> HttpResponse:
    automation, query = _find(request, pk), read_record(CreditPageQuery, request.GET)
    workflows = list(_workflows(request, automation))
    chosen = next((one for one in workflows if one.ref == query.workflow), workflows[0] if workflows else None)
    context = {"automation": automation, "workflows": workflows, **(credit_context(chosen, query) if chosen else {})}
    return render(request, "overview/credit.html", context)


@page(Capability.READ)
def versions(request: PageRequest, pk: int) -> HttpResponse:
    automation = _find(request, pk)
    recorded = visible_versions(request.actor).filter(workflow__in=_workflows(request, automation)).order_by("-pk")
    context = {
        "automation": automation,
        "reported": reported_versions(automation)[:_MOST_VERSIONS],
        "recorded": recorded.defer("report")[:_MOST_VERSIONS],
    }
    return render(request, "overview/automation_versions.html", context)


@page(Capability.READ, post=Capability.APPROVE)
def owner(request: PageRequest, pk: int) -> HttpResponse:
    automation = _find(request, pk)
    if request.method != "POST":
        revision = revision_of(shown_of_automation(automation))
        context = {"automation": automation, "revision": revision, **choices(request.actor)}
        return render(request, "overview/owner.html", context)
    wanted = read_record(Tracking, request.POST)
    patch = {name: getattr(wanted, name) for name in Tracking.model_fields if name in request.POST}
    configure_automation(request.actor, automation, patch | sent_revision(request.POST))
    moved = "It is archived." if wanted.archived else "It is back on the overview."
    message = moved if "archived" in patch else "The owner and the due date are saved."
    return done(request, reverse("automation", args=[pk]), message)


def _find(request: PageRequest, pk: int) -> Automation:
    return get_object_or_404(visible_automations(request.actor), pk=pk)


def _workflows(request: PageRequest, automation: Automation) -> QuerySet[Workflow]:
    """The recorded ones that its sides report. Until they name another, that is the one of its own name."""
    refs = set(reported_versions(automation).order_by().values_list("workflow", flat=True).distinct())
    found = visible_workflows(request.actor).filter(project=automation.project_id, ref__in=refs or [automation.ref])
    return found.order_by("ref")
