from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse

from pilot.access.selectors import project_refs
from pilot.core.records.intake import DurableIntakeRequest
from pilot.core.roles import Capability
from pilot.intake.schemas import IntakeQuery
from pilot.intake.selectors import filter_intakes
from pilot.intake.services import submit_intake
from pilot.web.inputs import typed_values
from pilot.web.list_filters import read_filters
from pilot.web.pages import PageRequest, done, page
from pilot.web.paging import paginate


@page(Capability.READ, post=Capability.REPORT)
def intake_list(request: PageRequest) -> HttpResponse:
    if request.method == "POST":
        return _submit(request)
    query, problems = read_filters(IntakeQuery, request.GET)
    context = {
        "page": paginate(filter_intakes(request.actor, query), query),
        "query": query,
        "problems": problems,
        "projects": project_refs(request.actor),
    }
    return render(request, "intake/list.html", context, status=400 if problems else 200)


def _submit(request: PageRequest) -> HttpResponse:
    values = typed_values(DurableIntakeRequest, request.POST)
    if key := values.get("ticket_key"):
        values["ticket_key"] = key.upper().removeprefix("JIRA:")
    if text := values.get("objective_text"):
        values["objective_text"] = text.replace("\r\n", "\n")  # a browser's line ends must not count against the limit
    intake, is_new = submit_intake(request.actor, values)
    message = "The intake is recorded." if is_new else "This project already had that intake."
    return done(request, reverse("intake", args=[intake.pk]), message)
