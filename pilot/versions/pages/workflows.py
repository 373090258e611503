"""The list of workflows, and one workflow's history."""

from django.db.models import Count, Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from pilot.core.roles import Capability
from pilot.storage.keyset import Listing
from pilot.versions import selectors
from pilot.versions.models import VersionState
from pilot.versions.schemas import WorkflowQuery
from pilot.web.inputs import read_record
from pilot.web.pages import PageRequest, page
from pilot.web.paging import PageQuery, paginate


@page(Capability.READ)
def workflows(request: PageRequest) -> HttpResponse:
    query = read_record(WorkflowQuery, request.GET)
    found = selectors.listed_workflows(request.actor, query).annotate(
        version_count=Count("versions"),
        awaiting_count=Count("versions", filter=Q(versions__state=VersionState.AWAITING_APPROVAL)),
    )
    shown = paginate(Listing([found]), query)
    rows = [(workflow, selectors.active_of(workflow)) for workflow in shown.rows]
    return render(request, "versions/workflows.html", {"page": shown, "rows": rows, "query": query})


@page(Capability.READ)
def workflow(request: PageRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(selectors.visible_workflows(request.actor), pk=pk)
    shown = paginate(Listing([selectors.all_versions().filter(workflow=found)]), read_record(PageQuery, request.GET))
    context = {"workflow": found, "page": shown, "choices": selectors.labels_of(found)}
    return render(request, "versions/workflow.html", context)
