"""An intake, with the runs that it caused."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from pilot.core.roles import Capability
from pilot.intake.selectors import visible_intakes
from pilot.runs.search.schemas import RunFilter
from pilot.runs.search.selectors import filter_runs
from pilot.web.inputs import read_record
from pilot.web.pages import PageRequest, page
from pilot.web.paging import PageQuery, paginate


@page(Capability.READ)
def intake_detail(request: PageRequest, pk: int) -> HttpResponse:
    intake = get_object_or_404(visible_intakes(request.actor), pk=pk)
    runs = filter_runs(request.actor, RunFilter(project_id=intake.project.ref, input_ref=intake.input_ref))
    context = {"intake": intake, "page": paginate(runs, read_record(PageQuery, request.GET))}
    return render(request, "overview/intake.html", context)
