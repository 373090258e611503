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
from pilot.runs.search.selectors import filter_runs
from pilot.storage.keyset import Listing, Position
from pilot.web.inputs import query_string, read_record
from pilot.web.pages import PageRequest, page
from pilot.web.paging import paginate

_MOST_NEWER = 100
_IN_THE_FORM = ("q", "project_id", "automation_id", "verdict", "flag", "since", "until", "cursor", "page_size")


@page(Capability.READ)
def run_list(request: PageRequest) -> HttpResponse:
    try:
        query = read_record(RunQuery, request.GET)
        listing = filter_runs(request.actor, query)
    except RefusedError as refusal:
        return render(
            request, "runs/list.html", {**_form(request, RunQuery()), "problems": refusal.problems}, status=400
        )

    refresh = read_record(Refresh, request.GET) if request.htmx else Refresh()
    # A refresh reads the same rows again, so nothing moves under the reader. Newer runs are only counted.
    top = (refresh.top_time, refresh.top_id) if refresh.top_id else None
    found = paginate(listing, query.model_copy(update={"cursor": f"after.{top[0]}.{top[1] + 1}"}) if top else query)
    top = top or (listing.position(found.rows[0]) if found.rows else None)
    live = _live(listing, query, found.rows, top, count_newer=bool(request.htmx) and not query.cursor)
    if request.htmx and live["shown"] == refresh.shown:
        return HttpResponse(status=204)
    links = {"next": found.next, "previous": found.previous if query.cursor else None}
    context = {"runs": found.rows, "page": links, "filters": query_string(query, cursor=None, page_size=None), **live}
    if request.htmx:
        return render(request, "runs/list.html#results", context)
    return render(request, "runs/list.html", context | _form(request, query))


def _live(
    listing: Listing[Run], query: RunQuery, runs: list[Run], top: Position | None, *, count_newer: bool
) -> dict[str, Any]:
    newer = len(listing.before(top, _MOST_NEWER)) if top and count_newer else 0
    state = [(run.pk, run.verdict, run.current_digest, run.shadow_digest, run.anomaly_kinds) for run in runs]
    shown = int.from_bytes(hashlib.sha256(repr((state, newer)).encode()).digest()[:6])
    place = {"top_time": top[0], "top_id": top[1]} if top else {}
    return {
        "newer": f"{newer}+" if newer == _MOST_NEWER else newer,
        "shown": shown,
        "refresh": query_string(query, shown=shown, **place),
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
