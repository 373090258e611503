"""The list of runs, and its live refresh."""

import hashlib
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render

from pilot.core.errors import RefusedError
from pilot.core.records.vocabulary import Verdict
from pilot.core.roles import Capability
from pilot.runs.automations.selectors import visible_automations
from pilot.runs.models import Run
from pilot.runs.search.schemas import Refresh, RunQuery
from pilot.runs.search.selectors import filter_runs, visible_runs
from pilot.storage.keyset import Listing, Position
from pilot.web.inputs import query_string, read_record
from pilot.web.list_filters import read_filters
from pilot.web.pages import PageRequest, page
from pilot.web.paging import paginate

_MOST_NEWER = 100
_IN_THE_FORM = ("q", "project_id", "automation_id", "verdict", "tag", "flag", "since", "until", "cursor", "page_size")


@page(Capability.READ)
def run_list(request: PageRequest) -> HttpResponse:
    query, problems = read_filters(RunQuery, request.GET)
    try:
        listing = filter_runs(request.actor, query)
    except RefusedError as refusal:
        problems = [*problems, *refusal.problems]
    # An automation's tab stays its tab when its filters are cleared.
    tab = RunQuery(project_id=query.project_id, automation_id=query.automation_id)
    filters = query_string(query, cursor=None, page_size=None)
    cleared = query_string(tab) if query.project_id and query.automation_id else ""
    context: dict[str, Any] = {"filters": filters, "cleared": cleared}
    if problems:
        return render(request, "runs/list.html", {**context, **_form(request, query), "problems": problems}, status=400)
    refresh = read_record(Refresh, request.GET) if request.htmx else Refresh()
    if refresh.rows:
        context |= _refreshed(request, listing, query, refresh)
    else:
        found = paginate(listing, query)
        top = listing.position(found.rows[0]) if found.rows else (0, 0)
        context |= _live(query, found.rows, top, newer=0)
        context["page"] = {"next": found.next, "previous": found.previous if query.cursor else None}
    if not request.htmx:
        return render(request, "runs/list.html", context | _form(request, query))
    if context["shown"] == refresh.shown:
        return HttpResponse(status=204)
    return render(request, "runs/list.html#results", context)


def _refreshed(request: PageRequest, listing: Listing[Run], query: RunQuery, refresh: Refresh) -> dict[str, Any]:
    """The same rows in the same order, even if their time or verdict has changed. Newer runs are only counted."""
    ids, top = [int(pk) for pk in refresh.rows.split(".")], (refresh.top_time, refresh.top_id)
    runs = visible_runs(request.actor).in_bulk(ids)
    above = [] if query.cursor else listing.before(top, _MOST_NEWER + len(ids))
    return _live(query, [runs[pk] for pk in ids if pk in runs], top, sum(run.pk not in runs for run in above))


def _live(query: RunQuery, runs: list[Run], top: Position, newer: int) -> dict[str, Any]:
    state = [(run.pk, run.verdict, run.current_digest, run.shadow_digest, run.anomaly_kinds) for run in runs]
    shown = int.from_bytes(hashlib.sha256(repr((state, newer)).encode()).digest()[:6])
    rows = ".".join(str(run.pk) for run in runs)
    return {
        "runs": runs,
        "newer": f"{_MOST_NEWER}+" if newer >= _MOST_NEWER else newer,
        "shown": shown,
        "refresh": query_string(query, shown=shown, rows=rows, top_time=top[0], top_id=top[1]),
    }


def _form(request: PageRequest, query: RunQuery) -> dict[str, Any]:
    named = list(visible_automations(request.actor).values_list("project__ref", "ref"))
    given = query.model_dump(mode="json", exclude_defaults=True)
    return {
        "query": query,
        "verdicts": list(Verdict),
        "projects": sorted({project for project, _ in named} | {query.project_id} - {""}),
        "automations": sorted({ref for _, ref in named} | {query.automation_id} - {""}),
        # Filters that came with a link. Each shows as a chip that removes it.
        "chips": [
            (name, value, query_string(query, cursor=None, **dict.fromkeys((name, f"{name}_status"))))
            for name, value in given.items()
            if name not in _IN_THE_FORM
        ],
    }
