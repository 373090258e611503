"""A version against any other, the queue of rewrites, and the decision on one."""

from typing import Annotated

from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from pydantic import Field

from pilot.core.base import Record
from pilot.core.errors import RefusedError
from pilot.core.roles import Capability
from pilot.runs.credit import history_cut_off
from pilot.storage.keyset import Listing
from pilot.versions import selectors, services
from pilot.versions.models import TOOK_EFFECT, VersionState
from pilot.versions.pages.diffs import diff_context
from pilot.versions.requests import VersionDecision, VersionId
from pilot.web.inputs import query_string, read_record
from pilot.web.pages import PageRequest, done, page
from pilot.web.paging import PageQuery, paginate

_RECENTLY_ENDED = 20


class DiffPageQuery(Record):
    against: VersionId | None = None
    only_changes: bool = False
    page: Annotated[int, Field(ge=1)] = 1


class CompareQuery(Record):
    against: VersionId
    version: VersionId


@page(Capability.READ)
def version(request: PageRequest, pk: int) -> HttpResponse:
    visible, query = selectors.visible_versions(request.actor), read_record(DiffPageQuery, request.GET)
    found = get_object_or_404(visible, pk=pk)
    other = get_object_or_404(visible, pk=query.against) if query.against else found.parent
    report = selectors.report_between(other, found)
    is_against_parent = other == found.parent
    context = {
        "version": found,
        "other": other,
        "is_against_parent": is_against_parent,
        "choices": selectors.labels_of(found.workflow),
        "query": query,
        "page_link": f"?{query_string(query, page=None)}&page=",
        "before_name": other and f"Version {other.label}",
        "after_name": f"Version {found.label}",
        # A decision is only ever made beside the diff that it decides.
        "cut_off": history_cut_off(found) if found.is_awaiting and is_against_parent else None,
        "is_own": request.actor.name in found.proposers,
        "self_approval": settings.PILOT.self_approval,
        **diff_context(
            other.definition if other else None,
            found.definition,
            report,
            is_final=found.state in TOOK_EFFECT or not is_against_parent,
            page=query.page,
            only_changes=query.only_changes,
        ),
    }
    return render(request, "versions/version.html", context)


@page(Capability.READ)
def compare(request: PageRequest) -> HttpResponse:
    query = read_record(CompareQuery, request.GET)
    return redirect(reverse("version", args=[query.version], query={"against": query.against}))


@page(post=Capability.APPROVE)
def decide(request: PageRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(selectors.visible_versions(request.actor), pk=pk)
    actions = {"approve": services.approve_version, "decline": services.decline_version}
    if (act := actions.get(request.POST.get("action", ""))) is None:
        raise RefusedError("unknown_value", "must be approve or decline", "action")
    act(request.actor, found, read_record(VersionDecision, request.POST))
    return done(request, reverse("version", args=[pk]), f"Version {found.label} is now {found.state}.")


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
    return render(request, "versions/rewrites.html", context)
