"""The overview, and the page of one automation."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from pilot.core.roles import Capability
from pilot.core.times import DAY, day_label
from pilot.cutover.readiness.selectors import last_known_readiness
from pilot.overview.schemas import OverviewQuery
from pilot.overview.selectors.activity import activities, together
from pilot.overview.selectors.attention import needs, waiting_rewrites
from pilot.runs.automations.selectors import reported_versions, visible_automations
from pilot.runs.ingest.selectors import refused_reports
from pilot.runs.search.schemas import RunFilter
from pilot.runs.search.selectors import filter_runs
from pilot.web.inputs import query_string, read_record
from pilot.web.pages import PageRequest, page
from pilot.web.paging import paginate_list

_AUTOMATIONS_A_PAGE = 100
_MOST_NEEDS = 8
_MOST_REFUSALS = 20
_RANGES = (1, 14, 90)


@page(Capability.READ)
def overview(request: PageRequest) -> HttpResponse:
    query = read_record(OverviewQuery, request.GET)
    automations = list(visible_automations(request.actor).order_by("is_sandbox", "project__ref", "ref"))
    chosen = [automation for automation in automations if query.project_id in ("", automation.project.ref)]
    found = activities(chosen, query.days)
    whole = together((one for one in found if one.automation and not one.automation.is_sandbox), query.days)
    shown = paginate_list(found, _AUTOMATIONS_A_PAGE, query)
    readiness = last_known_readiness([activity.automation.pk for activity in shown.rows if activity.automation])
    needed = needs(request.actor, found, waiting_rewrites(request.actor, query.project_id))
    refusals = refused_reports(request.actor, whole.first_day * DAY, query.project_id or None)
    context = {
        "query": query,
        "ranges": _RANGES,
        "projects": sorted({automation.project.ref for automation in automations}),
        "whole": whole,
        "refs": query_string(
            query, days=None, page=None, sandbox="false" if any(a.is_sandbox for a in chosen) else None
        ),
        "rows": [(activity, readiness.get(activity.automation.pk)) for activity in shown.rows if activity.automation],
        "page": shown,
        "needs": needed[:_MOST_NEEDS],
        "more_needs": needed[_MOST_NEEDS:],
        "refusals": [{**row, "last": day_label(row["last_day"])} for row in refusals[:_MOST_REFUSALS]],
        "api_root": request.build_absolute_uri("/api/v1/"),
    }
    return render(request, "overview/home.html", context)


@page(Capability.READ)
def automation_detail(request: PageRequest, pk: int) -> HttpResponse:
    automation = get_object_or_404(visible_automations(request.actor), pk=pk)
    query = read_record(OverviewQuery, request.GET)
    [activity] = activities([automation], query.days)
    runs = filter_runs(
        request.actor, RunFilter.model_construct(project_id=automation.project.ref, automation_id=automation.ref)
    )
    context = {
        "automation": automation,
        "query": query,
        "ranges": _RANGES,
        "activity": activity,
        "readiness": last_known_readiness([pk]).get(pk),
        "needs": needs(request.actor, [activity]),
        "runs": runs.after(None, 10),
        "versions": [(version, version.run_count) for version in reported_versions(automation)[:12]],
    }
    return render(request, "overview/automation.html", context)
