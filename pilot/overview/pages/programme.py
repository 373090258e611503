"""Where all automations stand: the overview, the status report, and the form that adds one."""

import time
from collections import Counter
from datetime import date
from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse

from pilot.access.selectors import visible_projects
from pilot.core.actor import Actor
from pilot.core.roles import Capability
from pilot.core.times import DAY, day_label
from pilot.formats.status_report import as_markdown, headline
from pilot.overview.schemas import OverviewQuery, StatusReportQuery
from pilot.overview.selectors.activity import RECENT_DAYS, activities
from pilot.programme.status.progress import progress
from pilot.programme.status.schemas import PHASES, Phase, Sort, Status, StatusQuery
from pilot.programme.status.selectors import Standings, chosen_automations
from pilot.runs.automations.schemas import NewAutomation
from pilot.runs.automations.selectors import visible_automations
from pilot.runs.automations.services import add_automation
from pilot.runs.ingest.selectors import refused_reports
from pilot.runs.models import Automation
from pilot.web.inputs import query_string, read_record
from pilot.web.pages import PageRequest, done, page
from pilot.web.paging import paginate_list
from pilot.web.tags.chart_layout import Mark

_AUTOMATIONS_A_PAGE = 50
_ROWS_OF_A_LONG_REPORT = 100
_MOST_REFUSALS = 20
_SECONDS_FOR_THE_OVERVIEW = 0.25
_SECONDS_FOR_THE_REPORT = 2
_COLUMNS: dict[Sort, str] = {
    "name": "Automation",
    "phase": "Phase",
    "owner": "Owner",
    "due": "Due",
    "ready_on": "Expected",
    "late": "Late",
}


@page(Capability.READ)
def overview(request: PageRequest) -> HttpResponse:
    query = read_record(OverviewQuery, request.GET)
    named = StatusQuery(project_id=query.project_id, owner=query.owner, archived=query.show == "archived")
    chosen = chosen_automations(request.actor, named, sandboxes=query.show == "sandboxes")
    chosen = chosen.filter(ref__icontains=query.q) if query.q else chosen
    standings = Standings.judging(chosen, _SECONDS_FOR_THE_OVERVIEW)
    counts = standings.counts()

    total = sum(n for (phase, late), n in counts.items() if query.phase in (None, phase) and (late or not query.late))
    shown = paginate_list(range(total), _AUTOMATIONS_A_PAGE, query)
    only: dict[str, Any] = {name: value for name in ("phase", "late") if (value := getattr(query, name))}
    rows = standings.rows(query.sort, query.reverse, slice(shown.rows[0], shown.rows[-1] + 1), **only) if total else []
    automations = visible_automations(request.actor).filter(pk__in=[row.id for row in rows]).only("ref", "project__ref")
    recent = {one.automation.pk: one for one in activities(list(automations), RECENT_DAYS)}

    since_ns = time.time_ns() - (RECENT_DAYS - 1) * DAY
    refusals = refused_reports(request.actor, since_ns, query.project_id or None)
    context = {
        **choices(request.actor),
        **_progress(chosen, standings.today),
        "query": query,
        "is_filtered": bool(query_string(query, sort=None, reverse=None, page=None)),
        "is_first_day": not counts and not visible_automations(request.actor).exists(),
        "awaits_a_report": not query_string(query) and {phase for phase, _ in counts} == {"not_started"},
        "total": counts.total(),
        "tiles": _tiles(query, counts),
        "phases": PHASES,
        "columns": _columns(query),
        "rows": [(row, recent.get(row.id)) for row in rows],
        "page": shown,
        "refusals": [{**row, "last": day_label(row["last_day"])} for row in refusals[:_MOST_REFUSALS]],
        "api_root": request.build_absolute_uri("/api/v1/"),
    }
    return render(request, "overview/home.html", context)


def choices(actor: Actor) -> dict[str, Any]:
    owners = visible_automations(actor).exclude(owner="").order_by("owner").values_list("owner", flat=True)
    return {
        "projects": visible_projects(actor).order_by("ref").values_list("ref", flat=True),
        "owners": owners.distinct(),
    }


def _progress(automations: QuerySet[Automation], today: date) -> dict[str, Any]:
    return {"progress": progress(automations, today), "today": [Mark(today.isoformat(), "today", "Today")]}


def _tiles(query: OverviewQuery, counts: Counter[tuple[Phase, bool]]) -> list[tuple[str, int, str, bool]]:
    """Each leads to as many rows as it counts, and the chosen one back to all."""

    def tile(name: str, count: int, *, is_chosen: bool, **only: str) -> tuple[str, int, str, bool]:
        changes = {"phase": None, "late": None, "page": None, **({} if is_chosen else only)}
        return name, count, query_string(query, **changes), is_chosen

    tiles = [
        tile(one, counts[one, False] + counts[one, True], is_chosen=query.phase == one, phase=one) for one in PHASES
    ]
    return [*tiles, tile("late", sum(counts[one, True] for one in PHASES), is_chosen=query.late, late="true")]


def _columns(query: OverviewQuery) -> list[tuple[str, str, str]]:
    """Each with the query that sorts by it, and how it is sorted now."""
    way = "descending" if query.reverse else "ascending"
    return [
        (
            label,
            query_string(query, sort=sort, reverse="true" * (sort == query.sort and not query.reverse), page=None),
            way * (sort == query.sort),
        )
        for sort, label in _COLUMNS.items()
    ]


@page(Capability.READ)
def status_report(request: PageRequest) -> HttpResponse:
    query = read_record(StatusReportQuery, request.GET)
    chosen = chosen_automations(request.actor, query)
    standings = Standings.judging(chosen, _SECONDS_FOR_THE_REPORT)
    rows = standings.rows(part=slice(None if query.whole else _ROWS_OF_A_LONG_REPORT))
    status = Status(as_of=standings.today, results=rows)
    counts = Counter((row.phase, row.late) for row in rows)
    if not query.whole and len(rows) == _ROWS_OF_A_LONG_REPORT:
        counts = standings.counts()
    context = {
        **choices(request.actor),
        **_progress(chosen, status.as_of),
        "query": query,
        "status": status,
        "headline": headline(counts),
        "total": counts.total(),
        "whole_query": query_string(query, whole="true"),
        "markdown": as_markdown(status.model_dump(mode="json")) if counts.total() <= len(rows) else "",
    }
    return render(request, "overview/status.html", context)


@page(Capability.OPERATE, post=Capability.OPERATE)
def new_automation(request: PageRequest) -> HttpResponse:
    if request.method != "POST":
        return render(request, "overview/new_automation.html", choices(request.actor))
    automation, is_new = add_automation(request.actor, read_record(NewAutomation, request.POST))
    message = "The automation is added." if is_new else "That automation was there already."
    return done(request, reverse("automation", args=[automation.pk]), message)
