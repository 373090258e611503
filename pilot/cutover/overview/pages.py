"""The overview, and the page of one automation."""

from typing import Annotated

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from pydantic import Field

from pilot.core.base import Record
from pilot.core.roles import Capability
from pilot.core.times import DAY
from pilot.core.values import OptionalRef
from pilot.cutover.models import LastReadiness
from pilot.cutover.overview.activity import activities, together
from pilot.cutover.overview.attention import needs, waiting_rewrites
from pilot.runs import selectors, tallies
from pilot.runs.filters import RunFilter, filter_runs
from pilot.runs.models import Kind
from pilot.web.inputs import query_string, read_record
from pilot.web.pages import PageRequest, page

_AUTOMATIONS_A_PAGE = 100
_MOST_NEEDS = 8
_MOST_REFUSALS = 20
_RANGES = (1, 14, 90)


class OverviewQuery(Record):
    project_id: OptionalRef = ""
    days: Annotated[int, Field(ge=1, le=366)] = 14
    page: Annotated[int, Field(ge=1)] = 1


@page(Capability.READ)
def overview(request: PageRequest) -> HttpResponse:
    query = read_record(OverviewQuery, request.GET)
    automations = list(selectors.automations(request.actor).order_by("is_sandbox", "project__ref", "ref"))
    chosen = [automation for automation in automations if query.project_id in ("", automation.project.ref)]
    found = activities(chosen, query.days)
    whole = together((one for one in found if one.automation and not one.automation.is_sandbox), query.days)
    shown = Paginator(found, _AUTOMATIONS_A_PAGE).get_page(query.page)
    readiness = _last_known([activity.automation.pk for activity in shown if activity.automation])
    needed = needs(request.actor, found, waiting_rewrites(request.actor, query.project_id))
    refusals = selectors.refusals(request.actor, whole.first_day * DAY, query.project_id or None)
    context = {
        "query": query,
        "ranges": _RANGES,
        "projects": sorted({automation.project.ref for automation in automations}),
        "whole": whole,
        "refs": query_string(
            query, days=None, page=None, sandbox="false" if any(a.is_sandbox for a in chosen) else None
        ),
        "rows": [(activity, readiness.get(activity.automation.pk)) for activity in shown if activity.automation],
        "page": {
            "previous": shown.has_previous() and "?" + query_string(query, page=shown.number - 1),
            "next": shown.has_next() and "?" + query_string(query, page=shown.number + 1),
        },
        "needs": needed[:_MOST_NEEDS],
        "more_needs": needed[_MOST_NEEDS:],
        "refusals": [{**row, "last": tallies.day_label(row["last_day"])} for row in refusals[:_MOST_REFUSALS]],
        "api_root": request.build_absolute_uri("/api/v1/"),
    }
    return render(request, "cutover/overview.html", context)


@page(Capability.READ)
def automation_detail(request: PageRequest, pk: int) -> HttpResponse:
    automation = get_object_or_404(selectors.automations(request.actor), pk=pk)
    query = read_record(OverviewQuery, request.GET)
    [activity] = activities([automation], query.days)
    runs = filter_runs(request.actor, RunFilter(project_id=automation.project.ref, automation_id=automation.ref))
    run_counts = tallies.all_time([pk], Kind.VERSION)[pk]
    versions = [(version, run_counts[version.pk, ""]) for version in automation.reported_versions.order_by("-pk")]
    context = {
        "automation": automation,
        "query": query,
        "ranges": _RANGES,
        "activity": activity,
        "readiness": _last_known([pk]).get(pk),
        "needs": needs(request.actor, [activity]),
        "runs": runs.after(None, 10),
        "versions": [(version, n) for version, n in versions if n][:12],
    }
    return render(request, "cutover/overview_automation.html", context)


def _last_known(automation_ids: list[int]) -> dict[int, LastReadiness]:
    """What the worker last found. A stale one is left out: it must not read as ready."""
    return {pk: known for pk, known in LastReadiness.objects.in_bulk(automation_ids).items() if not known.is_stale}
