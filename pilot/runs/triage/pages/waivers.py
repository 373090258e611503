from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse

from pilot.core.roles import Capability
from pilot.runs.search.selectors import visible_runs
from pilot.runs.triage import waivers
from pilot.runs.triage.schemas import RunWaiver
from pilot.web.inputs import read_record
from pilot.web.pages import PageRequest, done, page


@page(post=Capability.APPROVE)
def waive(request: PageRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(visible_runs(request.actor), pk=pk)
    if "undo" in request.POST:
        waivers.count_again(request.actor, run)
        return done(request, reverse("run", args=[pk]), "Coverage counts this run again.")
    waivers.waive_run(request.actor, run, read_record(RunWaiver, request.POST).reason)
    return done(request, reverse("run", args=[pk]), "The run is waived. The next decision lists it.")
