"""An intake, with the runs that it caused."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from pilot.core.revisions import revision_of
from pilot.core.roles import Capability
from pilot.intake.schemas import IntakePatch
from pilot.intake.selectors import shown_of_intake, visible_intakes
from pilot.intake.services import change_intake
from pilot.runs.search.schemas import RunFilter
from pilot.runs.search.selectors import filter_runs
from pilot.web.inputs import query_string, read_record, typed_values
from pilot.web.pages import PageRequest, done, page
from pilot.web.paging import PageQuery, paginate


@page(Capability.READ, post=Capability.OPERATE)
def intake_detail(request: PageRequest, pk: int) -> HttpResponse:
    intake = get_object_or_404(visible_intakes(request.actor), pk=pk)
    if request.method == "POST":
        values = {"safe_summary": "", "context_refs": []} | typed_values(IntakePatch, request.POST)
        change_intake(request.actor, intake, IntakePatch.model_validate(values))
        return done(request, reverse("intake", args=[pk]), "The intake is saved.")
    its_runs = RunFilter.model_construct(project_id=intake.project.ref, input_ref=intake.input_ref)
    context = {
        "intake": intake,
        "revision": revision_of(shown_of_intake(intake)),
        "filters": query_string(its_runs),
        "page": paginate(filter_runs(request.actor, its_runs), read_record(PageQuery, request.GET)),
    }
    return render(request, "overview/intake.html", context)
