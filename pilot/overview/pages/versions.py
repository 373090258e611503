"""A version against any other, and the queue of rewrites. Both show the runs that a rewrite would cut off."""

from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from pilot.core.roles import Capability
from pilot.overview.selectors.credit import history_cut_off
from pilot.storage.keyset import Listing
from pilot.versions import selectors
from pilot.versions.models import TOOK_EFFECT, VersionState
from pilot.versions.pages.diffs import diff_context, renamable
from pilot.versions.schemas import DiffPageQuery
from pilot.web.inputs import read_record
from pilot.web.pages import PageRequest, page
from pilot.web.paging import PageQuery, paginate

_RECENTLY_ENDED = 20


@page(Capability.READ)
def version(request: PageRequest, pk: int) -> HttpResponse:
    visible, query = selectors.visible_versions(request.actor), read_record(DiffPageQuery, request.GET)
    found = get_object_or_404(visible, pk=pk)
    other = get_object_or_404(visible, pk=query.against) if query.against else found.parent
    report = selectors.report_between(other, found)
    is_against_parent = other == found.parent
    may_rename = is_against_parent and found.state in TOOK_EFFECT and request.actor.can(Capability.APPROVE)
    context = {
        "version": found,
        "other": other,
        "is_against_parent": is_against_parent,
        "choices": selectors.labels_of(found.workflow),
        "query": query,
        "before_name": other and f"Version {other.label}",
        "after_name": f"Version {found.label}",
        # A decision is only ever made beside the diff that it decides.
        "cut_off": history_cut_off(found) if found.is_awaiting and is_against_parent else None,
        "is_own": found.is_proposed_by(request.actor.name),
        "renamable": renamable(report) if may_rename else None,
        "self_approval": settings.PILOT.self_approval,
        **diff_context(
            other.definition if other else None,
            found.definition,
            report,
            is_final=found.state in TOOK_EFFECT or not is_against_parent,
            query=query,
        ),
    }
    return render(request, "overview/version.html", context)


@page(Capability.READ)
def rewrites(request: PageRequest) -> HttpResponse:
    visible = selectors.visible_versions(request.actor)
    waiting = visible.filter(state=VersionState.AWAITING_APPROVAL)
    shown = paginate(Listing([waiting]), read_record(PageQuery, request.GET))
    ended = visible.filter(decided_ns__isnull=False) | visible.filter(state=VersionState.STALE)
    context = {
        "page": shown,
        "rows": [(found, history_cut_off(found)) for found in shown.rows],
        "ended": ended.defer("report", "step_ids").order_by("-pk")[:_RECENTLY_ENDED],
    }
    return render(request, "overview/rewrites.html", context)
